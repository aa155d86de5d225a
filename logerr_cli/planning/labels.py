"""How the labels in a table's first rows depend on one another."""

from collections.abc import Iterable, Sequence

import polars as pl

from logerr_cli.spec.tables import Table


class Labels:
    def __init__(self, table: Table, columns: Iterable[str]) -> None:
        columns = list(dict.fromkeys(columns))
        self._rows = table.first_rows(columns)
        self._column = dict(zip(columns, map(pl.col, self._rows.columns), strict=True))

    def distinct(self, column: str) -> int:
        return int(self._rows.select(self._column[column].n_unique()).item())

    def differs(self, column: str, keys: Sequence[str]) -> bool:
        """Whether it has several values among rows with equal keys."""
        return (self._per(keys, values=self._given(column).n_unique())["values"] > 1).any()

    def distinct_in_repeats(self, column: str, keys: Sequence[str]) -> int:
        """How many values it takes among the keys that have it in several rows."""
        values = self._given(column)
        groups = self._per(keys, value=values.first(), rows=values.len())
        return groups.filter(pl.col("rows") > 1)["value"].n_unique()

    def repeats_a_run(self, time: str, value: str) -> bool:
        """Whether some rows in a row, with several times and varied values, come a second time."""
        length = 12 if self._rows.height <= 1000 else 24  # small counts must not match by chance
        row, times, values = pl.lit(self._rows.hash_rows()), self._column[time], self._column[value]
        run = pl.struct(row.shift(back).alias(str(back)) for back in range(length)).hash()
        changes = (values != values.shift()).cast(pl.Int64).rolling_sum(length - 1)
        is_telling = (times != times.shift(length - 1)) & (changes >= length // 2)
        return bool(self._rows.select(run.filter(is_telling).is_duplicated().any()).item())

    def _given(self, column: str) -> pl.Expr:
        return self._column[column].drop_nulls()

    def _per(self, keys: Sequence[str], **figures: pl.Expr) -> pl.DataFrame:
        by = [self._column[key] for key in dict.fromkeys(keys)]
        return self._rows.group_by(by or pl.lit(0)).agg(**figures)
