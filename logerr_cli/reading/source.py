"""One file or frame, whatever its format."""

import os
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from logerr_cli import limits, names
from logerr_cli.batches.ledger import Ledger, Place
from logerr_cli.batches.schema import AT, UNREADABLE, ColumnKind, Slice, Task
from logerr_cli.errors import DataError, quoted
from logerr_cli.reading import numbers, times
from logerr_cli.settings import Settings


@dataclass(frozen=True)
class Chunk:
    batches: float  # its size, in full batches
    load: Task[pl.DataFrame]


@dataclass(frozen=True)
class Wanted:
    """Columns to read, by position, under the names that they get."""

    positions: Mapping[str, int]
    numbers: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()  # text keys that may come as a Categorical


@dataclass(eq=False, kw_only=True)
class Source(ABC):
    name: str
    settings: Settings
    columns: list[str] = field(default_factory=list)
    positions: dict[str, list[int]] = field(default_factory=dict)  # by folded name
    unit: str = "row"
    origin: int = 0  # AT of the line before the first
    constants: dict[str, str | None] = field(default_factory=dict)  # from the path
    batches: float = 0  # estimated size
    copy: "Copy | None" = None
    mark: str | None = None  # the decimal mark, once known
    endless: bool = False  # a look ahead sees only what has arrived

    @abstractmethod
    def chunks(self, wanted: Wanted, ledger: Ledger, rows: Slice | None = None) -> Iterator[Chunk]:
        """The wanted columns as stored, with AT."""

    @abstractmethod
    def kind(self, position: int) -> ColumnKind: ...

    @property
    def is_empty(self) -> bool:
        return not self.batches

    def slices(self, rows: int) -> list[Slice | None]:
        """Pieces that can be read on their own."""
        return [None]

    def quirks(self) -> list[str]:
        """How the file differs from plain UTF-8 CSV."""
        return ["decimal commas"] if self.mark == "," else []

    def scratch(self) -> Ledger:
        """A ledger for a look ahead, whose findings the main pass will make again."""
        return Ledger([Place(self.name, self.unit)])

    def set_columns(self, columns: list[str]) -> None:
        if len(columns) > limits.COLUMNS:
            raise DataError(
                f"{self.name} has {len(columns):,} columns; the limit is {limits.COLUMNS:,}.",
                "Save it with a row per step, or split it.",
            )
        self.columns = columns
        for position, name in enumerate(columns):
            self.positions.setdefault(names.fold(name), []).append(position)

    def read_numbers(self, frame: pl.DataFrame, wanted: Wanted) -> pl.DataFrame:
        """Number columns as floats. Text that is no number moves to an UNREADABLE column."""
        changed = []
        sentinels = numbers.missing_numbers(self.settings.na)
        for name in wanted.numbers:
            stored = frame[name]
            if stored.dtype == pl.Float64 and not sentinels:
                continue
            if stored.dtype.is_numeric() or stored.dtype == pl.Null:
                values = stored.cast(pl.Float64)
            else:
                text = stored.cast(pl.String)
                values = numbers.parse(text, self.mark_for(text, wanted))
                if values.null_count() > text.null_count():
                    odd = text.set(values.is_not_null(), None)
                    odd = odd.set(numbers.is_missing(odd, self.settings.na), None)
                    changed += [odd.alias(UNREADABLE + name)] if odd.count() else []
            if sentinels:
                values = values.set(values.is_in(sentinels).fill_null(False), None)
            changed.append(values.alias(name))
        return frame.with_columns(changed) if changed else frame

    def mark_for(self, text: pl.Series, wanted: Wanted) -> str:
        """The decimal mark, which is not looked for until some value has one."""
        if self.mark is None and numbers.has_marks(text).any():
            self.mark = self.find_mark(wanted)
        return self.mark or "."

    def find_mark(self, wanted: Wanted) -> str:
        """Read on until a value shows whether the point or the comma is the decimal mark."""
        if self.settings.decimal:
            return self.settings.decimal
        doubt = None
        for frame in self.look_ahead(wanted):
            cells = frame.select(AT, *(n for n in wanted.numbers if frame[n].dtype == pl.String))
            cells = cells.unpivot(index=AT)
            cells = cells.filter(numbers.has_marks(cells["value"].cast(pl.String)))
            # The first few nearly always settle it.
            for some in (cells.head(200), cells) if cells.height else ():
                mark, either = numbers.evidence(some["value"])
                if mark:
                    return mark
            if cells.height and doubt is None and either.any():
                doubt = cells.filter(either).sort(AT).row(0)
        if doubt is None:
            return "."
        at, name, value = doubt
        raise DataError(
            f"{self.name}, {self.unit} {at - self.origin}, column "
            f"{quoted(self.columns[wanted.positions[name]])}: {quoted(value)} could have a decimal "
            "mark or a thousands mark, and no other number settles it.",
            "Name the decimal mark: --decimal . or --decimal ,",
        )

    def look_ahead(self, wanted: Wanted) -> Iterator[pl.DataFrame]:
        text = Wanted({name: wanted.positions[name] for name in wanted.numbers})
        return (chunk.load() for chunk in self.chunks(text, self.scratch()))


def kind_of(sample: list[str], na: Iterable[str] = ()) -> ColumnKind:
    """By majority, so that a typo is reported and does not hide its column."""
    missing = names.MISSING.union(map(names.fold, na))
    given = [text for text in sample if names.fold(text) not in missing]
    if 2 * sum(map(times.looks_dated, given)) > len(given):
        return "date"
    if given and all(text.strip().removeprefix("-").isdecimal() for text in given):
        return "digits"
    return "number" if 2 * sum(map(numbers.looks_numeric, given)) >= len(given) else "text"


class Copy:
    """A temporary file, removed with its source or at exit."""

    def __init__(self) -> None:
        descriptor, self.path = tempfile.mkstemp(prefix="logerr-")
        os.close(descriptor)
        weakref.finalize(self, os.unlink, self.path)
