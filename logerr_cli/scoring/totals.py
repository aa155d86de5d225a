"""From a table of sums to each model's figures, groups and row counts."""

from collections.abc import Mapping, Sequence

import polars as pl

from logerr_cli.scoring.formulas import figures, with_defaults
from logerr_cli.scoring.summaries import regroup
from logerr_cli.spec.errors import DataError
from logerr_cli.spec.figures import FIGURES, OVERALL, figure_name
from logerr_cli.spec.results import ModelScore, RowCounts
from logerr_cli.spec.rows import LEFT_OUT, MODEL


def pooled(sums: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """One row of sums per model."""
    overall = with_defaults(regroup(sums.drop(keys), [MODEL]))
    if not overall.select(pl.all_horizontal(pl.exclude(MODEL).is_finite()).all()).item():
        raise DataError("The values span too wide a range to be scored.", "Raise --offset.")
    return overall


def without_forecasts(overall: pl.DataFrame) -> list[str]:
    rows = pl.sum_horizontal("n", "merged", *LEFT_OUT)
    return overall.filter(pl.col("no_forecast") == rows)[MODEL].sort().to_list()


def sort_order(sort: str) -> list[pl.Expr]:
    """Ascending in these is worst first. Rounded, so that row order cannot break a tie."""
    if sort.strip().lower() == "key":
        return []
    name = figure_name(sort)
    value = pl.col(name).cast(pl.Float64).round_sig_figs(11)
    return [{"high": -value, "low": value, "far": -value.abs()}[FIGURES[name].worst]]


def score_models(
    sums: pl.DataFrame,
    keys: Sequence[str],
    models: Sequence[str],
    filtered: Mapping[str | None, int],
    sort: str = "error_share",
) -> list[ModelScore]:
    overall = pooled(sums, keys)
    counts = overall.rows_by_key(MODEL, named=True, unique=True)
    values = figures(overall, OVERALL, [MODEL]).rows_by_key(MODEL, named=True, unique=True)
    groups: dict[str, pl.DataFrame] = {}
    if keys:
        # Keys that are numbers go in the order of numbers.
        by_key = [e for k in keys for e in (pl.col(k).cast(pl.Float64, strict=False), pl.col(k))]
        parts = (
            {(overall[MODEL][0],): sums}
            if overall.height == 1
            else sums.partition_by(MODEL, as_dict=True)
        )
        for (model,), part in parts.items():
            order = figures(part, [figure_name(sort)] if sort_order(sort) else [], [MODEL, *keys])
            places = order.with_row_index("row").sort(*sort_order(sort), *by_key, nulls_last=True)[
                "row"
            ]
            groups[model] = figures(part[places], FIGURES, keys)
    scores = []
    for model in models:
        own, mine = counts[model], groups.get(model)
        unscored = {reason: int(own[reason]) for reason in LEFT_OUT}
        scored, left = int(own["n"] + own["merged"]), filtered.get(None, 0) + filtered.get(model, 0)
        read = scored + left + sum(unscored.values())
        rows = RowCounts(read, scored, left, **unscored, clipped=int(own["clipped"]))
        macro = None if mine is None else mine.select("msle", "rmsle").mean().row(0, named=True)
        scores.append(ModelScore(model, rows, values[model], macro, mine))
    return scores
