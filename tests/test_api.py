import pickle
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import figures
from polars.testing import assert_frame_equal
from sklearn import metrics

import logerr_cli
from logerr_cli import DataError, RollingMsle, UsageError, msle, rmsle

VALUE = st.sampled_from([0.0, 1e-12, 1e9, 1e9 + 1]) | st.floats(1e-9, 1e12)


@pytest.mark.parametrize(
    "convert", [lambda f: f, pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_any_frame_scores_like_its_file(convert):
    frame = pl.read_csv("demand.csv", try_parse_dates=True)
    expected = logerr_cli.score("demand.csv", by=["region", ":month"]).to_polars()
    found = logerr_cli.score(convert(frame), by=["region", ":month"]).to_polars()
    assert_frame_equal(found, expected, rel_tol=1e-12, abs_tol=0)
    joined = logerr_cli.score(
        convert(frame.drop("actual")), truth=convert(frame.drop("forecast", "candidate"))
    )
    assert joined.models[0].overall["actual_total"] == frame["actual"].sum()


def test_results_display_as_tables():
    result = logerr_cli.score({"k": ["<b>"], "actual": [1], "forecast": [3]}, by="k")
    assert "0.6931" in repr(result)
    assert "<td>0.6931</td>" in result._repr_html_() and "<b>" not in result._repr_html_()


@pytest.mark.filterwarnings("ignore:.*extension is not supported")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("score", {}),
        ("rolling", {"window": "7d"}),
        ("changes", {"window": "7d"}),
        ("history", {}),
        ("compare", {"forecast": ["forecast", "candidate"]}),
        ("check", {"max_rmsle": 1}),
        ("diagnose", {}),
        ("report", {}),
    ],
)
def test_every_result_can_be_handed_on(name, options):
    result = getattr(logerr_cli, name)("demand.csv", by="region", **options)
    table = result.to_polars()
    assert table.height
    assert_frame_equal(pl.from_pandas(result.to_pandas()), table, check_dtypes=False)
    assert openpyxl.load_workbook(BytesIO(result.to_xlsx())).active.max_row > 1
    assert any(key.endswith("rmsle") for key in result.to_metrics())


def test_one_model_has_a_score_and_two_have_none():
    result = logerr_cli.score({"actual": [99], "forecast": [49]})
    assert (result.rmsle, result.msle) == pytest.approx((np.log(2), np.log(2) ** 2))
    rivals = logerr_cli.score("demand.csv", forecast=["forecast", "candidate"])
    with pytest.raises(UsageError, match="2 models"):
        print(rivals.rmsle)


def test_a_result_is_a_baseline_like_its_json(logerr):
    logerr("score demand.csv -b region -o base.json")
    result = logerr_cli.score("demand.csv", by="region")
    is_west = pl.col("region") == "west"
    worse = pl.read_csv("demand.csv").with_columns(pl.col("forecast") * (1 + 4 * is_west))
    for data, passes in (("demand.csv", True), (worse, False)):
        by_result, by_file = (
            logerr_cli.check(data, by="region", baseline=baseline, group_tolerance="1%")
            for baseline in (result, "base.json")
        )
        assert by_result.passed is passes
        judged = ["rule", "region", "value", "limit", "passed"]
        assert_frame_equal(by_result.to_polars()[judged], by_file.to_polars()[judged])
    with pytest.raises(UsageError, match="offset"):
        logerr_cli.check("demand.csv", baseline=result, offset=2)
    with pytest.raises(UsageError, match="result of `score`"):
        logerr_cli.check("demand.csv", baseline=logerr_cli.history("demand.csv"))


def test_autogluons_frames_are_read_as_they_come():
    def indexed(first_day, **columns):
        days = pd.date_range(first_day, "2026-01-04", name="timestamp")
        index = pd.MultiIndex.from_product([["a"], days], names=["item_id", "timestamp"])
        return pd.DataFrame(columns, index)

    predictions = indexed("2026-01-03", mean=[12, 15], **{"0.1": 1, "0.5": 7, "0.9": 30})
    with_history = indexed("2026-01-01", target=[1, 2, 10, 20])
    found = logerr_cli.score(predictions, truth=with_history).rmsle
    assert found == pytest.approx(rmsle([10, 20], [12, 15]))


def test_negative_values_can_be_clipped():
    actual, forecast = np.array([1.0, -5, 3]), np.array([-3.0, 2, -0.5])
    assert rmsle(actual, forecast, negative="clip") == rmsle([1, 0, 3], [0, 2, 0])
    assert msle(actual, forecast, negative="clip") == msle([1, 0, 3], [0, 2, 0])
    assert (actual[1], forecast[0]) == (-5, -3)


