"""Deals rows into buckets that move to a temporary file once they outgrow memory."""

import io
import tempfile
import weakref
from collections.abc import Sequence
from functools import cached_property
from threading import Lock
from typing import IO

import numpy as np
import polars as pl

from logerr_cli.batches.grouping import Indices
from logerr_cli.limits import MB

MEMORY = 128 * MB
MOST_BUCKETS = 256  # more would cut a batch into pieces too small to be worth a write

Pieces = dict[int, pl.DataFrame]


def bucket_count(batches: float) -> int:
    return max(1, min(int(2 * batches), MOST_BUCKETS))


def deal(frame: pl.DataFrame, buckets: Indices) -> Pieces:
    small = buckets.astype(np.uint8)  # so that the stable sort is a radix sort
    sizes = np.bincount(small)
    if np.count_nonzero(sizes) > 1:
        frame = frame[np.argsort(small, kind="stable")]
    starts = np.cumsum(sizes) - sizes
    return {int(i): frame.slice(int(starts[i]), int(sizes[i])) for i in np.flatnonzero(sizes)}


def deal_by_hash(frame: pl.DataFrame, keys: Sequence[str], count: int) -> Pieces:
    # Another seed than `factorize` uses, or a bucket's rows would crowd into few of its slots.
    hashes = frame.select(keys).hash_rows(1 << 32).to_numpy()
    return deal(frame, (((hashes >> 32) * count) >> 32).view(np.intp))


class Spill:
    def __init__(self) -> None:
        self.buckets: dict[int, list[pl.DataFrame | tuple[int, int]]] = {}
        self._held = 0.0
        self._lock = Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - closed when the spill is collected
        weakref.finalize(self, file.close)
        return file

    def add(self, pieces: Pieces) -> None:
        in_memory = self._held < MEMORY
        for bucket, frame in pieces.items():
            if in_memory:
                self._held += frame.estimated_size() + 16 * frame.height * frame.dtypes.count(
                    pl.String()
                )
            self.buckets.setdefault(bucket, []).append(frame if in_memory else self._write(frame))

    def take(self, bucket: int) -> pl.DataFrame:
        stored = self.buckets[bucket]
        frames = [p if isinstance(p, pl.DataFrame) else self._read(*p) for p in stored]
        return pl.concat(frames, how="diagonal_relaxed", rechunk=True)

    def pop(self, bucket: int) -> pl.DataFrame:
        frame = self.take(bucket)
        del self.buckets[bucket]
        return frame

    def _write(self, frame: pl.DataFrame) -> tuple[int, int]:
        data = frame.write_ipc_stream(None, compat_level=pl.CompatLevel.newest()).getbuffer()
        with self._lock:
            return self._file.seek(0, io.SEEK_END), self._file.write(data)

    def _read(self, start: int, size: int) -> pl.DataFrame:
        with self._lock:
            self._file.seek(start)
            data = self._file.read(size)
        return pl.read_ipc_stream(data)
