"""Times that are spread over several columns, or written as plain numbers."""

import pytest

LATEST = "check d.csv -w 1 --require 'wape < 20%' --format json"


def table(header, times):
    """Only the last time is forecast badly."""
    rows = [f"{time},100,{300 if time == times[-1] else 100}" for time in times]
    return "\n".join([f"{header},actual,forecast", *rows]) + "\n"


@pytest.mark.parametrize(
    ("header", "times", "option", "latest"),
    [
        ("Year,Month", ["2025,Nov", "2025,Dec", "2026,Jan"], "", 202601),
        ("Fiscal Year,Month", ["2026,11", "2026,12", "2026,1"], "", 202701),
        ("Fiscal Year,Month", ["2026,Dec", "2026,Jan", "2026,Feb"], "", 202702),
        ("Year,Month", ["2025/26,Nov", "2025/26,Dec", "2025/26,Jan"], "", 202601),
        ("month,day", ["12,30", "12,31", "1,1"], "-t day", 101),
        ("Fiscal Year,Period", ["2026,11", "2026,12", "2027,1"], "", 202701),
        ("year,month,day", ["2026,1,30", "2026,1,31", "2026,2,1"], "-t day", 20260201),
    ],
)
def test_the_latest_period_is_judged(logerr, header, times, option, latest):
    got = logerr(f"{LATEST} {option}", d=table(header, times))
    assert got.code == 1
    assert str(latest) in got.out


def test_months_that_are_yet_to_come_did_not_sell_nothing(logerr):
    text = "Year,Month,actual,forecast\n2026,Jan,5,5\n2026,Feb,,7\n"
    assert logerr("score d.csv --missing zero --format json", d=text).model["overall"]["wape"] == 0


@pytest.mark.parametrize("option", ["", "--time-format %s"])
def test_the_milliseconds_of_a_log(logerr, option):
    text = table("timestamp", ["1740787200123", "1740873600456"])
    got = logerr(f"score d.csv --where 'timestamp >= 2025-03-02' --format json {option}", d=text)
    assert got.model["overall"]["n"] == 1
    assert logerr(f"{LATEST} {option}".replace("-w 1", "-w 6h")).code == 1


def test_a_window_of_hours_is_not_a_whole_day(logerr):
    text = table("date,timestamp", [f"2025-03-04,2025-03-04 0{hour}:00" for hour in (1, 2)])
    logerr("check d.csv -w 1h --max-rmsle 9", d=text).fails(2, "--time 'timestamp'")


def test_sales_outside_the_numbered_periods_of_a_plan_are_no_misses(logerr):
    sales = "sku,month,actual\na,202511,7\na,202512,5\na,202601,9\n"
    command = "score p.csv --truth t.csv --missing zero --format json"
    got = logerr(command, p="sku,month,forecast\na,202512,5\n", t=sales)
    assert (got.model["overall"]["n"], got.model["overall"]["wape"]) == (1, 0)


def test_an_item_that_starts_late_does_not_move_the_fiscal_year(logerr):
    text = table("item,Fiscal Year,Month", ["a,2026,11", "a,2026,12", "b,2026,1", "b,2026,12"])
    assert logerr(LATEST, d=text).code == 1
