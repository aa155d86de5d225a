"""Looks ahead in a file of quantiles or samples, for the rows that are to be scored."""

from collections import Counter
from dataclasses import replace
from functools import partial

import polars as pl

from logerr_cli.planning.columns import named_by_options
from logerr_cli.planning.layouts.hub import is_hub
from logerr_cli.planning.routes import Route, Routes
from logerr_cli.reading.batches import FINDING
from logerr_cli.running import quantiles, tables
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError, counted, listed
from logerr_cli.spec.query import Medians, Query
from logerr_cli.spec.tables import FRACTIONAL, Field


def with_medians(query: Query) -> Query:
    columns = query.inputs.data.columns
    usual = {quantiles.LEVEL: names.QUANTILE, quantiles.OUTPUT_TYPE: names.OUTPUT_TYPE}
    fields = {
        name: Field(column, "label", optional=True)
        for name, spellings in usual.items()
        for column in names.conventional(spellings, columns)[:1]
    }
    if quantiles.LEVEL not in fields and names.conventional(["output_type"], columns):
        fields[quantiles.LEVEL] = fields[quantiles.OUTPUT_TYPE]
    if quantiles.LEVEL not in fields:
        return query
    route = Routes(query).data
    route.fields = {
        n: f for n, f in route.fields.items() if n in (*route.conditions, s.MODEL)
    } | fields
    counts: dict[str, Counter[str]] = {}
    for batch in tables.batches(route):
        for model, kind, rows in quantiles.kinds_of(batch).group_by(pl.all()).len().iter_rows():
            counts.setdefault(model, Counter())[kind] += rows
    if medians := quantiles.choose_medians(counts, fields, query.inputs.data.name):
        if query.settings.is_gate and not medians.gaps:
            medians = replace(medians, gaps=_without_centre(query, route, medians))
        return replace(query, medians=medians).noting("median", quantiles.describe(medians))
    return query


def _without_centre(query: Query, route: Route, medians: Medians) -> str:
    """Counts the forecasts that have rows of other kinds only, which equal counts can hide."""
    data, columns = query.inputs.data, query.columns
    skipped = {*columns.actuals, *columns.forecasts, *(f.column for f in medians.fields.values())}
    skipped.update(names.conventional(names.SAMPLE, data.columns))
    labels = {
        f"label:{number}": Field(column, "text", optional=True)
        for number, column in enumerate(data.columns)
        if not (column in skipped or data.is_incidental(column))
        and data.kind(column) not in (*FRACTIONAL, "nested")
    }
    if not labels:
        return ""
    forecasts, rows = list[pl.DataFrame](), 0
    for batch in tables.batches(replace(route, fields=route.fields | labels)):
        batch = batch.filter(~quantiles.kinds_of(batch)["kind"].is_in(quantiles.PROBABILITIES))
        marks = {
            "id": batch[list(labels)].hash_rows(),
            "has_centre": quantiles.is_median(medians, batch),
        }
        forecasts.append(pl.DataFrame(marks).unique())
        rows += batch.height
    has_centre = pl.concat(forecasts).group_by("id").agg(pl.any("has_centre"))["has_centre"]
    # If no two rows are alike, some column numbers them, and they cannot be matched.
    if has_centre.all() or len(has_centre) == rows:
        return ""
    return (
        f"{counted(int((~has_centre).sum()), 'forecast')} had only rows of another kind or level."
    )


def with_samples(query: Query) -> Query:
    """A sample_id may also number the rows. Then rows that look alike have other actuals."""
    data, columns = query.inputs.data, query.columns
    ids = names.conventional(names.SAMPLE, data.columns)
    parts = {
        *map(names.fold, named_by_options(query.settings)),
        *map(names.fold, dict(columns.pairing.keys)),
    }
    if query.medians or not ids or names.fold(ids[0]) in parts:
        return query
    chains = [c for c in names.conventional(["chain"], data.columns) if names.fold(c) not in parts]
    ids += chains if names.slug(ids[0]) == "draw" else []  # as PyMC numbers its samples
    others = [
        c
        for c in data.columns
        if c not in (*ids, *columns.forecasts, *columns.actuals)
        and not data.is_incidental(c)
        and data.kind(c) != "nested"
    ]
    fields = {
        f"other:{i}": Field(column, "label", optional=True) for i, column in enumerate(others)
    }
    rows = tables.read(
        Route(
            data,
            fields
            | ({} if query.inputs.truth else {s.ACTUAL: Field(columns.actuals[0], "number")}),
        )
    )
    rows = rows.filter(pl.col(FINDING).is_null())
    actuals = pl.lit(1) if query.inputs.truth else pl.col(s.ACTUAL).n_unique()
    alike = rows.group_by(pl.struct(list(fields)).hash() if fields else pl.lit(0)).agg(
        pl.len(), actuals=actuals
    )
    most = alike.select(pl.max("len", "actuals")).collect()
    if (most["len"].item() or 0) < 2 or most["actuals"].item() > 1:
        return query
    numbering = zip((quantiles.SAMPLE, "chain"), (ids[0], *chains), strict=False)
    fields = {name: Field(c, "label", optional=True) for name, c in numbering if c in ids}
    medians = Medians(fields, {"": quantiles.SAMPLE}, "")
    return replace(query, medians=medians).noting("median", quantiles.describe(medians))


def require_one_target(query: Query) -> None:
    """A hub's truth file may hold one target and not say which."""
    data, truth = query.inputs.data, query.inputs.truth
    column = data.spelling("target")
    named = map(names.fold, [*named_by_options(query.settings), *dict(query.columns.pairing.keys)])
    if not (truth and column and query.medians and is_hub(data)) or names.fold(column) in named:
        return
    route, keys = Routes(query).data, [f"on:{i}" for i in range(len(query.columns.pairing.keys))]
    route.fields["target"] = Field(column, "text")
    rows = tables.read(route, None, [partial(quantiles.is_median, query.medians)]).drop_nulls(
        [*keys, "target"]
    )
    targets = sorted(rows.select(pl.col("target").unique()).collect().to_series())
    if (
        len({target.lstrip("-0123456789 ") for target in targets}) > 1
    ):  # `1 wk ahead` and `2 wk ahead`
        raise DataError(
            f"{data.name} forecasts several targets, and {truth.name} does not say which it "
            f"holds: {listed(targets)}.",
            f"Choose with --where '{column} in A,B'.",
        )
