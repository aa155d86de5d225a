"""A gate passes only on evidence."""

import math
import os
import random
import xml.etree.ElementTree as ET
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracle import assert_figures, figures

import logerr_cli

START = date(2026, 1, 1)


def panel(steps, seed=0, items="abcd"):
    """A candidate as good as the current model: the same forecasts."""
    chance = np.random.default_rng(seed)
    rows = [(START + timedelta(step), item) for step in range(steps) for item in items]
    actual = chance.integers(20, 90, len(rows)).astype(float)
    forecast = actual * chance.lognormal(0, 0.1, len(rows))
    table = pl.DataFrame(rows, ["date", "item"], orient="row")
    return table.with_columns(actual=actual, current=forecast, candidate=forecast)


def spoiled(data, chance):
    """The candidate's forecasts after some damage; null where one is gone."""
    forecast, day = pl.col("candidate"), (pl.col("date") - START).dt.total_days()
    last = data["date"].n_unique() - 1
    some_rows = pl.Series([chance.random() < 0.2 for _ in range(data.height)]).scatter(-1, True)
    place = chance.choice(
        [some_rows, day >= chance.randint(0, last), day == last, pl.col("item") == "b", True]
    )
    damage = chance.choice(
        [
            pl.lit(0.0),
            forecast * chance.choice([0.1, 0.8, 1.01, 1.05, 1.3, 10]),
            forecast * (1 + chance.choice([0.001, 0.05]) * (day + 1)),
            pl.lit(None, pl.Float64),
        ]
    )
    return data.with_columns(candidate=pl.when(place).then(damage).otherwise(forecast))


def rmsle_of(data, model):
    return figures(data.select("actual", model).drop_nulls().rows())["rmsle"]


def passes(command, *data, **options):
    try:
        return bool(getattr(logerr_cli, command)(*data, **options))
    except logerr_cli.LogerrError:
        return False


@pytest.mark.parametrize("seed", range(60))
def test_no_gate_passes_a_spoiled_candidate(logerr, seed):
    chance = random.Random(seed)
    good = panel(chance.choice([1, 2, 7, 8, 28, 100]), seed)
    bad = spoiled(good, chance)
    is_whole = not bad["candidate"].has_nulls()
    damage = rmsle_of(bad, "candidate") / rmsle_of(bad, "current") - 1 if is_whole else math.inf

    def long(data):
        rows = data.unpivot(["current", "candidate"], index=["date", "item", "actual"])
        return rows.rename({"variable": "model", "value": "forecast"}).drop_nulls()

    by_column = {"forecast": ["current", "candidate"]}
    by_value = {"model": "model", "reference": "current"}
    for data, options in ((bad, by_column), (long(bad), by_value)):
        assert passes("compare", data, **options, tolerance="3%") == (damage <= 0.03)
        if damage > 0.1:
            assert not passes("compare", data, **options, fail_if_worse=True)

    long(good).write_csv("good.csv")
    assert logerr("score good.csv --model model -b item -o base.json").code == 0
    baseline = {"model": "model", "by": "item", "baseline": "base.json", "tolerance": "3%"}
    for new_data in (False, True):
        assert passes("check", long(bad), **baseline, new_data=new_data) == (damage <= 0.03)

    limit = rmsle_of(good, "current") * 1.03
    assert passes("check", bad, forecast="candidate", max_rmsle=limit) == (damage <= 0.03)
    week = bad.filter(pl.col("date") > pl.col("date").max() - timedelta(7))
    holds = not week["candidate"].has_nulls() and rmsle_of(week, "candidate") <= limit
    assert passes("check", bad, forecast="candidate", max_rmsle=limit, window="7d") == holds


