"""Finds the table in a text file: its separator, its header, and where its rows end."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from logerr_cli.reading.numbers import looks_numeric
from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError, quoted

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}
_SAMPLE_LINES = 100


@dataclass(frozen=True)
class Record:
    line: int  # from 0
    end: int  # the line after its last
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Record
    width: int  # fields in a row, with any empty ones that trail every row
    start: int  # bytes before the first row
    sample: list[list[str]]
    named: int  # wanted columns in the header
    padded: bool  # spaces come between separators and quotes
    opening: bytes  # the text up to the first row

    def fitted_to(self, head: bytes) -> "Dialect | None":
        """The dialect of a file that opens alike, without the cost of a search."""
        if not (self.named and self.opening.endswith(b"\n") and head.startswith(self.opening)):
            return None
        first = head[self.start : head.find(b"\n", self.start)].decode(errors="replace")
        cells = first.split(self.separator)
        if len(cells) != self.width or '"' in first or self.padded:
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
    head: bytes, name: str, wanted: frozenset[str], separator: str | None, header_row: int | None
) -> Dialect:
    """The header is the row that names the most wanted columns, else the first full row."""
    most = _SAMPLE_LINES + (header_row or 0)
    raw = [m[0] for m in islice(re.finditer(rb"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", head), most)]
    lines = [line.decode(errors="replace") for line in raw]
    if lines and (told := re.fullmatch(r'"?sep=([ -~\t])"?[,;\t]*\s*', lines[0], re.IGNORECASE)):
        separator, lines[0] = separator or parse_separator(told[1]), "\n"
    joined = "".join(lines)
    choices = []
    for mark in [separator] if separator else [s for s in SEPARATORS if s in joined] or [","]:
        rows = [row for row in records(lines, mark) if any(map(str.strip, row.cells))]
        if candidates := [row for row in rows if not header_row or row.line == header_row - 1]:
            header, named = _header(candidates, wanted)
            body = [row.cells for row in rows if row.line > header.line]
            agree = sum(len(cells) == len(header.cells) for cells in body)
            rank = (named, len(header.cells) > 1, agree, len(header.cells))
            choices.append((rank, mark, header, body))
    if not choices:
        if header_row and joined.strip():
            raise UsageError(f"{name} has no header on line {header_row}.", "Check --header-row.")
        raise DataError(f"{name} is empty.")
    (named, *_), mark, header, body = max(choices, key=lambda choice: choice[0])
    start = sum(map(len, raw[: header.end]))
    return Dialect(
        mark,
        header,
        _width(header.cells, body),
        start,
        body,
        named,
        f'{mark} "' in joined,
        head[:start],
    )


def _header(rows: list[Record], wanted: frozenset[str]) -> tuple[Record, int]:
    usual = Counter(len(row.filled) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    best, best_rank, numbers = rows[0], (-1, False), 0
    for row in rows:
        filled = row.filled
        named = len(wanted.intersection(map(names.slug, filled)))
        full = len(filled) >= max(usual - (not row.cells[0].strip()), min(usual, 2))
        # A lone wanted word proves little: `Forecast` is a title, and `Date,2026-03-02` a remark.
        rank = (named if named > 1 or full else 0, full)
        if rank > best_rank:
            best, best_rank = row, rank
        numbers += full and any(map(looks_numeric, filled))
        if numbers > 10 or (numbers and best_rank[0] > 1 and best_rank[1]):
            break  # well into the data
    return best, best_rank[0]


def _width(header: list[str], body: list[list[str]]) -> int:
    """Trailing separators are harmless when the rows agree on them."""
    named = max(i for i, cell in enumerate(header) if cell.strip()) + 1
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    surplus = (cell for cells in body if len(cells) == usual for cell in cells[len(header) :])
    return usual if usual >= named and not any(map(str.strip, surplus)) else len(header)
