"""`diagnose`: three questions, each with its answer and then a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from logerr_cli.rendering.page import (
    Block,
    Column,
    Heading,
    Histogram,
    Table,
    Text,
    figure,
    percent,
    spell,
)
from logerr_cli.rendering.views import frame, sentences
from logerr_cli.rendering.views.columns import (
    bars_for,
    column_of,
    key_columns,
    model_column,
    overview,
)
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.results import DiagnoseResult, Diagnosis, ModelScore, Suitability
from logerr_cli.spec.rows import KEY

Diagnosed = Sequence[tuple[ModelScore, Diagnosis]]
_IN_DETAIL = 3  # models


def view(result: DiagnoseResult) -> Iterator[Block]:
    models = [
        (m, m.diagnosis) for m in result.models if m.diagnosis and m.overall["rmsle"] is not None
    ]
    yield from frame.heading(result)
    yield overview(result)
    if result.suitability:
        yield from _suitability(result, models, result.suitability)
        yield from _bias(models)
        yield from _location(result, models)
    if len(models) > _IN_DETAIL:
        yield Text(
            f"Plots and rows are those of the first {_IN_DETAIL} models; choose others with -f.",
            "quiet",
        )
    yield from frame.closing(result)


def on_suitability(verdict: Suitability, models: int) -> str:
    share, error = percent(verdict.near_zero_share), percent(verdict.near_zero_error_share)
    fact = (
        f"near-zero actuals are {share} of rows and {'up to ' * (models > 1)}{error} of the error"
    )
    if verdict.suits:
        return f"Yes: {fact}, so the score mostly measures relative misses."
    return f"Not well: {fact}, so the offset does much of the work."


def on_bias(model: ModelScore, found: Diagnosis) -> str:
    if found.bias_share is None:
        return "There is no error to explain."
    share = percent(found.bias_share)
    text = f"Mostly {found.error_is_mostly}: one common correction would remove {share} of MSLE."
    lean, volume = model.overall["log_bias"], model.overall["volume_bias"] or 0
    if lean * volume < 0:
        typical = "high" if lean > 0 else "low"
        text += f" The typical row runs {typical}, yet the total {sentences.lean(volume)}."
    return text


def _whose(model: ModelScore, models: Diagnosed, text: str) -> str:
    return f"{model.model}: {text}" if len(models) > 1 else text


def _suitability(
    result: DiagnoseResult, models: Diagnosed, verdict: Suitability
) -> Iterator[Block]:
    yield Heading("Does RMSLE suit this data?")
    advice = {
        "read wape": " Read WAPE too: --metric wape ranks by it.",
        "score totals": " WAPE would prefer forecasting zero, so score totals with --sum-by.",
    }
    yield Text(on_suitability(verdict, len(models)) + advice.get(verdict.advice or "", ""))
    if beaten := verdict.beaten_by_zero:
        yield Text(
            f"! Forecasting zero everywhere would have a lower RMSLE than {listed(beaten)}.", "warn"
        )
    for model, found in models[:_IN_DETAIL]:
        bands, share = found.bands.to_dicts(), result.metric.share
        spares = {
            "n": 0,
            "rmsle": 0,
            "wape": 0,
            "mae": 3,
            "volume_bias": 1,
            "under_share": 1,
            "over_share": 3,
        }
        yield Table(
            [
                Column(_whose(model, models, "Actual"), [band["band"] for band in bands], "label"),
                Column("Of rows", [spell(band["row_share"], "share") for band in bands], spare=2),
                *(column_of(name, bands, spare) for name, spare in spares.items()),
                replace(column_of(share, bands), bars=bars_for([band[share] for band in bands])),
            ]
        )
    offsets = [
        Column(
            f"RMSLE at\noffset {offset:g}", [figure("rmsle", d.offsets[offset]) for _, d in models]
        )
        for offset in models[0][1].offsets
    ]
    zero = Column(
        "RMSLE of\nforecasting 0", [figure("rmsle", d.zero_forecast_rmsle) for _, d in models]
    )
    yield Table([*model_column([model for model, _ in models]), *offsets, zero])


def _bias(models: Diagnosed) -> Iterator[Block]:
    yield Heading("Is it bias or noise?")
    yield from (Text(_whose(model, models, on_bias(model, found))) for model, found in models)
    names = (
        "log_bias",
        "volume_bias",
        "under_share",
        "under_error_share",
        "over_share",
        "over_error_share",
    )
    rows = [model.overall for model, _ in models]
    yield Table(
        [*model_column([model for model, _ in models]), *(column_of(name, rows) for name in names)]
    )
    for model, found in models[:_IN_DETAIL]:
        if found.bias_share is not None:
            yield Text(_whose(model, models, "Rows by log error:"), "quiet", apart=True)
            yield Histogram(found.errors["error"].to_list(), found.errors["rows"].to_list())


def _location(result: DiagnoseResult, models: Diagnosed) -> Iterator[Block]:
    yield Heading("Where is the error?")
    for model, found in models:
        if spread := found.concentration:
            groups = f"{spread['half']:,} of {counted(spread['groups'], 'group')}"
            verb, what = (
                "carries" if spread["half"] == 1 else "carry",
                sentences.what_is_missed(result.metric),
            )
            text = f"{groups} by {listed(spread['by'])} {verb} half of {what}"
            yield Text(_whose(model, models, f"{text}; 80% is in {spread['eighty_percent']:,}."))
    if not any(found.concentration for _, found in models):
        yield Text("Add --by COL to see how few groups carry it.", "quiet")
    for model, found in models[:_IN_DETAIL]:
        if found.worst_rows.height:
            files = found.worst_rows["file"].unique()
            where = f" in {files[0]}" if len(files) == 1 else ""
            yield Text(_whose(model, models, f"The worst rows{where}:"), "quiet", apart=True)
            yield _worst(result, found.worst_rows, name_files=not where)


def _worst(result: DiagnoseResult, table: pl.DataFrame, name_files: bool) -> Table:
    rows, share = table.to_dicts(), result.metric.share
    by = [name.removeprefix(KEY) for name in table.columns if name.startswith(KEY)]
    # A time is never shortened, and comes first, so that it is never dropped.
    times = [name for name in by if name == result.settings["time"] or name == "step"]
    return Table(
        [
            *(replace(column, kind="prose") for column in key_columns(times, rows)),
            *key_columns([name for name in by if name not in times], rows),
            *[Column("File", [PurePath(row["file"]).name for row in rows], "label")] * name_files,
            Column("Line", [str(row["line"]) for row in rows]),
            *(
                Column(name.title(), [spell(row[name], "units") for row in rows])
                for name in ("actual", "forecast")
            ),
            replace(
                column_of(share, rows, spare=1),
                bars=bars_for([row[share] for row in rows]),
                tones=["over" if row["log_error"] > 0 else "under" for row in rows],
            ),
        ]
    )
