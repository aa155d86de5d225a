"""`history`: actuals and forecasts over time, for the total or for the worst groups."""

from collections.abc import Iterator, Sequence

import polars as pl

from logerr_cli.rendering.page import (
    Block,
    Chart,
    Column,
    Heading,
    Table,
    Text,
    direction,
    figure,
    quantities,
    spell,
)
from logerr_cli.rendering.plots import MOST_LINES
from logerr_cli.rendering.views import frame, sentences
from logerr_cli.rendering.views.columns import (
    bars_for,
    columns_of,
    header_of,
    key_columns,
    overview,
    ranked,
)
from logerr_cli.rendering.views.timelines import Timeline, line, ticks, timelines, when
from logerr_cli.spec.results import HistoryResult, ModelScore
from logerr_cli.spec.rows import ACTUAL, FORECAST, MODEL, TIME, key

_GROUPS, _STEPS = 3, 12
_VALUES = (ACTUAL, FORECAST)


def view(result: HistoryResult) -> Iterator[Block]:
    models = [model for model in ranked(result) if model.rows.scored][:MOST_LINES]
    yield from frame.heading(result)
    yield from _groups(result, models) if result.by else _total(result, models)
    if len(result.models) > len(models):
        yield Text(f"Only the best {len(models)} models are drawn.", "quiet")
    yield Text("Over all rows:", "quiet", apart=True)
    yield overview(result)
    yield from frame.closing(result)


def _total(result: HistoryResult, models: Sequence[ModelScore]) -> Iterator[Block]:
    top, names = result.settings["top"], pl.DataFrame({MODEL: [model.model for model in models]})
    steps = (table.with_columns(miss=pl.col(FORECAST) - pl.col(ACTUAL)) for table in result.steps)
    found = timelines(steps, names, [*_VALUES, "miss"], _STEPS if top is None else top or None)
    series = {str(name): own for (name,), own in found.items()}
    lead = series[models[0].model]
    worst = lead.points[int(lead.points["miss"].abs().arg_max() or 0)]
    whose = "The" if len(result.models) == 1 else f"For {models[0].model}, the"
    yield Text(
        f"{whose} total {sentences.lean(models[0].overall['volume_bias'])}. {_on_miss(worst)}",
        "strong",
        apart=True,
    )
    yield _chart(series, 12)
    is_listed = worst[TIME][0] in lead.latest[TIME]
    yield _steps(
        result, lead.latest if is_listed else pl.concat([worst, lead.latest]), worst, series
    )
    yield from frame.rest_of(lead.count, lead.latest.height + (not is_listed), "step")


def _on_miss(step: pl.DataFrame) -> str:
    row = step.row(0, named=True)
    if not row["miss"]:
        return "So is every step."
    forecast, actual = (spell(row[name], "units") for name in (FORECAST, ACTUAL))
    return f"The widest miss was at {when(row)}: {forecast} forecast, {actual} actual."


def _chart(series: dict[str, Timeline], height: int) -> Chart:
    points = {name: own.points for name, own in series.items()}
    actuals = line("actual", next(iter(points.values())), ACTUAL)
    lines = [line(name, own, FORECAST) for name, own in points.items()]
    return Chart(lines, ticks(points.values()), "units", height=height, area=actuals)


def _steps(
    result: HistoryResult, steps: pl.DataFrame, worst: pl.DataFrame, series: dict[str, Timeline]
) -> Table:
    rows, is_weighted = steps.to_dicts(), bool(result.settings["weight"])
    biases = [row["miss"] / row[ACTUAL] if row[ACTUAL] else None for row in rows]
    misses, (lead, *others) = steps["miss"].to_list(), series
    columns = [
        Column(
            "Time",
            [
                when(row) + " widest" * (row[TIME] == worst[TIME][0] and bool(row["miss"]))
                for row in rows
            ],
            "prose",
        ),
        Column(header_of("actual_total", is_weighted), quantities(steps[ACTUAL].to_list())),
        Column(
            lead if others else header_of("forecast_total", is_weighted),
            quantities(steps[FORECAST].to_list()),
        ),
        Column(
            "Bias",
            [figure("volume_bias", bias) for bias in biases],
            tones=[*map(direction, biases)],
        ),
        Column(
            "Miss",
            ["+" * (m > 0) + text for m, text in zip(misses, quantities(misses), strict=True)],
            tones=["over" if miss > 0 else "under" for miss in misses],
            bars=bars_for(misses),
        ),
    ]
    for name in others:
        known = pl.concat([series[name].points, series[name].latest])
        forecasts = dict(known[[TIME, FORECAST]].iter_rows())
        columns.append(
            Column(name, quantities([forecasts.get(row[TIME]) for row in rows]), spare=1)
        )
    return Table(columns)


def _groups(result: HistoryResult, models: Sequence[ModelScore]) -> Iterator[Block]:
    best, keys, metric = models[0], list(map(key, result.by)), result.metric
    assert best.groups is not None
    scored = best.groups.filter(pl.col("n") > 0)
    groups = frame.shown(result, scored, _GROUPS)
    wanted = pl.DataFrame({MODEL: [model.model for model in models]}).join(
        groups[keys], how="cross"
    )
    found = timelines(result.steps.of(groups[keys]), wanted, _VALUES, 1)
    answer = sentences.on_groups(best.groups, result.by, metric) or sentences.on_model(
        best.overall, metric
    )
    yield Text(
        f"For {best.model}: {answer}" if len(result.models) > 1 else answer, "strong", apart=True
    )
    rows = groups.to_dicts()
    for group in rows:
        labels = tuple(group[name] for name in keys)
        yield Heading(sentences.name_of(group, result.by))
        yield _chart(
            {m.model: found[m.model, *labels] for m in models if (m.model, *labels) in found}, 7
        )
    spares = {"actual_total": 0, "forecast_total": 1, "rmsle": 0, "wape": 0, "volume_bias": 0}
    spares |= {"under_share": 2, "near_zero_share": 2, metric.share: 0}
    yield Table([*key_columns(result.by, rows), *columns_of(result, rows, spares)])
    yield from frame.rest_of(scored.height, groups.height)
