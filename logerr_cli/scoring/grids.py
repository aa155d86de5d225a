"""Sums by model, group and period, in one array. A report has millions of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logerr_cli.scoring.groups import Indices
from logerr_cli.scoring.kernel import Floats, error_size
from logerr_cli.scoring.summaries import Piece
from logerr_cli.spec import rows as s
from logerr_cli.spec.labels import as_text, per_distinct

_CELL = "cell"
Whole = NDArray[np.int64]


def number_rows(
    models: Sequence[str], keys: Sequence[pl.Series], batch: pl.DataFrame, _: object
) -> pl.DataFrame:
    """The scored rows, with their model and each key as its place among the given, or else -1."""
    rows = s.only_scored(batch)
    columns = [_places(rows[known.name], known) for known in (pl.Series(s.MODEL, models), *keys)]
    values = [name for name in (s.ACTUAL, s.FORECAST, s.WEIGHT, s.TIME, s.CUTOFF) if name in rows]
    return pl.DataFrame([*columns, *(rows[name] for name in values)])


def _places(labels: pl.Series, known: pl.Series) -> pl.Series:
    def find(distinct: pl.Series) -> pl.Series:
        places = pl.int_range(len(known), eager=True)
        return as_text(distinct).replace_strict(known, places, default=-1, return_dtype=pl.Int64)

    return per_distinct(labels, find)


@dataclass(frozen=True)
class GroupNumbers:
    """Numbers the rows of `number_rows` by their place in a list of groups."""

    sizes: dict[str, int]  # how many labels each key has
    codes: Whole  # of the groups, sorted
    numbers: Indices  # of each code

    @staticmethod
    def of(groups: pl.DataFrame, labels: dict[str, pl.Series]) -> "GroupNumbers":
        sizes = {name: len(labels[name]) for name in groups.columns}
        places = pl.DataFrame([_places(key, labels[key.name]) for key in groups])
        codes = _codes(places, sizes, max(1, groups.height))
        return GroupNumbers(sizes, np.sort(codes), np.argsort(codes))

    def __len__(self) -> int:
        return len(self.codes)

    def find(self, rows: pl.DataFrame) -> Indices:
        """-1 for a row of another group."""
        codes = _codes(rows, self.sizes, rows.height)
        if (span := int(np.prod([*self.sizes.values()], dtype=float))) <= 4 * rows.height:
            table = np.full(span, -1)
            table[self.codes] = self.numbers
            return table[codes]
        places = np.searchsorted(self.codes, codes).clip(max=len(self.codes) - 1)
        return np.where(self.codes[places] == codes, self.numbers[places], -1)


def _codes(places: pl.DataFrame, sizes: dict[str, int], rows: int) -> Whole:
    codes = np.zeros(rows, np.int64)
    for name, size in sizes.items():
        codes = codes * size + places[name].to_numpy()
    return codes


@dataclass(frozen=True)
class Grid:
    """A summary of the rows of `number_rows`: their errors, or else their volumes."""

    models: int
    groups: GroupNumbers
    time: str  # the column
    starts: Whole  # of the periods, as Polars stores times
    offset: float | None  # for squared log errors
    of_volumes: bool

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.models, len(self.groups), len(self.starts)

    def of(self, batch: pl.DataFrame) -> list[Piece]:
        model, group = batch[s.MODEL].to_numpy(), self.groups.find(batch)
        times = batch[self.time].to_physical().fill_null(self.starts[0] - 1).to_numpy()
        rows = np.flatnonzero((model >= 0) & (group >= 0) & (times >= self.starts[0]))
        period = np.searchsorted(self.starts, times[rows], "right") - 1
        cells = (model[rows] * len(self.groups) + group[rows]) * len(self.starts) + period
        actual, forecast = (batch[name].to_numpy()[rows] for name in (s.ACTUAL, s.FORECAST))
        weight = batch[s.WEIGHT].to_numpy()[rows] if s.WEIGHT in batch else 1.0
        if self.of_volumes:
            sums = {
                "n": np.ones(len(rows)),
                s.ACTUAL: actual * weight,
                s.FORECAST: forecast * weight,
            }
        elif self.offset is None:
            sums = {"error": abs(forecast - actual) * weight}
        else:
            sums = {"error": error_size(actual, forecast, self.offset) ** 2 * weight}
        return [Piece(pl.DataFrame({_CELL: cells}), sums)]

    def merger(self) -> "_Cells":
        return _Cells(int(np.prod(self.shape)), {})


@dataclass
class _Cells:
    size: int
    sums: dict[str, Floats]

    def add(self, piece: Piece) -> None:
        for name, values in piece.sums.items():
            if name not in self.sums:
                self.sums[name] = np.zeros(self.size)
            np.add.at(self.sums[name], piece.labels[_CELL].to_numpy(), values)

    def result(self) -> Piece:
        return Piece(pl.DataFrame({_CELL: np.arange(self.size, dtype=np.int32)}), self.sums)
