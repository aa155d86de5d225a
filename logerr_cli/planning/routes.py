"""Works out which of a query's fields and conditions belong to which input."""

import re
from dataclasses import dataclass, field, replace

from logerr_cli.planning.columns import times_among
from logerr_cli.planning.pairing import shared
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.cells import ZONED, looks_numeric, month_number
from logerr_cli.spec.errors import UsageError, quoted
from logerr_cli.spec.query import Condition, Query
from logerr_cli.spec.tables import NUMERIC, Field, FieldKind, Inputs, View

OTHER = "other:"  # prefix of the forecasts' remaining columns, which tell their rows apart
APART = "apart:"  # prefix of those that no sum over a period goes across
LEAD = f"{APART}lead:"
WITH_ZONE = "with_zone"  # a time as text, which tells the two hours of a clock change apart
VERSION = "version"  # of an actual, such as its as_of date
# What derived columns are made from.
LOCAL_TIME, TARGET_TIME, FORECAST_TIME = "local_time", "target_time", "forecast_time"


@dataclass
class Route:
    """What is read from one input. The dictionaries go by internal name."""

    view: View
    fields: dict[str, Field] = field(default_factory=dict)
    conditions: dict[str, Condition] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)  # pair it with the data: the user's names
    logged: set[str] = field(default_factory=set)  # its columns that hold ln(x + offset)
    offset: float = 1.0
    is_second_reading: bool = False  # of a table that holds both forecasts and actuals


class Routes:
    def __init__(self, query: Query) -> None:
        inputs, columns = query.inputs, query.columns
        self._query = query
        self.data = Route(inputs.data)
        self.truth = Route(inputs.truth) if inputs.truth else None
        if self.truth:
            self.truth.is_second_reading = self.truth.view.table is inputs.data.table
        self.lookup = Route(inputs.lookup) if inputs.lookup else None
        self.copies: dict[str, str] = {}  # field -> the join key that holds it
        self.derived: dict[str, Field] = {}
        self.late_conditions: dict[str, Condition] = {}  # on derived and looked-up columns
        self.kinds: dict[str, FieldKind] = {}  # of every field that is asked for

        for number, column in enumerate(columns.actuals):
            (self.truth or self.data).fields[f"{s.ACTUAL}:{number}"] = Field(column, "number")
        for number, column in enumerate(columns.forecasts):
            self.data.fields[f"{s.FORECAST}:{number}"] = Field(column, "number")
        for role, route, named in (
            ("forecast", self.data, columns.forecasts),
            ("actual", self.truth or self.data, columns.actuals),
        ):
            if query.settings.logged in (role, "both"):
                route.logged, route.offset = route.logged | set(named), query.settings.offset
        if self.truth:
            self._route_join(self.truth)
        if self.truth or (query.medians and query.medians.has_samples):
            self._route_others()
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
        for number, (ours, theirs) in enumerate(columns.pairing.keys):
            name, kind = f"on:{number}", _key_kind(data.view, ours, truth.view, theirs)
            if columns.pairing.period and (ours, theirs) == columns.pairing.times:
                kind = "local"
            in_utc = ours in self._query.utc_keys
            data.fields[name] = Field(ours, kind, in_utc=in_utc)
            truth.fields[name] = Field(theirs, kind, in_utc=in_utc)
            truth.keys[name] = ours
        keys = dict(columns.pairing.keys).values()
        others = [column for column in truth.view.columns if column not in keys]
        versions = names.conventional(names.VERSION, others)
        if self._query.sums_truth:  # an extract repeats each actual for every lag or snapshot
            versions += [c for c in others if names.is_lead(c) or _is_version(c)]
            versions += names.conventional(names.CUTOFF, others)
        for column in [c for c in versions if c not in columns.actuals][:1]:
            truth.fields[VERSION] = Field(column, "text", optional=True)
        for column in names.conventional(["output_type"], truth.view.columns):
            # A hub's truth also says whether each probability's event came about.
            truth.fields["where:type"] = Field(column, "label")
            truth.conditions["where:type"] = Condition(column, "!=", ("pmf", "cdf"))
        if columns.pairing.period and columns.pairing.times:
            if data.view.has_zones(time := columns.pairing.times[0]):
                data.fields[WITH_ZONE] = Field(time, "text")
            apart = [*columns.apart, *names.conventional(names.MODEL, data.view.columns)]
            for number, column in enumerate(filter(data.view.spelling, apart)):
                is_lead = names.is_lead(column)
                if not (is_lead and columns.cutoff):  # from one cutoff, each day has its horizon
                    name = f"{LEAD if is_lead else APART}{number}"
                    data.fields[name] = Field(column, "text", optional=True)

    def _route_others(self) -> None:
        columns, view = self._query.columns, self.data.view
        pairing = columns.pairing
        known = {*columns.forecasts, columns.model, *dict(pairing.keys)}
        if (medians := self._query.medians) and medians.has_samples:
            known |= {field.column for field in medians.fields.values()}
        if pairing.were_found and not pairing.period:
            # Rows that differ only in these would pair with an actual that is meant for one.
            known |= {*pairing.unused, *(pairing.times or ())[:1]}
        for number, column in enumerate(view.columns):
            if not (column in known or view.is_incidental(column) or view.kind(column) == "nested"):
                self.data.fields[f"{OTHER}{number}"] = Field(column, "text", optional=True)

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
            in_utc = ours in self._query.utc_keys
            self._route(name, Field(ours, kind, in_utc=in_utc))
            lookup.fields[name], lookup.keys[name] = Field(theirs, kind, in_utc=in_utc), theirs

    def _holders(self, column: str) -> list[Route]:
        """Where both files have a column, the truth's fills in for rows without a forecast."""
        if column in (names.FILE, names.FOLDER):
            return [self.data]
        return [route for route in (self.data, self.truth) if route and route.view.spelling(column)]

    def _route(self, name: str, wanted: Field) -> None:
        self.kinds[name] = wanted.kind
        if wanted.kind == "time":
            wanted = replace(wanted, in_utc=wanted.column in self._query.utc_times)
        if self.truth and self._route_through_key(name, wanted, self.truth):
            return
        holders = self._holders(wanted.column)
        if not holders and self.lookup and self.lookup.view.spelling(wanted.column):
            holders = [self.lookup]
        for route in holders:
            column = route.view.spelling(wanted.column) or wanted.column
            # Two files may store one label in different types.
            kind = "text" if wanted.kind == "label" and len(holders) > 1 else wanted.kind
            route.fields[name] = replace(wanted, column=column, kind=kind)
        if not holders:
            self._derive(name, wanted)

    def _route_through_key(self, name: str, wanted: Field, truth: Route) -> bool:
        pairing = self._query.columns.pairing
        for key, (ours, theirs) in zip(truth.keys, pairing.keys, strict=True):
            is_theirs = wanted.column == theirs and not self.data.view.spelling(theirs)
            if wanted.column == ours or is_theirs:
                if self._can_copy(truth.fields[key], wanted, ours):
                    self.copies[name] = key
                else:
                    self.data.fields[name] = replace(wanted, column=ours)
                    truth.fields[name] = replace(wanted, column=theirs)
                return True
        return False

    def _can_copy(self, key: Field, wanted: Field, column: str) -> bool:
        if key.kind == "local":  # of a period, which has no other time
            return wanted.kind != "number"
        if wanted.kind in ("label", "text", "key"):
            # A step keeps the name that its header has.
            is_header = self.data.view.is_made(column) and self.truth and self.truth.view.melt
            return not (is_header and key.kind == "date")
        is_time = key.kind == "date" and wanted.kind != "number"
        return (is_time or wanted.kind == key.kind) and wanted.in_utc == key.in_utc

    def _derive(self, name: str, wanted: Field) -> None:
        time, cutoff = self._query.columns.time, self._query.columns.cutoff
        self.derived[name] = wanted
        if wanted.column == names.MAGNITUDE:
            return
        if time in names.DERIVED:  # --time :week is made from the usual time column
            time = next((c for view in self._query.inputs.views for c in times_among(view)), None)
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
        if self.truth and condition.column in set(columns.actuals) & set(columns.forecasts):
            holders = [self.truth]  # `Sales > 0` is about what sold, and must not drop the misses
        for route in holders:
            column = route.view.spelling(condition.column) or condition.column
            kind = _compared_as(condition, route.view.kind(column), is_value)
            in_utc = kind == "local" and self._compares_instants(condition, route.view, column)
            route.fields[name] = Field(column, kind, in_utc=in_utc)
            route.conditions[name] = replace(condition, column=column)
        if not holders:
            stored = self._query.inputs.kind(condition.column)
            kind = _compared_as(condition, stored, False) if stored else "label"
            self._route(name, Field(condition.column, kind))
            self.late_conditions[name] = condition

    def _compares_instants(self, condition: Condition, view: View, column: str) -> bool:
        if view.is_made(column) or not all(re.search(ZONED, text) for text in condition.values):
            return False
        return bool(self._query.settings.time_zone) or view.has_zones(column)


