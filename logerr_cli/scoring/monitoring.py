"""What `check` asks of a running forecast: a latest window that is full, and fresh."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from logerr_cli.batches import schema as s
from logerr_cli.batches.spans import DAY, Span, cadence, require_dates
from logerr_cli.scoring.gates import OWED, Evidence
from logerr_cli.scoring.windows import window_bounds, window_sums


@dataclass(frozen=True)
class LatestWindow:
    times: pl.Series  # its steps
    is_complete: bool
    usual_rows: float | None  # those of the median window before it


def latest_window(steps: pl.DataFrame, span: Span) -> LatestWindow:
    """`steps` has the OWED rows of each time that has an actual, in order."""
    times = steps[s.TIME]
    starts, complete = window_bounds(np.zeros(len(times), np.intp), times, span, cadence(times))
    earlier = pl.Series(window_sums(steps[OWED].to_numpy(), starts)[:-1])
    full = earlier.filter(complete.head(-1))
    # A short history has no full window to go by, so its fullest serves.
    usual = full.median() if len(full) else earlier.max()
    assert usual is None or isinstance(usual, float)
    return LatestWindow(times.slice(int(starts[-1])), complete[-1], usual)


def hold_to_usual_size(evidence: Evidence, rows: float, usual_rows: float) -> pl.DataFrame:
    """One mistyped date, or a feed that broke off, must not pass as the latest window."""
    passed = rows >= usual_rows / 2
    reason = f"the window holds {rows:,.0f} of the usual {usual_rows:,.0f} rows; check its dates"
    facts = {"value": rows, "limit": usual_rows / 2, "baseline": usual_rows}
    rule = "window rows >= half the usual"
    return evidence.verdict(rule, "n", passed, None, reason=None if passed else reason, **facts)


def hold_to_age(evidence: Evidence, times: pl.Series, span: Span, text: str) -> pl.DataFrame:
    """`times` are those of the model's scored rows. The verdict's numbers are days."""
    require_dates(times, "--max-age")
    now = pl.Series([datetime.now(UTC).replace(tzinfo=None)])
    limit = (now - span.back(now, Span(1, "us"))).dt.total_microseconds().item() / DAY
    ages = (now - times).dt.total_microseconds() / DAY
    # A time far in the future is a typo, and would keep the data fresh for years.
    believable = ages >= -limit
    if not believable.any():
        reason = "no row up to now was scored"
        return evidence.verdict(f"age <= {text}", "age", False, limit=limit, reason=reason)
    newest = times.filter(believable).max()
    age = ages.filter(believable).min()
    assert isinstance(age, float)
    reason = f"the newest scored time is {str(newest).removesuffix(' 00:00:00')}"
    return evidence.verdict(
        f"age <= {text}",
        "age",
        age <= limit,
        value=age,
        limit=limit,
        reason=None if age <= limit else reason,
    )
