"""When did it slip?"""

from collections.abc import Iterator, Sequence

import polars as pl

from logerr_cli.commands import next_steps
from logerr_cli.commands.scores import TOTALS, common_fields, score_models, terms_of, totals_of
from logerr_cli.planning.decide import decide, with_cutoff, with_time
from logerr_cli.running.engines import run
from logerr_cli.running.plan import usual_steps
from logerr_cli.running.rows import Summed
from logerr_cli.running.windows import Rolled, steps_summary, summarise_with_steps
from logerr_cli.scoring import notes
from logerr_cli.scoring.summaries import SumsPer, regroup
from logerr_cli.scoring.windows import leads
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import UsageError, listed, quoted
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import ModelScore, Note, RollingResult
from logerr_cli.spec.settings import RollingSettings
from logerr_cli.spec.spans import DAY, Span
from logerr_cli.spec.tables import Inputs


class Rolling:
    def __init__(self, settings: RollingSettings) -> None:
        self.settings, self.span = settings, required_span(settings.window)

    def query(self, inputs: Inputs) -> Query:
        query = with_cutoff(with_window(decide(inputs, self.settings), self.span))
        if unread := unread_periods(query):
            message = f"The window counts rows. For steps of {listed(unread)}, add --time COL."
            return query.noting("window_of_rows", message)
        return query

    def answer(self, query: Query) -> RollingResult:
        summed, steps = summarise_with_steps(
            run(query, usual_steps(query)),
            totals_of(query) | leads_of(query),
            steps_summary(query.keys, terms_of(query)),
        )
        models = score_models(query, summed)
        series, metric = series_of(summed, models, query.keys), terms_of(query).metric
        rolled = Rolled(steps, series, self.span, bool(query.time), metric)
        fields = common_fields(query, summed, models, on_leads(summed))
        return RollingResult(**fields, rolled=rolled, command_for_changes=next_steps.changes(query))


def required_span(window: str | int | None) -> Span:
    if window is None:
        hint = "Try --window 28 for steps, or --window 28d for days."
        raise UsageError("--window is missing.", hint)
    return Span.parse(window, "--window")


def with_required_time(query: Query, command: str) -> Query:
    if not (query := with_time(query)).time:
        raise UsageError(f"`{command}` needs a time column.", "Name it with --time COL.")
    return query


def with_window(query: Query, span: Span) -> Query:
    query = with_time(query)
    if span.unit != "steps" and not query.time:
        raise UsageError(
            "A window that is a span of time needs a time column.",
            "Name it with --time COL, or count rows, as in --window 28.",
        )
    if span.unit == "us" and span.size < DAY and not query.settings.time:
        _refuse_days_beside_clock_times(query)
    return query


def _refuse_days_beside_clock_times(query: Query) -> None:
    data = query.inputs.data
    times = names.conventional(names.TIME, data.columns)
    clocks = [column for column in times if any(":" in text for text in data.sample(column))]
    if clocks and query.time not in clocks:
        raise UsageError(
            f"The window is shorter than a day, but {quoted(query.time)} holds whole days.",
            f"Name the clock times with --time {quoted(clocks[0])}.",
        )


def unread_periods(query: Query) -> list[str]:
    """Columns that are named as times, where the rows have no time."""
    columns = [] if query.time else query.inputs.data.columns
    placed = (*query.columns.by, *query.columns.actuals, *query.columns.forecasts)
    return [column for column in columns if names.is_calendar(column) and column not in placed]


def series_of(summed: Summed, models: Sequence[ModelScore], keys: Sequence[str]) -> pl.DataFrame:
    """The scored rows of each model and group, in the order in which windows are given."""
    rank = pl.col(s.MODEL).cast(pl.Enum([model.model for model in models]), strict=False)
    sizes = regroup(summed.tables[TOTALS].select(s.MODEL, *keys, "n"), [s.MODEL, *keys])
    return sizes.filter(rank.is_not_null()).sort(rank, *keys, nulls_last=True)


def leads_of(query: Query) -> dict[str, SumsPer]:
    """How far ahead each step was forecast, unless the groups hold the horizon still."""
    is_held = any(names.fold(name).lstrip(":") == "horizon" for name in query.columns.by)
    if is_held or s.CUTOFF not in query.fields:
        return {}
    return {"leads": SumsPer((s.TIME,), leads, s.only_scored)}


def on_leads(summed: Summed) -> Iterator[Note]:
    if "leads" in summed.tables:
        yield from notes.on_horizons(summed.tables["leads"])
