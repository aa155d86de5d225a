"""`score`, and the parts of it that the other commands show too."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import polars as pl

from logerr_cli.rendering.page import Block, Heading, Table, Text, figure, header, label
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.figures import FIGURES, figure_name
from logerr_cli.spec.results import ModelScore, ScoreResult
from logerr_cli.spec.rows import key

SCREENFUL = 15  # rows
ASYMMETRY = ("under_share", "under_error_share", "over_share", "over_error_share")
GROUP = ("error_share", "actual_total", "rmsle", "under_share", "over_share", "near_zero_share")
_LEFT_OUT = {
    "filtered": "filtered out",
    "missing_actual": "with no actual",
    "missing_forecast": "with no forecast",
    "negative_dropped": "negative",
    "not_shared": "not shared with the reference",
}
WARNINGS = ("mostly_near_zero", "zero_forecasts", "unequal_rows", "ranking_depends_on_offset")


def view(result: ScoreResult) -> Iterator[Block]:
    yield from heading(result)
    yield from headline(result.models)
    yield from asymmetry(result.models)
    for model in result.models:
        yield from _groups(result, model)
    yield from closing(result)


def heading(result: ScoreResult) -> Iterator[Block]:
    settings = result.settings
    ours, theirs = (listed(settings[role], 4) or role + "s" for role in ("forecast", "actual"))
    source = f" in {settings['truth']}" if settings["truth"] else ""
    yield Heading(f"{result.source}: {ours} against {theirs}{source}")
    used = [
        *([f"models from the column {settings['model']}"] if settings["model"] else []),
        *([f"summed by {listed(settings['sum_by'])}"] if settings["sum_by"] else []),
        *([f"weighted by {settings['weight']}"] if settings["weight"] else []),
        *([f"offset {settings['offset']:g}"] if settings["offset"] != 1 else []),
        *(["missing values taken as 0"] if settings["missing"] == "zero" else []),
        *(f"where {condition}" for condition in settings["where"]),
        *([f"options from {settings['config']}"] if settings["config"] else []),
    ]
    if used:
        text = "; ".join(used)
        yield Text(f"{text[0].upper()}{text[1:]}.", "quiet")


def per_model(
    models: Sequence[ModelScore], headers: Sequence[str], rows: Sequence[Sequence[str]]
) -> Table:
    """A row for each model, which needs no name if it is alone."""
    if len(models) == 1:
        return Table(headers, rows, 0)
    return Table(
        ["Model", *headers], [[m.model, *row] for m, row in zip(models, rows, strict=True)], 1
    )


def _overall(models: Sequence[ModelScore], names: Sequence[str]) -> list[list[str]]:
    return [[figure(name, model.overall[name]) for name in names] for model in models]


def headline(models: Sequence[ModelScore]) -> Iterator[Block]:
    names = ["rmsle", "msle", "ratio_error", "mae", "wape"]
    if any((model.overall["near_zero_share"] or 0) > 0.5 for model in models):
        names.remove("ratio_error")  # it would be a ratio of offsets
    headers, rows = [FIGURES[name].label for name in names], _overall(models, names)
    if any(model.macro for model in models):
        headers.append("Macro RMSLE")
        for row, model in zip(rows, models, strict=True):
            row.append(figure("rmsle", (model.macro or {}).get("rmsle")))
    yield per_model(models, headers, rows)


def asymmetry(models: Sequence[ModelScore]) -> Iterator[Block]:
    names = (*ASYMMETRY, "under_penalty", "volume_bias", "near_zero_share", "near_zero_error_share")
    headers = list(map(header, names))
    yield per_model(models, headers, _overall(models, names))
    lead = max(models, key=lambda model: model.overall["under_error_share"] or 0)
    if (penalty := lead.overall["under_penalty"]) is not None:
        rows, error = lead.overall["under_share"], lead.overall["under_error_share"]
        whose = "Under-forecasts" if len(models) == 1 else f"For {lead.model}, under-forecasts"
        yield Text(
            f"{whose} are {rows:.0%} of rows and {error:.0%} of the error. RMSLE charges them "
            f"{penalty:,.2f} times what the same misses would cost as over-forecasts."
        )


def shown(result: ScoreResult, groups: pl.DataFrame, screenful: int | None) -> pl.DataFrame:
    """The groups that --min-rows and --top leave."""
    groups = groups.filter(pl.col("n") >= (result.settings.get("min_rows") or 0))
    top = result.settings.get("top")
    most = screenful if top is None else top
    return groups.head(most) if most else groups


def share_of_screen(result: ScoreResult) -> int:
    return max(3, SCREENFUL // len(result.models))


def group_cells(groups: pl.DataFrame, by: Sequence[str], names: Sequence[str]) -> list[list[str]]:
    return [
        [*map(label, row[: len(by)]), *map(figure, names, row[len(by) :])]
        for row in groups.select(*map(key, by), *names).iter_rows()
    ]


def rest_of(total: int, listed_rows: int, noun: str = "group") -> Iterator[Block]:
    if total > listed_rows:
        more = counted(total - listed_rows, f"more {noun}")
        yield Text(f"{more}: see them with --top 0, or save them with -o FILE.csv.", "quiet")


def _groups(result: ScoreResult, model: ModelScore) -> Iterator[Block]:
    if model.groups is None:
        return
    sort, names = result.settings["sort"], list(GROUP)
    order = "key" if sort.strip().lower() == "key" else figure_name(sort)
    if order != "key":
        names += [] if order in names else [order]
        order = FIGURES[order].label.replace("Share", "share")
    groups = shown(result, model.groups, share_of_screen(result))
    whose = f"{model.model} by" if len(result.models) > 1 else "By"
    yield Heading(f"{whose} {listed(result.by)}, in order of {order}")
    headers = [*result.by, *map(header, names)]
    yield Table(headers, group_cells(groups, result.by, names), len(result.by))
    small = model.groups.filter(pl.col("n") < (result.settings["min_rows"] or 0)).height
    yield from rest_of(model.groups.height - small, groups.height)
    if small:
        yield Text(f"{counted(small, 'group')} had fewer rows than --min-rows.", "quiet")


def row_counts(result: ScoreResult) -> Iterator[Block]:
    sentences: dict[str, list[str]] = {}
    for model in result.models:
        rows, n = asdict(model.rows), model.overall["n"]
        left = [f"{rows[reason]:,} {words}" for reason, words in _LEFT_OUT.items() if rows[reason]]
        text = f"{rows['scored']:,} of {counted(rows['read'], 'row')} scored"
        text += f", as {counted(n, 'sum')}" if result.settings["sum_by"] else ""
        text += f" ({rows['clipped']:,} clipped to 0)" if rows["clipped"] else ""
        text += f"; left out: {', '.join(left)}" if left else ""
        sentences.setdefault(text, []).append(model.model)
    for number, (text, models) in enumerate(sentences.items()):
        whose = "Each model: " if len(sentences) == 1 else f"{listed(models)}: "
        yield Text(f"{whose * (len(result.models) > 1)}{text}.", apart=not number)


def closing(result: ScoreResult) -> Iterator[Block]:
    yield from row_counts(result)
    for note in result.notes:
        if note.code != "detected":
            yield Text(note.message, "warn" if note.code in WARNINGS else "quiet")
