import json
import math
import os
import subprocess
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import COMMAND
from hypothesis import given
from hypothesis import strategies as st
from oracle import WINDOW, assert_figures, grouped

import logerr_cli
from logerr_cli.commands.follow import follow
from logerr_cli.reading import live
from logerr_cli.rendering.records import nested
from logerr_cli.rendering.views.timelines import Timeline
from logerr_cli.scoring.windows import window_sums
from logerr_cli.spec.settings import RollingSettings

VALUE = st.sampled_from([0.0, 1.0, 1e-9, 5.0, 4e7])
ROWS = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(0, 12), VALUE, VALUE), min_size=1, max_size=30
)


@given(ROWS, st.integers(1, 6), st.sampled_from(["", "d"]), st.booleans())
def test_every_window_is_the_score_of_its_rows(rows, size, unit, by_group):
    rows = [(k, date(2026, 1, 1) + timedelta(day), a, f) for k, day, a, f in rows]
    data = pl.DataFrame(rows, ["k", "date", "actual", "forecast"], orient="row")
    result = logerr_cli.rolling(data, window=f"{size}{unit}", by=["k"] * by_group)
    found = iter(result.to_polars().iter_rows(named=True))
    for _, own in sorted(grouped(rows, lambda row: row[0] * by_group).items()):
        days = sorted({row[1] for row in own})
        for step, end in enumerate(days):
            start = end - timedelta(size - 1) if unit else days[max(0, step - size + 1)]
            window = next(found)
            assert window["time"] == end
            assert unit or window["complete"] == (step + 1 >= size)
            assert_figures(window, [row[2:] for row in own if start <= row[1] <= end], WINDOW)
    assert next(found, None) is None


@given(
    st.lists(st.sampled_from([0, 1e-300, 5e-324, 1e-18, 0.1, 3.0, 1e100]), min_size=1),
    st.integers(0, 5),
)
def test_window_sums_leave_no_residue(values, reach):
    starts = np.maximum(np.arange(len(values)) - reach, 0)
    exact = [math.fsum(values[start : end + 1]) for end, start in enumerate(starts)]
    assert window_sums(np.array(values, float), starts).tolist() == pytest.approx(
        exact, rel=1e-15, abs=0
    )


@pytest.mark.parametrize(
    ("times", "window", "sizes", "first_complete"),
    [
        ([date(2026, 1, d) for d in (1, 2, 3, 9)], "3d", [1, 2, 3, 1], 2),
        ([date(2026, 1, d) for d in (1, 8, 15, 22)], "21d", [1, 2, 3, 3], 2),
        ([date(2026, m, 1) for m in (1, 2, 3, 4)], "3mo", [1, 2, 3, 3], 2),
        ([date(2026, m, 1) - timedelta(1) for m in (2, 3, 4, 5)], "3mo", [1, 2, 3, 3], 2),
        ([datetime(2026, 1, 1, h) for h in (0, 1, 2, 3)], "2h", [1, 2, 2, 2], 1),
        ([date(2026, 1, 1)], "1d", [1], 0),
    ],
)
def test_calendar_windows(times, window, sizes, first_complete):
    data = {"date": times, "actual": [1] * len(times), "forecast": [2] * len(times)}
    table = logerr_cli.rolling(data, window=window).to_polars()
    assert table["n"].to_list() == sizes
    assert table["complete"].to_list() == [i >= first_complete for i in range(len(times))]


def test_without_times_each_scored_row_is_a_step(logerr):
    windows = logerr(
        "rolling a.csv -w 2 --format json", a="actual,forecast\n3,1\n,1\n7,7\n3,3\n"
    ).model["windows"]
    assert [(w["row"], w["n"], w["msle"] == 0) for w in windows] == [
        (1, 1, False),
        (2, 2, False),
        (3, 2, True),
    ]


@pytest.mark.parametrize("window", ["0", "-1", "1.5", "3m", "d", "9999999y"])
def test_bad_windows(logerr, window):
    logerr(f"rolling demand.csv --window={window}").fails(2, "--window")


def test_spans_need_dates(logerr):
    logerr("rolling a.csv -w 3d", a="actual,forecast\n1,2\n").fails(2, "time column")
    logerr("rolling a.csv -w 3d", a="time,actual,forecast\n1,1,2\n").fails(2, "step numbers")


@pytest.mark.parametrize(("cutoffs", "mixed"), [((0, 0, 0), True), ((0, 1, 2), False)])
def test_a_changing_mix_of_horizons_is_noted(cutoffs, mixed):
    data = {"time": [1, 2, 3], "cutoff": cutoffs, "actual": [5] * 3, "forecast": [6] * 3}
    assert [n.code for n in logerr_cli.rolling(data, window=1).notes] == ["horizon_mix"] * mixed


def test_thinning_keeps_peaks():
    values = np.ones(1_000_000)
    values[[123_457, 900_001]] = 9, 0
    timeline = Timeline()
    timeline.add(pl.DataFrame({"rmsle": values}).with_row_index("row"), ["rmsle"], kept=5)
    assert {123_457, 900_001} <= set(timeline.points["row"])
    assert timeline.points.height < 1000


