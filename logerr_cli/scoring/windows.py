"""Rolling windows over steps, in time that does not depend on their length."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.scoring.formulas import figures
from logerr_cli.scoring.groups import Groups, Indices
from logerr_cli.scoring.kernel import Floats
from logerr_cli.scoring.summaries import Sums
from logerr_cli.spec import rows as s
from logerr_cli.spec.figures import Metric
from logerr_cli.spec.labels import per_distinct
from logerr_cli.spec.spans import Span, require_dates

SERIES = "series"  # numbers a model and group


def scored_in_time(batch: pl.DataFrame) -> pl.DataFrame:
    """The rows that make steps. Without a time column, a row's place in the file is its time."""
    rows = s.only_scored(batch)
    return rows if s.TIME in rows else rows.with_columns(s.place(rows).alias(s.TIME))


def leads(batch: pl.DataFrame, groups: Groups) -> Sums:
    """How far ahead the rows were forecast."""
    lead = (batch[s.TIME].to_physical() - batch[s.CUTOFF].to_physical()).cast(pl.Float64).to_numpy()
    return {"n": groups.sum(None, ~np.isnan(lead)), "lead": groups.sum(np.nan_to_num(lead))}


def in_order(steps: pl.DataFrame) -> pl.DataFrame:
    """One row per series and time, sorted by both."""
    series, times = steps[SERIES].to_numpy(), steps[s.TIME].to_physical().to_numpy()
    if (series[1:] < series[:-1]).any():
        # Files are mostly in order of time, which a stable sort keeps. It is quick on small types.
        local = series - series.min()
        order = np.argsort(local.astype(np.min_scalar_type(local.max())), kind="stable")
        steps, series, times = steps[order], series.take(order), times.take(order)
    continues = series[1:] == series[:-1]
    if (continues & (times[1:] < times[:-1])).any():
        steps = steps.sort(SERIES, s.TIME, maintain_order=True)
        times = steps[s.TIME].to_physical().to_numpy()
    new = pl.Series(np.concatenate([[True], ~continues | (times[1:] != times[:-1])]))
    if new.all():
        return steps
    starts = new.arg_true().to_numpy()
    sums = (
        pl.Series(c.name, np.add.reduceat(c.to_numpy(), starts)) for c in steps.drop(SERIES, s.TIME)
    )
    return steps.select(SERIES, s.TIME).filter(new).with_columns(sums)


@dataclass(frozen=True)
class Windows:
    """The window that ends at each step. The steps are `in_order`."""

    steps: pl.DataFrame
    starts: Indices  # the position of each window's first step
    firsts: Indices  # and of its series' first
    complete: pl.Series

    @staticmethod
    def over(steps: pl.DataFrame, span: Span, cadence: Span) -> "Windows":
        series, times = steps[SERIES].to_numpy(), steps[s.TIME]
        edges = np.flatnonzero(np.concatenate([[True], series[1:] != series[:-1]]))
        lengths = np.diff(edges, append=len(series))
        firsts = np.repeat(edges, lengths)
        if span.unit == "steps":
            starts = np.arange(1 - span.size, len(series) + 1 - span.size)
            complete = pl.Series(starts >= firsts)
            return Windows(steps, np.maximum(starts, firsts, out=starts), firsts, complete)
        require_dates(times, "A window that is a span of time")
        if len(edges) == 1:  # its times are distinct and sorted already
            before = span.start_of_window(times, cadence)
            starts = np.searchsorted(times.to_physical(), before.to_physical(), "right")
        else:
            before = per_distinct(times, lambda ends: span.start_of_window(ends, cadence))
            instants = times.unique().sort()
            places = firsts * len(instants) + instants.search_sorted(times).to_numpy()
            earliest = instants.search_sorted(before, "right").to_numpy()
            starts = np.searchsorted(places, firsts * len(instants) + earliest)
        # A window is full once the step before the series' first would fall outside it.
        first_gaps = np.repeat(cadence.back(times[edges], cadence).to_physical(), lengths)
        return Windows(
            steps, starts, firsts, pl.Series(first_gaps <= before.to_physical().to_numpy())
        )

    def pieces(self, rows: int) -> Iterator[slice]:
        """Ranges of about so many steps, or longer where windows reach back further than that."""
        start = 0
        while start < self.steps.height:
            end = start + max(rows, start - int(self.starts[start]))
            yield slice(start, min(end, self.steps.height))
            start = end

    def figures(self, piece: slice, metric: Metric) -> pl.DataFrame:
        starts, reach = self.starts[piece], int(self.starts[piece].min())
        reached = self.steps[reach : piece.stop].drop(SERIES, s.TIME)
        sums = pl.DataFrame({c.name: window_sums(c.to_numpy(), starts - reach) for c in reached})
        row = pl.Series("row", np.arange(piece.start, piece.stop) - self.firsts[piece] + 1)
        ends = self.steps[piece][[SERIES, s.TIME]].hstack(
            [row, self.complete[piece].alias("complete")]
        )
        return ends.hstack(figures(sums, ("n", *metric.window_figures)))


def window_sums(values: Floats, starts: Indices) -> Floats:
    """The sums of the windows that end at the last values, with no residue from earlier ones.

    A running total cannot be subtracted safely, unless it is exact. So the values are cut into
    slices of their binary digits, each narrow enough for its running total to be exact.
    """
    totals, running = np.zeros(len(starts)), np.zeros(len(values) + 1)
    ends = running[len(running) - len(starts) :]
    if values.dtype.kind == "u":  # counts are exact as they are
        np.cumsum(values, dtype=float, out=running[1:])
        return ends - running.take(starts)
    while 0 < (largest := max(values.max(), -values.min())) < math.inf:
        unit = math.ldexp(1, max(math.frexp(largest)[1] + len(values).bit_length() - 53, -1074))
        digits = values / unit
        np.trunc(digits, out=digits)
        digits *= unit
        np.cumsum(digits, out=running[1:])
        totals += ends - running.take(starts)
        values = np.subtract(values, digits, out=digits)
    return totals


def worst_windows(windows: pl.DataFrame, metric: Metric) -> pl.DataFrame:
    """Each series' worst. One that is still filling is noisy, so complete ones come first."""
    scored = windows.drop_nulls(metric.name) if windows[metric.name].has_nulls() else windows
    series = scored[SERIES].to_numpy()
    if not len(series):
        return scored
    starts = np.flatnonzero(np.concatenate([[True], series[1:] != series[:-1]]))
    lengths, complete = np.diff(starts, append=len(series)), scored["complete"].to_numpy()
    has_complete = np.repeat(np.maximum.reduceat(complete, starts), lengths)
    score = np.where(complete == has_complete, scored[metric.name].to_numpy(), -np.inf)
    best = np.flatnonzero(score == np.repeat(np.maximum.reduceat(score, starts), lengths))
    return scored[best[np.searchsorted(best, starts)]]
