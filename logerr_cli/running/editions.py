"""In a join, a lag or a cutoff owes every series at the times that it forecast."""

from dataclasses import dataclass

import polars as pl

from logerr_cli.planning.routes import Routes
from logerr_cli.reading.batches import FINDING
from logerr_cli.running.partitions import Partitions
from logerr_cli.spec import names
from logerr_cli.spec.query import Query
from logerr_cli.spec.rows import MODEL, key


@dataclass(frozen=True)
class Editions:
    times: pl.DataFrame  # of each model and edition
    time: str
    columns: list[str]  # that tell the editions apart
    by_each_model: bool  # otherwise a row is lacking only if no model has it

    @staticmethod
    def of(
        query: Query, routes: Routes, ours: Partitions, theirs: Partitions, time: str
    ) -> "Editions | None":
        """None unless the editions are groups, or are cutoffs that a gate or :horizon reads."""
        assert routes.truth
        fields, keys = routes.data.fields, list(routes.truth.keys)
        cutoff, by = query.columns.cutoff, query.columns.by
        own = [name for name in fields if name in ours.schema and name not in theirs.schema]
        groups = [key(c) for c in by if key(c) in own and (c == cutoff or names.is_lead(c))]
        is_asked = query.settings.is_gate or names.HORIZON in by
        of_cutoff = [name for name in own if fields[name].column == cutoff and is_asked]
        if not (columns := list(dict.fromkeys([*groups, *of_cutoff]))):
            return None
        runs = [*columns, *([MODEL] if MODEL in ours.schema else []), time]
        times = _series_per(ours, keys, runs).drop_nulls(columns)
        sold = _series_per(theirs, keys, [time])
        # Series have origins of their own, unless some edition forecast them all.
        if times.is_empty() or sold.is_empty() or not (times["len"] >= sold["len"].max()).any():
            return None
        rows, series, moment = pl.col("len"), pl.col("len sold"), runs[len(columns) :]
        # Where each series has a time once, the editions have only shared the series out.
        overlap = (rows.sum().over(moment) > series) | (pl.len().over(moment) == 1)
        shared = times.join(sold, time, suffix=" sold").filter(2 * rows >= series, overlap)
        return Editions(shared[runs].sort(runs), time, columns, query.owed_by_each_model)

    def gaps(
        self, ours: pl.DataFrame, theirs: pl.DataFrame, keys: list[str], gaps: list[pl.DataFrame]
    ) -> list[pl.DataFrame]:
        """The truth rows that each edition lacks, and those `gaps` at times that none forecast."""
        model = [MODEL] if MODEL in ours else []
        identity = [*keys, *self.columns, *(model if self.by_each_model else ())]
        owed = theirs.join(self.times, self.time, maintain_order="left_right")
        lacking = owed.join(ours, identity, "anti", nulls_equal=True, maintain_order="left")
        moment = [self.time, *model]
        return [lacking, *(g.join(self.times, moment, "anti", maintain_order="left") for g in gaps)]


def _series_per(side: Partitions, keys: list[str], groups: list[str]) -> pl.DataFrame:
    columns = list(dict.fromkeys([*keys, *groups]))
    counts = side.each(lambda rows, _: rows[columns].unique().group_by(groups).len())
    return counts.filter(pl.col(FINDING).is_null()).group_by(groups).agg(pl.sum("len")).collect()
