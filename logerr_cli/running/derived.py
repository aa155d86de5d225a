"""Columns that are computed: calendar periods, the horizon and the magnitude."""

from functools import partial

import numpy as np
import polars as pl

from logerr_cli.planning.routes import FORECAST_TIME, LOCAL_TIME, TARGET_TIME
from logerr_cli.running.steps import PerBatch, Step
from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError
from logerr_cli.spec.labels import as_text, per_distinct
from logerr_cli.spec.rows import ACTUAL
from logerr_cli.spec.spans import Span
from logerr_cli.spec.tables import Field, Fields

_EDGES = np.array([-5e-324, 0, *(float(10**power) for power in range(16))])
_BANDS = pl.Series([*names.BANDS, None], dtype=pl.Enum(names.BANDS))


def derive(fields: Fields, horizon_step: Span | None) -> Step:
    def add(batch: pl.DataFrame, _: object) -> pl.DataFrame:
        return batch.hstack([_column(batch, f, horizon_step).alias(n) for n, f in fields.items()])

    return PerBatch(add)


def _column(frame: pl.DataFrame, wanted: Field, step: Span | None) -> pl.Series:
    if wanted.column == names.MAGNITUDE:
        actual = frame[ACTUAL].to_numpy()
        bands = np.searchsorted(_EDGES, actual) + np.isnan(actual)
        values = _BANDS.gather(bands)
    elif wanted.column == names.HORIZON:
        assert step
        made, target = frame[FORECAST_TIME], frame[TARGET_TIME]
        require_alike(made, target)
        values = step.between(made, target)
    else:
        values = per_distinct(frame[LOCAL_TIME], partial(_period, wanted))
    if wanted.kind in ("label", "text", "key"):
        return values if wanted.kind == "label" else as_text(values)
    if values.dtype not in (pl.Int64, pl.Datetime if wanted.kind == "time" else pl.Int64):
        raise UsageError(f"{wanted.column} cannot serve as a {wanted.kind}.")
    return values.cast(pl.Float64) if wanted.kind == "number" else values


def _period(wanted: Field, times: pl.Series) -> pl.Series:
    if wanted.kind == "time":
        return times.dt.truncate(names.PERIOD_LENGTHS.get(wanted.column, "1d"))
    return times.dt.to_string(names.PERIOD_FORMATS[wanted.column])


def require_alike(cutoffs: pl.Series, times: pl.Series) -> None:
    if cutoffs.dtype != times.dtype:
        raise DataError(
            "One of the time and cutoff columns holds dates and the other step numbers.",
            "Name two that are alike with --time and --cutoff.",
        )
