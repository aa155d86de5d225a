import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_figures

import logerr_cli

VALUE = st.sampled_from([None, float("nan"), -0.5, 0.0, 2.0, 7.5])
POLICY = st.sampled_from(["clip", "drop", "keep"])


@given(
    st.lists(st.tuples(VALUE, VALUE), max_size=12),
    st.sampled_from(["skip", "zero"]),
    POLICY,
    POLICY,
)
def test_every_row_is_accounted_for(rows, missing, negative, for_actuals):
    rows = [(1.0, 2.0), *rows]
    counts = dict.fromkeys(["missing_actual", "missing_forecast", "negative_dropped", "clipped"], 0)
    scored, usable = [], 0
    for row in rows:
        a, f = (v if v is not None and v == v else 0.0 if missing == "zero" else None for v in row)
        usable += a is not None and not (a < 0 and for_actuals == "drop")
        if a is None or f is None:
            counts["missing_actual" if a is None else "missing_forecast"] += 1
        elif (a < 0 and for_actuals == "drop") or (f < 0 and negative == "drop"):
            counts["negative_dropped"] += 1
        else:
            scored.append(
                (max(a, 0) if for_actuals == "clip" else a, max(f, 0) if negative == "clip" else f)
            )
            counts["clipped"] += scored[-1] != (a, f)
    data = pl.DataFrame(rows, ["actual", "forecast"], orient="row")
    options = {"missing": missing, "negative": negative, "negative_actual": for_actuals}
    model = logerr_cli.score(data, **options).to_dict()["models"][0]
    assert model["rows"] == {
        "read": len(rows),
        "scored": len(scored),
        "filtered": 0,
        "not_shared": 0,
        **counts,
    }
    assert model["overall"]["coverage"] == len(scored) / usable
    assert_figures(model["overall"], scored)


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ("1,-2.5,1", "", ["column 'forecast'", "'-2.5' is negative", "--negative clip"]),
        ("-1,2,1", "--negative keep", ["column 'actual'", "no logarithm"]),
        ("-1,2,1", "--negative clip --negative-actual error", ["--negative-actual clip"]),
        ("0,2,1", "--offset 0", ["'0' has no logarithm", "--offset"]),
        ("7O,2,1", "", ["column 'actual'", "'7O' is not a number", "--na"]),
        ("1,inf,1", "", ["'inf' is infinite"]),
        ("1e200,1,1", "", ["too large"]),
        ("1,NA,1", "--missing error", ["the forecast is missing"]),
        ("1,2,", "--weight w", ["column 'w'", "the weight is missing"]),
        ("1,2,-1", "--weight w", ["negative weight"]),
        ("1,000,2,1", "", ["3 fields"]),
        ("1,2", "", ["3 fields"]),
    ],
)
@pytest.mark.usefixtures("small_batches")
def test_a_bad_row_is_named_and_counted(logerr, row, options, words):
    good = "3,4,1\n" * 700
    text = f"actual,forecast,w\n{good}{row}\n{good}{row}\n{row}\n{good}"
    logerr(f"score a.csv {options}", a=text).fails(3, "a.csv, line 702", "2 more rows", *words)


def test_a_bad_actual_is_counted_once_for_all_models(logerr):
    outcome = logerr("score a.csv -f a -f b", a="actual,a,b\n-1,1,1\n-1,1,1\n")
    outcome.fails(3, "1 more row ")


def test_parquet_errors_name_the_row(logerr):
    pl.DataFrame({"actual": [1, 2], "forecast": [1.0, -3.0]}).write_parquet("a.parquet")
    logerr("score a.parquet").fails(3, "a.parquet, row 2")


def test_extra_missing_markers(logerr):
    rows = "actual,forecast\n1,2\n-999,1\n3,tbd\n4,#N/A\n5,-\n"
    counts = logerr("score a.csv --na -999 --na TBD --format json", a=rows).model["rows"]
    assert (counts["scored"], counts["missing_actual"], counts["missing_forecast"]) == (1, 1, 3)


def test_zero_invents_no_actual_after_the_last_one(logerr):
    rows = "date,actual,forecast\n2026-01-03,,1\n2026-01-01,,2\n2026-01-02,5,\n2026-01-02,,3\n"
    model = logerr("score a.csv --missing zero --format json", a=rows).model
    assert_figures(model["overall"], [(0, 2), (5, 0), (0, 3)])
    assert model["rows"]["missing_actual"] == 1


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("", "", "is empty"),
        ("actual,forecast\n", "", "no rows"),
        ("actual,forecast\n1,\n", "", "1 missing forecast"),
        ("actual,forecast\n1,2\n", "--where actual>5", "--where left out all 1 row"),
        ("actual,forecast\n1e-320,1e99\n", "--offset 0", "too wide a range"),
    ],
)
def test_nothing_to_score(logerr, text, options, words):
    logerr(f"score a.csv {options}", a=text).fails(3, words)


def test_sums_count_the_rows_behind_them(logerr):
    text = "k,actual,forecast\na,1,2\na,1,2\na,1,2\nb,1,\nb,1,\n"
    model = logerr("score a.csv --sum-by k --format json", a=text).model
    counts = model["rows"]
    assert (counts["read"], counts["scored"], counts["missing_forecast"]) == (5, 3, 2)
    assert (model["overall"]["n"], model["overall"]["coverage"]) == (1, 0.6)
