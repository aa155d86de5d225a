"""Numbers as people write them: decimal commas, thousands marks, currency signs."""

from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec.cells import CURRENCY

_PLAIN = "0123456789.,-"  # East Asian keyboards also type these at full width


def is_missing(text: pl.Series, extra: Iterable[str]) -> pl.Series:
    markers = [*names.MISSING, *map(names.fold, extra)]
    return text.str.strip_chars().str.to_lowercase().is_in(markers).fill_null(True)


def missing_numbers(extra: Iterable[str]) -> list[float]:
    """`--na -999` also means the number, however it is stored."""
    found = []
    for text in extra:
        with suppress(ValueError):
            found.append(float(text))
    return found


def has_marks(text: pl.Series) -> pl.Series:
    return text.str.contains(".", literal=True) | text.str.contains(",", literal=True)


def parse(text: pl.Series, mark: str) -> pl.Series:
    """Floats; null where the text is no number with this decimal mark."""
    values = text.cast(pl.Float64, strict=False) if mark == "." else _grouped(text, mark)
    if values.null_count() > text.null_count():
        odd = (values.is_null() & text.is_not_null()).arg_true()
        values.scatter(odd, _grouped(_undress(text.gather(odd)), mark))
    return values


def _grouped(text: pl.Series, mark: str) -> pl.Series:
    other = "," if mark == "." else "."
    thousands, decimal = f"[{other}']", f"[{mark}]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{2,3}})*{thousands}[0-9]{{3}}"
    valid = text.str.contains(rf"^[-+]?(?:{whole})(?:{decimal}[0-9]*)?(?:[eE][-+]?[0-9]+)?$")
    bare = text.str.replace_many([other, "'", mark], ["", "", "."])
    return bare.cast(pl.Float64, strict=False).set(~valid.fill_null(False), None)


def _undress(text: pl.Series) -> pl.Series:
    """Take off padding and currency, and settle on one minus sign and one group mark."""
    return (
        text.str.replace_many([chr(ord(plain) + 0xFEE0) for plain in _PLAIN], [*_PLAIN])
        .str.replace_all("[−–]", "-")
        .str.replace(rf"^\s*(?:{CURRENCY}\s*-|-\s*{CURRENCY})\s*$", "0")  # accountants' zero
        .str.replace(rf"^([-+(\s]*){CURRENCY}\s*", "${1}")
        .str.replace(rf"\s*{CURRENCY}([-)\s]*)$", "${1}")
        .str.strip_chars()
        .str.replace(r"[.,]--?$", "")  # `12,-` is a whole price
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
        .str.replace_all(r"([0-9])[\s’]([0-9])", "${1}'${2}")
    )


def evidence(text: pl.Series) -> tuple[str | None, pl.Series]:
    """The decimal mark that these values show, if any, and which of them fit both."""
    point, comma = parse(text, "."), parse(text, ",")
    points = int((point.is_not_null() & comma.is_null()).sum())
    commas = int((comma.is_not_null() & point.is_null()).sum())
    mark = "," if commas > points else "." if points else None
    return mark, (point != comma).fill_null(False)
