"""Pages as Markdown, and as HTML for a notebook or the report."""

import re
from collections.abc import Iterable
from html import escape

from logerr_cli.rendering.page import Block, Heading, Table, Text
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
        elif isinstance(block, Table):
            labels = block.labels
            rows = [
                [_text(header.replace("\n", " ")) for header in block.headers],
                [":--"] * labels + ["--:"] * (len(block.headers) - labels),
                *([*map(_text, row[:labels]), *row[labels:]] for row in block.rows),
            ]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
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
        elif isinstance(block, Table):
            head = "".join(
                tag("th", header.replace("\n", " "), ' class="label"' * (i < block.labels))
                for i, header in enumerate(block.headers)
            )
            kinds = ["th" if i < block.labels else "td" for i in range(len(block.headers))]
            body = "".join(f"<tr>{''.join(map(tag, kinds, row))}</tr>" for row in block.rows)
            parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
    return "\n".join(parts)


def to_html(result: Result) -> str:
    return html(page(result))


def to_markdown(result: Result) -> str:
    return markdown(page(result))
