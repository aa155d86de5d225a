"""What every view of scores begins and ends with, and which of its groups it shows."""

from collections.abc import Iterator
from dataclasses import asdict

import polars as pl

from logerr_cli.rendering.page import Block, Text
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.results import ScoreResult

SCREENFUL = 15  # rows
WARNINGS = (
    *("mostly_near_zero", "zero_forecasts", "unequal_rows", "ranking_depends_on_offset"),
    *("metrics_disagree", "zero_actuals", "looks_logged", "letter_case", "blank_labels"),
    *("partial_period", "not_a_total", "pooled_models", "zero_weight"),
)
_LEFT_OUT = {
    "filtered": "filtered out",
    "missing_actual": "with no actual",
    "missing_forecast": "with no forecast",
    "negative_dropped": "negative",
    "not_shared": "not shared with the reference",
}


def heading(result: ScoreResult) -> Iterator[Block]:
    settings = result.settings
    ours, theirs = (listed(settings[role], 4) or role + "s" for role in ("forecast", "actual"))
    source = f" in {settings['truth']}" if settings["truth"] else ""
    used = [f"{result.source}: {ours} against {theirs}{source}", *how_scored(result)]
    if settings["config"]:
        used.append(f"options from {settings['config']}")
    yield Text("; ".join(used), "quiet", apart=True)


def how_scored(result: ScoreResult) -> list[str]:
    settings = result.settings
    return [
        *([f"models from {settings['model']}"] if settings["model"] else []),
        *([f"summed by {listed(settings['sum_by'])}"] if settings["sum_by"] else []),
        *([f"weighted by {settings['weight']}"] if settings["weight"] else []),
        *([f"offset {settings['offset']:g}"] if settings["offset"] != 1 else []),
        *(["missing values taken as 0"] if settings["missing"] == "zero" else []),
        *(f"where {condition}" for condition in settings["where"]),
    ]


def shown(result: ScoreResult, groups: pl.DataFrame, screenful: int | None) -> pl.DataFrame:
    """The groups that --min-rows and --top leave."""
    if least := result.settings.get("min_rows"):
        groups = groups.filter(pl.col("n") >= least)
    top = result.settings.get("top")
    most = screenful if top is None else top
    return groups.head(most) if most else groups


def rest_of(total: int, listed_rows: int, noun: str = "group") -> Iterator[Block]:
    if total > listed_rows:
        more = counted(total - listed_rows, f"more {noun}")
        yield Text(f"{more}: see them with --top 0, or save them with -o FILE.csv.", "quiet")


def row_counts(result: ScoreResult) -> list[str]:
    """A sentence for each set of models with the same counts."""
    sentences: dict[str, list[str]] = {}
    for model in result.models:
        rows, n = asdict(model.rows), model.overall["n"]
        left = [f"{rows[reason]:,} {words}" for reason, words in _LEFT_OUT.items() if rows[reason]]
        text = f"{rows['scored']:,} of {counted(rows['read'], 'row')} scored"
        text += f", as {counted(n, 'sum')}" if result.settings["sum_by"] else ""
        text += f" ({rows['clipped']:,} clipped to 0)" if rows["clipped"] else ""
        text += f"; left out: {', '.join(left)}" if left else ""
        sentences.setdefault(text, []).append(model.model)
    if len(sentences) == 1:
        return [f"{'Each model: ' * (len(result.models) > 1)}{text}." for text in sentences]
    return [f"{listed(models)}: {text}." for text, models in sentences.items()]


def closing(result: ScoreResult, method: str = "") -> Iterator[Block]:
    """Warnings, then the small print. What was detected in the files goes to standard error."""
    warnings = [note.message for note in result.notes if note.code in WARNINGS]
    for number, warning in enumerate(warnings):
        yield Text(f"! {warning}", "warn", apart=not number)
    first, *others = row_counts(result)
    if others:
        yield from (
            Text(text, "quiet", apart=text == first) for text in (first, *others, method) if text
        )
    else:
        yield Text(f"{first} {method}".strip(), "quiet", apart=True)
    for note in result.notes:
        if note.code not in ("detected", *WARNINGS):
            yield Text(note.message, "quiet")
