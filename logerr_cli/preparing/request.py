"""Works out what to read from which file, and what to derive afterwards."""

from dataclasses import dataclass, field

from logerr_cli import names
from logerr_cli.batches.schema import LABELS, Field, FieldKind, Input
from logerr_cli.errors import UsageError
from logerr_cli.preparing.columns import Columns, Inputs, shared
from logerr_cli.preparing.derived import FORECAST_TIME, LOCAL_TIME, TARGET_TIME
from logerr_cli.preparing.filters import Condition, Test


@dataclass
class Reading:
    """The fields to read from one input, and the tests that its rows must pass."""

    table: Input
    fields: dict[str, Field] = field(default_factory=dict)
    tests: list[Test] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)  # that pair it with the data: its columns

    def own(self, column: str) -> str | None:
        return next(iter(names.matches(column, self.table.columns)), None)


class Request:
    def __init__(self, inputs: Inputs, columns: Columns) -> None:
        self.inputs, self.columns = inputs, columns
        self.data = Reading(inputs.data)
        self.truth = Reading(inputs.truth) if inputs.truth else None
        self.lookup = Reading(inputs.lookup) if inputs.lookup else None
        self.copies: dict[str, tuple[str, FieldKind]] = {}  # of join keys
        self.derived: dict[str, Field] = {}
        self.late_tests: list[Test] = []  # on columns that only exist after joining
        for number, (ours, theirs) in enumerate(columns.on):
            assert self.truth
            name, kind = f"on:{number}", _key_kind(inputs.data, ours, self.truth.table, theirs)
            self.data.fields[name], self.truth.fields[name] = Field(ours, kind), Field(theirs, kind)
            self.truth.keys[name] = ours
        if self.lookup:
            self._plan_lookup(self.lookup)

    def _plan_lookup(self, lookup: Reading) -> None:
        values = {*self.columns.actuals, *self.columns.forecasts}
        known = Inputs(self.inputs.data, self.inputs.truth).columns
        pairs = {theirs: ours for ours, theirs in shared(known, lookup.table, values)}
        if not pairs:
            raise UsageError(
                f"{lookup.table.name} has no column in common with {self.inputs.data.name}.",
                "Give its key column the name that it has in the data.",
            )
        for number, (theirs, ours) in enumerate(pairs.items()):
            holder = self.data if self.data.own(ours) else self.truth or self.data
            name, kind = f"lookup:{number}", _key_kind(holder.table, ours, lookup.table, theirs)
            self.need(name, ours, kind)
            lookup.fields[name], lookup.keys[name] = Field(theirs, kind), theirs

    def need(self, name: str, column: str, kind: FieldKind, optional: bool = False) -> str:
        """Have `column` appear in the batches as `name`."""
        for key, pair in zip(self.truth.keys if self.truth else (), self.columns.on, strict=True):
            if column == pair[0] or (column == pair[1] and not self.data.own(column)):
                assert self.truth
                stored = self.data.fields[key].kind
                if kind in (*LABELS, "text", stored) or (stored == "date" and kind != "number"):
                    self.copies[name] = (key, kind)
                else:
                    self.data.fields[name] = Field(pair[0], kind)
                    self.truth.fields[name] = Field(pair[1], kind)
                return name
        holders = [r for r in (self.data, self.truth) if r and r.own(column)]
        if column in (names.FILE, names.FOLDER):
            holders = [self.data]
        elif not holders and self.lookup and self.lookup.own(column):
            holders = [self.lookup]
        # Where both files have it, the truth's fills in for rows without a forecast.
        for reading in holders:
            reading.fields[name] = Field(reading.own(column) or column, kind, optional)
        if not holders:
            self._derive(name, Field(column, kind))
        return name

    def _derive(self, name: str, wanted: Field) -> None:
        time, cutoff = self.columns.time, self.columns.cutoff
        self.derived[name] = wanted
        if wanted.column == names.MAGNITUDE:
            return
        if time in names.DERIVED:  # --time :week is made from the usual time column
            time = next(iter(names.conventional(names.TIME, self.inputs.columns)), None)
        if time is None:
            raise UsageError(f"{wanted.column} needs a time column.", "Name it with --time COL.")
        if wanted.column != names.HORIZON:
            self.need(LOCAL_TIME, time, "local")
        elif cutoff is None or cutoff in names.DERIVED:
            raise UsageError(":horizon needs a cutoff column.", "Name it with --cutoff COL.")
        else:
            self.need(TARGET_TIME, time, "time")
            self.need(FORECAST_TIME, cutoff, "time")

    def where(self, condition: Condition) -> None:
        column = self.inputs.find(condition.column)
        name = f"where:{len(self.data.tests)}:{len(self.late_tests)}:{condition}"
        is_value = column in (*self.columns.actuals, *self.columns.forecasts)
        holders = [r for r in (self.data, self.truth) if r and r.own(column)]
        for reading in [self.data] if column in (names.FILE, names.FOLDER) else holders:
            own = Condition(reading.own(column) or column, condition.operator, condition.values)
            test = Test.bind(name, own, reading.table, is_value)
            reading.fields[name] = Field(own.column, test.kind, optional=True)
            reading.tests.append(test)
        if not holders and column not in (names.FILE, names.FOLDER):
            table = self.inputs.lookup if column not in names.DERIVED else None
            test = Test.bind(
                name, Condition(column, condition.operator, condition.values), table, False
            )
            self.need(name, column, test.kind)
            self.late_tests.append(test)

    def kind(self, column: str) -> str:
        tables = (r for r in (self.data, self.truth, self.lookup) if r and r.own(column))
        return next((r.table.kind(column) for r in tables), "derived")


def _key_kind(left: Input, ours: str, right: Input, theirs: str) -> FieldKind:
    kinds = {left.kind(ours), right.kind(theirs)}
    return "date" if "date" in kinds else "integer" if kinds == {"integer"} else "text"
