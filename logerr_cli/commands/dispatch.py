"""From a command's settings to its result: probe, decide, look ahead, then run and judge."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from logerr_cli.commands.inputs import probe
from logerr_cli.running.look_ahead import look_ahead
from logerr_cli.spec import settings as declared
from logerr_cli.spec.errors import TotalsSuspected
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Preview, ScoreResult
from logerr_cli.spec.tables import Inputs

T = TypeVar("T")


class Command(Protocol):
    """Made from its settings, which it checks before any file is opened."""

    def query(self, inputs: Inputs) -> Query: ...

    def answer(self, query: Query) -> ScoreResult: ...


def execute(data: Any, settings: declared.Settings) -> ScoreResult:
    command = _command(settings)
    return _on_query(command.answer, command, probe(data, settings))


def dry_run(data: Any, settings: declared.Settings) -> Preview:
    from logerr_cli.commands.preview import preview

    return _on_query(preview, _command(settings), probe(data, settings))


def _on_query(work: Callable[[Query], T], command: Command, inputs: Inputs) -> T:
    with inputs.naming_damage():
        with suppress(TotalsSuspected):
            return work(look_ahead(command.query(inputs)))
        for view in inputs.views:
            view.table.watch_for_totals(False)
        return work(look_ahead(command.query(inputs)))


def _command(settings: declared.Settings) -> Command:
    """Each is imported on use, as all of them would add to the start-up of any."""
    match settings:
        case declared.ScoreSettings():
            from logerr_cli.commands.score import Score

            return Score(settings)
        case declared.RollingSettings():
            from logerr_cli.commands.rolling import Rolling

            return Rolling(settings)
        case declared.ChangesSettings():
            from logerr_cli.commands.changes import Changes

            return Changes(settings)
        case declared.HistorySettings():
            from logerr_cli.commands.history import History

            return History(settings)
        case declared.CompareSettings():
            from logerr_cli.commands.compare import Compare

            return Compare(settings)
        case declared.CheckSettings():
            from logerr_cli.commands.check import Check

            return Check(settings)
        case declared.DiagnoseSettings():
            from logerr_cli.commands.diagnose import Diagnose

            return Diagnose(settings)
        case declared.ReportSettings():
            from logerr_cli.commands.report import Report

            return Report(settings)
    raise TypeError(settings)
