"""The report as its reader meets it, in Chromium."""

import os
import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from logerr_cli.rendering.page import figure, spell

CHROMIUM = (
    os.environ.get("LOGERR_CHROMIUM")
    or shutil.which("chromium")
    or shutil.which("chromium-browser")
)
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no Chromium on PATH to open the report in"
)
BOTH = "demand.csv -f forecast -f candidate"
ROWS = "#groups tbody tr[data-group]"


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def open_report(browser, logerr, folder, monkeypatch):
    """Whatever a test does, the page must fetch nothing and write nothing to the console."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    page.set_default_timeout(20_000)
    address, requests, complaints = Path("out.html").resolve().as_uri(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))

    def open_(arguments, width=1200):
        outcome = logerr(f"report {arguments} -o out.html")
        assert outcome.code == 0, outcome.err
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_
    page.close()
    assert (requests, complaints) == ([address], [])


@pytest.fixture
def scores(logerr):
    """Another command's JSON, by model."""
    return lambda arguments: {
        model["model"]: model for model in logerr(f"{arguments} --format json").json["models"]
    }


@pytest.fixture
def demand():
    return pl.read_csv("demand.csv", try_parse_dates=True)


def table(page, selector):
    """A dictionary for each row, by heading."""
    heads, *rows = page.locator(f"{selector} tr:not(.detail)").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return [dict(zip(heads, row, strict=True)) for row in rows]


def column(page, heading):
    return [row[heading] for row in table(page, "#groups")]


def lines(page, chart):
    return page.locator(f"{chart} .mark-line path")


def point_at(page, chart, line, number):
    """Moves the pointer to a point of a line, and returns where that is."""
    path = lines(page, chart).nth(line)
    path.scroll_into_view_if_needed()
    x, y = re.findall(r"([-\d.e]+),([-\d.e]+)", path.get_attribute("d"))[number]
    left, top = path.evaluate("path => { const at = path.getScreenCTM(); return [at.e, at.f]; }")
    place = left + float(x), top + float(y)
    page.mouse.move(*place)
    return place


def tooltip(page):
    expect(page.locator("#tooltip")).to_be_visible()
    names, values = (page.locator(f"#tooltip {tag}").all_inner_texts() for tag in ("bdi", "b"))
    return page.inner_text("#tooltip strong"), dict(zip(names, values, strict=True))


def overflowing(page):
    """What reaches past the edge of the page."""
    return page.evaluate(
        """[...document.querySelectorAll("h1, th, td, li, button, select, figure > div svg")]
        .filter(each => each.getBoundingClientRect().right > document.body.clientWidth
                        + document.body.offsetLeft + 1)
        .map(each => each.textContent)"""
    )


def with_models(demand, count):
    """Each model is better than the one before. Returns the arguments that name them."""
    models = {f"m{n}": pl.col("candidate") * (1 + 0.2 * (count - n)) for n in range(1, count + 1)}
    demand.with_columns(**models).write_csv("a.csv")
    return "a.csv " + " ".join(f"-f {name}" for name in models)


def test_one_verdict_with_the_figures_of_score_and_compare(open_report, scores, demand):
    models = with_models(demand, 6)
    page = open_report(models)
    scored, rivals = scores(f"score {models}"), scores(f"compare {models} --reference m6")
    naive = scores(f"compare {models} --naive 7d --id item --id region")
    best = scored["m6"]["overall"]
    bias = f"{abs(best['volume_bias']):.1%} {'low' if best['volume_bias'] < 0 else 'high'}"
    assert page.inner_text("h1") == f"“m6” is the best of 6 models, and runs {bias} in total."
    gain = f"{-naive['m6']['versus']['change']:.1%} lower"
    assert re.search(f"beats the naive forecast.*{gain}", page.inner_text("#verdict"))
    for tile in page.locator(".tiles div").all_inner_texts():
        name, value, meaning = tile.split("\n")
        name = "volume_bias" if name == "Bias" else name.lower()
        assert value == figure(name, best[name])
        assert meaning.endswith(".")

    rows = table(page, "#models")
    assert [row["Model"] for row in rows] == list(rivals)
    for row in rows:
        overall, versus = scored[row["Model"]]["overall"], rivals[row["Model"]].get("versus")
        assert (row["RMSLE"], row["WAPE"]) == tuple(
            figure(n, overall[n]) for n in ("rmsle", "wape")
        )
        assert row["Against “m6”"] == (f"{versus['change']:.1%} worse" if versus else "")
        assert spell(abs(naive[row["Model"]]["versus"]["change"]), "share") in row["Against naive"]


