"""What the commands return. Importable without Polars."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import polars as pl

FORMAT_VERSION = 1
NOTABLE_CHANGE = 0.1  # in RMSLE: more is never too close to call
ERROR_BIN = 1 / 64  # width of a bin of log errors
GRID_BIN = 1 / 16  # width of a bin of log10(value + offset)


@dataclass(frozen=True)
class Note:
    code: str
    message: str


@dataclass(frozen=True)
class RowCounts:
    """The six counts after `read` add up to it. `clipped` rows are among the scored."""

    read: int
    scored: int
    filtered: int
    missing_actual: int
    missing_forecast: int
    negative_dropped: int
    not_shared: int
    clipped: int


@dataclass(frozen=True)
class Versus:
    reference: str
    reference_rmsle: float
    rmsle_change: float | None
    msle_difference: float
    interval: tuple[float, float] | None
    p_value: float | None
    method: str
    units: int
    win_rate: float | None

    @property
    def verdict(self) -> str:
        """Better or worse; `here` if by much but not significantly; or too close to call."""
        side = "better" if self.msle_difference < 0 else "worse"
        if self.p_value is not None and self.p_value < 0.05:
            return side
        # No relative change can be given against a perfect reference.
        is_notable = self.rmsle_change is None or abs(self.rmsle_change) > NOTABLE_CHANGE
        return f"{side} here" if is_notable else "too close to call"


@dataclass(frozen=True)
class Period:
    """The first and last step of a window, and its scored rows."""

    start: date | int
    end: date | int
    n: int


@dataclass(frozen=True)
class Diagnosis:
    bands: pl.DataFrame
    offsets: dict[float, float | None]
    zero_forecast_rmsle: float | None
    bias_share: float | None
    concentration: dict[str, Any] | None
    worst_rows: pl.DataFrame
    errors: pl.DataFrame  # rows per ERROR_BIN
    grid: pl.DataFrame | None  # rows per GRID_BIN of actual and forecast


@dataclass(frozen=True)
class ModelScore:
    model: str
    rows: RowCounts
    overall: dict[str, Any]  # by figure name; None where the denominator is zero
    macro: dict[str, float | None] | None
    groups: pl.DataFrame | None  # a `key:NAME` column per key, then the figures
    versus: Versus | None = None
    diagnosis: Diagnosis | None = None


class Displayable:
    """Rendering is imported on use: most callers only want the numbers."""

    command: ClassVar[str]

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` writes."""
        from logerr_cli.rendering.records import to_dict

        return to_dict(self)

    def to_polars(self) -> pl.DataFrame:
        """What `--format csv` writes: one tidy table."""
        from logerr_cli.rendering.records import to_polars

        return to_polars(self)

    def __repr__(self) -> str:
        from logerr_cli.rendering.terminal import to_text

        return to_text(self, width=100)

    def _repr_html_(self) -> str:
        from logerr_cli.rendering.markup import to_html

        return to_html(self)


@dataclass(frozen=True, repr=False, eq=False)
class ScoreResult(Displayable):
    command: ClassVar[str] = "score"
    settings: dict[str, Any]
    models: list[ModelScore]
    notes: list[Note]
    source: str  # the files' names, for a heading

    @property
    def by(self) -> list[str]:
        return list(self.settings["by"])


@dataclass(frozen=True, repr=False, eq=False)
class RollingResult(ScoreResult):
    command: ClassVar[str] = "rolling"
    # Every window, by model, group and time, in batches: together they may not fit in memory.
    windows: Callable[[], Iterator[pl.DataFrame]]


@dataclass(frozen=True, repr=False, eq=False)
class GateResult(ScoreResult):
    verdicts: pl.DataFrame  # failures first
    is_gate: bool = True  # False for a comparison that was given no rule

    @property
    def passed(self) -> bool:
        """For a comparison without rules, whether it would pass `fail_if_worse`."""
        return self.verdicts["passed"].all()

    def __bool__(self) -> bool:
        """False if the gate failed, so that `assert check(...)` means what it says."""
        return self.passed or not self.is_gate


@dataclass(frozen=True, repr=False, eq=False)
class CompareResult(GateResult):
    command: ClassVar[str] = "compare"


@dataclass(frozen=True, repr=False, eq=False)
class CheckResult(GateResult):
    command: ClassVar[str] = "check"


@dataclass(frozen=True, repr=False, eq=False)
class DiagnoseResult(ScoreResult):
    command: ClassVar[str] = "diagnose"


@dataclass(frozen=True, repr=False, eq=False)
class Report(DiagnoseResult):
    command: ClassVar[str] = "report"
    rolling: RollingResult | None
    comparison: CompareResult | None

    def to_html(self) -> str:
        """The self-contained page."""
        from logerr_cli.rendering.report import to_page

        return to_page(self)


@dataclass(frozen=True, repr=False)
class Explanation(Displayable):
    command: ClassVar[str] = "explain"
    actual: float
    forecast: float
    offset: float
    squared_log_error: float
    rmsle: float
    ratio_error: float
    without_offset: float | None
    mirror_forecast: float | None
    mirror_squared_log_error: float | None

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if k not in ("actual", "forecast", "offset")}


@dataclass(frozen=True)
class BaselineModel:
    n: int
    actual_total: float
    rmsle: float | None
    groups: pl.DataFrame  # the keys, and the RMSLE as `baseline`


@dataclass(frozen=True)
class Baseline:
    path: str
    settings: Mapping[str, Any]
    by: tuple[str, ...]
    models: dict[str, BaselineModel]
