"""What the report says and holds. test_report_in_browser.py has what its script does."""

import json
import re
from html import unescape
from pathlib import Path

import polars as pl
import pytest

from logerr_cli.rendering.report import html, library


@pytest.fixture(autouse=True)
def cache(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))


class Page:
    def __init__(self, source):
        self.markup, rest = source.split('<script id="data" type="application/json">')
        self.data = json.loads(rest.split("</script>")[0], parse_constant=pytest.fail)

    def text(self, name):
        """Of the part with this id."""
        part = re.search(rf'<(\w+) id="{name}">(.*?)</\1>', self.markup, re.DOTALL)[2]
        return " ".join(unescape(re.sub("<[^>]+>", " ", part)).split())


@pytest.fixture
def report(logerr):
    def make(arguments, **files):
        outcome = logerr(f"report {arguments} -o out.html", **files)
        assert outcome.code == 0, outcome.err
        return Page(Path("out.html").read_text("utf-8"))

    return make


@pytest.fixture
def demand():
    return pl.read_csv("demand.csv", try_parse_dates=True)


def labels_of(grouping, group):
    return {key["name"]: key["labels"][key["codes"][group]] for key in grouping["keys"]}


def test_the_report_names_its_extra(logerr, monkeypatch):
    monkeypatch.setattr(html, "find_spec", lambda name: None)
    html.start_bundling.cache_clear()
    logerr("report demand.csv -o out.html").fails(2, 'pip install ".[report]"')
    assert logerr("report demand.csv -o out.xlsx").code == 0


def test_the_chart_library_is_made_once_and_needs_no_cache(folder, monkeypatch):
    made = []

    def bundle(*arguments, **options):
        made.append(arguments)
        return "the library, é".encode()

    monkeypatch.setattr(library.subprocess, "check_output", bundle)
    assert [library.chart_library(), library.chart_library()] == ["the library, é"] * 2
    assert len(made) == len(list((folder / "cache/logerr").iterdir())) == 1
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "demand.csv"))  # which cannot be a folder
    assert library.chart_library() == "the library, é"
    assert len(made) == 2


@pytest.mark.parametrize("rows", ["0,0\n", "1,2\n,1\n", "1e-9,1e50\n5,5\n"])
@pytest.mark.parametrize("metric", ["rmsle", "wape"])
def test_a_report_on_next_to_nothing(report, rows, metric):
    page = report(f"a.csv -w 2 --metric {metric}", a="actual,forecast\n" + rows)
    assert page.data["models"] == ["forecast"]
    assert not re.search(r"\b(nan|inf|None)\b", page.text("verdict"))


@pytest.mark.parametrize(
    ("days", "gap", "words"),
    [
        (20, 1, "of each day"),
        (21, 1, "windows of 7 days"),
        (500, 1, "windows of 10 days"),
        (30, 7, "windows of 7 weeks"),
        (30, 3, "windows of 7 steps"),
    ],
)
def test_the_default_window(report, days, gap, words):
    step = pl.int_range(days)
    dates = pl.date(2026, 1, 5) + pl.duration(days=step * gap)
    pl.select(date=dates, actual=step % 5, forecast=3).write_csv("a.csv")
    assert words in report("a.csv").text("trend")


def test_weekdays_are_not_called_days(report, demand):
    demand.filter(pl.col("date").dt.weekday() < 6).write_csv("a.csv")
    assert "windows of 7 steps" in report("a.csv").text("trend")


@pytest.mark.parametrize(
    "options", ["-w 7", "-w 2w --metric wape --weight w", "-w 5 --metric mae", "-w 7 --offset 5"]
)
def test_every_figure_is_that_of_the_other_commands(logerr, report, demand, small_batches, options):
    """With blank labels, gaps, and models that lack different rows."""
    row = pl.int_range(pl.len())
    demand.filter(pl.col("item").is_in(["milk", "kettle", "bread"]), row % 11 > 0).with_columns(
        pl.col("item").replace("milk", None),
        candidate=pl.when(row % 13 > 0).then("candidate"),
        w=row % 3,
    ).head(300).write_csv("a.csv")
    timed = f"a.csv -f forecast -f candidate {options}"
    untimed = re.sub(r"-w \S+", "", timed)
    data = report(f"{timed} -b region -b item").data
    metric = data["metric"]["name"]

    def by_model(arguments):
        models = {m["model"]: m for m in logerr(f"{arguments} --format json").json["models"]}
        return [models[name] for name in data["models"]]

    def in_words(key):
        return {name: label or "(empty)" for name, label in key.items()}

    for trend, model in zip(data["trend"], by_model(f"rolling {timed}"), strict=True):
        windows = {w["time"]: w[metric] for w in model["windows"] if w["complete"]}
        assert dict(zip(trend["names"], trend["values"], strict=True)) == pytest.approx(windows)
        assert trend["names"][trend["worst"]] == max(windows, key=windows.get)

    for grouping in data["groupings"]:
        by = " ".join(f"-b {key['name']}" for key in grouping["keys"])
        groups = [labels_of(grouping, group) for group in range(grouping["count"])]
        for figures, model in zip(
            grouping["figures"], by_model(f"score {untimed} {by}"), strict=True
        ):
            assert len(model["groups"]) == len(groups)
            for group in model["groups"]:
                place = groups.index(in_words(group["key"]))
                shown = {name: values[place] for name, values in figures.items()}
                assert shown == pytest.approx({name: group[name] for name in figures})

        trend = data["trend"][0]
        changed = by_model(f"changes {timed} {by} --end {trend['names'][-2]}")[0]["groups"][:5]
        causes = [
            cause[1:] for cause in grouping["causes"][0] if cause[0] == len(trend["names"]) - 2
        ]
        assert [groups[group] for group, _ in causes] == [in_words(g["key"]) for g in changed]
        assert [size for _, size in causes] == pytest.approx([g["contribution"] for g in changed])

        for number, model in enumerate(by_model(f"history {untimed} {by}"), 1):
            for step in model["steps"]:
                history = grouping["histories"][groups.index(in_words(step["key"]))]
                period = data["periods"]["names"].index(step["time"])
                assert history[number][period] == pytest.approx(step["forecast"])
                if model["model"] == "forecast":  # which has every row
                    assert history[0][period] == pytest.approx(step["actual"])


