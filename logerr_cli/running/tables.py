"""The first step: one input's rows, in the long form, that meet its conditions."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from logerr_cli.planning.routes import Route
from logerr_cli.reading.batches import detach, each_batch, without
from logerr_cli.running.filters import Test, bind, keep_passing
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.cells import UNCALCULATED, looks_like_period
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.findings import FILTERED, Finding, reject
from logerr_cli.spec.labels import as_text, per_distinct
from logerr_cli.spec.tables import Field, Fields, Measure, Melt, Part, View

_MEASURE, _CELL, _YEAR = "measure", "cell:", "cell:\0year"


def read(
    route: Route, part: Part | None = None, more_tests: Sequence[Test] = (), counted_as: int = 0
) -> pl.LazyFrame:
    """Each row that is filtered out counts `counted_as` times: once for each output, or never."""
    view = route.view
    made = {name: field for name, field in route.fields.items() if view.is_made(field.column)}
    stored = {name: field for name, field in route.fields.items() if name not in made}
    for field in made.values():
        sources = view.melt.values.get(field.column, ()) if view.melt else ()
        stored |= {_CELL + column: Field(column, "number") for column in sources if column}
    if view.measure:
        stored[_MEASURE] = Field(view.measure.column, "label")
    if year := _year_of_steps(view, made):
        stored[_YEAR] = Field(year, "text")
    rows = view.table.scan(stored, part)
    tests = {
        n: bind(n, c, route.fields[n].kind, view, route.fields[n].in_utc)
        for n, c in route.conditions.items()
    }
    early = [*(test for name, test in tests.items() if name in stored), *more_tests]
    late = [test for name, test in tests.items() if name in made]
    if view.totals is not None:
        early.append(partial(_is_no_total, view.totals))
    is_plain = not (early or view.melt or view.measure or route.logged)
    if is_plain and s.UNREADABLE not in rows.collect_schema():
        return rows

    def sift(batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        per_line = counted_as * view.rows_per_line
        if route.is_second_reading:
            findings.clear()  # the first has them too
        if view.measure:
            batch = _of_measure(view.measure, batch, findings, per_line)
        batch = keep_passing(_without_logs(route, stored, batch), early, findings, per_line)
        batch = _reject_unreadable(stored, batch, findings)
        if view.melt:
            batch = _without_logs(route, made, _melt(view.melt, made, batch))
        return without(keep_passing(batch, late, findings, counted_as), route.conditions)

    return each_batch(rows, sift)


def batches(route: Route) -> Iterator[pl.DataFrame]:
    """For a look ahead. The main pass makes the same findings again."""
    return (detach(batch)[0] for batch in read(route).collect_batches())


def _year_of_steps(view: View, made: Fields) -> str | None:
    """The column of years, where headers such as Jan and Feb start again in each."""
    if view.melt is None or view.melt.times.dtype == pl.Datetime:
        return None
    if not any(field.kind == "time" for field in made.values()):
        return None
    labels = view.melt.labels.to_list()
    are_yearly = len(labels) < 100 and all(map(looks_like_period, labels))
    return next(filter(names.is_year, view.table.columns), None) if are_yearly else None


def _is_no_total(totals: Sequence[int], batch: pl.DataFrame) -> pl.Series:
    return pl.Series(~np.isin(batch[s.AT].to_numpy(), totals))


def _of_measure(
    measure: Measure, batch: pl.DataFrame, findings: list[Finding], counted_as: int
) -> pl.DataFrame:
    def is_among(wanted: Sequence[str]) -> pl.Series:
        slugs = {names.slug(label).rstrip(".:") for label in wanted}
        return per_distinct(
            batch[_MEASURE],
            lambda labels: pl.Series(
                [names.slug(x or "").rstrip(".:") in slugs for x in as_text(labels)],
                dtype=pl.Boolean,
            ),
        )

    if (is_header := is_among([measure.column])).any():
        problem, hint = "is a second header, with other columns", "Put the blocks side by side."
        batch = reject(batch, is_header, findings, problem, hint)
    others = batch.height - int(is_among([*measure.labels, *measure.elsewhere]).sum())
    findings += [Finding(FILTERED, others * counted_as)] if others * counted_as else []
    return without(batch.filter(is_among(measure.labels)), [_MEASURE])


def _without_logs(route: Route, fields: Fields, batch: pl.DataFrame) -> pl.DataFrame:
    """--logged. Rounded, so that the logarithm of 1 comes back as 1 and not its neighbour."""
    logged = [
        n
        for n, f in fields.items()
        if f.kind == "number" and f.column in route.logged and not n.startswith(_CELL)
    ]
    for name in logged:
        values, offset = batch[name], route.offset
        with np.errstate(over="ignore"):
            plain = (
                np.expm1(values.to_numpy() - math.log(offset)) * offset
                if offset
                else np.exp(values.to_numpy())
            )
        batch = batch.with_columns(pl.Series(name, plain).round_sig_figs(14))
    return batch


def _reject_unreadable(
    fields: Fields, batch: pl.DataFrame, findings: list[Finding]
) -> pl.DataFrame:
    if s.UNREADABLE not in batch:
        return batch
    for name in batch[s.UNREADABLE_IN].drop_nulls().unique() if batch[s.UNREADABLE].count() else ():
        faulty, column = pl.col(s.UNREADABLE_IN) == name, fields[name].column
        is_formula = faulty & (pl.col(s.UNREADABLE) == UNCALCULATED)
        problem = "its formula was never calculated"
        hint = "Open the workbook in a spreadsheet program, recalculate it and save it."
        batch = reject(batch, is_formula, findings, problem, hint, column=column)
        problem, hint = "is not a date", "Correct it, or give its spelling with --time-format."
        if fields[name].kind == "number":
            problem = "is not a number"
            hint = "Correct it, declare it missing with --na TEXT, or set --decimal or --encoding."
        batch = reject(batch, faulty, findings, problem, hint, value=s.UNREADABLE, column=column)
    return without(batch, (s.UNREADABLE, s.UNREADABLE_IN))


def _melt(melt: Melt, made: Fields, batch: pl.DataFrame) -> pl.DataFrame:
    cells = len(melt.labels) * batch.height
    step, row = np.divmod(np.arange(cells, dtype=np.uint32), batch.height or 1)
    gap, columns = pl.Series(dtype=pl.Float64).clear(batch.height), []
    for name, field in made.items():
        if sources := melt.values.get(field.column):
            values = (batch[_CELL + column] if column else gap for column in sources)
            columns.append(pl.concat(values, rechunk=True).alias(name))
            columns.append(pl.Series(s.SOURCE + name, sources, s.coded(s.SOURCE))[step])
        elif field.kind in ("local", "date") and melt.times.dtype != pl.Datetime:
            raise UsageError(
                f"Steps such as {melt.labels[0]} have no place in a calendar.",
                "Name each column by its date, or by its month and year.",
            )
        else:
            steps = melt.labels if field.kind in ("label", "text", "key") else melt.times
            steps = steps[step]
            if field.kind == "time" and _YEAR in batch:
                steps += 100 * batch[_YEAR].str.extract("([0-9]{2,4})").cast(pl.Int64)[row]
            columns.append(steps.alias(name))
    return batch[[name for name in batch.columns if not name.startswith(_CELL)]][row].hstack(
        columns
    )
