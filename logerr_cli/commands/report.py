"""Everything at once."""

from dataclasses import replace

from logerr_cli.commands import diagnose, rolling
from logerr_cli.commands.compare import Compare
from logerr_cli.commands.scores import common_fields, terms_of
from logerr_cli.planning import decide
from logerr_cli.running.engines import run
from logerr_cli.running.look_ahead import look_ahead
from logerr_cli.running.plan import usual_steps
from logerr_cli.running.windows import Rolled, steps_summary, summarise_with_steps
from logerr_cli.scoring import diagnosis
from logerr_cli.spec import results
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError
from logerr_cli.spec.query import Query
from logerr_cli.spec.settings import CompareSettings, ReportSettings
from logerr_cli.spec.spans import Span
from logerr_cli.spec.tables import Inputs


class Report:
    def __init__(self, settings: ReportSettings) -> None:
        self.settings = settings
        self.span = None if settings.window is None else Span.parse(settings.window, "--window")
        shared = settings.declared().keys() & CompareSettings.declared().keys()
        self.compare = Compare(
            CompareSettings(**{name: getattr(settings, name) for name in shared})
        )

    def query(self, inputs: Inputs) -> Query:
        self.inputs, query = inputs, decide.decide(inputs, self.settings)
        query = (
            rolling.with_window(query, self.span)
            if self.span
            else decide.with_time_if_usable(query)
        )
        return decide.with_row_labels(decide.with_cutoff(query))

    def answer(self, query: Query) -> results.Report:
        rows, terms = run(query, usual_steps(query)), terms_of(query)
        summaries = diagnose.summaries_of(query, diagnose.WORST_ROWS) | rolling.leads_of(query)
        summaries["grid"] = diagnosis.grid(terms.offset)
        steps = None
        if self.span or query.time:
            summed, steps = summarise_with_steps(rows, summaries, steps_summary((), terms))
        else:
            summed = rows.summarise(summaries)
        models = diagnose.diagnosed(query, summed)
        notes = [*diagnosis.on_offsets(models), *rolling.on_leads(summed)]
        comparison, is_asked = None, self.compare.lag or self.settings.reference is not None
        try:
            if is_asked or len(models) > 1:
                comparison = self.compare.answer(look_ahead(self.compare.query(self.inputs)))
        except DataError as error:  # the rest of the report stands without it
            if is_asked:
                raise
            message = f"The models could not be compared: {error.problem} {error.hint}"
            notes.append(results.Note("not_compared", message))
        fields, over_time = common_fields(query, summed, models, notes), None
        if steps:
            times = len(steps.distinct(s.TIME))
            span = self.span or Span(1 if times < 21 else max(7, times // 50), "steps")
            rolled = Rolled(steps, rolling.series_of(summed, models, ()), span, bool(query.time))
            settings = fields["settings"] | {
                "by": [],
                "window": self.settings.window or str(span.size),
            }
            pooled = [replace(model, groups=None) for model in models]
            over_time = results.RollingResult(settings, pooled, [], fields["source"], rolled)
        suitability = diagnosis.suitability(models)
        return results.Report(
            **fields, suitability=suitability, rolling=over_time, comparison=comparison
        )
