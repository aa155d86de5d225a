"""`--where`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import and_

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import UsageError, quoted
from logerr_cli.spec.findings import FILTERED, Finding
from logerr_cli.spec.labels import as_numbers, as_text, per_distinct
from logerr_cli.spec.operators import OPERATORS
from logerr_cli.spec.query import Condition
from logerr_cli.spec.tables import FieldKind, View

Test = Callable[[pl.DataFrame], pl.Series]  # which rows of a batch pass


def keep_passing(
    batch: pl.DataFrame, tests: Sequence[Test], findings: list[Finding], counted_as: int
) -> pl.DataFrame:
    """The other rows are counted against their model, or against all if they name none yet."""
    if not tests:
        return batch
    passes = reduce(and_, (test(batch) for test in tests))
    counts: list[tuple[str | None, int]] = [(None, batch.height - int(passes.sum()))]
    if s.MODEL in batch:
        models = batch[s.MODEL].filter(~passes).cast(pl.String).fill_null(names.BLANK)
        counts = models.value_counts().rows()
    findings += [Finding(FILTERED, n * counted_as, model) for model, n in counts if n * counted_as]
    return batch.filter(passes)


def bind(name: str, condition: Condition, kind: FieldKind, view: View | None) -> Test:
    """The test of a condition on the field `name`. `view` is None for a derived column."""
    exempt = view.lacking(condition.column) if view else []
    if view is None or kind != "local":
        return _Test(name, kind, condition, condition.numbers, exempt)
    like = None if view.is_made(condition.column) else condition.column
    times = view.table.parse_times(condition.values, like)
    for text, time in zip(condition.values, times, strict=True):
        if time is None:
            raise UsageError(f"--where: {quoted(text)} is not a date.", "Write 2026-01-31.")
    return _Test(name, kind, condition, times.to_list(), exempt)


@dataclass(frozen=True)
class _Test:
    name: str
    kind: FieldKind
    condition: Condition
    values: Sequence[float | datetime | None]
    exempt: Sequence[int]  # files without the column

    def __call__(self, batch: pl.DataFrame) -> pl.Series:
        column = batch[self.name]
        if self.kind == "label":
            passed = per_distinct(column, self._compare_text)
        else:
            if self.kind == "local" and not any(":" in text for text in self.condition.values):
                column = column.dt.truncate("1d")  # `<= 2026-01-31` takes in that whole day
            passed = self._compare(column.fill_nan(None) if self.kind == "number" else column)
        passed = (~passed if self.condition.operator == "!=" else passed).fill_null(False)
        if self.kind != "label" and s.UNREADABLE in batch:  # kept, so that it is reported
            passed = passed | (batch[s.UNREADABLE].is_not_null() & column.is_null())
        if self.condition.column == names.HORIZON:  # a truth row without a forecast has none
            passed = passed | batch[s.AT].is_null()
        if self.exempt:
            passed = passed | (batch[s.AT] // (1 << s.LINE_BITS)).is_in(self.exempt)
        return passed

    def _compare(self, values: pl.Series) -> pl.Series:
        if not self.condition.orders:
            return values.is_in([v for v in self.values if v is not None]).fill_null(False)
        passed: pl.Series = OPERATORS[self.condition.operator](values, self.values[0])
        return passed

    def _compare_text(self, labels: pl.Series) -> pl.Series:
        text, condition = as_text(labels), self.condition
        if not condition.orders:
            return text.fill_null("").is_in(condition.values) | self._compare(as_numbers(text))
        if self.values[0] is not None:
            return self._compare(text.cast(pl.Float64, strict=False))
        passed: pl.Series = OPERATORS[condition.operator](text, condition.values[0])
        return passed
