"""Each model against the reference, on the rows that both cover."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import polars as pl

from logerr_cli.scoring import significance
from logerr_cli.scoring.formulas import error_and_denominator, finite
from logerr_cli.scoring.groups import Groups
from logerr_cli.scoring.significance import LEAST_UNITS, Noise
from logerr_cli.scoring.summaries import Sums, regroup
from logerr_cli.scoring.terms import ScoredRows
from logerr_cli.spec.errors import DataError, counted, listed
from logerr_cli.spec.figures import RMSLE, Metric
from logerr_cli.spec.labels import describe
from logerr_cli.spec.results import ModelScore, Note, Versus
from logerr_cli.spec.rows import KEY, MODEL, REFERENCE, TIME


@dataclass(frozen=True)
class Differences:
    """The reference's error, and how much more each model's is: squared, and in units."""

    offset: float
    reference: str
    metric: Metric

    def rivals(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch.filter(pl.col(MODEL) != self.reference)

    def of(self, batch: pl.DataFrame, groups: Groups) -> Sums:
        rows = ScoredRows(batch, groups)
        scored, weight = rows.groups, rows.weight
        theirs, count = rows.column(REFERENCE), scored.sum(None)
        squares, misses = rows.squares(theirs, self.offset), rows.misses(theirs)
        square_gap = rows.squares(rows.forecast, self.offset) - squares
        miss_gap = rows.misses(rows.forecast) - misses
        sums = {"n": count, "squares": scored.sum(squares), "square_gap": scored.sum(square_gap)}
        sums |= {"misses": scored.sum(misses), "miss_gap": scored.sum(miss_gap)}
        # The gap that is tested.
        gap = square_gap if self.metric.is_squared else miss_gap
        sums["gap"] = sums["square_gap" if self.metric.is_squared else "miss_gap"]
        sums["gap_square"] = scored.dot(gap, gap)
        if weight is None:
            return sums | {"weights": count, "weight_square": count, "weight_gap": sums["gap"]}
        terms = {"weights": weight, "weight_square": weight**2, "weight_gap": weight * gap}
        return sums | {name: scored.sum(values) for name, values in terms.items()}


def compare_models(
    models: Sequence[ModelScore],
    reference: str,
    groups: pl.DataFrame,
    steps: pl.DataFrame | None,
    keys: Sequence[str],
    metric: Metric,
) -> list[ModelScore]:
    """`groups` and `steps` hold the sums of `Differences`, by key and by time."""
    compared = []
    for model in models:
        if model.model != reference:
            own = pl.col(MODEL) == model.model
            mine = groups.filter(own, pl.col("weights") > 0)
            if not mine.height:
                raise DataError(
                    f"{model.model} and {reference} have no scored row in common.",
                    "With a model column, name the columns that identify a row with --id COL. "
                    "To leave a model out, use --where.",
                )
            times = None if steps is None else steps.filter(own, pl.col("weights") > 0).sort(TIME)
            model = _versus(model, reference, mine, times, keys, metric)
        compared.append(model)
    tested = {
        m.model: m.versus.p_value for m in compared if m.versus and m.versus.p_value is not None
    }
    adjusted = dict(zip(tested, significance.holm(list(tested.values())), strict=True))
    compared = [
        replace(m, versus=replace(m.versus, p_value=adjusted.get(m.model))) if m.versus else m
        for m in compared
    ]
    return sorted(compared, key=_rank)


def _rank(model: ModelScore) -> tuple[float, bool]:
    if model.versus is None:
        return 0, False
    change = model.versus.change
    return math.inf if change is None else change, True


def _versus(
    model: ModelScore,
    reference: str,
    groups: pl.DataFrame,
    steps: pl.DataFrame | None,
    keys: Sequence[str],
    metric: Metric,
) -> ModelScore:
    total = regroup(groups.drop(keys), [MODEL]).row(0, named=True)
    weights, volume = total["weights"], model.overall["actual_total"]
    unit, units, noise = _noise(total, groups if keys else None, steps)
    theirs = {
        "rmsle": math.sqrt(total["squares"] / weights),
        "mae": total["misses"] / weights,
        "wape": total["misses"] / volume if volume > 0 else None,
    }
    rmsle_change = _relative(model.overall["rmsle"], theirs["rmsle"], total["square_gap"])
    miss_change = _relative(total["misses"] + total["miss_gap"], total["misses"], total["miss_gap"])
    # Both models have the same volume, so a test of MAE is one of WAPE too.
    denominator = volume if metric.name == "wape" and volume > 0 else weights
    mean_gap, scale = total["gap"] / weights, weights / denominator
    low, high = noise.interval(mean_gap) if noise else (0, 0)
    versus = Versus(
        reference=reference,
        reference_rmsle=math.sqrt(total["squares"] / weights),
        rmsle_change=rmsle_change,
        msle_difference=total["square_gap"] / weights,
        interval=(low * scale, high * scale) if noise else None,
        p_value=noise.p_value(mean_gap) if noise else None,
        unit=unit,
        units=units,
        win_rate=groups.select(((1 - pl.col("gap").sign()) / 2).mean()).item() if keys else None,
        metric=metric.name,
        reference_value=theirs[metric.name],
        change=rmsle_change if metric.is_squared else miss_change,
        difference=total["gap"] / denominator,
        reference_wape=theirs["wape"],
        wape_change=miss_change,
    )
    table = model.groups
    if table is not None:
        table = _with_changes(table, groups, keys, RMSLE, weights)
        table = (
            table if metric.is_squared else _with_changes(table, groups, keys, metric, denominator)
        )
    return replace(model, groups=table, versus=versus)


def _relative(own: float, theirs: float | None, gap: float) -> float | None:
    return (own / theirs - 1 if theirs else None) if gap else 0.0


def _with_changes(
    table: pl.DataFrame, sums: pl.DataFrame, keys: Sequence[str], metric: Metric, denominator: float
) -> pl.DataFrame:
    """Adds each group's score by the reference, its part of the difference, and its change."""
    error, gap = ("squares", "square_gap") if metric.is_squared else ("misses", "miss_gap")
    own = sums.select(*keys, "weights", error, gap)
    joined = table.join(own, list(keys), "left", nulls_equal=True, maintain_order="left")
    mean = pl.col(error) / error_and_denominator(metric)[1]
    theirs = finite(mean.sqrt() if metric.is_squared else mean)
    change = pl.when(pl.col(gap) == 0).then(0.0).otherwise(finite(pl.col(metric.name) / theirs - 1))
    return joined.select(
        *table.columns,
        theirs.alias(f"reference_{metric.name}"),
        (pl.col(gap) / denominator).alias(f"{metric.mean}_contribution"),
        change.alias(f"{metric.name}_change"),
    )


