"""`rolling`: the latest windows of one series, or a line for each of many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from logerr_cli.rendering.page import (
    NONE,
    Block,
    Heading,
    Lines,
    Table,
    Text,
    figure,
    header,
    label,
    spell_time,
)
from logerr_cli.rendering.views import score
from logerr_cli.spec.errors import counted
from logerr_cli.spec.results import RollingResult
from logerr_cli.spec.rows import KEY, MODEL, TIME, key

_LATEST = 7
_BARS = "▁▂▃▄▅▆▇█"
COLUMNS = ("n", "rmsle", "under_share", "over_share", "under_error_share", "near_zero_share")


@dataclass(frozen=True)
class Series:
    model: str
    keys: tuple[str | None, ...]
    windows: pl.DataFrame
    worst: dict[str, Any] | None

    @property
    def settled(self) -> pl.DataFrame:
        """Windows that are still filling are noisy, so they count only if there are no others."""
        scored = self.windows.drop_nulls("rmsle")
        return scored.filter("complete") if scored["complete"].any() else scored


def when(window: dict[str, Any]) -> str:
    if TIME not in window:
        return f"row {window['row']:,}"
    return spell_time(window[TIME])


def peaks(values: pl.Series, bins: int) -> np.ndarray:
    """The positions of each bin's lowest and highest value, so that thinning hides no peak."""
    array = values.to_numpy()
    edges = np.linspace(0, len(array), min(bins, len(array)) + 1).astype(int)
    found = [(a + array[a:b].argmin(), a + array[a:b].argmax()) for a, b in pairwise(edges)]
    return np.array(found, int).reshape(-1, 2)


def sparkline(values: pl.Series, width: int) -> str:
    highs = values.to_numpy()[peaks(values, width)[:, 1]]
    if not len(highs):
        return NONE
    spread = float(np.ptp(highs))
    levels = (highs - highs.min()) / spread * 7.999 if spread > 1e-9 * highs.max() else highs * 0
    return "".join(_BARS[int(level)] for level in levels)


def chosen_series(result: RollingResult) -> list[Series]:
    """The series to show, in the order of their share of the error."""
    labels = [MODEL, *map(key, result.by)]
    wanted = pl.concat(
        pl.DataFrame({MODEL: [model.model]})
        if model.groups is None
        else score.shown(result, model.groups, score.share_of_screen(result))
        .with_columns(pl.lit(model.model).alias(MODEL))
        .select(labels)
        for model in result.models
    )
    tables = (
        t.join(wanted, labels, "semi", nulls_equal=True, maintain_order="left")
        for t in result.windows()
    )
    found = pl.concat(tables).partition_by(labels, as_dict=True, include_key=False)
    worst = result.rolled.worst().join(wanted, labels, "semi", nulls_equal=True)
    worst_of = {tuple(row[name] for name in labels): row for row in worst.iter_rows(named=True)}
    shown = (row for row in wanted.iter_rows() if row in found)
    return [Series(row[0], row[1:], found[row], worst_of.get(row)) for row in shown]


def lines(series: Sequence[Series]) -> Lines:
    drawn, ends = {}, []
    for one in series:
        if (settled := one.settled).height:
            points = settled[np.unique(peaks(settled["rmsle"], 300))]
            ends.append(settled[[0, settled.height // 2, -1]])
            drawn[one.model] = (_positions(points), points["rmsle"].to_list())
    marks = (
        pl.concat(ends).sort(pl.nth(0))[[0, len(ends) * 3 // 2, -1]]
        if ends
        else pl.DataFrame({"row": []})
    )
    return Lines(
        drawn, list(zip(_positions(marks), map(when, marks.iter_rows(named=True)), strict=True))
    )


def _positions(windows: pl.DataFrame) -> list[float]:
    return windows[TIME if TIME in windows else "row"].to_physical().cast(pl.Float64).to_list()


def window_words(settings: dict[str, Any]) -> str:
    window = str(settings["window"]).strip()
    if not window.isdigit():
        return window
    return counted(int(window), "step" if settings["time"] or settings["wide"] else "row")


def view(result: RollingResult) -> Iterator[Block]:
    yield from score.heading(result)
    series = chosen_series(result)
    along = f", along {result.settings['time']}" if result.settings["time"] else ""
    yield Heading(f"RMSLE over windows of {window_words(result.settings)}{along}")
    if not result.by or len(series) == 1:
        yield lines(series[:6])
    if len(series) == 1:
        yield from _one(series[0], result.settings["top"])
    else:
        yield _many(result, series)
    total = sum(
        m.groups.filter(pl.col("n") > 0).height for m in result.models if m.groups is not None
    )
    yield from score.rest_of(total, len(series))
    if not all(one.windows["complete"][-1] for one in series):
        yield Text("* The window is not full yet.", "quiet")
    yield from score.closing(result)


def _one(series: Series, top: int | None) -> Iterator[Block]:
    if series.keys:
        yield Text(", ".join(map(label, series.keys)), "strong")
    latest = series.windows.tail(_LATEST if top is None else top or series.windows.height)
    rows = [("", window) for window in latest.iter_rows(named=True)]
    rows += [("worst", worst)] if (worst := series.worst) else []
    cells = [
        [f"{when(w)}{'*' * (not w['complete'])} {tag}".strip(), *(figure(n, w[n]) for n in COLUMNS)]
        for tag, w in rows
    ]
    yield Table(
        ["Window ending", *map(header, COLUMNS)],
        cells,
        1,
        ["warn" if tag else "plain" for tag, _ in rows],
    )
    yield Text(f"Trend {sparkline(series.settled['rmsle'], 60)}")
    yield from score.rest_of(series.windows.height, latest.height, "window")


def _many(result: RollingResult, series: Sequence[Series]) -> Table:
    models = ["Model"] if len(result.models) > 1 else []
    shares = ("under_share", "over_share", "near_zero_share")
    headers = [*models, *result.by, "Latest\nRMSLE", "Worst\nRMSLE", "Worst\nwindow", "Trend"]
    headers += ["Under\nnow", "Over\nnow", "Near 0\nnow"]
    rows = []
    for one in series:
        latest, worst = one.windows.row(-1, named=True), one.worst
        rows.append(
            [
                *[one.model] * len(models),
                *map(label, one.keys),
                "*" * (not latest["complete"]) + figure("rmsle", latest["rmsle"]),
                *((figure("rmsle", worst["rmsle"]), when(worst)) if worst else (NONE, NONE)),
                sparkline(one.settled["rmsle"], 10),
                *(f"{latest[name]:.0%}" for name in shares),
            ]
        )
    return Table(headers, rows, len(models) + len(result.by))


def live_table(windows: pl.DataFrame) -> Table:
    keys = [name for name in windows.columns if name.startswith(KEY)]
    labels = [MODEL] * (windows[MODEL].n_unique() > 1) + keys
    rows = [
        [*(label(w[name]) for name in labels), when(w) + "*" * (not w["complete"])]
        + [figure(name, w[name]) for name in COLUMNS]
        for w in windows.iter_rows(named=True)
    ]
    headers = [
        *(name.removeprefix(KEY) for name in labels),
        "Window\nending",
        *map(header, COLUMNS),
    ]
    return Table(headers, rows, len(labels))
