"""Quantile files, which are scored at their median."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from logerr_cli import names
from logerr_cli.batches.labels import as_text
from logerr_cli.batches.schema import MODEL
from logerr_cli.errors import DataError, listed
from logerr_cli.preparing.filters import as_numbers

LEVEL = "level"


@dataclass(frozen=True)
class Levels:
    """Rows per model and level. A point forecast's level is None."""

    counts: Counter[tuple[str | None, str | float | None]]

    @staticmethod
    def of(frames: Iterable[pl.DataFrame]) -> "Levels":
        counts: Counter[tuple[str | None, str | float | None]] = Counter()
        for frame in frames:
            found = frame.group_by(LEVEL, model=MODEL if MODEL in frame else pl.lit("")).len()
            text = as_text(found[LEVEL])
            for model, level, number, rows in zip(
                found[MODEL], text, as_numbers(text), found["len"], strict=True
            ):
                is_point = level is None or names.fold(level) in names.MISSING
                counts[model, None if is_point else level if number is None else number] += rows
        return Levels(counts)

    def are_several(self, file: str, column: str) -> bool:
        levels = {level for _, level in self.counts}
        if len(levels) > 1 and 0.5 not in levels:
            shown = sorted(str("NA" if level is None else level) for level in levels)
            raise DataError(
                f"{file}: column '{column}' holds several levels, but not 0.5: {listed(shown)}.",
                f"Choose the forecast to score with --where '{column} = LEVEL'.",
            )
        return len(levels) > 1

    def gaps(self) -> str:
        """A sentence, if some quantile forecasts have no median."""
        for (model, level), rows in self.counts.items():
            if isinstance(level, float) and 0 < level < 1 and rows > self.counts[model, 0.5]:
                return (
                    f"{model or 'The model'} has {rows:,} forecasts at the level {level:g}, but "
                    f"{self.counts[model, 0.5]:,} at 0.5."
                )
        return ""
