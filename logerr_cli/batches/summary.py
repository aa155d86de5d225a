"""Tables that are built a batch at a time. Local runs and clusters merge them alike."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from logerr_cli.batches.frames import is_constant
from logerr_cli.batches.grouping import Floats, Groups, factorize, in_blocks, regroup
from logerr_cli.batches.labels import as_text
from logerr_cli.batches.schema import KEY, MODEL, Frames

Sums = dict[str, Floats]
Tables = dict[str, pl.DataFrame]


class Summary(Protocol):
    def of(self, frames: Frames) -> pl.DataFrame:
        """The table for one batch."""

    def merge(self, tables: Frames) -> pl.DataFrame:
        """One table from several."""


@dataclass(frozen=True)
class Totals:
    """The sums that `measure` takes, per model and key."""

    keys: tuple[str, ...]
    measure: Callable[[pl.DataFrame, Groups], Sums]
    carry: tuple[str, ...] = ()

    def of(self, frames: Frames) -> pl.DataFrame:
        tables, known = [], None
        for frame in frames:
            one_model = is_constant(frame, MODEL)
            keys = pl.DataFrame([frame[name] for name in (MODEL, *self.keys)[one_model:]])
            if not keys.columns:
                known, examples = None, np.zeros(1, np.intp)
                blocks = in_blocks(frame.height)
            elif known is None or not keys.equals(known):  # forecast columns share their keys
                known, (codes, examples) = keys, factorize(keys)
                blocks = in_blocks(frame.height, codes, len(examples))
            labels = [frame[name][examples] for name in (*keys.columns, *self.carry)]
            if one_model:
                labels.insert(0, frame.head(len(examples))[MODEL])
            # Only now, when there are few of them, do keys become text.
            columns = [as_text(c) if c.name.startswith(KEY) else c for c in labels]
            columns += [pl.Series(*named) for named in self._sums(frame, blocks).items()]
            tables.append(pl.DataFrame(columns))
        return self.stack(tables)

    def _sums(self, frame: pl.DataFrame, blocks: list[Groups]) -> Sums:
        sums: Sums = {}
        start = 0
        with np.errstate(all="ignore"):  # an overflow is caught in the totals
            for groups in blocks:
                for name, more in self.measure(frame.slice(start, groups.rows), groups).items():
                    sums[name] = sums[name] + more if start else more
                start += groups.rows
        return sums

    def stack(self, tables: Frames) -> pl.DataFrame:
        stacked = pl.concat(tables, how="diagonal_relaxed")
        if all(table.width == stacked.width for table in tables):
            return stacked
        # A sum that a batch had no use for is zero.
        return stacked.with_columns(pl.exclude(MODEL, *self.keys, *self.carry).fill_null(0))

    def merge(self, tables: Frames) -> pl.DataFrame:
        return regroup(self.stack(tables), (MODEL, *self.keys), self.carry)


def summarise(summaries: Mapping[str, Summary], frames: Frames) -> Tables:
    frames = [frame for frame in frames if frame.height]
    return {name: summary.of(frames) for name, summary in summaries.items() if frames}


def fold(summaries: Mapping[str, Summary], parts: Iterable[Tables]) -> Tables:
    """Merge as the parts arrive, so that memory follows the groups and not the rows."""
    pending: dict[str, Frames] = {}
    for part in parts:
        for name, table in part.items():
            tables = pending.setdefault(name, [])
            tables.append(table)
            # Waiting until the new rows outnumber the merged ones keeps the total work linear.
            if sum(t.height + 500 for t in tables[1:]) > max(100_000, 2 * tables[0].height):
                pending[name] = [summaries[name].merge(tables)]
    return {name: summaries[name].merge(tables) for name, tables in pending.items()}
