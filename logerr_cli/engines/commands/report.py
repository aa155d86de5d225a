"""Everything at once."""

from dataclasses import replace
from typing import Any

from logerr_cli.batches import schema as s
from logerr_cli.batches.spans import Span
from logerr_cli.engines.commands.compare import compared
from logerr_cli.engines.commands.diagnose import WORST_ROWS, diagnosed
from logerr_cli.engines.commands.rolling import horizon_summary, require_time, window_of
from logerr_cli.engines.inputs import open_inputs
from logerr_cli.engines.rolling import Windows
from logerr_cli.engines.run import Run
from logerr_cli.errors import DataError
from logerr_cli.preparing.plan import Needs
from logerr_cli.results import Note, Report, RollingResult
from logerr_cli.scoring import diagnosis, notes, totals
from logerr_cli.scoring.windows import Steps
from logerr_cli.settings import ReportSettings


def report(data: Any, settings: ReportSettings) -> Report:
    span = None if settings.window is None else window_of(settings)
    opened = open_inputs(data, settings)
    run = Run(opened, Needs("steps" if span else "usable", cutoff=True, details=True))
    more = {}
    if span or run.plan.time:
        require_time(run, span or Span(1, "steps"))
        more = {"steps": Steps((), replace(run.measure, brief=True)), **horizon_summary(run)}
    models, tables = diagnosed(run, WORST_ROWS, more, grid=True)
    found = list(diagnosis.on_offsets(models))
    found += notes.on_horizons(tables["leads"]) if "leads" in tables else ()
    rivals = None
    if settings.naive is not None or settings.reference is not None:
        rivals = compared(opened, settings)
    elif len(models) > 1:
        try:
            rivals = compared(opened, settings)
        except DataError as error:  # the rest of the report stands without it
            found.append(
                Note(
                    "not_compared",
                    f"The models could not be compared: {error.problem} {error.hint}",
                )
            )
    described, _, found, source = run.basics(settings, models, tables, found)
    rolled = None
    if more:
        steps = tables["steps"][s.TIME].n_unique()
        span = span or Span(1 if steps < 21 else max(7, steps // 50), "steps")
        windows = Windows(span, (), bool(run.plan.time))
        windows.add(tables["steps"])
        windows.arrange(totals.pooled(tables["totals"], run.plan.keys), [m.model for m in models])
        pooled: dict[str, Any] = described | {"by": [], "window": settings.window or str(span.size)}
        whole = [replace(model, groups=None) for model in models]
        rolled = RollingResult(pooled, whole, [], source, windows)
    return Report(described, models, found, source, rolled, rivals)
