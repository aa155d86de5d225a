from pathlib import Path

import polars as pl
import pytest
from oracle import WINDOW, assert_figures, figures, grouped

import logerr_cli

# The override mends a slow mover and spoils the best seller.
OVERRIDE = "item,actual,statistical,override\nfilter,2,9,2\npump,1000,1001,1300\n"


@pytest.mark.parametrize("metric", ["wape", "mae"])
def test_groups_are_ordered_by_their_share_of_the_missed_units(metric):
    data = pl.read_csv("demand.csv").with_columns(w=pl.col("region").str.len_chars())
    (model,) = logerr_cli.score(data, by="item", weight="w", metric=metric).to_dict()["models"]
    rows = data.select("item", "actual", "forecast", "w").rows()
    missed = {
        item: sum(w * abs(f - a) for _, a, f, w in own)
        for item, own in grouped(rows, lambda row: row[0]).items()
    }
    shares = {group["key"]["item"]: group["miss_share"] for group in model["groups"]}
    assert shares == pytest.approx(
        {item: own / sum(missed.values()) for item, own in missed.items()}
    )
    assert list(shares) == sorted(missed, key=missed.get, reverse=True)


@pytest.mark.parametrize("metric", ["wape", "mae"])
def test_windows_and_the_worst_of_them_follow_the_metric(logerr, metric):
    rows = [(2, 30), (500, 500), (1000, 1900), (3000, 3000), (5000, 5000)]
    text = "time,actual,forecast\n" + "".join(f"{t},{a},{f}\n" for t, (a, f) in enumerate(rows))
    outcome = logerr(f"rolling a.csv -w 2 --metric {metric} --format json", a=text)
    model, (worst,) = outcome.model, outcome.json["worst_windows"]
    for end, window in enumerate(model["windows"], 1):
        assert_figures(window, rows[max(0, end - 2) : end], (*WINDOW, metric, "volume_bias"))
    complete = [window[metric] for window in model["windows"][1:]]
    assert worst[metric] == max(complete)
    assert worst["time"] != 1  # which has the worst RMSLE


@pytest.mark.parametrize("metric", ["rmsle", "wape", "mae"])
def test_compare_follows_the_metric(logerr, metric):
    command = f"compare a.csv -f statistical -f override --metric {metric}"
    outcome = logerr(f"{command} --format json", a=OVERRIDE)
    models = {model["model"]: model for model in outcome.json["models"]}
    theirs, ours = figures([(2, 9), (1000, 1001)]), figures([(2, 2), (1000, 1300)])
    versus = models["override"]["versus"]
    assert versus["metric"] == metric
    assert versus["change"] == pytest.approx(ours[metric] / theirs[metric] - 1)
    assert versus["verdict"] == ("better here" if metric == "rmsle" else "worse here")
    assert next(iter(models)) == ("override" if metric == "rmsle" else "statistical")
    assert (
        "RMSLE prefers override, but WAPE prefers statistical" in outcome.notes["metrics_disagree"]
    )
    assert logerr(f"{command} --fail-if-worse").code == int(metric != "rmsle")


def test_compare_always_shows_wape_and_bias(logerr):
    out = logerr("compare a.csv -f statistical -f override", a=OVERRIDE).out
    assert all(text in out for text in ("WAPE", "0.8%", "29.9%", "+29.9%"))


def test_metrics_that_agree_get_no_note(logerr):
    outcome = logerr("compare a.csv -f a -f b --format json", a="actual,a,b\n5,6,9\n50,55,80\n")
    assert "metrics_disagree" not in outcome.notes


def test_a_baseline_is_held_to_the_metric(logerr):
    assert logerr("score a.csv -o base.json", a="actual,forecast\n2,9\n1000,1001\n").code == 0
    Path("a.csv").write_text("actual,forecast\n2,2\n1000,1300\n")
    assert logerr("check a.csv --baseline base.json").code == 0
    assert logerr("check a.csv --baseline base.json --metric wape").code == 1


def test_the_naive_forecast_can_be_a_step_below_the_reference(logerr):
    text = "time,actual,statistical,override\n1,10,9,9\n2,20,18,19\n3,40,30,38\n"
    command = "compare a.csv -f statistical -f override --naive 1 --reference statistical"
    models = logerr(f"{command} --metric mae --format json", a=text).json["models"]
    assert [model["model"].split()[0] for model in models] == ["override", "statistical", "naive"]
    assert models[2]["versus"]["reference"] == "statistical"
    assert models[2]["versus"]["change"] == pytest.approx((10 + 20) / (2 + 10) - 1)


def test_the_two_best_models_may_disagree_though_both_beat_the_reference(logerr):
    rows = "actual,old,statistical,override\n2,90,9,2\n1000,9000,1001,1300\n"
    outcome = logerr("compare a.csv -f old -f statistical -f override --format json", a=rows)
    assert "prefers override, but WAPE prefers statistical" in outcome.notes["metrics_disagree"]


def test_a_baseline_of_another_metric_is_not_judged_on_rmsle(logerr):
    assert logerr("score demand.csv --metric wape -o base.json").code == 0
    logerr("check demand.csv --baseline base.json").fails(2, "--metric wape")
    assert logerr("check demand.csv --baseline base.json --metric wape").code == 0


def test_the_largest_of_many_small_shares_reads_plainly(logerr):
    text = "item,actual,forecast\n" + "".join(f"i{number},1,2\n" for number in range(3000))
    assert "carries more than 0.1% of" in logerr("score d.csv --by item", d=text).out
