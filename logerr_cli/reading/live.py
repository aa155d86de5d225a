"""A CSV stream or growing file, read as its rows arrive."""

import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from queue import Queue
from threading import Thread

from logerr_cli.errors import DataError, UsageError
from logerr_cli.reading import text
from logerr_cli.reading.blocks import Block
from logerr_cli.reading.delimited import Delimited
from logerr_cli.reading.dialect import find_dialect

_POLL_SECONDS = 0.01


def arrivals(path: str, name: str) -> Iterator[bytes]:
    """All that has arrived since the last call, so that a busy stream comes in large pieces."""
    try:
        descriptor = 0 if path == "-" else os.open(path, os.O_RDONLY)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    grows = path != "-" and stat.S_ISREG(os.fstat(descriptor).st_mode)
    queue: Queue[bytes | Exception] = Queue(64)

    def read() -> None:
        position = 0
        try:
            while (piece := os.read(descriptor, 1 << 16)) or grows:
                position += len(piece)
                if piece:
                    queue.put(piece)
                elif os.stat(path).st_size < position or not os.path.samestat(
                    os.stat(path), os.fstat(descriptor)
                ):
                    raise OSError("it was cut short or replaced")
                else:
                    time.sleep(_POLL_SECONDS)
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
        self.batches = 1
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
        return iter([self._block] if self._block else [])

    def follow(self) -> Iterator[None]:
        """Advance to each new block in turn."""
        data, line = self._data[self.dialect.start :], self.dialect.header.end + 1
        for piece in chain([b""], self._pieces, [b"\n"]):
            self._block, data = self.cut(data + piece, line)
            line += self._block.lines
            yield
        if data:
            raise DataError(f"{self.name}, line {line}: a quote is never closed.")
