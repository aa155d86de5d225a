"""The sheets that are tables of figures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from logerr_cli.rendering import records
from logerr_cli.rendering.page import label
from logerr_cli.rendering.views import frame
from logerr_cli.rendering.views.columns import ranked
from logerr_cli.rendering.workbooks.book import Book
from logerr_cli.rendering.workbooks.fields import (
    USUAL_FIGURES,
    Field,
    effect_field,
    figure_fields,
    label_fields,
)
from logerr_cli.spec import results
from logerr_cli.spec.figures import FIGURES, Unit
from logerr_cli.spec.rows import KEY, MODEL, TIME, key

_NAMED_BLANKS = pl.col(f"^{KEY}(?s:.*)$").fill_null(label(None))
_OF_CHANGES = (
    *("rmsle", "volume_bias", "actual_total", "forecast_total"),
    *("under_share", "near_zero_share", "n"),
)


def best_first(result: results.ScoreResult) -> list[results.ModelScore]:
    is_ranked = isinstance(result, results.CompareResult | results.Report)
    return result.models if is_ranked else ranked(result)


def add_groups(
    book: Book, result: results.ScoreResult, by: Sequence[str], groups: Mapping[str, pl.DataFrame]
) -> None:
    metric, share = result.metric, result.metric.share
    if result.command == "score":
        groups = {model: frame.shown(result, table, None) for model, table in groups.items()}
    fields = [*label_fields(result, by), *figure_fields(result, (share, *USUAL_FIGURES), share)]
    totals = _totals(result, key(by[0]))
    if isinstance(result, results.CompareResult):
        against = {
            "reference_value": Field(
                f"reference_{metric.name}", f"Reference {metric.label}", metric.unit
            ),
            "change": Field(f"{metric.name}_change", f"Change in {metric.label}", "change"),
            "difference": effect_field(f"{metric.mean}_contribution", metric),
        }
        fields += against.values()
        versus = [model.versus for model in result.models]
        totals = totals.with_columns(_of_versus(versus, f, name) for name, f in against.items())
    title = f"By {' and '.join(name.lstrip(':') for name in by)}"
    book.add_table(title, fields, [_stacked(groups)], totals)


def add_models(
    book: Book, result: results.ScoreResult, comparisons: Sequence[results.CompareResult | None]
) -> None:
    models = best_first(result)
    fields, table = [Field(MODEL, "Model")], _overall(models)
    for number, compared in enumerate(comparisons):
        if compared is None:
            continue
        known = {model.model: model.versus for model in compared.models}
        versus = [known.get(model.model) for model in models]
        against = f"against {compared.settings['reference'].removeprefix(book.common_folder)}"
        columns = {
            "change": Field(
                f"change {number}", f"Change in {result.metric.label} {against}", "change"
            ),
            "verdict": Field(f"verdict {number}", f"Verdict {against}"),
            "p_value": Field(f"p {number}", f"p-value {against}", "score"),
        }
        fields += columns.values()
        table = table.with_columns(_of_versus(versus, f, name) for name, f in columns.items())
    book.add_table("Models", [*fields, *figure_fields(result, USUAL_FIGURES)], [table])


def add_windows(book: Book, result: results.RollingResult) -> None:
    is_timed = result.settings["time"] or result.settings["wide"]
    fields = [
        *label_fields(result, result.by),
        Field(TIME, "Window ending") if is_timed else Field("row", "Ending at row"),
        *figure_fields(result, ("n", *result.metric.window_figures)),
        Field("complete", "Full window"),
    ]
    in_words = pl.when("complete").then(pl.lit("yes")).otherwise(pl.lit("no"))
    windows = (table.with_columns(complete=in_words) for table in result.windows())
    _add_over_time(book, result, "Windows", fields, windows)


def add_steps(book: Book, result: results.HistoryResult) -> None:
    actual, forecast, rows = figure_fields(
        result, ("actual_total", "forecast_total", "n"), "actual_total"
    )
    fields = [*label_fields(result, result.by), Field(TIME, "Time"), actual, forecast, rows]
    names = {"actual": actual.name, "forecast": forecast.name}
    _add_over_time(book, result, "Steps", fields, (table.rename(names) for table in result.steps))


def _add_over_time(
    book: Book,
    result: results.ScoreResult,
    title: str,
    fields: Sequence[Field],
    tables: Iterable[pl.DataFrame],
) -> None:
    first_label = next(field.name for field in fields if field.name != MODEL)
    named = (table.with_columns(_NAMED_BLANKS) for table in tables)
    book.add_table(title, fields, named, _totals(result, first_label))


def add_changes(book: Book, result: results.ChangesResult) -> None:
    metric, sides = result.metric, ("before", "after")
    changes = {model.model: model.change for model in result.models if model.change}
    fields = [*label_fields(result, result.by), effect_field("contribution", metric)]
    for figure in figure_fields(result, (metric.name, *_OF_CHANGES)):
        fields += [
            Field(f"{side}_{figure.name}", f"{figure.heading} {side}", figure.unit)
            for side in sides
        ]
    for side in sides:
        fields += [Field(f"{side}_{edge}", f"{side.title()}: {edge}") for edge in ("start", "end")]

    def table(of_groups: bool) -> pl.DataFrame:
        return _stacked(
            {m: records.changes_table(own, metric.mean, of_groups) for m, own in changes.items()}
        )

    totals = None
    if result.by:
        totals = table(of_groups=False).with_columns(pl.lit("All").alias(key(result.by[0])))
    book.add_table("Changes", fields, [table(of_groups=True)], totals)


def add_bands(book: Book, result: results.DiagnoseResult) -> None:
    share = result.metric.share
    fields = [
        *label_fields(result, ()),
        Field("band", "Size of actual"),
        *figure_fields(result, (share, *USUAL_FIGURES), share),
    ]
    bands = _stacked({m.model: m.diagnosis.bands for m in result.models if m.diagnosis})
    book.add_table("By size", fields, [bands], _totals(result, "band"))


def add_worst_rows(book: Book, result: results.DiagnoseResult) -> None:
    share = result.metric.share
    rows = _stacked({m.model: m.diagnosis.worst_rows for m in result.models if m.diagnosis})
    labels = [name.removeprefix(KEY) for name in rows.columns if name.startswith(KEY)]
    fields = [
        *label_fields(result, labels),
        Field("actual", "Actual", "units"),
        Field("forecast", "Forecast", "units"),
        *figure_fields(result, [share], share),
        Field("file", "File"),
        Field("line", "Line"),
    ]
    book.add_table("Worst rows", fields, [rows])


def add_checks(book: Book, result: results.GateResult) -> None:
    units = {name: figure.unit for name, figure in FIGURES.items()}
    keys = [name for name in map(key, result.by) if name in result.verdicts]
    verdicts = result.verdicts.with_columns(
        *(
            pl.when("is_group")
            .then(pl.col(name).fill_null(label(None)))
            .otherwise(pl.lit("All"))
            .alias(name)
            for name in keys
        ),
        outcome=pl.when("passed").then(pl.lit("pass")).otherwise(pl.lit("FAIL")),
        unit=pl.col("figure").replace_strict(units, default="units"),  # an age is in days
    )
    number = Field("value", "Value", "score", unit_column="unit")
    optional = [
        replace(number, name="baseline", heading="Baseline"),
        Field("against", "Against"),
        Field("window_start", "Judged from"),
        Field("window_end", "Judged to"),
        Field("reason", "Reason"),
    ]
    fields = [
        Field("outcome", "Outcome"),
        Field("rule", "Rule"),
        *label_fields(result, [name.removeprefix(KEY) for name in keys]),
        number,
        replace(number, name="limit", heading="Limit"),
        Field("n", "Rows", "count"),
        *(field for field in optional if verdicts[field.name].count()),
    ]
    sheet = book.add_table("Checks", fields, [verdicts])
    red = book.format(bold=True, font_color="#B3261E")
    failures = {"type": "cell", "criteria": "==", "value": '"FAIL"', "format": red}
    sheet.conditional_format(1, 0, verdicts.height, 0, failures)


def add_explanation(book: Book, miss: results.Explanation) -> None:
    columns: dict[str, tuple[str, Unit]] = {
        "actual": ("Actual", "units"),
        "forecast": ("Forecast", "units"),
        "offset": ("Offset", "units"),
        "squared_log_error": ("Cost: squared log error", "score"),
        "rmsle": ("RMSLE of such misses", "score"),
        "ratio_error": ("Ratio error", "share"),
        "without_offset": ("Cost without the offset", "score"),
        "mirror_forecast": ("Same miss the other way", "units"),
        "mirror_squared_log_error": ("Cost the other way", "score"),
    }
    fields = [Field(name, heading, unit) for name, (heading, unit) in columns.items()]
    table = pl.DataFrame([pl.Series(name, [getattr(miss, name)], pl.Float64) for name in columns])
    book.add_table("The miss", fields, [table])


def _stacked(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The tables of the models, one below the other."""
    named = (table.with_columns(model=pl.lit(model)) for model, table in tables.items())
    return pl.concat(named, how="diagonal_relaxed").with_columns(_NAMED_BLANKS)


def _overall(models: Sequence[results.ModelScore]) -> pl.DataFrame:
    figures = (
        pl.Series(name, [model.overall[name] for model in models], pl.Float64)
        for name in USUAL_FIGURES
    )
    return pl.DataFrame([pl.Series(MODEL, [model.model for model in models]), *figures])


def _totals(result: results.ScoreResult, label_column: str) -> pl.DataFrame:
    """A row for each model."""
    whole_share = pl.when(pl.col("msle") > 0).then(1.0).alias(result.metric.share)
    return _overall(result.models).with_columns(whole_share, pl.lit("All").alias(label_column))


def _of_versus(versus: Sequence[results.Versus | None], field: Field, attribute: str) -> pl.Series:
    values = [getattr(each, attribute) if each else None for each in versus]
    return pl.Series(field.name, values, pl.Float64 if field.unit else pl.String)
