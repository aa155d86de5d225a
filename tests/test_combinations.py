"""Layouts times options times commands, each held to the oracle on the same plain rows."""

import itertools
import os
import random
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from oracle import WINDOW, assert_figures, figures, grouped

from logerr_cli.spec.options import flag_of
from logerr_cli.spec.settings import COMMANDS

LAYOUTS = ["columns", "model column", "truth", "truth and model column", "files", "wide"]
CHOICES = {
    "layout": LAYOUTS,
    "command": ["score", "rolling", "compare", "check", "diagnose", "changes", "history"],
    "metric": ["rmsle", "wape"],
    "by": [None, "region", ":week"],
    "weight": [False, True],
    "sum_by": [False, True],
    "where": [False, True],
    "missing": ["skip", "zero"],
    "negative": ["clip", "drop"],
    "suffix": ["csv", "parquet"],
}
ALL = [dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())]
CASES = random.Random(0).sample(ALL, min(len(ALL), int(os.environ.get("LOGERR_COMBINATIONS", 150))))


def make_rows():
    chance = random.Random(1)

    def value():
        return chance.choice([None, -9.0, 0.0, *(float(chance.randrange(1, 60)) for _ in range(9))])

    days = [date(2026, 1, 5) + timedelta(day) for day in range(12)]
    cells = itertools.product(days, enumerate("abcdef"))
    return [
        {
            "date": day,
            "item": item,
            "region": "ns"[i % 2],
            "w": 1.0 + i % 2,
            "actual": value(),
            "p": value(),
            "q": value(),
        }
        for day, (i, item) in cells
    ]


ROWS = make_rows()


def write(layout, suffix):
    """The arguments that read ROWS in this layout, and each model's name."""

    def save(frame, name):
        getattr(frame.sample(fraction=1, shuffle=True, seed=1), f"write_{suffix}")(
            f"{name}.{suffix}"
        )
        return f"{name}.{suffix}"

    data = pl.DataFrame(ROWS)
    lookup = f"--lookup {save(data.select('item', 'region', 'w').unique(), 'items')}"
    data = data.drop("region", "w")
    truth = f"--truth {save(data.drop('p', 'q'), 'truth')}"
    long = data.unpivot(
        ["p", "q"], index=["date", "item", "actual"], variable_name="m", value_name="forecast"
    )
    if layout == "wide":
        sheets = [
            save(data.pivot("date", index="item", values=name), name)
            for name in ("p", "q", "actual")
        ]
        return f"{sheets[0]} {sheets[1]} --truth {sheets[2]} --wide --model :file {lookup}", sheets[
            :2
        ]
    if layout == "files":
        files = [save(data.select("date", "item", "actual", forecast=name), name) for name in "pq"]
        return f"{' '.join(files)} --model :file {lookup}", files
    arguments = {
        "columns": lambda: f"{save(data, 'data')} -f p -f q",
        "model column": lambda: f"{save(long, 'data')} --model m",
        "truth": lambda: f"{save(data.drop('actual'), 'data')} -f p -f q {truth}",
        "truth and model column": lambda: f"{save(long.drop('actual'), 'data')} --model m {truth}",
    }
    return f"{arguments[layout]()} {lookup}", ["p", "q"]


def expected(case, model):
    """(group, time, actual, forecast, reference, weight) of each row that is scored."""
    reference = "p" if case["command"] == "compare" else model
    rows = []
    for row in ROWS:
        values = [row[name] for name in ("actual", model, reference)]
        values = [value or 0.0 for value in values] if case["missing"] == "zero" else values
        if None not in values and not (case["where"] and row["item"] == "a"):
            group = {"region": row["region"], ":week": row["date"].strftime("%G-W%V"), None: None}[
                case["by"]
            ]
            rows.append(
                (group, row["date"], *values, row["w"] if case["weight"] else 1, row["region"])
            )
    if case["sum_by"]:
        sums = grouped(rows, lambda row: (row[1], row[6])).values()
        rows = [
            (*own[0][:2], *(sum(r[i] for r in own) for i in (2, 3, 4)), own[0][5]) for own in sums
        ]
    if case["negative"] == "drop":
        return [row[:6] for row in rows if min(row[2:5]) >= 0]
    return [(*row[:2], *(max(value, 0) for value in row[2:5]), row[5]) for row in rows]


def scored(rows, forecast=3):
    return [(row[2], row[forecast], row[5]) for row in rows]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case.values())))
