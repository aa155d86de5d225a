"""Times that stand for whole periods, in joins, sums, filters and windows."""

from datetime import date, timedelta

import pytest
import sheets
from oracle import assert_figures

JOIN = "score a.csv --truth t.csv"


def daily_sales(first, days):
    lines = (f"A,{first + timedelta(day)},10\n" for day in range(days))
    return "sku,date,actual\n" + "".join(lines)


JANUARY = daily_sales(date(2026, 1, 1), 31)


@pytest.mark.parametrize(
    ("column", "one", "other"),
    [
        ("Forecast Lag", 1, 2),
        ("Lag (months)", 1, 2),
        ("Snapshot Month", "Nov 2025", "Dec 2025"),
        ("AsOf", "2025-11-03", "2025-12-01"),
        ("Planning Cycle", "2025-11", "2025-12"),
        ("Version", "Budget", "Consensus"),
    ],
)
def test_two_editions_of_a_forecast_are_never_added_up(logerr, column, one, other):
    plan = f"sku,month,{column},forecast\nA,2026-01,{one},250\nA,2026-01,{other},370\n"
    joined = logerr(f"{JOIN} --on sku --on :month --format json", a=plan, t=JANUARY)
    assert_figures(joined.model["overall"], [(310, 250), (310, 370)])
    whole = plan.replace("forecast\n", "forecast,actual\n").replace("0\n", "0,310\n")
    summed = logerr("score a.csv --sum-by sku --format json", a=whole)
    assert_figures(summed.model["overall"], [(310, 250), (310, 370)])


def test_history_does_not_guess_the_latest_of_named_versions(logerr):
    rows = "date,version,actual,forecast\n2026-01-01,Final,10,11\n2026-01-01,Plan,10,30\n"
    logerr("history a.csv", a=rows).fails(2, "'version'", "--model")
    for choice in ("--where version=Final", "--model version", "--by version"):
        assert logerr(f"history a.csv {choice} --format json").model["steps"][0]["forecast"] == 11


def test_a_period_alone_does_not_add_up_items_whose_columns_have_other_names(logerr):
    plan = "Material,month,forecast\nA,2026-01,300\nB,2026-01,50\n"
    sales = JANUARY + "B,2026-01-09,40\n"
    logerr(f"{JOIN} --on :month", a=plan, t=sales).fails(3, "Material", "--on KEY=TRUTH_KEY")
    by_item = logerr(f"{JOIN} --on Material=sku --on :month --format json")
    assert_figures(by_item.model["overall"], [(310, 300), (40, 50)])
    in_all = logerr(f"{JOIN} --on month=date --on :month --format json")
    assert_figures(in_all.model["overall"], [(350, 350)])


@pytest.mark.parametrize("period", [":week", ":day"])
def test_a_period_shorter_than_the_plans_is_refused(logerr, period):
    plan = "sku,date,forecast\nA,2026-01-01,300\nA,2026-02-01,280\n"
    sales = daily_sales(date(2026, 1, 1), 59)
    logerr(f"{JOIN} --on {period}", a=plan, t=sales).fails(3, "finer", "--on :month")


@pytest.mark.parametrize(
    ("column", "first_date", "first_sale", "is_iso"),
    [
        ("date", 5, 5, True),
        ("date", 11, 5, True),
        ("week_ending", 11, 5, True),
        ("date", 4, 4, False),
        ("week_start", 4, 1, False),
        ("date", 10, 4, False),
        ("week_ending", 12, 6, False),
    ],
)
def test_weeks_that_do_not_begin_on_monday_are_refused(
    logerr, column, first_date, first_sale, is_iso
):
    plan = f"sku,{column},forecast\nA,2026-01-{first_date:02},60\nA,2026-01-{first_date + 7},80\n"
    sales = daily_sales(date(2026, 1, first_sale), 14)
    outcome = logerr(f"{JOIN} --on :week --format json", a=plan, t=sales)
    if is_iso:
        assert_figures(outcome.model["overall"], [(70, 60), (70, 80)])
    else:
        outcome.fails(3, "Monday to Sunday")


