"""Quantile and sample files: which of a model's rows are its point forecasts."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, listed
from logerr_cli.spec.labels import as_levels, as_text, per_distinct
from logerr_cli.spec.query import Medians
from logerr_cli.spec.rows import MODEL
from logerr_cli.spec.tables import Fields

LEVEL, OUTPUT_TYPE, SAMPLE = "level", "output_type", "sample"
# In order of preference: the 0.5 level, then what a row without a level may say that it is.
_CENTRES = ("0.5", "median", "point", "mean", SAMPLE, "NA")
PROBABILITIES = ("cdf", "pmf")


def kinds_of(batch: pl.DataFrame) -> pl.DataFrame:
    """Each row's model, and its level or else its type."""
    level = (
        per_distinct(batch[LEVEL], _spell)
        if LEVEL in batch
        else pl.repeat(SAMPLE, batch.height, eager=True)
    )
    told = pl.lit(per_distinct(batch[OUTPUT_TYPE], _spell) if OUTPUT_TYPE in batch else level)
    kind = (
        pl.when(told.is_in([*PROBABILITIES, SAMPLE]))  # 0.5 is no level there
        .then(told)
        .otherwise(pl.coalesce(level, pl.when(told.is_in(_CENTRES)).then(told), pl.lit("NA")))
    )
    model = pl.col(MODEL).fill_null("") if MODEL in batch else pl.lit("")
    return batch.with_columns(model=model, kind=kind).select(MODEL, "kind")


def _spell(values: pl.Series) -> pl.Series:
    text = as_text(values).str.to_lowercase()
    text = text.set(text.is_in(names.MISSING).fill_null(False), None)
    return as_levels(text).cast(pl.String).fill_null(pl.lit(text))


def is_median(medians: Medians, batch: pl.DataFrame) -> pl.Series:
    if LEVEL not in medians.fields:  # all rows are samples
        return pl.repeat(True, batch.height, eager=True)
    chosen = pl.col(MODEL).replace_strict(medians.chosen, default=None)
    return kinds_of(batch).select(pl.col("kind").eq_missing(chosen)).to_series()


def choose_medians(counts: Mapping[str, Counter[str]], fields: Fields, file: str) -> Medians | None:
    """`counts` has each model's rows by kind. None if each row is a forecast as it stands."""
    every = {kind for kinds in counts.values() for kind in kinds}
    if len(every) < 2 and SAMPLE not in every:
        return None
    chosen, gaps, column = {}, [], fields[LEVEL].column
    for model, kinds in sorted(counts.items()):
        levels = sorted(kind for kind in kinds if kind.startswith("0."))
        named = [kind for kind in _CENTRES[:-1] if kind in kinds]
        if kinds.keys() <= {*PROBABILITIES} and not every <= {*PROBABILITIES} and model:
            gaps.append(f"{model} has only probabilities, and was left out.")
            continue
        # Beside quantiles, a row that says nothing of itself is not known to be their centre.
        if not named and (levels or "NA" not in kinds):
            whose = f" for {model}" if model else ""
            raise DataError(
                f"{file}: column '{column}' holds {listed(sorted(kinds))}{whose}, but not 0.5.",
                f"Choose the forecast to score with --where '{column} = LEVEL'.",
            )
        centre = chosen[model] = named[0] if named else "NA"
        fullest = max(
            [centre, *(kind for kind in named if kind != SAMPLE), *levels], key=kinds.__getitem__
        )
        if fullest != centre:
            gaps.append(
                f"{model or 'The model'} has {kinds[fullest]:,} forecasts at {fullest}, but "
                f"{kinds[centre]:,} at {centre}."
            )
    return Medians(fields, chosen, " ".join(gaps[:12]))


def describe(medians: Medians) -> str:
    if set(medians.chosen.values()) == {SAMPLE}:
        return f"Samples were scored at their median. {medians.gaps}".strip()
    others = [
        f"{model or 'the model'} on {'the median of ' * (kind == SAMPLE)}its {kind} rows"
        for model, kind in medians.chosen.items()
        if kind != "0.5" and not (model and names.is_unnamed(model))
    ]
    text = f"'{medians.fields[LEVEL].column}' holds several levels; the 0.5 level was scored"
    return f"{text}{f', but {listed(others)}' if others else ''}. {medians.gaps}".strip()
