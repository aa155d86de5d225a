"""The columns of a sheet, with their headings in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from logerr_cli.rendering.views.columns import header_of
from logerr_cli.spec.figures import FIGURES, Metric, Unit
from logerr_cli.spec.results import ScoreResult
from logerr_cli.spec.rows import MODEL, key

# A sheet has room for longer headings than a terminal.
_HEADINGS = {
    "under_share": "Forecasts too low",
    "over_share": "Forecasts too high",
    "under_error_share": "Error from too low",
    "near_zero_share": "Actuals near zero",
}
USUAL_FIGURES = (
    *("actual_total", "forecast_total", "rmsle", "msle", "wape", "mae", "volume_bias"),
    *_HEADINGS,
    *("n", "coverage"),
)


@dataclass(frozen=True)
class Field:
    name: str  # in the frame
    heading: str
    unit: Unit | None = None  # None for text and times
    has_bars: bool = False
    unit_column: str | None = None  # holds each row's unit, where the rows differ


def figure_fields(result: ScoreResult, names: Iterable[str], bars: str = "") -> list[Field]:
    """The data bars go to the figure `bars`, or else to the metric."""
    is_weighted, bars = bool(result.settings["weight"]), bars or result.metric.name
    headings = {name: _HEADINGS.get(name) or header_of(name, is_weighted) for name in names}
    return [
        Field(name, heading.replace("\n", " "), FIGURES[name].unit, has_bars=name == bars)
        for name, heading in headings.items()
    ]


def label_fields(result: ScoreResult, by: Sequence[str]) -> list[Field]:
    """A model that is alone needs no name."""
    model = [Field(MODEL, "Model")] if len(result.models) > 1 else []
    return [*model, *(Field(key(name), name.lstrip(":")) for name in by)]


def effect_field(name: str, metric: Metric) -> Field:
    """A group's part in a change of the metric."""
    units: dict[str, Unit] = {"msle": "signed", "wape": "change", "mae": "units"}
    return Field(name, f"Effect on {FIGURES[metric.mean].label}", units[metric.mean], has_bars=True)
