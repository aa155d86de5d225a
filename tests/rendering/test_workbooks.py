"""Workbooks, read back by another library and held against each command's JSON."""

import os
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import polars as pl
import pytest

import logerr_cli
from logerr_cli.spec import limits

# openpyxl reads data bars, but not the part that makes them solid.
pytestmark = pytest.mark.filterwarnings("ignore:.*extension is not supported")
BOTH = "demand.csv -f forecast -f candidate"
FIGURES = {
    "Actual": "actual_total",
    "Forecast": "forecast_total",
    "RMSLE": "rmsle",
    "MSLE": "msle",
    "WAPE": "wape",
    "MAE": "mae",
    "Bias": "volume_bias",
    "Forecasts too low": "under_share",
    "Forecasts too high": "over_share",
    "Error from too low": "under_error_share",
    "Actuals near zero": "near_zero_share",
    "Rows": "n",
    "Coverage": "coverage",
    "Share of error": "error_share",
    "Share of miss": "miss_share",
}


@pytest.fixture
def workbook(logerr):
    def make(arguments, **files):
        outcome = logerr(f"{arguments} -o out.xlsx", **files)
        assert outcome.code in (0, 1), outcome.err
        return openpyxl.load_workbook("out.xlsx")

    return make


@pytest.fixture
def models(logerr):
    return lambda arguments: logerr(f"{arguments} --format json").json["models"]


def rows_and_totals(sheet):
    """Dictionaries by heading. An empty row parts the two."""
    headings, *rows = sheet.values
    gap = next((n for n, row in enumerate(rows) if set(row) == {None}), len(rows))
    records = [dict(zip(headings, row, strict=True)) for row in rows]
    return records[:gap], records[gap + 1 :]


def assert_figures(row, figures):
    shown = {FIGURES[h]: value for h, value in row.items() if FIGURES.get(h) in figures}
    assert len(shown) >= 7
    assert shown == pytest.approx({name: figures[name] for name in shown})


def assert_groups(sheet, models):
    rows, totals = rows_and_totals(sheet)
    by = list(models[0]["groups"][0]["key"])
    found = {(row["Model"], *(row[name] for name in by)): row for row in rows}
    assert len(rows) == sum(len(model["groups"]) for model in models)
    for model in models:
        for group in model["groups"]:
            assert_figures(found[model["model"], *group["key"].values()], group)
        (total,) = (row for row in totals if row["Model"] == model["model"])
        assert total[by[0]] == "All"
        assert_figures(total, model["overall"])


def day(cell):
    return cell.date().isoformat()


def text_of(sheet):
    return " ".join(value for row in sheet.values for value in row if isinstance(value, str))


@pytest.mark.parametrize(
    ("command", "sheets"),
    [
        ("score -b item", ["By item", "Models", "Notes"]),
        ("score", ["Models", "Notes"]),
        ("rolling -w 7", ["Windows", "Models", "Notes"]),
        ("changes -w 7 -b item", ["Changes", "Models", "Notes"]),
        ("history", ["Steps", "Models", "Notes"]),
        ("compare -b region", ["By region", "Models", "Notes"]),
        ("check --max-rmsle 0.1", ["Checks", "Models", "Notes"]),
        ("diagnose", ["By size", "Worst rows", "Models", "Notes"]),
        ("report -b :week", ["Summary", "By week", "Trend", "Models"]),
    ],
)
def test_every_command_writes_tables_for_people(workbook, command, sheets):
    book = workbook(f"{command} {BOTH}")
    assert book.sheetnames == sheets
    for sheet in (book[name] for name in sheets if name not in ("Notes", "Summary")):
        rows, _ = rows_and_totals(sheet)
        assert not any("_" in heading for heading in rows[0])
        assert sheet.freeze_panes[1:] == "2"
        assert sheet.auto_filter.ref == f"A1:{sheet.cell(1 + len(rows), len(rows[0])).coordinate}"
        numbers = [cell for row in sheet for cell in row if isinstance(cell.value, float)]
        assert "General" not in {cell.number_format for cell in numbers}
        rules = {rule.type for cells in sheet.conditional_formatting for rule in cells.rules}
        assert "dataBar" in rules or sheet.title in ("Checks", "Trend")


@pytest.mark.parametrize("command", ["score", "compare", "score --metric wape"])
def test_groups_and_their_total(workbook, models, command):
    arguments = f"{command} {BOTH} -b region -b item"
    assert_groups(workbook(arguments)["By region and item"], models(arguments))


def test_a_total_under_some_of_the_groups_says_so(workbook, models):
    book = workbook("score demand.csv -b item --top 3")
    rows, (total,) = rows_and_totals(book["By item"])
    assert len(rows) == 3
    assert_figures(total, models("score demand.csv")[0]["overall"])
    assert "Not every group is listed" in text_of(book["Notes"])


