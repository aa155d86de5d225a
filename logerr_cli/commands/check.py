"""May this model ship?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from logerr_cli.commands import latest
from logerr_cli.commands.rolling import unread_periods, with_window
from logerr_cli.commands.scores import TOTALS, common_fields, score_models, settings_used, totals_of
from logerr_cli.planning import decide
from logerr_cli.reading.baseline import read_baseline
from logerr_cli.running.engines import run
from logerr_cli.running.look_ahead import models_in_order
from logerr_cli.running.pairing import add_lacking_rows
from logerr_cli.running.plan import finishing_steps, reading_steps, usual_steps
from logerr_cli.running.policies import handle_missing
from logerr_cli.running.rows import Rows, Summaries, Summed
from logerr_cli.running.steps import Gathering, Step
from logerr_cli.running.zones import with_zones
from logerr_cli.scoring import baselines, gates, monitoring, totals
from logerr_cli.scoring.gates import Evidence, Outcome
from logerr_cli.scoring.summaries import SumsPer
from logerr_cli.scoring.terms import of_row_ids
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError, UsageError, quoted
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Baseline, CheckResult, Note
from logerr_cli.spec.rules import gate_of_check
from logerr_cli.spec.settings import CheckSettings
from logerr_cli.spec.spans import Span
from logerr_cli.spec.tables import Inputs


class Check:
    def __init__(self, settings: CheckSettings) -> None:
        self.settings, self.gate = settings, gate_of_check(settings)
        window, max_age, baseline = settings.window, settings.max_age, settings.baseline
        self.span = None if window is None else Span.parse(window, "--window")
        self.max_age = None if max_age is None else Span.of_time(max_age, "--max-age")
        self.baseline: Baseline | None = None
        if isinstance(baseline, str):
            self.baseline = read_baseline(baseline, settings.metric)
        elif baseline is not None:
            self.baseline = baselines.from_result(baseline, settings.metric)

    def query(self, inputs: Inputs) -> Query:
        settings, query = self.settings, decide.decide(inputs, self.settings, every_date=True)
        if self.gate.needs_groups and not query.keys:
            raise UsageError("A rule for each group needs groups.", "Add --by COL.")
        if self.span:
            query = with_window(query, self.span)
            _refuse_rows_for_periods(query)
        if self.max_age and not query.columns.time:
            raise UsageError("--max-age needs a time column.", "Name it with --time COL.")
        if self.max_age and not query.columns.sum_by:
            query = decide.with_time(query)
        if self.baseline:
            baselines.require_same_settings(self.baseline, settings_used(query), self.gate)
        if settings.min_rows and not self.gate.needs_groups:
            message = "Nothing to do for --min-rows: no rule is for each group."
            query = query.noting("unused_option", message)
        query = decide.with_unique_ids(query, settings.id)
        return decide.with_row_ids(query, settings.id) if query.columns.model else query

    def answer(self, query: Query) -> CheckResult:
        require_every_median(query)
        summaries = {**totals_of(query), **latest.steps_of(query, self.span)}
        rows, summed = _with_every_row_owed(query, summaries)
        models = score_models(query, summed, keep_empty=True)
        whole = [Evidence.of(model, summed.tables[TOTALS], query.columns.by) for model in models]
        outcomes = list(self._judge(rows, summed, whole))
        notes = [outcome for outcome in outcomes if isinstance(outcome, Note)]
        if query.inputs.truth and any(model.rows.missing_forecast for model in models):
            message = "Every truth row is owed a forecast; --where on its columns can narrow that."
            notes.append(Note("truth_is_owed", message))
        verdicts = gates.failures_first([o for o in outcomes if not isinstance(o, Note)])
        return CheckResult(**common_fields(query, summed, models, notes), verdicts=verdicts)

    def _judge(self, rows: Rows, summed: Summed, models: list[Evidence]) -> Iterator[Outcome]:
        if self.span:
            yield from latest.hold_latest_window(rows, summed, models, self.gate, self.span)
        dated, steps = _scored_times(rows.query, summed) if self.max_age else (rows.query, None)
        for evidence in models:
            if not self.span:
                yield from gates.hold_to_rules(evidence, self.gate)
            elif self.baseline:  # which is held against all rows, so they must be covered too
                for rule in self.gate.rules:
                    if rule.figure == "coverage" and not rule.each:
                        verdict = gates.hold_to_rule(evidence, rule)
                        yield verdict.with_columns(pl.col("rule") + " on all rows")
            if self.max_age and steps is not None:
                own = steps.filter(pl.col("n") > 0, model=evidence.model.model)
                times, text = own[s.TIME], str(self.settings.max_age)
                zone = None if dated.time in dated.utc_times else self.settings.time_zone
                ends_window = self.span is not None
                yield monitoring.hold_to_age(evidence, times, self.max_age, text, zone, ends_window)
        if self.baseline:
            new_data = self.settings.new_data
            yield from baselines.hold_to_baseline(models, self.baseline, self.gate, new_data)


def _refuse_rows_for_periods(query: Query) -> None:
    """The last three rows are no evidence on the last three months."""
    for column in unread_periods(query):
        raise UsageError(
            f"--window would count rows, as {quoted(column)} was not recognised as the time.",
            "Name the time with --time COL, and its spelling with --time-format.",
        )


def _scored_times(query: Query, summed: Summed) -> tuple[Query, pl.DataFrame]:
    """The rows of each time, and the query that read them. Sums have no time, or an early one."""
    if query.columns.sum_by:
        query = replace(query, columns=replace(query.columns, sum_by=()))
        query = with_zones(decide.with_time(query))
        rows = run(query, [*reading_steps(query), handle_missing(query)])
        summed = rows.summarise(latest.steps_of(query, None))
    return query, summed.tables[latest.STEPS]


def require_every_median(query: Query) -> None:
    if query.medians and query.medians.gaps:
        hint = "A model cannot pass on part of its rows: add the medians."
        raise DataError(query.medians.gaps, hint)


def _with_every_row_owed(query: Query, summaries: Summaries) -> tuple[Rows, Summed]:
    """With a model column, a row that any model has counts against those that lack it."""
    if not query.row_ids:
        rows = run(query, usual_steps(query))
        return rows, rows.summarise(summaries)
    if not query.columns.sum_by:
        # Most often all have the same rows, which sums of hashes show without pairing them.
        rows = run(query, usual_steps(query))
        ids = SumsPer((), partial(of_row_ids, list(query.row_ids)))
        summed = rows.summarise({**summaries, "ids": ids})
        if not summed.tables or _have_same_ids(query, summed):
            return rows, summed
    # The truth's rows are owed by all once any is given them, so the join adds them only once.
    query = replace(query, owed_by_each_model=False)
    models = models_in_order(query, with_empty=True)
    complete = Gathering(partial(add_lacking_rows, query, models), "the models have different rows")
    steps: list[Step] = [
        *reading_steps(query),
        complete,
        handle_missing(query),
        *finishing_steps(query),
    ]
    rows = run(query, steps)
    return rows, rows.summarise(summaries)


def _have_same_ids(query: Query, summed: Summed) -> bool:
    empty = totals.without_forecasts(totals.pooled(summed.tables[TOTALS], query.keys))
    ids = summed.tables["ids"].filter(~pl.col(s.MODEL).is_in(list(filter(names.is_unnamed, empty))))
    return ids.drop(s.MODEL).n_unique() <= 1
