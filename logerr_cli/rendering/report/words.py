"""What a report says to a reader who has no logerr, in a page or in a workbook."""

import os
import re

from logerr_cli.rendering.page import percent, spell, spell_time
from logerr_cli.rendering.views import frame, sentences
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.results import ModelScore, Report, ScoreResult, Trend

GLOSSARY = {
    "rmsle": "The typical miss as a ratio, so small and large items count alike. 0 is perfect.",
    "msle": "The square of RMSLE. Each group's part in it adds up to the whole.",
    "wape": "All misses added up, as a share of the actual volume.",
    "mae": "The mean miss, in units.",
    "volume_bias": "How far the forecast total is above (+) or below (-) the actual total.",
    "under_share": "The share of forecasts that were too low.",
    "over_share": "The share of forecasts that were too high.",
    "under_error_share": "The share of MSLE that comes from forecasts that were too low.",
    "near_zero_share": "The share of actuals so small that RMSLE says little about them.",
    "error_share": "A group's share of MSLE.",
    "miss_share": "A group's share of all units missed.",
}
_NAIVE = {
    "7d": "the actual of a week earlier",
    "24h": "the actual of a day earlier",
    "1": "the last actual",
}


def verdict(report: Report) -> tuple[str, list[str]]:
    """One sentence, and a few that back it."""
    best, metric = report.models[0], report.metric
    bias = sentences.lean(best.overall["volume_bias"])
    lead = f"The forecast {bias} in total."
    if len(report.models) > 1:
        lead = f"{best.model} is the best of {len(report.models)} models, and {bias} in total."
    more = [*_on_yardstick(report, best), *_on_rival(report, best)]
    if best.overall["msle"]:
        side = sentences.side_of_error(best.overall, metric)
        more.append(f"{side[0].upper()}{side[1:]}.")
    if report.groupings and report.groupings[0].keys.height:
        first = report.groupings[0]
        groups = first.keys.hstack(first.figures[best.model])
        more.append(sentences.on_groups(groups, first.by, metric))
    return lead, [text for text in more if text]


def _on_yardstick(report: Report, best: ModelScore) -> list[str]:
    models = report.yardstick.models if report.yardstick is not None else []
    versus = next((model.versus for model in models if model.model == best.model), None)
    if versus is None:
        wape = best.overall["wape"]
        return (
            [f"It misses {percent(wape)} of the volume, where forecasting nothing would miss 100%."]
            if wape
            else []
        )
    lag = versus.reference.removeprefix("naive ")
    repeats = _NAIVE.get(lag, f"the actual of {lag}{' steps' * lag.isdigit()} earlier")
    naive = f"the naive forecast, which just repeats {repeats}"
    if versus.change is None:
        return [f"It is worse than {naive}, and is exact."]
    size = f"{spell(abs(versus.change), 'share')} {'lower' if versus.change < 0 else 'higher'}"
    if versus.verdict == "too close to call":
        return [f"It is about as good as {naive}: its {report.metric.label} is {size}."]
    verb, doubt = (
        "beats" if versus.change < 0 else "loses to",
        ", which may be chance" * versus.verdict.endswith("here"),
    )
    return [f"It {verb} {naive}: its {report.metric.label} is {size}{doubt}."]


def _on_rival(report: Report, best: ModelScore) -> list[str]:
    if report.comparison is None:
        return ["The models could not be compared on the same rows."] * (len(report.models) > 1)
    first, second = report.comparison.models[:2]
    # One of the two is the reference, unless the user named another.
    versus, rival = (
        (first.versus, first.versus.reference) if first.versus else (second.versus, second.model)
    )
    assert versus
    if versus.verdict in ("better", "worse"):
        return [f"Its lead over {rival} is more than chance."]
    doubt = "may be chance" if versus.verdict.endswith("here") else "is too small to call"
    return [f"Its lead over {rival} {doubt}."]


def cautions(report: Report) -> list[str]:
    """The warnings, less the sentences that only a user of the command line can act on."""
    found = []
    for note in (note for note in report.notes if note.code in frame.WARNINGS):
        parts = re.split(r"(?<=\.) (?=[A-Z`-])|; (?=--)", plain(report, note.message))
        if kept := [part for part in parts if not re.search(r"(^| )--\w|`logerr", part)]:
            found.append(" ".join(kept).rstrip(".") + ".")
    return found


def plain(report: Report, text: str) -> str:
    """Without the folders of the machine that it was made on."""
    for folder in report.folders:
        text = re.sub(rf"(?<![\w/\\.]){re.escape(folder)}[/\\]", "", text)
        if os.path.isabs(folder):
            text = text.replace(folder, os.path.basename(folder))
    return text


def named(report: Report, text: str) -> str:
    """A model or group may be named by its file's path. What all paths share tells none apart."""
    return text.replace(report.common_folder, "") if report.common_folder else text


def subject(report: Report) -> str:
    """What was scored."""
    best, parts = report.models[0], [plain(report, report.source)]
    if report.periods is not None and report.trend and report.trend.along == "time":
        last = max(windows["time"][-1] for windows in report.trend.windows.values())
        parts.append(f"{spell_time(report.periods['time'][0])} to {spell_time(last)}")
    parts.append(f"{counted(best.rows.scored, 'forecast')} scored")
    scope = [text for text in frame.how_scored(report) if not text.startswith("models from")]
    return " · ".join([*parts, *scope])


def on_trend(trend: Trend, metric_label: str) -> str:
    if trend.along == "cutoff":
        text = f"{metric_label} of each round of forecasts, over all its horizons, by its date."
        left = f" The last {counted(trend.unfinished, 'round')} cannot be scored in full yet."
        return text + left * bool(trend.unfinished)
    window = trend.window
    if window.isdigit():
        window = counted(int(window), "row" if trend.along == "row" else "step")
    text = (
        f"{metric_label} of each step."
        if window == "1 step"
        else f"{metric_label} over windows of {window}."
    )
    return (
        text
        + " The mix of horizons changes along it, and far ones score worse." * trend.mixes_horizons
    )


def settings_of(result: ScoreResult) -> list[tuple[str, str]]:
    used = (
        (name, value)
        for name, value in result.settings.items()
        if value not in (None, []) and value is not False
    )
    return [
        (name, listed(value, 50) if isinstance(value, list) else str(value)) for name, value in used
    ]
