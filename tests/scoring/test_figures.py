import math
import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_figures, figures, grouped
from sklearn.metrics import mean_absolute_error, mean_squared_log_error

import logerr_cli
from logerr_cli.scoring.groups import Groups
from logerr_cli.spec.figures import FIGURES

VALUES = st.sampled_from([0.0, 1.0, 2.0, 1e9, 1e9 + 1, 1e-12, 3e-12]) | st.floats(1e-9, 1e12)
ROWS = st.lists(
    st.tuples(VALUES, VALUES, st.sampled_from([0.0, 0.5, 1.0, 7.0]), st.sampled_from("abc")),
    min_size=1,
    max_size=25,
)


def frame(rows):
    return pl.DataFrame(rows, ["actual", "forecast", "w", "g"], orient="row")


def test_the_oracle_covers_the_registry():
    assert set(FIGURES) - set(figures([(1, 2)])) == {"coverage", "error_share", "miss_share"}


@given(ROWS, st.booleans(), st.sampled_from([1.0, 0.01, 10.0]), st.sampled_from([None, 0, 2.0]))
def test_every_figure_overall_and_per_group(rows, weighted, offset, near_zero):
    scale = {"offset": offset, "near_zero": near_zero}
    options = {"by": "g", "weight": "w" if weighted else None, **scale}
    model = logerr_cli.score(frame(rows), **options).to_dict()["models"][0]
    assert_figures(model["overall"], [row[: 2 + weighted] for row in rows], **scale)
    groups = grouped(rows, lambda row: row[3])
    assert {group["key"]["g"] for group in model["groups"]} == set(groups)
    for group in model["groups"]:
        assert_figures(group, [row[: 2 + weighted] for row in groups[group["key"]["g"]]], **scale)
    roots = [group["rmsle"] for group in model["groups"] if group["rmsle"] is not None]
    assert model["macro"]["rmsle"] == pytest.approx(np.mean(roots) if roots else None)


@given(ROWS)
def test_parts_add_up_to_the_whole(rows):
    (model,) = logerr_cli.score(frame(rows), by="g").models
    whole, groups = model.overall, model.groups
    assert groups["n"].sum() == whole["n"] == model.rows.read
    assert (groups["msle"] * groups["n"]).sum() == pytest.approx(whole["msle"] * whole["n"])
    if whole["msle"]:
        assert whole["under_error_share"] + whole["over_error_share"] == pytest.approx(1)
        assert groups["error_share"].sum() == pytest.approx(1)
        assert groups["error_share"].round_sig_figs(11).is_sorted(descending=True)


@given(ROWS, st.randoms(use_true_random=True))
def test_row_order_changes_nothing(rows, chance):
    first = logerr_cli.score(frame(rows), by="g").to_polars()
    chance.shuffle(rows)
    second = logerr_cli.score(frame(rows), by="g").to_polars()
    assert second["g"].equals(first["g"])
    assert second["msle"].to_list() == pytest.approx(first["msle"].to_list(), rel=1e-13)


def test_agrees_with_scikit_learn():
    actual, forecast, weight = np.random.default_rng(1).lognormal(1, 2, (3, 600_000))
    data = {"actual": actual, "forecast": forecast, "w": weight}
    found = logerr_cli.score(data, weight="w").models[0].overall
    for name, metric in (("msle", mean_squared_log_error), ("mae", mean_absolute_error)):
        assert found[name] == pytest.approx(
            metric(actual, forecast, sample_weight=weight), rel=1e-11
        )


def test_repeated_values_do_not_drift():
    """Added one by one, these are off by several times 1e-11."""
    rows = 6_000_000
    keys = np.where(np.arange(rows) % 50, -1, np.arange(rows) % 5000)
    data = {"actual": np.zeros(rows), "forecast": np.full(rows, 0.37), "g": keys}
    (model,) = logerr_cli.score(data, by="g").models
    exact = figures([(0, 0.37)])["msle"]
    assert [model.overall["msle"], *model.groups["msle"]] == pytest.approx([exact] * 102, rel=1e-11)


def assert_numbered(groups, keys):
    examples = groups.examples()
    numbers = [0] * len(keys) if groups.numbers is None else groups.numbers
    assert (examples >= 0).sum() == len(set(keys))
    assert [keys[examples[number]] for number in numbers] == keys


