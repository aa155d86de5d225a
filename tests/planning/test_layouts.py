import random
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import sheets
from oracle import assert_figures, grouped

import logerr_cli

PAIRS = [(10, 12), (20, 15), (5, 9), (7, 3)]
TITLES = (
    [],
    [["Demand review"]],
    [["Forecast accuracy, FY 2026"], [], ["Printed:", "02.03.2026"], []],
)
FOOTNOTES = (
    [],
    [[], ["Source: SAP IBP"]],
    [["* provisional"], ["Confidential, do not share: 2026"]],
)


def with_totals(body, rng):
    """Subtotals for each region and a grand total, once for each month or key figure."""
    labels = sum(isinstance(cell, str) for cell in body[0])
    word = rng.choice(["Total", "Result", "Summe", "Totaal"])

    def totals(rows, first):
        return [
            [*first, *rest, *map(sum, zip(*(row[labels:] for row in alike), strict=True))]
            for rest, alike in grouped(rows, lambda row: tuple(row[2:labels])).items()
        ]

    if labels == 1:
        return body + rng.choice([[], totals(body, [word])])
    rows, has_subtotals, leads = [], rng.random() < 0.6, rng.random() < 0.3
    for region, own in grouped(body, lambda row: row[0]).items():
        subtotals = totals(own, [region, word]) if has_subtotals else []
        rows += [*subtotals, *own] if leads else [*own, *subtotals]
    grand = rng.choice([[], totals(body, [f"Grand {word}", ""]), totals(body, ["", ""])])
    return [*grand, *rows] if leads else [*rows, *grand]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("is_workbook", [False, True])
@pytest.mark.parametrize("layout", sheets.LAYOUTS)
def test_every_layout_gives_the_clean_score(logerr, layout, is_workbook, seed):
    rng = random.Random(f"{layout.__name__}{is_workbook}{seed}")
    months = sheets.months(rng.randint(3, 5))
    cells = {
        (region, item): [(rng.randint(1, 900), rng.randint(1, 900)) for _ in months]
        for region in ("North", "South")
        for item in ("Chair", "Big red garden table", "Total care shampoo")[: rng.randint(2, 3)]
    }
    spelling = rng.choice(sheets.MONTH_SPELLINGS)
    tables, options = layout(cells, [month.strftime(spelling) for month in months])
    dressed = {
        name: [*rng.choice(TITLES), *header, *with_totals(body, rng), *rng.choice(FOOTNOTES)]
        for name, (header, body) in tables.items()
    }
    if is_workbook:
        sheets.write_xlsx("plan.xlsx", dressed)
        files = "plan.xlsx"
    else:
        for name, rows in dressed.items():
            sheets.write_csv(f"{name}.csv", rows, rng.choice(",;\t"))
        files = " --truth ".join(f"{name}.csv" for name in dressed)
    model = logerr(f"rolling {files} {options} -w 1 --format json").model
    assert_figures(model["overall"], [pair for pairs in cells.values() for pair in pairs])
    assert [window["time"] for window in model["windows"]] == list(map(str, months))


def test_other_key_figures_are_filtered_whatever_they_hold(logerr):
    text = "Item,KF,Nov 2026,Dec 2026\na,Actuals,10,20\na,Accuracy,80%,n.d.\na,FORECAST,12,15\n"
    outcome = logerr("score a.csv -b step --format json", a=text)
    assert (outcome.model["rows"]["read"], outcome.model["rows"]["filtered"]) == (4, 2)
    assert {group["key"]["step"] for group in outcome.model["groups"]} == {"Nov 2026", "Dec 2026"}
    logerr("score a.csv", a=text.replace("15", "soon")).fails(3, "line 4, column 'Dec 2026'")
    logerr("score a.csv", a=text.replace("Actuals", "Sales")).fails(2, "--actual", "Sales")
    logerr("score a.csv -a Sales -f Sales").fails(2, "both -a and -f")


