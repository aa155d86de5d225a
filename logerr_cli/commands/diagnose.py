"""Where is the error?"""

from logerr_cli.commands.scores import TOTALS, common_fields, score_models, terms_of, totals_of
from logerr_cli.planning.decide import decide, with_row_labels
from logerr_cli.running.engines import run
from logerr_cli.running.plan import usual_steps
from logerr_cli.running.rows import Summed
from logerr_cli.scoring import diagnosis
from logerr_cli.scoring.summaries import Summary, SumsPer
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import DiagnoseResult, ModelScore
from logerr_cli.spec.settings import DiagnoseSettings
from logerr_cli.spec.tables import Inputs

WORST_ROWS, MOST_WORST_ROWS = 10, 10_000
_SPREAD = "spread"


class Diagnose:
    def __init__(self, settings: DiagnoseSettings) -> None:
        self.settings, top = settings, settings.top
        self.worst_rows = (
            WORST_ROWS if top is None else min(top or MOST_WORST_ROWS, MOST_WORST_ROWS)
        )

    def query(self, inputs: Inputs) -> Query:
        return with_row_labels(decide(inputs, self.settings))

    def answer(self, query: Query) -> DiagnoseResult:
        summed = run(query, usual_steps(query)).summarise(_summaries(query, self.worst_rows))
        models = _diagnosed(query, summed)
        fields = common_fields(query, summed, models, diagnosis.on_offsets(models))
        return DiagnoseResult(**fields, suitability=diagnosis.suitability(models))


def _spread_keys(query: Query) -> tuple[str, ...]:
    """What to count as groups where the user named none."""
    usual = names.conventional([names.SERIES], query.inputs.columns)
    return query.keys or tuple(key for key in map(s.key, usual) if key in query.fields)


def _summaries(query: Query, worst_rows: int) -> dict[str, Summary]:
    terms = terms_of(query)
    labels = [*query.keys, *(name for name in query.fields if name.startswith(s.KEY))]
    summaries = diagnosis.summaries(terms, list(dict.fromkeys(labels)), worst_rows)
    if _spread_keys(query) != query.keys:
        summaries[_SPREAD] = SumsPer(_spread_keys(query), terms.of_windows)
    return summaries | totals_of(query)


def _diagnosed(query: Query, summed: Summed) -> list[ModelScore]:
    models = score_models(query, summed)
    by_model = {name: table for name, table in summed.tables.items() if s.MODEL in table}
    tables = {_SPREAD: summed.tables[TOTALS], **by_model}
    return diagnosis.diagnose_models(
        models, tables, _spread_keys(query), query.inputs, terms_of(query).metric
    )
