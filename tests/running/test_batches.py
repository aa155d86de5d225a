"""Faults that only show on more rows than one batch holds."""

import os
import subprocess

import numpy as np
import polars as pl
import pytest
from conftest import COMMAND

import logerr_cli
from logerr_cli.running.matching import partners, repeats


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


def test_a_table_written_in_slices_has_one_header(logerr, monkeypatch):
    monkeypatch.setattr("logerr_cli.rendering.tabular.ROWS", 3)
    assert logerr("score demand.csv --by item -o out.csv").code == 0
    assert pl.read_csv("out.csv", infer_schema=False)["model"].to_list() == ["forecast"] * 8


def test_many_small_parquet_files_keep_their_own_rows(logerr):
    for number, forecasts in enumerate([[1], [], [2, 3], [4, -5, 6]]):
        rows = pl.DataFrame({"forecast": pl.Series(forecasts, dtype=pl.Int64)})
        rows.with_columns(actual=pl.col("forecast").abs()).write_parquet(f"{number}.parquet")
    logerr("score '*.parquet'").fails(3, "3.parquet, row 2")
    groups = logerr("score '*.parquet' -b :file --negative clip --sort key --format json")
    assert [group["actual_total"] for group in groups.model["groups"]] == [1, 5, 15]


def test_keys_with_one_hash_still_find_their_own_partner(monkeypatch):
    monkeypatch.setattr(pl.DataFrame, "hash_rows", lambda rows: pl.zeros(rows.height, eager=True))
    keys = pl.DataFrame({"k": ["a", "b", None]})
    assert partners(keys, pl.DataFrame({"k": [None, "a"]})).to_list() == [1, None, 0]
    assert partners(keys, pl.DataFrame({"k": ["b"]})).to_list() == [None, 0, None]
    assert not repeats(keys).any()


def test_a_run_gives_the_same_bytes_again(logerr):
    chance, rows = np.random.default_rng(0), 900_000
    data = {"k": chance.integers(0, 3000, rows), "id": np.arange(rows)}
    data |= {name: chance.lognormal(2, 2, rows) for name in ("actual", "forecast")}
    frame = pl.DataFrame(data).cast({"k": pl.String})
    frame.drop("actual").write_parquet("a.parquet", row_group_size=50_000)
    frame.drop("forecast").write_parquet("t.parquet")
    assert (
        len({logerr("score a.parquet --truth t.parquet -b k --format csv").out for _ in "123"}) == 1
    )


@pytest.mark.parametrize("command", ["score", "rolling -w 2", "compare --naive 1"])
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_look_ahead_needs_no_spare_thread(command, suffix):
    texts = {
        "date": ["01/02/2026", "13/02/2026"],
        "actual": ["1.200", "2.5"],
        "forecast": ["1", "2"],
    }
    getattr(pl.DataFrame(texts), f"write_{suffix}")(f"a.{suffix}")
    done = subprocess.run(
        [*COMMAND, *command.split(), f"a.{suffix}"],
        env={**os.environ, "POLARS_MAX_THREADS": "1"},
        capture_output=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
