"""Works out which of a query's fields and conditions belong to which input."""

import re
from dataclasses import dataclass, field, replace

from logerr_cli.planning.columns import shared
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import UsageError, quoted
from logerr_cli.spec.query import Condition, Query
from logerr_cli.spec.tables import NUMERIC, Field, FieldKind, Inputs, View

OTHER = "other:"  # prefix of the forecasts' remaining columns, which tell their rows apart
# What derived columns are made from.
LOCAL_TIME, TARGET_TIME, FORECAST_TIME = "local_time", "target_time", "forecast_time"


@dataclass
class Route:
    """What is read from one input. The dictionaries go by internal name."""

    view: View
    fields: dict[str, Field] = field(default_factory=dict)
    conditions: dict[str, Condition] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)  # pair it with the data: the user's names


class Routes:
    def __init__(self, query: Query) -> None:
        inputs, columns = query.inputs, query.columns
        self._query = query
        self.data = Route(inputs.data)
        self.truth = Route(inputs.truth) if inputs.truth else None
        self.lookup = Route(inputs.lookup) if inputs.lookup else None
        self.copies: dict[str, str] = {}  # field -> the join key that holds it
        self.derived: dict[str, Field] = {}
        self.late_conditions: dict[str, Condition] = {}  # on derived and looked-up columns
        self.kinds: dict[str, FieldKind] = {}  # of every field that is asked for

        for number, column in enumerate(columns.actuals):
            (self.truth or self.data).fields[f"{s.ACTUAL}:{number}"] = Field(column, "number")
        for number, column in enumerate(columns.forecasts):
            self.data.fields[f"{s.FORECAST}:{number}"] = Field(column, "number")
        if self.truth:
            self._route_join(self.truth)
        if self.lookup:
            self._route_lookup(self.lookup)
        for name, wanted in query.fields.items():
            self._route(name, wanted)
        for number, condition in enumerate(query.conditions):
            self._route_condition(f"where:{number}", condition)
        if query.medians:
            self.data.fields |= query.medians.fields

    def _route_join(self, truth: Route) -> None:
        columns, data = self._query.columns, self.data
        for number, (ours, theirs) in enumerate(columns.on):
            name, kind = f"on:{number}", _key_kind(data.view, ours, truth.view, theirs)
            data.fields[name], truth.fields[name] = Field(ours, kind), Field(theirs, kind)
            truth.keys[name] = ours
        known = {*columns.forecasts, columns.model, *truth.keys.values()}
        for number, column in enumerate(data.view.columns):
            if column not in known and data.view.kind(column) != "nested":
                data.fields[f"{OTHER}{number}"] = Field(column, "text", optional=True)

    def _route_lookup(self, lookup: Route) -> None:
        columns, inputs = self._query.columns, self._query.inputs
        main = Inputs(inputs.data, inputs.truth)
        pairs = shared(main.columns, lookup.view, {*columns.actuals, *columns.forecasts})
        if not pairs:
            raise UsageError(
                f"{lookup.view.name} has no column in common with {inputs.data.name}.",
                "Give its key column the name that it has in the data.",
            )
        for number, (theirs, ours) in enumerate({b: a for a, b in pairs}.items()):
            name = f"lookup:{number}"
            kind = _key_kind(main.holder(ours) or inputs.data, ours, lookup.view, theirs)
            self._route(name, Field(ours, kind))
            lookup.fields[name], lookup.keys[name] = Field(theirs, kind), theirs

    def _holders(self, column: str) -> list[Route]:
        """Where both files have a column, the truth's fills in for rows without a forecast."""
        if column in (names.FILE, names.FOLDER):
            return [self.data]
        return [route for route in (self.data, self.truth) if route and route.view.spelling(column)]

    def _route(self, name: str, wanted: Field) -> None:
        self.kinds[name] = wanted.kind
        if self.truth and self._route_through_key(name, wanted, self.truth):
            return
        holders = self._holders(wanted.column)
        if not holders and self.lookup and self.lookup.view.spelling(wanted.column):
            holders = [self.lookup]
        for route in holders:
            column = route.view.spelling(wanted.column) or wanted.column
            # Two files may store one label in different types.
            kind = "text" if wanted.kind == "label" and len(holders) > 1 else wanted.kind
            route.fields[name] = Field(column, kind, wanted.optional)
        if not holders:
            self._derive(name, wanted)

    def _route_through_key(self, name: str, wanted: Field, truth: Route) -> bool:
        for key, (ours, theirs) in zip(truth.keys, self._query.columns.on, strict=True):
            is_theirs = wanted.column == theirs and not self.data.view.spelling(theirs)
            if wanted.column == ours or is_theirs:
                stored = truth.fields[key].kind
                is_time = stored == "date" and wanted.kind != "number"
                if is_time or wanted.kind in ("label", "text", stored):
                    self.copies[name] = key
                else:
                    self.data.fields[name] = Field(ours, wanted.kind)
                    truth.fields[name] = Field(theirs, wanted.kind)
                return True
        return False

    def _derive(self, name: str, wanted: Field) -> None:
        time, cutoff = self._query.columns.time, self._query.columns.cutoff
        self.derived[name] = wanted
        if wanted.column == names.MAGNITUDE:
            return
        if time in names.DERIVED:  # --time :week is made from the usual time column
            time = next(iter(names.conventional(names.TIME, self._query.inputs.columns)), None)
        if time is None:
            raise UsageError(f"{wanted.column} needs a time column.", "Name it with --time COL.")
        if wanted.column != names.HORIZON:
            self._route(LOCAL_TIME, Field(time, "local"))
        elif cutoff is None or cutoff in names.DERIVED:
            raise UsageError(":horizon needs a cutoff column.", "Name it with --cutoff COL.")
        else:
            self._route(TARGET_TIME, Field(time, "time"))
            self._route(FORECAST_TIME, Field(cutoff, "time"))

    def _route_condition(self, name: str, condition: Condition) -> None:
        columns = self._query.columns
        is_value = condition.column in (*columns.actuals, *columns.forecasts)
        holders = self._holders(condition.column)
        for route in holders:
            column = route.view.spelling(condition.column) or condition.column
            kind = _compared_as(condition, route.view.kind(column), is_value)
            route.fields[name] = Field(column, kind, optional=True)
            route.conditions[name] = replace(condition, column=column)
        if not holders:
            stored = self._query.inputs.kind(condition.column)
            kind = _compared_as(condition, stored, False) if stored else "label"
            self._route(name, Field(condition.column, kind))
            self.late_conditions[name] = condition


def _key_kind(left: View, ours: str, right: View, theirs: str) -> FieldKind:
    kinds = {left.kind(ours), right.kind(theirs)}
    return "date" if "date" in kinds else "integer" if kinds == {"integer"} else "text"


def _compared_as(condition: Condition, stored: str, is_value: bool) -> FieldKind:
    """Whether a condition compares dates, numbers or labels."""
    values = condition.values
    if stored == "date" and (condition.orders or all(re.search(r"\d", v) for v in values)):
        return "local"
    if condition.orders and re.match(r"\d{4}-\d\d-\d\d\b", values[0]):
        return "local"
    are_numbers = None not in condition.numbers
    if condition.orders and stored in NUMERIC and not are_numbers:
        column = condition.column
        raise UsageError(f"--where: {quoted(values[0])} is not a number, as {column} holds.")
    is_ordered = condition.orders and stored != "text"
    return "number" if are_numbers and (is_value or is_ordered) else "label"
