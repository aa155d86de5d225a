"""The sums that every figure is made of. They add up across batches, groups and machines."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.scoring.groups import Groups, Indices, Sides
from logerr_cli.scoring.kernel import Floats, error_size, log_ratio, miss_and_size
from logerr_cli.scoring.summaries import Sums
from logerr_cli.spec import rows as s
from logerr_cli.spec.figures import RMSLE, Metric

# Sums that a clean batch leaves out.
ACCOUNTS = (*s.LEFT_OUT, "clipped", "uncovered", "no_forecast", "merged", "unscored_lines")


class ScoredRows:
    """The values of a batch's scored rows, as arrays."""

    def __init__(self, batch: pl.DataFrame, groups: Groups) -> None:
        self._batch = batch
        self._rows: Indices | None = None  # all
        if batch[s.FATE].count():
            self._rows = np.flatnonzero(batch.select(s.IS_SCORED).to_series().to_numpy())
        self.groups = groups if self._rows is None else groups.take(self._rows)
        self.actual, self.forecast = self.column(s.ACTUAL), self.column(s.FORECAST)
        self.weight = self.column(s.WEIGHT) if s.WEIGHT in batch else None

    def column(self, name: str) -> Floats:
        values = self._batch[name].to_numpy()
        return values if self._rows is None else values.take(self._rows)

    def weighted(self, values: Floats) -> Floats:
        return values if self.weight is None else values * self.weight

    def squares(self, forecast: Floats, offset: float) -> Floats:
        """The weighted squared log errors of some forecast of these rows."""
        size = error_size(self.actual, forecast, offset)
        return self.weighted(size) * size

    def misses(self, forecast: Floats) -> Floats:
        return self.weighted(np.abs(forecast - self.actual))


@dataclass(frozen=True)
class Terms:
    offset: float
    near_zero: float
    metric: Metric = RMSLE

    def of_figures(self, batch: pl.DataFrame, groups: Groups) -> Sums:
        rows = ScoredRows(batch, groups)
        actual, forecast, scored = rows.actual, rows.forecast, rows.groups
        under = forecast < actual
        miss, size = miss_and_size(actual, forecast, self.offset)
        log = rows.weighted(size)
        square = log * size
        mirror = log_ratio(miss, actual + self.offset)  # for the same miss as an over-forecast
        mirror *= mirror
        sides, sums = Sides(scored, under, actual <= self.near_zero), {}
        sums["under_n"], others, sums["near_n"] = sides.all(None)
        sums["n"] = sums["under_n"] + others
        sums["over_n"] = others - scored.sum(None, forecast == actual)
        sums["under_square"], sums["over_square"], sums["near_square"] = sides.all(square)
        sums["under_log"], sums["over_log"] = sides.both(log)
        sums["under_units"], sums["over_units"] = sides.both(rows.weighted(miss))
        sums["mirror_square"] = sides.under(rows.weighted(mirror))
        sums["actual_total"] = scored.sum(rows.weighted(actual))
        sums["forecast_total"] = scored.sum(rows.weighted(forecast))
        zeros = np.flatnonzero(forecast == 0)
        of_zeros, their_actuals = scored.take(zeros), actual.take(zeros)
        sums["both_zero_n"] = of_zeros.sum(None, their_actuals == 0)
        sums["zero_square"] = of_zeros.sum(square.take(zeros), their_actuals > 0)
        if rows.weight is not None:
            sums["weights"] = scored.sum(rows.weight)
            sums["under_weights"] = scored.sum(rows.weight, under)
            sums["over_weights"] = scored.sum(rows.weight, forecast > actual)
        return sums | _accounts(batch, groups)

    def of_windows(self, batch: pl.DataFrame, groups: Groups) -> Sums:
        """Only what a window's figures need."""
        rows = ScoredRows(batch, groups)
        actual, forecast, scored = rows.actual, rows.forecast, rows.groups
        square, under = rows.squares(forecast, self.offset), forecast < actual
        sums = {
            "n": scored.sum(None),
            "near_n": scored.sum(None, actual <= self.near_zero),
            "under_n": scored.sum(None, under),
            "over_n": scored.sum(None, forecast > actual),
            "under_square": scored.sum(square, under),
            "over_square": scored.sum(square, ~under),
        }
        if not self.metric.is_squared:
            miss = rows.misses(forecast)
            sums["under_units"], sums["over_units"] = (
                scored.sum(miss, under),
                scored.sum(miss, ~under),
            )
            sums["actual_total"] = scored.sum(rows.weighted(actual))
        return sums if rows.weight is None else sums | {"weights": scored.sum(rows.weight)}


def volumes(batch: pl.DataFrame, groups: Groups) -> Sums:
    rows = ScoredRows(batch, groups)
    sums = {
        name: rows.groups.sum(rows.weighted(rows.column(name))) for name in (s.ACTUAL, s.FORECAST)
    }
    return {"n": rows.groups.sum(None), **sums}


def rows_with_actuals(batch: pl.DataFrame, groups: Groups) -> Sums:
    """How many rows were scored, and how many could have been."""
    scored = batch.select(s.IS_SCORED).to_series().to_numpy()
    return {
        "n": groups.sum(None, scored),
        "owed": groups.sum(None, batch[s.ACTUAL].is_not_null().to_numpy()),
    }


def _accounts(batch: pl.DataFrame, groups: Groups) -> Sums:
    """How many of the original rows were not scored as they were read, and why."""
    count = batch[s.COUNT].to_numpy() if s.COUNT in batch else None
    sums = {}
    if s.HAS_FORECAST in batch and not batch[s.HAS_FORECAST].all():
        sums["no_forecast"] = groups.sum(count, ~batch[s.HAS_FORECAST].to_numpy())
    if count is None and not batch[s.FATE].count():
        return sums
    marks = batch.select(
        *(pl.col(s.FATE).eq_missing(fate).alias(fate) for fate in (*s.LEFT_OUT, "clipped")),
        scored=s.IS_SCORED,
        uncovered=~s.IS_SCORED & pl.col(s.ACTUAL).is_not_null(),
    )
    scored = marks.drop_in_place("scored").to_numpy()
    sums |= {mark.name: groups.sum(count, mark.to_numpy()) for mark in marks}
    if count is not None:
        sums["merged"] = groups.sum(count - 1, scored)
    # Tells apart models that skip equally many rows, but not the same ones.
    lines = batch[s.AT].hash().to_numpy() >> 44
    return sums | {"unscored_lines": groups.sum(lines.astype(float), ~scored)}


def of_row_ids(ids: list[str], batch: pl.DataFrame, groups: Groups) -> Sums:
    """Sums that are equal for models with the same rows, in whatever order."""
    hashes = batch.select(list(dict.fromkeys([*ids, s.ACTUAL]))).hash_rows().to_numpy()
    pieces = {f"hash:{bit}": ((hashes >> bit) & 0x1FFFFF).astype(float) for bit in (0, 21, 42)}
    return {"rows": groups.sum(None), **{name: groups.sum(v) for name, v in pieces.items()}}
