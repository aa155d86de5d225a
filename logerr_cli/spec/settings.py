"""Every option of every command, declared once."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from os import PathLike
from typing import Any, Protocol

from logerr_cli.spec.errors import UsageError, quoted, suggest
from logerr_cli.spec.figures import METRICS
from logerr_cli.spec.options import Options, option


class Frame(Protocol):
    """A Polars, pandas or Arrow frame."""

    @property
    def columns(self) -> Any: ...


class Scores(Protocol):
    """What `score` returned."""

    @property
    def models(self) -> Any: ...


Path = str | PathLike[str]
NEGATIVE = ("error", "clip", "drop", "keep")
FORMATS = ("table", "json", "csv", "markdown", "parquet", "xlsx", "metrics")


# fmt: off
@dataclass(kw_only=True, eq=False, repr=False)
class Settings(Options):
    """What every command that reads files takes."""

    actual: Sequence[str] = option(
        "texts", "COL", "Column of actuals. Repeat in pairs with -f for several outputs.",
        short="-a")
    forecast: Sequence[str] = option(
        "texts", "COL", "Column of forecasts. Repeat for several models.", short="-f")
    model: str | None = option("text", "COL", "Score one model per value of this column.")
    by: Sequence[str] = option(
        "texts", "COL", "Group by this column, or by :file :folder :magnitude :horizon :weekday "
        ":day :week :month :quarter :year. Repeatable.", short="-b")
    time: str | None = option(
        "text", "COL", "Column of dates, timestamps or step numbers.", short="-t")
    time_format: str | None = option("text", "FORMAT", "How times are spelled, such as %d/%m/%Y.")
    time_zone: str | None = option(
        "text", "NAME", "Zone of the times that are written without one, such as Europe/Berlin.")
    cutoff: str | None = option("text", "COL", "Column that says when the forecast was made.")
    metric: str = option(
        "text", "", "The figure that ranks groups and models.", default="rmsle",
        choices=tuple(METRICS))
    weight: str | None = option("text", "COL", "Column of row weights.")
    offset: float = option("number", "C", "Added to both values before the log.", default=1.0)
    near_zero: float | None = option(
        "number", "T", "Actuals up to this count as near zero. Default: the offset.")
    negative: str = option(
        "text", "", "What to do with a negative value.", default="error", choices=NEGATIVE)
    negative_actual: str | None = option(
        "text", "", "Another policy for negative actuals, such as returns.", choices=NEGATIVE)
    missing: str = option(
        "text", "", "What to do with a missing value.", default="skip",
        choices=("skip", "zero", "error"))
    na: Sequence[str] = option("texts", "TEXT", "One more spelling of a missing value. Repeatable.")
    logged: str | None = option(
        "text", "", "Those values are ln(x + offset).", choices=("actual", "forecast", "both"))
    where: Sequence[str] = option(
        "texts", "'COL OP VALUE'", "Keep matching rows: = != < <= > >= or 'in A,B'. Repeatable.")
    truth: Path | Frame | None = option("table", "FILE", "Take the actuals from this file.")
    on: Sequence[str] = option(
        "texts", "KEY[=TRUTH_KEY]", "Pair rows with --truth on this key, or add both sides up by "
        ":day :week :month :quarter :year. Repeatable.")
    sum_truth: bool = option("flag", "", "Add up truth rows that share a key, such as sales lines.")
    truth_sheet: str | None = option("text", "NAME", "Worksheet that holds the actuals.")
    lookup: Path | Frame | None = option(
        "table", "FILE", "Attach this table on the columns it shares.")
    wide: bool = option("flag", "", "With --truth: a column for each step, or for each series.")
    sum_by: Sequence[str] = option(
        "texts", "COL", "Add up rows per key, then score the sums. Repeatable.")
    sheet: str | None = option("text", "NAME", "Worksheet to read, by name or number.")
    separator: str | None = option("text", "CHAR", "Field separator, if not the one detected.")
    decimal: str | None = option(
        "text", "", "Decimal mark, if not the one detected.", choices=(".", ","))
    encoding: str | None = option("text", "NAME", "Text encoding, if not the one detected.")
    header_row: int | None = option("count", "N", "Line of the header, counted from 1.")
    fill_down: Sequence[str] = option(
        "texts", "COL", "Blank labels in this column repeat the one above. Repeatable.")
    keep_totals: bool = option("flag", "", "Score rows of totals and averages like any other.")
    ignore_case: bool = option("flag", "", "Labels that differ only in letter case are one.")
    keep_case: bool = option("flag", "", "Labels that differ only in letter case are two.")
    scheduler: str | None = option("text", "ADDRESS", "Run on this Dask cluster.")
    config: Path | None = option(
        "path", "FILE", "Options file. Default: the nearest logerr.toml or [tool.logerr].")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ignore_case and self.keep_case:
            raise UsageError("--ignore-case and --keep-case contradict each other.", "Keep one.")
        if self.time_zone is not None:
            from zoneinfo import available_timezones

            if self.time_zone not in (zones := available_timezones()):
                hint = suggest(self.time_zone, sorted(zones), "zones")
                raise UsageError(f"There is no time zone {quoted(self.time_zone)}.", hint)

    @property
    def is_gate(self) -> bool:
        return False

    @property
    def adds_up_rows(self) -> bool:
        return bool(self.sum_by)

    @property
    def near_zero_threshold(self) -> float:
        return self.offset if self.near_zero is None else self.near_zero

    @property
    def actual_policy(self) -> str:
        return self.negative_actual or self.negative


@dataclass(kw_only=True, eq=False, repr=False)
class _Top(Options):
    top: int | None = option("count", "N", "Show this many groups or rows; 0 shows all.")


@dataclass(kw_only=True, eq=False, repr=False)
class _MinRows(Options):
    min_rows: int | None = option("count", "N", "Pass over groups with fewer rows.")


@dataclass(kw_only=True, eq=False, repr=False)
class _Window(Options):
    window: str | int | None = option(
        "text", "W", "The last W steps (28), or a span of time (12h, 28d, 4w, 3mo).", short="-w")


@dataclass(kw_only=True, eq=False, repr=False)
class _Id(Options):
    id: Sequence[str] = option(
        "texts", "COL", "Column that identifies a row across models, or a series for --naive. "
        "Repeatable.")


@dataclass(kw_only=True, eq=False, repr=False)
class _Reference(_Id):
    reference: str | None = option(
        "text", "NAME", "The model to beat. Default: the naive one, or else the first.")
    naive: str | int | None = option(
        "text", "LAG", "Add a model: the series' own actual LAG earlier, such as 7d or 1.")


@dataclass(kw_only=True, eq=False, repr=False)
class ScoreSettings(Settings, _Top, _MinRows):
    id: Sequence[str] = option(
        "texts", "COL", "Refuse two rows of a model and cutoff with one id. Repeatable.",
        shared=False)
    sort: str | None = option(
        "text", "FIGURE", "Order groups by this figure, worst first, or by 'key'. Default: their "
        "share of the error.")


@dataclass(kw_only=True, eq=False, repr=False)
class RollingSettings(Settings, _Top, _Window):
    pass


@dataclass(kw_only=True, eq=False, repr=False)
class ChangesSettings(Settings, _Top, _Window):
    end: str | date | int | None = option(
        "text", "TIME|worst", "Where the later window ends. Default: the newest step.")


@dataclass(kw_only=True, eq=False, repr=False)
class HistorySettings(Settings, _Top):
    id: Sequence[str] = option(
        "texts", "COL", "Column that identifies a series, to find its latest forecast. Repeatable.")

    @property
    def adds_up_rows(self) -> bool:
        return True


@dataclass(kw_only=True, eq=False, repr=False)
class CompareSettings(Settings, _Top, _Reference):
    fail_if_worse: bool = option(
        "flag", "", "Exit 1 if a model is significantly worse than the reference, over 10% worse, "
        "or lacks some of its rows.")
    tolerance: str | float | None = option(
        "text", "T", "Exit 1 only if worse by more than this: 2%, or an amount such as 0.01.",
        shared=False)
    require: Sequence[str] = option(
        "texts", "'FIGURE OP VALUE'", "A rule for each model but the reference. Repeatable.",
        shared=False)

    @property
    def refuses_worse(self) -> bool:
        return self.fail_if_worse or self.tolerance is not None

    @property
    def is_gate(self) -> bool:
        return self.refuses_worse or bool(self.require)


@dataclass(kw_only=True, eq=False, repr=False)
class CheckSettings(Settings, _Id, _Window, _MinRows):
    max_rmsle: float | None = option("number", "X", "Fail if RMSLE is above X.")
    require: Sequence[str] = option(
        "texts", "'FIGURE OP VALUE'", "A rule for the overall figures. Repeatable.")
    require_each: Sequence[str] = option(
        "texts", "'FIGURE OP VALUE'", "A rule for every group. Repeatable.")
    max_age: str | None = option(
        "text", "SPAN", "Fail if the newest scored time is longer ago than this, such as 3d.")
    baseline: Path | Scores | None = option(
        "result", "FILE", "Fail if worse than this JSON from `score`.")
    tolerance: str | float | None = option(
        "text", "T", "How much worse than the baseline is allowed: 2%, or an amount such as 0.01.")
    group_tolerance: str | float | None = option(
        "text", "T", "Also hold each group to its baseline, within this.")
    new_data: bool = option("flag", "", "Accept a baseline that was made on other actuals.")

    @property
    def is_gate(self) -> bool:
        return True


@dataclass(kw_only=True, eq=False, repr=False)
class DiagnoseSettings(Settings, _Top):
    pass


@dataclass(kw_only=True, eq=False, repr=False)
class ReportSettings(Settings, _Reference, _Window):
    @property
    def adds_up_rows(self) -> bool:
        return True


@dataclass(kw_only=True, eq=False, repr=False)
class Destination(Options):
    """Where the command line puts a result. Python callers get the result itself."""

    output: str | None = option("path", "FILE", "Write here, whole or not at all.", short="-o")
    dry_run: bool = option("flag", "", "Show how the input would be read, and score nothing.")


@dataclass(kw_only=True, eq=False, repr=False)
class Output(Destination):
    format: str | None = option(
        "text", "", "Default: a table, or what the extension of -o says.", choices=FORMATS)


@dataclass(kw_only=True, eq=False, repr=False)
class RollingOutput(Output):
    follow: bool = option("flag", "", "Keep reading standard input or a growing CSV file.")


@dataclass(kw_only=True, eq=False, repr=False)
class ReportOutput(Destination):
    format: str | None = option(
        "text", "", "Default: a page, or a workbook if -o ends in .xlsx.", choices=("html", "xlsx"),
        shared=False)


_JUNIT = "Also write the verdicts as JUnit XML."
_GITHUB = "Also write a GitHub Actions summary and annotations."


@dataclass(kw_only=True, eq=False, repr=False)
class CheckOutput(Output):
    junit: str | None = option("path", "FILE", _JUNIT)
    github: bool = option("flag", "", _GITHUB)


@dataclass(kw_only=True, eq=False, repr=False)
class CompareOutput(CheckOutput):
    junit: str | None = option("path", "FILE", _JUNIT, shared=False)
    github: bool = option("flag", "", _GITHUB, shared=False)
# fmt: on


COMMANDS: dict[str, tuple[type[Settings], type[Destination]]] = {
    "score": (ScoreSettings, Output),
    "rolling": (RollingSettings, RollingOutput),
    "changes": (ChangesSettings, Output),
    "history": (HistorySettings, Output),
    "compare": (CompareSettings, CompareOutput),
    "check": (CheckSettings, CheckOutput),
    "diagnose": (DiagnoseSettings, Output),
    "report": (ReportSettings, ReportOutput),
}
