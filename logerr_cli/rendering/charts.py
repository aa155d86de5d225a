"""The report's charts, drawn to SVG so that the page needs no script to show them."""

import json
import math
from typing import Any

import altair as alt
import polars as pl
import vl_convert

from logerr_cli.rendering.page import Histogram, Lines
from logerr_cli.rendering.safety import visible
from logerr_cli.spec.results import GRID_BIN

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#333333"]
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 4], [1, 4]]
_MOST_CELLS = 64  # along an axis


def _svg(chart: Any, width: int, height: int) -> str:
    styled = (
        chart.properties(width=width, height=height)
        .configure(font="Helvetica, Arial, sans-serif", background="transparent", aria=False)
        .configure_axis(
            gridColor="#e8e8e8", labelFontSize=11, titleFontSize=12, titleFontWeight="normal"
        )
        .configure_legend(labelFontSize=12, titleFontWeight="normal")
        .configure_view(stroke=None)
    )
    return vl_convert.vegalite_to_svg(styled.to_dict(validate=False), allowed_base_urls=[])


def _chart(records: list[dict[str, Any]]) -> Any:
    return alt.Chart({"values": records})


def _labelled(ticks: dict[float, str]) -> alt.Axis:
    """An axis with these labels at these positions."""
    lookup = f"{json.dumps(list(ticks.values()))}[indexof({json.dumps(list(ticks))}, datum.value)]"
    return alt.Axis(values=list(ticks), labelExpr=lookup, labelOverlap=True)


def forecast_against_actual(grid: pl.DataFrame, offset: float) -> str:
    low, high = (int(end) for end in pl.concat([grid["x"], grid["y"]]).sort()[[0, -1]])
    merged = (high - low) // _MOST_CELLS + 1
    cells = grid.group_by(pl.col("x", "y") // merged).sum().sort("x", "y")
    size = merged * GRID_BIN
    cells = cells.select("rows", pl.col("x", "y") * size).with_columns(
        x2=pl.col("x") + size, y2=pl.col("y") + size
    )
    ends = [low // merged * size, (high // merged + 1) * size]
    powers = range(math.floor(ends[0]), math.ceil(ends[1]) + 1)
    steps = (1, 2, 5) if len(powers) < 4 else (1,)
    values = [0, *(step * 10.0**power for power in powers for step in steps)]
    places = {math.log10(v + offset): f"{v:,g}" for v in values if v + offset > 0}
    ticks = {place: text for place, text in places.items() if ends[0] <= place <= ends[1]}
    scale, axis = alt.Scale(domain=ends, nice=False, zero=False), _labelled(ticks)
    shades = alt.Scale(type="log", scheme="viridis", reverse=True)
    heat = (
        _chart(cells.to_dicts())
        .mark_rect()
        .encode(
            x=alt.X("x:Q", title="Actual", scale=scale, axis=axis),
            y=alt.Y("y:Q", title="Forecast", scale=scale, axis=axis),
            x2="x2:Q",
            y2="y2:Q",
            color=alt.Color("rows:Q", title="Rows", scale=shades),
        )
    )
    diagonal = _chart([{"x": end, "y": end} for end in ends])
    line = diagonal.mark_line(color=PALETTE[1], strokeWidth=1, strokeDash=[4, 3]).encode(
        x="x:Q", y="y:Q"
    )
    return _svg(heat + line, 310, 290)


def log_errors(histogram: Histogram) -> str:
    bars = histogram.bars(30)
    records = [
        {"side": side, "from": start, "to": start + bars.width, "rows": rows}
        for side, own in (("under-forecast", bars.under), ("over-forecast", bars.over))
        for start, rows in own
    ]
    sides = alt.Scale(domain=["under-forecast", "over-forecast"], range=PALETTE[:2])
    chart = (
        _chart(records)
        .mark_rect(stroke="white", strokeWidth=0.5)
        .encode(
            x=alt.X(
                "from:Q",
                title="Log error",
                axis=alt.Axis(tickCount=7),
                scale=alt.Scale(domain=[-bars.reach, bars.reach]),
            ),
            x2="to:Q",
            y=alt.Y("rows:Q", title="Rows"),
            y2=alt.datum(0),
            color=alt.Color("side:N", title=None, scale=sides, legend=alt.Legend(orient="top")),
        )
    )
    return _svg(chart, 370, 262)


def rolling_rmsle(lines: Lines) -> str:
    models = list(map(visible, lines.series))
    records = [
        {"model": model, "time": time, "rmsle": value}
        for model, (times, values) in zip(models, lines.series.values(), strict=True)
        for time, value in zip(times, values, strict=True)
    ]
    legend = (
        alt.Legend(orient="top", symbolType="stroke", symbolSize=500) if len(models) > 1 else None
    )
    chart = (
        _chart(records)
        .mark_line(strokeWidth=2, point=len(records) <= len(models))
        .encode(
            x=alt.X(
                "time:Q",
                title=None,
                scale=alt.Scale(zero=False, nice=False),
                axis=_labelled(dict(lines.ticks)),
            ),
            y=alt.Y("rmsle:Q", title="RMSLE"),
            color=alt.Color(
                "model:N", title=None, scale=alt.Scale(domain=models, range=PALETTE), legend=legend
            ),
            strokeDash=alt.StrokeDash(
                "model:N", title=None, scale=alt.Scale(domain=models, range=_DASHES), legend=legend
            ),
        )
    )
    return _svg(chart, 840, 230)
