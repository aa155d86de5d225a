"""Runs a plan, and merges what its batches add up to."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.reading.batches import detach
from logerr_cli.running.accounts import raise_faults, require_pairs
from logerr_cli.scoring.summaries import Merger, Summary, SumsPer, Tables, with_text_keys
from logerr_cli.spec import progress
from logerr_cli.spec.findings import Finding, merged
from logerr_cli.spec.query import Query
from logerr_cli.spec.rows import MODEL

Summaries = Mapping[str, Summary]


@dataclass(frozen=True)
class Summed:
    """What some rows add up to. `tables` is empty if there were none."""

    tables: Tables
    findings: list[Finding]
    rows: int = 0


@dataclass(frozen=True)
class Rows:
    """The rows that a list of steps makes, wherever they are run. They can be summed many times."""

    query: Query
    batches: Callable[[Summaries], Iterator[Summed]]

    def summarise(self, summaries: Summaries) -> Summed:
        return self.settle(summaries, add_up(summaries, self.summed_batches(summaries)))

    def summed_batches(self, summaries: Summaries) -> Iterator[Summed]:
        done = 0
        for batch in self.batches(summaries):
            done += batch.rows
            progress.report(f"Scoring {self.query.inputs.data.name}", done / (self.query.rows or 1))
            yield batch

    def settle(self, summaries: Summaries, summed: Summed) -> Summed:
        """Once every row has been seen: raises the first fault, and makes the keys text."""
        raise_faults(summed.findings, self.query.inputs)
        require_pairs(summed.findings, self.query.inputs)
        for name, table in summed.tables.items():
            if isinstance(summary := summaries[name], SumsPer):
                summed.tables[name] = with_text_keys(table, (MODEL, *summary.keys))
        return summed


class RunningTotal:
    """Merges batches as they arrive, so that memory follows the groups and not the rows."""

    def __init__(self, summaries: Summaries) -> None:
        self._summaries = summaries
        self._mergers: dict[str, Merger] = {}
        self._rows = 0
        self.findings: list[Finding] = []

    def add(self, batch: Summed) -> None:
        for name, table in batch.tables.items():
            if name not in self._mergers:
                self._mergers[name] = self._summaries[name].merger()
            self._mergers[name].add(table)
        self.findings = merged([*self.findings, *batch.findings])
        self._rows += batch.rows

    def result(self) -> Summed:
        tables = {name: merger.result() for name, merger in self._mergers.items()}
        return Summed(tables, self.findings, self._rows)


def add_up(summaries: Summaries, batches: Iterator[Summed]) -> Summed:
    total = RunningTotal(summaries)
    for batch in batches:
        total.add(batch)
    return total.result()


def sum_batches(rows: pl.LazyFrame, summaries: Summaries) -> Iterator[Summed]:
    """Polars' threads sum each batch. They arrive in order, so a run always adds alike."""

    def summed(batch: pl.DataFrame) -> pl.DataFrame:
        plain, findings = detach(batch)
        tables = {name: summary.of(plain) for name, summary in summaries.items() if plain.height}
        return pl.Series("summed", [Summed(tables, findings, plain.height)], pl.Object).to_frame()

    # Once glibc has freed one large block, it keeps smaller ones for reuse. Otherwise it hands
    # every temporary array back to the system, and a third of the time goes on page faults.
    np.empty(16 << 20, np.uint8)
    sums = rows.map_batches(summed, schema={"summed": pl.Object}, streamable=True).collect_batches(
        chunk_size=1
    )
    return (result for batch in sums for result in batch["summed"])
