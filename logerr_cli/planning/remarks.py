"""What a query says about the parts that its columns were given."""

import re
from collections.abc import Iterator

from logerr_cli.planning.doubts import is_outline
from logerr_cli.spec import names
from logerr_cli.spec.errors import listed, quoted
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Note

_LOGGED = r"(?i)(?<![a-z])(?:log|ln)(?:1p|ged)?(?![a-z])|^log(?=sales|y|pred|actual|forecast)"


def notes_on_columns(query: Query) -> Iterator[Note]:
    columns, data = query.columns, query.inputs.data
    if columns.not_models:
        yield Note("not_models", f"Not taken as models: {listed(columns.not_models)}.")
    if not columns.model and not query.conditions:
        for name in names.conventional(names.MODEL, data.columns):
            if name not in columns.by:
                message = f"All values of '{name}' are pooled; --model {name} scores them apart."
                yield Note("pooled_models", message)
    if pairing := columns.pairing.spelled:
        unused = columns.pairing.unused
        others = f" Both also have {listed(unused)}, which did not pair them." if unused else ""
        weeks = " Weeks run from Monday to Sunday." if columns.pairing.period == ":week" else ""
        yield Note("paired_on", f"Paired on {listed(pairing)}.{weeks}{others}{_summed_away(query)}")
    asked = [*query.settings.sum_by, *columns.by, *filter(None, [columns.cutoff]), names.OUTPUT]
    if columns.sum_by and (
        unasked := [c for c in (*columns.apart, *columns.sum_by) if not names.matches(c, asked)]
    ):
        yield Note("summed_apart", f"Each {listed(unasked)} was added up apart.")
    labels = [*columns.by, *columns.sum_by, *filter(None, [columns.model])]
    labels += [*(ours for ours, _ in columns.pairing.keys), *(c.column for c in query.conditions)]
    for column in (
        c for c in dict.fromkeys(labels) if c not in (*columns.actuals, *columns.forecasts)
    ):
        if any(is_outline(query, view, column) for view in query.inputs.views):
            yield Note(
                "blank_labels",
                f"{quoted(column)} is often blank. If a blank means the label above it, add "
                f"--fill-down {quoted(column)}.",
            )
    if not query.settings.logged:
        yield from _on_logs(query)


def _summed_away(query: Query) -> str:
    """A sentence on the truth's labels that the forecasts lack, so that its sums go across them."""
    data, truth = query.inputs.data, query.inputs.truth
    if truth is None or not query.sums_truth:
        return ""
    keys = dict(query.columns.pairing.keys).values()
    own = (c for c in truth.columns[:50] if not (c in keys or data.spelling(c)))
    labels = [c for c in own if names.is_series(c) or truth.kind(c) == "text"]
    return f" The actuals are added up across {listed(labels)}." if labels else ""


def _on_logs(query: Query) -> Iterator[Note]:
    actuals, forecasts = (
        [column for column in own if re.search(_LOGGED, column)]
        for own in (query.columns.actuals, query.columns.forecasts)
    )
    if actuals or forecasts:
        which = "both" if actuals and forecasts else "actual" if actuals else "forecast"
        message = f"If {listed([*actuals, *forecasts])} already hold logs, add --logged {which}"
        yield Note("looks_logged", f"{message}: a second log makes errors look small.")
