"""`compare`: a leaderboard, the groups that moved, and a verdict."""

from collections.abc import Iterator

import polars as pl

from logerr_cli.rendering.page import (
    NONE,
    Block,
    Heading,
    Table,
    Text,
    Tone,
    figure,
    header,
    label,
    spell,
)
from logerr_cli.rendering.views import score
from logerr_cli.rendering.views.verdicts import outcome
from logerr_cli.spec.errors import listed
from logerr_cli.spec.results import CompareResult, ModelScore, Versus
from logerr_cli.spec.rows import key

_TONES: dict[str, Tone] = {
    "better": "good",
    "better here": "good",
    "too close to call": "strong",
    "worse here": "bad",
    "worse": "bad",
}


def view(result: CompareResult) -> Iterator[Block]:
    if result.is_gate:
        yield from outcome(result)
    yield from score.heading(result)
    yield from leaderboard(result)
    for model in result.models:
        yield from movers(result, model)
    yield from score.closing(result)
    yield from verdicts(result)


def _p(versus: Versus) -> str:
    p = versus.p_value
    return NONE if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def leaderboard(result: CompareResult) -> Iterator[Block]:
    rows, shares = [], []
    uneven = len({model.rows.scored for model in result.models}) > 1
    names = ("n", "under_share", "over_share", "under_error_share", "near_zero_share")
    for model in result.models:
        cells, versus = ["reference", "", "", ""], model.versus
        if versus:
            ends = [spell(end, "signed") for end in versus.interval or ()]
            gap = spell(versus.msle_difference, "signed")
            cells = [
                spell(versus.rmsle_change, "change"),
                gap,
                " to ".join(ends) or NONE,
                _p(versus),
            ]
        theirs = [spell(versus.reference_rmsle, "score") if versus else ""] * uneven
        rows.append([model.model, figure("rmsle", model.overall["rmsle"]), *theirs, *cells])
        won = [spell(versus.win_rate, "share") if versus else ""] if result.by else []
        shares.append([model.model, *(figure(name, model.overall[name]) for name in names), *won])
    headers = [
        "Model",
        "RMSLE",
        *["Reference on\nthose rows"] * uneven,
        "Change in\nRMSLE",
        "MSLE\ndifference",
        "95%\ninterval",
        "p",
    ]
    tones = [_TONES[m.versus.verdict] if m.versus else "plain" for m in result.models]
    yield Table(headers, rows, 1, tones)
    yield Table(["Model", *map(header, names), *["Groups\nwon"] * bool(result.by)], shares, 1)
    tests = {f"{v.method} ({v.units:,})": 0 for m in result.models if (v := m.versus)}
    adjusted = "; p is Holm-adjusted" if len(result.models) > 2 else ""
    yield Text(f"Test: {listed(tests)}{adjusted}.", "quiet")


def movers(result: CompareResult, model: ModelScore) -> Iterator[Block]:
    if model.groups is None or not model.versus:
        return
    top, effect = result.settings.get("top"), pl.col("msle_contribution")
    most = top or model.groups.height if top is not None else 3
    ranked = model.groups.sort(effect, maintain_order=True)
    moved = pl.concat(
        [ranked.filter(effect < 0).head(most), ranked.filter(effect > 0).tail(most).reverse()]
    )
    if not moved.height:
        return
    yield Heading(f"Where {model.model} gains and loses most")
    rows = [
        [
            "gain" if row["msle_contribution"] < 0 else "loss",
            *(label(row[key(name)]) for name in result.by),
            *(figure("rmsle", row[name]) for name in ("rmsle", "reference_rmsle")),
            spell(row["rmsle_change"], "change"),
            spell(row["msle_contribution"], "signed"),
        ]
        for row in moved.iter_rows(named=True)
    ]
    headers = ["", *result.by, "RMSLE", "Reference\nRMSLE", "Change", "Effect on\nMSLE"]
    yield Table(
        headers, rows, 1 + len(result.by), ["good" if r[0] == "gain" else "bad" for r in rows]
    )


def verdicts(result: CompareResult) -> Iterator[Block]:
    for model in result.models:
        if versus := model.versus:
            pair = f"{model.model} is {versus.verdict} than {versus.reference}"
            if versus.verdict.endswith(" here"):
                side = versus.verdict.removesuffix(" here")
                pair = f"{model.model} is {side} than {versus.reference} here, which may be chance"
            elif versus.verdict == "too close to call":
                pair = f"{model.model} against {versus.reference} is too close to call"
            test = (
                "too little data to test"
                if versus.p_value is None
                else f"p={_p(versus)}".replace("=<", "<")
            )
            own, theirs = (
                spell(v, "score") for v in (model.overall["rmsle"], versus.reference_rmsle)
            )
            yield Text(
                f"{pair}: RMSLE {own} against {theirs} ({test}).",
                _TONES[versus.verdict],
                apart=True,
            )
