"""Each model against the reference, on the rows that both cover."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from logerr_cli.scoring import significance
from logerr_cli.scoring.formulas import finite
from logerr_cli.scoring.groups import Groups
from logerr_cli.scoring.significance import LEAST_UNITS, Noise
from logerr_cli.scoring.summaries import Sums, regroup
from logerr_cli.scoring.terms import ScoredRows
from logerr_cli.spec.errors import DataError, counted, listed
from logerr_cli.spec.labels import describe
from logerr_cli.spec.results import ModelScore, Note, Versus
from logerr_cli.spec.rows import KEY, MODEL, REFERENCE, TIME


@dataclass(frozen=True)
class Differences:
    """The reference's squared error, and how much more each model's is."""

    offset: float
    reference: str

    def rivals(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch.filter(pl.col(MODEL) != self.reference)

    def of(self, batch: pl.DataFrame, groups: Groups) -> Sums:
        rows = ScoredRows(batch, groups)
        scored, weight = rows.groups, rows.weight
        reference = rows.squares(rows.column(REFERENCE), self.offset)
        gap, count = rows.squares(rows.forecast, self.offset) - reference, scored.sum(None)
        sums = {"n": count, "reference": scored.sum(reference)}
        sums |= {"gap": scored.sum(gap), "gap_square": scored.sum(gap * gap)}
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
    unit, units, noise = _noise(total, groups if keys else None, steps)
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
        unit=unit,
        units=units,
        win_rate=win_rate,
    )
    return replace(model, groups=table, versus=versus)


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
