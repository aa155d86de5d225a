"""Worksheets for people to read: formats, filters, totals and data bars."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import polars as pl
from xlsxwriter import Workbook

from logerr_cli.rendering.workbooks.fields import Field
from logerr_cli.spec import limits, names
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.figures import Unit
from logerr_cli.spec.rows import MODEL, key
from logerr_cli.spec.spans import all_midnight

Sheet = Any  # XlsxWriter has no types
_CellWriter = Callable[[int, int, Any], None]

_NUMBER_FORMATS: dict[Unit | None, str] = {
    None: "General",
    "count": "#,##0",
    "score": "0.0000",
    "signed": "+0.0000;-0.0000;0.0000",
    "share": "0.0%",
    "change": "+0.0%;-0.0%;0.0%",
    "ratio": '0.00"×"',
    "units": "#,##0.00",
}
_HEADING = {
    "bold": True,
    "font_color": "#FFFFFF",
    "bg_color": "#1F3A52",
    "text_wrap": True,
    "valign": "top",
}
_TOTAL = {"bold": True, "top": 1}
_BARS = {
    "type": "data_bar",
    "bar_color": "#9CC3E0",
    "bar_solid": True,
    "bar_negative_color": "#A8D5BA",  # an error that fell
}
_MOST_FROZEN_COLUMNS = 3


class Book:
    """Rows go to disk as they are written, so a sheet must be written from top to bottom."""

    def __init__(self, workbook: Workbook, common_folder: str = "") -> None:
        """`common_folder` is left out of the names of models and files."""
        self.workbook, self.common_folder = workbook, common_folder
        self._formats: dict[frozenset[tuple[str, object]], Any] = {}

    def format(self, **properties: object) -> Any:
        known_as = frozenset(properties.items())
        if known_as not in self._formats:
            self._formats[known_as] = self.workbook.add_format(properties)
        return self._formats[known_as]

    def add_sheet(self, title: str) -> Sheet:
        """Under a name that Excel allows, and that no other sheet has."""
        plain = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "", title)[:28].strip()
        taken = {sheet.name.lower() for sheet in self.workbook.worksheets()}
        choices = (plain if number == 1 else f"{plain} {number}" for number in count(1))
        sheet = self.workbook.add_worksheet(next(c for c in choices if c.lower() not in taken))
        sheet.set_landscape()
        sheet.set_margins(0.4, 0.4, 0.5, 0.5)
        sheet.fit_to_pages(1, 0)
        return sheet

    def write_text(self, sheet: Sheet, row: int, column: int, text: str, **style: object) -> None:
        """Always text. The quote prefix keeps it so when someone edits the cell."""
        if len(text) > limits.CELL_CHARACTERS:
            raise UsageError(
                f"A label has over {limits.CELL_CHARACTERS:,} characters, a cell's limit.",
                "Write CSV instead.",
            )
        if text.lstrip().startswith(("=", "+", "-", "@")):
            style["quote_prefix"] = True
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML
            sheet.write_rich_string(row, column, "<", self.format(), text[1:], self.format(**style))
        else:
            sheet.write_string(row, column, text, self.format(**style))

    def write_figure(
        self, sheet: Sheet, row: int, column: int, value: float, unit: Unit | None, **style: object
    ) -> None:
        self._number_writer(sheet, unit, pl.Series([value]), style)(row, column, value)

    def add_table(
        self,
        title: str,
        fields: Sequence[Field],
        frames: Iterable[pl.DataFrame],
        totals: pl.DataFrame | None = None,
    ) -> Sheet:
        """`totals` may lack columns."""
        columns = [field.name for field in fields]
        columns += {field.unit_column for field in fields if field.unit_column}
        other_rows = 1 if totals is None else 2 + totals.height
        body = _within_limit(title, (frame.select(columns) for frame in frames), other_rows)
        if totals is not None:
            missing = (pl.lit(None).alias(name) for name in columns if name not in totals)
            totals = totals.with_columns(missing).select(columns)

        sheet = self.add_sheet(title)
        sheet.set_row(0, 32)
        for column, field in enumerate(fields):
            # The indent keeps a heading clear of its filter's button.
            place = {"align": "right", "indent": 2} if field.unit else _indent(fields, column)
            self.write_text(sheet, 0, column, field.heading, **_HEADING, **place)
            parts = [body] if totals is None else [body, totals]
            sheet.set_column(column, column, max(_width(field, own[field.name]) for own in parts))
            if field.has_bars and body.height:
                sheet.conditional_format(1, column, body.height, column, _BARS)
        self._write_rows(sheet, 1, fields, body, {})
        if totals is not None:
            # Without a gap, Excel would sort and filter the totals among the rows.
            sheet.set_row(1 + body.height, 4)
            sheet.write_blank(1 + body.height, 0, None, self.format())
            self._write_rows(sheet, 2 + body.height, fields, totals, _TOTAL)
        labels = next((column for column, field in enumerate(fields) if field.unit), 0)
        sheet.freeze_panes(1, min(labels, _MOST_FROZEN_COLUMNS))
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, body.height, len(fields) - 1)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})  # 007 is a label
        return sheet

    def _write_rows(
        self,
        sheet: Sheet,
        first: int,
        fields: Sequence[Field],
        rows: pl.DataFrame,
        style: dict[str, Any],
    ) -> None:
        paths = [name for name in (MODEL, key(names.FILE)) if name in rows and self.common_folder]
        rows = rows.with_columns(
            pl.col(name).str.strip_prefix(self.common_folder) for name in paths
        )
        writers = [
            self._writer(sheet, field, rows, first, style | _indent(fields, column))
            for column, field in enumerate(fields)
        ]
        for row, values in enumerate(rows[[field.name for field in fields]].iter_rows(), first):
            for column, (write, value) in enumerate(zip(writers, values, strict=True)):
                if value is not None:
                    write(row, column, value)
                elif style:
                    sheet.write_blank(row, column, None, self.format(**style))

    def _writer(
        self, sheet: Sheet, field: Field, rows: pl.DataFrame, first: int, style: dict[str, Any]
    ) -> _CellWriter:
        """For a column of `rows`, which begin at the sheet's row `first`."""
        values = rows[field.name]
        if field.unit_column:
            units = rows[field.unit_column]
            by_unit = {
                unit: self._number_writer(sheet, unit, values.filter(units == unit), style)
                for unit in units.unique()
            }
            return lambda row, column, value: by_unit[units[row - first]](row, column, value)
        if values.dtype.is_numeric():
            aligned = style if field.unit else {**style, "align": "left"}
            return self._number_writer(sheet, field.unit, values, aligned)
        if values.dtype.is_temporal() and (values.dt.year() > 1900).all():  # as Excel's dates are
            are_days = values.dtype == pl.Date or all_midnight(values)
            spelling = "yyyy-mm-dd" if are_days else "yyyy-mm-dd hh:mm:ss"
            time = self.format(num_format=spelling, **(style | {"align": "left"}))
            return lambda row, column, value: sheet.write_datetime(row, column, value, time)
        return lambda row, column, value: self.write_text(sheet, row, column, str(value), **style)

    def _number_writer(
        self, sheet: Sheet, unit: Unit | None, values: pl.Series, style: dict[str, Any]
    ) -> _CellWriter:
        usual = self.format(num_format=_NUMBER_FORMATS[unit], **style)
        whole = self.format(num_format=_NUMBER_FORMATS["count"], **style)
        # Beside thousands, decimals only get in the way. But 0.4 must not read as 0.
        whole_from = math.inf
        if unit == "units" and (values % 1 == 0).all():
            whole_from = 0
        elif unit == "units" and (values.abs() >= 1000).any():
            whole_from = 10

        def write(row: int, column: int, value: float) -> None:
            if math.isfinite(value):
                sheet.write_number(row, column, value, whole if abs(value) >= whole_from else usual)
            else:  # a cell cannot hold it as a number
                self.write_text(sheet, row, column, str(value), **(style | {"align": "right"}))

        return write


