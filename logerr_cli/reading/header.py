"""Finds the header among a file's first rows, and tells titles and units from data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from logerr_cli.spec import names
from logerr_cli.spec.cells import FAILURE, given, looks_dated, looks_like_period, looks_numeric

_UNIT = (
    r"[\[(].*[\])]|(?:in )?(?:'?[01]?000s? ?)?(?:[^\W\d_]{1,8}[²³23.]?|[%$¢-¥₠-₿])?(?:/\w{1,6})?"
)
_USUAL_UNITS = (
    r"(?i)[\[(].*|(?:in )?(?:ea|pcs?|st|stk|stück|units?|qty|kg|t|l|[kmg]wh?|eur|usd|gbp|[%$€£])\.?"
)


@dataclass(frozen=True)
class Record:
    line: int  # from 0
    end: int  # the line after its last
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def choose_header(rows: Sequence[Record], wanted: frozenset[str]) -> tuple[Record, int]:
    """The row that names most wanted columns, else the first full one; and how many it names."""
    usual = Counter(len(row.filled) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    best, best_rank, numbers = rows[0], (-1, False), 0
    for row in rows:
        filled = row.filled
        has_numbers = any(map(looks_numeric, filled))
        # Among numbers, `Y` is a flag or a class, and not the column of actuals.
        words = (cell for cell in filled if not (has_numbers and cell == "Y"))
        named = len(wanted.intersection(map(names.slug, words)))
        has_index = not row.cells[0].strip() and len(row.cells) >= usual
        full = len(filled) >= usual - has_index
        # A lone wanted word proves little. `Forecast` is a title, `Date,2026-03-02` a remark, and
        # `a,Forecast,12` a row of key figures.
        is_telling = named > 1 or (full and not (has_numbers and best_rank[1]))
        rank = (named if is_telling else 0, full)
        if rank > best_rank:
            best, best_rank = row, rank
        numbers += full and has_numbers
        if numbers > 10 or (numbers and best_rank[0] > 1 and best_rank[1]):
            break  # well into the data
    return best, best_rank[0]


def number_columns(body: Sequence[Sequence[str]]) -> list[int]:
    """The columns that mostly hold numbers. Very wide rows show enough early on."""
    rows = body[:30]
    width = min(max(map(len, rows), default=0), 200)
    columns = (given(row[i] for row in rows if i < len(row)) for i in range(width))
    return [
        position
        for position, cells in enumerate(columns)
        if cells and 2 * sum(looks_numeric(c) and not looks_dated(c) for c in cells) >= len(cells)
    ]


def has_row_shape(cells: Sequence[str], numbers: Sequence[int]) -> bool:
    """Whether a line has a number, or a gap, wherever the table's rows have numbers."""
    if not numbers or len(cells) <= numbers[-1] or sum(map(bool, map(str.strip, cells))) < 2:
        return False
    values = given(cells[position] for position in numbers)
    return bool(values) and all(looks_numeric(v) and not looks_dated(v) for v in values)


def is_units_row(cells: Sequence[str], numbers: Sequence[int]) -> bool:
    """Such as `,,EA,EA`: units under the numbers, and no labels."""
    units = given(cells[position].strip() for position in numbers if position < len(cells))
    others = [cell.strip() for position, cell in enumerate(cells[:200]) if position not in numbers]
    if not units or any(
        not re.fullmatch(_UNIT, u) or re.match(FAILURE, u) or looks_numeric(u) for u in units
    ):
        return False
    if any(not re.fullmatch(r"[\[(].*[\])]", label) for label in given(others)):
        return False
    return bool(others) or all(re.fullmatch(_USUAL_UNITS, unit) for unit in units)


def join_two_rows(upper: Record, lower: Record) -> Record | None:
    """One header from a row of periods and a row of measures, in either order."""
    above = [*upper.cells, *[""] * (len(lower.cells) - len(upper.cells))]
    # A merged or blank cell of the upper row belongs to the one on its left.
    spread = [cell.strip() for cell in above]
    for position in range(1, len(spread)):
        spread[position] = spread[position] or spread[position - 1]
    pairs = [(top, cell.strip()) for top, cell in zip(spread, lower.cells, strict=False)]
    # Blank or repeated cells are the sign of two rows. Most headers need no closer look.
    if (
        len(pairs) < 4
        or len({top for top, _ in pairs} - {""}) < 2
        or (len(set(lower.filled)) == len(lower.filled))
    ):
        return None
    if any(looks_numeric(cell) and not looks_like_period(cell) for cell in lower.filled):
        return None
    for period_side in (0, 1):
        both = {
            position: (pair[period_side], pair[1 - period_side])
            for position, pair in enumerate(pairs)
            if position
            and all(pair)
            and looks_like_period(pair[period_side])
            and not looks_numeric(pair[1 - period_side])
        }
        periods, measures = ({pair[side] for pair in both.values()} for side in (0, 1))
        if len(periods) > 1 and len(measures) > 1 and len(periods) + len(measures) <= len(both):
            first = min(both)
            cells = [
                " ".join(both[i])
                if i in both
                else " ".join(pair).strip()
                if i > first
                else pair[1] or above[i]
                for i, pair in enumerate(pairs)
            ]
            return replace(lower, line=upper.line, cells=cells)
    return None
