"""A step is a function from rows to rows. A command lists its steps."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

Step = Callable[[pl.LazyFrame], pl.LazyFrame]


@dataclass(frozen=True)
class Gathering:
    """A step that needs the rows of all files together, so no worker of a cluster can take it."""

    step: Step
    refusal: str = ""  # why the client cannot take it either: its input is as long as the files

    def __call__(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return self.step(rows)
