"""What every command makes of a pass: scores, notes and the settings that were used."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from typing import Any

import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.summary import Tables
from logerr_cli.engines.passes import Pass
from logerr_cli.errors import DataError, counted, listed, redact
from logerr_cli.preparing.pairing import is_unnamed
from logerr_cli.results import ModelScore, Note
from logerr_cli.scoring import notes, totals
from logerr_cli.settings import Settings


class Run(Pass):
    def models(
        self, tables: Tables, sort: str = "error_share", keep_empty: bool = False
    ) -> list[ModelScore]:
        """The scores; `keep_empty` keeps a named model that has no forecast at all."""
        plan, filtered = self.plan, self.ledger.filtered.copy()
        summed_up = [
            src for src in self.opened.stacks[0].sources if src.origin in self.ledger.totals
        ]
        filtered[None] += len(summed_up) * len(plan.columns.actuals)
        if "totals" not in tables:
            raise self._nothing_scored(
                f"--where left out all {counted(filtered.total(), 'row')}"
                if filtered.total()
                else "it has no rows"
            )
        overall = totals.pooled(tables["totals"], plan.keys)
        chosen = [*plan.models, *([self.naive.name] if self.naive else [])]
        if plan.columns.model:
            empty = [
                m for m in totals.without_forecasts(overall) if is_unnamed(m) or not keep_empty
            ]
            chosen = sorted(set(overall[s.MODEL]) - set(empty))
            if empty:
                which = f"{plan.columns.model} {listed(empty)}"
                self.ledger.note("no_forecasts", f"Left out for having no forecast: {which}.")
        scores = totals.score_models(tables["totals"], plan.keys, chosen, filtered, sort)
        if not any(score.rows.scored for score in scores):
            counts = asdict(scores[0].rows).items() if scores else [("missing_forecast", "every")]
            why = (f"{n} {name.replace('_', ' ')}" for name, n in counts if n and name != "read")
            raise self._nothing_scored(listed(why))
        return scores

    def _nothing_scored(self, why: str) -> DataError:
        return DataError(f"There is nothing to score in {self.plan.inputs.data.name}: {why}.")

    def basics(
        self, given: Settings, models: list[ModelScore], tables: Tables, more: Iterable[Note] = ()
    ) -> tuple[dict[str, Any], list[ModelScore], list[Note], str]:
        """The fields that every result starts with."""
        found = self._notes(models, tables, more)
        return self.describe(given), models, found, self.plan.inputs.data.name

    def _notes(
        self, models: Sequence[ModelScore], tables: Tables, more: Iterable[Note] = ()
    ) -> list[Note]:
        found = list(notes.on_figures(models, self.settings))
        if self.plan.needs.models != "paired" and not self.naive:
            sums, lines = tables["totals"], []
            if "unscored_lines" in sums and not self.plan.columns.model:
                lines = (
                    sums.group_by(s.MODEL)
                    .agg(pl.col("unscored_lines").sum())
                    .to_series(1)
                    .to_list()
                )
            found += notes.on_rows(models, lines)
        for stack in self.opened.stacks:
            stack.report(self.ledger)
        found += [*more, *(Note(code, message) for message, code in self.ledger.notes.items())]
        return list(dict.fromkeys(found))

    def describe(self, given: Settings) -> dict[str, Any]:
        """Every option that shaped the result, with the columns that were found."""
        columns = self.plan.columns
        described = {item.name: _plain(getattr(given, item.name)) for item in fields(given)}
        described |= {
            "near_zero": given.near_zero_threshold,
            "negative_actual": given.actual_policy,
        }
        found = ("model", "by", "sum_by", "time", "cutoff", "weight")
        described |= {name: _plain(getattr(columns, name)) for name in found}
        if given.wide:
            return described | {"time": None}
        on = [ours if ours == theirs else f"{ours}={theirs}" for ours, theirs in columns.on]
        return described | {
            "actual": list(columns.actuals),
            "forecast": list(columns.forecasts),
            "on": on,
        }

    @property
    def series_key(self) -> tuple[str, ...]:
        """What to count as groups where the user named none."""
        usual = names.conventional([names.SERIES], self.plan.details)
        return self.plan.keys or tuple(map(s.key, usual))


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, str | os.PathLike):
        return redact(os.fspath(value))
    return value if value is None or isinstance(value, int | float) else "a frame"
