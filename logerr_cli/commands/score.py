"""How good is it?"""

from dataclasses import replace

from logerr_cli.commands.scores import common_fields, score_models, totals_of
from logerr_cli.planning.decide import decide, with_unique_ids
from logerr_cli.running.engines import run
from logerr_cli.running.plan import usual_steps
from logerr_cli.scoring.totals import sort_order
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import ScoreResult
from logerr_cli.spec.settings import ScoreSettings
from logerr_cli.spec.tables import Inputs


class Score:
    def __init__(self, settings: ScoreSettings) -> None:
        sort_order(settings.sort or "key")  # a typo should not wait for the file
        self.settings = settings

    def query(self, inputs: Inputs) -> Query:
        settings, query = self.settings, decide(inputs, self.settings)
        melt = query.inputs.data.melt
        if settings.wide and melt and melt.name and not (settings.by or settings.sum_by):
            query = decide(inputs, replace(settings, by=[melt.name]))
        query = with_unique_ids(query, settings.id)
        if not query.keys and (settings.min_rows or settings.top or settings.sort):
            message = "--sort, --top and --min-rows arrange groups; add --by COL."
            return query.noting("unused_option", message)
        return query

    def answer(self, query: Query) -> ScoreResult:
        summed = run(query, usual_steps(query)).summarise(totals_of(query))
        models = score_models(query, summed, self.settings.sort)
        fields = common_fields(query, summed, models)
        if self.settings.sort:
            fields["timeline"] = None
        return ScoreResult(**fields)
