import json
import random
import re
import subprocess

import polars as pl
import pytest
from conftest import COMMAND
from oracle import assert_figures

from logerr_cli.spec import limits

HEADER = "region,item,actual,forecast\n"
NORTH, SOUTH = "N,a,10,12\nN,b,20,15\n", "S,c,5,9\nS,d,7,3\n"
PAIRS = [(10, 12), (20, 15), (5, 9), (7, 3)]


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        (f"Total,,42,39\n{NORTH}{SOUTH}", "2"),
        (f"{NORTH}N Total,,30,27\n{SOUTH}S Total,,12,12\nGrand Total,,42,39\n", "4, 7, 8"),
        (f"{NORTH}Total,,30,27\n{SOUTH}Total,,12,12\nTotal,,42,39\n", "4, 7, 8"),
        (f",,42,39\nN,,30,27\n{NORTH}S,,12,12\n{SOUTH}", "2, 3, 6"),
        (f"{NORTH}{SOUTH}S,Ergebnis,12,12\nN,Ergebnis,30,27\n", "6, 7"),
        (f"{NORTH}{SOUTH}Total général,,43,38\nMoyenne,,11,10\n", "6, 7"),
        (f"{NORTH}{SOUTH}All,,10.5,9.75\n", "6"),
        (f"{NORTH}{SOUTH},,10.5,9.75\n", "6"),
        (f"{NORTH}{SOUTH}Итого,,42,\n", "6"),
        (f"{NORTH}{SOUTH}N Total,,30,27\nS Total,,12,12\nGrand Total,,42,39\n", "6, 7, 8"),
        *(
            (f"{NORTH}{SOUTH}{label},,42,39\n", "6")
            for label in (
                "All Items",
                "*",
                "TTL",
                "Σ",
                "Eindtotaal",
                "Suma końcowa",
                "Общий итог",
                "総計",
            )
        ),
    ],
)
def test_totals_are_left_out_and_named_in_any_format(logerr, rows, lines):
    outcome = logerr("score a.csv --format json", a=HEADER + rows)
    assert_figures(outcome.model["overall"], PAIRS)
    assert f"a.csv, line {lines}." in outcome.notes["total_row"]
    assert outcome.model["rows"]["filtered"] == lines.count(",") + 1
    frame = pl.read_csv("a.csv")
    for write in (frame.write_parquet, frame.write_ndjson, frame.write_ipc, frame.write_excel):
        with open("copy", "wb") as file:
            write(file)
        assert_figures(logerr("score copy --format json").model["overall"], PAIRS)
    assert logerr("score a.csv --keep-totals --format json").model["rows"]["filtered"] == 0


@pytest.mark.parametrize(
    "rows",
    [
        "N,a,5,5\nN,b,5,5\n,,5,5\n",  # every row is the mean of equal ones
        "N,a,0,0\nN,b,0,0\nN,Total care,0,0\n",
        "N,a,1,2\nN,Total care,1,2\n",
        "N,a,1,1\nN,b,1,2\nN,Total,2,3\n" + "".join(f"{r},a,9,9\n{r},Total,1,2\n" for r in "SEW"),
    ],
)
def test_rows_that_only_look_like_totals_stay(logerr, rows):
    assert logerr("score a.csv --format json", a=HEADER + rows).model["overall"]["n"] == rows.count(
        "\n"
    )


def test_a_real_item_called_total_among_totals(logerr):
    rows = f"{NORTH}N,Total care,1,2\nN,Total N,31,29\n{SOUTH}S,Total S,12,12\nTotal,,43,41\n"
    outcome = logerr("score a.csv --format json", a=HEADER + rows)
    assert_figures(outcome.model["overall"], [*PAIRS, (1, 2)])


