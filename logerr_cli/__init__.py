"""Score forecasts with MSLE and RMSLE."""

from importlib import import_module
from typing import TYPE_CHECKING

from logerr_cli.errors import DataError, LogerrError, UsageError

if TYPE_CHECKING:
    from logerr_cli.api import check, compare, diagnose, explain, report, rolling, score
    from logerr_cli.scoring.arrays import RollingMsle, msle, rmsle

__version__ = "0.1.0"
__all__ = [
    "DataError",
    "LogerrError",
    "RollingMsle",
    "UsageError",
    "check",
    "compare",
    "diagnose",
    "explain",
    "msle",
    "report",
    "rmsle",
    "rolling",
    "score",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Lazy, so that `logerr --help` loads neither Polars nor NumPy.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "scoring.arrays" if name in ("msle", "rmsle", "RollingMsle") else "api"
        globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
        return globals()[name]
