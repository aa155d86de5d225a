"""Refuses a query whose columns, as they were given their parts, would give a wrong figure."""

from itertools import pairwise

from logerr_cli.planning.labels import Labels
from logerr_cli.spec import limits, names
from logerr_cli.spec.errors import DataError, UsageError, listed, quoted
from logerr_cli.spec.query import Query
from logerr_cli.spec.tables import FRACTIONAL, View

_MOST_SERIES = 1_000_000


def refuse_doubts(query: Query) -> None:
    columns, data, truth = query.columns, query.inputs.data, query.inputs.truth
    pairing = columns.pairing
    for name in query.settings.fill_down:
        query.inputs.find(name)
    if data.melt and columns.weight == data.melt.name is not None:
        raise UsageError(f"--weight needs numbers, but {quoted(columns.weight)} holds the headers.")
    _refuse_empty_files(query)
    if truth is None:
        return
    if data.measure == truth.measure and all(ours == theirs for ours, theirs in pairing.keys):
        _refuse_same_cells(
            data, _cells(data, columns.forecasts), truth, _cells(truth, columns.actuals)
        )
    if query.settings.sum_truth and pairing.were_found and pairing.times and not pairing.dated_key:
        ours, theirs = pairing.times
        raise DataError(
            f"--sum-truth would add up all times of {truth.name}: {quoted(theirs)} is not a key.",
            f"Add --on :month or the like, or name the keys, with --on '{ours}={theirs}' for exact "
            "times.",
        )
    if pairing.period and not pairing.were_found:
        _refuse_summed_rivals(query)
        if query.settings.is_gate and not (query.conditions or data.melt or truth.melt):
            _refuse_unforecast_series(query, truth)
    if query.sums_truth:
        _refuse_copied_lines(query, truth)
    if query.settings.missing == "zero":
        _refuse_one_sided_conditions(query, truth)
    for ours, _ in pairing.keys if data.table is truth.table else ():
        if is_outline(query, data, ours):
            problem = f"{data.name}, column {quoted(ours)} is blank below each label."
            raise DataError(problem, f"Repeat the labels with --fill-down {quoted(ours)}.")


def _refuse_empty_files(query: Query) -> None:
    """A file that is a model, or that a gate judges by name. A folder's part may be empty."""
    columns, is_gate = query.columns, query.settings.is_gate
    apart = {columns.model, *(columns.by if is_gate else ())}
    named = set(query.inputs.arguments if is_gate else ())
    for file in query.inputs.data.table.files:
        if (apart & {names.FILE, names.FOLDER} or file.name in named) and file.is_empty:
            raise DataError(f"{file.name} has no rows.", "Leave it out, or write it again.")


def _refuse_unforecast_series(query: Query, truth: View) -> None:
    """A sum across items would hide that one of them has no forecast."""
    data = query.inputs.data
    unused = (c for c in query.columns.pairing.unused if names.slug(c) not in ("id", "key"))
    for column in filter(names.is_series, unused):
        ours, theirs = (v.table.labels(v.find(column), _MOST_SERIES) for v in (data, truth))
        if ours and theirs and (lacking := sorted(set(theirs) - set(ours))):
            raise DataError(
                f"{data.name} has no forecast for the {column} {listed(lacking, 5)}.",
                f"Pair on it too, with --on {quoted(column)}, and add up with --sum-by.",
            )


def _refuse_summed_rivals(query: Query) -> None:
    """Named keys add up the forecasts across all other columns."""
    columns, data = query.columns, query.inputs.data
    placed = {columns.model, *columns.by, *columns.apart, *dict(columns.pairing.keys)}
    placed.update(condition.column for condition in query.conditions)
    labels = [
        c for c in data.columns[:20] if c and not data.is_made(c) and c not in columns.forecasts
    ]
    labels = [
        column
        for column in labels
        if data.kind(column) not in FRACTIONAL and data.can_be_read(column)
    ]
    for column in (c for c in labels if names.may_name_rivals(c) and c not in placed):
        if Labels(data.table, labels).differs(column, [c for c in labels if c != column]):
            raise DataError(
                f"{data.name}: the forecasts of each {quoted(column)} would be added up.",
                f"Score each with --model {quoted(column)}, or list those to add with --where.",
            )


