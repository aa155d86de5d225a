"""A report's groups: by each key and by all, with their histories and their part in each window."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from logerr_cli.commands.history import history_steps
from logerr_cli.commands.scores import TOTALS, terms_of
from logerr_cli.planning.decide import with_latest
from logerr_cli.running.engines import run
from logerr_cli.running.plan import usual_steps
from logerr_cli.running.rows import Summed
from logerr_cli.running.steps import PerBatch
from logerr_cli.scoring import totals
from logerr_cli.scoring.grids import Grid, GroupNumbers, number_rows
from logerr_cli.scoring.kernel import Floats
from logerr_cli.scoring.summaries import Tables, regroup
from logerr_cli.scoring.trends import Drawn, causes_of
from logerr_cli.spec import rows as s
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Grouping, ModelScore, Trend
from logerr_cli.spec.spans import all_midnight

MOST_PERIODS = 200  # in a history
HISTORY_VALUES = 450_000  # of all groupings together, which keeps a page small enough to mail
ERROR_CELLS = 12_000_000  # of one grouping, which keeps the memory small


def groupings_of(
    query: Query,
    summed: Summed,
    models: Sequence[ModelScore],
    drawn: Sequence[str],
    trend: Trend | None,
    windows: Mapping[str, Drawn],
    times: pl.Series | None,
) -> tuple[pl.DataFrame | None, list[Grouping]]:
    """The periods of the histories; and the total, followed by the groupings."""
    by = query.columns.by
    choices = dict.fromkeys([(), *((name,) for name in by), by])
    groupings = [_figures(query, summed, models, own) for own in choices]
    if times is None or trend is None:
        return None, groupings
    periods = _periods(times)
    labels = {key: summed.tables[TOTALS][key].unique() for key in query.keys}
    edges = np.unique(np.concatenate([own.edges.ravel() for own in windows.values()]))
    starts, terms = periods[s.TIME].to_physical().to_numpy(), terms_of(query)
    offset, along = (
        terms.offset if terms.metric.is_squared else None,
        s.CUTOFF if trend.along == "cutoff" else s.TIME,
    )
    errors, volumes, room = {}, {}, HISTORY_VALUES // (len(starts) * (1 + len(drawn)))
    # Each grouping takes an equal part of the room that the smaller ones left.
    by_size = sorted(range(len(groupings)), key=lambda number: groupings[number].keys.height)
    for place, number in enumerate(by_size):
        keys = groupings[number].keys
        chosen = GroupNumbers.of(keys.head(max(1, room // (len(by_size) - place))), labels)
        volumes[f"volumes {number}"], room = (
            Grid(len(drawn), chosen, s.TIME, starts, None, True),
            room - len(chosen),
        )
        if keys.width:
            searched = GroupNumbers.of(keys.head(ERROR_CELLS // (len(drawn) * len(edges))), labels)
            errors[f"errors {number}"] = Grid(len(drawn), searched, along, edges, offset, False)
    tables = _add_up(
        query, PerBatch(partial(number_rows, drawn, list(labels.values()))), errors, volumes
    )

    def cells(grid: str, name: str) -> Floats:
        return tables[grid][name].to_numpy().reshape((errors | volumes)[grid].shape)

    for number, grouping in enumerate(groupings):
        rows, actuals, forecasts = (
            cells(f"volumes {number}", n) for n in ("n", s.ACTUAL, s.FORECAST)
        )
        history = _history(rows, actuals, forecasts, periods)
        causes, searched_groups = {}, 0
        if grouping.by:
            found = cells(f"errors {number}", "error")
            causes = {m: causes_of(own, found[drawn.index(m)], edges) for m, own in windows.items()}
            searched_groups = found.shape[1]
        groupings[number] = Grouping(
            grouping.by, grouping.keys, grouping.figures, causes, searched_groups, history
        )
    are_days = times.dtype == pl.Datetime and all_midnight(times)
    return periods.with_columns(pl.col(s.TIME).dt.date()) if are_days else periods, groupings


def _figures(
    query: Query, summed: Summed, models: Sequence[ModelScore], by: tuple[str, ...]
) -> Grouping:
    keys, share = list(map(s.key, by)), terms_of(query).metric.share
    if not keys:
        return Grouping(by, pl.DataFrame(), {}, {}, 0, None)
    if by != query.columns.by:
        sums = regroup(summed.tables[TOTALS].drop(set(query.keys) - set(keys)), [s.MODEL, *keys])
        models = totals.score_models(sums, keys, [model.model for model in models], {}, share)
    tables = {m.model: m.groups for m in models if m.groups is not None}
    scored = pl.concat(table.filter(pl.col("n") > 0)[keys] for table in tables.values())
    order = scored.unique(maintain_order=True)
    aligned = {
        model: order.join(table, keys, "left", nulls_equal=True, maintain_order="left").drop(keys)
        for model, table in tables.items()
    }
    return Grouping(by, order, aligned, {}, 0, None)


def _periods(times: pl.Series) -> pl.DataFrame:
    steps = -(-len(times) // MOST_PERIODS)
    sizes = np.diff(np.arange(0, len(times), steps), append=len(times))
    return pl.DataFrame([times.gather_every(steps).alias(s.TIME), pl.Series("steps", sizes)])


def _add_up(
    query: Query, numbering: PerBatch, errors: Mapping[str, Grid], volumes: Mapping[str, Grid]
) -> Tables:
    """Where a time was forecast several times, its volumes are those of the latest forecast."""
    if not query.columns.apart:
        return run(query, [*usual_steps(query), numbering]).summarise({**errors, **volumes}).tables
    latest = with_latest(query, getattr(query.settings, "id", ()))
    tables = run(latest, [*history_steps(latest), numbering]).summarise(volumes).tables
    return tables | (
        run(query, [*usual_steps(query), numbering]).summarise(errors).tables if errors else {}
    )


def _history(rows: Floats, actuals: Floats, forecasts: Floats, periods: pl.DataFrame) -> Floats:
    """Means per step, with NaN where nothing was scored. The actuals are the fullest model's."""
    fullest = rows.argmax(0, keepdims=True)
    counts = np.concatenate([np.take_along_axis(rows, fullest, 0), rows])
    sums = np.concatenate([np.take_along_axis(actuals, fullest, 0), forecasts])
    return np.where(counts > 0, sums / periods["steps"].to_numpy(), np.nan)
