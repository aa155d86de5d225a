"""What happens to a value that is missing, out of range or negative."""

from functools import partial

import numpy as np
import polars as pl

from logerr_cli.planning.decide import FILL_TIME
from logerr_cli.running.steps import PerBatch, Step
from logerr_cli.scoring.kernel import Floats
from logerr_cli.spec import limits
from logerr_cli.spec import rows as s
from logerr_cli.spec.findings import Finding, reject
from logerr_cli.spec.query import Query

NEGATIVE_KEPT, ZERO_WEIGHT = "negative_kept", "zero_weight"  # kinds of findings
_PLACE = {s.ACTUAL: s.ACTUAL_AT, s.FORECAST: s.AT, s.WEIGHT: s.AT}


def handle_missing(query: Query) -> Step:
    return PerBatch(partial(_missing, query))


def handle_negative(query: Query) -> Step:
    return PerBatch(partial(_negative, query))


def _is_within(values: pl.Series, least: float) -> bool:
    """False with any null or NaN."""
    return not values.has_nulls() and all(
        array.min() >= least and array.max() <= limits.VALUE for array in _arrays(values)
    )


def _arrays(values: pl.Series) -> list[Floats]:
    return [chunk.to_numpy() for chunk in values.get_chunks() if len(chunk)]


def _missing(query: Query, batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
    values = [name for name in _PLACE if name in batch]
    is_timed = s.TIME not in batch or not batch[s.TIME].has_nulls()
    if is_timed and all(
        _is_within(batch[n], 0 if n == s.WEIGHT else -limits.VALUE) for n in values
    ):
        return batch

    def refuse(faulty: pl.Expr, name: str, problem: str, hint: str) -> pl.DataFrame:
        column = query.columns.weight or ""  # the other two say where they came from
        return reject(
            batch, faulty, findings, problem, hint, value=name, column=column, at=_PLACE[name]
        )

    batch = batch.with_columns(pl.col(values).fill_nan(None))
    actual, forecast, policy = pl.col(s.ACTUAL), pl.col(s.FORECAST), query.settings.missing
    if s.HAS_FORECAST in batch:
        batch = batch.with_columns(forecast.is_not_null().alias(s.HAS_FORECAST))
    if policy == "zero":
        has_happened = pl.lit(True)
        if FILL_TIME in batch:
            has_happened = pl.col(FILL_TIME) <= pl.lit(query.last_actual, batch[FILL_TIME].dtype)
        batch = batch.with_columns(
            actual.fill_null(pl.when(has_happened).then(0)), forecast.fill_null(0)
        )
    for name in (s.ACTUAL, s.FORECAST):
        if policy == "error":
            hint = "Fill it in, or choose --missing skip or --missing zero."
            batch = refuse(pl.col(name).is_null(), name, f"the {name} is missing", hint)
        batch = batch.with_columns(s.leave_out(pl.col(name).is_null(), f"missing_{name}"))
    for name in values:
        hint = f"Correct it: values must lie within ±{limits.VALUE:g}."
        batch = refuse(pl.col(name).abs() > limits.VALUE, name, "is infinite or too large", hint)
    if s.WEIGHT in batch:
        weight, hint = pl.col(s.WEIGHT), "Every scored row needs a weight of 0 or more."
        batch = refuse(s.IS_SCORED & weight.is_null(), s.WEIGHT, "the weight is missing", hint)
        batch = refuse(s.IS_SCORED & (weight < 0), s.WEIGHT, "is a negative weight", hint)
    if query.time:
        untimed = s.IS_SCORED & pl.col(s.TIME).is_null()
        hint = "Fill it in, or leave such rows out with --where."
        batch = reject(batch, untimed, findings, "the time is missing", hint, column=query.time)
    return batch


def _negative(query: Query, batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
    settings, offset = query.settings, query.settings.offset
    policies = dict.fromkeys((s.ACTUAL, s.FORECAST, s.REFERENCE), settings.negative)
    policies[s.ACTUAL] = settings.actual_policy
    lowest = 0 if offset else 5e-324  # that needs no policy
    affected = [
        name
        for name in policies
        if name in batch and any(np.any(array < lowest) for array in _arrays(batch[name]))
    ]
    for name in (name for name in affected if policies[name] == "drop"):
        value, reason = pl.col(name), "not_shared" if name == s.REFERENCE else "negative_dropped"
        # Coverage counts only rows that have an actual, and a dropped one is none.
        kept = pl.when(value >= 0).then(value) if name == s.ACTUAL else value
        batch = batch.with_columns(s.leave_out(value < 0, reason), kept)
    for name in affected:
        value = pl.col(name)
        negative = s.IS_SCORED & (value < 0)
        if policies[name] == "clip":
            fate = pl.col(s.FATE) if name == s.REFERENCE else s.leave_out(negative, "clipped")
            batch = batch.with_columns(fate, pl.when(negative).then(0).otherwise(value).alias(name))
        if name == s.REFERENCE:
            continue  # its own rows answer for its faults
        flag = (
            "--negative-actual" if name == s.ACTUAL and settings.negative_actual else "--negative"
        )
        if policies[name] == "error":
            problem = "is a negative sum" if s.COUNT in batch else "is negative"
            hint = f"Choose {flag} clip (set to 0), drop (leave out) or keep (if above -offset)."
            batch = reject(batch, negative, findings, problem, hint, value=name, at=_PLACE[name])
        problem = f"has no logarithm with offset {offset:g}"
        hint = (
            f"Raise --offset, or choose {flag} clip or drop."
            if offset
            else "Use an --offset above 0."
        )
        outside = s.IS_SCORED & (value <= -offset)
        batch = reject(batch, outside, findings, problem, hint, value=name, at=_PLACE[name])
    if allowed := [name for name in affected if policies[name] == "keep" and name != s.REFERENCE]:
        findings += _count_lines(batch, pl.any_horizontal(pl.col(allowed) < 0), NEGATIVE_KEPT)
    if s.WEIGHT in batch and not _is_within(batch[s.WEIGHT], 5e-324):
        findings += _count_lines(batch, pl.col(s.WEIGHT) == 0, ZERO_WEIGHT)
    return batch


def _count_lines(batch: pl.DataFrame, which: pl.Expr, kind: str) -> list[Finding]:
    """Several models may share a line."""
    lines = batch.filter(s.IS_SCORED & which).select(s.place(batch).n_unique()).item()
    return [Finding(kind, lines)] if lines else []
