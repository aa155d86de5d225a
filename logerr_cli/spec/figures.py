"""Each figure's name, label, unit and direction. `scoring.formulas` holds the arithmetic."""

from dataclasses import dataclass
from typing import Literal

from logerr_cli.spec.errors import UsageError, suggest

Unit = Literal["count", "score", "signed", "share", "change", "ratio", "units"]


@dataclass(frozen=True)
class Figure:
    label: str
    unit: Unit
    # Which end `--sort` puts first: the large values, the small ones, or those far from zero.
    worst: Literal["high", "low", "far"] = "high"

    @property
    def is_percentage(self) -> bool:
        return self.unit in ("share", "change")


FIGURES = {
    "n": Figure("Rows", "count"),
    "msle": Figure("MSLE", "score"),
    "rmsle": Figure("RMSLE", "score"),
    "ratio_error": Figure("Ratio error", "share"),
    "log_bias": Figure("Log bias", "signed", "far"),
    "volume_bias": Figure("Volume bias", "change", "far"),
    "under_share": Figure("Under: rows", "share"),
    "over_share": Figure("Over: rows", "share"),
    "under_error_share": Figure("Under: error", "share"),
    "over_error_share": Figure("Over: error", "share"),
    "under_rmsle": Figure("Under: RMSLE", "score"),
    "over_rmsle": Figure("Over: RMSLE", "score"),
    "under_penalty": Figure("Under penalty", "ratio"),
    "near_zero_share": Figure("Near zero: rows", "share"),
    "near_zero_error_share": Figure("Near zero: error", "share"),
    "both_zero_share": Figure("Both zero: rows", "share"),
    "zero_forecast_error_share": Figure("Zero forecasts: error", "share"),
    "actual_total": Figure("Actual volume", "units"),
    "forecast_total": Figure("Forecast volume", "units"),
    "under_units": Figure("Units under", "units"),
    "over_units": Figure("Units over", "units"),
    "mae": Figure("MAE", "units"),
    "wape": Figure("WAPE", "share"),
    "coverage": Figure("Coverage", "share", "low"),
    "error_share": Figure("Share of error", "share"),
    "miss_share": Figure("Share of miss", "share"),
}
OF_GROUPS = ("error_share", "miss_share")
OVERALL = tuple(name for name in FIGURES if name not in OF_GROUPS)
WINDOW = ("msle", "rmsle", "under_share", "over_share", "under_error_share", "near_zero_share")


@dataclass(frozen=True)
class Metric:
    """A figure that --metric can choose."""

    name: str
    mean: str  # the figure that is a sum of errors over a denominator, so that groups add up to it
    share: str  # a group's part of that sum

    @property
    def label(self) -> str:
        return FIGURES[self.name].label

    @property
    def unit(self) -> Unit:
        return FIGURES[self.name].unit

    @property
    def is_squared(self) -> bool:
        return self.name == "rmsle"

    @property
    def window_figures(self) -> tuple[str, ...]:
        return WINDOW if self.is_squared else (*WINDOW, self.name, "volume_bias")


METRICS = {
    "rmsle": Metric("rmsle", "msle", "error_share"),
    "wape": Metric("wape", "wape", "miss_share"),
    "mae": Metric("mae", "mae", "miss_share"),
}
RMSLE = METRICS["rmsle"]


def figure_name(text: str) -> str:
    name = text.strip().lower().replace("-", "_")
    if name not in FIGURES:
        raise UsageError(f"There is no figure '{text}'.", suggest(text, FIGURES, "figures"))
    return name
