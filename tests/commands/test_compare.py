import math
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracle import assert_figures
from scipy import stats

import logerr_cli
from benchmarks.significance import SHOCKS, rejection_rate
from logerr_cli.scoring.significance import holm


def panel(steps, series=3, seed=0):
    random = np.random.default_rng(seed)
    time, item = np.divmod(np.arange(steps * series), series)
    actual = random.lognormal(3, 1, len(time))
    a, b = (actual * random.lognormal(0, noise, len(time)) for noise in (0.3, 0.2))
    weight = random.uniform(0.5, 2, len(time))
    return pl.DataFrame({"time": time, "item": item, "actual": actual, "a": a, "b": b, "w": weight})


def gaps(data):
    a, b = (np.log1p(data[name].to_numpy()) - np.log1p(data["actual"].to_numpy()) for name in "ab")
    return b**2 - a**2


def versus(data, **options):
    models = logerr_cli.compare(data, forecast=["a", "b"], **options).models
    return next(model.versus for model in models if model.versus)


@pytest.mark.parametrize(("steps", "terms"), [(8, 1), (28, 3), (125, 10)])
def test_diebold_mariano_from_its_definition(steps, terms):
    data = panel(steps)
    means = gaps(data).reshape(steps, -1).mean(axis=1)
    times = (np.arange(steps) + 0.5) / steps
    waves = [
        math.sqrt(2 / steps) * means @ np.cos(math.pi * j * times) for j in range(1, terms + 1)
    ]
    null = stats.t(terms, loc=means.mean(), scale=math.sqrt(np.mean(np.square(waves)) / steps))
    found = versus(data.sample(fraction=1, shuffle=True, seed=0))
    assert found.msle_difference == pytest.approx(means.mean())
    assert found.interval == pytest.approx(null.interval(0.95))
    assert found.p_value == pytest.approx(2 * min(null.cdf(0), null.sf(0)))


def test_groups_then_rows_serve_as_units():
    data = panel(3, series=12).drop("time")
    by_group, by_row = versus(data, by="item"), versus(data)
    means = gaps(data).reshape(3, -1).mean(axis=0)
    assert by_group.p_value == pytest.approx(stats.ttest_1samp(means, 0).pvalue)
    assert by_group.win_rate == (means < 0).mean()
    assert by_row.p_value == pytest.approx(stats.ttest_1samp(gaps(data), 0).pvalue)
    assert (by_group.method, by_row.method) == ("t-test over groups", "t-test over rows")
    assert versus(panel(1, series=12)).method == "t-test over rows"


def test_weighted_rows_are_tested_like_groups_of_one():
    data = panel(1, series=40).drop("time")
    by_row, by_group = versus(data, weight="w"), versus(data, weight="w", by="item")
    assert by_row.msle_difference == pytest.approx(np.average(gaps(data), weights=data["w"]))
    assert by_row.interval == pytest.approx(by_group.interval)


def test_too_few_units():
    result = logerr_cli.compare(panel(7), forecast=["a", "b"])
    assert result.models[0].versus.p_value is result.models[0].versus.interval is None
    assert [note.code for note in result.notes] == ["too_few_units"]


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    data = panel(30).with_columns(twin=pl.col("a"))
    b, a, twin = logerr_cli.compare(data, forecast=["a", "b", "twin"], by="item").models
    assert b.versus.p_value == pytest.approx(2 * versus(data).p_value)
    assert (a.versus, twin.versus.p_value, twin.versus.win_rate, twin.versus.rmsle_change) == (
        None,
        1,
        0.5,
        0,
    )


@pytest.mark.parametrize("steps", [28, 100])
@pytest.mark.parametrize("shock", SHOCKS)
def test_false_alarms_stay_rare_and_real_gaps_are_found(steps, shock):
    assert rejection_rate(steps, shock, worse_by=0, runs=1000) <= 0.08
    assert rejection_rate(steps, shock, worse_by=1, runs=100) > 0.7


