"""Rolling windows over steps, in time that does not depend on their length."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import Floats, Groups, Indices, factorize, per_distinct
from logerr_cli.batches.spans import Span, require_dates
from logerr_cli.batches.summary import Sums, Totals
from logerr_cli.figures import WINDOW
from logerr_cli.scoring.formulas import figures
from logerr_cli.scoring.terms import Measure, only_scored

SERIES = "series"  # numbers a model and group
START = "start"  # the position of a window's first step


@dataclass(frozen=True)
class Steps:
    """Sums per group and time. Without a time column, a row's place in the file is its time."""

    keys: tuple[str, ...]
    measure: Measure

    @property
    def _totals(self) -> Totals:
        return Totals((*self.keys, s.TIME), self.measure)

    def of(self, frames: s.Frames) -> pl.DataFrame:
        steps = self._totals.of(list(map(_timed, frames)))
        return steps.filter(pl.col("n") > 0) if any(s.STATUS in f for f in frames) else steps

    def merge(self, tables: s.Frames) -> pl.DataFrame:
        return self._totals.merge(tables)


@dataclass(frozen=True)
class AllSteps(Steps):
    """Also the steps that have no scored row."""

    def of(self, frames: s.Frames) -> pl.DataFrame:
        return self._totals.of(list(map(_timed, frames)))


def _timed(frame: pl.DataFrame) -> pl.DataFrame:
    return frame if s.TIME in frame else frame.with_columns(s.place(frame).alias(s.TIME))


def leads(frame: pl.DataFrame, groups: Groups) -> Sums:
    """How far ahead the rows were forecast."""
    lead = (frame[s.TIME].to_physical() - frame[s.CUTOFF].to_physical()).cast(pl.Float64).to_numpy()
    known = ~np.isnan(lead)
    return {"n": groups.sum(None, known), "lead": groups.sum(np.nan_to_num(lead))}


@dataclass(frozen=True)
class Leads(Totals):
    def of(self, frames: s.Frames) -> pl.DataFrame:
        scored = [rows for rows in map(only_scored, frames) if rows.height]
        return super().of(scored or frames)


def in_order(steps: pl.DataFrame) -> pl.DataFrame:
    """One row per series and time, sorted by both."""
    ranks, times = _ranks(steps[s.TIME])
    place = steps[SERIES].to_numpy().astype(np.intp) * len(times) + ranks
    order = np.argsort(place, kind="stable")  # quick on the sorted runs that files have
    steps, place = steps[order], place.take(order)
    new = np.concatenate([[True], place[1:] != place[:-1]])
    if new.all():
        return steps
    groups = Groups.from_codes(np.cumsum(new) - 1, int(new.sum()))
    sums = (pl.Series(c.name, groups.sum(c.to_numpy())) for c in steps.drop(SERIES, s.TIME))
    return steps.select(SERIES, s.TIME).filter(new).with_columns(sums)


def windows(steps: pl.DataFrame, span: Span, step: Span) -> pl.DataFrame:
    """The window that ends at each of the steps, which are `in_order`. `step` is their cadence."""
    series, times = steps[SERIES].to_numpy().astype(np.intp), steps[s.TIME]
    starts, complete = window_bounds(series, times, span, step)
    position = np.arange(steps.height) - _firsts(series)
    sums = pl.DataFrame(
        {c.name: window_sums(c.to_numpy(), starts) for c in steps.drop(SERIES, s.TIME)}
    )
    table = figures(sums, ("n", *WINDOW))
    marks = {"row": pl.Series(position + 1), START: pl.Series(starts), "complete": complete}
    return steps.select(SERIES, s.TIME).with_columns(**marks).hstack(table)


def window_bounds(
    series: Indices, times: pl.Series, span: Span, step: Span
) -> tuple[Indices, pl.Series]:
    """For the window that ends at each step: where it starts, and whether it is complete."""
    firsts = _firsts(series)
    starts = _starts(series, firsts, times, span, step)
    position = np.arange(len(times)) - firsts
    if span.unit == "steps":
        return starts, pl.Series(position + 1 >= span.size)
    # Full once the step before the series' first would fall outside.
    before = step.back(times[np.flatnonzero(position == 0)], step)[np.cumsum(position == 0) - 1]
    return starts, before <= per_distinct(times, lambda ends: span.back(ends, step))


def window_sums(values: Floats, starts: Indices) -> Floats:
    """The sum of `values[starts[i] : i + 1]` for every i, with no residue from earlier values.

    A running total cannot be subtracted safely, unless it is exact. So the values are cut into
    slices of their binary digits, each narrow enough for its running total to be exact.
    """
    totals, running = np.zeros(len(values)), np.zeros(len(values) + 1)
    if values.dtype.kind == "u":  # counts are exact as they are
        np.cumsum(values, dtype=float, out=running[1:])
        return running[1:] - running.take(starts)
    while 0 < (largest := max(values.max(), -values.min())) < math.inf:
        unit = math.ldexp(1, max(math.frexp(largest)[1] + len(values).bit_length() - 53, -1074))
        digits = np.trunc(values / unit) * unit
        np.cumsum(digits, out=running[1:])
        totals += running[1:] - running.take(starts)
        values = values - digits
    return totals


def _ranks(times: pl.Series) -> tuple[Indices, pl.Series]:
    """Each time's position among the distinct times, and those in order."""
    codes, examples = factorize(times.to_frame())
    distinct = times.gather(examples)
    order = np.argsort(distinct.to_physical().to_numpy())
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks.take(codes), distinct.gather(order)


def _firsts(series: Indices) -> Indices:
    """For each step, the position of its series' first."""
    edges = np.flatnonzero(np.diff(series, prepend=-1))
    return np.repeat(edges, np.diff(edges, append=len(series)))


def _starts(series: Indices, firsts: Indices, times: pl.Series, span: Span, step: Span) -> Indices:
    if span.unit == "steps":
        return np.maximum(firsts, np.arange(len(series)) - (span.size - 1))
    require_dates(times, "A window that is a span of time")
    ranks, distinct = _ranks(times)
    instants = distinct.to_physical().to_numpy()
    earliest = np.searchsorted(instants, span.back(distinct, step).to_physical(), "right")
    origins = series * len(distinct)
    return np.searchsorted(origins + ranks, origins + earliest.take(ranks))
