"""`--where` on labels and times whose order is not the alphabet's."""

import pytest


def table(column, labels):
    rows = "".join(f"{label},{2**place},1\n" for place, label in enumerate(labels))
    return f"{column},actual,forecast\n{rows}"


def kept(outcome):
    """The places of the rows that were scored, as each actual is a power of 2."""
    total = int(outcome.model["overall"]["actual_total"])
    return [place for place in range(9) if total >> place & 1]


@pytest.mark.parametrize("prefix", ["P", "2026-P", "step "])
def test_numbers_within_labels_order_as_numbers(logerr, prefix):
    text = table("stage", [f"{prefix}{number}" for number in (1, 3, 4, 10, 21)])
    assert kept(logerr(f"score d.csv --where 'stage <= {prefix}3' --format json", d=text)) == [0, 1]


@pytest.mark.parametrize("labels", ["Oct,Nov", "Monday,Friday", "10/26,01/27", "P07 FY25,P01 FY26"])
def test_calendar_labels_are_not_ordered_by_the_alphabet(logerr, labels):
    labels = labels.split(",")
    got = logerr(f"score d.csv --where 'Month >= {labels[0]}'", d=table("Month", labels))
    got.fails(2, "alphabet", "in A,B")


@pytest.mark.parametrize(
    ("spelling", "labels"),
    [
        ("%m/%y", ["09/26", "10/26", "01/27"]),
        ("%y-%b", ["26-Sep", "26-Oct", "27-Jan"]),
        ("0%m.%Y", ["009.2026", "010.2026", "001.2027"]),
    ],
)
def test_a_range_follows_the_time_format(logerr, spelling, labels):
    command = f"score d.csv --time-format {spelling} --where 'Month >= {labels[1]}' --format json"
    assert kept(logerr(command, d=table("Month", labels))) == [1, 2]


@pytest.mark.parametrize(("since", "places"), [("10:00:00Z", [2]), ("10:00:00", [0, 1, 2])])
def test_a_time_with_a_zone_is_an_instant(logerr, since, places):
    text = table("time", [f"2026-07-01T{hour}:00:00+02:00" for hour in (10, 11, 12)])
    got = logerr(f"score d.csv --where 'time >= 2026-07-01T{since}' --format json", d=text)
    assert kept(got) == places


def test_a_category_of_the_sales_does_not_make_other_items_sell_nothing(logerr):
    plan = "month,item,forecast\n2026-01,a,5\n2026-01,b,7\n"
    sales = "date,item,category,via,actual\n2026-01-01,a,x,web,2\n2026-01-31,a,x,shop,3\n"
    sales += "2026-01-02,b,y,shop,7\n"
    command = "score p.csv --truth s.csv --on :month --missing zero --format json --where"
    logerr(f"{command} category=x", p=plan, s=sales).fails(2, "'category'", "--lookup")
    got = logerr(f"{command} via=web")
    assert (got.model["overall"]["n"], got.model["overall"]["actual_total"]) == (2, 2)
    assert "across category, via" in got.notes["paired_on"]


def test_a_version_is_not_a_number(logerr):
    text = table("model_version", ["1.1", "1.10", "1.2"])
    assert kept(logerr("score d.csv --where model_version=1.10 --format json", d=text)) == [1]


def test_a_listed_label_that_no_row_has_is_named(logerr):
    where, text = "--where 'region in north,West'", table("region", ["north", "west"])
    logerr(f"check d.csv {where} --max-rmsle 9", d=text).fails(3, "'West'", "west")
    assert "'West'" in logerr(f"score d.csv {where} --format json").notes["unmatched_label"]
    assert kept(logerr(f"check d.csv {where} --max-rmsle 9 --ignore-case --format json")) == [0, 1]


@pytest.mark.parametrize("label", ["Train", "train,val", "train and y > 0"])
def test_a_gate_refuses_an_exclusion_that_missed_its_label(logerr, label):
    text = table("split", ["train", "test"])
    logerr(f"check d.csv --where 'split != {label}' --max-rmsle 9", d=text).fails(3, "no row has")
    absent = logerr("check d.csv --where 'split != warmup' --max-rmsle 9 --format json")
    assert (absent.code, kept(absent)) == (0, [0, 1])


def test_a_month_of_the_plan_chooses_the_sales_too(logerr):
    plan = "Month,item,forecast\n2026-01-01,a,5\n2026-02-01,a,6\n2026-03-01,a,7\n"
    sales = "Date,item,actual\n2026-01-09,a,5\n2026-02-10,a,6\n2026-03-11,a,7\n"
    command = "check p.csv --truth s.csv --on :month --missing zero --max-rmsle 0 --format json"
    got = logerr(f"{command} --where 'Month != 2026-02'", p=plan, s=sales)
    assert (got.code, got.model["overall"]["actual_total"]) == (0, 12)
    logerr(f"{command} --where Month=2026-02-01").fails(2, "whole periods")


@pytest.mark.parametrize(
    ("column", "labels"),
    [("pack", ["0.33 l", "0.5 l"]), ("slot", ["07:30", "08:00"]), ("age", ["18-24", "25-34"])],
)
def test_other_labels_keep_their_order(logerr, column, labels):
    command = f"score d.csv --where '{column} >= {labels[1]}' --format json"
    assert kept(logerr(command, d=table(column, labels))) == [1]
