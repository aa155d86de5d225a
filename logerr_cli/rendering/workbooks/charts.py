"""A report's sheets that have a column for each model, and a chart that Excel draws."""

from collections.abc import Mapping

import polars as pl

from logerr_cli.rendering.report import words
from logerr_cli.rendering.workbooks.book import Book
from logerr_cli.rendering.workbooks.fields import Field
from logerr_cli.spec.results import DRAWN_MODELS, Report, Trend
from logerr_cli.spec.rows import TIME

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B8860B", "#555555")  # as on the page
_HEADINGS = {"time": "Window ending", "cutoff": "Made on", "row": "Ending at row"}


def add_trend(book: Book, report: Report, trend: Trend) -> None:
    along, caption = Field(TIME, _HEADINGS[trend.along]), words.on_trend(trend, report.metric.label)
    _add_chart(book, report, "Trend", along, trend.windows, caption)


def add_horizons(book: Book, report: Report, horizons: pl.DataFrame) -> None:
    lines = {m.model: horizons.filter(model=m.model) for m in report.models[:DRAWN_MODELS]}
    along, caption = Field("horizon", "Steps ahead"), f"{report.metric.label} by horizon"
    _add_chart(book, report, "By horizon", along, lines, caption)


def _add_chart(
    book: Book,
    report: Report,
    title: str,
    along: Field,
    lines: Mapping[str, pl.DataFrame],
    caption: str,
) -> None:
    metric = report.metric
    fields = [
        Field(f"line {number}", f"{metric.label} of {words.named(report, model)}", metric.unit)
        for number, model in enumerate(lines)
    ]
    columns = (
        own.select(along.name, pl.col(metric.name).alias(field.name))
        for field, own in zip(fields, lines.values(), strict=True)
    )
    table = pl.concat(columns, how="align").sort(along.name)
    sheet = book.add_table(title, [along, *fields], [table])

    chart = book.workbook.add_chart({"type": "line"})
    for column, colour in enumerate(_COLOURS[: len(fields)], 1):
        dots = {"type": "circle", "fill": {"color": colour}, "border": {"color": colour}}
        series = {
            "name": [sheet.name, 0, column],
            "categories": [sheet.name, 1, 0, table.height, 0],
            "values": [sheet.name, 1, column, table.height, column],
            "line": {"color": colour, "width": 2},
            "marker": dots if table.height < 16 else {"type": "none"},
        }
        chart.add_series(series)
    chart.set_title({"name": caption, "name_font": {"size": 11, "bold": False}})
    # An axis of dates would put all the hours of a day in one place.
    chart.set_x_axis({"date_axis" if table[along.name].dtype == pl.Date else "text_axis": True})
    grid = {"visible": True, "line": {"color": "#DFE3E7"}}
    spelling = "0%" if metric.unit == "share" else "General"
    chart.set_y_axis({"major_gridlines": grid, "line": {"none": True}, "num_format": spelling})
    chart.set_legend({"position": "bottom"})
    chart.show_blanks_as("span")
    chart.set_size({"width": 820, "height": 380})
    sheet.insert_chart(1, len(fields) + 2, chart)
