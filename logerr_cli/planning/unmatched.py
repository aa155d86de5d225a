"""Labels of --where that no row has: a typo would leave out a group, or keep one, unseen."""

import re

from logerr_cli.spec.errors import DataError, quoted, suggest
from logerr_cli.spec.query import Condition, Query

_MOST_LABELS = 1_000_000


def on_unmatched_labels(query: Query) -> Query:
    """A single label after `=` leaves no row at all, which is an error anyway."""
    for condition in query.conditions:
        if len(condition.values) < 2 and condition.operator != "!=":
            continue
        values = zip(condition.values, condition.numbers, strict=True)
        words = [v for v, n in values if n is None and v.lower() not in ("", "true", "false")]
        labels = _labels(query, condition.column, words)
        for word in (word for word in words if labels and word not in labels):
            problem = f"--where names {quoted(word)}, but no row has that {condition.column}."
            if query.settings.is_gate and _is_mistake(condition, word, labels):
                raise DataError(problem, suggest(word, sorted(labels), "values"))
            query = query.noting("unmatched_label", problem)
    return query


def _labels(query: Query, column: str, wanted: list[str]) -> set[str]:
    """Enough of a text column's labels to tell whether it has the wanted ones; or else none."""
    views = [view for view in query.inputs.views if view.spelling(column)]
    if not all(view.kind(column) == "text" and not view.is_made(column) for view in views):
        return set()
    labels = {label for view in views for label in view.sample(column)}
    for view in views:
        if not labels.issuperset(wanted):
            if (found := view.table.labels(view.find(column), _MOST_LABELS)) is None:
                return set()
            labels.update(found)
    return set(map(str.lower, labels)) if query.settings.ignore_case else labels


def _is_mistake(condition: Condition, word: str, labels: set[str]) -> bool:
    """What is to be left out may just be absent, unless it holds a label that is there."""
    parts = re.split(r"\s*[,&|]\s*|\s+(?:and|or)\s+", word.lower())
    return condition.operator != "!=" or not set(map(str.lower, labels)).isdisjoint(parts)
