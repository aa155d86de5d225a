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

GROUP_VALUES = 560_000  # figures of all groupings together


def page_data(report: Report) -> dict[str, Any]:
    metric, folder = report.metric, report.common_folder
    models = [model.model for model in report.models if model.rows.scored][:DRAWN_MODELS]
    figures = list(
        dict.fromkeys(
            [
                metric.name,
                "actual_total",
                "rmsle",
                "wape",
                "volume_bias",
                "under_share",
                "near_zero_share",
                metric.share,
            ]
        )
    )
    groupings, room = {}, GROUP_VALUES // len(figures)
    by_size = sorted(report.groupings, key=lambda grouping: grouping.keys.height)
    for place, grouping in enumerate(by_size):
        # Fewer models come before fewer groups, so that every group can be found.
        share, groups = room // (len(by_size) - place), grouping.keys.height
        shown = models[: max(2, share // max(1, groups))]
        kept = min(groups, share // len(shown))
        groupings[grouping.by] = _grouping(grouping, models, shown, figures, kept, folder)
        room -= kept * len(shown)
    is_weighted = bool(report.settings["weight"])
    return {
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
        "trend": report.trend and _trend(report.trend, models, metric.name, metric.mean),
        "horizons": None
        if report.horizons is None
        else _horizons(report.horizons, models, metric.name),
        "periods": None
        if report.periods is None
        else _axis(report.periods[TIME]) | {"steps": report.periods["steps"][0]},
        "total": _histories(report.total),
        "groupings": [groupings[grouping.by] for grouping in report.groupings],
    }


def _numbers(values: pl.Series, digits: int = 7) -> list[float | int | None]:
    rounded = values.cast(pl.Float64).fill_nan(None).round_sig_figs(digits)
    return [
        int(v) if v is not None and v.is_integer() and abs(v) < 1e15 else v
        for v in rounded.to_list()
    ]


def _axis(times: pl.Series) -> dict[str, Any]:
    is_dated = times.dtype.is_temporal()
    places = times.cast(pl.Datetime("ms")).to_physical() if is_dated else times
    return {"dated": is_dated, "places": places.to_list(), "names": list(map(spell_time, times))}


def _trend(
    trend: Trend, models: Sequence[str], metric: str, mean: str
) -> list[dict[str, Any] | None]:
    return [
        _axis(windows[TIME])
        | {"starts": list(map(spell_time, windows["start"])), "values": _numbers(windows[metric])}
        | {"worst": next(iter(windows["is_worst"].arg_true()), None)}
        if (windows := trend.windows.get(model)) is not None
        else None
        for model in models
    ]


def _horizons(horizons: pl.DataFrame, models: Sequence[str], metric: str) -> list[dict[str, Any]]:
    tables = (horizons.filter(model=model) for model in models)
    thinned = (table.gather_every(table.height // 1000 + 1) for table in tables)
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
    causes = (grouping.causes.get(model) for model in models)
    return {
        "keys": keys,
        "count": grouping.keys.height,
        "searched": min(kept, grouping.searched),
        "figures": [
            {
                name: _numbers(
                    grouping.figures[model][name].head(kept), 12 if name == "actual_total" else 6
                )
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
