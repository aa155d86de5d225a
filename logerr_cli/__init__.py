"""Score forecasts with MSLE and RMSLE."""

from typing import TYPE_CHECKING

from logerr_cli.spec.errors import DataError, LogerrError, UsageError
from logerr_cli.spec.version import __version__

if TYPE_CHECKING:
    from logerr_cli.api import (
        changes,
        check,
        compare,
        diagnose,
        explain,
        history,
        report,
        rolling,
        score,
    )
    from logerr_cli.scoring.arrays import RollingMsle, msle, rmsle

__all__ = [
    "DataError",
    "LogerrError",
    "RollingMsle",
    "UsageError",
    "__version__",
    "changes",
    "check",
    "compare",
    "diagnose",
    "explain",
    "history",
    "msle",
    "report",
    "rmsle",
    "rolling",
    "score",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Imported on use, so that `logerr --help` loads neither Polars nor NumPy.
        if name in ("msle", "rmsle", "RollingMsle"):
            import logerr_cli.scoring.arrays as home
        elif name in __all__:
            import logerr_cli.api as home
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(home, name)
        return globals()[name]
