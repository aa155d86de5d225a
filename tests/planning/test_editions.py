"""Rows that forecast one actual several times are never added together."""

from datetime import timedelta
from pathlib import Path

import polars as pl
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


@pytest.mark.parametrize("header", list(EDITIONS)[2:])
def test_history_counts_each_actual_once(logerr, header):
    got = logerr("history d.csv --format json", d=table(header, EDITIONS[header]))
    overall = got.model["overall"]
    assert (overall["actual_total"], overall["forecast_total"]) == (TOTAL, TOTAL + 2 * len(SOLD))


@pytest.mark.parametrize("header", ["Stage", "trial"])
def test_history_asks_which_edition_is_meant(logerr, header):
    logerr("history d.csv", d=table(header, EDITIONS[header])).fails(2, f"--model '{header}'")


@pytest.mark.parametrize("header", ["Months Ahead", "Weeks Out", "Forecast Age"])
def test_the_shortest_lead_is_the_latest(logerr, header):
    got = logerr("history d.csv --format json", d=table(header, EDITIONS["trial"]))
    assert got.model["overall"]["forecast_total"] == TOTAL + len(SOLD)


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


@pytest.mark.parametrize("edition", ["lag", "snapshot"])
def test_actuals_that_an_extract_repeats_are_not_added_up(logerr, edition):
    plan = "month,sku,forecast\n2026-01,a,20\n"
    extract = f"month,sku,{edition},actual\n2026-01,a,1,10\n2026-01,a,3,10\n"
    logerr("score p.csv --truth t.csv --on :month", p=plan, t=extract).fails(3, edition, "--where")
    got = logerr(f"score p.csv --truth t.csv --on :month --where {edition}=1 --format json")
    assert got.model["overall"]["actual_total"] == 10


def test_a_copy_of_a_sales_file_is_not_added_to_it(logerr):
    sales = "date,sku,actual\n" + "".join(f"2026-01-0{day},a,{day}\n" for day in DAYS)
    plan = "month,sku,forecast\n2026-01,a,72\n"
    got = logerr("score p.csv --truth 't?.csv' --on :month", p=plan, t1=sales, t2=sales)
    got.fails(3, "t1.csv and t2.csv")


def test_files_with_the_same_models_are_not_pooled_in_a_comparison(logerr):
    text = table("other", [lambda number: number + 1])
    command = "compare x.csv y.csv -f forecast"
    logerr(f"{command} -f other", x=text, y=text).fails(2, "the same rows", "-f")
    later = text.replace("2026-03", "2026-04")
    assert logerr(f"{command} -f other --format json", y=later).model["overall"]["n"] == 32


@pytest.mark.parametrize("model", ["", "--model team"])
def test_each_lag_owes_the_rows_of_its_times(logerr, model):
    rows = ["1,a,2026-01,10", "1,b,2026-01,90", "3,a,2026-01,10", "1,a,2026-02,10"]
    plan = "team,lag,sku,month,forecast\n" + "".join(f"x,{row}\n" for row in rows)
    sales = "sku,month,actual\na,2026-01,10\nb,2026-01,90\na,2026-02,10\nb,2026-02,110\n"
    command = f"score p.csv --truth t.csv --missing zero --format json {model}"
    got = logerr(f"{command} --by lag", p=plan, t=sales)
    wapes = {group["key"]["lag"]: group["wape"] for group in got.model["groups"]}
    assert wapes == {"1": pytest.approx(110 / 220), "3": pytest.approx(90 / 100)}
    assert logerr(f"{command} --where lag=3").model["overall"]["wape"] == wapes["3"]


@pytest.mark.parametrize(
    "steps", [(202511, 202512, 202601), (202551, 202552, 202601), (202052, 202053, 202101)]
)
def test_a_horizon_counts_across_the_end_of_a_year(logerr, steps):
    first, second, third = steps
    text = f"cutoff,period,actual,forecast\n{first},{second},1,1\n{second},{third},1,1\n"
    got = logerr("score d.csv --by :horizon --format json", d=f"{text}{first},{third},1,1\n")
    assert {g["key"][":horizon"]: g["n"] for g in got.model["groups"]} == {"1": 2, "2": 1}


def test_the_chains_of_a_posterior_are_one_forecast(logerr):
    rows = [(0, 0, 1), (0, 1, 2), (0, 2, 10), (1, 0, 10), (1, 1, 11), (1, 2, 12)]
    text = "chain,draw,actual,forecast\n" + "".join(f"{c},{d},10,{f}\n" for c, d, f in rows)
    overall = logerr("score d.csv --format json", d=text).model["overall"]
    assert (overall["n"], overall["rmsle"]) == (1, 0)


def backtest(lacking=()):
    rows = [
        f"{name},{series},2026-03-0{cutoff},2026-03-0{cutoff + ahead},{ahead},10"
        for name in ("x", "y")
        for series in "ab"
        for cutoff in (1, 2, 3)
        for ahead in (1, 2)
        if (name, series, cutoff, ahead) not in lacking
    ]
    truth = [f"{series},2026-03-0{day},10" for series in "ab" for day in (2, 3, 4, 5)]
    return {
        "p": "\n".join(["team,sku,cutoff,date,h,forecast", *rows]),
        "t": "\n".join(["sku,date,actual", *truth]),
    }


