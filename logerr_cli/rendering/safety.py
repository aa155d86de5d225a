"""Keeps users' text from acting on a terminal or a CI log. Importable without Polars."""

import re

# Controls, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_COMMAND = re.compile(r"^(\s*:)(?=:)|(##)(?=(?:vso)?\[)")


def visible(text: str) -> str:
    """With control characters spelled out."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def inert(line: str) -> str:
    """CI runners obey a line that starts with `::`, or holds `##[`."""
    return _COMMAND.sub(r"\1\2\\", line)
