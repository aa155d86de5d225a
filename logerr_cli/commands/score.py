"""How good is it?"""

from dataclasses import replace

from logerr_cli.commands.scores import common_fields, score_models, totals_of
from logerr_cli.planning.decide import decide
from logerr_cli.running.engines import run
from logerr_cli.running.plan import usual_steps
from logerr_cli.scoring.totals import sort_order
from logerr_cli.spec import names
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import ScoreResult
from logerr_cli.spec.settings import ScoreSettings
from logerr_cli.spec.tables import Inputs


class Score:
    def __init__(self, settings: ScoreSettings) -> None:
        sort_order(settings.sort)  # a typo should not wait for the file
        if settings.wide and not (settings.by or settings.sum_by):
            settings = replace(settings, by=[names.STEP])
        self.settings = settings

    def query(self, inputs: Inputs) -> Query:
        settings, query = self.settings, decide(inputs, self.settings)
        if not query.keys and (settings.min_rows or settings.top or settings.sort != "error_share"):
            message = "--sort, --top and --min-rows arrange groups; add --by COL."
            return query.noting("unused_option", message)
        return query

    def answer(self, query: Query) -> ScoreResult:
        summed = run(query, usual_steps(query)).summarise(totals_of(query))
        models = score_models(query, summed, self.settings.sort)
        return ScoreResult(**common_fields(query, summed, models))
