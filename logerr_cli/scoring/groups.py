"""The groups of one batch, and sums over them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logerr_cli.scoring.kernel import Floats
from logerr_cli.spec.rows import coded

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_LONG_RUN = 32  # rows


@dataclass(frozen=True)
class Groups:
    """Each row's group, numbered from 0. Without `numbers`, all rows are one group."""

    rows: int
    numbers: Indices | None = None
    size: int = 1
    runs: Indices | None = None  # where each run of one group starts, if the runs are long

    @staticmethod
    def of(keys: Iterable[pl.Series], rows: int) -> "Groups":
        """Whole numbers that lie close together number themselves, and leave some groups empty."""
        numbers, size = None, 1
        for column in keys:
            codes, span = _codes(column, 2 * rows)
            if codes is not None:
                numbers = codes if numbers is None else numbers * span + codes
                size *= span
            if numbers is not None and size > 2 * rows:
                distinct, numbers = np.unique(numbers, return_inverse=True)
                size = len(distinct)
        return Groups(rows, numbers, size, None if numbers is None else _long_runs(numbers))

    def examples(self) -> Indices:
        """One row of each group; -1 for a group that has none."""
        rows = np.full(self.size, -1 if self.numbers is not None or not self.rows else 0)
        if self.numbers is not None:
            some = np.arange(self.rows) if self.runs is None else self.runs
            rows[self.numbers if self.runs is None else self.numbers[some]] = some
        return rows

    def take(self, rows: Indices) -> "Groups":
        return Groups(
            len(rows), None if self.numbers is None else self.numbers.take(rows), self.size
        )

    def sum(self, values: Floats | None, where: Mask | None = None) -> Floats:
        """Each group's sum of `values`, of its rows `where` that is true. None counts rows."""
        if where is not None:
            rows = np.flatnonzero(where)
            return self.take(rows).sum(None if values is None else values.take(rows))
        if self.numbers is None:
            return np.array([self.rows if values is None else values.sum()], float)
        sums, numbers = np.zeros(self.size), self.numbers
        if self.runs is not None:  # adding row by row, each would wait for the one before
            lengths = np.diff(self.runs, append=self.rows).astype(float)
            values = lengths if values is None else np.add.reduceat(values, self.runs)
            numbers = numbers[self.runs]
        np.add.at(sums, numbers, 1.0 if values is None else values)  # faster than bincount
        return sums

    def sum_in_pieces(self, values: Floats, most: int) -> Floats:
        """`sum`, with at most so many values added one by one."""
        if self.numbers is None or self.runs is not None:
            return self.sum(values)  # which NumPy adds pairwise
        sums = np.zeros(self.size)
        for start in range(0, self.rows, most):
            numbers = self.numbers[start : start + most]
            sums += Groups(len(numbers), numbers, self.size).sum(values[start : start + most])
        return sums

    def dot(self, values: Floats, others: Floats) -> Floats:
        """Each group's sum of their products."""
        return np.array([values @ others]) if self.numbers is None else self.sum(values * others)


def _long_runs(numbers: Indices) -> Indices | None:
    if np.count_nonzero(np.diff(numbers[: 20 * _LONG_RUN])) > 20:
        return None
    starts = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1
    return np.concatenate([[0], starts]) if len(starts) * _LONG_RUN < len(numbers) else None


def _codes(column: pl.Series, widest: int) -> tuple[Indices | None, int]:
    """A number from 0 for each value, and how many numbers there are. None if all are alike."""
    if column.null_count() == len(column):
        return None, 1
    if column.dtype == pl.String:
        column = column.cast(coded(column.name))
    if not column.dtype.is_integer():
        column = column.to_physical()
    if not column.dtype.is_integer() or column.dtype.base_type() in (pl.UInt64, pl.Int128):
        column = column.rank("dense")
    values = (column.fill_null(strategy="min") if column.has_nulls() else column).to_numpy()
    least, most = int(values.min()), int(values.max())
    if most - least >= widest:
        distinct, codes = np.unique(values, return_inverse=True)
        span = len(distinct)
    elif most > least or column.has_nulls():
        codes, span = np.subtract(values, least, dtype=np.intp), most - least + 1
    else:
        return None, 1
    if column.has_nulls():
        codes[column.is_null().to_numpy()], span = span, span + 1
    return codes, span


class Sides:
    """Sums per group that are split by the side of the miss, and taken again for rows near zero."""

    def __init__(self, groups: Groups, under: Mask, near: Mask) -> None:
        self._groups, self._bins = groups, None
        if groups.numbers is None or groups.runs is not None:
            self._under, self._near = under.astype(float), near.astype(float)
            self._rest = 1 - self._under
        else:
            # Four bins for each group, so that one pass over the values serves all three sums.
            kind = near.view(np.uint8) * np.uint8(2) + under.view(np.uint8)
            bins = np.multiply(kind, groups.size, dtype=np.intp)
            bins += groups.numbers
            self._bins = Groups(groups.rows, bins, 4 * groups.size)

    def under(self, values: Floats) -> Floats:
        return self.all(values)[0] if self._bins else self._groups.dot(values, self._under)

    def both(self, values: Floats) -> tuple[Floats, Floats]:
        """The sums of the under-forecasts, and of the other rows."""
        if self._bins:
            return self.all(values)[:2]
        return self.under(values), self._groups.dot(values, self._rest)

    def all(self, values: Floats | None) -> tuple[Floats, Floats, Floats]:
        """`both`, and the sums of the rows near zero. None counts rows."""
        if self._bins:
            rest, under, near_rest, near_under = self._bins.sum(values).reshape(4, -1)
            return under + near_under, rest + near_rest, near_rest + near_under
        if values is not None:
            return *self.both(values), self._groups.dot(values, self._near)
        under = self._groups.dot(self._under, self._under)
        return under, self._groups.sum(None) - under, self._groups.dot(self._near, self._near)
