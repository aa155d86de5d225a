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
        (["2026-W01", "2026-W02"], ["W02", "W03"]),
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


@pytest.mark.parametrize(
    "headers",
    [
        ["11.2026", "12.2026", "13.2026"],
        ["W04 2026", "W05a 2026", "W05b 2026"],
        ["2025-11", "2025-12", "2025-13"],
        ["011.2026", "012.2026", "001.2027"],
        ["FY27-Nov", "FY27-Dec", "FY27-Jan"],
        ["May 2026", "Jun 2026 (A)", "Jul 2026*"],
    ],
)
def test_no_period_is_dropped_for_its_spelling(logerr, headers):
    sheet = f"Item,Key Figure,{','.join(headers)}\na,Actual,1,2,3\na,Forecast,4,5,6\n"
    steps = logerr("history a.csv --format json", a=sheet).model["steps"]
    assert [(step["actual"], step["forecast"]) for step in steps] == [(1, 4), (2, 5), (3, 6)]


def test_a_number_column_that_is_no_step_is_named(logerr):
    sheet = "Item,Key Figure,May 2026,Jun 2026,Rest\na,Actual,1,2,3\na,Forecast,4,5,6\n"
    assert "Rest" in logerr("score a.csv --format json", a=sheet).notes["not_steps"]


@pytest.mark.parametrize("spelling", ["2026{}", "M {}.2026"])
def test_numbered_months_pair_with_named_ones(logerr, spelling):
    sold = ",".join(["id", *map(spelling.format, ("01", "02", "03"))]) + "\na,1,10,20\n"
    outcome = logerr(f"{JOIN} --wide --format json", a="id,Feb-26,Mar-26\na,12,15\n", t=sold)
    assert_figures(outcome.model["overall"], [(10, 12), (20, 15)])


@pytest.mark.parametrize(
    ("plan", "sold"),
    [
        ("id,Feb-26,Mar-26\na,12,15\n", "id,P01 2026,P02 2026\na,1,10\n"),
        ("id,26-Feb,26-Mar\na,12,15\n", "id,Jan 2026,Feb 2026\na,1,10\n"),
        ("id,02/26,03/26\na,12,15\n", "id,Jan 2026,Feb 2026\na,1,10\n"),
        ("id,2Q26,3Q26\na,12,15\n", "id,2026Q1,2026Q2\na,1,10\n"),
        ("id,FY26,FY27\na,12,15\n", "id,2025,2026\na,1,10\n"),
        ("id,2026年2月,2026年3月\na,12,15\n", "id,2026-01,2026-02\na,1,10\n"),
        ("date,a_q0.1,a_q0.5\n2026-01-01,1,2\n", "date,a,b\n2026-01-01,2,9\n"),
    ],
)
def test_periods_and_series_never_pair_by_position(logerr, plan, sold):
    logerr(f"{JOIN} --wide", a=plan, t=sold).fails(3, "alike in both")


def test_sales_lines_stay_long_beside_a_wide_plan(logerr):
    plan = "sku,Jan 2026,Feb 2026\nA,12,15\n"
    lines = "sku,date,qty,revenue\nA,2026-01-05,10,99\nA,2026-02-05,20,99\n"
    outcome = logerr(f"{JOIN} --wide --on :month -a qty --format json", a=plan, t=lines)
    assert_figures(outcome.model["overall"], [(10, 12), (20, 15)])
    logerr(f"{JOIN} --wide --on :month").fails(2, "--actual")


@pytest.mark.parametrize(
    ("column", "early", "late"),
    [
        ("lag", -12, -1),
        ("train_end", "2025-11-01", "2025-12-01"),
        (".id", 1, 2),
        ("created_at", "2025-11-01", "2025-12-01"),
        ("Plan Date", "2025-11-01", "2025-12-01"),
        ("lead_time", 2, 1),
        ("cv_window", 0, 1),
        ("Planversion", 1, 2),
    ],
)
def test_history_knows_the_latest_edition(logerr, column, early, late):
    rows = f"date,{column},actual,forecast\n2026-01-01,{late},10,11\n2026-01-01,{early},10,30\n"
    (step,) = logerr("history a.csv --format json", a=rows).model["steps"]
    assert (step["actual"], step["forecast"]) == (10, 11)


