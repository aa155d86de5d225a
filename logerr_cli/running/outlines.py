"""Refuses a table whose subtotals bear plain names, as a pivot table's compact form has them."""

import re

import numpy as np
import polars as pl

from logerr_cli.reading.batches import detach
from logerr_cli.scoring.kernel import Floats
from logerr_cli.spec import limits
from logerr_cli.spec.cells import SUMMARY_LABEL
from logerr_cli.spec.errors import DataError
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.rows import AT
from logerr_cli.spec.tables import Field, Inputs, View

_ROWS, _MOST_LEVELS = 3000, 5
_LEAST_SUM = 20  # smaller counts add up by chance
_LEVEL = r"(?i)\b(level|ebene|niveau|nivel)\b"  # a column that says which a row is of
_WORKSHEET_ROWS = 1 << 20


def refuse_unmarked_subtotals(
    view: View, labels: dict[str, Field], values: dict[str, Field]
) -> None:
    """All levels share one column of labels. Other labels say which measure or time a row has."""
    table, measure = view.table, view.measure and view.measure.column
    labels = {n: f for n, f in labels.items() if not re.search(_LEVEL, f.column)}
    outline = [
        n for n, f in labels.items() if table.kind(f.column) == "text" and f.column != measure
    ]
    if len(outline) != 1 or table.rows > _WORKSHEET_ROWS:
        return
    rows = detach(table.scan(labels | values, fill=False).head(_ROWS).collect())[0]
    for name in labels.keys() - outline:
        rows = rows.filter(pl.col(name).eq_missing(pl.col(name).first()))
    texts = as_text(rows[outline[0]])
    if 2 * texts.n_unique() < min(len(texts), 20):  # a few items, each with many rows
        return
    is_marked = texts.str.contains(SUMMARY_LABEL).fill_null(True)
    every = np.nan_to_num(rows.select(list(values)).to_numpy()).clip(-limits.VALUE, limits.VALUE)
    rows, numbers = rows.filter(~is_marked), every[~is_marked.to_numpy()]
    # A total of half the other rows says that they count everything twice.
    is_halved = np.isclose(2 * every[is_marked.to_numpy()], numbers.sum(0)).all(1).any()
    for are_above in (True, False):
        found = _subtotals(numbers, are_above)
        if len(found) > (0 if is_halved else 1):
            places = Inputs(view).lines_at(rows[AT][found].to_list(), most=4)
            raise DataError(
                f"These rows hold the sums of those {'below' if are_above else 'above'} them, as "
                f"in a pivot table's compact form: {places}.",
                "Export it in tabular form or without subtotals. Or score every row with "
                "--keep-totals.",
            )


def _subtotals(values: Floats, are_above: bool) -> list[int]:
    """The rows that are the sum of their neighbours, if the whole table is made that way."""
    found, start, passed_over = list[int](), 0, 0
    while start < len(values) and passed_over < _MOST_LEVELS:
        rest = values[start:]
        stated, sums = (
            (rest[0], rest[1:].cumsum(0)) if are_above else (rest[1:], rest[:-1].cumsum(0))
        )
        rounding = np.minimum(np.arange(2, len(sums) + 2)[:, None] / 2, 0.005 * abs(stated))
        matches = np.flatnonzero((abs(sums - stated) <= rounding).all(1))
        if not len(matches):  # it may be the subtotal of other subtotals
            start, passed_over = start + 1, passed_over + 1
            continue
        block = rest[: matches[0] + 2]
        if _is_telling(block):
            found.append(start if are_above else start + len(block) - 1)
        start, passed_over = start + len(block), 0
    is_whole = passed_over < _MOST_LEVELS or len(found) > 5
    return found if is_whole else []


def _is_telling(block: Floats) -> bool:
    """Typed examples add up by chance, with rows that are equal or columns in one proportion."""
    rows = block[block.any(1)]
    are_varied = len(np.unique(rows, axis=0)) > 2
    return (
        are_varied
        and abs(rows).max() >= _LEAST_SUM
        and np.linalg.matrix_rank(rows) >= min(2, rows.any(0).sum())
    )
