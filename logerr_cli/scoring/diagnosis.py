"""Where the error comes from, and whether RMSLE suits the data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from logerr_cli.scoring.formulas import error_and_denominator, figures
from logerr_cli.scoring.groups import Groups
from logerr_cli.scoring.kernel import Floats, error_size
from logerr_cli.scoring.summaries import Summary, Sums, SumsPer, Tables, TopRows
from logerr_cli.scoring.terms import ScoredRows, Terms
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.figures import FIGURES, Metric
from logerr_cli.spec.results import ERROR_BIN, Diagnosis, ModelScore, Note, Suitability
from logerr_cli.spec.tables import Inputs

OFFSETS = (0.01, 0.1, 1.0, 10.0)
_BAND = s.key(names.MAGNITUDE)


def summaries(terms: Terms, labels: Sequence[str], worst: int) -> dict[str, Summary]:
    """`labels` are the columns that help to find one of the `worst` rows again."""
    costly = partial(_costly_rows, terms, [n for n in labels if n != _BAND], worst)
    return {
        "bands": SumsPer((_BAND,), terms.of_figures),
        "offsets": SumsPer((), partial(_at_other_offsets, terms.offset)),
        "worst": TopRows(costly, (pl.col("cost"), -pl.col(s.AT)), worst),
        "errors": SumsPer(("error",), _count, partial(_error_bins, terms.offset)),
    }


def _at_other_offsets(own_offset: float, batch: pl.DataFrame, groups: Groups) -> Sums:
    rows = ScoredRows(batch, groups)
    least = min(rows.actual.min(initial=np.inf), rows.forecast.min(initial=np.inf))
    sums = {"weights": rows.groups.sum(rows.weight)}
    for offset in OFFSETS:  # NaN where a kept negative has no logarithm
        squares = rows.squares(rows.forecast, offset if least > -offset else np.nan)
        sums[str(offset)] = rows.groups.sum(squares)
    return sums | {"zero": rows.groups.sum(rows.squares(np.zeros(len(rows.actual)), own_offset))}


def _log_errors(rows: pl.DataFrame, offset: float) -> Floats:
    actual, forecast = rows[s.ACTUAL].to_numpy(), rows[s.FORECAST].to_numpy()
    with np.errstate(all="ignore"):
        errors = error_size(actual, forecast, offset)
    np.copysign(errors, forecast - actual, out=errors)
    return errors


def _costly_rows(
    terms: Terms, labels: Sequence[str], most: int, batch: pl.DataFrame
) -> pl.DataFrame:
    rows = s.only_scored(batch)
    errors = _log_errors(rows, terms.offset)
    costs = (
        errors**2
        if terms.metric.is_squared
        else (rows[s.FORECAST] - rows[s.ACTUAL]).abs().to_numpy()
    )
    costs = costs * rows[s.WEIGHT].to_numpy() if s.WEIGHT in rows else costs
    is_one_model = rows.height > most and rows[s.MODEL].to_physical().n_unique() == 1
    least = np.partition(costs, -most)[-most] if is_one_model else 0  # saves sorting them all
    rows = rows.select(
        s.MODEL, *labels, s.place(rows), s.ACTUAL, s.FORECAST, log_error=errors, cost=costs
    )
    return rows.filter((costs > 0) & (costs >= least))


def _count(batch: pl.DataFrame, groups: Groups) -> Sums:
    return {"rows": groups.sum(None)}


def _error_bins(offset: float, batch: pl.DataFrame) -> pl.DataFrame:
    """Rounded away from zero, so that only exact rows are in bin 0."""
    rows = s.only_scored(batch)
    errors = pl.Series(_log_errors(rows, offset))
    bins = (errors.abs() / ERROR_BIN).ceil() * errors.sign()
    return rows.select(s.MODEL, error=bins.cast(pl.Int32, strict=False))


def diagnose_models(
    models: Sequence[ModelScore],
    tables: Tables,
    spread_key: Sequence[str],
    inputs: Inputs,
    metric: Metric,
) -> list[ModelScore]:
    """`tables["spread"]` holds the sums of the groups whose concentration is measured."""
    diagnosed, error = [], error_and_denominator(metric)[0]
    for model in models:
        own = {name: table.filter(pl.col(s.MODEL) == model.model) for name, table in tables.items()}
        bands = figures(own["bands"].filter(pl.col("n") > 0), FIGURES, [_BAND]).rename(
            {_BAND: "band"}
        )
        bands = bands.sort(pl.col("band").cast(pl.Enum(names.BANDS)))
        sums = own["offsets"].row(0, named=True)
        places = [inputs.locate(at) for at in own["worst"][s.AT]]
        worst = own["worst"].with_columns(
            file=pl.Series([file.name for file, _ in places], dtype=pl.String),
            line=pl.Series([line for _, line in places], dtype=pl.Int64),
            **{metric.share: pl.col("cost") / own["totals"].select(error.sum()).item()},
        )
        msle, bias = model.overall["msle"], model.overall["log_bias"]
        bias_share = min(bias**2 / msle, 1) if msle else None
        diagnosis = Diagnosis(
            bands=bands.with_columns(row_share=pl.col("n") / pl.col("n").sum()),
            offsets={offset: _root(sums[str(offset)], sums["weights"]) for offset in OFFSETS},
            zero_forecast_rmsle=_root(sums["zero"], sums["weights"]),
            bias_share=bias_share,
            error_is_mostly=None if bias_share is None else "bias" if bias_share > 0.5 else "noise",
            concentration=_concentration(own["spread"], spread_key, error) if spread_key else None,
            worst_rows=worst.drop(s.MODEL, s.AT, "cost"),
            errors=own["errors"].drop(s.MODEL).sort("error"),
        )
        diagnosed.append(replace(model, diagnosis=diagnosis))
    return diagnosed


def _root(square: float, weights: float) -> float | None:
    return math.sqrt(square / weights) if weights and math.isfinite(square) else None


def _concentration(
    sums: pl.DataFrame, keys: Sequence[str], error: pl.Expr
) -> dict[str, object] | None:
    squares = np.sort(sums.filter(pl.col("n") > 0).select(error).to_series().to_numpy())[::-1]
    if not squares.sum():
        return None
    reach = np.searchsorted(np.cumsum(squares) / squares.sum(), [0.5 - 1e-12, 0.8 - 1e-12]) + 1
    by = [name.removeprefix(s.KEY) for name in keys]
    return {
        "by": by,
        "groups": len(squares),
        "half": int(reach[0]),
        "eighty_percent": int(reach[1]),
    }


def suitability(models: Sequence[ModelScore]) -> Suitability | None:
    scored = [(m, m.diagnosis) for m in models if m.diagnosis and m.overall["rmsle"] is not None]
    if not scored:
        return None
    share = max(model.overall["near_zero_share"] for model, _ in scored)
    error = max(model.overall["near_zero_error_share"] or 0 for model, _ in scored)
    wapes = [model.overall["wape"] for model, _ in scored]
    wape_helps = any(wape is not None and wape < 1 for wape in wapes)
    beaten = [
        model.model
        for model, found in scored
        if found.zero_forecast_rmsle is not None
        and found.zero_forecast_rmsle < model.overall["rmsle"]
    ]
    if max(share, error) <= 0.5:
        return Suitability(True, share, error, None, beaten)
    return Suitability(False, share, error, "read wape" if wape_helps else "score totals", beaten)


def on_offsets(models: Sequence[ModelScore]) -> Iterator[Note]:
    orders: dict[tuple[str, ...], float] = {}
    for offset in OFFSETS:
        scores = {
            m.model: m.diagnosis.offsets[offset] for m in models if m.diagnosis and m.rows.scored
        }
        known = {model: score for model, score in scores.items() if score is not None}
        if len(known) == len(scores):
            orders.setdefault(tuple(sorted(known, key=lambda m: float(f"{known[m]:.10g}"))), offset)
    if len(orders) > 1:
        (one, first), (other, second) = list(orders.items())[:2]
        a, b = next((a, b) for a, b in zip(one, other, strict=True) if a != b)
        yield Note(
            "ranking_depends_on_offset",
            f"The models' order depends on the offset: {a} beats {b} at {first:g}, but not at "
            f"{second:g}. Rows near zero decide it, so look at the larger rows too.",
        )
