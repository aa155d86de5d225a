"""Numbers the distinct keys of a batch, and sums by them without drift.

Polars' own group-by adds floats one by one, which drifts past 1e-12 on repeated values,
and it looks up every key again for each model.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_, xor
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

BLOCK = 84_000  # rows: fewer would spend more time handing over the GIL than they save
_WHOLE = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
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
        sums = np.zeros(self.size)
        np.add.at(sums, self.bins, 1.0 if values is None else values)  # faster than bincount
        return sums if self.starts is None else np.add.reduceat(sums, self.starts)


def in_blocks(rows: int, codes: Indices | None = None, size: int = 1) -> list[Groups]:
    """The groups of successive blocks of rows, whose temporaries stay in the processor's cache."""
    step = max(BLOCK, 8 * size)  # each block pays for every group
    return [
        Groups(min(step, rows - i))
        if codes is None
        else Groups.from_codes(codes[i : i + step], size)
        for i in range(0, rows, step)
    ]


def factorize(keys: pl.DataFrame) -> tuple[Indices, Indices]:
    """A code for each row, and for each code one row that has it."""
    columns = [key.to_physical() for key in keys]
    if dense := _dense(columns):
        slot, slots = dense
        table = np.full(slots, -1, np.intp)
        table[slot] = np.arange(keys.height)
        examples = np.sort(table[table >= 0])  # in row order, whatever numbers the keys were given
    else:
        rows = np.arange(keys.height, dtype=np.uint32)
        leaders = _leaders([column.rechunk() for column in columns], rows, 0)
        slot, table = leaders.astype(np.intp), np.empty(keys.height, np.intp)
        examples = np.flatnonzero(leaders == rows)
    table[slot.take(examples)] = np.arange(len(examples))
    return table.take(slot), examples


def _dense(keys: list[pl.Series]) -> tuple[Indices, int] | None:
    """Whole numbers that lie close together need no hashing: each key has a slot of its own."""
    if not all(key.dtype in _WHOLE and len(key) and not key.has_nulls() for key in keys):
        return None
    bounds = [(cast(int, key.min()), cast(int, key.max())) for key in keys]
    if (slots := math.prod(most - least + 1 for least, most in bounds)) > 2 * len(keys[0]):
        return None
    slot = np.subtract(keys[0].to_numpy(), bounds[0][0], dtype=np.intp)
    for key, (least, most) in zip(keys[1:], bounds[1:], strict=True):
        slot = slot * (most - least + 1) + np.subtract(key.to_numpy(), least, dtype=np.intp)
    return slot, slots


def _leaders(keys: list[pl.Series], rows: NDArray[np.uint32], seed: int) -> NDArray[np.uint32]:
    """For each row, the row that stands for its key. Hashes propose, equality decides."""
    slots = 2 << len(rows).bit_length()
    hashes = (key.hash(seed * len(keys) + i).to_numpy() for i, key in enumerate(keys))
    slot = reduce(xor, hashes).view(np.intp) & (slots - 1)
    table = np.empty(slots, np.uint32)
    table[slot] = rows
    leaders = table.take(slot)
    proposed = pl.Series(leaders)
    differs = reduce(or_, (key[proposed].ne_missing(key) for key in keys))
    if differs.any():
        lost = np.flatnonzero(differs.to_numpy())
        rest = [key[lost] for key in keys]
        leaders[lost] = lost[_leaders(rest, rows[: len(lost)], seed + 1)]
    return leaders


def per_distinct(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(values)`, doing the work once for each distinct value."""
    codes, examples = factorize(values.to_frame("value"))
    return convert(values[examples].alias("value"))[codes].alias(values.name)


def regroup(frame: pl.DataFrame, keys: Sequence[str], carry: Sequence[str] = ()) -> pl.DataFrame:
    """Merge rows with equal keys by adding their sums. `carry` keeps any one row's value."""
    codes, examples = factorize(frame[list(keys)])
    if len(examples) == frame.height:
        return frame
    groups = Groups.from_codes(codes, len(examples))
    labels = frame[[*keys, *carry]][examples]
    sums = (column for column in frame if column.name not in labels.columns)
    return labels.hstack([pl.Series(c.name, groups.sum(c.to_numpy())) for c in sums])


def partners(codes: Indices, others: Indices, rows: Indices | None = None) -> pl.Series:
    """For each code, the position in `others` (or the one of `rows` there) that has it, or null."""
    row_of = np.full(max(codes.max(initial=0), others.max(initial=0)) + 1, -1)
    row_of[others] = np.arange(len(others)) if rows is None else rows
    return pl.Series(row_of.take(codes)).cast(pl.UInt32, strict=False)
