"""Finds the columns that tell two forecasts of one thing apart: their editions."""

from collections.abc import Sequence
from dataclasses import replace

from logerr_cli.planning.labels import Labels
from logerr_cli.spec import limits, names
from logerr_cli.spec.query import Columns
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import FRACTIONAL, Inputs, View

# With fewer distinct actuals, two series may have the same ones by chance.
_TELLING_ACTUALS = 6
_MOST_UNKNOWN = 6  # columns to try, at the cost of a grouping of the rows for each


def with_editions(inputs: Inputs, settings: Settings, columns: Columns) -> Columns:
    """The first edition says which forecast is the latest: dates come first, and text last."""
    data, free = inputs.data, _free(inputs.data, columns)
    # A --cutoff is taken to tell the forecasts apart, so that sums can go across its horizons.
    found = [c for c in free if names.is_edition(c) or (names.is_lead(c) and not settings.cutoff)]
    found = [column for column in found if column != columns.time]
    unplaced = [c for c in free if c not in (columns.time, *dict(columns.pairing.keys))]
    if columns.time:
        found += [c for c in unplaced if names.may_be_origin(c) and data.kind(c) == "date"]
    of_editions: list[str] = []
    if settings.adds_up_rows or columns.pairing.period:
        known = {*found, columns.cutoff, *columns.by, *columns.sum_by}
        unknown = [
            c for c in unplaced if c not in known and not data.is_made(c) and data.can_be_read(c)
        ]
        rows = _FirstRows(inputs, columns, free)
        found = [column for column in found if rows.may_overlap(column, found)]
        found += rows.editions_among([c for c in unknown if _is_likely(data, columns, c)])
        if len(data.table.files) > 1 and names.FILE not in (*known, columns.model):
            unknown.append(names.FILE)
        editions = [*filter(None, [columns.cutoff]), *found]
        more, of_editions = rows.repeating_actuals(unknown, editions)
        found += more
    found.sort(key=lambda column: _rank(data, column))
    apart = tuple(dict.fromkeys([*filter(None, [columns.cutoff]), *found]))
    return replace(columns, apart=apart, of_editions=tuple(of_editions))


def files_are_editions(inputs: Inputs, columns: Columns) -> bool:
    """Whether several files forecast the same actuals, with nothing else to tell them apart."""
    if len(inputs.data.table.files) < 2 or names.FILE in columns.by:
        return False
    rows = _FirstRows(inputs, columns, _free(inputs.data, columns))
    return bool(rows.repeating_actuals([names.FILE], columns.apart)[0])


def _free(data: View, columns: Columns) -> list[str]:
    taken = {*columns.actuals, *columns.forecasts, columns.model, columns.weight}
    return [column for column in data.columns if column not in taken]


def _rank(data: View, column: str) -> tuple[bool, bool, bool]:
    kind = data.kind(column)
    return kind != "date", kind == "text", not names.counts_steps_ahead(column)


def _is_likely(data: View, columns: Columns, column: str) -> bool:
    may_be_edition = data.kind(column) == "date" or names.may_be_edition(column)
    return names.may_be_model(column) or bool(columns.time and may_be_edition)


class _FirstRows:
    """What a table's first rows show about columns whose names leave it open."""

    def __init__(self, inputs: Inputs, columns: Columns, free: Sequence[str]) -> None:
        data = self._data = inputs.data
        self._columns = columns
        self._actual = None if inputs.truth or data.melt else columns.actuals[0]
        self._labels = [
            column
            for column in (*free, columns.model, data.measure and data.measure.column)
            if column
            and column in (*data.table.columns, names.FILE, names.FOLDER)
            and not data.is_incidental(column)
            and data.kind(column) not in FRACTIONAL
            and data.can_be_read(column)
        ]

    def may_overlap(self, edition: str, editions: Sequence[str]) -> bool:
        """A run for each day, or a scenario for each item, forecasts nothing twice."""
        data, time = self._data, self._columns.time
        is_origin = names.is_lead(edition) or names.slug(edition) in names.SNAPSHOT
        if is_origin or data.kind(edition) == "date" or not (time and self._actual):
            return True
        if data.rows > limits.ROWS_READ_AHEAD or not data.can_be_read(edition):
            return True
        series = [c for c in self._labels if c not in editions and names.is_series(c)]
        keys = [c for c in (time, *series, self._columns.model) if c and data.spelling(c)]
        return self._read([*keys, edition]).differs(edition, keys)

    def editions_among(self, likely: Sequence[str]) -> list[str]:
        """Those that differ among rows that differ in nothing else, not even in their actual."""
        data, actual = self._data, self._actual
        # Without actuals to go by, rows of several types may be the parts of one forecast.
        likely = [column for column in likely if actual or data.kind(column) != "text"]
        if not likely:
            return []
        others = [column for column in self._labels if column not in likely]
        rows = self._read([*others, *likely])
        if actual and rows.differs(actual, others):
            return []
        found = [column for column in likely if rows.differs(column, others)]
        return [column for column in found if data.kind(column) == "date"] or found

    def repeating_actuals(
        self, unknown: Sequence[str], editions: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        """Where rows repeat an actual: the further editions, and all that changes with editions."""
        pairing, actual = self._columns.pairing, self._actual
        unknown = [c for c in unknown if c not in editions and self._may_repeat_actuals(c)]
        is_paired_exactly = bool(pairing.keys) and not pairing.period
        if not unknown or self._data.melt or not (actual or is_paired_exactly):
            return [], []
        editions = [column for column in editions if column in self._data.table.columns]
        keys = [column for column in self._labels if column not in (*unknown, *editions)]
        keys += [key for key, _ in pairing.keys]
        if len(unknown) > _MOST_UNKNOWN:  # then the numbers are a model's features
            unknown = [c for c in unknown if self._data.kind(c) in ("text", "date")][:_MOST_UNKNOWN]
        rows = self._read([*keys, *editions, *unknown])
        if actual:
            keys = _keys_that_settle(rows, actual, keys, unknown)
            if rows.distinct_in_repeats(actual, keys) < _TELLING_ACTUALS:
                return [], []
        changing = [c for c in unknown if c not in keys and rows.differs(c, keys)]
        known, more = [*keys, *editions], list[str]()
        if actual and rows.distinct_in_repeats(actual, known) < _TELLING_ACTUALS:
            return [], [column for column in changing if not rows.differs(column, known)]
        for column in sorted(changing, key=lambda c: (rows.distinct(c), _rank(self._data, c))):
            if rows.differs(column, [*known, *more]):
                more.append(column)
        return more, changing

    def _may_repeat_actuals(self, column: str) -> bool:
        """A forecast's quantiles or samples repeat its actual too, but only one is scored."""
        parts = [*names.QUANTILE, "output_type", *names.SAMPLE, "chain"]
        if names.conventional(names.QUANTILE, self._data.columns):
            parts += names.OUTPUT_TYPE
        is_label = column in (*self._labels, names.FILE)
        return is_label and not names.is_series(column) and names.slug(column) not in parts

    def _read(self, columns: Sequence[str]) -> Labels:
        return Labels(self._data.table, [*columns, *filter(None, [self._actual])])


def _keys_that_settle(rows: Labels, actual: str, keys: list[str], unknown: list[str]) -> list[str]:
    """The keys, with those of the unknown columns without which the actual would vary."""
    keys = [*keys, *unknown]
    # An id of each row would seem to settle the actual, so the most varied are left out first.
    for column in sorted(unknown, key=rows.distinct, reverse=True):
        others = [key for key in keys if key != column]
        if not rows.differs(actual, others):
            keys = others
    return keys
