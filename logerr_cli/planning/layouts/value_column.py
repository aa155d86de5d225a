"""Where rows or sheets say what they measure, one column holds all the values."""

from dataclasses import replace

import polars as pl

from logerr_cli.planning.columns import free_numbers
from logerr_cli.planning.layouts.draft import ROLES, Draft
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, listed
from logerr_cli.spec.tables import Melt


def lay_out(draft: Draft) -> Draft:
    for role in ROLES:
        view = draft.view(role)
        if view.measure is None or view.melt or draft.has_column(role):
            continue
        numbers = free_numbers(view, draft.settings)
        if len(found := names.conventional(names.VALUE, numbers) or numbers) != 1:
            raise UsageError(
                f"{view.name} has {len(found)} columns that could hold the values of "
                f"{listed(view.measure.labels)}{': ' * bool(found)}{listed(found)}.",
                "Call the one that holds them `value`, or add --wide if each is a series.",
            )
        name = view.measure.labels[0] if len(view.measure.labels) == 1 else role
        melt = Melt(None, pl.Series([""]), pl.Series([1]), {name: found})
        draft = draft.with_view(role, replace(view, melt=melt)).with_options(**{role: [name]})
    measure = draft.inputs.data.measure
    if measure and len(measure.labels) > 1:
        if draft.settings.model:
            raise UsageError("--model and several -f would both define the models.", "Keep one -f.")
        return draft.with_options(model=measure.column)
    return draft
