from pathlib import Path

import pytest

FILES = {
    "a": "Plan\nsku;date;forecast;note\n01;31.01.2026;1,5;x\n02;31.01.2026;-2;y\n",
    "t": "sku,date,actual\n01,2026-01-31,4\n",
}


def test_it_shows_each_columns_part_and_the_first_rows(logerr):
    found = logerr("score a.csv --truth t.csv --where note=x --dry-run --format json", **FILES).json
    assert {(c["input"], c["name"]): c["part"] for c in found["columns"]} == {
        ("a.csv", "sku"): "pairs the files",
        ("a.csv", "date"): "pairs the files, time",
        ("a.csv", "forecast"): "forecast",
        ("a.csv", "note"): "filter",
        ("t.csv", "sku"): "pairs the files",
        ("t.csv", "date"): "pairs the files, time",
        ("t.csv", "actual"): "actual",
    }
    assert "semicolons, decimal commas, header on line 2" in found["inputs"][0]["read_as"]
    (row,) = found["first_rows"]
    assert (row["line"], row["key"]["sku"], row["actual"], row["forecast"]) == (3, "01", 4, 1.5)


@pytest.mark.parametrize(
    "command",
    ["score", "rolling -w 7", "compare -f forecast -f candidate", "diagnose", "report"],
)
def test_every_command_takes_it_and_leaves_its_output_alone(logerr, command):
    Path("out.json").write_text("old")
    outcome = logerr(f"{command} demand.csv -b region --dry-run -o out.json")
    assert outcome.code == 0 and "Nothing was scored" in outcome.out and "RMSLE" not in outcome.out
    assert Path("out.json").read_text() == "old"


@pytest.mark.parametrize(
    "gate", ["check --max-rmsle 9", "compare -f forecast -f candidate --tolerance 1%"]
)
def test_no_gate_passes_by_it(logerr, gate):
    logerr(f"{gate} demand.csv --dry-run").fails(2, "--dry-run")
