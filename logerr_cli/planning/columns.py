"""Decides which column plays which part."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from logerr_cli.planning.editions import with_editions
from logerr_cli.planning.pairing import find_pairing
from logerr_cli.spec import names
from logerr_cli.spec.cells import are_month_names, given, month_number
from logerr_cli.spec.errors import UsageError, listed, quoted
from logerr_cli.spec.query import Columns, Condition, Pairing
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import NUMERIC, Inputs, View


def named_by_options(settings: Settings) -> list[str]:
    """Columns that options give a part other than actual or forecast."""
    given = [settings.model, settings.time, settings.cutoff, settings.weight]
    given += [*settings.by, *settings.sum_by, *getattr(settings, "id", ())]
    given += [side for pair in settings.on for side in pair.split("=")]
    given += [Condition.parse(text).column for text in settings.where]
    return [name for name in given if name]


def header_words(settings: Settings) -> frozenset[str]:
    """What a header row may hold, to tell it from a title."""
    words = [*named_by_options(settings), *settings.actual, *settings.forecast]
    words += [*names.ACTUAL, *names.FORECAST, *names.TIME, *names.CUTOFF, names.SERIES, "id"]
    return frozenset(map(names.slug, words))


def resolve(inputs: Inputs, settings: Settings) -> Columns:
    for flag, is_used in (("--on", settings.on), ("--sum-truth", settings.sum_truth)):
        if is_used and not inputs.truth:
            raise UsageError(f"{flag} is for a truth file.", "Name one with --truth FILE.")
    actuals, forecasts, not_models = _values(inputs, settings)
    values, pairing = {*actuals, *forecasts}, Pairing()
    if inputs.truth:
        ours, theirs = (_time_of(view, settings, values) for view in (inputs.data, inputs.truth))
        times = (ours, theirs) if ours and theirs else None
        not_keys = values | {settings.weight or "", names.SHEET}
        not_keys |= {view.measure.column for view in inputs.views if view.measure}
        pairing = find_pairing(inputs.data, inputs.truth, settings, not_keys, times)

    def one(given: str | None, usual: Callable[[View], list[str]] | None = None) -> str | None:
        if given is not None:
            return inputs.find(given)
        # The forecasts' own column comes first: the truth's is null where nothing matched.
        found = (column for view in inputs.views for column in (usual(view) if usual else ()))
        return next((column for column in found if column not in values), None)

    def several(given: Sequence[str]) -> tuple[str, ...]:
        output = {names.OUTPUT: names.OUTPUT} if len(actuals) > 1 else {}
        return tuple(dict.fromkeys([*output, *(output.get(n) or inputs.find(n) for n in given)]))

    cutoff = one(settings.cutoff, _cutoffs_among)
    if not settings.cutoff and names.matches(settings.time or "", filter(None, [cutoff])):
        cutoff = None
    dated = (key for key, _ in pairing.keys if key != cutoff and inputs.data.kind(key) == "date")
    columns = Columns(
        actuals=actuals,
        forecasts=forecasts,
        model=one(settings.model),
        by=several(settings.by),
        sum_by=_with_years(inputs, several(settings.sum_by)) if settings.sum_by else (),
        time=one(settings.time, times_among) or next(dated, None),
        cutoff=cutoff,
        weight=one(settings.weight),
        pairing=pairing,
        apart=(),
        not_models=not_models,
    )
    if columns.model and len(forecasts) > 1 and not columns.has_outputs:
        raise UsageError(
            "--model and several forecast columns would both define the models.",
            "Keep one -f, or group with --by in place of --model.",
        )
    return with_editions(inputs, settings, columns)


def _with_years(inputs: Inputs, keys: tuple[str, ...]) -> tuple[str, ...]:
    """A period's number or name is a key only together with its year."""
    data = inputs.data
    periods = (c for c in keys if names.is_calendar(c) and data.spelling(c))
    if any(data.kind(column) == "date" for column in times_among(data)):
        # Beside a date, the year is the date's, and would cut the week of New Year in two.
        periods = (column for column in periods if not names.is_about_weeks(column))
    if not any(_lack_their_year(given(data.sample(column))) for column in periods):
        return keys
    return tuple(dict.fromkeys([*keys, *filter(names.is_year, data.columns)]))


