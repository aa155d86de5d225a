"""Everything at once, for a reader who has no logerr."""

import os
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import polars as pl

from logerr_cli.commands import rolling
from logerr_cli.commands.compare import Compare
from logerr_cli.commands.groupings import groupings_of
from logerr_cli.commands.scores import common_fields, score_models, terms_of, totals_of
from logerr_cli.planning import decide
from logerr_cli.running.engines import run
from logerr_cli.running.look_ahead import look_ahead
from logerr_cli.running.plan import usual_steps
from logerr_cli.running.rows import Summed
from logerr_cli.running.windows import SortedSteps, steps_summary, summarise_with_steps
from logerr_cli.scoring import trends
from logerr_cli.scoring.summaries import Summary, SumsPer
from logerr_cli.scoring.windows import SERIES
from logerr_cli.spec import names, results
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError, LogerrError
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import DRAWN_MODELS, CompareResult, ModelScore, Note, Trend
from logerr_cli.spec.settings import CompareSettings, ReportSettings
from logerr_cli.spec.spans import DAY, HOUR, Span, all_midnight, cadence
from logerr_cli.spec.tables import NUMERIC, Field, Inputs

NAIVE_ROWS = 250_000  # up to which the naive forecast is worked out unasked
_AHEAD = "ahead"  # the summary by cutoff and time, or by a column of horizons


