"""The naive forecast: a series' own actual some time earlier."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from logerr_cli.reading.batches import FINDING, each_batch, with_findings
from logerr_cli.running.derived import require_alike
from logerr_cli.running.matching import are_distinct, gather, partners, repeats
from logerr_cli.running.pairing import with_reference
from logerr_cli.running.partitions import Partitions, by_hash, combine, count_for
from logerr_cli.running.plan import build, finishing_steps, reading_steps
from logerr_cli.running.policies import handle_missing
from logerr_cli.scoring.groups import Groups, Indices
from logerr_cli.spec import rows as s
from logerr_cli.spec.findings import FAULT, Finding, reject, remark
from logerr_cli.spec.query import Query
from logerr_cli.spec.spans import DAY, HOUR, Span, cadence, require_dates

_HINT = "Name the columns that identify a series with --id COL."


@dataclass(frozen=True)
class Naive:
    """The step that adds the naive model's rows, and gives every row the reference's forecast."""

    name: str
    reference: str  # this model or another
    lag: Span
    query: Query
    history: Query  # reads the actuals of all times

    def __call__(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        count = count_for(self.history.rows)
        number = by_hash(self.query.series, count)
        scored, past = (Partitions.of(side, number, count) for side in (rows, self._actuals()))
        known = past.distinct(s.TIME)
        if self.lag.unit != "steps":
            require_dates(known, "--naive with a span of time")
        step, naive, notes = cadence(known), self, list[Finding]()
        if self.lag.unit == "steps" and known.dtype == pl.Datetime:
            skips_weekdays = step.size == DAY and known.dt.weekday().n_unique() < 7
            in_time = Span(step.size * self.lag.size, step.unit)
            if self._gaps_are_zero and not skips_weekdays:
                naive = replace(self, lag=in_time)
            elif self.lag.size > 1 and _varies(known, self.lag, step):
                message = (
                    f"The times have gaps, so {self.lag.size} steps back is not always as long ago."
                )
                notes.append(
                    remark("uneven_lag", f"{message} For a season, give a span such as 7d.")
                )
        return with_findings(combine([scored, past], partial(naive._attach, step)), notes)

    @property
    def _gaps_are_zero(self) -> bool:
        """A truth file leaves out the times at which nothing sold."""
        return self.query.settings.missing == "zero" and self.query.inputs.truth is not None

    def _actuals(self) -> pl.LazyFrame:
        """An actual is history whatever its forecast and weight, so all get harmless ones."""
        query = self.history
        harmless = [pl.lit(1.0).alias(s.FORECAST)]
        harmless += [pl.lit(1.0).alias(s.WEIGHT)] if query.columns.weight else []
        steps = [*reading_steps(query), lambda rows: rows.with_columns(harmless)]
        rows = build(query, [*steps, handle_missing(query), *finishing_steps(query)])
        places = [name for name in (s.AT, s.ACTUAL_AT) if name in rows.collect_schema()]
        is_step = s.IS_SCORED
        if self.lag.unit == "steps" and self.lag.size > 1:  # a blank must not shift the season
            is_step |= pl.col(s.FATE).eq_missing("missing_actual")
        usable = rows.filter(
            (is_step & pl.col(s.TIME).is_not_null()) | pl.col(FINDING).is_not_null()
        ).with_columns(pl.when(s.IS_SCORED).then(s.ACTUAL))
        actuals = usable.select(*query.series, s.TIME, s.ACTUAL, pl.coalesce(places), FINDING)
        return each_batch(actuals, _only_faults)

    def _attach(
        self, step: Span, sides: list[pl.DataFrame], findings: list[Finding]
    ) -> pl.DataFrame:
        rows, known = sides
        moment, shown = [*self.query.series, s.TIME], {**self.query.series, s.TIME: "time"}
        forecast = [*moment, *([s.CUTOFF] if s.CUTOFF in rows else [])]
        scored, faults = s.only_scored(rows), len(findings)
        again = repeats(scored[[s.MODEL, *forecast]])
        reject(scored, again, findings, "appears twice in one series", _HINT, keys=shown)
        if not are_distinct(known[moment]):
            has_value = pl.col(s.ACTUAL).is_not_null()
            known = known.filter(has_value | ~has_value.any().over(moment))
            known = known.unique([*moment, s.ACTUAL], keep="first", maintain_order=True)
            conflicts = findings if len(findings) == faults else []  # a repeated row explains them
            problem = "has a second, different actual"
            known = reject(known, repeats(known[moment]), conflicts, problem, _HINT, keys=shown)

        earlier = self._earlier(rows, known, step)
        if s.COUNT in rows:  # a sum that lacks some forecasts is not the sum that history has
            lacking = pl.col(s.FATE).eq_missing("missing_forecast").any().over(s.MODEL, *moment)
            earlier = earlier.set(rows.select(lacking).to_series(), None)
        is_reference = self.reference == self.name
        rows = (
            with_reference(rows, earlier)
            if is_reference
            else rows.with_columns(earlier.alias(s.REFERENCE))
        )

        # The naive model has each row once, preferably as a model with a forecast has it.
        own = rows.sort(~s.IS_SCORED, maintain_order=True) if rows[s.FATE].count() else rows
        own = own.filter(~repeats(own[forecast]))
        lacks_actual = pl.col(s.ACTUAL).is_null()
        own = own.with_columns(pl.when(lacks_actual).then(s.FATE)).with_columns(
            s.leave_out(pl.col(s.REFERENCE).is_null(), "missing_forecast"),
            model=pl.lit(self.name, s.coded(s.MODEL)),
            forecast=s.REFERENCE,
            **({s.HAS_FORECAST: pl.lit(True)} if s.HAS_FORECAST in own else {}),
        )
        rows = pl.concat([rows, own])
        if is_reference:
            return rows
        theirs = s.only_scored(rows).filter(model=self.reference).unique(forecast)
        found = gather(theirs[[s.FORECAST]], partners(rows[forecast], theirs[forecast]))
        return with_reference(rows, found.to_series())

    def _earlier(self, frame: pl.DataFrame, known: pl.DataFrame, step: Span) -> pl.Series:
        """Each row's actual as many lags back as it takes to reach what was known at the cutoff."""
        lag, times = self.lag, frame[s.TIME]
        cutoffs = frame.get_column(s.CUTOFF, default=times)
        require_alike(cutoffs, times)
        cutoffs = cutoffs.fill_null(pl.lit(times))
        series = pl.concat(side.select(list(self.query.series)) for side in (frame, known))
        codes = Groups.of(series, series.height).numbers if self.query.series else None
        codes = np.zeros(frame.height + known.height, np.intp) if codes is None else codes
        instants, ranks = np.unique(known[s.TIME].to_physical().to_numpy(), return_inverse=True)
        own, theirs = np.split(codes * (len(instants) + 1), [frame.height])
        order = np.argsort(theirs + ranks)
        known, places = known[order], (theirs + ranks)[order]

        def before(moments: pl.Series, side: Literal["left", "right"]) -> Indices:
            """The position in `known` just past the series' steps before, or up to, each time."""
            rank = np.searchsorted(instants, moments.to_physical().fill_null(0).to_numpy(), side)
            return np.searchsorted(places, own + rank)

        first, is_gap = np.searchsorted(places, own), np.zeros(frame.height, bool)
        if lag.unit == "steps":
            now = before(times, "left")
            rows = (
                now - np.maximum(1, -((before(cutoffs, "right") - 1 - now) // lag.size)) * lag.size
            )
        else:
            lags = lag.between(cutoffs, times).fill_null(1).clip(1)
            wanted = _step_at(lag.back(times, step, lags), known[s.TIME], step)
            lags += (wanted > cutoffs).fill_null(False).cast(pl.Int64)
            wanted = _step_at(lag.back(times, step, lags), known[s.TIME], step)
            rows = before(wanted, "left")
            has_no_step = rows == before(wanted, "right")
            is_gap = has_no_step & (rows > first)
            rows[has_no_step] = -1
        rows[rows < first] = -1  # before the series began
        earlier = known[s.ACTUAL][pl.Series(rows).cast(pl.UInt32, strict=False)]
        return earlier.set(pl.Series(is_gap), 0) if self._gaps_are_zero else earlier


def _varies(times: pl.Series, lag: Span, step: Span) -> bool:
    """Whether so many steps back is sometimes longer ago than at other times."""
    times = times.drop_nulls().sort()
    return step.between(times.head(-lag.size), times.slice(lag.size)).n_unique() > 1


def _step_at(times: pl.Series, known: pl.Series, step: Span) -> pl.Series:
    """A month's step may be any of its days, and a day's an hour off after the clocks changed."""
    if known.is_empty() or not (step.unit == "mo" or step.is_whole_days):
        return times
    steps = known.unique().sort()
    if step.unit == "mo":
        return times.dt.truncate("1mo").replace(steps.dt.truncate("1mo"), steps)
    earliest = (times.to_physical() - HOUR).cast(times.dtype)
    near = steps[steps.search_sorted(earliest).clip(0, len(steps) - 1)]
    return near.zip_with(
        ((near.to_physical() - times.to_physical()).abs() <= HOUR).fill_null(False), times
    )


def _only_faults(batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
    """The rows that history sets aside are counted with those that are scored, or not at all."""
    findings[:] = [replace(found, count=0) for found in findings if found.kind == FAULT]
    return batch
