"""No label may become a formula in a spreadsheet, or a command in a CI log."""

import csv
import io
import re
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import polars as pl
import pytest

from logerr_cli.cli import streams

FULL_WIDTH = [chr(0xFEE0 + ord(sign)) for sign in "=+-@"]
FORMULAS = ["=1+1", " @SUM(1)", "a;=2+2", "b; -2+3", "c\t+1+1", "d\n=3", 'e;"=4']
COMMANDS = ["::error::a", " ::warning::b", "c\n::error::d", "e\r::error::f"]
COMMANDS += ["g ##[error]h", "##vso[task.complete]"]
RUNS = ["score", "rolling -w 1", "changes -w 1", "history", "diagnose", "compare"]
RUNS += ["check --require-each n<0"]


def write(labels, name="a.csv"):
    """Each label is a group, and a column of forecasts."""
    rows = pl.DataFrame({labels[0] + "k": labels}).join(
        pl.DataFrame({"date": [date(2026, 1, 1), date(2026, 1, 2)], "actual": 5}), how="cross"
    )
    rows.with_columns(**{label: 9 + i for i, label in enumerate(labels)}).write_csv(name)
    return f"'{name}' -b '{labels[0]}k' " + " ".join(f"'--forecast={label}'" for label in labels)


def obeyed(log):
    """The lines that GitHub's or Azure's runner would take for commands."""
    return [line for line in re.split("[\r\n]", log) if re.search(r"^\s*::|##(vso)?\[", line)]


@pytest.mark.parametrize("run", RUNS)
def test_no_cell_of_a_csv_starts_a_formula(logerr, run):
    assert logerr(f"{run} {write(FORMULAS)} -o out.csv").code in (0, 1)
    text = Path("out.csv").read_text("utf-8")
    assert "a;'=2+2" in text
    for separator in ",;\t":  # a spreadsheet splits at its own language's
        for cell in (
            cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row
        ):
            if cell.lstrip(' "').startswith(tuple("=+-@")):
                assert re.fullmatch(r"-[\d.]+(e-?\d+)?", cell)


@pytest.mark.parametrize("sign", FULL_WIDTH)
def test_a_full_width_sign_starts_no_formula(logerr, sign):
    """Spreadsheets in East Asian languages take it for the narrow one."""
    out = logerr(f"score {write([f'{sign}A1', f'a;{sign}A1'])} --format csv").out
    models = {row["model"] for row in csv.DictReader(io.StringIO(out))}
    assert models == {f"'{sign}A1", f"a;'{sign}A1"}


@pytest.mark.filterwarnings("ignore:.*extension is not supported")
@pytest.mark.parametrize("run", ["score", "history", "report"])
def test_no_cell_of_a_workbook_is_a_formula(logerr, run):
    assert logerr(f"{run} {write(FORMULAS)} -o out.xlsx").code == 0
    cells = [cell for sheet in openpyxl.load_workbook("out.xlsx") for row in sheet for cell in row]
    assert "=1+1" in [cell.value for cell in cells]
    assert [cell.value for cell in cells if cell.data_type == "f"] == []


@pytest.mark.parametrize("style", ["table", "json", "csv", "markdown", "metrics"])
@pytest.mark.parametrize("run", [*RUNS, "score --dry-run"])
def test_no_label_commands_a_ci_runner(logerr, run, style):
    outcome = logerr(f"{run} {write(COMMANDS, '::error::##[error].csv')} --format {style}")
    assert outcome.code in (0, 1) and "error" in outcome.out
    assert obeyed(outcome.out) == obeyed(outcome.err) == []


def test_json_keeps_the_label_that_it_hides_from_the_runner(logerr):
    groups = logerr(f"score {write(COMMANDS)} --format json").model["groups"]
    assert "g ##[error]h" in [label for group in groups for label in group["key"].values()]


@pytest.mark.parametrize("option", ["-a '::error::ak'", "-a nothing", "--where '##[error]=1'"])
def test_no_error_commands_a_ci_runner(logerr, option):
    outcome = logerr(f"score {write(COMMANDS, '##[error].csv')} {option}")
    assert outcome.code in (2, 3) and "[error]" in outcome.err
    assert obeyed(outcome.err) == []


def test_bars_in_plain_marks_spell_no_command():
    """Without UTF-8, as in a pipe on Windows, two of the bars' marks are `:` and `#`."""
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252")
    ours = "::error title=logerr check::"
    text = streams.encoded(f"░░error░░a\nb ██[error]\n{ours}██[error]\n", pipe).decode()
    assert obeyed(text) == [ours + r"##\[error]"]


def test_junit_on_standard_output_holds_no_command(logerr):
    rows = "k,actual,forecast\n##[error]x,1,9\n"
    out = logerr(
        "check a.csv -b k --require-each 'rmsle<0.1' --junit - -o t.txt --format table", a=rows
    ).out
    assert "##[" not in out
    assert "##[error]x" in ElementTree.fromstring(out).find(".//failure").text
