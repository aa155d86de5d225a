"""One window against the one before it, and each group's part in the difference."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from logerr_cli.scoring.formulas import error_and_denominator, figures, with_defaults
from logerr_cli.scoring.groups import Indices
from logerr_cli.scoring.summaries import regroup
from logerr_cli.scoring.windows import SERIES, Windows, worst_windows
from logerr_cli.spec import rows as s
from logerr_cli.spec.figures import FIGURES, OVERALL, Metric
from logerr_cli.spec.results import Change, Window
from logerr_cli.spec.spans import Span

Time = datetime | int


@dataclass(frozen=True)
class TwoWindows:
    """The scored steps of each."""

    before: pl.Series
    after: pl.Series
    is_full: bool  # the data reaches back to the start of the earlier one


def two_windows(times: pl.Series, span: Span, step: Span, end: Time) -> TwoWindows:
    """`times` are the sorted steps of a model, `step` apart."""
    known, ends = times.filter(times <= end), pl.Series([end], dtype=times.dtype)
    if len(known) and step.is_whole_days and (ends - known[-1]).dt.total_days()[0] == 0:
        ends = known.tail(1)  # a day's step stands for all of that day
    first, middle = (int(rows[0]) for rows in two_window_starts(times, ends, span, step))
    is_full = first > 0 or middle == span.size
    if span.unit != "steps":
        is_full = (
            step.back(times.head(1), step)[0]
            <= span.start_of_window(span.back(ends, step), step)[0]
        )
    return TwoWindows(known[first:middle], known[middle:], is_full)


def two_window_starts(
    times: pl.Series, ends: pl.Series, span: Span, step: Span
) -> tuple[Indices, Indices]:
    """For each end, the places among `times` at which the earlier and the later window start."""

    def after(moments: pl.Series) -> Indices:
        return np.searchsorted(
            times.to_physical().to_numpy(), moments.to_physical().to_numpy(), "right"
        )

    if span.unit == "steps":
        return (after(ends) - 2 * span.size).clip(0), (after(ends) - span.size).clip(0)
    return after(span.start_of_window(span.back(ends, step), step)), after(
        span.start_of_window(ends, step)
    )


def worst_end(steps: pl.DataFrame, span: Span, step: Span, metric: Metric) -> Time | None:
    """Where the worst window ends, as `rolling` finds it. `steps` are one model's, in order."""
    windows = Windows.over(steps.with_columns(pl.lit(0).alias(SERIES)), span, step)
    worst = worst_windows(windows.figures(slice(0, steps.height), metric), metric)
    return worst[s.TIME][0] if worst.height else None


def change_of(
    windows: TwoWindows,
    before: pl.DataFrame,
    after: pl.DataFrame,
    keys: Sequence[str],
    metric: Metric,
    are_days: bool,
) -> Change:
    """`before` and `after` hold one model's sums by group."""
    sides = []
    for times, sums in ((windows.before, before), (windows.after, after)):
        edges = times.dt.date() if are_days else times
        overall = figures(regroup(sums.drop(keys), [s.MODEL]), OVERALL).row(0, named=True)
        sides.append(Window(edges[0], edges[-1], overall))
    if not keys:
        return Change(sides[0], sides[1], None)
    earlier, later = (
        _parts(sums, keys, metric, name) for name, sums in (("before", before), ("after", after))
    )
    groups = earlier.join(later, list(keys), "full", nulls_equal=True, coalesce=True)
    contribution = pl.col("after part").fill_null(0) - pl.col("before part").fill_null(0)
    groups = groups.select(
        *keys, "before", "after", contribution=pl.when(contribution.is_finite()).then(contribution)
    )
    size = -pl.col("contribution").abs().round_sig_figs(11)
    return Change(sides[0], sides[1], groups.sort(size, *keys, nulls_last=True))


def _parts(sums: pl.DataFrame, keys: Sequence[str], metric: Metric, name: str) -> pl.DataFrame:
    """Each scored group's figures, and its error over the whole window's denominator."""
    error, denominator = error_and_denominator(metric)
    sums = with_defaults(sums).filter(pl.col("n") > 0)
    table = figures(sums, FIGURES, keys).select(*keys, pl.struct(list(FIGURES)).alias(name))
    return table.hstack(sums.select((error / denominator.sum()).alias(f"{name} part")))
