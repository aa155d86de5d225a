"""Headers that name steps: which columns those are, and how two tables' steps pair."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from datetime import date, timedelta
from itertools import pairwise

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec.cells import (
    FOOTNOTE_MARK,
    SERIAL_DATE,
    SUMMARY_LABEL,
    looks_dated,
    looks_like_period,
    month_number,
    period_length,
    starts_again,
)
from logerr_cli.spec.errors import DataError, listed, quoted
from logerr_cli.spec.tables import Table

_KEY_NAMES = ("id", "unique_id", "item", "sku", "series", "product", "store", "key", "date")


def without_sums(headers: Sequence[str]) -> list[str]:
    """A Total column is no step, nor is a quarter or a year that stands among months."""
    plain = [header for header in headers if not re.search(SUMMARY_LABEL, header)]
    shortest = min(
        map(period_length, (h for h in plain if looks_like_period(h) or names_month(h))),
        default=None,
    )
    return [header for header in plain if shortest is None or period_length(header) <= shortest]


def _period_in(header: str) -> str:
    """`Fcst Feb-26` and `Feb-26 Act` are both `Feb-26`."""
    header = re.sub(FOOTNOTE_MARK, "", header.strip())
    if looks_dated(header, any_language=True):
        return header
    for words_around in (
        r"(?i)(?!(?:w|wk|week|[ck]w|p|period)\b)[^\W\d_]+\.?[\s_:-]+(.*)",
        r"(.*?)[\s_:-]+\(?[^\W\d_]+[.)]?",
    ):
        found = re.fullmatch(words_around, header.strip())
        if not found or found[1].isdigit() or names_month(header) != names_month(found[1]):
            continue
        if looks_like_period(found[1]):
            return found[1]
    return header


def as_months(table: Table, headers: Sequence[str]) -> pl.Series | None:
    """The dates of headers such as 202601, which could also be weeks."""
    found = [re.fullmatch(r"((?:19|20)\d\d)(0[1-9]|1[0-2])", h.strip()) for h in headers]
    return table.parse_times([f"{f[1]}-{f[2]}" for f in found if f]) if all(found) else None


def are_in_calendar(headers: Sequence[str]) -> bool:
    """Whether all name a month or a year. M5's d_1914 is a day's number."""
    year = r"(?i)^(?![a-z]_?\d+$).*(?:(?<!\d)(?:19|20)\d\d|\dq\W?\d\d|q\d\W\d\d|fy ?\d\d)"
    return all(names_month(header) or re.match(year, header) for header in headers)


def names_month(header: str) -> bool:
    """As `26-Feb`, `02/26` and `FY27-Nov` do, whose year or day is not certain."""
    words = re.findall(r"[a-z]{3,}", header.lower())
    is_numbered = re.fullmatch(r"(0[1-9]|1[0-2])/\d\d", header.strip())
    return bool(is_numbered) or any(month_number(word, any_language=False) for word in words)


def name_of(header: str) -> str:
    """`P1` and `p 01` are one step."""
    return re.sub(r"(?<=\D)[ 0]+(?=\d)", "", names.fold(_period_in(header)))


def dates_of(table: Table, headers: Sequence[str]) -> pl.Series | None:
    """None unless all are dates."""
    texts = list(map(_period_in, headers))
    if all(re.fullmatch(SERIAL_DATE, header.strip()) for header in headers):
        texts = [str(date(1899, 12, 30) + timedelta(int(header))) for header in headers]
    dates = table.parse_times(texts)
    if dates.has_nulls():
        return None
    require_distinct(table, headers, dates.to_list())
    return dates


def require_distinct(table: Table, headers: Sequence[str], periods: Sequence[Hashable]) -> None:
    counts = Counter(periods)
    if twice := [h for h, period in zip(headers, periods, strict=True) if counts[period] > 1]:
        raise DataError(
            f"{table.name} has several columns for one period: {listed(map(quoted, twice), 4)}.",
            "Give each header its year, or choose the columns with -a and -f.",
        )


def require_names(table: Table, headers: Sequence[str]) -> None:
    """Numbers name steps only if they count them. Otherwise the file's first row is data."""
    if names.slug(table.columns[0]) in _KEY_NAMES:
        return
    if all(re.fullmatch(r"[-\d.,]+", h.strip()) and not looks_like_period(h) for h in headers):
        numbers = sorted(int(header) for header in headers if header.strip().isdecimal())
        are_counted = (
            len(numbers) == len(headers) and len({b - a for a, b in pairwise(numbers)}) < 2
        )
        if not are_counted and dates_of(table, headers) is None:
            problem = f"The header of {table.name} holds values, such as {listed(headers, 3)}."
            raise DataError(problem, "Add a row of column names.")


def numbers_of(headers: Sequence[str]) -> list[int] | None:
    """Those of headers such as F1 and F2, which differ in nothing else."""
    parts = [re.fullmatch(r"(\D*)(\d{1,18})(\D*)", names.fold(header)) for header in headers]
    is_uniform = len({(found[1], found[3]) for found in parts if found}) == 1
    return [int(found[2]) for found in parts if found] if all(parts) and is_uniform else None


def in_order(headers: Sequence[str]) -> list[str]:
    """`F10` comes after `F9`, but `Q1` may follow `Q4`, and `t-1` follows `t-2`."""
    if (numbers := numbers_of(headers)) is None or period_of(headers[0]):
        return list(headers)
    has_gap = max(numbers) - min(numbers) >= len(numbers)
    if starts_again(numbers) and (has_gap or looks_like_period(headers[0]) or headers[0].isdigit()):
        return list(headers)
    counts_back = (
        bool(re.search(r"(?i)(lag\W?_?|\b[tdwmpqy] ?- ?)\d", headers[0]))
        and numbers[0] > numbers[-1]
    )
    return [header for _, header in sorted(zip(numbers, headers, strict=True), reverse=counts_back)]


def period_of(header: str) -> tuple[str, int] | None:
    """A period without its year, or a year, however it is spelled."""
    text = names.fold(_period_in(header)).removesuffix(".")
    if week := re.fullmatch(r"(?:w|wk|week|cw|kw) ?(\d\d?)", text):
        return "week", int(week[1])
    if re.fullmatch(r"(?:19|20)\d\d(?:\d\d)?", text):
        return "numbered", int(text)
    return ("month", month) if text.isalpha() and (month := month_number(text)) else None


def times_of(table: Table, headers: Sequence[str]) -> pl.Series:
    """Their dates, or else their places in order."""
    if (dates := dates_of(table, headers)) is not None:
        return dates
    places = {header: place for place, header in enumerate(in_order(headers), 1)}
    return pl.Series([places[header] for header in headers])
