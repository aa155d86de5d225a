"""Accounts for the rows that never reach a sum: filtered, unmatched or at fault."""

from collections import Counter
from dataclasses import dataclass, field, replace
from threading import Lock

import polars as pl

from logerr_cli.batches.grouping import Mask
from logerr_cli.batches.labels import as_text
from logerr_cli.batches.schema import AT, BLANK, LINE_BITS, MODEL, NAMED, place
from logerr_cli.errors import DataError, counted, quoted

_LOCK = Lock()  # outside the class, so that a ledger can be pickled


@dataclass(frozen=True)
class Place:
    file: str
    unit: str  # line or row


@dataclass(frozen=True, order=True)
class Fault:
    """The first row with some problem, and how many have it."""

    at: int
    problem: str  # follows the value: "is negative"
    hint: str
    column: str = ""
    value: str = ""
    count: int = 1
    scope: str = ""  # faults of one problem and scope are counted together


@dataclass
class Ledger:
    places: list[Place]
    filtered: Counter[str | None] = field(default_factory=Counter)  # None: from every model
    totals: set[int] = field(default_factory=set)  # files whose row of totals was left out
    tallies: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)  # message: code
    faults: dict[tuple[str, str], Fault] = field(default_factory=dict)

    def scratch(self) -> "Ledger":
        """For a look ahead, whose findings the main pass will make again."""
        return Ledger(self.places)

    def note(self, code: str, message: str) -> None:
        self.notes[message] = code

    def tally(self, what: str, count: int, examples: list[str]) -> None:
        with _LOCK:
            self.tallies[what] += count
            self.examples[what] = sorted({*self.examples.get(what, ()), *examples})[:3]

    def filter(self, frame: pl.DataFrame, keep: pl.Series, outputs: int = 1) -> pl.DataFrame:
        """The rows to keep; the others are counted against their models, once per output."""
        counts: dict[str | None, int] = {None: frame.height - int(keep.sum())}
        if MODEL in frame.columns:
            counts = dict(frame[MODEL].filter(~keep).fill_null(BLANK).value_counts().iter_rows())
        with _LOCK:
            self.filtered.update({model: rows * outputs for model, rows in counts.items()})
        return frame.filter(keep)

    def add(self, fault: Fault) -> None:
        with _LOCK:
            if known := self.faults.get((fault.problem, fault.scope)):
                fault = replace(min(known, fault), count=known.count + fault.count)
            self.faults[fault.problem, fault.scope] = fault

    def blame(
        self,
        frame: pl.DataFrame,
        rows: Mask | pl.Series,
        problem: str,
        hint: str,
        *,
        column: str = "",
        value: str | None = None,
        at: str = AT,
        scope: str = "",
    ) -> None:
        """Record the marked rows as faults. The run goes on, to count the rest."""
        if not rows.any():
            return
        bad = frame.filter(pl.Series(rows))
        places = bad.select(place(bad, at))
        first = places.to_series().arg_min() or 0
        text = as_text(bad[value].slice(first, 1))[0] if value else None
        if value and NAMED + value in bad.columns:
            column = bad.item(first, NAMED + value) or column
        self.add(Fault(places.item(first, 0), problem, hint, column, text or "", bad.height, scope))

    def absorb(self, other: "Ledger") -> None:
        self.filtered.update(other.filtered)
        self.totals |= other.totals
        self.notes.update(other.notes)
        for what, count in other.tallies.items():
            self.tally(what, count, other.examples[what])
        for fault in other.faults.values():
            self.add(fault)

    def position(self, at: int) -> tuple[Place, int]:
        return self.places[at >> LINE_BITS], at & ((1 << LINE_BITS) - 1)

    def raise_faults(self) -> None:
        if not self.faults:
            return
        fault = min(self.faults.values())
        origin, line = self.position(fault.at)
        where = f"{origin.file}, {origin.unit} {line}"
        where += f", column {quoted(fault.column)}" if fault.column else ""
        what = f"{quoted(fault.value)} {fault.problem}" if fault.value else fault.problem
        more = f" ({counted(fault.count - 1, 'more row')} like it)" if fault.count > 1 else ""
        raise DataError(f"{where}: {what}{more}.", fault.hint)
