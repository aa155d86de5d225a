"""Sorts steps into whole series, on disk if need be, and rolls windows over them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from logerr_cli import progress
from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import factorize
from logerr_cli.batches.parallel import results
from logerr_cli.batches.spans import Span, all_midnight, cadence, require_dates
from logerr_cli.batches.spill import MOST_BUCKETS, Pieces, Spill, deal
from logerr_cli.batches.summary import Tables
from logerr_cli.figures import WINDOW
from logerr_cli.scoring.windows import SERIES, in_order, windows


def presented(labels: pl.DataFrame, table: pl.DataFrame, timed: bool, daily: bool) -> pl.DataFrame:
    """Windows as users get them. `labels` has the model and keys of each series."""
    when = (pl.col(s.TIME).dt.date() if daily else pl.col(s.TIME)) if timed else pl.col("row")
    return labels[table[SERIES]].hstack(table.select(when, "n", "complete", *WINDOW))


def _narrow(column: pl.Series) -> pl.Series:
    if column.name != "n" and not column.name.endswith("_n"):
        return column
    counts = column.to_numpy()
    return pl.Series(column.name, counts.astype(np.min_scalar_type(int(counts.max()))))


@dataclass
class Windows:
    span: Span
    keys: Sequence[str]
    timed: bool
    _arrived: Spill = field(default_factory=Spill)
    _sorted: Spill = field(default_factory=Spill)
    _times: list[pl.Series] = field(default_factory=list)

    def divert(self, parts: Iterable[Tables]) -> Iterator[Tables]:
        """Take the steps out of each part, and pass on the rest."""
        for part, packed in results((partial(self._pack, part) for part in parts), threads=2):
            for labels, steps in packed:
                number = len(self._arrived.buckets)
                self._arrived.add({number: labels, number + 1: steps})
            yield part

    def add(self, steps: pl.DataFrame) -> None:
        list(self.divert([{"steps": steps}]))

    def _pack(self, part: Tables) -> tuple[Tables, list[tuple[pl.DataFrame, pl.DataFrame]]]:
        """Each series' labels once, and counts in the narrowest type: a third of the size."""
        packed = []
        for steps in part.pop("steps", pl.DataFrame()).iter_slices(s.ROWS):
            if self.span.unit != "steps":
                require_dates(steps[s.TIME], "A window that is a span of time")
            if steps[s.TIME].dtype == pl.Datetime:
                # Or the few times would keep the room of the whole batch.
                self._times.append(steps[s.TIME].unique().shrink_to_fit())
            labels = steps.select(s.MODEL, *self.keys)
            codes, examples = factorize(labels)
            sums = [_narrow(column) for column in steps.drop(labels.columns)]
            packed.append(
                (labels[examples], pl.DataFrame([pl.Series(SERIES, codes, pl.UInt32), *sums]))
            )
        return part, packed

    def arrange(self, sums: pl.DataFrame, models: Sequence[str]) -> None:
        """`sums` has each series' rows, of which its steps are at most as many."""
        rank = pl.col(s.MODEL).cast(pl.Enum(models), strict=False)
        series = sums.filter(rank.is_not_null()).sort(rank, *self.keys, nulls_last=True)
        self._labels = series.select(s.MODEL, *self.keys)
        ends = np.cumsum(series["n"].to_numpy())
        size = max(s.ROWS / 2, ends[-1] / (MOST_BUCKETS - 1))
        buckets = ((ends - series["n"].to_numpy()) // size).astype(np.intp)
        numbered = self._labels.with_row_index(SERIES)

        def sort_out(number: int) -> Pieces:
            labels, steps = self._arrived.pop(number), self._arrived.pop(number + 1)
            found = labels.join(
                numbered, labels.columns, "left", nulls_equal=True, maintain_order="left"
            )
            steps = steps.with_columns(found[SERIES][steps[SERIES]])
            steps = steps.drop_nulls(SERIES)  # of a model that was left out
            return deal(steps, buckets[steps[SERIES].to_numpy()])

        for pieces in results(
            partial(sort_out, n) for n in range(0, len(self._arrived.buckets), 2)
        ):
            self._sorted.add(pieces)
        times = pl.concat(self._times or [pl.Series(dtype=pl.Int64)])
        self._step = cadence(times) if self.span.unit != "steps" else self.span
        self._daily = bool(self._times) and all_midnight(times)
        self._arrived, self._times = Spill(), []

    def __call__(self) -> Iterator[pl.DataFrame]:
        buckets = sorted(self._sorted.buckets)
        for done, table in enumerate(results(partial(self._roll, bucket) for bucket in buckets)):
            progress.report("Rolling windows", done / len(buckets))
            yield table

    def _roll(self, bucket: int) -> pl.DataFrame:
        table = windows(in_order(self._sorted.take(bucket)), self.span, self._step)
        return presented(self._labels, table, self.timed, self._daily)
