"""The naive forecast: a series' own actual some time earlier."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from logerr_cli.batches import schema as s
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
            times += [piece[s.TIME].unique() for piece in pieces.values()]
        if not times:
            return
        lag, known = self.lag, pl.concat(times)
        if lag.unit == "steps":
            step = cadence(known)
            lag = Span(step.size * lag.size, step.unit)
        else:
            require_dates(known, "--naive with a span of time")
        for bucket in sorted(rows.buckets):
            yield partial(self._attach, lag, rows, past, bucket)

    def _deal(self, count: int, frames: s.Frames) -> Pieces:
        frame = pl.concat(frames, how="diagonal_relaxed")
        return deal_by_hash(frame, list(self.series), count) if self.series else {0: frame}

    def _actuals(self, frames: s.Frames) -> s.Frames:
        unusable = s.MISSING_ACTUAL | s.NEGATIVE_ACTUAL
        kept = (frame.filter(status_of(frame) & unusable == 0) for frame in frames)
        return [f.select(*self.series, s.TIME, s.ACTUAL, s.AT).drop_nulls(s.TIME) for f in kept]

    def _attach(self, lag: Span, rows: Spill, past: Spill, bucket: int) -> s.Frames:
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

        times, lags = frame[s.TIME], pl.Series([1])
        if s.CUTOFF in frame:  # go back as many lags as it takes to reach what was known then
            cutoffs = frame[s.CUTOFF]
            require_alike(cutoffs, times)
            lags = lag.between(cutoffs, times).fill_null(1).clip(1)
            lags += (lag.shift(times, -lags) > cutoffs).fill_null(False).cast(pl.Int64)
        earlier = frame.select(*self.series, lag.shift(times, -lags).alias(s.TIME))
        found = earlier.join(
            known.filter(first), moment, "left", nulls_equal=True, maintain_order="left"
        )
        frame = meet(frame, found[s.ACTUAL])

        # The naive model has each row once, preferably as a model with a forecast has it.
        own = frame[np.argsort(status_of(frame) & s.UNSCORED, kind="stable")]
        own = own.unique(forecast, keep="first", maintain_order=True)
        status = status_of(own) & np.uint8(s.MISSING_ACTUAL | s.NEGATIVE_ACTUAL)
        mark(status, own[s.REFERENCE].is_null().to_numpy(), s.MISSING_FORECAST)
        naive = {s.MODEL: pl.lit(self.name), s.FORECAST: pl.col(s.REFERENCE)}
        return [frame, own.with_columns(pl.Series(s.STATUS, status), **naive)]
