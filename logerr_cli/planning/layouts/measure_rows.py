"""Measures as row labels: a column such as `Key Figure` says `Actual` or `Forecast`.

The table is read twice, as the forecasts and as their truth.
"""

from dataclasses import replace

from logerr_cli.planning.layouts.draft import ROLES, Draft, Role
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, listed, quoted, suggest
from logerr_cli.spec.tables import Measure

_MOST_LABELS, _MOST_COLUMNS = 200, 30


def lay_out(draft: Draft) -> Draft:
    if draft.inputs.truth:
        for role in ROLES:
            measure = draft.view(role).measure
            if (
                measure
                and set(map(names.slug, draft.given(role))) == set(map(names.slug, measure.labels))
                and not draft.has_column(role)
            ):
                draft = draft.with_options(**{role: ()})  # it named the sheets
        for role in ROLES:
            is_open = not (draft.has_column(role) or draft.view(role).measure)
            # With --wide, a column of key figures that a --where picks from is an ordinary one.
            if is_open and not _is_filtered(draft, measure := _find(draft, role)):
                draft = _choose(draft, role, measure)
        return draft
    if any(map(draft.has_column, ROLES)):
        return draft
    forecasts, actuals = (_find(draft, role) for role in ROLES)
    if not (forecasts and actuals and forecasts.column == actuals.column):
        _refuse_half(draft, forecasts or actuals, "actual" if forecasts else "forecast")
        return draft
    if shared := set(forecasts.labels) & set(actuals.labels):
        raise UsageError(f"The rows {listed(map(quoted, shared))} are named by both -a and -f.")
    draft = _choose(draft, "actual", actuals)
    return _choose(draft, "forecast", replace(forecasts, elsewhere=actuals.labels))


def _is_filtered(draft: Draft, measure: Measure | None) -> bool:
    conditions = map(names.fold, draft.settings.where)
    return bool(measure and any(text.startswith(names.fold(measure.column)) for text in conditions))


def _find(draft: Draft, role: Role) -> Measure | None:
    """The column whose labels name the measure."""
    view, given = draft.view(role), draft.given(role)
    words = list(map(names.slug, draft.words(role)))
    for column in view.columns[:_MOST_COLUMNS]:
        if view.kind(column) != "text":
            continue
        # Beside a truth file, a look ahead would slow every join whose columns have other names.
        labels = (
            view.sample(column) if draft.inputs.truth else view.table.labels(column, _MOST_LABELS)
        )
        spelled = {names.slug(label): label.strip() for label in labels or ()}
        if spelled.get("y") == "Y" and not given:  # a flag or a class
            del spelled["y"]
        found = [spelled[word] for word in words if word in spelled]
        if len(found) > 1 and (role == "actual" or not given):
            problem = f"{view.name}, column {quoted(column)} has several labels for the {role}s"
            raise UsageError(f"{problem}: {listed(found)}.", f"Choose one with --{role} LABEL.")
        if found and len(found) < len(given):
            lacking = next(name for name in given if names.slug(name) not in spelled)
            problem = f"{view.name}, column {quoted(column)} has no label {quoted(lacking)}."
            raise UsageError(problem, suggest(lacking, spelled.values(), "labels"))
        if found:
            return Measure(column, tuple(found))
    return None


def _refuse_half(draft: Draft, found: Measure | None, lacking: Role) -> None:
    if found:
        table = draft.inputs.data.table
        labels = listed(table.labels(found.column, _MOST_LABELS) or (), 30)
        raise UsageError(
            f"{table.name}, column {quoted(found.column)} has rows of {found.labels[0]}, but none "
            f"with a name for the {lacking}s.",
            f"Name them with --{lacking} LABEL. The labels are: {labels}.",
        )


def _choose(draft: Draft, role: Role, measure: Measure | None) -> Draft:
    if measure is None:
        return draft
    message = f"The {role}s are the rows where {measure.column} is {listed(measure.labels)}."
    draft = draft.with_view(role, replace(draft.view(role), measure=measure))
    return draft.with_options(**{role: ()}).noting("layout", message)
