"""CSV and its kin, cut into blocks of whole records."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from logerr_cli.reading import text
from logerr_cli.reading.batches import Load, attach, load_in_parallel
from logerr_cli.reading.blocks import Block, Parser
from logerr_cli.reading.dialect import SEPARATORS, Dialect, find_dialect, parse_separator
from logerr_cli.reading.ending import find_ending, is_sum
from logerr_cli.reading.source import Source, Wanted, kind_of, with_unreadable
from logerr_cli.spec.errors import DataError, counted
from logerr_cli.spec.findings import Finding
from logerr_cli.spec.rows import AT
from logerr_cli.spec.tables import ColumnKind, RowRange

_ENDING_BYTES = 50_000


@dataclass(eq=False, kw_only=True)
class Delimited(Source):
    path: str
    header_words: frozenset[str]
    format: str = "CSV"
    unit: str = "line"
    sheet: str | None = None  # when the text was made from a worksheet
    neighbour: Dialect | None = None  # that of the file before it, which is often its own too

    def __post_init__(self) -> None:
        self.decoder = text.Decoder(self.name, self.settings.encoding)
        self.footnotes = 0
        self.separator = self.settings.separator and parse_separator(self.settings.separator)
        head = self.head()
        self.dialect = (self.neighbour and self.neighbour.fitted_to(head)) or find_dialect(
            head, self.name, self.header_words, self.separator, self.settings.header_row
        )
        self.parser = Parser(self, self.dialect)
        self.set_columns(self.dialect.header.cells[: self.dialect.width])

    def head(self) -> bytes:
        piece, share = next(text.read(self.path, self.name))
        head = next(self.decoder.decode([piece]))
        text.check_lines(text.with_line_feeds(head), self.name)
        self.rows = int((1 + text.count(head, b"\n")) / max(share, 1e-9))
        self._is_short = is_whole = len(piece) < text.BLOCK
        return head if is_whole else head[: text.lines_end(head)]

    def kind(self, position: int) -> ColumnKind:
        cells = [row[position] for row in self.dialect.sample if position < len(row)]
        return kind_of(cells, self.settings.na)

    @property
    def is_empty(self) -> bool:
        return not self.dialect.sample and self._is_short

    def quirks(self) -> list[str]:
        separator, above = self.dialect.separator, self.dialect.header.line
        encoding = self.decoder.encoding or "utf-8"
        return [
            *([f"sheet {self.sheet}"] if self.sheet else []),
            *([] if encoding.lower().startswith("utf-8") else [encoding]),
            *([] if separator == "," else [SEPARATORS.get(separator, f"'{separator}' separators")]),
            *super().quirks(),
            *([f"header on {self.unit} {above + 1}"] if above else []),
            *([counted(self.footnotes, "footnote")] if self.footnotes else []),
        ]

    def blocks(self) -> Iterator[Block]:
        return (block for block in self._blocks() if block.lines)

    def _blocks(self) -> Iterator[Block]:
        pieces = self.decoder.decode(piece for piece, _ in text.read(self.path, self.name))
        data, skip, line = b"", self.dialect.start, self.dialect.header.end + 1
        # The file's last lines stay together, so that the footnotes are all in one block.
        ahead: list[bytes] = []
        for piece in pieces:
            ahead.append(piece[skip:])
            skip = max(0, skip - len(piece))
            while sum(map(len, ahead[1:])) > _ENDING_BYTES:
                block, data = self.cut(data + ahead.pop(0), line)
                line += block.lines
                yield block
        data = text.with_line_feeds(b"".join([data, *ahead]))
        text.check_lines(data, self.name)
        ending = find_ending(data, self.dialect)
        self.footnotes = ending.footnotes
        end = ending.rows_end if ending.total_start is None else ending.total_start
        yield (block := Block.of(data[:end], self.origin + line))
        if end < ending.rows_end:
            yield Block.of(data[end : ending.rows_end], block.at + block.lines, is_total=True)

    def cut(self, data: bytes, line: int) -> tuple[Block, bytes]:
        """The whole records, and the rest."""
        end = text.records_end(data, self.dialect.separator)
        block, rest = Block.of(data[:end], self.origin + line), data[end:]
        for piece in (block.data, rest):
            text.check_lines(piece, self.name)
        return block, rest

    def require_intact(self) -> None:
        """Reading text says for itself what is wrong."""

    def kinship(self, wanted: Wanted) -> Hashable:
        return self.dialect.separator, self.dialect.width, self.dialect.padded, *self.columns

    def look_ahead(self, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        blocks = (block for block in self.blocks() if not block.is_total)
        return (self.parser.parse(block, Wanted(positions), []) for block in blocks)

    @classmethod
    def scan(cls, kin: Sequence[Self], wanted: Wanted, rows: RowRange | None) -> pl.LazyFrame:
        def loads() -> Iterator[Load]:
            """Small files are parsed together: each batch has a fixed cost."""
            pieces: list[tuple[Delimited, Block]] = []
            size = 0
            for file in kin:
                for block in file.blocks():
                    pieces.append((file, block))
                    size += len(block.data)
                    if size >= text.BLOCK // 2:
                        yield partial(_load_together, pieces, wanted)
                        pieces, size = [], 0
            if pieces:
                yield partial(_load_together, pieces, wanted)

        types = dict.fromkeys(wanted.positions, pl.String) | dict.fromkeys(
            wanted.numbers, pl.Float64
        )
        empty = with_unreadable(pl.DataFrame(schema={AT: pl.Int64, **types}), [])
        return load_in_parallel(loads, attach(empty, []).schema)

    def load(self, block: Block, wanted: Wanted, findings: list[Finding]) -> pl.DataFrame:
        rows = self.read_numbers(self._parse(block, wanted, findings), wanted)
        return rows.clear() if block.is_total and self._is_total(block, wanted, findings) else rows

    def _is_total(self, block: Block, wanted: Wanted, findings: list[Finding]) -> bool:
        """Whether a last row labelled Total holds the column sums, give or take rounding."""
        if not wanted.numbers:  # a look at keys or times, in which a total has no part
            return True

        def sums(blocks: Iterable[Block]) -> np.ndarray:
            frames = (self.read_numbers(self._parse(b, wanted, []), wanted) for b in blocks)
            rows = (f.select(wanted.numbers).fill_nan(None).sum().row(0) for f in frames)
            return np.asarray(np.sum([(0.0,) * len(wanted.numbers), *rows], axis=0))

        stated = sums([block])
        found = sums(b for b in self.blocks() if not b.is_total)
        where = f"{self.name}, {self.unit} {block.at - self.origin}"
        if is_sum(stated, found):
            message = f"{where} is a row of totals, and was left out."
            findings.append(Finding("total_row", 1, message, at=block.at))
            return True
        if is_sum(stated, found / 2):
            raise DataError(
                f"{where} is a grand total, and the rows above it seem to include subtotals.",
                "Export the table without totals: they would be scored as rows.",
            )
        message = f"{where} is labelled as a total but is not the sum, so it counts as a row."
        findings.append(Finding("not_a_total", 1, message))
        return False

    def find_mark(self, wanted: Wanted) -> str:
        if self.dialect.separator == "," and not self.settings.decimal:
            plain = Wanted({name: wanted.positions[name] for name in wanted.numbers})
            for block in self.blocks():
                cells = pl.concat(self.parser.parse(block, plain, []).drop(AT).get_columns())
                if cells.str.contains(",").any():
                    break
                if _bare_points(cells, block).any():
                    return "."
        return super().find_mark(wanted)

    def _parse(self, block: Block, wanted: Wanted, findings: list[Finding]) -> pl.DataFrame:
        """An unquoted number between commas has a decimal point, whatever the quoted ones have."""
        frame = self.parser.parse(block, wanted, findings)
        for name in wanted.numbers if self.dialect.separator == "," else ():
            if (cells := frame[name]).dtype == pl.String and self.mark_for(cells, wanted) == ",":
                respelled = cells.str.replace(".", ",", literal=True)
                frame = frame.with_columns(respelled.zip_with(_bare_points(cells, block), cells))
        return frame


def _load_together(pieces: Sequence[tuple[Delimited, Block]], wanted: Wanted) -> pl.DataFrame:
    first, blocks = pieces[0][0], [block for _, block in pieces]
    if len(blocks) > 1 and first.mark is None and not any(block.is_total for block in blocks):
        rows = first.parser.parse_regular(blocks, wanted)
        if rows is not None and all(rows[name].dtype == pl.Float64 for name in wanted.numbers):
            return attach(with_unreadable(rows, []), [])
    findings: list[Finding] = []
    return attach(pl.concat(file.load(block, wanted, findings) for file, block in pieces), findings)


def _bare_points(cells: pl.Series, block: Block) -> pl.Series:
    """Which cells have a point, and stood in no quotes."""
    found = set(re.findall(rb'"([^",\n.]*\.[^",\n]*)"', block.data))
    quoted = pl.Series([cell.decode(errors="replace") for cell in found], dtype=pl.String)
    bare = cells.str.contains(r"^[^,]*\.[^,]*$") & ~cells.is_in(quoted.implode())
    return bare.fill_null(False)
