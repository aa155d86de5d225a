"""The verdicts of a gate, for someone who reads a CI log in a hurry."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from logerr_cli.rendering.page import (
    NONE,
    Block,
    Column,
    Table,
    Text,
    Tone,
    label,
    spell,
    spell_time,
)
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.figures import FIGURES
from logerr_cli.spec.results import GateResult
from logerr_cli.spec.rows import key

MOST_FAILURES = 20
Verdict = dict[str, Any]


def outcome(result: GateResult, most: int = MOST_FAILURES) -> Iterator[Block]:
    """One line that says whether the gate passed, each failure, and the passes in brief."""
    verdicts = result.verdicts
    failures, passes = verdicts.filter(~pl.col("passed")), verdicts.filter("passed")
    checks = counted(verdicts.height, "check")
    if result.passed:
        yield Text(f"PASSED: {checks}.", "good")
    else:
        yield Text(f"FAILED: {failures.height:,} of {checks}.", "bad")
    yield from _scope(verdicts)
    shown = failures.head(most).to_dicts()
    rows = [_cells(verdict, _judged(verdict, result.by)) for verdict in shown]
    overall = passes.filter(~pl.col("is_group"))
    rows += [_cells(v, _judged(v, result.by)) for v in overall.head(most).iter_rows(named=True)]
    groups = passes.filter("is_group").group_by("model", "rule", "figure", maintain_order=True)
    for passed in groups.len().head(most).iter_rows(named=True):
        rows.append(
            ["pass", passed["model"], _rule(passed), counted(passed["len"], "group"), "", ""]
        )
    outcomes, models, rules, judged, values, limits = zip(*rows, strict=True) if rows else [()] * 6
    tones: list[Tone] = ["good" if word == "pass" else "bad" for word in outcomes]
    is_one_model = verdicts["model"].n_unique() == 1 and len(result.models) == 1
    yield Table(
        [
            Column("", outcomes, tones=tones),
            *([] if is_one_model else [Column("Model", models, "prose")]),
            Column("Rule", rules, "prose"),
            Column("Judged", judged, "prose"),
            Column("Value", values),
            Column("Limit", limits),
        ]
    )
    if hidden := failures.height - len(shown):
        yield Text(f"{hidden:,} more failed: see them with --format csv.", "quiet")
    reasons = {f"{_rule(v)}: {v['reason']}.": None for v in shown if v["reason"]}
    yield from (Text(reason) for reason in reasons)


def _scope(verdicts: pl.DataFrame) -> Iterator[Block]:
    windows = verdicts.drop_nulls("window_start")
    facts = []
    if windows.height:
        start, end = windows["window_start"].min(), windows["window_end"].max()
        steps = "steps " if isinstance(start, int) else ""
        facts.append(f"on {steps}{spell_time(start)} to {spell_time(end)}")
    if against := verdicts["against"].drop_nulls().unique(maintain_order=True).to_list():
        whole = "on all rows " if 0 < windows.height < verdicts.height else ""
        facts.append(f"{whole}against {listed(against)}")
    if facts:
        yield Text(f"Judged {', '.join(facts)}.")


def _cells(verdict: Verdict, judged: str) -> list[str]:
    result = "pass" if verdict["passed"] else "FAIL"
    return [result, verdict["model"], _rule(verdict), judged, *_numbers(verdict)]


def _judged(verdict: Verdict, by: list[str]) -> str:
    if verdict["is_group"]:
        return ", ".join(label(verdict[key(name)]) for name in by)
    return counted(verdict["n"], "row")


def _rule(verdict: Verdict) -> str:
    """The rule's name, with a limit in percent where the figure is shown in percent."""
    words = verdict["rule"].split(" ")
    is_percentage = verdict["figure"] in FIGURES and FIGURES[verdict["figure"]].is_percentage
    if is_percentage and verdict["figure"] in words:
        place = words.index(verdict["figure"]) + 2
        if not words[place].isalpha():  # `baseline` or `reference`
            words[place] = f"{float(words[place]) * 100:.10g}%"
    return " ".join(words)


def _numbers(verdict: Verdict) -> tuple[str, str]:
    """The value and the limit, rounded, but never so far that a failure's two look the same."""
    value, limit, name = verdict["value"], verdict["limit"], verdict["figure"]
    if name == "age":
        return (NONE if value is None else f"{value:,.1f} days"), f"{limit:,.1f} days"
    unit = FIGURES[name].unit
    shown = spell(value, unit), spell(limit, unit)
    if verdict["passed"] or value is None or limit is None or value == limit:
        return shown
    scale, sign = (100, "%") if FIGURES[name].is_percentage else (1, "")
    for digits in range(5, 18):
        if shown[0] != shown[1]:
            break
        shown = f"{value * scale:,.{digits}g}{sign}", f"{limit * scale:,.{digits}g}{sign}"
    return shown


def group_of(verdict: Verdict, by: list[str]) -> str:
    if not verdict["is_group"]:
        return "overall"
    return ", ".join(f"{name}={label(verdict[key(name)])}" for name in by)


def failure(verdict: Verdict) -> str:
    """Why a rule failed and what it judged, in a sentence."""
    value, limit = _numbers(verdict)
    found = "there is no value" if verdict["value"] is None else f"the value is {value}"
    why = verdict["reason"] or f"{found}, and the limit is {limit}"
    judged = counted(verdict["n"], "row")
    if verdict["window_start"] is not None:
        judged += f", {spell_time(verdict['window_start'])} to {spell_time(verdict['window_end'])}"
    if verdict["against"]:
        judged += f", against {verdict['against']}"
    return f"{_rule(verdict)} fails: {why} ({judged})"
