"""Wide sheets, with a row per series and a column per step, read as long ones."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from logerr_cli.planning.columns import named_by_options
from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError, counted
from logerr_cli.spec.results import Note
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import NUMERIC, Inputs, Melt, View


def unpivot(inputs: Inputs, settings: Settings, every_date: bool) -> tuple[Inputs, Settings]:
    """The inputs as long tables, and the settings that read them."""
    data, truth = inputs.data, inputs.truth
    if truth is None:
        raise UsageError("--wide needs a second sheet with the actuals.", "Add --truth FILE.")
    if settings.time:
        raise UsageError("With --wide, the step columns are the time.", "Leave out --time.")
    ours = _steps(data, settings.forecast, settings)
    theirs = _steps(truth, settings.actual, settings)
    notes, their_keys = list(inputs.notes), set(truth.columns) - set(theirs)
    our_keys = sorted(set(data.columns) - set(ours), key=data.columns.index)
    on = list(settings.on) or [column for column in our_keys if names.matches(column, their_keys)]
    if not on:
        problem = f"{data.name} and {truth.name} have no key column in common."
        raise UsageError(problem, "Name the keys with --on KEY=TRUTH_KEY.")
    known = {names.fold(column): i for i, column in enumerate(theirs)}
    found = [known[name] for name in map(names.fold, ours) if name in known]
    if found or not any(data.table.parse_times(steps).has_nulls() for steps in (ours, theirs)):
        if found and len(theirs) > 2 * len(ours) and not (settings.actual or every_date):
            theirs = theirs[min(found) : max(found) + 1]
            message = f"The truth's steps outside {theirs[0]} to {theirs[-1]} were not forecast."
            notes.append(Note("truth_outside_dates", message))
        spelled = {names.fold(column): column for column in (*theirs, *ours)}
        labels = list(spelled.values())
        order = {name: i for i, name in enumerate(spelled)}
        places = [[order[names.fold(column)] for column in steps] for steps in (ours, theirs)]
    else:
        if len(theirs) > 2 * len(ours):
            raise DataError(
                f"{truth.name} has {len(theirs):,} steps and {data.name} has {len(ours):,} with "
                "other names, so it is not clear which belong together.",
                f"Name the actuals' steps, such as --actual {theirs[-len(ours)]}..{theirs[-1]}",
            )
        labels = [*ours, *theirs[len(ours) :]]
        places = [list(range(len(steps))) for steps in (ours, theirs)]
        message = f"Steps were matched by position, from {ours[0]} with {theirs[0]}"
        notes.append(Note("steps_by_position", f"{message} ({counted(len(labels), 'step')})."))
    times = data.table.parse_times(labels)
    if times.has_nulls():
        times = pl.Series(range(1, len(labels) + 1))
    text = pl.Series(labels).str.strip_chars()
    long = (
        View(view.table, Melt(value, steps, text.gather(at), times.gather(at)))
        for view, value, steps, at in zip(
            (data, truth), ("forecast", "actual"), (ours, theirs), places, strict=True
        )
    )
    plain = replace(
        settings, actual=["actual"], forecast=["forecast"], time=names.STEP, on=[*on, names.STEP]
    )
    return replace(inputs, data=next(long), truth=next(long), notes=tuple(notes)), plain


def _steps(table: View, given: Sequence[str], settings: Settings) -> list[str]:
    steps = []
    for text in given:
        first, _, last = (text, "", "") if text in table.columns else text.partition("..")
        start, end = (table.columns.index(table.find(name)) for name in (first, last or first))
        steps += table.columns[start : end + 1]
    if not given:
        taken = named_by_options(settings)
        taken += [] if settings.on else table.columns[:1]  # the series' id, even if a number
        keys = {*map(names.fold, taken), *names.CUTOFF, *names.QUANTILE, "id"}
        steps = [
            column
            for column in table.columns
            if not (names.fold(column) in keys or names.is_incidental(column))
            and table.kind(column) in NUMERIC
        ]
        # Beside d1, d2 and d3, a number column called `store` is a key.
        numbered = [column for column in steps if any(map(str.isdigit, column))]
        steps = numbered if 2 * len(numbered) >= len(steps) else steps
    if not steps:
        raise DataError(f"{table.name} has no number columns to take as steps.")
    return list(dict.fromkeys(steps))
