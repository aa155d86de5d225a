"""The first step: one input's rows, in the long form, that meet its conditions."""

from functools import partial

import numpy as np
import polars as pl

from logerr_cli.planning.routes import Route
from logerr_cli.reading.batches import each_batch, without
from logerr_cli.running.filters import Test, bind, keep_passing
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.findings import Finding, reject
from logerr_cli.spec.tables import Field, Fields, Melt, Part, View


def read(
    route: Route, part: Part | None = None, more_tests: tuple[Test, ...] = (), counted_as: int = 0
) -> pl.LazyFrame:
    """Each row that is filtered out counts `counted_as` times: once for each output, or never."""
    rows = _scan(route.view, route.fields, part)
    tests = [bind(n, c, route.fields[n].kind, route.view) for n, c in route.conditions.items()]
    tests += more_tests
    if not tests and s.UNREADABLE not in rows.collect_schema():
        return rows

    def sift(batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        batch = keep_passing(batch, tests, findings, counted_as)
        return without(_reject_unreadable(route.fields, batch, findings), route.conditions)

    return each_batch(rows, sift)


def _reject_unreadable(
    fields: Fields, batch: pl.DataFrame, findings: list[Finding]
) -> pl.DataFrame:
    if s.UNREADABLE not in batch:
        return batch
    for name in batch[s.UNREADABLE_IN].drop_nulls().unique() if batch[s.UNREADABLE].count() else ():
        problem, hint = "is not a date", "Correct it, or give its spelling with --time-format."
        if fields[name].kind == "number":
            problem = "is not a number"
            hint = "Correct it, declare it missing with --na TEXT, or set --decimal or --encoding."
        faulty, column = pl.col(s.UNREADABLE_IN) == name, fields[name].column
        batch = reject(batch, faulty, findings, problem, hint, value=s.UNREADABLE, column=column)
    return without(batch, (s.UNREADABLE, s.UNREADABLE_IN))


def _scan(view: View, fields: Fields, part: Part | None) -> pl.LazyFrame:
    if view.melt is None:
        return view.table.scan(fields, part)
    made = {name: field for name, field in fields.items() if view.is_made(field.column)}
    cells = {f"step:{i}": Field(column, "number") for i, column in enumerate(view.melt.steps)}
    stored = {name: field for name, field in fields.items() if name not in made} | cells
    return each_batch(view.table.scan(stored, part), partial(_melt, view.melt, stored, made))


def _melt(
    melt: Melt, stored: Fields, made: Fields, batch: pl.DataFrame, findings: list[Finding]
) -> pl.DataFrame:
    batch = _reject_unreadable(stored, batch, findings)
    cells = [f"step:{i}" for i in range(len(melt.steps))]
    step, row = np.divmod(np.arange(len(cells) * batch.height, dtype=np.uint32), batch.height or 1)
    columns = []
    for name, field in made.items():
        if field.column != names.STEP:
            values = pl.concat(batch[cells].get_columns(), rechunk=True)
            sources = pl.Series(s.SOURCE + name, melt.steps, s.coded(s.SOURCE))
            columns += [values.alias(name), sources[step]]
        elif field.kind == "local" and melt.times.dtype != pl.Datetime:
            raise UsageError("Calendar periods need step columns that are named by date.")
        else:
            steps = melt.labels if field.kind in ("label", "text") else melt.times
            columns.append(steps[step].alias(name))
    others = set(batch.columns) - set(cells)
    return batch[[name for name in batch.columns if name in others]][row].hstack(columns)
