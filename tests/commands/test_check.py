import json
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from conftest import ROOT

OLD = "region,actual,forecast\nn,1,3\ns,1,3\n"  # RMSLE is ln 2 = 0.693147...
WORSE = "region,actual,forecast\nn,1,3\ns,1,3.2\n"  # by 3.6% overall and 7.0% in s


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--max-rmsle 0.69315", 0),
        ("--max-rmsle 0.69314", 1),
        ("--max-rmsle 0", 1),
        ("--require 'over_share >= 100%'", 0),
        ("--require 'over_share > 100%'", 1),
        ("--require 'n == 2' --require 'wape != 1'", 0),
        ("--require 'under_rmsle != 1'", 1),
        ("-b region --require-each 'error_share < 0.5'", 1),
        ("-b region --require-each 'rmsle < 0.1' --min-rows 2", 1),
        ("", 2),
        ("--require 'rmsl < 1'", 2),
        ("--require 'rmsle => 1'", 2),
        ("--require 'rmsle < nan'", 2),
        ("--require 'error_share < 1'", 2),
        ("--require-each 'rmsle < 1'", 2),
        ("--max-rmsle 1 --tolerance 2%", 2),
    ],
)
def test_rules(logerr, options, code):
    assert logerr(f"check a.csv {options}", a=OLD).code == code


def test_the_gap_is_visible_and_failures_come_first(logerr):
    lines = logerr("check a.csv --require 'n > 0' --max-rmsle 0.6931471", a=OLD).out.splitlines()
    assert lines[4].split()[:4] == ["FAIL", "rmsle", "<=", "0.6931471"]
    assert lines[4].split()[-2:] == ["0.6931472", "0.6931471"]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("m,k,actual,forecast\na,1,1,1\na,2,5,\n", ""),
        ("m,k,actual,forecast\na,1,1,1\na,2,5,-1\n", "--negative drop"),
        ("m,k,actual,forecast\na,1,1,1\na,2,5,5\nb,1,1,1\n", "--model m"),
        ("m,k,actual,forecast\na,1,1,1\na,2,5,5\nb,1,1,1\nb,1,1,1\n", "--model m"),
        ("m,k,actual,forecast\na,1,1,1\nb,1,1,\n", "--model m"),
        ("m,k,actual,forecast\na,1,1,1\na,2,5,5\nb,1,1,1\n", "--model m --sum-by m"),
        ("time,actual,forecast\n1,1,1\n2,5,\n", "--window 1"),
        ("m,k,actual,forecast\na,1,1,1\na,2,5,5\nb,1,1,1\nb,2,,5\n", "--model m --id k"),
        ("k,quantile,actual,forecast\n1,0.5,1,1\n1,0.9,1,2\n2,0.5,5,\n2,0.9,5,6\n", ""),
    ],
)
def test_no_model_passes_by_dodging_hard_rows(logerr, rows, options):
    results = logerr(f"check a.csv --max-rmsle 9 {options} --format json", a=rows).json["results"]
    assert "coverage >= 1" in [result["rule"] for result in results if not result["passed"]]


def test_rows_without_a_model_or_an_actual_cost_no_coverage(logerr):
    rows = "m,k,actual,forecast\na,1,1,1\nb,1,1,2\nNA,0,4,NA\na,2,,3\n"
    assert logerr("check a.csv --max-rmsle 9 --model m", a=rows).code == 0


def test_a_group_cannot_shrink_out_of_a_rule(logerr):
    rows = "g,actual,forecast\na,1,9\na,1,\n"
    rules = "--require 'coverage > 0' --require-each 'rmsle < 1' --min-rows 2"
    assert logerr(f"check a.csv -b g {rules}", a=rows).code == 1


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("window", ["5", "9d"])
def test_the_latest_window(logerr, window):
    rules = "-b region --max-rmsle 9 --require-each 'rmsle < 9'"
    results = logerr(f"check demand.csv -w {window} {rules} --format json").json["results"]
    found = {str(r["key"] or {}): r["value"] for r in results if "rmsle" in r["rule"]}
    windows = (
        w
        for by in ("", "-b region")
        for w in logerr(f"rolling demand.csv -w {window} {by} --format json").model["windows"]
    )
    assert found == pytest.approx({str(w["key"]): w["rmsle"] for w in windows}, rel=1e-12)


