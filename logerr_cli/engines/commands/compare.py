"""Which model is better?"""

from dataclasses import replace
from typing import Any

import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.spans import all_midnight
from logerr_cli.engines.inputs import Opened, open_inputs
from logerr_cli.engines.run import Run
from logerr_cli.errors import DataError, UsageError
from logerr_cli.preparing.columns import resolve
from logerr_cli.preparing.pairing import choose_reference
from logerr_cli.preparing.plan import Needs
from logerr_cli.results import CompareResult, ModelScore, Period
from logerr_cli.scoring import comparison, gates
from logerr_cli.scoring.rules import gate_of_compare
from logerr_cli.settings import CompareSettings, ReportSettings


def compare(data: Any, settings: CompareSettings) -> CompareResult:
    opened = open_inputs(data, settings)
    columns = resolve(opened.inputs, opened.settings)
    if (
        opened.is_many_files
        and not (columns.model or settings.naive)
        and (columns.has_outputs or len(columns.forecasts) == 1)
    ):
        opened = replace(opened, settings=replace(opened.settings, model=names.FILE))
    if settings.is_gate and settings.reference is None and settings.naive is None:
        _require_order(data, opened)
    return compared(opened, settings)


def _require_order(data: Any, opened: Opened) -> None:
    """A gate must not take its reference from the alphabet, or from the order of a file."""
    settings, sources = opened.settings, opened.stacks[0].sources
    ordered = bool(settings.forecast) and not settings.model
    if settings.model in (names.FILE, names.FOLDER):
        models = {source.constants[settings.model] for source in sources}
        ordered = isinstance(data, list | tuple) and len(data) == len(models)
    elif not settings.model and len(resolve(opened.inputs, settings).forecasts) == 1:
        return  # there is nothing to compare, which is said later
    if not ordered:
        raise UsageError(
            "The gate needs to know which model is the one to beat.",
            "Name it with --reference NAME.",
        )


def compared(opened: Opened, settings: CompareSettings | ReportSettings) -> CompareResult:
    if settings.naive is not None and settings.reference is not None:
        raise UsageError("--naive and --reference both name the reference.", "Keep one.")
    gating = settings if isinstance(settings, CompareSettings) else CompareSettings()
    gate = gate_of_compare(gating)
    naive = settings.naive is not None
    run = Run(
        opened, Needs("steps", True, series=True) if naive else Needs("usable", models="paired")
    )
    plan = run.plan
    if not (naive or plan.columns.model):
        _require_rivals(plan.models)
        plan.reference = choose_reference(settings.reference, plan.models)
        if settings.id:
            run.ledger.note(
                "unused_option", "Models in columns share their rows, so --id did not apply."
            )
    keys: dict[str, tuple[str, ...]] = {"by time": (s.TIME,)} if plan.time else {}
    if plan.keys or not plan.time:
        keys["by key"] = plan.keys
    summaries = {
        name: comparison.Differences(by, settings.offset, plan.reference)
        for name, by in keys.items()
    }
    tables = run.tables(summaries)
    reference = run.naive.name if run.naive else plan.reference or ""
    if naive and tables and not tables["totals"].filter(model=reference)["n"].sum():
        hint = "Try a shorter --naive lag."
        raise DataError(f"No row has an actual {settings.naive} earlier.", hint)
    models = run.models(tables, keep_empty=gating.is_gate)
    _require_rivals([model.model for model in models])
    choose_reference(reference, [model.model for model in models])
    steps = tables.get("by time")
    groups = tables["by key"] if "by key" in tables else tables["by time"].drop(s.TIME)
    models = comparison.compare_models(models, reference, groups, steps, plan.keys)
    found = comparison.on_comparison(models, reference)
    yardstick = next(model for model in models if model.model == reference)
    may_be_worse = gating.is_gate and not gating.refuses_worse
    verdicts: list[pl.DataFrame] = []
    for model in models:
        if model.versus:
            evidence = gates.Evidence(model, plan.columns.by, window=_period(model, steps))
            verdicts += gates.hold_to_reference(evidence, yardstick, gate, may_be_worse)
    result = CompareResult(
        *run.basics(settings, models, tables, found), gates.failures_first(verdicts), gating.is_gate
    )
    return replace(result, settings=result.settings | {"reference": reference})


def _period(model: ModelScore, steps: pl.DataFrame | None) -> Period | None:
    if steps is None:
        return None
    times = steps.filter(pl.col(s.MODEL) == model.model, pl.col("n") > 0)[s.TIME].sort()
    times = times.dt.date() if times.dtype == pl.Datetime and all_midnight(times) else times
    return Period(times[0], times[-1], model.overall["n"])


def _require_rivals(models: list[str]) -> None:
    if len(models) < 2:
        raise UsageError(
            "There is only one model, and nothing to compare it with.",
            "Repeat -f, name a column with --model, give a file per model, or add --naive 7d.",
        )
