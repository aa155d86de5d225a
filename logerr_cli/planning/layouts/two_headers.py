"""A column for each period and measure, as two header rows make them: `Nov 2026 Actual`."""

import re
from dataclasses import replace

import polars as pl

from logerr_cli.planning.layouts import steps
from logerr_cli.planning.layouts.draft import ROLES, Draft, Role
from logerr_cli.planning.layouts.wide import unread
from logerr_cli.spec import names
from logerr_cli.spec.cells import looks_like_period
from logerr_cli.spec.errors import UsageError, listed, quoted
from logerr_cli.spec.tables import Melt

Measures = dict[str, dict[str, str]]  # measure -> period -> column


def lay_out(draft: Draft) -> Draft:
    for roles in [[role] for role in ROLES] if draft.inputs.truth else [list(ROLES)]:
        if draft.settings.wide or any(map(draft.has_column, roles)):
            continue
        found = {role: _measures(draft, role) for role in roles}
        if all(found.values()):
            draft = _melt(draft, found)
    return draft


def _measures(draft: Draft, role: Role) -> Measures:
    view, given, found = draft.view(role), draft.given(role), Measures()
    for word in draft.words(role):
        name = "[-_ ]".join(map(re.escape, names.slug(word).split("_")))
        pattern = re.compile(rf"(?i)^\W*{name}[\W_]+(.*\w)\W*$|^\W*(.*?\w)[\W_]+{name}\W*$")
        for column in view.columns:
            match = pattern.match(column)
            if match and looks_like_period(period := match[1] or match[2]):
                found.setdefault(word, {})[period] = column
    if len(found) > 1 and not given:
        problem = f"{view.name} has several measures that could be the {role}s: {listed(found)}."
        raise UsageError(problem, f"Choose with --{role} NAME.")
    for word in given if found else ():
        if word not in found:
            raise UsageError(f"{view.name} has no measure {quoted(word)} under its periods.")
    return found


def _melt(draft: Draft, found: dict[Role, Measures]) -> Draft:
    first, *_ = found
    view = draft.view(first)
    measures = {name: columns for own in found.values() for name, columns in own.items()}
    period_in = {column: period for own in measures.values() for period, column in own.items()}
    every = list(dict.fromkeys(period_in[column] for column in view.columns if column in period_in))
    periods = steps.without_sums(every)
    values = {name: list(map(columns.get, periods)) for name, columns in measures.items()}
    ignored = unread(view, list(period_in), draft.settings)
    melt = Melt(
        names.STEP, pl.Series(periods), steps.times_of(view.table, periods), values, ignored
    )
    message = f"{view.name} has a column of {listed(measures)} for each of {listed(periods, 3)}."
    draft = draft.with_view(first, replace(view, melt=melt)).noting("layout", message)
    words = list(map(names.slug, measures))
    others = [period for period in every if period not in periods] + [
        column
        for column in ignored
        if column not in period_in and any(word in names.slug(column) for word in words)
    ]
    if others:
        draft = draft.noting("not_steps", f"Not taken as steps of {view.name}: {listed(others)}.")
    return draft.with_options(**{role: list(own) for role, own in found.items()})
