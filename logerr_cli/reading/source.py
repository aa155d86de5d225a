"""One file or frame, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import polars as pl

from logerr_cli.reading import numbers, times
from logerr_cli.reading.batches import with_nulls
from logerr_cli.spec import limits, names
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.rows import AT, LINE_BITS, UNREADABLE, UNREADABLE_IN
from logerr_cli.spec.scratch import Scratch
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import ColumnKind, RowRange


@dataclass(frozen=True)
class Wanted:
    """The columns to read."""

    positions: Mapping[str, int]  # internal name -> position in the file
    numbers: Sequence[str] = ()  # those that are to be floats


@dataclass(eq=False, kw_only=True)
class Source(ABC):
    name: str
    settings: Settings
    columns: list[str] = field(default_factory=list)
    format: str = ""
    unit: str = "row"
    number: int = 0  # among all the files of a run
    constants: dict[str, str | None] = field(default_factory=dict)  # columns that its path holds
    rows: int = 0  # an estimate, for text
    copy: Scratch | None = None  # where a pipe or a download is kept
    mark: str | None = None  # the decimal mark, once known
    endless: bool = False  # a look ahead sees only what has arrived

    @abstractmethod
    def kinship(self, wanted: Wanted) -> Hashable:
        """Equal for files that can be scanned as one."""

    @classmethod
    @abstractmethod
    def scan(cls, kin: Sequence[Self], wanted: Wanted, rows: RowRange | None) -> pl.LazyFrame:
        """AT, the numbers as floats and the other columns as stored, and any findings."""

    @abstractmethod
    def look_ahead(self, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        """AT and some columns as stored, for a question that the probe could not answer."""

    @abstractmethod
    def kind(self, position: int) -> ColumnKind: ...

    @property
    def origin(self) -> int:
        """AT of the line before the first."""
        return self.number << LINE_BITS

    @property
    def is_empty(self) -> bool:
        return not self.rows

    @property
    def is_shared(self) -> bool:
        return self.copy is None

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        """By folded name."""
        found: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            found.setdefault(names.fold(name), []).append(position)
        return found

    def ranges(self, rows: int) -> list[RowRange | None]:
        """Pieces that can be read on their own."""
        return [None]

    @abstractmethod
    def require_intact(self) -> None:
        """Raises an error that names the file, if Polars cannot decode it."""

    def quirks(self) -> list[str]:
        return ["decimal commas"] if self.mark == "," else []

    def set_columns(self, columns: list[str]) -> None:
        if len(columns) > limits.COLUMNS:
            raise DataError(
                f"{self.name} has {len(columns):,} columns; the limit is {limits.COLUMNS:,}.",
                "Save it with a row per step, or split it.",
            )
        self.columns = columns

    def read_numbers(self, batch: pl.DataFrame, wanted: Wanted) -> pl.DataFrame:
        """Number columns as floats. Text that is no number moves to UNREADABLE."""
        parsed, odd = [], []
        for name in wanted.numbers:
            if (stored := batch[name]).dtype != pl.Float64:
                text = stored.cast(pl.String)
                parsed.append(numbers.parse(text, self.mark_for(text, wanted)).alias(name))
                odd.append(unparsed(text, parsed[-1], self.settings.na))
        return with_unreadable(batch.with_columns(parsed) if parsed else batch, odd)

    def mark_for(self, text: pl.Series, wanted: Wanted) -> str:
        """The decimal mark, which is not looked for until some value has one."""
        if self.mark is None and numbers.has_marks(text).any():
            self.mark = self.find_mark(wanted)
        return self.mark or "."

    def find_mark(self, wanted: Wanted) -> str:
        """Reads on until a value shows whether the point or the comma is the decimal mark."""
        if self.settings.decimal:
            return self.settings.decimal
        doubt = None
        for batch in self.look_ahead({name: wanted.positions[name] for name in wanted.numbers}):
            cells = batch.select(AT, pl.col(pl.String)).unpivot(index=AT)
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


def unparsed(text: pl.Series, parsed: pl.Series, na: Iterable[str]) -> pl.Series:
    """The texts that gave no value, and do not stand for a missing one."""
    if parsed.null_count() == text.null_count():
        return text.clear(len(text))
    odd = text.set(parsed.is_not_null(), None)
    return odd.set(numbers.is_missing(odd, na), None)


def with_unreadable(batch: pl.DataFrame, odd: Iterable[pl.Series]) -> pl.DataFrame:
    """Notes each row's first unreadable text. Each of `odd` is named for its field."""
    if UNREADABLE not in batch:
        batch = with_nulls(batch, dict.fromkeys((UNREADABLE, UNREADABLE_IN), pl.String))
    for text in filter(pl.Series.count, odd):
        field = pl.when(text.is_not_null()).then(pl.lit(text.name))
        batch = batch.with_columns(
            pl.col(UNREADABLE).fill_null(pl.lit(text)), pl.col(UNREADABLE_IN).fill_null(field)
        )
    return batch


def kind_of(sample: list[str], na: Iterable[str] = ()) -> ColumnKind:
    """By majority, so that a typo is reported and does not hide its column."""
    missing = names.MISSING.union(map(names.fold, na))
    given = [text for text in sample if names.fold(text) not in missing]
    if given and all(text.strip().removeprefix("-").isdecimal() for text in given):
        return "digits"
    if 2 * sum(map(numbers.looks_numeric, given)) >= len(given) and not any(
        map(times.looks_dated, given[:3])
    ):
        return "number"
    return "date" if 2 * sum(map(times.looks_dated, given)) > len(given) else "text"