def test_key_figures_and_sheets_can_be_several_models(logerr):
    header, values = (
        ["Item", "Nov 2026", "Dec 2026"],
        {"Sales": (10, 20), "Stat": (12, 15), "Final": (11, 19)},
    )
    rows = [
        ["KF", *header],
        *([name, "a", *own] for name, own in values.items()),
        ["Stock", "a", 1, 1],
    ]
    sheets.write_csv("a.csv", rows)
    sheets.write_xlsx("a.xlsx", {name: [header, ["a", *own]] for name, own in values.items()})
    for name in ("a.csv", "a.xlsx"):
        outcome = logerr(f"compare {name} -a Sales -f Final -f Stat --fail-if-worse --format json")
        assert (outcome.code, outcome.json["settings"]["reference"]) == (1, "Final")
        assert_figures(outcome.json["models"][1]["overall"], PAIRS[:2])


def test_labels_left_blank_in_a_key_figure_export(logerr):
    text = (
        "Item,KF,Nov 2026,Dec 2026\na,Actual,10,20\n,Forecast,12,15\nb,Actual,5,7\n,Forecast,9,3\n"
    )
    logerr("score a.csv", a=text).fails(3, "--fill-down 'Item'")
    assert_figures(logerr("score a.csv --fill-down item --format json").model["overall"], PAIRS)


def test_a_label_is_not_filled_down_into_the_next_file(logerr):
    files = {"a": "k,actual,forecast\nx,1,2\n,1,3\n", "b": "k,actual,forecast\n,1,4\ny,1,5\n"}
    groups = logerr("score a.csv b.csv -b k --fill-down k --format json", **files).model["groups"]
    assert {group["key"]["k"]: group["n"] for group in groups} == {"x": 2, None: 1, "y": 1}
    assert "blank_labels" in logerr("score a.csv -b k --format json").notes


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Nov-26,Dec-26,Jan-27\na,12,15,400", "Oct 2026,Nov 2026,Dec 2026\na,100,10,20"),
        ("Nov,Dec\na,12,15", "October,November,December\na,100,10,20"),
        ("Nov,Dec\na,12,15", "2026-10,2026-11,2026-12\na,100,10,20"),
        ("Mär 2026,Mai 2026\na,12,15", "2026-05-01,2026-03-01\na,20,10"),
        ("W52,W01\na,12,15", "Week 51,Week 52,Week 1\na,100,10,20"),
        ("202611,202612\na,12,15", "202610,202611,202612\na,100,10,20"),
        ("46327,46357\na,12,15", "Oct 2026,Nov 2026,Dec 2026\na,100,10,20"),
        ("F10,F9\na,15,12", "V1,V2\na,10,20"),
        ("w1,w2\na,12,15", "2026-01-05,2026-01-12\na,10,20"),
        ("Jan 26,Feb 2\na,12,15", "Jan 19,Jan 26,Feb 2\na,100,10,20"),
        ("26-Jan,2-Feb\na,12,15", "19-Jan,26-Jan,2-Feb\na,100,10,20"),
        (
            "Nov 2026,Dec 2026,Q4 2026,Total\na,12,15,27,27",
            "Nov 2026,Dec 2026,Q4 2026,Total\na,10,20,30,30",
        ),
    ],
)
def test_headers_pair_by_what_they_mean(logerr, ours, theirs):
    outcome = logerr(
        "score a.csv --truth t.csv --wide --format json", a=f"id,{ours}\n", t=f"id,{theirs}\n"
    )
    assert_figures(outcome.model["overall"], PAIRS[:2])


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        ("id,Jan,Feb\na,1,2\n", "id,Mar,Apr\na,1,2\n", "has a partner"),
        ("id,Jan\na,1\n", "id,2025-01,2026-01\na,1,2\n", "several columns for one period"),
        ("id,2026-01,2026-02\na,1,2\n", "id,2026-01-01,2026-01-02\na,1,2\n", "--on :month"),
        ("a,12,15,11\nb,3,4,5\n", "a,12,15,11\nb,3,4,6\n", "column names"),
    ],
)
def test_headers_that_must_not_pair(logerr, ours, theirs, words):
    logerr("score a.csv --truth t.csv --wide", a=ours, t=theirs).fails(3, words)


