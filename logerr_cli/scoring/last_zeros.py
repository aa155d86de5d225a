"""Notices actuals that are all 0 at the end, which are usually periods still to come."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logerr_cli.scoring.summaries import Piece
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.results import Note
from logerr_cli.spec.rows import ACTUAL, only_scored

_SCORED, _SOLD = "last scored", "last sold"


@dataclass(frozen=True)
class LastTimes:
    """A summary: the last time with a scored row, and the last with an actual other than 0."""

    time: str

    def of(self, batch: pl.DataFrame) -> list[Piece]:
        rows = only_scored(batch)
        rows = rows.drop_nulls(self.time) if rows[self.time].has_nulls() else rows
        times, lasts = rows[self.time], []
        numbers = times.to_numpy().view(np.int64)
        for name, own in ((_SCORED, numbers), (_SOLD, numbers[rows[ACTUAL].to_numpy() != 0])):
            last = int(np.max(own)) if len(own) else None
            lasts.append(pl.Series(name, [last], pl.Int64).cast(times.dtype))
        return [Piece(pl.DataFrame(lasts), {})]

    def merger(self) -> "_Latest":
        return _Latest()


@dataclass
class _Latest:
    rows: list[pl.DataFrame] = field(default_factory=list)

    def add(self, piece: Piece) -> None:
        self.rows.append(piece.labels)

    def result(self) -> Piece:
        return Piece(pl.concat(self.rows).max(), {})


def on_last_zeros(lasts: pl.DataFrame, column: str) -> Iterator[Note]:
    scored, sold = (as_text(lasts[name]).item() for name in (_SCORED, _SOLD))
    if sold and sold != scored:
        yield Note(
            "zero_actuals",
            f"Every actual after {sold} is 0, up to {scored}. If those are still to come, add "
            f"--where '{column} <= {sold}'.",
        )