def test_a_comparison(workbook, models):
    arguments = f"compare {BOTH} -b item --metric wape"
    book, (best, _) = workbook(arguments), models(arguments)
    (first, second), _ = rows_and_totals(book["Models"])
    versus = best["versus"]
    assert first["Change in WAPE against forecast"] == pytest.approx(versus["change"])
    assert first["p-value against forecast"] == pytest.approx(versus["p_value"])
    assert [row["Verdict against forecast"] for row in (first, second)] == [versus["verdict"], None]
    rows, (total, _) = rows_and_totals(book["By item"])
    effects = [row["Effect on WAPE"] for row in rows if row["Model"] == best["model"]]
    assert sum(effects) == pytest.approx(total["Effect on WAPE"])
    assert total["Effect on WAPE"] == pytest.approx(first["WAPE"] - second["WAPE"])


def test_windows(workbook, models):
    arguments = "rolling demand.csv -w 7 -b region --metric wape"
    rows, (total,) = rows_and_totals(workbook(arguments)["Windows"])
    (model,) = models(arguments)
    for row, window in zip(rows, model["windows"], strict=True):
        assert (row["region"], day(row["Window ending"])) == (
            window["key"]["region"],
            window["time"],
        )
        assert (row["Full window"] == "yes") == window["complete"]
        assert_figures(row, window)
    assert_figures(total, model["overall"])


def test_steps(workbook, models):
    rows, (total,) = rows_and_totals(workbook("history demand.csv")["Steps"])
    steps = models("history demand.csv")[0]["steps"]
    assert [day(row["Time"]) for row in rows] == [step["time"] for step in steps]
    for name in ("Actual", "Forecast"):
        assert [row[name] for row in rows] == pytest.approx([step[name.lower()] for step in steps])
        assert total[name] == pytest.approx(sum(row[name] for row in rows))


def test_changes(workbook, models):
    arguments = "changes demand.csv -w 7 -b item --end worst"
    rows, (total,) = rows_and_totals(workbook(arguments)["Changes"])
    (model,) = models(arguments)
    for row, group in zip(rows, model["groups"], strict=True):
        assert row["item"] == group["key"]["item"]
        assert row["Effect on MSLE"] == pytest.approx(group["contribution"])
        for side in ("before", "after"):
            assert row[f"RMSLE {side}"] == pytest.approx(group[side]["rmsle"])
    assert total["Effect on MSLE"] == pytest.approx(
        model["after"]["msle"] - model["before"]["msle"]
    )
    assert day(total["After: start"]) == model["after"]["start"]


def test_checks_have_their_units_and_their_window(logerr, workbook):
    arguments = "check demand.csv -w 7 -b item --max-rmsle 0.3 --require-each 'wape < 30%'"
    book, verdicts = workbook(arguments), logerr(f"{arguments} --format json").json["results"]
    rows, _ = rows_and_totals(book["Checks"])
    values = [row[list(rows[0]).index("Value")] for row in book["Checks"].iter_rows(min_row=2)]
    for row, cell, verdict in zip(rows, values, verdicts, strict=True):
        assert (row["Outcome"] == "pass", row["Rule"]) == (verdict["passed"], verdict["rule"])
        assert row["item"] == (verdict["key"] or {"item": "All"})["item"]
        assert [row["Value"], row["Limit"]] == pytest.approx([verdict["value"], verdict["limit"]])
        assert ("%" in cell.number_format) == (verdict["figure"] in ("wape", "coverage"))
        assert day(row["Judged from"]) == verdict["window"]["start"]
    failed = sum(not verdict["passed"] for verdict in verdicts)
    assert book["Notes"]["A1"].value == f"FAILED: {failed} of {len(verdicts)} checks."


@pytest.mark.parametrize("metric", ["rmsle", "mae"])
def test_a_diagnosis(workbook, models, metric):
    arguments = f"diagnose demand.csv --metric {metric}"
    book, (model,) = workbook(arguments), models(arguments)
    for row, band in zip(rows_and_totals(book["By size"])[0], model["bands"], strict=True):
        assert row["Size of actual"] == band["band"]
        assert_figures(row, band)
    worst = [(row["Line"], row["Actual"]) for row in rows_and_totals(book["Worst rows"])[0]]
    assert worst == [(row["line"], row["actual"]) for row in model["worst_rows"]]


def test_an_explanation(logerr, workbook):
    (row,), _ = rows_and_totals(workbook("explain 100 50").active)
    figures = logerr("explain 100 50 --format json").json
    assert list(row.values()) == pytest.approx([100, 50, 1, *figures.values()])


