"""Lengths of time: windows, lags, and the distance between steps."""

import re
from dataclasses import dataclass

import polars as pl

from logerr_cli.spec.errors import UsageError, quoted

DAY = 86_400_000_000
HOUR = DAY // 24
_MICROSECONDS = {"s": 10**6, "min": 60 * 10**6, "h": HOUR, "d": DAY, "w": 7 * DAY}
_MONTHS = {"mo": 1, "q": 3, "y": 12}
_LONGEST = {"steps": 10**12, "us": 1000 * 366 * DAY, "mo": 12_000}


@dataclass(frozen=True)
class Span:
    size: int
    unit: str  # steps, us or mo
    # Of steps numbered within their year, such as 202612: how many a year has.
    per_year: int = 0
    long_years: tuple[int, ...] = ()  # those with a 53rd week

    @staticmethod
    def parse(text: object, flag: str) -> "Span":
        found = re.fullmatch(r"([0-9]{1,13}) ?([a-z]*)", str(text).strip().lower())
        size, unit = (int(found[1]), found[2]) if found else (0, "")
        span = Span(0 if unit else size, "steps")
        if unit in _MONTHS:
            span = Span(size * _MONTHS[unit], "mo")
        elif unit in _MICROSECONDS:
            span = Span(size * _MICROSECONDS[unit], "us")
        if not 0 < span.size <= _LONGEST[span.unit]:
            raise UsageError(
                f"{flag} cannot be {quoted(text)}.",
                "Give a number of steps, such as 28, or a span in s, min, h, d, w, mo, q or y, "
                "such as 28d.",
            )
        return span

    @staticmethod
    def of_time(text: object, flag: str) -> "Span":
        if str(text).strip().isdigit():
            raise UsageError(f"{flag} needs a unit.", f"Write {text}d for days, or h, w or mo.")
        return Span.parse(text, flag)

    @property
    def is_whole_days(self) -> bool:
        return self.unit == "us" and self.size % DAY == 0

    def back(self, times: pl.Series, step: "Span", by: int | pl.Series = 1) -> pl.Series:
        """`times` moved back by so many spans. In monthly data, to the end of that month."""
        distance = (pl.Series([by]) if isinstance(by, int) else by) * -self.size
        if self.unit != "mo":
            return (times.to_physical() + distance).cast(times.dtype)
        moved = times.dt.offset_by(pl.lit(distance.cast(pl.String) + "mo"))
        if step.unit != "mo":
            return moved
        return (moved.dt.truncate("1mo").dt.offset_by("1mo").to_physical() - 1).cast(times.dtype)

    def start_of_window(self, ends: pl.Series, step: "Span") -> pl.Series:
        """The window that ends at each time holds the steps after this one."""
        # A day that a clock change made 23 hours long is a whole day too.
        is_daily = self.is_whole_days and step.is_whole_days
        return (Span(self.size - HOUR, "us") if is_daily else self).back(ends, step)

    def between(self, earlier: pl.Series, later: pl.Series) -> pl.Series:
        """How many spans, rounded up, lead from one time to the other."""
        if self.unit == "mo":
            return -((_month(earlier) - _month(later)) // self.size)
        if self.per_year:
            return self._counted(later) - self._counted(earlier)
        distance = later.to_physical() - earlier.to_physical()
        if self.is_whole_days:  # the day on which clocks go back is still one day
            distance -= ((distance > DAY) & (distance % DAY == HOUR)).cast(pl.Int64) * HOUR
        return -(-distance // self.size)

    def _counted(self, steps: pl.Series) -> pl.Series:
        counted = steps // 100 * self.per_year + steps % 100
        for year in self.long_years:
            counted += (steps // 100 > year).cast(pl.Int64)
        return counted


def numbered_cadence(steps: pl.Series) -> Span:
    """One step, which leads from 202612 to 202701 if all steps have that shape."""
    years, periods = steps.drop_nulls() // 100, steps.drop_nulls() % 100
    if years.is_empty() or not (years.is_between(1900, 2199) & periods.is_between(1, 53)).all():
        return Span(1, "steps")
    last = int(periods.to_numpy().max())
    per_year = last if last in (4, 13) else 12 if last < 13 else 52
    return Span(1, "steps", per_year, tuple(years.filter(periods == 53).unique()))


def _month(times: pl.Series) -> pl.Series:
    return times.dt.year().cast(pl.Int64) * 12 + times.dt.month()


def cadence(times: pl.Series) -> Span:
    """The distance between steps: the smallest gap, in months where the data is monthly."""
    if times.dtype != pl.Datetime:
        return Span(1, "steps")
    times = times.drop_nulls().unique().sort()
    if len(times) < 2:
        return Span(DAY if all_midnight(times) else 1, "us")
    gaps = times.to_physical().diff().to_numpy()[1:]
    gap = int(gaps.min())
    if gap >= 25 * DAY and _is_monthly(times):
        return Span(int(_month(times).diff().to_numpy()[1:].min()), "mo")
    if gap >= DAY - HOUR and set((gaps + HOUR) % DAY) <= {0, HOUR, 2 * HOUR}:  # clocks change
        gap = (gap + HOUR) // DAY * DAY
    return Span(gap, "us")


def _is_monthly(times: pl.Series) -> bool:
    """The same day of each month, or its first or last working day."""
    days = times.dt.day()
    return days.n_unique() == 1 or (days <= 4).all() or (times.dt.days_in_month() - days <= 3).all()


def all_midnight(times: pl.Series) -> bool:
    return (times.to_physical() % DAY == 0).all()


def require_dates(times: pl.Series, what: str) -> None:
    if times.dtype != pl.Datetime:
        raise UsageError(
            f"{what} needs dates, but the time column holds step numbers.",
            "Count in steps, or name the dates with --time and their spelling with --time-format "
            "(%s for Unix seconds).",
        )
