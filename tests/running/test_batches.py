"""Faults that only show on more rows than one batch holds."""

import numpy as np
import polars as pl
import pytest

import logerr_cli


def test_many_groups_lose_no_batch():
    rows, groups = 3_000_000, 60_000
    key, actual = np.arange(rows) % groups, np.arange(rows, dtype=float)
    data = pl.DataFrame({"k": key, "actual": actual, "forecast": actual + key})
    (model,) = logerr_cli.score(data, by="k", sort="key").models
    assert model.rows.scored == rows
    assert model.groups["actual_total"].to_list() == np.bincount(key, actual).tolist()
    assert model.groups["mae"].to_list() == list(range(groups))


@pytest.mark.parametrize("form", ["lazy", "one row group", "many row groups"])
def test_row_numbers_run_on_across_batches(form):
    forecast = pl.repeat(1.0, 3_000_000, eager=True).scatter([2_345_677, 2_999_999], -1.0)
    data = pl.DataFrame({"forecast": forecast}).with_columns(actual=1)
    data.write_parquet("a.parquet", row_group_size=100_000 if "many" in form else data.height)
    with pytest.raises(logerr_cli.DataError, match=r"row 2345678,.*1 more row"):
        logerr_cli.score(data.lazy() if form == "lazy" else "a.parquet")


@pytest.mark.parametrize("series", [1, 12])
def test_long_csv_output_has_one_header(logerr, series):
    rows = 600_000
    pl.select(k=pl.int_range(rows) % series, actual=1, forecast=2).write_parquet("a.parquet")
    assert logerr("rolling a.parquet -w 2 -b k -o out.csv").code == 0
    assert pl.read_csv("out.csv", infer_schema=False)["model"].to_list() == ["forecast"] * rows
