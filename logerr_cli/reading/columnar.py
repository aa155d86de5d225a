"""Parquet files and data frames: input that Polars can scan as it is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.schema import AT, ROWS, ColumnKind, Slice
from logerr_cli.errors import DataError, quoted
from logerr_cli.reading.source import Chunk, Copy, Source, Wanted, kind_of
from logerr_cli.settings import Settings

# Keys that Polars numbers as it reads take a quarter of the memory. Past this many, it is slow.
_CODED, _FEW_KEYS = pl.Categorical("logerr"), 100_000


@contextmanager
def unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).strip().split("\n")[0]
        hint = "It is damaged, or uses a feature that Polars lacks. Export it again."
        raise DataError(f"{name} cannot be read: {cause}", hint) from None


def _is_opaque(stored: pl.DataType) -> bool:
    """Extension types too: a pandas Period is stored as a count that means nothing alone."""
    return stored.is_nested() or isinstance(stored, pl.Object | pl.BaseExtension)


@dataclass(eq=False, kw_only=True)
class Columnar(Source):
    scan: pl.LazyFrame
    in_memory: bool = False
    # Slices read on their own take half the memory of Polars' stream, which reads far ahead.
    seekable: bool = False

    def __post_init__(self) -> None:
        with unreadable(self.name):
            schema = self.scan.collect_schema()
            self._rows = int(self.scan.select(pl.len()).collect().item())
        self.set_columns(schema.names())
        self._types = schema.dtypes()
        self.batches = self._rows / ROWS
        self._has_few_keys = self._rows > ROWS  # until a batch shows otherwise

    def kind(self, position: int) -> ColumnKind:
        stored = self._types[position]
        if stored.is_numeric() or stored == pl.Null:
            return "integer" if stored.is_integer() and stored != pl.UInt64 else "number"
        if stored in (pl.Date, pl.Datetime):
            return "date"
        if _is_opaque(stored):
            return "nested"
        if stored not in (pl.String, pl.Categorical, pl.Enum):
            return "text"
        return kind_of(self._head.to_series(position).drop_nulls().to_list(), self.settings.na)

    @cached_property
    def _head(self) -> pl.DataFrame:
        with unreadable(self.name):
            return self.scan.head(100).collect()

    def slices(self, rows: int) -> list[Slice | None]:
        return [(start, min(rows, self._rows - start)) for start in range(0, self._rows, rows)]

    def chunks(self, wanted: Wanted, ledger: Ledger, rows: Slice | None = None) -> Iterator[Chunk]:
        start, length = rows or (0, self._rows)
        if self.seekable or self._rows <= ROWS:
            step = ROWS * (2 if len(wanted.positions) <= 2 else 1)  # each read has a fixed cost
            for first in range(start, start + length, step):
                size = min(step, start + length - first)
                scan = self._select(wanted).slice(first, size)
                yield Chunk(size / ROWS, partial(self._load, scan, first))
            return
        with unreadable(self.name):
            for frame in self._select(wanted).slice(start, length).collect_batches(chunk_size=ROWS):
                yield Chunk(frame.height / ROWS, partial(self._load, frame, start))
                start += frame.height

    def _select(self, wanted: Wanted) -> pl.LazyFrame:
        columns = [self._column(name, wanted).alias(name) for name in wanted.positions]
        return self.scan.select(columns or pl.nth(0).is_null())

    def _column(self, name: str, wanted: Wanted) -> pl.Expr:
        position = wanted.positions[name]
        stored = self._types[position]
        if _is_opaque(stored):
            raise DataError(
                f"{self.name}: column {quoted(self.columns[position])} holds {stored}.",
                "Convert it to numbers, text or times.",
            )
        if name in wanted.numbers and stored.is_numeric():
            return pl.nth(position).cast(pl.Float64)
        if name in wanted.groups and stored == pl.String and self._has_few_keys:
            return pl.nth(position).cast(_CODED)
        # Old writers store text as bytes.
        return pl.nth(position).cast(pl.String) if stored == pl.Binary else pl.nth(position)

    def _load(self, rows: pl.LazyFrame | pl.DataFrame, start: int) -> pl.DataFrame:
        with unreadable(self.name):
            frame = rows.collect() if isinstance(rows, pl.LazyFrame) else rows
        codes = (column.to_physical() for column in frame if column.dtype == _CODED)
        if any((column > _FEW_KEYS).any() for column in codes):
            self._has_few_keys = False
        first = self.origin + start + 1
        return frame.hstack([pl.Series(AT, np.arange(first, first + frame.height))])


def open_parquet(path: str, name: str, settings: Settings, copy: Copy | None) -> Columnar:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    source = Columnar(name=name, settings=settings, scan=scan, copy=copy)
    with open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        footer = int.from_bytes(file.read(4), "little")
    # Every slice would read a huge row group again. Polars does not count row groups for us,
    # but each takes some 60 bytes a column in the footer.
    source.seekable = source.batches * 60 * len(source.columns) < 4 * footer
    return source
