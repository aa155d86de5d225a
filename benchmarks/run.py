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
    for rows in (1000, 10 * M):
        for suffix in ("csv", "parquet"):
            path = data("panel", rows, suffix)
            rival = f"{script('with_pandas')} OUT {path} item"
            versus(f"{rows:,} rows by item, {suffix}", f"score {path} -b item", rival)


def features():
    table("Against logerr's own plain run", "Job", "Seconds", "Plain run", "Seconds", "Ratio")
    csv, german, bad = (
        data(shape, 10 * M, "csv") for shape in ("panel", "german", "bad-last-line")
    )
    path, five, review = data("panel", 10 * M), data("5-models", 10 * M), data("review", 2_700_000)
    models = "-f forecast " + " ".join(f"-f model{i}" for i in range(2, 6))
    pairs = f"{review} -b item -b region -f forecast -f model2"
    plain_runs = {
        "clean CSV": f"score {csv}",
        "`score`": f"score {path}",
        "`score --by`": f"score {path} -b item",
        "`score` of one": f"score {five}",
        "`rolling`": f"rolling {path} -w 28d",
        "`score` of them": f"score {pairs}",
    }
    for job, command, plain in (
        ("German CSV", f"score {german}", "clean CSV"),
        ("error on the last line", f"score {bad}", "clean CSV"),
        ("JSON lines", f"score {data('panel', 10 * M, 'jsonl')}", "clean CSV"),
        ("Arrow", f"score {data('panel', 10 * M, 'arrow')}", "`score`"),
        ("`check`", f"check {path} --max-rmsle 9", "`score`"),
        ("`compare`, five columns", f"compare {five} {models}", "`score` of one"),
        ("`score --by --metric wape`", f"score {path} -b item --metric wape", "`score --by`"),
        ("`rolling --metric wape`", f"rolling {path} -w 28d --metric wape", "`rolling`"),
        ("`changes --by`", f"changes {path} -w 28d -b item", "`score --by`"),
        ("`history`", f"history {path}", "`score --by`"),
        ("`history --by`", f"history {path} -b item", "`score --by`"),
        ("`report`, 2.7M rows, 30,000 groups", f"report {pairs} -o report.html", "`score` of them"),
    ):
        codes = [3 if bad in command else 0, 0]
        a, b = race(f"logerr {command}", f"logerr {plain_runs[plain]}", exit_codes=codes)
        row(job, f"{a.seconds:.2f}", plain, f"{b.seconds:.2f}", f"**{a.seconds / b.seconds:.2f}**")
    print(f"\nThe report is {(DATA / 'report.html').stat().st_size / M:.1f} MB.", end=" ")
    stream, rates = data("panel", 2 * M, "csv"), []
    for by in ("", "-b item"):
        (timing,) = race(f"sh -c 'cat {stream} | logerr rolling - -w 28 --follow {by}'")
        rates.append(f"{2 * M * options.scale / timing.seconds:,.0f}")
    print(f"`--follow` takes {rates[0]} rows a second pooled, and {rates[1]} by 10,000 items.")


# Job, shape, rows and suffix of its data, and the command.
SHAPES = """
a million groups | many-groups 10000000 parquet | score {} -b item
the same to JSON | many-groups 10000000 parquet | score {} -b item -o out.json
10,000 columns, CSV | many-columns 10000000 csv | score {}
`--wide`, 5,000 steps | wide-forecasts 5000000 csv | score {} --truth {truth} --wide
5,000 CSV files | small-files 1000000 csv | score {} -b item
5,000 Parquet files | small-files 1000000 parquet | score {} -b item
a workbook | panel 200000 xlsx | score {} -b item
as many footnotes as rows | odd-ending 20000 csv | score {}
`--sum-by item --sum-by :week` | panel 10000000 parquet | score {} --sum-by item --sum-by :week
one series, window 10,000 | one-series 10000000 parquet | rolling {} -w 10000 -o out.parquet
`check --window --by` | panel 10000000 parquet | check {} -w 28d -b item --require-each 'rmsle<9'
`compare --model` | model-column 10000000 parquet | compare {} --model model
`compare --naive` | panel 10000000 parquet | compare {} --naive 7d --id item
`diagnose --by` | shuffled 10000000 parquet | diagnose {} -b item
"""


def shapes():
    table("Other shapes", "Job", "Rows", "A tenth, s", "All, s", "Growth", "MB")
    for line in SHAPES.strip().splitlines():
        job, source, command = line.split(" | ")
        shape, rows, suffix = source.split()
        commands = []
        for size in (int(rows) // 10, int(rows)):
            truth = data("wide-truth", size, suffix) if "{truth}" in command else ""
            commands.append("logerr " + command.format(data(shape, size, suffix), truth=truth))
        a, b = race(*commands, repeat=1)
        times = (f"{a.seconds:.2f}", f"{b.seconds:.2f}", f"{b.seconds / a.seconds:.1f}")
        row(job, f"{int(rows):,}", *times, f"{b.megabytes:,.0f}")


def memory():
    table("Peak memory on Parquet, MB", "Job", "50M rows", "500M rows", "500M rows, s")
    paths = [data("2-models", rows) for rows in (50 * M, 500 * M)]
    for job in ("score", "score --by item", "compare --by item -f forecast -f model2"):
        a, b = race(*(f"logerr {job} {path}" for path in paths), repeat=1)
        name = job.partition(" -f")[0]
        row(f"`{name}`", f"{a.megabytes:.0f}", f"{b.megabytes:.0f}", f"{b.seconds:.1f}")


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
    table("Dask on loopback: two workers of one thread", "Rows", "Cluster, s", "No cluster, s")
    address, quiet = "tcp://127.0.0.1:8796", {"stderr": subprocess.DEVNULL, "cwd": DATA}
    single = ENVIRONMENT | {"POLARS_MAX_THREADS": "1"}
    with ExitStack() as running:
        for role in (
            "scheduler --port 8796 --dashboard-address 127.0.0.1:0",
            *[f"worker {address} --nthreads 1 --dashboard-address 127.0.0.1:0"] * 2,
        ):
            command = f"dask {role} --host 127.0.0.1 --no-dashboard".split()
            process = running.enter_context(subprocess.Popen(command, env=single, **quiet))
            running.callback(process.terminate)
        time.sleep(5)
        for rows in (50 * M, 500 * M):
            command = f"logerr score {data('2-models', rows)} -b item"
            a, b = race(f"{command} --scheduler {address}", command, repeat=1)
            row(f"{rows // M}M by 10,000 items", f"{a.seconds:.1f}", f"{b.seconds:.1f}")


def api():
    table("In one process", "Job", "Result")
    subprocess.run(shlex.split(script("in_process")), check=True, env=ENVIRONMENT)


SUITES = {
    suite.__name__: suite
    for suite in (duckdb, pandas, features, shapes, memory, capped, cluster, api)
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
