"""`rolling --follow`."""

from dataclasses import replace

from logerr_cli.commands.inputs import probe
from logerr_cli.commands.rolling import Rolling
from logerr_cli.commands.scores import terms_of
from logerr_cli.planning.columns import header_words
from logerr_cli.planning.decide import FILL_TIME
from logerr_cli.planning.routes import Routes
from logerr_cli.reading.formats import open_stream
from logerr_cli.running.centres import with_samples
from logerr_cli.running.engines import run
from logerr_cli.running.live import Follower
from logerr_cli.running.live_totals import LiveTotals
from logerr_cli.running.plan import usual_steps
from logerr_cli.running.total_rows import Search
from logerr_cli.running.zones import with_zones
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.settings import RollingSettings


def follow(path: str, settings: RollingSettings) -> Follower:
    command = Rolling(settings)
    _refuse("--truth", settings.truth is not None)
    _refuse("--sum-by", bool(settings.sum_by))
    _refuse("--fill-down", bool(settings.fill_down))
    _refuse("--scheduler", bool(settings.scheduler))
    stream = open_stream(settings, header_words(settings), path)
    query = with_zones(command.query(probe(stream, settings)), is_stream=True)
    _refuse("A table with its measures in rows", query.inputs.truth is not None)
    _refuse(names.HORIZON, any(f.column == names.HORIZON for f in Routes(query).derived.values()))
    _refuse("--missing zero with a time column", FILL_TIME in query.fields)
    for column in names.conventional(names.QUANTILE, query.inputs.data.columns):
        if all(condition.column != column for condition in query.conditions):
            problem = f"--follow cannot see which levels {column} will hold."
            raise UsageError(problem, f"Add --where '{column} = 0.5'.")
    _refuse("The median of samples", with_samples(query).medians is not None)
    search = Search.of(query, query.inputs.data)
    totals = LiveTotals(search, query.inputs) if search else None
    if totals:
        data = replace(query.inputs.data, totals=totals.places)
        query = replace(query, inputs=replace(query.inputs, data=data))
    return Follower(
        run(query, usual_steps(query)), stream.follow(), totals, command.span, terms_of(query)
    )


def _refuse(what: str, is_used: bool) -> None:
    if is_used:
        raise UsageError(f"{what} needs all rows at once, so it cannot be used with --follow.")