def _refuse_copied_lines(query: Query, truth: View) -> None:
    """Two sales lines may be alike, but not a whole run of them, as where exports overlap."""
    table, times = truth.table, query.columns.pairing.times
    actual = truth.melt.sources[0] if truth.melt else query.columns.actuals[0]
    if twins := table.twins(actual):
        problem = f"{twins[0].name} and {twins[1].name} begin with the same rows"
        raise DataError(f"{problem}, which would be added up twice.", "Leave one of them out.")
    if truth.melt or not times or table.rows > limits.ROWS_READ_AHEAD:
        return
    time = times[1]
    others = [column for column in table.columns[:20] if truth.can_be_read(column)]
    if Labels(table, [time, actual, *filter(None, others)]).repeats_a_run(time, actual):
        raise DataError(
            f"{truth.name}: a run of rows comes twice, and would be added up twice.",
            "Remove the copy, as where two exports overlap.",
        )


def _refuse_one_sided_conditions(query: Query, truth: View) -> None:
    """The items that such a condition leaves out would come back with a forecast of 0."""
    columns, data = query.columns, query.inputs.data
    usual = (*names.MODEL, *names.QUANTILE, *names.OUTPUT_TYPE, *names.RUN, "target")
    of_forecasts = {columns.model, *columns.apart, *names.conventional(usual, data.columns)}
    keys = {key for pair in columns.pairing.keys for key in pair}
    of_actuals = {
        *keys,
        *names.conventional((*usual, *names.VERSION), truth.columns),
    }
    for column in (condition.column for condition in query.conditions):
        is_ours, is_theirs = bool(data.spelling(column)), bool(truth.spelling(column))
        if is_ours and not is_theirs and data.kind(column) == "text":
            lacking, what, is_meant = truth, "a forecast", column in (*of_forecasts, *keys)
        elif is_theirs and not is_ours:
            lacking, what = data, "an actual"
            is_meant = column in of_actuals or _chooses_lines(query, truth, column)
        else:
            continue
        if not is_meant:
            raise UsageError(
                f"{lacking.name} has no column {quoted(column)}, so --missing zero would take "
                f"{what} of 0 for all that --where leaves out.",
                f"Choose by a column that both have, or attach {quoted(column)} with --lookup.",
            )


def _chooses_lines(query: Query, truth: View, column: str) -> bool:
    """Sales lines that are left out add up to 0, but not so the items of another category."""
    if not query.sums_truth:
        return False
    pairing = query.columns.pairing
    keys = [theirs for _, theirs in pairing.keys if theirs not in pairing.dated_key]
    if truth.melt or truth.kind(column) != "text" or column in query.columns.actuals:
        return True
    rows = Labels(truth.table, [*keys, column])
    return rows.distinct(column) < 2 or rows.differs(column, keys)


def _cells(view: View, columns: tuple[str, ...]) -> set[str]:
    return set(map(names.fold, view.melt.sources if view.melt else columns))


def _refuse_same_cells(data: View, ours: set[str], truth: View, theirs: set[str]) -> None:
    read = {(file.identity, file.sheet) for file in data.table.files}
    for file in truth.table.files:
        if (file.identity, file.sheet) in read and ours & theirs:
            hint = "Name the actuals with -a, or another file with --truth."
            if file.sheet:
                hint = "Name the actuals' sheet with --truth-sheet, or leave out --truth."
            raise UsageError(
                f"The same cells of {file.name} would be both actuals and forecasts.", hint
            )


def is_outline(query: Query, view: View, column: str) -> bool:
    """Whether labels stand only in the first row of their block, as a pivot table has them."""
    if names.matches(column, query.settings.fill_down) or not view.spelling(column):
        return False
    cells = [cell.strip() for cell in view.sample(column)]
    is_repeated = any(above and above == cell for above, cell in pairwise(cells))
    return (
        len(cells) > 1 and bool(cells[0]) and 3 * cells.count("") >= len(cells) and not is_repeated
    )
