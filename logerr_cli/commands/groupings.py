"""A report's groups: by each key and by all, with their histories and their part in each window."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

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
from logerr_cli.scoring.grids import ERROR, VOLUMES, Axis, Grid, GroupNumbers, Numbering, Whole
from logerr_cli.scoring.kernel import Floats
from logerr_cli.scoring.summaries import Tables, regroup
from logerr_cli.scoring.trends import Drawn, causes_of
from logerr_cli.spec import rows as s
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Grouping, ModelScore

MOST_PERIODS = 200  # in a history
HISTORY_VALUES = 450_000  # of all groupings together, which keeps a page small enough to mail
ERROR_CELLS = 12_000_000  # of one grouping, which keeps the memory small


def groupings_of(query: Query, summed: Summed, models: Sequence[ModelScore]) -> list[Grouping]:
    """The total, the groups of each key, and those of all keys together."""
    by = query.columns.by
    choices = dict.fromkeys([(), *((name,) for name in by), by])
    return [_figures(query, summed, models, own) for own in choices]


def periods_of(times: pl.Series) -> pl.DataFrame:
    """The points of a history. Where there are too many times, each point takes several."""
    steps = -(-len(times) // MOST_PERIODS)
    firsts = np.arange(0, len(times), steps)
    sizes = np.diff(firsts, append=len(times))
    return pl.DataFrame({s.TIME: times[firsts], "last": times[firsts + sizes - 1], "steps": sizes})


def with_details(
    query: Query,
    summed: Summed,
    groupings: Sequence[Grouping],
    models: Sequence[str],
    periods: pl.DataFrame,
    windows: Mapping[str, Drawn],
    along: str,
) -> list[Grouping]:
    """Reads the rows again, for the histories and the causes of the groups with most error.

    `along` is the column of times that the windows run along.
    """
    labels = {key: summed.tables[TOTALS][key].unique() for key in query.keys}
    edges = np.unique(np.concatenate([own.edges.ravel() for own in windows.values()]))
    of_errors = Axis("edge", along, edges)
    of_volumes = Axis("period", s.TIME, periods[s.TIME].to_physical().to_numpy())

    def grid(keys: pl.DataFrame, axis: Axis, values: tuple[str, ...]) -> Grid:
        return Grid(len(models), GroupNumbers.of(keys, labels), axis, values)

    room = HISTORY_VALUES // (periods.height * (1 + len(models)))
    drawn = _shared_out(room, [grouping.keys.height for grouping in groupings])
    searched = ERROR_CELLS // (len(models) * len(edges))
    volumes, errors = {}, {}
    for grouping, count in zip(groupings, drawn, strict=True):
        volumes[f"volumes {grouping.by}"] = grid(grouping.keys.head(count), of_volumes, VOLUMES)
        if grouping.by:
            errors[f"errors {grouping.by}"] = grid(
                grouping.keys.head(searched), of_errors, (ERROR,)
            )
    terms = terms_of(query)
    numbering = Numbering(models, labels, [of_volumes, of_errors], terms.metric, terms.offset)
    tables = _add_up(query, PerBatch(numbering), errors, volumes)

    detailed = []
    for grouping in groupings:
        name = f"volumes {grouping.by}"
        rows, actuals, forecasts = (volumes[name].array(tables[name], v) for v in VOLUMES)
        grouping = replace(grouping, history=_history(rows, actuals, forecasts, periods))
        if (name := f"errors {grouping.by}") in errors:
            found = errors[name].array(tables[name], ERROR)
            causes = {
                model: _causes(own, found[models.index(model)], edges)
                for model, own in windows.items()
            }
            grouping = replace(grouping, causes=causes, searched=found.shape[1])
        detailed.append(grouping)
    return detailed


def _shared_out(room: int, sizes: Sequence[int]) -> list[int]:
    """Each takes an equal part of the room that the smaller ones left, and at least 1."""
    parts = [0] * len(sizes)
    for done, number in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        parts[number] = max(1, min(sizes[number], room // (len(sizes) - done)))
        room -= parts[number]
    return parts


def _causes(drawn: Drawn, errors: Floats, edges: Whole) -> pl.DataFrame:
    """Where no window came before, a group's effect is all of its part in this one."""
    denominators = drawn.denominators.copy()
    denominators[denominators[:, 0] == 0, 0] = np.inf  # which makes every earlier part 0
    return causes_of(replace(drawn, denominators=denominators), errors, edges)


def _figures(
    query: Query, summed: Summed, models: Sequence[ModelScore], by: tuple[str, ...]
) -> Grouping:
    keys, share = list(map(s.key, by)), terms_of(query).metric.share
    if not keys:
        return Grouping(by, pl.DataFrame(), {})
    if by != query.columns.by:  # the models hold only the groups of all keys together
        sums = regroup(summed.tables[TOTALS].drop(set(query.keys) - set(keys)), [s.MODEL, *keys])
        models = totals.score_models(sums, keys, [model.model for model in models], {}, share)
    tables = {m.model: m.groups for m in models if m.groups is not None}
    scored = pl.concat(table.filter(pl.col("n") > 0)[keys] for table in tables.values())
    order = scored.unique(maintain_order=True)
    aligned = {
        model: order.join(table, keys, "left", nulls_equal=True, maintain_order="left").drop(keys)
        for model, table in tables.items()
    }
    return Grouping(by, order, aligned)


def _add_up(
    query: Query, numbering: PerBatch, errors: Mapping[str, Grid], volumes: Mapping[str, Grid]
) -> Tables:
    """Where a time was forecast several times, its volumes are those of the latest forecast."""
    if not query.columns.apart:
        return run(query, [*usual_steps(query), numbering]).summarise({**errors, **volumes}).tables
    latest = with_latest(query, getattr(query.settings, "id", ()))
    tables = run(latest, [*history_steps(latest), numbering]).summarise(volumes).tables
    if errors:
        tables |= run(query, [*usual_steps(query), numbering]).summarise(errors).tables
    return tables


def _history(rows: Floats, actuals: Floats, forecasts: Floats, periods: pl.DataFrame) -> Floats:
    """Means per step, with NaN where nothing was scored. The actuals are the fullest model's."""
    fullest = rows.argmax(0, keepdims=True)
    counts = np.concatenate([np.take_along_axis(rows, fullest, 0), rows])
    sums = np.concatenate([np.take_along_axis(actuals, fullest, 0), forecasts])
    return np.where(counts > 0, sums / periods["steps"].to_numpy(), np.nan)
