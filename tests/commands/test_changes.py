import shlex
from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import assert_figures, figures, grouped

import logerr_cli

VALUE = st.sampled_from([0.0, 1.0, 2.5, 70.0, 4e5])
ROWS = st.lists(
    st.tuples(st.sampled_from("abcd"), st.integers(0, 7), VALUE, VALUE, st.sampled_from([1, 3])),
    min_size=4,
    max_size=30,
)
SUMMED = {"rmsle": "msle", "wape": "wape", "mae": "mae"}
MONTHS = "date,item,actual,forecast\n" + "".join(
    f"2026-{month:02}-01,{item},10,{forecast}\n"
    for month, item, forecast in [(1, "a", 10), (2, "a", 12), (3, "a", 30), (4, "a", 11)]
)


def day(number):
    return date(2026, 1, 1) + timedelta(number)


@given(ROWS, st.integers(1, 4), st.sampled_from(list(SUMMED)), st.booleans())
def test_contributions_add_up_to_the_change(rows, days, metric, weighted):
    last, name = max(row[1] for row in rows), SUMMED[metric]
    sides = {
        "before": [row for row in rows if last - 2 * days < row[1] <= last - days],
        "after": [row for row in rows if row[1] > last - days],
    }
    assume(all(sum(row[2] for row in own) for own in sides.values()))
    table = [(key, day(number), *values) for key, number, *values in rows]
    data = pl.DataFrame(table, ["k", "date", "actual", "forecast", "w"], orient="row")
    options = {"by": "k", "metric": metric, "weight": "w" if weighted else None}
    (model,) = logerr_cli.changes(data, window=f"{days}d", **options).to_dict()["models"]

    def values(own):
        return [row[2 : 4 + weighted] for row in own]

    def part(key, own):
        """The window's figure, had every other group been forecast perfectly."""
        alone = [(k, t, a, f if k == key else a, w) for k, t, a, f, w in own]
        return figures(values(alone))[name]

    scale = max(model[side][name] for side in sides)
    for side, own in sides.items():
        assert_figures(model[side], values(own))
        by_key = grouped(own, lambda row: row[0])
        assert {g["key"]["k"] for g in model["groups"] if g[side]} == set(by_key)
        for group in (g for g in model["groups"] if g[side]):
            assert_figures(group[side], values(by_key[group["key"]["k"]]))
    for group in model["groups"]:
        before, after = (part(group["key"]["k"], own) for own in sides.values())
        assert group["contribution"] == pytest.approx(after - before, abs=1e-11 * scale)
    parts = [group["contribution"] for group in model["groups"]]
    change = model["after"][name] - model["before"][name]
    assert sum(parts) == pytest.approx(change, abs=1e-11 * scale)
    assert pl.Series(parts).abs().round_sig_figs(10).is_sorted(descending=True)


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        ("-w 1", "2026-03-01", "2026-04-01"),
        ("-w 1mo --end worst", "2026-02-01", "2026-03-01"),
        ("-w 1mo --end 2026-02", "2026-01-01", "2026-02-01"),
        ("-w 1 --end 2026-03-15", "2026-02-01", "2026-03-01"),
        ("-w 2mo", "2026-02-01", "2026-04-01"),
    ],
)
def test_where_the_windows_end(logerr, options, before, after):
    model = logerr(f"changes a.csv {options} --format json", a=MONTHS).model
    assert (model["before"]["end"], model["after"]["end"]) == (before, after)


def test_a_window_without_rows_is_refused(logerr):
    logerr("changes a.csv -w 1mo --end 2026-01", a=MONTHS).fails(3, "no scored row", "--end")
    logerr("changes a.csv -w 1mo --end 2027-01").fails(3, "no scored row")
    logerr("changes a.csv -w 1mo --end soon").fails(2, "--end")
    logerr("changes a.csv -w 1", a="actual,forecast\n1,2\n").fails(2, "time")


def test_a_short_earlier_window_is_noted(logerr):
    assert "window_not_full" in logerr("changes a.csv -w 3 --format json", a=MONTHS).notes
    assert "window_not_full" not in logerr("changes a.csv -w 2 --format json").notes


@pytest.mark.parametrize("options", ["", "--metric wape", "--where 'region != west' -f candidate"])
def test_each_command_leads_to_the_next(logerr, options):
    def suggested(outcome):
        program, *words = shlex.split(outcome.out.rpartition(":\n")[2].replace("\\\n", ""))
        assert program == "logerr"
        return shlex.join(words)

    rolling = f"rolling demand.csv -w 7d {options}"
    (worst,) = logerr(f"{rolling} --format json").json["worst_windows"]
    changes = suggested(logerr(rolling))
    change = logerr(f"{changes} --format json").model
    assert (change["after"]["end"], change["after"]["n"]) == (worst["time"], worst["n"])
    assert change["after"]["rmsle"] == pytest.approx(worst["rmsle"])
    history = logerr(f"{suggested(logerr(changes))} --format json").json
    assert f"item={change['groups'][0]['key']['item']}" in history["settings"]["where"]


def test_months_across_the_sheet_are_windows(logerr):
    sheet = "Item,Key Figure,Nov 2026,Dec 2026\nchair,Actual,10,20\nchair,Forecast,12,15\n"
    model = logerr("changes a.csv -w 1 -b Item --format json", a=sheet).model
    assert_figures(model["before"], [(10, 12)])
    assert_figures(model["after"], [(20, 15)])


def test_many_models_are_one_list_with_the_largest_rise_first(logerr):
    rows = "time,actual,steady,better,worse\n1,10,11,30,10\n2,10,11,10,50\n"
    out = logerr("changes a.csv -w 1 -f steady -f better -f worse", a=rows).out
    listed = [line.split()[0] for line in out.partition("Every model")[2].splitlines() if line]
    assert [name for name in listed if name in rows] == ["worse", "steady", "better"]


def test_each_model_has_its_own_worst_window(logerr):
    command = "changes demand.csv -w 7 -b item --end worst --format json"
    both = logerr(f"{command} -f forecast -f candidate").json["models"]
    alone = [logerr(f"{command} -f {name}").model for name in ("forecast", "candidate")]
    assert both[0]["after"]["end"] != both[1]["after"]["end"]
    for one, other in zip(both, alone, strict=True):
        assert one["after"] == pytest.approx(other["after"])


def test_a_group_without_a_scored_row_in_a_window_has_no_figures_there(logerr):
    rows = "time,k,actual,forecast\n1,a,5,6\n1,b,5,\n2,a,5,6\n2,b,5,9\n"
    group = logerr("changes a.csv -w 1 -b k --format json", a=rows).model["groups"][0]
    assert (group["key"], group["before"]) == ({"k": "b"}, None)


@pytest.mark.parametrize("zone", ["", "--time-zone America/Los_Angeles"])
def test_the_day_of_end_is_the_one_on_the_wall(logerr, zone):
    rows = (
        f"2025-06-0{day}T{hour:02}:00:00-07:00,10,{20 if day == 4 and hour > 17 else 10}\n"
        for day in range(2, 6)
        for hour in range(24)
    )
    command = f"changes d.csv -w 1d --end 2025-06-04 --metric wape {zone}"
    assert "to 25.0%" in logerr(command, d="ds,actual,forecast\n" + "".join(rows)).out


def test_a_month_beside_its_year_is_the_time(logerr):
    text = "Year,Month,actual,forecast\n2026,1,10,15\n2025,12,10,10\n"
    assert "from 0.0% to 50.0%" in logerr("changes d.csv -w 1 --metric wape", d=text).out
