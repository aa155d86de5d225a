"""The comparisons that `--where` and the rules of `check` share."""

import operator
import re
from collections.abc import Callable
from typing import Any

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}


def split_comparison(text: str) -> tuple[str, str, str] | None:
    """Name, operator and value."""
    parts = [part.strip() for part in re.split("(<=|>=|!=|==|=|<|>)", text, maxsplit=1)]
    # `=>` and `<>` are typos, not a comparison with a value that starts with `>`.
    if len(parts) < 3 or not parts[0] or parts[2].startswith(("<", ">", "=")):
        return None
    return parts[0], parts[1].replace("==", "="), parts[2]
