"""Answers the questions of a query that only all of a column's values can settle."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from logerr_cli.planning.decide import FILL_TIME
from logerr_cli.planning.routes import Route, Routes
from logerr_cli.planning.unmatched import on_unmatched_labels
from logerr_cli.reading.batches import FINDING
from logerr_cli.running import tables
from logerr_cli.running.accounts import raise_faults
from logerr_cli.running.centres import require_one_target, with_medians, with_samples
from logerr_cli.running.matching import repeats
from logerr_cli.running.partitions import Partitions, by_hash, count_for
from logerr_cli.running.plan import build, joining_steps
from logerr_cli.running.total_rows import without_totals
from logerr_cli.running.zones import with_zones
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.cells import FAILURE
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.findings import Finding, reject
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.query import Query
from logerr_cli.spec.spans import Span, cadence, numbered_cadence
from logerr_cli.spec.tables import Field, Fields, View

_ARRAY = r"^(?:\[[-+\d.e ]+\]$|(?:tensor|array|np\.float\d+)\()"  # a number, as Python printed it


def look_ahead(query: Query) -> Query:
    """A large file in the usual form raises no such question, and no row is read."""
    query = with_zones(without_totals(query))
    _refuse_broken_models(query)
    query = on_unmatched_labels(query)
    query = with_samples(with_medians(query))
    require_one_target(query)
    if any(field.column == names.HORIZON for field in Routes(query).derived.values()):
        query = replace(query, horizon_step=_horizon_step(query))
    if query.unique_ids:
        _refuse_repeated_ids(query)
    return _with_last_actual(query) if FILL_TIME in query.fields else query


def models_in_order(query: Query, with_empty: bool = False) -> list[str]:
    """The values of the model column, by their first forecast. Some may have none."""
    route = Routes(query).data
    if route.view.measure and route.view.measure.column == query.columns.model:
        return [
            label.lower() if query.settings.ignore_case else label
            for label in route.view.measure.labels
        ]
    if s.MODEL in route.fields:
        forecasts = [name for name in route.fields if name.startswith(s.FORECAST)]
        route.fields = {n: route.fields[n] for n in (s.MODEL, *forecasts, *route.conditions)}
        rows = tables.read(route)
    else:
        rows = build(query, joining_steps(query))
    has_forecast = pl.any_horizontal(pl.col(f"^{s.FORECAST}:.*$").is_not_nan())
    firsts = rows.filter(pl.col(FINDING).is_null()).group_by(pl.col(s.MODEL).fill_null(names.BLANK))
    found = firsts.agg(pl.when(has_forecast).then(s.AT).min()).sort(s.AT, s.MODEL, nulls_last=True)
    return [
        model
        for model, at in found.collect().iter_rows()
        if at is not None or (with_empty and not names.is_unnamed(model))
    ]


def _columns(view: View, fields: Fields) -> Iterator[pl.DataFrame]:
    return tables.batches(Route(view, dict(fields)))


def _refuse_broken_models(query: Query) -> None:
    """A model that failed on the first series, or on all, must not pass for a column of labels."""
    data = query.inputs.data
    for column in query.columns.not_models if query.settings.is_gate else ():
        if data.kind(column) == "nested" and not names.is_incidental(column):
            problem = f"{data.name}: column {quoted(column)} holds lists, and may be a model."
            raise DataError(problem, "Give it one number a row, or name the models with -f.")
    fields = {
        str(number): Field(column, "label", optional=True)
        for number, column in enumerate(query.columns.not_models)
        if data.kind(column) == "text" and data.sample(column) and not names.is_incidental(column)
    }
    for batch in _columns(data, fields) if fields else ():
        for name, field in fields.items():
            text = as_text(batch[name].unique(maintain_order=True))
            for found in text.filter(text.str.contains(f"{names.NUMBER}|{_ARRAY}|{FAILURE}")):
                raise DataError(
                    f"{data.name}: column {quoted(field.column)} has text, but {quoted(found)} "
                    "suggests a model.",
                    "Correct its text or declare it missing with --na TEXT, or name the models "
                    "with -f.",
                )


def _refuse_repeated_ids(query: Query) -> None:
    """--id."""
    query = query.reading(query.unique_ids)
    ids = {name: field.column for name, field in query.unique_ids.items()}
    identity = [*ids, *([s.MODEL] if query.columns.model else [])]
    rows = build(query, joining_steps(query)).select(*identity, s.AT, FINDING).drop_nulls(s.AT)
    count, faults = count_for(query.inputs.data.rows), list[Finding]()
    partitions = Partitions.of(rows, by_hash(ids, count), count)
    hint = "Remove one, or add the column that tells them apart with one more --id."
    for batch in map(partitions.load, partitions.pieces):
        reject(batch, repeats(batch[identity]), faults, "appears a second time", hint, keys=ids)
    raise_faults(faults, query.inputs)


def _horizon_step(query: Query) -> Span:
    inputs, found, numbered = query.inputs, list[pl.Series](), list[pl.Series]()
    for column in filter(None, (query.columns.time, query.columns.cutoff)):
        if column in query.columns.pairing.dated_key and (period := query.columns.pairing.period):
            return Span.parse(names.PERIOD_LENGTHS[period], "--on")
        views = (view for view in (inputs.data, inputs.truth) if view and view.spelling(column))
        batches = (
            b
            for view in views
            for b in _columns(
                view, {s.TIME: Field(column, "time", in_utc=column in query.utc_times)}
            )
        )
        found = [batch[s.TIME].unique().shrink_to_fit() for batch in batches]
        if found and found[0].dtype != pl.Datetime:
            numbered += found
        elif found and pl.concat(found).drop_nulls().n_unique() > 1:
            break  # otherwise the cutoffs show the distance between steps
    if numbered:
        return numbered_cadence(pl.concat(numbered))
    return cadence(pl.concat(found)) if found else Span(1, "steps")


def _with_last_actual(query: Query) -> Query:
    routes = Routes(query)
    holder, time = routes.truth or routes.data, routes.copies.get(FILL_TIME, FILL_TIME)
    actuals = [name for name in holder.fields if name.startswith(s.ACTUAL)]
    if time in holder.fields:
        rows = tables.read(Route(holder.view, {n: holder.fields[n] for n in (time, *actuals)}))
    else:
        rows, time = build(query, joining_steps(query)), FILL_TIME
    has_actual = pl.any_horizontal(pl.col(actuals).is_not_nan())
    return replace(query, last_actual=rows.filter(has_actual).select(pl.max(time)).collect().item())
