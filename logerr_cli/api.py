"""One function per command. Each takes paths or a frame, and the options as keywords."""

import os
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from numbers import Real
from typing import Any, Concatenate, ParamSpec, TypeVar

from logerr_cli import results, settings
from logerr_cli.errors import UsageError, quoted, suggest
from logerr_cli.options import checked
from logerr_cli.reading.config import read_config
from logerr_cli.scoring.explanation import explain_miss

P = ParamSpec("P")
R = TypeVar("R")
Data = settings.Path | Sequence[settings.Path] | settings.Frame | Mapping[str, Any]


def _command(
    name: str, declare: Callable[P, settings.Settings], returns: type[R], doc: str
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
        # Imported on use, as each command's modules would add to the start-up of all.
        run = getattr(import_module(f"logerr_cli.engines.commands.{name}"), name)
        result: R = run(data, declare(*args, **given))
        return result

    command.__name__ = command.__qualname__ = name
    command.__doc__ = "\n".join([doc, "", *(f"{k}: {v.help}" for k, v in known.items())])
    return command


score = _command(
    "score", settings.ScoreSettings, results.ScoreResult, "Score overall and per group."
)
rolling = _command(
    "rolling", settings.RollingSettings, results.RollingResult, "Score over rolling windows."
)
compare = _command(
    "compare", settings.CompareSettings, results.CompareResult, "Rank models against a reference."
)
check = _command(
    "check", settings.CheckSettings, results.CheckResult, "Hold scores to rules and a baseline."
)
diagnose = _command(
    "diagnose", settings.DiagnoseSettings, results.DiagnoseResult, "Find where the error is."
)
report = _command("report", settings.ReportSettings, results.Report, "Everything, for `to_html()`.")


def explain(actual: float, forecast: float, *, offset: float = 1.0) -> results.Explanation:
    """What one miss costs, and why."""
    offset = checked("--offset", settings.Settings.declared()["offset"], offset)
    if not all(isinstance(value, Real) for value in (actual, forecast)):
        raise UsageError("explain() takes two numbers.")
    return explain_miss(float(actual), float(forecast), offset)