def test_verdicts_and_the_gate(logerr):
    panel(200).write_csv("a.csv")
    better, worse = (
        logerr(f"compare a.csv {models} --fail-if-worse") for models in ("-f a -f b", "-f b -f a")
    )
    assert (better.code, worse.code) == (0, 1)
    assert "b is better than a" in better.out and "a is worse than b" in worse.out
    assert logerr("compare a.csv -f b -f a").code == 0
    assert "better than a here" in logerr("compare a.csv -f a -f b --where time<9").out


def test_models_meet_on_the_rows_that_both_cover(logerr):
    rows = "g,actual,a,b\nx,1,3,1\ny,2,,9\nz,3,4,\nx,4,-1,5\n"
    outcome = logerr("compare a.csv -f a -f b -b g --negative drop --format json", a=rows)
    b, a = outcome.json["models"]
    assert_figures(b["overall"], [(1, 1)])
    assert_figures(a["overall"], [(1, 3), (3, 4)])
    assert (b["rows"]["not_shared"], b["versus"]["reference_rmsle"]) == (
        2,
        pytest.approx(math.log(2)),
    )
    assert "g=y, g=z" in outcome.notes["not_shared"]


def test_files_are_models_and_the_first_named_is_the_reference(logerr):
    files = {"old": "k,actual,forecast\n1,1,3\n2,2,2\n", "new": "k,actual,forecast\n2,2,2\n1,1,1\n"}
    best = logerr("compare old.csv new.csv --format json", **files).model
    assert (best["model"], best["versus"]["reference"]) == ("new.csv", "old.csv")


@pytest.mark.parametrize(
    ("rows", "options", "code", "words"),
    [
        ("a,1,1,1\nb,1,1,1\nb,1,1,2\n", "--model m", 3, "line 4"),
        ("a,1,1,1\nb,2,1,1\n", "--model m", 3, "no scored row in common"),
        ("a,1,1,1\nb,1,2,1\n", "--model m --id k", 3, "another actual"),
        ("a,1,1,1\nb,1,1,1\n", "--model m --reference c", 2, "no model 'c'"),
        ("a,1,1,1\n", "", 2, "only one model"),
        ("a,1,1,1\n", "--naive 1", 2, "time column"),
        ("a,1,1,1\nb,1,1,1\n", "--naive 1 --time k", 3, "--id"),
        ("a,1,1,1\n", "--naive 1 --time k", 3, "1 earlier"),
    ],
)
def test_comparisons_that_are_refused(logerr, rows, options, code, words):
    logerr(f"compare a.csv {options}", a="m,k,actual,forecast\n" + rows).fails(code, words)


def test_naive_goes_back_whole_lags_to_what_was_known():
    days = [date(2026, 1, 1) + timedelta(day) for day in range(8)]
    data = {
        "unique_id": ["a"] * 8,
        "ds": days,
        "cutoff": [days[3]] * 8,
        "y": range(10, 18),
        "m": [5] * 8,
    }
    for lag in ("2d", 2):
        naive, _ = logerr_cli.compare(data, naive=lag, where="ds > 2026-01-04").models
        assert_figures(naive.overall, [(14, 12), (15, 13), (16, 12), (17, 13)])


def test_naive_finds_history_in_the_truth_file(logerr):
    truth = "date,actual\n2026-01-01,4\n2026-01-08,6\n"
    outcome = logerr(
        "compare a.csv --truth t.csv --naive 1w --format json",
        a="date,forecast\n2026-01-08,6\n",
        t=truth,
    )
    assert outcome.model["versus"]["reference_rmsle"] == pytest.approx(math.log(7 / 5))


@pytest.mark.parametrize(
    ("days", "lag"),
    [
        ("01-31 02-28 03-31 04-30", "1mo"),
        ("01-31 02-28 03-31 04-30", 1),
        ("01-08 01-09 01-12 01-13", 1),
    ],
)
def test_naive_over_month_ends_and_weekends(days, lag):
    data = {
        "date": [f"2026-{day}" for day in days.split()],
        "actual": [1, 2, 3, 4],
        "forecast": [99] * 4,
    }
    assert_figures(logerr_cli.compare(data, naive=lag).models[0].overall, [(2, 1), (3, 2), (4, 3)])


