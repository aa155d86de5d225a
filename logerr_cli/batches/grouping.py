"""Numbers the distinct keys of a batch, and sums by them without drift.

Polars' own group-by adds floats one by one, which drifts past 1e-12 on repeated values,
and it looks up every key again for each model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_RUN = 4096  # terms added one by one; so few cannot drift by 1e-12


@dataclass(frozen=True)
class Groups:
    """Which bin each row is added to. Without `bins`, all rows are one group."""

    rows: int
    bins: Indices | None = None
    size: int = 1
    starts: Indices | None = None  # each group's first bin, when large groups have several

    @staticmethod
    def from_codes(codes: Indices, size: int) -> "Groups":
        large = np.bincount(codes, minlength=size) > _RUN
        if not large.any():
            return Groups(len(codes), codes, size)
        widths = np.where(large, len(codes) // _RUN + 1, 1)
        starts = np.cumsum(widths) - widths
        bins = starts[codes] + large[codes] * (np.arange(len(codes)) // _RUN)
        return Groups(len(codes), bins, int(widths.sum()), starts)

    def take(self, rows: Indices) -> "Groups":
        bins = None if self.bins is None else self.bins.take(rows)
        return replace(self, rows=len(rows), bins=bins)

    def sum(self, values: Floats | None, where: Mask | None = None) -> Floats:
        """Each group's sum of `values`; None counts rows."""
        if self.bins is None:
            if values is None:
                return np.array([self.rows if where is None else np.count_nonzero(where)], float)
            return np.array([(values if where is None else values * where).sum()])
        if where is not None:
            rows = np.flatnonzero(where)
            return self.take(rows).sum(None if values is None else values.take(rows))
        sums = np.bincount(self.bins, values, self.size).astype(float, copy=False)
        return sums if self.starts is None else np.add.reduceat(sums, self.starts)


def factorize(keys: pl.DataFrame) -> tuple[Indices, Indices]:
    """A code for each row, and for each code one row that has it."""
    rows = np.arange(keys.height)
    leaders = _leaders(keys.rechunk(), rows, 0)
    examples = np.flatnonzero(leaders == rows)
    rows[examples] = np.arange(len(examples))
    return rows.take(leaders), examples


def _leaders(keys: pl.DataFrame, rows: Indices, seed: int) -> Indices:
    """For each row, the row that stands for its key. Hashes propose, equality decides."""
    slots = 2 << keys.height.bit_length()
    slot = keys.hash_rows(seed).to_numpy().view(np.intp) & (slots - 1)
    table = np.empty(slots, np.intp)
    table[slot] = rows
    leaders = table.take(slot)
    positions = pl.Series(leaders.astype(np.uint32))
    differs = pl.Series([False])
    for column in keys:
        differs = differs | column.gather(positions).ne_missing(column)
    if differs.any():
        lost = differs.arg_true().to_numpy().astype(np.intp)
        leaders[lost] = lost[_leaders(keys[lost], np.arange(len(lost)), seed + 1)]
    return leaders


def per_distinct(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(values)`, doing the work once for each distinct value."""
    codes, examples = factorize(values.to_frame("value"))
    return convert(values.gather(examples)).gather(codes)


def regroup(frame: pl.DataFrame, keys: Sequence[str], carry: Sequence[str] = ()) -> pl.DataFrame:
    """Merge rows with equal keys by adding their sums. `carry` keeps any one row's value."""
    codes, examples = factorize(frame.select(keys))
    if len(examples) == frame.height:
        return frame
    groups = Groups.from_codes(codes, len(examples))
    labels = frame.select(*keys, *carry)[examples]
    sums = (column for column in frame if column.name not in labels.columns)
    return labels.hstack([pl.Series(c.name, groups.sum(c.to_numpy())) for c in sums])


def is_constant(frame: pl.DataFrame, column: str) -> bool:
    return bool(frame.select(pl.col(column).eq_missing(frame.item(0, column)).all()).item())
