"""Finds the columns that tell two forecasts of one thing apart: their editions."""

from collections.abc import Collection

from logerr_cli.spec import names
from logerr_cli.spec.query import Columns
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import Inputs, View


def find_editions(inputs: Inputs, settings: Settings, columns: Columns) -> tuple[str, ...]:
    """The first says which forecast is the latest: dates come first, and text last."""
    data = inputs.data
    taken = {*columns.actuals, *columns.forecasts, columns.model, columns.weight}
    free = [column for column in data.columns if column not in taken]
    # A --cutoff is taken to tell the forecasts apart, so that sums can go across its horizons.
    found = [c for c in free if names.is_edition(c) or (names.is_lead(c) and not settings.cutoff)]
    found = [column for column in found if column != columns.time]
    unplaced = [c for c in free if c not in (columns.time, *dict(columns.pairing.keys))]
    if columns.time:
        found += [c for c in unplaced if names.may_be_origin(c) and data.kind(c) == "date"]
    if settings.adds_up_rows or columns.pairing.period:
        known = {*found, columns.cutoff, *columns.by, *columns.sum_by}
        found += _shown_by_rows(inputs, columns, free, [c for c in unplaced if c not in known])
    found.sort(key=lambda column: _rank(data, column))
    return tuple(dict.fromkeys([*filter(None, [columns.cutoff]), *found]))


def _rank(data: View, column: str) -> tuple[bool, bool, bool]:
    kind = data.kind(column)
    return kind != "date", kind == "text", not names.counts_steps_ahead(column)


def _may_be_edition(data: View, column: str) -> bool:
    return data.kind(column) == "date" or names.may_be_edition(column)


def _shown_by_rows(
    inputs: Inputs, columns: Columns, labels: list[str], unknown: Collection[str]
) -> list[str]:
    """Likely columns, if rows that differ in nothing else always have the same actual."""
    data = inputs.data
    actual = None if inputs.truth or data.melt else columns.actuals[0]
    suspects = [
        column
        for column in unknown
        if not data.is_made(column)
        and (names.may_be_model(column) or (columns.time and _may_be_edition(data, column)))
        # Without actuals to go by, rows of several types may be the parts of one forecast.
        and (actual or data.kind(column) != "text")
    ]
    if not suspects:
        return []
    others = [
        column
        for column in [
            *labels,
            *filter(None, [columns.model, data.measure and data.measure.column]),
        ]
        if column in data.table.columns
        and column not in suspects
        and not data.is_incidental(column)
        and data.kind(column) not in ("float", "number", "nested")
    ]
    differing = data.table.differing(suspects, others, actual)
    return [column for column in differing if data.kind(column) == "date"] or differing
