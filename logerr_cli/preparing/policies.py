"""What happens to a value that is unreadable, missing or negative."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logerr_cli import limits
from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import Floats, Mask
from logerr_cli.batches.ledger import Ledger
from logerr_cli.settings import Settings

FILL_TIME = "fill_time"
Status = NDArray[np.uint8]
_PLACE = {s.ACTUAL: s.ACTUAL_AT, s.FORECAST: s.AT, s.WEIGHT: s.AT}


def drop_unreadable(frame: pl.DataFrame, fields: s.Fields, ledger: Ledger) -> pl.DataFrame:
    for name, field in fields.items():
        if (text := s.UNREADABLE + name) in frame.columns:
            problem, hint = "is not a date", "Correct it, or give its spelling with --time-format."
            if field.kind == "number":
                problem = "is not a number"
                hint = (
                    "Correct it, declare it missing with --na TEXT, or set --decimal or --encoding."
                )
            bad = frame[text].is_not_null()
            ledger.blame(frame, bad, problem, hint, column=field.column, value=text, scope=name)
            frame = frame.filter(~bad).drop(text)
    return frame


def status_of(frame: pl.DataFrame) -> Status:
    """A copy, to be changed."""
    if s.STATUS not in frame.columns:
        return np.zeros(frame.height, np.uint8)
    return frame[s.STATUS].fill_null(0).to_numpy(writable=True)


def is_scored(frame: pl.DataFrame) -> Mask:
    scored: Mask = status_of(frame) & s.UNSCORED == 0
    return scored


def mark(status: Status, rows: Mask, bit: int) -> None:
    status |= rows.view(np.uint8) * np.uint8(bit)


@dataclass(frozen=True)
class Policies:
    settings: Settings
    ledger: Ledger
    weight: str | None  # the column's name
    time: str | None  # the column's name, if every scored row must have a time

    def missing(self, frame: pl.DataFrame, last_actual: pl.Series | None) -> pl.DataFrame:
        """`last_actual` is the last time that has an actual, where zeros are to be filled in."""
        values = {name: frame[name].to_numpy() for name in _PLACE if name in frame.columns}
        timed = self.time is None or not frame[s.TIME].has_nulls()
        if timed and all(
            _within(v, 0 if n == s.WEIGHT else -limits.VALUE) for n, v in values.items()
        ):
            return frame
        status, policy = status_of(frame), self.settings.missing
        for name, bit in ((s.ACTUAL, s.MISSING_ACTUAL), (s.FORECAST, s.MISSING_FORECAST)):
            gaps = np.isnan(values[name])
            if name == s.FORECAST:
                mark(status, gaps, s.NO_FORECAST)
            if policy == "error":
                hint = "Fill it in, or choose --missing skip or --missing zero."
                self._blame(frame, gaps, name, f"the {name} is missing", hint)
            elif policy == "zero":
                fill = gaps
                if name == s.ACTUAL and last_actual is not None:
                    fill = gaps & (frame[FILL_TIME] <= last_actual).fill_null(False).to_numpy()
                values[name], gaps = np.where(fill, 0.0, values[name]), gaps & ~fill
            mark(status, gaps, bit)
        for name, column in values.items():
            huge = np.abs(column) > limits.VALUE
            hint = f"Correct it: values must lie within ±{limits.VALUE:g}."
            self._blame(frame, huge, name, "is infinite or too large", hint)
            mark(status, huge, s.MISSING_ACTUAL)
        scored = status & s.UNSCORED == 0
        if s.WEIGHT in values:
            hint = "Every scored row needs a weight of 0 or more."
            weights = values[s.WEIGHT]
            self._blame(frame, scored & np.isnan(weights), s.WEIGHT, "the weight is missing", hint)
            self._blame(frame, scored & (weights < 0), s.WEIGHT, "is a negative weight", hint)
        if self.time is not None:
            untimed = scored & frame[s.TIME].is_null().to_numpy()
            hint = "Fill it in, or leave such rows out with --where."
            self.ledger.blame(
                frame,
                untimed,
                "the time is missing",
                hint,
                column=self.time,
                scope=self._scope(frame),
            )
            mark(status, untimed, s.MISSING_ACTUAL)
        return frame.with_columns(
            pl.Series(s.STATUS, status), *map(pl.Series, values, values.values())
        )

    def negative(self, frame: pl.DataFrame) -> pl.DataFrame:
        offset = self.settings.offset
        dropped = {
            s.ACTUAL: s.NEGATIVE_ACTUAL,
            s.FORECAST: s.NEGATIVE_FORECAST,
            s.REFERENCE: s.NOT_SHARED,
        }
        values = {name: frame[name].to_numpy() for name in dropped if name in frame.columns}
        least = 0 if offset else 5e-324
        values = {n: v for n, v in values.items() if not v.min(initial=least) >= least}
        if not values:
            return frame
        status = status_of(frame)
        policies = dict.fromkeys(values, self.settings.negative) | {
            s.ACTUAL: self.settings.actual_policy
        }
        for name, column in values.items():
            if policies[name] == "drop":
                mark(status, column < 0, dropped[name])
        scored = status & s.UNSCORED == 0
        for name, column in values.items():
            negative = scored & (column < 0)
            flag = (
                "--negative-actual"
                if name == s.ACTUAL and self.settings.negative_actual
                else "--negative"
            )
            if policies[name] == "clip":
                column = values[name] = np.where(negative, 0.0, column)
                mark(status, negative, 0 if name == s.REFERENCE else s.CLIPPED)
            if policies[name] == "error":
                problem = "is a negative sum" if s.COUNT in frame.columns else "is negative"
                hint = (
                    f"Choose {flag} clip (set to 0), drop (leave out) or keep (if above -offset)."
                )
                self._blame(frame, negative, name, problem, hint)
                mark(status, negative, dropped[name])
            outside = scored & (column <= -offset) & ~(negative & (policies[name] == "error"))
            hint = (
                f"Raise --offset, or choose {flag} clip or drop."
                if offset
                else "Use an --offset above 0."
            )
            self._blame(frame, outside, name, f"has no logarithm with offset {offset:g}", hint)
            mark(status, outside, dropped[name])
        return frame.with_columns(
            pl.Series(s.STATUS, status), *map(pl.Series, values, values.values())
        )

    def _blame(self, frame: pl.DataFrame, rows: Mask, name: str, problem: str, hint: str) -> None:
        if name != s.REFERENCE:  # the reference answers for its own rows
            column, scope = self.weight or "", name + self._scope(frame)
            at = _PLACE[name]
            self.ledger.blame(
                frame, rows, problem, hint, column=column, value=name, at=at, scope=scope
            )

    def _scope(self, frame: pl.DataFrame) -> str:
        """Forecast columns share their actuals, whose faults must not be counted for each."""
        return (
            "" if self.settings.model or not frame.height else str(frame.head(1).item(0, s.MODEL))
        )


def _within(values: Floats, least: float) -> bool:
    """False with any NaN, which is how NumPy shows a null."""
    return not len(values) or bool(values.min() >= least and values.max() <= limits.VALUE)
