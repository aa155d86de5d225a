"""Fails unless two tables hold the same figures. Usage: agree.py OURS THEIRS"""

import sys

import polars as pl
from polars.testing import assert_frame_equal


def read(path):
    table = (
        pl.read_parquet(path)
        if path.endswith(".parquet")
        else pl.read_csv(path, infer_schema_length=None)
    )
    keys = [name for name in ("item", "time") if name in table]
    return table.sort(keys) if keys else table


if __name__ == "__main__":
    ours, theirs = map(read, sys.argv[1:])
    assert "rmsle" in theirs
    ours = ours.select(theirs.columns).cast(theirs.schema)
    # The rivals subtract sums, which leaves them up to 1e-7 from a true zero after a root.
    assert_frame_equal(ours, theirs, rel_tol=1e-8, abs_tol=1e-6)
