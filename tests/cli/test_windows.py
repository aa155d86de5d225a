"""What Windows does differently, as far as it can be staged on any system."""

import errno
import io
import json
import os
import queue
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import rich.console
from conftest import COMMAND

from logerr_cli.cli import streams
from logerr_cli.cli.main import run
from logerr_cli.reading import live

ROWS = "actual,forecast\n1,2\n3,4\n"


def test_following_never_waits_without_a_time_limit(monkeypatch):
    """Windows delivers Ctrl-C only between waits."""
    waits = []

    class WindowsQueue(queue.Queue):
        def get(self, block=True, timeout=None):
            waits.append(timeout)
            raise queue.Empty if len(waits) < 3 else KeyboardInterrupt

    monkeypatch.setattr(live, "Queue", WindowsQueue)
    with pytest.raises(KeyboardInterrupt):
        next(live.arrivals(os.devnull, "nothing"))
    assert len(waits) == 3 and all(0 < seconds < 1 for seconds in waits)


def test_bytes_pass_the_standard_streams_unchanged(monkeypatch):
    """As text, Windows would rewrite line ends, and stop reading at Ctrl-Z."""
    label, given = "a\r\nb\nc\x1ad", io.BytesIO()
    pl.DataFrame({"k": [label], "actual": 1, "forecast": 2}).write_parquet(given)
    for name, content in (("stdin", given.getvalue()), ("stdout", b"")):
        stream = io.TextIOWrapper(io.BytesIO(content), "cp1252", newline="\r\n")
        monkeypatch.setattr(sys, name, stream)
    assert run(["score", "-", "-b", "k", "--format", "parquet"]) == 0
    assert pl.read_parquet(sys.stdout.buffer.getvalue())["k"].to_list() == [label]


@pytest.mark.parametrize(
    ("platform", "command", "code"),
    [("win32", "score", 0), ("win32", "check --max-rmsle 0.1", 1), ("linux", "score", 2)],
)
def test_a_closed_pipe_is_an_invalid_argument(logerr, monkeypatch, platform, command, code):
    def write(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    with open("pipe", "wb") as pipe:
        closed = SimpleNamespace(buffer=SimpleNamespace(write=write), fileno=pipe.fileno)
        system = SimpleNamespace(
            platform=platform, stdin=sys.stdin, stdout=closed, stderr=sys.stderr
        )
        monkeypatch.setattr(streams, "sys", system)
        outcome = logerr(f"{command} demand.csv")
    assert outcome.code == code
    assert ("cannot be written" in outcome.err) == (code == 2)


def test_nul_is_not_standard_output(monkeypatch):
    """Windows numbers no device and no pipe, so that all would pass for the same file."""
    unnumbered = os.stat_result((0,) * 10)
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda _: unnumbered)
        patch.setattr(os, "fstat", lambda _: unnumbered)
        found = streams.open_descriptor("NUL")
    assert found is None


@pytest.mark.parametrize("is_legacy", [False, True])
def test_a_legacy_console_gets_no_escape_codes(logerr, monkeypatch, is_legacy):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(rich.console, "detect_legacy_windows", lambda: is_legacy)
    out = logerr("score demand.csv -b region").out
    assert "RMSLE" in out and ("\x1b" in out) != is_legacy


def test_a_live_table_fits_a_code_page(monkeypatch):
    class Console(io.TextIOWrapper):
        def isatty(self):
            return True

    Path("a.csv").write_text("k,actual,forecast\n模,1,2\n", "utf-8")
    console = Console(io.BytesIO(), "cp1252", write_through=True)
    with open("a.csv") as rows:
        monkeypatch.setattr(sys, "stdin", rows)
        monkeypatch.setattr(sys, "stdout", console)
        assert run(["rolling", "-", "--follow", "-w", "2", "-b", "k"]) == 0
    shown = console.buffer.getvalue()
    assert b"0.4055" in shown and rb"\u6a21" in shown


def test_time_zones_need_no_database_of_the_system():
    """An empty PYTHONTZPATH leaves only the package tzdata, as on Windows."""
    Path("a.csv").write_text("time,forecast\n2026-07-01 12:00,2\n")
    Path("truth.csv").write_text("time,actual\n2026-07-01T10:00Z,1\n")
    arguments = "check a.csv --truth truth.csv --time-zone Europe/Berlin --max-age 36500d"
    done = subprocess.run(
        [*COMMAND, *arguments.split(), "--format", "json"],
        env=os.environ | {"PYTHONTZPATH": ""},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["models"][0]["overall"]["n"] == 1


def test_what_powershell_redirects_can_be_read(logerr):
    """Its `>` writes UTF-16."""
    baseline = logerr("score a.csv --format json", a=ROWS).out
    lines = pl.read_csv("a.csv").write_ndjson()
    for name, text in (("base.json", baseline), ("a.jsonl", lines)):
        Path(name).write_text(text, "utf-16", newline="\r\n")
    assert logerr("check a.jsonl --baseline base.json --format json").json["passed"]
