"""Probes what the user named."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from logerr_cli.planning.columns import header_words
from logerr_cli.reading import files, remote
from logerr_cli.reading.source import Source
from logerr_cli.reading.stack import Stack
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, listed
from logerr_cli.spec.results import Note
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import Inputs, View

Opener = Callable[[str, Source | None], Source]  # a path, and the file opened before it


def probe(data: Any, settings: Settings) -> Inputs:
    """`data` is a path, a list of paths, a frame, or a source that is open already."""
    sides = files.named_paths(
        [side for side in (settings.truth, settings.lookup) if side is not None]
    )
    if [*files.named_paths(data), *sides].count("-") > 1:
        raise UsageError("Standard input can be only one of the inputs.")
    numbers, passed_over = count(), list[str]()

    def view(given: Any, opener: Opener, without: Iterable[str] = ()) -> View:
        sources: list[Source] = []
        for path in files.paths_of(given, without, passed_over):
            sources.append(opener(path, sources[-1] if sources else None))
        sources = sources or [
            given if isinstance(given, Source) else files.open_frame(given, settings)
        ]
        files.label_paths(sources)
        for source in sources:
            source.number = next(numbers)
        return View(Stack(sources))

    words = header_words(settings)
    main = view(data, partial(files.open_file, settings, words), sides)
    open_side = partial(_open_side, settings, words.union(map(names.slug, main.columns)) - {""})
    truth, lookup = (
        None if given is None else view(given, open_side)
        for given in (settings.truth, settings.lookup)
    )
    notes = []
    if settings.sheet and not any(getattr(file, "sheet", None) for file in main.table.files):
        message = f"{main.name} is not a workbook, so --sheet did not apply to it."
        notes.append(Note("unused_option", message))
    if passed_over:
        notes.append(
            Note("passed_over", f"Passed over: {listed(passed_over)}. Name a file to read it.")
        )
    return Inputs(main, truth, lookup, tuple(notes), len(files.named_paths(data)))


def _open_side(
    settings: Settings, words: frozenset[str], path: str, previous: Source | None
) -> Source:
    """--separator, --header-row and --sheet may be meant for the forecasts alone."""
    if settings.separator or settings.header_row or settings.sheet:
        with suppress(UsageError):
            source = files.open_file(settings, words, path, previous)
            if path == "-" or words.intersection(map(names.slug, source.columns)):
                return source
    plain = replace(settings, separator=None, header_row=None, sheet=None)
    return files.open_file(plain, words, path, previous)


def local_files(arguments: Iterable[str]) -> Iterator[str]:
    return (path for given in arguments if not remote.is_url(given) for path in files.expand(given))


def column_names(path: str) -> list[str]:
    """Those of the first file, for the shell to offer."""
    settings = Settings()
    return files.open_file(settings, header_words(settings), files.expand(path)[0], None).columns
