"""Probes what the user named."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from logerr_cli.planning.columns import header_words
from logerr_cli.reading import files, remote
from logerr_cli.reading.formats import open_file, open_frame
from logerr_cli.reading.source import Source
from logerr_cli.reading.stack import Stack
from logerr_cli.reading.two_sheets import sheets_as_measures
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, listed
from logerr_cli.spec.results import Note
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import Inputs, Measure, View

_MOST_NOTES = 20  # on single files
Opener = Callable[[str, Source | None], Source]  # a path, and the file opened before it


def probe(data: Any, settings: Settings) -> Inputs:
    """`data` is a path, a list of paths, a frame, or a source that is open already."""
    sides = files.named_paths([s for s in (settings.truth, settings.lookup) if s is not None])
    if [*files.named_paths(data), *sides].count("-") > 1:
        raise UsageError("Standard input can be only one of the inputs.")
    passed_over: list[str] = []

    def opened(given: Any, opener: Opener, without: Iterable[str] = ()) -> list[Source]:
        sources: list[Source] = []
        for path in files.paths_of(given, without, passed_over):
            sources.append(opener(path, sources[-1] if sources else None))
        return sources or [given if isinstance(given, Source) else open_frame(given, settings)]

    words, forecasts = header_words(settings), settings.forecast or names.FORECAST
    main = opened(data, partial(open_file, settings, words, forecasts), sides)
    words = words.union(map(names.slug, main[0].columns)) - {""}
    truth = lookup = None
    if settings.truth is not None:
        truth = opened(settings.truth, partial(_open_truth, settings, words))
    elif both := sheets_as_measures(main, settings):
        main, truth = both
    if settings.lookup is not None:
        lookup = opened(settings.lookup, partial(_open_side, settings, words, ()))

    sources = [*main, *(truth or ()), *(lookup or ())]
    for number, source in enumerate(sources):
        source.number = number
    notes = [note for source in sources for note in source.notes][:_MOST_NOTES]
    for flag, sheet, own in (
        ("--sheet", settings.sheet, main),
        ("--truth-sheet", settings.truth_sheet, truth or main),
    ):
        if sheet and not any(source.sheet for source in own):
            notes.append(
                Note(
                    "unused_option",
                    f"{own[0].name} is not a workbook, so {flag} did not apply to it.",
                )
            )
    if passed_over:
        notes.append(
            Note("passed_over", f"Passed over: {listed(passed_over)}. Name a file to read it.")
        )
    views = _view(main), _view(truth) if truth else None, _view(lookup) if lookup else None
    return Inputs(*views, tuple(notes), tuple(files.named_paths(data)))


def _view(sources: list[Source]) -> View:
    files.label_paths(sources)
    sheets = dict.fromkeys(filter(None, (source.constants.get(names.SHEET) for source in sources)))
    return View(Stack(sources), measure=Measure(names.SHEET, tuple(sheets)) if sheets else None)


def _open_truth(
    settings: Settings, words: frozenset[str], path: str, previous: Source | None
) -> Source:
    return _open_side(
        settings, words, settings.actual or names.ACTUAL, path, previous, settings.truth_sheet
    )


def _open_side(
    settings: Settings,
    words: frozenset[str],
    measures: Sequence[str],
    path: str,
    previous: Source | None,
    sheet: str | None = None,
) -> Source:
    """--separator, --header-row and --sheet may be meant for the forecasts alone."""
    if settings.separator or settings.header_row or (settings.sheet and not sheet):
        with suppress(UsageError):
            source = open_file(
                replace(settings, sheet=sheet or settings.sheet), words, measures, path, previous
            )
            if path == "-" or words.intersection(map(names.slug, source.columns)):
                return source
    plain = replace(settings, separator=None, header_row=None, sheet=sheet)
    return open_file(plain, words, measures, path, previous)


def local_files(arguments: Iterable[str]) -> Iterator[str]:
    return (path for given in arguments if not remote.is_url(given) for path in files.expand(given))


def column_names(path: str) -> list[str]:
    """Those of the first file, for the shell to offer."""
    settings = Settings()
    return open_file(
        settings, header_words(settings), names.FORECAST, files.expand(path)[0], None
    ).columns
