"""Brings rows that belong together into one piece, through files when they are many.

Polars writes and reads the files. Its own spilling is not used: it has no documented switch, and
under a memory cap it aborts a join that passes here in a quarter of the cap.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from operator import xor
from pathlib import Path

import polars as pl

from logerr_cli.reading.batches import BatchStep, attach, detach, load_in_parallel
from logerr_cli.spec.scratch import Scratch

ROWS = 400_000  # in a partition, unless there would be more than MOST
MOST = 128
_NUMBER = "partition"


def count_for(rows: int) -> int:
    return max(1, min(rows // ROWS, MOST))


def by_hash(keys: Iterable[str | pl.Expr], count: int) -> pl.Expr:
    """The number of a partition, such that equal keys share one."""
    columns = (pl.col(key) if isinstance(key, str) else key for key in keys)
    hashes = [column.hash(seed) for seed, column in enumerate(columns)]
    return reduce(xor, hashes) % count if hashes else pl.lit(0)


@dataclass(frozen=True)
class Partitions:
    """Rows that can be read many times, a piece at a time."""

    pieces: dict[int, pl.DataFrame | Path]
    schema: pl.Schema
    scratch: Scratch | None = None

    @staticmethod
    def of(rows: pl.LazyFrame, number: pl.Expr, count: int) -> "Partitions":
        """Runs `rows` now. `number` is below `count`."""
        if count == 1:
            frame = rows.collect()
            return Partitions({0: frame}, frame.schema)
        scratch = Scratch()
        folders = pl.PartitionBy(
            scratch.folder,
            key={_NUMBER: number},
            include_key=False,
            approximate_bytes_per_file=None,
        )
        rows.sink_ipc(folders, record_batch_size=20_000)
        files = {int(f.parent.name.partition("=")[2]): f for f in Path(scratch.folder).glob("*/*")}
        return Partitions(dict(sorted(files.items())), rows.collect_schema(), scratch)

    @staticmethod
    def in_order(frames: Iterable[pl.DataFrame]) -> "Partitions":
        """The frames as they come, in pieces of about ROWS. The last stays in memory."""
        pieces: list[pl.DataFrame | Path] = []
        waiting, rows, scratch = list[pl.DataFrame](), 0, None
        for frame in frames:
            if rows >= ROWS:
                scratch = scratch or Scratch()
                pieces.append(path := Path(scratch.folder, str(len(pieces))))
                pl.concat(waiting).write_ipc(path)
                waiting, rows = [], 0
            waiting.append(frame)
            rows += frame.height
        pieces.append(last := pl.concat(waiting) if waiting else pl.DataFrame())
        return Partitions(dict(enumerate(pieces)), last.schema, scratch)

    def load(self, number: int) -> pl.DataFrame:
        piece = self.pieces.get(number, pl.DataFrame(schema=self.schema))
        # Given the path, Polars would map the file, and all of it would count as memory in use.
        return pl.read_ipc(piece.read_bytes()) if isinstance(piece, Path) else piece

    def reduced(self, column: str, reduction: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """What `reduction` makes of the column in each piece, one after the other."""

        def load(piece: pl.DataFrame | Path) -> pl.DataFrame:
            rows = pl.read_ipc(piece, columns=[column]) if isinstance(piece, Path) else piece
            return reduction(rows[column]).to_frame(column)

        loads = [partial(load, piece) for piece in self.pieces.values()]
        return load_in_parallel(lambda: loads, load(self.load(-1)).schema).collect().to_series()

    def distinct(self, column: str) -> pl.Series:
        # Keeping the order spares Polars a sort.
        return self.reduced(
            column, lambda values: values.unique(maintain_order=True).shrink_to_fit()
        ).unique()

    def scan(self) -> pl.LazyFrame:
        return load_in_parallel(lambda: (partial(self.load, n) for n in self.pieces), self.schema)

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
