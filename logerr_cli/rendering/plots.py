"""Plots in a terminal. Lines differ in their stroke, so colour only helps."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len

from logerr_cli.rendering.page import Chart, Histogram, Line, Tone, spell
from logerr_cli.rendering.paint import paint, shorten, styled, wrap
from logerr_cli.rendering.safety import inert, visible

# Across, upright, and the corners from the top left clockwise.
_STROKES = (
    ("━┃┏┓┛┗", "color(32)"),
    ("─│╭╮╯╰", "color(166)"),
    ("═║╔╗╝╚", "color(35)"),
    ("┄┆╭╮╯╰", "color(169)"),
)
_AREA = ("░", "color(245)")
MOST_LINES = len(_STROKES)
_WIDEST = 160
_LEVELS = " ▁▂▃▄▅▆▇█"

Canvas = list[list[tuple[str, str]]]  # rows from the bottom, of a character and its style


def draw_chart(chart: Chart, width: int, colour: bool) -> Iterator[str]:
    lines = [line for line in chart.lines if len(line.values)][:MOST_LINES]
    every = [*lines, *filter(None, [chart.area])]
    if not any(len(line.values) > 1 for line in every):
        return
    low, high = (end(value for line in every for value in line.values) for end in (min, max))
    low = min(low, 0) if chart.area else low
    first, last = min(line.places[0] for line in every), max(line.places[-1] for line in every)
    height = chart.height if high > low else 1
    labelled = {0, (height - 1) // 2, height - 1}
    labels = {
        row: spell(low + (high - low) * row / max(1, height - 1), chart.unit) for row in labelled
    }
    margin = max(map(len, labels.values()))
    columns = max(10, min(width, _WIDEST) - margin - 2)

    def column_of(place: float) -> int:
        return round((place - first) / (last - first) * (columns - 1))

    def rows_of(line: Line) -> list[int]:
        values = _per_column(line, [*map(column_of, line.places)])
        return [round((value - low) / (high - low or 1) * (height - 1)) for value in values]

    canvas: Canvas = [[(" ", "")] * columns for _ in range(height)]
    if chart.area:
        for column, top in enumerate(rows_of(chart.area), column_of(chart.area.places[0])):
            for row in range(top + 1):
                canvas[row][column] = _AREA
    for line, (stroke, style) in reversed(list(zip(lines, _STROKES, strict=False))):
        _stroke(canvas, column_of(line.places[0]), rows_of(line), stroke, style)
    if chart.mark:
        place = min(columns - 1, max(0, column_of(chart.mark[0])))
        text = f"▼ {chart.mark[1]}" if place < columns / 2 else f"{chart.mark[1]} ▼"
        indent = margin + 2 + (place if place < columns / 2 else place + 1 - len(text))
        yield " " * max(0, indent) + paint(text, "strong", colour)
    for row in reversed(range(height)):
        axis = f"{labels.get(row, ''):>{margin}} {'┤' if row in labels else '│'}"
        drawn = "".join(styled(mark, style, colour) for mark, style in canvas[row])
        yield paint(axis, "quiet", colour) + drawn.rstrip()
    for text in _axis([(column_of(place), name) for place, name in chart.ticks], columns):
        yield " " * (margin + 1) + paint(text, "quiet", colour)
    samples = [(_AREA, chart.area.name)] if chart.area else []
    samples += [
        ((stroke[0], style), line.name)
        for line, (stroke, style) in zip(lines, _STROKES, strict=False)
    ]
    if len(samples) > 1:
        yield from _legend(samples, width, margin + 2, colour)


def _per_column(line: Line, columns: list[int]) -> NDArray[np.float64]:
    """Where several points share a column, the one farthest from the usual, so no peak is lost."""
    usual = float(np.median(line.values))
    by_distance = sorted(
        zip(columns, line.values, strict=True), key=lambda point: abs(point[1] - usual)
    )
    known = dict(sorted(dict(by_distance).items()))
    return np.interp(range(columns[0], columns[-1] + 1), list(known), list(known.values()))


def _stroke(canvas: Canvas, start: int, rows: list[int], stroke: str, style: str) -> None:
    across, upright, top_left, top_right, bottom_right, bottom_left = list(stroke)
    for column, (before, row) in enumerate(zip([rows[0], *rows], rows, strict=False), start):
        marks = dict.fromkeys(range(min(before, row), max(before, row)), upright)
        if row == before:
            marks[row] = across
        elif row > before:
            marks |= {before: bottom_right, row: top_left}
        else:
            marks |= {before: top_right, row: bottom_left}
        for place, mark in marks.items():
            canvas[place][column] = mark, style


def _axis(ticks: Sequence[tuple[int, str]], columns: int) -> tuple[str, str]:
    """The rule, and below it those of the labels that have room, the two ends first."""
    rule, texts = ["─"] * columns, [" "] * columns
    for column, text in [*ticks[:1], *ticks[-1:], *ticks[1:-1]]:
        start = max(0, min(column - len(text) // 2, columns - len(text)))
        is_free = not "".join(texts[max(0, start - 3) : start + len(text) + 3]).strip()
        if is_free and len(text) <= columns and 0 <= column < columns:
            rule[column], texts[start : start + len(text)] = "┬", text
    return "└" + "".join(rule), " " + "".join(texts).rstrip()


def _legend(
    samples: Sequence[tuple[tuple[str, str], str]], width: int, indent: int, colour: bool
) -> Iterator[str]:
    row, used = "", indent
    for (mark, style), label in samples:
        name = inert(shorten(visible(label), max(8, width - indent - 4)))
        if row and used + cell_len(name) + 4 > width:
            yield " " * indent + row.rstrip()
            row, used = "", indent
        row += f"{styled(mark * 3, style, colour)} {name}   "
        used += cell_len(name) + 7
    yield " " * indent + row.rstrip()


def draw_histogram(
    histogram: Histogram, width: int, colour: bool, height: int = 6
) -> Iterator[str]:
    half = (min(width, 120) - 1) // 2
    bars = histogram.bars(half)
    if not bars.under and not bars.over:
        return
    count = round(bars.reach / bars.width)
    thickness, heights = half // count, np.zeros(2 * count)
    for start, rows in (*bars.under, *bars.over):
        heights[round(start / bars.width) + count] = rows
    eighths = np.ceil(heights / heights.max() * 8 * height).astype(int).repeat(thickness)
    sides: tuple[Tone, Tone] = ("under", "over")
    for level in reversed(range(height)):
        under, over = (
            "".join(_LEVELS[n] for n in (side - 8 * level).clip(0, 8))
            for side in np.split(eighths, 2)
        )
        yield (
            paint(under, sides[0], colour)
            + paint("│", "quiet", colour)
            + paint(over.rstrip(), sides[1], colour)
        )
    size = count * thickness
    left, right = f"{-bars.reach:+.2f}", f"{bars.reach:+.2f}"
    axis = left + "under ".rjust(size - len(left)) + "0" + " over".ljust(size - len(right)) + right
    yield paint(axis, "quiet", colour)
    yield from (paint(line, "quiet", colour) for line in wrap(bars.remark, width) if line)
