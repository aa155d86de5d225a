"""What the commands return. Importable without Polars."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.figures import METRICS, Metric

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from numpy.typing import NDArray

FORMAT_VERSION = 1
NOTABLE_CHANGE = 0.1  # of the metric: more is never too close to call
ERROR_BIN = 1 / 64  # width of a bin of log errors
DRAWN_MODELS = 6  # in a report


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
    # The interval, the p-value, the win rate and the verdict are about the metric.
    metric: str
    reference_value: float | None
    change: float | None  # relative
    difference: float  # in MSLE, WAPE or MAE; in MAE if there is no volume
    reference_wape: float | None
    wape_change: float | None

    @property
    def method(self) -> str:
        return f"{'Diebold-Mariano' if self.unit == 'time steps' else 't-test'} over {self.unit}"

    @property
    def verdict(self) -> str:
        return verdict_on(self.difference, self.change, self.p_value)


def verdict_on(difference: float, change: float | None, p_value: float | None) -> str:
    """Better or worse; `here` if by much but not significantly; or too close to call."""
    side = "better" if difference < 0 else "worse"
    if p_value is not None and p_value < 0.05:
        return side
    # No relative change can be given against a perfect reference.
    is_notable = change is None or abs(change) > NOTABLE_CHANGE
    return f"{side} here" if is_notable else "too close to call"


@dataclass(frozen=True)
class Period:
    """The first and last step of a window, and its scored rows."""

    start: date | int
    end: date | int
    n: int


@dataclass(frozen=True)
class Window:
    start: date | int
    end: date | int
    figures: dict[str, Any]


@dataclass(frozen=True)
class Change:
    before: Window
    after: Window
    # The keys, `contribution`, and each window's figures as the structs `before` and `after`.
    groups: pl.DataFrame | None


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
    change: Change | None = None


@dataclass(frozen=True, repr=False, eq=False)
class ScoreResult:
    command: ClassVar[str] = "score"
    settings: dict[str, Any]
    models: list[ModelScore]
    notes: list[Note]
    source: str  # the files' names, for a heading
    timeline: list[str] | None  # the labels of the one key in order, if it is a time or a size

    @property
    def by(self) -> list[str]:
        return list(self.settings["by"])

    @property
    def rmsle(self) -> float | None:
        return self._only("rmsle")

    @property
    def msle(self) -> float | None:
        return self._only("msle")

    def _only(self, figure: str) -> float | None:
        if len(self.models) > 1:
            problem = f"There are {len(self.models)} models, and each has its own {figure}."
            raise UsageError(problem, f'Read it from models[i].overall["{figure}"].')
        value: float | None = self.models[0].overall[figure]
        return value

    @property
    def metric(self) -> Metric:
        return METRICS[self.settings["metric"]]


class Rolled(Protocol):
    def __iter__(self) -> Iterator[pl.DataFrame]: ...

    def worst(self) -> pl.DataFrame:
        """Each series' worst window. It costs nothing once all windows have been read."""


@dataclass(frozen=True, repr=False, eq=False)
class RollingResult(ScoreResult):
    command: ClassVar[str] = "rolling"
    rolled: Rolled
    command_for_changes: list[str] | None  # its words, up to --end; None for a frame or a pipe

    def windows(self) -> Iterator[pl.DataFrame]:
        """Every window, by model, group and time, in batches: all may not fit in memory."""
        return iter(self.rolled)


@dataclass(frozen=True, repr=False, eq=False)
class ChangesResult(ScoreResult):
    command: ClassVar[str] = "changes"
    command_for_history: list[str] | None  # of the group that changed most


class Steps(Protocol):
    """Sums of actuals and forecasts, by model, group and time."""

    def __iter__(self) -> Iterator[pl.DataFrame]: ...

    def of(self, groups: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Those of some groups, which is quicker than all."""


@dataclass(frozen=True, repr=False, eq=False)
class HistoryResult(ScoreResult):
    command: ClassVar[str] = "history"
    steps: Steps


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


@dataclass(frozen=True)
class Trend:
    """The metric over time."""

    along: str  # time, cutoff or row
    window: str  # as --window would name it
    step: str  # in a word: hour, day, week, month, row, or else step
    # By model: the windows that are drawn, with their `start`, whether each `is_worst`, and
    # whether it `has_before`, a window to be compared with.
    windows: dict[str, pl.DataFrame]
    unfinished: int  # cutoffs left out, as their far horizons have no actuals yet
    mixes_horizons: bool  # from one time to the next


@dataclass(frozen=True)
class Grouping:
    """The groups of some of the keys, or with no keys, the total."""

    by: tuple[str, ...]
    keys: pl.DataFrame  # worst first
    figures: dict[str, pl.DataFrame]  # by model, a row for each of the keys
    # By model: `window` and `group` are row numbers, and `contribution` is as in `changes`.
    causes: dict[str, pl.DataFrame] = field(default_factory=dict)
    searched: int = 0  # the first groups, among which causes were looked for
    # Of the first groups: the actuals and then each model's forecasts, by group and period.
    history: NDArray[np.float64] | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Report(ScoreResult):
    """Its models are ranked, the best first."""

    command: ClassVar[str] = "report"
    comparison: CompareResult | None  # of the models
    yardstick: CompareResult | None  # with the naive forecast as the reference
    trend: Trend | None
    horizons: pl.DataFrame | None  # figures by model and horizon
    periods: pl.DataFrame | None  # of the histories: the first `time`, the `last`, and `steps`
    is_utc: bool  # the times came with zones
    has_reforecasts: bool  # a time may have several forecasts, and histories show the latest
    total: Grouping
    groupings: list[Grouping]  # by each key, and then by all of them
    folders: list[str]  # of the inputs, which mean nothing to the report's reader
    common_folder: str  # that paths begin with, where they serve as names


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
    value: float | None  # of the metric
    groups: pl.DataFrame  # the keys, and the metric as `baseline`


@dataclass(frozen=True)
class Baseline:
    path: str
    settings: Mapping[str, Any]
    by: tuple[str, ...]
    models: dict[str, BaselineModel]
