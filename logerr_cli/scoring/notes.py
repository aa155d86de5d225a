"""Plain sentences on what the figures hide."""

from collections.abc import Iterator, Sequence
from math import isclose

import polars as pl

from logerr_cli.spec.errors import listed
from logerr_cli.spec.results import ModelScore, Note
from logerr_cli.spec.rows import MODEL, TIME
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.spans import DAY, cadence


def on_figures(models: Sequence[ModelScore], settings: Settings) -> Iterator[Note]:
    share = max(model.overall["near_zero_share"] or 0 for model in models)
    if share > 0.5:
        threshold, offset = settings.near_zero_threshold, settings.offset
        fact = f"{share:.0%} of actuals are {threshold:g} or less"
        fact += f", where the +{offset:g} offset dominates." if 0 < threshold <= offset else "."
        wapes = [wape for model in models if (wape := model.overall["wape"]) is not None]
        advice = "Read MAE and WAPE beside RMSLE."
        if not wapes:
            advice = "There is no volume to measure against, so read MAE."
        elif min(wapes) >= 1:
            advice = (
                f"WAPE is no help either: at {min(wapes):.0%}{' at best' * (len(wapes) > 1)} it "
                "is no better than forecasting zero. Score weekly or regional totals with --sum-by."
            )
        yield Note("mostly_near_zero", f"{fact} {advice}")
    for model in models:
        if model.overall["n"] >= 20 and model.overall["wape"] == 0:
            message = f"{model.model} equals the actual in every row."
            yield Note("exact_match", f"{message} Check that the actuals did not leak into it.")
    shares = {m.model: m.overall["zero_forecast_error_share"] or 0 for m in models}
    if heavy := {model: share for model, share in shares.items() if share > 0.25}:
        part = listed(
            f"{s:.0%} of the error" + f" of {m}" * (len(models) > 1) for m, s in heavy.items()
        )
        message = f"Forecasts of zero against a positive actual carry {part}."
        yield Note("zero_forecasts", f"{message} Check whether zero stands for no forecast.")


def on_rows(models: Sequence[ModelScore], lines: Sequence[float]) -> Iterator[Note]:
    """`lines` differ between forecast columns that left out different rows."""
    first = models[0].overall
    if len(set(lines)) > 1 or any(
        model.overall["n"] != first["n"]
        or not isclose(model.overall["actual_total"], first["actual_total"], rel_tol=1e-9)
        for model in models
    ):
        yield Note(
            "unequal_rows",
            "The models were scored on different rows, so their figures are not comparable. "
            "`logerr compare` uses the rows that they share.",
        )


def on_horizons(leads: pl.DataFrame) -> Iterator[Note]:
    """`leads` holds, per model and time, the summed distance from the cutoff."""
    mean = pl.col("lead") / pl.col("n")
    spread = leads.filter(pl.col("n") > 0).group_by(MODEL).agg(mean.max() - mean.min())["lead"]
    step = cadence(leads[TIME])
    # Months differ in length by a tenth, which is no change of mix.
    if (spread > 0.15 * step.size * (31 * DAY if step.unit == "mo" else 1)).any():
        yield Note(
            "horizon_mix",
            "The mix of horizons changes from step to step, and far horizons score worse: that is "
            "not slippage. Hold it still with --by :horizon or --where ':horizon = 1'.",
        )
