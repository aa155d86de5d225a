"""What happened?"""

from functools import partial

from logerr_cli.commands.rolling import series_of, with_required_time
from logerr_cli.commands.scores import common_fields, score_models, totals_of
from logerr_cli.planning.decide import RECENCY, decide, with_latest
from logerr_cli.running.engines import run
from logerr_cli.running.history import StoredSteps, keep_latest, volumes_per
from logerr_cli.running.plan import finishing_steps, reading_steps
from logerr_cli.running.policies import handle_missing
from logerr_cli.running.steps import Gathering, Step
from logerr_cli.running.windows import summarise_with_steps
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import HistoryResult
from logerr_cli.spec.settings import HistorySettings
from logerr_cli.spec.tables import Inputs


class History:
    def __init__(self, settings: HistorySettings) -> None:
        self.settings = settings

    def query(self, inputs: Inputs) -> Query:
        query = with_required_time(decide(inputs, self.settings), "history")
        return with_latest(query, self.settings.id)

    def answer(self, query: Query) -> HistoryResult:
        rows = run(query, history_steps(query))
        if query.keys:  # their steps may be as many as the rows, and a table draws only a few
            summed, stored = rows.summarise(totals_of(query)), None
        else:
            summed, stored = summarise_with_steps(rows, totals_of(query), volumes_per(()))
        models = score_models(query, summed)
        steps = StoredSteps(rows, series_of(summed, models, query.keys), stored)
        return HistoryResult(**common_fields(query, summed, models), steps=steps)


def history_steps(query: Query) -> list[Step]:
    latest = [Gathering(partial(keep_latest, query))] if RECENCY in query.fields else []
    return [*reading_steps(query), handle_missing(query), *latest, *finishing_steps(query)]
