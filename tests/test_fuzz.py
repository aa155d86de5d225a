"""Mutated input to the parsers: any answer but a crash. LOGERR_FUZZ sets the inputs per test."""

import json
import os
import random
import traceback
from pathlib import Path

import polars as pl
import pytest
import sheets
from conftest import ROOT

import logerr_cli
from logerr_cli.reading import numbers
from logerr_cli.reading.times import Clock
from logerr_cli.spec.config import read_config
from logerr_cli.spec.rules import Rule, Tolerance
from logerr_cli.spec.spans import Span

RUNS = int(os.environ.get("LOGERR_FUZZ", 150))
PIECES = [
    *",;\t|\"'\n\r .-+:/%=<>()[]{}\\0129eE€\xa0\0é²٣",
    "\r\n",
    '""',
    "NA",
    "inf",
    "Total",
    "sep=",
    "actual",
    "1e999",
    "9" * 25,
    "true",
    " in ",
    "\ufeff",
]
TABLE = "Title\n\nk,date,actual,forecast\na,2026-01-13,1,2.5\n"
TABLE += '"b,c",2026-01-14,"1,200.5",0\nTotal,,1201.5,2.5\n'
GERMAN = "k;date;cutoff;actual;forecast\na;13.01.2026;12.01.2026;1.200,5;3\n"
GERMAN += "b;14.01.2026;12.01.2026;7;1,5\n"


def mutants(*seeds, runs=RUNS):
    chance = random.Random(os.environ.get("LOGERR_SEED", "") + seeds[0])
    for _ in range(runs):
        text = chance.choice(seeds)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text) + 1)
            text = (
                text[:at]
                + chance.choice(["", *PIECES])
                + text[at + chance.choice([0, 0, 1, 1, 5]) :]
            )
        yield text


def survives(texts, attempt):
    """Both outcomes must occur, or the inputs do not reach the code."""
    outcomes, crashes = set(), {}
    for text in texts:
        try:
            attempt(text)
            outcomes.add("read")
        except logerr_cli.LogerrError:
            outcomes.add("refused")
        except (Exception, pl.exceptions.PanicException) as error:
            crashes.setdefault(traceback.format_tb(error.__traceback__)[-1], (text, error))
    assert not crashes, "\n".join(f"{where}{found!r}" for where, found in crashes.items())
    assert outcomes == {"read", "refused"}


def test_files():
    chance = random.Random(0)
    jobs = [
        lambda: logerr_cli.score("a.csv", by=["k", ":month"]),
        lambda: logerr_cli.rolling("a.csv", window="2d"),
        lambda: logerr_cli.score("a.csv", truth="a.csv", on=["k", "date"], missing="zero"),
        lambda: logerr_cli.diagnose("a.csv", negative="clip"),
        lambda: logerr_cli.compare("a.csv", naive=1),
    ]

    def attempt(text):
        Path("a.csv").write_bytes(
            text.encode(chance.choice(["utf-8"] * 8 + ["cp1252", "utf-16"]), "replace")
        )
        result = chance.choice(jobs)()
        json.dumps(result.to_dict(), allow_nan=False)
        repr(result)

    survives(mutants(TABLE, GERMAN), attempt)


def as_text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_layouts():
    cells = {("N", "chair"): [(10, 12), (20, 15)], ("S", "Total care"): [(5, 9), (7, 3)]}
    seeds = [
        "Row Labels,Actual,Forecast\nN,30,27\na,10,12\nb,20,15\nS,40,22\nc,25,9\nd,15,13\n",
        "Year,Period,Lag,Actual,Forecast\n2025,12,1,4,5\n2026,1,1,6,7\n2026,1,2,6,9\n",
        "week,quantile,actual,forecast\n02.2026,0.5,4,5\n02.2026,0.9,4,8\n14.2026,0.5,6,6\n",
    ]
    for layout in (sheets.long, sheets.key_figures, sheets.periods_above, sheets.measures_above):
        ((header, body),) = layout(cells, ["Nov 2026", "Dec-26"])[0].values()
        seeds.append(as_text([["Plan"], [], *header, *body, ["Total", "", 15, 21], ["Source: x"]]))
    chance = random.Random(0)
    jobs = [
        lambda: logerr_cli.score("a.csv"),
        lambda: logerr_cli.history("a.csv", metric="wape"),
        lambda: logerr_cli.changes("a.csv", window=1, end="worst"),
        lambda: logerr_cli.score("a.csv", sum_by=":quarter", missing="zero"),
    ]

    def attempt(text):
        Path("a.csv").write_text(text, "utf-8")
        assert_accounted(chance.choice(jobs)())

    survives(mutants(*seeds), attempt)


def assert_accounted(result):
    for model in json.loads(json.dumps(result.to_dict(), allow_nan=False))["models"]:
        rows = model["rows"]
        assert 2 * rows["read"] == sum(rows.values()) - rows["clipped"]
    repr(result)