@pytest.mark.parametrize(
    ("steps", "factor", "verdict", "code"),
    [
        (7, 10, "worse here", 1),
        (7, 1.001, "too close to call", 0),
        (100, 1.001, "worse", 1),
        (100, 0.999, "better", 0),
        (7, 0.9, "better here", 0),
    ],
)
def test_verdicts(logerr, steps, factor, verdict, code):
    high = pl.col("actual") * 1.2
    panel(steps).with_columns(current=high, candidate=high * factor).write_csv("a.csv")
    outcome = logerr("compare a.csv -f current -f candidate --fail-if-worse --format json")
    (versus,) = (model["versus"] for model in outcome.json["models"] if "versus" in model)
    assert (versus["verdict"], outcome.code, outcome.json["passed"]) == (verdict, code, not code)
    last = str(START + timedelta(steps - 1))
    for result in outcome.json["results"]:
        assert result["window"] == {"start": "2026-01-01", "end": last, "n": 4 * steps}
        assert (result["against"], result["n"]) == ("current", 4 * steps)


def test_any_error_is_worse_than_a_perfect_reference(logerr):
    assert logerr("compare a.csv -f a -f b --fail-if-worse", a="y,a,b\n5,5,6\n").code == 1


def test_compare_has_the_rules_and_outputs_of_check(logerr, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    gaps = pl.when(pl.col("item") != "a").then("candidate")
    panel(10).with_columns(gaps).write_csv("a.csv")
    command = "compare a.csv -f current -f candidate"
    outcome = logerr(f"{command} --fail-if-worse --junit out.xml --github")
    assert outcome.code == 1 and "FAILED: 1 of 3" in outcome.out
    assert "::error title=logerr compare::candidate, overall: coverage" in outcome.out
    assert "75.0%" in ET.parse("out.xml").find(".//failure").get("message")
    assert "FAILED" in Path("summary.md").read_text()
    assert logerr(f"{command} --fail-if-worse --require 'coverage >= 75%'").code == 0
    assert logerr(f"{command} --require 'coverage >= 75%' --require 'wape < 1%'").code == 1
    assert "passed" not in logerr(f"{command} --format json").json
    logerr(f"{command} --junit out.xml").fails(2, "--fail-if-worse")


def test_a_failed_comparison_is_false_only_as_a_gate():
    data, models = panel(7).with_columns(candidate=0), ["current", "candidate"]
    assert not logerr_cli.compare(data, forecast=models, fail_if_worse=True)
    plain = logerr_cli.compare(data, forecast=models)
    assert plain and not plain.passed


def test_the_keys_at_the_top_of_a_config_do_not_gate_a_comparison(logerr):
    panel(7).with_columns(candidate=0).write_csv("a.csv")
    Path("logerr.toml").write_text('tolerance = "9999%"\nrequire = "n < 0"\njunit = "out.xml"\n')
    command = "compare a.csv -f current -f candidate"
    assert (logerr(command).code, logerr(f"{command} --fail-if-worse").code) == (0, 1)
    assert not os.path.exists("out.xml")


@pytest.mark.parametrize(
    "arguments",
    ["models", "'models/*.csv'", "models --model :file", "long.csv --model m", "cv.csv"],
)
def test_a_gate_never_guesses_its_reference(logerr, arguments):
    os.mkdir("models")
    files = {f"models/{name}": "k,actual,forecast\n1,5,6\n" for name in ("candidate", "current")}
    files |= {"long": "m,y,yhat\na,1,1\nb,1,1\n", "cv": "unique_id,ds,y,a,b\nx,1,1,1,1\n"}
    assert logerr(f"compare {arguments}", **files).code == 0
    logerr(f"compare {arguments} --fail-if-worse").fails(2, "--reference")
    assert logerr("compare models/current.csv models/candidate.csv --fail-if-worse").code == 0


def test_a_model_without_any_forecast_does_not_slip_out_of_a_comparison(logerr):
    rows = "m,k,y,yhat\na,1,1,1\nb,1,1,1\nc,1,1,\n"
    logerr("compare a.csv --model m --reference a --fail-if-worse", a=rows).fails(3, "c and a")


def test_a_rule_for_each_group_leaves_overall_coverage_on(logerr):
    rows = "g,actual,forecast\n" + "big,5,5\n" * 3 + "small,5,\n"
    command = "check a.csv -b g --min-rows 2 --require-each 'coverage >= 1' --format json"
    assert logerr(command, a=rows).json["results"][0]["rule"] == "coverage >= 1"
    assert logerr(command).code == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--require 'wape < 30'", "'wape < 30%'"),
        ("--require 'volume_bias > -5'", "-5%"),
        ("--baseline b.json --tolerance 2", "2%"),
        ("--baseline b.json -b item --group-tolerance 1", "1%"),
    ],
)
def test_a_forgotten_percent_sign(logerr, options, words):
    logerr(f"check demand.csv {options}").fails(2, words)


