import random
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import sheets
from oracle import assert_figures

import logerr_cli

PAIRS = [(10, 12), (20, 15)]
JOIN = "score a.csv --truth t.csv"
SPELLINGS = (str, "{}.0".format, "{:.0e}".format, " {} ".format)


def shuffled(header, rows, rng):
    return [header, *rng.sample(rows, len(rows))]


@pytest.mark.parametrize("seed", range(25))
def test_a_monthly_table_split_into_a_plan_and_sales_lines(logerr, request, seed):
    rng = random.Random(seed)
    if seed % 2:
        request.getfixturevalue("small_batches")
    cells = {
        (store, sku, month): (rng.randint(3, 90), rng.randint(0, 90))
        for store in (4, 100_000, 7)
        for sku in ("Café", "ab-1")
        for month in sheets.months(rng.randint(1, 4))
    }
    case, accent = rng.choice([str, str, str.upper]), rng.choice(["é", "e\u0301"])
    spelling, time = rng.choice(sheets.MONTH_SPELLINGS[:5]), rng.choice(["date", "month"])
    plan, sales = [], []
    for (store, sku, month), (actual, forecast) in cells.items():
        plan.append([rng.choice(SPELLINGS)(store), sku, month.strftime(spelling), forecast])
        first = rng.randint(1, actual - 2)
        for units in (first, 1, actual - first - 1):
            day = month.replace(day=rng.randint(1, 28))
            sales.append([rng.choice(SPELLINGS)(store), case(sku.replace("é", accent)), day, units])
    sheets.write_csv("a.csv", shuffled(["store", "sku", time, "forecast"], plan, rng))
    sheets.write_csv("t.csv", shuffled(["Store", "sku", "date", "actual"], sales, rng))

    for careless in ("", "--sum-truth"):
        logerr(f"{JOIN} {careless}").fails(3, *(["--on :month"] if case is str else []))
    if case is not str:
        logerr(f"{JOIN} --on :month").fails(3, "--ignore-case")
    model = logerr(f"{JOIN} --on :month {'--ignore-case' * (case is not str)} --format json").model
    assert_figures(model["overall"], list(cells.values()))
    assert model["overall"]["coverage"] == 1


@pytest.mark.parametrize("seed", range(15))
def test_an_hourly_table_split_across_zones(logerr, seed):
    rng = random.Random(seed)
    start = rng.choice(
        [datetime(2026, 10, 24, 20, tzinfo=UTC), datetime(2026, 3, 28, 22, tzinfo=UTC)]
    )
    hours = {
        start + timedelta(hours=n): (rng.randint(0, 90), rng.randint(0, 90)) for n in range(30)
    }
    for name, column, side in (("a", "forecast", 1), ("t", "actual", 0)):
        zone = rng.choice(["UTC", "Europe/Berlin", "Asia/Kolkata"])
        rows = [[hour.astimezone(ZoneInfo(zone)), pair[side]] for hour, pair in hours.items()]
        if rng.random() < 0.5:
            sheets.write_csv(name, shuffled(["time", column], rows, rng))
        else:
            frame = pl.DataFrame({"time": list(hours), column: [row[1] for row in rows]})
            frame.with_columns(pl.col("time").dt.convert_time_zone(zone)).write_parquet(name)
    model = logerr("rolling a --truth t -w 1 --format json").model
    assert_figures(model["overall"], list(hours.values()))
    assert len(model["windows"]) == 30

    wall = [
        [hour.astimezone(ZoneInfo("Asia/Tokyo")).replace(tzinfo=None), p[0]]
        for hour, p in hours.items()
    ]
    sheets.write_csv("t", [["time", "actual"], *wall])
    logerr("score a --truth t").fails(3, "--time-zone")
    model = logerr("score a --truth t --time-zone Asia/Tokyo --format json").model
    assert_figures(model["overall"], list(hours.values()))