def test_many_keys_and_nulls_stay_apart():
    chance = random.Random(0)
    keys = [
        (chance.choice([None, str(chance.randrange(3000))]), chance.randrange(3))
        for _ in range(9000)
    ]
    groups = Groups.of(pl.DataFrame(keys, {"a": pl.String, "b": pl.Int64}, orient="row"), len(keys))
    assert_numbered(groups, keys)


@given(
    st.sampled_from(
        [(pl.Int8, -128), (pl.Int8, 120), (pl.Int64, -(2**63)), (pl.UInt32, 2**32 - 8)]
    ),
    st.lists(st.tuples(st.integers(0, 7), st.integers(-1, 1)), min_size=12),
)
def test_close_whole_numbers_stay_apart(kind, pairs):
    stored, least = kind
    keys = [(least + a, b) for a, b in pairs]
    groups = Groups.of(pl.DataFrame(keys, {"a": stored, "b": pl.Int16}, orient="row"), len(keys))
    assert_numbered(groups, keys)


@pytest.mark.parametrize("stored", [pl.UInt8, pl.Float32, pl.Float16, pl.Decimal(9, 2), pl.String])
def test_any_number_type(stored):
    data = pl.DataFrame({"actual": [255, 0], "forecast": [3, 255]}).cast(stored)
    data.write_parquet("a.parquet")
    assert_figures(logerr_cli.score("a.parquet").models[0].overall, [(255, 3), (0, 255)])


@pytest.mark.parametrize(
    ("actual", "forecast", "cost"),
    [
        (100, 90, 0.010870),
        (100, 110, 0.008913),
        (100, 200, 0.473598),
        (100, 50, 0.466892),
        (1, 2, 0.164402),
    ],
)
def test_explain_known_costs(logerr, actual, forecast, cost):
    assert f"{cost:.6f}" in logerr(f"explain {actual} {forecast}").out


def test_explain_mirror_and_offset(logerr):
    found = logerr("explain 100 90 --format json").json
    assert found == pytest.approx(
        {
            "squared_log_error": math.log(91 / 101) ** 2,
            "rmsle": math.log(101 / 91),
            "ratio_error": 10 / 91,
            "without_offset": math.log(0.9) ** 2,
            "mirror_forecast": 110,
            "mirror_squared_log_error": math.log(111 / 101) ** 2,
        }
    )
    zero = logerr("explain 0 9 --format json").json
    assert (
        zero["without_offset"]
        is zero["mirror_forecast"]
        is zero["mirror_squared_log_error"]
        is None
    )
    assert logerr("explain 1 0 --format json").json["mirror_forecast"] == 2
    assert logerr("explain 1 2 --format json").json["mirror_forecast"] == 0
    logerr("explain 0 1 --offset 0").fails(3, "no log error")
    logerr("explain -5 1").fails(3, "no log error")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("0,0.1\n1,1\n9,8", "Read MAE and WAPE"),
        ("0,5\n0,5\n9,8", "--sum-by"),
        ("0,1\n0,0", "no volume"),
        ("0,1\n9,8", None),
    ],
)
def test_advice_near_zero(logerr, rows, words):
    notes = logerr("score a.csv --format json", a=f"actual,forecast\n{rows}\n").notes
    assert words in notes["mostly_near_zero"] if words else "mostly_near_zero" not in notes


def test_notes_on_zero_forecasts_and_unequal_rows(logerr):
    rows = "actual,a,b\n50,0,50\n5,,6\n5,6,\n"
    notes = logerr("score a.csv -f a -f b --format json", a=rows).notes
    assert notes.keys() == {"zero_forecasts", "unequal_rows"}
    assert not logerr("score a.csv -f a -f b --format json", a="actual,a,b\n9,8,7\n,1,1\n").notes


@pytest.mark.parametrize(
    ("sort", "order"),
    [
        ("rmsle", "9 10 x"),
        ("n", "10 9 x"),
        ("log_bias", "9 10 x"),
        ("coverage", "x 9 10"),
        ("key", "9 10 x"),
    ],
)
def test_sort(logerr, sort, order):
    rows = "g,actual,forecast\n10,5,7\n10,5,7\n9,50,5\nx,5,5\nx,5,\n"
    groups = logerr(f"score a.csv -b g --sort {sort} --format json", a=rows).model["groups"]
    assert [group["key"]["g"] for group in groups] == order.split()