def test_durations_are_ordered_by_their_length(logerr):
    rows = "horizon,actual,forecast\n1 day,1,2\n5 days,3,4\n120 days,9,900\n"
    outcome = logerr("score a.csv --where 'horizon <= 30 days' --format json", a=rows)
    assert_figures(outcome.model["overall"], [(1, 2), (3, 4)])


def test_pandas_milliseconds_are_times(logerr):
    rows = "ds,cutoff,actual,forecast\n"
    rows += "1767312000000,1767225600000,1,2\n1767398400000,1767225600000,1,2\n"
    steps = logerr("history a.csv --by :horizon --format json", a=rows).model["steps"]
    assert [(s["key"][":horizon"], s["time"]) for s in steps] == [
        ("1", "2026-01-02"),
        ("2", "2026-01-03"),
    ]


@pytest.mark.parametrize("lag", ["7", "7d"])
def test_the_naive_forecast_knows_the_days_that_sold_nothing(logerr, lag):
    week = [5, 0, 9, 0, 0, 4, 7]
    days = [(date(2026, 1, 5) + timedelta(day), week[day % 7]) for day in range(21)]
    sold = "sku,date,actual\n" + "".join(f"A,{day},{n}\n" for day, n in days if n)
    plan = "sku,date,forecast\n" + "".join(f"A,{day},3\n" for day, _ in days[14:])
    command = f"compare a.csv --truth t.csv --missing zero --naive {lag} --format json"
    naive = logerr(command, a=plan, t=sold).model
    assert (naive["model"], naive["overall"]["n"], naive["overall"]["rmsle"]) == (
        f"naive {lag}",
        7,
        0,
    )


@pytest.mark.parametrize(("days", "is_uneven"), [((1, 2, 3, 4), False), ((1, 2, 3, 9), True)])
def test_a_lag_in_steps_across_gaps_is_noted(logerr, days, is_uneven):
    rows = "date,actual,forecast\n" + "".join(f"2026-01-0{day},5,6\n" for day in days)
    assert (
        "uneven_lag" in logerr("compare a.csv --naive 2 --format json", a=rows).notes
    ) == is_uneven


@pytest.mark.parametrize(("second_actual", "sums"), [(10, [(10, 2), (10, 18)]), (30, [(40, 20)])])
def test_a_second_date_is_an_edition_only_if_the_actual_repeats(logerr, second_actual, sums):
    rows = "item,date,entered,actual,forecast\na,2026-01-01,2025-11-01,10,2\n"
    rows += f"a,2026-01-01,2025-12-01,{second_actual},18\n"
    assert_figures(logerr("score a.csv --sum-by item --format json", a=rows).model["overall"], sums)


def test_what_changes_with_the_cutoff_is_no_series(logerr):
    rows = "item,date,cutoff,horizon,best_model,actual,forecast\n"
    rows += "a,2026-01-03,2026-01-01,2 days,ets,10,8\na,2026-01-03,2026-01-02,1 days,arima,10,11\n"
    (step,) = logerr("history a.csv --format json", a=rows).model["steps"]
    assert (step["actual"], step["forecast"]) == (10, 11)


def test_the_naive_forecast_knows_no_more_than_the_training_data(logerr):
    rows = "date,train_end,actual,forecast\n2026-01-01,2025-12-31,10,9\n"
    rows += "2026-01-02,2026-01-01,20,21\n2026-01-03,2026-01-01,40,41\n"
    naive = logerr("compare a.csv --naive 1 --format json", a=rows).json["models"][1]
    assert_figures(naive["overall"], [(20, 10), (40, 10)])


