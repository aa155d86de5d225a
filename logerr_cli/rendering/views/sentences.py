"""The answers in words, which terminals, pages and workbooks share."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from logerr_cli.rendering.page import figure, label, percent, spell
from logerr_cli.spec.errors import counted
from logerr_cli.spec.figures import Metric
from logerr_cli.spec.results import ModelScore, Versus
from logerr_cli.spec.rows import key

Row = Mapping[str, Any]


def name_of(group: Row, by: Sequence[str]) -> str:
    """A number or a blank says nothing without its column."""
    labels = {name: group[key(name)] for name in by}
    return ", ".join(
        text if text and any(map(str.isalpha, text)) else f"{name.lstrip(':')} {label(text)}"
        for name, text in labels.items()
    )


def lean(bias: float | None) -> str:
    if bias is None:
        return "has no volume to be measured against"
    if abs(bias) < 0.0005:
        return "is on target"
    return f"runs {spell(abs(bias), 'share')} {'high' if bias > 0 else 'low'}"


def side_of_error(figures: Row, metric: Metric) -> str:
    missed = figures["under_units"] + figures["over_units"]
    under = figures["under_error_share"] if metric.is_squared else figures["under_units"] / missed
    if 0.45 <= under <= 0.55:
        return f"under- and over-forecasts share {what_is_missed(metric)} evenly"
    side, share = ("under", under) if under > 0.5 else ("over", 1 - under)
    return f"{side}-forecasts cause {percent(share)} of {what_is_missed(metric)}"


def what_is_missed(metric: Metric) -> str:
    return "the error" if metric.is_squared else "the miss"


def on_model(figures: Row, metric: Metric, whose: str = "The") -> str:
    if not figures["msle"]:
        return "Every forecast is exact." if figures["msle"] == 0 else "No row has any weight."
    return f"{whose} total {lean(figures['volume_bias'])}, and {side_of_error(figures, metric)}."


def on_best(models: Sequence[ModelScore], metric: Metric) -> str:
    """`models` are ranked."""
    best, second = (model.overall[metric.name] for model in models[:2])
    name, value = models[0].model, f"{metric.label} {figure(metric.name, best)}"
    if best is None:
        return f"No model has a {metric.label}, as there is no volume."
    if second == best:
        return f"{name} and {models[1].model} tie, at {value}."
    rival = f" against {figure(metric.name, second)} for {models[1].model}" if second else ""
    bias = lean(models[0].overall["volume_bias"])
    return f"{name} scores best, with {value}{rival}. Its total {bias}."


def on_groups(groups: pl.DataFrame | None, by: Sequence[str], metric: Metric) -> str:
    if groups is None or (place := groups[metric.share].arg_max()) is None:
        return ""
    if (scored := int((groups["n"] > 0).sum())) < 2:
        return ""
    group = groups.row(place, named=True)
    share, bias = group[metric.share], group["volume_bias"]
    fact = f"{percent(share)} of {what_is_missed(metric)}"
    if share < 0.05:
        return f"None of the {counted(scored, 'group')} carries more than {fact.lstrip('<')}."
    return f"{name_of(group, by)} carries {fact}{'' if bias is None else f' and {lean(bias)}'}."


def p_value(versus: Versus) -> str:
    p = versus.p_value
    return spell(None, "score") if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def on_versus(model: ModelScore, metric: Metric) -> str:
    versus = model.versus
    assert versus
    pair = f"{model.model} is {versus.verdict} than {versus.reference}"
    if versus.verdict.endswith(" here"):
        side = versus.verdict.removesuffix(" here")
        pair = f"{model.model} is {side} than {versus.reference} here, which may be chance"
    elif versus.verdict == "too close to call":
        pair = f"{model.model} against {versus.reference} is too close to call"
    test = f"p={p_value(versus)}".replace("=<", "<")
    own, theirs = (
        figure(metric.name, v) for v in (model.overall[metric.name], versus.reference_value)
    )
    test = "too little data to test" if versus.p_value is None else test
    return f"{pair}: {metric.label} {own} against {theirs} ({test})."
