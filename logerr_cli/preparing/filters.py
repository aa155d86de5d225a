"""`--where`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import and_

import polars as pl

from logerr_cli import names
from logerr_cli.batches.grouping import per_distinct
from logerr_cli.batches.labels import as_text
from logerr_cli.batches.schema import AT, LINE_BITS, NUMERIC, UNREADABLE, FieldKind, Input
from logerr_cli.errors import UsageError, quoted
from logerr_cli.operators import OPERATORS, split_comparison

# Not `01`, which is a key, nor an id too long for a float to tell from its neighbour.
_NUMBER = r"^[-+]?(?:(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"


@dataclass(frozen=True)
class Condition:
    column: str
    operator: str
    values: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Condition":
        if parts := split_comparison(text):
            return Condition(parts[0], parts[1], (_unquote(parts[2]),))
        found = re.split(r"\sin\s", text, maxsplit=1, flags=re.IGNORECASE)
        if len(found) < 2 or not all(map(str.strip, found)):
            raise UsageError(
                f"--where cannot be {quoted(text)}.",
                "Write 'COL OP VALUE' in quotes, with = != < <= > >=, or 'COL in A,B'.",
            )
        return Condition(found[0].strip(), "=", tuple(map(_unquote, found[1].split(","))))

    @property
    def orders(self) -> bool:
        return self.operator not in ("=", "!=")


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def as_numbers(text: pl.Series) -> pl.Series:
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return number.set(~text.str.contains(_NUMBER).fill_null(False), None)


@dataclass(frozen=True)
class Test:
    """A condition, bound to a column of the batch."""

    name: str
    kind: FieldKind
    condition: Condition
    values: Sequence[float | datetime | None] = ()
    exempt: Sequence[int] = ()  # files without the column

    @staticmethod
    def bind(name: str, condition: Condition, table: Input | None, is_value: bool) -> "Test":
        """`table` is None for a derived column."""
        column, texts = condition.column, condition.values
        exempt = table.lacking(column) if table else []
        plain = (
            pl.Series(texts).str.strip_chars_start("0") if condition.orders else pl.Series(texts)
        )
        numbers = as_numbers(pl.Series(texts)).fill_null(pl.lit(as_numbers(plain))).to_list()
        stored = table.kind(column) if table else "text"
        iso = all(re.match(r"\d{4}-\d\d-\d\d\b", text) for text in texts)
        if table and all(texts) and (stored == "date" or (iso and condition.orders)):
            times = table.parse_times(texts, column)
            if not times.has_nulls():
                return Test(name, "local", condition, times.to_list(), exempt)
            if condition.orders:
                raise UsageError(f"--where: {quoted(texts[0])} is not a date.", "Write 2026-01-31.")
        if table and None not in numbers and (is_value or (condition.orders and stored != "text")):
            return Test(name, "number", condition, numbers, exempt)
        if condition.orders and None in numbers and stored in NUMERIC:
            raise UsageError(f"--where: {quoted(texts[0])} is not a number, as {column} holds.")
        return Test(name, "label", condition, numbers, exempt)

    def passes(self, frame: pl.DataFrame) -> pl.Series:
        column = frame[self.name]
        if self.kind == "label":
            passed = per_distinct(column, self._compare_text)
        else:
            if self.kind == "local" and not any(":" in text for text in self.condition.values):
                column = column.dt.truncate("1d")  # `<= 2026-01-31` takes in that whole day
            passed = self._compare(column.fill_nan(None) if self.kind == "number" else column)
        passed = (~passed if self.condition.operator == "!=" else passed).fill_null(False)
        if UNREADABLE + self.name in frame.columns:  # kept, so that it is reported
            passed = passed | frame[UNREADABLE + self.name].is_not_null()
        if self.condition.column == names.HORIZON:  # a truth row without a forecast has none
            passed = passed | frame[AT].is_null()
        if self.exempt:
            passed = passed | (frame[AT] // (1 << LINE_BITS)).is_in(self.exempt)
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


def passing(frame: pl.DataFrame, tests: Sequence[Test]) -> pl.Series:
    return reduce(and_, (test.passes(frame) for test in tests))
