import csv
import gzip
import io
import os
import random
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from oracle import assert_figures, grouped

import logerr_cli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DATES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%Y%m%d",
    "%d %b %Y",
    "%B %d, %Y",
    "%d-%b-%y",
]
DATES += ["%Y/%m/%d", "%Y-%m-%dT00:00:00Z", "%Y-%m-%d 00:00:00+01:00", "%m/%d/%Y 12:00 AM"]
LABELS = ["Köln", "Zürich", "München", 'TV 55"', "a, b; c", "two\nlines", "01", "NA"]


def saved(chance, rows):
    """The rows as some spreadsheet might save them."""
    separator, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
    mark = chance.choice(".,")
    thousands = chance.choice(["", "", "'", " ", "\xa0", "," if mark == "." else "."])
    dress = chance.choice(["{}", "{}", " {} ", "{} €", "${}"])
    spelling, case = chance.choice(DATES), chance.choice([str, str.upper, " {} ".format])
    trailing = [""] * chance.choice([0, 0, 1, 2])
    # An unquoted number between commas has a decimal point, so such files quote theirs.
    quote_all = chance.random() < 0.3 or (separator, thousands) == (",", ".")

    def number(value):
        text = f"{value:,}".translate({ord(","): thousands, ord("."): mark})
        return dress.format(text)

    lines = [[k, day.strftime(spelling), number(a), number(f), *trailing] for k, day, a, f in rows]
    if chance.random() < 0.3:
        lines.append(
            ["Total", "", *(number(round(sum(r[i] for r in rows), 3)) for i in (2, 3)), *trailing]
        )
    for _ in range(chance.choice([0, 0, 3])):
        lines.insert(chance.randrange(len(lines) + 1), chance.choice([[], [""] * 4]))
    lines.insert(
        0, [*map(case, ["region", "date", "actual", "forecast"]), *trailing * chance.choice([0, 1])]
    )
    if chance.random() < 0.4:
        lines = [
            ["Forecast"],
            ["Date", "2026-03-02"],
            [],
            *lines,
            [],
            ["Source: ERP"],
            ["* estimated", "", "", ""],
        ]
    text = io.StringIO()
    if chance.random() < 0.2:
        text.write(f"sep={separator}\n")
    csv.writer(
        text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL * quote_all
    ).writerows(lines)
    content = text.getvalue().replace("\n", end).replace(f"two{end}lines", "two\nlines")
    if chance.random() < 0.5:
        content = content.replace('"TV 55"""', 'TV 55"')
    data = content.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return chance.choice([bytes, bytes, gzip.compress, zstd.compress])(data)


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOGERR_DIALECTS", 150))))
@pytest.mark.usefixtures("small_batches")
def test_any_dialect_gives_the_same_score_or_says_why_not(logerr, seed):
    chance = random.Random(seed)
    rows = [
        (
            LABELS[i] if i < 3 else chance.choice(LABELS),
            date(2026, 1, 1) + timedelta(chance.randrange(40)),
            chance.choice([0, 7, 1200, 1234567]),
            round(chance.lognormvariate(5, 3), chance.choice([1, 3])) + 1,
        )
        for i in range(chance.choice([4, 150]))
    ]
    rows = [(k, day, a, round(f, 3)) for k, day, a, f in rows]
    outcome = logerr("score a.csv -b region -b :day --format json", a=saved(chance, rows))
    if outcome.code and len(rows) < 10:
        return outcome.fails(3, "could", "no other")
    groups = grouped(rows, lambda row: (row[0], str(row[1])))
    found = {tuple(group["key"].values()): group for group in outcome.model["groups"]}
    assert found.keys() == groups.keys()
    for key, group in found.items():
        assert_figures(group, [row[2:] for row in groups[key]])
    return None


@pytest.mark.parametrize(
    ("early", "late", "pairs"),
    [
        ("a;1.200;7", "b;1,5;7", [(1200, 7), (1.5, 7)]),
        ("a;1.200;7", "b;1.5;7", [(1.2, 7), (1.5, 7)]),
        ("a,3,7", 'b,"1,200.5",7', [(3, 7), (1200.5, 7)]),
        ("a,3,7", "Göteborg,4,7", [(3, 7), (4, 7)]),
        ("a,3,7", 'TV 55",4,7', [(3, 7), (4, 7)]),
        ("a,3,7", '"Big" TV,4,7', [(3, 7), (4, 7)]),
        ("x^,3,7", "x^,4 ,7", [(3, 7), (4, 7)]),
    ],
)
@pytest.mark.usefixtures("small_batches")
def test_the_odd_value_may_come_late(logerr, early, late, pairs):
    header = "k,actual,forecast".replace(",", ";" if ";" in early else ",")
    text = "\n".join([header, *[early] * 2000, late, *[early] * 2000, ""])
    model = logerr("score a.csv -b k --format json", a=text.encode("cp1252")).model
    assert_figures(model["overall"], [pairs[0]] * 4000 + [pairs[1]])


