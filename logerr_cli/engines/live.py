"""`rolling --follow`: the batch pipeline, run on each arrival and the steps still in a window."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import factorize
from logerr_cli.batches.spans import Span, all_midnight, cadence
from logerr_cli.batches.summary import Summary, Totals, fold, summarise
from logerr_cli.engines.inputs import open_inputs
from logerr_cli.engines.rolling import presented
from logerr_cli.engines.run import Run
from logerr_cli.errors import DataError, UsageError, counted
from logerr_cli.preparing.columns import header_words
from logerr_cli.preparing.filters import Condition
from logerr_cli.preparing.plan import Needs
from logerr_cli.preparing.rows import Rows
from logerr_cli.reading.files import STDIN, label_paths
from logerr_cli.reading.live import Live
from logerr_cli.scoring.terms import REASONS
from logerr_cli.scoring.windows import SERIES, START, Steps, in_order, windows
from logerr_cli.settings import RollingSettings

_NEW, _BEFORE = "new", "before"


class Follower:
    def __init__(self, path: str, settings: RollingSettings, span: Span) -> None:
        for flag, given in (
            ("--truth", settings.truth is not None),
            ("--sum-by", settings.sum_by),
            ("--scheduler", settings.scheduler),
        ):
            if given:
                raise _not_live(flag)
        name = STDIN if path == "-" else path
        self.source = Live(
            name=name, path=path, settings=settings, header_words=header_words(settings)
        )
        label_paths([self.source])
        self.span, self.late = span, 0
        self.run = Run(open_inputs(None, settings, self.source), Needs(time="steps"))
        plan = self.run.plan
        if plan.step or plan.filling:
            raise _not_live(":horizon" if plan.step else "--missing zero with a time column")
        chosen = {names.fold(Condition.parse(text).column) for text in settings.where}
        for column in names.conventional(names.QUANTILE, self.source.columns):
            if names.fold(column) not in chosen:
                raise UsageError(
                    f"--follow cannot see which levels {column} will hold.",
                    f"Add --where '{column} = 0.5'.",
                )
        if span.unit != "steps" and not plan.time:
            raise UsageError(
                "A window that is a span of time needs a time column.", "Name it with --time COL."
            )
        self._labels = [s.MODEL, *plan.keys]
        self._kept: pl.DataFrame | None = None  # the steps that a later window can reach
        self._counts: pl.DataFrame | None = None
        self._step: Span | None = None
        self._daily = True

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """The new and revised windows of each arrival."""
        run = self.run
        rows = Rows(run.plan, run.ledger)
        summaries: dict[str, Summary] = {
            "steps": Steps(run.plan.keys, replace(run.measure, brief=True)),
            "rows": Totals((), run.measure),
        }
        for _ in self.source.follow():
            tables = fold(summaries, (summarise(summaries, task()) for task in rows.stream()))
            if "rows" in tables:
                earlier = [] if self._counts is None else [self._counts]
                self._counts = summaries["rows"].merge([*earlier, tables["rows"]])
            steps = tables.get("steps", pl.DataFrame())
            if run.ledger.faults and not run.plan.time and steps.height:
                steps = steps.filter(pl.col(s.TIME) < min(run.ledger.faults.values()).at)
            if steps.height and not (run.ledger.faults and run.plan.time):
                yield self._advance(steps)
            run.ledger.raise_faults()
        if self._kept is None:
            raise DataError(f"There is nothing to score in {self.source.name}.")

    def account(self) -> list[str]:
        """What became of the rows so far."""
        if self._counts is None:
            return []
        counts = self._counts.drop(s.MODEL).sum().row(0, named=True)
        left = {reason: int(counts.get(reason, 0)) for reason in REASONS}
        left["filtered"] = self.run.ledger.filtered.total()
        parts = [f"{counted(int(counts['n']), 'row')} scored"]
        parts += [f"{n:,} {reason.replace('_', ' ')}" for reason, n in left.items() if n]
        late = f"{counted(self.late, 'row')} came late, and counted only in windows from then on."
        return [", ".join(parts) + ".", *([late] if self.late else [])]

    def _advance(self, arrived: pl.DataFrame) -> pl.DataFrame:
        steps = arrived.with_columns(pl.col("n").alias(_NEW), pl.lit(0.0).alias(_BEFORE))
        idle = steps.clear()
        if self._kept is not None:
            busy = arrived.select(self._labels).unique().with_columns(busy=True)
            kept = self._kept.join(busy, self._labels, "left", nulls_equal=True)
            idle = kept.filter(pl.col("busy").is_null()).drop("busy")
            steps = pl.concat([kept.filter("busy").drop("busy"), steps])
        codes, examples = factorize(steps.select(self._labels))
        labels = steps.select(self._labels)[examples]
        steps = in_order(steps.drop(self._labels).with_columns(pl.Series(SERIES, codes)))
        self._observe(pl.concat([steps[s.TIME], idle[s.TIME].tail(1000)]))
        table = windows(steps.drop(_NEW, _BEFORE), self.span, self._step or cadence(steps[s.TIME]))

        # Windows before a series' newest known step lack steps that are gone, so they stand.
        known = (pl.col("n") > pl.col(_NEW)).cum_sum(reverse=True).over(SERIES)
        is_late = (known - (pl.col("n") > pl.col(_NEW))) > 0
        changed = (pl.col(_NEW).cum_sum().over(SERIES) > 0) & ~is_late
        self.late += int(steps.select(pl.col(_NEW).filter(is_late).sum()).item())
        before = steps.select(pl.col(_BEFORE).max().over(SERIES).cast(pl.Int64)).to_series()
        table = table.with_columns(pl.col("row") + before)

        # One step more than the latest window holds shows that it is complete.
        reach = table.select(pl.col(START).last().over(SERIES)).to_series().to_numpy() - 1
        kept = steps.with_columns(pl.lit(0.0).alias(_NEW), (table["row"] - 1.0).alias(_BEFORE))
        kept = kept.filter(np.arange(steps.height) >= reach)
        kept = kept.with_columns(pl.col(_BEFORE).min().over(SERIES))
        self._kept = pl.concat([idle, labels[kept[SERIES]].hstack(kept).select(idle.columns)])

        table = table.filter(steps.select(changed).to_series()).sort(s.TIME, maintain_order=True)
        return presented(labels, table, bool(self.run.plan.time), self._daily)

    def _observe(self, times: pl.Series) -> None:
        """The cadence, and whether times are whole days, as far as the stream has shown."""
        self._daily = self._daily and times.dtype == pl.Datetime and all_midnight(times)
        if self.span.unit != "steps" and times.n_unique() > 1:
            steps = [cadence(times), *([self._step] if self._step else [])]
            self._step = min(steps, key=lambda step: (step.unit == "mo", step.size))


def _not_live(what: str) -> UsageError:
    return UsageError(f"{what} needs all rows at once, so it cannot be used with --follow.")
