"""Pages as terminal text. Labels wrap and wide tables continue below; a number is never cut."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from rich.style import Style

from logerr_cli.rendering.page import Block, Heading, Table, Text, Tone
from logerr_cli.rendering.safety import inert, visible
from logerr_cli.rendering.views.pages import page
from logerr_cli.spec.results import Result

_STYLES = {"strong": "bold", "quiet": "dim", "good": "green", "bad": "bold red", "warn": "yellow"}
_GAP = "  "
_SHORT_LABEL = 26  # rather than wrap one this short, a table continues below
_WIDEST_PROSE = 100


def to_text(result: Result, width: int, colour: bool = False) -> str:
    return draw(page(result), width, colour)


def draw(blocks: Iterable[Block], width: int, colour: bool) -> str:
    lines: list[str] = []
    previous: Block | None = None
    for block in blocks:
        if previous and not _belong_together(previous, block):
            lines.append("")
        if isinstance(block, Heading | Text):
            tone = block.tone if isinstance(block, Text) else "strong"
            wrapped = _wrap(visible(block.text), min(width, _WIDEST_PROSE))
            lines += [_paint(inert(line), tone, colour) for line in wrapped]
        elif isinstance(block, Table):
            lines += _table(block, width, colour)
        else:
            from logerr_cli.rendering.plots import plot

            lines += plot(block, width, colour)
        previous = block
    return "\n".join(lines) + "\n"


def _belong_together(above: Block, below: Block) -> bool:
    if isinstance(below, Text):
        return isinstance(above, Text | Heading) and not below.apart
    return isinstance(above, Text) and above.tone == "strong" and not isinstance(below, Heading)


def _paint(text: str, tone: Tone, colour: bool) -> str:
    return Style.parse(_STYLES[tone]).render(text) if colour and tone != "plain" else text


def _wrap(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    return [piece for line in lines for piece in chop_cells(line, width)]


def _table(table: Table, width: int, colour: bool) -> Iterator[str]:
    labels = range(table.labels)
    headers = [[visible(h)] if i in labels else h.split("\n") for i, h in enumerate(table.headers)]
    rows = [[*map(visible, row[: table.labels]), *row[table.labels :]] for row in table.rows]
    natural = [
        max(map(cell_len, [*lines, *(row[i] for row in rows)])) for i, lines in enumerate(headers)
    ]
    room = width + len(_GAP) - sum(min(natural[i], _SHORT_LABEL) + len(_GAP) for i in labels)
    room = max(room, width // 2)
    sections: list[list[int]] = [[]]
    for column in range(table.labels, len(natural)):
        if sections[-1] and sum(natural[i] + len(_GAP) for i in [*sections[-1], column]) > room:
            sections.append([])
        sections[-1].append(column)
    for number, section in enumerate(sections):
        columns = [*labels, *section]
        widths = [natural[i] for i in columns]
        spare = width - sum(widths[table.labels :]) - len(_GAP) * (len(columns) - 1)
        widths[: table.labels] = _share(widths[: table.labels], spare)
        if number:
            yield ""
        heads = [_wrap(headers[i][0], widths[i]) if i in labels else headers[i] for i in columns]
        depth = max(map(len, heads))
        for line in _lines([[""] * (depth - len(h)) + h for h in heads], widths, table.labels):
            yield _paint(inert(_GAP.join(line).rstrip()), "strong", colour)
        yield _paint(_GAP.join("─" * size for size in widths), "quiet", colour)
        for row, tone in zip_longest(rows, table.tones, fillvalue=None):
            assert row is not None
            cells = [_wrap(row[i], widths[i]) if i in labels else [row[i]] for i in columns]
            for line in _lines(cells, widths, table.labels):
                text = inert(_GAP.join(line).rstrip())
                yield _paint(text[: len(line[0])], tone or "plain", colour) + text[len(line[0]) :]


def _share(wanted: list[int], room: int) -> list[int]:
    """Narrow the widest labels until all fit."""
    caps = range(min(max(wanted, default=1), max(room, 1)), 2, -1)
    cap = next((cap for cap in caps if sum(min(size, cap) for size in wanted) <= room), 2)
    return [min(size, cap) for size in wanted]


def _lines(
    cells: Sequence[Sequence[str]], widths: Sequence[int], labels: int
) -> Iterator[list[str]]:
    for line in zip_longest(*cells, fillvalue=""):
        pads = (" " * (size - cell_len(text)) for text, size in zip(line, widths, strict=True))
        yield [
            text + pad if i < labels else pad + text
            for i, (text, pad) in enumerate(zip(line, pads, strict=True))
        ]
