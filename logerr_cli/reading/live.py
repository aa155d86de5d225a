"""A CSV stream or growing file, read as its rows arrive."""

import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from queue import Queue
from threading import Thread

from logerr_cli.reading import text
from logerr_cli.reading.blocks import Block
from logerr_cli.reading.delimited import Delimited
from logerr_cli.reading.dialect import find_dialect
from logerr_cli.spec.errors import DataError, UsageError

_POLL_SECONDS = 0.01
_PIECE = 1 << 16  # bytes
_REMEMBERED = 1 << 18  # bytes at each end of what was read, to notice a rewrite
_QUOTED_LINES = 20  # that a quoted field may hold back


def arrivals(path: str, name: str) -> Iterator[bytes]:
    """All that has arrived since the last call, so that a busy stream comes in large pieces."""
    try:
        descriptor = 0 if path == "-" else os.open(path, os.O_RDONLY)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    grows = path != "-" and stat.S_ISREG(os.fstat(descriptor).st_mode)
    queue: Queue[bytes | Exception] = Queue(64)

    def read() -> None:
        try:
            pieces = (
                _growth(path, descriptor)
                if grows
                else iter(partial(os.read, descriptor, _PIECE), b"")
            )
            for piece in pieces:
                queue.put(piece)
            queue.put(b"")
        except OSError as error:
            queue.put(DataError(f"{name} can no longer be followed: {error}"))

    Thread(target=read, daemon=True).start()
    while True:
        pieces = [queue.get(), *(queue.get() for _ in range(queue.qsize()))]
        if data := b"".join(piece for piece in pieces if isinstance(piece, bytes)):
            yield data
        if isinstance(pieces[-1], Exception):
            raise pieces[-1]
        if not pieces[-1]:
            return


def _growth(path: str, descriptor: int) -> Iterator[bytes]:
    """What is appended to a file, for as long as what was read before stays as it was."""
    first, last, position, checked = b"", b"", 0, None
    with open(descriptor, "rb", buffering=0) as file:
        while True:
            file.seek(position)
            piece, now = file.read(_REMEMBERED), os.stat(path)
            if piece or checked != (now.st_mtime_ns, now.st_size):
                checked = now.st_mtime_ns, now.st_size
                for start, known in ((0, first), (position - len(last), last)):
                    file.seek(start)
                    if file.read(len(known)) != known:
                        raise OSError("it was rewritten or cut short")
            if piece:
                first, last = (first + piece)[:_REMEMBERED], (last + piece)[-_REMEMBERED:]
                position += len(piece)
                yield piece
            elif not os.path.samestat(now, os.fstat(descriptor)):
                raise OSError("it was replaced")
            else:
                time.sleep(_POLL_SECONDS)


@dataclass(eq=False, kw_only=True)
class Live(Delimited):
    """Holds one block at a time: the rows that have just arrived."""

    endless: bool = True
    _pieces: Iterator[bytes] = field(init=False)
    _data: bytes = b""
    _block: Block | None = None

    def head(self) -> bytes:
        """Wait for a header and a row below it."""
        self._pieces = self.decoder.decode(arrivals(self.path, self.name))
        self._is_short = False
        for piece in self._pieces:
            self._data += piece
            text.check_lines(self._data, self.name)
            whole = self._data[: text.lines_end(self._data)]
            if whole.startswith((b"PAR1", b"PK\3\4")):
                raise UsageError("--follow reads plain CSV only.")
            if whole.count(b"\n") > 100 + (self.settings.header_row or 0):
                return whole
            if whole.count(b"\n") > (self.settings.header_row or 1) and whole.strip():
                found = find_dialect(
                    whole, self.name, self.header_words, self.separator, self.settings.header_row
                )
                if found.sample and found.named > 1:
                    return whole
        return self._data

    def _blocks(self) -> Iterator[Block]:
        """Until it is followed, those that came with the header."""
        first = self._data[self.dialect.start :], self.dialect.header.end + 1
        return iter([self._block or self.cut(*first)[0]])

    def follow(self) -> Iterator[None]:
        """Advance to each new block in turn."""
        data, line = self._data[self.dialect.start :], self.dialect.header.end + 1
        for piece in chain([b""], self._pieces, [b"\n"]):
            self._block, data = self.cut(data + piece, line)
            line += self._block.lines
            yield
            if self._holds_back_rows(data):
                break
        if data:
            raise DataError(
                f"{self.name}, line {line}: a quote is not closed, so the rows after it cannot "
                "be read.",
                "Close the quote, or remove it.",
            )

    def _holds_back_rows(self, data: bytes) -> bool:
        """Whether the whole lines after an open quote look like rows, and not like its text."""
        later = data.splitlines(keepends=True)[1:]
        later = [line for line in later if line.endswith((b"\n", b"\r"))]
        separator, fields = self.dialect.separator.encode(), self.dialect.width
        shaped = (line.count(separator) >= fields - 1 for line in later)
        return len(later) > _QUOTED_LINES or any(shaped)
