"""Brings rows that belong together into one piece, through files when they are many.

Polars writes and reads the files. Its own spilling is not used: it has no documented switch, and
under a memory cap it aborts a join that passes here in a quarter of the cap.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from logerr_cli.reading.batches import BatchStep, attach, detach, from_frames, load_in_parallel
from logerr_cli.spec.scratch import Scratch

ROWS = 400_000  # in a partition, unless there would be more than MOST
MOST = 128
_NUMBER = "partition"


def count_for(rows: int) -> int:
    return max(1, min(rows // ROWS, MOST))


def by_hash(keys: Iterable[str], count: int) -> pl.Expr:
    """The number of a partition, such that equal keys share one."""
    hashes = [pl.col(key).hash(seed) % count for seed, key in enumerate(keys)]
    return pl.sum_horizontal(hashes or [0]) % count


@dataclass(frozen=True)
class Stored:
    """Rows that can be read many times: in memory if they are few, and else in files."""

    rows: pl.LazyFrame
    scratch: Scratch | None = None

    @staticmethod
    def of_frames(frames: Iterator[pl.DataFrame], expected_rows: int) -> "Stored":
        if (first := next(frames, None)) is None:
            return Stored(pl.LazyFrame())
        if count_for(expected_rows) == 1:
            return Stored(pl.concat([first, *frames]).lazy())
        scratch = Scratch()
        # Many files, as one that is being read counts as memory in use.
        files = pl.PartitionBy(
            scratch.folder, max_rows_per_file=ROWS, approximate_bytes_per_file=None
        )
        from_frames(lambda: chain([first], frames), first.schema).sink_ipc(files)
        return Stored(_scan(Path(scratch.folder)), scratch)


def _scan(folder: Path) -> pl.LazyFrame:
    return pl.scan_ipc(sorted(folder.iterdir()), glob=False, hive_partitioning=False)


@dataclass(frozen=True)
class Partitions:
    pieces: dict[int, pl.LazyFrame]
    schema: pl.Schema
    scratch: Scratch | None = None

    @staticmethod
    def of(rows: pl.LazyFrame, number: pl.Expr, count: int) -> "Partitions":
        """Runs `rows` now. `number` is below `count`."""
        schema = rows.collect_schema()
        if count == 1:
            return Partitions({0: rows.collect().lazy()}, schema)
        scratch = Scratch()
        target = pl.PartitionBy(
            scratch.folder,
            key={_NUMBER: number},
            include_key=False,
            approximate_bytes_per_file=None,
        )
        rows.sink_ipc(target, record_batch_size=20_000)
        folders = {int(f.name.partition("=")[2]): f for f in Path(scratch.folder).iterdir()}
        pieces = {number: _scan(folders[number]) for number in sorted(folders)}
        return Partitions(pieces, schema, scratch)

    def load(self, number: int) -> pl.DataFrame:
        if number not in self.pieces:
            return pl.DataFrame(schema=self.schema)
        return self.pieces[number].collect()

    def each(self, step: BatchStep) -> pl.LazyFrame:
        """The rows that `step` makes of each partition."""
        return combine([self], lambda batches, findings: step(batches[0], findings))


def combine(sides: list[Partitions], step: Callable[..., pl.DataFrame]) -> pl.LazyFrame:
    """The rows that `step` makes of the sides' partitions of each number, and their findings."""

    def run(number: int) -> pl.DataFrame:
        parted = [detach(side.load(number).rechunk()) for side in sides]
        findings = [finding for _, found in parted for finding in found]
        return attach(step([rows for rows, _ in parted], findings), findings)

    numbers = sorted({number for side in sides for number in side.pieces})
    return load_in_parallel(lambda: (partial(run, n) for n in numbers), run(-1).schema)
