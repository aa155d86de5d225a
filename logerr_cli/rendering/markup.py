"""Pages as Markdown, and as HTML for a notebook."""

import re
from collections.abc import Iterable
from html import escape

from logerr_cli.rendering.page import Block, Figures, Heading, Table, Text
from logerr_cli.rendering.safety import visible
from logerr_cli.rendering.views.pages import page
from logerr_cli.spec.results import Result

# What could start markup, a link, a mention or a CI command; `_` only at a word's edge.
_ACTIVE = re.compile(
    r"[\\`*\[\]<>|~&#@$!]|(?<![^\W_])_|_(?![^\W_])|:(?=[:/])|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )"
)


def _text(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", visible(text))


def markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"### {_text(block.text)}")
        elif isinstance(block, Text):
            strong = block.tone in ("strong", "good", "bad")
            parts.append(f"**{_text(block.text)}**" if strong else _text(block.text))
        elif isinstance(block, Figures):
            parts.append(" · ".join(f"{c.header} **{c.cells[0]}**" for c in block.columns))
        elif isinstance(block, Table):
            columns = [
                [_text(c.header.replace("\n", " ")), "--:" if c.kind == "number" else ":--"]
                + [cell if c.kind == "number" else _text(cell) for cell in c.cells]
                for c in block.columns
            ]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True)))
    return "\n\n".join(parts) + "\n"


def html(blocks: Iterable[Block]) -> str:
    def tag(name: str, text: str, attributes: str = "") -> str:
        return f"<{name}{attributes}>{escape(visible(text))}</{name}>"

    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(tag("h3", block.text))
        elif isinstance(block, Text):
            parts.append(tag("p", block.text, f' class="{block.tone}"'))
        elif isinstance(block, Figures):
            parts.append(tag("p", " · ".join(f"{c.header} {c.cells[0]}" for c in block.columns)))
        elif isinstance(block, Table):
            head = "".join(tag("th", column.header.replace("\n", " ")) for column in block.columns)
            kinds = ["td" if column.kind == "number" else "th" for column in block.columns]
            rows = zip(*(column.cells for column in block.columns), strict=True)
            body = "".join(f"<tr>{''.join(map(tag, kinds, row))}</tr>" for row in rows)
            parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
    return "\n".join(parts)


def to_html(result: Result) -> str:
    return html(page(result))


def to_markdown(result: Result) -> str:
    return markdown(page(result))
