"""`check`: the verdicts, failures first."""

from collections.abc import Iterator
from typing import Any

from logerr_cli.batches.schema import key
from logerr_cli.errors import counted
from logerr_cli.rendering.page import NONE, Block, Table, Text, label, spell
from logerr_cli.rendering.views import score
from logerr_cli.rendering.views.rolling import window_words
from logerr_cli.results import CheckResult


def apart(value: float | None, limit: float | None) -> tuple[str, str]:
    """Both numbers, with as many digits as it takes to see that they differ."""
    if value is None or limit is None:
        return NONE if value is None else f"{value:.4g}", NONE if limit is None else f"{limit:.4g}"
    least = max(4, *(len(f"{abs(number):.0f}") for number in (value, limit)))
    for digits in range(min(least, 17), 18):
        shown = f"{value:,.{digits}g}", f"{limit:,.{digits}g}"
        if value == limit or shown[0] != shown[1]:
            break
    return shown


def group_of(verdict: dict[str, Any], by: list[str]) -> str:
    if not verdict["is_group"]:
        return "overall"
    return ", ".join(f"{name}={label(verdict[key(name)])}" for name in by)


def failure(verdict: dict[str, Any]) -> str:
    """Why a rule failed, in a sentence."""
    if verdict["limit"] is None and verdict["value"] is None:
        return f"{verdict['rule']} fails: the baseline has this model, and these forecasts do not"
    value, limit = apart(verdict["value"], verdict["limit"])
    found = "there is no value" if verdict["value"] is None else f"the value is {value}"
    return f"{verdict['rule']} fails: {found}, and the limit is {limit}"


def view(result: CheckResult, most: int = 20) -> Iterator[Block]:
    yield from score.heading(result)
    if result.settings["window"]:
        words = window_words(result.settings)
        yield Text(f"Rules judge the latest window of {words}; coverage and baseline, all rows.")
    verdicts = result.verdicts
    models = verdicts["model"].n_unique() > 1
    groups, based = verdicts["is_group"].any(), verdicts["baseline"].count() > 0
    rows = []
    for verdict in verdicts.head(most).iter_rows(named=True):
        value, was = verdict["value"], verdict["baseline"]
        against = verdict["limit"] if was is None else was
        change = value / against - 1 if value is not None and against else None
        group = ", ".join(label(verdict[key(name)]) for name in result.by)
        rows.append(
            [
                "pass" if verdict["passed"] else "FAIL",
                verdict["rule"],
                *[verdict["model"]] * models,
                *[group if verdict["is_group"] else "overall"] * groups,
                *apart(value, verdict["limit"]),
                *["" if was is None else apart(value, was)[1]] * based,
                spell(change, "change"),
            ]
        )
    labels = ["Result", "Rule", *["Model"] * models, *["Group"] * groups]
    headers = [*labels, "Value", "Limit", *["Baseline"] * based, "Change"]
    yield Table(headers, rows, len(labels), ["good" if row[0] == "pass" else "bad" for row in rows])
    failed = verdicts.height - int(verdicts["passed"].sum())
    if (hidden := verdicts.height - len(rows)) > 0:
        bad = max(0, failed - len(rows))
        yield Text(f"{hidden:,} more ({bad:,} failed): see them with --format csv.", "quiet")
    yield from score.asymmetry(result.models)
    yield from score.closing(result)
    checks = counted(verdicts.height, "check")
    outcome = f"FAILED: {failed:,} of {checks}." if failed else f"Passed: {checks}."
    yield Text(outcome, "bad" if failed else "good", apart=True)