def test_errors_are_the_packages_own():
    with pytest.raises(UsageError, match="Did you mean 'by'"):
        logerr_cli.score("demand.csv", byy="region")
    with pytest.raises(UsageError, match="data frame"):
        logerr_cli.score(7)
    with pytest.raises(DataError, match="row 2") as caught:
        logerr_cli.score({"actual": [1, -1], "forecast": [1, 1]})
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("multioutput", ["uniform_average", "raw_values", [1, 2, 0]])
@pytest.mark.parametrize("weighted", [False, True])
def test_arrays_agree_with_scikit_learn(multioutput, weighted):
    random = np.random.default_rng(0)
    actual, forecast = random.lognormal(0, 2, (2, 20_000, 3)) - 0.5
    options = {
        "multioutput": multioutput,
        "sample_weight": random.random(20_000) if weighted else None,
    }
    for ours, theirs in (
        (msle, metrics.mean_squared_log_error),
        (rmsle, metrics.root_mean_squared_log_error),
    ):
        assert ours(actual, forecast, **options) == pytest.approx(
            theirs(actual, forecast, **options), rel=1e-11
        )


@pytest.mark.parametrize(
    ("actual", "forecast", "options"),
    [
        ([1, 2], [1], {}),
        ([], [], {}),
        ([1, -1], [1, 1], {}),
        ([1], [float("nan")], {}),
        ([1], [float("inf")], {}),
        ([1], [None], {}),
        (["a"], [1], {}),
        (np.ma.array([1, 2], mask=[0, 1]), [1, 1], {}),
        ([0], [1], {"offset": 0}),
        ([1], [1], {"offset": -1}),
        ([1], [1], {"sample_weight": [0]}),
        ([1, 1], [1, 1], {"sample_weight": [2, -1]}),
        ([1], [1], {"multioutput": "mean"}),
        ([1], [1], {"negative": "drop"}),
        ([1], [float("-inf")], {"negative": "clip"}),
        ([1], [float("nan")], {"negative": "clip"}),
    ],
)
def test_arrays_that_are_refused(actual, forecast, options):
    with pytest.raises(logerr_cli.LogerrError):
        rmsle(actual, forecast, **options)


@given(
    st.lists(st.tuples(VALUE, VALUE, st.booleans()), min_size=1),
    st.integers(1, 5),
    st.sampled_from([1.0, 0.1]),
)
def test_the_stream_agrees_with_arrays_and_the_oracle(updates, window, offset):
    rolling, pairs = RollingMsle(window, offset), []
    assert rolling.msle is rolling.rmsle is None
    for actual, forecast, revises in updates:
        step = rolling.revise if revises and pairs and pairs.pop() else rolling.update
        pairs.append((actual, forecast))
        exact = figures(pairs[-window:], offset)
        assert (
            step(actual, forecast) == rolling.msle == pytest.approx(exact["msle"], rel=1e-14, abs=0)
        )
        assert rolling.rmsle == pytest.approx(
            rmsle(*zip(*pairs[-window:], strict=True), offset=offset), rel=1e-14, abs=0
        )
        assert rolling.complete == (len(pairs) >= window)


@pytest.mark.parametrize(
    "pair", [(-1, 1), (1, float("nan")), (float("nan"), 1), (1, float("inf")), (None, 1)]
)
def test_a_bad_pair_leaves_the_stream_as_it_was(pair):
    rolling = RollingMsle(2)
    before = rolling.update(1, 3)
    with pytest.raises(DataError):
        rolling.update(*pair)
    assert (rolling.msle, rolling.complete) == (before, False)


def test_a_failed_check_is_false():
    assert logerr_cli.check("demand.csv", max_rmsle=9) and not logerr_cli.check(
        "demand.csv", max_rmsle=0
    )


def test_the_edges_of_the_range():
    assert msle([1e100], [1e100], sample_weight=[1e100], offset=1e100) == 0
    assert msle([1], [2], offset=0) == pytest.approx(np.log(2) ** 2)
    for value in (-1.0, 2e100):
        with pytest.raises(DataError, match=r"forecast\[20002\] is .* above -1\."):
            msle(np.ones(20_003), np.append(np.full(20_002, 1e100), value))


@pytest.mark.parametrize(("window", "offset"), [(0, 1), (1.5, 1), (1, -1), (1, "1")])
def test_streams_that_are_refused(window, offset):
    with pytest.raises(UsageError):
        RollingMsle(window, offset)
