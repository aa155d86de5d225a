"""A row per series and a column per step: with --wide, or where the headers are periods."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import polars as pl

from logerr_cli.planning.columns import named_by_options, times_among
from logerr_cli.planning.layouts import steps
from logerr_cli.planning.layouts.draft import ROLES, Draft, Role
from logerr_cli.spec import names
from logerr_cli.spec.cells import looks_like_period
from logerr_cli.spec.errors import DataError, UsageError, counted, listed, quoted
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import NUMERIC, Melt, View


def lay_out(draft: Draft) -> Draft:
    if draft.inputs.truth is None:
        if draft.settings.wide:
            raise UsageError("--wide needs a second sheet with the actuals.", "Add --truth FILE.")
        return draft
    found = {role: headers for role in ROLES if (headers := _steps(draft, role))}
    if found and draft.settings.time and len(found) == 2:
        raise UsageError("In a wide table, the step columns are the time.", "Leave out --time.")
    for role, headers in found.items():
        view, kept = draft.view(role), steps.without_sums(headers)
        if not draft.settings.header_row:
            steps.require_names(view.table, headers)
        if kept and len(kept) < len(headers) and not draft.given(role):
            sums, found[role] = [header for header in headers if header not in kept], kept
            draft = draft.noting("not_steps", f"Not taken as steps of {view.name}: {listed(sums)}.")
        others = [c for c in unread(view, headers, draft.settings) if c not in headers]
        if others and not draft.given(role):
            draft = draft.noting(
                "not_steps", f"Not taken as steps of {view.name}: {listed(others)}."
            )
    if len(found) == 2:
        return _pair(draft, found["forecast"], found["actual"])
    for role, headers in found.items():
        draft = _melt(
            draft, role, headers, headers, steps.times_of(draft.view(role).table, headers)
        )
    return draft


def named_columns(view: View, given: Sequence[str]) -> list[str]:
    """Each of `given` is a column, or a range such as FIRST..LAST."""
    found = []
    for text in given:
        first, _, last = (text, "", "") if text in view.columns else text.partition("..")
        start, end = (view.columns.index(view.find(name)) for name in (first, last or first))
        found += view.columns[start : end + 1]
    return list(dict.fromkeys(found))


def number_columns(view: View, settings: Settings) -> list[str]:
    """Those that no option names, and whose name is not that of a key."""
    taken = named_by_options(settings)
    taken += [] if settings.on else view.columns[:1]  # the series' id, even if a number
    keys = {*map(names.fold, taken), *names.CUTOFF, *names.QUANTILE, "id"}
    return [
        column
        for column in view.columns
        if not (names.fold(column) in keys or names.is_incidental(column))
        and not (names.is_lead(column) or names.is_edition(column))
        and view.kind(column) in NUMERIC
    ]


def unread(view: View, cells: Sequence[str], settings: Settings) -> list[str]:
    """Other steps, and the numbers to the right of the cells. Numbered keys stand to the left."""
    named, read = set(map(names.fold, named_by_options(settings))), set(cells)
    first = next(place for place, column in enumerate(view.columns) if column in read)
    shapes = {re.sub(r"\d+", "0", cell) for cell in cells}

    def holds_values(place: int, column: str) -> bool:
        is_step = re.sub(r"\d+", "0", column) in shapes or looks_like_period(column)
        return is_step or (place > first and view.kind(column) in NUMERIC)

    others = (
        (place, c) for place, c in enumerate(view.columns) if place and names.fold(c) not in named
    )
    return [column for place, column in others if holds_values(place, column)]


def _is_dated(view: View) -> bool:
    """Whether its rows have dates, so that its columns are no steps."""
    return any(view.kind(column) == "date" for column in times_among(view))


def _other(role: Role) -> Role:
    return "actual" if role == "forecast" else "forecast"


def _steps(draft: Draft, role: Role) -> list[str]:
    """The columns that are steps; none if the table is long."""
    view, settings = draft.view(role), draft.settings
    if view.melt or (not settings.wide and (draft.has_column(role) or draft.given(role))):
        return []
    if draft.given(role):
        chosen = named_columns(view, draft.given(role))
        is_long = len(chosen) == 1 and _is_dated(view) and not looks_like_period(chosen[0])
        return [] if is_long and not _is_dated(draft.view(_other(role))) else chosen
    # A column of months stays a step even where it holds only text, which is then an error.
    named = named_by_options(settings)
    periods = [c for c in view.columns[1:] if looks_like_period(c) and c not in named]
    if not settings.wide and not view.measure:
        return periods if len(periods) > 1 and not times_among(view) else []
    numbers = number_columns(view, settings)
    if periods and 2 * len(periods) >= len(numbers):
        return [*periods, *(column for column in numbers if not steps.without_sums([column]))]
    # Beside d1, d2 and d3, a number column called `store` is a key.
    numbered = [column for column in numbers if any(map(str.isdigit, column))]
    if numbered and 2 * len(numbered) >= len(numbers) and (settings.wide or len(numbered) > 1):
        return numbered
    is_long = len(numbers) == 1 or not _is_dated(draft.view("forecast"))
    if not settings.wide or (role == "actual" and is_long and times_among(view)):
        return []
    if not numbers:
        raise DataError(f"{view.name} has no number columns to take as steps.")
    return numbers


def _pair(draft: Draft, ours: list[str], theirs: list[str]) -> Draft:
    """Gives the steps of both tables the same labels and times."""
    data, truth = map(draft.view, ROLES)
    ours, theirs = steps.in_order(ours), steps.in_order(theirs)
    our_dates, their_dates = steps.dates_of(data.table, ours), steps.dates_of(truth.table, theirs)
    if our_dates is None and their_dates is not None:
        our_dates = steps.as_months(data.table, ours)
    elif their_dates is None and our_dates is not None:
        their_dates = steps.as_months(truth.table, theirs)
    if (keys := _common_keys(ours, theirs, our_dates, their_dates)) is None:
        ours, theirs = _by_date(ours, our_dates), _by_date(theirs, their_dates)
        draft = _note_positions(draft, ours, theirs)
        keys = list(range(len(ours))), list(range(len(theirs)))
    our_keys, their_keys = keys
    for view, headers, own in ((data, ours, our_keys), (truth, theirs, their_keys)):
        steps.require_distinct(view.table, headers, own)
    forecast = set(our_keys)
    met = [place for place, key in enumerate(their_keys) if key in forecast]
    is_long_history = len(theirs) > 2 * len(ours) and not (
        draft.given("actual") or draft.every_date
    )
    if met and is_long_history and their_dates is None:  # with dates, the join sees to that
        theirs, their_keys = theirs[met[0] : met[-1] + 1], their_keys[met[0] : met[-1] + 1]
        message = f"The truth's steps outside {theirs[0]} to {theirs[-1]} were not forecast."
        draft = draft.noting("truth_outside_dates", message)

    label_of = dict(zip([*their_keys, *our_keys], [*theirs, *ours], strict=True))
    if our_dates is not None and their_dates is not None:
        times = pl.concat([their_dates, our_dates])
        time_of = dict(zip([*their_keys, *our_keys], times, strict=True))
    elif isinstance(our_keys[0], int) and our_dates is None:  # by position
        time_of = {key: place for place, key in enumerate(label_of, 1)}
    else:
        time_of = dict(zip(label_of, steps.times_of(data.table, [*label_of.values()]), strict=True))
    for role, headers, own in zip(ROLES, (ours, theirs), (our_keys, their_keys), strict=True):
        labels, times = [label_of[key] for key in own], pl.Series([time_of[key] for key in own])
        draft = _melt(draft, role, headers, labels, times)
    return draft


def _common_keys(
    ours: list[str], theirs: list[str], our_dates: pl.Series | None, their_dates: pl.Series | None
) -> tuple[list[Hashable], list[Hashable]] | None:
    """What each header stands for, in terms that both tables share. None if there are none."""
    if our_dates is not None and their_dates is not None:
        return our_dates.to_list(), their_dates.to_list()
    if (our_dates is not None and _count_weeks_ahead(theirs, ours)) or (
        their_dates is not None and _count_weeks_ahead(ours, theirs)
    ):
        return None

    def periods(headers: list[str], dates: pl.Series | None) -> list[tuple[str, int] | None]:
        if dates is None:
            return list(map(steps.period_of, headers))
        undated = ours if our_dates is None else theirs
        if (period := steps.period_of(undated[0])) and period[0] == "week":
            return [("week", week) for week in dates.dt.week()]
        return [("month", month) for month in dates.dt.month()]

    our_periods, their_periods = periods(ours, our_dates), periods(theirs, their_dates)
    units = {period and period[0] for period in (*our_periods, *their_periods)}
    if len(units) == 1 and None not in units:
        return [*our_periods], [*their_periods]
    if set(map(steps.name_of, ours)).isdisjoint(map(steps.name_of, theirs)):
        return None
    return [*map(steps.name_of, ours)], [*map(steps.name_of, theirs)]


def _count_weeks_ahead(headers: list[str], dated: list[str]) -> bool:
    """Beside three dates, `w1, w2, w3` are not the first weeks of a year."""
    from_one = [("week", number) for number in range(1, len(dated) + 1)]
    are_weeks = any(re.search(r"(?i)w(eek)? ?\d", header) for header in dated)
    return list(map(steps.period_of, headers)) == from_one and not are_weeks


def _by_date(headers: list[str], dates: pl.Series | None) -> list[str]:
    return headers if dates is None else [headers[place] for place in dates.arg_sort()]


def _note_positions(draft: Draft, ours: list[str], theirs: list[str]) -> Draft:
    data, truth = map(draft.view, ROLES)
    our_periods, their_periods = (
        steps.are_in_calendar(own) or steps.dates_of(view.table, own) is not None
        for view, own in ((data, ours), (truth, theirs))
    )
    are_numbered = steps.numbers_of(ours) and steps.numbers_of(theirs)
    are_series = _is_dated(data) and _is_dated(truth) and not are_numbered
    if are_series or (our_periods and their_periods):
        raise DataError(
            f"No column of {data.name}, such as {quoted(ours[0])}, is one of {truth.name}, such as "
            f"{quoted(theirs[0])}.",
            f"Name the {'series' if are_series else 'periods'} alike in both.",
        )
    if len(theirs) > 2 * len(ours):
        raise DataError(
            f"{truth.name} has {len(theirs):,} steps and {data.name} has {len(ours):,} with "
            "other names, so it is not clear which belong together.",
            f"Name the actuals' steps, such as --wide --actual {theirs[-len(ours)]}..{theirs[-1]}",
        )
    count = counted(max(len(ours), len(theirs)), "step")
    message = f"Steps were matched by position, from {ours[0]} with {theirs[0]} ({count})."
    return draft.noting("steps_by_position", message)


def _melt(
    draft: Draft, role: Role, headers: list[str], labels: list[str], times: pl.Series
) -> Draft:
    view = draft.view(role)
    name = view.measure.labels[0] if view.measure and len(view.measure.labels) == 1 else role
    melt = Melt(
        names.STEP,
        pl.Series(labels).str.strip_chars(),
        times,
        {name: headers},
        unread(view, headers, draft.settings),
    )
    return draft.with_view(role, replace(view, melt=melt)).with_options(**{role: [name]})
