"""What every command makes of the sums: each model's scores, the notes and the settings used."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from typing import Any

import polars as pl

from logerr_cli.planning.order import in_natural_order
from logerr_cli.running import accounts
from logerr_cli.running.case import on_case
from logerr_cli.running.rows import Summed
from logerr_cli.scoring import notes, totals
from logerr_cli.scoring.last_zeros import LastTimes, on_last_zeros
from logerr_cli.scoring.summaries import Summary, SumsPer
from logerr_cli.scoring.terms import Terms
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import DataError, counted, listed, redact
from logerr_cli.spec.figures import METRICS
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import ModelScore, Note

TOTALS = "totals"  # the summary that every command takes: the sums per model and group
_LAST_TIMES = "last times"


def terms_of(query: Query) -> Terms:
    return Terms(
        query.settings.offset, query.settings.near_zero_threshold, METRICS[query.settings.metric]
    )


def totals_of(query: Query) -> dict[str, Summary]:
    summaries: dict[str, Summary] = {TOTALS: SumsPer(query.keys, terms_of(query).of_figures)}
    if query.time or (s.KNOWN_TIME in query.fields and not query.columns.sum_by):
        summaries[_LAST_TIMES] = LastTimes(s.TIME if query.time else s.KNOWN_TIME)
    return summaries


def score_models(
    query: Query,
    summed: Summed,
    sort: str | None = None,
    keep_empty: bool = False,
    naive: Sequence[str] = (),
) -> list[ModelScore]:
    """`keep_empty` keeps a named model that has no forecast at all."""
    filtered = accounts.filtered_rows(summed.findings)
    if TOTALS not in summed.tables:
        left_out = f"--where left out all {counted(filtered.total(), 'row')}"
        raise _nothing_scored(query, left_out if filtered.total() else "it has no rows")
    overall = totals.pooled(summed.tables[TOTALS], query.keys)
    models = [*query.columns.models, *naive]
    if query.columns.model:
        empty = {
            m for m in totals.without_forecasts(overall) if names.is_unnamed(m) or not keep_empty
        }
        models = sorted(set(overall[s.MODEL]) - empty)
    sort = sort or METRICS[query.settings.metric].share
    scores = totals.score_models(summed.tables[TOTALS], query.keys, models, filtered, sort)
    if not any(score.rows.scored for score in scores):
        counts = asdict(scores[0].rows).items() if scores else [("missing_forecast", "every")]
        why = (f"{n} {name.replace('_', ' ')}" for name, n in counts if n and name != "read")
        raise _nothing_scored(query, listed(why))
    return scores


def _nothing_scored(query: Query, why: str) -> DataError:
    return DataError(f"There is nothing to score in {query.inputs.data.name}: {why}.")


def common_fields(
    query: Query, summed: Summed, models: list[ModelScore], more: Iterable[Note] = ()
) -> dict[str, Any]:
    """The fields of a ScoreResult, which every result has. `more` are the command's own notes."""
    sums = summed.tables[TOTALS]
    found = [*notes.on_figures(models, query.settings)]
    if not any(model.versus for model in models):
        lines = []
        if "unscored_lines" in sums and not query.columns.model:
            lines = sums.group_by(s.MODEL).agg(pl.sum("unscored_lines")).to_series(1).to_list()
        found += notes.on_rows(models, lines)
    if _LAST_TIMES in summed.tables:
        found += on_last_zeros(summed.tables[_LAST_TIMES], query.time or str(query.columns.time))
    labels = {
        c: s.key(c) for c in query.columns.by if query.inputs.kind(c) == "text" and s.key(c) in sums
    }
    labels |= {query.columns.model: s.MODEL} if query.columns.model else {}
    cases = on_case({c: sums[name].unique() for c, name in labels.items()}, query.settings)
    found += [*more, *query.notes, *accounts.notes_on([*summed.findings, *cases], query.inputs)]
    if empty := sorted(set(sums[s.MODEL].unique()) - {model.model for model in models}):
        which = f"{query.columns.model} {listed(empty)}"
        found.append(Note("no_forecasts", f"Left out for having no forecast: {which}."))
    return {
        "settings": settings_used(query),
        "models": models,
        "notes": list(dict.fromkeys(found)),
        "source": query.inputs.data.name,
        "timeline": in_natural_order(query, query.columns.by[0], sums[query.keys[0]])
        if len(query.keys) == 1 and query.keys[0] in sums
        else None,
    }


def settings_used(query: Query) -> dict[str, Any]:
    """Every option that shaped the result, with the columns that were found."""
    given, columns = query.settings, query.columns
    used = {item.name: _plain(getattr(given, item.name)) for item in fields(given)}
    used |= {"near_zero": given.near_zero_threshold, "negative_actual": given.actual_policy}
    found = ("model", "by", "sum_by", "time", "cutoff", "weight")
    used |= {name: _plain(getattr(columns, name)) for name in found}
    if "sort" in used:
        used["sort"] = used["sort"] or METRICS[given.metric].share
    if given.wide:
        return used | {"time": None}
    used |= {"actual": list(columns.actuals), "forecast": list(columns.forecasts)}
    return used | {"on": columns.pairing.spelled}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, str | os.PathLike):
        return redact(os.fspath(value))
    return (
        value
        if value is None or isinstance(value, int | float)
        else "a result"
        if hasattr(type(value), "command")
        else "a frame"
    )
