"""The benchmark's jobs. Usage: run.py [--scale S] [SUITE ...]"""

import argparse
import shlex
import subprocess
import time
from contextlib import ExitStack

from timing import DATA, ENVIRONMENT, M, data, once, options, race, row, script, table

ORDERS = {"date order": "panel", "item order": "by-key"}


def versus(job, ours, theirs, suffix="csv"):
    a, b = race(f"logerr {ours} -o ours.{suffix}", theirs.replace("OUT", f"theirs.{suffix}"))
    once(f"{script('agree')} ours.{suffix} theirs.{suffix}")
    times = (f"{a.seconds:.2f}", f"{b.seconds:.2f}", f"**{b.seconds / a.seconds:.2f}**")
    row(job, *times, f"{a.megabytes:,.0f}", f"{b.megabytes:,.0f}")


def rival_table(name):
    table(f"Against {name}", "Job", "logerr s", "Rival s", "Times as fast", "logerr MB", "Rival MB")


def duckdb():
    rival_table("DuckDB")
    sql = script("with_duckdb")
    for order, shape in ORDERS.items():
        for name, rows, suffix in (
            ("50M rows, Parquet", 50 * M, "parquet"),
            ("10M rows, CSV", 10 * M, "csv"),
        ):
            path = data(shape, rows, suffix)
            versus(f"`score`, {name}, {order}", f"score {path}", f"{sql} score OUT {path}")
            versus("the same by item", f"score {path} -b item", f"{sql} score OUT {path} item")
    for order, shape in ORDERS.items():
        path = data(shape, 10 * M)
        for window in ("28", "28d"):
            ours, theirs = (
                f"rolling {path} -b item -w {window}",
                f"{sql} rolling OUT {path} {window}",
            )
            versus(f"`rolling --by item -w {window}`, 10M rows, {order}", ours, theirs, "parquet")
    for suffix in ("parquet", "csv"):
        left, right = (data(shape, 10 * M, suffix) for shape in ("forecasts", "truth"))
        ours, theirs = f"score {left} --truth {right}", f"{sql} join OUT {left} {right}"
        versus(f"`--truth` join, 10M rows each, {suffix}", ours, theirs)
        for order, shape in (("date order", "truth-in-order"), ("shuffled", "truth")):
            plan, sales = (data(name, 10 * M, suffix) for name in ("monthly-plan", shape))
            ours, theirs = (
                f"score {plan} --truth {sales} --on :month",
                f"{sql} months OUT {plan} {sales}",
            )
            versus(f"`--on :month`, 10M sales lines, {suffix}, {order}", ours, theirs)


def pandas():
    rival_table("pandas with scikit-learn")
    for rows in (1000, M, 10 * M):
        for suffix in ("csv", "parquet"):
            path = data("panel", rows, suffix)
            rival = f"{script('with_pandas')} OUT {path}"
            versus(f"{rows:,} rows, {suffix}", f"score {path}", rival)
            if rows > 1000:
                versus("the same by item", f"score {path} -b item", f"{rival} item")