@pytest.mark.parametrize("write", ["write_csv", "write_parquet", "write_ndjson"])
def test_a_large_file_is_searched_when_its_end_suggests_it(logerr, monkeypatch, write):
    monkeypatch.setattr(limits, "ROWS_READ_AHEAD", 10)
    rows = [*((f"item {n}", 1, 2) for n in range(300)), ("Total", 300, 600)]
    getattr(pl.DataFrame(rows, ["item", "actual", "forecast"], orient="row"), write)("large")
    assert logerr("score large --format json").model["rows"]["filtered"] == 1


def test_totals_in_both_files_of_a_join(logerr):
    files = {"a": "k,forecast\na,12\nb,15\nTotal,27\n", "t": "k,actual\nSumme,30\na,10\nb,20\n"}
    outcome = logerr("check a.csv --truth t.csv --max-rmsle 1 --format json", **files)
    assert outcome.code == 0
    assert_figures(outcome.model["overall"], PAIRS[:2])


def test_totals_in_a_stream():
    def follow(rows):
        command = [*COMMAND, "rolling", "-", "--follow", "-w", "9"]
        return subprocess.run(command, input=HEADER + rows, capture_output=True, text=True)

    done = follow(f"{NORTH}N,Result,30,27\n{SOUTH}S,Result,12,12\nOverall Result,,42,39\n")
    assert_figures(json.loads(done.stdout.splitlines()[-1]), PAIRS, ["n", "rmsle"])
    assert "line 4, 7, 8" in done.stderr
    done = follow(f"Total,,30,27\n{NORTH}")
    assert (done.returncode, "--keep-totals" in done.stderr) == (3, True)


WORDS = (
    "a",
    "Total",
    "Sum of all",
    "Big red garden chair, 2 m",
    "Note: see tab",
    "*",
    "",
    "1) x",
    "NA",
)
VALUES = ("1", "2", "3", "0", "", "NA", "-", "2.5")


@pytest.mark.parametrize("seed", range(150))
def test_no_line_is_set_aside_unreported(logerr, seed):
    rng = random.Random(seed)
    lines = [
        f'"{rng.choice(WORDS)}",{rng.choice(VALUES)},{rng.choice(VALUES)}'
        for _ in range(rng.randint(1, 12))
    ]
    outcome = logerr("score a.csv --format json", a="\n".join(["item,actual,forecast", *lines, ""]))
    if outcome.code:
        assert outcome.code == 3
        assert "line" in outcome.err or "nothing to score" in outcome.err
        return
    said = " ".join(note["message"] for note in outcome.json["notes"])
    aside = sum(map(int, re.findall(r"Set aside (\d+)", said))) + ("units on" in said)
    assert outcome.model["rows"]["read"] + aside == sum(line != '"",,' for line in lines)
    assert outcome.model["rows"]["filtered"] == sum(map(int, re.findall(r"Left out (\d+)", said)))


def test_quarters_and_years_among_months_are_their_totals(logerr):
    rows = (
        "item,period,actual,forecast\na,Feb 2026,10,12\na,Mar 2026,20,15\na,Q1 2026,30,27\n"
        "a,Apr 2026,5,9\na,May 2026,7,3\na,Q2 2026,12,12\na,FY 2026,42,39\na,YTD,42,39\n"
    )
    assert_figures(logerr("score a.csv --format json", a=rows).model["overall"], PAIRS)


def test_quarters_alone_are_rows(logerr):
    rows = "period,actual,forecast\nQ1 2026,10,12\nQ2 2026,20,15\nQ3 2026,30,27\n"
    assert logerr("score a.csv --format json", a=rows).model["overall"]["n"] == 3


@pytest.mark.parametrize("name", ["Mean Green", "Total Care", "Colgate Total", "All Bran"])
@pytest.mark.parametrize("rate", [0.1, 0.3, 0.6])
def test_a_slow_item_is_no_total_by_chance(logerr, name, rate):
    rng = random.Random(f"{name}{rate}")
    rows = "".join(
        f"{store},{item},{int(rng.random() < rate)},{int(rng.random() < rate)}\n"
        for store in range(30)
        for item in (*"abcd", name)
    )
    assert logerr("score a.csv --format json", a=HEADER + rows).model["overall"]["n"] == 150