def follower(*arguments, source="-"):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [*COMMAND, "rolling", source, "--follow", *arguments], bufsize=0, **pipes
    )


def followed(monkeypatch, pieces, **options):
    monkeypatch.setattr(live, "arrivals", lambda *_: iter(pieces))
    arrivals = follow("-", RollingSettings(**options))
    return [window for table in arrivals for window in nested(table).to_dicts()], arrivals


@pytest.mark.parametrize(
    "options",
    [
        {"window": "3"},
        {"window": "4d"},
        {"window": "4d", "by": "item"},
        {"window": "5", "by": "region", "untimed": True},
    ],
)
def test_following_gives_the_batch_numbers(monkeypatch, options):
    options = dict(options)
    data = b"".join(Path("demand.csv").read_bytes().splitlines(True)[:300])
    data = data.replace(b"date", b"day") if options.pop("untimed", False) else data
    Path("a.csv").write_bytes(data)
    lines, _ = followed(
        monkeypatch, [data[i : i + 333] for i in range(0, len(data), 333)], **options
    )
    batch = logerr_cli.rolling("a.csv", **options).to_dict()["models"][0]["windows"]
    final, expected = (
        {(str(w["key"]), w.get("time", w.get("row"))): w for w in ws} for ws in (lines, batch)
    )
    assert final.keys() == expected.keys()
    for step, window in expected.items():
        for name in window.keys() - {"key", "time"}:
            assert final[step][name] == pytest.approx(window[name], rel=1e-12), (step, name)


def test_late_rows_count_from_then_on_and_memory_is_bounded(monkeypatch):
    pieces = [b"time,actual,forecast\n1,1,2\n", *(b"%d,1,2\n" % t for t in (2, 3, 4, 5, 6, 5, 1))]
    lines, arrivals = followed(monkeypatch, pieces, window="2")
    assert [(w["time"], w["n"]) for w in lines[-3:]] == [(6, 2), (6, 3), (6, 3)]
    assert "2 rows came late" in arrivals.account()[-1]
    assert arrivals._kept.height == 3


def test_a_window_is_printed_before_the_next_row_comes():
    with follower("-w", "2") as process:
        process.stdin.write(b"actual,forecast\n")
        for row in (1, 2, 3):
            process.stdin.write(b"3,%d\n" % row)
            assert json.loads(process.stdout.readline())["row"] == row
        process.stdin.write(b"3,x\n")
        assert b"line 5" in process.stderr.read()
    assert process.returncode == 3


def test_following_a_growing_file():
    Path("a.csv").write_text("actual,forecast\n1,2\n3,")
    with follower("-w", "2", "--format", "csv", source="a.csv") as process:
        assert process.stdout.readline().startswith(b"model,row,n,")
        assert process.stdout.readline().startswith(b"forecast,1,1,")
        time.sleep(0.05)
        with open("a.csv", "a") as file:
            file.write("4\n")
        assert process.stdout.readline().startswith(b"forecast,2,2,")
        process.terminate()
        assert b"2 rows scored" in process.stderr.read()
    assert process.returncode == 130


@pytest.mark.parametrize("again", ["7,8\n1,2\n", "1,2\n7,8\n9,9\n", ""])
def test_a_file_that_is_rewritten_in_place_is_not_followed_on(again):
    Path("a.csv").write_text("actual,forecast\n1,2\n3,4\n")
    with follower("-w", "2", source="a.csv") as process:
        assert [json.loads(process.stdout.readline())["row"] for _ in range(2)] == [1, 2]
        with open("a.csv", "r+") as file:
            file.write("actual,forecast\n" + again)
            file.truncate()
        assert b"rewritten" in process.stderr.read()
        assert process.stdout.read() == b""
    assert process.returncode == 3


def test_an_open_quote_does_not_hold_rows_back_in_silence():
    with follower("-w", "2") as process:
        process.stdin.write(b'k,actual,forecast\n"two\nlines",1,2\n"b,1,2\nc,1,2\n')
        assert json.loads(process.stdout.readline())["row"] == 1
        assert b"line 4: a quote is not closed" in process.stderr.read()
    assert process.returncode == 3


@pytest.mark.parametrize("by", [[], ["-b", "k"]])
def test_following_in_a_terminal_draws_the_windows(by):
    screen, terminal = os.openpty()
    rows = b"k,actual,forecast\nnorth,1,3\nsouth,1,3\n"
    command = [*COMMAND, "rolling", "-", "--follow", "-w", "2", *by]
    done = subprocess.run(command, input=rows, stdout=terminal, stderr=subprocess.PIPE)
    assert done.returncode == 0, done.stderr
    drawn = os.read(screen, 100_000)
    assert b"0.6931" in drawn and (b"south" in drawn) == bool(by)
    for descriptor in (screen, terminal):
        os.close(descriptor)


def test_months_of_unequal_length_and_size_are_no_change_of_horizons():
    months = [1, 2, 2, 2, 3]
    data = {
        "date": [date(2026, month + 1, 1) for month in months],
        "cutoff": [date(2026, month, 1) for month in months],
        "actual": [5] * 5,
        "forecast": [6] * 5,
    }
    assert not logerr_cli.rolling(data, window=1).notes
