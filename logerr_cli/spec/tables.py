"""A probed input, as planning sees it, and how its columns are asked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError, listed, quoted, suggest
from logerr_cli.spec.results import Note
from logerr_cli.spec.rows import LINE_BITS

# integer, float: stored as such. digits: text that so far holds only whole numbers.
ColumnKind = Literal["integer", "float", "digits", "number", "date", "text", "nested"]
NUMERIC = ("integer", "float", "digits", "number")
FRACTIONAL = ("float", "number")

# label: as stored, to be made text once the rows are summed. key: text in which 4.0 is 4.
# time: instants, or step numbers. date: instants only. local: the date and time on the wall.
FieldKind = Literal["number", "integer", "text", "key", "label", "time", "date", "local"]


@dataclass(frozen=True)
class Field:
    column: str
    kind: FieldKind
    optional: bool = False  # null, not an error, in a file that lacks it
    in_utc: bool = False  # of a time; otherwise it is the one on the wall


Fields = Mapping[str, Field]  # by internal name
RowRange = tuple[int, int]  # first row and length
Part = Sequence[tuple[int, RowRange | None]]  # files by position, whole or a range of each


class File(Protocol):
    name: str
    format: str
    unit: str  # line or row
    number: int  # among all the files of a run
    constants: dict[str, str | None]  # columns that its path holds
    identity: str  # the same for one file under two names
    sheet: str | None

    @property
    def is_empty(self) -> bool: ...

    @property
    def is_shared(self) -> bool:
        """Whether another process can open it."""

    def require_intact(self) -> None: ...

    def quirks(self) -> list[str]:
        """How it differs from a plain UTF-8 CSV."""


class Table(Protocol):
    """One file or many, stacked. Planning asks about its columns, and never calls `scan`."""

    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> list[str]: ...

    @property
    def files(self) -> Sequence[File]: ...

    @property
    def rows(self) -> int:
        """An estimate."""

    def kind(self, column: str) -> ColumnKind: ...

    def sample(self, column: str) -> list[str]:
        """The first values as text, with "" for an empty one."""

    def labels(self, column: str, most: int) -> list[str] | None:
        """All distinct values, which takes a look ahead. None if there are over `most`."""

    def first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        """Up to some million rows of these columns, under other names. It looks ahead."""

    def twins(self, value: str) -> tuple[File, File] | None:
        """Two files that begin with the same rows, in which `value` varies, if there are any."""

    def lacking(self, column: str) -> list[int]:
        """The numbers of the files without this column."""

    def has_zones(self, column: str) -> bool: ...

    def decimal_mark(self, column: str) -> str: ...

    def parse_times(
        self, texts: Sequence[str], like: str | None = None, in_utc: bool = False
    ) -> pl.Series:
        """Reads dates, the way that column `like` spells them."""

    def parse_numbers(self, texts: Sequence[str], like: str) -> pl.Series:
        """Reads numbers, the way that column `like` spells and stores them."""

    def may_hold_totals(self) -> bool:
        """Whether its first or last rows suggest totals."""

    def watch_for_totals(self, is_on: bool) -> None:
        """While on, a scan that ends in what may be a total raises TotalsSuspected."""

    def parts(self, rows: int) -> list[Part]:
        """Pieces of about this size that can be read on their own."""

    def scan(self, fields: Fields, part: Part | None = None, fill: bool = True) -> pl.LazyFrame:
        """Without `fill`, --fill-down does not apply."""


@dataclass(frozen=True)
class Melt:
    """How a table with a column per step, or per series, becomes one with a row for each."""

    name: str | None  # the new column that holds the labels; None if there is only one
    labels: pl.Series
    times: pl.Series  # dates, or else numbers that order the labels
    values: Mapping[str, Sequence[str | None]]  # new column -> its source at each label
    ignored: Sequence[str] = ()  # columns of values that are not read, and so are no keys either

    @property
    def sources(self) -> list[str]:
        return [column for sources in self.values.values() for column in sources if column]

    @property
    def columns(self) -> list[str]:
        return [*filter(None, [self.name]), *self.values]


@dataclass(frozen=True)
class Measure:
    """Which of a table's rows a view holds, where a column says what each row measures."""

    column: str
    labels: tuple[str, ...]
    elsewhere: tuple[str, ...] = ()  # those that another view reads; the rest are filtered


