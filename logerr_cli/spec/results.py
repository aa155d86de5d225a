"""What the commands return. Importable without Polars."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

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
    unit: str  # what the test counts: time steps, groups or rows
    units: int
    win_rate: float | None

    @property
    def method(self) -> str:
        return f"{'Diebold-Mariano' if self.unit == 'time steps' else 't-test'} over {self.unit}"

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
    error_is_mostly: Literal["bias", "noise"] | None
    concentration: dict[str, Any] | None
    worst_rows: pl.DataFrame
    errors: pl.DataFrame  # rows per ERROR_BIN
    grid: pl.DataFrame | None  # rows per GRID_BIN of actual and forecast


@dataclass(frozen=True)
class Suitability:
    """Whether RMSLE suits the data."""

    suits: bool
    near_zero_share: float
    near_zero_error_share: float  # the largest of any model
    advice: Literal["read wape", "score totals"] | None
    beaten_by_zero: list[str]  # models whose RMSLE is above that of forecasting zero


@dataclass(frozen=True)
class ModelScore:
    model: str
    rows: RowCounts
    overall: dict[str, Any]  # by figure name; None where the denominator is zero
    macro: dict[str, float | None] | None
    groups: pl.DataFrame | None  # a `key:NAME` column per key, then the figures
    versus: Versus | None = None
    diagnosis: Diagnosis | None = None


@dataclass(frozen=True, repr=False, eq=False)
class ScoreResult:
    command: ClassVar[str] = "score"
    settings: dict[str, Any]
    models: list[ModelScore]
    notes: list[Note]
    source: str  # the files' names, for a heading

    @property
    def by(self) -> list[str]:
        return list(self.settings["by"])


class Rolled(Protocol):
    def __iter__(self) -> Iterator[pl.DataFrame]: ...

    def worst(self) -> pl.DataFrame:
        """Each series' worst window. It costs nothing once all windows have been read."""


@dataclass(frozen=True, repr=False, eq=False)
class RollingResult(ScoreResult):
    command: ClassVar[str] = "rolling"
    rolled: Rolled

    def windows(self) -> Iterator[pl.DataFrame]:
        """Every window, by model, group and time, in batches: all may not fit in memory."""
        return iter(self.rolled)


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
    suitability: Suitability | None  # None if no model has a score


@dataclass(frozen=True, repr=False, eq=False)
class Report(DiagnoseResult):
    command: ClassVar[str] = "report"
    rolling: RollingResult | None
    comparison: CompareResult | None


@dataclass(frozen=True, repr=False)
class Explanation:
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


@dataclass(frozen=True)
class Preview:
    """What `--dry-run` shows."""

    inputs: list[tuple[str, str, str]]  # what each holds, its name, and how it is read
    columns: list[tuple[str, str, str]]  # the input's name, the column's, and its part
    rules: list[str]  # for rows that are set aside
    notes: list[Note]
    first_rows: pl.DataFrame


Result = ScoreResult | Explanation | Preview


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
