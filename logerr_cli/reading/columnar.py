"""Parquet files and data frames: input that Polars can scan as it is."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Self

import polars as pl

from logerr_cli.reading.batches import NO_FINDING, each_batch
from logerr_cli.reading.source import Source, Wanted, kind_of
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.rows import AT
from logerr_cli.spec.tables import ColumnKind, RowRange

_MOST_ROWS = 1 << 20  # of a file that is scanned with others: Polars counts rows in 32 bits
_MOST_KIN = 4000


@contextmanager
def unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).strip().split("\n")[0]
        hint = "It is damaged, or uses a feature that Polars lacks. Export it again."
        raise DataError(f"{name} cannot be read: {cause}", hint) from None


def scan_parquet(paths: list[str]) -> pl.LazyFrame:
    return pl.scan_parquet(paths, glob=False, hive_partitioning=False)


def _is_opaque(stored: pl.DataType) -> bool:
    """Extension types too: a pandas Period is stored as a count that means nothing alone."""
    return stored.is_nested() or isinstance(stored, pl.Object | pl.BaseExtension)


@dataclass(eq=False, kw_only=True)
class Columnar(Source):
    path: str | None  # None for a frame
    open: Callable[[list[str]], pl.LazyFrame]  # scans several paths as one
    format: str = "Parquet"

    def __post_init__(self) -> None:
        with unreadable(self.name):
            whole = self._whole
            schema = whole.collect_schema()
            self.rows = int(whole.select(pl.len()).collect().item())
        self.set_columns(schema.names())
        self._types = schema.dtypes()

    @property
    def _whole(self) -> pl.LazyFrame:
        return self.open([self.path or ""])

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
        if self.rows <= rows:
            return [None]
        return [(start, min(rows, self.rows - start)) for start in range(0, self.rows, rows)]

    def _holds_text(self, wanted: Wanted) -> bool:
        stored = (self._types[wanted.positions[name]] for name in wanted.numbers)
        return not all(kind.is_numeric() or kind == pl.Null for kind in stored)

    def kinship(self, wanted: Wanted) -> Hashable:
        if self.path is None or self.rows > _MOST_ROWS or self._holds_text(wanted):
            return self
        return self.open, self.number // _MOST_KIN, *self.columns, *self._types

    @classmethod
    def scan(cls, kin: Sequence[Self], wanted: Wanted, rows: RowRange | None) -> pl.LazyFrame:
        first, start = kin[0], rows[0] if rows else 0
        stored = first.open([file.path or "" for file in kin])
        stored = stored.slice(*rows) if rows else stored
        columns = stored.select(
            [first._column(name, wanted) for name in wanted.positions]
            or pl.nth(0).is_null().alias("none")
        )
        row = pl.col(AT).cast(pl.Int64) + start
        firsts = [0, *accumulate(file.rows for file in kin[:-1])]
        shifts = [file.origin + 1 - before for file, before in zip(kin, firsts, strict=True)]
        shift = pl.lit(shifts[0], pl.Int64)
        if len(kin) > 1:
            file = row.map_batches(
                lambda rows: pl.Series(shifts).gather(
                    pl.Series(firsts).search_sorted(rows, "right") - 1
                ),
                pl.Int64,
                is_elementwise=True,
            )
            shift = file
        found = columns.with_row_index(AT).select(row + shift, *wanted.positions, NO_FINDING)
        if first._holds_text(wanted):
            return each_batch(found, lambda batch, _: first.read_numbers(batch, wanted))
        return found

    def look_ahead(self, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        with unreadable(self.name):
            yield from self.scan([self], Wanted(positions), None).collect_batches()

    def _column(self, name: str, wanted: Wanted) -> pl.Expr:
        position = wanted.positions[name]
        stored, column = self._types[position], pl.nth(position).alias(name)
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
