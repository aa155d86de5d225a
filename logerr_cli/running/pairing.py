"""Lines up the rows of several models: to compare them, or to find what one left out."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from logerr_cli.running.matching import gather, partners, repeats
from logerr_cli.running.partitions import Partitions, by_hash, count_for
from logerr_cli.running.steps import PerBatch, Step
from logerr_cli.spec import rows as s
from logerr_cli.spec.findings import FAULT, Finding, reject
from logerr_cli.spec.query import Query


def with_reference(batch: pl.DataFrame, forecasts: pl.Series) -> pl.DataFrame:
    """Adds the reference's forecasts, which are null where it has none to score."""
    batch = batch.with_columns(forecasts.alias(s.REFERENCE))
    if not forecasts.has_nulls():
        return batch
    return batch.with_columns(s.leave_out(pl.col(s.REFERENCE).is_null(), "not_shared"))


def pair_columns(query: Query, reference: str) -> Step:
    """For models in columns, whose lines a batch holds in the same order.

    That is so from the stacking of models to the end of its run of PerBatch steps.
    """

    def pair(batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        models, lines = query.columns.models, batch.height // len(query.columns.models)
        own = batch.slice(models.index(reference) * lines, lines)
        if any(finding.kind == FAULT for finding in findings):
            # It may have taken a line from some models only. The run will end in that error.
            return with_reference(batch, batch[s.FORECAST])
        return with_reference(batch, pl.concat([_usable_forecasts(own)] * len(models)))

    return PerBatch(pair)


def _usable_forecasts(rows: pl.DataFrame) -> pl.Series:
    if not rows[s.FATE].count():
        return rows[s.FORECAST]
    return rows.select(pl.when(s.IS_SCORED).then(s.FORECAST)).to_series()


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
    scored = s.only_scored(batch)
    problem, hint = (
        "appears twice for one model",
        "Name the columns that identify a row with --id COL.",
    )
    scored = reject(
        scored, repeats(scored[[*ids, s.MODEL]]), findings, problem, hint, keys=query.row_ids
    )
    own = scored.filter(model=reference)
    values = [name for name in (s.ACTUAL, s.FORECAST, s.WEIGHT) if name in batch]
    theirs = gather(own[values], partners(batch[ids], own[ids]))
    if s.WEIGHT in batch:  # or a model could weigh its own worst rows least
        is_other = ~batch[s.WEIGHT].is_close(theirs[s.WEIGHT], rel_tol=1e-6).fill_null(True)
        problem, hint = "has another weight than the reference has", "Give all models the same."
        reject(batch, s.IS_SCORED & is_other, findings, problem, hint, keys=query.row_ids)
    batch = with_reference(batch, theirs[s.FORECAST])
    differs = s.IS_SCORED & (theirs[s.ACTUAL] != batch[s.ACTUAL])
    problem, hint = "has another actual than the reference has", "Check the --id columns."
    return reject(batch, differs, findings, problem, hint, keys=query.row_ids)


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