@dataclass(frozen=True)
class View:
    """A table in the long form: a row for each value."""

    table: Table
    melt: Melt | None = None
    measure: Measure | None = None
    totals: Sequence[int] | None = None  # the AT of rows of totals, which are set aside

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def columns(self) -> list[str]:
        made = self.melt.columns if self.melt else []
        hidden = [*made, *self.melt.sources, *self.melt.ignored] if self.melt else []
        if self.measure and len(self.measure.labels) == 1:
            hidden.append(self.measure.column)
        folded = set(map(names.fold, hidden))
        return [*(c for c in self.table.columns if names.fold(c) not in folded), *made]

    @property
    def rows_per_line(self) -> int:
        return len(self.melt.labels) if self.melt else 1

    @property
    def rows(self) -> int:
        return self.table.rows * self.rows_per_line

    def is_made(self, column: str) -> bool:
        return self.melt is not None and column in self.melt.columns

    def kind(self, column: str) -> ColumnKind:
        if self.melt is None or not self.is_made(column):
            return self.table.kind(column)
        if column != self.melt.name:
            return "number"
        return "date" if self.melt.times.dtype == pl.Datetime else "text"

    def sample(self, column: str) -> list[str]:
        if self.melt is None or not self.is_made(column):
            return self.table.sample(column)
        return self.melt.labels.to_list() if column == self.melt.name else []

    def has_zones(self, column: str) -> bool:
        return not self.is_made(column) and self.table.has_zones(column)

    def lacking(self, column: str) -> list[int]:
        return [] if self.is_made(column) else self.table.lacking(column)

    def can_be_read(self, column: str) -> bool:
        """Lists, durations and bytes have no text, so only an option that names one fails on it."""
        return self.is_made(column) or (self.kind(column) != "nested" and bool(self.sample(column)))

    def is_incidental(self, column: str) -> bool:
        """An index that holds labels or times is a column like any other."""
        is_telling = column == names.INDEX and self.kind(column) in ("text", "date")
        return names.is_incidental(column) and not is_telling

    def spelling(self, name: str) -> str | None:
        """The column that a name means, if there is one."""
        return next(iter(names.matches(name, self.columns)), None)

    def find(self, name: str) -> str:
        found = names.matches(name, self.columns)
        if not found or not name.strip():
            raise _unknown(name, self.name, self.columns)
        if len(found) > 1:
            alike = listed(map(quoted, found))
            problem = f"{self.name} has {len(found)} columns named like that: {alike}."
            raise DataError(problem, "Type one exactly.")
        return found[0]


@dataclass(frozen=True)
class Inputs:
    data: View
    truth: View | None = None
    lookup: View | None = None
    notes: tuple[Note, ...] = ()  # on how they were found and laid out
    arguments: tuple[str, ...] = ()  # the paths, folders and globs that named the data

    @property
    def views(self) -> list[View]:
        return [view for view in (self.data, self.truth, self.lookup) if view]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for view in self.views for column in view.columns))

    def holder(self, column: str) -> View | None:
        """The first input that has the column; None for a derived one."""
        return next((view for view in self.views if view.spelling(column)), None)

    def kind(self, column: str) -> ColumnKind | None:
        return holder.kind(column) if (holder := self.holder(column)) else None

    def find(self, name: str) -> str:
        """A column of any input, or a derived one."""
        if holder := self.holder(name):
            return holder.find(name)
        if names.fold(name) in names.DERIVED:
            return names.fold(name)
        known = [*self.columns, *(names.DERIVED if name.startswith(":") else ())]
        raise _unknown(name, self.data.name, known)

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        """Polars' errors do not say which file is damaged, so after one, each is tried alone."""
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            for view in self.views:
                for file in view.table.files:
                    file.require_intact()
            raise

    def locate(self, at: int) -> tuple[File, int]:
        """The file and line that a row's AT stands for."""
        number, line = divmod(at, 1 << LINE_BITS)
        files = (file for view in self.views for file in view.table.files)
        return next(file for file in files if file.number == number), line

    def lines_at(self, places: Sequence[int], most: int = 12) -> str:
        lines: dict[str, list[int]] = {}
        for file, line in map(self.locate, places[:most]):
            lines.setdefault(f"{file.name}, {file.unit}", []).append(line)
        more = f" and {len(places) - most:,} more" if len(places) > most else ""
        return "; ".join(f"{where} {listed(own)}" for where, own in lines.items()) + more


def _unknown(name: str, table: str, known: Iterable[str]) -> UsageError:
    hint = suggest(name, filter(None, known), "columns")
    return UsageError(f"{table} has no column {quoted(name)}.", hint)
