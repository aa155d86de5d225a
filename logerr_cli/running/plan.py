"""The steps that the commands share, and the lazy plan that a list of steps makes."""

from collections.abc import Iterable
from functools import partial

import polars as pl

from logerr_cli.planning.routes import Routes
from logerr_cli.running import tables
from logerr_cli.running.case import minds_case
from logerr_cli.running.derived import derive
from logerr_cli.running.filters import bind, keep_passing
from logerr_cli.running.joins import join_truth
from logerr_cli.running.lookup import attach_lookup, read_lookup
from logerr_cli.running.models import stack_models
from logerr_cli.running.policies import handle_missing, handle_negative
from logerr_cli.running.quantiles import is_median
from logerr_cli.running.samples import median_of_samples
from logerr_cli.running.steps import Gathering, PerBatch, Step, apply
from logerr_cli.running.sums import sum_across_batches, sum_within_batches
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.query import Query
from logerr_cli.spec.tables import Part

_BAND = s.key(names.MAGNITUDE)
_TEXTS = ("text", "key")


def build(query: Query, steps: Iterable[Step], part: Part | None = None) -> pl.LazyFrame:
    """The forecasts' rows that meet their conditions, after each step in turn."""
    medians = (partial(is_median, query.medians),) if query.medians else ()
    rows = tables.read(Routes(query).data, part, medians, counted_as=len(query.columns.actuals))
    return apply(steps, rows)


def usual_steps(query: Query) -> list[Step]:
    """From the files to rows that can be scored."""
    return [*reading_steps(query), handle_missing(query), *finishing_steps(query)]


def joining_steps(query: Query) -> list[Step]:
    """Brings in the truth, the lookup and the columns that are derived from times."""
    routes, steps = Routes(query), list[Step]()
    if query.medians and query.medians.has_samples:
        medians = partial(median_of_samples, query, routes.data.fields)
        steps.append(Gathering(medians, "the samples of a forecast are brought together"))
    if routes.truth:
        join = partial(join_truth, query, routes, tables.read(routes.truth))
        steps += [Gathering(join, "--truth pairs rows across files"), partial(_copy_keys, routes)]
    if routes.lookup:
        entries = read_lookup(routes.lookup, query.inputs)
        steps.append(
            partial(attach_lookup, entries, routes.lookup.keys, minds_case(query.settings))
        )
    if of_times := {n: f for n, f in routes.derived.items() if f.column != names.MAGNITUDE}:
        steps.append(derive(of_times, query.horizon_step))
    return steps


def reading_steps(query: Query) -> list[Step]:
    """To a row for each model and forecast, with its values as they were read."""
    routes = Routes(query)
    steps: list[Step] = [*joining_steps(query), *stack_models(query)]
    bands = {n: f for n, f in routes.derived.items() if f.column == names.MAGNITUDE}
    if names.MAGNITUDE not in query.columns.sum_by:
        bands.pop(_BAND, None)  # is that of the value that is scored
    if bands:
        steps.append(derive(bands, None))
    if routes.late_conditions:
        steps.append(_filter_late(query, routes))
    return steps


def finishing_steps(query: Query) -> list[Step]:
    """Sums come after missing values are handled, and before negative ones are."""
    steps: list[Step] = []
    if query.columns.sum_by:
        steps += [sum_within_batches(query), Gathering(partial(sum_across_batches, query))]
    steps.append(handle_negative(query))
    if _BAND in query.fields and names.MAGNITUDE not in query.columns.sum_by:
        steps.append(derive({_BAND: query.fields[_BAND]}, None))
    return steps


def _copy_keys(routes: Routes, rows: pl.LazyFrame) -> pl.LazyFrame:
    """A join key also serves the fields that name its column."""
    assert routes.truth
    copies = []
    for name, key in routes.copies.items():
        copy = pl.col(key)
        if routes.kinds[name] in _TEXTS and routes.truth.fields[key].kind not in _TEXTS:
            copy = copy.map_batches(as_text, pl.String, is_elementwise=True)
        copies.append(copy.alias(name))
    return rows.with_columns(copies).drop(routes.truth.keys)


def _filter_late(query: Query, routes: Routes) -> Step:
    tests = [
        bind(name, condition, routes.kinds[name], query.inputs.holder(condition.column))
        for name, condition in routes.late_conditions.items()
    ]
    return PerBatch(lambda batch, findings: keep_passing(batch, tests, findings, 1))
