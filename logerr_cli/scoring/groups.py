"""The groups of one batch, and sums over them."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logerr_cli.scoring.kernel import Floats
from logerr_cli.spec.rows import coded

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Groups:
    """Each row's group, numbered from 0. Without `numbers`, all rows are one group."""

    rows: int
    numbers: Indices | None = None
    size: int = 1

    @staticmethod
    def of(keys: pl.DataFrame) -> "Groups":
        """Whole numbers that lie close together number themselves, and leave some groups empty."""
        numbers, size = None, 1
        for column in keys:
            codes, span = _codes(column, 2 * keys.height)
            if codes is not None:
                numbers = codes if numbers is None else numbers * span + codes
                size *= span
            if numbers is not None and size > 2 * keys.height:
                distinct, numbers = np.unique(numbers, return_inverse=True)
                size = len(distinct)
        return Groups(keys.height, numbers, size)

    def examples(self) -> Indices:
        """One row of each group; -1 for a group that has none."""
        rows = np.full(self.size, -1 if self.numbers is not None or not self.rows else 0)
        if self.numbers is not None:
            rows[self.numbers] = np.arange(self.rows)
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
        sums = np.zeros(self.size)
        np.add.at(sums, self.numbers, 1.0 if values is None else values)  # faster than bincount
        return sums


def _codes(column: pl.Series, widest: int) -> tuple[Indices | None, int]:
    """A number from 0 for each value, and how many numbers there are. None if all are alike."""
    if column.null_count() == len(column):
        return None, 1
    column = (
        column.cast(coded(column.name)) if column.dtype == pl.String else column
    ).to_physical()
    span = math.inf
    if column.dtype.is_integer() and column.dtype != pl.Int128:
        least, most = cast(int, column.min()), cast(int, column.max())
        span = most - least + 1
    if span > widest:
        column = column.rank("dense")
        least, most = 1, cast(int, column.max())
    if least == most and not column.has_nulls():
        return None, 1
    if column.dtype == pl.UInt64:
        column, least, most = (column - least).cast(pl.Int64), 0, most - least
    if not column.has_nulls():
        return np.subtract(column.to_numpy(), least, dtype=np.intp), most - least + 1
    codes = np.subtract(column.fill_null(least).to_numpy(), least, dtype=np.intp)
    codes[column.is_null().to_numpy()] = most - least + 1
    return codes, most - least + 2


class Sides:
    """Sums per group that are split by the side of the miss, and taken again for rows near zero."""

    def __init__(self, groups: Groups, under: Mask, near: Mask) -> None:
        self._groups = groups
        if groups.numbers is None:
            self._counts = np.count_nonzero(under), np.count_nonzero(near)
            self._under = under.astype(float)
            self._rest, self._near = 1 - self._under, near
        else:
            # Four bins for each group, so that one pass over the values serves all three sums.
            kind = near.view(np.uint8) * np.uint8(2) + under.view(np.uint8)
            bins = np.multiply(kind, groups.size, dtype=np.intp)
            bins += groups.numbers
            self._bins = Groups(groups.rows, bins, 4 * groups.size)

    def split(self, values: Floats) -> tuple[Floats, Floats]:
        """The sums of the under-forecasts, and of the other rows."""
        if self._groups.numbers is None:
            return np.array([values @ self._under]), np.array([values @ self._rest])
        return self.split_and_near(values)[:2]

    def split_and_near(self, values: Floats | None) -> tuple[Floats, Floats, Floats]:
        """`split`, and the sums of the rows near zero. None counts rows."""
        if self._groups.numbers is not None:
            rest, under, near_rest, near_under = self._bins.sum(values).reshape(4, -1)
            return under + near_under, rest + near_rest, near_rest + near_under
        if values is not None:
            return *self.split(values), np.array([values @ self._near.astype(float)])
        under, near = np.array(self._counts, float).reshape(2, 1)
        return under, self._groups.rows - under, near
