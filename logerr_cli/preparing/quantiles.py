"""Quantile files: which of a model's rows are its point forecasts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from logerr_cli import names
from logerr_cli.batches.labels import as_text
from logerr_cli.batches.schema import MODEL
from logerr_cli.errors import DataError, listed
from logerr_cli.preparing.filters import as_numbers

LEVEL, OUTPUT_TYPE = "where:level", "where:output_type"
# In order of preference: the 0.5 level, then what a row without a level may say that it is.
_CENTRES = ("0.5", "median", "point", "mean", "NA")


def _kinds(frame: pl.DataFrame) -> pl.DataFrame:
    """Each row's model, and its level or else its type."""
    level = as_text(frame[LEVEL]).str.to_lowercase()
    told = as_text(frame[OUTPUT_TYPE]).str.to_lowercase() if OUTPUT_TYPE in frame else level
    kind = (
        pl.when(pl.lit(told).is_in(["cdf", "pmf", "sample"]))  # 0.5 is no level there
        .then(told)
        .when(~pl.lit(level).is_in(names.MISSING))
        .then(pl.coalesce(as_numbers(level).cast(pl.String), level))
        .when(pl.lit(told).is_in(_CENTRES))
        .then(told)
        .otherwise(pl.lit("NA"))
    )
    model = pl.lit(as_text(frame[MODEL])).fill_null("") if MODEL in frame else pl.lit("")
    return frame.select(model=model, kind=kind)


@dataclass(frozen=True)
class Medians:
    """The kind of row that is scored for each model."""

    chosen: dict[str, str]
    gaps: str  # a sentence, if some forecasts have no row of that kind
    name: str = LEVEL

    def passes(self, frame: pl.DataFrame) -> pl.Series:
        chosen = pl.col(MODEL).replace_strict(self.chosen, default=None)
        return _kinds(frame).select(pl.col("kind").eq_missing(chosen)).to_series()

    def describe(self, column: str) -> str:
        others = [
            f"{m or 'the model'} on its {k} rows" for m, k in self.chosen.items() if k != "0.5"
        ]
        but = f", but {listed(others)}" if others else ""
        return (
            f"'{column}' holds several levels; the 0.5 level was scored{but}. {self.gaps}".strip()
        )


def choose_medians(frames: Iterable[pl.DataFrame], file: str, column: str) -> Medians | None:
    """None if all rows are of one kind."""
    counts: dict[str, Counter[str]] = {}
    for frame in frames:
        for model, kind, rows in _kinds(frame).group_by(MODEL, "kind").len().iter_rows():
            counts.setdefault(model, Counter())[kind] += rows
    if len({kind for kinds in counts.values() for kind in kinds}) < 2:
        return None
    chosen, gaps = {}, []
    for model, kinds in sorted(counts.items()):
        who = model or "The model"
        levels = [kind for kind in kinds if kind.startswith("0.")]
        # Beside quantiles, a row that says nothing of itself is not known to be their centre.
        centres = [kind for kind in _CENTRES if kind in kinds and not (levels and kind == "NA")]
        if not centres:
            whose = f" for {model}" if model else ""
            raise DataError(
                f"{file}: column '{column}' holds {listed(sorted(kinds))}{whose}, but not 0.5.",
                f"Choose the forecast to score with --where '{column} = LEVEL'.",
            )
        chosen[model] = centres[0]
        fullest = max(
            [*levels, *(c for c in centres if c != "NA"), centres[0]], key=kinds.__getitem__
        )
        if kinds[fullest] > kinds[centres[0]]:
            gaps.append(
                f"{who} has {kinds[fullest]:,} forecasts at {fullest}, but "
                f"{kinds[centres[0]]:,} at {centres[0]}."
            )
    return Medians(chosen, " ".join(gaps[:3]))
