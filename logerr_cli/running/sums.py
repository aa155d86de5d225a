"""`--sum-by`: rows added up per key, to be scored as one."""

from functools import partial

import polars as pl

from logerr_cli.reading.batches import with_findings
from logerr_cli.running.case import on_case
from logerr_cli.running.partitions import Partitions, by_hash, count_for
from logerr_cli.running.steps import PerBatch, Step
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.findings import Finding, reject
from logerr_cli.spec.query import Query

# How the other columns of a sum's rows become one value.
_MERGES = {
    **dict.fromkeys((s.ACTUAL, s.FORECAST, s.REFERENCE, s.COUNT), pl.Expr.sum),
    **dict.fromkeys((s.AT, s.ACTUAL_AT, s.CUTOFF), pl.Expr.min),
    **dict.fromkeys((s.SOURCE + s.ACTUAL, s.SOURCE + s.FORECAST), pl.Expr.first),
    s.HAS_FORECAST: pl.Expr.any,
}


def _keys(query: Query) -> list[str]:
    """What a sum's rows have in common, beside their model and cutoff."""
    columns = query.columns
    by = [column for column in columns.by if column != names.MAGNITUDE]  # that of the sum
    keys = [*map(s.key, (*columns.sum_by, *by)), *([s.TIME] if query.time else [])]
    return [key for key in dict.fromkeys(keys) if key not in _origins(query)]


def _origins(query: Query) -> list[str]:
    """What says when a forecast was made: its cutoff, snapshot or lag."""
    return list(map(s.key, query.columns.apart))


def _add_up(query: Query, batch: pl.DataFrame, _: object = None) -> pl.DataFrame:
    """Rows that are left out stay apart by reason. So do two weights, which are refused later."""
    if s.COUNT not in batch:
        batch = batch.with_columns(pl.lit(1.0).alias(s.COUNT))
    apart = [s.MODEL, *_keys(query), *_origins(query), s.FATE, *([s.WEIGHT] * (s.WEIGHT in batch))]
    merges = [merge(pl.col(name)) for name, merge in _MERGES.items() if name in batch]
    sums = batch.group_by(apart, maintain_order=True).agg(merges)
    return sums.with_columns(pl.when(pl.col(s.FATE).ne_missing("missing_actual")).then(s.ACTUAL))


def sum_within_batches(query: Query) -> Step:
    return PerBatch(partial(_add_up, query))


def sum_across_batches(query: Query, rows: pl.LazyFrame) -> pl.LazyFrame:
    count = count_for(query.rows // 4)  # most rows were merged within their batches
    partitions = Partitions.of(rows, by_hash(_keys(query), count), count)
    texts = {c: s.key(c) for c in query.columns.sum_by if query.inputs.kind(c) == "text"}
    notes = on_case({c: partitions.distinct(key) for c, key in texts.items()}, query.settings)
    return with_findings(partitions.each(partial(_finish, query)), notes)


def _finish(query: Query, batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
    if _origins(query) and batch[s.AT].has_nulls():
        batch = _adopt_cutoffs(query, batch, findings)
    batch = _add_up(query, batch)
    if s.WEIGHT not in batch:
        return batch
    identity = pl.struct(s.MODEL, *_keys(query), *_origins(query), s.FATE)
    problem = "is not the weight of the other rows in its sum"
    hint = "Add the column that the weights follow to --sum-by, or leave out --weight."
    again = s.IS_SCORED & ~identity.is_first_distinct()
    return reject(
        batch.sort(s.AT, maintain_order=True), again, findings, problem, hint, value=s.WEIGHT
    )


def _adopt_cutoffs(query: Query, batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
    """Truth rows that were given a forecast of zero have no cutoff: they take their sum's."""
    origins, others = _origins(query), [s.MODEL, *_keys(query)]
    orphan = pl.col(s.AT).is_null() & pl.all_horizontal(pl.col(origins).is_null()) & s.IS_SCORED
    torn = orphan & pl.any_horizontal(pl.col(origins).drop_nulls().n_unique().over(others) > 1)
    problem = "this actual has no forecast, and its sum was forecast from several cutoffs"
    batch = reject(
        batch, torn, findings, problem, "Choose one cutoff with --where, or use --missing skip."
    )
    return batch.with_columns(
        pl.when(orphan).then(pl.col(name).max().over(others)).otherwise(name).alias(name)
        for name in (*origins, s.CUTOFF)
        if name in batch
    )
