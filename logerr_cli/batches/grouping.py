"""Numbers the distinct keys of a batch, and sums by them without drift.

Polars' own group-by adds floats one by one, which drifts past 1e-12 on repeated values,
and it looks up every key again for each model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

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
    counts: Floats | None = None  # rows per group, if known

    @staticmethod
    def from_codes(codes: Indices, size: int) -> "Groups":
        counts = np.bincount(codes, minlength=size).astype(float)
        if not (large := counts > _RUN).any():
            return Groups(len(codes), codes, size, None, counts)
        # A large group's rows take turns at its bins, so that no addition waits for the last.
        turns = len(codes) // _RUN + 1
        widths = np.where(large, turns, 1)
        starts = np.cumsum(widths) - widths
        bins = np.tile(np.arange(turns), _RUN)[: len(codes)] * large.take(codes) + starts.take(
            codes
        )
        return Groups(len(codes), bins, int(widths.sum()), starts, counts)

    def take(self, rows: Indices) -> "Groups":
        bins = None if self.bins is None else self.bins.take(rows)
        return replace(self, rows=len(rows), bins=bins, counts=None)

    def sum(self, values: Floats | None, where: Mask | None = None) -> Floats:
        """Each group's sum of `values`; None counts rows."""
        if values is None and where is None and self.counts is not None:
            return self.counts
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
    rows = np.arange(keys.height, dtype=np.uint32)
    leaders = _leaders(keys.rechunk(), rows, 0)
    examples = np.flatnonzero(leaders == rows)
    codes = np.empty(keys.height, np.intp)
    codes[examples] = np.arange(len(examples))
    return codes.take(leaders), examples


def _leaders(keys: pl.DataFrame, rows: NDArray[np.uint32], seed: int) -> NDArray[np.uint32]:
    """For each row, the row that stands for its key. Hashes propose, equality decides."""
    slots = 2 << keys.height.bit_length()
    slot = keys.hash_rows(seed).to_numpy().view(np.intp) & (slots - 1)
    table = np.empty(slots, np.uint32)
    table[slot] = rows
    leaders = table.take(slot)
    pairs = zip(keys[pl.Series(leaders)], keys, strict=True)
    differs = reduce(or_, (theirs.ne_missing(own) for theirs, own in pairs))
    if differs.any():
        lost = differs.arg_true()
        positions = lost.to_numpy()
        leaders[positions] = positions[_leaders(keys[lost], rows[: len(lost)], seed + 1)]
    return leaders


def per_distinct(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(values)`, doing the work once for each distinct value."""
    codes, examples = factorize(values.to_frame("value"))
    return convert(values[examples].alias("value"))[codes].alias(values.name)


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
    """Cheap for a literal column, as long as nothing spells it out."""
    return bool(frame.select(pl.col(column).eq_missing(frame.head(1).item(0, column)).all()).item())


def partners(codes: Indices, others: Indices, rows: Indices | None = None) -> pl.Series:
    """For each code, the position in `others` (or the one of `rows` there) that has it, or null."""
    row_of = np.full(max(codes.max(initial=0), others.max(initial=0)) + 1, -1)
    row_of[others] = np.arange(len(others)) if rows is None else rows
    return pl.Series(row_of.take(codes)).cast(pl.UInt32, strict=False)
