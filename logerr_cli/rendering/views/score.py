"""`score`: the answer, the figures, the asymmetry, and the groups."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from logerr_cli.rendering.page import Block, Column, Table, Text, Tone, direction, figure, spell
from logerr_cli.rendering.paint import shorten
from logerr_cli.rendering.views import frame, sentences
from logerr_cli.rendering.views.columns import (
    Row,
    bars_for,
    column_of,
    columns_of,
    header_of,
    headline,
    key_columns,
    model_column,
    model_columns,
    ranked,
)
from logerr_cli.spec.errors import counted
from logerr_cli.spec.figures import FIGURES, OF_GROUPS, figure_name
from logerr_cli.spec.results import ModelScore, ScoreResult
from logerr_cli.spec.rows import key

_MOST_PERIODS = 36
_OF_GROUP = {"actual_total": 0, "forecast_total": 3, "rmsle": 0, "msle": 5, "wape": 0, "mae": 3}
_OF_GROUP |= {"volume_bias": 0, "under_share": 1, "over_share": 5, "near_zero_share": 1, "n": 4}


def view(result: ScoreResult) -> Iterator[Block]:
    models, metric = ranked(result), result.metric
    yield from frame.heading(result)
    if len(models) == 1:
        (model,) = models
        yield Text(sentences.on_model(model.overall, metric), "strong", apart=True)
        if where := sentences.on_groups(model.groups, result.by, metric):
            yield Text(where, "strong")
        yield headline(result, model.overall, (model.macro or {}).get("rmsle"), in_full=False)
        yield asymmetry(result, model.overall)
    else:
        yield Text(sentences.on_best(models, metric), "strong", apart=True)
        first, *others = model_columns(result, models)
        first = replace(first, bars=bars_for([model.overall[metric.name] for model in models]))
        macros = [figure("rmsle", (model.macro or {}).get("rmsle")) for model in models]
        yield Table(
            [
                *model_column(models),
                first,
                *others,
                *[Column("Macro RMSLE", macros, spare=3)] * bool(result.by),
            ]
        )
    if result.by:
        yield from _groups(result, models)
    yield from frame.closing(result)


def asymmetry(result: ScoreResult, figures: Row) -> Table:
    near, offset, penalty = (
        result.settings["near_zero"],
        result.settings["offset"],
        figures["under_penalty"],
    )
    kinds = ("under", "over", "near_zero")
    errors = [figures[f"{kind}_error_share"] for kind in kinds]
    is_telling = penalty is not None and (errors[0] or 0) >= 0.4
    remarks = [
        f"cost {spell(penalty, 'ratio')} the same miss over" if is_telling else "",
        "",
        f"where the +{offset:g} offset dominates" if 0 < near <= offset and errors[2] else "",
    ]
    tones: list[Tone] = ["under", "over", "plain"]
    return Table(
        [
            Column("", ["Under-forecasts", "Over-forecasts", f"Actuals up to {near:g}"], "label"),
            Column("Rows", [spell(figures[f"{kind}_share"], "share") for kind in kinds]),
            Column(
                "Error" if result.metric.is_squared else "Of MSLE",
                [spell(error, "share") for error in errors],
                tones=tones,
                bars=errors,
            ),
            *[Column("", remarks, "label", spare=3, tones=["quiet"] * 3)] * any(remarks),
        ]
    )


def _groups(result: ScoreResult, models: Sequence[ModelScore]) -> Iterator[Block]:
    """With several models, in the order that the best one gives."""
    keys, tables = list(map(key, result.by)), [m.groups for m in models if m.groups is not None]
    groups = tables[0]
    if len(tables) > 1:
        every = pl.concat(table[[*keys, "n"]] for table in tables)
        groups = every.group_by(keys, maintain_order=True).agg(pl.max("n"))
    scored = groups.filter(pl.col("n") > 0)
    large = scored.filter(pl.col("n") >= (result.settings["min_rows"] or 0))
    chosen = _chosen(result, large)
    if len(models) == 1:
        yield _one_model(result, chosen.to_dicts(), models[0].overall)
    else:
        yield _side_by_side(result, chosen[keys], models)
        yield Text("* The best in its row.", "quiet")
    yield from frame.rest_of(large.height, chosen.height)
    for count, fate in (
        (groups.height - scored.height, "had no scored row"),
        (scored.height - large.height, "had fewer rows than --min-rows"),
    ):
        if count:
            yield Text(f"{counted(count, 'group')} {fate}.", "quiet")


def _chosen(result: ScoreResult, groups: pl.DataFrame) -> pl.DataFrame:
    """The worst groups; or, of periods, the latest, in order."""
    if result.timeline is None:
        return frame.shown(result, groups, frame.SCREENFUL)
    place = pl.col(key(result.by[0])).cast(pl.Enum(result.timeline))
    in_order = frame.shown(result, groups, None).sort(place, nulls_last=True)
    return in_order.tail(_MOST_PERIODS) if result.settings["top"] is None else in_order


def _one_model(result: ScoreResult, groups: list[dict[str, object]], overall: Row) -> Table:
    share, sort, spares = result.metric.share, result.settings["sort"], dict(_OF_GROUP)
    if sort.strip().lower() != "key" and figure_name(sort) != share:
        spares[figure_name(sort)] = 0
    rows: list[Row] = [*groups, dict.fromkeys(OF_GROUPS, 1.0) | dict(overall)]
    shares = [row[share] for row in rows[:-1]]
    bars = Column(
        FIGURES[share].label,
        [*(figure(share, value) for value in shares), ""],
        tones=[
            direction(row["log_bias" if result.metric.is_squared else "volume_bias"])
            for row in rows
        ],
        bars=[*bars_for(shares), None],
    )
    return Table(
        [*key_columns(result.by, groups, "All"), *columns_of(result, rows, spares), bars],
        has_total=True,
    )


def _side_by_side(result: ScoreResult, chosen: pl.DataFrame, models: Sequence[ModelScore]) -> Table:
    name, nothing = result.metric.name, dict.fromkeys(FIGURES)
    rows: list[list[Row]] = []
    for model in models:
        assert model.groups is not None
        own = chosen.join(
            model.groups, chosen.columns, "left", nulls_equal=True, maintain_order="left"
        )
        rows.append([*own.to_dicts(), nothing | model.overall])
    bests = [
        min((row[name] for row in alike if row[name] is not None), default=None)
        for alike in zip(*rows, strict=True)
    ]
    actual = column_of("actual_total", rows[0], 1, bool(result.settings["weight"]))
    columns = [*key_columns(result.by, chosen.to_dicts(), "All"), actual]
    for rank, (model, own_rows) in enumerate(zip(models, rows, strict=True)):
        are_best = [
            row[name] is not None and row[name] == best
            for row, best in zip(own_rows, bests, strict=True)
        ]
        scores = column_of(name, own_rows, spare=int(rank > 1))
        cells = [
            f"{'*' * is_best}{cell}" for cell, is_best in zip(scores.cells, are_best, strict=True)
        ]
        tones: list[Tone] = ["good" if is_best else "plain" for is_best in are_best]
        header = f"{shorten(model.model.replace(chr(10), ' '), 14)}\n{header_of(name)}"
        columns.append(replace(scores, header=header, cells=cells, tones=tones))
        columns += (
            [] if name == "wape" else [column_of("wape", own_rows, 2 if len(models) < 3 else 4)]
        )
        columns.append(column_of("volume_bias", own_rows, 2 if len(models) < 3 else 3))
    return Table(columns, has_total=True)
