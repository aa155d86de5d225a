"""What the shell offers for an option's value."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

import typer

from logerr_cli.rendering.safety import visible
from logerr_cli.spec import names
from logerr_cli.spec.errors import LogerrError
from logerr_cli.spec.options import Option

Completer = Callable[[typer.Context, str], list[str]]


def completer(name: str, declared: Option) -> Completer | None:
    def offer(ctx: typer.Context, incomplete: str) -> list[str]:
        choices: Iterable[str] = declared.choices
        if name == "sort":
            from logerr_cli.spec.figures import FIGURES

            choices = [*FIGURES, "key"]
        elif not choices:
            choices = [
                *_columns(ctx),
                *(() if name in ("actual", "forecast", "on") else names.DERIVED),
            ]
        return [text for text in choices if text.startswith(incomplete) and text == visible(text)]

    return (
        offer if declared.choices or name in ("sort", "on") or declared.metavar == "COL" else None
    )


def _columns(context: typer.Context) -> list[str]:
    """From the first file of each input on the line so far."""
    from logerr_cli.commands.inputs import column_names

    given = [
        *(context.params.get("files") or context.args),
        *map(context.params.get, ("truth", "lookup")),
    ]
    columns = []
    for path in (os.path.expanduser(text) for text in given if text):
        if os.path.isfile(path) or os.path.isdir(path):
            with suppress(LogerrError):
                columns += column_names(path)
    return list(dict.fromkeys(filter(None, map(str.strip, columns))))
