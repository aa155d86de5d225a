"""Each limit in docs/input.md, at its real size, in a process with little memory."""

import gzip
import resource
import subprocess
import zipfile
from pathlib import Path

import pytest
import xlsxwriter
from conftest import COMMAND

MB = 1 << 20
HEADER = "k,actual,forecast\na,1,2\n"


def endless_line():
    Path("a").write_bytes(gzip.compress(HEADER.encode()) + gzip.compress(b"9" * 10 * MB, 1) * 300)


def long_quoted_field():
    Path("a").write_text(HEADER + '"' + "some words\n" * 15_000 + '",1,2\n')


def many_columns():
    Path("a").write_text(",".join(["actual", "forecast", *map(str, range(20_000))]) + "\n")


def large_workbook():
    with (
        zipfile.ZipFile("a", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as strings,
    ):
        for _ in range(1025):
            strings.write(b" " * MB)


def far_cell(row, column):
    def write():
        with xlsxwriter.Workbook("a") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["actual", "forecast"])
            sheet.write_row(1, 0, [1, 2])
            sheet.write(row, column, 1)

    return write


def large_value():
    Path("a").write_text(HEADER + "b,1e101,2\n")


def sparse_file(size):
    def write():
        Path("a").write_text(HEADER)
        with open("large", "wb") as file:
            file.truncate(size)

    return write


@pytest.mark.parametrize(
    ("write", "options", "code", "words"),
    [
        (endless_line, "", 3, "4 MB or more, which is past the limit"),
        (long_quoted_field, "", 3, "128 kB, which is the limit"),
        (many_columns, "", 3, "the limit is 20,000"),
        (large_workbook, "", 3, "1,024 MB, which is the limit"),
        (far_cell(1_000_000, 16_000), "", 3, "cells, the limit"),
        (far_cell(1_000_000, 48), "", 3, "cells, the limit"),
        (large_value, "", 3, "1e+100"),
        (sparse_file(5000 * MB), "--config large", 2, "1 MB, a config's limit"),
        (sparse_file(5000 * MB), "--baseline large", 2, "1,024 MB"),
    ],
)
def test_input_past_a_limit_is_refused_by_its_name(write, options, code, words):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1500 * MB, 1500 * MB))

    write()
    command = [*COMMAND, "check", "a", "--max-rmsle", "9", *options.split()]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    assert words in done.stderr
