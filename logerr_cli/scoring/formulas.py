"""Each figure as a formula over the sums of `terms`."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from polars import col

from logerr_cli.scoring.terms import ACCOUNTS
from logerr_cli.spec.figures import Metric
from logerr_cli.spec.rows import MODEL

SQUARE = col("under_square") + col("over_square")
SCORED = col("n") + col("merged")  # original rows, before any --sum-by
_MSLE = SQUARE / col("weights")
MISSED_UNITS = col("under_units") + col("over_units")
_VOLUME = col("actual_total").clip(0)  # returns that outweigh the sales leave none to divide by

FORMULAS = {
    "n": col("n"),
    "msle": _MSLE,
    "rmsle": _MSLE.sqrt(),
    # exp(x) - 1, which keeps the digits of a small x.
    "ratio_error": 2 * (_MSLE.sqrt() / 2).sinh() * (_MSLE.sqrt() / 2).exp(),
    "log_bias": (col("over_log") - col("under_log")) / col("weights"),
    "volume_bias": (col("over_units") - col("under_units")) / _VOLUME,
    "under_share": col("under_n") / col("n"),
    "over_share": col("over_n") / col("n"),
    "under_error_share": col("under_square") / SQUARE,
    "over_error_share": col("over_square") / SQUARE,
    "under_rmsle": (col("under_square") / col("under_weights")).sqrt(),
    "over_rmsle": (col("over_square") / col("over_weights")).sqrt(),
    "under_penalty": col("under_square") / col("mirror_square"),
    "near_zero_share": col("near_n") / col("n"),
    "near_zero_error_share": col("near_square") / SQUARE,
    "both_zero_share": col("both_zero_n") / col("n"),
    "zero_forecast_error_share": col("zero_square") / SQUARE,
    "actual_total": col("actual_total"),
    "forecast_total": col("forecast_total"),
    "under_units": col("under_units"),
    "over_units": col("over_units"),
    "mae": MISSED_UNITS / col("weights"),
    "wape": MISSED_UNITS / _VOLUME,
    "coverage": SCORED / (SCORED + col("uncovered")),
    "error_share": SQUARE / SQUARE.sum().over(MODEL),
    "miss_share": MISSED_UNITS / MISSED_UNITS.sum().over(MODEL),
}


def error_and_denominator(metric: Metric) -> tuple[pl.Expr, pl.Expr]:
    """The two sums whose ratio is the metric's mean."""
    error = SQUARE if metric.is_squared else MISSED_UNITS
    return error, col("actual_total" if metric.name == "wape" else "weights")


def finite(value: pl.Expr) -> pl.Expr:
    """A zero denominator gives null."""
    return pl.when(value.is_finite()).then(value)


def with_defaults(sums: pl.DataFrame) -> pl.DataFrame:
    """Add the sums that unweighted, clean rows do without."""
    defaults = {f"{side}weights": col(f"{side}n") for side in ("", "under_", "over_")}
    defaults |= dict.fromkeys(ACCOUNTS, pl.lit(0.0))
    return sums.with_columns(
        **{name: value for name, value in defaults.items() if name not in sums}
    )


def figures(sums: pl.DataFrame, names: Iterable[str], keep: Iterable[str] = ()) -> pl.DataFrame:
    table = with_defaults(sums).select(*keep, **{name: FORMULAS[name] for name in names})
    odd = [n for n in names if not np.isfinite(table[n].to_numpy()).all()]
    table = table.with_columns(finite(col(name)).alias(name) for name in odd)
    return table.cast({"n": pl.Int64}) if "n" in table else table
