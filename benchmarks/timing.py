"""Makes data, times whole processes in turn and prints Markdown.

This process stays small, because a child's peak memory starts at its parent's.
"""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("LOGERR_BENCHMARK_DATA", HERE / "data"))
BIN = Path(sys.executable).parent
M = 1_000_000
# Start-up counts, and doubles without bytecode.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
options = argparse.Namespace(scale=1.0, repeat=3)


@dataclass
class Timing:
    seconds: float
    megabytes: float


def script(name):
    return shlex.join([sys.executable, str(HERE / f"{name}.py")])


def data(shape, rows, suffix="parquet"):
    rows = max(1000, int(rows * options.scale))
    path = DATA / f"{shape}-{rows}.{suffix}"
    if not path.exists():
        once(f"{script('datasets')} {shape} {rows} {path.name}")
    return path.name


def once(command, exit_code=0, cap=None):
    """`cap` limits the memory that the process can write to, in megabytes."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (cap << 20, cap << 20))

    start = time.perf_counter()
    with (DATA / "stderr.txt").open("w+") as errors:
        streams = {"stdout": subprocess.DEVNULL, "stderr": errors}
        process = subprocess.Popen(
            "exec " + command,
            shell=True,
            cwd=DATA,
            env=ENVIRONMENT,
            preexec_fn=cap and limit,
            **streams,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != exit_code:
            errors.seek(0)
            sys.exit(f"{command} exited {process.returncode}:\n{errors.read()}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1024)


def race(*commands, exit_codes=None, repeat=None):
    """The best time and the highest peak of each, run in turn."""
    codes = exit_codes or [0] * len(commands)
    rounds = [list(map(once, commands, codes)) for _ in range(repeat or options.repeat)]
    return [
        Timing(min(t.seconds for t in runs), max(t.megabytes for t in runs))
        for runs in zip(*rounds, strict=True)
    ]


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(title, *headers):
    print(f"\n### {title}\n")
    row(*headers)
    row("---", *["--:"] * (len(headers) - 1))
