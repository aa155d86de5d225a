"""The columns that travel between stages, and how a stage asks for them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

import polars as pl

if TYPE_CHECKING:
    from logerr_cli.batches.ledger import Ledger

# Users' column names never become Polars names, where `*` and `^a$` are patterns.
ACTUAL, FORECAST, REFERENCE, WEIGHT = "actual", "forecast", "reference", "weight"
MODEL, TIME, CUTOFF = "model", "time", "cutoff"
AT, ACTUAL_AT = "at", "actual_at"  # where a row, and its joined actual, came from
COUNT = "count"  # the original rows behind a summed row
STATUS = "status"  # absent when every row of the batch is clean
KEY = "key:"  # prefix of a group key
UNREADABLE = "unreadable:"  # prefix: the text of a value that is no number or time
NAMED = "named:"  # prefix: the user's column that a value came from

BLANK = "(blank)"  # the model of rows that name none

LINE_BITS = 40  # AT is the file's number, then the line in these low bits
ROWS = 500_000  # in a full batch

# Bits of STATUS. A row is counted under its lowest bit in UNSCORED.
MISSING_ACTUAL, MISSING_FORECAST, NEGATIVE_ACTUAL, NEGATIVE_FORECAST, NOT_SHARED = 1, 2, 4, 8, 16
UNSCORED = 31
CLIPPED, NO_FORECAST = 32, 64  # NO_FORECAST stays set when the gap was filled with zero

T = TypeVar("T")
Task = Callable[[], T]
Frames = list[pl.DataFrame]  # one batch: a frame per forecast column
Stream = Iterator[Task[Frames]]

# label: as stored, to be made text after grouping. group: a label whose values are few enough to
# keep. time: instants, or step numbers. date: instants only. local: the date and time on the wall,
# whatever the zone.
FieldKind = Literal["number", "integer", "text", "label", "group", "time", "date", "local"]
LABELS = ("label", "group")
# integer: stored as one. digits: text that so far holds only whole numbers.
ColumnKind = Literal["integer", "digits", "number", "date", "text", "nested"]
NUMERIC = ("integer", "digits", "number")


@dataclass(frozen=True)
class Field:
    column: str
    kind: FieldKind
    optional: bool = False  # null, not an error, in a file that lacks it


Fields = Mapping[str, Field]


Slice = tuple[int, int]  # first row and length
Part = Sequence[tuple[int, Slice | None]]  # files by position, whole or a slice of each


class Input(Protocol):
    """A table to be read, from one file or many."""

    name: str
    columns: list[str]
    batches: float  # its estimated size

    def kind(self, column: str) -> ColumnKind: ...

    def lacking(self, column: str) -> list[int]:
        """The numbers of the files without this column."""

    def first_match(self, column: str, pattern: str) -> str | None:
        """The first value in the whole column that matches."""

    def parse_times(self, texts: Sequence[str], like: str | None = None) -> pl.Series:
        """Read dates, the way that column `like` spells them."""

    def tasks(
        self, fields: Fields, ledger: "Ledger", part: Part | None = None
    ) -> Iterator[Task[pl.DataFrame]]: ...


def key(name: str) -> str:
    return KEY + name


def place(frame: pl.DataFrame, first: str = AT) -> pl.Expr:
    """Where each row came from. One that a join made up has a place in only one file."""
    return pl.coalesce(name for name in (first, AT, ACTUAL_AT) if name in frame).alias(AT)
