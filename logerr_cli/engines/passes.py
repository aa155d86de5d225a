"""One pass over the rows, on this machine or on a cluster."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import results, then
from logerr_cli.batches.spans import Span
from logerr_cli.batches.summary import Summary, Tables, Totals, fold, summarise
from logerr_cli.engines.inputs import Opened
from logerr_cli.errors import DataError
from logerr_cli.preparing.naive import Naive
from logerr_cli.preparing.plan import Needs, Plan
from logerr_cli.preparing.rows import Rows
from logerr_cli.scoring.terms import Measure

Summaries = Mapping[str, Summary]


class Pass:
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
        past = Pass(self.opened, replace(self.plan.needs, history=True, every_date=True))
        return self.naive.tasks(stream, past._clean(past._rows()), self.plan.batches)


def _summarised(stream: s.Stream, summaries: Summaries) -> Iterator[Tables]:
    return results(then(stream, partial(summarise, summaries)))
