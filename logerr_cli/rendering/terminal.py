"""Pages as terminal text."""

import shlex
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from logerr_cli.rendering.page import Block, Chart, Command, Figures, Heading, Table, Text
from logerr_cli.rendering.paint import paint, wrap
from logerr_cli.rendering.plots import draw_chart, draw_histogram
from logerr_cli.rendering.safety import inert, visible
from logerr_cli.rendering.tables import draw_table
from logerr_cli.rendering.views.pages import page
from logerr_cli.spec.results import Result

_WIDEST_PROSE = 120


def to_text(result: Result, width: int, colour: bool = False) -> str:
    return draw(page(result), width, colour)


def draw(blocks: Iterable[Block], width: int, colour: bool) -> str:
    lines: list[str] = []
    previous: Block | None = None
    for block in blocks:
        if drawn := list(_lines(block, width, colour)):
            lines += [*[""] * bool(previous and not _belong_together(previous, block)), *drawn]
            previous = block
    return "\n".join(lines) + "\n"


def _belong_together(above: Block, below: Block) -> bool:
    if isinstance(below, Text):
        return isinstance(above, Text | Heading) and not below.apart
    is_caption = isinstance(above, Text) and above.tone == "quiet" and above.text.endswith(":")
    return is_caption or (isinstance(above, Heading) and isinstance(below, Chart | Table))


def _lines(block: Block, width: int, colour: bool) -> Iterable[str]:
    match block:
        case Heading() | Text():
            tone = block.tone if isinstance(block, Text) else "strong"
            wrapped = wrap(visible(block.text), min(width, _WIDEST_PROSE))
            return (paint(inert(line), tone, colour) for line in wrapped)
        case Command():
            return [paint(block.purpose, "quiet", colour), *_command(block, width)]
        case Figures():
            return _figures(block, width, colour)
        case Table():
            return draw_table(block, width, colour)
        case Chart():
            return draw_chart(block, width, colour)
    return draw_histogram(block, width, colour)


def _command(command: Command, width: int) -> Iterator[str]:
    """Broken only between words, and so that a shell still reads it as one line."""
    line = " "
    for word in (visible(shlex.quote(word)) for word in command.words):
        if line.strip() and cell_len(f"{line} {word} \\") > width:
            yield inert(f"{line} \\")
            line = "   "
        line += f" {word}"
    yield inert(line)


def _figures(figures: Figures, width: int, colour: bool) -> Iterator[str]:
    """Spare ones are shown only if the line has room. Needed ones go on to the next."""
    columns = list(figures.columns)
    while (
        any(c.spare for c in columns)
        and sum(len(c.header + c.cells[0]) + 4 for c in columns) - 3 > width
    ):
        columns.remove(max(reversed(columns), key=lambda column: column.spare))
    line, used = list[str](), 0
    for column in columns:
        size = len(column.header + column.cells[0]) + 1
        if line and used + size > width:
            yield "   ".join(line)
            line, used = [], 0
        tone = column.tones[0] if column.tones and column.tones[0] != "plain" else "strong"
        line.append(f"{column.header} {paint(column.cells[0], tone, colour)}")
        used += size + 3
    yield "   ".join(line)
