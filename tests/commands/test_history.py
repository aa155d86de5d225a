from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import grouped

import logerr_cli

VALUE = st.sampled_from([0.0, 1.0, 2.5, 4e5])
ROWS = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(0, 5), VALUE, VALUE), min_size=1, max_size=25
)


def steps_of(outcome):
    return [(step["time"], step["actual"], step["forecast"]) for step in outcome.model["steps"]]


@given(ROWS, st.booleans())
def test_a_step_adds_up_its_rows(rows, by_group):
    rows = [(key, date(2026, 1, 1) + timedelta(day), a, f) for key, day, a, f in rows]
    data = pl.DataFrame(rows, ["k", "date", "actual", "forecast"], orient="row")
    table = logerr_cli.history(data, by=["k"] * by_group).to_polars()
    steps = sorted(grouped(rows, lambda row: (row[0] * by_group, row[1])).items())
    assert table.select("time", "n", "actual", "forecast").rows() == [
        (time, len(own), sum(row[2] for row in own), sum(row[3] for row in own))
        for (_, time), own in steps
    ]


def test_a_row_that_is_not_scored_is_in_neither_line(logerr):
    rows = "date,k,actual,forecast\n2026-01-01,a,1,2\n2026-01-01,b,50,\n2026-01-01,c,,70\n"
    assert steps_of(logerr("history a.csv --format json", a=rows)) == [("2026-01-01", 1, 2)]


@pytest.mark.parametrize(
    ("column", "early", "late"), [("cutoff", "2026-01-01", "2026-01-02"), ("lag", 2, 1)]
)
def test_each_series_has_its_latest_forecast(logerr, column, early, late):
    rows = (
        f"unique_id,ds,{column},y,yhat\n"
        f"a,2026-01-03,{late},10,11\n"
        f"a,2026-01-03,{early},10,500\n"
        f"b,2026-01-03,{early},20,22\n"
    )
    outcome = logerr("history a.csv -f yhat --format json", a=rows)
    assert steps_of(outcome) == [("2026-01-03", 30, 33)]
    assert (outcome.model["rows"]["filtered"], "latest_forecast" in outcome.notes) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ("a.csv", {"a": "Item,Key Figure,Nov 2026,Dec 2026\nx,Actual,10,20\nx,Forecast,12,15\n"}),
        (
            "a.csv",
            {"a": ",Nov 2026,,Dec 2026,\nItem,Actual,Forecast,Actual,Forecast\nx,10,12,20,15\n"},
        ),
        (
            "a.csv --truth b.csv --wide",
            {"a": "id,Nov-26,Dec-26\nx,12,15\n", "b": "id,Oct 2026,Nov 2026,Dec 2026\nx,8,10,20\n"},
        ),
        (
            "a.csv --truth b.csv --wide",
            {
                "a": "date,x\n2026-11-01,12\n2026-12-01,15\n",
                "b": "date,x\n2026-11-01,10\n2026-12-01,20\n",
            },
        ),
        (
            "a.csv --truth b.csv --on :month",
            {
                "a": "month,sku,forecast\nNov 2026,x,12\nDec 2026,x,15\n",
                "b": "date,sku,actual\n2026-11-01,x,4\n2026-11-30,x,6\n2026-12-31,x,20\n",
            },
        ),
    ],
)
def test_every_layout_has_a_history_and_changes(logerr, arguments, files):
    outcome = logerr(f"history {arguments} --format json", **files)
    assert steps_of(outcome) == [("2026-11-01", 10, 12), ("2026-12-01", 20, 15)]
    change = logerr(f"changes {arguments} -w 1mo --format json").model
    assert (change["before"]["mae"], change["after"]["mae"]) == (2, 5)


def test_the_terminal_draws_the_worst_groups_by_the_metric(logerr):
    rows = "date,item,actual,forecast\n" + "".join(
        f"2026-01-0{day},filter,2,9\n2026-01-0{day},pump,1000,1200\n" for day in (1, 2, 3)
    )
    by_rmsle = logerr("history a.csv -b item --top 1", a=rows).out
    by_wape = logerr("history a.csv -b item --top 1 --metric wape").out
    assert "filter" in by_rmsle and "pump" not in by_rmsle
    assert "pump" in by_wape and "filter" not in by_wape


def test_a_model_keeps_a_name_that_unicode_would_normalise(logerr):
    rows = "time,actual,m²,other\n1,10,12,99\n"
    outcome = logerr("history a.csv -f m² -f other --format json", a=rows)
    assert (outcome.model["model"], steps_of(outcome)) == ("m²", [(1, 10, 12)])