def test_the_same_cells_are_never_both(logerr):
    Path("a.csv").write_text("id,value,sold\n1,2,3\n")
    Path("link.csv").symlink_to("a.csv")
    logerr("score a.csv --truth link.csv -f value -a value --on id").fails(2, "same cells")
    assert logerr("score a.csv --truth link.csv -f value -a sold").code == 0
    rows = [["id", "Nov 2026", "Dec 2026"], ["a", 12, 15]]
    sheets.write_xlsx("a.xlsx", {"Plan": rows, "Sold": [rows[0], ["a", 10, 20]]})
    logerr("score a.xlsx --sheet Plan --truth a.xlsx --wide").fails(2, "--truth-sheet")
    for options in (
        "--truth-sheet sold",
        "--sheet 1 --truth a.xlsx --truth-sheet 2",
        "-f Plan -a Sold",
    ):
        assert_figures(logerr(f"score a.xlsx {options} --format json").model["overall"], PAIRS[:2])


def test_a_column_of_totals_among_series(logerr):
    ours = "date,a,b,Total\n2026-01-01,12,9,21\n2026-01-02,15,3,18\n"
    theirs = "date,B,a,Total\n2026-01-01,5,10,15\n2026-01-02,7,20,27\n"
    outcome = logerr("score a.csv --truth t.csv --wide --format json", a=ours, t=theirs)
    assert_figures(outcome.model["overall"], PAIRS)
    assert {group["key"]["series"] for group in outcome.model["groups"]} == {"a", "b"}
    assert (
        logerr("score a.csv --truth t.csv --wide --keep-totals --format json").model["overall"]["n"]
        == 6
    )


def test_an_index_that_holds_times_pairs_with_the_other_time(logerr):
    days = pd.period_range("2026-01", periods=2, freq="M")
    ours = pd.DataFrame({"yhat": [15.0, 12.0]}, index=days[::-1])
    Path("t.csv").write_text("ds,y\n2026-01-01,10\n2026-02-01,20\n")
    ours.to_csv("a.csv")
    ours.to_parquet("a.parquet")
    for data in ("a.csv", "a.parquet", ours, ours["yhat"]):
        assert_figures(logerr_cli.score(data, truth="t.csv").models[0].overall, PAIRS[:2])


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("item_id,timestamp,mean,0.1,0.5", "a,2026-01-01,12,1,7\na,2026-01-02,15,1,7"),
        (
            "item_id,timestamp,target_name,predictions,0.1",
            "a,2026-01-01,target,12,1\na,2026-01-02,target,15,1",
        ),
    ],
)
def test_autogluon_and_chronos(logerr, header, rows):
    truth = "item_id,timestamp,target,price\na,2026-01-01,10,3\na,2026-01-02,20,3\n"
    outcome = logerr("score a.csv --truth t.csv --format json", a=f"{header}\n{rows}\n", t=truth)
    assert_figures(outcome.model["overall"], PAIRS[:2])


def test_chronos_with_several_targets(logerr):
    ours = "id,timestamp,target_name,predictions,0.1\na,2026-01-01,x,12,1\na,2026-01-01,y2,15,1\n"
    logerr("score a.csv --truth t.csv", a=ours, t="id,timestamp,x,y2\na,2026-01-01,10,20\n").fails(
        2, "several targets"
    )


@pytest.mark.usefixtures("small_batches")
def test_samples_are_scored_at_their_median(logerr):
    rows = [(day, n, day + 9, (n * 7 % 11) + day) for n in range(11) for day in range(1, 20)]
    frame = pl.DataFrame(rows, ["time", "sample_id", "observed", "predicted"], orient="row")
    (model,) = logerr_cli.score(frame).models
    assert_figures(model.overall, [(day + 9, 5 + day) for day in range(1, 20)])
    assert (model.rows.read, model.rows.filtered) == (209, 190)
    (model,) = logerr_cli.score(
        frame.drop("observed"), truth=frame.select("time", "observed")
    ).models
    assert model.overall["n"] == 19


def test_a_sample_id_that_numbers_rows_merges_none(logerr):
    text = "sample_id,fold,y_true,y_pred\n1,a,10,12\n2,a,10,15\n3,a,5,9\n"
    assert logerr("score a.csv --format json", a=text).model["overall"]["n"] == 3


