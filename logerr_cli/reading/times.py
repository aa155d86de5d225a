"""Dates and times in the spellings that people use."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from logerr_cli.spec.cells import month_number
from logerr_cli.spec.errors import DataError, UsageError, quoted
from logerr_cli.spec.labels import as_text

INSTANT = pl.Datetime("us")
COMPACT = r"(?:19|20|21)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
DAY_OR_MONTH_FIRST = r"^\D*\d\d?\D+\d\d?\D+\d"
_CLOCK = (
    r"^(?P<date>.+?)(?:(?:t|,?\s+)(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?P<utc>z|utc|gmt)?"
    r"\s*(?:(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?$"
)
_ANY_ORDER = r"^\d\d? \d\d? (?:\d{4}|\d\d)$"
_ORDERS = ["%d %m %y", "%m %d %y", "%y %m %d"]
_RANGE = r"^(.*\d.*?)\s+(?:[-–]|to|bis)\s+(.*\d.*)$"
_MARK = r"\d(\D)"
_MONTH, _MONTH_AND_YEAR = r"m\d\d", r"m\d\d \d\d"  # as `_words` spells a month's name
# Shape, format and what to append. Polars' %Y would also take `26`, so shapes come first.
_DATES = [
    (r"\d{4} \d\d? \d\d?", "%Y %m %d", ""),
    (COMPACT, "%Y%m%d", ""),
    (rf"\d\d? {_MONTH} \d{{4}}", "%d m%m %Y", ""),
    (rf"\d\d? {_MONTH} \d\d", "%d m%m %y", ""),
    (rf"{_MONTH} \d\d? \d{{4}}", "m%m %d %Y", ""),
    (rf"{_MONTH} \d\d? \d\d", "m%m %d %y", ""),
    (rf"\d{{4}} {_MONTH} \d\d?", "%Y m%m %d", ""),
    (rf"{_MONTH} \d{{4}}", "m%m %Y %d", " 1"),
    (_MONTH_AND_YEAR, "m%m %y %d", " 1"),
    (rf"\d{{4}} {_MONTH}", "%Y m%m %d", " 1"),
    (r"\d{4} w \d\d?", "%G w %V %u", " 1"),
    (r"w \d\d? \d{4}", "w %V %G %u", " 1"),
]
_NUMBERED_MONTHS = [(r"\d{4} \d\d", "%Y %m %d", " 1"), (r"\d\d? \d{4}", "%m %Y %d", " 1")]
_NUMBERED_WEEKS = [(r"\d{4} \d\d", "%G %V %u", " 1"), (r"\d\d? \d{4}", "%V %G %u", " 1")]

Split = tuple[pl.Series, pl.Series]  # the time on the wall, and microseconds ahead of UTC or null


@dataclass
class Clock:
    """Reads a time column of one file. What a single value leaves open, the others settle."""

    label: str
    format: str | None
    column: Callable[[], Iterator[pl.Series]]  # its distinct values, a batch at a time
    holds_weeks: bool = False  # so that `02.2026` is no month
    _orders: dict[str, str] = field(default_factory=dict)

    def split(self, values: pl.Series) -> Split:
        """Both are null where a value is no time."""
        if values.dtype in (pl.Date, pl.Datetime):
            values = values.cast(INSTANT) if values.dtype == pl.Date else values
            wall = values.dt.replace_time_zone(None).cast(INSTANT)
            ahead = wall.to_physical() - values.dt.epoch("us")
            return wall, ahead if getattr(values.dtype, "time_zone", None) else ahead.clear(
                len(wall)
            )
        text = as_text(values)
        wall = formatted(text, self.format) if self.format else _iso(text)
        ahead = pl.Series(dtype=pl.Int64).clear(len(text))
        if self.format and self.format.strip() == "%s":
            ahead = ahead.fill_null(0)
        if wall.null_count() > text.null_count():
            # --time-format is for the column that needs it; others may be spelled otherwise.
            odd = wall.is_null().arg_true()
            found = self._free_form(text.gather(odd))
            wall, ahead = wall.scatter(odd, found[0]), ahead.scatter(odd, found[1])
        return wall, ahead

    def _order(self, mark: str) -> str:
        """Of the dates with this separator: `13.01.` says nothing about `01/02/`."""
        if (told := " ".join(re.findall(r"%[dmy]", (self.format or "").lower()))) in _ORDERS:
            return told
        if mark not in self._orders:
            self._orders[mark] = self._find_order(mark)
        return self._orders[mark]

    def _find_order(self, mark: str) -> str:
        text = self._texts.filter(self._texts.str.extract(_MARK) == mark)
        text = pl.concat([text, text.str.to_lowercase().str.extract(_RANGE, 2).drop_nulls()])
        words = _words(_parts(text)["date"])
        readings = {order: _numeric(words, order) for order in _ORDERS}
        fewest = min(dates.null_count() for dates in readings.values())
        orders = [order for order in _ORDERS if readings[order].null_count() == fewest]
        # With points or slashes a year seldom comes first, unless it would be one date a year.
        spans = {order: readings[order].to_physical().sort().diff().sum() for order in orders}
        if (
            mark != "-"
            and len(orders) > 1
            and spans.get(_ORDERS[2], 0) >= min(spans[o] for o in orders[:-1])
        ):
            orders = [order for order in orders if order != _ORDERS[2]]
        differs = readings[orders[0]] != readings[orders[-1]]
        for doubtful in text.filter(differs):
            year = "%Y" if re.match(r"\d+\D+\d+\D+\d{4}", doubtful) else "%y"
            formats = (order.replace(" ", mark).replace("%y", year) for order in orders)
            raise DataError(
                f"{self.label}: {quoted(doubtful)} could have its day and month in several "
                "orders, and no other date settles it.",
                f"Say which: {' or '.join(f'--time-format {quoted(each)}' for each in formats)}.",
            )
        return orders[0]

    @cached_property
    def _texts(self) -> pl.Series:
        batches = [pl.Series(dtype=pl.String), *map(as_text, self.column())]
        return pl.concat(batches).unique(maintain_order=True)

    def _has_years_after_months(self) -> bool:
        """`Nov-26, Dec-26` are months, but `Nov-26, Nov-27` more likely days without a year."""
        words = _words(_parts(self._texts)["date"])
        parts = words.filter(words.str.contains(f"^{_MONTH_AND_YEAR}$")).str.split(" ")
        return parts.list.first().n_unique() >= parts.list.last().n_unique()

    def _free_form(self, text: pl.Series) -> Split:
        parts = _parts(text)
        words = _words(parts["date"])
        dates = pl.Series([None] * len(text), dtype=pl.Date)
        numbered = _NUMBERED_WEEKS if self.holds_weeks else _NUMBERED_MONTHS
        for shape, spelling, suffix in (*_DATES, *numbered):
            fits = words.str.contains(f"^{shape}$")
            if fits.any() and (shape != _MONTH_AND_YEAR or self._has_years_after_months()):
                dates = (words + suffix).str.to_date(spelling, strict=False).zip_with(fits, dates)
        marks = text.str.extract(_MARK).set(~words.str.contains(_ANY_ORDER).fill_null(False), None)
        for mark in marks.drop_nulls().unique():
            own = words.set(marks.ne_missing(mark), None)
            dates = dates.fill_null(pl.lit(_numeric(own, self._order(mark))))
        hour, minute, second, zone_hour, zone_minute = (
            pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
            for name in ("h", "m", "s", "zh", "zm")
        )
        half = pl.col("half")
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
        valid = (hour <= 24) & (minute < 60) & (second < 61)
        clock = pl.when(valid).then(((hour * 60 + minute) * 60 + second) * 1e6).round()
        sign = pl.when(pl.col("sign") == "-").then(-6e7).otherwise(6e7)
        has_zone = pl.col("utc").is_not_null() | pl.col("sign").is_not_null()
        ahead = pl.when(has_zone).then(sign * (zone_hour * 60 + zone_minute))
        offsets = parts.select(clock=clock, ahead=ahead).cast(pl.Int64)
        wall = (dates.cast(INSTANT).to_physical() + offsets["clock"]).cast(INSTANT)
        return wall, offsets["ahead"]


def from_serial(days: pl.Series) -> pl.Series:
    """A spreadsheet counts days from the end of 1899. Their fractions are rounded to seconds."""
    seconds = ((days - 25_569) * 86_400).round().cast(pl.Int64, strict=False)
    return (seconds.set(~days.is_between(61, 200_000).fill_null(False), None) * 10**6).cast(INSTANT)


def _iso(text: pl.Series) -> pl.Series:
    first = next(iter(text.drop_nulls().head(1)), "")
    spelling = "%Y-%m-%d" if len(first) < 11 else "%Y-%m-%dT%H:%M:%S%.f"
    spelling = spelling.replace("T", " ") if " " in first else spelling
    # Chrono would read 01-02-03 as the year 1.
    return formatted(text.set(~text.str.contains(r"^\d{4}-").fill_null(False), None), spelling)


def formatted(text: pl.Series, spelling: str) -> pl.Series:
    whole = spelling
    if re.search("%[VWU]", spelling) and not re.search("%[uwaAd]", spelling):
        # A week is a date only with one of its days, and an ISO week only with the ISO year.
        text, whole = text + (" 7" if "%U" in spelling else " 1"), f"{spelling} %u"
        whole = whole.replace("%Y", "%G").replace("%y", "%g") if "%V" in spelling else whole
    try:
        times = text.str.to_datetime(whole, time_unit="us", strict=False, cache=False)
    except (pl.exceptions.PolarsError, ValueError) as error:
        raise UsageError(f"--time-format cannot be {quoted(spelling)}: {error}") from None
    times = times.dt.replace_time_zone(None)
    # Zones are left to the free-form reader. A year of two digits is no match for %Y.
    if "z" in spelling and text.str.contains(r"\d:\d\d").any():
        return times.clear(len(times))
    return times.set(~times.dt.year().is_between(1000, 9999).fill_null(True), None)


def _parts(text: pl.Series) -> pl.DataFrame:
    """The date, the clock and the zone. Of a range, those of its start."""
    start = text.str.to_lowercase().str.replace(_RANGE, "${1}")
    start = start.str.replace(r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", "${1}")  # a week, from pandas
    spaced = start.str.replace(rf"^({COMPACT})t?(\d\d)(\d\d)(\d\d)", "${1} ${2}:${3}:${4}")
    return spaced.str.extract_groups(_CLOCK).struct.unnest()


def _words(dates: pl.Series) -> pl.Series:
    """`Mon, 5th January 2026` becomes `5 m01 2026`, and `2026-Q2` becomes `2026 04`."""
    words = (
        dates.str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", "")
        .str.replace(r"(\d)(?:st|nd|rd|th|er)\b|\bde\b", "${1}")
        .str.replace_many(["q1", "q2", "q3", "q4"], [" 01 ", " 04 ", " 07 ", " 10 "])
        .str.replace(r"(?:week|[ck]?w)\s*(\d)", " w ${1}")
    )
    name = words.str.extract(r"(\p{L}{3,})")
    months = {
        word: f" m{number:02} "
        for word in name.drop_nulls().unique()
        if (number := month_number(word))
    }
    if months:
        spelled = name.replace_strict(months, default=None, return_dtype=pl.String)
        around = words.str.extract_groups(r"^(.*?)\p{L}{3,}(.*)$").struct.unnest()
        words = (around.to_series(0) + spelled + around.to_series(1)).fill_null(pl.lit(words))
    return words.str.replace_all(r"(?:[-/.,'\s]|\bde\b)+", " ").str.strip_chars()


def _numeric(words: pl.Series, order: str) -> pl.Series:
    long, short = (
        words.str.extract(rf"^(\d\d? \d\d? \d{{{digits}}})$").str.to_date(spelling, strict=False)
        for digits, spelling in ((4, order.replace("%y", "%Y")), (2, order))
    )
    return short if order.startswith("%y") else long.fill_null(pl.lit(short))
