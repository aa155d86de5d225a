"""The columns that tables of figures share."""

from collections.abc import Mapping, Sequence
from typing import Any

from logerr_cli.rendering.page import Column, Figures, Table, direction, figure, label, quantities
from logerr_cli.spec.figures import FIGURES, Metric
from logerr_cli.spec.results import ModelScore, ScoreResult
from logerr_cli.spec.rows import key

Row = Mapping[str, Any]  # figures by name
_HEADERS = {
    "actual_total": "Actual",
    "forecast_total": "Forecast",
    "volume_bias": "Bias",
    "under_share": "Under",
    "over_share": "Over",
    "near_zero_share": "Near 0",
    "under_error_share": "Under error",
    "over_error_share": "Over error",
    "near_zero_error_share": "Near 0 error",
}


def header_of(name: str, is_weighted: bool = False) -> str:
    header = _HEADERS.get(name, FIGURES[name].label)
    return f"Weighted\n{header.lower()}" if is_weighted and name.endswith("_total") else header


def column_of(name: str, rows: Sequence[Row], spare: int = 0, is_weighted: bool = False) -> Column:
    values = [row[name] for row in rows]
    tones = list(map(direction, values)) if name.endswith("_bias") else []
    is_units = FIGURES[name].unit == "units"
    cells = quantities(values) if is_units else [figure(name, value) for value in values]
    return Column(header_of(name, is_weighted), cells, spare=spare, tones=tones)


def columns_of(result: ScoreResult, rows: Sequence[Row], spares: Mapping[str, int]) -> list[Column]:
    """`spares` names the figures in order. The metric is always among them, and never spare."""
    spares = {**spares, result.metric.name: 0}
    if any((row.get("near_zero_share") or 0) > 0.5 for row in rows[-1:]):
        spares.pop("ratio_error", None)  # it would be a ratio of offsets
    is_weighted = bool(result.settings["weight"])
    return [column_of(name, rows, spare, is_weighted) for name, spare in spares.items()]


def key_columns(by: Sequence[str], rows: Sequence[Row], total: str | None = None) -> list[Column]:
    """`total` labels one more row."""
    columns = [[label(row[key(name)]) for row in rows] for name in by]
    for place, cells in enumerate(columns if total else ()):
        cells.append("" if place else str(total))
    return [Column(name, cells, "label") for name, cells in zip(by, columns, strict=True)]


def model_column(models: Sequence[ModelScore]) -> list[Column]:
    """A model that is alone needs no name."""
    return [Column("Model", [model.model for model in models], "label")] * (len(models) > 1)


def bars_for(values: Sequence[float | None]) -> list[float | None]:
    """Lengths, with the longest at 1."""
    longest = max((abs(value or 0) for value in values), default=0)
    return [abs(value) / longest if value else None for value in values]


def headline(
    result: ScoreResult, figures: Row, macro: float | None = None, in_full: bool = True
) -> Figures:
    """`in_full` adds the asymmetry and the share near zero, for a page without their table."""
    spares = {"rmsle": 0, "msle": 0, "wape": 0, "volume_bias": int(in_full), "mae": 1}
    if in_full:
        spares |= {"under_error_share": 0, "near_zero_share": 0}
    spares |= {"ratio_error": 2}
    columns = columns_of(result, [figures], _metric_first(result.metric, spares))
    if macro is not None:
        columns.append(Column("Macro RMSLE", [figure("rmsle", macro)], spare=3))
    return Figures(columns)


def _metric_first(metric: Metric, spares: dict[str, int]) -> dict[str, int]:
    return {metric.name: 0} | spares


def model_columns(result: ScoreResult, models: Sequence[ModelScore]) -> list[Column]:
    """A row for each model."""
    spares = {"rmsle": 0, "msle": 0, "wape": 0, "mae": 3, "volume_bias": 0, "under_share": 1}
    spares |= {
        "under_error_share": 0,
        "near_zero_share": 0,
        "ratio_error": 4,
        "forecast_total": 3,
        "n": 3,
    }
    return columns_of(
        result, [model.overall for model in models], _metric_first(result.metric, spares)
    )


def ranked(result: ScoreResult) -> list[ModelScore]:
    """Best first."""
    name = result.metric.name
    return sorted(result.models, key=lambda m: (m.overall[name] is None, m.overall[name] or 0))


def overview(result: ScoreResult) -> Figures | Table:
    """The figures of all rows, in as little room as they can take."""
    if len(result.models) == 1:
        return headline(result, result.models[0].overall)
    models = ranked(result)
    return Table([*model_column(models), *model_columns(result, models)])
