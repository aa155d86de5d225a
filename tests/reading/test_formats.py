"""Formats beside CSV and Parquet, and what workbooks hide."""

import json
import os
import sqlite3
import subprocess
import zipfile
from datetime import date, timedelta
from pathlib import Path

import duckdb
import polars as pl
import pytest
import xlsxwriter
from conftest import COMMAND, ROOT
from oracle import assert_figures

PAIRS = [(10, 12), (20, 15)]
FRAME = pl.DataFrame({"k": ["a", "b"], "actual": [10, 20], "forecast": [12, 15]})


@pytest.mark.parametrize("write", ["write_ndjson", "write_ipc", "write_ipc_stream"])
def test_json_lines_and_arrow(logerr, write):
    getattr(FRAME, write)("data")
    assert_figures(logerr("score data -b k --format json").model["overall"], PAIRS)


def test_odd_json_lines(logerr):
    text = '{"actual": 10, "forecast": "12"}\n\n{"forecast": 15, "actual": 20.0, "x": [1]}\n'
    text += '{"actual": NaN}\n'
    model = logerr("score a.csv --format json", a=text).model
    assert_figures(model["overall"], PAIRS)
    assert model["rows"]["read"] == 3
    logerr("score a.csv", a=text + '{"actual": 1,').fails(3, "line 5", "not a JSON object")
    logerr("score a.csv", a=json.dumps(FRAME.to_dicts(), indent=1)).fails(3, "jq")


@pytest.mark.parametrize("ending", ["", "\n"], ids=["read by Polars", "read line by line"])
def test_a_number_in_json_lines_is_one_label(logerr, ending):
    keys = {"4": "4", "4.0": "4", "1e-7": "0.0000001", "1e22": str(10**22)}
    text = "".join(f'{{"k": {key}, "actual": 1, "forecast": 2}}\n' for key in keys) + ending
    groups = logerr("score a.csv -b k --format json", a=text).model["groups"]
    assert {group["key"]["k"] for group in groups} == set(keys.values())


def test_json_lines_can_be_followed():
    command = [*COMMAND, "rolling", "-", "--follow", "-w", "2"]
    done = subprocess.run(command, input=FRAME.write_ndjson(), capture_output=True, text=True)
    assert_figures(json.loads(done.stdout.splitlines()[-1]), PAIRS, ["n", "rmsle"])


def test_a_delta_table_is_read_without_its_deleted_rows(logerr):
    FRAME.with_columns(forecast=999).cast({"forecast": pl.Int64}).write_delta("table")
    FRAME.write_delta("table", mode="overwrite")
    assert_figures(logerr("score table --format json").model["overall"], PAIRS)
    logerr("score 'table/**/*.parquet'").fails(3, "Delta")


def test_databases_are_named(logerr):
    with sqlite3.connect("a.db") as database:
        database.execute("create table t (x)")
    database.close()
    duckdb.connect("b.db").close()
    logerr("score a.db").fails(3, "SQLite", "| logerr score -")
    logerr("score b.db").fails(3, "DuckDB", "| logerr score -")


@pytest.mark.parametrize("option", ["-a took", "-b took", "-t took --by :month"])
def test_durations_are_a_data_error(logerr, option):
    FRAME.with_columns(took=timedelta(1)).write_parquet("a.parquet")
    logerr(f"score a.parquet {option}").fails(3, "'took' holds Duration")


@pytest.mark.parametrize(
    ("name", "value", "of_group"),
    [
        ("rmsle", "1e200", False),
        ("rmsle", "1e200", True),
        ("rmsle", "1e999", False),
        ("rmsle", "NaN", False),
        ("rmsle", "-1", False),
        ("rmsle", "true", False),
        ("n", "1.5", False),
        ("n", "1e30", False),
        pytest.param("actual_total", "9" * 400, False, id="400 digits"),
    ],
)
def test_a_baseline_with_an_absurd_number(logerr, name, value, of_group):
    baseline = logerr("score a.csv -b k --format json", a=FRAME.write_csv()).json
    (model,) = baseline["models"]
    (model["groups"][0] if of_group else model["overall"])[name] = "?"
    Path("base.json").write_text(json.dumps(baseline).replace('"?"', value))
    logerr("check a.csv -b k --baseline base.json").fails(2, f"has {name} = ", "no data can give")


@pytest.mark.parametrize("argument", ["data", "'data/**/*.csv'"])
def test_a_loop_of_links(logerr, argument):
    os.mkdir("data")
    FRAME.write_csv("data/a.csv")
    for name in ("one", "two"):
        os.symlink(".", f"data/{name}")
    assert logerr(f"score {argument} --format json").model["rows"]["read"] == 2


def test_an_empty_name_is_not_the_current_folder(logerr):
    logerr("score ''").fails(2, "empty")


