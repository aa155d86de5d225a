"""A worksheet for people to read: headings in words, formats, filters, totals and data bars."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from xlsxwriter import Workbook

from logerr_cli.spec import limits
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.figures import Unit

_NUMBER_FORMATS: dict[Unit, str] = {
    "count": "#,##0",
    "score": "0.0000",
    "signed": "+0.0000;-0.0000;0.0000",
    "share": "0.0%",
    "change": "+0.0%;-0.0%;0.0%",
    "ratio": '0.00"×"',
    "units": "#,##0.0",
}
_HEADING = {
    "bold": True,
    "font_color": "#FFFFFF",
    "bg_color": "#1F3A52",
    "text_wrap": True,
    "valign": "top",
}
_TOTAL = {"bold": True, "top": 1}


@dataclass(frozen=True)
class Field:
    """A column of a sheet."""

    name: str  # in the frame
    heading: str
    unit: Unit | None = None  # None for text and times
    has_bars: bool = False


class Book:
    def __init__(self, workbook: Workbook) -> None:
        self.workbook = workbook
        self._formats: dict[str, Any] = {}

    def format(self, **properties: object) -> Any:
        key = repr(sorted(properties.items()))
        if key not in self._formats:
            self._formats[key] = self.workbook.add_format(properties)
        return self._formats[key]

    def add_sheet(self, title: str) -> Any:
        """Under a name that Excel allows, and that no other sheet has."""
        plain = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "", title)[:28].strip() or "Sheet"
        taken = {"history", *(sheet.name.lower() for sheet in self.workbook.worksheets())}
        names = (plain if number == 1 else f"{plain} {number}" for number in range(1, 100))
        sheet = self.workbook.add_worksheet(
            next(name for name in names if name.lower() not in taken)
        )
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def write_text(self, sheet: Any, row: int, column: int, text: str, **style: object) -> None:
        """Always text. The quote prefix keeps it so when someone edits the cell."""
        if len(text) > limits.CELL_CHARACTERS:
            raise UsageError(
                f"A label has over {limits.CELL_CHARACTERS:,} characters, a cell's limit.",
                "Write CSV instead.",
            )
        if text.lstrip()[:1] in tuple("=+-@"):
            style["quote_prefix"] = True
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML
            sheet.write_rich_string(row, column, "<", self.format(), text[1:], self.format(**style))
        else:
            sheet.write_string(row, column, text, self.format(**style))

    def write_figure(
        self, sheet: Any, row: int, column: int, value: float | None, field: Field
    ) -> None:
        if value is not None:
            self._writer(sheet, field, pl.Series([value]), {})(row, column, value)

    def add_table(
        self,
        title: str,
        fields: Sequence[Field],
        frames: Iterable[pl.DataFrame],
        totals: pl.DataFrame | None = None,
    ) -> Any:
        """A total without a label of its own is called All."""
        body = _within_limit(
            title, (frame.select(field.name for field in fields) for frame in frames), totals
        )
        sheet, labels = self.add_sheet(title), next((i for i, f in enumerate(fields) if f.unit), 0)
        sheet.set_row(0, 32)
        for column, field in enumerate(fields):
            self.write_text(
                sheet,
                0,
                column,
                field.heading,
                align="right" if field.unit else "left",
                **_HEADING,
                **({"indent": 2} if field.unit else {}),
            )
            sheet.set_column(column, column, _width(field, body[field.name]))
        self._write_rows(sheet, 1, fields, body, {})
        if totals is not None:
            last = pl.concat([body.clear(), totals], how="diagonal_relaxed").select(body.columns)
            if not last.to_series().count():
                last = last.with_columns(pl.lit("All").alias(fields[0].name))
            self._write_rows(sheet, 1 + body.height, fields, last, _TOTAL)
        sheet.freeze_panes(1, min(labels, 3))
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, body.height, len(fields) - 1)
        bars = {
            "type": "data_bar",
            "bar_color": "#9CC3E0",
            "bar_solid": True,
            "bar_negative_color": "#F2B48A",
        }
        for column in (
            column for column, field in enumerate(fields) if field.has_bars and body.height
        ):
            sheet.conditional_format(1, column, body.height, column, bars)
        return sheet

    def _write_rows(
        self,
        sheet: Any,
        first: int,
        fields: Sequence[Field],
        rows: pl.DataFrame,
        style: dict[str, Any],
    ) -> None:
        writers = [self._writer(sheet, field, rows[field.name], style) for field in fields]
        for row, values in enumerate(rows.iter_rows(), first):
            for column, (write, value) in enumerate(zip(writers, values, strict=True)):
                if value is not None:
                    write(row, column, value)
                elif style:
                    sheet.write_blank(row, column, None, self.format(**style))

    def _writer(
        self, sheet: Any, field: Field, values: pl.Series, style: dict[str, Any]
    ) -> Callable[[int, int, Any], None]:
        if values.dtype.is_numeric():
            spelling = _NUMBER_FORMATS[field.unit] if field.unit else "General"
            if field.unit == "units" and (values.abs() >= 1000).any():
                spelling = _NUMBER_FORMATS["count"]
            number = self.format(num_format=spelling, **style)
            return lambda row, column, value: sheet.write_number(row, column, value, number)
        if values.dtype.is_temporal() and (values.dt.year() > 1900).all():
            time = self.format(
                num_format="yyyy-mm-dd" + " hh:mm:ss" * (values.dtype != pl.Date),
                align="left",
                **style,
            )
            return lambda row, column, value: sheet.write_datetime(row, column, value, time)
        return lambda row, column, value: self.write_text(sheet, row, column, str(value), **style)


def _within_limit(
    title: str, frames: Iterable[pl.DataFrame], totals: pl.DataFrame | None
) -> pl.DataFrame:
    kept, rows = [], 1 + (0 if totals is None else totals.height)
    for frame in frames:
        kept.append(frame)
        if (rows := rows + frame.height) > limits.SHEET_ROWS:
            raise UsageError(
                f"{title} would take over {limits.SHEET_ROWS:,} rows, a worksheet's limit.",
                "Write CSV or Parquet, or choose fewer rows with --where or a coarser --by.",
            )
    return pl.concat(kept)


def _width(field: Field, values: pl.Series) -> float:
    """Wide enough that no number shows as ####."""
    if field.unit:
        largest = max(
            abs(float(value))
            for value in (0, *values.drop_nulls().sort().gather([0, -1] if values.count() else []))
        )
        return max(
            14, len(f"{largest * (100 if field.unit in ('share', 'change') else 1):,.0f}") + 7
        )
    longest = values.head(10_000).cast(pl.String).str.len_chars().max()
    return min(
        50, max(12, len(field.heading) + 4, 2 + (longest if isinstance(longest, int) else 0))
    )
