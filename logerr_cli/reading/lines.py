"""A text file that is read in blocks of whole records, from disk or as it arrives."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self

import polars as pl

from logerr_cli.reading import text
from logerr_cli.reading.batches import Load, attach, load_in_parallel
from logerr_cli.reading.source import Source, Wanted, with_unreadable
from logerr_cli.spec.findings import Finding
from logerr_cli.spec.rows import AT
from logerr_cli.spec.tables import RowRange

_ENDING_BYTES = 50_000  # at least so many of a file's last bytes stay together


@dataclass(frozen=True)
class Block:
    data: bytes  # whole records, ending in a line feed
    at: int  # of the first line
    lines: int
    findings: tuple[Finding, ...] = ()

    @staticmethod
    def of(data: bytes, at: int, findings: tuple[Finding, ...] = ()) -> "Block":
        data = text.with_line_feeds(data)
        data = data if data.endswith(b"\n") or not data else data + b"\n"
        return Block(data, at, text.count(data, b"\n"), findings)


@dataclass(eq=False, kw_only=True)
class LineFile(Source):
    path: str
    unit: str = "line"
    arrivals: Iterator[bytes] | None = None  # of a stream that is followed
    start: int = 0  # the bytes before the first row
    first_line: int = 1  # of that row

    @abstractmethod
    def parse(self, block: Block, wanted: Wanted, findings: list[Finding]) -> pl.DataFrame:
        """AT and the wanted columns. Numbers are floats if they are all plain, and else text."""

    @abstractmethod
    def has_first_row(self, head: bytes) -> bool:
        """Whether enough of a stream has arrived to probe it."""

    def records_end(self, data: bytes) -> int:
        return text.lines_end(data)

    def last_block(self, data: bytes, at: int) -> Block:
        return Block.of(data, at)

    def require_whole(self, rest: bytes, line: int, has_ended: bool) -> None:
        """Refuses a stream whose bytes after the last whole record will never make one."""

    def require_intact(self) -> None:
        """Reading text says for itself what is wrong."""

    def read_head(self) -> bytes:
        """The file's first whole lines."""
        self.decoder = text.Decoder(self.name, self.settings.encoding)
        self._arrived, self._current = b"", list[Block]()
        if self.arrivals:
            self._pieces = self.decoder.decode(self.arrivals)
            for piece in self._pieces:
                self._arrived += piece
                text.check_lines(self._arrived, self.name)
                if self.has_first_row(head := self._arrived[: text.lines_end(self._arrived)]):
                    return head
            return self._arrived
        piece, share = next(text.read(self.path, self.name))
        head = next(self.decoder.decode([piece]))
        text.check_lines(text.with_line_feeds(head), self.name)
        self.rows = int(text.count(head, b"\n") / max(share, 1e-9)) or 1
        return head if len(piece) < text.BLOCK else head[: text.lines_end(head)]

    def blocks(self) -> Iterator[Block]:
        """Of a stream, only the one that has just arrived."""
        if self.arrivals:
            yield from self._current or [self._cut(self._arrived[self.start :], self.first_line)[0]]
            return
        pieces = self.decoder.decode(piece for piece, _ in text.read(self.path, self.name))
        data, skip, line = b"", self.start, self.first_line
        ahead: list[bytes] = []
        for piece in pieces:
            ahead.append(piece[skip:])
            skip = max(0, skip - len(piece))
            while sum(map(len, ahead[1:])) > _ENDING_BYTES:
                block, data = self._cut(data + ahead.pop(0), line)
                line += block.lines
                yield block
        data = text.with_line_feeds(b"".join([data, *ahead]))
        text.check_lines(data, self.name)
        yield self.last_block(data, self.origin + line)

    def follow(self) -> Iterator[None]:
        """Advances a stream to each new block in turn."""
        data, line = self._arrived[self.start :], self.first_line
        for piece in chain([b""], self._pieces, [b"\n"]):
            block, data = self._cut(data + piece, line)
            self._current, line = [block], line + block.lines
            yield
            self.require_whole(data, line, has_ended=False)
        self.require_whole(data, line, has_ended=True)

    def _cut(self, data: bytes, line: int) -> tuple[Block, bytes]:
        """The whole records, and the rest."""
        end = self.records_end(data)
        block, rest = Block.of(data[:end], self.origin + line), data[end:]
        for piece in (block.data, rest):
            text.check_lines(piece, self.name)
        return block, rest

    def look_ahead(self, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        return (self.parse(block, Wanted(positions), []) for block in self.blocks() if block.lines)

    @classmethod
    def scan(cls, kin: Sequence[Self], wanted: Wanted, rows: RowRange | None) -> pl.LazyFrame:
        def loads() -> Iterator[Load]:
            """Small files are parsed together: each batch has a fixed cost."""
            pieces, size = list[tuple[Self, Block]](), 0
            for file in kin:
                for block in file.blocks():
                    pieces.append((file, block))
                    size += len(block.data)
                    if size >= text.BLOCK // 2:
                        yield partial(cls.load, pieces, wanted)
                        pieces, size = [], 0
            if pieces:
                yield partial(cls.load, pieces, wanted)

        return load_in_parallel(loads, attach(_no_rows(wanted), []).schema)

    @classmethod
    def load(cls, pieces: Sequence[tuple[Self, Block]], wanted: Wanted) -> pl.DataFrame:
        findings = [finding for _, block in pieces for finding in block.findings]
        pieces = [(file, block) for file, block in pieces if block.lines]
        rows = cls.parse_together(pieces, wanted) if len(pieces) > 1 else None
        if rows is not None:
            return attach(with_unreadable(rows, []), findings)
        frames = [
            file.read_numbers(file.parse(block, wanted, findings), wanted) for file, block in pieces
        ]
        return attach(pl.concat(frames or [_no_rows(wanted)]), findings)

    @classmethod
    def parse_together(
        cls, pieces: Sequence[tuple[Self, Block]], wanted: Wanted
    ) -> pl.DataFrame | None:
        """The blocks of several files in one call, if nothing in them is odd."""
        return None


def _no_rows(wanted: Wanted) -> pl.DataFrame:
    types = dict.fromkeys(wanted.positions, pl.String) | dict.fromkeys(wanted.numbers, pl.Float64)
    return with_unreadable(pl.DataFrame(schema={AT: pl.Int64, **types}), [])
