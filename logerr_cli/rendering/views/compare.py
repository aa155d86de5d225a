"""`compare`: the verdict, a leaderboard, and the groups that moved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from logerr_cli.rendering.page import NONE, Block, Column, Heading, Table, Text, Tone, figure, spell
from logerr_cli.rendering.views import frame, sentences
from logerr_cli.rendering.views.columns import (
    bars_for,
    column_of,
    key_columns,
    model_column,
    model_columns,
)
from logerr_cli.rendering.views.verdicts import outcome
from logerr_cli.spec.errors import listed
from logerr_cli.spec.figures import FIGURES, Metric, Unit
from logerr_cli.spec.results import CompareResult, ModelScore, Versus

_MOST_IN_WORDS = 3  # models


def view(result: CompareResult) -> Iterator[Block]:
    if result.is_gate:
        yield from outcome(result)
    yield from frame.heading(result)
    rivals = [model for model in result.models if model.versus]
    for number, model in enumerate(rivals[:_MOST_IN_WORDS]):
        tone = tone_of(model.versus)
        yield Text(
            sentences.on_versus(model, result.metric),
            "strong" if tone == "plain" else tone,
            apart=not number,
        )
    yield _leaderboard(result)
    for model in rivals[: None if result.settings.get("top") is not None else _MOST_IN_WORDS]:
        yield from _movers(result, model)
    yield from frame.closing(result, method(result))


def tone_of(versus: Versus | None) -> Tone:
    verdict = versus.verdict if versus else ""
    return (
        "good"
        if verdict.startswith("better")
        else "bad"
        if verdict.startswith("worse")
        else "plain"
    )


def method(result: CompareResult) -> str:
    units: dict[str, set[int]] = {}
    for versus in filter(None, (model.versus for model in result.models)):
        units.setdefault(versus.method, set()).add(versus.units)
    tests = [
        f"{name} ({min(counts):,}{f' to {max(counts):,}' * (len(counts) > 1)})"
        for name, counts in units.items()
    ]
    return f"Test: {listed(tests)}{', Holm-adjusted' * (len(result.models) > 2)}."


def difference(value: float | None, metric: Metric) -> str:
    """In the metric's mean: MSLE, points of WAPE, or units."""
    if value is None or metric.name != "wape":
        unit: Unit = "signed" if metric.is_squared else "units"
        return "+" * (unit == "units" and (value or 0) > 0) + spell(value, unit)
    return f"{value * 100:+,.1f} pts" if abs(value) >= 0.0005 else f"{value * 100:+.1g} pts"


def _leaderboard(result: CompareResult) -> Table:
    models, metric = result.models, result.metric
    rivals, tones = [model.versus for model in models], [tone_of(model.versus) for model in models]
    first, *figures = model_columns(result, models)
    changes = [spell(v.change, "change") if v else "reference" for v in rivals]
    columns = [*model_column(models), first]
    if len({model.rows.scored for model in models}) > 1:  # its change is not one from the row above
        columns.append(
            Column(
                "Reference on\nthose rows",
                [figure(metric.name, v.reference_value) if v else "" for v in rivals],
            )
        )
    columns.append(Column("Change", changes, tones=tones))
    verdicts = [v.verdict.removesuffix(" to call") if v else "" for v in rivals]
    columns.append(
        Column("Verdict", verdicts, "label", 3 if len(models) <= _MOST_IN_WORDS + 1 else 1, tones)
    )
    columns += [replace(c, spare=4) if c.spare else c for c in figures]
    columns.append(Column("p", [sentences.p_value(v) if v else "" for v in rivals], spare=3))
    intervals = [_interval(v, metric) if v else "" for v in rivals]
    columns.append(
        Column(f"{FIGURES[metric.mean].label} difference,\n95% interval", intervals, spare=3)
    )
    if result.by:
        columns.append(
            Column("Groups won", [spell(v.win_rate, "share") if v else "" for v in rivals], spare=3)
        )
    return Table(columns)


def _interval(versus: Versus, metric: Metric) -> str:
    return " to ".join(difference(end, metric) for end in versus.interval or ()) or NONE


def effect_column(
    effects: Sequence[float | None], metric: Metric, header: str, has_total: bool = False
) -> Column:
    """Each group's part in a change for the better or the worse."""
    tones: list[Tone] = ["plain" if not e else "good" if e < 0 else "bad" for e in effects]
    bars = [*bars_for(effects[:-1]), None] if has_total else bars_for(effects)
    return Column(
        f"{header} {FIGURES[metric.mean].label}",
        [difference(e, metric) for e in effects],
        tones=tones,
        bars=bars,
    )


def _movers(result: CompareResult, model: ModelScore) -> Iterator[Block]:
    if model.groups is None:
        return
    metric, top = result.metric, result.settings.get("top")
    effect = pl.col(f"{metric.mean}_contribution")
    most = top or model.groups.height if top is not None else 3
    ranked = model.groups.sort(effect, maintain_order=True)
    gains, losses = ranked.filter(effect < 0).head(most), ranked.filter(effect > 0).tail(most)
    if not (rows := pl.concat([gains, losses]).to_dicts()):
        return
    what = " and ".join(word for word, own in (("gains", gains), ("loses", losses)) if own.height)
    yield Heading(f"Where {model.model} {what} most")
    yield Table(
        [
            *key_columns(result.by, rows),
            column_of("actual_total", rows, 2, bool(result.settings["weight"])),
            column_of(metric.name, rows),
            Column(
                "Reference", [figure(metric.name, row[f"reference_{metric.name}"]) for row in rows]
            ),
            Column(
                "Change", [spell(row[f"{metric.name}_change"], "change") for row in rows], spare=1
            ),
            *([] if metric.name == "wape" else [column_of("wape", rows, 3)]),
            column_of("volume_bias", rows, 2),
            effect_column(
                [row[f"{metric.mean}_contribution"] for row in rows], metric, "Effect on"
            ),
        ]
    )