@pytest.mark.parametrize("metric", ["rmsle", "wape"])
def test_the_peak_has_values_a_mark_and_the_causes_of_changes(open_report, scores, metric):
    window = f"-w 7 --metric {metric}"
    both = f"{BOTH} {window}"
    page = open_report(f"{both} -b item")
    windows = {
        name: [each for each in model["windows"] if each["complete"]]
        for name, model in scores(f"rolling {both}").items()
    }
    values = [each[metric] for each in windows["forecast"]]
    peak = values.index(max(values))
    x, y = point_at(page, "#trend", 1, peak)
    span, shown = tooltip(page)
    assert span.endswith(windows["forecast"][peak]["time"])
    assert shown == {name: figure(metric, own[peak][metric]) for name, own in windows.items()}
    rings = [ring.bounding_box() for ring in page.locator("#trend .mark-symbol path").all()]
    centres = [(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2) for ring in rings]
    assert pytest.approx((x, y), abs=1.5) in centres

    def assert_causes(end):
        change = scores(f"changes demand.csv {window} -b item --end {end}")["forecast"]
        heading = page.locator("#causes h3")
        expect(heading).to_contain_text(f"{change['after']['start']} to {change['after']['end']}")
        expect(heading).to_contain_text("forecast")
        effect = "{:+.4f}".format if metric == "rmsle" else lambda value: f"{100 * value:+.1f} pts"
        causes = [(row["item"], row["Effect"]) for row in table(page, "#causes")]
        expected = [(g["key"]["item"], effect(g["contribution"])) for g in change["groups"]]
        assert causes[:2] == expected[:2]
        assert [item for item, _ in causes] == [item for item, _ in expected[:5]]
        return causes[0][0]

    page.mouse.click(x, y)
    assert_causes("worst")
    page.click("#earlier")
    culprit = assert_causes(windows["forecast"][peak - 1]["time"])
    page.click("#causes tbody tr")
    assert column(page, "item") == [culprit]
    expect(lines(page, ".detail")).to_have_count(2)


def test_a_group_opens_to_its_history(open_report, scores):
    page = open_report(f"{BOTH} -b item")
    page.locator(ROWS, has_text="milk").press("Enter")
    expect(lines(page, ".detail")).to_have_count(2)
    point_at(page, ".detail", 0, 30)
    time, shown = tooltip(page)
    for name, model in scores(f"history {BOTH} -b item").items():
        (step,) = (s for s in model["steps"] if s["time"] == time and s["key"]["item"] == "milk")
        assert shown[name] == spell(step["forecast"], "units")
        assert shown["Actual"] == spell(step["actual"], "units")


def test_totals_by_each_key_and_the_way_between_them(open_report, scores):
    page = open_report(f"{BOTH} -b region -b item")
    headings = {"Share of error": "error_share", "WAPE": "wape", "Bias": "volume_bias"}
    for level in ("region × item", "item", "region"):
        page.locator("#levels").get_by_role("button", name=level, exact=True).click()
        if page.is_visible("#more"):
            page.click("#more")
        by = level.split(" × ")
        models = scores(f"score {BOTH} -b {' -b '.join(by)}")
        rows = {tuple(row[key] for key in by): row for row in table(page, "#groups")}
        assert list(rows) == [tuple(g["key"].values()) for g in models["candidate"]["groups"]]
        for name, model in models.items():
            for group in model["groups"]:
                row = rows[tuple(group["key"].values())]
                assert row[f"{name} RMSLE"] == figure("rmsle", group["rmsle"])
                if name == "candidate":
                    assert [row[h] for h in headings] == [
                        figure(n, group[n]) for n in headings.values()
                    ]

    page.locator(ROWS, has_text="west").click()
    page.get_by_role("button", name="west by item").click()
    assert column(page, "region") == ["west"] * 8
    page.locator(ROWS, has_text="milk").click()
    page.get_by_role("button", name="All of milk").click()
    assert column(page, "item") == ["milk"]
    page.click("#within")
    assert len(column(page, "item")) == 8