@pytest.mark.parametrize(
    ("rows", "options", "code"),
    [
        (OLD, "", 0),
        (WORSE, "", 1),
        (WORSE, "--tolerance 3.5%", 1),
        (WORSE, "--tolerance 3.6%", 0),
        (WORSE, "--tolerance 0.024", 1),
        (WORSE, "--tolerance 0.025", 0),
        (WORSE, "--tolerance 9% --group-tolerance 7%", 1),
        (WORSE, "--tolerance 9% --group-tolerance 7.1%", 0),
        (WORSE, "--tolerance 9% --group-tolerance 0 --min-rows 2", 1),
        ("region,actual,forecast\nn,1,1\n", "", 1),
        ("region,actual,forecast\nn,1,1\ns,2,2\n", "", 1),
        ("region,actual,forecast\nn,1,1\n", "--new-data", 0),
        ("region,actual,yhat\nn,1,1\ns,1,1\n", "", 1),
        (OLD.upper(), "", 0),
        (OLD, "--offset 2", 2),
        (OLD, "--near-zero 2", 2),
        (OLD, "--missing zero", 2),
        (OLD, "--negative-actual clip", 2),
        (OLD, "--sum-by region", 2),
        (OLD, "--weight actual", 2),
        (OLD, "--tolerance -1", 2),
        (OLD, "-b :file --group-tolerance 1%", 2),
    ],
)
def test_the_stored_version_1_baseline(logerr, rows, options, code):
    shutil.copy(ROOT / "tests/fixtures/baseline-v1.json", "base.json")
    outcome = logerr(f"check a.csv -b region --baseline base.json {options}", a=rows)
    assert outcome.code == code, outcome.out + outcome.err


def test_groups_that_came_or_went_are_listed(logerr):
    logerr("score a.csv -b region -o base.json", a=OLD)
    notes = logerr(
        "check a.csv -b region --baseline base.json --format json", a=OLD.replace("s,", "w,")
    ).notes
    assert "region=w" in notes["new_groups"]
    assert "region=s" in notes["vanished_groups"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"command": "rolling"}, "not the JSON"),
        ({"models": []}, "not the JSON"),
    ],
)
def test_baselines_that_are_refused(logerr, change, words):
    baseline = logerr("score a.csv --format json", a=OLD).json
    Path("base.json").write_text(json.dumps(baseline | change))
    logerr("check a.csv --baseline base.json").fails(2, words)


HOSTILE = 'g,actual,forecast\n"x\n::set-output a%0A ##[error] <b>\x01",1,9\n'
HOSTILE += "::stop-commands::x,1,9\n,1,9\nNone,1,1\n"


def test_junit(logerr):
    assert (
        logerr("check a.csv -b g --require-each 'rmsle < 1' --junit out.xml", a=HOSTILE).code == 1
    )
    suite = ET.parse("out.xml").getroot().find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("5", "3")
    assert len({case.get("name") for case in suite.iter("testcase")}) == 5
    assert all(
        "1.609" in failure.get("message") and failure.text for failure in suite.iter("failure")
    )


