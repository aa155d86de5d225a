"""From the probed inputs and the options to a query, and what commands add to it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from logerr_cli.planning.columns import resolve
from logerr_cli.planning.doubts import refuse_doubts
from logerr_cli.planning.layouts.draft import Draft
from logerr_cli.planning.layouts.registry import lay_out
from logerr_cli.planning.remarks import notes_on_columns
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import UsageError, listed, quoted
from logerr_cli.spec.query import Columns, Condition, Query
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import NUMERIC, Field, FieldKind, Fields, Inputs, View

FILL_TIME = "fill_time"  # limits where --missing zero invents an actual
RECENCY, EXACT_TIME = "recency", "exact_time"  # say which forecast of a time is the latest
_MONTH = r"\w+\W\w+"  # two parts, where a day has three


def decide(inputs: Inputs, settings: Settings, every_date: bool = False) -> Query:
    """With `every_date`, truth rows count even outside the dates forecast."""
    draft = lay_out(Draft(inputs, settings, every_date))
    inputs, columns = draft.inputs, resolve(draft.inputs, draft.settings)
    conditions = tuple(
        replace(condition, column=inputs.find(condition.column))
        for condition in map(Condition.parse, settings.where)
    )
    if settings.ignore_case:
        conditions = tuple(replace(c, values=tuple(map(str.lower, c.values))) for c in conditions)
    if settings.missing == "zero":
        conditions += tuple(_for_both_sides(conditions, columns, inputs, settings.is_gate))
    # Rows are summed by a key before it is made text, unless they must first meet other rows.
    summed = [*columns.sum_by, *columns.by, *columns.apart]
    fields = key_fields(columns, columns.by, "label")
    fields |= key_fields(columns, summed if columns.sum_by else (), "text")
    if settings.is_gate and inputs.truth and columns.cutoff and not columns.pairing.period:
        fields = key_fields(columns, [columns.cutoff], "text") | fields  # each owes its rows
    if columns.model:
        fields[s.MODEL] = Field(columns.model, "text")
    if columns.weight:
        fields[s.WEIGHT] = Field(columns.weight, "number")
    if settings.missing == "zero" and columns.time:
        fields[FILL_TIME] = Field(columns.time, "time")
    is_dated_step = (
        columns.time and inputs.data.is_made(columns.time) and inputs.kind(columns.time) == "date"
    )
    if columns.time and (is_dated_step or columns.time in columns.pairing.dated_key):
        fields[s.KNOWN_TIME] = Field(columns.time, "time")
    query = Query(
        settings, inputs, columns, conditions, fields, inputs.notes, owes_every_date=every_date
    )
    refuse_doubts(query)
    return replace(query, notes=(*query.notes, *notes_on_columns(query)))


def _for_both_sides(
    conditions: Iterable[Condition], columns: Columns, inputs: Inputs, is_gate: bool
) -> Iterator[Condition]:
    """A condition on a key by its other name, or else what it leaves out would count as 0."""
    pairing = columns.pairing
    for condition, (ours, theirs) in product(conditions, pairing.keys):
        if condition.column == theirs and not inputs.data.spelling(theirs):
            yield replace(condition, column=ours)
        elif condition.column == ours and inputs.truth and not inputs.truth.spelling(ours):
            if (ours, theirs) == pairing.times:
                if not (is_gate or condition.operator == "!=" or len(condition.values) > 1):
                    continue  # truth rows outside the dates that are left do not count
                _require_whole_periods(condition, pairing.period)
            yield replace(condition, column=theirs)


def _require_whole_periods(condition: Condition, period: str | None) -> None:
    names_months = all(re.fullmatch(_MONTH, value) for value in condition.values)
    if period not in (None, ":day") and not (period == ":month" and names_months):
        raise UsageError(
            "With --missing zero, --where must choose whole periods of the truth too.",
            f"Write it on {period}, as in --where ':month = 2026-03'.",
        )


def key_fields(columns: Columns, keys: Iterable[str], kind: FieldKind) -> dict[str, Field]:
    """The group `output` is made from the actuals' names, and not read."""
    read = (name for name in keys if not (name == names.OUTPUT and columns.has_outputs))
    return {s.key(name): Field(name, kind) for name in read}


def without_groups(query: Query) -> Query:
    """The same rows, read without the keys of --by, unless sums depend on those."""
    if not query.keys or query.columns.sum_by or query.inputs.truth:
        return query
    fields = {name: field for name, field in query.fields.items() if name not in query.keys}
    return replace(query, columns=replace(query.columns, by=()), fields=fields)


