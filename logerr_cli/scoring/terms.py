"""The sums that every figure is made of. They add up across batches, groups and machines."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import Floats, Groups, Indices
from logerr_cli.batches.summary import Sums
from logerr_cli.scoring.kernel import error_size, log_ratio

REASONS = {
    "missing_actual": s.MISSING_ACTUAL,
    "missing_forecast": s.MISSING_FORECAST,
    "negative_dropped": s.NEGATIVE_ACTUAL | s.NEGATIVE_FORECAST,
    "not_shared": s.NOT_SHARED,
}
# Sums that a clean batch leaves out.
ACCOUNTS = (*REASONS, "clipped", "uncovered", "no_forecast", "merged", "unscored_lines")


def scored_rows(frame: pl.DataFrame) -> Indices | None:
    """None stands for all."""
    if s.STATUS not in frame:
        return None
    return np.flatnonzero(frame[s.STATUS].fill_null(0).to_numpy() & s.UNSCORED == 0)


def only_scored(frame: pl.DataFrame) -> pl.DataFrame:
    rows = scored_rows(frame)
    return frame if rows is None else frame.drop(s.STATUS)[rows]


class Values:
    """The scored rows of a batch."""

    def __init__(self, frame: pl.DataFrame, groups: Groups) -> None:
        self._frame, self._rows = frame, scored_rows(frame)
        self.groups = groups if self._rows is None else groups.take(self._rows)
        self.actual, self.forecast = self.column(s.ACTUAL), self.column(s.FORECAST)
        self.weight = self.column(s.WEIGHT) if s.WEIGHT in frame else None

    def column(self, name: str) -> Floats:
        values = self._frame[name].to_numpy()
        return values if self._rows is None else values.take(self._rows)

    def weighted(self, values: Floats) -> Floats:
        return values if self.weight is None else values * self.weight

    def squares(self, forecast: Floats, offset: float) -> Floats:
        return self.weighted(error_size(self.actual, forecast, offset) ** 2)


@dataclass(frozen=True)
class Measure:
    offset: float
    near_zero: float
    brief: bool = False  # only what a window's figures need

    def __call__(self, frame: pl.DataFrame, groups: Groups) -> Sums:
        v = Values(frame, groups)
        sums = {"n": v.groups.sum(None), "near_n": v.groups.sum(None, v.actual <= self.near_zero)}
        if v.weight is not None:
            sums["weights"] = v.groups.sum(v.weight)
        sums |= self._side("under", v, np.flatnonzero(v.forecast < v.actual))
        sums |= self._side("over", v, np.flatnonzero(v.forecast > v.actual))
        if self.brief:
            return sums
        sums["actual_total"] = v.groups.sum(v.weighted(v.actual))
        sums["forecast_total"] = v.groups.sum(v.weighted(v.forecast))
        sums["both_zero_n"] = v.groups.sum(None, (v.actual == 0) & (v.forecast == 0))
        return sums | (_accounts(frame, groups) if s.STATUS in frame else {})

    def _side(self, side: str, v: Values, rows: Indices) -> Sums:
        """Taking each side's rows apart costs less than masking every term."""
        groups, actual, forecast = v.groups.take(rows), v.actual.take(rows), v.forecast.take(rows)
        weight = None if v.weight is None else v.weight.take(rows)
        low, high = (forecast, actual) if side == "under" else (actual, forecast)
        gap = high - low
        size = log_ratio(gap, low + self.offset)
        weighted = size if weight is None else size * weight
        square = weighted * size
        sums = {"n": groups.sum(None), "square": groups.sum(square)}
        if not self.brief:
            sums["log"] = groups.sum(weighted)
            sums["units"] = groups.sum(gap if weight is None else gap * weight)
            sums["near_square"] = groups.sum(square, actual <= self.near_zero)
            if weight is not None:
                sums["weights"] = groups.sum(weight)
            if side == "under":
                mirror = log_ratio(gap, actual + self.offset)
                mirror *= mirror
                sums["mirror_square"] = groups.sum(mirror if weight is None else mirror * weight)
                sums["zero_square"] = groups.sum(square, forecast == 0)
        return {f"{side}_{name}": values for name, values in sums.items()}


def _accounts(frame: pl.DataFrame, groups: Groups) -> Sums:
    """How many of the original rows were not scored, and why."""
    status = frame[s.STATUS].fill_null(0).to_numpy()
    count = frame[s.COUNT].to_numpy() if s.COUNT in frame else None
    sums = {} if count is None else {"merged": groups.sum(count - 1, status & s.UNSCORED == 0)}
    rows = np.flatnonzero(status)
    status, groups = status.take(rows), groups.take(rows)
    count = None if count is None else count.take(rows)
    reason = status & -status & s.UNSCORED  # the lowest bit
    sums |= {name: groups.sum(count, reason & bits > 0) for name, bits in REASONS.items()}
    sums["clipped"] = groups.sum(count, (reason == 0) & (status & s.CLIPPED > 0))
    usable = status & (s.MISSING_ACTUAL | s.NEGATIVE_ACTUAL) == 0
    sums["uncovered"] = groups.sum(count, (reason > 0) & usable)
    sums["no_forecast"] = groups.sum(count, status & s.NO_FORECAST > 0)
    # Tells apart models that skip equally many rows, but not the same ones.
    lines = frame[s.AT].gather(rows).hash().to_numpy() >> 44
    sums["unscored_lines"] = groups.sum(lines.astype(float), reason > 0)
    return sums
