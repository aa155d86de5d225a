"""Excel workbooks. A sheet becomes CSV, so that titles, totals and footnotes are found alike."""

import re
import zipfile
import zlib
from dataclasses import replace

import fastexcel
import polars as pl

from logerr_cli.reading.delimited import Delimited
from logerr_cli.spec import limits, names
from logerr_cli.spec.errors import DataError, UsageError, listed, quoted, suggest
from logerr_cli.spec.scratch import Scratch
from logerr_cli.spec.settings import Settings

_HINT = "Save the sheet as CSV."


def open_workbook(path: str, name: str, settings: Settings, words: frozenset[str]) -> Delimited:
    try:
        _check_size(path, name)
        with open(path, "rb") as file:  # by content: given a path, fastexcel trusts the extension
            book = fastexcel.read_excel(file.read())
        sheets = [
            source
            for sheet in _sheet_names(book.sheet_names, name, settings.sheet)
            if (source := _open_sheet(book, sheet, name, settings, words))
        ]
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as e:
        cause = str(e).split("\n")[0]
        raise DataError(f"{name} cannot be read as a workbook: {cause}", _HINT) from None
    if not sheets:
        raise DataError(f"{name} is empty.")
    most = max(sheet.dialect.named for sheet in sheets)
    best = [sheet for sheet in sheets if sheet.dialect.named == most]
    if len(best) > 1:
        raise UsageError(
            f"{name} has several sheets that could be meant: {listed(s.sheet for s in best)}.",
            "Choose one with --sheet.",
        )
    return best[0]


def _check_size(path: str, name: str) -> None:
    """A few cells far apart make a small file, but the reader lays out the whole grid."""
    with zipfile.ZipFile(path) as archive:
        if sum(item.file_size for item in archive.infolist()) > limits.WORKBOOK_BYTES:
            most = limits.WORKBOOK_BYTES // limits.MB
            raise DataError(f"{name} unpacks to over {most:,} MB, which is the limit.", _HINT)
        for item in archive.namelist():
            if (
                "worksheets/" in item
                and item.endswith(".xml")
                and _cells(archive, item) > limits.WORKBOOK_CELLS
            ):
                most = limits.WORKBOOK_CELLS
                raise DataError(f"{name} has a sheet of over {most:,} cells, the limit.", _HINT)


def _cells(archive: zipfile.ZipFile, item: str) -> int:
    rows = columns = 0
    with archive.open(item) as sheet:
        while piece := sheet.read(4 * limits.MB):
            # Cells that only carry a style end in `/>`, and take no room.
            found = re.findall(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*+>', piece)
            rows = max([rows, *(int(row) for row in {row for _, row in found})])
            for letters in {letters for letters, _ in found}:
                columns = max(columns, sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])))
    return rows * columns


def _sheet_names(sheets: list[str], name: str, wanted: str | None) -> list[str]:
    if wanted is None:
        return sheets
    numbered = [sheet for number, sheet in enumerate(sheets, 1) if str(number) == wanted]
    if found := names.matches(wanted, sheets) or numbered:
        return found
    raise UsageError(f"{name} has no sheet {quoted(wanted)}.", suggest(wanted, sheets, "sheets"))


def _open_sheet(
    book: fastexcel.ExcelReader, sheet: str, name: str, settings: Settings, words: frozenset[str]
) -> Delimited | None:
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
    if not loaded.width or (loaded.visible != "visible" and settings.sheet is None):
        return None
    # As text, numbers are rounded to nine places; as numbers, text is lost. So take both.
    exact = pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float"))
    cells = pl.DataFrame(map(_fields, pl.DataFrame(loaded), exact))
    if not any(column.str.contains(r'[^"\s]').any() for column in cells):
        return None
    copy = Scratch()
    cells.write_csv(copy.file, include_header=False, quote_style="never")
    plain = replace(settings, separator=",", encoding="utf-8")
    return Delimited(
        name=name,
        settings=plain,
        path=copy.file,
        copy=copy,
        header_words=words,
        format="A workbook",
        unit="row",
        sheet=sheet,
    )


def _fields(shown: pl.Series, number: pl.Series) -> pl.Series:
    """Only text is quoted, so that a number keeps its decimal point whatever the text has."""
    rounded = (shown.cast(pl.Float64, strict=False) != number).fill_null(False)
    plain = shown.str.contains(r"^-?[0-9]+(\.[0-9]*[1-9])?$").fill_null(True)
    words = shown.str.strip_suffix(" 00:00:00").str.replace_all(r"[\r\n]+", " ")
    quoted = '"' + words.str.replace_all('"', '""') + '"'
    return number.cast(pl.String).zip_with(rounded, shown.zip_with(plain, quoted)).alias(shown.name)
