"""Turns the findings of a run into an error, row counts and notes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from logerr_cli.running.joins import MATCHED, NO_FORECAST, NO_TRUTH, OUTSIDE
from logerr_cli.spec.errors import DataError, counted, listed, quoted
from logerr_cli.spec.findings import FAULT, FILTERED, Finding, merged
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Note
from logerr_cli.spec.tables import Inputs

NOT_IN_LOOKUP = "unmatched_lookup"


def raise_faults(findings: Sequence[Finding], inputs: Inputs) -> None:
    """Names the first faulty row, and counts the others like it."""
    faults = [finding for finding in merged(findings) if finding.kind == FAULT]
    if not faults:
        return
    fault = min(faults, key=lambda found: (found.at, found.subject, found.column))
    file, line = inputs.locate(fault.at)
    where = f"{file.name}, {file.unit} {line}"
    where += f", column {quoted(fault.column)}" if fault.column else ""
    what = " ".join([*map(quoted, fault.examples), str(fault.subject)])
    more = f" ({counted(fault.count - 1, 'more row')} like it)" if fault.count > 1 else ""
    raise DataError(f"{where}: {what}{more}.", fault.hint)


def require_pairs(findings: Sequence[Finding], inputs: Inputs) -> None:
    """Refuses a join that paired no row."""
    found = {finding.kind: finding for finding in findings}
    if inputs.truth is None or NO_TRUTH not in found or found[MATCHED].count:
        return
    theirs = found.get(NO_FORECAST) or found.get(OUTSIDE)
    if theirs is None:
        raise DataError("The truth file has no rows to pair with.", "Check it, and any --where.")
    raise DataError(
        f"No row of {inputs.data.name} has a partner in {inputs.truth.name}. The forecasts have "
        f"keys like {listed(found[NO_TRUTH].examples)}; the truth has {listed(theirs.examples)}.",
        "Check --on, and that both files spell their keys alike.",
    )


def filtered_rows(findings: Sequence[Finding], query: Query) -> Counter[str | None]:
    """By model. The key None counts for every model."""
    counts = Counter({f.subject: f.count for f in findings if f.kind == FILTERED})
    for total in (finding for finding in findings if finding.kind == "total_row"):
        if query.inputs.locate(total.at)[0] in query.inputs.data.table.files:
            counts[None] += len(query.columns.actuals)
    return counts


def notes_on(findings: Sequence[Finding], inputs: Inputs) -> Iterator[Note]:
    lookup = inputs.lookup.name if inputs.lookup else ""
    fates = {
        NO_TRUTH: ("forecast row", "had no truth row"),
        NO_FORECAST: ("truth row", "had no forecast"),
        OUTSIDE: ("truth row", "lay outside the dates forecast"),
        NOT_IN_LOOKUP: ("row", f"had no entry in {lookup}"),
    }
    for found in sorted(findings, key=lambda finding: finding.kind):
        if found.kind in fates:
            noun, fate = fates[found.kind]
            like = "" if found.kind == OUTSIDE else f", such as {listed(found.examples)}"
            yield Note(found.kind, f"{counted(found.count, noun)} {fate}{like}.")
        elif found.kind in ("total_row", "not_a_total"):
            yield Note(found.kind, str(found.subject))
    for view in inputs.views:
        alike: dict[str, list[str]] = {}
        for file in view.table.files:
            if quirks := file.quirks():
                alike.setdefault(", ".join(quirks), []).append(file.name)
        for quirk, files in list(alike.items())[:5]:
            yield Note("detected", f"Read {listed(files, 2)} with {quirk}.")
