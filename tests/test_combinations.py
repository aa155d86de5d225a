"""Layouts times options times commands, each held to the oracle on the same plain rows."""

import itertools
import os
import random
from datetime import date, timedelta

import polars as pl
import pytest
from oracle import WINDOW, assert_figures, figures, grouped

LAYOUTS = ["columns", "model column", "truth", "truth and model column", "files", "wide"]
CHOICES = {
    "layout": LAYOUTS,
    "command": ["score", "rolling", "compare", "check", "diagnose"],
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
    flags = [
        f"{case['command']} {arguments} {own.get(case['command'], '')}",
        f"--missing {case['missing']} --negative {case['negative']}",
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
        for group in model["groups"] if case["by"] else ():
            assert_figures(group, scored(groups[group["key"][case["by"]]]))
        if case["command"] == "rolling":
            assert len(model["windows"]) == len({row[:2] for row in rows})
            for window in model["windows"]:
                end, own = date.fromisoformat(window["time"]), groups[window["key"].get(case["by"])]
                assert_figures(window, scored(r for r in own if 0 <= (end - r[1]).days < 3), WINDOW)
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
    style = random.Random(str(case)).choice(["table", "csv", "markdown", "parquet"])
    outcome = logerr(" ".join([*flags, f"--format {style}"]))
    assert outcome.code == int(not document.get("passed", True)), outcome.err
    assert outcome.out
