"""Attaches an item table to the rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from logerr_cli.batches.labels import describe
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.schema import AT
from logerr_cli.errors import DataError, counted, listed
from logerr_cli.preparing.joins import blame_keys

_FOUND, _ABSENT = "found", "not in lookup"


@dataclass(frozen=True)
class Lookup:
    name: str
    keys: dict[str, str]  # in the batch: for the user
    rows: pl.DataFrame

    @staticmethod
    def of(
        name: str, keys: dict[str, str], frames: Iterable[pl.DataFrame], ledger: Ledger
    ) -> "Lookup":
        frames = list(frames)
        ledger.raise_faults()
        if not frames:
            raise DataError(f"{name} has no rows.")
        rows = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
        again = ~rows.select(pl.struct(list(keys)).is_first_distinct()).to_series()
        problem = "appears a second time, which would multiply rows"
        blame_keys(ledger, rows, again, keys, problem, "Keep one row per key in the lookup table.")
        ledger.raise_faults()
        return Lookup(name, keys, rows.rename({AT: _FOUND}))

    def attach(self, frame: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
        keys = list(self.keys)
        frame = frame.join(self.rows, on=keys, how="left", maintain_order="left", nulls_equal=True)
        if absent := frame[_FOUND].null_count():
            some = frame.filter(pl.col(_FOUND).is_null()).select(keys).unique().sort(keys).head(3)
            ledger.tally(_ABSENT, absent, describe(some, self.keys.values()))
        return frame.drop(_FOUND, *keys)

    def account(self, ledger: Ledger) -> None:
        if absent := ledger.tallies[_ABSENT]:
            rows, like = counted(absent, "row"), listed(ledger.examples[_ABSENT])
            ledger.note("unmatched_lookup", f"{rows} had no entry in {self.name}, such as {like}.")
