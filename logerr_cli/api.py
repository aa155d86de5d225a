"""One function per command. Each takes paths or a frame, and the options as keywords."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

from logerr_cli import results, settings
from logerr_cli.engines import commands
from logerr_cli.errors import UsageError, quoted, suggest
from logerr_cli.options import checked
from logerr_cli.reading.config import read_config
from logerr_cli.scoring.explanation import explain_miss

P = ParamSpec("P")
S = TypeVar("S", bound=settings.Settings)
R = TypeVar("R")
Data = settings.Path | Sequence[settings.Path] | settings.Frame | Mapping[str, Any]


def _command(
    declare: Callable[P, S], run: Callable[[Any, S], R], doc: str
) -> Callable[Concatenate[Data, P], R]:
    """The keywords, for callers and type checkers alike, are the fields of the settings."""
    name = run.__name__
    known = settings.COMMANDS[name][0].declared()

    def command(data: Data, /, *args: P.args, **options: P.kwargs) -> R:
        for key in options.keys() - known.keys():
            raise UsageError(
                f"{name}() has no option {quoted(key)}.", suggest(key, known, "options")
            )
        path: Any = options.get("config")
        stored = read_config(os.fspath(path), name) if path else {}
        given: Any = {k: v for k, v in (stored | options).items() if k in known}
        return run(data, declare(*args, **given))

    command.__name__ = command.__qualname__ = name
    command.__doc__ = "\n".join([doc, "", *(f"{k}: {v.help}" for k, v in known.items())])
    return command


score = _command(settings.ScoreSettings, commands.score, "Score overall and per group.")
rolling = _command(settings.RollingSettings, commands.rolling, "Score over rolling windows.")
compare = _command(settings.CompareSettings, commands.compare, "Rank models against a reference.")
check = _command(settings.CheckSettings, commands.check, "Hold scores to rules and a baseline.")
diagnose = _command(settings.DiagnoseSettings, commands.diagnose, "Find where the error is.")
report = _command(settings.ReportSettings, commands.report, "Everything, for `to_html()`.")


def explain(actual: float, forecast: float, *, offset: float = 1.0) -> results.Explanation:
    """What one miss costs, and why."""
    offset = checked("--offset", settings.Settings.declared()["offset"], offset)
    return explain_miss(float(actual), float(forecast), offset)
