"""`diagnose`: three questions, each with a table and an answer."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import polars as pl

from logerr_cli.rendering.page import (
    Block,
    Heading,
    Histogram,
    Table,
    Text,
    figure,
    header,
    label,
    spell,
)
from logerr_cli.rendering.views import score
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.results import DiagnoseResult, Diagnosis, ModelScore, Suitability
from logerr_cli.spec.rows import KEY

Diagnosed = Sequence[tuple[ModelScore, Diagnosis]]
_IN_DETAIL = 3  # models


def diagnosed(result: DiagnoseResult) -> Diagnosed:
    return [
        (m, m.diagnosis) for m in result.models if m.diagnosis and m.overall["rmsle"] is not None
    ]


def answers(result: DiagnoseResult, with_plots: bool) -> Iterator[Block]:
    models = diagnosed(result)
    if result.suitability:
        yield from suitability(models, result.suitability)
        yield from bias(models)
        for model, found in models[:_IN_DETAIL] if with_plots else ():
            yield from _named("Log errors", model, models)
            yield Histogram(found.errors["error"].to_list(), found.errors["rows"].to_list())
        yield from location(models)


def view(result: DiagnoseResult) -> Iterator[Block]:
    models = diagnosed(result)
    yield from score.heading(result)
    yield from answers(result, with_plots=True)
    if len(models) > _IN_DETAIL:
        yield Text(
            f"Plots and rows are those of the first {_IN_DETAIL} models; choose others with -f.",
            "quiet",
        )
    yield from score.closing(result)


def _named(what: str, model: ModelScore, models: Diagnosed, where: str = "") -> Iterator[Block]:
    yield Text(what + f" of {model.model}" * (len(models) > 1) + where, "strong", apart=True)


def _whose(model: ModelScore, models: Diagnosed, text: str) -> str:
    return f"{model.model}: {text}" if len(models) > 1 else text[0].upper() + text[1:]


def suitability(models: Diagnosed, verdict: Suitability) -> Iterator[Block]:
    yield Heading("Does RMSLE suit this data?")
    names = ("error_share", "rmsle", "under_share", "over_share", "wape")
    for model, found in models[:_IN_DETAIL]:
        if len(models) > 1:
            yield from _named("Magnitudes", model, models)
        rows = [
            [band["band"], figure("n", band["n"]), spell(band["row_share"], "share")]
            + [figure(name, band[name]) for name in names]
            for band in found.bands.iter_rows(named=True)
        ]
        yield Table(["Actual", "Rows", "Share of\nrows", *map(header, names)], rows, 1)
    headers = [
        "RMSLE",
        *(f"At offset\n{offset:g}" for offset in models[0][1].offsets),
        "Forecasting\nzero",
    ]
    scores = [[m.overall["rmsle"], *d.offsets.values(), d.zero_forecast_rmsle] for m, d in models]
    yield score.per_model(
        [m for m, _ in models], headers, [[figure("rmsle", v) for v in row] for row in scores]
    )
    share, error = verdict.near_zero_share, verdict.near_zero_error_share
    most = "up to " * (len(models) > 1)
    fact = f"near-zero actuals are {share:.0%} of rows and {most}{error:.0%} of the error"
    if verdict.suits:
        yield Text(f"Yes: {fact}, so the score mostly measures relative misses.")
    elif verdict.advice == "read wape":
        yield Text(f"Not well: {fact}, so the offset does much of the work. Read MAE and WAPE too.")
    else:
        advice = "WAPE is no better than that of forecasting zero, so score totals with --sum-by."
        yield Text(f"Not well: {fact}, so the offset does much of the work. {advice}")
    if beaten := verdict.beaten_by_zero:
        yield Text(
            f"Forecasting zero everywhere would have a lower RMSLE than {listed(beaten)}.", "warn"
        )


def bias(models: Diagnosed) -> Iterator[Block]:
    yield Heading("Is it bias or noise?")
    names = ("log_bias", "volume_bias", *score.ASYMMETRY)
    rows = [
        [spell(d.bias_share, "share"), *(figure(n, m.overall[n]) for n in names)] for m, d in models
    ]
    yield score.per_model(
        [m for m, _ in models], ["Bias share\nof MSLE", *map(header, names)], rows
    )
    for model, found in models:
        if found.bias_share is None:
            yield Text(_whose(model, models, "there is no error to explain."))
            continue
        lean, volume = model.overall["log_bias"], model.overall["volume_bias"] or 0
        kind = f"mostly {found.error_is_mostly}"
        text = f"{kind}; one common correction would remove {found.bias_share:.0%} of MSLE."
        if lean * volume < 0:
            rows_run, total_runs = ("high", "low") if lean > 0 else ("low", "high")
            text += f" The typical row runs {rows_run}, yet the total"
            text += f" is {abs(volume):.1%} {total_runs}."
        yield Text(_whose(model, models, text))


def location(models: Diagnosed) -> Iterator[Block]:
    yield Heading("Where is the error?")
    for model, found in models:
        if spread := found.concentration:
            groups = f"{spread['half']:,} of {counted(spread['groups'], 'group')}"
            groups += f" by {listed(spread['by'])}"
            verb = "carries" if spread["half"] == 1 else "carry"
            text = f"{groups} {verb} half of the error; 80% is in {spread['eighty_percent']:,}."
            yield Text(_whose(model, models, text))
    if not any(found.concentration for _, found in models):
        yield Text("Add --by COL to see how few groups carry it.", "quiet")
    for model, found in models[:_IN_DETAIL]:
        if found.worst_rows.height:
            files = found.worst_rows["file"].unique()
            where = f" in {files[0]}" if len(files) == 1 else ""
            yield from _named("Worst rows", model, models, where)
            yield _worst(found.worst_rows, name_files=not where)


def _worst(rows: pl.DataFrame, name_files: bool) -> Table:
    keys = [name for name in rows.columns if name.startswith(KEY)]
    cells = [
        [
            *(label(row[name]) for name in keys),
            *[PurePath(row["file"]).name] * name_files,
            str(row["line"]),
            *(spell(row[name], "units") for name in ("actual", "forecast")),
            spell(row["error_share"], "share"),
        ]
        for row in rows.iter_rows(named=True)
    ]
    labels = [*(name.removeprefix(KEY) for name in keys), *["File"] * name_files]
    return Table([*labels, "Line", "Actual", "Forecast", "Share of\nerror"], cells, len(labels))
