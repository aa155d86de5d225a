"""A table in a terminal. It drops spare columns and shortens labels to fit, and cuts no number."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len

from logerr_cli.rendering.page import Column, Table, Tone
from logerr_cli.rendering.paint import paint, shorten, wrap
from logerr_cli.rendering.safety import inert, visible

_GAP, _WIDE_GAP = 2, 3
_SHORTEST_BAR, _LONGEST_BAR = 6, 20
_EIGHTHS = " ▏▎▍▌▋▊▉"
# Room for all labels together. A spare column goes before they get less, and a needed one last.
_FAIR_LABELS, _LEAST_LABEL = 28, 8

Piece = tuple[str, Tone]


def draw_table(table: Table, width: int, colour: bool) -> Iterator[str]:
    safe = [
        column
        if column.kind == "number"
        else replace(column, cells=list(map(visible, column.cells)))
        for column in table.columns
    ]
    columns, widths = _fit([(column, _natural_width(column)) for column in safe], width)
    free = width - _total(columns, widths)
    gap = _WIDE_GAP if free >= len(columns) + 4 else _GAP
    free -= (gap - _GAP) * (len(columns) - 1)
    bar = min(_LONGEST_BAR, _SHORTEST_BAR + free // max(1, sum(bool(c.bars) for c in columns)))

    def line(cells: Sequence[Sequence[Piece]]) -> str:
        pieces = [piece for cell in cells for piece in (*cell, (" " * gap, "plain"))]
        while pieces and not pieces[-1][0].strip():
            pieces.pop()
        pieces[-1:] = [(text.rstrip(), tone) for text, tone in pieces[-1:]]
        plain = "".join(text for text, _ in pieces)
        if inert(plain) != plain:
            return inert(plain)
        return "".join(paint(text, tone, colour) for text, tone in pieces)

    spans = [size + (bar + 1) * bool(c.bars) for c, size in zip(columns, widths, strict=True)]
    heads = [
        _header(column, size, span)
        for column, size, span in zip(columns, widths, spans, strict=True)
    ]
    for level in range(-max(map(len, heads)), 0):
        texts = (
            head[level] if -level <= len(head) else " " * span
            for head, span in zip(heads, spans, strict=True)
        )
        yield line([[(text, "strong")] for text in texts])
    rows = len(columns[0].cells)
    for row in range(rows):
        is_total = table.has_total and row == rows - 1
        if is_total or not row:
            yield paint("─" * min(width, sum(spans) + gap * (len(spans) - 1)), "quiet", colour)
        cells = [
            _cell(column, row, size, bar, is_total)
            for column, size in zip(columns, widths, strict=True)
        ]
        for parts in zip_longest(*cells):
            yield line(
                [part or [(" " * span, "plain")] for part, span in zip(parts, spans, strict=True)]
            )


def _natural_width(column: Column) -> int:
    # The header of a column with bars runs on above them.
    overhang = (_SHORTEST_BAR + 1) * bool(column.bars)
    heads = (cell_len(visible(line)) - overhang for line in column.header.split("\n"))
    return max([*heads, *map(cell_len, column.cells)])


def _total(columns: Sequence[Column], widths: Sequence[int]) -> int:
    bars = sum(_SHORTEST_BAR + 1 for column in columns if column.bars)
    return sum(widths) + bars + _GAP * (len(columns) - 1)


def _fit(sized: list[tuple[Column, int]], width: int) -> tuple[list[Column], list[int]]:
    """The columns that there is room for, and their widths."""
    while True:
        columns = [column for column, _ in sized]
        labels = [size for column, size in sized if column.kind != "number"]
        numbers = [0 if column.kind != "number" else size for column, size in sized]
        room, sparest = width - _total(columns, numbers), max(c.spare for c in columns)
        least = sum(min(size, _LEAST_LABEL) for size in labels)
        # What is only there for a wide screen never costs a label its room.
        enough = sum(labels) if sparest > 2 else max(least, min(sum(labels), _FAIR_LABELS))
        if room >= (enough if sparest else least) or len(sized) == 1:
            cap = max(labels, default=0)
            while cap > _LEAST_LABEL and sum(min(size, cap) for size in labels) > room:
                cap = min(cap - 1, max(room, _LEAST_LABEL))
            return columns, [size if c.kind == "number" else min(size, cap) for c, size in sized]
        if not sparest and any(column.bars for column in columns):
            bare = (replace(column, bars=()) for column in columns)
            sized = [(column, _natural_width(column)) for column in bare]
        else:
            del sized[max(place for place, c in enumerate(columns) if c.spare == sparest)]


def _pad(text: str, size: int, to_the_right: bool) -> str:
    padding = " " * (size - cell_len(text))
    return padding + text if to_the_right else text + padding


def _header(column: Column, size: int, span: int) -> list[str]:
    lines = (shorten(visible(line), span) for line in column.header.split("\n"))
    return [_pad(_pad(line, size, column.kind == "number"), span, False) for line in lines]


def _cell(column: Column, row: int, size: int, bar: int, is_total: bool) -> list[list[Piece]]:
    """The cell's lines."""
    text, tone = column.cells[row], column.tones[row] if column.tones else "plain"
    tone = "strong" if is_total and tone == "plain" else tone
    if column.kind != "number":
        lines = wrap(text, size) if column.kind == "prose" else [shorten(text, size)]
        return [[(piece, tone), (" " * (size - cell_len(piece)), "plain")] for piece in lines]
    if not column.bars:
        return [[(_pad(text, size, True), tone)]]
    whole, eighths = divmod(round(8 * bar * min(1, column.bars[row] or 0)), 8)
    drawn = ("█" * whole + _EIGHTHS[eighths]).strip()
    shade = "quiet" if tone == "plain" else tone
    return [
        [
            (_pad(text, size, True) + " ", "plain"),
            (drawn, shade),
            (" " * (bar - len(drawn)), "plain"),
        ]
    ]