def test_midnights_in_different_zones_are_dates(logerr):
    ours = "date,forecast\n2026-01-01T00:00:00+01:00,12\n2026-01-02T00:00:00+01:00,15\n"
    for mark in ("T00:00:00Z", ""):
        theirs = f"date,actual\n2026-01-01{mark},10\n2026-01-02{mark},20\n"
        assert_figures(logerr(f"{JOIN} --format json", a=ours, t=theirs).model["overall"], PAIRS)


def test_some_times_with_a_zone_and_some_without(logerr):
    text = "time,actual,forecast\n2026-01-01 10:00Z,1,2\n2026-01-01 11:00,1,2\n"
    logerr("rolling a.csv -w 1", a=text).fails(3, "--time-zone")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "UTC"])
@pytest.mark.parametrize("first", [date(2026, 3, 25), date(2026, 10, 21)])
def test_a_clock_change_shifts_no_day(first, zone):
    days = pl.Series(
        [datetime(first.year, first.month, first.day, 6) + timedelta(n) for n in range(10)]
    )
    days = days.dt.replace_time_zone("Europe/Berlin").dt.convert_time_zone(zone)
    frame = pl.DataFrame({"date": days, "actual": range(10), "forecast": 3}).with_columns(
        cutoff=pl.col("date").first()
    )
    horizons = logerr_cli.score(frame, by=":horizon", sort="key").to_polars()[":horizon"]
    assert horizons.drop_nulls().to_list() == list(map(str, range(10)))
    assert logerr_cli.rolling(frame, window="3d").to_polars()["n"].to_list() == [1, 2, *[3] * 8]
    naive = logerr_cli.compare(frame.drop("cutoff"), naive="2d").models
    assert [model.overall["mae"] for model in naive if model.model != "forecast"] == [2]
    assert naive[0].overall["n"] == 8


@pytest.mark.parametrize(
    "days", [("01-30", "02-27", "03-31", "04-30"), ("01-02", "02-02", "03-02", "04-01")]
)
def test_working_days_stand_for_their_months(days):
    frame = pl.DataFrame(
        {"date": [f"2026-{day}" for day in days], "actual": [1, 2, 4, 8], "forecast": 3}
    )
    windows = logerr_cli.rolling(frame, window="2mo").to_polars()
    assert windows[["n", "complete"]].rows() == [(1, False), (2, True), (2, True), (2, True)]
    naive = next(m for m in logerr_cli.compare(frame, naive="1mo").models if not m.versus)
    assert_figures(naive.overall, [(2, 1), (4, 2), (8, 4)], ["n", "rmsle"])


DAILY = "date,actual\n" + "".join(f"{date(2026, 1, 1) + timedelta(n)},1\n" for n in range(45))


def test_a_period_that_is_covered_in_part_is_named(logerr):
    outcome = logerr(
        f"{JOIN} --on :month --format json", a="ds,yhat\n2026-01-31,12\n2026-02-28,15\n", t=DAILY
    )
    assert_figures(outcome.model["overall"], [(31, 12), (14, 15)])
    assert "t.csv covers 2026-02 only up to 2026-02-14" in outcome.notes["partial_period"]
    outcome = logerr(f"{JOIN} --on :month --format json", a="ds,yhat\n2026-01-31,12\n")
    assert "partial_period" not in outcome.notes


def test_unlike_grains_either_way(logerr):
    monthly = "date,{}\n2026-01-01,12\n2026-02-01,15\n"
    logerr(JOIN, a=monthly.format("forecast"), t=DAILY).fails(3, "--on :month", "--on date")
    assert logerr(f"{JOIN} --on date --format json").model["overall"]["n"] == 2
    logerr(f"{JOIN} --on date --sum-by :month --missing zero").fails(3, "--on :month")
    logerr(JOIN, a=DAILY.replace("actual", "forecast"), t=monthly.format("actual")).fails(
        3, "--on :month"
    )


