"""Runs a plan, and merges what its batches add up to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.reading.batches import BatchStep, detach
from logerr_cli.running.accounts import raise_faults, require_pairs
from logerr_cli.running.steps import in_turn
from logerr_cli.scoring.summaries import Merger, Piece, Summary, Tables, with_text_keys
from logerr_cli.spec import progress
from logerr_cli.spec.findings import Finding, merged
from logerr_cli.spec.query import Query

Summaries = Mapping[str, Summary]


@dataclass(frozen=True)
class Summed:
    """What all the rows add up to. `tables` is empty if there were none."""

    tables: Tables
    findings: list[Finding]


@dataclass(frozen=True)
class SummedBatch:
    pieces: dict[str, list[Piece]]  # by summary
    findings: list[Finding]
    rows: int


@dataclass(frozen=True)
class Rows:
    """The rows that a list of steps makes, wherever they are run. They can be summed many times."""

    query: Query
    batches: Callable[[Summaries], Iterator[SummedBatch]]

    def summarise(self, summaries: Summaries) -> Summed:
        return self.settle(add_up(summaries, self.summed_batches(summaries)))

    def summed_batches(self, summaries: Summaries) -> Iterator[SummedBatch]:
        done = 0
        for batch in self.batches(summaries):
            done += batch.rows
            progress.report(f"Scoring {self.query.inputs.data.name}", done / (self.query.rows or 1))
            yield batch

    def settle(self, whole: SummedBatch) -> Summed:
        """Once every row has been seen: raises the first fault, and makes the keys text."""
        raise_faults(whole.findings, self.query.inputs)
        require_pairs(whole.findings, self.query.inputs)
        tables = {name: with_text_keys(pieces[0]) for name, pieces in whole.pieces.items()}
        return Summed(tables, whole.findings)


class RunningTotal:
    """Merges batches as they arrive, so that memory follows the groups and not the rows."""

    def __init__(self, summaries: Summaries) -> None:
        self._summaries = summaries
        self._mergers: dict[str, Merger] = {}
        self._rows = 0
        self.findings: list[Finding] = []

    def add(self, batch: SummedBatch) -> None:
        for name, pieces in batch.pieces.items():
            if name not in self._mergers:
                self._mergers[name] = self._summaries[name].merger()
            for piece in pieces:
                self._mergers[name].add(piece)
        self.findings = merged([*self.findings, *batch.findings])
        self._rows += batch.rows

    def result(self) -> SummedBatch:
        pieces = {name: [merger.result()] for name, merger in self._mergers.items()}
        return SummedBatch(pieces, self.findings, self._rows)


def add_up(summaries: Summaries, batches: Iterator[SummedBatch]) -> SummedBatch:
    total = RunningTotal(summaries)
    for batch in batches:
        total.add(batch)
    return total.result()


def sum_batches(
    rows: pl.LazyFrame, last_steps: Sequence[BatchStep], summaries: Summaries
) -> Iterator[SummedBatch]:
    """Polars' threads sum each batch. They arrive in order, so a run always adds alike."""

    def summed(batch: pl.DataFrame) -> pl.DataFrame:
        plain, findings = detach(batch)
        plain = in_turn(last_steps, plain, findings)
        pieces = {name: summary.of(plain) for name, summary in summaries.items() if plain.height}
        return pl.Series(
            "summed", [SummedBatch(pieces, findings, plain.height)], pl.Object
        ).to_frame()

    # Once glibc has freed one large block, it keeps smaller ones for reuse. Otherwise it hands
    # every temporary array back to the system, and a third of the time goes on page faults.
    np.empty(16 << 20, np.uint8)
    sums = rows.map_batches(summed, schema={"summed": pl.Object}, streamable=True).collect_batches(
        chunk_size=1
    )
    return (result for batch in sums for result in batch["summed"])
