"""Files stacked by column name, scanned as typed rows."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial

import polars as pl

from logerr_cli.reading import numbers
from logerr_cli.reading.batches import each_batch
from logerr_cli.reading.source import Source, Wanted, kind_of, unparsed, with_unreadable
from logerr_cli.reading.times import Clock
from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError, quoted, suggest
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.rows import AT, LINE_BITS
from logerr_cli.spec.tables import ColumnKind, Field, Fields, Part, RowRange

_TIMES = ("time", "date", "local")


class Stack:
    def __init__(self, files: list[Source]) -> None:
        self.files = files
        self.name = files[0].name + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
        self.rows = sum(file.rows for file in files)
        self.columns: list[str] = []
        self._settings = files[0].settings
        self._clocks: dict[str, Clock] = {}
        seen: set[str] = set()
        for file in files:
            own = dict.fromkeys([*file.columns, *file.constants])
            new = [c for c in own if names.fold(c) not in seen and c not in names.DERIVED]
            self.columns += [self._spell(file, column) for column in new]
            seen.update(map(names.fold, new))

    def _spell(self, file: Source, column: str) -> str:
        """Keys and models get the same name in the output, however an export cased the header."""
        if len(file.positions.get(names.fold(column), ())) > 1:
            return column
        typed = (*self._settings.by, *(self._settings.forecast or names.FORECAST))
        return names.fold(column) if names.fold(column) in typed else column.strip()

    def kind(self, column: str) -> ColumnKind:
        """By the first file that has the column; an integer only if every file stores one."""
        kinds = (
            file.kind(found[0])
            if (found := _positions(file, column))
            else kind_of([_constant(file, column) or ""])
            for file in self.files
            if _has(file, column)
        )
        first: ColumnKind = next(kinds, "text")
        return "digits" if first == "integer" and any(k != first for k in kinds) else first

    def lacking(self, column: str) -> list[int]:
        return [file.number for file in self.files if not _has(file, column)]

    def parse_times(self, texts: Sequence[str], like: str | None = None) -> pl.Series:
        values = pl.Series(texts, dtype=pl.String)
        own = Clock(self.name, self._settings.time_format, lambda: iter([values]))
        return (self._clock(like) if like else own).read(values, "local")

    def parts(self, rows: int) -> list[Part]:
        parts: list[list[tuple[int, RowRange | None]]] = []
        size = rows
        for index, file in enumerate(self.files):
            for piece in file.ranges(rows):
                if size >= rows:
                    parts.append([])
                    size = 0
                parts[-1].append((index, piece))
                size += piece[1] if piece else file.rows
        return list(parts)

    def scan(self, fields: Fields, part: Part | None = None) -> pl.LazyFrame:
        families: dict[Hashable, tuple[list[Source], Wanted, RowRange | None]] = {}
        for index, rows in part or [(index, None) for index in range(len(self.files))]:
            file = self.files[index]
            wanted = _wanted(file, fields)
            kinship = (file, rows) if rows else file.kinship(wanted)
            families.setdefault(kinship, ([], wanted, rows))[0].append(file)
        scans = []
        for kin, wanted, rows in families.values():
            stored = kin[0].scan(kin, wanted, rows)
            absent = {name: field for name, field in fields.items() if name not in wanted.positions}
            scans.append(stored.with_columns(_from_paths(kin, *item) for item in absent.items()))
        # Labels stay as they are stored, unless files store them in different types.
        schemas = [scan.collect_schema() for scan in scans]
        texts = [
            name
            for name, field in fields.items()
            if field.kind == "text"
            or (field.kind == "label" and (part or len({found[name] for found in schemas}) > 1))
        ]
        return pl.concat((self._convert(scan, fields, texts) for scan in scans), how="diagonal")

    def _convert(self, rows: pl.LazyFrame, fields: Fields, texts: list[str]) -> pl.LazyFrame:
        sentinels = numbers.missing_numbers(self._settings.na)
        times = {name: field for name, field in fields.items() if field.kind in _TIMES}
        for name, field in fields.items():
            if field.kind == "integer":
                rows = rows.cast({name: pl.Int64})
            elif field.kind == "number" and sentinels:
                rows = rows.with_columns(pl.when(~pl.col(name).is_in(sentinels)).then(name))
        if not (texts or times):
            return rows

        def convert(batch: pl.DataFrame, _: object) -> pl.DataFrame:
            changed, odd = [as_text(batch[name]) for name in texts], []
            for name, field in times.items():
                stored = batch[name]
                changed.append(self._clock(field.column).read(stored, field.kind).alias(name))
                if changed[-1].null_count() > stored.null_count():
                    odd.append(unparsed(as_text(stored), changed[-1], self._settings.na))
            batch = batch.with_columns(changed)
            are_text = any(stored_types[name] not in (pl.Date, pl.Datetime) for name in times)
            return with_unreadable(batch, odd) if are_text else batch

        stored_types = rows.collect_schema()
        return each_batch(rows, convert)

    def _clock(self, column: str) -> Clock:
        label, endless = f"{self.name}, column {quoted(column)}", self.files[0].endless
        clock = Clock(label, self._settings.time_format, partial(self._times, column), endless)
        return self._clocks.setdefault(column, clock)

    def _times(self, column: str) -> Iterator[pl.Series]:
        for file in self.files:
            batches: Iterable[pl.Series] = [pl.Series([_constant(file, column)], dtype=pl.String)]
            if found := _positions(file, column):
                batches = (batch["time"] for batch in file.look_ahead({"time": found[0]}))
            for values in batches:
                values = values.unique(maintain_order=True)
                yield values.filter(~numbers.is_missing(as_text(values), self._settings.na))


def _positions(file: Source, column: str) -> list[int]:
    loose = file.positions.get(names.fold(column), [])
    return [position for position in loose if file.columns[position] == column] or loose


def _has(file: Source, column: str) -> bool:
    return bool(_positions(file, column) or names.matches(column, file.constants))


def _constant(file: Source, column: str) -> str | None:
    return next((file.constants[c] for c in names.matches(column, file.constants)), None)


def _wanted(file: Source, fields: Fields) -> Wanted:
    positions = {}
    for name, field in fields.items():
        found = _positions(file, field.column)
        if len(found) > 1 and not field.optional:
            raise DataError(
                f"{file.name} has {len(found)} columns named {quoted(field.column)}.",
                "Rename or remove all but one.",
            )
        if found:
            positions[name] = found[0]
        elif not (field.optional or _has(file, field.column)):
            raise UsageError(
                f"{file.name} has no column {quoted(field.column)}.",
                suggest(field.column, file.columns, "columns"),
            )
    return Wanted(positions, [name for name in positions if fields[name].kind == "number"])


def _from_paths(kin: Sequence[Source], name: str, field: Field) -> pl.Expr:
    """A column that each file's path holds, or else null."""
    values = {file.number: _constant(file, field.column) for file in kin}
    column = pl.lit(values[kin[0].number], pl.String)
    if len(set(values.values())) > 1:
        number = pl.col(AT) // (1 << LINE_BITS)
        column = number.replace_strict(values, default=None, return_dtype=pl.String)
    return column.cast(pl.Float64 if field.kind == "number" else pl.String, strict=False).alias(
        name
    )