class Report:
    def __init__(self, settings: ReportSettings) -> None:
        self.settings = settings
        self.span = None if settings.window is None else Span.parse(settings.window, "--window")
        self._compare()  # a typo should not wait for the file

    def query(self, inputs: Inputs) -> Query:
        self.inputs, query = inputs, decide.decide(inputs, self.settings)
        query = (
            rolling.with_window(query, self.span)
            if self.span
            else decide.with_time_if_usable(query)
        )
        query, columns = decide.with_cutoff(query), query.columns
        leads = [
            c
            for c in names.conventional(names.LEAD, columns.apart)
            if query.inputs.kind(c) in NUMERIC
        ]
        if leads and s.CUTOFF not in query.fields and not columns.sum_by:
            return query.reading({trends.HORIZON: Field(leads[0], "number")})
        return query

    def answer(self, query: Query) -> results.Report:
        rows, terms = run(query, usual_steps(query)), terms_of(query)
        summaries, stored = {**totals_of(query), **rolling.leads_of(query), **_ahead(query)}, None
        if self.span or query.time:
            summed, stored = summarise_with_steps(rows, summaries, steps_summary((), terms))
        else:
            summed = rows.summarise(summaries)
        models, notes = _ranked(score_models(query, summed), terms.metric.name), list[Note]()
        self._is_timed = bool(query.time and stored and len(stored.distinct(s.TIME)) > 1)
        comparison = self._comparison(models, notes)
        if comparison is not None:  # only shared rows can say which is better
            order = [model.model for model in comparison.models]
            models.sort(
                key=lambda model: order.index(model.model) if model.model in order else len(order)
            )
            notes += [
                note
                for note in comparison.notes
                if note.code in ("metrics_disagree", "not_shared", "units_assumed", "too_few_units")
            ]
        drawn, steps = [model.model for model in models if model.rows.scored][:DRAWN_MODELS], None
        if stored:
            series = rolling.series_of(summed, [m for m in models if m.model in drawn], ())
            in_order = SortedSteps(stored, series)
            steps = pl.concat(in_order.labels[t[SERIES]].hstack(t.drop(SERIES)) for t in in_order)
        ahead = _with_horizons(summed)
        trend, windows = self._trend(query, summed, drawn, steps, ahead)
        times = steps[s.TIME].unique().sort() if steps is not None and query.time else None
        periods, (total, *groupings) = groupings_of(
            query, summed, models, drawn, trend, windows, times
        )
        return results.Report(
            **common_fields(query, summed, models, notes),
            comparison=comparison,
            yardstick=self._yardstick(query, times),
            trend=trend,
            horizons=None if ahead is None else trends.by_horizon(ahead, terms.metric),
            periods=periods,
            total=total,
            groupings=groupings,
            folders=_folders(query),
            common_folder=_common_folder(query),
        )

    def _trend(
        self,
        query: Query,
        summed: Summed,
        models: Sequence[str],
        steps: pl.DataFrame | None,
        ahead: pl.DataFrame | None,
    ) -> tuple[Trend | None, dict[str, trends.Drawn]]:
        """Where the mix of horizons changes from step to step, it runs along the cutoffs."""
        if steps is None:
            return None, {}
        along, unfinished = "time" if query.time else "row", 0
        is_mixed = ahead is not None and any(rolling.on_leads(summed))
        if ahead is not None and is_mixed and not self.span:
            (steps, unfinished), along = trends.by_cutoff(ahead), "cutoff"
        times = steps[s.TIME].unique()
        usual = 1 if len(times) < 21 or along == "cutoff" else max(7, len(times) // 50)
        span, metric = self.span or Span(usual, "steps"), terms_of(query).metric
        windows = {
            model: trends.drawn_windows(
                own.drop(s.MODEL).sort(s.TIME), span, cadence(times), metric
            )
            for model in models
            if (own := steps.filter(model=model)).height
        }
        shown = {model: _as_shown(drawn.windows, along, times) for model, drawn in windows.items()}
        return Trend(
            along, str(self.settings.window or usual), shown, unfinished, is_mixed
        ), windows

    def _compare(self, **options: Any) -> Compare:
        shared = self.settings.declared().keys() & CompareSettings.declared().keys()
        return Compare(
            CompareSettings(**{name: getattr(self.settings, name) for name in shared} | options)
        )

    def _compared(self, **options: Any) -> CompareResult:
        """Over time steps, the test needs no groups."""
        needs_groups = self.settings.sum_by or not self._is_timed
        compare = self._compare(by=self.settings.by if needs_groups else (), **options)
        return compare.answer(look_ahead(compare.query(self.inputs)))

    def _comparison(self, models: Sequence[ModelScore], notes: list[Note]) -> CompareResult | None:
        given = self.settings.reference
        if self.settings.naive and not names.matches(given or "", (m.model for m in models)):
            given = None if names.fold(given or "").startswith("naive") else given
        if given is None and len(models) == 1:
            return None
        try:
            return self._compared(naive=None, reference=given or models[0].model)
        except DataError as error:  # the rest of the report stands without it
            if given is not None:
                raise
            notes.append(
                Note(
                    "not_compared",
                    f"The models could not be compared: {error.problem} {error.hint}",
                )
            )
            return None

    def _yardstick(self, query: Query, times: pl.Series | None) -> CompareResult | None:
        """The naive forecast that was asked for; or the usual one, where the series are plain."""
        if self.settings.naive is not None:
            series = (
                self.settings.id
                or names.conventional([names.SERIES], query.inputs.columns)
                or self.settings.by
            )
            return self._compared(reference=None, id=series)
        if times is None or len(times) < 3 or query.rows > NAIVE_ROWS or self.settings.scheduler:
            return None
        step = cadence(times)
        seasons = {Span(DAY, "us"): (7, "7d"), Span(HOUR, "us"): (24, "24h")}
        steps, lag = seasons.get(step, (len(times), "1"))
        try:
            series = self.settings.id or decide.labels_of_series(query)
            return self._compared(
                reference=None, naive=lag if len(times) > 2 * steps else "1", id=series
            )
        except LogerrError:
            return None


def _ranked(models: list[ModelScore], metric: str) -> list[ModelScore]:
    return sorted(models, key=lambda m: (m.overall[metric] is None, m.overall[metric] or 0))


def _ahead(query: Query) -> dict[str, Summary]:
    keys = (s.CUTOFF, s.TIME) if s.CUTOFF in query.fields else (trends.HORIZON,)
    if keys[0] not in query.fields:
        return {}
    return {_AHEAD: SumsPer(keys, terms_of(query).of_windows, s.only_scored)}


def _with_horizons(summed: Summed) -> pl.DataFrame | None:
    """None unless there are several."""
    sums = summed.tables.get(_AHEAD)
    if sums is not None and s.CUTOFF in sums:
        is_alike = sums[s.CUTOFF].dtype == sums[s.TIME].dtype and sums[s.CUTOFF].count()
        sums = trends.with_horizons(sums) if is_alike else None
    return sums if sums is not None and sums[trends.HORIZON].drop_nulls().n_unique() > 1 else None


def _as_shown(windows: pl.DataFrame, along: str, times: pl.Series) -> pl.DataFrame:
    if along == "row":
        return windows.with_columns(time="row", start=pl.col("row") - pl.col("n") + 1)
    are_days = times.dtype == pl.Datetime and all_midnight(times)
    return windows.with_columns(pl.col(s.TIME, "start").dt.date()) if are_days else windows


def _folders(query: Query) -> list[str]:
    """The longest first."""
    settings = query.settings
    paths = [file.name for view in query.inputs.views for file in view.table.files]
    paths += [
        os.fspath(p)
        for p in (settings.config, settings.truth, settings.lookup)
        if isinstance(p, str | os.PathLike)
    ]
    folders = {os.path.dirname(path) for path in paths} | set(
        filter(os.path.isdir, query.inputs.arguments)
    )
    return sorted(
        {folder.rstrip("/\\") for folder in folders} - {""},
        key=lambda folder: (-len(folder), folder),
    )


def _common_folder(query: Query) -> str:
    paths = [file.constants[names.FILE] or "" for file in query.inputs.data.table.files]
    parts = zip(*(path.split(os.sep)[:-1] for path in paths if os.sep in path), strict=False)
    common = [alike[0] for alike in takewhile(lambda alike: len(set(alike)) == 1, parts)]
    is_used = names.FILE in (query.columns.model, *query.columns.by)
    return os.sep.join([*common, ""]) if is_used and any(common) else ""
