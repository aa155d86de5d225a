"""The bytes of a stream or a growing file, as they arrive."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import FileIO
from queue import Empty, Queue
from threading import Thread

from logerr_cli.spec.errors import DataError, UsageError

_POLL_SECONDS = 0.01
_PIECE = 1 << 16  # bytes
_REMEMBERED = 1 << 18  # bytes at each end of what was read, to notice a rewrite


def arrivals(path: str, name: str) -> Iterator[bytes]:
    """All that has arrived since the last call, so that a busy stream comes in large pieces."""
    try:
        file = FileIO(sys.stdin.fileno(), closefd=False) if path == "-" else FileIO(path)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    grows = path != "-" and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    queue: Queue[bytes | Exception] = Queue(64)

    def read() -> None:
        try:
            for piece in _growth(path, file) if grows else iter(partial(file.read, _PIECE), b""):
                queue.put(piece)
            queue.put(b"")
        except OSError as error:
            queue.put(DataError(f"{name} can no longer be followed: {error}"))

    Thread(target=read, daemon=True).start()
    while True:
        pieces = [_next(queue), *(queue.get() for _ in range(queue.qsize()))]
        if data := b"".join(piece for piece in pieces if isinstance(piece, bytes)):
            yield data
        if isinstance(pieces[-1], Exception):
            raise pieces[-1]
        if not pieces[-1]:
            return


def _next(queue: Queue[bytes | Exception]) -> bytes | Exception:
    """On Windows, Ctrl-C cannot interrupt a wait that has no time limit."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=0.2)


def _growth(path: str, file: FileIO) -> Iterator[bytes]:
    """What is appended to a file, for as long as what was read before stays as it was."""
    first, last, position, checked = b"", b"", 0, None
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
        elif not os.path.samestat(now, os.fstat(file.fileno())):
            raise OSError("it was replaced")
        else:
            time.sleep(_POLL_SECONDS)