def _within_limit(title: str, frames: Iterable[pl.DataFrame], other_rows: int) -> pl.DataFrame:
    """Stops at the limit, as all the frames may not fit in memory."""
    kept, rows = [], other_rows
    for frame in frames:
        kept.append(frame)
        if (rows := rows + frame.height) > limits.SHEET_ROWS:
            raise UsageError(
                f"The sheet {title} would take over {limits.SHEET_ROWS:,} rows, Excel's limit.",
                "Write CSV or Parquet, or choose fewer rows with --where or a coarser --by.",
            )
    return pl.concat(kept, how="vertical_relaxed")


def _indent(fields: Sequence[Field], column: int) -> dict[str, Any]:
    """Text that follows a number would touch it."""
    follows_number = column > 0 and fields[column - 1].unit and not fields[column].unit
    return {"align": "left", "indent": 1} if follows_number else {}


def _width(field: Field, values: pl.Series) -> int:
    """Wide enough that no number shows as ####, and that a heading takes two lines at most."""
    if field.unit:
        largest = values.cast(pl.Float64).abs().max()
        scale = 100 if field.unit in ("share", "change") or field.unit_column else 1
        digits = len(f"{largest * scale:,.0f}") if isinstance(largest, float) else 0
        longest_word = max(map(len, field.heading.split()), default=0)
        return min(40, max(digits + 7, longest_word + 6, len(field.heading) // 2 + 8))
    if values.dtype.is_temporal():
        return 17 if values.dtype == pl.Date or all_midnight(values) else 20
    longest = values.cast(pl.String).str.len_chars().max()
    characters = longest if isinstance(longest, int) else 0
    return min(60, max(12, min(24, len(field.heading) + 4), characters + 3))