WINDOW = "check a.csv -f candidate -w 7d --max-rmsle 0.2 --format json"


def failed_rules(outcome):
    return [result["rule"] for result in outcome.json["results"] if not result["passed"]]


@pytest.mark.parametrize("steps", [3, 28])
def test_one_mistyped_year_is_not_a_window(logerr, steps):
    typo = panel(1, items="a").with_columns(date=date(2062, 1, 28))
    pl.concat([panel(steps).with_columns(candidate=0.0), typo]).write_csv("a.csv")
    assert failed_rules(logerr(WINDOW)) == ["window rows >= half the usual"]


@pytest.mark.parametrize(("rows", "failed"), [(2, []), (1, ["window rows >= half the usual"])])
def test_a_window_needs_half_the_usual_rows(logerr, rows, failed):
    panel(5).head(16 + rows).write_csv("a.csv")
    assert failed_rules(logerr(WINDOW.replace("7d", "1d"))) == failed


@pytest.mark.parametrize(("days", "failed"), [((3, 4), []), ((26, 27), ["coverage >= 0.9"])])
def test_only_gaps_in_the_window_count(logerr, days, failed):
    gap = pl.col("date").is_in([START + timedelta(day) for day in days])
    future = panel(30).tail(8).with_columns(actual=None)
    pl.concat([panel(28), future]).with_columns(pl.when(~gap).then("candidate")).write_csv("a.csv")
    outcome = logerr(f"{WINDOW} --require 'coverage >= 90%'")
    assert failed_rules(outcome) == failed
    expected = {"start": "2026-01-22", "end": "2026-01-28", "n": 20 if failed else 28}
    assert [result["window"] for result in outcome.json["results"]] == [expected] * 3


def test_every_group_is_judged_in_the_one_window(logerr):
    closed = panel(2, items="z").with_columns(candidate=0.0)
    pl.concat([panel(28), closed]).write_csv("a.csv")
    outcome = logerr(f"{WINDOW} -b item --require-each 'rmsle < 0.3'")
    assert outcome.code == 0 and "item=z" in outcome.notes["not_in_window"]
    assert {r["key"]["item"]: r["n"] for r in outcome.json["results"] if r["key"]} == dict.fromkeys(
        "abcd", 7
    )


def test_an_actual_without_a_time_is_owed_in_the_window(logerr):
    files = {"a": "id,date,forecast\n1,2026-01-01,5\n", "t": "id,actual\n1,5\n2,5\n"}
    outcome = logerr("check a.csv --truth t.csv -w 7d --max-rmsle 1 --format json", **files)
    assert failed_rules(outcome) == ["coverage >= 1"]


def test_a_baseline_needs_all_rows_covered_also_with_a_window(logerr):
    panel(28).write_csv("a.csv")
    logerr("score a.csv -f candidate -o base.json")
    panel(28).with_columns(pl.when(pl.col("date") > START).then("candidate")).write_csv("a.csv")
    outcome = logerr(f"{WINDOW} --baseline base.json --tolerance 50% --new-data")
    assert failed_rules(outcome) == ["coverage >= 1 on all rows"]


@pytest.mark.parametrize(
    ("hours", "code"), [([-47], 0), ([-49], 1), ([-49, 24 * 999], 1), ([24 * 999], 1), ([5], 0)]
)
def test_max_age(logerr, hours, code):
    times = [(datetime.now(UTC) + timedelta(hours=h)).isoformat() for h in hours]
    rows = "time,actual,forecast\n" + "".join(f"{time},1,1\n" for time in times)
    rows += f"{datetime.now(UTC).isoformat()},,1\n"  # new, but not scored
    assert logerr("check a.csv --max-age 2d", a=rows).code == code