def test_github(logerr, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text("earlier\n")
    command = "check a.csv -b g --require-each 'rmsle < 1' --github"
    outcome = logerr(command, a=HOSTILE)
    commands = [line for line in outcome.out.splitlines() if line.lstrip().startswith("::")]
    assert [line[:28] for line in commands] == ["::error title=logerr check::"] * 3
    assert "%250A" in outcome.out and "##[" not in outcome.out
    summary = Path("summary.md").read_text()
    assert summary.startswith("earlier\n") and "FAIL" in summary and "<b>" not in summary
    outcome = logerr(f"{command} --format json")
    assert outcome.json["passed"] is False and "##[" not in outcome.out
    assert outcome.err.count("::error title") == 3


def test_github_limits(logerr, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    rows = "g,actual,forecast\n" + "".join(f"{i}{'x' * 4000},1,{i + 9}\n" for i in range(600))
    outcome = logerr("check a.csv -b g --require-each 'rmsle < 1' --github -o out.json", a=rows)
    assert outcome.out.count("::error") == 10
    assert "g=599x" in outcome.out.splitlines()[0]
    assert 1000 < Path("summary.md").stat().st_size < 1 << 20


def test_config(logerr, folder, monkeypatch):
    Path("logerr.toml").write_text(
        'truth = "t.csv"\nactual = "sales"\nmax_rmsle = 0.1\n[rolling]\nwindow = 2\n'
    )
    Path("t.csv").write_text("id,sales\n1,1\n")
    (folder / "deep").mkdir()
    monkeypatch.chdir("deep")
    outcome = logerr("check a.csv", a="id,forecast\n1,3\n")
    assert outcome.code == 1 and "options from ../logerr.toml" in outcome.out.lower()
    assert logerr("check a.csv --max-rmsle 1").code == 0
    assert logerr("rolling a.csv --format json").json["settings"]["window"] == "2"
    Path("pyproject.toml").write_text("[tool.logerr]\noffset = 5\nactual = 'id'\n")
    assert logerr("score a.csv --format json").json["settings"]["offset"] == 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("max-rmlse = 1", "'max-rmsle'"),
        ("[chek]\nmax-rmsle = 1", "'chek'"),
        ("[score]\nmax-rmsle = 1", "unknown key"),
        ("max-rmsle = true", "takes a number"),
        ("max-rmsle = 1\nmax_rmsle = 2", "twice"),
        ("new-data = 'no'", "true or false"),
        ("max-rmsle 1", "not valid TOML"),
        ("#" * 2_000_000, "limit"),
    ],
    ids=range(8),
)
def test_configs_that_are_refused(logerr, text, words):
    Path("logerr.toml").write_text(text)
    logerr("check demand.csv --max-rmsle 9").fails(2, words)


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "code"),
    [
        ("unique_id,ds,y,a,b\nx,1,5,5,inf\n", "", "", 3),
        (
            "k,date,cutoff,forecast\na,2026-01-02,2026-01-01,5\n",
            "k,date,actual\na,2026-01-02,5\nb,2026-01-02,5\n",
            "--truth t.csv --where :horizon=1",
            1,
        ),
        ("id,d1\na,5\n", "id,d1,d2,d3\na,5,6,7\n", "--truth t.csv --wide", 1),
        ("m,quantile,actual,forecast\na,0.1,5,4\na,0.5,5,5\nb,0.1,5,99\n", "", "--model m", 3),
        ("actual,forecast\n5,5\n", "actual,forecast\n", "t.csv --model :file", 3),
    ],
)
def test_nothing_vanishes_from_a_gate(logerr, ours, theirs, options, code):
    assert logerr(f"check a.csv {options} --max-rmsle 0.1", a=ours, t=theirs).code == code


def test_a_rule_that_judges_nothing_fails(logerr):
    outcome = logerr("check a.csv -b region --require-each 'coverage > 0' --min-rows 9", a=OLD)
    assert outcome.code == 1 and "no group has 9 rows" in outcome.out


def test_a_total_may_differ_by_rounding_and_a_perfect_score_holds(logerr):
    logerr("score a.csv -o base.json", a="actual,forecast\n0.1,0.1\n0.2,0.2\n")
    same = "actual,forecast\n0.15,0.15\n0.15,0.15\n"  # 0.1 + 0.2 is not the float 0.3
    assert logerr("check a.csv --baseline base.json", a=same).code == 0


def test_a_baseline_with_other_groups_still_holds_overall(logerr):
    logerr("score a.csv -o base.json", a=OLD)
    outcome = logerr("check a.csv -b region --baseline base.json --format json")
    assert (outcome.code, outcome.notes.get("new_groups")) == (0, None)


def test_the_widest_miss_for_its_limit_comes_first(logerr):
    rules = "--require 'n > 1000' --require 'mae < 0.5' --require 'wape < 190%'"
    results = logerr(f"check a.csv {rules} --format json", a=OLD).json["results"]
    assert [result["rule"] for result in results[:3]] == ["mae < 0.5", "n > 1000", "wape < 1.9"]
