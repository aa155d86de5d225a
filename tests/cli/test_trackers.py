"""`--format metrics`: flat numbers that DVC can diff and MLflow can log."""

import math
import posixpath
import re

import polars as pl
import pytest

import logerr_cli

# With no volume and no under-forecast, several figures have no value.
NO_SALES = "date,actual,forecast,rival\n2026-01-01,0,1,2\n2026-01-02,0,3,2\n"


def assert_trackable(metrics):
    """MLflow's rules, in their stricter form for Windows. DVC asks only for numbers."""
    assert metrics
    for name, value in metrics.items():
        assert re.fullmatch(r"[/\w.\- ]{1,250}", name)
        assert posixpath.normpath(name) == name and not name.startswith(("..", "/"))
        assert type(value) in (int, float) and math.isfinite(value)


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("score a.csv", "rmsle"),
        ("score a.csv -b date", "macro_rmsle"),
        ("rolling a.csv -w 1d", "rmsle"),
        ("changes a.csv -w 1d", "after_rmsle"),
        ("history a.csv", "forecast_total"),
        ("compare a.csv -f forecast -f rival", "rival.change"),
        ("check a.csv --max-rmsle 9", "passed"),
        ("diagnose a.csv", "rmsle"),
        ("explain 0 3", "squared_log_error"),
    ],
)
def test_every_command_gives_numbers_and_no_nulls(logerr, command, own):
    metrics = logerr(f"{command} --format metrics", a=NO_SALES).json
    assert_trackable(metrics)
    assert own in metrics and "wape" not in metrics


def test_the_numbers_are_those_of_the_json_and_of_python(logerr):
    metrics = logerr("score demand.csv --format metrics").json
    assert metrics == logerr("score demand.csv --format json").model["overall"]
    assert metrics == logerr_cli.score("demand.csv").to_metrics()


def test_each_model_has_its_own_numbers(logerr):
    command = "compare demand.csv -f forecast -f candidate --format"
    metrics, models = logerr(f"{command} metrics").json, logerr(f"{command} json").json["models"]
    for model in models:
        assert metrics[f"{model['model']}.rmsle"] == model["overall"]["rmsle"]
    assert metrics["candidate.change"] == models[0]["versus"]["change"]
    assert "rmsle" not in metrics and "passed" not in metrics


@pytest.mark.parametrize(("limit", "code", "passed"), [(9, 0, 1), (0.1, 1, 0)])
def test_a_gate_keeps_its_exit_code(logerr, limit, code, passed):
    outcome = logerr(f"check demand.csv --max-rmsle {limit} --format metrics")
    assert (outcome.code, outcome.json["passed"]) == (code, passed)


@pytest.mark.parametrize("order", [1, -1])
def test_any_model_gets_a_name_that_is_accepted_and_stays_its_own(order):
    tracked_as = {
        "ARIMA(1,1)": "ARIMA_1_1__2",
        "ARIMA[1,1]": "ARIMA_1_1__3",
        "ARIMA_1_1_": "ARIMA_1_1_",
        "../runs/a.csv": "_._runs_a.csv",
        "Köln 模型": "Köln 模型",
        "x" * 300: "x" * 200,
    }
    totals = {model: total for total, model in enumerate(tracked_as)}
    data = pl.DataFrame({"actual": [1], **{model: [total] for model, total in totals.items()}})
    metrics = logerr_cli.score(data, forecast=list(totals)[::order]).to_metrics()
    assert_trackable(metrics)
    assert {m: metrics[f"{name}.forecast_total"] for m, name in tracked_as.items()} == totals
