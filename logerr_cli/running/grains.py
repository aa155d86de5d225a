"""The grain of each side of a join: how far apart its times are."""

import re
from datetime import datetime, timedelta
from typing import cast

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec.cells import NUMBERED_WEEK
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.query import Query
from logerr_cli.spec.spans import DAY, HOUR, Span, all_midnight, cadence
from logerr_cli.spec.tables import View

GRAINS = {
    ":day": Span(DAY, "us"),
    ":week": Span(7 * DAY, "us"),
    ":month": Span(1, "mo"),
    ":quarter": Span(3, "mo"),
    ":year": Span(12, "mo"),
}
# How a single time shows that it stands for a whole period.
_SPELLINGS = {
    ":week": r"(?i).*(?<![a-z])(?:[ck]?w|week) ?\d.*",
    ":quarter": r"(?i).*q[1-4].*",
    ":month": r"\d{4}\W\d\d|\d\d?\W\d{4}|[^\W\d]+\W*\d{2,4}|\d{4}\W[^\W\d]+",
}


def _length(span: Span) -> float:
    return span.size * (30.4 * DAY if span.unit == "mo" else 1)


def is_finer(span: Span, other: Span) -> bool:
    return _length(span) < 0.9 * _length(other)


def _moved(time: datetime, span: Span, by: int) -> datetime:
    moved: datetime = pl.Series([time]).dt.offset_by(f"{by * span.size}{span.unit}").item()
    return moved


def grain_of_text(text: str, column: str) -> Span | None:
    """The period that a time such as `2026-02` or `2026-W05` stands for, in that column."""
    for period, shape in _SPELLINGS.items():
        if re.fullmatch(shape, text.strip()):
            is_week = re.fullmatch(NUMBERED_WEEK, text.strip()) and names.is_about_weeks(column)
            return GRAINS[":week" if is_week else period]
    return None


def end_of(start: datetime, text: str, column: str) -> datetime:
    """The first moment after the day or the period that the user typed as `text`."""
    if ":" in text:
        return start + timedelta(microseconds=1)
    return _moved(start, grain_of_text(text, column) or GRAINS[":day"], 1)


def _spelled_grain(view: View, column: str) -> Span | None:
    first = next(filter(None, view.sample(column)), "")
    return grain_of_text(first, column) or GRAINS.get(f":{names.fold(column)}")


def grains_are_in_doubt(query: Query) -> bool:
    """A user who names the date as a key means exact times, unless sums by period follow."""
    is_wide = any(view.melt and view.melt.name for view in query.inputs.views)
    return query.columns.pairing.were_found or is_wide or bool(GRAINS.keys() & query.columns.sum_by)


def require_like_grains(query: Query, ours: pl.Series, theirs: pl.Series) -> None:
    """A month's plan must not pair with the sales of its first day. The times are distinct."""
    pairing, data, truth = query.columns.pairing, query.inputs.data, query.inputs.truth
    assert truth and pairing.times
    ours, theirs = ours.drop_nulls().sort(), theirs.drop_nulls().sort()
    our_grain = cadence(ours) if len(ours) > 1 else _spelled_grain(data, pairing.times[0])
    their_grain = cadence(theirs) if len(theirs) > 1 else _spelled_grain(truth, pairing.times[1])
    if ours.is_empty() or theirs.is_empty():
        return
    if our_grain is None and _may_stand_for_its_month(ours[0], theirs):
        our_grain = GRAINS[":month"]
    sums = [GRAINS[name] for name in query.columns.sum_by if name in GRAINS]
    is_meant = not pairing.were_found and not (data.melt or truth.melt)
    if is_meant and not (our_grain and any(not is_finer(our_grain, period) for period in sums)):
        return
    if our_grain and _is_regular(ours, our_grain) and _has_finer_steps(theirs, ours, our_grain):
        raise _unlike(query, truth, data, our_grain)
    # A few actuals may be far apart by chance, so only a run of calendar periods counts.
    is_regular = their_grain in GRAINS.values() and all_midnight(theirs)
    is_regular &= len(theirs) != 2 or their_grain == GRAINS[":month"]
    if their_grain and is_regular and _has_finer_steps(ours, theirs, their_grain):
        raise _unlike(query, data, truth, their_grain)


