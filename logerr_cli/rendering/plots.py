"""Plots in a terminal. Marks differ by shape, so colour only helps."""

import textwrap
from collections.abc import Iterator
from itertools import cycle

import plotext
from rich.cells import chop_cells

from logerr_cli.rendering.page import Histogram, Lines
from logerr_cli.rendering.safety import inert, visible

_MARKS = (
    ("•", "cyan"),
    ("+", "orange"),
    ("o", "green"),
    ("x", "magenta"),
    ("#", "blue"),
    ("*", "red"),
)
_WIDEST = 160


def plot(block: Lines | Histogram, width: int, colour: bool) -> Iterator[str]:
    width = max(20, min(width, _WIDEST))
    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.theme("colorless")
    figure.plot_size(width, 13 if isinstance(block, Lines) else 10)
    legend = _lines(block) if isinstance(block, Lines) else _histogram(block, width - 9)
    if legend is None:
        return
    drawn: str = figure.build().string(colorless=not colour)
    yield from (line.rstrip() for line in drawn.rstrip().split("\n"))
    for line in textwrap.wrap(legend, width - 1, break_on_hyphens=False):
        yield from map(inert, chop_cells(line.replace("\xa0", " "), width - 1))


def _lines(block: Lines) -> str | None:
    if not any(len(times) > 1 for times, _ in block.series.values()):
        return None
    figure, legend = plotext.figure, []
    for (name, (times, values)), (mark, shade) in zip(block.series.items(), cycle(_MARKS)):
        symbol = mark if len(block.series) > 1 else "braille"
        marker = plotext.marker(symbol, plotext.pixel(shade))
        figure.draw(figure.signal(list(times), list(values), marker=marker).lines())
        legend.append(f"{mark}\xa0{visible(name)}")
    figure.ruler("x").ticks(*map(list, zip(*dict(block.ticks).items(), strict=True)))
    return "   ".join(legend) if len(legend) > 1 else ""


def _histogram(block: Histogram, columns: int) -> str | None:
    bars = block.bars(columns // 2)
    if not bars.under and not bars.over:
        return None
    figure, reach = plotext.figure, bars.reach
    for side, mark, shade in ((bars.under, "█", "cyan"), (bars.over, "▒", "orange")):
        # Several points a bar, so that rounding to the screen leaves no stripes.
        points = [(start + bars.width * i / 8, rows) for start, rows in side for i in range(1, 8)]
        if points:
            marker = plotext.marker(mark, plotext.pixel(shade))
            figure.draw(figure.signal(*map(list, zip(*points, strict=True)), marker=marker).fillx())
    tallest = max(rows for _, rows in [*bars.under, *bars.over])
    figure.ruler("y").lim(0, tallest)
    figure.ruler("y").ticks([0, tallest], ["0", f"{tallest:,.0f}"])
    ticks = [reach * share for share in (-1, -0.5, 0, 0.5, 1)]
    figure.ruler("x").lim(-reach, reach)
    figure.ruler("x").ticks(ticks, [f"{tick:+.2f}" if tick else "0" for tick in ticks])
    return f"█ under   ▒ over   {bars.remark}"
