"""One pass over the rows, on this machine or on a cluster."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import results, then
from logerr_cli.batches.spans import Span
from logerr_cli.batches.summary import Summary, Tables, Totals, fold, summarise
from logerr_cli.engines.inputs import Opened
from logerr_cli.errors import DataError, counted, listed, redact
from logerr_cli.preparing.naive import Naive
from logerr_cli.preparing.pairing import is_unnamed
from logerr_cli.preparing.plan import Needs, Plan
from logerr_cli.preparing.rows import Rows
from logerr_cli.results import ModelScore, Note
from logerr_cli.scoring import notes, totals
from logerr_cli.scoring.terms import Measure
from logerr_cli.settings import Settings

Summaries = Mapping[str, Summary]


class Run:
    def __init__(self, opened: Opened, needs: Needs) -> None:
        self.opened, self.settings = opened, opened.settings
        self.ledger = Ledger(opened.ledger.places, notes=dict(opened.ledger.notes))
        self.plan = Plan(opened.inputs, opened.settings, needs, self.ledger)
        self._mind_models()
        self.measure = Measure(self.settings.offset, self.settings.near_zero_threshold)
        lag = getattr(self.settings, "naive", None) if needs.series else None
        self.naive = None
        if lag is not None and not needs.history:
            self.naive = Naive(
                f"naive {lag}", Span.parse(lag, "--naive"), self.plan.series, self.ledger
            )

    def _mind_models(self) -> None:
        """Models that would be pooled, or would vanish, unseen."""
        columns = self.plan.columns
        if columns.model in (names.FILE, names.FOLDER):
            for source in self.opened.stacks[0].sources:
                if source.is_empty:
                    raise DataError(
                        f"{source.name} has no rows.", "Leave it out, or write it again."
                    )
        elif not columns.model:
            for name in names.conventional(("model", "model_id"), self.plan.inputs.data.columns):
                if name not in columns.by and not self.settings.where:
                    message = (
                        f"All values of '{name}' are pooled; --model {name} scores them apart."
                    )
                    self.ledger.note("pooled_models", message)

    def tables(self, summaries: Summaries) -> Tables:
        """Each summary's table, and `totals`: the sums per model and group."""
        summaries = self.with_totals(summaries)
        return fold(summaries, self.parts(summaries))

    def with_totals(self, summaries: Summaries) -> Summaries:
        return {"totals": Totals(self.plan.keys, self.measure), **summaries}

    def parts(self, summaries: Summaries) -> Iterator[Tables]:
        rows = self._rows()
        if self.plan.sum_by or self.naive:
            yield from _summarised(self._clean(rows), summaries)
        else:
            yield from self._spread(rows, summaries)
        rows.account()

    def _rows(self) -> Rows:
        if self.settings.scheduler:
            from logerr_cli.engines.cluster import require_spreadable

            require_spreadable(self.plan, self.opened.stacks[0])
        rows = Rows(self.plan, self.ledger)
        rows.last_actual = rows.find_last_actual()
        return rows

    def _spread(self, rows: Rows, summaries: Summaries) -> Iterator[Tables]:
        if not self.settings.scheduler:
            return _summarised(rows.stream(), summaries)
        from logerr_cli.engines.cluster import spread

        return spread(rows, summaries, self.opened.stacks[0], self.settings.scheduler)

    def _clean(self, rows: Rows) -> s.Stream:
        if sum_by := self.plan.sum_by:
            summed = fold({"rows": sum_by}, self._spread(rows, {"rows": sum_by}))
            self.ledger.raise_faults()
            batches = sum_by.batches(summed["rows"], self.ledger) if summed else iter(())
            stream: s.Stream = (partial(rows.finish, frames) for frames in batches)
        else:
            stream = rows.stream()
        if not self.naive:
            return stream
        past = Run(self.opened, replace(self.plan.needs, history=True, every_date=True))
        return self.naive.tasks(stream, past._clean(past._rows()), self.plan.batches)

    def models(
        self, tables: Tables, sort: str = "error_share", keep_empty: bool = False
    ) -> list[ModelScore]:
        """The scores; `keep_empty` keeps a named model that has no forecast at all."""
        plan, filtered = self.plan, self.ledger.filtered.copy()
        filtered[None] += sum(
            src.origin in self.ledger.totals for src in self.opened.stacks[0].sources
        )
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


def _summarised(stream: s.Stream, summaries: Summaries) -> Iterator[Tables]:
    return results(then(stream, partial(summarise, summaries)))
