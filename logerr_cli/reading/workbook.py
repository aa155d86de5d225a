"""Workbooks. A sheet becomes CSV, so that titles, totals and footnotes are found alike."""

import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, time
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from logerr_cli.reading.delimited import Delimited
from logerr_cli.reading.sheets import SAVE_AS_CSV, Extras, inspect_archive
from logerr_cli.spec import names
from logerr_cli.spec.cells import UNCALCULATED
from logerr_cli.spec.errors import DataError, UsageError, counted, listed, quoted, suggest
from logerr_cli.spec.results import Note
from logerr_cli.spec.scratch import Scratch
from logerr_cli.spec.settings import Settings

_ERROR = r"#[A-Z/0_]{3,12}[!?]"  # some writers store a formula's error as text
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    KeyError,
    RuntimeError,
    EOFError,
    OSError,
)


def open_workbook(
    path: str, name: str, settings: Settings, words: frozenset[str], measures: Iterable[str]
) -> Delimited:
    """The sheet named for one of `measures`, or else the one whose header has most `words`."""
    try:
        extras = inspect_archive(path, name) if zipfile.is_zipfile(path) else {}
        with open(path, "rb") as file:  # by content: given a path, the extension would decide
            book = CalamineWorkbook.from_filelike(file)
        sheets = [
            source
            for sheet in _sheet_names(book, name, settings)
            if (
                source := _open_sheet(
                    book, sheet, extras.get(sheet, Extras()), name, settings, words
                )
            )
        ]
    except _DAMAGE as error:
        cause = str(error).split("\n")[0]
        raise DataError(f"{name} cannot be read as a workbook: {cause}", SAVE_AS_CSV) from None
    if not sheets:
        raise DataError(f"{name} is empty.")
    truth = _truth_sheet(book, name, settings)
    others = [sheet for sheet in sheets if sheet.sheet != truth]
    if truth and not (others and len(others) < len(sheets)):
        raise UsageError(
            f"{name} needs a sheet of forecasts beside a sheet {quoted(truth)} of actuals.",
            "Check --sheet and --truth-sheet.",
        )
    chosen = _choose(others, name, set(map(names.slug, measures)), settings)
    chosen.sheets = [sheet for sheet in sheets if sheet.sheet == truth or not truth]
    return chosen


def _choose(
    sheets: list[Delimited], name: str, measures: set[str], settings: Settings
) -> Delimited:
    actuals = set(map(names.slug, settings.actual or names.ACTUAL))
    forecasts = set(map(names.slug, settings.forecast or names.FORECAST))
    headers = [set(map(names.slug, sheet.columns)) for sheet in sheets]
    named = [sheet for sheet in sheets if names.slug(str(sheet.sheet)) in measures]
    if named and not any(header & actuals and header & forecasts for header in headers):
        return named[0]
    most = max(sheet.dialect.named for sheet in sheets)
    best = [sheet for sheet in sheets if sheet.dialect.named == most]
    if len(best) > 1:
        raise UsageError(
            f"{name} has several sheets that could be meant: {listed(s.sheet for s in best)}.",
            "Choose one with --sheet, and the sheet of a truth file with --truth-sheet.",
        )
    return best[0]


def _sheet_names(book: CalamineWorkbook, name: str, settings: Settings) -> list[str]:
    """The sheet that was asked for, or else all that are shown; then any for the truth."""
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    found = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if settings.sheet is not None:
        found = [_find_sheet(book, name, settings.sheet)]
    return list(dict.fromkeys([*found, *filter(None, [_truth_sheet(book, name, settings)])]))


def _truth_sheet(book: CalamineWorkbook, name: str, settings: Settings) -> str | None:
    """Without --truth, --truth-sheet names a sheet of the forecasts' own workbook."""
    if settings.truth_sheet is None or settings.truth is not None:
        return None
    return _find_sheet(book, name, settings.truth_sheet)


def _find_sheet(book: CalamineWorkbook, name: str, wanted: str) -> str:
    sheets = book.sheet_names
    numbered = [sheet for number, sheet in enumerate(sheets, 1) if str(number) == wanted]
    if found := names.matches(wanted, sheets) or numbered:
        return found[0]
    raise UsageError(f"{name} has no sheet {quoted(wanted)}.", suggest(wanted, sheets, "sheets"))


def _open_sheet(
    book: CalamineWorkbook,
    sheet: str,
    extras: Extras,
    name: str,
    settings: Settings,
    words: frozenset[str],
) -> Delimited | None:
    loaded = book.get_sheet_by_name(sheet, load_merged_cells=extras.merged is None)
    rows: list[list[Any]] = loaded.to_python(skip_empty_area=False)
    for row, column in extras.uncalculated:
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = UNCALCULATED
    width = max(map(len, rows), default=0)
    # Empty columns on the left are a margin.
    margin = min([loaded.start[1] if loaded.start else width, *(c for _, c in extras.uncalculated)])
    _fill_merged(rows, loaded.merged_cell_ranges or [] if extras.merged is None else extras.merged)
    if not any(str(cell).strip() for row in rows for cell in row):
        return None
    copy = Scratch()
    with open(copy.file, "w", encoding="utf-8", errors="replace", newline="") as file:
        for cells in rows:
            file.write(",".join(map(_field, cells[margin:])) + "," * (width - len(cells)) + "\n")
    source = Delimited(
        name=name,
        settings=replace(settings, separator=",", encoding="utf-8"),
        path=copy.file,
        copy=copy,
        header_words=words,
        format="A workbook",
        unit="row",
        sheet=sheet,
    )
    if hidden := extras.hidden_rows:
        rows_text = f"{counted(len(hidden), 'hidden row')}, which count like the others"
        source.notes.append(
            Note("hidden_rows", f"Sheet {sheet} of {name} has {rows_text}: {listed(hidden, 5)}.")
        )
    return source


def _fill_merged(
    rows: list[list[Any]], ranges: Iterable[tuple[tuple[int, int], tuple[int, int]]]
) -> None:
    """A merged cell holds its value in all its rows. Across columns, a header spreads it itself."""
    for (top, left), (bottom, right) in ranges:
        if top < len(rows) and left < len(rows[top]):
            value = rows[top][left]
            # So a title that is merged across the table stays one cell.
            last = left if isinstance(value, str) else right
            for row in rows[top : bottom + 1]:
                row[left : last + 1] = [value] * len(row[left : last + 1])


def _field(cell: Any) -> str:
    """Only text is quoted, so that a number keeps its decimal point whatever the text has."""
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    if type(cell) is str and cell.startswith("#") and re.fullmatch(_ERROR, cell):
        return ""
    if type(cell) is str:
        return cell and '"' + " ".join(cell.splitlines()).replace('"', '""') + '"'
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).lower() if isinstance(cell, bool) else str(cell).replace(",", "")
