"""What a step finds beside the rows that it passes on: faults, and rows that it set aside.

Findings add up like sums do, so they travel with the batches and merge at the end.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from logerr_cli.spec.labels import as_text, describe
from logerr_cli.spec.rows import AT, SOURCE, place

FAULT, FILTERED = "fault", "filtered"
NOT_ROWS = "not_rows"  # lines such as footnotes; the column holds the file's name
REMARK = "remark"  # a whole note: the subject is its message, and the column its code
EXAMPLES = 3


@dataclass(frozen=True)
class Finding:
    kind: str  # FAULT, FILTERED, or the code of a note
    count: int  # rows
    subject: str | None = None  # what is wrong with faulty rows; the model of filtered ones
    column: str = ""
    at: int = 0  # the first such row
    examples: tuple[str, ...] = ()  # values or keys
    hint: str = ""


def remark(code: str, message: str) -> Finding:
    return Finding(REMARK, 1, message, code)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each kind, subject and column."""
    alike: dict[tuple[str, str | None, str], Finding] = {}
    for finding in findings:
        identity = finding.kind, finding.subject, finding.column
        if known := alike.get(identity):
            first = min(known, finding, key=lambda found: found.at)
            examples = tuple(sorted({*known.examples, *finding.examples})[:EXAMPLES])
            count = known.count + finding.count
            examples = first.examples if finding.kind == FAULT else examples
            finding = replace(first, count=count, examples=examples)
        alike[identity] = finding
    return list(alike.values())


def tally(rows: pl.DataFrame, kind: str, keys: Mapping[str, str]) -> list[Finding]:
    """Counts the rows, and keeps a few keys. `keys` maps internal names to the user's."""
    if rows.is_empty():
        return []
    some = rows.select(list(keys)).bottom_k(100, by=list(keys)).unique()
    examples = sorted(describe(some, keys.values()))[:EXAMPLES]
    return [Finding(kind, rows.height, examples=tuple(examples))]


def reject(
    batch: pl.DataFrame,
    faulty: pl.Expr | pl.Series,
    findings: list[Finding],
    problem: str,
    hint: str,
    *,
    value: str | None = None,
    keys: Mapping[str, str] | None = None,
    column: str = "",
    at: str = AT,
) -> pl.DataFrame:
    """The batch without its faulty rows, which become findings. The run goes on, to count all.

    The message shows the first row's `value` column or its `keys`, followed by `problem`.
    """
    marks = faulty if isinstance(faulty, pl.Series) else batch.select(faulty).to_series()
    if not marks.any():
        return batch
    source = pl.col(f"{SOURCE}{value}") if f"{SOURCE}{value}" in batch else pl.lit(column)
    bad = batch.filter(marks).with_columns(place(batch, at), user_column=source).sort(AT)
    for (name,), rows in bad.group_by("user_column"):
        first, shown = rows.head(1), list[str]()
        if value:
            shown = as_text(first[value]).drop_nulls().to_list()
        elif keys:
            shown = describe(first.select(list(keys)), keys.values())
        count = rows[AT].n_unique()  # several models may share a line
        findings.append(Finding(FAULT, count, problem, name or "", first[AT][0], (*shown,), hint))
    return batch.filter(~marks.fill_null(False))