def _lack_their_year(periods: Sequence[str]) -> bool:
    """As `7`, `P07` and `July` do."""
    texts = {text.strip().lower() for text in periods}
    return all(re.fullmatch(r"[a-z]{0,6} ?0?\d\d?", t) or month_number(t) for t in texts)


def times_among(view: View) -> list[str]:
    """The columns that are the time without being named so by --time, the likeliest first."""
    if view.melt and view.melt.name == names.STEP:
        return [names.STEP]
    loose = [
        *names.matches(names.INDEX, view.columns),
        *names.conventional(names.LOOSE_TIME, view.columns),
    ]
    found = [column for column in loose if view.kind(column) == "date"]
    # A number is no time if it starts again, as a day's does beside a month or a year.
    parts = names.conventional((*names.LOOSE_TIME, "quarter"), view.columns)
    if names.conventional(["day"], parts):
        parts += filter(names.is_year, view.columns)
    if len(parts) == 1 and parts[0] in loose and view.kind(parts[0]) in ("integer", "digits"):
        found += [] if _comes_round(view, parts[0]) else parts
    elif parts == names.conventional(["month"], loose) and any(map(names.is_year, view.columns)):
        found += [column for column in parts if are_month_names(given(view.sample(column)))]
    named = names.conventional(names.TIME, view.columns)
    # A `date=` folder more often says when its files were written, if they have dates too.
    in_paths = view.table.files[0].constants
    has_own = any(c not in in_paths and view.kind(c) == "date" for c in named)
    return [*sorted(named, key=lambda column: has_own and column in in_paths), *found]


def _comes_round(view: View, time: str) -> bool:
    """Whether, in the first rows, a series returns to a number that it had left."""
    place = view.columns.index(time)
    labels = view.columns[:place] + [
        column
        for column in view.columns[place + 1 : 50]
        if view.kind(column) in ("text", "date")
        or any(test(column) for test in (names.is_code, names.is_lead, names.is_edition))
    ]
    series: dict[tuple[str, ...], list[str]] = {}
    samples = (view.sample(column) for column in labels if not view.is_incidental(column))
    labelled = (cells for cells in samples if len(set(cells)) < len(cells))  # not a row's own id
    for number, *key in zip(view.sample(time), *labelled, strict=False):
        series.setdefault(tuple(key), []).append(number)
    return any(len(list(groupby(numbers))) > len(set(numbers)) for numbers in series.values())


def _cutoffs_among(view: View) -> list[str]:
    snapshots = names.conventional(names.SNAPSHOT, view.columns)
    return [
        *names.conventional(names.CUTOFF, view.columns),
        *(c for c in snapshots if view.kind(c) == "date"),
    ]


def _time_of(view: View, settings: Settings, values: set[str]) -> str | None:
    """The column by which one side of a join is dated."""
    found = [*names.matches(settings.time or "", filter(None, view.columns)), *times_among(view)]
    if not found and (view.melt or any(names.fold(key) in names.PERIODS for key in settings.on)):
        others = {settings.cutoff, *_cutoffs_among(view), *filter(names.is_edition, view.columns)}
        dates = [c for c in view.columns[:50] if c not in others and view.kind(c) == "date"]
        found = dates if len(dates) == 1 else []
    return next((column for column in found if column not in values), None)


