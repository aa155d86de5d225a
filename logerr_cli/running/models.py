"""Gives each row one model, one actual and one forecast."""

import polars as pl

from logerr_cli.reading.batches import FINDING, each_batch
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.query import Query

_VALUES = tuple(f"{prefix}{role}:" for prefix in ("", s.SOURCE) for role in (s.ACTUAL, s.FORECAST))


def stack_models(query: Query, rows: pl.LazyFrame) -> pl.LazyFrame:
    """A batch holds the same lines once for each forecast column, one column after the other."""
    schema = rows.collect_schema()
    shared = [
        name for name in schema if not name.startswith(_VALUES) and name not in (s.MODEL, FINDING)
    ]
    own = [_model_columns(query, schema, number) for number in range(len(query.columns.forecasts))]
    if len(own) == 1:
        return rows.select(*shared, *own[0], FINDING)
    # Coded once, and not again for each model.
    labels = [
        n for n in query.keys if schema.get(n) == pl.String and query.fields[n].kind == "label"
    ]
    rows = rows.cast({name: s.coded(name) for name in labels})
    return each_batch(rows, lambda batch, _: pl.concat(batch.select(*shared, *one) for one in own))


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
