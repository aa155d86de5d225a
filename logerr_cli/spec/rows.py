"""The columns of the rows that travel from step to step.

Users' column names never become Polars names, where `*` and `^a$` are patterns.
"""

import polars as pl

ACTUAL, FORECAST, REFERENCE, WEIGHT = "actual", "forecast", "reference", "weight"
MODEL, TIME, CUTOFF = "model", "time", "cutoff"
KNOWN_TIME = "known_time"  # the time, where it costs nothing to have though no command asks
KEY = "key:"  # prefix of a group key
CODE = "code:"  # prefix: a Categorical key's numbers, which are slow to get at within a batch

# Where a row came from: the file's number, then the line in the low LINE_BITS.
AT, LINE_BITS = "at", 40
ACTUAL_AT = "actual_at"  # where its actual came from, after a join
SOURCE = "source:"  # prefix: the user's column that held a value
# The first text in a row that is no number or time, and the field that it stood in.
UNREADABLE, UNREADABLE_IN = "unreadable", "unreadable_in"

COUNT = "count"  # the original rows behind a summed row
HAS_FORECAST = "has_forecast"  # stays false when the gap is filled with zero

# What became of a row. It is null for one that is scored as it was read.
FATE = "fate"
LEFT_OUT = ("missing_actual", "missing_forecast", "negative_dropped", "not_shared")
FATES = pl.Enum([*LEFT_OUT, "clipped"])
IS_SCORED = pl.col(FATE).is_null() | (pl.col(FATE) == "clipped")


def key(name: str) -> str:
    return KEY + name


def coded(name: str) -> pl.Categorical:
    """The type in which a column's texts travel as small numbers, the same in every batch."""
    return pl.Categorical(pl.Categories(name, "logerr"))


def leave_out(rows: pl.Expr, reason: str) -> pl.Expr:
    """The fate, with this reason for those of the rows that were still to be scored."""
    return pl.when(IS_SCORED & rows).then(pl.lit(reason, FATES)).otherwise(FATE).alias(FATE)


def only_scored(batch: pl.DataFrame) -> pl.DataFrame:
    return batch if batch[FATE].null_count() == batch.height else batch.filter(IS_SCORED)


def place(batch: pl.DataFrame, first: str = AT) -> pl.Expr:
    """Where each row came from. One that a join made up has a place in only one file."""
    return pl.coalesce(name for name in (first, AT, ACTUAL_AT) if name in batch).alias(AT)
