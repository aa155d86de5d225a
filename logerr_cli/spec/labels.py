"""Keys as text, so that a key matches itself whatever type a file stored it as."""

from collections.abc import Callable, Iterable

import polars as pl

from logerr_cli.spec import names


def per_distinct(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(values)`, doing the work once for each distinct value."""
    name, values = values.name, values.alias("value")  # a user's name may be a pattern
    if values.is_empty() or values.dtype == pl.Null:
        return convert(values).alias(name)
    distinct = values.unique()
    positions = values.to_physical().replace_strict(
        distinct.to_physical(), pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    )
    return convert(distinct).gather(positions).alias(name)


def as_text(values: pl.Series) -> pl.Series:
    """Text as typed, less outer spaces; empty is null."""
    if values.dtype.is_float() or values.dtype.is_temporal():
        return per_distinct(values, _spell)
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


def as_numbers(text: pl.Series) -> pl.Series:
    """The labels that are plain numbers; null for the others."""
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return number.set(~text.str.contains(names.NUMBER).fill_null(False), None)


def describe(keys: pl.DataFrame, names: Iterable[str]) -> list[str]:
    """Each row's key for a message, such as `item=a date=2026-01-02`."""
    names = list(names)
    return [
        " ".join(f"{name}={value or '(empty)'}" for name, value in zip(names, row, strict=True))
        for row in zip(*map(as_text, keys), strict=True)
    ]
