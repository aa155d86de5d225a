"""Speeds that a whole process would hide: the Python API, and the delay of --follow."""

import math
import statistics
import subprocess
import sys
import time
import timeit

import numpy as np
from datasets import panel
from sklearn.metrics import root_mean_squared_log_error

import logerr_cli


def best(work, number=1):
    return min(timeit.repeat(work, number=number, repeat=3)) / number


def arrays():
    for size, number in ((100, 1000), (10_000_000, 1)):
        actual, forecast = np.random.default_rng(0).lognormal(2, 2, (2, size))
        rivals = (logerr_cli.rmsle, root_mean_squared_log_error)
        assert math.isclose(*(rival(actual, forecast) for rival in rivals), rel_tol=1e-9)
        ours, theirs = (best(lambda r=r, a=actual, f=forecast: r(a, f), number) for r in rivals)
        yield f"`rmsle`, {size:,} values", f"{theirs / ours:.1f} times as fast as scikit-learn"


def updates():
    pairs = np.random.default_rng(0).lognormal(2, 2, (1_000_000, 2)).tolist()
    for window in (10, 100_000):
        rolling = logerr_cli.RollingMsle(window)

        def feed(update=rolling.update):
            for actual, forecast in pairs:
                update(actual, forecast)

        yield f"`RollingMsle.update`, window {window:,}", f"{best(feed):.2f} µs"
    for _ in range(7):
        feed()
    drift = abs(rolling.msle / logerr_cli.msle(*np.array(pairs[-window:]).T) - 1)
    yield "its relative drift after 10 million updates", f"{drift:.0e}"


def frames():
    options = {
        "score": {"by": "item"},
        "rolling": {"by": "item", "window": 28},
        "compare": {"forecast": ["forecast", "model2"]},
        "check": {"max_rmsle": 1},
        "changes": {"by": "item", "window": 3},
        "history": {},
    }
    data = [panel(rows, models=2).collect() for rows in (1000, 1_000_000, 10_000_000)]
    for name, given in options.items():
        command = getattr(logerr_cli, name)
        times = [best(lambda c=command, d=d, g=given: c(d, **g).to_polars()) for d in data]
        shown = ", ".join(f"{1000 * seconds:,.0f}" for seconds in times)
        yield f"`{name}` on frames of 1,000, 1M and 10M rows", f"{shown} ms"


def follow_delay():
    command = [sys.executable, "-m", "logerr_cli", "rolling", "-", "-w", "28", "--follow"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(b"actual,forecast\n1,2\n")
        process.stdout.readline()
        delays = []
        for row in range(200):
            start = time.perf_counter()
            process.stdin.write(b"%d,2\n" % row)
            assert process.stdout.readline()
            delays.append(1000 * (time.perf_counter() - start))
        process.stdin.close()
    shown = f"{statistics.median(delays):.0f} ms median, {max(delays):.0f} ms at most"
    yield "`--follow`, from a row to its window", shown


if __name__ == "__main__":
    for measure in (arrays, updates, frames, follow_delay):
        for row in measure():
            print("|", " | ".join(row), "|", flush=True)
