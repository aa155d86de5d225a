"""The blocks that a terminal, Markdown and HTML can all draw, and how values are spelled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Literal

from logerr_cli.spec.figures import FIGURES, Unit
from logerr_cli.spec.results import ERROR_BIN

# Colour only repeats what a word or a sign says.
Tone = Literal["plain", "strong", "quiet", "good", "bad", "warn", "under", "over"]
NONE = "–"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = "plain"
    apart: bool = False  # starts a paragraph of its own


@dataclass(frozen=True)
class Command:
    """One that the reader may want to run next."""

    purpose: str
    words: Sequence[str]


@dataclass(frozen=True)
class Column:
    header: str  # a line feed splits it over two lines
    cells: Sequence[str]
    kind: Literal["number", "label", "prose"] = "number"  # a label is shortened, and prose wraps
    spare: int = 0  # where room is short, the highest goes first
    tones: Sequence[Tone] = ()
    bars: Sequence[float | None] = ()  # from 0 to 1, drawn after the cells


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    has_total: bool = False  # as its last row


@dataclass(frozen=True)
class Figures:
    """A line of names and values: each column has one cell."""

    columns: Sequence[Column]


@dataclass(frozen=True)
class Line:
    name: str
    places: Sequence[float]
    values: Sequence[float]


@dataclass(frozen=True)
class Chart:
    """Values over time."""

    lines: Sequence[Line]
    ticks: Sequence[tuple[float, str]]
    unit: Unit
    mark: tuple[float, str] | None = None  # a place, and what is there
    height: int = 10
    area: Line | None = None  # is shaded, behind the lines


@dataclass(frozen=True)
class Histogram:
    """Rows by log error. Positive bins are over-forecasts."""

    bins: Sequence[int]
    rows: Sequence[float]

    def bars(self, most: int) -> "Bars":
        """At most so many on each side. The farthest rows in a thousand join the outer bars."""
        missed = sorted((abs(b), rows) for b, rows in zip(self.bins, self.rows, strict=True) if b)
        total = sum(rows for _, rows in missed)
        sums = accumulate(rows for _, rows in missed)
        reach = next(
            (b for (b, _), upto in zip(missed, sums, strict=True) if upto >= 0.999 * total), 1
        )
        merged = -(-reach // most)
        count, width = -(-reach // merged), merged * ERROR_BIN
        under, over = Counter[float](), Counter[float]()
        for number, rows in zip(self.bins, self.rows, strict=True):
            bar = min((abs(number) - 1) // merged, count - 1)
            if number:
                side, start = (over, bar) if number > 0 else (under, -bar - 1)
                side[start * width] += int(rows)
        exact, beyond = (
            sum(self.rows) - total,
            sum(rows for b, rows in missed if b > count * merged),
        )
        remarks = [f"{exact:,.0f} exact, not drawn"] * bool(exact)
        remarks += [f"{beyond:,.0f} farther out, in the outer bars"] * bool(beyond)
        return Bars(
            list(under.items()), list(over.items()), width, count * width, "; ".join(remarks)
        )


@dataclass(frozen=True)
class Bars:
    under: Sequence[tuple[float, int]]  # left edge and rows
    over: Sequence[tuple[float, int]]
    width: float
    reach: float
    remark: str


Block = Heading | Text | Command | Figures | Table | Chart | Histogram


def label(key: str | None) -> str:
    return "(empty)" if key is None else key


def spell(value: float | None, unit: Unit) -> str:
    if value is None:
        return NONE
    size, sign = abs(value), "+" if unit in ("signed", "change") and value else ""
    if unit == "count":
        return f"{value:,.0f}"
    if unit in ("share", "change"):
        if unit == "share" and (0 < value < 0.0005 or 0.9995 <= value < 1):
            return "<0.1%" if value < 0.5 else ">99.9%"  # not none, and not all
        return f"{value * 100:{sign}.1e}%" if size >= 1e6 else f"{value:{sign},.{int(size < 10)}%}"
    if size >= 1e15 or 0 < size < (0.0001 if unit == "signed" else 0.001):
        return f"{value:{sign}.2e}" + "×" * (unit == "ratio")
    if unit == "ratio":
        return f"{value:,.2f}×"
    if unit == "units":
        return f"{value:,.0f}" if size >= 999.95 or value % 1 == 0 else f"{value:#.4g}"
    return f"{value:{sign}.4f}"


def spell_time(time: object) -> str:
    return str(time).removesuffix(":00") if isinstance(time, datetime) else str(time)


def figure(name: str, value: float | None) -> str:
    return spell(value, FIGURES[name].unit)


def quantities(values: Sequence[float | None]) -> list[str]:
    """Units in one column. Beside thousands, decimals only get in the way."""
    is_large = any(abs(value or 0) >= 1000 for value in values)
    return [spell(round(v) if v and is_large and abs(v) >= 10 else v, "units") for v in values]


def direction(value: float | None) -> Tone:
    """Of a bias. One that rounds to nothing has none."""
    return "plain" if abs(value or 0) < 0.0005 else "under" if (value or 0) < 0 else "over"


def percent(share: float) -> str:
    """A share in a sentence, which never rounds to none or to all."""
    return spell(share, "share") if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"
