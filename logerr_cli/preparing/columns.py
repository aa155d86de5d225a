"""Decides which column plays which part."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from logerr_cli import names
from logerr_cli.batches.schema import NUMERIC, Input
from logerr_cli.errors import DataError, UsageError, listed, quoted, suggest
from logerr_cli.preparing.filters import Condition
from logerr_cli.settings import Settings


@dataclass(frozen=True)
class Inputs:
    data: Input
    truth: Input | None = None
    lookup: Input | None = None

    @property
    def columns(self) -> list[str]:
        tables = (table for table in (self.data, self.truth, self.lookup) if table)
        return list(dict.fromkeys(column for table in tables for column in table.columns))

    def find(self, name: str) -> str:
        """A column of any input, or a derived one."""
        for table in (self.data, self.truth, self.lookup):
            if table and names.matches(name, table.columns):
                return find(name, table)
        if names.fold(name) in names.DERIVED:
            return names.fold(name)
        known = [*self.columns, *(names.DERIVED if name.startswith(":") else ())]
        raise _unknown(name, self.data, known)


@dataclass(frozen=True)
class Columns:
    """The parts, by the names in the files."""

    actuals: tuple[str, ...]
    forecasts: tuple[str, ...]
    model: str | None
    by: tuple[str, ...]
    sum_by: tuple[str, ...]
    time: str | None
    cutoff: str | None
    weight: str | None
    on: tuple[tuple[str, str], ...]
    not_models: tuple[str, ...] = ()  # a backtest's columns without a part

    @property
    def has_outputs(self) -> bool:
        return len(self.actuals) > 1

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Each forecast with its actual, by position."""
        return [(i if self.has_outputs else 0, i) for i in range(len(self.forecasts))]


def find(name: str, table: Input) -> str:
    found = names.matches(name, table.columns)
    if not found or not name.strip():
        raise _unknown(name, table, table.columns)
    if len(found) > 1:
        raise DataError(
            f"{table.name} has {len(found)} columns named like that: {listed(map(quoted, found))}.",
            "Type one exactly.",
        )
    return found[0]


def _unknown(name: str, table: Input, known: Iterable[str]) -> UsageError:
    hint = suggest(name, filter(None, known), "columns")
    return UsageError(f"{table.name} has no column {quoted(name)}.", hint)


def named_by_options(settings: Settings) -> list[str]:
    """Columns that options give a part other than actual or forecast."""
    given = [settings.model, settings.time, settings.cutoff, settings.weight]
    given += [*settings.by, *settings.sum_by, *getattr(settings, "id", ())]
    given += [side for pair in settings.on for side in pair.split("=")]
    return [name for name in given if name]


def header_words(settings: Settings) -> frozenset[str]:
    """What a header row may hold, to tell it from a title."""
    words = [*named_by_options(settings), *settings.actual, *settings.forecast]
    words += [Condition.parse(text).column for text in settings.where]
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
        others = [c for c in inputs.columns if c not in (*actuals, *forecasts)]
        # The forecasts' own column comes first: the truth's is null where nothing matched.
        own = names.conventional(usual, [c for c in others if c in inputs.data.columns])
        return next(iter(own or names.conventional(usual, others)), None)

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
    data, holder = inputs.data, inputs.truth or inputs.data
    actuals = [find(name, holder) for name in settings.actual]
    forecasts = [find(name, data) for name in settings.forecast]
    taken = {names.fold(name) for name in named_by_options(settings)}

    not_models = []

    def spare(table: Input, used: Sequence[str]) -> list[str]:
        """Number columns without a part."""
        return [
            c for c in idle(table, used) if not names.is_incidental(c) and table.kind(c) in NUMERIC
        ]

    def idle(table: Input, used: Sequence[str]) -> list[str]:
        keys = (*names.TIME, *names.CUTOFF, *names.QUANTILE, names.SERIES, "id")
        filtered = {names.fold(Condition.parse(text).column) for text in settings.where}
        return [
            column
            for column in table.columns
            if not (column in used or names.fold(column) in taken | filtered)
            and names.slug(column) not in keys
        ]

    backtest = len(names.conventional((names.SERIES, "ds"), data.columns)) == 2
    if not actuals:
        free = [c for c in holder.columns if inputs.truth or c not in forecasts]
        actuals = names.conventional(["y"], free) if backtest else []
        actuals = actuals or names.conventional(names.ACTUAL, free)
        if inputs.truth and not actuals:
            alike = [c for name in forecasts for c in names.matches(name, free)]
            actuals = alike[:1] or spare(holder, ())
        actuals = _only(actuals, holder, "actuals", "--actual")
    if not forecasts:
        own = [c for name in actuals for c in names.matches(name, data.columns)]
        free = [c for c in data.columns if c not in own]
        forecasts = names.conventional(names.FORECAST, free)
        if backtest and names.fold(actuals[0]) == "y" and not (settings.model and forecasts):
            numeric = spare(data, own)
            forecasts = [c for c in free if c in numeric or c in forecasts] or forecasts
            not_models = sorted(
                filter(None, idle(data, [*own, *forecasts])), key=names.is_incidental
            )
            for column in not_models:
                if not names.is_incidental(column) and data.kind(column) == "text":
                    _refuse_broken_model(data, column)
        else:
            backtest = False
        if inputs.truth and not forecasts:
            forecasts = own or spare(data, ())
        if not (backtest and forecasts):
            forecasts = _only(forecasts, data, "forecasts", "--forecast")
    if len(actuals) > 1 and len(actuals) != len(forecasts):
        raise UsageError(
            f"There are {len(actuals)} actual columns and {len(forecasts)} for forecasts.",
            "For several outputs, give -a and -f in pairs.",
        )
    used = [*forecasts, *actuals] if not inputs.truth else forecasts
    for group in (used, actuals):
        if twice := [column for column in group if group.count(column) > 1]:
            raise UsageError(
                f"Column {quoted(twice[0])} is named twice by --actual and --forecast."
            )
    return tuple(actuals), tuple(forecasts), tuple(not_models)


def _refuse_broken_model(data: Input, column: str) -> None:
    """A model that failed on the first series, or on all, must not pass for a column of labels."""
    if found := data.first_match(column, names.NUMBER_OR_FAILURE):
        raise DataError(
            f"{data.name}: column {quoted(column)} has text, but {quoted(found)} fits a model.",
            "Correct its text or declare it missing with --na TEXT, or name the models with -f.",
        )


def _only(candidates: list[str], table: Input, what: str, flag: str) -> list[str]:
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


def shared(columns: Iterable[str], other: Input, values: set[str]) -> list[tuple[str, str]]:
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
        pairs.append((own or find(left, data), find(right or left, truth)))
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