def features():
    table("Against logerr's own plain run", "Job", "Seconds", "Plain run", "Seconds", "Ratio")
    csv, five = data("panel", 10 * M, "csv"), data("5-models", 10 * M)
    path, long = data("panel", 10 * M), data("model-column", 10 * M)
    models = "-f forecast " + " ".join(f"-f model{i}" for i in range(2, 6))
    charts = "python -c 'import altair, vl_convert as v; v.get_themes()'"
    for job, command, code, name, *plain in (
        ("`--help`", "--help", 0, "`import polars`", "python -c 'import polars'"),
        (
            "German CSV",
            f"score {data('german', 10 * M, 'csv')}",
            0,
            "clean CSV",
            f"logerr score {csv}",
        ),
        (
            "error on the last line",
            f"score {data('bad-last-line', 10 * M, 'csv')}",
            3,
            "clean CSV",
            f"logerr score {csv}",
        ),
        ("`check`", f"check {path} --max-rmsle 9", 0, "`score`", f"logerr score {path}"),
        (
            "`check --model`",
            f"check {long} --model model --max-rmsle 9",
            0,
            "`score --model`",
            f"logerr score {long} --model model",
        ),
        (
            "`compare`, five columns",
            f"compare {five} {models}",
            0,
            "`score` of one",
            f"logerr score {five}",
        ),
        (
            "`report --by`",
            f"report {path} -b item -o report.html",
            0,
            "`score --by`",
            f"logerr score {path} -b item",
        ),
        ("the chart library's start-up", charts, 0, "`score --by`", f"logerr score {path} -b item"),
    ):
        command = command if command == charts else f"logerr {command}"
        a, b = race(command, *plain, exit_codes=[code, 0])
        row(job, f"{a.seconds:.2f}", name, f"{b.seconds:.2f}", f"**{a.seconds / b.seconds:.2f}**")
    print(f"\nThe report is {(DATA / 'report.html').stat().st_size / M:.1f} MB.", end=" ")
    stream, rates = data("panel", 2 * M, "csv"), []
    for by in ("", "-b item"):
        (timing,) = race(f"sh -c 'cat {stream} | logerr rolling - -w 28 --follow {by}'")
        rates.append(f"{2 * M * options.scale / timing.seconds:,.0f}")
    print(f"`--follow` takes {rates[0]} rows a second pooled, and {rates[1]} by 10,000 items.")


