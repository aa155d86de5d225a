"""Keys as text, so that a key matches itself whatever type a file stored it as."""

from collections.abc import Callable, Iterable

import polars as pl

from logerr_cli.spec import names


def per_distinct(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(values)`, doing the work once for each distinct value."""
    name, values = values.name, values.alias("value")  # a user's name may be a pattern
    if values.is_empty() or values.dtype == pl.Null:
        return convert(values).alias(name)
    distinct = values.unique(maintain_order=True)  # which spares Polars a sort
    positions = values.to_physical().replace_strict(
        distinct.to_physical(), pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    )
    return convert(distinct).gather(positions).alias(name)


def as_text(values: pl.Series) -> pl.Series:
    """Text as typed, less outer spaces and in Unicode NFKC; empty is null."""
    if values.dtype.is_float() or values.dtype.is_temporal():
        return per_distinct(values, _spell)
    text = values.cast(pl.String)
    if values.dtype.is_numeric():
        return text
    label, size = pl.first(), pl.first().str.len_bytes()
    # ASCII without outer spaces, asked in one call, as nearly all labels need nothing done.
    is_plain = (size > 0) & (size == label.str.strip_chars().str.len_chars())
    if text.to_frame().select(is_plain.all()).item():
        return text
    return per_distinct(
        text, lambda raw: raw.str.normalize("NFKC").str.strip_chars().replace("", None)
    )


def as_key(values: pl.Series) -> pl.Series:
    """`as_text`, with whole numbers in one spelling: `4.0` is `4`, and `1e+05` is `100000`."""
    text = as_text(values)
    is_respelled = text.str.contains(
        r"^-?(?:0|[1-9]\d*)(?:[.,]00?|(?:\.\d+)?[eE]\+\d\d?)$"
    ).fill_null(False)
    if not is_respelled.any():
        return text
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    whole = number.cast(pl.Int64, strict=False)
    digits = text.str.replace(r"[.,]00?$", "")  # exact also for an id too long for a float
    is_power = (text.str.contains("[eE]") & (whole == number)).fill_null(False)
    return whole.cast(pl.String).zip_with(is_power, digits).zip_with(is_respelled, text)


def _spell(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if not isinstance(values.dtype, pl.Datetime):
        return values.dt.to_string()
    text = values.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if zone := values.dtype.time_zone:  # the hour that repeats in autumn is two hours
        again = values.dt.replace_time_zone(None).dt.replace_time_zone(zone, ambiguous="null")
        text = (text + values.dt.to_string("%:z")).zip_with(again.is_null(), text)
    return text


def as_numbers(text: pl.Series) -> pl.Series:
    """The labels that are plain numbers; null for the others."""
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return number.set(~text.str.contains(names.NUMBER).fill_null(False), None)


def as_levels(text: pl.Series) -> pl.Series:
    """`as_numbers` for quantile levels, with a median of 0.49999999999999994 as 0.5."""
    levels = as_numbers(text)
    return levels.set(((levels - 0.5).abs() <= 1e-9).fill_null(False), 0.5)


def case_variants(labels: pl.Series) -> list[str]:
    """Two of these distinct labels that differ only in letter case, if any do."""
    lower = labels.str.to_lowercase()
    if lower.n_unique() == len(labels):
        return []
    first = lower.filter(lower.is_duplicated()).min()
    return labels.filter(lower == first).sort().head(2).to_list()


def describe(keys: pl.DataFrame, names: Iterable[str]) -> list[str]:
    """Each row's key for a message, such as `item=a date=2026-01-02`."""
    names = list(names)
    return [
        " ".join(f"{name}={value or '(empty)'}" for name, value in zip(names, row, strict=True))
        for row in zip(*map(as_text, keys), strict=True)
    ]