@pytest.mark.parametrize("above", ["", "Europe,300,320\n"])
def test_a_compact_pivot_table_is_refused(logerr, above):
    rows = "North,200,210\nchair,100,150\ntable,100,60\nSouth,100,110\nsofa,50,80\nbed,50,30\n"
    pivot = f"Row Labels,Actual,Forecast\n{above}{rows}Grand Total,300,320\n"
    logerr("score a.csv", a=pivot).fails(3, "compact form", "--keep-totals")
    assert logerr("score a.csv --keep-totals").code == 0


@pytest.mark.parametrize("month", ["", ",2026-01"])
def test_parents_below_their_children_are_refused(logerr, month):
    rows = ["A,100,120", "B,50,30", "Chairs,150,150", "C,10,20", "D,40,25", "Tables,50,45"]
    header = "Product,Actual,Forecast" + ",Month" * bool(month)
    text = "".join(f"{line}\n" for line in (header, *(row + month for row in rows)))
    logerr("score a.csv", a=text).fails(3, "above them", "line 4, 7")


def test_a_block_of_totals_has_its_label_filled_down(logerr):
    rows = (
        "item,month,actual,forecast\na,2026-01,10,12\n,2026-02,20,15\nb,2026-01,5,9\n,2026-02,7,3\n"
        "Total,2026-01,15,21\n,2026-02,27,18\n"
    )
    outcome = logerr("score a.csv --fill-down item --format json", a=rows)
    assert_figures(outcome.model["overall"], PAIRS)


@pytest.mark.parametrize("largest", [2, 10, 30])
def test_random_items_are_no_compact_pivot_table(logerr, largest):
    rng = random.Random(largest)
    for _ in range(10):
        rows = (f"i{n},{rng.randint(0, largest)},{rng.randint(0, largest)}\n" for n in range(300))
        assert logerr("score a.csv", a="item,actual,forecast\n" + "".join(rows)).code == 0


def test_a_grand_total_of_half_the_rows_shows_a_small_compact_pivot(logerr):
    rows = "North,50,60\nchair,30,45\ntable,20,15\nSouth,5,9\nbed,5,9\nGrand Total,55,69\n"
    logerr("score a.csv", a="Row Labels,Actual,Forecast\n" + rows).fails(3, "compact form")


@pytest.mark.parametrize("stored", [pl.String, pl.Int64, pl.Float64])
def test_a_blank_among_numbered_items_marks_a_subtotal(logerr, stored):
    rows = [("N", 101, 10, 12), ("N", 102, 20, 15), ("N", None, 30, 27)]
    rows += [("S", 103, 5, 9), ("S", 104, 7, 3), ("S", None, 12, 12), (None, None, 42, 39)]
    data = pl.DataFrame(rows, HEADER.strip().split(","), orient="row")
    data.cast({"item": stored}).write_parquet("a.parquet")
    data.write_csv("a.csv")
    for file in ("a.parquet", "a.csv"):
        assert_figures(logerr(f"score {file} --format json").model["overall"], PAIRS)


def test_an_ensemble_is_no_average_of_rows(logerr):
    rows = "k,model,actual,forecast\n" + "".join(
        f"{k},ets,{a},10\n{k},arima,{a},20\n{k},Average,{a},15\n" for k, a in (("x", 12), ("y", 30))
    )
    assert len(logerr("score a.csv --model model --format json", a=rows).json["models"]) == 3


@pytest.mark.parametrize("levels", ["", ",output_type_id"])
def test_a_mean_forecast_is_no_average_of_rows(logerr, levels):
    rows = [f"{k},{kind},{a},{f}" for k, (a, f) in enumerate(PAIRS) for kind in ("mean", "median")]
    text = f"k,output_type,actual,forecast{levels}\n" + "".join(
        f"{row}{levels[:1]}\n" for row in rows
    )
    assert_figures(logerr("score a.csv --format json", a=text).model["overall"], PAIRS)


