"""Model output that broke in part, so that a gate might see nothing wrong."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import logerr_cli

SALES = [10, 30, 15, 40, 12, 35, 20]
DAYS = [date(2026, 12, 7) + timedelta(day) for day in range(7)]
TRUTH = "date,item,actual\n" + "".join(f"{d},a,{n}\n" for d, n in zip(DAYS, SALES, strict=True))
NAIVE_GATE = "--naive 1d --fail-if-worse --format json"


def forecasts(days):
    return "date,item,forecast\n" + "".join(f"{DAYS[i]},a,{SALES[i] + 1}\n" for i in days)


def failures(outcome):
    return [result["figure"] for result in outcome.json["results"] if not result["passed"]]


@pytest.mark.parametrize("series", ["--id item", "--sum-by item"])
@pytest.mark.parametrize(("days", "failed"), [(range(1, 7), []), (range(1, 3), ["coverage"])])
def test_the_naive_forecast_goes_on_where_a_file_was_cut(logerr, series, days, failed):
    command = f"compare a.csv --truth t.csv {series} {NAIVE_GATE}"
    assert failures(logerr(command, a=forecasts(days), t=TRUTH)) == failed


@pytest.mark.parametrize(("days", "failed"), [(range(7), []), ((0, 6), ["coverage"])])
def test_a_weeks_sum_owes_each_day_that_has_sales(logerr, days, failed):
    plan, truth = forecasts(days) + "2026-12-07,b,5\n", TRUTH + "2026-12-07,b,5\n2026-12-08,b,0\n"
    command = "check a.csv --truth t.csv --on :week --max-rmsle 9 --format json"
    assert failures(logerr(command, a=plan, t=truth)) == failed


def test_lost_medians_are_refused_against_the_naive_forecast(logerr):
    rows = [
        f"{day},a,{level},{n},{n}\n"
        for day, n in zip(DAYS, SALES, strict=True)
        for level in (0.1, 0.5)
    ]
    text = "date,item,quantile,actual,forecast\n" + "".join(rows[:-1])
    logerr(f"compare a.csv --id item {NAIVE_GATE}", a=text).fails(3, "part of its rows")


def test_a_window_in_the_future_fails_the_age_rule(logerr):
    offsets = [(-2, 5000), (-1, 5000), (0, 5000), (300, 101), (301, 101)]
    rows = "".join(f"{date.today() + timedelta(days)},100,{f}\n" for days, f in offsets)
    command = "check a.csv --window 3d --max-age 3d --max-rmsle 0.5 --format json"
    assert failures(logerr(command, a="date,actual,forecast\n" + rows)) == ["age"]


@pytest.mark.parametrize("cell", ["[9000.]", "tensor(9000.)", "np.float32(9000.0)", [9000.0]])
def test_a_model_that_was_saved_as_arrays_does_not_drop_out(logerr, cell):
    row = {"unique_id": "a", "ds": DAYS[0], "y": 10, "Old": 11, "New": cell}
    pl.DataFrame([row]).write_parquet("a.parquet")
    logerr("check a.parquet --max-rmsle 0.5").fails(3, "'New'")


def test_a_group_that_the_baseline_could_not_score_is_named(logerr):
    logerr("score a.csv --by g -o base.json", a="g,actual,forecast\na,100,200\nb,100,\n")
    command = "check a.csv --by g --baseline base.json --group-tolerance 5% --new-data"
    outcome = logerr(f"{command} --format json", a="g,actual,forecast\na,100,101\nb,100,250\n")
    assert "g=b" in outcome.notes["new_groups"]


def test_rules_that_compare_does_not_take_from_the_config_are_named(logerr):
    Path("logerr.toml").write_text('tolerance = "2%"\n')
    assert "tolerance went unused" in logerr("compare demand.csv -f forecast -f candidate").err
    assert "unused" not in logerr("score demand.csv").err


def test_a_forecast_that_is_the_actual_gets_a_note(logerr):
    rows = "actual,forecast\n" + "".join(f"{n},{n}\n" for n in range(20))
    assert "exact_match" in logerr("score a.csv --format json", a=rows).notes
    assert "exact_match" not in logerr("score a.csv --format json", a=rows + "1,2\n").notes


@pytest.mark.filterwarnings("error")
def test_a_limit_may_be_a_numpy_number():
    assert not logerr_cli.check("demand.csv", max_rmsle=np.float32(0.1))


def test_a_model_does_not_bring_its_own_weights(logerr):
    old, new = (f"k,w,actual,forecast\na,1,10,11\nb,{w},100,{w * 90}\n" for w in (1, 0))
    command = "compare old.csv new.csv --weight w --fail-if-worse"
    logerr(command, old=old, new=new).fails(3, "another weight")
    plan, truth = "k,w,forecast\na,1,11\nb,0.01,900\n", "k,w,actual\na,1,10\nb,1,100\n"
    command = "check a.csv --truth t.csv --weight w --max-rmsle 9"
    logerr(command, a=plan, t=truth).fails(3, "another weight")


@pytest.mark.parametrize("period", ["", "--sum-by :year"])
def test_the_age_rule_leaves_the_sums_as_they_are(logerr, period):
    rows = "".join(f"{date.today()} 00:0{minute},a,10,15\n" for minute in range(3))
    command = f"check a.csv --sum-by item {period} --require 'mae < 10' --max-age 2d --format json"
    assert failures(logerr(command, a="date,item,actual,forecast\n" + rows)) == ["mae"]


@pytest.mark.parametrize(
    ("times", "period"),
    [
        (["2026-06-01", "2026-06-08", "2026-06-15", "2026-06-22"], ":month"),
        ([f"2026-06-01 0{hour}:00" for hour in range(4)], ":day"),
        (["2026-01-01", "2026-02-01", "2026-03-01", "2026-04-01"], ":year"),
    ],
)
def test_a_sum_owes_each_of_its_steps(logerr, times, period):
    truth = "date,actual\n" + "".join(f"{time},10\n" for time in times)
    command = f"check a.csv --truth t.csv --on {period} --max-rmsle 9"
    for kept, passes in ((times, True), ([*times[:2], times[3]], False)):
        plan = "date,forecast\n" + "".join(f"{time},13\n" for time in kept)
        assert (logerr(command, a=plan, t=truth).code == 0) == passes


def test_returns_that_outweigh_the_sales_leave_no_wape(logerr):
    command = "check a.csv --negative keep --offset 10 --require 'wape < 30%' --format json"
    outcome = logerr(command, a="actual,forecast\n2,500\n-5,500\n")
    assert (failures(outcome), outcome.model["overall"]["wape"]) == (["wape"], None)


def test_a_baseline_of_days_is_not_one_of_weeks(logerr):
    logerr("score a.csv --truth t.csv -o base.json", a=forecasts(range(7)), t=TRUTH)
    logerr("check a.csv --truth t.csv --baseline base.json --new-data --on :week").fails(2, ":week")


def test_junit_does_not_replace_a_file_of_forecasts(logerr):
    rows = "actual,forecast\n1,2\n"
    logerr("check --max-rmsle 9 --junit a.csv b.csv", a=rows, b=rows).fails(2, "a.csv holds data")
    assert Path("a.csv").read_text() == rows


@pytest.mark.parametrize(("other", "code"), [("b,point,,20,900", 3), ("a,point,,10,10", 0)])
def test_a_series_without_the_row_that_is_scored_does_not_vanish(logerr, other, code):
    rows = (
        f"item,type,quantile,actual,forecast\na,quantile,0.5,10,10\na,quantile,0.9,10,14\n{other}\n"
    )
    assert logerr("check a.csv --max-rmsle 0.1", a=rows).code == code


def test_a_group_cannot_shrink_below_min_rows_by_losing_forecasts(logerr):
    rows = "g,actual,forecast\na,10,10\na,10,10\nb,10,900\nb,10,\n"
    rules = "--require 'coverage >= 50%' --require-each 'rmsle < 1' --min-rows 2"
    assert failures(logerr(f"check a.csv --by g {rules} --format json", a=rows)) == ["rmsle"]


@pytest.mark.parametrize(
    ("gate", "rules"),
    [
        ("--fail-if-worse", {"rmsle <= reference + 10%", "not significantly worse"}),
        ("--tolerance 0.05", {"rmsle <= reference + 0.05"}),
        ("--require 'n > 1'", {"n > 1"}),
    ],
)
def test_each_gate_of_compare_has_its_own_rules(logerr, gate, rules):
    results = logerr(f"compare demand.csv -f forecast -f candidate {gate} --format json").json[
        "results"
    ]
    assert {result["rule"] for result in results} == {*rules, "coverage >= 1"}


def test_other_actuals_than_the_baselines_get_a_note(logerr):
    logerr("score a.csv -o base.json", a="actual,forecast\n1,2\n")
    command = "check a.csv --baseline base.json --format json"
    assert "other_data" not in logerr(command).notes
    assert "other_data" in logerr(command, a="actual,forecast\n2,2\n").notes


def test_only_scores_are_a_baseline():
    with pytest.raises(logerr_cli.UsageError, match="A baseline is"):
        logerr_cli.check("demand.csv", baseline=logerr_cli.rolling("demand.csv", window=1))


def test_a_gate_does_not_pass_over_a_file_without_rows(logerr):
    files = {"old": "actual,forecast\n1,1\n", "new": "actual,forecast\n"}
    logerr("check old.csv new.csv --max-rmsle 1", **files).fails(3, "new.csv has no rows")


def test_a_sum_across_items_does_not_hide_one_without_forecasts(logerr):
    plan = "date,store,item,forecast\n2026-01-05,s,a,20\n"
    sales = "date,store,item,actual\n2026-01-05,s,a,10\n2026-01-05,s,b,10\n"
    command = "check p.csv --truth t.csv --on store --on :week --max-rmsle 1"
    logerr(command, p=plan, t=sales).fails(3, "no forecast for the item b")