@pytest.mark.parametrize(
    ("plan", "truth", "options"),
    [
        (
            "sku,month,forecast\na,Jan 2026,12\na,Feb 2026,9\n",
            "sku,date,actual\na,2026-01-05,4\na,2026-01-31,6\na,2026-02-02,8\n",
            {"on": ":month"},
        ),
        (
            "id,Fcst Nov-26,Fcst Dec-26\n4.0,12,15\n",
            "id,Oct 2026,Nov 2026,Dec 2026,Total\n4,8,10,20,38\n",
            {"wide": True},
        ),
        (
            "date,a,b\n2026-11-01T01:00+01:00,12,9\n",
            "date,b,a\n2026-11-01 01:00,5,10\n",
            {"wide": True, "time_zone": "Europe/Berlin"},
        ),
    ],
    ids=["sales lines", "steps", "series"],
)
def test_two_files(plan, truth, options):
    def attempt(both):
        ours, _, theirs = both.partition("~")
        Path("a.csv").write_text(ours, "utf-8")
        Path("t.csv").write_text(theirs, "utf-8")
        assert_accounted(logerr_cli.history("a.csv", truth="t.csv", **options))

    survives(mutants(f"{plan}~{truth}", runs=RUNS // 3), attempt)


def test_json_lines():
    def attempt(text):
        Path("a.jsonl").write_text(text, "utf-8")
        assert_accounted(logerr_cli.rolling("a.jsonl", window=2, by="k"))

    rows = [{"k": "a", "date": "2026-01-13", "actual": 1, "forecast": f} for f in (2.5, None, "3")]
    survives(mutants("".join(json.dumps(row) + "\n" for row in rows)), attempt)


@pytest.mark.parametrize("mark", ".,")
def test_numbers_keep_their_digits(mark):
    texts = pl.Series(list(mutants("1,234.5", "1.234,5", "€ 12", "(3)", "1 000")))
    values = numbers.parse(texts, mark)
    assert 0 < values.count() < len(texts)
    for text, value in zip(texts, values, strict=True):
        if value is not None and not set(text) & set("eEi"):
            digits = "".join(c for c in text if c in "0123456789" + mark).replace(mark, ".")
            assert abs(value) == float(digits or 0), text


def test_dates():
    def attempt(text):
        values = pl.Series([text])
        Clock("a", None, lambda: iter([values.filter(values.str.strip_chars() != "")])).split(
            values
        )[0].to_list()

    survives(
        mutants(
            "01/02/2026 10:00", "2026-01-02T03:04:05+01:00", "5 Jan 26", "20260102", "2026-W01"
        ),
        attempt,
    )


def test_time_formats():
    data = {"date": ["01/02/2026"], "actual": [1], "forecast": [2]}
    survives(
        mutants("%d/%m/%Y", "%m/%d/%y %H:%M%z", "%s"),
        lambda text: logerr_cli.rolling(data, window=1, time_format=text),
    )


def test_filters():
    data = pl.read_csv("demand.csv").head(5)
    seeds = ("actual >= 1.5", "item in milk,bread", "date < 2026-02-01", ":month = 2026-01")
    survives(mutants(*seeds), lambda text: logerr_cli.score(data, where=text))


def test_rules_and_windows():
    survives(mutants("rmsle <= 0.5", "wape<30%"), lambda text: str(Rule.parse(text, False)))
    survives(mutants("2%", "0.01"), lambda text: Tolerance.parse(text, ""))
    days = pl.Series(["2026-01-31"]).str.to_datetime()
    survives(
        mutants("28d", "3mo", "100"), lambda text: Span.parse(text, "").back(days, Span(1, "us"))
    )


def test_configs():
    def attempt(text):
        Path("logerr.toml").write_text(text, "utf-8")
        read_config("logerr.toml", "check")

    survives(
        mutants('by = ["a"]\noffset = 1.5\ntruth = "t"\n[check]\nmin-rows = 2\nnew-data = true\n'),
        attempt,
    )


def test_baselines():
    data = {"region": ["n", "s"], "actual": [1, 1], "forecast": [3, 3]}
    whole, chance = (ROOT / "tests/fixtures/baseline-v1.json").read_text(), random.Random(0)

    def restructured():
        """Valid JSON with one value swapped, which mutated text seldom is."""
        node = document = json.loads(whole)
        while isinstance(node, dict | list) and node:
            parent, key = (
                node,
                chance.choice(list(node) if isinstance(node, dict) else range(len(node))),
            )
            node = parent[key] if chance.random() < 0.8 else None
        parent[key] = chance.choice(
            [None, [], {}, "x", -1, 1e308, 10**400, True, [[]], [None], float("nan")]
        )
        return json.dumps(document)

    def attempt(text):
        Path("base.json").write_text(text, "utf-8")
        result = logerr_cli.check(
            data, by="region", baseline="base.json", tolerance="200%", group_tolerance=0
        )
        json.dumps(result.to_dict(), allow_nan=False)

    survives((chance.choice([text, restructured()]) for text in mutants(whole)), attempt)
