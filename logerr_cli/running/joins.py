"""Pairs forecasts with a truth file by key, a partition of keys at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from logerr_cli.planning.routes import OTHER
from logerr_cli.reading.batches import FINDING, without
from logerr_cli.running.matching import are_distinct, gather, partners, repeats, without_partner
from logerr_cli.running.partitions import Partitions, by_hash, combine, count_for
from logerr_cli.spec.findings import Finding, reject, tally
from logerr_cli.spec.query import Query
from logerr_cli.spec.rows import ACTUAL, ACTUAL_AT, AT, MODEL, SOURCE

# Kinds of findings. The last three are also the codes of notes.
MATCHED, NO_TRUTH, NO_FORECAST = "matched", "unmatched_forecasts", "unmatched_truth"
OUTSIDE = "truth_outside_dates"
_REST = "rest"  # a hash of the forecasts' other columns


def join_truth(
    query: Query, keys: Mapping[str, str], truth: pl.LazyFrame, forecasts: pl.LazyFrame
) -> pl.LazyFrame:
    """Each forecast with its actual, and a row for each actual that has no forecast."""
    schema = forecasts.collect_schema()
    if others := [name for name in schema if name.startswith(OTHER)]:
        forecasts = forecasts.with_columns(pl.struct(others).hash().alias(_REST)).drop(others)
    count = count_for(max(view.rows for view in (query.inputs.data, query.inputs.truth) if view))
    dates = [key for key in keys if schema[key] == pl.Datetime and not query.owes_every_date]
    ours, theirs = (Partitions.of(side, by_hash(keys, count), count) for side in (forecasts, truth))
    extents = [pl.col(dates).min().name.prefix("first "), pl.col(dates).max().name.prefix("last ")]
    is_owed, models = pl.lit(True), None
    if dates:
        extent = ours.scan().select(extents).collect()
        for key in dates:
            is_owed &= (
                pl.col(key)
                .is_between(extent.item(0, f"first {key}"), extent.item(0, f"last {key}"))
                .fill_null(True)
            )
    if MODEL in schema:
        named = ours.scan().filter(pl.col(FINDING).is_null()).select(pl.col(MODEL).unique().sort())
        models = named.collect().to_series().to_list()
    return combine([ours, theirs], _Match(keys, is_owed, models, query.owed_by_each_model))


@dataclass(frozen=True)
class _Match:
    keys: Mapping[str, str]  # internal name -> the user's column
    is_owed: pl.Expr  # whether a truth row should have a forecast
    models: list[str | None] | None  # those of a model column
    owed_by_each_model: bool

    def __call__(self, sides: list[pl.DataFrame], findings: list[Finding]) -> pl.DataFrame:
        keys = list(self.keys)
        ours = self._without_repeats(sides[0], findings)
        theirs = self._one_per_key(sides[1], findings).rename({AT: ACTUAL_AT})
        rows = partners(ours[keys], theirs[keys])
        if rows.has_nulls():
            findings += tally(ours.filter(rows.is_null()), NO_TRUTH, self.keys)
        findings.append(Finding(MATCHED, rows.count()))
        paired = ours.hstack(gather(theirs[[c for c in theirs.columns if c not in ours]], rows))

        unforecast = theirs.filter(without_partner(rows, theirs.height))
        if unforecast.height:
            findings += tally(unforecast.filter(~self.is_owed), OUTSIDE, self.keys)
            unforecast = unforecast.filter(self.is_owed)
            findings += tally(unforecast, NO_FORECAST, self.keys)
        gaps = [unforecast] if self.models is None else []
        for model in self.models or ():
            lacking = unforecast
            if self.owed_by_each_model:
                own = rows.filter(ours[MODEL].eq_missing(model))
                lacking = theirs.filter(without_partner(own, theirs.height), self.is_owed)
            gaps.append(lacking.with_columns(pl.lit(model, pl.String).alias(MODEL)))
        return pl.concat([paired, *gaps], how="diagonal")

    def _without_repeats(self, ours: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        identity = [*self.keys, *(name for name in (MODEL, _REST) if name in ours)]
        problem = "has a second forecast, with all else the same"
        hint = "Remove one, or name what tells them apart: --model COL, :file or :folder."
        ours = reject(ours, repeats(ours[identity]), findings, problem, hint, keys=self.keys)
        return without(ours, [_REST]) if _REST in ours else ours

    def _one_per_key(self, theirs: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        """Repeats count once, a blank yields to a value, and a conflict is a fault."""
        if are_distinct(theirs[list(self.keys)]):
            return theirs
        actuals = [name for name in theirs.columns if name.startswith(ACTUAL)]
        values = [name for name in theirs.columns if name != AT and not name.startswith(SOURCE)]
        given = pl.any_horizontal(pl.col(actuals).is_not_nan().fill_null(False))
        theirs = theirs.filter(given | ~given.any().over(list(self.keys)))
        theirs = theirs.unique(values, keep="first", maintain_order=True)
        again = repeats(theirs[list(self.keys)])
        hint = "Remove one, or narrow the pairing with one more --on KEY or a --where."
        return reject(
            theirs, again, findings, "has a second, different actual", hint, keys=self.keys
        )
