"""What a workbook's reader does not tell: its size before it is loaded, hidden rows, formulas."""

import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

from logerr_cli.spec import limits
from logerr_cli.spec.errors import DataError

SAVE_AS_CSV = "Save the sheet as CSV."
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A cell that only carries a style ends in `/>`, and takes no room.
_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*+>')
_FORMULA = re.compile(
    rb'c r="([A-Z]{1,3})(\d{1,9})"([^>/]*+)>'
    rb"<(?:\w+:)?f\b(?:[^>]*?/>|[^<]*+</[^>]*>)(?:<(?:\w+:)?v>([^<]*))?"
)
_HIDDEN = re.compile(rb'row r="(\d{1,9})"[^>]*? hidden="(?:1|true)"[^>/]*+>')

Cell = tuple[int, int]  # row and column, from 0


@dataclass
class Extras:
    hidden_rows: list[int] = field(default_factory=list)  # from 1
    uncalculated: list[Cell] = field(default_factory=list)
    merged: list[tuple[Cell, Cell]] | None = None  # where the reader cannot tell


def inspect_archive(path: str, name: str) -> dict[str, Extras]:
    """By sheet name. Refuses a workbook that is past a limit."""
    with zipfile.ZipFile(path) as archive:
        if sum(item.file_size for item in archive.infolist()) > limits.WORKBOOK_BYTES:
            most = limits.WORKBOOK_BYTES // limits.MB
            raise DataError(f"{name} unpacks to over {most:,} MB, which is the limit.", SAVE_AS_CSV)
        if "content.xml" in archive.namelist():
            return _open_document(archive, name)
        if "xl/workbook.xml" not in archive.namelist():
            raise DataError(f"{name} is a zip file, but no xlsx or ods workbook.", "Unpack it.")
        book = archive.read("xl/workbook.xml")
        relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
        is_stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', book))
        extras = {}
        for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
            relation = next(value for key, value in sheet.items() if key.endswith("}id"))
            part = posixpath.normpath(posixpath.join("xl", targets[relation])).lstrip("/")
            extras[sheet.get("name", "")] = _excel_sheet(archive, part, name, is_stale)
        return extras


def _check_size(name: str, rows: int, columns: int, filled: int) -> None:
    """A few cells far apart make a small file, but the reader lays out the whole grid."""
    most = min(limits.WORKBOOK_CELLS, max(limits.SPARSE_CELLS, limits.CELLS_PER_VALUE * filled))
    if rows * columns > most:
        raise DataError(
            f"{name} has a sheet that spans {rows:,} rows and {columns:,} columns for {filled:,} "
            f"values, which is over {most:,} cells, the limit.",
            f"Clear any stray cell far from the table. Or: {SAVE_AS_CSV}",
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))


def _excel_sheet(archive: zipfile.ZipFile, part: str, name: str, is_stale: bool) -> Extras:
    """`is_stale`: the writer asked for all formulas to be calculated, and may have put in zeros."""
    extras, rows, columns, filled, zeros, results, rest = Extras(), 0, 0, 0, [], 0, b""
    with archive.open(part) as sheet:
        while data := rest + (piece := sheet.read(4 * limits.MB)):
            whole = data.rfind(b"row>") + 4 if piece and b"row>" in data else len(data)
            data, rest = data[:whole], data[whole:]
            cells = _CELL.findall(data)
            rows = max([rows, *map(int, {row for _, row in cells})])
            columns = max([columns, *map(_column_number, {letters for letters, _ in cells})])
            filled += len(cells)
            extras.hidden_rows += map(int, _HIDDEN.findall(data) if b"hidden" in data else ())
            for letters, row, kind, value in (
                _FORMULA.findall(data) if re.search(rb"[<:]f[ >]", data) else ()
            ):
                cell = int(row) - 1, _column_number(letters) - 1
                if not value and b't="str"' not in kind:
                    extras.uncalculated.append(cell)
                elif value == b"0":
                    zeros.append(cell)
                else:
                    results += 1
    _check_size(name, rows, columns, filled)
    extras.uncalculated += zeros if is_stale and not results else []
    return extras


def _open_document(archive: zipfile.ZipFile, name: str) -> dict[str, Extras]:
    sheets, extras = {}, Extras(merged=[])
    row = rows = columns = filled = 0

    def count(element: ElementTree.Element, what: str) -> int:
        text = element.get(f"{_TABLE}number-{what}", "1")
        return int(text) if text.isdecimal() and len(text) < 12 else 1

    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag == f"{_TABLE}table":
                _check_size(name, rows, columns, filled)
                sheets[element.get(f"{_TABLE}name", "")], extras = extras, Extras(merged=[])
                row = rows = columns = filled = 0
            elif element.tag == f"{_TABLE}table-row":
                column, repeats = 0, count(element, "rows-repeated")
                for cell in element:
                    width = count(cell, "columns-repeated")
                    if len(cell) or any(key.endswith("value-type") for key in cell.attrib):
                        rows, columns, filled = (
                            row + repeats,
                            max(columns, column + width),
                            filled + 1,
                        )
                        last = (
                            row + count(cell, "rows-spanned") - 1,
                            column + count(cell, "columns-spanned") - 1,
                        )
                        if last != (row, column) and extras.merged is not None:
                            extras.merged.append(((row, column), last))
                    column += width
                if rows > row and element.get(f"{_TABLE}visibility") in ("collapse", "filter"):
                    extras.hidden_rows += range(
                        row + 1, row + 1 + min(repeats, limits.SPARSE_CELLS)
                    )
                row += repeats
                element.clear()
    return sheets
