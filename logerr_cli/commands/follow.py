"""`rolling --follow`."""

from logerr_cli.commands.inputs import probe
from logerr_cli.commands.rolling import Rolling
from logerr_cli.commands.scores import terms_of
from logerr_cli.planning.columns import header_words
from logerr_cli.planning.decide import FILL_TIME
from logerr_cli.planning.routes import Routes
from logerr_cli.reading.files import STDIN
from logerr_cli.reading.live import Live
from logerr_cli.running.engines import run
from logerr_cli.running.live import Follower
from logerr_cli.running.plan import usual_steps
from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.settings import RollingSettings


def follow(path: str, settings: RollingSettings) -> Follower:
    command = Rolling(settings)
    _refuse("--truth", settings.truth is not None)
    _refuse("--sum-by", bool(settings.sum_by))
    _refuse("--scheduler", bool(settings.scheduler))
    name, words = STDIN if path == "-" else path, header_words(settings)
    stream = Live(name=name, path=path, settings=settings, header_words=words)
    query = command.query(probe(stream, settings))
    _refuse(names.HORIZON, any(f.column == names.HORIZON for f in Routes(query).derived.values()))
    _refuse("--missing zero with a time column", FILL_TIME in query.fields)
    for column in names.conventional(names.QUANTILE, query.inputs.data.columns):
        if all(condition.column != column for condition in query.conditions):
            problem = f"--follow cannot see which levels {column} will hold."
            raise UsageError(problem, f"Add --where '{column} = 0.5'.")
    return Follower(run(query, usual_steps(query)), stream.follow(), command.span, terms_of(query))


def _refuse(what: str, is_used: bool) -> None:
    if is_used:
        raise UsageError(f"{what} needs all rows at once, so it cannot be used with --follow.")
