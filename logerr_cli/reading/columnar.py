"""Parquet files and data frames: input that Polars can scan as it is."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import polars as pl

from logerr_cli.reading.batches import NO_FINDING, each_batch, load_in_parallel
from logerr_cli.reading.source import Source, Wanted, kind_of
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.rows import AT
from logerr_cli.spec.tables import ColumnKind, RowRange

_SMALL_BYTES = 1 << 16  # of a file that is read together with others
_BATCH_ROWS = 250_000
_ROW, _PATH = "\0row", "\0path"  # no column of a user's has these names


@contextmanager
def unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).strip().split("\n")[0]
        hint = "It is damaged, or uses a feature that Polars lacks. Export it again."
        raise DataError(f"{name} cannot be read: {cause}", hint) from None


def scan_parquet(paths: str | list[str], path_column: str | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(
        paths, glob=False, hive_partitioning=False, include_file_paths=path_column
    )


def _is_opaque(stored: pl.DataType) -> bool:
    """Extension types too: a pandas Period is stored as a count that means nothing alone."""
    return stored.is_nested() or isinstance(stored, pl.Object | pl.BaseExtension)


@dataclass(eq=False, kw_only=True)
class Columnar(Source):
    path: str | None  # None for a frame
    open: Callable[[str], pl.LazyFrame]
    format: str = "Parquet"
    size: int | None = None  # in bytes, of a local file

    def __post_init__(self) -> None:
        with unreadable(self.name):
            schema = self._whole.collect_schema()
        # Counting the rows of thousands of small files would take longer than reading them.
        self._is_small = self.size is not None and self.size < _SMALL_BYTES
        self.rows = (self.size or 0) // 8 if self._is_small else self._count()
        self.set_columns(schema.names())
        self._types = schema.dtypes()

    @property
    def _whole(self) -> pl.LazyFrame:
        return self.open(self.path or "")

    def _count(self) -> int:
        with unreadable(self.name):
            return int(self._whole.select(pl.len()).collect().item())

    @property
    def is_empty(self) -> bool:
        return not self._count()

    @property
    def is_shared(self) -> bool:
        return self.path is not None and self.copy is None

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
            return self._whole.head(100).collect()

    def require_intact(self) -> None:
        with unreadable(self.name):
            self._whole.map_batches(pl.DataFrame.clear, streamable=True).collect()

    def ranges(self, rows: int) -> list[RowRange | None]:
        if self._is_small or self.rows <= rows:
            return [None]
        return [(start, min(rows, self.rows - start)) for start in range(0, self.rows, rows)]

    def _holds_text(self, wanted: Wanted) -> bool:
        stored = (self._types[wanted.positions[name]] for name in wanted.numbers)
        return not all(kind.is_numeric() or kind == pl.Null for kind in stored)

    def kinship(self, wanted: Wanted) -> Hashable:
        if not self._is_small or self._holds_text(wanted):
            return self
        return *self.columns, *self._types

    @classmethod
    def scan(cls, kin: Sequence[Self], wanted: Wanted, rows: RowRange | None) -> pl.LazyFrame:
        first = kin[0]
        stored = first._whole.slice(*rows) if rows else first._whole
        # Counted by the scan itself, which a later step would have to do on one thread.
        at = pl.col(_ROW).cast(pl.Int64) + (first.origin + 1 + (rows[0] if rows else 0))
        found = first._select(stored.with_row_index(_ROW), at, wanted)
        if len(kin) > 1:
            step = max(1, _BATCH_ROWS * len(kin) // sum(file.rows for file in kin))
            loads = [
                partial(cls._load, kin[i : i + step], wanted) for i in range(0, len(kin), step)
            ]
            return load_in_parallel(lambda: loads, found.collect_schema())
        if first._holds_text(wanted):
            return each_batch(found, lambda batch, _: first.read_numbers(batch, wanted))
        return found

    @classmethod
    def _load(cls, kin: Sequence[Self], wanted: Wanted) -> pl.DataFrame:
        """Small files as one batch."""
        origins = {file.path: file.origin + 1 for file in kin}
        stored = scan_parquet([str(path) for path in origins], _PATH).with_row_index(_ROW)
        row = pl.col(_ROW).cast(pl.Int64)
        at = (
            row
            - row.min().over(_PATH)
            + pl.col(_PATH).replace_strict(origins, return_dtype=pl.Int64)
        )
        return kin[0]._select(stored, at, wanted).collect(engine="in-memory").rechunk()

    def _select(self, numbered: pl.LazyFrame, at: pl.Expr, wanted: Wanted) -> pl.LazyFrame:
        columns = (self._column(name, wanted) for name in wanted.positions)
        return numbered.select(at.alias(AT), *columns, NO_FINDING)

    def look_ahead(self, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        with unreadable(self.name):
            yield from self.scan([self], Wanted(positions), None).collect_batches()

    def _column(self, name: str, wanted: Wanted) -> pl.Expr:
        position = wanted.positions[name]
        stored, column = self._types[position], pl.nth(position + 1).alias(name)
        if _is_opaque(stored):
            raise DataError(
                f"{self.name}: column {quoted(self.columns[position])} holds {stored}.",
                "Convert it to numbers, text or times.",
            )
        if name in wanted.numbers and (stored.is_numeric() or stored == pl.Null):
            return column.cast(pl.Float64)
        # Old writers store text as bytes.
        is_text = stored in (pl.Binary, pl.Null, pl.Categorical, pl.Enum)
        return column.cast(pl.String) if is_text else column
