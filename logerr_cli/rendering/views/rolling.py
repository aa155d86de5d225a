"""`rolling`: a chart and the latest windows of one series, or a row for each of many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from logerr_cli.rendering.page import (
    NONE,
    Block,
    Chart,
    Column,
    Command,
    Table,
    Text,
    Tone,
    figure,
    label,
)
from logerr_cli.rendering.plots import MOST_LINES
from logerr_cli.rendering.views import frame, sentences
from logerr_cli.rendering.views.columns import Row, column_of, key_columns, overview, ranked
from logerr_cli.rendering.views.timelines import Timeline, line, places, ticks, timelines, when
from logerr_cli.spec.errors import counted
from logerr_cli.spec.figures import Metric
from logerr_cli.spec.results import RollingResult
from logerr_cli.spec.rows import KEY, MODEL, TIME, key

_LATEST = 5
_LEVELS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class _Series:
    labels: Row  # its model and keys
    windows: Timeline
    worst: pl.DataFrame  # one window, or none

    @property
    def settled(self) -> pl.DataFrame:
        """Windows that are still filling are noisy, so they count only if there are no others."""
        points = self.windows.points
        return points.filter("complete") if points["complete"].any() else points

    @property
    def last(self) -> dict[str, Any]:
        return self.windows.latest.row(-1, named=True)


def view(result: RollingResult) -> Iterator[Block]:
    series, metric = _chosen_series(result), result.metric
    is_charted = not result.by or len(series) == 1
    # Of several models, the best one speaks; of several groups, the one that carries most error.
    lead = series[0]
    yield from frame.heading(result)
    yield Text(_answer(result, lead, len(series) > 1 or bool(result.by)), "strong", apart=True)
    if is_charted:
        drawn = series[:MOST_LINES]
        lines = [line(one.labels[MODEL], one.settled, metric.name) for one in drawn]
        whose = f" for {label(lead.labels[MODEL])}" if len(drawn) > 1 else ""
        mark = (places(lead.worst)[0], f"worst{whose}") if lead.worst.height else None
        yield Chart(lines, ticks(one.settled for one in drawn), metric.unit, mark)
    yield _one(lead, metric) if len(series) == 1 else _many(result, series)
    if len(series) == 1:
        yield from frame.rest_of(lead.windows.count, lead.windows.latest.height, "window")
    groups = [
        m.groups.filter(pl.col("n") > 0).height for m in result.models if m.groups is not None
    ]
    yield from frame.rest_of(sum(groups), len(series))
    if not all(one.windows.latest["complete"][0 if len(series) == 1 else -1] for one in series):
        yield Text("* The window is not full yet.", "quiet")
    yield Text("Over all rows:", "quiet", apart=True)
    yield overview(result)
    yield from frame.closing(result)
    yield from _next_step(result, lead)


def window_words(settings: dict[str, Any]) -> str:
    window = str(settings["window"]).strip()
    if not window.isdigit():
        return window
    return counted(int(window), "step" if settings["time"] or settings["wide"] else "row")


def _chosen_series(result: RollingResult) -> list[_Series]:
    """Those to show: the best model first, and its groups in the order of their share."""
    labels, top = [MODEL, *map(key, result.by)], result.settings["top"]
    screenful = max(3, frame.SCREENFUL // len(result.models))
    wanted = pl.concat(
        pl.DataFrame({MODEL: [model.model]})
        if model.groups is None
        else frame.shown(result, model.groups.filter(pl.col("n") > 0), screenful)
        .with_columns(pl.lit(model.model).alias(MODEL))
        .select(labels)
        for model in ranked(result)
    )
    kept = 1 if wanted.height > 1 else _LATEST if top is None else top or None
    found = timelines(result.windows(), wanted, [result.metric.name], kept)
    worst = result.rolled.worst().join(wanted, labels, "semi", nulls_equal=True)
    worst_of = worst.partition_by(labels, as_dict=True, include_key=False)
    return [
        _Series(dict(zip(labels, name, strict=True)), windows, worst_of.get(name, worst.clear()))
        for name, windows in found.items()
    ]


def _answer(result: RollingResult, series: _Series, needs_name: bool) -> str:
    metric, last = result.metric, series.last
    names = [series.labels[MODEL]] * (len(result.models) > 1) + [
        sentences.name_of(series.labels, result.by)
    ]
    whose = f" for {', '.join(filter(None, names))}" * needs_name
    start = f"Over {window_words(result.settings)}, {metric.label}{whose}"
    if not series.worst.height:
        return f"{start} has no value."
    worst, now = series.worst.row(0, named=True), figure(metric.name, last[metric.name])
    if when(worst) == when(last):
        return f"{start} is at its worst now: {now} in the window ending {when(last)}."
    peak = f"{figure(metric.name, worst[metric.name])} in the window ending {when(worst)}"
    return f"{start} peaked at {peak}, and is {now} now."


def _window_columns(windows: Sequence[Row], metric: Metric) -> list[Column]:
    spares = {metric.name: 0, "rmsle": 0, "msle": 1} | (
        {} if metric.is_squared else {"volume_bias": 0}
    )
    spares |= {
        "under_share": 0,
        "over_share": 2,
        "under_error_share": 0,
        "near_zero_share": 0,
        "n": 1,
    }
    return [column_of(name, windows, spare) for name, spare in spares.items()]


def _ending(window: dict[str, Any]) -> str:
    return when(window) + "*" * (not window["complete"])


def _one(series: _Series, metric: Metric) -> Table:
    windows, worst = series.windows.latest.to_dicts(), series.worst.to_dicts()
    windows = [window for window in worst if when(window) not in map(when, windows)] + windows
    are_worst = [when(window) in map(when, worst) for window in windows]
    endings = [
        _ending(w) + " worst" * is_worst for w, is_worst in zip(windows, are_worst, strict=True)
    ]
    tones: list[Tone] = ["strong" if is_worst else "plain" for is_worst in are_worst]
    return Table(
        [Column("Window ending", endings, "prose", tones=tones), *_window_columns(windows, metric)]
    )


def _many(result: RollingResult, series: Sequence[_Series]) -> Table:
    name, latest = result.metric.name, [one.last for one in series]
    worst = [one.worst.row(0, named=True) if one.worst.height else None for one in series]
    now, *others = _window_columns(latest, result.metric)
    marked = [
        "*" * (not window["complete"]) + cell
        for window, cell in zip(latest, now.cells, strict=True)
    ]
    trends = Column(
        "Trend", [_sparkline(one.settled[name].drop_nulls()) for one in series], spare=1
    )
    return Table(
        [
            *[Column("Model", [one.labels[MODEL] for one in series], "label")]
            * (len(result.models) > 1),
            *key_columns(result.by, [one.labels for one in series]),
            Column(
                f"Worst\n{now.header}",
                [figure(name, window[name] if window else None) for window in worst],
            ),
            Column("in window\nending", [when(window) if window else NONE for window in worst]),
            *[trends] * bool(result.by),
            replace(now, header=f"Latest\n{now.header}", cells=marked),
            *(replace(c, spare=3 if c.spare or c.header == "Under error" else 0) for c in others),
        ]
    )


def _sparkline(values: pl.Series, width: int = 12) -> str:
    if values.is_empty():
        return NONE
    highs = np.array(
        [part.max() for part in np.array_split(values.to_numpy(), min(width, len(values)))]
    )
    spread = float(np.ptp(highs))
    levels = (highs - highs.min()) / spread * 7.999 if spread > 1e-9 * highs.max() else highs * 0
    return "".join(_LEVELS[int(level)] for level in levels)


def _next_step(result: RollingResult, series: _Series) -> Iterator[Block]:
    """`changes` needs a window before the worst."""
    if not (result.command_for_changes and series.worst.height):
        return
    worst = series.worst.row(0, named=True)
    if worst["complete"] and worst[TIME] > series.settled[TIME][0]:
        words = [*result.command_for_changes, "--end", str(worst[TIME]).replace(" ", "T")]
        yield Command("To see what caused that window:", words)


def live_table(windows: pl.DataFrame, metric: Metric) -> Table:
    rows = windows.to_dicts()
    by = [name.removeprefix(KEY) for name in windows.columns if name.startswith(KEY)]
    models = [Column("Model", list(map(label, windows[MODEL])), "label")] * (
        windows[MODEL].n_unique() > 1
    )
    ending = Column("Window ending", list(map(_ending, rows)))
    return Table([*models, *key_columns(by, rows), ending, *_window_columns(rows, metric)])
