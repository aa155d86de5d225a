"""Forecasts that come as samples are scored at their median."""

import polars as pl

from logerr_cli.planning.routes import OTHER
from logerr_cli.reading.batches import FINDING
from logerr_cli.running.partitions import Partitions, by_hash, count_for
from logerr_cli.running.quantiles import SAMPLE, kinds_of
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.findings import FILTERED, Finding
from logerr_cli.spec.query import Query
from logerr_cli.spec.tables import Fields


def median_of_samples(query: Query, fields: Fields, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Rows that differ only in the sample's id and value become one. The rest are filtered."""
    assert query.medians
    ids = {field.column for name, field in query.medians.fields.items() if name != "output_type"}
    columns = [name for name in rows.collect_schema() if name != FINDING]
    values = [name for name in columns if name.startswith(s.FORECAST)]
    of_ids = [name for name in columns if name in fields and fields[name].column in ids]
    identity = [name for name in columns if name in fields and name not in (*values, *of_ids)]
    rest = [name for name in columns if name not in (*identity, *values)]

    def collapse(batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        is_sample = kinds_of(batch)["kind"] == SAMPLE
        medians = (
            batch.filter(is_sample)
            .group_by(identity or pl.lit(0), maintain_order=True)
            .agg(pl.col(values).fill_nan(None).median(), pl.col(rest).first(), pl.len())
        )
        model = (
            pl.col(s.MODEL).fill_null(names.BLANK) if s.MODEL in batch else pl.lit(None, pl.String)
        )
        surplus = (pl.col("len") - 1).sum() * len(query.columns.actuals)
        for name, count in medians.with_columns(model=model).group_by(s.MODEL).agg(surplus).rows():
            findings.append(Finding(FILTERED, count, name))
        medians = medians.select(columns).with_columns(
            pl.lit(None).cast(batch[n].dtype).alias(n) for n in of_ids
        )
        return pl.concat([batch.filter(~is_sample), medians])

    count = count_for(query.inputs.data.rows)
    collapsed = Partitions.of(rows, by_hash(identity, count), count).each(collapse)
    return collapsed if query.inputs.truth else collapsed.drop(f"^{OTHER}.*$")