def test_the_first_window_is_split_among_its_groups(report):
    data = report("demand.csv -b region -w 7").data
    trend, (regions,) = data["trend"][0], data["groupings"]
    parts = [part for window, _, part in regions["causes"][0] if window == 0]
    assert trend["hasBefore"][:2] == [False, True]
    assert sum(parts) == pytest.approx(trend["values"][0] ** 2, rel=1e-5)


def test_a_long_history_is_drawn_as_means(report):
    step = pl.int_range(401)
    pl.select(step=step, actual=step, forecast=1).write_csv("a.csv")
    data = report("a.csv -t step").data
    assert data["periods"]["steps"] == 3
    assert data["total"][0][0] == [*range(1, 399, 3), (399 + 400) / 2]


def test_a_model_cannot_win_by_skipping_the_hard_rows(logerr, report, demand):
    """Nor does it become the reference, which would hide those rows from every comparison."""
    demand.with_columns(easy=pl.when(pl.col("item") == "milk").then("forecast")).write_csv("a.csv")
    models = "a.csv -f easy -f forecast -f candidate"
    own = {
        m["model"]: m["overall"]["rmsle"]
        for m in logerr(f"score {models} --format json").json["models"]
    }
    assert own["easy"] < own["forecast"]
    page = report(models)
    assert "“candidate” is the best of 3 models" in page.text("verdict")
    assert "Against “candidate”" in page.text("models")
    assert "fewer of the rows has a lower line" in page.text("total")


def test_a_winner_with_few_rows_is_marked(report, demand):
    few = pl.when(pl.col("item") == "milk").then(pl.col("actual") * 1.01)
    demand.with_columns(few=few).write_csv("a.csv")
    verdict = report("a.csv -f few -f forecast").text("verdict")
    assert "“few” is the best" in verdict
    assert f"only {demand.select(few.count()).item()} scored forecasts" in verdict


@pytest.mark.parametrize(
    ("options", "said", "not_said"),
    [
        ("-f candidate -f twin", "ties for the best", "Its lead"),
        ("-f exact", "Every forecast is exact.", "carries"),
        ("-a zero -f forecast -f twin --metric wape", "There is no WAPE", "the best"),
        ("-f north -f south", "could not be compared", "the best"),
        ("--naive 14d --id item --id region", "the actual of 14 days earlier", "14d"),
    ],
)
def test_the_verdict_claims_no_more_than_it_knows(report, demand, options, said, not_said):
    alone = {
        name: pl.when(pl.col("region") == name).then("forecast") for name in ("north", "south")
    }
    demand.with_columns(twin="candidate", exact="actual", zero=0, **alone).write_csv("a.csv")
    verdict = report(f"a.csv -b item {options}").text("verdict")
    assert said in verdict
    assert not_said not in verdict


@pytest.mark.parametrize(
    ("dropped", "options", "words"),
    [
        ("horizon", "", "each round of forecasts"),
        ("horizon", "-b :horizon", "each round of forecasts"),
        ("horizon", "-w 3", "The mix of horizons changes"),
        ("cutoff", "", "The mix of horizons changes"),
    ],
)
def test_a_changing_mix_of_horizons_is_never_silent(report, demand, dropped, options, words):
    horizon = pl.col("date").dt.weekday()
    rows = demand.with_columns(horizon=horizon, cutoff=pl.col("date") - pl.duration(days=horizon))
    rows.drop(dropped).write_csv("a.csv")
    page = report(f"a.csv {options}")
    assert words in page.text("trend")
    assert page.data["horizons"][0]["places"] == list(range(1, 8))


def test_times_with_a_zone_are_said_to_be_utc(report):
    rows = "".join(f"2026-01-05T0{hour}:00+01:00,{hour},3\n" for hour in range(2, 6))
    page = report("a.csv", a="time,actual,forecast\n" + rows)
    assert "2026-01-05 01:00 to 2026-01-05 04:00 UTC" in page.text("verdict")


@pytest.mark.parametrize("options", ["--model :file -b item", "-b :file"])
def test_no_folder_is_named(report, demand, folder, options):
    (runs := folder / "private" / "runs").mkdir(parents=True)
    for name in ("forecast", "candidate"):
        demand.select("date", "item", "region", "actual", forecast=name).write_csv(
            runs / f"{name}.csv"
        )
    page = report(f"{runs} {options}")
    shown = page.markup + json.dumps(page.data)
    assert "candidate.csv" in shown
    assert "private" not in shown


def test_advice_for_the_command_line_stays_in_the_closing(report, demand):
    demand.filter(item="kettle").write_csv("a.csv")
    page = report("a.csv")
    assert "of actuals are 1 or less" in page.text("verdict")
    assert "--sum-by" in page.text("made")
    assert "--" not in page.text("verdict")
