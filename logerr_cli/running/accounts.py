"""Turns the findings of a run into an error, row counts and notes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from logerr_cli.running.joins import MATCHED, NO_FORECAST, NO_TRUTH, OUTSIDE
from logerr_cli.running.policies import NEGATIVE_KEPT, ZERO_WEIGHT
from logerr_cli.running.sides import ADDED_FORECASTS, ADDED_TRUTH, BLANK_LINES, REPEATED
from logerr_cli.spec.errors import DataError, counted, listed, quoted
from logerr_cli.spec.findings import FAULT, FILTERED, NOT_ROWS, REMARK, Finding, merged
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
        "Check --on, and that both files spell their keys alike. To pair month ends with month "
        "starts, or Sundays with Mondays, add --on :month or --on :week.",
    )


def filtered_rows(findings: Sequence[Finding]) -> Counter[str | None]:
    """By model. The key None counts for every model."""
    return Counter({f.subject: f.count for f in findings if f.kind == FILTERED})


def notes_on(findings: Sequence[Finding], inputs: Inputs) -> Iterator[Note]:
    lookup = inputs.lookup.name if inputs.lookup else ""
    fates = {
        NO_TRUTH: ("forecast row", "had no truth row"),
        NO_FORECAST: ("truth row", "had no forecast"),
        OUTSIDE: ("truth row", "lay outside the dates forecast"),
        REPEATED: ("truth row", "repeated another and counted once (--sum-truth adds them up)"),
        BLANK_LINES: ("truth row", "had no actual, and added nothing to a sum"),
        ADDED_TRUTH: ("truth row", "went into the sums"),
        ADDED_FORECASTS: ("forecast row", "went into the sums"),
        NOT_IN_LOOKUP: ("row", f"had no entry in {lookup}"),
        NEGATIVE_KEPT: ("row", "had a negative value, which was kept"),
        ZERO_WEIGHT: ("row", "had a weight of 0, so that no miss there counts"),
    }
    for found in sorted(findings, key=lambda finding: (finding.kind, finding.at)):
        if found.kind in fates:
            noun, fate = fates[found.kind]
            like = (
                f", such as {listed(found.examples)}"
                if found.examples and found.kind != OUTSIDE
                else ""
            )
            yield Note(found.kind, f"{counted(found.count, noun)} {fate}{like}.")
    yield from on_lines(findings, inputs)
    yield from _how_read(inputs)


def on_lines(findings: Sequence[Finding], inputs: Inputs) -> Iterator[Note]:
    """The notes that count no rows, and so hold after any part of a run."""
    not_rows: dict[str, list[Finding]] = {}
    for found in sorted(merged(findings), key=lambda finding: (finding.at, finding.column)):
        if found.kind == REMARK:
            yield Note(found.column, str(found.subject))
        elif found.kind == NOT_ROWS:
            not_rows.setdefault(str(found.subject), []).append(found)
    for what, files in not_rows.items():
        places = (
            f"{found.column}, {inputs.locate(found.at)[0].unit} "
            + listed(sorted(found.examples, key=int), total=found.count)
            for found in files[:3]
        )
        more = f"; and in {counted(len(files) - 3, 'more file')}" if len(files) > 3 else ""
        lines = counted(sum(found.count for found in files), what)
        yield Note("detected", f"Set aside {lines}: {'; '.join(places)}{more}.")


def _how_read(inputs: Inputs) -> Iterator[Note]:
    for view in inputs.views:
        alike: dict[str, list[str]] = {}
        for file in view.table.files:
            if quirks := file.quirks():
                alike.setdefault(", ".join(quirks), []).append(file.name)
        for quirk, files in list(alike.items())[:5]:
            yield Note("detected", f"Read {listed(files, 2)} with {quirk}.")
