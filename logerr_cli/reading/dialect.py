"""Finds the table in a text file: its separator, its header, and where its rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from logerr_cli.reading.header import (
    Record,
    choose_header,
    has_row_shape,
    is_units_row,
    join_two_rows,
    number_columns,
)
from logerr_cli.spec.cells import looks_dated, looks_numeric
from logerr_cli.spec.errors import DataError, UsageError, quoted

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}
_SAMPLE_LINES = 100


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Record
    header_line: bytes  # as the file has it
    opening: bytes  # all that comes before the first row
    first_line: int  # of that row, from 1
    has_units: bool  # in a row below the header
    width: int  # fields in a row, with any empty ones that trail every row
    sample: list[list[str]]
    numbers: list[int]  # the columns that hold them
    named: int  # wanted columns in the header
    padded: bool  # spaces come between separators and quotes

    def fitted_to(self, head: bytes) -> "Dialect | None":
        """The dialect of a file that opens alike, without the cost of a search."""
        if not (self.named and self.opening.endswith(b"\n") and head.startswith(self.opening)):
            return None
        start = len(self.opening)
        first = head[start : head.find(b"\n", start)].decode(errors="replace")
        cells = first.split(self.separator)
        if (
            len(cells) != self.width
            or '"' in first
            or self.padded
            or not has_row_shape(cells, self.numbers)
        ):
            return None
        return replace(self, sample=[cells])


def records(lines: list[str], separator: str) -> Iterator[Record]:
    """Python's CSV reader, except that a stray quote cannot swallow the lines after it."""
    position = 0
    while position < len(lines):
        first, rest = position, map(lines.__getitem__, range(position, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield Record(position, first + reader.line_num, cells)
                position = first + reader.line_num
        except csv.Error:
            yield Record(position, position + 1, _loosely(lines[position], separator))
            position += 1


def _loosely(line: str, separator: str) -> list[str]:
    mark = re.escape(separator)
    cell = rf'(?:^|{mark})(?: *+"((?:[^"]|"")*+)" *+(?={mark}|$)|([^{mark}]*))'
    found = re.findall(cell, line.rstrip("\r\n"))
    return [inside.replace('""', '"') or bare for inside, bare in found]


def parse_separator(given: str) -> str:
    separator = {"tab": "\t", "\\t": "\t"}.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise UsageError(f"--separator takes one character or 'tab', not {quoted(given)}.")
    return separator


def find_dialect(
    head: bytes,
    lines_of: str,
    wanted: frozenset[str],
    separator: str | None,
    header_row: int | None,
) -> Dialect:
    """`lines_of` names a line in messages, given its number: `a.csv, line`."""
    most = _SAMPLE_LINES + (header_row or 0)
    raw = [m[0] for m in islice(re.finditer(rb"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", head), most)]
    lines = [line.decode(errors="replace") for line in raw]
    if lines and (told := re.fullmatch(r'"?sep=([ -~\t])"?[,;\t]*\s*', lines[0], re.IGNORECASE)):
        separator, lines[0] = separator or parse_separator(told[1]), "\n"
    joined, name = "".join(lines), lines_of.rpartition(",")[0]
    choices = []
    for mark in [separator] if separator else [s for s in SEPARATORS if s in joined] or [","]:
        rows = [row for row in records(lines, mark) if any(map(str.strip, row.cells))]
        if candidates := [row for row in rows if not header_row or row.line == header_row - 1]:
            header, named = choose_header(candidates, wanted)
            agree = sum(
                len(row.cells) == len(header.cells) for row in rows if row.line > header.line
            )
            choices.append(
                ((named, len(header.cells) > 1, agree, len(header.cells)), mark, header, rows)
            )
    if not choices:
        if header_row and joined.strip():
            raise UsageError(f"{name} has no header on line {header_row}.", "Check --header-row.")
        raise DataError(f"{name} is empty.")
    (named, *_), mark, header, rows = max(choices, key=lambda choice: choice[0])
    header_line, position = raw[header.line].strip(), rows.index(header)
    for upper, lower in pairwise(rows[max(0, position - 1) : position + 2]):
        if upper.end == lower.line and (both := join_two_rows(upper, lower)):
            header = both
            break
    below = [row for row in rows if row.line >= header.end]
    numbers = number_columns([row.cells for row in below[1:] or below])
    units = below.pop(0) if len(below) > 1 and is_units_row(below[0].cells, numbers) else None
    body, end = [row.cells for row in below], (units or header).end
    numbers = number_columns(body)
    if _has_row_names(header.cells, body, lines[end:]):
        header = replace(header, cells=["", *header.cells])
    if not header_row:
        above = [row for row in rows if row.line < header.line]
        _refuse_data_as_title(above, lines, header, numbers, lines_of)
    return Dialect(
        separator=mark,
        header=header,
        header_line=header_line,
        opening=b"".join(raw[:end]),
        first_line=end + 1,
        has_units=units is not None,
        width=_width(header.cells, body),
        sample=body,
        numbers=numbers,
        named=named,
        padded=f'{mark} "' in joined,
    )


def _refuse_data_as_title(
    above: list[Record], lines: list[str], header: Record, numbers: list[int], lines_of: str
) -> None:
    hint = "Remove what is not the table, or name the header with --header-row."
    for row in above:
        is_data = has_row_shape(row.cells, numbers) and not row.filled[0].endswith(":")
        if is_data or is_row_of_another_dialect(lines[row.line], numbers):
            where = lines_of.rpartition(", ")[2]
            problem = f"looks like data, but stands above the header on {where} {header.line + 1}"
            raise DataError(f"{lines_of} {row.line + 1} {problem}.", hint)
    if header.cells[0].strip() and all(looks_numeric(c) or looks_dated(c) for c in header.filled):
        problem = "would be the header, but holds only numbers and dates"
        raise DataError(f"{lines_of} {header.line + 1} {problem}.", "Add a row of column names.")


def is_row_of_another_dialect(line: str, numbers: list[int]) -> bool:
    """As when two exports were put into one file: another separator, or quotes around it all."""
    text = line.strip().strip('"')
    splits = ([cell.strip('" ') for cell in text.split(mark)] for mark in SEPARATORS)
    rows = (cells for cells in splits if has_row_shape(cells, numbers) and cells[0][-1:] != ":")
    # A title may list some years.
    return any(not re.fullmatch(r"(19|20)\d\d", cells[i]) for cells in rows for i in numbers)


def _has_row_names(header: list[str], body: list[list[str]], lines: list[str]) -> bool:
    """R writes no name above its row names, so that its header is one field short."""
    if (
        not body
        or any(len(cells) != len(header) + 1 for cells in body)
        or not any(c[-1] for c in body)
    ):
        return False
    firsts = [cells[0] for cells in body]
    are_quoted = header[0] and all(line.startswith('"') for line in lines if line.strip())
    are_counted = len(body) > 1 and firsts == [str(n) for n in range(1, len(body) + 1)]
    return bool(are_quoted or are_counted) and len(set(firsts)) == len(firsts)


def _width(header: list[str], body: list[list[str]]) -> int:
    """Trailing separators are harmless when the rows agree on them."""
    named = max(i for i, cell in enumerate(header) if cell.strip()) + 1
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    surplus = (cell for cells in body if len(cells) == usual for cell in cells[len(header) :])
    return usual if usual >= named and not any(map(str.strip, surplus)) else len(header)
