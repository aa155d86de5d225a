"""The windows that a report draws, what caused each, and the scores by horizon."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.scoring.changes import two_window_starts
from logerr_cli.scoring.formulas import error_and_denominator, figures, with_defaults
from logerr_cli.scoring.grids import Whole
from logerr_cli.scoring.kernel import Floats
from logerr_cli.scoring.summaries import regroup
from logerr_cli.scoring.windows import SERIES, Windows, worst_windows
from logerr_cli.spec import rows as s
from logerr_cli.spec.figures import Metric
from logerr_cli.spec.spans import Span, cadence, numbered_cadence

MOST_POINTS, MOST_CAUSES = 160, 5
HORIZON = "horizon"


@dataclass(frozen=True)
class Drawn:
    """One model's windows, and for each the one before it."""

    windows: pl.DataFrame
    # A row for each window: the first time before it, its own first, and one past its last.
    edges: Whole
    denominators: Floats  # of the window before, which is 0 if there is none, and of its own


def drawn_windows(steps: pl.DataFrame, span: Span, step: Span, metric: Metric) -> Drawn:
    """`steps` are one model's sums, in order of time. Thinning keeps each stretch's worst."""
    times = steps[s.TIME]
    rolled = Windows.over(steps.with_columns(pl.lit(0).alias(SERIES)), span, step)
    windows = rolled.figures(slice(0, steps.height), metric)
    worst = worst_windows(windows, metric)["row"]
    windows = windows.with_columns(
        start=times[rolled.starts], is_worst=pl.col("row").is_in(worst.implode())
    )
    windows = windows.filter("complete") if windows["complete"].any() else windows
    if windows.height > MOST_POINTS:
        stretches = np.array_split(np.arange(windows.height), MOST_POINTS - 1)
        values = windows[metric.name].fill_null(0).to_numpy()
        windows = windows[
            sorted({windows.height - 1, *(int(own[values[own].argmax()]) for own in stretches)})
        ]
    numbers = times.to_physical().to_numpy()
    sizes = with_defaults(steps).select(error_and_denominator(metric)[1]).to_series().to_numpy()
    firsts = two_window_starts(times, windows[s.TIME], span, step)
    rows = np.column_stack([*firsts, windows["row"].to_numpy()])
    edges = np.column_stack([numbers[rows[:, 0]], numbers[rows[:, 1]], numbers[rows[:, 2] - 1] + 1])
    denominators = np.array([[sizes[a:b].sum(), sizes[b:c].sum()] for a, b, c in rows], float)
    return Drawn(windows.drop(SERIES), edges, denominators)


def causes_of(drawn: Drawn, errors: Floats, starts: Whole) -> pl.DataFrame:
    """The groups that changed each window most. `errors` has a row per group, by period."""
    found = []
    running = np.vstack([np.zeros(len(errors)), errors.T.cumsum(0)])
    for window, (edges, (before, after)) in enumerate(
        zip(drawn.edges, drawn.denominators, strict=True)
    ):
        if before and after:
            first, middle, last = running[np.searchsorted(starts, edges)]
            change = (last - middle) / after - (middle - first) / before
            some = np.argpartition(-abs(change), min(MOST_CAUSES, len(change)) - 1)[:MOST_CAUSES]
            # The running total leaves a residue where nothing changed.
            some = some[abs(change[some]) > 1e-12 * last[some] / after]
            found += [
                (window, int(g), float(change[g]))
                for g in sorted(some, key=lambda g: (-abs(change[g]), g))
            ]
    schema = {"window": pl.Int64, "group": pl.Int64, "contribution": pl.Float64}
    return pl.DataFrame(found, schema, orient="row")


def with_horizons(sums: pl.DataFrame) -> pl.DataFrame:
    """`sums` are per model, cutoff and time."""
    sums = sums.drop_nulls(s.CUTOFF).filter(pl.col("n") > 0)
    times = sums[s.TIME] if sums[s.TIME].n_unique() > 1 else sums[s.CUTOFF]
    is_dated = sums[s.TIME].dtype == pl.Datetime
    step = (
        cadence(times) if is_dated else numbered_cadence(pl.concat([sums[s.TIME], sums[s.CUTOFF]]))
    )
    return sums.with_columns(step.between(sums[s.CUTOFF], sums[s.TIME]).alias(HORIZON))


def by_horizon(sums: pl.DataFrame, metric: Metric) -> pl.DataFrame:
    keys = [s.MODEL, HORIZON]
    added = regroup(sums.drop(s.CUTOFF, s.TIME, strict=False).drop_nulls(HORIZON), keys)
    return figures(added, ("n", *metric.window_figures), keys).sort(HORIZON, maintain_order=True)


def by_cutoff(sums: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Steps whose time is their cutoff, and how many cutoffs were left out.

    The latest may lack their far horizons, which would make them look better.
    """
    reach = sums.group_by(s.CUTOFF).agg(pl.max(HORIZON))
    last = reach.filter(pl.col(HORIZON) == pl.max(HORIZON))[s.CUTOFF].max()
    whole = sums.filter(pl.col(s.CUTOFF) <= last).drop(s.TIME, HORIZON).rename({s.CUTOFF: s.TIME})
    return regroup(whole, [s.MODEL, s.TIME]), reach.filter(pl.col(s.CUTOFF) > last).height
