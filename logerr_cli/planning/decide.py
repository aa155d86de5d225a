"""From the probed inputs and the options to a query, and what commands add to it."""

from collections.abc import Iterable
from dataclasses import replace

from logerr_cli.planning import wide
from logerr_cli.planning.columns import resolve
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError, UsageError, listed
from logerr_cli.spec.query import Columns, Condition, Query
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import Field, FieldKind, Fields, Inputs

FILL_TIME = "fill_time"  # limits where --missing zero invents an actual


def decide(inputs: Inputs, settings: Settings, every_date: bool = False) -> Query:
    """With `every_date`, truth rows count even outside the dates forecast."""
    reads_as = settings
    if settings.wide:
        inputs, reads_as = wide.unpivot(inputs, settings, every_date)
    columns = resolve(inputs, reads_as)
    conditions = tuple(
        replace(condition, column=inputs.find(condition.column))
        for condition in map(Condition.parse, settings.where)
    )
    # Rows are summed by a key before it is made text, unless they must first meet other rows.
    summed = [*columns.sum_by, *columns.by, *filter(None, [columns.cutoff])]
    fields = key_fields(columns, columns.by, "label")
    fields |= key_fields(columns, summed if columns.sum_by else (), "text")
    if columns.model:
        fields[s.MODEL] = Field(columns.model, "text")
    if columns.weight:
        fields[s.WEIGHT] = Field(columns.weight, "number")
    if settings.missing == "zero" and columns.time:
        fields[FILL_TIME] = Field(columns.time, "time")
    query = Query(
        settings, inputs, columns, conditions, fields, inputs.notes, owes_every_date=every_date
    )
    return _account_for_models(query)


def key_fields(columns: Columns, keys: Iterable[str], kind: FieldKind) -> dict[str, Field]:
    """The group `output` is made from the actuals' names, and not read."""
    read = (name for name in keys if not (name == names.OUTPUT and columns.has_outputs))
    return {s.key(name): Field(name, kind) for name in read}


def _account_for_models(query: Query) -> Query:
    """No model may be pooled with others, or vanish, unseen."""
    columns, data = query.columns, query.inputs.data
    if columns.not_models:
        query = query.noting("not_models", f"Not taken as models: {listed(columns.not_models)}.")
    if columns.model in (names.FILE, names.FOLDER):
        for file in data.table.files:
            if file.is_empty:
                raise DataError(f"{file.name} has no rows.", "Leave it out, or write it again.")
    elif not columns.model and not query.conditions:
        for name in names.conventional(("model", "model_id"), data.columns):
            if name not in columns.by:
                message = f"All values of '{name}' are pooled; --model {name} scores them apart."
                query = query.noting("pooled_models", message)
    return query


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
    cutoff = query.columns.cutoff
    return query.reading({s.CUTOFF: Field(cutoff, "time")}) if cutoff and query.time else query


def with_row_ids(query: Query, given: Iterable[str]) -> Query:
    """What identifies a row across the models of a model column: by default, all that it can."""
    columns, data = query.columns, query.inputs.data
    chosen = list(map(query.inputs.find, given))
    values = {columns.model, columns.weight, *columns.forecasts, *columns.actuals}
    usual = (c for c in data.columns if c not in values and not names.is_incidental(c))
    fields = {
        # Files may spell one time differently.
        f"id:{number}": Field(column, "time" if column == query.time else "text", not chosen)
        for number, column in enumerate(chosen or [c for c in usual if data.kind(c) != "nested"])
    }
    ids = {} if chosen else {s.ACTUAL: "actual"}
    ids |= {name: field.column for name, field in fields.items()}
    if columns.has_outputs:
        ids[s.key(names.OUTPUT)] = names.OUTPUT
    return replace(query.reading(fields), row_ids=ids)


def with_series(query: Query, given: Iterable[str]) -> Query:
    """What identifies a series over time."""
    columns = query.columns
    usual = names.conventional([names.SERIES], query.inputs.columns)
    chosen = [*map(query.inputs.find, given)] or usual or [*columns.by]
    if columns.sum_by:
        chosen = [*columns.sum_by, *columns.by]
    if columns.has_outputs:
        chosen.append(names.OUTPUT)
    steady = [c for c in chosen if not is_about_time(columns, c) and c != names.MAGNITUDE]
    series = {s.key(column): column for column in steady}
    return replace(query.reading(key_fields(columns, steady, "text")), series=series)


def is_about_time(columns: Columns, column: str) -> bool:
    return column in (columns.time, columns.cutoff, names.HORIZON, *names.PERIODS)


def with_row_labels(query: Query) -> Query:
    """Reads the columns that help to find a single row again, and the actual's magnitude."""
    columns, inputs, data = query.columns, query.inputs, query.inputs.data
    found = names.conventional([names.SERIES], inputs.columns)
    found += [c for c in (columns.time, columns.cutoff) if c and inputs.kind(c) != "nested"]
    found += [ours for ours, _ in columns.on]
    words = (c for c in data.columns[:50] if c != columns.model and data.kind(c) == "text")
    found += [column for column in words if column and not data.lacking(column)][:2]
    labels = key_fields(columns, [*(columns.sum_by or found), names.MAGNITUDE], "label")
    more: Fields = {name: field for name, field in labels.items() if name not in query.fields}
    return query.reading(more)
