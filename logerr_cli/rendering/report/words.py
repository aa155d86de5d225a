"""What a report says to a reader who has no logerr, in a page or in a workbook."""

import os
import re
import unicodedata

from logerr_cli.rendering.page import percent, spell, spell_time
from logerr_cli.rendering.safety import visible
from logerr_cli.rendering.views import frame, sentences
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.results import ModelScore, Report, ScoreResult, Trend, Versus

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
    "7d": "the last known actual of the same weekday",
    "24h": "the last known actual of the same hour",
    "1": "the last known actual",
}
_UNITS = {
    "s": "second",
    "min": "minute",
    "h": "hour",
    "d": "day",
    "w": "week",
    "mo": "month",
    "q": "quarter",
    "y": "year",
}
_ISOLATE, _END_OF_ISOLATE = "\u2068", "\u2069"


def verdict(report: Report) -> tuple[str, list[str]]:
    """One sentence, and a few that back it."""
    best, metric = report.models[0], report.metric
    if best.overall[metric.name] is None:
        why = "the actuals add up to nothing" if metric.name == "wape" else "no row has any weight"
        return f"There is no {metric.label}, as {why}.", []
    more = [_on_yardstick(report, best), _on_rival(report), _on_coverage(report, best)]
    if best.overall["msle"]:
        side = sentences.side_of_error(best.overall, metric)
        more += [f"{side[0].upper()}{side[1:]}.", _on_groups(report, best)]
    return _lead(report, best), [text for text in more if text]


def _lead(report: Report, best: ModelScore) -> str:
    bias, count, name = best.overall["volume_bias"], len(report.models), quoted(report, best.model)
    lean = sentences.lean(bias) + ("" if bias is None else " in total")
    if count == 1:
        return f"The forecast {lean}." if best.overall["msle"] else "Every forecast is exact."
    if report.comparison is None:
        return f"{name} has the lowest {report.metric.label} on its own rows, and {lean}."
    is_tie = _nearest_rival(report)[1].difference == 0
    return f"{name} {'ties for' if is_tie else 'is'} the best of {count} models, and {lean}."


def _on_yardstick(report: Report, best: ModelScore) -> str:
    models = report.yardstick.models if report.yardstick is not None else []
    versus = next((model.versus for model in models if model.model == best.model), None)
    if versus is None:
        if not (wape := best.overall["wape"]):
            return ""
        return (
            f"It misses {percent(wape)} of the volume, where forecasting nothing would miss 100%."
        )
    lag = versus.reference.removeprefix("naive ")
    repeats = _NAIVE.get(lag) or f"the actual of {_span(lag, 'step')} earlier"
    naive = f"the naive forecast, which just repeats {repeats}"
    if versus.change is None:
        return f"It loses to {naive}, and makes no error here."
    if versus.change == 0:
        return f"It ties with {naive}."
    side = "lower" if versus.change < 0 else "higher"
    size = f"its {report.metric.label} is {spell(abs(versus.change), 'share')} {side}"
    if versus.verdict == "too close to call":
        return f"It is about as good as {naive}: {size}."
    doubt = ", which may be chance" if versus.verdict.endswith("here") else ""
    return f"It {'beats' if versus.change < 0 else 'loses to'} {naive}: {size}{doubt}."


def _nearest_rival(report: Report) -> tuple[str, Versus]:
    """Models are tested against the reference only. If that is the best, the second is named."""
    assert report.comparison is not None
    first, second = report.comparison.models[:2]
    if first.versus:
        return first.versus.reference, first.versus
    assert second.versus
    return second.model, second.versus


def _on_rival(report: Report) -> str:
    if report.comparison is None:
        return "The models could not be compared on the same rows." * (len(report.models) > 1)
    rival, versus = _nearest_rival(report)
    if versus.difference == 0:
        return f"{quoted(report, rival)} scores the same."
    if versus.verdict in ("better", "worse"):
        strength = "is more than chance"
    else:
        strength = "may be chance" if versus.verdict.endswith("here") else "is too small to call"
    return f"Its lead over {quoted(report, rival)} {strength}."


def _on_coverage(report: Report, best: ModelScore) -> str:
    own, most = best.rows.scored, max(model.rows.scored for model in report.models)
    if own == most:
        return ""
    return f"It made only {counted(own, 'scored forecast')}, where another model made {most:,}."