def _values(inputs: Inputs, settings: Settings) -> tuple[tuple[str, ...], ...]:
    """The actuals, the forecasts, and a backtest's columns that are neither."""
    data, holder = inputs.data, inputs.truth or inputs.data
    actuals = list(map(holder.find, settings.actual))
    forecasts = list(map(data.find, settings.forecast))
    is_backtest = len(names.conventional((names.SERIES, "ds"), data.columns)) == 2
    if not actuals:
        free = [c for c in holder.columns if inputs.truth or c not in forecasts]
        actuals = names.conventional(["y"], free) if is_backtest else []
        actuals = actuals or names.conventional(names.ACTUAL, free)
        if inputs.truth and not actuals:
            alike = [c for name in forecasts for c in names.matches(name, free)]
            actuals = alike[:1] or free_numbers(holder, settings)
        actuals = _only(actuals, holder, "actuals", "--actual")
    not_models = []
    if not forecasts:
        named_alike = [c for name in actuals for c in names.matches(name, data.columns)]
        free = [c for c in _without_part(data, settings) if c not in named_alike]
        forecasts = names.conventional(names.FORECAST, set(data.columns) - set(named_alike))
        if is_backtest and names.fold(actuals[0]) == "y" and not (settings.model and forecasts):
            models = {*filter(_may_be_model, _numbers(data, free)), *forecasts}
            forecasts = [column for column in data.columns if column in models]
            not_models = sorted((c for c in free if c and c not in models), key=names.is_incidental)
        else:
            is_backtest = False
        if inputs.truth and not forecasts:
            numbers = _numbers(data, free)
            # A file that kept its actuals beside its forecasts must not be scored against itself.
            rivals = [c for c in numbers if not (inputs.truth.spelling(c) or _may_be_label(c))]
            rivals = [column for column in rivals if not names.is_residual(column)]
            if not names.conventional(names.ACTUAL, named_alike):
                rivals = list(filter(names.may_be_forecast, rivals))
            forecasts = [*named_alike, *rivals] if named_alike else numbers
        if not (is_backtest and forecasts):
            forecasts = _only(forecasts, data, "forecasts", "--forecast")
    if len(actuals) > 1 and len(actuals) != len(forecasts):
        raise UsageError(
            f"There are {len(actuals)} actual columns and {len(forecasts)} for forecasts.",
            "For several outputs, give -a and -f in pairs.",
        )
    for used in (forecasts, actuals) if inputs.truth else ([*forecasts, *actuals],):
        for column, times in Counter(used).items():
            if times > 1:
                raise UsageError(f"Column {quoted(column)} is named twice by -a and -f.")
    return tuple(actuals), tuple(forecasts), tuple(not_models)


def _may_be_model(column: str) -> bool:
    is_quantile_or_place = re.fullmatch(r".*(_ql[\d.]+|-q-\d+|-loc|-scale)|level_\d|h", column)
    counts_runs = names.slug(column) in (*names.RUN, *names.SAMPLE, "seed", "trial")
    return not (is_quantile_or_place or counts_runs or names.is_lead(column))


def _may_be_label(column: str) -> bool:
    tests = (names.is_code, names.is_series, names.is_edition, names.is_year, names.is_about_dates)
    return not _may_be_model(column) or any(test(column) for test in tests)


def free_numbers(view: View, settings: Settings) -> list[str]:
    return _numbers(view, _without_part(view, settings))


def _without_part(view: View, settings: Settings) -> list[str]:
    """The columns that no option names, and whose name is not that of a key."""
    keys = (*names.TIME, *names.CUTOFF, *names.QUANTILE, names.SERIES, "id")
    taken = set(map(names.fold, [*named_by_options(settings), *times_among(view)]))
    return [c for c in view.columns if names.fold(c) not in taken and names.slug(c) not in keys]


def _numbers(view: View, columns: Iterable[str]) -> list[str]:
    return [c for c in columns if not names.is_incidental(c) and view.kind(c) in NUMERIC]


def _only(candidates: list[str], table: View, what: str, flag: str) -> list[str]:
    if len(candidates) == 1:
        return candidates
    if candidates:
        problem = f"{table.name} has several columns that could hold the {what}"
        raise UsageError(f"{problem}: {listed(candidates)}.", f"Choose with {flag} COL.")
    known = listed(filter(None, table.columns), 30)
    raise UsageError(
        f"{table.name} has no column with a usual name for {what}.",
        f"Name it with {flag} COL. The columns are: {known}.",
    )