def with_time(query: Query) -> Query:
    """Reads the time column, if there is one. Sums are then kept apart by time."""
    time = _time_of_sums(query.columns) or query.columns.time
    if time is None:
        if query.columns.sum_by:
            raise UsageError("Sums over time need a time column.", "Name it with --time COL.")
        return query
    return replace(query.reading({s.TIME: Field(time, "time")}), time=time)


def with_time_if_usable(query: Query) -> Query:
    """Reads the time column only where that neither fails nor changes what is summed."""
    columns = query.columns
    time = _time_of_sums(columns) if columns.sum_by else columns.time
    if time is None or (not query.settings.time and query.inputs.kind(time) == "text"):
        return query
    return with_time(query)


def _time_of_sums(columns: Columns) -> str | None:
    if columns.time is None or columns.time in (*columns.sum_by, *columns.by):
        return columns.time
    return next((period for period in names.PERIODS[1:] if period in columns.sum_by), None)


def with_cutoff(query: Query) -> Query:
    """Or else the date of the forecast's edition."""
    dated = (column for column in query.columns.apart if query.inputs.kind(column) == "date")
    cutoff = query.columns.cutoff or next(dated, None)
    return query.reading({s.CUTOFF: Field(cutoff, "time")}) if cutoff and query.time else query


def with_row_ids(query: Query, given: Iterable[str]) -> Query:
    """What identifies a row across the models of a model column: by default, all that it can."""
    columns, data = query.columns, query.inputs.data
    chosen = list(map(query.inputs.find, given))
    values = {columns.model, columns.weight, *columns.forecasts, *columns.actuals}
    usual = [c for c in _columns_of_a_row(query) if c not in values and not data.is_incidental(c)]
    usual = [c for c in usual if not (names.is_residual(c) and data.kind(c) in NUMERIC)]
    # One model may be scored on its median, and another on its mean.
    if levels := names.conventional(names.QUANTILE, usual):
        usual = [
            c for c in usual if c not in (*levels, *names.conventional(names.OUTPUT_TYPE, usual))
        ]
    fields = {
        f"id:{number}": Field(column, _id_kind(query, column), optional=not chosen)
        for number, column in enumerate(chosen or [c for c in usual if data.kind(c) != "nested"])
    }
    ids = {} if chosen else {s.ACTUAL: "actual"}
    ids |= {name: field.column for name, field in fields.items()}
    if columns.has_outputs:
        ids[s.key(names.OUTPUT)] = names.OUTPUT
    return replace(query.reading(fields), row_ids=ids)


def _columns_of_a_row(query: Query) -> list[str]:
    """Where the forecasts are added up by period, only these have one value for each sum."""
    columns = query.columns
    if columns.pairing.period is None:
        return query.inputs.data.columns
    return [*dict(columns.pairing.keys), *filter(None, [columns.cutoff])]


def _id_kind(query: Query, column: str) -> FieldKind:
    """Files may spell one time or number differently."""
    if column == query.time:
        return "time"
    return "key" if query.inputs.kind(column) in NUMERIC else "text"


def with_unique_ids(query: Query, given: Iterable[str]) -> Query:
    """What no two rows of a model and cutoff may share."""
    columns = list(map(query.inputs.find, given))
    if columns and query.columns.cutoff:
        columns.append(query.columns.cutoff)
    fields = {
        f"unique:{number}": Field(
            c, "date" if query.inputs.kind(c) == "date" else _id_kind(query, c)
        )
        for number, c in enumerate(dict.fromkeys(columns))
    }
    return replace(query, unique_ids=fields)


def with_series(query: Query, given: Iterable[str]) -> Query:
    """What identifies a series over time."""
    columns = query.columns
    usual = names.conventional([names.SERIES], query.inputs.columns)
    chosen = [*map(query.inputs.find, given)] or usual or [*columns.by]
    if columns.sum_by:
        chosen = [*columns.sum_by, *columns.by]
    elif not chosen and query.inputs.data.melt:  # its lines, or its columns, are the series
        lines = [c for c in query.inputs.data.columns if query.inputs.kind(c) == "text"]
        chosen = [c for c in dict(columns.pairing.keys) or lines if c != columns.model]
    if columns.has_outputs:
        chosen.append(names.OUTPUT)
    steady = [c for c in chosen if not is_about_time(columns, c) and c != names.MAGNITUDE]
    series = {s.key(column): column for column in steady}
    return replace(query.reading(key_fields(columns, steady, "text")), series=series)


