"""Parquet, Arrow, Delta and data frames: input that Polars can scan as it is."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Self

import polars as pl

from logerr_cli.reading.batches import NO_FINDING, each_batch, load_in_parallel
from logerr_cli.reading.source import Source, Wanted, has_summary_label
from logerr_cli.spec import names
from logerr_cli.spec.cells import month_number
from logerr_cli.spec.errors import DataError, UsageError, quoted
from logerr_cli.spec.labels import as_text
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
        if "object-store error" in cause:
            hint = "Check the network and the credentials."
            raise UsageError(f"{name} cannot be read: {cause}", hint) from None
        hint = "It is damaged, or uses a feature that Polars lacks. Export it again."
        raise DataError(f"{name} cannot be read: {cause}", hint) from None


def scan_parquet(paths: str | list[str], path_column: str | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(
        paths, glob=False, hive_partitioning=False, include_file_paths=path_column
    )


_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_PERIOD_UNITS = {"Y": "y", "A": "y", "Q": "q", "M": "mo", "W": "w", "D": "d", "H": "h", "MIN": "m"}


def _period(stored: pl.DataType) -> tuple[datetime, str] | None:
    """pandas stores a Period as a count. This is when number 0 began, and the length of each."""
    if not (isinstance(stored, pl.BaseExtension) and stored.ext_name() == "pandas.period"):
        return None
    frequency = str(json.loads(stored.ext_metadata() or "{}").get("freq")).upper()
    length, _, ending = frequency.partition("-")
    first = datetime(1970, 1, 1)
    if ending in _WEEKDAYS:
        first = datetime(1969, 12, 23) + timedelta(_WEEKDAYS.index(ending) - 7 * (ending == "SUN"))
    elif (month := month_number(ending.lower(), any_language=False)) and month < 12:
        first = datetime(1969, month + 1, 1)
    return (first, _PERIOD_UNITS[length]) if length in _PERIOD_UNITS else None


def _is_opaque(stored: pl.DataType) -> bool:
    is_unknown = isinstance(stored, pl.Object | pl.BaseExtension) and not _period(stored)
    return stored.is_nested() or is_unknown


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
        self._samples: dict[int, list[str]] = {}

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

    def index_columns(self) -> list[str]:
        if self.open is not scan_parquet or self.path is None:
            return []
        with suppress(ValueError, KeyError, TypeError):  # it was not written by pandas
            stored = json.loads(pl.read_parquet_metadata(self.path)["pandas"])["index_columns"]
            return [names.INDEX if c == "__index_level_0__" else str(c) for c in stored]
        return []

    def kind(self, position: int) -> ColumnKind:
        stored, name = self._types[position], self.columns[position]
        if stored.is_numeric() or stored == pl.Null:
            if names.is_about_dates(name) and super().kind(position) == "date":
                return "date"
            return "integer" if stored.is_integer() and stored != pl.UInt64 else "float"
        if stored in (pl.Date, pl.Datetime) or _period(stored):
            return "date"
        if _is_opaque(stored):
            return "nested"
        return super().kind(position) if stored in (pl.String, pl.Categorical, pl.Enum) else "text"

    def sample(self, position: int) -> list[str]:
        if position not in self._samples:
            self._samples[position] = self._texts(self._whole.head(100), position)
        return self._samples[position]

    def may_hold_totals(self) -> bool:
        for position, stored in enumerate(self._types[:20]):
            if stored in (pl.String, pl.Categorical, pl.Enum):
                cells = [*self.sample(position), *self._texts(self._whole.tail(100), position)]
                if has_summary_label(cells) or (cells and cells[0] and not cells[-1]):
                    return True
        return False

    def _texts(self, rows: pl.LazyFrame, position: int) -> list[str]:
        """One column at a time, as another may be of a type that Polars cannot decode."""
        stored = self._types[position]
        if _is_opaque(stored) or stored in (pl.Duration, pl.Binary):
            return []
        column = self._column("value", Wanted({"value": position}))
        with unreadable(self.name):
            values = rows.with_row_index(_ROW).select(column).collect().to_series()
        if getattr(stored, "time_zone", None):
            values = values.dt.to_string("%Y-%m-%d %H:%M:%S%:z")
        return as_text(values).fill_null("").to_list()

    def decimal_mark(self, column: str) -> str:
        is_stored = any(self._types[position].is_numeric() for position in self.find(column))
        return self.settings.decimal or "." if is_stored else super().decimal_mark(column)

    def parse_numbers(self, texts: pl.Series, like: str) -> pl.Series:
        values, found = super().parse_numbers(texts, like), self.find(like)
        is_narrow = found and self._types[found[0]] in (pl.Float16, pl.Float32)
        return values.cast(self._types[found[0]]).cast(pl.Float64) if is_narrow else values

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
        # Polars' own threads may ask, and would wait for each other in `collect_batches`.
        with unreadable(self.name):
            for rows in self.ranges(4 * _BATCH_ROWS):
                yield self.scan([self], Wanted(positions), rows).collect()

    def _column(self, name: str, wanted: Wanted) -> pl.Expr:
        position = wanted.positions[name]
        stored, column = self._types[position], pl.nth(position + 1).alias(name)
        if period := _period(stored):
            distance = column.ext.storage().cast(pl.String) + period[1]
            return pl.lit(period[0]).dt.offset_by(distance).alias(name)
        is_no_number = stored.is_temporal() or stored == pl.Boolean
        if _is_opaque(stored) or stored == pl.Duration or (name in wanted.numbers and is_no_number):
            raise DataError(
                f"{self.name}: column {quoted(self.columns[position])} holds {stored}.",
                "Convert it to numbers, text or times.",
            )
        if name in wanted.numbers and (stored.is_numeric() or stored == pl.Null):
            return column.cast(pl.Float64)
        # Old writers store text as bytes.
        is_text = stored in (pl.Binary, pl.Null, pl.Categorical, pl.Enum)
        return column.cast(pl.String) if is_text else column
