"""`explain`: the metric, taught on one miss."""

from collections.abc import Iterator

from logerr_cli.rendering.page import Block, Column, Heading, Table, Text, spell
from logerr_cli.spec.results import Explanation


def _cost(value: float) -> str:
    return f"{value:.6f}" if value >= 1e-4 or not value else f"{value:.3e}"


def view(miss: Explanation) -> Iterator[Block]:
    a, f, c, cost = miss.actual, miss.forecast, miss.offset, miss.squared_log_error
    side, other = ("under", "over") if f < a else ("over", "under")
    size = f"{abs(f - a):.12g} {side}" if cost else "exact"
    yield Heading(f"Actual {a:.12g}, forecast {f:.12g}: {size}")
    yield Text(f"Cost = (ln({f:.12g} + {c:g}) - ln({a:.12g} + {c:g}))² = {_cost(cost)}")
    if not cost:
        return
    mirror, bare = miss.mirror_squared_log_error, miss.without_offset
    rows = [["This miss", f"{f:.12g}", _cost(cost)]]
    if mirror is not None:
        rows.append([f"The same miss {other}", f"{miss.mirror_forecast:.12g}", _cost(mirror)])
    if bare is not None:
        rows.append(["Without the offset", f"{f:.12g}", _cost(bare)])
    cases, forecasts, costs = zip(*rows, strict=True)
    yield Table([Column("", cases, "label"), Column("Forecast", forecasts), Column("Cost", costs)])
    rmsle, ratio = spell(miss.rmsle, "score"), spell(miss.ratio_error, "share")
    yield Text(f"If every row missed like this, RMSLE would be {rmsle}, a ratio error of {ratio}.")
    if mirror:
        times = max(cost / mirror, mirror / cost)
        yield Text(
            f"Under-forecasting by this much costs {times:,.2f} times as much as over-forecasting."
        )
    else:
        yield Text(
            f"The same miss the other way has no cost to compare: {2 * a - f:.12g} is out of range."
        )
    if bare:
        yield Text(f"The +{c:g} offset took off {1 - cost / bare:.1%} of the cost.")
    else:
        yield Text("Without the offset a zero has no logarithm, so here the offset sets the cost.")
