"""May this model ship?"""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from logerr_cli.batches import schema as s
from logerr_cli.batches.summary import Summary, Tables, Totals
from logerr_cli.engines.commands.rolling import require_time, window_of
from logerr_cli.engines.inputs import open_inputs
from logerr_cli.engines.run import Run
from logerr_cli.errors import UsageError
from logerr_cli.preparing.pairing import fingerprint, is_unnamed
from logerr_cli.preparing.plan import Needs
from logerr_cli.reading.baseline import read_baseline
from logerr_cli.results import CheckResult, ModelScore
from logerr_cli.scoring import checks, totals
from logerr_cli.scoring.rules import Gate
from logerr_cli.scoring.windows import Latest
from logerr_cli.settings import CheckSettings


def check(data: Any, settings: CheckSettings) -> CheckResult:
    gate = Gate.of(settings)
    span = None if settings.window is None else window_of(settings)
    baseline = read_baseline(os.fspath(settings.baseline)) if settings.baseline else None
    opened = open_inputs(data, settings)
    needs = Needs("steps" if span else "no", models="counted", every_date=True)
    run = Run(opened, needs)
    plan, keys = run.plan, run.plan.keys
    if gate.needs_groups and not keys:
        raise UsageError("A rule for each group needs groups.", "Add --by COL.")
    if baseline:
        checks.require_alike(baseline, run.describe(settings), gate.group_tolerance is not None)
    latest = {}
    if span:
        require_time(run, span)
        latest = {by: Latest(by, run.measure, span) for by in {(), keys}}
    summaries: dict[str, Summary] = {f"latest {len(by)}": summary for by, summary in latest.items()}
    run, tables = _pass(run, summaries)
    models = judged = run.models(tables, keep_empty=True)
    if latest:
        judged = [_latest(model, latest, tables, keys) for model in models]
    judge = checks.Judge(gate, plan.columns.by, settings.min_rows or 1, tables["totals"])
    verdicts = [v for pair in zip(models, judged, strict=True) for v in judge.rules(*pair)]
    verdicts += judge.against(baseline, models, settings.new_data) if baseline else []
    judge.note_small_groups(models)
    if not any(table.height for table in verdicts):
        raise UsageError("No group is large enough for any rule.", "Lower --min-rows.")
    for idle, why in (
        (
            span and all(rule.figure == "coverage" for rule in gate.rules),
            "--window: baselines hold all rows",
        ),
        (settings.min_rows and not gate.needs_groups, "--min-rows: no rule is for each group"),
        (settings.id and not plan.ids, "--id: there is no --model"),
    ):
        if idle:
            run.ledger.note("unused_option", f"Nothing to do for {why}.")
    if settings.truth is not None and any(m.rows.missing_forecast for m in models):
        message = "Every truth row is owed a forecast; --where on its columns can narrow that."
        run.ledger.note("truth_is_owed", message)
    return CheckResult(
        *run.basics(settings, models, tables, judge.notes), checks.failures_first(verdicts)
    )


def _latest(
    model: ModelScore, latest: dict[tuple[str, ...], Latest], tables: Tables, keys: tuple[str, ...]
) -> ModelScore:
    """The figures of the pooled latest window, and of each group's own."""
    if not model.rows.scored:
        return model
    overall, groups = (
        totals.score_models(latest[by].sums(tables[f"latest {len(by)}"]), by, [model.model], {})[0]
        for by in ((), keys)
    )
    return replace(overall, groups=groups.groups)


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
