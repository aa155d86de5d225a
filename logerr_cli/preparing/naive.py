"""The naive forecast: a series' own actual some time earlier."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import Indices, factorize
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import results, then
from logerr_cli.batches.spans import Span, cadence, require_dates
from logerr_cli.batches.spill import Pieces, Spill, bucket_count, deal_by_hash
from logerr_cli.preparing.derived import require_alike
from logerr_cli.preparing.joins import blame_keys
from logerr_cli.preparing.pairing import meet
from logerr_cli.preparing.policies import mark, status_of

_HINT = "Name the columns that identify a series with --id COL."


@dataclass(frozen=True)
class Naive:
    name: str
    lag: Span
    series: dict[str, str]  # in the batch: for the user
    ledger: Ledger

    def tasks(self, stream: s.Stream, history: s.Stream, batches: float) -> s.Stream:
        rows, past, times = Spill(), Spill(), []
        deal = partial(self._deal, bucket_count(batches))
        for pieces in results(then(stream, deal)):
            rows.add(pieces)
        self.ledger.raise_faults()
        for pieces in results(then(then(history, self._actuals), deal)):
            past.add(pieces)
            times += [piece[s.TIME].unique().shrink_to_fit() for piece in pieces.values()]
        if not times:
            return
        known = pl.concat(times)
        if self.lag.unit != "steps":
            require_dates(known, "--naive with a span of time")
        for bucket in sorted(rows.buckets):
            yield partial(self._attach, cadence(known), rows, past, bucket)

    def _deal(self, count: int, frames: s.Frames) -> Pieces:
        frame = pl.concat(frames, how="diagonal_relaxed")
        return deal_by_hash(frame, list(self.series), count) if self.series else {0: frame}

    def _actuals(self, frames: s.Frames) -> s.Frames:
        unusable = s.MISSING_ACTUAL | s.NEGATIVE_ACTUAL
        kept = (frame.filter(status_of(frame) & unusable == 0) for frame in frames)
        return [
            f.select(*self.series, s.TIME, s.ACTUAL, s.place(f)).drop_nulls(s.TIME) for f in kept
        ]

    def _attach(self, step: Span, rows: Spill, past: Spill, bucket: int) -> s.Frames:
        frame, moment = rows.take(bucket), [*self.series, s.TIME]
        shown = {**self.series, s.TIME: "time"}
        forecast = [*moment, *([s.CUTOFF] if s.CUTOFF in frame else [])]
        given = frame.filter(status_of(frame) & s.UNSCORED == 0)
        again = ~given.select(pl.struct(s.MODEL, *forecast).is_first_distinct()).to_series()
        blame_keys(self.ledger, given, again, shown, "appears twice in one series", _HINT)

        known = past.take(bucket) if bucket in past.buckets else frame.clear()
        known = known.select(*moment, s.ACTUAL, s.AT).unique(
            [*moment, s.ACTUAL], maintain_order=True
        )
        first = known.select(pl.struct(moment).is_first_distinct()).to_series()
        if not again.any():
            blame_keys(self.ledger, known, ~first, shown, "has a second, different actual", _HINT)

        earlier = self._earlier(frame, known.filter(first), step)
        if s.COUNT in frame:  # a sum that lacks some forecasts is not the sum that history has
            lacking = (pl.col(s.STATUS) & s.MISSING_FORECAST > 0).any().over(s.MODEL, *moment)
            earlier = earlier.set(frame.select(lacking).to_series(), None)
        frame = meet(frame, earlier)

        # The naive model has each row once, preferably as a model with a forecast has it.
        own = frame[np.argsort(status_of(frame) & s.UNSCORED, kind="stable")]
        own = own.unique(forecast, keep="first", maintain_order=True)
        status = status_of(own) & np.uint8(s.MISSING_ACTUAL | s.NEGATIVE_ACTUAL)
        mark(status, own[s.REFERENCE].is_null().to_numpy(), s.MISSING_FORECAST)
        naive = {s.MODEL: pl.lit(self.name), s.FORECAST: pl.col(s.REFERENCE)}
        return [frame, own.with_columns(pl.Series(s.STATUS, status), **naive)]

    def _earlier(self, frame: pl.DataFrame, known: pl.DataFrame, step: Span) -> pl.Series:
        """Each row's actual as many lags back as it takes to reach what was known at the cutoff."""
        lag, times = self.lag, frame[s.TIME]
        cutoffs = frame.get_column(s.CUTOFF, default=times)
        require_alike(cutoffs, times)
        cutoffs = cutoffs.fill_null(pl.lit(times))
        codes = np.zeros(frame.height + known.height, np.intp)
        if self.series:
            codes = factorize(pl.concat(f.select(list(self.series)) for f in (frame, known)))[0]
        instants, ranks = np.unique(known[s.TIME].to_physical().to_numpy(), return_inverse=True)
        own, theirs = np.split(codes * (len(instants) + 1), [frame.height])
        order = np.argsort(theirs + ranks)
        known, places = known[order], (theirs + ranks)[order]

        def before(moments: pl.Series, side: Literal["left", "right"]) -> Indices:
            """The position in `known` just past the series' steps before, or up to, each time."""
            rank = np.searchsorted(instants, moments.to_physical().fill_null(0).to_numpy(), side)
            return np.searchsorted(places, own + rank)

        if lag.unit == "steps":
            now = before(times, "left")
            rows = (
                now - np.maximum(1, -((before(cutoffs, "right") - 1 - now) // lag.size)) * lag.size
            )
        else:
            lags = lag.between(cutoffs, times).fill_null(1).clip(1)
            lags += (lag.back(times, step, lags) > cutoffs).fill_null(False).cast(pl.Int64)
            wanted = lag.back(times, step, lags)
            rows = before(wanted, "left")
            rows[rows == before(wanted, "right")] = -1  # no step at that time
        rows[rows < np.searchsorted(places, own)] = -1  # before the series began
        return known[s.ACTUAL][pl.Series(rows).cast(pl.UInt32, strict=False)]