def test_a_plan_for_one_month_is_not_one_for_its_first_day(logerr):
    logerr(JOIN, a="sku,date,forecast\nA,2026-01-01,300\n", t=JANUARY).fails(3, "--on :month")
    assert logerr(f"{JOIN} --on sku --on date").code == 0


def test_months_that_a_condition_leaves_out_of_the_sales_are_not_zero(logerr):
    plan = "sku,month,forecast\nA,2025-12,99\nA,2026-01,300\n"
    command = f"{JOIN} --on :month --missing zero --where 'date >= 2026-01-01' --format json"
    outcome = logerr(command, a=plan, t=JANUARY + "A,2025-12-05,90\n")
    assert_figures(outcome.model["overall"], [(310, 300)])


def test_a_year_among_months_without_a_certain_year_is_no_step(logerr):
    sheet = "Item,Key Figure,26-Jan,26-Feb,FY26\na,Actual,10,20,30\na,Forecast,12,15,27\n"
    overall = logerr("score a.csv --format json", a=sheet).model["overall"]
    assert_figures(overall, [(10, 12), (20, 15)])


def test_days_are_cut_in_one_zone(logerr):
    local = ["2026-10-25T00:30+02:00", "2026-10-25T02:00+02:00", "2026-10-25T02:00+01:00"]
    utc = ["2026-10-24T22:30Z", "2026-10-25T00:00Z", "2026-10-25T01:00Z"]
    plan = "date,forecast\n" + "".join(f"{time},5\n" for time in local)
    sold = "date,actual\n" + "".join(f"{time},4\n" for time in utc)
    logerr(f"{JOIN} --on :day", a=plan, t=sold).fails(3, "different zones", "--time-zone")
    outcome = logerr(f"{JOIN} --on :day --time-zone Europe/Berlin --format json")
    assert_figures(outcome.model["overall"], [(12, 15)])


def test_numbered_training_history_is_not_owed_a_forecast(logerr):
    plan, sold = "unique_id,ds,ETS\na,10,12\n", "unique_id,ds,y\na,9,70\na,10,10\n"
    outcome = logerr(f"{JOIN} --missing zero --format json", a=plan, t=sold)
    assert_figures(outcome.model["overall"], [(10, 12)])


def test_months_across_start_again_with_each_year(logerr):
    rows = "".join(
        f"a,{year},{measure},{first},{first + 1}\n"
        for year, measure, first in [
            (2026, "Actual", 3),
            (2026, "Forecast", 5),
            (2025, "Actual", 1),
            (2025, "Forecast", 7),
        ]
    )
    steps = logerr("history a.csv --format json", a="Item,Year,Key Figure,Jan,Feb\n" + rows).model[
        "steps"
    ]
    assert [(s["time"], s["actual"]) for s in steps] == [
        (202501, 1),
        (202502, 2),
        (202601, 3),
        (202602, 4),
    ]


def test_weeks_that_cross_the_end_of_a_month_are_noted(logerr):
    plan = "sku,date,forecast\n" + "".join(f"A,2026-01-{day},70\n" for day in (12, 19, 26))
    outcome = logerr(f"{JOIN} --on :month --format json", a=plan, t=JANUARY)
    assert any("--on :week" in note["message"] for note in outcome.json["notes"])


def test_a_second_block_of_months_is_refused(logerr):
    block = "Item,Key Figure,{} 2026,{} 2026\na,Actual,10,20\na,Forecast,12,15\n"
    sheet = block.format("Jan", "Feb") + block.format("Mar", "Apr").replace("a,", "b,")
    logerr("score a.csv", a=sheet).fails(3, "line 4", "second header")


@pytest.mark.parametrize("column", ["model", "method", "seed"])
def test_rival_models_are_not_added_up(logerr, column):
    rows = f"item,{column},actual,forecast\na,1,100,50\na,2,100,150\n"
    overall = logerr("score a.csv --sum-by item --format json", a=rows).model["overall"]
    assert_figures(overall, [(100, 50), (100, 150)])