def test_naive_sums_meet_only_whole_sums():
    data = {"time": [1, 1, 2, 2, 3, 3], "actual": [5, 50] * 3, "forecast": [1, 1, 1, None, 1, 1]}
    _, model = logerr_cli.compare(data, naive=1, sum_by="time").models
    assert_figures(model.overall, [(55, 2)])


def test_each_groups_gain_or_loss():
    data = panel(10).with_columns(b=pl.when(item=0).then("a").otherwise("b"))
    result = logerr_cli.compare(data, forecast=["a", "b"], by="item")
    groups = next(model.groups for model in result.models if model.versus).sort("key:item")
    for item, group in enumerate(groups.iter_rows(named=True)):
        rows = data.filter(item=item)
        a, b = (
            np.sqrt(np.mean(np.log((rows[m] + 1) / (rows["actual"] + 1)).to_numpy() ** 2))
            for m in "ab"
        )
        assert group["reference_rmsle"] == pytest.approx(a)
        assert group["rmsle_change"] == pytest.approx(b / a - 1)
        assert group["msle_contribution"] == pytest.approx(gaps(rows).sum() / data.height)


def test_eight_rows_are_enough_and_the_note_says_what_is_assumed():
    data = panel(1, series=8).drop("time")
    assert versus(data).p_value is not None
    for by, why in (([], "neither time steps nor groups"), (["item"], "no usable time column")):
        (note,) = logerr_cli.compare(data, forecast=["a", "b"], by=by).notes
        assert why in note.message


@pytest.mark.parametrize(("blank", "own", "theirs"), [("a", 3, 0), ("b", 0, 3)])
def test_rows_and_steps_that_only_one_model_has(blank, own, theirs):
    data = panel(10).with_columns(pl.when(pl.col("time") > 0).then(blank).alias(blank))
    result = logerr_cli.compare(data, forecast=["a", "b"])
    assert f"leaves out {own} of its own and {theirs} of" in str(result.notes)
    assert versus(data).units == 9


def test_a_residual_does_not_identify_a_row(logerr):
    old, new = (f"k,actual,forecast,residual\na,10,{f},{f - 10}\n" for f in (11, 30))
    assert (
        logerr("compare old.csv new.csv --format json", old=old, new=new).model["overall"]["n"] == 1
    )


def test_folders_may_name_the_models(logerr):
    for name, forecast in (("a", 11), ("b", 30)):
        Path(f"runs/model={name}").mkdir(parents=True)
        Path(f"runs/model={name}/part.csv").write_text(f"k,actual,forecast\nx,10,{forecast}\n")
    assert [m["model"] for m in logerr("compare runs --format json").json["models"]] == ["a", "b"]


def test_a_blank_actual_does_not_shift_the_naive_season(logerr):
    rows = (f"a,{step},{'' if step == 8 else 10 ** (step % 3)},5\n" for step in range(20))
    got = logerr("compare d.csv --naive 3 --format json", d="unique_id,ds,y,m\n" + "".join(rows))
    naive = next(model for model in got.json["models"] if model["model"] == "naive 3")
    assert (naive["overall"]["n"], naive["overall"]["rmsle"]) == (15, 0)


@pytest.mark.parametrize("first", ["100,-2", "-2,100"])
def test_a_clipped_row_without_history_is_not_compared(logerr, first):
    text = f"period,actual,forecast\n1,{first}\n2,100,0\n3,100,0\n4,100,0\n"
    got = logerr("compare d.csv --naive 1 --negative clip --fail-if-worse --format json", d=text)
    assert got.code == 1
    assert [model["overall"]["n"] for model in got.json["models"]] == [3, 3]


def test_the_naive_history_needs_no_weights(logerr):
    files = {
        "p": "date,forecast,w\n2026-01-02,5,2\n",
        "t": "date,actual\n2026-01-01,4\n2026-01-02,4\n",
    }
    got = logerr("compare p.csv --truth t.csv --naive 1 --weight w --format json", **files)
    assert (got.model["model"], got.model["overall"]["rmsle"]) == ("naive 1", 0)
