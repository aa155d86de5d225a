"""Long series, thinned for a chart as their batches go by."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from logerr_cli.rendering.page import Line, spell_time
from logerr_cli.spec.rows import TIME

_BINS = 300  # in each batch
Labels = tuple[str | None, ...]


@dataclass
class Timeline:
    """One series of steps or windows."""

    count: int = 0
    latest: pl.DataFrame = field(default_factory=pl.DataFrame)
    _thinned: list[pl.DataFrame] = field(default_factory=list)

    @property
    def points(self) -> pl.DataFrame:
        return pl.concat(self._thinned)

    def add(self, steps: pl.DataFrame, figures: Sequence[str], kept: int | None) -> None:
        """Keeps the last `kept` steps, or all, and those at which the figures peak or dip."""
        self.count += steps.height
        latest = pl.concat([self.latest, steps]) if self.latest.height else steps
        self.latest = latest if kept is None else latest.tail(kept).clone().rechunk()
        rows = {0, steps.height - 1}
        for values in (steps[name].fill_null(0).to_numpy() for name in figures):
            edges = np.linspace(0, len(values), min(_BINS, len(values)) + 1).astype(int)
            for start, end in pairwise(edges.tolist()):
                rows |= {
                    start + int(values[start:end].argmin()),
                    start + int(values[start:end].argmax()),
                }
        self._thinned.append(steps[sorted(rows)])


def timelines(
    batches: Iterable[pl.DataFrame], wanted: pl.DataFrame, figures: Sequence[str], kept: int | None
) -> dict[Labels, Timeline]:
    """Those of the series with the `wanted` labels, in that order."""
    found, labels = dict[Labels, Timeline](), wanted.columns
    for batch in batches:
        own = batch.join(wanted, labels, "semi", nulls_equal=True, maintain_order="left")
        for name, steps in own.partition_by(labels, as_dict=True, include_key=False).items():
            found.setdefault(name, Timeline()).add(steps, figures, kept)
    return {name: found[name] for name in wanted.iter_rows() if name in found}


def when(step: dict[str, Any]) -> str:
    return spell_time(step[TIME]) if TIME in step else f"row {step['row']:,}"


def places(steps: pl.DataFrame) -> list[float]:
    return steps[TIME if TIME in steps else "row"].to_physical().cast(pl.Float64).to_list()


def line(name: str, steps: pl.DataFrame, figure: str) -> Line:
    known = steps.drop_nulls(figure)
    return Line(name, places(known), known[figure].to_list())


def ticks(series: Iterable[pl.DataFrame]) -> list[tuple[float, str]]:
    """Steps that lie about evenly along the axis."""
    steps = (
        pl.concat(own.select(TIME if TIME in own else "row") for own in series)
        .unique()
        .sort(pl.first())
    )
    if not (along := places(steps)):
        return []
    rows = np.searchsorted(along, np.linspace(along[0], along[-1], 5)).clip(max=len(along) - 1)
    return [(along[row], when(steps.row(row, named=True))) for row in dict.fromkeys(rows.tolist())]