def test_a_report(workbook, models):
    book = workbook(f"report {BOTH} -b region -b item")
    assert book["Summary"]["A1"].value.startswith("“candidate” is the best of 2 models")
    for by in ("region", "item", "region and item"):
        assert_groups(book[f"By {by}"], models(f"score {BOTH} -b {by.replace('and', '-b')}"))
    rows, _ = rows_and_totals(book["Trend"])
    for model in models(f"rolling {BOTH} -w 7"):
        shown = {day(row["Window ending"]): row[f"RMSLE of {model['model']}"] for row in rows}
        assert shown == pytest.approx(
            {w["time"]: w["rmsle"] for w in model["windows"] if w["complete"]}
        )
    with ZipFile("out.xlsx") as archive:
        chart = archive.read("xl/charts/chart1.xml").decode()
    assert "<c:lineChart>" in chart
    assert all(f"Trend!${letter}$2:${letter}${1 + len(rows)}" in chart for letter in "ABC")


def test_a_report_names_no_folder(workbook, folder):
    (runs := folder / "private").mkdir()
    for name in ("forecast", "candidate"):
        rows = pl.read_csv("demand.csv").select("date", "item", "region", "actual", forecast=name)
        rows.write_csv(runs / f"{name}.csv")
    text = " ".join(map(text_of, workbook(f"report {runs} --model :file -b item")))
    assert "candidate.csv" in text
    assert "private" not in text


def test_hours_stay_apart_in_cells_and_in_the_chart(workbook):
    rows = "".join(f"2026-01-05 0{hour}:30,{hour},3\n" for hour in range(4))
    cell = workbook("report a.csv", a="time,actual,forecast\n" + rows)["Trend"]["A3"]
    assert (cell.value, "hh:mm" in cell.number_format) == (datetime(2026, 1, 5, 1, 30), True)
    with ZipFile("out.xlsx") as archive:
        assert b"<c:dateAx>" not in archive.read("xl/charts/chart1.xml")


@pytest.mark.parametrize("command", ["score", "rolling -w 1", "history", "report"])
def test_labels_stay_text(workbook, command):
    labels = ["=1+1", "{=A1}", "@SUM(A1)", "-3", "<r><t>x</t></r>", "https://example.com", "007"]
    rows = pl.DataFrame({"=key": [*labels, None]}).with_columns(step=1, actual=1)
    rows.with_columns(pl.lit(2).alias("=2+2"), other=3).write_csv("a.csv")
    book = workbook(f"{command} a.csv -b =key -f =2+2 -f other" + " -t step" * (command != "score"))
    sheet = book["By =key"] if command == "report" else book.worksheets[0]
    rows, _ = rows_and_totals(sheet)
    assert {row["=key"] for row in rows} == {*labels, "(empty)"}
    assert {row["Model"] for row in rows} == {"=2+2", "other"}
    cells = [cell for each in book for row in each for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert all(cell.quotePrefix for cell in cells if cell.value == "=1+1")


def test_sheet_names_that_excel_would_refuse(workbook):
    keys = [f"a/very[long]name*of?a'column{'x' * 20}{number}" for number in (1, 2)]
    rows = f"{','.join(keys)},actual,forecast\na,b,1,2\n"
    names = workbook(f'report a.csv -b "{keys[0]}" -b "{keys[1]}"', a=rows).sheetnames
    assert len({name for name in names if name.startswith("By ") and len(name) <= 31}) == 3


def test_a_small_number_beside_large_ones_keeps_its_decimals(workbook):
    sheet = workbook("score a.csv -b item", a="item,actual,forecast\na,5000,9\nb,0.4,0.3\n")[
        "By item"
    ]
    formats = {cell.value: cell.number_format for cell in sheet["C"]}
    assert (formats[5000], formats[0.4]) == ("#,##0", "#,##0.00")


def test_the_last_row_that_fits_and_the_first_that_does_not(logerr, workbook, monkeypatch):
    needed = workbook("history demand.csv")["Steps"].max_row
    monkeypatch.setattr(limits, "SHEET_ROWS", needed)
    assert workbook("history demand.csv")["Steps"].max_row == needed
    before = Path("out.xlsx").read_bytes()
    monkeypatch.setattr(limits, "SHEET_ROWS", needed - 1)
    logerr("history demand.csv -o out.xlsx").fails(2, "Steps", f"{needed - 1} rows", "CSV")
    assert Path("out.xlsx").read_bytes() == before
    assert sorted(os.listdir()) == ["demand.csv", "out.xlsx"]


@pytest.mark.parametrize("command", ["score", "report"])
def test_a_label_too_long_for_a_cell_leaves_the_old_file(logerr, command):
    Path("out.xlsx").write_text("old")
    rows = f"item,actual,forecast\n{'x' * (limits.CELL_CHARACTERS + 1)},1,2\n"
    logerr(f"{command} a.csv -b item -o out.xlsx", a=rows).fails(2, "characters")
    assert Path("out.xlsx").read_text() == "old"


def test_from_python(models):
    Path("out.xlsx").write_bytes(logerr_cli.score("demand.csv").to_xlsx())
    (row,), _ = rows_and_totals(openpyxl.load_workbook("out.xlsx")["Models"])
    assert_figures(row, models("score demand.csv")[0]["overall"])
