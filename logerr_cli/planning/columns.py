"""Decides which column plays which part."""

from collections import Counter
from collections.abc import Iterable, Sequence

from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, listed, quoted
from logerr_cli.spec.query import Columns, Condition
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
    if settings.on and not inputs.truth:
        raise UsageError("--on pairs rows with a truth file.", "Name one with --truth FILE.")
    actuals, forecasts, not_models = _values(inputs, settings)
    on = join_keys(inputs, settings, {*actuals, *forecasts}) if inputs.truth else ()

    def one(given: str | None, usual: Sequence[str] = ()) -> str | None:
        if given is not None:
            return inputs.find(given)
        # The forecasts' own column comes first: the truth's is null where nothing matched.
        found = (c for view in inputs.views for c in names.conventional(usual, view.columns))
        return next((column for column in found if column not in (*actuals, *forecasts)), None)

    def several(given: Sequence[str]) -> tuple[str, ...]:
        output = {names.OUTPUT: names.OUTPUT} if len(actuals) > 1 else {}
        return tuple(dict.fromkeys([*output, *(output.get(n) or inputs.find(n) for n in given)]))

    cutoff = one(settings.cutoff, names.CUTOFF)
    dated = (key for key, _ in on if key != cutoff and inputs.data.kind(key) == "date")
    columns = Columns(
        actuals=actuals,
        forecasts=forecasts,
        model=one(settings.model),
        by=several(settings.by),
        sum_by=several(settings.sum_by) if settings.sum_by else (),
        time=one(settings.time, names.TIME) or next(dated, None),
        cutoff=cutoff,
        weight=one(settings.weight),
        on=on,
        not_models=not_models,
    )
    if columns.model and len(forecasts) > 1 and not columns.has_outputs:
        raise UsageError(
            "--model and several forecast columns would both define the models.",
            "Keep one -f, or group with --by in place of --model.",
        )
    return columns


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
            actuals = alike[:1] or _numbers(holder, _without_part(holder, settings))
        actuals = _only(actuals, holder, "actuals", "--actual")
    not_models = []
    if not forecasts:
        named_alike = [c for name in actuals for c in names.matches(name, data.columns)]
        free = [c for c in _without_part(data, settings) if c not in named_alike]
        forecasts = names.conventional(names.FORECAST, set(data.columns) - set(named_alike))
        if is_backtest and names.fold(actuals[0]) == "y" and not (settings.model and forecasts):
            models = {*_numbers(data, free), *forecasts}
            forecasts = [column for column in data.columns if column in models]
            not_models = sorted((c for c in free if c and c not in models), key=names.is_incidental)
        else:
            is_backtest = False
        if inputs.truth and not forecasts:
            forecasts = named_alike or _numbers(data, free)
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


def _without_part(view: View, settings: Settings) -> list[str]:
    """The columns that no option names, and whose name is not that of a key."""
    keys = (*names.TIME, *names.CUTOFF, *names.QUANTILE, names.SERIES, "id")
    taken = set(map(names.fold, named_by_options(settings)))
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


def shared(columns: Iterable[str], other: View, values: set[str]) -> list[tuple[str, str]]:
    """Columns that two tables have in common, by each one's spelling."""
    excluded = set(map(names.fold, values))
    theirs = {names.fold(column): column for column in other.columns}
    return [
        (column, theirs[folded])
        for column in columns
        if (folded := names.fold(column)) in theirs
        and not (folded in excluded or names.is_incidental(column))
    ]


def join_keys(inputs: Inputs, settings: Settings, values: set[str]) -> tuple[tuple[str, str], ...]:
    data, truth = inputs.data, inputs.truth
    assert truth
    pairs = []
    for text in settings.on:
        left, _, right = (text, "", "") if text in data.columns else text.partition("=")
        own = names.fold(left) if names.fold(left) in (names.FILE, names.FOLDER) else None
        pairs.append((own or data.find(left), truth.find(right or left)))
    if settings.weight:
        values = values | {settings.weight}
    if not pairs:  # columns of fractions on both sides are values too
        common = shared(data.columns, truth, values)
        pairs = [(a, b) for a, b in common if {data.kind(a), truth.kind(b)} != {"number"}] or common
    if pairs:
        return tuple(dict.fromkeys(pairs))
    raise UsageError(
        f"{data.name} and {truth.name} have no key column in common.",
        "Name the keys with --on KEY=TRUTH_KEY. Rows are never paired by position.",
    )
