"""Decides which columns pair the forecasts with their truth."""

import re
from collections.abc import Iterable

from logerr_cli.spec import names
from logerr_cli.spec.cells import given
from logerr_cli.spec.errors import UsageError, listed, quoted
from logerr_cli.spec.query import Pairing
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import FRACTIONAL, NUMERIC, View

Pair = tuple[str, str]  # the forecasts' column and the truth's


def shared(columns: Iterable[str], other: View, values: set[str]) -> list[Pair]:
    """Columns that two tables have in common, by each one's spelling."""
    excluded = set(map(names.fold, values))
    theirs = {names.fold(column): column for column in other.columns}
    return [
        (column, theirs[folded])
        for column in columns
        if (folded := names.fold(column)) in theirs
        and not (folded in excluded or other.is_incidental(theirs[folded]))
    ]


def find_pairing(
    data: View, truth: View, settings: Settings, values: set[str], times: Pair | None
) -> Pairing:
    """`values` are the columns that are no keys, and `times` the time column of each."""
    periods = [names.fold(text) for text in settings.on if names.fold(text) in names.PERIODS]
    keys = [_named(data, truth, text) for text in settings.on if names.fold(text) not in periods]
    levels = names.conventional((*names.QUANTILE, "output_type"), data.columns)
    if names.conventional(["output_type"], truth.columns):  # a hub's truth has them, left blank
        values = values | set(levels)
    common = shared((c for c in data.columns if not data.is_incidental(c)), truth, values)
    if were_found := not keys:  # fractions and prices are values too
        keys = [
            (a, b)
            for a, b in common
            if not _are_measured((data, a), (truth, b))
            and not (names.is_amount(a) and data.kind(a) in NUMERIC)
        ]
        keys = keys or common
    our_labels, their_labels = (view.melt and view.melt.name for view in (data, truth))
    if our_labels and our_labels == their_labels:
        keys.append((our_labels, our_labels))

    made_on = [settings.cutoff, *names.conventional(names.CUTOFF, data.columns)]
    made_on += [column for column in data.columns if names.is_edition(column)]
    dated = [
        (a, b) for a, b in keys if "date" in (data.kind(a), truth.kind(b)) and a not in made_on
    ]
    times = times if times in keys else next(iter(dated), times)
    # Times with different names may be different things, unless the layout says otherwise.
    if times and (
        periods or our_labels or their_labels or (were_found and (names.INDEX in times or levels))
    ):
        keys.append(times)
    if times and "date" not in (data.kind(times[0]), truth.kind(times[1])):
        times = None
    keys = list(dict.fromkeys(keys))
    _require_keys(data, truth, keys, periods, times)
    unused = tuple(ours for ours, _ in common if ours not in dict(keys))
    return Pairing(tuple(keys), times, next(iter(periods), None), were_found, unused)


def _named(data: View, truth: View, text: str) -> Pair:
    left, _, right = (text, "", "") if text in data.columns else text.partition("=")
    own = names.fold(left) if names.fold(left) in (names.FILE, names.FOLDER) else None
    return own or data.find(left), truth.find(right or left)


def _are_measured(*sides: tuple[View, str]) -> bool:
    """Prophet names a regressor's effect as the truth names the regressor, which may be 0 or 1."""
    fractional = [_has_fractions(view, column) for view, column in sides]
    are_numbers = all(view.kind(c) in NUMERIC and given(view.sample(c)) for view, c in sides)
    return all(fractional) or (are_numbers and any(fractional))


def _has_fractions(view: View, column: str) -> bool:
    if view.kind(column) not in FRACTIONAL:
        return False
    whole = r"-?\d+(?:[.,]00?|(?:\.\d+)?[eE]\+\d+)?|[^\d]+"
    cells = given(view.sample(column))
    return not cells or not all(re.fullmatch(whole, cell.strip()) for cell in cells)


def _require_keys(
    data: View, truth: View, keys: list[Pair], periods: list[str], times: Pair | None
) -> None:
    if len(set(periods)) > 1 or ":weekday" in periods:
        raise UsageError(f"--on takes one of {listed(names.PERIOD_LENGTHS)}.")
    if periods and not times:
        raise UsageError(
            f"--on {periods[0]} needs dates in both {data.name} and {truth.name}.",
            "Name them too, as in --on KEY=TRUTH_KEY.",
        )
    steps_only = data.melt and truth.melt and keys == [(names.STEP, names.STEP)]
    if not keys or (steps_only and not data.measure):
        example = f", such as --on {quoted('='.join(times))}" if times and not keys else ""
        raise UsageError(
            f"{data.name} and {truth.name} have no key column in common.",
            f"Name the keys with --on KEY=TRUTH_KEY{example}. Rows are never paired by position.",
        )
