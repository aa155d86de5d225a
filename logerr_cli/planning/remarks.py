"""What a query says, or refuses, about the parts that its columns were given."""

import re
from collections.abc import Iterator
from itertools import pairwise

from logerr_cli.planning.labels import Labels
from logerr_cli.spec import limits, names
from logerr_cli.spec.errors import DataError, UsageError, listed, quoted
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Note
from logerr_cli.spec.tables import View

_LOGGED = r"(?i)(?<![a-z])(?:log|ln)(?:1p|ged)?(?![a-z])|^log(?=sales|y|pred|actual|forecast)"


def refuse_doubts(query: Query) -> None:
    columns, data, truth = query.columns, query.inputs.data, query.inputs.truth
    pairing = columns.pairing
    for name in query.settings.fill_down:
        query.inputs.find(name)
    if data.melt and columns.weight == data.melt.name is not None:
        raise UsageError(f"--weight needs numbers, but {quoted(columns.weight)} holds the headers.")
    if columns.model in (names.FILE, names.FOLDER):
        for file in data.table.files:
            if file.is_empty:
                raise DataError(f"{file.name} has no rows.", "Leave it out, or write it again.")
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
    if query.sums_truth:
        _refuse_copied_lines(query, truth)
    if query.settings.missing == "zero":
        _refuse_one_sided_conditions(query, truth)
    for ours, _ in pairing.keys if data.table is truth.table else ():
        if _is_outline(query, data, ours):
            problem = f"{data.name}, column {quoted(ours)} is blank below each label."
            raise DataError(problem, f"Repeat the labels with --fill-down {quoted(ours)}.")


def _refuse_copied_lines(query: Query, truth: View) -> None:
    """Two sales lines may be alike, but not a whole run of them, as where exports overlap."""
    table, times = truth.table, query.columns.pairing.times
    if twins := table.twins():
        problem = f"{twins[0].name} and {twins[1].name} begin with the same rows"
        raise DataError(f"{problem}, which would be added up twice.", "Leave one of them out.")
    if truth.melt or not times or table.rows > limits.ROWS_READ_AHEAD:
        return
    time, actual = times[1], query.columns.actuals[0]
    others = [column for column in table.columns[:20] if table.kind(column) != "nested"]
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
            lacking, what, is_meant = truth, "a forecast", column in of_forecasts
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


def _is_outline(query: Query, view: View, column: str) -> bool:
    """Whether labels stand only in the first row of their block, as a pivot table has them."""
    if names.matches(column, query.settings.fill_down) or not view.spelling(column):
        return False
    cells = [cell.strip() for cell in view.sample(column)]
    is_repeated = any(above and above == cell for above, cell in pairwise(cells))
    return (
        len(cells) > 1 and bool(cells[0]) and 3 * cells.count("") >= len(cells) and not is_repeated
    )


def notes_on_columns(query: Query) -> Iterator[Note]:
    columns, data = query.columns, query.inputs.data
    if columns.not_models:
        yield Note("not_models", f"Not taken as models: {listed(columns.not_models)}.")
    if not columns.model and not query.conditions:
        for name in names.conventional(names.MODEL, data.columns):
            if name not in columns.by:
                message = f"All values of '{name}' are pooled; --model {name} scores them apart."
                yield Note("pooled_models", message)
    if pairing := columns.pairing.spelled:
        unused = columns.pairing.unused
        others = f" Both also have {listed(unused)}, which did not pair them." if unused else ""
        weeks = " Weeks run from Monday to Sunday." if columns.pairing.period == ":week" else ""
        yield Note("paired_on", f"Paired on {listed(pairing)}.{weeks}{others}{_summed_away(query)}")
    asked = [*query.settings.sum_by, *columns.by, *filter(None, [columns.cutoff]), names.OUTPUT]
    if columns.sum_by and (
        unasked := [c for c in (*columns.apart, *columns.sum_by) if not names.matches(c, asked)]
    ):
        yield Note("summed_apart", f"Each {listed(unasked)} was added up apart.")
    labels = [*columns.by, *columns.sum_by, *filter(None, [columns.model])]
    labels += [*(ours for ours, _ in columns.pairing.keys), *(c.column for c in query.conditions)]
    for column in (
        c for c in dict.fromkeys(labels) if c not in (*columns.actuals, *columns.forecasts)
    ):
        if any(_is_outline(query, view, column) for view in query.inputs.views):
            yield Note(
                "blank_labels",
                f"{quoted(column)} is often blank. If a blank means the label above it, add "
                f"--fill-down {quoted(column)}.",
            )
    if not query.settings.logged:
        yield from _on_logs(query)


def _summed_away(query: Query) -> str:
    """A sentence on the truth's labels that the forecasts lack, so that its sums go across them."""
    data, truth = query.inputs.data, query.inputs.truth
    if truth is None or not query.sums_truth:
        return ""
    keys = dict(query.columns.pairing.keys).values()
    own = (c for c in truth.columns[:50] if not (c in keys or data.spelling(c)))
    labels = [c for c in own if names.is_series(c) or truth.kind(c) == "text"]
    return f" The actuals are added up across {listed(labels)}." if labels else ""


def _on_logs(query: Query) -> Iterator[Note]:
    actuals, forecasts = (
        [column for column in own if re.search(_LOGGED, column)]
        for own in (query.columns.actuals, query.columns.forecasts)
    )
    if actuals or forecasts:
        which = "both" if actuals and forecasts else "actual" if actuals else "forecast"
        message = f"If {listed([*actuals, *forecasts])} already hold logs, add --logged {which}"
        yield Note("looks_logged", f"{message}: a second log makes errors look small.")
