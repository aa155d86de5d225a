"""The package's exceptions, and wording that their messages share."""

import re
from collections.abc import Iterable


class LogerrError(Exception):
    """A problem that the user can fix; `hint` says how."""

    exit_code = 4

    def __init__(self, problem: str, hint: str = "") -> None:
        self.problem, self.hint = redact(problem), redact(hint)
        super().__init__(self.problem, self.hint)

    def __str__(self) -> str:
        return f"{self.problem}\n{self.hint}".strip()


class UsageError(LogerrError, ValueError):
    """A bad option, config, baseline, path or column name."""

    exit_code = 2


class DataError(LogerrError, ValueError):
    """Data that cannot be scored, or none."""

    exit_code = 3


class TotalsSuspected(Exception):
    """A large file ends in what may be a total, so the run starts over with a search for them."""


def redact(text: str) -> str:
    """Drops the user, password and query of every URL: any of them may be a credential.

    An `@` further on is part of the path, unless a colon before it shows a password with a slash.
    """
    user = r"(?:[^\s/]*@|[^\s/:]*:(?!\d+/)\S*@)?"
    return re.sub(rf"://{user}([^\s?]*)(?:\?\S*[^\s:,.)])?", r"://\1", text)


def quoted(value: object) -> str:
    text = str(value)
    return f"'{text}'" if len(text) <= 80 else f"'{text[:77]}...'"


def listed(items: Iterable[object], most: int = 12, total: int = 0) -> str:
    """`total` is how many there are, where `items` are only the first."""
    names = [str(item)[:120] for item in items]
    more = max(total, len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggest(name: str, known: Iterable[str], kind: str) -> str:
    """A hint with the names nearest to a mistyped one, or else the names to choose from."""
    from difflib import get_close_matches

    folded = {option.casefold(): option for option in known}
    if near := get_close_matches(name.casefold()[:200], folded):
        return f"Did you mean {' or '.join(quoted(folded[n]) for n in near)}?"
    return f"The {kind} are: {listed(folded.values(), 30)}."


def missing_extra(feature: str, extra: str) -> UsageError:
    return UsageError(
        f"{feature} needs the libraries of the extra '{extra}'.",
        f'In your clone of logerr, run: pip install ".[{extra}]"',
    )
