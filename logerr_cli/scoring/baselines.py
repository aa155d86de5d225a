"""Holds scores to a baseline: the scores of an earlier run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from logerr_cli.scoring.gates import ROUNDING, Evidence, Outcome, hold_within
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, counted, listed
from logerr_cli.spec.labels import as_key, describe
from logerr_cli.spec.options import flag_of
from logerr_cli.spec.results import Baseline, BaselineModel, Note, ScoreResult
from logerr_cli.spec.rows import key
from logerr_cli.spec.rules import Gate, Tolerance

# The options that change a score.
SCORING = ("offset", "near_zero", "negative", "negative_actual", "missing", "weight", "sum_by")


def from_result(result: object, metric: str) -> Baseline:
    if not (isinstance(result, ScoreResult) and result.command in ("score", "check")):
        raise UsageError("A baseline is a path, or the result of `score` or `check`.")
    keys, models = list(map(key, result.by)), {}
    for model in result.models:
        groups = (
            pl.DataFrame() if model.groups is None else model.groups.select(*keys, baseline=metric)
        )
        overall = model.overall
        models[model.model] = BaselineModel(
            overall["n"], overall["actual_total"], overall[metric], groups
        )
    return Baseline("the baseline", result.settings, tuple(result.by), models)


def require_same_settings(baseline: Baseline, settings: Mapping[str, Any], gate: Gate) -> None:
    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return sorted(str(plain(item)) for item in value)
        return names.fold(value) if isinstance(value, str) else value

    def period(options: Mapping[str, Any]) -> str | None:
        keys = options.get("on")
        given = plain(keys) if isinstance(keys, list | tuple) else []
        return next((key for key in given if key in names.PERIODS), None)

    if period(baseline.settings) != period(settings):
        raise UsageError(
            f"{baseline.path} was made with --on {period(baseline.settings) or 'exact times'}, "
            f"and this run has {period(settings) or 'exact times'}.",
            "Use the same period, or make a new baseline.",
        )
    if (metric := baseline.settings.get("metric", "rmsle")) not in ("rmsle", settings["metric"]):
        raise UsageError(
            f"{baseline.path} was made with --metric {metric}, and this run would judge "
            f"{settings['metric']}.",
            "Use the same --metric, or make a new baseline.",
        )
    for name in (*SCORING, *(["by"] if gate.group_tolerance else [])):
        theirs, ours = baseline.settings.get(name), settings[name]
        if plain(theirs) != plain(ours):
            raise UsageError(
                f"{baseline.path} was made with {name} = {theirs}, and this run has {ours}.",
                f"Use the same {flag_of(name)}, or make a new baseline.",
            )


def hold_to_baseline(
    models: Sequence[Evidence], baseline: Baseline, gate: Gate, new_data: bool
) -> Iterator[Outcome]:
    current = {evidence.model.model: evidence for evidence in models}
    unmatched = dict(current)
    for name, old in baseline.models.items():
        if found := names.matches(name, current):
            unmatched.pop(found[0], None)
            yield from _hold_model(current[found[0]], old, baseline, gate, new_data)
        else:
            absent = replace(models[0], model=replace(models[0].model, model=name))
            reason = "the baseline has this model, and these forecasts do not"
            facts = {"n": 0, "baseline": old.value, "reason": reason}
            yield absent.verdict("model is present", gate.metric, False, baseline.path, **facts)
    for evidence in unmatched.values():
        reason = "the baseline lacks this model; make a new one that has it"
        facts = {"value": evidence.model.overall[gate.metric], "reason": reason}
        yield evidence.verdict("model has a baseline", gate.metric, False, baseline.path, **facts)
    if unmatched:
        yield Note("new_models", f"Not in the baseline: {listed(unmatched)}.")


def _hold_model(
    evidence: Evidence, old: BaselineModel, baseline: Baseline, gate: Gate, new_data: bool
) -> Iterator[Outcome]:
    overall, path = evidence.model.overall, baseline.path
    actuals = () if new_data else (("n", old.n, 0), ("actual_total", old.actual_total, ROUNDING))
    for figure, was, rounding in actuals:
        same = math.isclose(overall[figure], was, rel_tol=rounding)
        facts = {"value": overall[figure], "limit": was, "baseline": was}
        yield evidence.verdict(f"{figure} = baseline", figure, same, path, **facts)
        if not same:
            message = "The baseline was made on other actuals. If that is meant, pass --new-data."
            yield Note("other_data", message)
    tolerance = gate.tolerance or Tolerance()
    rows = pl.DataFrame([{"n": overall["n"], "value": overall[gate.metric], "baseline": old.value}])
    yield hold_within(
        evidence,
        rows,
        tolerance,
        tolerance.rule_against("baseline", gate.metric),
        path,
        gate.metric,
    )
    if evidence.by and sorted(map(names.fold, baseline.by)) == sorted(map(names.fold, evidence.by)):
        spelled = {key(name): key(names.matches(name, evidence.by)[0]) for name in baseline.by}
        yield from _hold_groups(evidence, old.groups.rename(spelled), path, gate, new_data)


def _hold_groups(
    evidence: Evidence, old: pl.DataFrame, path: str, gate: Gate, new_data: bool
) -> Iterator[Outcome]:
    assert evidence.groups is not None
    keys, now = evidence.keys, evidence.groups
    for name in keys:  # a key of a join is 4, though its file and the baseline may say 4.0
        is_present = old[name].is_in(now[name].implode()) | ~as_key(old[name]).is_in(
            now[name].implode()
        )
        old = old.with_columns(old[name].zip_with(is_present.fill_null(True), as_key(old[name])))
    scored_then = old.drop_nulls("baseline")
    scored_now = now.drop_nulls(gate.metric)
    appeared = pl.concat(
        groups.join(known, keys, "anti", nulls_equal=True)[keys]
        for groups, known in ((now, old), (scored_now, scored_then))
    )
    appeared = appeared.unique().sort(keys)
    vanished = old.join(now, keys, "anti", nulls_equal=True).sort(keys)
    for code, verb, groups in (
        ("new_groups", "appeared", appeared),
        ("vanished_groups", "vanished", vanished),
    ):
        if groups.height:
            some = listed(describe(groups.select(keys).head(10), evidence.by), total=groups.height)
            yield Note(
                code, f"{counted(groups.height, 'group')} {verb} since the baseline: {some}."
            )
    if gate.group_tolerance is None:
        return
    rule = "each " + gate.group_tolerance.rule_against("baseline", gate.metric)
    large = evidence.groups_of_at_least(gate.min_rows).select(*keys, "n", value=gate.metric)
    shared = large.join(scored_then, keys, nulls_equal=True, maintain_order="left")
    if shared.is_empty():
        size = f" of {counted(gate.min_rows, 'row')} or more" if gate.min_rows > 1 else ""
        reason = f"no group{size} is in the baseline, so the rule judged nothing"
        yield evidence.verdict(rule, gate.metric, False, path, n=0, reason=reason)
    yield hold_within(evidence, shared, gate.group_tolerance, rule, path, gate.metric)
    if not new_data:
        # A group that is left with no actual at all is as good as gone.
        present = evidence.groups_of_at_least(1)
        gone = scored_then.join(present, keys, "anti", nulls_equal=True).sort(keys)
        reason = "the baseline has this group, and these rows do not; --new-data accepts that"
        gone = gone.with_columns(n=0, reason=pl.lit(reason))
        yield evidence.verdicts(gone, rule, gate.metric, pl.lit(False), path)
