"""Colours and widths of text in a terminal."""

from rich.cells import cell_len, chop_cells
from rich.style import Style

from logerr_cli.rendering.page import Tone

# Mid tones of the 256, which can be read on dark and on light backgrounds.
_STYLES: dict[Tone, str] = {
    "strong": "bold",
    "quiet": "dim",
    "good": "bold color(35)",
    "bad": "bold color(160)",
    "warn": "color(136)",
    "under": "color(32)",
    "over": "color(166)",
}


def paint(text: str, tone: Tone, colour: bool) -> str:
    return styled(text, _STYLES.get(tone, ""), colour)


def styled(text: str, style: str, colour: bool) -> str:
    return Style.parse(style).render(text) if colour and style and text.strip() else text


def wrap(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    lines = [""]
    for word in (piece for whole in text.split() for piece in chop_cells(whole, width)):
        if lines[-1] and cell_len(f"{lines[-1]} {word}") > width:
            lines.append("")
        lines[-1] += f" {word}" if lines[-1] else word
    return lines


def shorten(text: str, width: int) -> str:
    """Labels often differ only at one end, so the middle goes."""
    if cell_len(text) <= width:
        return text
    tail = chop_cells(text[::-1], max(2, (width - 1) // 3))[0][::-1]
    return f"{chop_cells(text, max(2, width - 1 - cell_len(tail)))[0]}…{tail}"
