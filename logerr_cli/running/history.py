"""Actuals and forecasts over time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from logerr_cli.planning.decide import EXACT_TIME, RECENCY
from logerr_cli.running.partitions import Partitions, by_hash, count_for
from logerr_cli.running.rows import Rows
from logerr_cli.running.windows import SortedSteps, presented, summarise_with_steps
from logerr_cli.scoring.summaries import SumsPer
from logerr_cli.scoring.terms import volumes
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.findings import FILTERED, Finding
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.query import Query


def keep_latest(query: Query, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Of a series' scored forecasts for one time, the earlier ones are filtered out."""
    outputs = [s.key(names.OUTPUT)] if query.columns.has_outputs else []
    identity = [*query.series, *outputs, EXACT_TIME]
    recency = pl.col(RECENCY)
    if names.counts_steps_ahead(query.fields[RECENCY].column):
        recency = -recency.abs()  # some systems count lags as -1, -2
    latest = recency.filter(s.IS_SCORED).max().over(s.MODEL, *identity)

    def keep(batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        is_older = batch.select(s.IS_SCORED & recency.ne_missing(latest)).to_series()
        counts = batch[s.MODEL].filter(is_older).value_counts()
        findings += [Finding(FILTERED, count, model) for model, count in counts.iter_rows()]
        return batch.filter(~is_older)

    count = count_for(query.rows)
    return Partitions.of(rows, by_hash(identity, count), count).each(keep)


def volumes_per(
    keys: Sequence[str], choose: Callable[[pl.DataFrame], pl.DataFrame] = s.only_scored
) -> SumsPer:
    return SumsPer((*keys, s.TIME), volumes, choose)


class StoredSteps:
    """The steps of each series, which are added up when they are first asked for."""

    def __init__(self, rows: Rows, series: pl.DataFrame, stored: Partitions | None) -> None:
        self._rows, self._series = rows, series
        self._all = SortedSteps(stored, series) if stored else None

    def __iter__(self) -> Iterator[pl.DataFrame]:
        self._all = self._all or self._add_up(self._series, s.only_scored)
        return _presented(self._all)

    def of(self, groups: pl.DataFrame) -> Iterator[pl.DataFrame]:
        keys = groups.columns
        if self._all:
            return (
                t.join(groups, keys, "semi", nulls_equal=True, maintain_order="left") for t in self
            )
        series = self._series.join(groups, keys, "semi", nulls_equal=True, maintain_order="left")
        return _presented(self._add_up(series, partial(_scored_among, groups)))

    def _add_up(
        self, series: pl.DataFrame, choose: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> SortedSteps:
        with self._rows.query.inputs.naming_damage():
            summary = volumes_per(self._rows.query.keys, choose)
            return SortedSteps(summarise_with_steps(self._rows, {}, summary)[1], series)


def _presented(steps: SortedSteps) -> Iterator[pl.DataFrame]:
    for table in steps:
        yield presented(steps.labels, table.cast({"n": pl.Int64}), True, steps.are_days)


def _scored_among(groups: pl.DataFrame, batch: pl.DataFrame) -> pl.DataFrame:
    """Each key is tested alone, which may keep a few more groups than were asked for."""
    for wanted in groups:
        stored = batch[wanted.name].unique()
        spellings = stored.filter(as_text(stored).is_in(wanted.implode(), nulls_equal=True))
        batch = batch.filter(batch[wanted.name].is_in(spellings.implode(), nulls_equal=True))
    return s.only_scored(batch)
