"""A workbook whose sheets are named for their measures, such as Actual and Forecast."""

from collections.abc import Sequence

from logerr_cli.reading.source import Source
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, quoted
from logerr_cli.spec.settings import Settings


def sheets_as_measures(
    books: list[Source], settings: Settings
) -> tuple[list[Source], list[Source]] | None:
    """The sheets of forecasts and those of actuals; None unless every workbook has both."""
    forecasts, actuals = [], []
    for chosen in books:
        ours, theirs = [chosen], chosen.sheets
        if settings.truth_sheet is None:
            ours = _named(chosen, settings.forecast or names.FORECAST)
            theirs = _named(chosen, settings.actual or names.ACTUAL)
            if chosen not in ours or _has_both_columns(chosen, settings):
                return None
            if len(theirs) > 1 or (len(ours) > 1 and not settings.forecast):
                problem = f"{chosen.name} has several sheets with a usual name for one measure."
                raise UsageError(problem, "Name the sheets with -a and -f.")
            for name in settings.forecast:
                if not _named(chosen, [name]):
                    raise UsageError(f"{chosen.name} has no sheet {quoted(name)}.")
        if not theirs or set(ours) & set(theirs):
            return None
        forecasts += ours
        actuals += theirs
    spelled: dict[str, str] = {}
    for source in (*forecasts, *actuals):
        sheet = str(source.sheet)
        source.constants[names.SHEET] = spelled.setdefault(names.slug(sheet), sheet)
    return forecasts, actuals


def _named(chosen: Source, words: Sequence[str]) -> list[Source]:
    slugs = map(names.slug, words)
    return [
        sheet for slug in slugs for sheet in chosen.sheets if names.slug(str(sheet.sheet)) == slug
    ]


def _has_both_columns(sheet: Source, settings: Settings) -> bool:
    wanted = (settings.actual or names.ACTUAL, settings.forecast or names.FORECAST)
    return all(names.conventional(map(names.slug, words), sheet.columns) for words in wanted)