@pytest.mark.parametrize(
    ("options", "coverage"),
    [
        ("--where team=x", [11 / 12]),
        ("--where team=x --by :horizon", [11 / 12]),
        ("--where team=x --where ':horizon = 2' --where 'date > 2026-03-02'", [5 / 6]),
        ("--model team", [11 / 12, 1]),
    ],
)
def test_another_cutoff_does_not_cover_for_a_row_that_was_dropped(logerr, options, coverage):
    command = f"check p.csv --truth t.csv --max-rmsle 1 --format json {options}"
    assert logerr(command, **backtest()).code == 0
    got = logerr(command, **backtest([("x", "b", 1, 2)]))
    assert got.code == 1
    assert [m["overall"]["coverage"] for m in got.json["models"]] == pytest.approx(coverage)


def test_series_with_cutoffs_of_their_own_owe_each_other_nothing(logerr):
    plan = "".join(f"{sku},2026-03-0{day},2026-03-09,5\n" for day, sku in enumerate("abc", 1))
    truth = "sku,date,actual\n" + "".join(f"{sku},2026-03-09,5\n" for sku in "abc")
    command = "check p.csv --truth t.csv --max-rmsle 1"
    assert logerr(command, p=f"sku,cutoff,date,forecast\n{plan}", t=truth).code == 0


def test_overlapping_exports_are_not_added_up(logerr):
    lines = [f"2026-01-{day:02},a,{day % 5}\n" for day in range(1, 32)]
    header, plan = "date,sku,actual\n", "month,sku,forecast\n2026-01,a,72\n"
    first, second = header + "".join(lines[:20]), header + "".join(lines[7:])
    command = "score p.csv --truth 't?.csv' --on :month --format json"
    logerr(command, p=plan, t1=first, t2=second).fails(3, "comes twice")
    pairs = header + "".join(line * 2 for line in lines[20:])
    assert logerr(command, t2=pairs).model["overall"]["actual_total"] == 40 + 2 * 21


@pytest.mark.parametrize("header", ["Stage", "Key Figure", "method"])
def test_named_keys_do_not_add_up_rival_forecasts(logerr, header):
    plan = f"sku,month,{header},forecast\na,2026-05,Statistical,90\na,2026-05,Consensus,100\n"
    command = "score p.csv --truth t.csv --on sku --on :month --format json"
    logerr(command, p=plan, t="sku,month,actual\na,2026-05,100\n").fails(3, header, "--model")
    parts = logerr(command, p=plan.replace(header, "payment_method"))
    assert parts.model["overall"]["forecast_total"] == 190


def test_samples_and_quantiles_are_no_editions(logerr):
    for header, cells in (("draw", ["1", "2"]), ("output_type_id", ["0.5", "large"])):
        text = table(header, [lambda _, cell=cell: cell for cell in cells])
        got = logerr("history d.csv --format json", d=text)
        assert got.model["overall"]["actual_total"] == TOTAL


def test_files_of_the_same_rows_are_models_beside_the_naive_one(logerr):
    text = table("unit", [lambda _: "kg"])
    got = logerr("compare x.csv y.csv --naive 1 --id item --format json", x=text, y=text)
    assert len(got.json["models"]) == 3


@pytest.mark.parametrize("by", ["horizon", "cutoff", ":horizon"])
def test_staggered_origins_are_complete(logerr, by):
    rows = [(sku, start, ahead) for sku, start in (("a", 1), ("b", 2)) for ahead in (1, 2)]
    plan = "".join(f"{sku},2026-03-0{s},2026-03-0{s + h},{h},5\n" for sku, s, h in rows)
    truth = "".join(f"{sku},2026-03-0{s + h},5\n" for sku, s, h in rows)
    files = {"p": f"sku,cutoff,date,horizon,forecast\n{plan}", "t": f"sku,date,actual\n{truth}"}
    assert logerr(f"check p.csv --truth t.csv --by {by} --max-rmsle 0", **files).code == 0


def test_a_week_with_its_year_in_it_is_one_sum(logerr):
    text = "year,week,actual,forecast\n2025,202601,1,2\n2026,202601,2,1\n"
    assert logerr("score d.csv --sum-by week --format json", d=text).model["overall"]["n"] == 1


def test_an_unused_duration_does_not_stop_a_sum(logerr):
    frame = pl.read_csv(table("unit", [lambda _: "kg"]).encode())
    frame.with_columns(lead=timedelta(1), blob=b"\xff").write_parquet("d.parquet")
    for command in ("score --sum-by item", "history", "diagnose"):
        assert logerr(f"{command} d.parquet --format json").model["rows"]["scored"] == len(SOLD)


def test_two_series_that_sold_nothing_are_no_editions(logerr):
    text = table("lag,colour", [lambda _: "1,red", lambda _: "2,red"])
    text += "".join(f"{lag},{c},z,2026-03-01,0,1\n" for lag in (1, 2) for c in ("red", "blue"))
    assert logerr("score d.csv --sum-by date --format json", d=text).model["overall"]["n"] == 16


def test_a_run_for_each_day_is_added_up(logerr):
    text = table("run_id", [lambda number: f"r{number % len(DAYS)}"])
    assert logerr("score d.csv --sum-by item --format json", d=text).model["overall"]["n"] == 2
