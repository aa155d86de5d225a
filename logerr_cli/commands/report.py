"""Everything at once, for a reader who has no logerr."""

import os
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import polars as pl

from logerr_cli.commands import rolling
from logerr_cli.commands.compare import Compare
from logerr_cli.commands.groupings import groupings_of, periods_of, with_details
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
_STEADY_HORIZON = 0.15  # in steps: a mean horizon that moves less is no change of mix
_OF_COMPARISON = ("metrics_disagree", "not_shared", "units_assumed", "too_few_units")
_SEASONS = {Span(DAY, "us"): (7, "7d"), Span(HOUR, "us"): (24, "24h")}  # in steps, and as a lag
_STEPS = {
    Span(HOUR, "us"): "hour",
    Span(DAY, "us"): "day",
    Span(7 * DAY, "us"): "week",
    Span(1, "mo"): "month",
}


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
        summaries, stored = {**totals_of(query), **_ahead(query)}, None
        if self.span or query.time:
            summed, stored = summarise_with_steps(rows, summaries, steps_summary((), terms))
        else:
            summed = rows.summarise(summaries)
        has_steps = bool(query.time and stored and len(stored.distinct(s.TIME)) > 1)
        models = _ranked(score_models(query, summed), terms.metric.name)
        comparison, notes = self._comparison(models, has_steps)
        if comparison is not None:  # only shared rows can say which is better
            places = {model.model: place for place, model in enumerate(comparison.models)}
            models.sort(key=lambda model: places.get(model.model, len(places)))
        drawn = [model for model in models if model.rows.scored][:DRAWN_MODELS]
        drawn_names = [model.model for model in drawn]

        ahead, groupings = _with_horizons(summed), groupings_of(query, summed, models)
        trend, times, periods = None, None, None
        if stored:
            in_order = SortedSteps(stored, rolling.series_of(summed, drawn, ()))
            steps = pl.concat(in_order.labels[t[SERIES]].hstack(t.drop(SERIES)) for t in in_order)
            trend, windows = self._trend(query, drawn_names, steps, ahead)
            if query.time:
                times = steps[s.TIME].unique().sort()
                periods, along = periods_of(times), s.CUTOFF if trend.along == "cutoff" else s.TIME
                groupings = with_details(
                    query, summed, groupings, drawn_names, periods, windows, along
                )
                periods = _as_days(periods, (s.TIME, "last"), times)
        return results.Report(
            **common_fields(query, summed, models, notes),
            comparison=comparison,
            yardstick=self._yardstick(query, times),
            trend=trend,
            horizons=None if ahead is None else trends.by_horizon(ahead, terms.metric),
            periods=periods,
            is_utc=query.columns.time in query.utc_times,
            has_reforecasts=bool(query.columns.apart),
            total=groupings[0],
            groupings=groupings[1:],
            folders=_folders(query),
            common_folder=_common_folder(query),
        )

    def _trend(
        self, query: Query, models: Sequence[str], steps: pl.DataFrame, ahead: pl.DataFrame | None
    ) -> tuple[Trend, dict[str, trends.Drawn]]:
        """Where the mix of horizons changes from step to step, it runs along the cutoffs."""
        along, unfinished = "time" if query.time else "row", 0
        is_mixed = ahead is not None and _mixes_horizons(ahead)
        if ahead is not None and is_mixed and s.CUTOFF in ahead and not self.span:
            (steps, unfinished), along = trends.by_cutoff(ahead), "cutoff"
        times = steps[s.TIME].unique().sort()
        usual = 1 if len(times) < 21 or along == "cutoff" else max(7, len(times) // 50)
        span, metric = self.span or Span(usual, "steps"), terms_of(query).metric
        windows = {
            model: trends.drawn_windows(
                own.drop(s.MODEL).sort(s.TIME), span, cadence(times), metric
            )
            for model in models
            if (own := steps.filter(model=model)).height
        }
        trend = Trend(
            along=along,
            window=str(self.settings.window or usual),
            step="row" if along == "row" else _name_of_step(times),
            windows={model: _as_shown(drawn, along, times) for model, drawn in windows.items()},
            unfinished=unfinished,
            mixes_horizons=is_mixed,
        )
        return trend, windows

    def _compare(self, **options: Any) -> Compare:
        shared = self.settings.declared().keys() & CompareSettings.declared().keys()
        return Compare(
            CompareSettings(**{name: getattr(self.settings, name) for name in shared} | options)
        )

    def _compared(self, has_steps: bool, **options: Any) -> CompareResult:
        """Over time steps, the test needs no groups, and is quicker without them."""
        needs_groups = self.settings.sum_by or not has_steps
        compare = self._compare(by=self.settings.by if needs_groups else (), **options)
        return compare.answer(look_ahead(compare.query(self.inputs)))

    def _comparison(
        self, models: Sequence[ModelScore], has_steps: bool
    ) -> tuple[CompareResult | None, list[Note]]:
        """`models` are ranked by their own rows."""
        given = self.settings.reference
        is_a_model = names.matches(given or "", (model.model for model in models))
        if self.settings.naive and not is_a_model and names.fold(given or "").startswith("naive"):
            given = None  # the yardstick has that reference
        if given is None and len(models) == 1:
            return None, []
        # A reference with few rows would leave most of the others' out of the comparison.
        fullest = max(models, key=lambda model: model.rows.scored)
        try:
            comparison = self._compared(has_steps, naive=None, reference=given or fullest.model)
        except DataError as error:  # the rest of the report stands without it
            if given is not None:
                raise
            message = f"The models could not be compared: {error.problem} {error.hint}"
            return None, [Note("not_compared", message)]
        return comparison, [note for note in comparison.notes if note.code in _OF_COMPARISON]

    def _yardstick(self, query: Query, times: pl.Series | None) -> CompareResult | None:
        """The naive forecast that was asked for; or the usual one, where the series are plain."""
        settings, count = self.settings, 0 if times is None else len(times)
        if settings.naive is not None:
            usual = names.conventional([names.SERIES], query.inputs.columns)
            return self._compared(count > 1, reference=None, id=settings.id or usual or settings.by)
        if times is None or count < 3 or query.rows > NAIVE_ROWS or settings.scheduler:
            return None
        season, lag = _SEASONS.get(cadence(times), (1, "1"))
        try:
            return self._compared(
                True,
                reference=None,
                naive=lag if count > 2 * season else "1",
                id=settings.id or decide.labels_of_series(query),
            )
        except LogerrError:  # nobody asked for it, so it must not stop the report
            return None


def _ranked(models: list[ModelScore], metric: str) -> list[ModelScore]:
    return sorted(models, key=lambda m: (m.overall[metric] is None, m.overall[metric] or 0))


def _ahead(query: Query) -> dict[str, Summary]:
    origin = s.CUTOFF if s.CUTOFF in query.fields else trends.HORIZON
    if origin not in query.fields:
        return {}
    keys = (origin, s.TIME) if query.time else (origin,)
    return {_AHEAD: SumsPer(keys, terms_of(query).of_windows, s.only_scored)}


def _with_horizons(summed: Summed) -> pl.DataFrame | None:
    """None unless there are several."""
    sums = summed.tables.get(_AHEAD)
    if sums is not None and s.CUTOFF in sums:
        is_alike = sums[s.CUTOFF].dtype == sums[s.TIME].dtype and sums[s.CUTOFF].count()
        sums = trends.with_horizons(sums) if is_alike else None
    return sums if sums is not None and sums[trends.HORIZON].drop_nulls().n_unique() > 1 else None


def _mixes_horizons(ahead: pl.DataFrame) -> bool:
    """Whether the mean horizon of some model changes from one time to another."""
    if s.TIME not in ahead:
        return False
    mean = (pl.col(trends.HORIZON) * pl.col("n")).sum() / pl.col("n").sum()
    known = ahead.drop_nulls(trends.HORIZON).filter(pl.col("n") > 0)
    means = known.group_by(s.MODEL, s.TIME).agg(mean=mean)
    spreads = means.group_by(s.MODEL).agg(spread=pl.max("mean") - pl.min("mean"))
    return (spreads["spread"] > _STEADY_HORIZON).any()


def _name_of_step(times: pl.Series) -> str:
    """Where times are skipped, seven steps are not seven days."""
    step = cadence(times)
    if step not in _STEPS or (step.between(times[:-1], times[1:]) != 1).any():
        return "step"
    return _STEPS[step]


def _as_shown(drawn: trends.Drawn, along: str, times: pl.Series) -> pl.DataFrame:
    windows = drawn.windows.with_columns(has_before=pl.Series(drawn.denominators[:, 0] != 0))
    if along == "row":
        return windows.with_columns(time="row", start=pl.col("row") - pl.col("n") + 1)
    return _as_days(windows, (s.TIME, "start"), times)


def _as_days(table: pl.DataFrame, columns: Sequence[str], times: pl.Series) -> pl.DataFrame:
    are_days = times.dtype == pl.Datetime and all_midnight(times)
    return table.with_columns(pl.col(columns).dt.date()) if are_days else table


def _folders(query: Query) -> list[str]:
    """Those of the inputs, the longest first."""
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
    """What all paths begin with, if models or groups are named by their files."""
    paths = [file.constants[names.FILE] or "" for file in query.inputs.data.table.files]
    parts = zip(*(path.split(os.sep)[:-1] for path in paths if os.sep in path), strict=False)
    common = [alike[0] for alike in takewhile(lambda alike: len(set(alike)) == 1, parts)]
    is_used = names.FILE in (query.columns.model, *query.columns.by)
    return os.sep.join([*common, ""]) if is_used and any(common) else ""
