"""One file or frame, whatever its format."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import polars as pl

from logerr_cli.reading import numbers
from logerr_cli.reading.batches import with_nulls
from logerr_cli.spec import limits, names
from logerr_cli.spec.cells import NUMBERED_WEEK, SUMMARY_LABEL, given, looks_dated, looks_numeric
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.results import Note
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
    identity: str = ""  # the same for one file under two names
    sheet: str | None = None  # of a workbook
    sheets: "list[Source]" = field(
        default_factory=list
    )  # of its workbook, that may hold other measures
    notes: list[Note] = field(default_factory=list)
    watches_for_totals: bool = False  # it was not searched for them, so a last row may be one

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
    def sample(self, position: int) -> list[str]:
        """A column's first values as text, with "" for an empty one."""

    def kind(self, position: int) -> ColumnKind:
        return kind_of(self.columns[position], given(self.sample(position), self.settings.na))

    def index_columns(self) -> list[str]:
        """Those of a pandas frame's index, where the file stores them last."""
        return []

    def may_hold_totals(self) -> bool:
        """Whether the rows that the probe has seen suggest totals."""
        return any(map(has_summary_label, map(self.sample, range(min(len(self.columns), 20)))))

    def find(self, column: str) -> list[int]:
        loose = self.positions.get(names.fold(column), [])
        return [position for position in loose if self.columns[position] == column] or loose

    def has(self, column: str) -> bool:
        return bool(self.find(column) or names.matches(column, self.constants))

    def constant(self, column: str) -> str | None:
        return next((self.constants[name] for name in names.matches(column, self.constants)), None)

    def sample_of(self, column: str) -> list[str]:
        found = self.find(column)
        return self.sample(found[0]) if found else [self.constant(column) or ""]

    def kind_of(self, column: str) -> ColumnKind:
        found = self.find(column)
        return self.kind(found[0]) if found else kind_of(column, given(self.sample_of(column)))

    def values_of(self, column: str) -> Iterator[pl.Series]:
        """All of a column, a batch at a time."""
        if found := self.find(column):
            return (batch["values"] for batch in self.look_ahead({"values": found[0]}))
        return iter([pl.Series([self.constant(column)], dtype=pl.String)])

    def decimal_mark(self, column: str) -> str:
        known, found = (
            self.settings.decimal or self.mark or self._mark_of_samples(),
            self.find(column),
        )
        return known or (self.find_mark(Wanted({"number": found[0]}, ["number"])) if found else ".")

    def parse_numbers(self, texts: pl.Series, like: str) -> pl.Series:
        """Numbers that the user typed, as they would be read in that column."""
        point, comma = numbers.parse(texts, "."), numbers.parse(texts, ",")
        if (point != comma).any() and self.decimal_mark(like) == ",":
            point, comma = comma, point
        return point.fill_null(pl.lit(comma))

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
        self.columns = list(columns)
        # As pandas and R write a frame's index.
        if columns and names.fold(columns[0]) in ("", "unnamed: 0", "...1"):
            self.columns[0] = names.INDEX
        elif "__index_level_0__" in columns:
            self.columns[columns.index("__index_level_0__")] = names.INDEX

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
        if mark := self._mark_of_samples():
            return mark
        at, name, value = doubt
        raise DataError(
            f"{self.name}, {self.unit} {at - self.origin}, column "
            f"{quoted(self.columns[wanted.positions[name]])}: {quoted(value)} could have a decimal "
            "mark or a thousands mark, and no other number settles it.",
            "Name the decimal mark: --decimal . or --decimal ,",
        )

    def _mark_of_samples(self) -> str | None:
        """The one that all number columns with a telling value agree on."""
        keys = set(map(names.fold, self.settings.by))
        columns = (
            position
            for position, name in enumerate(self.columns[:200])
            if self.kind(position) == "number"
            and not (names.is_code(name) or names.fold(name) in keys)
        )
        samples = (pl.Series(self.sample(i), dtype=pl.String) for i in columns)
        marks = {numbers.evidence(sample)[0] for sample in samples} - {None}
        return marks.pop() if len(marks) == 1 else None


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


def has_summary_label(cells: list[str]) -> bool:
    return any(re.search(SUMMARY_LABEL, cell.strip()) for cell in set(cells) if not cell.isdigit())


def are_serial_dates(name: str, sample: Sequence[str]) -> bool:
    """Days since 1899 between 1968 and 2099, in a column whose name says that it holds dates."""
    numbers = [text for text in sample if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text.strip())]
    return names.is_about_dates(name) and 2 * len(numbers) > len(sample)


def are_numbered_weeks(name: str, sample: Sequence[str]) -> bool:
    """Such as `14.2026`, in a column whose name says that it holds weeks."""
    if not sample or not re.fullmatch(NUMBERED_WEEK, sample[0].strip()):
        return False
    return names.is_about_weeks(name)


def kind_of(name: str, sample: Sequence[str]) -> ColumnKind:
    """By majority, so that a typo is reported and does not hide its column."""
    if are_serial_dates(name, sample) or are_numbered_weeks(name, sample):
        return "date"
    joined = "\0".join([*sample, ""])  # one match for all is quick on thousands of columns
    if re.fullmatch(r"(?:\s*+-?\d++(?:\.0|e\+\d+)?\s*+\0)++", joined):
        return "digits"
    if re.fullmatch(r"(?:-?\d++(?:\.\d{1,3}+|\.\d{5,}+)?\0)++", joined):  # but 03.2026 is a month
        return "number"
    distinct, is_time = Counter(sample), names.slug(name) in names.TIME
    if 2 * sum(n for text, n in distinct.items() if looks_dated(text, is_time)) > len(sample):
        return "date"
    numeric = sum(n for text, n in distinct.items() if looks_numeric(text))
    return "number" if 2 * numeric >= len(sample) else "text"
