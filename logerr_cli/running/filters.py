"""`--where`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import and_, or_

import polars as pl

from logerr_cli.reading import numbers
from logerr_cli.running.grains import end_of
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.cells import looks_numeric
from logerr_cli.spec.errors import UsageError, quoted
from logerr_cli.spec.findings import FILTERED, Finding
from logerr_cli.spec.labels import as_levels, as_numbers, as_text, per_distinct
from logerr_cli.spec.operators import OPERATORS
from logerr_cli.spec.query import Condition
from logerr_cli.spec.tables import FRACTIONAL, FieldKind, View

_CODE = r"^0\d|^\d{16}"  # 01 is not 1, and a long id is not its neighbour
_DURATION = r"(-?\d{1,18}) ?(day|week|wk|month|hour|year)s?"
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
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


def bind(
    name: str, condition: Condition, kind: FieldKind, view: View | None, in_utc: bool = False
) -> Test:
    """The test of a condition on the field `name`. `view` is None for a derived column."""
    column, texts = condition.column, condition.values
    if view and kind == "local":
        times = view.table.parse_times(texts, None if view.is_made(column) else column, in_utc)
        for text, time in zip(texts, times, strict=True):
            if time is None:
                raise UsageError(f"--where: {quoted(text)} is not a date.", "Write 2026-01-31.")
        ends = [end_of(time, text, column) for text, time in zip(texts, times, strict=True)]
        return _Test(name, kind, condition, times.to_list(), ends=ends)
    is_fraction = not condition.orders and any(n and n % 1 for n in condition.numbers)
    is_code = view and kind == "label" and names.is_code(column) and view.kind(column) != "float"
    if is_code and is_fraction:  # version 1.10 is not version 1.1
        return _Test(name, kind, condition, [])
    is_stored = view is not None and not view.is_made(column)
    if not (view and is_stored and all(map(looks_numeric, texts))):
        return _Test(name, kind, condition, condition.numbers)
    if kind == "number":
        values = view.table.parse_numbers(texts, column)
        for text in pl.Series(texts).filter(values.is_null()):
            raise UsageError(f"--where: {quoted(text)} is not a number.")
        return _Test(name, kind, condition, values.to_list())
    if view.kind(column) not in FRACTIONAL:
        return _Test(name, kind, condition, condition.numbers)
    values = view.table.parse_numbers(texts, column).set(pl.Series(texts).str.contains(_CODE), None)
    return _Test(name, kind, condition, values.to_list(), view.table.decimal_mark(column))


@dataclass(frozen=True)
class _Test:
    name: str
    kind: FieldKind
    condition: Condition
    values: Sequence[float | datetime | None]
    mark: str | None = None  # the decimal mark, where labels are mostly numbers
    ends: Sequence[datetime] = ()  # of the days or periods that begin at the values

    def __call__(self, batch: pl.DataFrame) -> pl.Series:
        column = batch[self.name]
        if self.kind == "label":
            passed = per_distinct(column, self._compare_labels)
        elif self.ends:
            passed = self._compare_times(column)
        else:
            passed = self._compare(column.fill_nan(None) if self.kind == "number" else column)
        passed = (~passed if self.condition.operator == "!=" else passed).fill_null(False)
        if self.kind != "label" and s.UNREADABLE in batch:  # kept, so that it is reported
            passed = passed | (batch[s.UNREADABLE].is_not_null() & column.is_null())
        if self.condition.column == names.HORIZON:  # a truth row that no cutoff owes has none
            passed = passed | (batch[s.AT].is_null() & column.is_null())
        return passed

    def _compare(self, values: pl.Series) -> pl.Series:
        if not self.condition.orders:
            return values.is_in([v for v in self.values if v is not None]).fill_null(False)
        passed: pl.Series = OPERATORS[self.condition.operator](values, self.values[0])
        return passed

    def _compare_times(self, times: pl.Series) -> pl.Series:
        """`<= 2026-03` takes in all of March, and `= 2026-03-31` all of that day."""
        match self.condition.operator:
            case "<=":
                return times < self.ends[0]
            case ">":
                return times >= self.ends[0]
            case "<" | ">=":
                return self._compare(times)
        periods = zip(self.values, self.ends, strict=True)
        within = ((times >= start) & (times < end) for start, end in periods)
        return reduce(or_, within).fill_null(False)

    def _compare_labels(self, labels: pl.Series) -> pl.Series:
        text, condition = as_text(labels), self.condition
        if not condition.orders and set(map(str.lower, condition.values)) <= _TRUTHS.keys():
            if labels.dtype == pl.Boolean:
                return labels.is_in(
                    [_TRUTHS[value.lower()] for value in condition.values]
                ).fill_null(False)
            if condition.values[0].isalpha():  # pandas writes True, and R TRUE
                return (
                    text.str.to_lowercase()
                    .is_in([*map(str.lower, condition.values)])
                    .fill_null(False)
                )
        if not condition.orders:
            return text.fill_null("").is_in(condition.values) | self._compare(self._numbers(labels))
        if self.values[0] is not None:
            return self._compare(text.cast(pl.Float64, strict=False))
        value: str | int = condition.values[0]
        if length := re.fullmatch(_DURATION, condition.values[0]):  # 5 days are less than 30 days
            text, value = (
                text.str.extract(rf"^(-?\d{{1,18}}) ?{length[2]}").cast(pl.Int64),
                int(length[1]),
            )
        else:
            text, value = _padded(text), _padded(pl.Series([value])).item()
        passed: pl.Series = OPERATORS[condition.operator](text, value)
        return passed

    def _numbers(self, labels: pl.Series) -> pl.Series:
        if self.mark is None:
            return as_numbers(as_text(labels))
        if names.slug(self.condition.column) in names.QUANTILE:
            return as_levels(as_text(labels))
        if labels.dtype.is_numeric():
            return labels.cast(pl.Float64)
        text = as_text(labels)
        return numbers.parse(text, self.mark).set(text.str.contains(_CODE).fill_null(False), None)


def _padded(text: pl.Series) -> pl.Series:
    """Whole numbers within labels at one width, so that `P3` comes before `P10`."""
    longer = text.str.replace_all(r"(^|[^0-9.,])([0-9]+)", "${1}" + "0" * 20 + "${2}")
    return longer.str.replace_all(r"0*([0-9]{20})", "${1}")
