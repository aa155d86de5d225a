"""A step is a function from rows to rows. A command lists its steps."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import polars as pl

from logerr_cli.reading.batches import BatchStep, each_batch
from logerr_cli.spec.findings import Finding

Step = Callable[[pl.LazyFrame], pl.LazyFrame]


@dataclass(frozen=True)
class Gathering:
    """A step that needs the rows of all files together, so no worker of a cluster can take it."""

    step: Step
    refusal: str = ""  # why the client cannot take it either: its input is as long as the files

    def __call__(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return self.step(rows)


@dataclass(frozen=True)
class PerBatch:
    """A step that is a function of each batch.

    Neighbours run in one call, and those that end a plan in one with its sums, while the batch is
    in the processor's cache.
    """

    work: BatchStep

    def __call__(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return each_batch(rows, self.work)


def apply(steps: Iterable[Step], rows: pl.LazyFrame) -> pl.LazyFrame:
    for are_per_batch, neighbours in groupby(steps, lambda step: isinstance(step, PerBatch)):
        if are_per_batch:
            rows = each_batch(rows, partial(in_turn, split_off_last(list(neighbours))[1]))
        else:
            for step in neighbours:
                rows = step(rows)
    return rows


def in_turn(
    work: Iterable[BatchStep], batch: pl.DataFrame, findings: list[Finding]
) -> pl.DataFrame:
    for step in work:
        batch = step(batch, findings)
    return batch


def split_off_last(steps: Sequence[Step]) -> tuple[list[Step], list[BatchStep]]:
    """The steps up to the last that is not PerBatch, and the work of those after it."""
    earlier, last = list(steps), list[BatchStep]()
    while earlier and isinstance(step := earlier[-1], PerBatch):
        last.insert(0, step.work)
        earlier.pop()
    return earlier, last
