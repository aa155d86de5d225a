import pytest
from oracle import assert_figures

import logerr_cli


def test_conventional_names_are_found_and_named(logerr):
    assert (
        "Y_Hat against Observed".lower()
        in logerr("score a.csv", a=" Observed ,Y_Hat\n1,2\n").out.lower()
    )


def test_an_exact_name_beats_a_loose_one(logerr):
    model = logerr("score a.csv -a y -f Y --format json", a="y,Y\n1,2\n").model
    assert_figures(model["overall"], [(1, 2)])


@pytest.mark.parametrize(
    ("header", "options", "words"),
    [
        ("actual,forecast,region", "--by regoin", ["Did you mean 'region'"]),
        ("actual,forecast,yhat", "", ["several columns", "--forecast"]),
        ("sales,plan,x", "", ["--actual", "sales, plan, x"]),
        ("actual,forecast,x", "-a actual -f actual", ["twice"]),
        ("actual,forecast,x", "-a actual -a x -f forecast", ["in pairs"]),
        ("actual,forecast,x", "--on x", ["--truth"]),
        ("actual,forecast,x", "--by :month", ["time column"]),
        ("actual,forecast,x", "--by :mnth", [":month"]),
        ("actual,forecast,x", "--sort rmsl", ["rmsle"]),
        ("actual,forecast,x", "--offset -1", ["--offset"]),
        ("actual,forecast,x", "--offset nan", ["--offset"]),
        ("actual,forecast,x", "--negative maybe", ["'clip'"]),
        ("actual,forecast,x", "--where x", ["COL OP VALUE"]),
        ("actual,forecast,x", "--frobnicate", ["--frobnicate"]),
    ],
)
def test_bad_usage(logerr, header, options, words):
    logerr(f"score a.csv {options}", a=f"{header}\n1,2,3\n").fails(2, *words)


def test_a_backtest_has_a_model_per_column(logerr):
    rows = ",unique_id,ds,cutoff,ets,ets-lo-90,ets-hi-90,arima,w,note,y\n0,a,2,1,3,0,9,4,1,x,5\n"
    models = logerr("score a.csv --weight w --format json", a=rows).json["models"]
    assert [model["model"] for model in models] == ["ets", "arima"]


def test_a_model_column(logerr):
    rows = "m,actual,forecast\nb,1,2\nNA,1,\na,3,4\n a ,5,\nb,9,9\n"
    outcome = logerr("score a.csv --model m --where actual<9 --format json", a=rows)
    a, b = outcome.json["models"]
    assert (a["rows"]["read"], a["rows"]["filtered"], b["rows"]["filtered"]) == (2, 0, 1)
    assert "NA" in outcome.notes["no_forecasts"]


def test_several_outputs(logerr):
    model = logerr(
        "score a.csv -a y1 -f p1 -a y2 -f p2 --format json", a="y1,y2,p1,p2\n1,2,3,9\n"
    ).model
    assert_figures(model["overall"], [(1, 3), (2, 9)])
    command = "score b.csv -a y1 -f p1 -a y2 -f p2 --where y1=1 --format json"
    counts = logerr(command, b="y1,y2,p1,p2\n1,2,3,9\n2,2,2,2\n").model["rows"]
    assert (counts["read"], counts["filtered"]) == (4, 2)
    assert [group["key"] for group in model["groups"]] == [{"output": "y2"}, {"output": "y1"}]


def test_keys_are_text_as_typed(logerr):
    rows = "k,actual,forecast\n01,1,2\n1,1,2\n 1 ,1,2\nNA,1,2\n,1,2\n"
    groups = logerr("score a.csv -b k --format json", a=rows).model["groups"]
    assert {group["key"]["k"]: group["n"] for group in groups} == {
        "01": 1,
        "1": 2,
        "NA": 1,
        None: 1,
    }


@pytest.mark.parametrize("name", ["^a.*$", "*", "n", "model", "key:x", "status", "at", "time"])
@pytest.mark.parametrize(
    "command", ["score", "rolling -w 1", "diagnose", "check --require-each rmsle>9"]
)
def test_any_name_can_be_a_key(logerr, name, command):
    for style in ("json", "csv", "table"):
        outcome = logerr(
            f"{command} a.csv -b '{name}' --format {style}", a=f"{name},actual,forecast\n77,1,2\n"
        )
        assert outcome.code == command.startswith("check"), outcome.err
        assert "77" in outcome.out or (command, style) == ("diagnose", "csv")


ROWS = """k,date,cutoff,actual,forecast
01,2025-12-31 23:00,2025-12-29,0,1
1,2026-01-02 23:00,2025-12-29,1,1
1.0,2026-01-03 23:00,2026-01-02,10,1
x,2026-04-05 23:00,2026-04-04,11,1
"""


@pytest.mark.parametrize(
    ("column", "keys"),
    [
        (":year", "2025 2026"),
        (":quarter", "2025-Q4 2026-Q1 2026-Q2"),
        (":month", "2025-12 2026-01 2026-04"),
        (":week", "2026-W01 2026-W14"),
        (":day", "2025-12-31 2026-01-02 2026-01-03 2026-04-05"),
        (":weekday", "Friday Saturday Sunday Wednesday"),
        (":horizon", "2 3 5"),
        (":magnitude", "0 up to 1 up to 10 up to 100"),
        (":file", "a.csv"),
    ],
)
def test_derived_columns(logerr, column, keys):
    groups = logerr(f"score a.csv -b {column} --sort key --format json", a=ROWS).model["groups"]
    assert " ".join(group["key"][column] for group in groups) == keys


