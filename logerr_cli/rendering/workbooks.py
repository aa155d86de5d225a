"""Any result as a workbook."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from logerr_cli.rendering import records
from logerr_cli.rendering.page import Text, label
from logerr_cli.rendering.report import words
from logerr_cli.rendering.sheets import Book, Field
from logerr_cli.rendering.views import frame
from logerr_cli.rendering.views.columns import header_of, ranked
from logerr_cli.spec import results
from logerr_cli.spec.figures import FIGURES, OF_GROUPS, Metric, Unit
from logerr_cli.spec.rows import KEY, MODEL, TIME, key
from logerr_cli.spec.scratch import Scratch

_HEADINGS = {
    "under_share": "Forecasts too low",
    "over_share": "Forecasts too high",
    "under_error_share": "Error from too low",
    "near_zero_share": "Actuals near zero",
}
_FIGURES = (
    "actual_total",
    "forecast_total",
    "rmsle",
    "msle",
    "wape",
    "mae",
    "volume_bias",
    *_HEADINGS,
    "n",
    "coverage",
)
_LINES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B8860B", "#555555")


def to_workbook(result: results.Result) -> bytes:
    buffer, scratch = BytesIO(), Scratch()
    try:
        with Workbook(buffer, {"constant_memory": True, "tmpdir": scratch.folder}) as workbook:
            _fill(Book(workbook), result)
    except FileCreateError as error:
        raise error.args[0] from None
    return buffer.getvalue()


def _fill(book: Book, result: results.Result) -> None:
    if not isinstance(result, results.ScoreResult):
        table = records.to_polars(result)
        fields = [
            Field(name, name.replace("_", " ").capitalize(), "score") for name in table.columns
        ]
        book.add_table("The miss", fields, [table])
        return
    match result:
        case results.Report():
            _report(book, result)
            return
        case results.RollingResult():
            _over_time(
                book,
                result,
                "Windows",
                result.windows(),
                _fields(result, ("n", *result.metric.window_figures)),
            )
        case results.HistoryResult():
            volumes = [
                Field(
                    name,
                    header_of(f"{name}_total", bool(result.settings["weight"])),
                    "units",
                    name == "actual",
                )
                for name in ("actual", "forecast")
            ]
            _over_time(book, result, "Steps", result.steps, [*volumes, *_fields(result, ["n"])])
        case results.ChangesResult():
            _changes(book, result)
        case results.DiagnoseResult():
            _diagnosis(book, result)
        case _:
            if isinstance(result, results.GateResult) and result.is_gate:
                _checks(book, result)
            if result.by:
                _groups(
                    book,
                    result,
                    result.by,
                    {m.model: m.groups for m in result.models if m.groups is not None},
                )
    _models(book, result, result)
    _summary(
        book,
        result,
        "Notes",
        [block.text for block in frame.heading(result) if isinstance(block, Text)],
    )


def _fields(
    result: results.ScoreResult, names: Iterable[str], bars: str | None = None
) -> list[Field]:
    is_weighted, bars = bool(result.settings["weight"]), bars or result.metric.name
    return [
        Field(
            name,
            _HEADINGS.get(name, header_of(name, is_weighted)).replace("\n", " "),
            FIGURES[name].unit,
            name == bars,
        )
        for name in names
    ]


def _labels(result: results.ScoreResult, by: Sequence[str]) -> list[Field]:
    return [
        *[Field(MODEL, "Model")] * (len(result.models) > 1),
        *(Field(key(name), name.lstrip(":")) for name in by),
    ]


def _stacked(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    named = (table.with_columns(model=pl.lit(model)) for model, table in tables.items())
    return pl.concat(named, how="diagonal").with_columns(
        pl.col(f"^{KEY}.*$").fill_null(label(None))
    )


def _overall(models: Sequence[results.ModelScore]) -> pl.DataFrame:
    schema = {MODEL: pl.String, **dict.fromkeys(_FIGURES, pl.Float64)}
    return pl.DataFrame(
        [{MODEL: m.model, **{n: m.overall[n] for n in _FIGURES}} for m in models], schema
    )


def _groups(
    book: Book, result: results.ScoreResult, by: Sequence[str], tables: dict[str, pl.DataFrame]
) -> None:
    metric, share = result.metric, result.metric.share
    if result.command == "score":
        tables = {model: frame.shown(result, table, None) for model, table in tables.items()}
    fields = [*_labels(result, by), *_fields(result, (share, *_FIGURES), share)]
    if result.command == "compare":
        fields += [
            Field(f"reference_{metric.name}", f"Reference {metric.label}", metric.unit),
            Field(f"{metric.name}_change", "Change", "change"),
            _effect(f"{metric.mean}_contribution", metric),
        ]
    totals = _overall(result.models).with_columns(
        pl.lit("All").alias(key(by[0])), pl.lit(1.0).alias(share)
    )
    book.add_table(
        f"By {' and '.join(name.lstrip(':') for name in by)}", fields, [_stacked(tables)], totals
    )


def _effect(name: str, metric: Metric) -> Field:
    units: dict[str, Unit] = {"msle": "signed", "wape": "change", "mae": "units"}
    return Field(name, f"Effect on {FIGURES[metric.mean].label}", units[metric.mean], True)


def _models(book: Book, result: results.ScoreResult, compared: results.ScoreResult | None) -> None:
    models = (
        result.models
        if isinstance(result, results.CompareResult | results.Report)
        else ranked(result)
    )
    fields, table = [Field(MODEL, "Model"), *_fields(result, _FIGURES)], _overall(models)
    yardstick = result.yardstick if isinstance(result, results.Report) else None
    for number, other in enumerate(
        other for other in (compared, yardstick) if isinstance(other, results.CompareResult)
    ):
        versus = {model.model: model.versus for model in other.models}
        own = [versus.get(model.model) for model in models]
        against = f"against {other.settings['reference']}"
        columns = {
            Field(f"change {number}", f"Change {against}", "change"): pl.Series(
                [v and v.change for v in own], dtype=pl.Float64
            ),
            Field(f"verdict {number}", f"Verdict {against}"): pl.Series(
                [v and v.verdict for v in own], dtype=pl.String
            ),
            Field(f"p {number}", "p-value", "score"): pl.Series(
                [v and v.p_value for v in own], dtype=pl.Float64
            ),
        }
        fields, table = (
            [*fields, *columns],
            table.with_columns(v.alias(f.name) for f, v in columns.items()),
        )
    book.add_table("Models", fields, [table])


def _over_time(
    book: Book,
    result: results.ScoreResult,
    title: str,
    tables: Iterable[pl.DataFrame],
    values: list[Field],
) -> None:
    is_rolling = isinstance(result, results.RollingResult)
    is_timed = not is_rolling or result.settings["time"] or result.settings["wide"]
    time = Field(TIME if is_timed else "row", "Window ending" if is_rolling else "Time")
    fields = [
        *_labels(result, result.by),
        time,
        *values,
        *[Field("complete", "Full window")] * is_rolling,
    ]
    totals = _overall(result.models).with_columns(actual="actual_total", forecast="forecast_total")
    totals = totals.with_columns(pl.lit("All").alias(key(result.by[0]))) if result.by else totals
    worded = (
        t.with_columns(
            pl.col("^complete$").replace_strict({True: "yes", False: "no"}, return_dtype=pl.String)
        )
        for t in tables
    )
    book.add_table(title, fields, worded, totals)


def _changes(book: Book, result: results.ChangesResult) -> None:
    metric, tables, totals = result.metric, {}, {}
    for model in result.models:
        assert model.change
        totals[model.model] = records.changes_table(model.change, metric.mean, of_groups=False)
        tables[model.model] = records.changes_table(model.change, metric.mean)
    fields = [*_labels(result, result.by), _effect("contribution", metric)]
    for figure in _fields(
        result,
        dict.fromkeys(
            (
                metric.name,
                "rmsle",
                "volume_bias",
                "actual_total",
                "forecast_total",
                "under_share",
                "near_zero_share",
                "n",
            )
        ),
    ):
        fields += [
            Field(f"{side}_{figure.name}", f"{figure.heading} {side}", figure.unit)
            for side in ("before", "after")
        ]
    fields += [
        Field(f"{side}_{edge}", f"{side.title()}: {edge}")
        for side in ("before", "after")
        for edge in ("start", "end")
    ]
    overall = (
        _stacked(totals).with_columns(pl.lit("All").alias(key(result.by[0]))) if result.by else None
    )
    book.add_table("Changes", fields, [_stacked(tables)], overall)


def _diagnosis(book: Book, result: results.DiagnoseResult) -> None:
    found, share = {m.model: m.diagnosis for m in result.models if m.diagnosis}, result.metric.share
    fields = [
        *_labels(result, ()),
        Field("band", "Size of actual"),
        *_fields(result, (share, *_FIGURES), share),
    ]
    totals = _overall(result.models).with_columns(pl.lit(1.0).alias(share), band=pl.lit("All"))
    book.add_table("By size", fields, [_stacked({m: d.bands for m, d in found.items()})], totals)
    rows = _stacked({model: own.worst_rows for model, own in found.items()})
    fields = _labels(
        result, [name.removeprefix(KEY) for name in rows.columns if name.startswith(KEY)]
    )
    fields += [
        Field("actual", "Actual", "units"),
        Field("forecast", "Forecast", "units"),
        *_fields(result, [share], share),
    ]
    book.add_table("Worst rows", [*fields, Field("file", "File"), Field("line", "Line")], [rows])


def _checks(book: Book, result: results.GateResult) -> None:
    verdicts = result.verdicts.with_columns(
        outcome=pl.when("passed").then(pl.lit("pass")).otherwise(pl.lit("FAIL"))
    )
    fields = [Field("outcome", "Outcome"), Field("rule", "Rule"), *_labels(result, result.by)]
    fields += [
        Field("value", "Value", "score"),
        Field("limit", "Limit", "score"),
        Field("n", "Rows", "count"),
    ]
    book.add_table("Checks", [*fields, Field("reason", "Reason")], [verdicts])


def _summary(
    book: Book,
    result: results.ScoreResult,
    title: str,
    opening: Sequence[str],
    notes: Sequence[str] | None = None,
) -> None:
    sheet, row = book.add_sheet(title), 0
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 22)
    sheet.set_column(1, 1, 14)
    sheet.set_column(2, 2, 80)

    def paragraph(text: str, size: int = 11, **style: Any) -> None:
        nonlocal row
        sheet.set_row(row, 1.45 * size * (1 + len(text) * size // 1300))
        sheet.merge_range(row, 0, row, 2, "")
        book.write_text(sheet, row, 0, text, text_wrap=True, valign="top", font_size=size, **style)
        row += 1

    paragraph(opening[0], 15, bold=True)
    for text in opening[1:]:
        paragraph(text)
    best = (
        result.models[0]
        if isinstance(result, results.Report | results.CompareResult)
        else ranked(result)[0]
    )
    row += 1
    if len(result.models) > 1:
        paragraph(f"The figures of {best.model}", bold=True)
    for field in _fields(result, (name for name in words.GLOSSARY if name not in OF_GROUPS)):
        book.write_text(sheet, row, 0, field.heading, bold=True)
        book.write_figure(sheet, row, 1, best.overall[field.name], field)
        book.write_text(sheet, row, 2, words.GLOSSARY[field.name], indent=1, font_color="#56606A")
        row += 1
    row += 1
    paragraph("How this was made", bold=True)
    for text in (
        *frame.row_counts(result),
        *([note.message for note in result.notes] if notes is None else notes),
    ):
        paragraph(text, font_color="#56606A")


def _report(book: Book, report: results.Report) -> None:
    lead, backing = words.verdict(report)
    opening = [lead, " ".join(backing), *words.cautions(report), words.subject(report)]
    notes = [words.plain(report, note.message) for note in report.notes]
    _summary(book, report, "Summary", [text for text in opening if text], notes)
    for grouping in report.groupings:
        _groups(
            book,
            report,
            grouping.by,
            {m: grouping.keys.hstack(own).drop_nulls("n") for m, own in grouping.figures.items()},
        )
    if trend := report.trend:
        lines = {
            model: own.select(TIME, value=report.metric.name)
            for model, own in trend.windows.items()
        }
        _charted(
            book,
            report,
            "Trend",
            Field(TIME, "Made on" if trend.along == "cutoff" else "Window ending"),
            lines,
            words.on_trend(trend, report.metric.label),
        )
    if report.horizons is not None:
        drawn = [model.model for model in report.models][: results.DRAWN_MODELS]
        lines = {
            m: report.horizons.filter(model=m).select("horizon", value=report.metric.name)
            for m in drawn
        }
        _charted(
            book,
            report,
            "By horizon",
            Field("horizon", "Steps ahead"),
            lines,
            f"{report.metric.label} by horizon",
        )
    _models(book, report, report.comparison)


def _charted(
    book: Book,
    report: results.Report,
    title: str,
    along: Field,
    lines: dict[str, pl.DataFrame],
    caption: str,
) -> None:
    """A column for each model, and a chart of them that Excel draws."""
    table = pl.concat(
        (own.rename({"value": str(i)}) for i, own in enumerate(lines.values())), how="align"
    )
    fields = [Field(str(i), model, report.metric.unit) for i, model in enumerate(lines)]
    sheet = book.add_table(title, [along, *fields], [table])
    chart = book.workbook.add_chart({"type": "line"})
    for column, colour in enumerate(_LINES[: len(lines)], 1):
        chart.add_series(
            {
                "name": [sheet.name, 0, column],
                "categories": [sheet.name, 1, 0, table.height, 0],
                "values": [sheet.name, 1, column, table.height, column],
                "line": {"color": colour, "width": 2},
            }
        )
    chart.set_title({"name": caption, "name_font": {"size": 11, "bold": False}})
    chart.set_y_axis(
        {"major_gridlines": {"visible": True, "line": {"color": "#DFE3E7"}}, "line": {"none": True}}
    )
    chart.set_legend({"position": "bottom"})
    chart.show_blanks_as("span")
    chart.set_size({"width": 820, "height": 380})
    sheet.insert_chart(1, len(fields) + 2, chart)
