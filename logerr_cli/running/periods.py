"""--on :month and its kin: both sides of a join, brought to one calendar period."""

from collections.abc import Iterator, Sequence

import polars as pl

from logerr_cli.planning.routes import APART, LEAD
from logerr_cli.reading.batches import FINDING
from logerr_cli.running.grains import GRAINS, is_finer
from logerr_cli.running.matching import partners
from logerr_cli.running.partitions import Partitions
from logerr_cli.running.sides import FIRST, LAST
from logerr_cli.spec import names
from logerr_cli.spec.errors import listed
from logerr_cli.spec.findings import Finding, remark
from logerr_cli.spec.rows import ACTUAL, FORECAST, MODEL
from logerr_cli.spec.spans import cadence
from logerr_cli.spec.tables import View


def to_periods(rows: pl.LazyFrame, time: str, period: str) -> pl.LazyFrame:
    start = pl.col(time).dt.truncate(names.PERIOD_LENGTHS[period])
    return rows.with_columns(start, pl.col(time).alias(FIRST))


def exact_times(side: Partitions) -> pl.Series:
    """The distinct times of a side's rows; of those added up already, each sum's first and last."""
    return pl.concat(side.distinct(name) for name in (FIRST, LAST) if name in side.schema).unique()


def owed_step(ours: pl.Series, theirs: pl.Series, period: str) -> str | None:
    """The step within a period for which forecasts are owed, if any. The times are distinct."""
    ours = ours.drop_nulls()
    if not ours.dt.truncate(names.PERIOD_LENGTHS[period]).is_duplicated().any():
        return None
    step = cadence(ours)
    if is_finer(step, GRAINS[":week"]):
        return "1h" if period == ":day" else "1d"
    if is_finer(step, GRAINS[":month"]):  # a day's sales do not show which week they are of
        return None if is_finer(cadence(theirs), step) else "1w"
    return "1mo" if step == GRAINS[":month"] else None


def on_split_weeks(view: View, ours: pl.Series, theirs: pl.Series, period: str) -> list[Finding]:
    is_weekly = len(ours) > 2 and cadence(ours) == GRAINS[":week"]
    if not (is_weekly and is_finer(GRAINS[":week"], GRAINS[period])) or cadence(theirs) == cadence(
        ours
    ):
        return []
    message = f"Each week of {view.name} counts wholly in the {period[1:]} of its date, though it "
    return [remark("partial_period", f"{message}may reach into another. --on :week is exact.")]


def blank_short_sums(
    forecasts: pl.DataFrame, truth: pl.DataFrame, keys: list[str], step: str
) -> pl.DataFrame:
    """A period's forecasts are missing if they have no row for a step in which something sold."""
    time = pl.col(FIRST).dt.truncate(step)
    identity = [*keys, *(n for n in forecasts.columns if n.startswith(APART) or n == MODEL)]
    has_sold = pl.any_horizontal(pl.col(f"^{ACTUAL}:.*$").fill_nan(None) != 0)
    sold = truth.filter(has_sold).select(*keys, time).unique()
    owed = forecasts[identity].unique().join(sold, keys, nulls_equal=True)
    given = forecasts.select(*identity, time)
    short = owed.join(given, [*identity, FIRST], "anti", nulls_equal=True)[identity].unique()
    if short.is_empty():
        return forecasts
    is_whole = partners(forecasts[identity], short).is_null()
    return forecasts.with_columns(pl.when(is_whole).then(pl.col(f"^{FORECAST}:.*$")))


def leads_within_periods(forecasts: Partitions) -> list[str]:
    """Horizons that only count the days of one forecast, so that sums go across them."""
    leads = [name for name in forecasts.schema if name.startswith(LEAD)]
    rows = forecasts.scan().filter(pl.col(FINDING).is_null())
    return [
        lead
        for lead in leads
        if not rows.select(FIRST, lead).unique().collect()[FIRST].is_duplicated().any()
    ]


def on_partial_periods(
    view: View, side: Partitions, period: str, forecast: pl.Series, ignored: Sequence[str]
) -> Iterator[Finding]:
    """Names the periods, among those `forecast`, within which a side's finer steps begin or end.

    Each model and cutoff has a beginning and an end of its own.
    """
    runs = [n for n in side.schema if (n.startswith(APART) or n == MODEL) and n not in ignored]
    edges = pl.col(FIRST, *([LAST] if LAST in side.schema else []))
    rows = side.scan().select(*runs, edges).unique()
    rows = rows.with_columns(edges.dt.truncate("1h" if period == ":day" else "1d"))
    seen = rows.unpivot(index=runs).drop_nulls("value").unique().collect()
    if seen["value"].n_unique() < 2 or not is_finer(step := cadence(seen["value"]), GRAINS[period]):
        return
    time = pl.col("value").dt.truncate("1mo") if step.unit == "mo" else pl.col("value")
    extents = seen.group_by(runs or pl.lit(0)).agg(first=time.min(), last=time.max())
    length, found = names.PERIOD_LENGTHS[period], []
    for column, words, direction in (("first", "from", -1), ("last", "up to", 1)):
        times = extents[column].unique().sort()
        starts, beyond = (
            times.dt.truncate(length),
            times.dt.offset_by(f"{direction * step.size}{step.unit}"),
        )
        cut = times.filter(
            (beyond.dt.truncate(length) == starts) & starts.is_in(forecast.implode())
        )
        for name, edge in zip(cut.dt.to_string(names.PERIOD_FORMATS[period]), cut, strict=True):
            found.append(f"{name} only {words} {str(edge).removesuffix(' 00:00:00')}")
    if found:
        message = f"{view.name} covers {listed(found, 4)}, so such a sum may be short."
        yield remark("partial_period", f"{message} --where on the dates can leave it out.")
