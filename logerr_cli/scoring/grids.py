"""Sums by model, group and period, in one array. A report has millions of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logerr_cli.scoring.groups import Indices
from logerr_cli.scoring.kernel import Floats, error_size
from logerr_cli.scoring.summaries import Piece
from logerr_cli.spec import rows as s
from logerr_cli.spec.figures import Metric
from logerr_cli.spec.labels import as_text, per_distinct

ROWS, ERROR = "n", "error"
VOLUMES = (ROWS, s.ACTUAL, s.FORECAST)
_CELL = "cell"
Whole = NDArray[np.int64]


@dataclass(frozen=True)
class Axis:
    """Cuts a column of times into periods. Each lasts until the next begins."""

    name: str
    column: str
    starts: Whole  # as Polars stores times

    def periods(self, rows: pl.DataFrame) -> pl.Series:
        """-1 for a row before the first period, or without a time."""
        times = rows[self.column].to_physical().fill_null(self.starts[0] - 1).to_numpy()
        return pl.Series(self.name, np.searchsorted(self.starts, times, "right") - 1, pl.Int32)


@dataclass(frozen=True)
class Numbering:
    """Does once for each batch what all grids need: labels and times become places."""

    models: Sequence[str]
    labels: Mapping[str, pl.Series]  # all that each key has
    axes: Sequence[Axis]
    metric: Metric
    offset: float

    def __call__(self, batch: pl.DataFrame, _findings: object) -> pl.DataFrame:
        """The scored rows of the models, with the weighted values that grids add up."""
        rows = s.only_scored(batch)
        actual, forecast = rows[s.ACTUAL].to_numpy(), rows[s.FORECAST].to_numpy()
        if self.metric.is_squared:
            error = error_size(actual, forecast, self.offset) ** 2
        else:
            error = abs(forecast - actual)
        values = {ERROR: error, s.ACTUAL: actual, s.FORECAST: forecast}
        if s.WEIGHT in rows:
            values = {name: own * rows[s.WEIGHT].to_numpy() for name, own in values.items()}
        numbered = pl.DataFrame(values).with_columns(
            _places(rows[s.MODEL], pl.Series(self.models)),
            *(_places(rows[key], known) for key, known in self.labels.items()),
            *(axis.periods(rows) for axis in self.axes),
        )
        is_wanted = numbered[s.MODEL] >= 0
        return numbered if is_wanted.all() else numbered.filter(is_wanted)


def _places(labels: pl.Series, known: pl.Series) -> pl.Series:
    """-1 for a label that is not among the known."""

    def find(distinct: pl.Series) -> pl.Series:
        places = pl.int_range(len(known), eager=True)
        return as_text(distinct).replace_strict(known, places, default=-1, return_dtype=pl.Int32)

    return per_distinct(labels, find)


@dataclass(frozen=True)
class GroupNumbers:
    """Finds the rows of a `Numbering` in a list of groups.

    A group's code is a number whose digits are the places of its labels.
    """

    sizes: dict[str, int]  # how many labels each key has
    codes: Whole  # of the groups, sorted
    numbers: Indices  # of each code

    @staticmethod
    def of(groups: pl.DataFrame, labels: Mapping[str, pl.Series]) -> "GroupNumbers":
        """Without keys there is one group, of all rows."""
        sizes = {name: len(labels[name]) for name in groups.columns}
        places = pl.DataFrame([_places(key, labels[key.name]) for key in groups])
        codes = _codes(places, sizes, groups.height if sizes else 1)
        return GroupNumbers(sizes, np.sort(codes), np.argsort(codes))

    def __len__(self) -> int:
        return len(self.codes)

    def find(self, rows: pl.DataFrame) -> Indices:
        """-1 for a row of another group."""
        codes, possible = _codes(rows, self.sizes, rows.height), math.prod(self.sizes.values())
        if possible <= 4 * rows.height:  # a table of all codes is then quicker than a search
            table = np.full(possible, -1)
            table[self.codes] = self.numbers
            return table.take(codes)
        places = np.searchsorted(self.codes, codes).clip(max=len(self.codes) - 1)
        return np.where(self.codes[places] == codes, self.numbers[places], -1)


def _codes(places: pl.DataFrame, sizes: dict[str, int], rows: int) -> Whole:
    codes = np.zeros(rows, np.int64)
    for name, size in sizes.items():
        codes *= size
        codes += places[name].to_numpy()
    return codes


@dataclass(frozen=True)
class Grid:
    """A summary of the rows of a `Numbering`."""

    models: int
    groups: GroupNumbers
    axis: Axis
    values: tuple[str, ...]  # to add up

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.models, len(self.groups), len(self.axis.starts)

    def of(self, batch: pl.DataFrame) -> list[Piece]:
        _, groups, periods = self.shape
        group, period = self.groups.find(batch), batch[self.axis.name].to_numpy()
        is_inside = (group >= 0) & (period >= 0)
        rows = slice(None) if is_inside.all() else np.flatnonzero(is_inside)
        cells = batch[s.MODEL].to_numpy()[rows] * groups
        cells += group[rows]  # in place, as new arrays would cost more than the sums
        cells *= periods
        cells += period[rows]
        values = {n: None if n == ROWS else batch[n].to_numpy()[rows] for n in self.values}
        if (size := math.prod(self.shape)) < len(cells):  # so less is handed to the merger
            sums = {n: np.bincount(cells, own, size).astype(float) for n, own in values.items()}
            return [Piece(pl.DataFrame({_CELL: np.arange(size, dtype=np.int32)}), sums)]
        sums = {n: np.ones(len(cells)) if own is None else own for n, own in values.items()}
        return [Piece(pl.DataFrame({_CELL: cells}), sums)]

    def merger(self) -> "_Cells":
        return _Cells({name: np.zeros(math.prod(self.shape)) for name in self.values})

    def array(self, table: pl.DataFrame, name: str) -> Floats:
        """One of the values of the finished summary, by model, group and period."""
        return table[name].to_numpy().reshape(self.shape)


@dataclass(frozen=True)
class _Cells:
    sums: dict[str, Floats]

    def add(self, piece: Piece) -> None:
        cells = piece.labels[_CELL].to_numpy()
        for name, values in piece.sums.items():
            np.add.at(self.sums[name], cells, values)

    def result(self) -> Piece:
        size = len(next(iter(self.sums.values())))
        return Piece(pl.DataFrame({_CELL: np.arange(size, dtype=np.int32)}), self.sums)
