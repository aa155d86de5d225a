"""What follows a table's last row: footnotes and empty rows."""

import re
from typing import Literal

from logerr_cli.reading import text
from logerr_cli.reading.dialect import Dialect, is_row_of_another_dialect, records
from logerr_cli.spec.cells import FAILURE, SUMMARY_LABEL, given, looks_dated, looks_numeric

_REMARK = re.compile(r"[*#©†].*|\(?\w\) .*|.*\w:( .*)?")
_MOST_LINES = 1000

# apart: a footnote only if an empty row, a total or another footnote stands above it.
_Kind = Literal["empty", "footnote", "apart", "total", "row"]


def find_ending(data: bytes, dialect: Dialect) -> tuple[int, bool]:
    """Where the rows end in the last bytes of a file, and whether the last may be a total."""
    end = settled = len(data)
    kind: _Kind = "row"
    for _ in range(_MOST_LINES):
        start = data.rfind(b"\n", 0, end - 1) + 1
        kind = _classify(data[start:end].decode(errors="replace"), dialect) if end else "row"
        if kind in ("row", "total"):
            settled = end if kind == "total" else settled
            break
        if kind != "apart":
            settled = start
        end = start
    if settled < len(data) and text.open_quote(data, settled, dialect.separator) is not None:
        return len(data), False  # those are the last lines of a quoted field
    return settled, kind == "total"


def _classify(line: str, dialect: Dialect) -> _Kind:
    """In doubt, a row: a footnote read as one is counted or refused, but a row dropped is lost."""
    cells = [cell.strip()[:200] for cell in next(records([line], dialect.separator)).cells]
    if not (filled := list(filter(None, cells))):
        return "empty"
    first, is_short = filled[0], len(cells) < len(dialect.header.filled)
    values = [cells[i] for i in dialect.numbers if i < len(cells) and cells[i]]
    labels = [cell for i, cell in enumerate(cells[:200]) if i not in dialect.numbers]
    is_remark = bool(_REMARK.fullmatch(first)) and not re.match(FAILURE, first)
    if not is_short and any(looks_numeric(v) and not looks_dated(v) for v in values):
        is_labelled = any(re.search(SUMMARY_LABEL, cell) for cell in filled[:20])
        return "total" if is_labelled or (labels and not any(labels)) else "row"
    if len(filled) > 1 and not is_short:
        # It has the shape of a row, unless it is something like `Printed:,02.03.2026,`.
        return "apart" if is_remark and all(looks_dated(cell) for cell in filled[1:]) else "row"
    if is_remark:
        return "footnote"
    if is_row_of_another_dialect(line, dialect.numbers):
        return "row"
    if looks_numeric(first) or looks_dated(first) or not given([first]) or dialect.width == 1:
        return "row"
    # Text where the rows have numbers or dates, or a whole line without separators, is no row.
    first_cells = [row[0] for row in dialect.sample[:30]]
    is_label = 0 not in dialect.numbers and not any(map(looks_dated, first_cells))
    is_cut_label = any(cell.startswith(first) for cell in first_cells)
    is_sentence = len(filled) == 1 and " " in first and not re.match(FAILURE, first)
    if (is_sentence and not is_label) or (
        len(cells) == 1 and line.endswith("\n") and not is_cut_label
    ):
        return "footnote"
    return "apart"