def test_periods_never_add_across_models_cutoffs_or_lags(logerr):
    for column, one, two in (
        ("model", "x", "y"),
        ("cutoff", "2025-11-30", "2025-12-31"),
        ("lag", 1, 3),
    ):
        ours = f"date,{column},forecast\n" + "".join(
            f"2026-01-{day},{label},{value}\n"
            for label, value in ((one, 6), (two, 8))
            for day in (10, 20)
        )
        outcome = logerr(f"{JOIN} --on :month --format json", a=ours, t=DAILY)
        assert_figures(outcome.model["overall"], [(31, 12), (31, 16)])
    ours = "date,horizon,forecast\n2026-01-10,1,6\n2026-01-20,2,6\n"
    assert_figures(logerr(f"{JOIN} --on :month --format json", a=ours).model["overall"], [(31, 12)])


@pytest.mark.parametrize(
    ("ours", "options", "words"),
    [
        ("date,forecast\n2026-01-10,6\n2026-01-10,6\n", "", "second forecast"),
        ("date,shop,forecast\n2026-01-10,x,6\n2026-01-10,y,6\n", "--by shop", "differ in 'shop'"),
        ("date,forecast\n2026-01-10,6\n2026-01-11,\n", "", "1 missing forecast"),
    ],
)
def test_sums_of_forecasts_that_would_mislead(logerr, ours, options, words):
    logerr(f"{JOIN} --on :month {options}", a=ours, t=DAILY).fails(3, words)


def test_sales_lines_and_conflicts(logerr):
    ours, theirs = "k,forecast\na,12\nb,15\n", "k,actual\na,14\na,-4\nb,10\nb,10\nb,\n"
    logerr(JOIN, a=ours, t=theirs).fails(3, "line 2 has 14", "line 3 has -4", "--sum-truth")
    outcome = logerr(f"{JOIN} --sum-truth --format json")
    assert_figures(outcome.model["overall"], PAIRS)
    assert (outcome.notes["summed_truth"][0], outcome.notes["blank_truth"][0]) == ("5", "1")
    logerr(f"{JOIN} --sum-truth --missing error").fails(3, "t.csv, line 6")
    assert (
        "--sum-truth"
        in logerr(f"{JOIN} --format json", t="k,actual\na,1\na,1\n").notes["repeated_truth"]
    )
    for option in ("", "--sum-truth"):
        logerr(f"{JOIN} {option}", t="k,as_of,actual\na,2026-01-01,9\na,2026-02-01,10\n").fails(
            3, "--where 'as_of"
        )


def test_whole_floats_are_keys_and_what_paired_is_named(logerr):
    pl.DataFrame({"store": [1.0, 2.0], "price": 0.5, "forecast": [12, 15]}).write_parquet("a")
    pl.DataFrame({"store": [2.0, 1.0], "price": 0.6, "actual": [20, 10]}).write_parquet("t")
    outcome = logerr("score a --truth t --format json")
    assert_figures(outcome.model["overall"], PAIRS)
    assert (
        outcome.notes["paired_on"]
        == "Paired on store. Both also have price, which did not pair them."
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        ("k,size,forecast\na,0.5,1\na,1.5,2\n", "k,size,actual\na,0.5,1\n", "'size' is a key too"),
        (
            "k,ds,forecast\na,2026-01-01,1\na,2026-01-02,2\n",
            "k,date,actual\na,2026-01-01,1\n",
            "ds=date",
        ),
        (",k,forecast\n0,a,1\n1,a,1\n", "k,actual\na,1\n", "second forecast"),
    ],
)
def test_forecasts_do_not_share_an_actual_for_lack_of_a_key(logerr, ours, theirs, words):
    logerr(JOIN, a=ours, t=theirs).fails(3, words)