@pytest.mark.parametrize("offset", [1, 0.5, 0])
def test_logged_values(offset):
    pairs = [*PAIRS, (1, 1), *[(0, 2)] * bool(offset)]
    plain = pl.DataFrame(pairs, ["actual", "forecast"], orient="row")
    for logged, columns in (("both", plain.columns), ("forecast", ["forecast"])):
        frame = plain.with_columns((pl.col(columns) + offset).log())
        (model,) = logerr_cli.score(frame, logged=logged, offset=offset).models
        assert_figures(model.overall, pairs, offset=offset)


def test_names_that_say_log_get_a_note(logerr):
    outcome = logerr(
        "score a.csv -a log_sales -f catalog --format json", a="log_sales,catalog\n1,2\n"
    )
    assert "--logged actual" in outcome.notes["looks_logged"]


def test_months_still_to_come(logerr):
    text = "Item,KF,Nov 2026,Dec 2026,Jan 2027\na,Actual,10,20,0\na,Forecast,12,15,30\n"
    condition = (
        logerr("score a.csv --format json", a=text).notes["zero_actuals"].split("add ")[1][:-1]
    )
    outcome = logerr(f"score a.csv {condition} --format json")
    assert_figures(outcome.model["overall"], PAIRS[:2])
    assert "zero_actuals" not in outcome.notes


def test_a_dry_run_shows_the_layout(logerr):
    text = (
        "Item,KF,Nov 2026\na,Actual,10\na,Forecast,12\nb,Actual,1\nb,Forecast,2\nTotal,Actual,11\n"
    )
    out = " ".join(logerr("score a.csv --dry-run", a=text).out.split())
    assert all(words in out for words in ("where KF is Forecast", "each step: Nov 2026", "line 6"))


def test_a_flag_called_y_is_not_the_actuals(logerr):
    sheet = "Item,Active,Key Figure,Nov 2026,Dec 2026\na,Y,Actual,10,20\na,Y,Forecast,12,15\n"
    overall = logerr("score a.csv --format json", a=sheet).model["overall"]
    assert_figures(overall, [(10, 12), (20, 15)])


@pytest.mark.parametrize("index", ["item", None])
@pytest.mark.parametrize("is_turned", [False, True])
def test_a_wide_frames_index_is_its_labels_in_parquet_too(logerr, index, is_turned):
    import pandas as pd

    for name, values in (("a", [[12, 15], [9, 3]]), ("t", [[10, 20], [5, 7]])):
        frame = pd.DataFrame(values, pd.Index(["x", "z"], name=index), ["2026-01-01", "2026-01-02"])
        (frame.T if is_turned else frame).to_parquet(f"{name}.parquet")
    overall = logerr("score a.parquet --truth t.parquet --wide --format json").model["overall"]
    assert_figures(overall, [(10, 12), (20, 15), (5, 9), (7, 3)])


def test_a_backtests_folds_and_quantiles_are_no_models(logerr):
    rows = "unique_id,ds,fold,h,y,ETS,ETS_ql0.1,ETS-q-10\na,1,0,1,10,12,8,8\n"
    models = logerr("score a.csv --format json", a=rows).json["models"]
    assert [model["model"] for model in models] == ["ETS"]


@pytest.mark.parametrize(("command", "read"), [("score", 2), ("check --max-rmsle 9", 7)])
def test_a_long_history_of_numbered_steps_is_owed_only_in_a_gate(logerr, command, read):
    plan, sold = "id,d4,d5\na,12,15\n", "id,d1,d2,d3,d4,d5,d6,d7\na,1,1,1,10,20,1,1\n"
    model = logerr(f"{command} a.csv --truth t.csv --wide --format json", a=plan, t=sold).model
    assert_figures(model["overall"], [(10, 12), (20, 15)])
    assert model["rows"]["read"] == read


def test_a_step_that_was_not_forecast_counts_beside_a_short_history(logerr):
    plan, sold = "id,d2,d3\na,12,15\n", "id,d1,d2,d3\na,1,10,20\n"
    outcome = logerr("score a.csv --truth t.csv --wide --format json", a=plan, t=sold)
    assert outcome.model["rows"]["missing_forecast"] == 1
    assert "not_steps" not in outcome.notes


