"""What `check` asks of a running forecast: a latest window that is full, and fresh."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from logerr_cli.scoring.gates import OWED, Evidence
from logerr_cli.scoring.windows import SERIES, Windows, window_sums
from logerr_cli.spec import rows as s
from logerr_cli.spec.spans import DAY, Span, cadence, require_dates


@dataclass(frozen=True)
class LatestWindow:
    times: pl.Series  # its steps
    rows: float  # that have an actual
    is_complete: bool
    usual_rows: float | None  # those of the median window before it


def latest_window(steps: pl.DataFrame, span: Span) -> LatestWindow:
    """The one that ends at the newest actual. `steps` has the OWED rows per model and time."""
    owed = steps.filter(pl.col(OWED) > 0, pl.col(s.TIME).is_not_null())
    owed = owed.group_by(s.TIME).agg(pl.max(OWED)).sort(s.TIME)
    times = owed[s.TIME]
    windows = Windows.over(owed.with_columns(pl.lit(0).alias(SERIES)), span, cadence(times))
    sizes, complete = (
        pl.Series(window_sums(owed[OWED].to_numpy(), windows.starts)),
        windows.complete,
    )
    earlier = sizes.head(-1)
    full = earlier.filter(complete.head(-1))
    # A short history has no full window to go by, so its fullest serves.
    usual = full.median() if len(full) else earlier.max()
    assert usual is None or isinstance(usual, float)
    return LatestWindow(times.slice(int(windows.starts[-1])), sizes[-1], complete[-1], usual)


def hold_to_usual_size(evidence: Evidence, rows: float, usual_rows: float) -> pl.DataFrame:
    """One mistyped date, or a feed that broke off, must not pass as the latest window."""
    passed = rows >= usual_rows / 2
    reason = f"the window holds {rows:,.0f} of the usual {usual_rows:,.0f} rows; check its dates"
    facts = {"value": rows, "limit": usual_rows / 2, "baseline": usual_rows}
    rule = "window rows >= half the usual"
    return evidence.verdict(rule, "n", passed, None, reason=None if passed else reason, **facts)


def hold_to_age(
    evidence: Evidence, times: pl.Series, span: Span, text: str, zone: str | None, ends_window: bool
) -> pl.DataFrame:
    """`times` are those scored, in `zone` or else UTC. The verdict's numbers are days.

    With `ends_window`, the other rules were judged at the newest of them.
    """
    require_dates(times, "--max-age")
    now = pl.Series([datetime.now(ZoneInfo(zone) if zone else UTC).replace(tzinfo=None)])
    limit = (now - span.back(now, Span(1, "us"))).dt.total_microseconds().item() / DAY
    ages = (now - times).dt.total_microseconds() / DAY
    # A time far in the future is a typo, and would keep the data fresh for years.
    believable = ages >= -limit
    if not believable.any():
        reason = "no row up to now was scored"
        return evidence.verdict(f"age <= {text}", "age", False, limit=limit, reason=reason)
    if ends_window and not believable.all():
        end = str(times.max()).removesuffix(" 00:00:00")
        reason = f"the window ends at {end}, which is in the future; check its dates"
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