@pytest.mark.parametrize(
    ("rows", "left_out"),
    [
        (
            f"N Total,,30,27\n{NORTH}S Total,,12,12\n{SOUTH}".replace("N,", "x,").replace(
                "S,", "y,"
            ),
            2,
        ),
        (f"{NORTH}{SOUTH}Total,,42,39\nMax,,20,15\n", 2),
        (f"{NORTH}{SOUTH}Total,,42,39\nTotal care,x,20,15\n", 1),
        (f"{NORTH}{SOUTH}Max,x,20,15\n", 0),
        (f"{NORTH}{SOUTH}Mean Green,,42,39\n", 0),
        (f"{NORTH}{SOUTH}Average,,12,11\n", 0),
        (f"{NORTH}N,,30,27\n{SOUTH}S,,99,99\nW,e,1,2\nW,f,3,4\nW,,77,77\n", 0),
        ("a,x,100,100\nb,x,200,200\nTotal,,301,299\n", 1),
        ("a,x,100,100\nb,x,200,200\nTotal,,303,297\n", 0),
    ],
)
def test_what_the_sums_show_to_be_a_total(logerr, rows, left_out):
    assert (
        logerr("score a.csv --format json", a=HEADER + rows).model["rows"]["filtered"] == left_out
    )


@pytest.mark.parametrize("name", ["Total Care", "All Bran"])
def test_one_number_does_not_make_an_item_a_total(logerr, name):
    truth = f"item,actual\na,10\nb,20\n{name},30\n"
    command = "score a.csv --truth t.csv --format json"
    outcome = logerr(command, a=f"item,forecast\na,12\nb,15\n{name},3\n", t=truth)
    assert_figures(outcome.model["overall"], [*PAIRS[:2], (30, 3)])
    outcome = logerr(command, a=f"item,forecast\na,12\nb,15\n{name},27\n")
    assert_figures(outcome.model["overall"], PAIRS[:2])
    one_file = f"item,actual,forecast\na,10,12\nb,20,15\n{name},30,\n"
    assert logerr("check a.csv --max-rmsle 1", a=one_file).code == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_slow_item_called_all_is_no_total(logerr, seed):
    rng = random.Random(seed)
    rows = "".join(
        f"{store},{item},{int(rng.random() < 0.3)},1\n"
        for store in range(30)
        for item in ("a", "All")
    )
    assert logerr("score a.csv --format json", a=HEADER + rows).model["overall"]["n"] == 60


def test_a_blank_remark_marks_no_subtotal(logerr):
    text = "item,actual,forecast,comment\na,10,12,late\nb,20,15,promo\nc,30,27,\n"
    assert logerr("score a.csv --format json", a=text).model["overall"]["n"] == 3


@pytest.mark.parametrize(
    "pairs",
    [
        [(a, a * 2) for a in (30, 10, 20, 90, 40, 50)],
        [(100, 90), (50, 45), (50, 45), (200, 240), (100, 120), (100, 120)],
    ],
)
def test_round_examples_are_no_compact_pivot_table(logerr, pairs):
    rows = "".join(f"i{n},{a},{f}\n" for n, (a, f) in enumerate(pairs))
    outcome = logerr("score a.csv --format json", a="item,actual,forecast\n" + rows)
    assert_figures(outcome.model["overall"], pairs)


@pytest.mark.parametrize("label", ["TOTAL_EU", "eu_total", "ALL_LOC", "EU (All)", "EU TTL", "Σ EU"])
def test_a_total_under_a_code(logerr, label):
    text = f"region,actual,forecast\nnorth,100,140\nsouth,110,60\n{label},210,200\n"
    assert logerr("score d.csv --format json", d=text).model["overall"]["n"] == 2
