"""`changes`: two windows side by side, and the groups that made the difference."""

from collections.abc import Iterator
from dataclasses import replace

from logerr_cli.rendering.page import (
    Block,
    Column,
    Command,
    Table,
    Text,
    figure,
    percent,
    spell_time,
)
from logerr_cli.rendering.views import frame, sentences
from logerr_cli.rendering.views.columns import Row, column_of, columns_of, header_of, key_columns
from logerr_cli.rendering.views.compare import difference, effect_column
from logerr_cli.spec.errors import counted
from logerr_cli.spec.figures import FIGURES, Metric
from logerr_cli.spec.results import Change, ChangesResult, Window

_SIDES = ("before", "after")
_MOST_DETAILED = 2  # models


def view(result: ChangesResult) -> Iterator[Block]:
    yield from frame.heading(result)
    detailed = result.models if len(result.models) <= _MOST_DETAILED else result.models[:1]
    for model in detailed:
        assert model.change
        whose = f" of {model.model}" * (len(result.models) > 1)
        yield Text(answer(model.change, result.metric, result.by, whose), "strong", apart=True)
        yield _windows(result, model.change)
        yield from _groups(result, model.change)
    if len(detailed) < len(result.models):
        yield Text(
            "Every model; choose one with -f or --where to see its groups:", "quiet", apart=True
        )
        yield _models(result)
    if not result.by:
        yield Text("Add --by COL to see which groups made the difference.", "quiet", apart=True)
    yield from frame.closing(result)
    if result.command_for_history:
        yield Command("To see what happened to the first:", result.command_for_history)


def span_of(window: Window) -> str:
    start, end = spell_time(window.start), spell_time(window.end)
    steps = "step " * isinstance(window.start, int)
    return steps + (start if start == end else f"{start} to {end}")


def total_change(change: Change, metric: Metric) -> float | None:
    before, after = (window.figures[metric.mean] for window in (change.before, change.after))
    return None if before is None or after is None else float(after - before)


def answer(change: Change, metric: Metric, by: list[str], whose: str = "") -> str:
    before, after = (
        figure(metric.name, w.figures[metric.name]) for w in (change.before, change.after)
    )
    if (total := total_change(change, metric)) is None:
        return f"{metric.label}{whose} has no value in one of the windows."
    if before == after:
        return f"{metric.label}{whose} stayed at {after}."
    text = f"{metric.label}{whose} {'rose' if total > 0 else 'fell'} from {before} to {after}."
    if change.groups is None or change.groups.height < 2:
        return text
    parts = change.groups["contribution"] / total
    lead = change.groups.row(int(parts.arg_max() or 0), named=True)
    share, word = lead["contribution"] / total, "rise" if total > 0 else "fall"
    part = f"{percent(share)} of the {word}" if share <= 1 + 1e-9 else f"more than the whole {word}"
    return f"{text} {sentences.name_of(lead, by)} accounts for {part}."


def _windows(result: ChangesResult, change: Change) -> Table:
    windows = change.before, change.after
    spares = {result.metric.name: 0, "rmsle": 0, "msle": 1, "wape": 1, "mae": 3, "volume_bias": 0}
    spares |= {
        "under_share": 2,
        "under_error_share": 1,
        "near_zero_share": 0,
        "actual_total": 3,
        "forecast_total": 3,
        "n": 3,
    }
    spans = Column("Window", list(map(span_of, windows)), "prose")
    return Table([spans, *columns_of(result, [window.figures for window in windows], spares)])


def _both_sides(
    result: ChangesResult, sides: dict[str, list[Row]], spares: dict[str, int]
) -> Iterator[Column]:
    for name, spare in spares.items():
        title = header_of(name, bool(result.settings["weight"]))
        for side, rows in sides.items():
            yield replace(column_of(name, rows, spare), header=f"{title}\n{side}")


def _models(result: ChangesResult) -> Table:
    """The one that slipped most comes first."""
    metric = result.metric
    changes = {model.model: model.change for model in result.models if model.change}
    totals = {name: total_change(change, metric) for name, change in changes.items()}
    order = sorted(changes, key=lambda name: -(totals[name] or 0))
    sides = {side: [getattr(changes[name], side).figures for name in order] for side in _SIDES}
    return Table(
        [
            Column("Model", order, "label"),
            *_both_sides(result, sides, {metric.name: 0, "volume_bias": 1}),
            effect_column([totals[name] for name in order], metric, "Change in"),
        ]
    )


def _groups(result: ChangesResult, change: Change) -> Iterator[Block]:
    if change.groups is None:
        return
    metric, nothing = result.metric, dict.fromkeys(FIGURES)
    screenful = 10 if len(result.models) == 1 else 3
    groups = frame.shown(result, change.groups, screenful).to_dicts()
    sides: dict[str, list[Row]] = {
        side: [*(group[side] or nothing for group in groups), getattr(change, side).figures]
        for side in _SIDES
    }
    spares = {metric.name: 0, "volume_bias": 1, "actual_total": 2, "forecast_total": 3}
    fates = ["new" if not g["before"] else "gone" if not g["after"] else "" for g in groups]
    effects = [*(group["contribution"] for group in groups), total_change(change, metric)]
    columns = [
        *key_columns(result.by, groups, "All"),
        *[Column("", [*fates, ""], "label")] * any(fates),
        *_both_sides(result, sides, spares),
        effect_column(effects, metric, "Effect on", has_total=True),
    ]
    yield Table(columns, has_total=True)
    if rest := change.groups.height - len(groups):
        together = difference(float(change.groups["contribution"][len(groups) :].sum()), metric)
        yield Text(
            f"{counted(rest, 'more group')} together: {together}. See them with --top 0.", "quiet"
        )
