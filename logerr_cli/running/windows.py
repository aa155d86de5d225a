"""Sorts steps into whole series, and rolls the windows over them once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from logerr_cli.reading.batches import Load, load_in_parallel
from logerr_cli.running import partitions
from logerr_cli.running.partitions import Partitions, Stored, count_for
from logerr_cli.running.rows import Rows, RunningTotal, Summaries, Summed
from logerr_cli.scoring.summaries import SumsPer
from logerr_cli.scoring.terms import Terms
from logerr_cli.scoring.windows import SERIES, Windows, in_order, scored_in_time, worst_windows
from logerr_cli.spec import progress
from logerr_cli.spec import rows as s
from logerr_cli.spec.figures import WINDOW
from logerr_cli.spec.spans import Span, all_midnight, cadence

_STEPS = "steps"


def steps_summary(keys: Sequence[str], terms: Terms) -> SumsPer:
    return SumsPer((*keys, s.TIME), terms.of_windows, scored_in_time)


def presented(
    labels: pl.DataFrame, windows: pl.DataFrame, timed: bool, daily: bool
) -> pl.DataFrame:
    """Windows as users get them. `labels` has the model and keys of each series."""
    when = (pl.col(s.TIME).dt.date() if daily else pl.col(s.TIME)) if timed else pl.col("row")
    return labels[windows[SERIES]].hstack(windows.select(when, "n", "complete", *WINDOW))


def summarise_with_steps(rows: Rows, summaries: Summaries, steps: SumsPer) -> tuple[Summed, Stored]:
    """One pass gives the summaries, and stores the steps, which may be as many as the rows."""
    total = RunningTotal(summaries)

    def tables() -> Iterator[pl.DataFrame]:
        for batch in rows.summed_batches({**summaries, _STEPS: steps}):
            if (table := batch.tables.pop(_STEPS, None)) is not None:
                counts = [name for name in table.columns if name == "n" or name.endswith("_n")]
                yield table.cast(dict.fromkeys(counts, pl.UInt32))
            total.add(batch)

    stored = Stored.of_frames(tables(), rows.query.rows)
    return rows.settle(summaries, total.result()), stored


@dataclass(frozen=True)
class Rolled:
    """Every window, by model, group and time, and each series' worst."""

    labels: pl.DataFrame
    stored: Stored
    worst: pl.DataFrame
    timed: bool
    daily: bool

    def __call__(self) -> Iterator[pl.DataFrame]:
        return (presented(self.labels, table, self.timed, self.daily) for table in self.stored)


def roll(steps: Stored, series: pl.DataFrame, span: Span, timed: bool) -> Rolled:
    """`series` has the model, keys and scored rows `n` of each series, in the order wanted."""
    labels, size = series.drop("n"), steps.rows.select(pl.len()).collect().item()
    whole_series = _by_series(steps.rows, series, count_for(size))
    times = steps.rows.select(s.TIME)
    is_dated = times.collect_schema()[s.TIME] == pl.Datetime
    daily = is_dated and all(all_midnight(batch[s.TIME]) for batch in times.collect_batches())
    step = span if span.unit == "steps" else cadence(times.collect().to_series())

    def pieces() -> Iterator[Load]:
        for done, number in enumerate(whole_series.pieces):
            progress.report("Rolling windows", done / len(whole_series.pieces))
            windows = Windows.over(in_order(whole_series.load(number)), span, step)
            yield from (partial(windows.figures, p) for p in windows.pieces(partitions.ROWS))

    one_step = next(iter(whole_series.pieces.values())).head(1).collect()
    schema = Windows.over(one_step, span, step).figures(slice(0, 1)).schema
    worst = []

    def tables() -> Iterator[pl.DataFrame]:
        for table in load_in_parallel(pieces, schema).collect_batches():
            worst.append(worst_windows(table))
            yield table

    stored = Stored.of_frames(tables(), size)
    worst_of_all = presented(labels, worst_windows(pl.concat(worst)), timed, daily)
    return Rolled(labels, stored, worst_of_all, timed, daily)


def _by_series(steps: pl.LazyFrame, series: pl.DataFrame, count: int) -> Partitions:
    """Neighbouring series share a partition, so that the windows come out in order."""
    sizes, keys, stored = series["n"].to_numpy(), series.drop("n").columns, steps.collect_schema()
    numbers = series.select(pl.col(name).cast(stored[name]) for name in keys).with_row_index(SERIES)
    # A model that was left out has no series, and the join drops its steps.
    numbered = steps.join(numbers.lazy(), keys, nulls_equal=True, maintain_order="left").drop(keys)
    partition_of = pl.Series((np.cumsum(sizes) - sizes) * count // sizes.sum(), dtype=pl.UInt32)
    number = pl.col(SERIES).map_batches(partition_of.gather, pl.UInt32, is_elementwise=True)
    return Partitions.of(numbered, number, count if len(sizes) > 1 else 1)
