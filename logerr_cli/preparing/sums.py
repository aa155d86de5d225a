"""`--sum-by`: rows added up per key, to be scored as one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import Groups
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.summary import Sums, Totals
from logerr_cli.preparing.policies import is_scored, mark, status_of

_ABSENT = "absent"
_CARRIED = (s.AT, s.ACTUAL_AT, s.CUTOFF, s.NAMED + s.ACTUAL, s.NAMED + s.FORECAST)


@dataclass(frozen=True)
class SumBy:
    """A summary whose table is the summed rows. Unscored rows stay apart, by reason."""

    keys: tuple[str, ...]
    cutoff: str | None  # which of them it is

    def _totals(self, frame: pl.DataFrame) -> Totals:
        # One key with two weights becomes two rows, which `batches` refuses.
        keys = (*self.keys, s.STATUS, *([s.WEIGHT] if s.WEIGHT in frame else []))
        return Totals(keys, _measure, tuple(name for name in _CARRIED if name in frame))

    def of(self, frames: s.Frames) -> pl.DataFrame:
        ready = [
            frame.with_columns(
                pl.Series(s.STATUS, status & s.UNSCORED),
                pl.Series(_ABSENT, (status & s.NO_FORECAST > 0).astype(float)),
            )
            for frame, status in zip(frames, map(status_of, frames), strict=True)
        ]
        return self._totals(ready[0]).of(ready)

    def merge(self, tables: s.Frames) -> pl.DataFrame:
        return self._totals(tables[0]).merge(tables)

    def batches(self, table: pl.DataFrame, ledger: Ledger) -> Iterator[s.Frames]:
        if self.cutoff and table[s.AT].has_nulls():
            table = self._adopt(table, self.cutoff, ledger)
        if s.WEIGHT in table:
            scored = table.filter(is_scored(table)).sort(s.AT)
            again = ~scored.select(pl.struct(s.MODEL, *self.keys).is_first_distinct()).to_series()
            problem = "is not the weight of the other rows in its sum"
            hint = "Add the column that the weights follow to --sum-by, or leave out --weight."
            ledger.blame(scored, again, problem, hint, value=s.WEIGHT)
        status = status_of(table)
        mark(status, (table[_ABSENT] == table[s.COUNT]).to_numpy(), s.NO_FORECAST)
        table = table.drop(_ABSENT).with_columns(pl.Series(s.STATUS, status))
        return ([rows] for rows in table.iter_slices(s.ROWS))

    def _adopt(self, table: pl.DataFrame, cutoff: str, ledger: Ledger) -> pl.DataFrame:
        """Truth rows that were given a forecast of zero have no cutoff: they take their sum's."""
        orphan = pl.col(s.AT).is_null() & pl.col(cutoff).is_null() & (pl.col(s.STATUS) == 0)
        others = [s.MODEL, *(key for key in self.keys if key != cutoff)]
        torn = orphan & (pl.col(cutoff).drop_nulls().n_unique().over(others) > 1)
        problem = "this actual has no forecast, and its sum was forecast from several cutoffs"
        hint = "Choose one cutoff with --where, or use --missing skip."
        ledger.blame(table, table.select(torn).to_series(), problem, hint)
        adopted = (
            pl.when(orphan).then(pl.col(name).max().over(others)).otherwise(name).alias(name)
            for name in (cutoff, s.CUTOFF)
            if name in table
        )
        return self.merge([table.with_columns(adopted)])


def _measure(frame: pl.DataFrame, groups: Groups) -> Sums:
    summed = [name for name in (s.ACTUAL, s.FORECAST, s.REFERENCE, _ABSENT) if name in frame]
    sums = {name: groups.sum(np.nan_to_num(frame[name].to_numpy())) for name in summed}
    return {**sums, s.COUNT: groups.sum(None)}
