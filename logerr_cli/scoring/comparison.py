"""Each model against the reference, on the rows that both cover."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from logerr_cli.batches.grouping import Groups, regroup
from logerr_cli.batches.labels import describe
from logerr_cli.batches.schema import ACTUAL, KEY, MODEL, REFERENCE, TIME, Frames
from logerr_cli.batches.summary import Sums, Totals
from logerr_cli.errors import DataError, counted, listed
from logerr_cli.results import ModelScore, Note, Versus
from logerr_cli.scoring import significance
from logerr_cli.scoring.formulas import finite
from logerr_cli.scoring.kernel import error_size
from logerr_cli.scoring.significance import LEAST_UNITS, Noise
from logerr_cli.scoring.terms import Values

_COST = "reference_cost"


@dataclass(frozen=True)
class Differences:
    """Per key, the reference's squared error and how much more each model's is."""

    keys: tuple[str, ...]
    offset: float
    reference: str | None  # its own column differs from itself by nothing

    def of(self, frames: Frames) -> pl.DataFrame:
        rivals = [f for f in frames if f.head(1).item(0, MODEL) != self.reference] or frames
        ready, known = [], None
        for frame in rivals:
            pair = frame[[ACTUAL, REFERENCE]]
            if known is None or not pair.equals(known):  # forecast columns share these
                with np.errstate(all="ignore"):
                    size = error_size(
                        pair[ACTUAL].to_numpy(), pair[REFERENCE].to_numpy(), self.offset
                    )
                known, cost = pair, pl.Series(_COST, size * size)
            ready.append(frame.hstack([cost]))
        return Totals(self.keys, self._measure).of(ready)

    def merge(self, tables: Frames) -> pl.DataFrame:
        return Totals(self.keys, self._measure).merge(tables)

    def _measure(self, frame: pl.DataFrame, groups: Groups) -> Sums:
        v = Values(frame, groups)
        reference = v.weighted(v.column(_COST))
        gap, count = v.squares(v.forecast, self.offset) - reference, v.groups.sum(None)
        sums = {"n": count, "reference": v.groups.sum(reference)}
        sums |= {"gap": v.groups.sum(gap), "gap_square": v.groups.sum(gap * gap)}
        if v.weight is None:
            return sums | {"weights": count, "weight_square": count, "weight_gap": sums["gap"]}
        terms = {"weights": v.weight, "weight_square": v.weight**2, "weight_gap": v.weight * gap}
        return sums | {name: v.groups.sum(values) for name, values in terms.items()}


def compare_models(
    models: Sequence[ModelScore],
    reference: str,
    groups: pl.DataFrame,
    steps: pl.DataFrame | None,
    keys: Sequence[str],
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
            model = _versus(model, reference, mine, times, keys)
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
    change = model.versus.rmsle_change
    return math.inf if change is None else change, True


def _versus(
    model: ModelScore,
    reference: str,
    groups: pl.DataFrame,
    steps: pl.DataFrame | None,
    keys: Sequence[str],
) -> ModelScore:
    total = regroup(groups.drop(keys), [MODEL]).row(0, named=True)
    difference = total["gap"] / total["weights"]
    method, units, noise = _noise(total, groups if keys else None, steps)
    own, theirs = model.overall["rmsle"], math.sqrt(total["reference"] / total["weights"])
    win_rate, table = None, model.groups
    if table is not None:
        win_rate = groups.select(((1 - pl.col("gap").sign()) / 2).mean()).item()
        changes = groups.select(
            *keys,
            reference_rmsle=(pl.col("reference") / pl.col("weights")).sqrt(),
            msle_contribution=pl.col("gap") / total["weights"],
        )
        table = table.join(changes, list(keys), "left", nulls_equal=True, maintain_order="left")
        ratio = finite(pl.col("rmsle") / pl.col("reference_rmsle") - 1)
        is_tie = pl.col("msle_contribution") == 0
        table = table.with_columns(rmsle_change=pl.when(is_tie).then(0.0).otherwise(ratio))
    versus = Versus(
        reference=reference,
        reference_rmsle=theirs,
        rmsle_change=(own / theirs - 1 if theirs else None) if difference else 0.0,
        msle_difference=difference,
        interval=noise.interval(difference) if noise else None,
        p_value=noise.p_value(difference) if noise else None,
        method=method,
        units=units,
        win_rate=win_rate,
    )
    return replace(model, groups=table, versus=versus)


def _noise(
    total: dict[str, float], groups: pl.DataFrame | None, steps: pl.DataFrame | None
) -> tuple[str, int, Noise | None]:
    for method, table, estimate in (
        ("Diebold-Mariano over time steps", steps, significance.over_time),
        ("t-test over groups", groups, significance.over_units),
    ):
        if table is not None and table.height > 1:
            columns = table["gap"].to_numpy(), table["weights"].to_numpy()
            return method, table.height, estimate(*columns) if table.height >= LEAST_UNITS else None
    rows, mean = int(total["n"]), total["gap"] / total["weights"]
    spread = total["gap_square"] - 2 * mean * total["weight_gap"] + mean**2 * total["weight_square"]
    residuals = spread / total["weights"] ** 2
    enough = rows >= LEAST_UNITS
    return "t-test over rows", rows, significance.independent(residuals, rows) if enough else None


def on_comparison(models: Sequence[ModelScore], reference: str) -> Iterator[Note]:
    base = next(model for model in models if model.model == reference)
    for model in models:
        if not (versus := model.versus):
            continue
        unit = versus.method.rpartition("over ")[2]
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
