import os
import shutil
from pathlib import Path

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


def test_the_report_names_its_extra(logerr, monkeypatch):
    monkeypatch.setattr("logerr_cli.rendering.report.find_spec", lambda name: None)
    logerr("report demand.csv -o out.html").fails(2, 'pip install ".[report]"')


@pytest.mark.parametrize("rows", ["0,0\n", "1,2\n,1\n", "1e-9,1e50\n5,5\n"])
def test_a_report_on_next_to_nothing(logerr, rows):
    assert logerr("report a.csv -w 2 -o out.html", a="actual,forecast\n" + rows).code == 0
    assert "NaN" not in Path("out.html").read_text()


BROWSER = (
    os.environ.get("LOGERR_CHROMIUM")
    or shutil.which("chromium")
    or shutil.which("chromium-browser")
)


@pytest.mark.skipif(
    not BROWSER and not os.environ.get("CI"), reason="no Chromium on PATH to open the report in"
)
def test_the_report_in_a_browser(logerr):
    from playwright.sync_api import sync_playwright

    hostile = "</script><b>"
    data = pl.read_csv("demand.csv").with_columns(pl.col("item").replace("milk", hostile))
    data.rename({"candidate": hostile}).write_csv("a.csv")
    assert (
        logerr(f"report a.csv -b item -b region -f forecast -f '{hostile}' -o out.html").code == 0
    )
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=BROWSER, args=flags).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(address := Path("out.html").resolve().as_uri())

        def column(number):
            return page.locator(f"#groups tbody tr > :nth-child({number})").all_inner_texts()

        charts = page.locator("figure svg").all()
        assert len(charts) == 5
        assert all(
            c.bounding_box()["height"] > 100 and c.locator(".role-mark path").count() > 1
            for c in charts
        )
        assert hostile in page.inner_text("#verdict") and not page.locator("b").count()
        assert len(column(1)) == 50
        page.click("#more")
        assert len(column(1)) == 64
        for descending in (True, False):
            page.click("#groups thead >> text=Actual volume")
            volumes = [float(text.replace(",", "")) for text in column(6)]
            assert volumes == sorted(volumes, reverse=descending)
        page.fill("#filter", "<B> WEST")
        assert column(2) == [hostile] * 2
        assert (requests, complaints) == ([address], [])
