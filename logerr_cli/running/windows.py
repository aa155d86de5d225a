"""Sorts steps into whole series, and rolls the windows over them once."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from logerr_cli.reading.batches import Load, load_in_parallel, without
from logerr_cli.running import partitions
from logerr_cli.running.matching import partners
from logerr_cli.running.partitions import Partitions
from logerr_cli.running.rows import Rows, RunningTotal, Summaries, Summed
from logerr_cli.scoring.groups import Groups
from logerr_cli.scoring.summaries import SumsPer
from logerr_cli.scoring.terms import Terms
from logerr_cli.scoring.windows import SERIES, Windows, in_order, scored_in_time, worst_windows
from logerr_cli.spec import progress
from logerr_cli.spec import rows as s
from logerr_cli.spec.figures import Metric
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.spans import Span, all_midnight, cadence

_STEPS, _PARTITION = "steps", "in_partition"


def steps_summary(keys: Sequence[str], terms: Terms) -> SumsPer:
    return SumsPer((*keys, s.TIME), terms.of_windows, scored_in_time)


def presented(labels: pl.DataFrame, steps: pl.DataFrame, timed: bool, daily: bool) -> pl.DataFrame:
    """Steps or windows as users get them. `labels` has the model and keys of each series."""
    when = (pl.col(s.TIME).dt.date() if daily else pl.col(s.TIME)) if timed else pl.col("row")
    return labels[steps[SERIES]].hstack(
        steps.select(when, "n", pl.exclude(SERIES, s.TIME, "row", "n"))
    )


def summarise_with_steps(
    rows: Rows, summaries: Summaries, steps: SumsPer
) -> tuple[Summed, Partitions]:
    """One pass gives the summaries, and stores the steps, which may be as many as the rows."""
    total = RunningTotal(summaries)

    def tables() -> Iterator[pl.DataFrame]:
        for batch in rows.summed_batches({**summaries, _STEPS: steps}):
            for piece in batch.pieces.pop(_STEPS, []):
                counts = [name for name in piece.sums if name == "n" or name.endswith("_n")]
                table = piece.table()
                yield pl.DataFrame([c.cast(pl.UInt32) if c.name in counts else c for c in table])
            total.add(batch)

    stored = Partitions.in_order(tables())
    return rows.settle(total.result()), stored


def _are_midnights(times: pl.Series) -> pl.Series:
    return pl.Series([all_midnight(times)])


class SortedSteps:
    """Steps by series and time, a partition of whole series at a time."""

    def __init__(self, steps: Partitions, series: pl.DataFrame) -> None:
        """`series` has the model, keys and scored rows `n` of each, in the order wanted."""
        self.labels, self._series = series.drop("n"), _by_series(steps, series)
        is_dated = steps.schema[s.TIME] == pl.Datetime
        self.are_days = is_dated and steps.reduced(s.TIME, _are_midnights).all()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for done, number in enumerate(self._series.pieces):
            progress.report("Going through the steps", done / len(self._series.pieces))
            if (steps := without(self._series.load(number), [_PARTITION])).height:
                yield in_order(steps)


class Rolled:
    """Rolls the windows as they are asked for, and notes each series' worst on the way."""

    def __init__(
        self, steps: Partitions, series: pl.DataFrame, span: Span, timed: bool, metric: Metric
    ) -> None:
        self._steps, self._span, self._timed, self._metric = (
            SortedSteps(steps, series),
            span,
            timed,
            metric,
        )
        self._cadence = span if span.unit == "steps" else cadence(steps.distinct(s.TIME))
        some_step = next(table for table in map(steps.load, steps.pieces) if table.height).head(1)
        one_step = some_step.drop(self._steps.labels.columns).with_columns(
            pl.lit(0, pl.UInt32).alias(SERIES)
        )
        self._schema = (
            Windows.over(one_step, span, self._cadence).figures(slice(0, 1), metric).schema
        )
        self._worst: pl.DataFrame | None = None

    def __iter__(self) -> Iterator[pl.DataFrame]:
        worst = []
        for windows in load_in_parallel(self._pieces, self._schema).collect_batches():
            worst.append(worst_windows(windows, self._metric))
            yield self._presented(windows)
        self._worst = self._presented(worst_windows(pl.concat(worst), self._metric))

    def worst(self) -> pl.DataFrame:
        if self._worst is None:
            deque(self, maxlen=0)
        assert self._worst is not None
        return self._worst

    def _presented(self, windows: pl.DataFrame) -> pl.DataFrame:
        return presented(self._steps.labels, windows, self._timed, self._steps.are_days)

    def _pieces(self) -> Iterator[Load]:
        for steps in self._steps:
            windows = Windows.over(steps, self._span, self._cadence)
            for piece in windows.pieces(partitions.ROWS // 4):
                yield partial(windows.figures, piece, self._metric)


def _by_series(steps: Partitions, series: pl.DataFrame) -> Partitions:
    """Neighbouring series share a partition, so that the windows come out in order."""
    sizes, labels = series["n"].to_numpy(), series.drop("n")
    count = min(len(steps.pieces), partitions.MOST) if len(sizes) > 1 else 1
    partition_of = pl.Series(
        _PARTITION, (np.cumsum(sizes) - sizes) * count // sizes.sum(), pl.UInt8
    )

    def numbered(piece: int) -> pl.DataFrame:
        table = steps.load(piece)
        keys = table[labels.columns]
        groups = Groups.of(keys, table.height)
        distinct = _spelled(keys[groups.examples()]) if table.height else labels
        own = np.zeros(table.height, np.intp) if groups.numbers is None else groups.numbers
        numbers = partners(distinct, labels).gather(own).alias(SERIES)
        table = without(table, labels.columns).hstack([numbers, partition_of.gather(numbers)])
        # Null for a model or a group that was left out.
        return table.drop_nulls(SERIES) if numbers.has_nulls() else table

    loads = [partial(numbered, piece) for piece in steps.pieces]
    rows = load_in_parallel(lambda: loads, numbered(-1).schema)
    return Partitions.of(rows, pl.col(_PARTITION), count)


def _spelled(keys: pl.DataFrame) -> pl.DataFrame:
    """Labels are normalised, but a model keeps the name that its column has."""
    return pl.DataFrame(k.cast(pl.String) if k.name == s.MODEL else as_text(k) for k in keys)
