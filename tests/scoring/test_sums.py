"""The quick routes by which sums are taken and merged, against plain Polars."""

import numpy as np
import polars as pl
import pytest

import logerr_cli
from logerr_cli.scoring.grids import GroupNumbers


@pytest.mark.parametrize("order", ["by model", "by key", "reversed", "shuffled"])
def test_large_batches_in_any_order(order):
    random, rows = np.random.default_rng(0), 600_000
    data = pl.DataFrame(
        {
            "m": np.repeat(["p", "q"], rows // 2),
            "k": pl.Series(np.arange(rows) % 700).cast(pl.String),
            "actual": random.poisson(5, rows),
            "forecast": random.lognormal(1, 1, rows),
        }
    )
    data = {
        "by model": data,
        "by key": data.sort("k"),
        "reversed": pl.concat([data, data.reverse()]),
        "shuffled": data.sample(fraction=1, shuffle=True, seed=0),
    }[order]
    square = (pl.col("forecast").log1p() - pl.col("actual").log1p()) ** 2
    expected = data.group_by("m", "k").agg(n=pl.len(), msle=square.mean()).sort("m", "k")
    found = logerr_cli.score(data, model="m", by="k").to_polars().sort("model", "k")
    assert found["n"].to_list() == expected["n"].to_list()
    assert found["msle"].to_list() == pytest.approx(expected["msle"].to_list(), rel=1e-10)


def test_keys_that_are_numbers_keep_their_own_sums():
    keys = [(a, b) for a in (-7, -6, 2**40) for b in (3, 4, 5)]
    data = pl.DataFrame(keys, ["a", "b"], orient="row").with_columns(
        actual=pl.int_range(9),
        forecast=1,
        large=pl.int_range(9, dtype=pl.UInt64) + pl.lit(2**63, pl.UInt64),
    )
    table = logerr_cli.score(data, by=["a", "b", "large"]).to_polars().sort("actual_total")
    assert table.select("a", "b", "large").rows() == [
        (str(a), str(b), str(2**63 + row)) for row, (a, b) in enumerate(keys)
    ]


@pytest.mark.parametrize("size", [3, 1000])
def test_a_rows_group_is_found_among_few_or_many_possible(size):
    labels = pl.Series(range(size)).cast(pl.String)
    groups = pl.DataFrame({"a": ["1", "0"], "b": ["0", "2"]})
    numbers = GroupNumbers.of(groups, {"a": labels, "b": labels})
    rows = pl.DataFrame({"a": [0, 1, 0, 2], "b": [2, 0, 0, 2]})
    assert numbers.find(rows).tolist() == [1, 0, -1, -1]
