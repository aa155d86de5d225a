"""A probed input, as planning sees it, and how its columns are asked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Protocol

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError, listed, quoted, suggest
from logerr_cli.spec.results import Note
from logerr_cli.spec.rows import LINE_BITS

# integer: stored as one. digits: text that so far holds only whole numbers.
ColumnKind = Literal["integer", "digits", "number", "date", "text", "nested"]
NUMERIC = ("integer", "digits", "number")

# label: as stored, to be made text once the rows are summed. time: instants, or step numbers.
# date: instants only. local: the date and time on the wall, whatever the zone.
FieldKind = Literal["number", "integer", "text", "label", "time", "date", "local"]


@dataclass(frozen=True)
class Field:
    column: str
    kind: FieldKind
    optional: bool = False  # null, not an error, in a file that lacks it


Fields = Mapping[str, Field]  # by internal name
RowRange = tuple[int, int]  # first row and length
Part = Sequence[tuple[int, RowRange | None]]  # files by position, whole or a range of each


class File(Protocol):
    name: str
    format: str
    unit: str  # line or row
    number: int  # among all the files of a run
    constants: dict[str, str | None]  # columns that its path holds

    @property
    def is_empty(self) -> bool: ...

    @property
    def is_shared(self) -> bool:
        """Whether another process can open it."""

    def require_intact(self) -> None: ...

    def quirks(self) -> list[str]:
        """How it differs from a plain UTF-8 CSV."""


class Table(Protocol):
    """One file or many, stacked. Planning uses only what the probe has seen, and never `scan`."""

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

    def lacking(self, column: str) -> list[int]:
        """The numbers of the files without this column."""

    def parse_times(self, texts: Sequence[str], like: str | None = None) -> pl.Series:
        """Reads dates, the way that column `like` spells them."""

    def parts(self, rows: int) -> list[Part]:
        """Pieces of about this size that can be read on their own."""

    def scan(self, fields: Fields, part: Part | None = None) -> pl.LazyFrame: ...


@dataclass(frozen=True)
class Melt:
    """How a table with a column per step becomes one with a row per step."""

    value: str  # the new column that holds the cells
    steps: Sequence[str]  # the table's own columns
    labels: pl.Series  # what both inputs call those steps
    times: pl.Series


@dataclass(frozen=True)
class View:
    """A table in the long form: a row for each value."""

    table: Table
    melt: Melt | None = None

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def columns(self) -> list[str]:
        if self.melt is None:
            return self.table.columns
        hidden = {*map(names.fold, self.melt.steps), names.STEP, self.melt.value}
        kept = [column for column in self.table.columns if names.fold(column) not in hidden]
        return [*kept, names.STEP, self.melt.value]

    @property
    def rows(self) -> int:
        return self.table.rows * (len(self.melt.steps) if self.melt else 1)

    def is_made(self, column: str) -> bool:
        return self.melt is not None and column in (names.STEP, self.melt.value)

    def kind(self, column: str) -> ColumnKind:
        if self.is_made(column):
            return "text" if column == names.STEP else "number"
        return self.table.kind(column)

    def lacking(self, column: str) -> list[int]:
        return [] if self.is_made(column) else self.table.lacking(column)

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
    arguments: int = 1  # the paths, folders and globs that named the data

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


def _unknown(name: str, table: str, known: Iterable[str]) -> UsageError:
    hint = suggest(name, filter(None, known), "columns")
    return UsageError(f"{table} has no column {quoted(name)}.", hint)