@pytest.mark.parametrize(
    ("text", "command", "words"),
    [
        ("actual;forecast\n5;6\n1.200;7\n", "score", ["line 3", "'1.200'", "--decimal"]),
        ('actual,forecast\n"1,200",7\n', "score", ["--decimal"]),
        ("actual;forecast\n1,5;2,5\n1.5;7\n", "score", ["line 3", "not a number"]),
        ("date,actual,forecast\n01/02/2026,1,2\n", "rolling -w 1", ["--time-format '%d/%m/%Y'"]),
        ("date,actual,forecast\n2026-02-30,1,2\n", "rolling -w 1", ["'2026-02-30' is not a date"]),
        (
            "date,actual,forecast\n2026-02-03,1,2\n,1,2\n",
            "rolling -w 1",
            ["line 3", "time is missing"],
        ),
        ("actual,forecast,Forecast \n1,2,3\n", "score -f FORECAST", ["2 columns"]),
        ("actual,forecast,forecast\n1,2,3\n", "score", ["2 columns"]),
        ("k,actual,forecast,note\na,1,2,\na,1,2,\nb,1,000,900,\n", "score", ["line 4"]),
        ("k,actual,forecast\na,1,2\nMünch", "score", ["line 3"]),
        ('k,actual,forecast\n"a\nb",1,2\n\nc,1,-2\n', "score", ["line 5"]),
    ],
)
def test_what_cannot_be_read_names_its_cause(logerr, text, command, words):
    logerr(f"{command} a.csv", a=text).fails(3, *words)


@pytest.mark.parametrize("odd", ["b,1,000,900,x", "b,1,000,900,x\nc,1,2", "c,1,2\nb,1,000,900,"])
def test_ragged_rows_show_though_columns_go_unread(logerr, odd):
    rows = "a,1,2,x\n" * 500
    logerr("score a.csv", a=f"k,actual,forecast,note\n{rows}{odd}\n{rows}").fails(3, "line 502")


def test_a_row_is_empty_only_if_its_unread_columns_are_too(logerr):
    rows = "a,1,2,x\n" * 500
    text = f"k,actual,forecast,note\n{rows},,, \nb,,, \n{rows}"
    counts = logerr("score a.csv --missing skip --format json", a=text).model["rows"]
    assert (counts["read"], counts["scored"]) == (1001, 1000)


@pytest.mark.usefixtures("small_batches")
def test_parquet_keys_match_across_batches_and_files(logerr):
    keys = ["a", " a", "", None, "7", "b"] * 40
    pl.DataFrame({"k": keys, "actual": 1, "forecast": 2}).write_parquet("1.parquet")
    pl.DataFrame({"k": [7], "actual": 1, "forecast": 2}).write_parquet("2.parquet")
    groups = logerr("score 1.parquet 2.parquet -b k --format json").model["groups"]
    assert {g["key"]["k"]: g["n"] for g in groups} == {"a": 80, None: 80, "7": 41, "b": 40}


def test_flags_settle_what_is_ambiguous(logerr):
    text = "x~y\n1~2\ndate~actual~forecast\n01/02/2026~1.200~7\n".encode("cp850")
    flags = "--separator '~' --decimal , --time-format %m/%d/%Y --header-row 3 --encoding cp850"
    outcome = logerr(f"rolling a.csv -w 1 {flags} --format json", a=text)
    assert_figures(outcome.model["overall"], [(1200, 7)])
    assert outcome.model["windows"][0]["time"] == "2026-01-02"
    assert (
        outcome.err == "Read a.csv with cp850, '~' separators, decimal commas, header on line 3.\n"
    )


def test_a_clean_file_says_nothing_and_stays_typed(logerr, monkeypatch):
    from logerr_cli.reading import numbers

    monkeypatch.setattr(numbers, "parse", pytest.fail)
    outcome = logerr("score demand.csv")
    assert (outcome.code, outcome.err) == (0, "")


