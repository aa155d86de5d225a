from datetime import date

import polars as pl
import pytest
from conftest import SAMPLES
from oracle import assert_figures

import logerr_cli

TRUTH = "id,sales\n1,1\n2,7\n3,3\n"


def test_rows_pair_by_key_and_the_rest_are_counted(logerr):
    outcome = logerr(
        "score a.csv --truth t.csv --format json", a="id,sales\n4,9\n3,1\n2,5\n", t=TRUTH
    )
    assert_figures(outcome.model["overall"], [(3, 1), (7, 5)])
    assert outcome.model["overall"]["coverage"] == 2 / 3
    assert outcome.model["rows"]["missing_actual"] == 1
    assert "id=4" in outcome.notes["unmatched_forecasts"]
    assert "id=1" in outcome.notes["unmatched_truth"]


def test_keys_match_across_types_and_spellings(logerr):
    truth = {"store": [7], "day": [date(2026, 1, 31)], "actual": [3]}
    pl.DataFrame(truth).write_parquet("t.parquet")
    command = "score a.csv --truth t.parquet --on store --on when=day --format json"
    model = logerr(command, a="store,when,forecast\n7,31.01.2026,4\n07,31.01.2026,9\n").model
    assert_figures(model["overall"], [(3, 4)])


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        ("id,sales\n1,1\n", TRUTH + "3,4\n", ["t.csv, line 5", "id=3", "different actual"]),
        ("id,sales\n1,1\n1,2\n", TRUTH, ["a.csv, line 3", "second forecast"]),
        ("id,sales\n01,1\n", TRUTH, ["id=01", "id=1", "No row"]),
        ("id,sales\n2,1\n", "id,sales\n1,1\n2,-7\n", ["t.csv, line 3", "negative"]),
        ("id,sales\n2,1\n", "id,sales\n", ["no rows"]),
    ],
)
def test_joins_that_are_refused(logerr, ours, theirs, words):
    logerr("score a.csv --truth t.csv --on id", a=ours, t=theirs).fails(3, *words)


def test_repeats_that_are_fine(logerr):
    ours = "id,horizon,sales\n1,1,2\n1,2,3\n"
    model = logerr(
        "score a.csv --truth t.csv --on id -f sales --format json",
        a=ours,
        t="id,sales\n1,\n1,5\n1,5\n",
    ).model
    assert_figures(model["overall"], [(5, 2), (5, 3)])


def test_truth_outside_the_dates_forecast_counts_only_in_check(logerr):
    truth = "date,actual\n" + "".join(f"2026-01-0{day},5\n" for day in range(1, 6))
    ours = "m,date,forecast\na,2026-01-02,5\na,2026-01-04,5\nb,2026-01-02,5\n"
    for command, coverage in (("score", [2 / 3, 1 / 3]), ("check --max-rmsle 1", [2 / 5, 1 / 5])):
        models = logerr(
            f"{command} a.csv --truth t.csv --model m --format json", a=ours, t=truth
        ).json["models"]
        assert [model["overall"]["coverage"] for model in models] == coverage


@pytest.mark.usefixtures("small_batches")
def test_sales_that_leave_out_days_without_sales():
    options = {"truth": SAMPLES / "sales.csv", "actual": "units", "missing": "zero"}
    (model,) = logerr_cli.score(SAMPLES / "plan.csv", **options).models
    assert_figures(
        model.overall, pl.read_csv("demand.csv").tail(448).select("actual", "forecast").rows()
    )


def test_zero_stops_at_the_last_date_of_the_truth(logerr):
    ours = "date,forecast\n2026-01-01,1\n2026-01-02,2\n2026-01-04,4\n"
    command = "score a.csv --truth t.csv --missing zero --format json"
    model = logerr(command, a=ours, t="date,actual\n2026-01-01,5\n2026-01-03,6\n").model
    assert_figures(model["overall"], [(5, 1), (0, 2), (6, 0)])


def test_lookup(logerr):
    rows, items = "item,actual,forecast\na,1,2\nb,3,9\nc,5,5\n", "Item,group,w\na,x,2\nb,x,1\n"
    outcome = logerr("score a.csv --lookup l.csv -b group --format json", a=rows, l=items)
    assert [group["key"]["group"] for group in outcome.model["groups"]] == ["x", None]
    assert "Item=c" in outcome.notes["unmatched_lookup"]
    model = logerr("score a.csv --lookup l.csv --weight w --where group=x --format json").model
    assert_figures(model["overall"], [(1, 2, 2), (3, 9, 1)])
    logerr("score a.csv --lookup l.csv --weight w").fails(3, "line 4", "weight is missing")
    logerr("score a.csv --lookup l.csv -b group", l=items + "a,y,1\n").fails(
        3, "l.csv, line 4", "multiply"
    )


