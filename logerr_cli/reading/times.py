"""Dates and times in the spellings that people use."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from logerr_cli.spec.errors import DataError, UsageError, quoted
from logerr_cli.spec.labels import as_text, per_distinct
from logerr_cli.spec.spans import all_midnight
from logerr_cli.spec.tables import FieldKind

INSTANT = pl.Datetime("us")
_COMPACT = r"(?:19|20|21)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_CLOCK = (
    r"^(?P<date>.+?)(?:(?:t|,?\s+)(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?\s*(?:(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?$"
)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_ANY_ORDER = r"^\d\d? \d\d? (?:\d{4}|\d\d)$"
_ORDERS = ["%d %m %y", "%m %d %y", "%y %m %d"]
_MARK = r"\d(\D)"
_GERMAN = {"mär": "mar", "mrz": "mar", "mai": "may", "okt": "oct", "dez": "dec"}
# Shape, format and what to append. Polars' %Y would also take `26`, so shapes come first.
_DATES = [
    (r"\d{4} \d\d? \d\d?", "%Y %m %d", ""),
    (_COMPACT, "%Y%m%d", ""),
    (rf"\d\d? {_MONTH} \d{{4}}", "%d %b %Y", ""),
    (rf"\d\d? {_MONTH} \d\d", "%d %b %y", ""),
    (rf"{_MONTH} \d\d? \d{{4}}", "%b %d %Y", ""),
    (rf"{_MONTH} \d\d? \d\d", "%b %d %y", ""),
    (rf"\d{{4}} {_MONTH} \d\d?", "%Y %b %d", ""),
    (rf"{_MONTH} \d{{4}}", "%b %Y %d", " 1"),
    (rf"\d{{4}} {_MONTH}", "%Y %b %d", " 1"),
    (r"\d{4} \d\d", "%Y %m %d", " 1"),
    (r"\d\d? \d{4}", "%m %Y %d", " 1"),
    (r"\d{4} w \d\d?", "%G w %V %u", " 1"),
]
_DATELIKE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[-. ]*{_MONTH}[a-z]*[-., ]*\d{{2,4}}|{_MONTH}[a-z]*\.? \d\d?,? \d{{4}})"
    r"([t, ]+\d\d?:.*)?"
)


def looks_dated(text: str) -> bool:
    return bool(_DATELIKE.fullmatch(text.strip().lower()))


@dataclass
class Clock:
    """Reads one time column. What a single value leaves open, the whole column settles."""

    label: str
    format: str | None
    column: Callable[[], Iterator[pl.Series]]  # its distinct values, a batch at a time
    endless: bool = False
    _orders: dict[str, str] = field(default_factory=dict)

    def read(self, values: pl.Series, kind: FieldKind) -> pl.Series:
        """Instants or step numbers; null where unreadable."""
        if values.dtype == pl.Date:
            return values.cast(INSTANT)
        if kind == "time" and not values.dtype.is_temporal() and self._numbered:
            if values.dtype.is_integer():
                return values.cast(pl.Int64, strict=False)
            return as_text(values).str.strip_suffix(".0").cast(pl.Int64, strict=False)

        def instants(distinct: pl.Series) -> pl.Series:
            local, ahead = self._split(distinct)
            if kind == "local" or not (ahead != 0).any() or self._whole_days:
                return local
            return (local.to_physical() - ahead).cast(INSTANT)

        return instants(values) if values.dtype == pl.Datetime else per_distinct(values, instants)

    @cached_property
    def _numbered(self) -> bool:
        first = next((as_text(batch.head(1))[0] for batch in self.column() if len(batch)), "")
        if re.fullmatch(_COMPACT + r"(\d{6})?", first) or not re.fullmatch(r"-?\d+(\.0)?", first):
            return False
        return not self.format or _formatted(pl.Series([first]), self.format)[0][0] is None

    @cached_property
    def _whole_days(self) -> bool:
        """Local midnights are dates: moving them to UTC would name the day before."""
        return not self.endless and all(
            all_midnight(self._split(batch)[0]) for batch in self.column()
        )

    def _order(self, mark: str) -> str:
        """Of the dates with this separator: `13.01.` says nothing about `01/02/`."""
        if (told := " ".join(re.findall(r"%[dmy]", (self.format or "").lower()))) in _ORDERS:
            return told
        if mark not in self._orders:
            self._orders[mark] = self._find_order(mark)
        return self._orders[mark]

    def _find_order(self, mark: str) -> str:
        orders, doubtful = _orders_for(mark), ""
        for batch in self.column():
            text = as_text(batch)
            text = text.filter(text.str.extract(_MARK) == mark)
            words = _words(_parts(text)["date"])
            readings = {order: _numeric(words, order) for order in orders}
            fewest = min(dates.null_count() for dates in readings.values())
            orders = [order for order in orders if readings[order].null_count() == fewest]
            if len(orders) == 1:
                return orders[0]
            differs = readings[orders[0]] != readings[orders[-1]]
            doubtful = doubtful or next(iter(text.filter(differs)), "")
        if not doubtful:
            return orders[0]
        year = "%Y" if re.match(r"\d+\D+\d+\D+\d{4}", doubtful) else "%y"
        formats = (order.replace(" ", mark).replace("%y", year) for order in orders)
        raise DataError(
            f"{self.label}: {quoted(doubtful)} could have its day and month in several orders, "
            "and no other date settles it.",
            "Say which: "
            + " or ".join(f"--time-format '{spelling}'" for spelling in formats)
            + ".",
        )

    def _split(self, values: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The time on the wall, and how many microseconds that is ahead of UTC."""
        if values.dtype.is_temporal() and values.dtype not in (pl.Time, pl.Duration):
            values = values.cast(INSTANT) if values.dtype == pl.Date else values
            local = values.dt.replace_time_zone(None).cast(INSTANT)
            return local, local.to_physical() - values.dt.epoch("us")
        text = as_text(values)
        local, ahead = _formatted(text, self.format) if self.format else _iso(text)
        if local.null_count() > text.null_count():
            # --time-format is for the column that needs it; others may be spelled otherwise.
            odd = local.is_null().arg_true()
            found = self._free_form(text.gather(odd))
            local, ahead = local.scatter(odd, found[0]), ahead.scatter(odd, found[1])
        return local, ahead

    def _free_form(self, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        parts = _parts(text)
        words = _words(parts["date"])
        dates = pl.Series([None] * len(text), dtype=pl.Date)
        for shape, spelling, suffix in _DATES:
            if (fits := words.str.contains(f"^{shape}$")).any():
                dates = (words + suffix).str.to_date(spelling, strict=False).zip_with(fits, dates)
        marks = text.str.extract(_MARK).set(~words.str.contains(_ANY_ORDER).fill_null(False), None)
        for mark in marks.drop_nulls().unique():
            own = words.set(marks.ne_missing(mark), None)
            found, *others = (_numeric(own, order) for order in _orders_for(mark))
            if not all(map(found.equals, others)):
                found = _numeric(own, self._order(mark))
            dates = dates.fill_null(pl.lit(found))
        hour, minute, second, zone_hour, zone_minute = (
            pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
            for name in ("h", "m", "s", "zh", "zm")
        )
        half = pl.col("half")
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
        valid = (hour <= 24) & (minute < 60) & (second < 61)
        clock = pl.when(valid).then(((hour * 60 + minute) * 60 + second) * 1e6).round()
        sign = pl.when(pl.col("sign") == "-").then(-6e7).otherwise(6e7)
        offsets = parts.select(clock=clock, ahead=sign * (zone_hour * 60 + zone_minute))
        offsets = offsets.cast(pl.Int64)
        return (dates.cast(INSTANT).to_physical() + offsets["clock"]).cast(INSTANT), offsets[
            "ahead"
        ]


def _iso(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    first = next(iter(text.drop_nulls().head(1)), "")
    spelling = "%Y-%m-%d" if len(first) < 11 else "%Y-%m-%dT%H:%M:%S%.f"
    spelling = spelling.replace("T", " ") if " " in first else spelling
    # Chrono would read 01-02-03 as the year 1.
    return _formatted(text.set(~text.str.contains(r"^\d{4}-").fill_null(False), None), spelling)


def _formatted(text: pl.Series, spelling: str) -> tuple[pl.Series, pl.Series]:
    try:
        times = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    except (pl.exceptions.PolarsError, ValueError) as error:
        raise UsageError(f"--time-format cannot be {quoted(spelling)}: {error}") from None
    times = times.dt.replace_time_zone(None)
    # A year of two digits is no match for %Y. Zones are left to the free-form reader.
    unfit = (times.dt.year() < 1000).fill_null(False) | ("z" in spelling)
    if "z" in spelling and not text.str.contains(r"\d:\d\d").any():
        unfit = pl.repeat(False, len(text), eager=True)
    return times.set(unfit, None), pl.zeros(len(text), pl.Int64, eager=True)


def _parts(text: pl.Series) -> pl.DataFrame:
    stamp = rf"^({_COMPACT})t?(\d\d)(\d\d)(\d\d)"
    spaced = text.str.to_lowercase().str.replace(stamp, "${1} ${2}:${3}:${4}")
    return spaced.str.extract_groups(_CLOCK).struct.unnest()


def _words(dates: pl.Series) -> pl.Series:
    """`Mon, 5th January 2026` becomes `5 jan 2026`, and `2026-Q2` becomes `2026 04`."""
    return (
        dates.str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", "")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}")
        .str.replace_many(_GERMAN)
        .str.replace_many(["q1", "q2", "q3", "q4"], [" 01", " 04", " 07", " 10"])
        .str.replace(rf"({_MONTH})[a-z]*|(w)", " ${1}${2} ")
        .str.replace_all(r"[-/.,\s]+", " ")
        .str.strip_chars()
    )


def _orders_for(mark: str) -> list[str]:
    """Only with dashes does a year of two digits come first."""
    return _ORDERS if mark == "-" else _ORDERS[:2]


def _numeric(words: pl.Series, order: str) -> pl.Series:
    long, short = (
        words.str.extract(rf"^(\d\d? \d\d? \d{{{digits}}})$").str.to_date(spelling, strict=False)
        for digits, spelling in ((4, order.replace("%y", "%Y")), (2, order))
    )
    return short if order.startswith("%y") else long.fill_null(pl.lit(short))
