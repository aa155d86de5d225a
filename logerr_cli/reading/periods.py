"""Periods whose numbers start again, as a month's does each year, made into steps that go on.

Beside a year they count as 202612, 202701; without one, as 12, 101.
"""

import re

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec.cells import are_month_names, given, month_number, starts_again
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import Field, Fields, Table

_LAST_PERIODS = (12, 13, 28, 29, 30, 31, 52, 53)  # of a year, or days of a month
_UNIT = "larger unit:"


class NumberedPeriods:
    def __init__(self, table: Table, settings: Settings) -> None:
        self._table, self._settings = table, settings
        self._firsts: dict[str, int | None] = {}

    def larger_units(self, fields: Fields) -> dict[str, Field]:
        """What must be read beside the fields."""
        units = (unit for column in self._among(fields).values() for unit in self._units(column))
        return {_UNIT + self._place(unit): Field(unit, "text") for unit in units}

    def counted_on(self, rows: pl.LazyFrame, fields: Fields) -> pl.LazyFrame:
        for name, column in self._among(fields).items():
            step, units = pl.col(name), self._units(column)
            if first := self._first(column):
                step += 100 * (step < first)
            for power, unit in enumerate(units, 1):
                digits = pl.col(_UNIT + self._place(unit)).str.extract("([0-9]{1,4})")
                step += 100**power * digits.cast(pl.Int64)
            rows = rows.with_columns(step)
        return rows.drop(read) if (read := list(self.larger_units(fields))) else rows

    def are_month_names(self, column: str) -> bool:
        """They are steps only beside their year."""
        has_year = any(map(names.is_year, self._table.columns))
        return has_year and names.is_part_of_year(column) and are_month_names(self._sample(column))

    def _place(self, column: str) -> str:
        return str(self._table.columns.index(column))

    def _sample(self, column: str) -> list[str]:
        return given(self._table.sample(column), self._settings.na)

    def _among(self, fields: Fields) -> dict[str, str]:
        times = {name: field.column for name, field in fields.items() if field.kind == "time"}
        return {name: column for name, column in times.items() if self._starts_again(column)}

    def _starts_again(self, column: str) -> bool:
        is_named = names.is_part_of_year(column) or names.slug(column) == "day"
        if not is_named or self._settings.time_format:
            return False
        return self._are_small_numbers(column) or self.are_month_names(column)

    def _are_small_numbers(self, column: str) -> bool:
        numbers = self._sample(column)
        return bool(numbers) and all(re.fullmatch(r"\s*0*\d\d?(\.0)?\s*", n) for n in numbers)

    def _units(self, column: str) -> list[str]:
        """The columns that it counts within, the smallest first."""
        columns = self._table.columns
        years = list(filter(names.is_year, columns))[:1]
        if names.slug(column) != "day":
            return years
        months = list(filter(self._are_small_numbers, names.conventional(["month"], columns)))
        has_cutoff = self._settings.cutoff or names.conventional(names.CUTOFF, columns)
        return [months[0], *years] if months and years and not has_cutoff else []

    def _first(self, column: str) -> int | None:
        """The number below which a period belongs to the next year, where only the order tells."""
        if column not in self._firsts:
            year = next(filter(names.is_year, self._table.columns), None)
            if year is None:
                self._firsts[column] = self._first_before_new_year(column)
            elif names.slug(column) != "day":
                self._firsts[column] = self._first_month_of_fiscal_year(year, column)
        return self._firsts.get(column)

    def _first_month_of_fiscal_year(self, year: str, column: str) -> int | None:
        """If a series goes from December to January within what the file calls one year."""
        table = self._table
        labels = [
            c
            for c in table.columns[:20]
            if c not in (year, column)
            and table.sample(c)
            and (table.kind(c) == "text" or names.is_series(c) or names.is_code(c))
        ]
        stored = table.first_rows([year, column, *labels])
        rows = stored.select(
            year=pl.nth(0),
            month=as_month_numbers(as_text(stored.to_series(1))),
            is_new_series=pl.struct(pl.exclude(stored.columns[1])).is_first_distinct(),
        )
        firsts = rows.drop_nulls().unique(["year", "month"], keep="first", maintain_order=True)
        for own in firsts.partition_by("year"):
            months = own["month"].to_list()
            goes_round = starts_again(months) and (min(months), max(months)) == (1, 12)
            if goes_round and not own.filter(month=1)["is_new_series"].any():
                return int(months[0])
        return None

    def _first_before_new_year(self, column: str) -> int | None:
        """The column's first number, if its numbers go up to a last one and then on from 1."""
        labels = (text.removesuffix(".0") for text in self._table.labels(column, most=60) or ())
        numbers = [int(text) for text in labels if re.fullmatch("[0-9]{1,3}", text)]
        goes_round = starts_again(numbers) and min(numbers) == 1 and max(numbers) in _LAST_PERIODS
        # With no number skipped, the first series may only have started late in one year.
        if goes_round and len(numbers) == max(numbers):
            goes_round = self._last_number(column) < numbers[0]
        return numbers[0] if goes_round else None

    def _last_number(self, column: str) -> float:
        rows = self._table.scan({"number": Field(column, "text", optional=True)}, fill=False)
        numbers = rows.select(pl.col("number").cast(pl.Float64, strict=False).drop_nulls().last())
        return float(numbers.collect().item())


def as_month_numbers(months: pl.Series) -> pl.Series:
    """From their names or numbers; null for other text."""
    known = {
        text: month_number(text.lower().removesuffix(".")) for text in months.drop_nulls().unique()
    }
    named = months.replace_strict(known, default=None, return_dtype=pl.Int64)
    return named.fill_null(pl.lit(months.cast(pl.Int64, strict=False)))