@pytest.mark.parametrize("text", ["(5)", "5-", "−5", "-€5", "€ -5", "-5,0 EUR"])
def test_spellings_of_a_negative(logerr, text):
    logerr("score a.csv", a=f"actual;forecast\n1;{text}\n").fails(3, "'-5' is negative")


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2026-03-01T10:30:00+05:30", "2026-03-01T05:00:00"),
        ("2026-03-01 10:30:00.25 -0100", "2026-03-01T11:30:00.250"),
        ("Sunday, 1st March 2026 1:05 pm", "2026-03-01T13:05:00"),
        ("20260301T103000", "2026-03-01T10:30:00"),
        ("2026-03", "2026-03-01"),
        ("Mar 2026", "2026-03-01"),
        ("2026-W10", "2026-03-02"),
        ("2026Q2", "2026-04-01"),
        ("17", 17),
    ],
)
def test_spellings_of_a_time(logerr, text, time):
    outcome = logerr("rolling a.csv -w 1 --format json", a=f'date,actual,forecast\n"{text}",1,2\n')
    assert outcome.model["windows"][0]["time"] == time


def test_a_total_is_left_out_only_if_it_is_the_sum(logerr):
    rows = "k,actual,forecast\na,10,20\nb,30,40\nTotal,{},60\n"
    outcome = logerr("score a.csv --format json", a=rows.format(40))
    assert (outcome.model["rows"]["filtered"], outcome.model["overall"]["n"]) == (1, 2)
    assert "total_row" in outcome.notes
    outcome = logerr("score a.csv --format json", a=rows.format(77))
    assert outcome.model["overall"]["n"] == 3
    assert "not_a_total" in outcome.notes


def test_a_last_row_without_values_is_still_a_row(logerr):
    outcome = logerr("score a.csv --format json", a="k,actual,forecast\na,1,2\nb,,\n")
    assert outcome.model["rows"]["read"] == 2


def workbook(sheets):
    with xlsxwriter.Workbook("book.data", {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)


def test_workbooks(logerr):
    rows = [
        ["Plan"],
        [],
        ["k", "date", "actual", "forecast"],
        ["01", date(2026, 2, 1), 1 / 3, 1e-12],
    ]
    workbook({"Read me": [["Hello"]], "Data": rows})
    model = logerr("rolling book.data -w 1 -b k --format json").model
    assert_figures(model["overall"], [(1 / 3, 1e-12)])
    assert (model["windows"][0]["key"], model["windows"][0]["time"]) == ({"k": "01"}, "2026-02-01")
    workbook({"A": rows, "B": [*rows, ["02", date(2026, 2, 1), "soon", 1]]})
    logerr("score book.data").fails(2, "--sheet")
    logerr("score book.data --sheet b").fails(3, "row 6", "'soon'")


def test_folders_globs_and_partitions(logerr):
    for folder in ("data/region=n%20e", "data/region=s", "data/.cache"):
        os.makedirs(folder)
    Path("data/region=n%20e/x[1].csv").write_text("Forecast,actual,k\n2,1,7\n")
    pl.DataFrame({"k": [7], "actual": [3], "forecast": [4.5]}).write_parquet("data/region=s/p")
    for junk in ("data/README.md", "data/_SUCCESS", "data/.cache/old.csv"):
        Path(junk).write_text("junk")
    for argument in ("data", "'data/*/*'", "data/region=s data"):
        model = logerr(f"score {argument} -b region -b k --format json").model
        assert_figures(model["overall"], [(1, 2), (3, 4.5)])
        assert [list(group["key"].values()) for group in model["groups"]] == [
            ["n e", "7"],
            ["s", "7"],
        ]
    assert logerr("score 'data/region=n%20e/x[1].csv'").code == 0
    Path("data/z.csv").write_text("actual,other\n1,2\n")
    logerr("score data").fails(2, "z.csv", "forecast")
    logerr("score nowhere.csv").fails(2, "nowhere.csv")


def test_zoned_parquet_times_keep_their_own_day():
    times = pl.Series([datetime(2026, 3, 31, 22, tzinfo=UTC)]).dt.convert_time_zone("Europe/Berlin")
    result = logerr_cli.score({"date": times, "actual": [1], "forecast": [2]}, by=":month")
    assert result.to_polars()[":month"][0] == "2026-04"


@pytest.mark.parametrize("pack", ["parquet", "gzip", "zstd", "xlsx"])
def test_cut_off_and_corrupt_files(logerr, pack):
    rows = pl.read_csv("demand.csv").head(300)
    buffer = io.BytesIO()
    {"parquet": rows.write_parquet, "xlsx": rows.write_excel}.get(pack, rows.write_csv)(buffer)
    whole = {"gzip": gzip.compress, "zstd": zstd.compress}.get(pack, bytes)(buffer.getvalue())
    chance = random.Random(0)
    for end in (5, len(whole) // 2, len(whole) - 3):
        logerr("score a.csv", a=whole[:end]).fails(3, "a.csv")
    for _ in range(25):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 0xFF
        outcome = logerr("score a.csv -b item", a=bytes(damaged))
        assert outcome.code in (0, 2, 3), outcome.err


HEAD = "item,actual,forecast\nA,10,12\nB,20,18\n"


@pytest.mark.parametrize(
    ("ending", "rows"),
    [
        ("Total (2 items),30,30\nConfidential,,\n", 2),
        ("Insgesamt,30,30\nAverage,15,15\n", 2),
        ("Grand Total,30,30\n\nSource: SAP, 2026\n", 2),
        ("\nExported on,2026-03-02\nPrinted:,02.03.2026,\n", 2),
        ("\nNotes:\n1) provisional\n2) see tab, left\n", 2),
        ("Big red garden chair,40 EUR,900 kr\n", 3),
        ("\nNote: a chair,$-,5\n", 3),
        ("(blank),NA,NA\n", 3),
        ("Average,15,15\n", 2),
        ("Average,16,17\n", 3),
        ("Total,30,30\nMedian,15,15\nMax,20,18\n", 2),
        ("AB Total,30,30\nC,5,6\nC Total,5,6\nGrand Total,35,36\n", 3),
        ('"last\nline: of a label",1,2\n', 3),
    ],
)
def test_what_follows_the_table(logerr, ending, rows):
    counts = logerr("score a.csv --format json", a=HEAD + ending).model["rows"]
    assert counts["read"] - counts["filtered"] == rows


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("A big red garden chair,ERROR,ERROR\n", "line 4"),
        ("A big red gard", "line 4"),
        ('"C,1,2\nD,3,4\nTV 32",5,6\n', "stray quote"),
        ("A big red garden chair,#DIV/0!,#REF!\n", "not a number"),
    ],
)
def test_endings_that_are_refused(logerr, rows, words):
    logerr("score a.csv", a=HEAD + rows).fails(3, words)


