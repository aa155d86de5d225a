"""Which model is better?"""

from dataclasses import replace
from typing import Any

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.engines.inputs import Opened, open_inputs
from logerr_cli.engines.run import Run
from logerr_cli.errors import DataError, UsageError
from logerr_cli.preparing.columns import resolve
from logerr_cli.preparing.pairing import choose_reference
from logerr_cli.preparing.plan import Needs
from logerr_cli.results import CompareResult
from logerr_cli.scoring import comparison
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
    return compared(opened, settings)


def compared(opened: Opened, settings: CompareSettings | ReportSettings) -> CompareResult:
    if settings.naive is not None and settings.reference is not None:
        raise UsageError("--naive and --reference both name the reference.", "Keep one.")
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
    models = run.models(tables)
    _require_rivals([model.model for model in models])
    choose_reference(reference, [model.model for model in models])
    steps = tables.get("by time")
    groups = tables["by key"] if "by key" in tables else tables["by time"].drop(s.TIME)
    models = comparison.compare_models(models, reference, groups, steps, plan.keys)
    found = comparison.on_comparison(models, reference)
    result = CompareResult(*run.basics(settings, models, tables, found))
    return replace(result, settings=result.settings | {"reference": reference})


def _require_rivals(models: list[str]) -> None:
    if len(models) < 2:
        raise UsageError(
            "There is only one model, and nothing to compare it with.",
            "Repeat -f, name a column with --model, give a file per model, or add --naive 7d.",
        )
