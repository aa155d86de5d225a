"""Lines up the rows of several models: to compare them, or to find what one left out."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from logerr_cli.reading.batches import each_batch
from logerr_cli.running.partitions import Partitions, by_hash, count_for
from logerr_cli.spec import rows as s
from logerr_cli.spec.findings import Finding, reject
from logerr_cli.spec.query import Query

_USABLE_FORECAST = pl.when(s.IS_SCORED).then(s.FORECAST)


def with_reference(batch: pl.DataFrame, forecasts: pl.Series) -> pl.DataFrame:
    """Adds the reference's forecasts, which are null where it has none to score."""
    batch = batch.with_columns(forecasts.alias(s.REFERENCE))
    if not forecasts.has_nulls():
        return batch
    return batch.with_columns(s.leave_out(pl.col(s.REFERENCE).is_null(), "not_shared"))


def pair_columns(query: Query, reference: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    """For models in columns, whose lines a batch holds in the same order."""

    def pair(batch: pl.DataFrame, _: list[Finding]) -> pl.DataFrame:
        models = query.columns.models
        if batch[s.MODEL].rle().struct.field("len").to_list() != [
            batch.height // len(models)
        ] * len(models):
            # A fault or a condition on the magnitude took a line from some models only.
            own = batch.filter(pl.col(s.MODEL) == reference).select(
                *_line(batch), forecast=_USABLE_FORECAST
            )
            found = batch.select(_line(batch)).join(
                own, _line(batch), "left", nulls_equal=True, maintain_order="left"
            )
            return with_reference(batch, found[s.FORECAST])
        lines = batch.height // len(models)
        own = batch.slice(models.index(reference) * lines, lines).select(_USABLE_FORECAST)
        return with_reference(batch, pl.concat([own.to_series()] * len(models)))

    return each_batch(rows, pair)


def _line(batch: pl.DataFrame) -> list[str]:
    return [name for name in (s.AT, s.ACTUAL_AT) if name in batch]


def _by_id(query: Query, rows: pl.LazyFrame) -> Partitions:
    count = count_for(query.rows)
    return Partitions.of(rows, by_hash(query.row_ids, count), count)


def pair_by_id(query: Query, reference: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    """For a model column: gives each row the reference's forecast for its id."""
    return _by_id(query, rows).each(partial(_pair, query, reference))


def _pair(
    query: Query, reference: str, batch: pl.DataFrame, findings: list[Finding]
) -> pl.DataFrame:
    ids = list(query.row_ids)
    again = s.IS_SCORED & ~pl.struct(*ids, s.MODEL, s.IS_SCORED).is_first_distinct()
    problem, hint = (
        "appears twice for one model",
        "Name the columns that identify a row with --id COL.",
    )
    batch = reject(batch, again, findings, problem, hint, keys=query.row_ids)
    own = batch.filter(pl.col(s.MODEL) == reference, s.IS_SCORED)
    own = own.select(*ids, their_actual=s.ACTUAL, their_forecast=s.FORECAST)
    batch = batch.join(own, ids, "left", nulls_equal=True, maintain_order="left")
    differs = s.IS_SCORED & (pl.col("their_actual") != pl.col(s.ACTUAL))
    problem, hint = "has another actual than the reference has", "Check the --id columns."
    batch = reject(batch, differs, findings, problem, hint, keys=query.row_ids)
    return with_reference(batch.drop("their_actual", "their_forecast"), batch["their_forecast"])


def add_lacking_rows(query: Query, models: Sequence[str], rows: pl.LazyFrame) -> pl.LazyFrame:
    """Gives each model a row without a forecast for every row that only others have."""
    ids = list(query.row_ids)
    # A row without an actual is not owed, and does not stand in for one that is.
    has_actual = pl.col(s.ACTUAL).is_not_nan() | pl.lit(query.settings.missing == "zero")

    def complete(batch: pl.DataFrame, _: list[Finding]) -> pl.DataFrame:
        counted = batch.filter(has_actual, pl.col(s.MODEL).is_in(models))
        counted = counted.with_columns(repeat=pl.int_range(pl.len()).over(s.MODEL, *ids))
        identity = [*ids, "repeat"]
        owed = counted.unique(identity, keep="first", maintain_order=True)
        blanks = [
            owed.join(
                counted.filter(pl.col(s.MODEL) == model),
                identity,
                "anti",
                nulls_equal=True,
                maintain_order="left",
            )
            .drop("repeat")
            .with_columns(model=pl.lit(model, s.coded(s.MODEL)), forecast=pl.lit(None, pl.Float64))
            for model in models
        ]
        return pl.concat([batch, *blanks])

    return _by_id(query, rows).each(complete)
