"""Gives each row one model, one actual and one forecast."""

from functools import partial

import polars as pl

from logerr_cli.running.steps import PerBatch, Step
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.query import Query

_VALUES = tuple(f"{prefix}{role}:" for prefix in ("", s.SOURCE) for role in (s.ACTUAL, s.FORECAST))


def stack_models(query: Query) -> list[Step]:
    """A batch holds the same lines once for each forecast column, one column after the other."""
    count = len(query.columns.forecasts)
    return [
        partial(_name_columns, query),
        *([PerBatch(partial(_stack, count))] if count > 1 else []),
    ]


def _name_columns(query: Query, rows: pl.LazyFrame) -> pl.LazyFrame:
    """With several models, each one's columns get its number as a prefix."""
    schema, count = rows.collect_schema(), len(query.columns.forecasts)
    # Polars' threads number the groups here, once for all the models.
    labels = [name for name in query.keys if schema.get(name) == pl.String and name in query.fields]
    if query.columns.sum_by or query.series:  # their rows are sorted out by the keys' text
        labels = []
    rows = rows.cast({name: s.coded(name) for name in labels})
    codes = [pl.col(name).to_physical().alias(s.CODE + name) for name in labels]
    shared = [name for name in schema if not name.startswith(_VALUES) and name != s.MODEL]
    own = [
        column.alias(f"{number}/{column.meta.output_name()}") if count > 1 else column
        for number in range(count)
        for column in _model_columns(query, schema, number)
    ]
    return rows.select(*shared, *codes, *own)


def _stack(count: int, batch: pl.DataFrame, _: object) -> pl.DataFrame:
    own = (batch.width - batch.get_column_index(f"0/{s.ACTUAL}")) // count
    columns, start = batch.get_columns(), batch.width - own * count
    return pl.concat(
        pl.DataFrame(
            columns[:start]
            + [c.alias(c.name.partition("/")[2]) for c in columns[first : first + own]]
        )
        for first in range(start, batch.width, own)
    )


def _model_columns(query: Query, schema: pl.Schema, number: int) -> list[pl.Expr]:
    columns, own = query.columns, []
    output = number if columns.has_outputs else 0
    for role, field, column in (
        (s.ACTUAL, f"{s.ACTUAL}:{output}", columns.actuals[output]),
        (s.FORECAST, f"{s.FORECAST}:{number}", columns.forecasts[number]),
    ):
        is_melted = s.SOURCE + field in schema
        source = pl.col(s.SOURCE + field) if is_melted else pl.lit(column, s.coded(s.SOURCE))
        own += [pl.col(field).alias(role), source.alias(s.SOURCE + role)]
    if columns.has_outputs:
        own.append(pl.lit(columns.actuals[output]).alias(s.key(names.OUTPUT)))
    if columns.model:
        own.append(pl.col(s.MODEL).fill_null(names.BLANK).cast(s.coded(s.MODEL)))
        own.append(pl.lit(True).alias(s.HAS_FORECAST))
    else:
        own.append(pl.lit(columns.models[number - output], s.coded(s.MODEL)).alias(s.MODEL))
    return [*own, pl.lit(None, s.FATES).alias(s.FATE)]