@pytest.mark.usefixtures("small_batches")
def test_combination(logerr, case):
    arguments, names = write(case["layout"], case["suffix"])
    own = {"rolling": "-w 3d", "compare": f"--reference {names[0]}", "check": "-w 3d --max-rmsle 9"}
    own["changes"] = "-w 3d"
    flags = [
        f"{case['command']} {arguments} {own.get(case['command'], '')}",
        f"--missing {case['missing']} --negative {case['negative']} --metric {case['metric']}",
        f"--by {case['by']}" * bool(case["by"]),
        "--weight w" * case["weight"],
        "--sum-by :day --sum-by region" * case["sum_by"],
        "--where item!=a" * case["where"],
    ]
    document = logerr(" ".join([*flags, "--format json"])).json
    models = {model["model"]: model for model in document["models"]}
    assert sorted(models) == names
    for name, column in zip(names, "pq", strict=True):
        model, rows = models[name], expected(case, column)
        assert_figures(model["overall"], scored(rows))
        counts = model["rows"]
        assert (
            counts["read"] == len(ROWS) == sum(counts.values()) - counts["read"] - counts["clipped"]
        )
        groups = grouped(rows, lambda row: row[0])
        for group in model["groups"] if case["by"] and case["command"] != "changes" else ():
            assert_figures(group, scored(groups[group["key"][case["by"]]]))
        if case["command"] == "rolling":
            assert len(model["windows"]) == len({row[:2] for row in rows})
            for window in model["windows"]:
                end, own = date.fromisoformat(window["time"]), groups[window["key"].get(case["by"])]
                assert_figures(window, scored(r for r in own if 0 <= (end - r[1]).days < 3), WINDOW)
        if case["command"] == "changes":
            end = max(row[1] for row in rows)
            for side, windows_back in (("after", 0), ("before", 1)):
                within = [row for row in rows if (end - row[1]).days // 3 == windows_back]
                assert_figures(model[side], scored(within))
                for group in (group for group in model.get("groups") or () if group[side]):
                    label = group["key"][case["by"]]
                    assert_figures(group[side], scored(r for r in within if r[0] == label))
        if case["command"] == "history":
            steps = grouped(rows, lambda row: (row[0], str(row[1])))
            assert len(model["steps"]) == len(steps)
            for step in model["steps"]:
                sums = figures(scored(steps[step["key"].get(case["by"]), step["time"]]))
                assert step["actual"] == pytest.approx(sums["actual_total"])
                assert step["forecast"] == pytest.approx(sums["forecast_total"])
        if "versus" in model:
            theirs = figures(scored(rows, 4))
            assert model["versus"]["reference_rmsle"] == pytest.approx(theirs["rmsle"], rel=1e-12)
            assert model["versus"]["msle_difference"] == pytest.approx(
                model["overall"]["msle"] - theirs["msle"]
            )
        if case["command"] == "check":
            end = max(row[1] for row in rows)
            (found,) = (
                r for r in document["results"] if r["model"] == name and "rmsle" in r["rule"]
            )
            assert_figures(
                {"rmsle": found["value"]},
                scored(r for r in rows if (end - r[1]).days < 3),
                ["rmsle"],
            )
        if case["command"] == "diagnose":
            assert sum(band["n"] for band in model["bands"]) == len(rows)
            assert_figures(model["offsets"][3], scored(rows), ["rmsle"], offset=10)
    style = random.Random(str(case)).choice(
        ["table", "csv", "markdown", "parquet", "xlsx", "metrics"]
    )
    outcome = logerr(" ".join([*flags, f"--format {style}"]))
    assert outcome.code == int(not document.get("passed", True)), outcome.err
    assert outcome.out


# A value for every option, that fits demand.csv.
VALUES = {
    "actual": "actual", "forecast": "candidate", "model": "region", "by": "item", "time": "date",
    "time_format": "%Y-%m-%d", "time_zone": "Asia/Tokyo", "cutoff": "date", "metric": "mae",
    "weight": "candidate", "offset": "0.5", "near_zero": "3", "negative": "keep",
    "negative_actual": "clip", "missing": "zero", "na": "0", "logged": "forecast",
    "where": "item=milk", "truth": "demand.csv", "on": ":week", "truth_sheet": "2",
    "lookup": "demand.csv", "sum_by": ":week", "sheet": "1", "separator": ",", "decimal": ".",
    "encoding": "cp1252", "header_row": "1", "fill_down": "item", "config": "empty.toml",
    "min_rows": "400", "top": "1", "id": "item", "sort": "wape", "window": "2w", "end": "worst",
    "reference": "forecast", "naive": "1", "tolerance": "5%", "require": "wape<90%",
    "require_each": "n>0", "max_rmsle": "1", "max_msle": "1", "baseline": "base.json",
    "group_tolerance": "5%", "max_age": "9y", "title": "Review",
}  # fmt: skip
NEEDS = {
    "rolling": "-w 3",
    "changes": "-w 3",
    "compare": "-f forecast -f candidate",
    "check": "--require rmsle<9",
    "report": "-o out.xlsx",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_with_every_command(logerr, command):
    """Each is taken, or refused with a reason. A scheduler has tests of its own."""
    data = pl.read_csv("demand.csv").filter(pl.col("item").is_in(["milk", "kettle"])).head(200)
    os.remove("demand.csv")
    data.write_csv("demand.csv")
    Path("empty.toml").touch()
    assert logerr("score demand.csv -o base.json").code == 0
    taken = 0
    for name, option in COMMANDS[command][0].declared().items():
        if name != "scheduler":
            flag = f"{flag_of(name)} {VALUES[name] if option.metavar else ''}"
            outcome = logerr(f"{command} demand.csv {NEEDS.get(command, '')} {flag}")
            assert outcome.code < 2 or (outcome.code < 4 and "Error: " in outcome.err), flag
            taken += outcome.code == 0
    assert taken > 20
