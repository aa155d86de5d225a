"""Finds rows with equal keys in a partition. Hashes are several times quicker to compare."""

import numpy as np
import polars as pl

_OWN, _ROW = "own row", "row"


def are_distinct(keys: pl.DataFrame) -> bool:
    """A quick proof that no two rows share their keys. In the rare doubt, False."""
    hashes = np.sort(keys.hash_rows().to_numpy())
    return not (hashes[1:] == hashes[:-1]).any()


def repeats(keys: pl.DataFrame) -> pl.Series:
    """Which rows have the keys of an earlier one."""
    if are_distinct(keys):
        return pl.Series([False]).new_from_index(0, keys.height)
    return keys.select(~pl.struct(pl.all()).is_first_distinct()).to_series()


def partners(keys: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    """For each row, the one of `others` with the same keys, or null. `others` has no repeats."""
    rows = _join(keys.hash_rows().to_frame("hash"), others.hash_rows().to_frame("hash"))
    pairs = zip(keys, gather(others, rows), strict=True)
    unpaired = rows.is_null() if rows.has_nulls() else False
    if all((ours.eq_missing(theirs) | unpaired).all() for ours, theirs in pairs):
        return rows
    return _join(keys, others)  # two keys have one hash


def _join(keys: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    """Putting the pairs in order afterwards takes half the time of a join that keeps it."""
    ours, theirs = keys.lazy().with_row_index(_OWN), others.lazy().with_row_index(_ROW)
    pairs = ours.join(theirs, keys.columns, nulls_equal=True).select(_OWN, _ROW).collect()
    rows = np.full(keys.height, -1)
    rows[pairs[_OWN].to_numpy()] = pairs[_ROW].to_numpy()
    return pl.Series(_ROW, rows).cast(pl.UInt32, strict=False)


def without_partner(rows: pl.Series, count: int) -> pl.Series:
    """Which of `count` rows are not among those that `partners` found."""
    is_alone = np.ones(count, bool)
    is_alone[rows.drop_nulls().to_numpy()] = False
    return pl.Series(is_alone)


def gather(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """A null position gives a row of nulls, also from a frame that has no rows."""
    return frame[rows] if frame.height else frame.clear(len(rows))