def _on_groups(report: Report, best: ModelScore) -> str:
    """The worst group of the first key."""
    if not report.groupings:
        return ""
    first, metric = report.groupings[0], report.metric
    groups = first.keys.hstack(first.figures[best.model])
    sentence = sentences.on_groups(groups, first.by, metric)
    if (place := groups[metric.share].arg_max()) is None:
        return sentence
    name = sentences.name_of(groups.row(place, named=True), first.by)
    if sentence.startswith(f"{name} carries"):
        return quoted(report, name) + sentence.removeprefix(name)
    return sentence


def cautions(report: Report) -> list[str]:
    """The warnings, less the sentences that only a user of the command line can act on."""
    found = []
    for note in (note for note in report.notes if note.code in frame.WARNINGS):
        message = named(report, plain(report, note.message))
        parts = re.split(r"(?<=\.) (?=[A-Z`-])|; (?=--)", message)
        if kept := [part for part in parts if not re.search(r"(^| )--\w|`logerr", part)]:
            found.append(" ".join(kept).rstrip(".") + ".")
    return found


def plain(report: Report, text: str) -> str:
    """Without the folders of the machine that it was made on."""
    for folder in report.folders:
        text = re.sub(rf"(?<![\w/\\.]){re.escape(folder)}[/\\]", "", text)
        if os.path.isabs(folder):
            text = text.replace(folder, os.path.basename(folder))
    return visible(text)


def named(report: Report, text: str) -> str:
    """A model or group may be named by its file's path. What all paths share tells none apart."""
    return visible(text.replace(report.common_folder, "") if report.common_folder else text)


def quoted(report: Report, name: str) -> str:
    """A name in a sentence. One that reads right to left must not draw the punctuation in."""
    name = named(report, name)
    if any(unicodedata.bidirectional(character) in ("R", "AL") for character in name):
        name = f"{_ISOLATE}{name}{_END_OF_ISOLATE}"
    return f"“{name}”"


def subject(report: Report) -> str:
    """What was scored."""
    best, parts = report.models[0], [report.source]
    if report.periods is not None:
        ends = dict.fromkeys([report.periods["time"][0], report.periods["last"][-1]])
        parts.append(" to ".join(map(spell_time, ends)) + " UTC" * report.is_utc)
    parts.append(f"{counted(best.rows.scored, 'forecast')} scored")
    scope = [text for text in frame.how_scored(report) if not text.startswith("models from")]
    return plain(report, " · ".join([*parts, *scope]))


def on_trend(trend: Trend, metric_label: str) -> str:
    if trend.along == "cutoff":
        text = f"{metric_label} of each round of forecasts, over all its horizons, by its date."
        if trend.unfinished:
            rounds = counted(trend.unfinished, "later round")
            text += f" Left out: {rounds} whose far horizons have no actuals yet."
        return text
    if trend.window == "1":
        text = f"{metric_label} of each {trend.step}."
    else:
        text = f"{metric_label} over windows of {_span(trend.window, trend.step)}."
    if not all(windows["complete"].any() for windows in trend.windows.values()):
        text += " Where there is less data than that, a point covers all that came before it."
    if trend.mixes_horizons:
        text += " The mix of horizons changes along it, so a rise may only mean a longer horizon."
    return text


def on_history(report: Report) -> str:
    text = "All scored actuals and forecasts, added up"
    text += ", each times its weight." if report.settings["weight"] else "."
    if report.has_reforecasts:
        text += " Each date has its latest forecast."
    if any(note.code == "unequal_rows" for note in report.notes):
        text += " A model that forecast fewer of the rows has a lower line for that reason alone."
    return text


def _span(text: str, step: str) -> str:
    """`28d` in words. A bare number counts steps."""
    found = re.fullmatch(r"(\d+) ?([a-z]*)", text.strip().lower())
    return counted(int(found[1]), _UNITS.get(found[2], step)) if found else text


def settings_of(result: ScoreResult) -> list[tuple[str, str]]:
    used = (
        (name, value)
        for name, value in result.settings.items()
        if value not in (None, []) and value is not False
    )
    return [
        (name, listed(value, 50) if isinstance(value, list) else str(value)) for name, value in used
    ]
