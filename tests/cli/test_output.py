import csv
import io
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from conftest import COMMAND, SAMPLES
from rich.cells import cell_len

import logerr_cli
from logerr_cli.rendering.page import spell

COMMANDS = [
    "score {} -b region -f forecast -f candidate",
    "rolling {} -w 7d",
    "rolling {} -w 7 -b region -b item -f forecast -f candidate",
    "compare {} -f forecast -f candidate -b region",
    "check {} -b region --require-each 'rmsle < 0.4'",
    "diagnose {} -b region",
    "changes {} -w 7d -b region -b item",
    "history {} -b region",
    "score {} -b region --metric wape",
]
NUMBER = re.compile(r"\d[\d,]*\.\d+%?|\d+(?:,\d{3})+")


def process(*arguments, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*COMMAND, *arguments], env={**os.environ, **(env or {})}, **options)


@pytest.mark.parametrize("command", COMMANDS)
def test_tables_fit_and_cut_no_number(logerr, monkeypatch, command):
    wide = pl.col("region") + " 倉庫 with a very long name indeed" * 2
    data = pl.read_csv("demand.csv").with_columns(
        wide, pl.col("actual", "forecast", "candidate") * 1e7
    )
    data.write_csv("a.csv")
    numbers = {}
    for width in (160, 80, 50):
        monkeypatch.setenv("COLUMNS", str(width))
        out = logerr(command.format("a.csv")).out
        out = out.partition("To see what")[0]  # a command is not broken within a word
        assert max(map(cell_len, out.splitlines())) <= width
        assert "\x1b" not in out
        without_axes = re.sub(r".*(┤|└|under 0 over).*", "", out)
        numbers[width] = set(NUMBER.findall(without_axes))
    assert len(numbers[50]) > 5
    # A narrow table drops whole columns, so a number that the wide one lacks was cut.
    assert numbers[160] >= numbers[80] | numbers[50]


def test_a_long_table_is_capped_with_a_way_to_see_the_rest(logerr):
    command = "score demand.csv -b item -b region"
    assert "17 more groups" in logerr(command).out
    assert "29 more groups" in logerr(f"{command} --top 3").out
    assert "more groups" not in logerr(f"{command} --top 0").out
    assert len(logerr(f"{command} --top 3 --format csv").out.splitlines()) == 4
    whole = logerr(f"{command} --top 3 --format json")
    assert len(whole.model["groups"]) == 32 and "--top" in whole.err


