"""What changed, and who caused it?"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl

from logerr_cli.commands import next_steps
from logerr_cli.commands.rolling import leads_of, on_leads, required_span, with_required_time
from logerr_cli.commands.scores import common_fields, score_models, terms_of, totals_of
from logerr_cli.planning.decide import decide, with_cutoff, without_groups
from logerr_cli.running.engines import run
from logerr_cli.running.grains import end_of
from logerr_cli.running.plan import usual_steps
from logerr_cli.running.windows import steps_summary
from logerr_cli.scoring.changes import Time, TwoWindows, change_of, two_windows, worst_end
from logerr_cli.scoring.groups import Groups
from logerr_cli.scoring.summaries import Sums, SumsPer
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError, UsageError, quoted
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import ChangesResult, Note
from logerr_cli.spec.settings import ChangesSettings
from logerr_cli.spec.spans import Span, all_midnight, cadence, require_dates
from logerr_cli.spec.tables import Field, Inputs, View

_STEPS, _SIDES = "steps", ("before", "after")
_SHORT = Note("window_not_full", "The data begins within the earlier window, so that one is short.")


class Changes:
    def __init__(self, settings: ChangesSettings) -> None:
        self.settings, self.span = settings, required_span(settings.window)
        self.end = None if settings.end is None else str(settings.end).strip()

    def query(self, inputs: Inputs) -> Query:
        return with_cutoff(with_required_time(decide(inputs, self.settings), "changes"))

    def answer(self, query: Query) -> ChangesResult:
        """One pass finds the windows, and needs no groups. A second adds up only their rows."""
        pooled, terms = without_groups(query), terms_of(query)
        rows = run(pooled, usual_steps(pooled))
        steps = (
            steps_summary((), terms)
            if self._wants_worst
            else SumsPer((s.TIME,), _count, s.only_scored)
        )
        summed = rows.summarise({**totals_of(pooled), **leads_of(query), _STEPS: steps})
        models = [model for model in score_models(pooled, summed) if model.rows.scored]
        times = summed.tables[_STEPS][s.TIME]
        if self.span.unit != "steps":
            require_dates(times, "A window that is a span of time")
        windows = {
            model.model: self._windows(query, model.model, summed.tables[_STEPS], cadence(times))
            for model in models
        }
        sides = {
            side: SumsPer(query.keys, terms.of_figures, partial(_between, _edges(windows, side)))
            for side in _SIDES
        }
        rows = rows if pooled is query else run(query, usual_steps(query))
        tables, are_days = (
            rows.summarise(sides).tables,
            times.dtype == pl.Datetime and all_midnight(times),
        )
        for number, model in enumerate(models):
            before, after = (tables[side].filter(model=model.model) for side in _SIDES)
            change = change_of(
                windows[model.model], before, after, query.keys, terms.metric, are_days
            )
            models[number] = replace(model, groups=None, macro=None, change=change)
        notes = [*on_leads(summed), *([] if all(w.is_full for w in windows.values()) else [_SHORT])]
        groups = models[0].change.groups if models[0].change else None
        command = (
            None if groups is None else next_steps.history(query, groups[list(query.keys)].row(0))
        )
        return ChangesResult(
            **common_fields(query, summed, models, notes), command_for_history=command
        )

    @property
    def _wants_worst(self) -> bool:
        return self.end is not None and self.end.lower() == "worst"

    def _windows(self, query: Query, model: str, steps: pl.DataFrame, step: Span) -> TwoWindows:
        own = steps.filter(model=model).drop(s.MODEL).sort(s.TIME)
        times, end = own[s.TIME], None
        if self._wants_worst:
            end = worst_end(own, self.span, step, terms_of(query).metric)
        elif self.end is not None:
            end = _parse_end(query, self.end, times)
        windows = two_windows(times, self.span, step, times[-1] if end is None else end)
        first, last = (str(time).removesuffix(" 00:00:00") for time in (times[0], times[-1]))
        hint = f"Its steps run from {first} to {last}: choose another --window or --end."
        if windows.after.is_empty():
            raise DataError(
                f"{model} has no scored row in the window that ends at {self.end}.", hint
            )
        if windows.before.is_empty():
            which = "worst window" if self._wants_worst else "window"
            raise DataError(
                f"{model} has no scored row in the {self.settings.window} before the {which}.", hint
            )
        return windows


def _parse_end(query: Query, text: str, times: pl.Series) -> Time:
    """A day, or a period such as 2026-02, ends with its last moment."""
    if times.dtype != pl.Datetime:
        if not re.fullmatch(r"-?\d{1,18}", text):
            raise UsageError(f"--end takes a step's number or 'worst', not {quoted(text)}.")
        return int(text)
    column = str(query.columns.time)
    holder = query.inputs.holder(column) or query.inputs.data
    parsed = holder.table.parse_times(
        [text], column if holder.spelling(column) and not holder.is_made(column) else None
    )
    if (time := parsed[0]) is None:
        raise UsageError(f"--end takes a time or 'worst', not {quoted(text)}.", "Write 2026-01-31.")
    if ":" not in text:
        time = end_of(time, text, column) - timedelta(microseconds=1)
        if column in query.utc_times and not holder.is_made(column):
            time -= _ahead_of_utc(holder, column, time)
    elif column in query.utc_times and (offset := re.search(r"(?:Z|[-+]\d\d:\d\d)$", text)):
        zone = datetime.fromisoformat(f"2000-01-01T00:00{offset[0]}").tzinfo
        time = time.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None)
    assert isinstance(time, datetime)
    return time


def _ahead_of_utc(view: View, column: str, local: datetime) -> timedelta:
    """The offset of the column's last time up to this one, since a day is the one on the wall."""
    fields = {"wall": Field(column, "local"), "utc": Field(column, "time", in_utc=True)}
    rows = view.table.scan(fields).filter(pl.col("wall") <= local).top_k(1, by="utc")
    offsets = rows.select(pl.col("wall") - pl.col("utc")).collect().to_series()
    return next(iter(offsets), timedelta())


def _count(batch: pl.DataFrame, groups: Groups) -> Sums:
    return {"n": groups.sum(None)}


def _edges(windows: Mapping[str, TwoWindows], side: str) -> dict[str, tuple[int, int]]:
    """Each model's first and last time, as Polars stores them."""
    times = {model: getattr(both, side).to_physical() for model, both in windows.items()}
    return {model: (own[0], own[-1]) for model, own in times.items()}


def _between(edges: Mapping[str, tuple[int, int]], batch: pl.DataFrame) -> pl.DataFrame:
    times, is_inside = batch[s.TIME].to_physical().to_numpy(), np.zeros(batch.height, bool)
    are_alike = len(set(edges.values())) == 1
    for model, (first, last) in edges.items():
        own = (times >= first) & (times <= last)
        is_inside |= (
            own if are_alike else own & (batch[s.MODEL].cast(pl.String) == model).to_numpy()
        )
    return batch.filter(pl.Series(is_inside)) if is_inside.any() else batch.clear()