def _is_version(column: str) -> bool:
    """A `run` of sales lines may be a delivery."""
    return names.is_edition(column) and not names.may_be_edition(column)


def _key_kind(left: View, ours: str, right: View, theirs: str) -> FieldKind:
    kinds = {left.kind(ours), right.kind(theirs)}
    if "date" in kinds:
        return "date"
    return "integer" if kinds == {"integer"} else "text" if kinds == {"text"} else "key"


def _compared_as(condition: Condition, stored: str, is_value: bool) -> FieldKind:
    """Whether a condition compares dates, numbers or labels."""
    values = condition.values
    if stored == "date" and (condition.orders or all(re.search(r"\d", v) for v in values)):
        return "local"
    if condition.orders and re.match(r"\d{4}-\d\d-\d\d\b", values[0]):
        return "local"
    are_numbers = None not in condition.numbers or (
        stored in NUMERIC and condition.orders and looks_numeric(values[0])
    )
    if condition.orders and stored in NUMERIC and not are_numbers:
        column = condition.column
        raise UsageError(f"--where: {quoted(values[0])} is not a number, as {column} holds.")
    if condition.orders and not are_numbers and _has_calendar_order(condition):
        raise UsageError(
            f"--where would compare {quoted(condition.column)} with {quoted(values[0])} by the "
            "alphabet, as it does not hold dates.",
            f"List the values, as in '{condition.column} in A,B', or give --time-format.",
        )
    is_ordered = condition.orders and stored != "text"
    return "number" if are_numbers and (is_value or is_ordered) else "label"


def _has_calendar_order(condition: Condition) -> bool:
    """Such as `Oct`, `Monday`, `10/26` and `P07 FY25`, where `2026-P07` sorts as it stands."""
    column, text = condition.column, condition.values[0].lower()
    if not (names.is_calendar(column) or column in (names.STEP, "weekday", ":weekday")):
        return False
    days = r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?"
    ends_in_year = r"(?!fy)[a-z]{0,6} ?\d{1,3}[-/. ]+(fy ?)?(\d\d|\d{4})"
    words = re.findall(r"[^\W\d_]{3,}", text)
    return bool(re.fullmatch(f"{days}|{ends_in_year}", text)) or any(map(month_number, words))
