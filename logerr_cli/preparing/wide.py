"""Wide sheets, with a row per series and a column per step, read as long ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from logerr_cli import names
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import then
from logerr_cli.batches.schema import (
    LABELS,
    NAMED,
    NUMERIC,
    ColumnKind,
    Field,
    Fields,
    Input,
    Part,
    Task,
)
from logerr_cli.errors import DataError, UsageError, counted
from logerr_cli.preparing.columns import Inputs, find, named_by_options
from logerr_cli.preparing.filters import Condition
from logerr_cli.preparing.policies import drop_unreadable
from logerr_cli.settings import CheckSettings, Settings


@dataclass
class Unpivoted:
    """An input with a row per step, in the columns `step` and `value`."""

    table: Input
    value: str
    steps: list[str]  # its own columns
    labels: pl.Series  # what both files call those steps
    times: pl.Series
    name: str = field(init=False)
    columns: list[str] = field(init=False)
    batches: float = field(init=False)

    def __post_init__(self) -> None:
        hidden = {*map(names.fold, self.steps), names.STEP, self.value}
        kept = [column for column in self.table.columns if names.fold(column) not in hidden]
        self.name, self.columns = self.table.name, [*kept, names.STEP, self.value]
        self.batches = self.table.batches * min(len(self.steps), 8)

    def kind(self, column: str) -> ColumnKind:
        return "text" if column == names.STEP else self.table.kind(column)

    def lacking(self, column: str) -> list[int]:
        return [] if column in (names.STEP, self.value) else self.table.lacking(column)

    def first_match(self, column: str, pattern: str) -> str | None:
        return self.table.first_match(column, pattern)

    def parse_times(self, texts: Sequence[str], like: str | None = None) -> pl.Series:
        return self.table.parse_times(texts, None if like == names.STEP else like)

    def tasks(
        self, fields: Fields, ledger: Ledger, part: Part | None = None
    ) -> Iterator[Task[pl.DataFrame]]:
        made = {n: f for n, f in fields.items() if f.column in (names.STEP, self.value)}
        cells = {f"step:{i}": Field(column, "number") for i, column in enumerate(self.steps)}
        read = {**{n: f for n, f in fields.items() if n not in made}, **cells}

        def unpivot(frame: pl.DataFrame) -> pl.DataFrame:
            frame = drop_unreadable(frame, cells, ledger)
            step, row = np.divmod(np.arange(len(cells) * frame.height), max(frame.height, 1))
            values = pl.concat([frame[name] for name in cells])
            columns = []
            for name, wanted in made.items():
                if wanted.column == self.value:
                    columns += [values.alias(name), pl.Series(NAMED + name, self.steps)[step]]
                elif wanted.kind == "local" and self.times.dtype != pl.Datetime:
                    raise UsageError("Calendar periods need step columns that are named by date.")
                else:
                    source = self.labels if wanted.kind in (*LABELS, "text") else self.times
                    columns.append(source.gather(step).alias(name))
            return frame.drop(cells)[row].with_columns(columns)

        return then(self.table.tasks(read, ledger, part), unpivot)


def unpivot(inputs: Inputs, settings: Settings, ledger: Ledger) -> tuple[Inputs, Settings]:
    """The inputs as long tables, and the settings that read them."""
    data, truth = inputs.data, inputs.truth
    if truth is None:
        raise UsageError("--wide needs a second sheet with the actuals.", "Add --truth FILE.")
    if settings.time:
        raise UsageError("With --wide, the step columns are the time.", "Leave out --time.")
    ours = _steps(data, settings.forecast, settings)
    theirs = _steps(truth, settings.actual, settings)
    on = list(settings.on) or [
        column
        for column in data.columns
        if column not in ours and names.matches(column, set(truth.columns) - set(theirs))
    ]
    if not on:
        problem = f"{data.name} and {truth.name} have no key column in common."
        raise UsageError(problem, "Name the keys with --on KEY=TRUTH_KEY.")
    known = {names.fold(column): i for i, column in enumerate(theirs)}
    found = [known[name] for name in map(names.fold, ours) if name in known]
    if found or not any(data.parse_times(steps).has_nulls() for steps in (ours, theirs)):
        is_check = isinstance(settings, CheckSettings)  # where every truth row counts
        if found and len(theirs) > 2 * len(ours) and not (settings.actual or is_check):
            theirs = theirs[min(found) : max(found) + 1]
            message = f"The truth's steps outside {theirs[0]} to {theirs[-1]} were not forecast."
            ledger.note("truth_outside_dates", message)
        spelled = {names.fold(column): column for column in (*theirs, *ours)}
        labels = list(spelled.values())
        order = {name: i for i, name in enumerate(spelled)}
        places = [[order[names.fold(column)] for column in steps] for steps in (ours, theirs)]
    else:
        if len(theirs) > 2 * len(ours):
            raise DataError(
                f"{truth.name} has {len(theirs):,} steps and {data.name} has {len(ours):,} with "
                "other names, so it is not clear which belong together.",
                f"Name the actuals' steps, such as --actual {theirs[-len(ours)]}..{theirs[-1]}",
            )
        labels = [*ours, *theirs[len(ours) :]]
        places = [list(range(len(steps))) for steps in (ours, theirs)]
        message = f"Steps were matched by position, from {ours[0]} with {theirs[0]}"
        ledger.note("steps_by_position", f"{message} ({counted(len(labels), 'step')}).")
    times = data.parse_times(labels)
    if times.has_nulls():
        times = pl.Series(range(1, len(labels) + 1))
    text = pl.Series(labels).str.strip_chars()
    long = (
        Unpivoted(table, value, steps, text.gather(at), times.gather(at))
        for table, value, steps, at in zip(
            (data, truth), ("forecast", "actual"), (ours, theirs), places, strict=True
        )
    )
    plain = replace(
        settings, actual=["actual"], forecast=["forecast"], time=names.STEP, on=[*on, names.STEP]
    )
    return Inputs(next(long), next(long), inputs.lookup), plain


def _steps(table: Input, given: Sequence[str], settings: Settings) -> list[str]:
    steps = []
    for text in given:
        first, _, last = (text, "", "") if text in table.columns else text.partition("..")
        start, end = (table.columns.index(find(name, table)) for name in (first, last or first))
        steps += table.columns[start : end + 1]
    if not given:
        taken = [*named_by_options(settings), *(Condition.parse(w).column for w in settings.where)]
        taken += [] if settings.on else table.columns[:1]  # the series' id, even if a number
        keys = {*map(names.fold, taken), *names.CUTOFF, *names.QUANTILE, "id"}
        steps = [
            column
            for column in table.columns
            if not (names.fold(column) in keys or names.is_incidental(column))
            and table.kind(column) in NUMERIC
        ]
        # Beside d1, d2 and d3, a number column called `store` is a key.
        numbered = [column for column in steps if any(map(str.isdigit, column))]
        steps = numbered if 2 * len(numbered) >= len(steps) else steps
    if not steps:
        raise DataError(f"{table.name} has no number columns to take as steps.")
    return list(dict.fromkeys(steps))
