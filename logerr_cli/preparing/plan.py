"""From settings to everything that must be known before the rows are read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import results
from logerr_cli.batches.spans import Span, cadence
from logerr_cli.errors import DataError, UsageError, listed
from logerr_cli.preparing.columns import Inputs, resolve
from logerr_cli.preparing.filters import Condition, passing
from logerr_cli.preparing.joins import OTHER
from logerr_cli.preparing.lookup import Lookup
from logerr_cli.preparing.policies import FILL_TIME, drop_unreadable
from logerr_cli.preparing.quantiles import LEVEL, OUTPUT_TYPE, choose_medians
from logerr_cli.preparing.request import Reading, Request
from logerr_cli.preparing.sums import SumBy
from logerr_cli.settings import Settings


@dataclass(frozen=True)
class Needs:
    """What a command asks of the rows, beyond actuals, forecasts and group keys."""

    # steps: any time column. usable: only one that is sure to work.
    time: Literal["no", "usable", "steps"] = "no"
    cutoff: bool = False
    # Rows of several models: paired with the reference, fingerprinted, or completed with blanks.
    models: Literal["apart", "paired", "counted", "completed"] = "apart"
    every_date: bool = False  # truth rows count whatever their date
    series: bool = False  # for the naive forecast
    history: bool = False  # the actuals of all times, whatever the forecasts
    details: bool = False  # magnitudes, and labels for single rows


class Plan:
    def __init__(self, inputs: Inputs, settings: Settings, needs: Needs, ledger: Ledger) -> None:
        self.inputs, self.settings, self.needs = inputs, settings, needs
        self.columns = columns = resolve(inputs, settings)
        if columns.not_models:
            ledger.note("not_models", f"Not taken as models: {listed(columns.not_models)}.")
        self.request = request = Request(inputs, columns)
        self.batches = inputs.data.batches
        self.keys = tuple(map(s.key, columns.by))
        self.reference: str | None = None  # of a model column: known once its rows are gathered
        # Keys can stay as stored unless batches from different files are to meet.
        self.mixes = bool(inputs.truth or needs.series or self.lines_up)
        label: s.FieldKind = "text" if self.mixes else "label"

        holder = request.truth or request.data
        for number, column in enumerate(columns.actuals):
            holder.fields[f"{s.ACTUAL}:{number}"] = s.Field(column, "number")
        for number, column in enumerate(columns.forecasts):
            request.data.fields[f"{s.FORECAST}:{number}"] = s.Field(column, "number")
        if columns.model:
            request.need(s.MODEL, columns.model, "text")
        if columns.weight:
            request.need(s.WEIGHT, columns.weight, "number")
        self.details = self._details() if needs.details else []
        for column in (*columns.by, *columns.sum_by, *self.details):
            self._need_key(column, "group" if label == "label" and column in columns.by else label)
        if inputs.truth:
            self._need_other_columns()
        self.time = self._plan_time()
        self.filling = None  # the times that limit where --missing zero invents an actual
        if settings.missing == "zero" and columns.time:
            self.filling = request.need(FILL_TIME, columns.time, "time")
        self.ids = self._plan_ids() if columns.model and needs.models != "apart" else {}
        self.series = self._plan_series() if needs.series else {}
        self.sum_by = self._plan_sums(label) if columns.sum_by else None
        for condition in map(Condition.parse, settings.where):
            if not (needs.history and self._is_about_time(inputs.find(condition.column))):
                request.where(condition)
        self._choose_median(ledger)
        self.step = self._horizon_step(ledger)
        self.lookup = self._read_lookup(request.lookup, ledger) if request.lookup else None

    @property
    def models(self) -> list[str]:
        """Their names, unless a column holds them."""
        return ["forecast"] if self.columns.has_outputs else list(self.columns.forecasts)

    @property
    def lines_up(self) -> bool:
        return bool(self.columns.model) and self.needs.models in ("paired", "completed")

    def _need_key(self, column: str, kind: s.FieldKind) -> str:
        if not (column == names.OUTPUT and self.columns.has_outputs):
            self.request.need(s.key(column), column, kind)
        return s.key(column)

    def _details(self) -> list[str]:
        """Columns that help to find a row again."""
        columns = self.columns
        found = names.conventional([names.SERIES], self.inputs.columns)
        found += [
            c for c in (columns.time, columns.cutoff) if c and self.request.kind(c) != "nested"
        ]
        found += [key for key, _ in columns.on]
        own = self.inputs.data
        words = (c for c in own.columns[:50] if c != columns.model and own.kind(c) == "text")
        found += [column for column in words if column and not own.lacking(column)][:2]
        known = dict.fromkeys([*columns.by, *(columns.sum_by or found), names.MAGNITUDE])
        return list(known)

    def _need_other_columns(self) -> None:
        """Only a row that repeats all of them is a forecast given twice."""
        columns, data = self.columns, self.request.data
        known = {*columns.forecasts, columns.model, *(key for key, _ in columns.on)}
        for number, column in enumerate(data.table.columns):
            if column not in known and data.table.kind(column) != "nested":
                data.fields[f"{OTHER}{number}"] = s.Field(column, "text", optional=True)

    def _plan_time(self) -> str | None:
        """The column that orders the rows, if the command wants one."""
        columns, need, time = self.columns, self.needs.time, self.columns.time
        periods = [period for period in names.PERIODS[1:] if period in columns.sum_by]
        if time and columns.sum_by and time not in (*columns.sum_by, *columns.by):
            time = periods[0] if periods else time if need == "steps" else None
        if need == "no" or (
            time
            and need == "usable"
            and not self.settings.time
            and self.request.kind(time) == "text"
        ):
            return None
        if time:
            self.request.need(s.TIME, time, "time")
            if self.needs.cutoff and columns.cutoff:
                self.request.need(s.CUTOFF, columns.cutoff, "time")
        elif self.needs.series or (need == "steps" and columns.sum_by):
            asker = "--naive" if self.needs.series else "A window over sums"
            raise UsageError(f"{asker} needs a time column.", "Name it with --time COL.")
        return time

    def _is_about_time(self, column: str) -> bool:
        return column in (self.columns.time, self.columns.cutoff, names.HORIZON, *names.PERIODS)

    def _given_ids(self) -> list[str]:
        return [self.inputs.find(name) for name in getattr(self.settings, "id", ())]

    def _plan_ids(self) -> dict[str, str]:
        columns, data = self.columns, self.inputs.data
        others = {columns.model, columns.weight, *columns.forecasts, *columns.actuals}
        given = self._given_ids()
        chosen = given or [
            column
            for column in data.columns
            if not (
                column in others or names.is_incidental(column) or data.kind(column) == "nested"
            )
        ]
        ids = {} if given else {s.ACTUAL: "actual"}
        for number, column in enumerate(chosen):
            kind: s.FieldKind = "text" if self.mixes else "label"
            if self.lines_up and column == self.time:  # files may spell it differently
                kind = "time"
            ids[self.request.need(f"id:{number}", column, kind, optional=not given)] = column
        return ids | ({s.key(names.OUTPUT): names.OUTPUT} if columns.has_outputs else {})

    def _plan_series(self) -> dict[str, str]:
        columns = self.columns
        usual = names.conventional([names.SERIES], self.inputs.columns)
        chosen = self._given_ids() or usual or columns.by
        if columns.sum_by:
            chosen = [*columns.sum_by, *columns.by]
        chosen = [*chosen, *([names.OUTPUT] if columns.has_outputs else [])]
        steady = (c for c in chosen if not self._is_about_time(c) and c != names.MAGNITUDE)
        return {self._need_key(column, "text"): column for column in steady}

    def _plan_sums(self, label: s.FieldKind) -> SumBy:
        columns = self.columns
        by = [column for column in columns.by if column != names.MAGNITUDE]  # that of the sum
        keys = [*map(s.key, (*columns.sum_by, *by)), *([s.TIME] if self.time else [])]
        cutoff = columns.cutoff and self._need_key(columns.cutoff, label)
        return SumBy(tuple(dict.fromkeys([*keys, *filter(None, [cutoff])])), cutoff)

    def _peek(self, reading: Reading, fields: s.Fields, ledger: Ledger) -> Iterator[pl.DataFrame]:
        return results(reading.table.tasks(fields, ledger.scratch()))

    def _choose_median(self, ledger: Ledger) -> None:
        data = self.request.data
        for column in names.conventional(names.QUANTILE, data.table.columns)[:1]:
            fields = {n: f for n, f in data.fields.items() if n.startswith(("where:", s.MODEL))}
            levels = {LEVEL: s.Field(column, "label", optional=True)}
            for kind in names.conventional(["output_type", "type"], data.table.columns)[:1]:
                levels[OUTPUT_TYPE] = s.Field(kind, "label", optional=True)
            frames = self._peek(data, fields | levels, ledger)
            chosen = (f.filter(passing(f, data.tests)) if data.tests else f for f in frames)
            if medians := choose_medians(chosen, data.table.name, column):
                if medians.gaps and self.needs.models in ("counted", "completed"):
                    hint = "A model cannot pass on part of its rows: add the medians."
                    raise DataError(medians.gaps, hint)
                data.fields |= levels
                data.tests.append(medians)  # type: ignore[arg-type]
                ledger.note("median", medians.describe(column))

    def _horizon_step(self, ledger: Ledger) -> Span | None:
        if all(field.column != names.HORIZON for field in self.request.derived.values()):
            return None
        found = []
        for column in filter(None, (self.columns.time, self.columns.cutoff)):
            readings = (r for r in (self.request.data, self.request.truth) if r and r.own(column))
            fields = {s.TIME: s.Field(column, "time")}
            frames = (frame for r in readings for frame in self._peek(r, fields, ledger))
            found = [frame[s.TIME].unique().shrink_to_fit() for frame in frames]
            if found and pl.concat(found).drop_nulls().n_unique() > 1:
                break  # otherwise the cutoffs show the distance between steps
        return cadence(pl.concat(found)) if found else Span(1, "steps")

    def _read_lookup(self, reading: Reading, ledger: Ledger) -> Lookup:
        tasks = reading.table.tasks(reading.fields, ledger)
        frames = (drop_unreadable(task(), reading.fields, ledger) for task in tasks)
        return Lookup.of(reading.table.name, reading.keys, frames, ledger)
