"""Which model is better?"""

from dataclasses import replace
from functools import partial

import polars as pl

from logerr_cli.commands.check import require_every_median
from logerr_cli.commands.scores import TOTALS, common_fields, score_models, totals_of
from logerr_cli.planning import decide
from logerr_cli.planning.editions import files_are_editions
from logerr_cli.running.engines import run
from logerr_cli.running.look_ahead import look_ahead, models_in_order
from logerr_cli.running.naive import Naive
from logerr_cli.running.pairing import pair_by_id, pair_columns
from logerr_cli.running.plan import finishing_steps, reading_steps, usual_steps
from logerr_cli.running.policies import handle_missing
from logerr_cli.running.rows import Summed
from logerr_cli.running.steps import Gathering, Step
from logerr_cli.scoring import comparison, gates
from logerr_cli.scoring.summaries import SumsPer
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError, UsageError, quoted, suggest
from logerr_cli.spec.figures import METRICS
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import CompareResult, ModelScore, Period
from logerr_cli.spec.rules import gate_of_compare
from logerr_cli.spec.settings import CompareSettings
from logerr_cli.spec.spans import Span, all_midnight
from logerr_cli.spec.tables import Inputs

_BY_KEY, _BY_TIME = "differences by key", "differences by time"


class Compare:
    def __init__(self, settings: CompareSettings) -> None:
        self.settings, self.gate = settings, gate_of_compare(settings)
        self.lag = None if settings.naive is None else Span.parse(settings.naive, "--naive")
        self.naive = None if self.lag is None else f"naive {settings.naive}"

    def query(self, inputs: Inputs) -> Query:
        settings, query = self.settings, decide.decide(inputs, self.settings)
        if self.lag:
            files = [file.constants[names.FILE] or "" for file in inputs.data.table.files]
            if (
                len(files) > 1
                and not query.columns.model
                and (names.matches(settings.reference or "", files) or _files_are_rivals(query))
            ):
                query = decide.decide(inputs, replace(settings, model=names.FILE))
            query = decide.with_cutoff(decide.with_time(query))
            if not query.time:
                raise UsageError("--naive needs a time column.", "Name it with --time COL.")
            leads = [c for c in query.columns.apart if names.is_lead(c)]
            if leads and s.CUTOFF not in query.fields:
                message = "The naive forecast knows later actuals than the models did, if"
                message += (
                    f" {quoted(leads[0])} is over {settings.naive}. --cutoff COL prevents that."
                )
                query = query.noting("naive_knows_more", message)
            # The naive forecast goes on where a file that was cut short ends.
            query = replace(query, owes_later_dates=settings.is_gate)
            return decide.with_series(query, settings.id)
        if not query.columns.model and len(query.columns.models) == 1:
            _require_rivals(len(inputs.data.table.files))
            in_paths = names.conventional(names.MODEL, inputs.data.table.files[0].constants)
            query = decide.decide(inputs, replace(settings, model=[*in_paths, names.FILE][0]))
        if not query.columns.model and files_are_editions(query.inputs, query.columns):
            raise UsageError(
                "The files forecast the same rows, and each has several models.",
                "To compare the files, choose one column with -f. Or give one file, or --by :file.",
            )
        if settings.is_gate and settings.reference is None and not _user_ordered_models(query):
            problem = "The gate needs to know which model is the one to beat."
            raise UsageError(problem, "Name it with --reference NAME.")
        query = decide.with_time_if_usable(query)
        if query.columns.model:
            return decide.with_row_ids(query, settings.id)
        if settings.id:
            message = "Models in columns share their rows, so --id did not apply."
            return query.noting("unused_option", message)
        return query

    def answer(self, query: Query) -> CompareResult:
        if self.lag and self.settings.is_gate:
            require_every_median(query)
        reference, steps = self._against_naive(query, self.lag) if self.lag else self._paired(query)
        metric = METRICS[self.settings.metric]
        differences = comparison.Differences(query.settings.offset, reference, metric)
        summaries = totals_of(query)
        if query.time:
            summaries[_BY_TIME] = SumsPer((s.TIME,), differences.of, differences.rivals)
        if query.keys or not query.time:
            summaries[_BY_KEY] = SumsPer(query.keys, differences.of, differences.rivals)
        summed = run(query, steps).summarise(summaries)
        naive = [self.naive] if self.naive else []
        if (
            naive
            and summed.tables
            and not summed.tables[TOTALS].filter(model=self.naive)["n"].sum()
        ):
            hint = "Try a shorter --naive lag."
            if query.columns.sum_by:
                hint += " A sum that lacks one of its forecasts is not compared either."
            raise DataError(f"No row has an actual {self.settings.naive} earlier.", hint)
        models = score_models(query, summed, keep_empty=self.settings.is_gate, naive=naive)
        _require_rivals(len(models))
        by_time = summed.tables.get(_BY_TIME)
        by_key = (
            summed.tables[_BY_KEY] if _BY_KEY in summaries else summed.tables[_BY_TIME].drop(s.TIME)
        )
        models = comparison.compare_models(models, reference, by_key, by_time, query.keys, metric)
        fields = common_fields(query, summed, models, comparison.on_comparison(models, reference))
        fields["settings"]["reference"] = reference
        verdicts = self._verdicts(query, summed, models)
        return CompareResult(**fields, verdicts=verdicts, is_gate=self.settings.is_gate)

    def _paired(self, query: Query) -> tuple[str, list[Step]]:
        """The reference, and steps that give each row the reference's forecast."""
        pair: Step
        if query.columns.model:
            reference = _choose_reference(self.settings.reference, models_in_order(query))
            pair = Gathering(
                partial(pair_by_id, query, reference), "--model pairs rows across files"
            )
        else:
            reference = _choose_reference(self.settings.reference, query.columns.models)
            pair = pair_columns(query, reference)
        steps = [
            *reading_steps(query),
            handle_missing(query),
            pair,
            *finishing_steps(query),
        ]
        return reference, steps

    def _against_naive(self, query: Query, lag: Span) -> tuple[str, list[Step]]:
        # A --where on what changes within a series limits the rows scored, and not their history.
        columns = query.columns
        changing = {*columns.actuals, *columns.forecasts, names.MAGNITUDE}
        changing.update(filter(names.is_lead, columns.apart))
        of_series = (
            c
            for c in query.conditions
            if not (c.column in changing or decide.is_about_time(columns, c.column))
        )
        history = replace(query, conditions=tuple(of_series), owes_every_date=True, notes=())
        name = reference = str(self.naive)
        if (given := self.settings.reference) is not None and names.fold(given) != "naive":
            models = models_in_order(query) if query.columns.model else query.columns.models
            reference = _choose_reference(given, [*models, name])
        naive = Naive(name, reference, lag, query, look_ahead(history))
        return reference, [*usual_steps(query), Gathering(naive, "--naive pairs rows across time")]

    def _verdicts(self, query: Query, summed: Summed, models: list[ModelScore]) -> pl.DataFrame:
        reference = next(model for model in models if not model.versus)
        may_be_worse = self.settings.is_gate and not self.settings.refuses_worse
        verdicts: list[pl.DataFrame] = []
        # Beside another reference, the naive model is a yardstick, and not a candidate.
        judged = [model for model in models if model.versus and model.model != self.naive]
        if self.settings.is_gate and not judged:
            raise UsageError("The gate has no model to judge.", "Leave out --reference.")
        for model in judged or [model for model in models if model.versus]:
            period = _period(model, summed.tables[_BY_TIME]) if query.time else None
            evidence = gates.Evidence(model, query.columns.by, window=period)
            owed = reference.rows.scored
            if self.lag and query.columns.sum_by:  # the naive model skips a sum that has gaps
                owed = max(owed, model.rows.scored + model.rows.missing_forecast)
            verdicts += gates.hold_to_reference(evidence, owed, self.gate, may_be_worse)
        return gates.failures_first(verdicts)