def test_ratio_error_is_left_out_near_zero(logerr, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    assert "Ratio error" in logerr("score demand.csv").out
    assert "Ratio error" not in logerr("score demand.csv --where item=kettle").out


def test_rounding_never_claims_all_or_none():
    assert [spell(v, "share") for v in (0, 1e-5, 0.99999, 1, None)] == [
        "0.0%",
        "<0.1%",
        ">99.9%",
        "100.0%",
        "–",
    ]


def test_colour_only_where_it_is_wanted(logerr, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    coloured = logerr("score demand.csv").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert re.sub("\x1b.*?m", "", coloured) == logerr("score demand.csv").out != coloured


LABELS = [
    "north [old]",
    "[/kg]",
    "=1+1",
    "@x",
    "-2+3",
    "-5",
    "a\x1b[2Jb",
    "a|b",
    "<b>*x*",
    "\u202eabc",
]


@pytest.mark.parametrize(
    "command", ["score", "rolling -w 1", "diagnose", "check --require-each n<0"]
)
def test_labels_stay_text(logerr, command):
    pl.DataFrame({"k": LABELS, "actual": 1, "forecast": 2}).write_csv("a.csv")
    table, markdown = (
        logerr(f"{command} a.csv -b k --format {s}").out for s in ("table", "markdown")
    )
    assert all(text in table for text in ("north [old]", "[/kg]", r"a\x1b[2Jb", r"\u202eabc"))
    assert r"a\|b" in markdown and r"\<b\>\*x\*" in markdown
    assert "\x1b" not in table + markdown


def test_errors_stay_text(logerr):
    err = logerr("score a.csv", a='actual,forecast\n"\x1b[2J\n::error::x",1\n1,1\n').err
    assert "\x1b" not in err and "\n::" not in err


def test_csv_holds_no_formula(logerr):
    pl.DataFrame({"=k": LABELS, "actual": 2, "forecast": 1}).write_csv("a.csv")
    rows = list(csv.DictReader(io.StringIO(logerr("score a.csv -b =k --format csv").out)))
    assert {row["'=k"] for row in rows} == {"'" * (t[0] in "=@" or t == "-2+3") + t for t in LABELS}
    assert float(rows[0]["log_bias"]) < 0


@pytest.mark.parametrize(("name", "options"), [("score", {}), ("rolling", {"window": 7})])
def test_the_formats_hold_the_same(logerr, name, options):
    flags = " ".join(f"--{key} {value}" for key, value in options.items())
    for suffix in ("csv", "parquet", "json"):
        assert logerr(f"{name} demand.csv -b region {flags} -o out.{suffix}").code == 0
    result = getattr(logerr_cli, name)("demand.csv", by="region", **options)
    assert result.to_polars().columns[:2] == ["model", "region"]
    assert pl.read_parquet("out.parquet").equals(result.to_polars())
    assert pl.read_csv("out.csv", try_parse_dates=True).equals(result.to_polars())
    assert logerr(f"{name} demand.csv -b region {flags} --format json").json == result.to_dict()


def test_outputs_that_are_refused(logerr):
    Path("data").mkdir()
    Path("data/a.csv").write_text("actual,forecast\n1,2\n")
    os.link("data/a.csv", "link.csv")
    for arguments in (
        "data -o data/a.csv",
        "data/a.csv -o link.csv",
        "demand.csv --truth link.csv -o link.csv",
    ):
        logerr(f"score {arguments}").fails(2, "is an input")
    logerr("score demand.csv -o out.xyz").fails(2, "--format")
    logerr("score demand.csv -o nowhere/out.csv").fails(2, "cannot be written")
    assert Path("link.csv").read_text() == "actual,forecast\n1,2\n"


def test_a_file_keeps_its_mode_and_its_links(logerr):
    Path("out.csv").touch(0o600)
    os.symlink("out.csv", "alias.csv")
    assert logerr("score demand.csv -o alias.csv").code == 0
    assert os.path.islink("alias.csv") and os.stat("out.csv").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_a_full_disk_leaves_the_old_file_and_no_other(suffix):
    Path(f"out.{suffix}").write_text("old")

    def cramp():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    arguments = f"rolling demand.csv -w 7 -b item -o out.{suffix}".split()
    done = process(*arguments, preexec_fn=cramp, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert (done.returncode, b"cannot be written" in done.stderr) == (2, True), done.stderr
    assert Path(f"out.{suffix}").read_text() == "old"
    assert sorted(os.listdir()) == ["demand.csv", f"out.{suffix}"]


@pytest.mark.parametrize("suffix", ["json", "parquet"])
@pytest.mark.parametrize(
    "interruption", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL]
)
def test_an_interrupted_write_leaves_the_old_file(interruption, suffix):
    Path(f"out.{suffix}").write_text("old")
    pl.select(actual=pl.int_range(2_000_000), forecast=7).write_parquet("a.parquet")
    arguments = f"rolling a.parquet -w 7 -o out.{suffix}".split()
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE) as running:
        while not list(Path().glob(".logerr-*")):
            assert running.poll() is None
            time.sleep(0.001)
        running.send_signal(interruption)
        assert running.stderr.read() == b""
    assert Path(f"out.{suffix}").read_text() == "old"
    if interruption != signal.SIGKILL:
        # Python may end itself by SIGINT, which a shell also shows as 130.
        assert running.returncode in (130, -signal.SIGINT) and not list(Path().glob(".logerr-*"))


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("check demand.csv --max-rmsle 9", 0),
        ("check demand.csv --max-rmsle 0 --github", 1),
        ("rolling demand.csv -w 1 --format parquet", 0),
        ("--help", 0),
    ],
)
def test_a_closed_pipe_is_silent_and_the_verdict_stands(arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    done = process(
        *arguments.split(),
        stdout=writer,
        env={"GITHUB_STEP_SUMMARY": "s.md", "PYTHONUNBUFFERED": ""},
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize("name", ["demand.csv", "demand.parquet"])
def test_standard_input_leaves_no_temporary_file(folder, name):
    for arguments, code in ((["score", "-"], 0), (["score", "-", "-b", "nope"], 2)):
        done = process(*arguments, input=(SAMPLES / name).read_bytes(), env={"TMPDIR": str(folder)})
        assert done.returncode == code
        assert os.listdir() == ["demand.csv"]


def test_a_locale_without_unicode():
    Path("a.csv").write_text("k,actual,forecast\n東京,1,2\n東京,1,3\n", "utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    table = process("rolling", "a.csv", "-w", "1", "-b", "k", env=ascii_only).stdout.decode("ascii")
    assert r"\u6771\u4eac" in table and r"\u25" not in table
    assert (
        "東京"
        in process("score", "a.csv", "-b", "k", "--format", "csv", env=ascii_only).stdout.decode()
    )


@pytest.mark.parametrize("arguments", ["-h", "--help", "--version", "score -h"])
def test_help_does_not_load_polars(arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "logerr " in done.stdout and "typer" in done.stderr
    assert "polars" not in done.stderr and "numpy" not in done.stderr


def test_a_bug_is_not_a_failed_check(logerr, monkeypatch):
    monkeypatch.delenv("LOGERR_DEBUG")
    monkeypatch.setattr("logerr_cli.scoring.terms.log_ratio", None)
    outcome = logerr("check demand.csv --max-rmsle 9")
    outcome.fails(4, "a bug in logerr")
    assert "Traceback" not in outcome.err


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("score demand.csv --by re", "region"),
        ("score demand.csv --negative c", "clip"),
        ("sc", "score"),
    ],
)
def test_shell_completion(line, offers):
    words = {
        "_LOGERR_COMPLETE": "complete_bash",
        "COMP_WORDS": f"logerr {line}",
        "COMP_CWORD": str(len(line.split())),
    }
    assert process(env=words).stdout.decode().split() == [offers]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_in_a_terminal(is_terminal):
    reader, writer = os.openpty() if is_terminal else os.pipe()
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": writer}
    code = "from logerr_cli.cli import main, progress; progress._PATIENCE = 0; main.main()"
    with subprocess.Popen(
        [sys.executable, "-c", code, "score", "-"], env={**os.environ, "TERM": "xterm"}, **streams
    ) as running:
        running.communicate(Path("demand.csv").read_bytes())
    os.write(writer, b"end")
    time.sleep(0.05)
    assert (os.read(reader, 100_000) != b"end") == is_terminal
    for descriptor in (reader, writer):
        os.close(descriptor)


@pytest.mark.parametrize(
    "options",
    [
        "-o /dev/stdout >> log.txt",
        "--junit /dev/stderr 2>> log.txt",
        "-o /dev/stdout --junit /dev/stderr >> log.txt 2>&1",
        "--junit /dev/fd/3 3>> log.txt",
        "-o log.txt >> log.txt",
    ],
)
def test_a_redirected_stream_keeps_what_its_file_held(options):
    Path("log.txt").write_text("earlier\n")
    command = f"{shlex.join(COMMAND)} check demand.csv --max-rmsle 9 {options}"
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)
    assert re.match(r"earlier\n.*rmsle", Path("log.txt").read_text(), re.DOTALL)


@pytest.mark.parametrize("closed", [">&-", ">&- 2>&- <&-"])
@pytest.mark.parametrize(("limit", "code"), [(9, 0), (0, 1)])
def test_closed_streams_leave_the_verdict(closed, limit, code):
    command = f"{shlex.join(COMMAND)} check demand.csv --max-rmsle {limit} {closed}"
    done = subprocess.run(command, shell=True, capture_output=True)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize("module", ["typer", "numpy", "polars"])
@pytest.mark.parametrize("reaction", ["raise", "raise ImportError", "pass"])
def test_ctrl_c_during_start_up_is_not_a_verdict(module, reaction):
    code = f"""
import signal, sys
from logerr_cli.cli.main import main

def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            {reaction}

sys.addaudithook(interrupt)
main()
"""
    arguments = ["check", "demand.csv", "--max-rmsle", "9"]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


@pytest.mark.parametrize(("command", "own"), [("changes", "--end"), ("check", "--baseline")])
def test_help_shows_a_commands_own_options_first(logerr, command, own):
    text = logerr(f"{command} --help").out
    places = [text.index(part) for part in ("\nOptions:", f"  {own} ", "\nColumns:", "\nReading:")]
    assert places == sorted(places)
