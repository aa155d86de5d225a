"""Parses a block of CSV. Only one with something odd in it is read slowly."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logerr_cli.reading import text
from logerr_cli.reading.dialect import Dialect, records
from logerr_cli.reading.header import has_row_shape
from logerr_cli.reading.lines import Block
from logerr_cli.reading.source import Source, Wanted
from logerr_cli.spec.errors import DataError, counted
from logerr_cli.spec.findings import FAULT, Finding
from logerr_cli.spec.rows import AT


@dataclass
class Parser:
    source: Source
    dialect: Dialect
    _typed: bool = True  # until a block proves to need the slower reading as text
    _narrow: bool = True  # until a block proves to need every column

    def parse(self, block: Block, wanted: Wanted, findings: list[Finding]) -> pl.DataFrame:
        """AT and the wanted columns. Numbers are floats if they are all plain, and else text."""
        rows = self.parse_regular([block], wanted)
        if rows is not None:
            return rows
        frame = self._carefully(block, wanted, findings)
        return frame.select(AT, **{n: pl.col(str(i)) for n, i in wanted.positions.items()})

    def parse_regular(self, blocks: Sequence[Block], wanted: Wanted) -> pl.DataFrame | None:
        """Several blocks as one; None unless each line is a whole row or empty."""
        lines = sum(block.lines for block in blocks)
        frame = self._quickly(Block(b"".join(block.data for block in blocks), 0, lines), wanted)
        if frame is None:
            return None
        places = [np.arange(block.at, block.at + block.lines) for block in blocks]
        at = pl.Series(AT, places[0] if len(places) == 1 else np.concatenate(places))
        rows = pl.DataFrame(
            [at, *(frame[str(i)].rechunk().alias(n) for n, i in wanted.positions.items())]
        )
        empty = _empty_rows(frame)
        return rows if empty is None else rows.filter(~empty)

    def _quickly(self, block: Block, wanted: Wanted) -> pl.DataFrame | None:
        """Through Polars, which notices a surplus field only if it reads every column."""
        data, separator, width = block.data, self.dialect.separator, self.dialect.width
        opening = (separator.encode() + b'"', b'\n"')
        quotes = b'"' in data and (data.startswith(b'"') or any(o in data for o in opening))
        if self.dialect.padded and b' "' in data:
            return None
        as_text = {wanted.positions[name] for name in wanted.positions.keys() - wanted.numbers}
        typed = {wanted.positions[name] for name in wanted.numbers} - as_text
        plain = self.source.mark == "." or (separator == "," and not quotes)
        if not (plain and self._typed):
            typed = set()
        schema = {str(i): pl.Float64 if i in typed else pl.String for i in range(width)}
        # Polars would take some first bytes for a compressed stream, or for a byte order mark.
        shielded = data[0] in b"x(\x1f\xef"
        narrow = self._narrow and not quotes and width == len(self.source.columns)
        try:
            frame = pl.read_csv(
                b"-\n" + data if shielded else data,
                skip_lines=int(shielded),
                has_header=False,
                schema=schema,
                columns=sorted({*wanted.positions.values(), width - 1}) if narrow else None,
                separator=separator,
                quote_char='"' if quotes else None,
            )
        except pl.exceptions.PolarsError:
            if not typed:
                return None
            untyped = self._quickly(block, replace(wanted, numbers=()))
            self._typed = untyped is None
            return untyped
        if narrow:
            if self._is_regular(frame, block):
                return frame
            self._narrow = False
            return self._quickly(block, wanted)
        surplus = frame.get_columns()[len(self.source.columns) :]
        if frame.height != block.lines or any(column.count() for column in surplus):
            return None
        return frame if self._is_whole(frame, data, quotes) else None

    def _is_regular(self, frame: pl.DataFrame, block: Block) -> bool:
        """If every row reaches the last column and no separator is left over, none is ragged."""
        separators = text.count(block.data, self.dialect.separator.encode())
        return (
            frame.height == block.lines
            and separators == block.lines * (self.dialect.width - 1)
            and not frame.to_series(-1).has_nulls()
            and (frame.to_series(-1).dtype != pl.String or _empty_rows(frame) is None)
        )

    def _is_whole(self, frame: pl.DataFrame, data: bytes, quotes: bool) -> bool:
        """Polars pads a short row with nulls, so count the separators."""
        if not frame.to_series(-1).has_nulls():
            return True
        separator, expected = self.dialect.separator, frame.width - 1
        found = text.count(data, separator.encode())
        if quotes:
            inside = (
                c.str.count_matches(separator, literal=True) for c in frame if c.dtype == pl.String
            )
            return found - sum(int(counts.sum()) for counts in inside) == expected * frame.height
        if found == expected * frame.height:
            return True
        codes = np.frombuffer(data, np.uint8)
        marks, ends = np.flatnonzero(codes == ord(separator)), np.flatnonzero(codes == 10)
        short = np.diff(np.searchsorted(marks, ends), prepend=0) != expected
        return not any(column.count() for column in frame.filter(short))

    def _carefully(self, block: Block, wanted: Wanted, findings: list[Finding]) -> pl.DataFrame:
        try:
            lines = io.StringIO(block.data.decode(), newline="\n").readlines()
        except UnicodeDecodeError as error:
            line = block.at - self.source.origin + block.data.count(b"\n", 0, error.start)
            raise DataError(
                f"{self.source.name}, line {line} is not UTF-8.", text.ENCODING_HINT
            ) from None
        separator, width, named = (
            self.dialect.separator,
            self.dialect.width,
            len(self.source.columns),
        )
        rows, places, ragged = [], [], []
        for record in records(lines, separator):
            cells = record.cells
            if not "".join(cells).strip():
                continue
            # Two stray quotes make one valid record of all the rows between them.
            own = lines[record.line : record.end]
            merged = (
                len(own) > 1
                and sum(
                    has_row_shape(line.replace('"', "").split(separator), self.dialect.numbers)
                    for line in own
                )
                > 1
            )
            if len(cells) == width and not merged and not "".join(cells[named:]).strip():
                rows.append(cells)
                places.append(block.at + record.line)
            else:
                ragged.append(record)
        if ragged:
            first = ragged[0].line
            self._refuse_long_field(lines[first:], block.at + first)
            findings.append(
                Finding(
                    FAULT,
                    len(ragged),
                    f"does not have the {counted(width, 'field')} of the other rows",
                    at=block.at + first,
                    examples=(lines[first].strip(),),
                    hint="Look for a stray quote, an unquoted separator or a missing field; or "
                    "name the header with --header-row.",
                )
            )
        used = set(wanted.positions.values())
        columns = [pl.Series(str(i), [row[i] or None for row in rows], pl.String) for i in used]
        return pl.DataFrame([pl.Series(AT, places, pl.Int64), *columns])

    def _refuse_long_field(self, lines: list[str], at: int) -> None:
        """Python's reader gives up on a quoted field past its limit, which is not a stray quote."""
        try:
            next(csv.reader(lines, delimiter=self.dialect.separator, strict=True), None)
        except csv.Error as error:
            if "field limit" in str(error):
                raise DataError(
                    f"{self.source.name}, line {at - self.source.origin} opens a quoted field of "
                    f"over {csv.field_size_limit() // 1024} kB, which is the limit.",
                    "Shorten it, or close its quote if that is missing.",
                ) from None


def _empty_rows(frame: pl.DataFrame) -> pl.Series | None:
    empty = None
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):  # cheapest first
        blank = column.is_null()
        if column.dtype == pl.String:
            blank = column.str.strip_chars().fill_null("") == ""
        empty = blank if empty is None else empty & blank
        if not empty.any():
            return None
    return empty