def width():
    table(
        "Other shapes, at a tenth and at full size",
        "Job",
        "Rows",
        "Tenth s",
        "Full s",
        "Growth",
        "MB",
    )
    twenty = " ".join(["-f forecast", *(f"-f model{i}" for i in range(2, 21))])
    for job, shape, rows, suffix, command in (
        ("`score --by`, sorted by key", "by-key", 10 * M, "parquet", "score {} -b item"),
        ("`score --by`, shuffled", "shuffled", 10 * M, "parquet", "score {} -b item"),
        ("a million groups", "many-groups", 10 * M, "parquet", "score {} -b item"),
        ("the same to JSON", "many-groups", 10 * M, "parquet", "score {} -b item -o out.json"),
        ("the same to CSV", "many-groups", 10 * M, "parquet", "score {} -b item -o out.csv"),
        (
            "the same to Parquet",
            "many-groups",
            10 * M,
            "parquet",
            "score {} -b item -o out.parquet",
        ),
        (
            "100,000 groups to Markdown",
            "many-groups",
            M,
            "parquet",
            "score {} -b item --top 0 -o out.md",
        ),
        (
            "`check` of 100,000 groups, JUnit",
            "many-groups",
            M,
            "parquet",
            "check {} -b item --require-each 'rmsle<9' --junit out.xml",
        ),
        ("20 models by item", "20-models", 5 * M, "parquet", "score {} -b item " + twenty),
        ("200 unused columns, CSV", "unused-columns", M, "csv", "score {}"),
        ("200 unused columns, Parquet", "unused-columns", M, "parquet", "score {}"),
        ("10,000 columns, CSV", "many-columns", 10 * M, "csv", "score {}"),
        (
            "`--wide`, 5,000 steps",
            "wide-forecasts",
            5 * M,
            "csv",
            "score {} --truth {truth} --wide",
        ),
        ("5,000 CSV files", "small-files", M, "csv", "score {} -b item"),
        ("5,000 Parquet files", "small-files", M, "parquet", "score {} -b item"),
        ("gzip", "panel", 10 * M, "csv.gz", "score {}"),
        ("standard input", "panel", 10 * M, "csv", "score - < {}"),
        (
            "`--where` and `--by :month`",
            "panel",
            10 * M,
            "csv",
            "score {} -b :month --where 'actual>0'",
        ),
        (
            "`--sum-by item --sum-by :week`",
            "panel",
            10 * M,
            "parquet",
            "score {} --sum-by item --sum-by :week",
        ),
        (
            "one series, window 10,000",
            "one-series",
            10 * M,
            "parquet",
            "rolling {} -w 10000 -o out.parquet",
        ),
        ("the same as a table", "one-series", 10 * M, "parquet", "rolling {} -w 10000"),
        ("`rolling`, pooled", "shuffled", 10 * M, "parquet", "rolling {} -w 28d"),
        (
            "`rolling --by`, shuffled, to CSV",
            "shuffled",
            10 * M,
            "parquet",
            "rolling {} -w 28d -b item -o out.csv",
        ),
        (
            "the same to JSON",
            "shuffled",
            10 * M,
            "parquet",
            "rolling {} -w 28d -b item -o out.json",
        ),
        (
            "`check --window --by`",
            "panel",
            10 * M,
            "parquet",
            "check {} -w 28d -b item --require-each 'rmsle<9'",
        ),
        ("`compare --model`", "model-column", 10 * M, "parquet", "compare {} --model model"),
        ("`compare --naive`", "panel", 10 * M, "parquet", "compare {} --naive 7d --id item"),
        ("`diagnose --by`", "shuffled", 10 * M, "parquet", "diagnose {} -b item"),
    ):
        commands = []
        for size in (rows // 10, rows):
            truth = data("wide-truth", size, suffix) if "{truth}" in command else ""
            commands.append("logerr " + command.format(data(shape, size, suffix), truth=truth))
        a, b = race(*commands, repeat=1)
        growth = f"{b.seconds / a.seconds:.1f}"
        row(
            job,
            f"{rows // M}M",
            f"{a.seconds:.2f}",
            f"{b.seconds:.2f}",
            growth,
            f"{b.megabytes:,.0f}",
        )


def memory():
    table("Peak memory on Parquet, MB", "Job", "50M rows", "500M rows", "500M rows, s")
    paths = [data("2-models", rows) for rows in (50 * M, 500 * M)]
    for job in ("score", "check --max-rmsle 9", "compare -f forecast -f model2", "diagnose"):
        for by in ("", " --by item"):
            a, b = race(*(f"logerr {job}{by} {path}" for path in paths), repeat=1)
            row(
                f"`{job.split()[0]}{by}`",
                f"{a.megabytes:.0f}",
                f"{b.megabytes:.0f}",
                f"{b.seconds:.1f}",
            )


def capped():
    cap = 2500
    table(f"100M rows under a cap of {cap:,} MB", "Job", "Seconds", "Peak MB")
    left, right = (data(shape, 100 * M) for shape in ("forecasts", "truth-in-order"))
    for job, command in (
        ("`--truth` join", f"score {left} --truth {right}"),
        ("`rolling --by item`", f"rolling {data('panel', 100 * M)} -b item -w 28d -o out.parquet"),
    ):
        timing = once(f"logerr {command}", cap=cap)
        row(job, f"{timing.seconds:.1f}", f"{timing.megabytes:,.0f}")


def cluster():
    table("Dask on loopback: one worker, one thread", "Rows", "Seconds")
    address, quiet = "tcp://127.0.0.1:8796", {"stderr": subprocess.DEVNULL, "cwd": DATA}
    single = ENVIRONMENT | {"POLARS_MAX_THREADS": "1"}
    with ExitStack() as running:
        for role in (
            "scheduler --port 8796 --dashboard-address 127.0.0.1:0",
            f"worker {address} --nthreads 1 --dashboard-address 127.0.0.1:0",
        ):
            command = f"dask {role} --host 127.0.0.1 --no-dashboard".split()
            process = running.enter_context(subprocess.Popen(command, env=single, **quiet))
            running.callback(process.terminate)
        time.sleep(5)
        for rows in (50 * M, 500 * M):
            (timing,) = race(
                f"logerr score {data('2-models', rows)} -b item --scheduler {address}", repeat=1
            )
            row(f"{rows // M}M by 10,000 items", f"{timing.seconds:.1f}")


def api():
    table("In one process", "Job", "Result")
    subprocess.run(shlex.split(script("in_process")), check=True, env=ENVIRONMENT)


SUITES = {
    suite.__name__: suite
    for suite in (duckdb, pandas, features, width, memory, capped, cluster, api)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of: {', '.join(SUITES)}; default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every row count")
    parser.add_argument("--repeat", type=int, default=3)
    parser.parse_args(namespace=options)
    DATA.mkdir(exist_ok=True)
    for name in options.suites or SUITES:
        SUITES[name]()
