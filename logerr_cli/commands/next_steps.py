"""The command that answers the next question, on the same input."""

import os
from collections.abc import Iterator, Sequence

from logerr_cli.planning.decide import is_about_time
from logerr_cli.spec import names
from logerr_cli.spec.errors import redact
from logerr_cli.spec.options import flag_of
from logerr_cli.spec.query import Query
from logerr_cli.spec.settings import Settings


def changes(query: Query) -> list[str] | None:
    """Without groups of the user's own, it suggests the column that tells most series apart."""
    data, columns = query.inputs.data, query.columns
    labels = [c for c in data.columns[:30] if c and c != columns.model and data.kind(c) == "text"]
    finest = sorted(labels, key=lambda column: -len(set(data.sample(column))))
    usual = names.conventional([names.SERIES], data.columns) or finest
    by = (
        columns.by or [c for c in usual if not is_about_time(columns, c) and not columns.sum_by][:1]
    )
    words = _command("changes", query) if query.time else None
    window = str(getattr(query.settings, "window", ""))
    return words and [*words, "--window", window, *_repeated("--by", by)]


def history(query: Query, group: Sequence[str | None]) -> list[str] | None:
    words = _command("history", query)
    conditions = [
        f"{column}={label or ''}" for column, label in zip(query.columns.by, group, strict=True)
    ]
    is_known = names.OUTPUT not in query.columns.by
    return [*words, *_repeated("--where", conditions)] if words and is_known else None


def _command(name: str, query: Query) -> list[str] | None:
    """None where the input cannot be named again, as a pipe or a frame cannot."""
    arguments, words = query.inputs.arguments, list[str]()
    for option, declared in Settings.declared().items():
        value = getattr(query.settings, option)
        if not isinstance(value, str | os.PathLike | tuple | int | float | None):
            return None
        if value != declared.default and option not in ("by", "config"):
            words += _flags(flag_of(option), value)
    if query.settings.config and os.path.basename(query.settings.config) not in (
        "logerr.toml",
        "pyproject.toml",
    ):
        words += ["--config", os.fspath(query.settings.config)]
    if not arguments or "-" in (*arguments, query.settings.truth):
        return None
    return ["logerr", name, *map(redact, [*arguments, *words])]


def _flags(flag: str, value: object) -> Iterator[str]:
    if value is True:
        yield flag
    elif isinstance(value, tuple):
        yield from _repeated(flag, value)
    else:
        yield from (
            flag,
            f"{value:g}"
            if isinstance(value, float) and float(f"{value:g}") == value
            else str(value),
        )


def _repeated(flag: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]