def _files_are_rivals(query: Query) -> bool:
    return len(query.columns.models) == 1 and files_are_editions(query.inputs, query.columns)


def _user_ordered_models(query: Query) -> bool:
    """A gate must not take its reference from the alphabet, or from the order of a file."""
    column = query.columns.model
    if column in (names.FILE, names.FOLDER):
        models = {file.constants[column] for file in query.inputs.data.table.files}
        return len(models) == len(query.inputs.arguments)
    measure = query.inputs.data.measure
    return bool(query.settings.forecast) and column in (None, measure and measure.column)


def _choose_reference(given: str | None, models: list[str]) -> str:
    if given is None:
        return models[0] if models else ""  # then nothing is scored, and that is said
    if found := names.matches(given, models):
        return found[0]
    raise UsageError(f"There is no model {quoted(given)}.", suggest(given, models, "models"))


def _period(model: ModelScore, steps: pl.DataFrame) -> Period:
    times = steps.filter(pl.col(s.MODEL) == model.model, pl.col("n") > 0)[s.TIME].sort()
    times = times.dt.date() if times.dtype == pl.Datetime and all_midnight(times) else times
    return Period(times[0], times[-1], model.overall["n"])


def _require_rivals(models: int) -> None:
    if models < 2:
        raise UsageError(
            "There is only one model, and nothing to compare it with.",
            "Repeat -f, name a column with --model, give a file per model, or add --naive 7d.",
        )
