"""Carries out a plan: read, filter, join, derive, split by model, apply the policies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.frames import with_constants
from logerr_cli.batches.labels import as_text
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import results, then
from logerr_cli.preparing import joins
from logerr_cli.preparing.derived import derive
from logerr_cli.preparing.filters import passing
from logerr_cli.preparing.pairing import Lineup, choose_reference, meet, usable_forecasts
from logerr_cli.preparing.plan import Plan
from logerr_cli.preparing.policies import Policies, drop_unreadable
from logerr_cli.preparing.request import Reading

Tasks = Iterator[s.Task[pl.DataFrame]]


@dataclass
class Rows:
    plan: Plan
    ledger: Ledger
    last_actual: pl.Series | None = None  # the last time that has an actual

    def stream(self, part: s.Part | None = None) -> s.Stream:
        """Clean rows; with `--sum-by`, the rows to add up and then `finish`."""
        plan = self.plan
        stream = then(self._joined(part), self._split)
        if plan.lines_up and plan.needs.models == "completed":
            lineup = self._line_up(stream)
            stream = lineup.tasks(partial(lineup.complete, plan.settings.missing == "zero"))
        stream = then(stream, lambda fs: [self.policies.missing(f, self.last_actual) for f in fs])
        if plan.lines_up and plan.needs.models == "paired":
            lineup = self._line_up(stream)
            stream = lineup.tasks(partial(lineup.pair, self._reference(lineup.models or [""])))
        elif plan.needs.models == "paired":
            stream = then(stream, partial(_meet, plan.models.index(self._reference(plan.models))))
        return stream if plan.sum_by else then(stream, self.finish)

    def finish(self, frames: s.Frames) -> s.Frames:
        frames = [self.policies.negative(frame) for frame in frames]
        band = s.key(names.MAGNITUDE)
        if band in self.plan.request.derived and names.MAGNITUDE not in self.plan.columns.sum_by:
            return [self._derive(frame, [band]) for frame in frames]
        return frames

    def account(self) -> None:
        """Once every row has been seen."""
        self.ledger.raise_faults()
        inputs = self.plan.inputs
        if inputs.truth:
            joins.account(self.ledger, inputs.data.name, inputs.truth.name)
        if self.plan.lookup:
            self.plan.lookup.account(self.ledger)

    def find_last_actual(self) -> pl.Series | None:
        """A pass of its own, as the last actual may be anywhere in the file."""
        plan, request = self.plan, self.plan.request
        if plan.filling is None:
            return None
        ahead = Rows(plan, self.ledger.scratch())
        holder, name = (
            request.truth or request.data,
            request.copies.get(plan.filling, [plan.filling])[0],
        )
        actuals = [n for n in holder.fields if n.startswith(s.ACTUAL)]
        if name in holder.fields:
            tasks = holder.table.tasks(
                {n: holder.fields[n] for n in (name, *actuals)}, ahead.ledger
            )
        else:
            tasks, name = then(ahead._joined(None), ahead._attach), plan.filling
        given = pl.any_horizontal(pl.col(actuals).is_not_nan())
        lasts = list(results(then(tasks, lambda f: f.select(pl.col(name).filter(given).max()))))
        return pl.concat(lasts).max().to_series() if lasts else None

    @cached_property
    def policies(self) -> Policies:
        return Policies(self.plan.settings, self.ledger, self.plan.columns.weight, self.plan.time)

    def _reference(self, models: list[str]) -> str:
        given = getattr(self.plan.settings, "reference", None)
        self.plan.reference = choose_reference(given, models)
        return self.plan.reference

    def _line_up(self, stream: s.Stream) -> Lineup:
        lineup = Lineup(self.plan.ids, self.ledger)
        lineup.gather(stream, self.plan.batches)
        return lineup

    def _read(self, reading: Reading, part: s.Part | None = None) -> Tasks:
        # Truth rows that --where leaves out belong to no model.
        counter = self.ledger if reading is self.plan.request.data else self.ledger.scratch()
        outputs = len(self.plan.columns.actuals)

        def sift(frame: pl.DataFrame) -> pl.DataFrame:
            if reading.tests:
                frame = counter.filter(frame, passing(frame, reading.tests), outputs)
            frame = drop_unreadable(frame, reading.fields, self.ledger)
            return frame.drop(test.name for test in reading.tests) if reading.tests else frame

        return then(reading.table.tasks(reading.fields, self.ledger, part), sift)

    def _joined(self, part: s.Part | None) -> Tasks:
        plan, data, truth = self.plan, self.plan.request.data, self.plan.request.truth
        if truth is None:
            return self._read(data, part)
        join = joins.Join(
            truth.keys, self.ledger, plan.needs.every_date, plan.needs.models != "completed"
        )
        return join.tasks(self._read(data), self._read(truth), plan.batches + truth.table.batches)

    def _attach(self, frame: pl.DataFrame) -> pl.DataFrame:
        request = self.plan.request
        if request.truth:
            frame = frame.with_columns(
                (
                    as_text(frame[key])
                    if kind == "text" != request.data.fields[key].kind
                    else frame[key]
                ).alias(name)
                for name, (key, kind) in request.copies.items()
            ).drop(request.truth.keys)
        if self.plan.lookup:
            frame = self.plan.lookup.attach(frame, self.ledger)
        return self._derive(
            frame, [n for n, f in request.derived.items() if f.column != names.MAGNITUDE]
        )

    def _derive(self, frame: pl.DataFrame, wanted: list[str]) -> pl.DataFrame:
        derived, step = self.plan.request.derived, self.plan.step
        columns = [derive(frame, derived[name], step).alias(name) for name in wanted]
        return frame.with_columns(columns) if columns else frame

    def _split(self, frame: pl.DataFrame) -> s.Frames:
        """A frame for each forecast column, all with the same rows."""
        plan, columns, frames = self.plan, self.plan.columns, []
        frame = self._attach(frame)
        values = tuple(
            f"{prefix}{role}:" for prefix in ("", s.NAMED) for role in (s.ACTUAL, s.FORECAST)
        )
        shared = [name for name in frame.columns if not name.startswith(values)]
        late = s.key(names.MAGNITUDE) if names.MAGNITUDE not in columns.sum_by else None
        bands = [
            n for n, f in plan.request.derived.items() if f.column == names.MAGNITUDE and n != late
        ]
        for a, f in columns.pairs:
            own, constants = {}, dict[str, str | float]()
            for role, number, column in (
                (s.ACTUAL, a, columns.actuals[a]),
                (s.FORECAST, f, columns.forecasts[f]),
            ):
                if role == s.FORECAST and plan.needs.history:
                    constants[role] = 1.0
                else:
                    own[f"{role}:{number}"] = role
                if (origin := f"{s.NAMED}{role}:{number}") in frame:
                    own[origin] = s.NAMED + role
                else:
                    constants[s.NAMED + role] = column
            if columns.has_outputs:
                constants[s.key(names.OUTPUT)] = columns.actuals[a]
            if s.MODEL not in frame:
                constants[s.MODEL] = plan.models[f * (not columns.has_outputs)]
            rows = frame[[*shared, *own]]
            rows.columns = [*shared, *own.values()]
            rows = self._derive(with_constants(rows, constants), bands)
            if s.MODEL in frame and (rows[s.MODEL].dtype != pl.String or rows[s.MODEL].has_nulls()):
                rows = rows.with_columns(as_text(rows[s.MODEL]).fill_null(s.BLANK))
            if tests := plan.request.late_tests:
                rows = self.ledger.filter(rows, passing(rows, tests))
            frames.append(rows)
        return frames


def _meet(reference: int, frames: s.Frames) -> s.Frames:
    forecasts = usable_forecasts(frames[reference])
    return [meet(frame, forecasts) for frame in frames]
