"""`rolling --follow`: the batch steps, run on each arrival and the steps still in a window."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from logerr_cli.running import accounts
from logerr_cli.running.live_totals import LiveTotals
from logerr_cli.running.rows import Rows, RunningTotal
from logerr_cli.running.windows import presented, steps_summary
from logerr_cli.scoring.groups import Groups
from logerr_cli.scoring.summaries import SumsPer, with_text_keys
from logerr_cli.scoring.terms import Terms
from logerr_cli.scoring.windows import SERIES, Windows, in_order
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError, counted
from logerr_cli.spec.findings import FAULT
from logerr_cli.spec.spans import Span, all_midnight, cadence

_NEW = "new"  # a step's rows that have just arrived
_DROPPED = "dropped"  # the steps of a series that no window can reach any more


class Follower:
    """`rows` are those of the latest arrival, and each item of `arrivals` moves on to the next."""

    def __init__(
        self,
        rows: Rows,
        arrivals: Iterable[None],
        totals: LiveTotals | None,
        span: Span,
        terms: Terms,
    ) -> None:
        self._rows, self._arrivals, self._span = rows, arrivals, span
        self._query, self._totals = rows.query, totals
        self._metric = terms.metric
        self._labels = [s.MODEL, *rows.query.keys]
        counts = {"counts": SumsPer((), terms.of_figures)}
        self._summaries = {**counts, "steps": steps_summary(rows.query.keys, terms)}
        self._total = RunningTotal(counts)
        self._kept: pl.DataFrame | None = None  # the steps that a later window can reach
        self._cadence: Span | None = None
        self._daily = True
        self._late = 0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """The new and revised windows of each arrival."""
        for _ in self._arrivals:
            if self._totals:
                self._totals.look()
            tables: list[pl.DataFrame] = []
            for batch in self._rows.batches(self._summaries):
                tables += map(with_text_keys, batch.pieces.pop("steps", []))
                self._total.add(batch)
            if tables and (steps := self._before_faults(pl.concat(tables))).height:
                yield self._advance(steps)
            accounts.raise_faults(self._total.findings, self._query.inputs)
        if self._kept is None:
            raise DataError(f"There is nothing to score in {self._query.inputs.data.name}.")

    def _before_faults(self, steps: pl.DataFrame) -> pl.DataFrame:
        """A step in time may lack a faulty row, but the rows above a fault are whole steps."""
        faults = [found.at for found in self._total.findings if found.kind == FAULT]
        if not faults:
            return steps
        return steps.clear() if self._query.time else steps.filter(pl.col(s.TIME) < min(faults))

    def account(self) -> list[str]:
        """What became of the rows so far."""
        summed = self._total.result()
        if not summed.pieces:
            return []
        counts = {name: sums.sum() for name, sums in summed.pieces["counts"][0].sums.items()}
        left = {reason: int(counts.get(reason, 0)) for reason in s.LEFT_OUT}
        left["filtered"] = accounts.filtered_rows(summed.findings).total()
        parts = [f"{counted(int(counts['n']), 'row')} scored"]
        parts += [f"{n:,} {reason.replace('_', ' ')}" for reason, n in left.items() if n]
        late = f"{counted(self._late, 'row')} came late, and counted only in windows from then on."
        notes = [*self._query.notes, *accounts.notes_on(summed.findings, self._query.inputs)]
        said = [
            ", ".join(parts) + ".",
            *([late] if self._late else []),
            *(n.message for n in notes),
        ]
        if self._totals and self._totals.places:
            said.append(f"Left out as totals: {self._query.inputs.lines_at(self._totals.places)}.")
        return said

    def _advance(self, arrived: pl.DataFrame) -> pl.DataFrame:
        steps = arrived.with_columns(pl.col("n").alias(_NEW), pl.lit(0.0).alias(_DROPPED))
        idle = steps.clear()
        if self._kept is not None:
            busy = arrived.select(self._labels).unique().with_columns(busy=True)
            kept = self._kept.join(
                busy, self._labels, "left", nulls_equal=True, maintain_order="left"
            )
            idle = kept.filter(pl.col("busy").is_null()).drop("busy")
            steps = pl.concat([kept.filter("busy").drop("busy"), steps])
        groups = Groups.of(steps.select(self._labels), steps.height)
        labels = steps.select(self._labels)[groups.examples()]
        series = np.zeros(steps.height, np.intp) if groups.numbers is None else groups.numbers
        steps = in_order(steps.drop(self._labels).with_columns(pl.Series(SERIES, series)))
        self._observe(pl.concat([steps[s.TIME], idle[s.TIME].tail(1000)]))
        step = self._cadence or cadence(steps[s.TIME])
        windows = Windows.over(steps.drop(_NEW, _DROPPED), self._span, step)

        # Windows before a series' newest known step lack steps that are gone, so they stand.
        was_known = pl.col("n") > pl.col(_NEW)
        is_late = (was_known.cum_sum(reverse=True).over(SERIES) - was_known) > 0
        marks = steps.with_columns(start=windows.starts).select(
            changed=(pl.col(_NEW).cum_sum().over(SERIES) > 0) & ~is_late,
            late=pl.col(_NEW) * is_late,
            dropped=pl.col(_DROPPED).max().over(SERIES).cast(pl.Int64),
            # One step more than the latest window holds shows that it is complete.
            needed=pl.int_range(pl.len()) >= pl.col("start").last().over(SERIES) - 1,
        )
        self._late += int(marks["late"].sum())
        table = windows.figures(slice(0, steps.height), self._metric).with_columns(
            pl.col("row") + marks["dropped"]
        )
        kept = steps.with_columns(pl.lit(0.0).alias(_NEW), (table["row"] - 1.0).alias(_DROPPED))
        kept = kept.filter(marks["needed"]).with_columns(pl.col(_DROPPED).min().over(SERIES))
        self._kept = pl.concat([idle, labels[kept[SERIES]].hstack(kept).select(idle.columns)])

        table = table.filter(marks["changed"]).sort(s.TIME, maintain_order=True)
        return presented(labels, table, bool(self._query.time), self._daily)

    def _observe(self, times: pl.Series) -> None:
        """The cadence, and whether times are whole days, as far as the stream has shown."""
        self._daily = self._daily and times.dtype == pl.Datetime and all_midnight(times)
        if self._span.unit != "steps" and times.n_unique() > 1:
            steps = [cadence(times), *([self._cadence] if self._cadence else [])]
            self._cadence = min(steps, key=lambda step: (step.unit == "mo", step.size))
