"""The sheet in words: what was scored, the main figures with their meanings, and the notes."""

from collections.abc import Sequence
from typing import Any

from logerr_cli.rendering.page import Text
from logerr_cli.rendering.report import words
from logerr_cli.rendering.views import frame
from logerr_cli.rendering.workbooks.book import Book
from logerr_cli.rendering.workbooks.fields import figure_fields
from logerr_cli.rendering.workbooks.tables import best_first
from logerr_cli.spec import results
from logerr_cli.spec.errors import counted
from logerr_cli.spec.figures import OF_GROUPS

_WIDTHS = (22, 14, 80)  # in characters, of a figure's name, value and meaning
_FONT_SIZE = 11
_GREY = "#56606A"


def add_summary(book: Book, report: results.Report) -> None:
    lead, backing = words.verdict(report)
    opening = [lead, *backing, *words.cautions(report), words.subject(report)]
    closing = [*frame.row_counts(report), *(note.message for note in report.notes)]
    closing = [words.named(report, words.plain(report, text)) for text in closing]
    _add_sheet(book, report, "Summary", opening, closing)


def add_notes(book: Book, result: results.ScoreResult) -> None:
    opening = [block.text for block in frame.heading(result) if isinstance(block, Text)]
    if isinstance(result, results.GateResult) and result.is_gate:
        checks, failed = (
            counted(result.verdicts.height, "check"),
            (~result.verdicts["passed"]).sum(),
        )
        opening.insert(0, f"FAILED: {failed:,} of {checks}." if failed else f"PASSED: {checks}.")
    closing = [*frame.row_counts(result), *(note.message for note in result.notes)]
    if window := result.settings.get("window"):
        closing.append(f"The window is {window}. Totals by model and group are of all scored rows.")
    if result.command == "score" and any(
        model.groups is not None
        and len(frame.shown(result, model.groups, None)) < len(model.groups)
        for model in result.models
    ):
        closing.append("Not every group is listed. The total is that of all groups.")
    _add_sheet(book, result, "Notes", opening, closing)


def _add_sheet(
    book: Book,
    result: results.ScoreResult,
    title: str,
    opening: Sequence[str],
    closing: Sequence[str],
) -> None:
    sheet, row = book.add_sheet(title), 0
    sheet.hide_gridlines(2)
    for column, width in enumerate(_WIDTHS):
        sheet.set_column(column, column, width)

    def paragraph(text: str, size: int = _FONT_SIZE, **style: Any) -> None:
        """Excel does not fit the height of merged cells to their text."""
        nonlocal row
        lines = 1 + int(len(text) * size / _FONT_SIZE / (0.95 * sum(_WIDTHS)))
        sheet.set_row(row, 1.35 * size * lines + 3)
        sheet.merge_range(row, 0, row, len(_WIDTHS) - 1, "")
        book.write_text(sheet, row, 0, text, text_wrap=True, valign="top", font_size=size, **style)
        row += 1

    paragraph(opening[0], 15, bold=True)
    for text in opening[1:]:
        paragraph(text)
    row += 1
    best = best_first(result)[0]
    if len(result.models) > 1:
        paragraph(f"The figures of {best.model.removeprefix(book.common_folder)}", bold=True)
    for field in figure_fields(result, (name for name in words.GLOSSARY if name not in OF_GROUPS)):
        book.write_text(sheet, row, 0, field.heading, bold=True)
        if (value := best.overall[field.name]) is not None:
            book.write_figure(sheet, row, 1, value, field.unit)
        book.write_text(sheet, row, 2, words.GLOSSARY[field.name], indent=1, font_color=_GREY)
        row += 1
    row += 1
    paragraph("How this was made", bold=True)
    for text in closing:
        paragraph(text, font_color=_GREY)