def test_letter_case(logerr):
    Path("l.csv").write_text("k,group\nA,x\n")
    text = "k,actual,forecast\na,10,12\nA,20,15\n"
    for option in ("--by k", "--sum-by k", "--model k"):
        assert (
            "'A' and 'a'"
            in logerr(f"score a.csv {option} --format json", a=text).notes["letter_case"]
        )
        assert "letter_case" not in logerr(f"score a.csv {option} --keep-case --format json").notes
    assert logerr("score a.csv --where k=A --ignore-case --format json").model["overall"]["n"] == 2
    logerr("score a.csv --lookup l.csv -b group").fails(3, "line 2", "--ignore-case")
    logerr(f"{JOIN} --sum-truth", a="k,forecast\na,1\n", t="k,actual\na,1\nA,2\n").fails(
        3, "t.csv, line 3"
    )


@pytest.mark.parametrize("command", ["score", "check --max-rmsle 9"])
def test_repeated_ids(logerr, command):
    text = "k,m,cutoff,actual,forecast\n1,x,1,1,2\n1,y,1,1,2\n1,x,2,1,2\n1,y,2,1,2\n"
    assert logerr(f"{command} a.csv --id k --model m", a=text).code == 0
    logerr(f"{command} a.csv --id k --model m", a=text + "1.0,x,2,1,3\n").fails(3, "line 6")


def test_sums_and_the_naive_forecast_mind_snapshots(logerr):
    rows = [f"2026-0{m}-01,2026-0{max(1, m - 2)}-01,{2**m},1" for m in range(1, 6)]
    outcome = logerr(
        "compare a.csv --naive 1 --format json",
        a="\n".join(["date,snapshot,actual,forecast", *rows]),
    )
    naive = next(model for model in outcome.json["models"] if model["model"] == "naive 1")
    assert_figures(naive["overall"], [(4, 2), (8, 2), (16, 4), (32, 8)], ["n", "rmsle"])
    text = "k,snapshot,actual,forecast\na,S1,100,120\na,S2,100,80\n"
    assert logerr("score a.csv --sum-by k --format json", a=text).model["overall"]["wape"] == 0.2


def test_a_hub(logerr):
    header = (
        "reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value\n"
    )
    teams = {
        "one": ["quantile,0.1,1", "quantile,0.5,12", "pmf,high,0.5"],
        "two": ["sample,1,15", "sample,2,1", "sample,3,99"],
        "three": ["pmf,high,0.5"],
    }
    for team, rows in teams.items():
        Path("hub", team).mkdir(parents=True)
        lines = "".join(f"2026-01-03,flu,1,2026-01-10,01,{row}\n" for row in rows)
        Path("hub", team, f"2026-01-03-{team}.csv").write_text(header + lines)
    Path("hub/tidy.R").write_text("x <- 1\n")
    oracle = "target,target_end_date,location,output_type,output_type_id,oracle_value\n"
    oracle += "".join(
        f"flu,2026-01-10,01,{row}\n" for row in ("quantile,NA,10", "mean,NA,10", "pmf,high,1")
    )
    for truth in (oracle, "date,location,location_name,value\n2026-01-10,01,Alabama,10\n"):
        outcome = logerr("compare hub --truth t.csv --format json", t=truth)
        assert [(m["model"], m["overall"]["mae"]) for m in outcome.json["models"]] == [
            ("one", 2),
            ("two", 5),
        ]
        assert "three has only probabilities" in outcome.notes["median"]
    with open("hub/one/2026-01-03-one.csv", "a") as file:
        file.write("2026-01-03,deaths,1,2026-01-10,01,quantile,0.5,1\n")
    logerr("score hub --truth t.csv").fails(3, "several targets")


def test_weights_of_zero_and_kept_negatives_are_counted(logerr):
    text = "w,actual,f,g\n0,0,9,9\n2,1,-0.5,-0.5\n"
    notes = logerr("score a.csv -f f -f g --weight w --negative keep --format json", a=text).notes
    assert notes["zero_weight"].startswith("1 row ")
    assert notes["negative_kept"].startswith("1 row ")