def _may_stand_for_its_month(time: datetime, others: pl.Series) -> bool:
    """A plan's only date may, if it is a first of the month and sales go on for most of it."""
    days = others.filter(others.dt.truncate("1mo") == time).dt.day()
    return (days >= 20).any()


def require_fitting_period(query: Query, ours: pl.Series, theirs: pl.Series) -> None:
    """The period of --on must hold whole steps of both sides. The times are distinct."""
    pairing, data, truth = query.columns.pairing, query.inputs.data, query.inputs.truth
    assert truth and pairing.times and pairing.period
    ours, theirs = ours.drop_nulls().sort(), theirs.drop_nulls().sort()
    for view, column, times, other, other_times in (
        (data, pairing.times[0], ours, truth, theirs),
        (truth, pairing.times[1], theirs, data, ours),
    ):
        grain = cadence(times) if len(times) > 1 else _spelled_grain(view, column)
        if grain not in GRAINS.values() or times.is_empty():
            continue
        assert grain
        if not _has_finer_steps(other_times, times, grain):
            continue
        # A few actuals may be far apart by chance.
        is_regular = view is data or len(times) != 2 or grain == GRAINS[":month"]
        if is_finer(GRAINS[pairing.period], grain) and is_regular:
            raise _unlike(query, other, view, grain)
        if pairing.period == ":week" and grain == GRAINS[":week"] and is_regular:
            _require_iso_weeks(view, column, times, other_times)


def _require_iso_weeks(view: View, column: str, weeks: pl.Series, days: pl.Series) -> None:
    """A week may be dated by its Monday, or by the last of its days that has rows."""
    weekday, last_with_rows = weeks[0].isoweekday(), days.dt.weekday().max()
    is_start = bool(re.search(r"(?i)start|begin|commenc|w/c", column))
    if weekday == 1:
        is_iso = not re.search(r"(?i)end(?!ar|er)|w/e", column)
    else:
        are_whole_weeks = days[0].isoweekday() == weekday == days[-1].isoweekday() % 7 + 1
        is_iso = weekday >= cast(int, last_with_rows) and not (is_start or are_whole_weeks)
    if not is_iso:
        raise DataError(
            f"--on :week adds up Monday to Sunday, but the weeks of {view.name} seem to run "
            f"otherwise: {quoted(column)} holds {weeks[0]:%A}s.",
            "Give both files a column with the date of each row's week, and pair on that, with "
            "--on KEY and --sum-truth.",
        )


def _is_regular(times: pl.Series, grain: Span) -> bool:
    """Two forecasts may be any distance apart, and stand for no more than their own times."""
    is_calendar = grain.unit == "mo" or grain.size in (HOUR, DAY) or grain.size % (7 * DAY) == 0
    return is_calendar or (len(times) > 2 and times.diff().drop_nulls().n_unique() == 1)


def _has_finer_steps(times: pl.Series, coarse: pl.Series, grain: Span) -> bool:
    near = times.filter(
        (times > _moved(coarse[0], grain, -1)) & (times < _moved(coarse[-1], grain, 1))
    )
    return len(near) > 1 and is_finer(cadence(near), grain)


def _unlike(query: Query, fine: View, coarse: View, grain: Span) -> DataError:
    exact = " ".join(
        f"--on {quoted(key) if ' ' in key else key}" for key in query.columns.pairing.spelled
    )
    period = min(GRAINS, key=lambda name: abs(_length(GRAINS[name]) - _length(grain)))
    hint = f"Add both up with --on {period}"
    if query.columns.pairing.period:
        hint += f" in place of --on {query.columns.pairing.period}"
    elif not (query.inputs.data.melt or (query.inputs.truth and query.inputs.truth.melt)):
        hint += (
            f", or pair exact times with {exact}"
            if query.columns.pairing.were_found
            else " in place of the dates"
        )
    return DataError(
        f"The steps of {fine.name} are finer than those of {coarse.name}, so a whole period "
        "would be scored against one part of it.",
        f"{hint}.",
    )
