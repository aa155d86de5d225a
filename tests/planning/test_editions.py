"""Rows that forecast one actual several times are never added together."""

from pathlib import Path

import pytest

DAYS = range(1, 9)
SOLD = {(item, day): base + 3 * day for item, base in (("a", 10), ("b", 200)) for day in DAYS}
TOTAL = sum(SOLD.values())


def table(header, editions):
    """`editions` are the cells that set each apart, given the row's number."""
    lines = [
        f"{cells(number * len(SOLD) + row)},{item},2026-03-0{day},{sold},{sold + 1 + number}"
        for number, cells in enumerate(editions)
        for row, ((item, day), sold) in enumerate(SOLD.items())
    ]
    return "\n".join([f"{header},item,date,actual,forecast", *lines]) + "\n"


EDITIONS = {
    "Stage": [lambda _: "statistical", lambda _: "consensus"],
    "trial": [lambda _: "1", lambda _: "2"],
    "created_at,request_id": [lambda n: f"2026-02-01,r{n}", lambda n: f"2026-02-08,r{n}"],
    "cutoff,job_id": [lambda _: "2026-02-01,ab12", lambda _: "2026-02-08,cd34"],
}


@pytest.mark.parametrize("header", EDITIONS)
def test_sums_stay_apart(logerr, header):
    got = logerr("score d.csv --sum-by item --format json", d=table(header, EDITIONS[header]))
    assert got.model["overall"]["n"] == 4


@pytest.mark.parametrize("header", list(EDITIONS)[1:])
def test_history_counts_each_actual_once(logerr, header):
    got = logerr("history d.csv --format json", d=table(header, EDITIONS[header]))
    overall = got.model["overall"]
    assert (overall["actual_total"], overall["forecast_total"]) == (TOTAL, TOTAL + 2 * len(SOLD))


def test_history_asks_which_stage_is_meant(logerr):
    logerr("history d.csv", d=table("Stage", EDITIONS["Stage"])).fails(2, "--model 'Stage'")


def test_a_file_for_each_run_is_an_edition(logerr):
    Path("runs").mkdir()
    for name in "xy":
        Path(f"runs/{name}.csv").write_text(table("unit", [lambda _: "kg"]))
    got = logerr("score runs --sum-by item --format json")
    assert got.model["overall"]["n"] == 4
    assert ":file" in got.notes["summed_apart"]
    logerr("history runs").fails(2, "--model ':file'")


def test_stages_that_share_a_truth_row_stay_apart(logerr):
    rows = [line.split(",") for line in table("Stage", EDITIONS["Stage"]).splitlines()]
    plan = "".join(f"{s},{item},{day},{forecast}\n" for s, item, day, _, forecast in rows)
    truth = "".join(f"{item},{day},{sold}\n" for _, item, day, sold, _ in rows[: len(SOLD) + 1])
    got = logerr("score p.csv --truth t.csv --sum-by item --format json", p=plan, t=truth)
    assert got.model["overall"]["n"] == 4


@pytest.mark.parametrize("header", ["store", "Stage"])
def test_labels_with_actuals_of_their_own_are_added_up(logerr, header):
    text = table(header, EDITIONS["Stage"])
    if header == "Stage":  # a store is a series even where two sold the same
        text = text.replace("consensus,a,2026-03-01,13", "consensus,a,2026-03-01,14")
    assert logerr("score d.csv --sum-by item --format json", d=text).model["overall"]["n"] == 2


def test_a_period_is_summed_within_its_year(logerr):
    text = "Year,Period,item,actual,forecast\n2025,1,a,10,20\n2026,1,a,20,10\n2026,1,b,1,1\n"
    got = logerr("score d.csv --sum-by Period --format json", d=text)
    assert got.model["overall"]["n"] == 2
    assert "Year" in got.notes["summed_apart"]