def test_monthly_horizons(logerr):
    rows = "ds,cutoff,actual,forecast\n" + "".join(
        f"2026-{day},2025-12-31,1,2\n" for day in ("01-31", "02-28", "03-31")
    )
    groups = logerr("score a.csv -b :horizon --format json", a=rows).model["groups"]
    assert [group["key"][":horizon"] for group in groups] == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("condition", "total"),
    [
        ("k = 01", 0),
        ("k = 1", 11),
        ("k != x", 11),
        ("k in x, 01", 11),
        ("actual > 2", 21),
        ("actual >= 10.5", 11),
        ("actual = 1e1", 10),
        ("date <= 2026-01-02", 1),
        ("date = 2026-01-03", 10),
        ("date > 2026-01-02 22:00", 22),
        ("date < 3 Jan 2026", 1),
        (":horizon <= 2", 21),
        (":month >= 2026-02", 11),
        (":magnitude = up to 10", 10),
        (":file = a.csv", 22),
    ],
)
def test_where(logerr, condition, total):
    model = logerr(f"score a.csv --where '{condition}' --format json", a=ROWS).model
    assert model["overall"]["actual_total"] == total
    assert model["rows"]["scored"] + model["rows"]["filtered"] == 4


def test_rows_that_are_filtered_out_may_hold_anything(logerr):
    assert logerr("score a.csv --where k=a", a="k,actual,forecast\na,1,2\nb,oops,-1\n").code == 0


def test_quantile_files_are_scored_at_the_median(logerr):
    rows = "quantile,actual,forecast\n0.1,5,1\n0.50,5,4\nNA,5,6\n0.9,5,9\n"
    outcome = logerr("score a.csv --format json", a=rows)
    assert_figures(outcome.model["overall"], [(5, 4)])
    assert outcome.model["rows"]["filtered"] == 3
    assert "median" in outcome.notes
    assert_figures(
        logerr("score a.csv --where quantile=0.9 --format json").model["overall"], [(5, 9)]
    )
    logerr("score a.csv --where quantile!=0.5").fails(3, "not 0.5")


def test_sums_apply_missing_before_and_negative_after(logerr):
    rows = "k,actual,forecast\na,5,1\na,-2,1\na,9,\nb,-3,1\nb,1,1\n"
    model = logerr("score a.csv --sum-by k --negative drop --format json", a=rows).model
    assert_figures(model["overall"], [(3, 2)])
    counts = model["rows"]
    assert (counts["scored"], counts["missing_forecast"], counts["negative_dropped"]) == (2, 1, 2)
    assert model["overall"]["coverage"] == 2 / 3
    logerr("score a.csv --sum-by k").fails(3, "'-2' is a negative sum")


def test_sums_need_one_weight(logerr):
    logerr("score a.csv --sum-by k --weight w", a="k,w,actual,forecast\na,1,1,1\na,2,1,1\n").fails(
        3, "line 3"
    )


@pytest.mark.parametrize("condition", ["= False", "!= True", "= false", "!= TRUE"])
@pytest.mark.parametrize("holiday", [[True, False], ["True", "False"], ["TRUE", "FALSE"]])
def test_true_and_false_match_in_any_letter_case(holiday, condition):
    data = {"holiday": holiday, "actual": [1, 5], "forecast": [9, 5]}
    assert logerr_cli.score(data, where=f"holiday {condition}").rmsle == 0


@pytest.mark.parametrize(("column", "code"), [("Periode", "001.2026"), ("Material", "4711.01")])
def test_a_code_does_not_settle_the_decimal_mark(logerr, column, code):
    logerr("score a.csv", a=f"{column};actual;forecast\n{code};1.200;1.100\n").fails(3, "--decimal")


def test_actuals_kept_beside_the_forecasts_are_not_taken_for_them(logerr):
    plan, truth = "item,actual,predictions\na,1,9\nb,2,7\n", "item,actual\na,1\nb,2\n"
    logerr("check p.csv --truth t.csv --max-rmsle 0.1", p=plan, t=truth).fails(2, "predictions")


def test_the_time_is_what_was_forecast_and_not_when_it_was_written(logerr, folder):
    (folder / "log/date=2026-01-01").mkdir(parents=True)
    rows = "actual,forecast\n2026-02-01,1,2\n2026-02-02,3,4\n"
    (folder / "log/date=2026-01-01/part.csv").write_text(f"ds,{rows}")
    served = f"target_date,{rows}".replace("\n2", "\n2026-01-01,2")
    for got in (
        logerr("history log --format csv"),
        logerr("history d.csv --format csv", d=f"timestamp,{served}"),
    ):
        assert "2026-02-01" in got.out
        assert "2026-02-02" in got.out


def test_a_backtest_s_counters_are_no_models(logerr):
    text = "unique_id,ds,sample,seed,y,ets\na,1,0,7,5,6\na,2,0,7,5,6\n"
    models = logerr("score d.csv --format json", d=text).json["models"]
    assert [model["model"] for model in models] == ["ets"]


def test_a_window_of_rows_is_not_taken_for_one_of_months(logerr):
    text = "Month,actual,forecast\n2026-P10,1,9\n2026-P11,2,2\n2026-P11,2,2\n"
    logerr("check d.csv --window 2 --max-rmsle 0.1", d=text).fails(2, "count rows", "--time")
    assert "Month" in logerr("rolling d.csv --window 2 --format json").notes["window_of_rows"]
