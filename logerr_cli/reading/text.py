"""A text file as blocks of UTF-8 that end where a record ends."""

import codecs
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from logerr_cli.spec import limits
from logerr_cli.spec.errors import DataError, UsageError, quoted

BLOCK = 6 * limits.MB
ENCODING_HINT = "Name its encoding with --encoding, such as --encoding cp1252."
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_CODE_PAGES = (*range(1250, 1259), 874, 932, 949)
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"]


@dataclass
class Decoder:
    """Turns a file's bytes into UTF-8. ASCII says nothing, so detection waits for the rest."""

    name: str
    encoding: str | None

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "ascii")
        except (LookupError, ValueError):
            raise UsageError(f"There is no text encoding {quoted(self.encoding)}.") from None

    def decode(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        decoder = None
        for number, piece in enumerate(pieces):
            if not self.encoding and (not piece.isascii() or (number == 0 and b"\0" in piece)):
                self.encoding = self._detect(piece)
            if self.encoding and not codecs.lookup(self.encoding).name.startswith("utf-8"):
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                try:
                    piece = decoder.decode(piece, final=not piece).encode()
                except UnicodeError:
                    raise DataError(f"{self.name} is not {self.encoding}.", ENCODING_HINT) from None
            yield piece.removeprefix(codecs.BOM_UTF8) if number == 0 else piece

    def _detect(self, piece: bytes) -> str:
        import chardet

        start = max(0, int(np.argmax(np.frombuffer(piece, np.uint8) > 127)) - 1000) // 4 * 4
        known = [*_ENCODINGS, *(f"cp{page}" for page in _CODE_PAGES)]
        guesses = chardet.detect_all(piece[start:], ignore_threshold=True, include_encodings=known)
        # A lone £ or ø fits several code pages equally, and the Western one is the most used.
        best = max(
            guesses, key=lambda g: g["confidence"] * (1.5 if g["encoding"] == "Windows-1252" else 1)
        )
        if found := best["encoding"]:
            return found
        raise DataError(
            f"{self.name} is in no format that logerr reads.", f"If it is text: {ENCODING_HINT}"
        )


def read(path: str, name: str) -> Iterator[tuple[bytes, float]]:
    """The file's bytes, unpacked, with the share of the file read so far. The last are empty."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size or 1
        stream, damaged = _unpacked(file)
        while True:
            try:
                piece = stream.read(_to_line_end(file) if stream is file else BLOCK)
            except (EOFError, OSError, damaged) as error:
                raise DataError(f"{name} is cut off or damaged: {error}") from None
            yield piece, file.tell() / size
            if not piece:
                return


def _to_line_end(file: io.BufferedReader) -> int:
    """A block and the rest of its last line, which saves copying the block to cut it."""
    start = file.tell()
    file.seek(start + BLOCK)
    size = BLOCK + len(file.readline(BLOCK // 100))
    file.seek(start)
    return size


def is_packed(start: bytes) -> bool:
    return start.startswith((_GZIP, _ZSTD))


def _unpacked(file: io.BufferedReader) -> tuple[io.BufferedIOBase, type[Exception]]:
    magic = file.peek(4)[:4]
    if magic.startswith(_GZIP):
        import gzip

        return gzip.GzipFile(fileobj=file), zlib.error
    if magic == _ZSTD:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return cast(io.BufferedIOBase, zstd.ZstdFile(file)), zstd.ZstdError
    return file, OSError


def count(data: bytes, byte: bytes) -> int:
    # Several times as fast as bytes.count, and lets other threads run.
    codes, step = np.frombuffer(data, np.uint8), limits.MB
    return sum(
        int(np.count_nonzero(codes[i : i + step] == byte[0])) for i in range(0, len(codes), step)
    )


def with_line_feeds(data: bytes) -> bytes:
    """Polars reads LF and CRLF, but not a CR alone."""
    if b"\r" in data:
        codes = np.frombuffer(data, np.uint8)
        if data.endswith(b"\r") or ((codes[:-1] == 13) & (codes[1:] != 10)).any():
            return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def check_lines(data: bytes, name: str) -> None:
    most = limits.LINE_BYTES
    for probe in range(0, len(data), most):  # a line that long covers one of these
        end = data.find(b"\n", probe)
        if (len(data) if end < 0 else end) - data.rfind(b"\n", 0, probe) > most:
            raise DataError(
                f"{name} has a line of {most // limits.MB} MB or more, which is past the limit.",
                "Check that it is a CSV file.",
            )


def lines_end(data: bytes, end: int = -1) -> int:
    """Where the last whole line before `end` ends. A final CR may be half of a CRLF."""
    feed = data.rfind(b"\n", 0, None if end < 0 else end)
    return max(feed, data.rfind(b"\r", max(feed, 0), end)) + 1


def records_end(data: bytes, separator: str) -> int:
    """Where the last whole record ends."""
    end = lines_end(data)
    while (opened := open_quote(data, end, separator)) is not None and end - opened < limits.MB:
        end = lines_end(data, opened)
    return end


def open_quote(data: bytes, end: int, separator: str) -> int | None:
    """The start of a quoted field that `end` falls inside."""
    if b'"' not in data:
        return None
    field = re.compile(rb'"(?<![^\n\r%s]")(?:[^"]++|"")*+("?)' % re.escape(separator.encode()))

    def search(start: int) -> int | None:
        return next((m.start() for m in field.finditer(data, start, end) if not m[1]), None)

    # The whole block is slow to search. A stray quote upsets the count, so also try the end.
    suspect = count(data[:end], b'"') % 2 or search(max(0, end - 20_000)) is not None
    return search(0) if suspect else None
