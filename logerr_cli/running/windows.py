"""Sorts steps into whole series, and rolls the windows over them once."""

from collections import deque
from collections.abc import Iterator, Sequence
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
            for piece in batch.pieces.pop(_STEPS, []):
                counts = [name for name in piece.sums if name == "n" or name.endswith("_n")]
                table = piece.table()
                yield pl.DataFrame([c.cast(pl.UInt32) if c.name in counts else c for c in table])
            total.add(batch)

    stored = Stored.of_frames(tables(), rows.query.rows)
    return rows.settle(total.result()), stored


class Rolled:
    """Rolls the windows as they are asked for, and notes each series' worst on the way."""

    def __init__(self, steps: Stored, series: pl.DataFrame, span: Span, timed: bool) -> None:
        """`series` has the model, keys and scored rows `n` of each, in the order wanted."""
        self._labels, self._span, self._timed = series.drop("n"), span, timed
        self._series = _by_series(steps, series)
        times = steps.rows.select(s.TIME)
        is_dated = times.collect_schema()[s.TIME] == pl.Datetime
        self._daily = is_dated and all(
            all_midnight(part[s.TIME]) for part in times.collect_batches()
        )
        self._cadence = span
        if span.unit != "steps":
            self._cadence = cadence(
                pl.concat(part[s.TIME].unique() for part in times.collect_batches())
            )
        one_step = next(iter(self._series.pieces.values())).head(1).collect()
        self._schema = Windows.over(one_step, span, self._cadence).figures(slice(0, 1)).schema
        self._worst: pl.DataFrame | None = None

    def __iter__(self) -> Iterator[pl.DataFrame]:
        worst = []
        for windows in load_in_parallel(self._pieces, self._schema).collect_batches():
            worst.append(worst_windows(windows))
            yield presented(self._labels, windows, self._timed, self._daily)
        self._worst = presented(
            self._labels, worst_windows(pl.concat(worst)), self._timed, self._daily
        )

    def worst(self) -> pl.DataFrame:
        if self._worst is None:
            deque(self, maxlen=0)
        assert self._worst is not None
        return self._worst

    def _pieces(self) -> Iterator[Load]:
        for done, number in enumerate(self._series.pieces):
            progress.report("Rolling windows", done / len(self._series.pieces))
            windows = Windows.over(in_order(self._series.load(number)), self._span, self._cadence)
            yield from (partial(windows.figures, p) for p in windows.pieces(partitions.ROWS // 4))


def _by_series(stored_steps: Stored, series: pl.DataFrame) -> Partitions:
    """Neighbouring series share a partition, so that the windows come out in order."""
    steps = stored_steps.rows
    count = count_for(steps.select(pl.len()).collect().item())
    sizes, keys, stored = series["n"].to_numpy(), series.drop("n").columns, steps.collect_schema()
    numbers = series.select(pl.col(name).cast(stored[name]) for name in keys).with_row_index(SERIES)
    # A model that was left out has no series, and the join drops its steps.
    numbered = steps.join(numbers.lazy(), keys, nulls_equal=True, maintain_order="left").drop(keys)
    partition_of = pl.Series((np.cumsum(sizes) - sizes) * count // sizes.sum(), dtype=pl.UInt32)
    number = pl.col(SERIES).map_batches(partition_of.gather, pl.UInt32, is_elementwise=True)
    return Partitions.of(numbered, number, count if len(sizes) > 1 else 1)
