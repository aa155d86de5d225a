"""Opens what the user named."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from logerr_cli import names
from logerr_cli.batches.ledger import Ledger
from logerr_cli.errors import UsageError, listed
from logerr_cli.preparing.columns import Inputs, header_words
from logerr_cli.preparing.wide import unpivot
from logerr_cli.reading import files
from logerr_cli.reading.source import Source
from logerr_cli.reading.stack import Stack
from logerr_cli.settings import Settings


@dataclass(frozen=True)
class Opened:
    inputs: Inputs
    settings: Settings  # as they apply to the inputs, after any reshaping
    stacks: list[Stack]  # the data first
    ledger: Ledger

    @property
    def is_many_files(self) -> bool:
        return len(self.stacks[0].sources) > 1


def open_inputs(data: Any, settings: Settings, live: Source | None = None) -> Opened:
    ledger, words = Ledger([]), header_words(settings)
    sides = [
        os.fspath(p) for p in (settings.truth, settings.lookup) if isinstance(p, str | os.PathLike)
    ]
    passed_over: list[str] = []
    paths = None if live else files.paths_of(data, sides, passed_over)
    if [*(paths or ()), *sides].count("-") > 1:
        raise UsageError("Standard input can be only one of the inputs.")
    if paths:
        sources = files.open_all(paths, partial(files.open_file, settings=settings, words=words))
    else:
        sources = [live or files.open_frame(data, settings)]
    stacks = [Stack(sources, ledger.places)]
    if settings.sheet and not any(getattr(source, "sheet", None) for source in sources):
        ledger.note(
            "unused_option", f"{stacks[0].name} is not a workbook, so --sheet did not apply to it."
        )
    words |= set(map(names.slug, stacks[0].columns)) - {""}

    def side(given: Any) -> Stack | None:
        if given is None:
            return None
        paths = files.paths_of(given, (), passed_over)
        opener = partial(_open_side, settings=settings, words=words)
        sources = files.open_all(paths, opener) if paths else [files.open_frame(given, settings)]
        stacks.append(Stack(sources, ledger.places))
        return stacks[-1]

    inputs = Inputs(stacks[0], side(settings.truth), side(settings.lookup))
    if passed_over:
        ledger.note("passed_over", f"Passed over: {listed(passed_over)}. Name a file to read it.")
    if settings.wide:
        inputs, settings = unpivot(inputs, settings, ledger)
    return Opened(inputs, settings, stacks, ledger)


def _open_side(path: str, settings: Settings, words: frozenset[str]) -> Source:
    """--separator, --header-row and --sheet may be meant for the forecasts alone."""
    if settings.separator or settings.header_row or settings.sheet:
        with suppress(UsageError):
            source = files.open_file(path, settings, words)
            if path == "-" or words.intersection(map(names.slug, source.columns)):
                return source
    return files.open_file(
        path, replace(settings, separator=None, header_row=None, sheet=None), words
    )