def test_max_age_needs_dates_and_a_unit(logerr):
    logerr("check demand.csv --max-age 3").fails(2, "3d")
    logerr("check a.csv --max-age 3d", a="actual,forecast\n1,1\n").fails(2, "--time")
    logerr("check a.csv --max-age 3d", a="time,actual,forecast\n1,1,1\n").fails(2, "step numbers")


@pytest.mark.parametrize(
    ("regions", "options", "code"),
    [("ns", "", 0), ("nw", "", 1), ("nw", "--new-data", 0), ("ew", "--new-data", 1)],
)
def test_groups_that_vanished_since_the_baseline(logerr, regions, options, code):
    rows = "g,actual,forecast\n{},1,3\n{},1,3\n"
    logerr("score a.csv -b g -o base.json", a=rows.format(*"ns"))
    command = f"check a.csv -b g --baseline base.json --group-tolerance 1% {options}"
    assert logerr(command, a=rows.format(*regions)).code == code


def test_a_new_model_is_held_to_something(logerr):
    logerr("score a.csv -f a -o base.json", a="y,a,b\n1,2,99\n")
    outcome = logerr("check a.csv -f a -f b --baseline base.json --format json")
    assert failed_rules(outcome) == ["model has a baseline"]


def test_a_log_starts_with_the_failures_and_counts_the_passes(logerr):
    out = logerr("check demand.csv -b region --require-each 'wape < 30%'").out
    assert out.startswith("FAILED: 1 of 5 checks.")
    assert out.index("west") < out.index("3 groups") and "41.8%" in out
    assert "north" not in out and "charges" not in out


@pytest.mark.parametrize("kind", ["point", "median", "mean", ""])
def test_a_model_without_quantiles_is_scored_on_what_it_has(logerr, kind):
    rows = "model,output_type,output_type_id,y,yhat\na,quantile,0.1,9,1\na,quantile,0.5,9,8\n"
    rows += f"a,mean,NA,9,7\nb,{kind},NA,9,99\nb,cdf,0.5,9,0.3\n"
    a, b = logerr("score a.csv --model model --format json", a=rows).json["models"]
    assert_figures(a["overall"], [(9, 8)])
    assert_figures(b["overall"], [(9, 99)])


def test_a_model_without_any_centre_is_named(logerr):
    rows = "model,quantile,y,yhat\na,0.5,9,8\nb,0.1,9,1\nb,0.9,9,20\n"
    logerr("score a.csv --model model", a=rows).fails(3, "for b", "not 0.5")


@pytest.mark.parametrize("cells", [["ERR"] * 3, ["crashed"] * 300 + ["4.5"], ["#DIV/0!"]])
def test_a_backtest_column_that_failed_is_refused(logerr, cells):
    rows = "unique_id,ds,y,good,broken\n" + "".join(f"a,{i},5,5,{c}\n" for i, c in enumerate(cells))
    logerr("check a.csv --max-rmsle 1", a=rows).fails(3, "'broken'")
    assert logerr("check a.csv --max-rmsle 1 -f good").code == 0


def test_a_backtest_names_the_columns_that_are_no_models(logerr):
    rows = "unique_id,ds,y,m,m-lo-90,shop\na,1,5,5,4,x\n"
    assert "shop, m-lo-90" in logerr("score a.csv --format json", a=rows).notes["not_models"]


def write_folder(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame({"actual": [1], "forecast": [2]}).write_parquet(path)


def test_data_that_is_passed_over_is_named(logerr):
    write_folder("d/2025/a.parquet", "d/_2026/a.parquet", "d/.old.parquet", "d/README.md")
    outcome = logerr("score d --format json")
    assert outcome.model["rows"]["read"] == 1
    assert "d/.old.parquet, d/_2026/a.parquet." in outcome.notes["passed_over"]


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/1", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
@pytest.mark.parametrize("argument", ["lake", "lake/t", "lake/t/data", "'lake/t/*/*.parquet'"])
def test_tables_with_a_log_are_refused(logerr, log, kind, argument):
    write_folder("lake/t/data/old.parquet", "lake/t/data/new.parquet", f"lake/t/{log}")
    logerr(f"score {argument}").fails(3, kind)