@pytest.mark.parametrize("flag", ["", "--decimal ,"])
def test_an_unquoted_number_or_a_number_cell_keeps_its_point(logerr, flag):
    Path("a.csv").write_text('actual,forecast\n"12,5",1.125\n"1.200",2\n')
    workbook({"A": [["actual", "forecast"], ["12,5", 1.125], ["1.200", 2]]})
    for name in ("a.csv", "book.data"):
        model = logerr(f"score {name} {flag} --format json").model
        assert_figures(model["overall"], [(12.5, 1.125), (1200, 2)])


def test_prices_in_a_small_western_file(logerr):
    text = "k;actual;forecast\nTromsø;£10;12,-\nMalmö;£-;12.–\n".encode("cp1252")
    model = logerr("score a.csv -b k --format json", a=text).model
    assert_figures(model["overall"], [(10, 12), (0, 12)])
    assert {group["key"]["k"] for group in model["groups"]} == {"Tromsø", "Malmö"}


def test_dates_settle_only_their_own_spelling(logerr):
    head = "date,actual,forecast\n"
    files = {"de": head + "13.01.2026,1,1\n", "us": head + "01/02/2026,1,1\n"}
    logerr("score de.csv us.csv -b :month", **files).fails(3, "'01/02/2026'")
    assert (
        len(
            logerr("score de.csv us.csv -b :day --format json", us=head + "01/13/2026,1,1\n").model[
                "groups"
            ]
        )
        == 1
    )
    logerr("score a.csv -b :day", a=head + "26-01-13,1,1\n").fails(3, "%y-%m-%d")
    assert "2026-01-13" in logerr("score a.csv -b :day --time-format %y-%m-%d").out


def test_a_folder_loses_no_data_file_to_its_name(logerr):
    for name in ("license_keys", "_late", "metadata"):
        Path(f"{name}.csv").write_text(HEAD)
    os.unlink("demand.csv")
    assert logerr("score . --format json").model["rows"]["read"] == 6


def test_types_that_cannot_be_keys(logerr):
    import pandas as pd

    periods = pd.period_range("2026-01", periods=2, freq="M")
    pd.DataFrame({"date": periods, "actual": 1, "forecast": 2, "tags": [[1], [2]]}).to_parquet(
        "a.parquet"
    )
    assert logerr("score a.parquet").code == logerr("diagnose a.parquet").code == 0
    assert "2026-02-01" in logerr("score a.parquet -b date").out
    logerr("score a.parquet -b tags").fails(3, "column 'tags' holds")


@pytest.mark.parametrize("odd", ["a;100;9000", '"a,100,9000"', "a\t100\t9000"])
def test_rows_in_another_dialect_are_neither_footnotes_nor_titles(logerr, odd):
    clean = "item,actual,forecast\n" + "b,100,101\n" * 150
    logerr("score d.csv", d=f"{clean}{odd}\n{odd}\n").fails(3, "line 152")
    logerr("score d.csv", d=f"{odd}\n{clean}").fails(3, "line 1 ")
