"""How good is it?"""

from dataclasses import replace
from typing import Any

from logerr_cli import names
from logerr_cli.engines.inputs import open_inputs
from logerr_cli.engines.run import Run
from logerr_cli.preparing.plan import Needs
from logerr_cli.results import ScoreResult
from logerr_cli.scoring import totals
from logerr_cli.settings import ScoreSettings


def score(data: Any, settings: ScoreSettings) -> ScoreResult:
    totals.sort_order(settings.sort)  # a typo should not wait for the file
    if settings.wide and not (settings.by or settings.sum_by):
        settings = replace(settings, by=[names.STEP])
    run = Run(open_inputs(data, settings), Needs())
    if not run.plan.keys and (settings.min_rows or settings.top or settings.sort != "error_share"):
        run.ledger.note(
            "unused_option", "--sort, --top and --min-rows arrange groups; add --by COL."
        )
    tables = run.tables({})
    return ScoreResult(*run.basics(settings, run.models(tables, settings.sort), tables))