@pytest.mark.parametrize(
    ("column", "spelling", "option"),
    [
        ("week", "{}.2026", ""),
        ("week", "2026-{}", ""),
        ("Calendar Week", "{}/2026", "-t 'Calendar Week'"),
        ("period", "{}.2026", "--time-format %V.%G"),
        ("period", "{}.2026", "--time-format %V.%Y"),
        ("period", "2026{}", "--time-format %G%V"),
    ],
)
@pytest.mark.parametrize("weeks", [("02", "03"), ("02", "14")])
def test_numbered_weeks_are_no_months(logerr, column, spelling, option, weeks):
    rows = f"{column},actual,forecast\n" + "".join(f"{spelling.format(w)},1,2\n" for w in weeks)
    steps = logerr(f"history a.csv {option} --format json", a=rows).model["steps"]
    mondays = [str(date.fromisocalendar(2026, int(week), 1)) for week in weeks]
    assert [step["time"] for step in steps] == mondays


@pytest.mark.parametrize(
    ("condition", "days"),
    [
        ("date = 2026-03", 31),
        ("date != 2026-03", 89),
        ("date in 2026-02,2026-04", 58),
        ("date > Mar 2026", 30),
        ("date >= Mar 2026", 61),
        ("date <= 2026-Q1", 90),
        ("date < 2026-02", 31),
        ("date = 2026-W02", 7),
        ("date <= 2026-01-03", 3),
    ],
)
def test_a_period_in_a_condition_means_all_of_it(logerr, condition, days):
    rows = daily_sales(date(2026, 1, 1), 120).replace("actual", "actual,forecast")
    outcome = logerr(
        f"score a.csv --where '{condition}' --format json", a=rows.replace(",10", ",1,2")
    )
    assert outcome.model["overall"]["n"] == days


def test_periods_that_start_again_each_year_stay_in_order(logerr):
    rows = "Fiscal Year,Period,actual,forecast\n2025,1,9,1\n2025,12,9,9\n2026,1,9,8\n"
    windows = logerr("rolling a.csv -w 1 --format json", a=rows).model["windows"]
    assert [(w["time"], w["n"]) for w in windows] == [(202501, 1), (202512, 1), (202601, 1)]


@pytest.mark.parametrize(
    ("sold", "planned"),
    [
        (["Act Jan-26", "Act Feb-26"], ["Fcst Feb-26", "Fcst Mar-26"]),
        (["Jan sales", "Feb sales"], ["Feb plan", "Mar plan"]),
        (["P1", "P2"], ["P02", "P03"]),
    ],
)
def test_headers_pair_by_the_period_that_they_hold(logerr, sold, planned):
    tables = {
        "Actual": [["Item", *sold], ["a", 1, 20]],
        "Forecast": [["Item", *planned], ["a", 15, 7]],
    }
    sheets.write_xlsx("a.xlsx", tables)
    assert_figures(logerr("score a.xlsx --wide --format json").model["overall"], [(20, 15)])


def test_a_price_is_no_key(logerr):
    plan, sales = "sku,price,forecast\na,5,12\nb,7,15\n", "sku,price,actual\na,5,10\nb,6,20\n"
    outcome = logerr(f"{JOIN} --format json", a=plan, t=sales)
    assert_figures(outcome.model["overall"], [(10, 12), (20, 15)])


def test_a_condition_on_the_actual_leaves_the_naive_forecast_its_history(logerr):
    rows = "time,actual,forecast\n1,200,190\n2,5,6\n3,300,310\n"
    models = logerr("compare a.csv --naive 1 --where 'actual > 100' --format json", a=rows).json[
        "models"
    ]
    assert_figures(models[1]["overall"], [(300, 5)])
