"""Where the error comes from, and whether RMSLE suits the data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.frames import is_constant
from logerr_cli.batches.grouping import BLOCK, Groups
from logerr_cli.batches.labels import as_text
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.summary import Summary, Sums, Tables, Totals
from logerr_cli.figures import FIGURES
from logerr_cli.results import ERROR_BIN, GRID_BIN, Diagnosis, ModelScore, Note
from logerr_cli.scoring.formulas import SQUARE, figures
from logerr_cli.scoring.kernel import error_size
from logerr_cli.scoring.terms import Measure, Values, only_scored

OFFSETS = (0.01, 0.1, 1.0, 10.0)
_BAND = s.key(names.MAGNITUDE)


def summaries(
    measure: Measure, labels: Sequence[str], worst: int, grid: bool
) -> dict[str, Summary]:
    offset = measure.offset
    return {
        "bands": Totals((_BAND,), measure),
        "offsets": Totals((), _Offsets(offset)),
        "worst": _Worst(offset, tuple(map(s.key, labels)), worst),
        "errors": _Bins(("error",), _count, (), offset),
        **({"grid": _Bins(("x", "y"), _count, (), offset)} if grid else {}),
    }


@dataclass(frozen=True)
class _Offsets:
    offset: float

    def __call__(self, frame: pl.DataFrame, groups: Groups) -> Sums:
        v = Values(frame, groups)
        least = min(v.actual.min(initial=np.inf), v.forecast.min(initial=np.inf))
        sums = {"weights": v.groups.sum(v.weight)}
        for offset in OFFSETS:  # NaN where a kept negative has no logarithm
            sums[str(offset)] = v.groups.sum(
                v.squares(v.forecast, offset if least > -offset else np.nan)
            )
        return sums | {"zero": v.groups.sum(v.squares(np.zeros(len(v.actual)), self.offset))}


def _log_errors(frame: pl.DataFrame, offset: float) -> pl.Series:
    errors = np.empty(frame.height)
    for start in range(0, frame.height, BLOCK):
        actual, forecast = (frame[n].slice(start, BLOCK).to_numpy() for n in (s.ACTUAL, s.FORECAST))
        with np.errstate(all="ignore"):
            size = error_size(actual, forecast, offset)
        np.copysign(size, forecast - actual, out=errors[start : start + BLOCK])
    return pl.Series(errors)


@dataclass(frozen=True)
class _Worst:
    offset: float
    labels: tuple[str, ...]
    most: int

    def of(self, frames: s.Frames) -> pl.DataFrame:
        tables = []
        for frame in map(only_scored, frames):
            errors = _log_errors(frame, self.offset)
            costs = errors**2 * frame[s.WEIGHT] if s.WEIGHT in frame else errors**2
            at = s.place(frame)
            rows = frame.select(
                s.MODEL, *self.labels, at, s.ACTUAL, s.FORECAST, log_error=errors, cost=costs
            )
            if rows.height > self.most and is_constant(frame, s.MODEL):  # no need to sort them all
                rows = rows.filter(costs >= np.partition(costs.to_numpy(), -self.most)[-self.most])
            rows = self.merge([rows.filter(pl.col("cost") > 0)])
            tables.append(rows.with_columns(as_text(rows[label]) for label in self.labels))
        return pl.concat(tables)

    def merge(self, tables: s.Frames) -> pl.DataFrame:
        rows = pl.concat(tables).sort(-pl.col("cost"), s.AT)
        return rows.filter(pl.int_range(pl.len()).over(s.MODEL) < self.most)


def _count(frame: pl.DataFrame, groups: Groups) -> Sums:
    return {"rows": groups.sum(None)}


@dataclass(frozen=True)
class _Bins(Totals):
    """Rows by size of log error, or by the logs of actual (x) and forecast (y)."""

    offset: float = 1.0

    def of(self, frames: s.Frames) -> pl.DataFrame:
        binned = [f.select(s.MODEL, **self._bins(f)) for f in map(only_scored, frames) if f.height]
        empty = {s.MODEL: pl.String, **dict.fromkeys(self.keys, pl.Int32), "rows": pl.Float64}
        return super().of(binned) if binned else pl.DataFrame(schema=empty)

    def _bins(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        if self.keys == ("error",):  # away from zero, so that only exact rows are in bin 0
            errors = _log_errors(frame, self.offset)
            bins = {"error": (errors.abs() / ERROR_BIN).ceil() * errors.sign()}
        else:
            logs = {"x": frame[s.ACTUAL] + self.offset, "y": frame[s.FORECAST] + self.offset}
            bins = {axis: (values.log10() / GRID_BIN).floor() for axis, values in logs.items()}
        return {name: values.cast(pl.Int32, strict=False) for name, values in bins.items()}


def diagnose_models(
    models: Sequence[ModelScore], tables: Tables, spread_key: Sequence[str], ledger: Ledger
) -> list[ModelScore]:
    """`tables["spread"]` holds the sums of the groups whose concentration is measured."""
    diagnosed = []
    for model in models:
        own = {name: table.filter(pl.col(s.MODEL) == model.model) for name, table in tables.items()}
        bands = figures(own["bands"].filter(pl.col("n") > 0), FIGURES, [_BAND]).rename(
            {_BAND: "band"}
        )
        bands = bands.sort(pl.col("band").cast(pl.Enum(names.BANDS)))
        sums = own["offsets"].row(0, named=True)
        places = [ledger.position(at) for at in own["worst"][s.AT]]
        worst = own["worst"].with_columns(
            file=pl.Series([place.file for place, _ in places], dtype=pl.String),
            line=pl.Series([line for _, line in places], dtype=pl.Int64),
            error_share=pl.col("cost") / own["totals"].select(SQUARE.sum()).item(),
        )
        msle, bias = model.overall["msle"], model.overall["log_bias"]
        diagnosis = Diagnosis(
            bands=bands.with_columns(row_share=pl.col("n") / pl.col("n").sum()),
            offsets={offset: _root(sums[str(offset)], sums["weights"]) for offset in OFFSETS},
            zero_forecast_rmsle=_root(sums["zero"], sums["weights"]),
            bias_share=min(bias**2 / msle, 1) if msle else None,
            concentration=_concentration(own["spread"], spread_key) if spread_key else None,
            worst_rows=worst.drop(s.MODEL, s.AT, "cost"),
            errors=own["errors"].drop(s.MODEL).sort("error"),
            grid=own["grid"].drop(s.MODEL) if "grid" in own else None,
        )
        diagnosed.append(replace(model, diagnosis=diagnosis))
    return diagnosed


def _root(square: float, weights: float) -> float | None:
    return math.sqrt(square / weights) if weights and math.isfinite(square) else None


def _concentration(sums: pl.DataFrame, keys: Sequence[str]) -> dict[str, object] | None:
    squares = np.sort(sums.filter(pl.col("n") > 0).select(SQUARE).to_series().to_numpy())[::-1]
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
