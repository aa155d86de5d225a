"""Where is the error?"""

from dataclasses import replace
from typing import Any

from logerr_cli import names
from logerr_cli.batches.summary import Summary, Tables, Totals
from logerr_cli.engines.inputs import open_inputs
from logerr_cli.engines.run import Run
from logerr_cli.preparing.plan import Needs
from logerr_cli.results import DiagnoseResult, ModelScore
from logerr_cli.scoring import diagnosis
from logerr_cli.settings import DiagnoseSettings

WORST_ROWS, MOST_WORST_ROWS = 10, 10_000


def diagnose(data: Any, settings: DiagnoseSettings) -> DiagnoseResult:
    run = Run(open_inputs(data, settings), Needs(details=True))
    worst = (
        WORST_ROWS
        if settings.top is None
        else min(settings.top or MOST_WORST_ROWS, MOST_WORST_ROWS)
    )
    models, tables = diagnosed(run, worst, {})
    return DiagnoseResult(*run.basics(settings, models, tables, diagnosis.on_offsets(models)))


def diagnosed(
    run: Run, worst: int, more: dict[str, Summary], grid: bool = False
) -> tuple[list[ModelScore], Tables]:
    labels = [name for name in run.plan.details if name != names.MAGNITUDE]
    summaries = diagnosis.summaries(run.measure, labels, worst, grid) | more
    if run.series_key != run.plan.keys:
        summaries["spread"] = Totals(run.series_key, replace(run.measure, brief=True))
    tables = run.tables(summaries)
    models = run.models(tables)
    tables.setdefault("spread", tables["totals"])
    return diagnosis.diagnose_models(models, tables, run.series_key, run.ledger), tables
