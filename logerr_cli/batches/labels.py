"""Keys as text, so that a key matches itself whatever type a file stored it as."""

from collections.abc import Iterable

import polars as pl

from logerr_cli.batches.grouping import per_distinct


def as_text(values: pl.Series) -> pl.Series:
    """Text as typed, less outer spaces; empty is null."""
    if values.dtype.is_float() or values.dtype.is_temporal():
        return per_distinct(values, _spell).alias(values.name)
    text = values.cast(pl.String)
    if values.dtype.is_numeric():
        return text
    text = text.str.strip_chars()
    return text.set(empty, None) if (empty := text == "").any() else text


def _spell(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype == pl.Datetime:
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    return values.dt.to_string()


def describe(keys: pl.DataFrame, names: Iterable[str]) -> list[str]:
    """Each row's key for a message, such as `item=a, date=2026-01-02`."""
    names = list(names)
    return [
        " ".join(f"{name}={value or '(empty)'}" for name, value in zip(names, row, strict=True))
        for row in zip(*map(as_text, keys), strict=True)
    ]
