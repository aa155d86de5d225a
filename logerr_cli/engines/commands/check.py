"""May this model ship?"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import regroup
from logerr_cli.batches.labels import describe
from logerr_cli.batches.spans import Span, all_midnight
from logerr_cli.batches.summary import Summary, Tables, Totals
from logerr_cli.engines.commands.rolling import require_time, window_of
from logerr_cli.engines.inputs import open_inputs
from logerr_cli.engines.run import Run
from logerr_cli.errors import UsageError, counted, listed
from logerr_cli.preparing.pairing import fingerprint, is_unnamed
from logerr_cli.preparing.plan import Needs
from logerr_cli.reading.baseline import read_baseline
from logerr_cli.results import CheckResult, ModelScore, Note, Period
from logerr_cli.scoring import baselines, gates, monitoring, totals
from logerr_cli.scoring.baselines import Finding
from logerr_cli.scoring.formulas import with_defaults
from logerr_cli.scoring.gates import OWED, Evidence
from logerr_cli.scoring.rules import Gate, gate_of_check
from logerr_cli.scoring.windows import AllSteps
from logerr_cli.settings import CheckSettings

_OWED = (pl.col("n") + pl.col("uncovered")).alias(OWED)


def check(data: Any, settings: CheckSettings) -> CheckResult:
    gate = gate_of_check(settings)
    span = None if settings.window is None else window_of(settings)
    max_age = None if settings.max_age is None else Span.of_time(settings.max_age, "--max-age")
    baseline = read_baseline(os.fspath(settings.baseline)) if settings.baseline else None
    needs = Needs("steps" if span or max_age else "no", models="counted", every_date=True)
    run = Run(open_inputs(data, settings), needs)
    plan = run.plan
    if gate.needs_groups and not plan.keys:
        raise UsageError("A rule for each group needs groups.", "Add --by COL.")
    if max_age and not plan.time:
        raise UsageError("--max-age needs a time column.", "Name it with --time COL.")
    if baseline:
        baselines.require_same_settings(baseline, run.describe(settings), gate)
    if span:
        require_time(run, span)
    summaries: dict[str, Summary] = {}
    if span or max_age:
        summaries["steps"] = AllSteps(plan.keys if span else (), run.measure)
    run, tables = _pass(run, summaries)
    models = run.models(tables, keep_empty=True)
    whole = [_evidence(model, tables["totals"], plan.columns.by) for model in models]
    findings: list[Finding] = []
    for evidence in whole:
        own = pl.col(s.MODEL) == evidence.model.model
        if span:
            steps = with_defaults(tables["steps"]).with_columns(_OWED).filter(pl.col(OWED) > 0)
            shared = steps if plan.time else steps.filter(own)
            findings += _hold_window(evidence, gate, span, shared, bool(plan.time))
        else:
            findings += _hold(evidence, gate)
        if span and baseline:  # which is held against all rows, so they must be covered too
            for rule in gate.rules:
                if rule.figure == "coverage" and not rule.each:
                    verdict = gates.hold_to_rule(evidence, rule)
                    findings.append(verdict.with_columns(pl.col("rule") + " on all rows"))
        if max_age:
            times = tables["steps"].filter(own, pl.col("n") > 0)[s.TIME]
            findings.append(monitoring.hold_to_age(evidence, times, max_age, str(settings.max_age)))
    if baseline:
        findings += baselines.hold_to_baseline(whole, baseline, gate, settings.new_data)
    for idle, why in (
        (settings.min_rows and not gate.needs_groups, "--min-rows: no rule is for each group"),
        (settings.id and not plan.ids, "--id: there is no --model"),
    ):
        if idle:
            run.ledger.note("unused_option", f"Nothing to do for {why}.")
    if settings.truth is not None and any(m.rows.missing_forecast for m in models):
        message = "Every truth row is owed a forecast; --where on its columns can narrow that."
        run.ledger.note("truth_is_owed", message)
    notes = [found for found in findings if isinstance(found, Note)]
    verdicts = [found for found in findings if not isinstance(found, Note)]
    return CheckResult(*run.basics(settings, models, tables, notes), gates.failures_first(verdicts))


def _evidence(model: ModelScore, sums: pl.DataFrame, by: Sequence[str]) -> Evidence:
    if model.groups is None:
        return Evidence(model)
    keys = list(map(s.key, by))
    owed = with_defaults(sums).filter(pl.col(s.MODEL) == model.model).select(*keys, _OWED)
    groups = model.groups.join(owed, keys, "left", nulls_equal=True, maintain_order="left")
    return Evidence(model, tuple(by), groups)


def _hold(evidence: Evidence, gate: Gate) -> Iterator[Finding]:
    for rule in gate.rules:
        yield gates.hold_to_rule(evidence, rule, gate.min_rows)
    if gate.needs_groups and evidence.groups is not None:
        small = evidence.groups.height - evidence.groups_of_at_least(gate.min_rows).height
        if small:
            groups, rows = counted(small, "group"), counted(gate.min_rows, "row")
            yield Note("small_groups", f"{groups} with under {rows} went unchecked.")


def _hold_window(
    whole: Evidence, gate: Gate, span: Span, steps: pl.DataFrame, timed: bool
) -> Iterator[Finding]:
    """`steps` has the sums per model, group and time of the rows that have an actual."""
    name, keys = whole.model.model, whole.keys
    per_model = steps.drop_nulls(s.TIME).group_by(s.MODEL, s.TIME).agg(pl.col(OWED).sum())
    per_time = per_model.group_by(s.TIME).agg(pl.col(OWED).max()).sort(s.TIME)
    if per_time.is_empty():
        yield from _hold(whole, gate)  # it has no scored row, and fails
        return
    latest = monitoring.latest_window(per_time, span)
    # An actual without a time may belong to the window, so it is owed there.
    inside = (pl.col(s.TIME) >= latest.times[0]).fill_null(True)
    own = steps.filter(pl.col(s.MODEL) == name, inside).drop(s.TIME, OWED)
    times = latest.times
    if not timed:
        times = pl.Series(range(per_time.height - len(times) + 1, per_time.height + 1))
    elif times.dtype == pl.Datetime and all_midnight(per_time[s.TIME]):
        times = times.dt.date()
    period = Period(times[0], times[-1], int(own["n"].sum()))
    if own.is_empty():
        reason = "the model has no row in the window"
        empty = replace(whole, window=period)
        yield empty.verdict("model is present", "n", False, n=0, reason=reason)
        return
    sums = regroup(own, [s.MODEL, *keys])
    (model,) = totals.score_models(sums, keys, [name], {})
    evidence = replace(_evidence(model, sums, whole.by), window=period)
    yield from _hold(evidence, gate)
    if timed and latest.usual_rows:
        rows = per_time[OWED].tail(len(times)).sum()
        yield monitoring.hold_to_usual_size(evidence, float(rows), latest.usual_rows)
    if not latest.is_complete:
        yield Note("window_not_full", "The data is shorter than the window, so all was judged.")
    if whole.groups is not None and evidence.groups is not None:
        absent = whole.groups.join(evidence.groups, keys, "anti", nulls_equal=True).sort(keys)
        if absent.height:
            some = listed(describe(absent.select(keys).head(10), whole.by), total=absent.height)
            groups = counted(absent.height, "group")
            yield Note("not_in_window", f"{groups} had no row in the window: {some}.")


def _pass(run: Run, summaries: dict[str, Summary]) -> tuple[Run, Tables]:
    """With a model column, a row that any model has counts against those that lack it."""
    plan = run.plan
    if not plan.ids:
        return run, run.tables(summaries)
    if not plan.sum_by:
        # Most often all have the same rows, which sums of hashes show without pairing them.
        tables = run.tables({**summaries, "ids": Totals((), partial(fingerprint, list(plan.ids)))})
        if not tables:
            return run, tables
        idle = totals.without_forecasts(totals.pooled(tables["totals"], plan.keys))
        prints = tables["ids"].filter(~pl.col(s.MODEL).is_in(list(filter(is_unnamed, idle))))
        if prints.drop(s.MODEL).n_unique() <= 1:
            return run, tables
    run = Run(run.opened, replace(plan.needs, models="completed"))
    return run, run.tables(summaries)