def test_a_total_column_is_named_and_a_numbered_key_is_kept(logerr):
    sheet = "Item,Store,Key Figure,Nov 2026,Dec 2026,Total\n" + "".join(
        f"a,{store},{measure},{value},{value},{2 * value}\n"
        for store, measure, value in [
            (1, "Actual", 10),
            (1, "Forecast", 12),
            (2, "Actual", 20),
            (2, "Forecast", 15),
        ]
    )
    outcome = logerr("score a.csv --format json", a=sheet)
    assert_figures(outcome.model["overall"], [(10, 12), (20, 15)] * 2)
    assert outcome.notes["not_steps"].endswith(": Total.")


def test_two_header_rows_take_several_forecasts_and_refuse_an_unknown_one(logerr):
    sheet = ",Nov 2026,,,Dec 2026,,\nItem,Sold,Stat,Final,Sold,Stat,Final\na,10,12,11,20,15,19\n"
    models = logerr("score a.csv -a Sold -f Stat -f Final --format json", a=sheet).json["models"]
    assert_figures(models[1]["overall"], [(10, 11), (20, 19)])
    logerr("score a.csv -a Sold -f Stat -f Plan").fails(2, "no measure 'Plan'")


def test_the_column_called_value_is_chosen_among_numbers(logerr):
    rows = "Item,Version,Qty,Margin\na,Actual,10,0.5\na,Forecast,12,0.7\n"
    model = logerr("score a.csv --format json", a=rows).model
    assert model["model"] == "Forecast"
    assert_figures(model["overall"], [(10, 12)])
    logerr("score a.csv -a Actual -f Forecast -f Budget").fails(2, "no label 'Budget'")


@pytest.mark.parametrize(("total", "series"), [("301", 2), ("340", 3)])
def test_a_series_called_total_goes_only_if_it_is_the_sum(logerr, total, series):
    sheet = f"time,a,b,Total\n1,100,200,{total}\n"
    outcome = logerr("score a.csv --truth t.csv --wide --format json", a=sheet, t=sheet)
    assert outcome.model["overall"]["n"] == series


@pytest.mark.parametrize(("header", "code"), [("2,4,6", 0), ("2,4,9", 3), ("2,4,6.5", 3)])
def test_numbers_are_headers_if_they_count(logerr, header, code):
    sheet = f"chair,{header}\ntable,1,2,3\n"
    assert logerr("score a.csv --truth t.csv --wide", a=sheet, t=sheet).code == code


def test_days_without_a_year_under_two_header_rows(logerr):
    text = (
        ",Jan 19,,Jan 26,,Feb 2,,Later,\nItem"
        + ",Actual,Forecast" * 4
        + "\na,10,12,20,15,5,9,7,3\n"
    )
    outcome = logerr("score a.csv --format json", a=text)
    assert_figures(outcome.model["overall"], PAIRS[:3])
    assert "Later Actual" in outcome.notes["not_steps"]


def test_a_sheet_with_both_measures_needs_no_other(logerr):
    both = [["item", "actual", "forecast"], ["a", 10, 12], ["b", 20, 15]]
    sheets.write_xlsx("a.xlsx", {"Forecast": both, "Actuals": [["item", "actual"], ["a", 99]]})
    assert_figures(logerr("score a.xlsx --format json").model["overall"], PAIRS[:2])


def test_a_fiscal_year_among_its_periods_is_no_step(logerr):
    text = "Item,Key Figure,P11 FY26,P12 FY26,FY26\na,Actual,1,2,3\na,Forecast,2,2,4\n"
    assert logerr("score d.csv --format json", d=text).model["overall"]["n"] == 2


@pytest.mark.parametrize("steps", ["M-3,M-2,M-1", "3,1,2"])
def test_the_last_of_some_numbered_headers_is_the_latest(logerr, steps):
    text = f"Item,Key Figure,{steps}\na,Actual,10,10,10\na,Forecast,10,10,17\n"
    assert logerr("check d.csv -w 1 --require 'wape<30%'", d=text).code == 1