@pytest.mark.parametrize(
    ("truth", "options", "pairs"),
    [
        ("V1,V2,V3\nb,7,8\na,5,6\n", "--on id=V1", [(5, 1), (6, 2), (7, 3), (8, 4)]),
        ("id,F2,F1\na,5,6\nb,7,NA\n", "", [(6, 1), (5, 2), (7, 4)]),
        ("id,dept,d1,d2,d3,d4,d5\na,x,0,0,0,5,6\n", "-a d4..d5", [(5, 1), (6, 2)]),
    ],
)
def test_wide_sheets(logerr, truth, options, pairs):
    command = f"score a.csv --truth t.csv --wide {options} --format json"
    model = logerr(command, a="id,F1,F2\na,1,2\nb,3,4\n", t=truth).model
    assert_figures(model["overall"], pairs)
    assert {group["key"]["step"] for group in model["groups"]} == {"F1", "F2"}


def test_wide_sheets_that_are_refused(logerr):
    command = "score a.csv --truth t.csv --wide"
    logerr(command, a="id,F1\na,1\n", t="id,d1,d2,d3\na,1,2,3\n").fails(3, "--actual d3..d3")
    logerr(command, a="id,F1,F2\na,1,-2\n", t="id,d1,d2\na,1,2\n").fails(3, "line 2, column 'F2'")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("id,2026-02,2026-03,2026-04\na,2,8,9\n", "id,2025-12,2026-01,2026-02\na,7,7,1\n"),
        ("item,store,d1\na,7,2\n", "item,store,d1\na,7,1\n"),
    ],
)
def test_wide_steps_are_never_mistaken(logerr, ours, theirs):
    model = logerr("score a.csv --truth t.csv --wide --format json", a=ours, t=theirs).model
    assert_figures(model["overall"], [(1, 2)])


def test_shared_fractions_are_not_keys(logerr):
    files = {"a": "id,forecast,price\n1,2,0.5\n", "t": "id,actual,price\n1,1,0.6\n"}
    assert logerr("score a.csv --truth t.csv --format json", **files).json["settings"]["on"] == [
        "id"
    ]


def test_an_unforecast_actual_joins_its_cutoffs_sum(logerr):
    ours, theirs = (
        "k,date,cutoff,forecast\na,2026-01-09,2026-01-01,9\n",
        "k,date,actual\na,2026-01-09,6\nb,2026-01-09,4\n",
    )
    command = "score a.csv --truth t.csv --sum-by date --missing zero --format json"
    assert_figures(logerr(command, a=ours, t=theirs).model["overall"], [(10, 9)])
    logerr(command, a=ours + "a,2026-01-09,2026-01-08,7\n").fails(
        3, "t.csv, line 3", "several cutoffs"
    )


def test_items_that_only_the_plan_filters_out_do_not_return_as_zeros(logerr):
    plan, sold = "sku,family,forecast\nA,Food,9\nB,Home,50\n", "sku,actual\nA,10\nB,50\n"
    command = "score a.csv --truth t.csv --missing zero --where"
    logerr(f"{command} family=Food", a=plan, t=sold).fails(2, "'family'", "--lookup")
    assert logerr(f"{command} sku=A --format json").model["overall"]["n"] == 1


def test_actuals_that_only_the_truth_filters_out_do_not_return_as_zeros(logerr):
    plan, sold = "sku,forecast\nA,9\nB,50\n", "sku,promo,actual\nA,1,10\nB,0,50\n"
    command = "score a.csv --truth t.csv --missing zero --where promo=1"
    logerr(command, a=plan, t=sold).fails(2, "'promo'", "an actual of 0")


def test_a_condition_on_the_name_of_both_values_is_about_the_actuals(logerr):
    plan, sold = "id,Sales\n1,0\n2,9\n", "id,Sales\n1,500\n2,0\n"
    command = "score a.csv --truth t.csv -a Sales -f Sales --where 'Sales > 0' --format json"
    assert_figures(logerr(command, a=plan, t=sold).model["overall"], [(500, 0)])


def test_a_regressors_effect_is_no_key(logerr):
    plan, sold = "ds,promo,yhat\n1,0.0,9\n2,4.71,30\n", "ds,promo,y\n1,0,10\n2,1,20\n"
    outcome = logerr("score a.csv --truth t.csv --format json", a=plan, t=sold)
    assert_figures(outcome.model["overall"], [(10, 9), (20, 30)])