@pytest.mark.parametrize(
    "headers", ["Q3,Q4,Q1,Q2", "P11,P12,P1,P2", "a51,a52,a1,a2", "t-3,t-2,t-1,t-0", "1,3,6,12"]
)
def test_steps_that_start_again_or_count_back_keep_their_order(logerr, headers):
    plan, sold = "id,F1,F2,F3,F4\na,1,2,3,4\n", f"id,{headers}\na,1,2,3,4\n"
    overall = logerr(f"{JOIN} --wide --format json", a=plan, t=sold).model["overall"]
    assert (overall["n"], overall["rmsle"]) == (4, 0)


@pytest.mark.parametrize(
    ("column", "numbers", "times"),
    [
        ("week", (51, 52, 1, 2), [51, 52, 101, 102]),
        ("month", (12, 1, 2), [12, 101, 102]),
        ("week", (3, 1, 2), [1, 2, 3]),
        ("month", (11, 12, *range(1, 11)), [11, 12, *range(101, 111)]),
    ],
)
def test_periods_that_start_again_without_a_year_stay_in_order(logerr, column, numbers, times):
    rows = f"{column},actual,forecast\n" + "".join(f"{number},1,2\n" for number in numbers)
    assert [
        s["time"] for s in logerr("history a.csv --format json", a=rows).model["steps"]
    ] == times


def test_numbered_steps_beside_a_date_pair_by_position(logerr):
    plan, sold = "date,h1,h2\n2026-01-01,12,15\n", "date,a1,a2\n2026-01-01,10,20\n"
    outcome = logerr(f"{JOIN} --wide --on date --format json", a=plan, t=sold)
    assert_figures(outcome.model["overall"], [(10, 12), (20, 15)])


def test_a_snapshot_that_is_named_as_the_time_is_no_edition(logerr):
    rows = "item,snapshot,actual,forecast\na,2026-01-01,10,12\na,2026-02-01,20,15\n"
    outcome = logerr("score a.csv --sum-by item -t snapshot --format json", a=rows)
    assert_figures(outcome.model["overall"], [(30, 27)])


@pytest.mark.parametrize(
    "frequency",
    [
        "Y",
        "Y-JUN",
        "Q",
        "Q-MAR",
        "M",
        "D",
        "h",
        *(f"W-{day}" for day in ("MON", "WED", "THU", "FRI", "SAT", "SUN")),
    ],
)
def test_a_pandas_period_is_its_start(logerr, frequency):
    import pandas as pd

    periods = pd.period_range("2026-05-13 05:00", periods=2, freq=frequency)
    pd.DataFrame({"date": periods, "actual": 1, "forecast": 2}).to_parquet("a.parquet")
    steps = logerr("history a.parquet --format json").model["steps"]
    assert [pd.Timestamp(step["time"]) for step in steps] == list(periods.start_time)


def test_a_series_that_starts_late_begins_no_new_year(logerr):
    months = [("new", 11), ("new", 12), *(("old", month) for month in range(1, 13))]
    rows = "item,month,actual,forecast\n" + "".join(f"{i},{m},1,2\n" for i, m in months)
    steps = logerr("history a.csv --format json", a=rows).model["steps"]
    assert [step["time"] for step in steps] == list(range(1, 13))


@pytest.mark.parametrize(("header", "label"), [("", ""), ("item,", "a,")])
def test_months_that_come_round_in_one_series_are_no_time(logerr, header, label):
    months = [*range(1, 13)] * 2
    rows = "".join(f"{label}{month},9,{9 + (n > 21)}\n" for n, month in enumerate(months))
    text = f"{header}month,actual,forecast\n{rows}"
    last = logerr("rolling a.csv -w 2 --format json", a=text).model["windows"][-1]
    assert_figures(last, [(9, 10)] * 2, ["n", "rmsle"])
