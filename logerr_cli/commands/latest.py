"""`check --window`: finds the latest window, and holds each model to the rules in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from logerr_cli.commands.scores import terms_of
from logerr_cli.running.rows import Rows, Summed
from logerr_cli.scoring import gates, monitoring, totals
from logerr_cli.scoring.gates import Evidence, Outcome
from logerr_cli.scoring.summaries import Summary, SumsPer, TopRows
from logerr_cli.scoring.terms import rows_with_actuals
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.labels import describe
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Note, Period
from logerr_cli.spec.rules import Gate
from logerr_cli.spec.spans import Span, all_midnight

STEPS = "steps"
_NOT_FULL = Note("window_not_full", "The data is shorter than the window, so all was judged.")


def steps_of(query: Query, span: Span | None) -> dict[str, Summary]:
    """What shows where the latest window is: the rows of each time, or else the last rows."""
    if query.time:
        return {STEPS: SumsPer((s.TIME,), rows_with_actuals)}
    return {STEPS: TopRows(_places, (pl.col(s.AT),), span.size)} if span else {}


def _places(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(pl.col(s.ACTUAL).is_not_null()).select(s.MODEL, s.place(batch))


def hold_latest_window(
    rows: Rows, summed: Summed, models: Sequence[Evidence], gate: Gate, span: Span
) -> Iterator[Outcome]:
    query, steps = rows.query, summed.tables[STEPS]
    latest = monitoring.latest_window(steps, span) if query.time else None
    if latest:
        # An actual without a time may belong to the window, so it is owed there.
        choose = partial(_rows_where, (pl.col(s.TIME) >= latest.times[0]).fill_null(True))
    else:
        firsts = dict(steps.group_by(s.MODEL).min().iter_rows())
        choose = partial(_rows_from, firsts)
    inside = SumsPer(query.keys, terms_of(query).of_figures, choose)
    sums = rows.summarise({"window": inside}).tables["window"]
    for whole in models:
        name = whole.model.model
        if not (own := sums.filter(model=name)).height:
            reason = "the model has no row in the window"
            yield whole.verdict("model is present", "n", False, n=0, reason=reason)
            continue
        (model,) = totals.score_models(own, query.keys, [name], {})
        if latest:
            times, is_full = latest.times, latest.is_complete
            times = (
                times.dt.date()
                if times.dtype == pl.Datetime and all_midnight(steps[s.TIME])
                else times
            )
            period = Period(times[0], times[-1], model.overall["n"])
        else:
            last = whole.model.overall["n"] + _unscored(summed, name)
            period = Period(max(1, last - span.size + 1), last, model.overall["n"])
            is_full = last >= span.size
        evidence = replace(Evidence.of(model, own, whole.by), window=period)
        yield from gates.hold_to_rules(evidence, gate)
        if latest and latest.usual_rows:
            yield monitoring.hold_to_usual_size(evidence, latest.rows, latest.usual_rows)
        if not is_full:
            yield _NOT_FULL
        yield from _absent_groups(whole, evidence)


def _unscored(summed: Summed, model: str) -> int:
    sums = summed.tables["totals"].filter(model=model)
    return int(sums["uncovered"].sum()) if "uncovered" in sums else 0


def _rows_where(inside: pl.Expr, batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(inside, pl.col(s.ACTUAL).is_not_null())


def _rows_from(firsts: dict[str, int], batch: pl.DataFrame) -> pl.DataFrame:
    first = pl.col(s.MODEL).cast(pl.String).replace_strict(firsts, default=None)
    return _rows_where(s.place(batch) >= first, batch)


def _absent_groups(whole: Evidence, window: Evidence) -> Iterator[Note]:
    if whole.groups is None or window.groups is None:
        return
    keys = whole.keys
    absent = (
        whole.groups.join(window.groups, keys, "anti", nulls_equal=True).select(keys).sort(keys)
    )
    if absent.height:
        some = listed(describe(absent.head(10), whole.by), total=absent.height)
        yield Note(
            "not_in_window", f"{counted(absent.height, 'group')} had no row in the window: {some}."
        )