def book(fill):
    with xlsxwriter.Workbook("a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate([FRAME.columns, *FRAME.rows()]):
            sheet.write_row(number, 0, row)
        fill(sheet)


def test_formulas(logerr):
    book(lambda sheet: sheet.write_formula("C3", "=5*3"))
    logerr("score a.xlsx").fails(3, "row 3", "never calculated")
    book(lambda sheet: sheet.write_formula("C3", "=5*3", value=15))
    assert_figures(logerr("score a.xlsx --format json").model["overall"], PAIRS)
    for error in ("#SPILL!", "#DIV/0!"):
        book(lambda sheet, error=error: sheet.write_formula("C3", "=A1:A9", value=error))
        assert logerr("score a.xlsx --format json").model["rows"]["missing_forecast"] == 1


def test_an_error_cell_of_a_newer_kind(logerr):
    book(lambda sheet: sheet.write_formula("C3", "=A1:A9", value="#DIV/0!"))
    with zipfile.ZipFile("a.xlsx") as old, zipfile.ZipFile("b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#DIV/0!", b"#SPILL!"))
    assert logerr("score b.xlsx --format json").model["rows"]["missing_forecast"] == 1


def test_merged_labels_and_hidden_rows(logerr):
    book(
        lambda sheet: (sheet.merge_range("A2:A3", "x"), sheet.set_row(2, options={"hidden": True}))
    )
    outcome = logerr("score a.xlsx -b k --format json")
    assert [(group["key"]["k"], group["n"]) for group in outcome.model["groups"]] == [("x", 2)]
    assert outcome.notes["hidden_rows"].endswith(": 3.")


@pytest.mark.parametrize("name", ["merged.xls", "merged.ods"])
def test_older_and_open_workbooks(logerr, name):
    model = logerr(f"rolling {ROOT / 'tests/fixtures' / name} -b k -w 9 --format json").model
    assert_figures(model["overall"], PAIRS)
    assert [(w["key"]["k"], w["time"]) for w in model["windows"]] == [
        ("x", "2026-01-13"),
        ("x", "2026-01-14"),
    ]


@pytest.mark.parametrize(
    ("header", "texts", "first"),
    [
        ("date", ("26/01/13", "26/01/14"), None),
        ("date", ("46023", "46024"), "2026-01-01"),
        ("period", ("01.03.2026 - 31.03.2026", "01.04.2026 - 30.04.2026"), "2026-03-01"),
        ("month", ("März 2026", "mai 2026"), "2026-03-01"),
        ("week", ("KW 10 2026", "2026-W11"), "2026-03-02"),
    ],
)
def test_more_spellings_of_times(logerr, header, texts, first):
    text = f"{header},actual,forecast\n" + "".join(f"{text},1,2\n" for text in texts)
    outcome = logerr("rolling a.csv -w 1 --format json", a=text)
    if first is None:
        outcome.fails(3, "--time-format")
    else:
        assert outcome.model["windows"][0]["time"] == first


def test_a_month_number_beside_a_year_is_no_time(logerr):
    text = "year,month,actual,forecast\n2025,1,1,2\n2026,1,1,2\n"
    assert len(logerr("rolling a.csv -w 1 --format json", a=text).model["windows"]) == 2


def test_each_file_settles_its_own_order_of_day_and_month(logerr):
    files = {
        name: f"date,actual,forecast\n{sure},1,2\n{doubtful},1,2\n"
        for name, sure, doubtful in (
            ("a", "13/01/2026", "02/01/2026"),
            ("b", "01/13/2026", "01/02/2026"),
        )
    }
    windows = logerr("rolling a.csv b.csv -w 1 --format json", **files).model["windows"]
    assert [(w["time"], w["n"]) for w in windows] == [
        (str(date(2026, 1, day)), 2) for day in (2, 13)
    ]


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        (
            'p,actual,forecast\n"1,200.5",10,12\n900,20,15\n',
            ("p > 1,000", "p = 1200.5", "p != 900"),
        ),
        ("p;actual;forecast\n1.200;10;12\n2,5;20;15\n", ("p > 1.000", "p = 1200", "p > 2,5")),
    ],
)
def test_where_reads_numbers_as_the_column_does(logerr, text, conditions):
    for condition in conditions:
        model = logerr(f"score a.csv --where '{condition}' --format json", a=text).model
        assert_figures(model["overall"], PAIRS[:1])


def test_where_on_narrow_floats_and_on_a_file_without_the_column(logerr):
    FRAME.with_columns(p=pl.Series([0.1, 0.7], dtype=pl.Float32)).write_parquet("a.parquet")
    for condition in ("p = 0.1", "p <= 0.1", "p < 0.7"):
        assert (
            logerr(f"score a.parquet --where '{condition}' --format json").model["overall"]["n"]
            == 1
        )
    FRAME.write_csv("b.csv")
    logerr("score a.parquet b.csv --where 'p = 0.1'").fails(2, "b.csv")


def test_lines_that_are_not_rows_are_named(logerr):
    text = "k,actual,forecast\n,EA,EA\na,10,12\nk,actual,forecast\nb,20,15\n\nSource: SAP\n"
    outcome = logerr("score a.csv --format json", a=text)
    assert_figures(outcome.model["overall"], PAIRS)
    assert all(
        words in outcome.err for words in ("units on line 2", "a.csv, line 4", "a.csv, line 7")
    )
    Path("a.csv").write_text("1,2026-01-01,10,12\n2,2026-01-02,20,15\n")
    logerr("score a.csv -a 10 -f 12").fails(3, "column names")
