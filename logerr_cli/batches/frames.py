"""Cheap steps on a batch that stay on the calling thread.

`select`, `with_columns` and `rechunk` of a frame wake Polars' own threads. While ours keep every
core busy, that costs more than the step.
"""

from functools import lru_cache

import polars as pl


def in_one_piece(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column.rechunk() for column in frame])


def with_constants(frame: pl.DataFrame, constants: dict[str, str | float]) -> pl.DataFrame:
    columns = (_endless(*named).head(frame.height) for named in constants.items())
    return pl.concat([frame, *columns], how="horizontal")


@lru_cache(1024)
def _endless(name: str, value: str | float) -> pl.DataFrame:
    """Polars stores the value once."""
    return pl.DataFrame(height=1 << 31).with_columns(pl.lit(value).alias(name))


def is_constant(frame: pl.DataFrame, column: str) -> bool:
    """Cheap for a literal column, as long as nothing spells it out."""
    return bool(frame.select(pl.col(column).eq_missing(frame.head(1).item(0, column)).all()).item())