def _noise(
    total: dict[str, float], groups: pl.DataFrame | None, steps: pl.DataFrame | None
) -> tuple[str, int, Noise | None]:
    for unit, table, estimate in (
        ("time steps", steps, significance.over_time),
        ("groups", groups, significance.over_units),
    ):
        if table is not None and table.height > 1:
            columns = table["gap"].to_numpy(), table["weights"].to_numpy()
            return unit, table.height, estimate(*columns) if table.height >= LEAST_UNITS else None
    rows, mean = int(total["n"]), total["gap"] / total["weights"]
    spread = total["gap_square"] - 2 * mean * total["weight_gap"] + mean**2 * total["weight_square"]
    residuals = spread / total["weights"] ** 2
    enough = rows >= LEAST_UNITS
    return "rows", rows, significance.independent(residuals, rows) if enough else None


def on_comparison(models: Sequence[ModelScore], reference: str) -> Iterator[Note]:
    base = next(model for model in models if model.model == reference)
    yield from _on_disagreement(models, reference)
    for model in models:
        if not (versus := model.versus):
            continue
        unit = versus.unit
        if unit != "time steps":
            why = "no usable time column" if unit == "groups" else "neither time steps nor groups"
            message = f"With {why}, the test assumes that the {unit} are independent."
            yield Note("units_assumed", f"{message} If they move together, it is too sure.")
        if versus.p_value is None:
            units = counted(versus.units, unit.removesuffix("s"))
            yield Note("too_few_units", f"No p-value: {units}, and the test needs {LEAST_UNITS}.")
        theirs = base.rows.scored - model.rows.scored
        if theirs > 0 or model.rows.not_shared:
            message = (
                f"{model.model} meets {reference} on {counted(model.rows.scored, 'row')}. That "
                f"leaves out {model.rows.not_shared:,} of its own and {max(theirs, 0):,} of "
                "the reference's"
            )
            yield Note("not_shared", f"{message}{_lost_groups(model, base)}.")


def _on_disagreement(models: Sequence[ModelScore], reference: str) -> Iterator[Note]:
    """Whether RMSLE and WAPE order the best models, or a model and the reference, differently."""
    changes = {reference: (0.0, 0.0)}
    for model in models:
        if versus := model.versus:
            both = (
                math.inf if c is None else round(c, 10)
                for c in (versus.rmsle_change, versus.wape_change)
            )
            changes[model.model] = (next(both), next(both))
    best = min(changes, key=changes.__getitem__), min(changes, key=lambda name: changes[name][::-1])
    for one, other in [best, *permutations(changes, 2)]:
        is_telling = (one, other) == best or reference in (one, other)
        if (
            is_telling
            and changes[one][0] < changes[other][0]
            and changes[one][1] > changes[other][1]
        ):
            message = f"RMSLE prefers {one}, but WAPE prefers {other}, on the rows compared."
            yield Note(
                "metrics_disagree", f"{message} RMSLE weighs every item alike; WAPE weighs units."
            )
            return


def _lost_groups(model: ModelScore, base: ModelScore) -> str:
    if model.groups is None or base.groups is None:
        return ""
    keys = [name for name in model.groups.columns if name.startswith(KEY)]
    offered = pl.concat(
        t.filter(pl.col("coverage").is_not_null()).select(keys) for t in (base.groups, model.groups)
    )
    met = model.groups.filter(pl.col("n") > 0)
    lost = offered.unique().join(met, keys, "anti", nulls_equal=True).sort(keys)
    if not lost.height:
        return ""
    some = describe(lost.head(5), (key.removeprefix(KEY) for key in keys))
    more = ", ..." * (lost.height > 5)
    return f", with all of {counted(lost.height, 'group')}: {listed(some)}{more}"
