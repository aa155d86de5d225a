"""Pairs forecasts with a truth file by key, a partition of keys at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from logerr_cli.planning.routes import OTHER, VERSION, Routes
from logerr_cli.reading.batches import FINDING, with_findings, without
from logerr_cli.running.case import minds_case, reject_other_case
from logerr_cli.running.editions import Editions
from logerr_cli.running.grains import (
    grains_are_in_doubt,
    require_fitting_period,
    require_like_grains,
)
from logerr_cli.running.matching import gather, partners, without_partner
from logerr_cli.running.partitions import Partitions, by_hash, combine, count_for
from logerr_cli.running.periods import (
    blank_short_sums,
    exact_times,
    leads_within_periods,
    on_partial_periods,
    on_split_weeks,
    owed_step,
    to_periods,
)
from logerr_cli.running.sides import REST, Forecasts, Truth
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.findings import Finding, reject, tally
from logerr_cli.spec.names import is_calendar
from logerr_cli.spec.query import Query
from logerr_cli.spec.rows import ACTUAL_AT, AT, MODEL, WEIGHT
from logerr_cli.spec.spans import numbered_cadence

# Kinds of findings. The last three are also the codes of notes.
MATCHED, NO_TRUTH, NO_FORECAST = "matched", "unmatched_forecasts", "unmatched_truth"
OUTSIDE = "truth_outside_dates"


def join_truth(
    query: Query, routes: Routes, truth: pl.LazyFrame, forecasts: pl.LazyFrame
) -> pl.LazyFrame:
    """Each forecast with its actual, and a row for each actual that has no forecast."""
    assert routes.truth
    keys, pairing, schema = routes.truth.keys, query.columns.pairing, forecasts.collect_schema()
    _require_like_times(routes, schema, truth.collect_schema())
    our_side, their_side = Forecasts(query, routes.data, keys), Truth(query, routes.truth, keys)
    time = list(keys)[pairing.keys.index(pairing.times)] if pairing.times in pairing.keys else None
    if others := [name for name in schema if name.startswith(OTHER)]:
        forecasts = forecasts.with_columns(pl.struct(others).hash().alias(REST)).drop(others)
    if time and pairing.period:
        forecasts, truth = (to_periods(side, time, pairing.period) for side in (forecasts, truth))
    ours, theirs = _partition(our_side, forecasts, their_side, truth)

    dates = {key: ours.distinct(key) for key in keys if schema[key] == pl.Datetime}
    notes, unneeded, step = list[Finding](), list[str](), None
    if time and pairing.period:
        times = exact_times(ours), exact_times(theirs)
        require_fitting_period(query, *times)
        notes += on_split_weeks(routes.data.view, *times, pairing.period)
        step = owed_step(*times, pairing.period) if query.settings.is_gate else None
        unneeded = leads_within_periods(ours)
        for route, side in ((routes.data, ours), (routes.truth, theirs)):
            notes += on_partial_periods(route.view, side, pairing.period, dates[time], unneeded)
    elif time and grains_are_in_doubt(query):
        require_like_grains(query, dates[time], theirs.distinct(time))
    models = None
    if MODEL in schema:
        named = ours.scan().filter(pl.col(FINDING).is_null()).select(pl.col(MODEL).unique().sort())
        models = named.collect().to_series().to_list()
    is_owed = pl.lit(True)
    if not query.owes_every_date:
        is_owed = _within(dates, query.owes_later_dates)
        for key in (key for key in keys if key not in dates):
            is_owed &= _within_numbered_steps(query, keys[key], key, ours)
    editions = Editions.of(query, routes, ours, theirs, time) if time else None
    match = _Match(our_side, their_side, is_owed, models, unneeded, step, editions)
    return with_findings(combine([ours, theirs], match), notes)


def _require_like_times(routes: Routes, ours: pl.Schema, theirs: pl.Schema) -> None:
    assert routes.truth
    for name, field in routes.data.fields.items():
        if field.kind == "time" and ours.get(name) != theirs.get(name, ours.get(name)):
            raise DataError(
                f"Column {quoted(field.column)} holds dates in one of {routes.data.view.name} and "
                f"{routes.truth.view.name}, and step numbers in the other.",
                "Write them alike, or give their spelling with --time-format.",
            )


def _partition(
    our_side: Forecasts, forecasts: pl.LazyFrame, their_side: Truth, truth: pl.LazyFrame
) -> tuple[Partitions, Partitions]:
    query, schema = our_side.query, forecasts.collect_schema()
    our_rows, their_rows = our_side.route.view.rows, their_side.route.view.rows
    # Sales lines shrink to about as many sums as a plan has rows, and then need no files.
    # A gate must see each day that has sales.
    can_shrink = query.sums_truth and VERSION not in their_side.route.fields
    can_shrink &= not (query.settings.is_gate and query.columns.pairing.period)
    if can_shrink and count_for(our_rows) <= 5 and count_for(their_rows) > 1:
        sums = their_side.added_up(truth)
        truth, their_rows = sums.lazy(), sums.height
    # Keys that differ only in letter case must meet, for that to be noticed.
    keys = (
        pl.col(key).str.to_lowercase()
        if schema[key] == pl.String and minds_case(query.settings)
        else key
        for key in our_side.keys
    )
    count = count_for(max(our_rows, their_rows))
    number = by_hash(keys, count)
    return Partitions.of(forecasts, number, count), Partitions.of(truth, number, count)


def _within_numbered_steps(query: Query, column: str, key: str, ours: Partitions) -> pl.Expr:
    """Before the first `ds` lies the training history. Periods such as 202601 count as dates do."""
    if column != "ds" and not is_calendar(column):
        return pl.lit(True)
    steps = ours.distinct(key).cast(pl.Int64, strict=False)
    step = pl.col(key).cast(pl.Int64, strict=False)
    are_periods = bool(numbered_cadence(steps).per_year)
    is_within = step >= pl.lit(steps.min()) if are_periods or column == "ds" else pl.lit(True)
    if are_periods and not query.owes_later_dates:
        is_within &= step <= pl.lit(steps.max())
    return is_within.fill_null(True)


def _within(dates: Mapping[str, pl.Series], is_open_ended: bool) -> pl.Expr:
    """Whether each of these keys lies between its first and its last date."""
    is_within = pl.lit(True)
    for key, own in dates.items():
        is_early_enough = pl.lit(is_open_ended) | (pl.col(key) <= pl.lit(own.max()))
        is_within &= ((pl.col(key) >= pl.lit(own.min())) & is_early_enough).fill_null(True)
    return is_within


@dataclass(frozen=True)
class _Match:
    forecasts: Forecasts
    truth: Truth
    is_owed: pl.Expr  # whether a truth row should have a forecast
    models: list[str | None] | None  # those of a model column
    unneeded: list[str]  # columns of the forecasts
    owed_step: str | None  # each one of a period that has sales must have a forecast
    editions: Editions | None

    def __call__(self, sides: list[pl.DataFrame], findings: list[Finding]) -> pl.DataFrame:
        query, named, keys = self.truth.query, self.truth.keys, list(self.truth.keys)
        ours = without(sides[0], self.unneeded)
        if self.owed_step and query.settings.missing != "zero":
            ours = blank_short_sums(ours, sides[1], keys, self.owed_step)
        ours = self.forecasts.one_per_key(ours, findings)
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
            reject_other_case(unforecast, ours, named, findings)

        if WEIGHT in ours and WEIGHT in theirs:
            their_weights = gather(theirs[[WEIGHT]], rows).to_series()
            differs = ~ours[WEIGHT].is_close(their_weights, rel_tol=1e-6).fill_null(True)
            problem, hint = "has another weight in each file", "Keep that column in one of them."
            reject(ours, differs, findings, problem, hint, keys=named)

        theirs, unforecast = (side.rename({AT: ACTUAL_AT}) for side in (theirs, unforecast))
        paired = ours.hstack(gather(theirs[[c for c in theirs.columns if c not in ours]], rows))
        gaps = [unforecast] if self.models is None else []
        for model in self.models or ():
            lacking = unforecast
            if query.owed_by_each_model:
                own = rows.filter(ours[MODEL].eq_missing(model))
                lacking = theirs.filter(without_partner(own, theirs.height), self.is_owed)
            gaps.append(lacking.with_columns(pl.lit(model, pl.String).alias(MODEL)))
        if self.editions:
            gaps = self.editions.gaps(ours, theirs, keys, gaps)
        return pl.concat([paired, *gaps], how="diagonal")
