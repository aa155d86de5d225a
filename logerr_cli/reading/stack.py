"""Sources stacked by column name, read as typed batches."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

import polars as pl

from logerr_cli import names, progress
from logerr_cli.batches.frames import in_one_piece
from logerr_cli.batches.labels import as_text
from logerr_cli.batches.ledger import Ledger, Place
from logerr_cli.batches.schema import (
    LABELS,
    LINE_BITS,
    ROWS,
    UNREADABLE,
    ColumnKind,
    Fields,
    Part,
    Slice,
    Task,
)
from logerr_cli.errors import DataError, UsageError, listed, quoted, suggest
from logerr_cli.reading import numbers
from logerr_cli.reading.source import Chunk, Source, Wanted, kind_of
from logerr_cli.reading.times import Clock

_Load = tuple[Source, Wanted, Chunk]


class Stack:
    def __init__(self, sources: list[Source], places: list[Place]) -> None:
        self.sources = sources
        self.name = sources[0].name + (f" and {len(sources) - 1:,} more" * (len(sources) > 1))
        self.batches = sum(source.batches for source in sources)
        self.columns: list[str] = []
        self._clocks: dict[str, Clock] = {}
        seen: set[str] = set()
        for source in sources:
            source.origin = len(places) << LINE_BITS
            places.append(Place(source.name, source.unit))
            own = dict.fromkeys([*source.columns, *source.constants])
            new = [c for c in own if names.fold(c) not in seen and c not in names.DERIVED]
            self.columns += [self._spell(source, column) for column in new]
            seen.update(map(names.fold, new))

    def _spell(self, source: Source, column: str) -> str:
        """Keys and models get the same name in the output, however an export cased the header."""
        if len(source.positions.get(names.fold(column), ())) > 1:
            return column
        settings = source.settings
        typed = (*settings.by, *(settings.forecast or names.FORECAST))
        return names.fold(column) if names.fold(column) in typed else column.strip()

    def _find(self, source: Source, column: str) -> list[int]:
        loose = source.positions.get(names.fold(column), [])
        return [position for position in loose if source.columns[position] == column] or loose

    def _has(self, source: Source, column: str) -> bool:
        return bool(self._find(source, column) or names.matches(column, source.constants))

    def kind(self, column: str) -> ColumnKind:
        """By the first file that has the column; an integer only if every file stores one."""
        kinds = (
            source.kind(found[0])
            if (found := self._find(source, column))
            else kind_of([_constant(source, column) or ""])
            for source in self.sources
            if self._has(source, column)
        )
        first: ColumnKind = next(kinds, "text")
        return "digits" if first == "integer" and any(k != first for k in kinds) else first

    def lacking(self, column: str) -> list[int]:
        return [s.origin >> LINE_BITS for s in self.sources if not self._has(s, column)]

    def first_match(self, column: str, pattern: str) -> str | None:
        texts = map(as_text, self._times(column))
        return next((t for text in texts for t in text.filter(text.str.contains(pattern))), None)

    def parse_times(self, texts: Sequence[str], like: str | None = None) -> pl.Series:
        values = pl.Series(texts, dtype=pl.String)
        own = Clock(self.name, self.sources[0].settings.time_format, lambda: iter([values]))
        return (self._clock(like) if like else own).read(values, "local")

    def parts(self, batches: float) -> list[Part]:
        """The input in pieces of about this size, which can be read on their own."""
        parts: list[list[tuple[int, Slice | None]]] = []
        size = batches
        for index, source in enumerate(self.sources):
            for rows in source.slices(int(batches * ROWS)):
                if size >= batches:
                    parts.append([])
                    size = 0
                parts[-1].append((index, rows))
                size += rows[1] / ROWS if rows else source.batches
        return list(parts)

    def report(self, ledger: Ledger) -> None:
        """Note what was detected, once for all the files that are alike."""
        alike: dict[str, list[str]] = {}
        for source in self.sources:
            if quirks := source.quirks():
                alike.setdefault(", ".join(quirks), []).append(source.name)
        for found, files in list(alike.items())[:5]:
            ledger.note("detected", f"Read {listed(files, 2)} with {found}.")

    def tasks(
        self, fields: Fields, ledger: Ledger, part: Part | None = None
    ) -> Iterator[Task[pl.DataFrame]]:
        """Small chunks are read together: each batch has a fixed cost further on."""
        loads: list[_Load] = []
        size = done = 0.0
        for index, rows in part or [(index, None) for index in range(len(self.sources))]:
            source = self.sources[index]
            wanted = self._wanted(source, fields)
            for chunk in source.chunks(wanted, ledger, rows):
                loads.append((source, wanted, chunk))
                size += chunk.batches + 0.002
                if size > 0.9:
                    yield partial(self._read, loads, fields)
                    progress.report(f"Reading {self.name}", (done := done + size) / self.batches)
                    loads, size = [], 0
        if loads:
            yield partial(self._read, loads, fields)

    def _wanted(self, source: Source, fields: Fields) -> Wanted:
        positions = {}
        for name, field in fields.items():
            found = self._find(source, field.column)
            if len(found) > 1 and not field.optional:
                raise DataError(
                    f"{source.name} has {len(found)} columns named {quoted(field.column)}.",
                    "Rename or remove all but one.",
                )
            if found:
                positions[name] = found[0]
            elif not (field.optional or self._has(source, field.column)):
                raise UsageError(
                    f"{source.name} has no column {quoted(field.column)}.",
                    suggest(field.column, source.columns, "columns"),
                )
        numeric, groups = (
            frozenset(name for name in positions if fields[name].kind == kind)
            for kind in ("number", "group")
        )
        return Wanted(positions, numeric, groups)

    def _read(self, loads: list[_Load], fields: Fields) -> pl.DataFrame:
        frames = (_load(*load, fields) for load in loads)
        runs = [
            in_one_piece(pl.concat(list(run)))
            for _, run in groupby(frames, lambda f: f.dtypes + f.columns)
        ]
        typed = [self._convert(frame, fields, alone=len(runs) == 1) for frame in runs]
        return pl.concat(typed, how="diagonal_relaxed")

    def _convert(self, frame: pl.DataFrame, fields: Fields, alone: bool) -> pl.DataFrame:
        changed = []
        for name, field in fields.items():
            stored = frame[name]
            if field.kind == "text" or (field.kind in LABELS and not alone):
                changed.append(as_text(stored))
            elif field.kind == "integer":
                changed.append(stored.cast(pl.Int64))
            elif field.kind in ("time", "date", "local"):
                times = self._clock(field.column).read(stored, field.kind)
                changed.append(times.alias(name))
                if times.null_count() > stored.null_count():
                    odd = as_text(stored).set(times.is_not_null(), None)
                    odd = odd.set(numbers.is_missing(odd, self.sources[0].settings.na), None)
                    changed.append(odd.alias(UNREADABLE + name))
        return frame.with_columns(changed) if changed else frame

    def _clock(self, column: str) -> Clock:
        first, label = self.sources[0], f"{self.name}, column {quoted(column)}"
        clock = Clock(
            label, first.settings.time_format, partial(self._times, column), first.endless
        )
        return self._clocks.setdefault(column, clock)

    def _times(self, column: str) -> Iterator[pl.Series]:
        for source in self.sources:
            batches: Iterable[pl.Series] = [pl.Series([_constant(source, column)], dtype=pl.String)]
            if found := self._find(source, column):
                chunks = source.chunks(Wanted({"time": found[0]}), source.scratch())
                batches = (chunk.load()["time"] for chunk in chunks)
            for values in batches:
                values = values.unique(maintain_order=True)
                yield values.filter(~numbers.is_missing(as_text(values), source.settings.na))


def _constant(source: Source, column: str) -> str | None:
    return next((source.constants[c] for c in names.matches(column, source.constants)), None)


def _load(source: Source, wanted: Wanted, chunk: Chunk, fields: Fields) -> pl.DataFrame:
    frame = source.read_numbers(chunk.load(), wanted)
    constants = [
        pl.lit(_constant(source, field.column), pl.String)
        .cast(pl.Float64 if field.kind == "number" else pl.String, strict=False)
        .alias(name)
        for name, field in fields.items()
        if name not in wanted.positions
    ]
    return frame.with_columns(constants) if constants else frame