def with_latest(query: Query, given: Iterable[str]) -> Query:
    """Where a time was forecast more than once: how recent a row is, and what its series is."""
    columns, inputs = query.columns, query.inputs
    origins = [column for column in columns.apart if column not in columns.by]
    unordered = [c for c in origins if c != columns.cutoff and not _has_order(inputs.data, c)]
    chosen_by_user = {condition.column for condition in query.conditions}
    is_dated = any(c == columns.cutoff or inputs.kind(c) == "date" for c in origins)
    for column in unordered:
        if column in chosen_by_user or (is_dated and names.is_lead(column)):
            continue
        if inputs.data.table.labels(column, most=1) is None:
            raise UsageError(
                f"{quoted(column)} tells several forecasts apart, but not which is the latest.",
                f"Draw each with --model {quoted(column)}, or choose one with --where.",
            )
    origin = next((column for column in origins if column not in unordered), None)
    if origin is None:
        return query
    is_time = origin == columns.cutoff or inputs.kind(origin) == "date"
    kind: FieldKind = "time" if is_time else "number"
    chosen = [*map(inputs.find, given)] or labels_of_series(query)
    steady = [c for c in chosen if not is_about_time(columns, c) and c not in columns.apart]
    steady = [*dict.fromkeys([*steady, *(c for c in columns.apart if c in columns.by)])]
    fields = {
        f"series:{number}": Field(c, _id_kind(query, c), optional=True)
        for number, c in enumerate(steady)
    }
    query = query.reading(
        {**fields, RECENCY: Field(origin, kind), EXACT_TIME: Field(str(columns.time), "time")}
    )
    of_each = f" for each {listed(steady)}" if steady else ""
    message = (
        f"Each time has its latest forecast{of_each}, by {origin}; earlier ones count as filtered."
    )
    series = {name: field.column for name, field in fields.items()}
    return replace(query, series=series).noting("latest_forecast", message)


def _has_order(data: View, edition: str) -> bool:
    """Only a number's name says whether the smallest or the largest is the latest."""
    is_named = names.is_edition(edition) or names.may_be_edition(edition)
    return data.kind(edition) == "date" or (is_named and data.kind(edition) != "text")


def labels_of_series(query: Query) -> list[str]:
    """Text, and numbers that stand before the values, less what changes with the cutoff."""
    columns, data = query.columns, query.inputs.data
    if query.inputs.truth:
        return [key for key, _ in columns.pairing.keys if not is_about_time(columns, key)]
    if found := names.conventional([names.SERIES], data.columns):
        return [*found, *(column for column in columns.by if data.spelling(column))]
    first_value = min(data.columns.index(c) for c in (*columns.actuals, *columns.forecasts))
    skipped = (*names.QUANTILE, *names.RUN, "output_type", *names.SAMPLE)
    return [
        column
        for place, column in enumerate(data.columns)
        if (data.kind(column) == "text" and (data.can_be_read(column) or names.is_series(column)))
        or (place < first_value and data.kind(column) in ("integer", "digits"))
        if not (
            names.slug(column) in skipped
            or names.is_lead(column)
            or names.is_about_models(column)
            or data.is_incidental(column)
            or column in (columns.model, *columns.of_editions)
        )
    ]


def is_about_time(columns: Columns, column: str) -> bool:
    return column in (columns.time, columns.cutoff, names.HORIZON, *names.PERIODS)


def with_row_labels(query: Query) -> Query:
    """Reads the columns that help to find a single row again, and the actual's magnitude."""
    columns, inputs, data = query.columns, query.inputs, query.inputs.data
    found = names.conventional([names.SERIES], inputs.columns)
    found += [c for c in (columns.time, columns.cutoff) if c and inputs.kind(c) != "nested"]
    found += [ours for ours, _ in columns.pairing.keys]
    words = (
        c for c in _columns_of_a_row(query)[:50] if c != columns.model and data.kind(c) == "text"
    )
    found += [
        column
        for column in words
        if column and data.can_be_read(column) and not data.lacking(column)
    ][:2]
    labels = key_fields(columns, [*(columns.sum_by or found), names.MAGNITUDE], "label")
    more: Fields = {name: field for name, field in labels.items() if name not in query.fields}
    return query.reading(more)
