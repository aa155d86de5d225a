"""One function per command. Each takes paths or a frame, and the options as keywords."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, Concatenate, ParamSpec, TypeVar

import polars as pl

from logerr_cli.commands.dispatch import execute
from logerr_cli.commands.explain import explain_miss
from logerr_cli.rendering import markup, records, terminal
from logerr_cli.rendering.report.html import to_page
from logerr_cli.spec import results, settings
from logerr_cli.spec.config import read_config
from logerr_cli.spec.errors import UsageError, quoted, suggest
from logerr_cli.spec.options import checked

P = ParamSpec("P")
R = TypeVar("R")
Data = settings.Path | Sequence[settings.Path] | settings.Frame | Mapping[str, Any]


class Displayable:
    """What Python callers get on top of a result's fields."""

    def to_dict(self: Any) -> dict[str, Any]:
        """What `--format json` writes."""
        return records.to_dict(self)

    def to_polars(self: Any) -> pl.DataFrame:
        """What `--format csv` writes: one tidy table."""
        return records.to_polars(self)

    def to_pandas(self: Any) -> Any:
        """The same table as a pandas frame."""
        return records.to_polars(self).to_pandas()

    def to_metrics(self: Any) -> dict[str, float]:
        """What `--format metrics` writes: flat numbers for a tracker."""
        return records.to_metrics(self)

    def to_xlsx(self: Any) -> bytes:
        """What `--format xlsx` writes."""
        from logerr_cli.rendering.workbooks import to_workbook

        return to_workbook(self)

    def __repr__(self: Any) -> str:
        return terminal.to_text(self, width=100)

    def _repr_html_(self: Any) -> str:
        return markup.to_html(self)


class ScoreResult(Displayable, results.ScoreResult): ...


class RollingResult(Displayable, results.RollingResult): ...


class ChangesResult(Displayable, results.ChangesResult): ...


class HistoryResult(Displayable, results.HistoryResult):
    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        next(iter(self.steps))  # stores them all, as the files may not last as long as the result


class CompareResult(Displayable, results.CompareResult): ...


class CheckResult(Displayable, results.CheckResult): ...


class DiagnoseResult(Displayable, results.DiagnoseResult): ...


class Explanation(Displayable, results.Explanation): ...


class Report(Displayable, results.Report):
    def to_html(self) -> str:
        """The self-contained page."""
        return to_page(self)


def _command(
    name: str, declare: Callable[P, settings.Settings], returns: Callable[..., R], doc: str
) -> Callable[Concatenate[Data, P], R]:
    """The keywords, for callers and type checkers alike, are the fields of the settings."""
    known = settings.COMMANDS[name][0].declared()

    def command(data: Data, /, *args: P.args, **options: P.kwargs) -> R:
        for key in options.keys() - known.keys():
            raise UsageError(
                f"{name}() has no option {quoted(key)}.", suggest(key, known, "options")
            )
        path: Any = options.get("config")
        stored = read_config(os.fspath(path), name) if path else {}
        given: Any = {k: v for k, v in (stored | options).items() if k in known}
        return returns(**vars(execute(data, declare(*args, **given))))

    command.__name__ = command.__qualname__ = name
    command.__doc__ = "\n".join([doc, "", *(f"{k}: {v.help}" for k, v in known.items())])
    return command


score = _command("score", settings.ScoreSettings, ScoreResult, "Score overall and per group.")
rolling = _command("rolling", settings.RollingSettings, RollingResult, "Score rolling windows.")
changes = _command("changes", settings.ChangesSettings, ChangesResult, "Say what changed.")
history = _command("history", settings.HistorySettings, HistoryResult, "Add up each step.")
compare = _command("compare", settings.CompareSettings, CompareResult, "Rank models.")
check = _command("check", settings.CheckSettings, CheckResult, "Hold scores to rules.")
diagnose = _command("diagnose", settings.DiagnoseSettings, DiagnoseResult, "Locate the error.")
report = _command("report", settings.ReportSettings, Report, "Everything, for `to_html()`.")


def explain(actual: float, forecast: float, *, offset: float = 1.0) -> Explanation:
    """What one miss costs, and why."""
    offset = checked("--offset", settings.Settings.declared()["offset"], offset)
    if not all(isinstance(value, Real) for value in (actual, forecast)):
        raise UsageError("explain() takes two numbers.")
    return Explanation(**vars(explain_miss(float(actual), float(forecast), offset)))
