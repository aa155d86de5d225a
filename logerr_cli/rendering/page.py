"""The blocks that a terminal, Markdown and HTML can all draw, and how values are spelled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Literal

from logerr_cli.spec.figures import FIGURES, Unit
from logerr_cli.spec.results import ERROR_BIN

Tone = Literal["plain", "strong", "quiet", "good", "bad", "warn"]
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
class Table:
    headers: Sequence[str]  # a line feed splits one over two lines
    rows: Sequence[Sequence[str]]
    labels: int  # leading columns of text, which may wrap; the others never do
    tones: Sequence[Tone] = ()  # of each row's first cell


@dataclass(frozen=True)
class Lines:
    """Values over time, by name."""

    series: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    ticks: Sequence[tuple[float, str]]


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


Block = Heading | Text | Table | Lines | Histogram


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


def header(name: str) -> str:
    """A figure's label on two short lines."""
    text = FIGURES[name].label.replace("Near zero", "Near 0")
    return text.replace(": ", "\n") if ": " in text else "\n".join(text.rsplit(" ", 1))
