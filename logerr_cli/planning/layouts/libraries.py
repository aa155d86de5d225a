"""The columns of AutoGluon and Chronos: a point forecast beside one column for each quantile."""

import re

from logerr_cli.planning.layouts.draft import Draft
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, listed

_POINTS = ("predictions", "mean", "0.5")


def lay_out(draft: Draft) -> Draft:
    data, settings = draft.inputs.data, draft.settings
    has_quantiles = any(re.fullmatch(r"0\.\d+", column) for column in data.columns)
    has_keys = len(names.conventional(("item_id", "timestamp"), data.columns)) == 2
    points = names.conventional(_POINTS, data.columns)
    if not (points and (has_quantiles or has_keys)):
        return draft
    if not (settings.forecast or draft.has_column("forecast")):
        draft = draft.with_options(forecast=points[:1])
    target = ["target"]
    # Chronos names the truth's column on each row.
    if data.spelling("target_name") and not draft.view("actual").spelling("target_name"):
        target = data.table.labels("target_name", 100) or []
        if len(target) > 1 and not any("target_name" in text for text in settings.where):
            raise UsageError(
                f"{data.name} forecasts several targets: {listed(target)}.",
                f"Choose one with -a {target[0]} --where target_name={target[0]}",
            )
    if settings.actual or draft.has_column("actual") or len(target) > 1:
        return draft
    found = names.conventional([*map(names.slug, target), "target"], draft.view("actual").columns)
    return draft.with_options(actual=found[:1])
