"""When did it slip?"""

from dataclasses import replace
from typing import Any

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.spans import Span
from logerr_cli.batches.summary import Summary, fold
from logerr_cli.engines.inputs import open_inputs
from logerr_cli.engines.rolling import Windows
from logerr_cli.engines.run import Run
from logerr_cli.errors import UsageError
from logerr_cli.preparing.plan import Needs
from logerr_cli.results import RollingResult
from logerr_cli.scoring import notes
from logerr_cli.scoring.windows import Leads, Steps, leads
from logerr_cli.settings import CheckSettings, ReportSettings, RollingSettings


def rolling(data: Any, settings: RollingSettings) -> RollingResult:
    span = window_of(settings)
    run = Run(open_inputs(data, settings), Needs(time="steps", cutoff=True))
    require_time(run, span)
    plan = run.plan
    windows = Windows(span, plan.keys, bool(plan.time))
    summaries = run.with_totals(
        {"steps": Steps(plan.keys, replace(run.measure, brief=True)), **horizon_summary(run)}
    )
    parts = run.parts(summaries)
    # Pooled steps are few, so merging them as they come saves keeping each batch's.
    tables = fold(summaries, windows.divert(parts) if plan.keys or not plan.time else parts)
    models = run.models(tables)
    if "steps" in tables:
        windows.add(tables["steps"])
    windows.arrange(tables["totals"], [model.model for model in models])
    mix = notes.on_horizons(tables["leads"]) if "leads" in tables else ()
    return RollingResult(*run.basics(settings, models, tables, mix), windows)


def window_of(settings: RollingSettings | CheckSettings | ReportSettings) -> Span:
    if settings.window is None:
        raise UsageError(
            "--window is missing.", "Try --window 28 for steps, or --window 28d for days."
        )
    return Span.parse(settings.window, "--window")


def require_time(run: Run, span: Span) -> None:
    if span.unit != "steps" and not run.plan.time:
        raise UsageError(
            "A window that is a span of time needs a time column.",
            "Name it with --time COL, or count rows, as in --window 28.",
        )


def horizon_summary(run: Run) -> dict[str, Summary]:
    columns = run.plan.columns
    held = any(names.fold(name).lstrip(":") == "horizon" for name in columns.by)
    return (
        {"leads": Leads((s.TIME,), leads)} if run.plan.time and columns.cutoff and not held else {}
    )