def test_shares_that_read_alike_are_sorted_by_value(open_report):
    misses = {"b": 1, "d": 2, "a": 3, "c": 4, "large": 90_000}
    rows = [(item, 1000, 1000 + miss, 1010 - miss % 7) for item, miss in misses.items()]
    pl.DataFrame(rows, ["item", "actual", "old", "new"], orient="row").write_csv("a.csv")
    page = open_report("a.csv -b item -f old -f new")
    page.select_option("#model", index=1)
    assert column(page, "Share of error")[1:] == ["<0.1%"] * 4
    assert column(page, "item") == list(reversed(misses))
    page.click("#groups thead >> text=Share of error")
    assert column(page, "item") == list(misses)
    page.click("#groups thead >> text=new")
    assert column(page, "new RMSLE") == sorted(column(page, "new RMSLE"), reverse=True)
    page.click("#groups thead >> text=item")
    assert column(page, "item") == sorted(misses)


def test_every_one_of_60_000_groups_is_found_by_its_labels(open_report):
    row = pl.int_range(120_000)
    regions = pl.lit(pl.Series(["US", "EU", "Perú", "UK", "APAC", "MEA"]))
    pl.select(
        step=row % 2,
        region=regions.gather(row // 2 % 6),
        item="sku-" + (row // 12).cast(pl.String).str.zfill(4),
        actual=20_000,
        plus=20_000 + row // 12,  # a model whose name holds "us"
        other=40_000,
    ).write_csv("a.csv")
    page = open_report("a.csv -t step -b item -b region -f plus -f other")
    page.fill("#search", "US")
    assert column(page, "region") == ["US"]
    for words in ("peru sku-0000", "SKU-0000  Perú"):  # the group with least error
        page.fill("#search", words)
        assert (column(page, "item"), column(page, "region")) == (["sku-0000"], ["Perú"])
    page.fill("#search", "plus")
    assert "No group has such a label." in page.inner_text("#count")
    page.fill("#search", "")
    assert "of 60,000 shown" in page.inner_text("#count")
    assert "room for only 1 of the 2 models" in page.inner_text("#count")


def test_what_size_leaves_out_is_said_in_its_place(open_report, monkeypatch):
    monkeypatch.setattr("logerr_cli.rendering.report.data.GROUP_VALUES", 7 * 6)
    monkeypatch.setattr("logerr_cli.commands.groupings.HISTORY_VALUES", 84 * 2 * 4)
    monkeypatch.setattr("logerr_cli.commands.groupings.ERROR_CELLS", 400)
    page = open_report("demand.csv -b item")
    assert "the 2 with least error are not on it" in page.inner_text("#count")
    assert re.search("Among the [1-5] with most error", page.inner_text("#causes"))
    page.locator(ROWS).last.click()
    assert "only the 3 with most error have their history" in page.inner_text(".detail")


def test_the_best_models_are_drawn(open_report, demand):
    page = open_report(with_models(demand, 8))
    assert page.locator("#trend .legend li").all_inner_texts() == [f"m{n}" for n in range(8, 2, -1)]
    assert lines(page, "#trend").count() == 6
    assert len(table(page, "#models")) == 8
    assert "the other 2 are not" in page.inner_text("body")


@pytest.mark.parametrize("spelling", ["%G-W%V", "%B %Y"])
def test_weeks_and_months_make_a_chart(open_report, demand, spelling):
    dates = demand["date"].dt.strftime(spelling)
    demand.with_columns(dates).write_csv("a.csv")
    page = open_report("a.csv")
    assert lines(page, "#trend").get_attribute("d").count("L") + 1 == dates.n_unique()


def test_a_backtest_is_drawn_by_horizon_and_by_round(open_report, scores, demand):
    """Its error grows with the horizon and not with time, so the trend must be flat."""
    horizon = pl.col("date").dt.weekday().cast(pl.Int64)
    demand.with_columns(
        cutoff=pl.col("date") - pl.duration(days=horizon), actual=100, forecast=100 + 10 * horizon
    ).write_csv("a.csv")
    page = open_report("a.csv")
    heights = re.findall(r",([-\d.]+)", lines(page, "#trend").get_attribute("d"))
    assert len(heights) == 12
    assert len(set(heights)) == 1
    point_at(page, "#horizons", 0, 3)
    groups = scores("score a.csv -b :horizon")["forecast"]["groups"]
    (fourth,) = (group for group in groups if str(*group["key"].values()) == "4")
    assert tooltip(page) == ("Horizon 4", {"forecast": figure("rmsle", fourth["rmsle"])})


def test_on_a_phone_nothing_is_cut_or_shrunk(open_report, demand):
    page = open_report(f"{with_models(demand, 6)} -b item -b region", width=390)
    page.click(ROWS)
    expect(lines(page, ".detail")).to_have_count(6)
    assert overflowing(page) == []
    heights = page.locator("figure .role-axis-label text").evaluate_all(
        "texts => texts.map(text => text.getBoundingClientRect().height)"
    )
    assert min(heights) >= 12


def test_dark_on_a_dark_screen_and_whole_on_paper(open_report, demand):
    page = open_report(f"{with_models(demand, 6)} -b item -b region")

    def brightness(selector, name):
        colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{name}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 765

    page.emulate_media(color_scheme="dark")
    assert brightness("body", "backgroundColor") < 0.2
    assert brightness("#trend .role-axis-label text", "fill") > 0.6

    page.click("#levels >> text=item × region")
    page.set_viewport_size({"width": 700, "height": 900})  # A4, less margins
    page.emulate_media(media="print")
    assert brightness("body", "backgroundColor") == 1
    assert brightness("#trend .role-axis-label text", "fill") < 0.5
    assert overflowing(page) == []
    assert not page.is_visible("#search")
    expect(page.locator("#groups thead >> text=m6")).to_be_visible()
    assert page.pdf().startswith(b"%PDF")
    assert page.is_visible("#made table")


def test_labels_are_shown_as_typed(open_report, demand):
    markup, hebrew = "</script><img src=x>", "תחזית (חדשה)!"
    long = [f"gradient boosting with holidays, weather and promotions, version {n}" for n in (1, 2)]
    items = {"milk": markup, "saffron": "زعفران، 5غ.", "bread": "x" * 200, "coffee": "{{ 1 + 1 }}"}
    worse = {name: pl.col("forecast") * (2 + n) for n, name in enumerate([*long, markup])}
    demand.with_columns(pl.col("item").replace(items), **worse).rename(
        {"candidate": hebrew, "item": "<b>"}
    ).write_csv("a.csv")
    models = [hebrew, *worse]
    page = open_report(
        shlex.join(["a.csv", "-b", "<b>", *(f"--forecast={m}" for m in models)]), 390
    )
    assert page.locator("#trend .legend li").all_inner_texts() == models
    assert set(items.values()) <= set(column(page, "<b>"))
    assert page.locator("img").count() == 0
    assert overflowing(page) == []

    # Where a name reads right to left, its last mark is on its left.
    last_is_leftmost = """(holder, name) => {
        const texts = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
        while (texts.nextNode() && !texts.currentNode.data.includes(name));
        const start = texts.currentNode.data.indexOf(name);
        const left = (place) => {
            const range = new Range();
            range.setStart(texts.currentNode, place);
            range.setEnd(texts.currentNode, place + 1);
            return range.getBoundingClientRect().left;
        };
        return left(start + name.length - 1) < left(start);
    }"""
    for selector in ("h1", "#models tbody", "#trend .legend", "#groups thead"):
        assert page.locator(selector).evaluate(last_is_leftmost, hebrew), selector


def test_a_trend_without_values_is_left_out(open_report, demand):
    demand.with_columns(actual=0).write_csv("a.csv")
    page = open_report("a.csv -b item --metric wape")
    assert not page.is_visible("#trend")
    assert set(column(page, "WAPE")) == {"–"}


def test_a_group_of_superseded_forecasts_says_why_it_has_no_history(open_report, demand):
    rounds = [
        demand.with_columns(cutoff=pl.col("date") - pl.duration(days=days), forecast=10**days)
        for days in (1, 2)
    ]
    pl.concat(rounds).write_csv("a.csv")
    page = open_report("a.csv -b :horizon")
    page.locator(ROWS, has=page.get_by_text("2", exact=True)).click()
    assert "none of this group's is the latest" in page.inner_text(".detail")
