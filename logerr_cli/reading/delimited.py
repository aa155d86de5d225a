"""CSV and its kin."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from logerr_cli.reading import text
from logerr_cli.reading.blocks import Parser
from logerr_cli.reading.dialect import SEPARATORS, Dialect, find_dialect, parse_separator
from logerr_cli.reading.ending import find_ending
from logerr_cli.reading.lines import Block, LineFile
from logerr_cli.reading.source import Wanted
from logerr_cli.spec.errors import DataError, TotalsSuspected
from logerr_cli.spec.findings import NOT_ROWS, Finding
from logerr_cli.spec.rows import AT

_QUOTED_LINES = 20  # that a quoted field may hold back in a stream


@dataclass(eq=False, kw_only=True)
class Delimited(LineFile):
    header_words: frozenset[str]
    format: str = "CSV"
    neighbour: Dialect | None = None  # that of the file before it, which is often its own too

    def __post_init__(self) -> None:
        self._separator = self.settings.separator and parse_separator(self.settings.separator)
        head = self.read_head()
        self.dialect = (self.neighbour and self.neighbour.fitted_to(head)) or self._find_dialect(
            head
        )
        self.start, self.first_line = len(self.dialect.opening), self.dialect.first_line
        self.rows = max(0, self.rows - self.first_line + 1) or int(bool(self.dialect.sample))
        self.parser = Parser(self, self.dialect)
        self.set_columns(self.dialect.header.cells[: self.dialect.width])

    def _find_dialect(self, head: bytes) -> Dialect:
        row = self.settings.header_row
        return find_dialect(
            head, f"{self.name}, {self.unit}", self.header_words, self._separator, row
        )

    def has_first_row(self, head: bytes) -> bool:
        lines, header_row = head.count(b"\n"), self.settings.header_row or 1
        if lines > 100 + header_row:
            return True
        found = self._find_dialect(head) if lines > header_row and head.strip() else None
        return bool(found and found.numbers and found.named > 1)

    @property
    def is_empty(self) -> bool:
        return not self.dialect.sample

    def sample(self, position: int) -> list[str]:
        return [row[position] if position < len(row) else "" for row in self.dialect.sample]

    def quirks(self) -> list[str]:
        dialect, encoding = self.dialect, self.decoder.encoding or "utf-8"
        separator, above = dialect.separator, dialect.header.line
        return [
            *([f"sheet {self.sheet}"] if self.sheet else []),
            *([] if encoding.lower().startswith("utf-8") else [encoding]),
            *([] if separator == "," else [SEPARATORS.get(separator, f"'{separator}' separators")]),
            *super().quirks(),
            *([f"header on {self.unit} {above + 1}"] if above else []),
            *([f"units on {self.unit} {dialect.first_line - 1}"] if dialect.has_units else []),
        ]

    def kinship(self, wanted: Wanted) -> Hashable:
        return self.dialect.separator, self.dialect.width, self.dialect.padded, *self.columns

    def records_end(self, data: bytes) -> int:
        return text.records_end(data, self.dialect.separator)

    def last_block(self, data: bytes, at: int) -> Block:
        end, may_be_total = find_ending(data, self.dialect)
        if may_be_total and self.watches_for_totals:
            raise TotalsSuspected
        block = Block.of(data[:end], at)
        lines = enumerate(data[end:].split(b"\n"), at + block.lines)
        blank = f'\r\t "{self.dialect.separator}'.encode()
        footnotes = [place for place, line in lines if line.strip(blank)]
        return replace(block, findings=self._not_rows("footnote", footnotes))

    def _not_rows(self, what: str, places: list[int]) -> tuple[Finding, ...]:
        lines = tuple(str(place - self.origin) for place in places[:5])
        return (
            (Finding(NOT_ROWS, len(places), what, self.name, places[0], lines),) if places else ()
        )

    def require_whole(self, rest: bytes, line: int, has_ended: bool) -> None:
        """The whole lines after an open quote may look like rows, and not like its text."""
        later = [part for part in rest.splitlines(True)[1:] if part.endswith((b"\n", b"\r"))]
        separator, fields = self.dialect.separator.encode(), self.dialect.width
        are_rows = any(part.count(separator) >= fields - 1 and b'"' not in part for part in later)
        if (rest and has_ended) or are_rows or len(later) > _QUOTED_LINES:
            raise DataError(
                f"{self.name}, line {line}: a quote is not closed, so the rows after it cannot "
                "be read.",
                "Close the quote, or remove it.",
            )

    def parse(self, block: Block, wanted: Wanted, findings: list[Finding]) -> pl.DataFrame:
        faults: list[Finding] = []
        rows = self.parser.parse(block, wanted, faults)
        if not _are_floats(rows, wanted) and self.dialect.header_line in block.data:
            block, places = self._without_headers(block)
            if places:
                faults = list(self._not_rows("repeated header line", places))
                rows = self.parser.parse(block, wanted, faults)
        findings += faults
        # An unquoted number between commas has a decimal point, whatever the quoted ones have.
        for name in wanted.numbers if self.dialect.separator == "," else ():
            if (cells := rows[name]).dtype == pl.String and self.mark_for(cells, wanted) == ",":
                respelled = cells.str.replace(".", ",", literal=True)
                rows = rows.with_columns(respelled.zip_with(_bare_points(cells, block), cells))
        return rows

    def _without_headers(self, block: Block) -> tuple[Block, list[int]]:
        """Files that were joined end to end repeat their opening lines. Those become empty."""
        opening = {line.strip() for line in self.dialect.opening.splitlines()} - {b""}
        lines = block.data.split(b"\n")
        found = [
            i
            for i, line in enumerate(lines)
            if line.strip().removeprefix(b"\xef\xbb\xbf") in opening
        ]
        for number in found:
            lines[number] = b""
        return replace(block, data=b"\n".join(lines)), [block.at + number for number in found]

    @classmethod
    def parse_together(
        cls, pieces: Sequence[tuple[Self, Block]], wanted: Wanted
    ) -> pl.DataFrame | None:
        first, blocks = pieces[0][0], [block for _, block in pieces]
        if first.mark is not None and wanted.numbers:  # which may not be that of the others
            return None
        rows = first.parser.parse_regular(blocks, wanted)
        if rows is None or _are_floats(rows, wanted):
            return rows
        has_headers = any(first.dialect.header_line in block.data for block in blocks)
        return None if wanted.numbers or has_headers else rows

    def find_mark(self, wanted: Wanted) -> str:
        if self.dialect.separator == "," and not self.settings.decimal:
            plain = Wanted({name: wanted.positions[name] for name in wanted.numbers})
            for block in (block for block in self.blocks() if block.lines):
                cells = pl.concat(self.parser.parse(block, plain, []).drop(AT).get_columns())
                if cells.str.contains(",").any():
                    break
                if _bare_points(cells, block).any():
                    return "."
        return super().find_mark(wanted)


def _are_floats(rows: pl.DataFrame, wanted: Wanted) -> bool:
    return bool(wanted.numbers) and all(rows[name].dtype == pl.Float64 for name in wanted.numbers)


def _bare_points(cells: pl.Series, block: Block) -> pl.Series:
    """Which cells have a point, and stood in no quotes."""
    found = set(re.findall(rb'"([^",\n.]*\.[^",\n]*)"', block.data))
    quoted = pl.Series([cell.decode(errors="replace") for cell in found], dtype=pl.String)
    bare = cells.str.contains(r"^[^,]*\.[^,]*$") & ~cells.is_in(quoted.implode())
    return bare.fill_null(False)
