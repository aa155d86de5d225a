"""What the page's script needs, within a size that can be mailed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from logerr_cli.rendering.page import label, spell_time
from logerr_cli.rendering.report.words import GLOSSARY
from logerr_cli.rendering.safety import visible
from logerr_cli.rendering.views.columns import header_of
from logerr_cli.spec import names
from logerr_cli.spec.figures import FIGURES
from logerr_cli.spec.results import DRAWN_MODELS, Grouping, Report, Trend
from logerr_cli.spec.rows import TIME

GROUP_VALUES = 630_000  # figures of all groupings together
MOST_HORIZONS = 1000
_OF_GROUPS = ("actual_total", "rmsle", "wape", "volume_bias", "under_share", "near_zero_share")


def page_data(report: Report) -> dict[str, Any]:
    metric, folder = report.metric, report.common_folder
    models = [model.model for model in report.models if model.rows.scored][:DRAWN_MODELS]
    figures = list(dict.fromkeys([metric.name, *_OF_GROUPS, metric.share]))
    is_weighted = bool(report.settings["weight"])
    data = {
        "metric": {"name": metric.name, "mean": metric.mean, "share": metric.share},
        "figures": {
            name: {
                "label": header_of(name, is_weighted).replace("\n", " "),
                "unit": FIGURES[name].unit,
                "meaning": GLOSSARY.get(name, ""),
            }
            for name in (*figures, metric.mean)
        },
        "models": [visible(name.removeprefix(folder)) for name in models],
        "total": _histories(report.total),
        "groupings": _groupings(report, models, figures),
    }
    if report.trend is not None:
        data["trend"] = [_trend(report.trend, model, metric.name) for model in models]
    if report.horizons is not None:
        data["horizons"] = _horizons(report.horizons, models, metric.name)
    if report.periods is not None:
        data["periods"] = _axis(report.periods[TIME]) | {"steps": report.periods["steps"][0]}
    return data


def _numbers(values: pl.Series, digits: int | None = 7) -> list[float | int | None]:
    """Rounded, and without the `.0` of whole numbers, as every character counts."""
    rounded = values.cast(pl.Float64).fill_nan(None)
    rounded = rounded if digits is None else rounded.round_sig_figs(digits)
    numbers = np.array(rounded.to_list(), object)
    whole = ((rounded % 1 == 0) & (rounded.abs() < 1e15)).arg_true()
    numbers[whole.to_numpy()] = rounded[whole].cast(pl.Int64).to_list()
    return list(numbers)


def _axis(times: pl.Series) -> dict[str, Any]:
    is_dated = times.dtype.is_temporal()
    places = times.cast(pl.Datetime("ms")).to_physical() if is_dated else times
    return {"dated": is_dated, "places": places.to_list(), "names": list(map(spell_time, times))}


def _trend(trend: Trend, model: str, metric: str) -> dict[str, Any] | None:
    windows = trend.windows.get(model)
    if windows is None or not windows[metric].count():
        return None
    # Of forecasts that are all exact, none is the worst.
    worst = (windows["is_worst"] & (windows[metric] > 0)).arg_true()
    return _axis(windows[TIME]) | {
        "starts": list(map(spell_time, windows["start"])),
        "values": _numbers(windows[metric]),
        "hasBefore": windows["has_before"].to_list(),
        "worst": worst[0] if len(worst) else None,
    }


def _horizons(horizons: pl.DataFrame, models: Sequence[str], metric: str) -> list[dict[str, Any]]:
    tables = (horizons.filter(model=model) for model in models)
    thinned = (table.gather_every(table.height // MOST_HORIZONS + 1) for table in tables)
    return [
        {"places": _numbers(table["horizon"]), "values": _numbers(table[metric])}
        for table in thinned
    ]


def _histories(grouping: Grouping) -> list[list[list[float | int | None]]]:
    """By group, then the actuals and each model, then period."""
    if grouping.history is None:
        return []
    by_group = grouping.history.transpose(1, 0, 2)
    values = _numbers(pl.Series(by_group.ravel()), 7 if len(by_group) < 100 else 5)
    nested: list[list[list[float | int | None]]] = (
        np.array(values, object).reshape(by_group.shape).tolist()
    )
    return nested


def _groupings(
    report: Report, models: Sequence[str], figures: Sequence[str]
) -> list[dict[str, Any]]:
    """Each takes an equal part of the room that the smaller ones left."""
    made, room = {}, GROUP_VALUES // len(figures)
    by_size = sorted(report.groupings, key=lambda grouping: grouping.keys.height)
    for place, grouping in enumerate(by_size):
        # Fewer models come before fewer groups, so that every group can be found.
        share, groups = room // (len(by_size) - place), grouping.keys.height
        shown = models[: max(1, share // max(1, groups))]
        kept = min(groups, share // len(shown))
        made[grouping.by] = _grouping(grouping, models, shown, figures, kept, report.common_folder)
        room -= kept * len(shown)
    return [made[grouping.by] for grouping in report.groupings]


def _grouping(
    grouping: Grouping,
    models: Sequence[str],
    shown: Sequence[str],
    figures: Sequence[str],
    kept: int,
    folder: str,
) -> dict[str, Any]:
    keys = []
    for name, column in zip(grouping.by, grouping.keys.head(kept), strict=True):
        distinct = column.unique(maintain_order=True)
        texts = [
            visible(label(text).removeprefix(folder if name == names.FILE else ""))
            for text in distinct
        ]
        codes = column.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
        keys.append({"name": visible(name.lstrip(":")), "labels": texts, "codes": codes.to_list()})
    # A small grouping has room for all digits. Rounding twice can change the last one shown.
    digits = {} if kept <= 1000 else dict.fromkeys(figures, 6) | {"actual_total": 12}
    causes = (grouping.causes.get(model) for model in models)
    return {
        "keys": keys,
        "count": grouping.keys.height,
        "searched": min(kept, grouping.searched),
        "figures": [
            {
                name: _numbers(grouping.figures[model][name][:kept], digits.get(name))
                for name in figures
            }
            for model in shown
        ],
        "causes": [
            []
            if own is None
            else own.filter(pl.col("group") < kept)
            .with_columns(pl.col("contribution").round_sig_figs(7))
            .rows()
            for own in causes
        ],
        "histories": _histories(grouping)[:kept],
    }
