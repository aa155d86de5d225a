"""--wide, where the first column holds times and each series has a column."""

import re
from dataclasses import replace

import polars as pl

from logerr_cli.planning.columns import times_among
from logerr_cli.planning.layouts.draft import ROLES, Draft
from logerr_cli.planning.layouts.wide import named_columns, number_columns, unread
from logerr_cli.spec import names
from logerr_cli.spec.cells import SUMMARY_LABEL, looks_dated
from logerr_cli.spec.errors import listed
from logerr_cli.spec.tables import Melt, View


def lay_out(draft: Draft) -> Draft:
    if not (draft.settings.wide and draft.inputs.truth):
        return draft
    views = list(map(draft.view, ROLES))
    if not all(
        view.columns[0] in times_among(view) or view.kind(view.columns[0]) == "date"
        for view in views
    ):
        return draft
    ours, theirs = (
        named_columns(view, draft.given(role)) or number_columns(view, draft.settings)
        for role, view in zip(ROLES, views, strict=True)
    )
    spelled = {names.fold(column): column.strip() for column in ours}
    if not spelled.keys() & set(map(names.fold, theirs)) or any(map(looks_dated, ours)):
        return draft
    for role, view, columns in zip(ROLES, views, (ours, theirs), strict=True):
        sums = (
            [] if draft.settings.keep_totals else [c for c in columns if _is_sum(view, c, columns)]
        )
        if sums:
            message = f"{view.name}: left out the column of totals {listed(sums)}."
            draft = draft.noting("total_column", message)
        series = [column for column in columns if column not in sums]
        labels = pl.Series([spelled.get(names.fold(column), column.strip()) for column in series])
        melt = Melt(
            names.SERIES_GROUP,
            labels,
            pl.Series(range(len(series))),
            {role: series},
            unread(view, series, draft.settings),
        )
        draft = draft.with_view(role, replace(view, melt=melt)).with_options(**{role: [role]})
    return draft.with_options(time=draft.settings.time or views[0].columns[0])


def _is_sum(view: View, column: str, columns: list[str]) -> bool:
    """Judged by the first rows: a series may be called Total too."""
    if not re.search(SUMMARY_LABEL, column):
        return False

    def values(name: str) -> pl.Series:
        return view.table.parse_numbers(view.sample(name), name).fill_null(0)

    others = [values(name) for name in columns if not re.search(SUMMARY_LABEL, name)]
    if len(others) < 2:
        return False
    stated, total = values(column), sum(others[1:], others[0])
    return any(
        ((stated - found).abs() <= 0.02 * found.abs()).all()
        for found in (total, total / len(others))
    )
