"""Pairs forecasts with a truth file by key, a partition of keys at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from logerr_cli.planning.routes import APART, LEAD, OTHER, VERSION, Routes
from logerr_cli.reading.batches import FINDING, each_batch, with_findings, without
from logerr_cli.running.case import minds_case, reject_other_case
from logerr_cli.running.grains import on_partial_periods, require_like_grains
from logerr_cli.running.matching import gather, partners, without_partner
from logerr_cli.running.partitions import Partitions, by_hash, combine, count_for
from logerr_cli.running.sides import FIRST, LAST, REST, Forecasts, Truth
from logerr_cli.spec import names
from logerr_cli.spec.findings import Finding, tally
from logerr_cli.spec.query import Query
from logerr_cli.spec.rows import ACTUAL_AT, AT, MODEL

# Kinds of findings. The last three are also the codes of notes.
MATCHED, NO_TRUTH, NO_FORECAST = "matched", "unmatched_forecasts", "unmatched_truth"
OUTSIDE = "truth_outside_dates"


def join_truth(
    query: Query, routes: Routes, truth: pl.LazyFrame, forecasts: pl.LazyFrame
) -> pl.LazyFrame:
    """Each forecast with its actual, and a row for each actual that has no forecast."""
    assert routes.truth
    keys, pairing, schema = routes.truth.keys, query.columns.pairing, forecasts.collect_schema()
    sides = Forecasts(query, routes.data, keys), Truth(query, routes.truth, keys)
    time = list(keys)[pairing.keys.index(pairing.times)] if pairing.times in pairing.keys else None
    if others := [name for name in schema if name.startswith(OTHER)]:
        forecasts = forecasts.with_columns(pl.struct(others).hash().alias(REST)).drop(others)
    if time and pairing.period:
        periods = (
            pl.col(time).alias(FIRST),
            pl.col(time).dt.truncate(names.PERIOD_LENGTHS[pairing.period]),
        )
        forecasts, truth = forecasts.with_columns(periods), truth.with_columns(periods)
    count = count_for(max(routes.data.view.rows, routes.truth.view.rows))
    if query.sums_truth and count > 1 and VERSION not in routes.truth.fields:
        truth = each_batch(truth, sides[1].add_up)
    # Keys that differ only in letter case must meet, for that to be noticed.
    folded = [key for key in keys if schema[key] == pl.String and minds_case(query.settings)]
    number = by_hash(
        (pl.col(key).str.to_lowercase() if key in folded else key for key in keys), count
    )
    ours, theirs = (Partitions.of(side, number, count) for side in (forecasts, truth))

    notes, unneeded = list[Finding](), list[str]()
    if time and pairing.period:
        unneeded = _leads_within_periods(ours)
        notes += _on_periods(query, time, ours, theirs, unneeded)
    elif time and (
        pairing.were_found
        or query.columns.sum_by
        or routes.data.view.melt
        or routes.truth.view.melt
    ):
        require_like_grains(query, ours.distinct(time), theirs.distinct(time))
    models = None
    if MODEL in schema:
        named = ours.scan().filter(pl.col(FINDING).is_null()).select(pl.col(MODEL).unique().sort())
        models = named.collect().to_series().to_list()
    is_owed = pl.lit(True) if query.owes_every_date else _within_dates(keys, ours)
    match = _Match(*sides, is_owed, models, unneeded)
    return with_findings(combine([ours, theirs], match), notes)


def _within_dates(keys: Mapping[str, str], forecasts: Partitions) -> pl.Expr:
    """Whether a row lies between the first and the last date that was forecast."""
    dates, is_within = [key for key in keys if forecasts.schema[key] == pl.Datetime], pl.lit(True)
    extents = [pl.col(dates).min().name.prefix("first "), pl.col(dates).max().name.prefix("last ")]
    extent = forecasts.scan().select(extents).collect() if dates else pl.DataFrame()
    for key in dates:
        first, last = extent.item(0, f"first {key}"), extent.item(0, f"last {key}")
        is_within &= pl.col(key).is_between(first, last).fill_null(True)
    return is_within


def _leads_within_periods(forecasts: Partitions) -> list[str]:
    """Horizons that only count the days of one forecast, so that sums go across them."""
    leads = [name for name in forecasts.schema if name.startswith(LEAD)]
    rows = forecasts.scan().filter(pl.col(FINDING).is_null())
    return [
        lead
        for lead in leads
        if not rows.select(FIRST, lead).unique().collect()[FIRST].is_duplicated().any()
    ]


def _on_periods(
    query: Query, time: str, ours: Partitions, theirs: Partitions, unneeded: list[str]
) -> Iterator[Finding]:
    period, periods = query.columns.pairing.period, ours.distinct(time).drop_nulls().sort()
    assert period and query.inputs.truth
    for view, side in (
        ((query.inputs.data, ours), (query.inputs.truth, theirs)) if len(periods) else ()
    ):
        runs = [n for n in side.schema if (n.startswith(APART) or n == MODEL) and n not in unneeded]
        edges = pl.col(FIRST, *([LAST] if LAST in side.schema else []))
        rows = side.scan().select(*runs, edges.dt.truncate("1h" if period == ":day" else "1d"))
        seen = rows.unique().collect().unpivot(index=runs)
        extents = seen.group_by(runs or pl.lit(0)).agg(first=pl.min("value"), last=pl.max("value"))
        scored = periods[0], periods[-1]
        yield from on_partial_periods(
            view, period, seen["value"].unique(), extents[["first", "last"]], scored
        )


@dataclass(frozen=True)
class _Match:
    forecasts: Forecasts
    truth: Truth
    is_owed: pl.Expr  # whether a truth row should have a forecast
    models: list[str | None] | None  # those of a model column
    unneeded: list[str]  # columns of the forecasts

    def __call__(self, sides: list[pl.DataFrame], findings: list[Finding]) -> pl.DataFrame:
        query, named, keys = self.truth.query, self.truth.keys, list(self.truth.keys)
        ours = self.forecasts.one_per_key(without(sides[0], self.unneeded), findings)
        theirs = self.truth.one_per_key(sides[1], findings)
        rows = partners(ours[keys], theirs[keys])
        findings.append(Finding(MATCHED, rows.count()))
        unpaired = ours.filter(rows.is_null()) if rows.has_nulls() else ours.clear()
        findings += tally(unpaired, NO_TRUTH, named)
        unforecast = theirs.filter(without_partner(rows, theirs.height))
        if unforecast.height:
            findings += tally(unforecast.filter(~self.is_owed), OUTSIDE, named)
            unforecast = unforecast.filter(self.is_owed)
            findings += tally(unforecast, NO_FORECAST, named)
        if minds_case(query.settings):
            reject_other_case(unpaired, theirs, named, findings)
            reject_other_case(
                unforecast,
                ours.filter(rows.is_not_null()) if unforecast.height else ours,
                named,
                findings,
            )

        theirs, unforecast = (side.rename({AT: ACTUAL_AT}) for side in (theirs, unforecast))
        paired = ours.hstack(gather(theirs[[c for c in theirs.columns if c not in ours]], rows))
        gaps = [unforecast] if self.models is None else []
        for model in self.models or ():
            lacking = unforecast
            if query.owed_by_each_model:
                own = rows.filter(ours[MODEL].eq_missing(model))
                lacking = theirs.filter(without_partner(own, theirs.height), self.is_owed)
            gaps.append(lacking.with_columns(pl.lit(model, pl.String).alias(MODEL)))
        return pl.concat([paired, *gaps], how="diagonal")
