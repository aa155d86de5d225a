import polars as pl
import pytest
from oracle import assert_figures, figures

import logerr_cli


@pytest.mark.usefixtures("small_batches")
def test_every_part_against_the_oracle(logerr):
    data = pl.read_csv("demand.csv").head(400)
    data.write_csv("a.csv")
    rows = data.select("actual", "forecast").rows()
    model, whole = logerr("diagnose a.csv -b item --format json").model, figures(rows)
    assert [entry["offset"] for entry in model["offsets"]] == [0.01, 0.1, 1, 10]
    for entry in model["offsets"]:
        assert_figures(entry, rows, ["rmsle"], offset=entry["offset"])
    assert_figures({"rmsle": model["zero_forecast_rmsle"]}, [(a, 0) for a, _ in rows], ["rmsle"])
    assert model["bias_share"] == pytest.approx(whole["log_bias"] ** 2 / whole["msle"])
    edges = [-1, 0, 1, 10, 100, 1000, 10000]
    for band, low, high in zip(model["bands"], edges, edges[1:], strict=False):
        assert_figures(band, [row for row in rows if low < row[0] <= high])
    costs = sorted(
        ((figures([row])["msle"], line) for line, row in enumerate(rows, 2)), reverse=True
    )
    assert [row["line"] for row in model["worst_rows"]] == [line for _, line in costs[:10]]
    worst = model["worst_rows"][0]
    assert (worst["file"], worst["key"]["item"]) == ("a.csv", data["item"][worst["line"] - 2])
    assert worst["error_share"] == pytest.approx(costs[0][0] / whole["msle"] / 400)
    reach = pl.Series([group["error_share"] for group in model["groups"]]).cum_sum()
    assert model["concentration"]["half"] == (reach < 0.5).sum() + 1
    assert model["concentration"]["eighty_percent"] == (reach < 0.8).sum() + 1


def test_the_offset_can_pick_the_winner(logerr):
    command = "diagnose a.csv -f a -f b --format json"
    assert (
        "ranking_depends_on_offset" in logerr(command, a="actual,a,b\n0,1,0\n100,100,150\n").notes
    )
    assert (
        "ranking_depends_on_offset"
        not in logerr(command, a="actual,a,b\n9,9,8\n100,100,150\n").notes
    )


def test_advice_never_points_to_a_wape_that_zero_beats(logerr):
    out = " ".join(logerr("diagnose a.csv", a="actual,forecast\n0,2\n0,2\n0,2\n3,2\n").out.split())
    assert "--sum-by" in out and "Read MAE and WAPE" not in out
    assert "Forecasting zero everywhere would have a lower RMSLE" in out


def test_the_histogram_holds_every_row():
    (model,) = logerr_cli.diagnose("demand.csv").models
    errors = model.diagnosis.errors
    for side, share in ((errors["error"] < 0, "under_share"), (errors["error"] > 0, "over_share")):
        assert errors["rows"].filter(side).sum() == pytest.approx(model.overall[share] * 2688)
