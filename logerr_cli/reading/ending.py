"""What follows a table's last row: totals, footnotes and empty rows."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from logerr_cli.reading import text
from logerr_cli.reading.dialect import Dialect, Record, records
from logerr_cli.reading.numbers import looks_numeric
from logerr_cli.reading.times import looks_dated
from logerr_cli.spec import names

# Generous, because the row must also hold the sums.
_TOTAL = re.compile(r"\b(total[es]?|totaal|sum(me?a|me)?|(ins)?gesamt\w*|итого|合[计計])\b")
_STATISTIC = re.compile(r"(average|avg|mean|median|count|min|max|mittelwert)[:.]?")
_REMARK = re.compile(r"[*#©†].*|\(?\w\) .*|\(.* .*|.*\w:( .*)?|\S+( \S+){3,}")

# apart: a footnote if an empty row or a total sets it apart. summary: only if a total does.
_Kind = Literal["empty", "footnote", "apart", "summary", "total", "row"]


@dataclass(frozen=True)
class Ending:
    rows_end: int  # bytes up to the end of the last row
    footnotes: int
    total_start: int | None  # where the last row starts, if it is labelled as a total


def find_ending(data: bytes, dialect: Dialect) -> Ending:
    """Look back from the end of a file."""
    end = settled = len(data)
    footnotes = 0
    doubtful: list[_Kind] = []
    while end:
        start = data.rfind(b"\n", 0, end - 1) + 1
        line = data[start:end].decode(errors="replace")
        kind = _classify(next(records([line], dialect.separator)), line, dialect)
        if kind == "row" or len(doubtful) > 50:
            break
        if kind != "empty" and text.open_quote(data, start, dialect.separator) is not None:
            break  # the last line of a quoted field
        if kind == "total":
            return Ending(end, footnotes + len(doubtful), start)
        if (kind == "empty" and "summary" not in doubtful) or (kind == "footnote" and not doubtful):
            footnotes += len(doubtful) + (kind == "footnote")
            settled, doubtful = start, []
        elif kind != "empty":
            doubtful.append(kind)
        end = start
    return Ending(settled, footnotes, None)


def _classify(row: Record, line: str, dialect: Dialect) -> _Kind:
    """In doubt, a row: a footnote read as one is an error, but a row dropped is lost."""
    if not (filled := [names.fold(cell)[:200] for cell in row.filled]):
        return "empty"
    first, *rest = filled
    short = len(row.cells) < len(dialect.header.filled)
    remark = bool(_REMARK.fullmatch(first))
    has_values = any(map(_could_be_value, rest))
    if not short and has_values and any(map(_TOTAL.search, filled)):
        return "total"
    if _STATISTIC.fullmatch(first):
        return "summary"
    if has_values:
        return "row" if not (short and remark) else "footnote" if ":" in first else "apart"
    if looks_numeric(first) or first in names.MISSING or dialect.width == 1:
        return "footnote" if remark and not looks_numeric(first) else "row"
    if rest and not short and not any(map(looks_numeric, next(iter(dialect.sample), []))):
        return "row"  # of a table of text
    # Without a line end, a short row is a file that was cut off.
    return "footnote" if remark or (short and not rest and line.endswith("\n")) else "apart"


def _could_be_value(cell: str) -> bool:
    has_digit = any(map(str.isdigit, cell)) and not looks_dated(cell) and cell.count(" ") < 4
    return has_digit or cell in names.MISSING or cell.startswith("#") or cell.endswith(("-", "inf"))


def is_sum(stated: np.ndarray, found: np.ndarray) -> bool:
    """Whether most of the filled cells hold their column's sum, give or take rounding."""
    close = np.abs(found - stated) <= 1e-3 * np.abs(found) + 0.5 * (stated % 1 == 0)
    return bool(found.any() and 2 * close[stated != 0].sum() > np.count_nonzero(stated))
