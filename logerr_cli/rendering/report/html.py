"""The report as one HTML file, with nothing to fetch."""

import json
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

from logerr_cli.rendering.page import Column, figure, spell
from logerr_cli.rendering.report import words
from logerr_cli.rendering.report.data import page_data
from logerr_cli.rendering.report.library import chart_library
from logerr_cli.rendering.views import compare, frame
from logerr_cli.rendering.views.columns import columns_of, header_of
from logerr_cli.spec.errors import missing_extra
from logerr_cli.spec.results import CompareResult, Report, Versus
from logerr_cli.spec.version import __version__

_SCRIPTS = ("basics", "charts", "trend", "groups", "start")


@cache
def start_bundling() -> Future[str]:
    """Gets the chart library ready while the rows are scored."""
    if not all(map(find_spec, ("jinja2", "vl_convert"))):
        raise missing_extra("The report", "report")
    return ThreadPoolExecutor(1).submit(chart_library)


def to_page(report: Report) -> str:
    bundle = start_bundling()
    import jinja2

    def source(name: str) -> str:
        return files(__package__).joinpath(name).read_text("utf-8")

    best, metric, (lead, backing) = report.models[0], report.metric, words.verdict(report)
    tiles = dict.fromkeys([metric.name, "rmsle", "msle", "wape", "volume_bias"])
    data = json.dumps(page_data(report), separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["plain"] = partial(words.plain, report)
    environment.filters["named"] = partial(words.named, report)
    return environment.from_string(source("page.html")).render(
        subject=words.subject(report),
        lead=lead,
        backing=backing,
        cautions=words.cautions(report),
        tiles=[(header_of(n), figure(n, best.overall[n]), words.GLOSSARY[n]) for n in tiles],
        sides=_sides(report),
        models=_models(report) if len(report.models) > 1 else None,
        is_compared=report.comparison is not None,
        meanings={header_of(name): text for name, text in words.GLOSSARY.items()},
        metric=metric.label,
        trend=report.trend and words.on_trend(report.trend, metric.label),
        has_causes=any(grouping.causes for grouping in report.groupings),
        has_horizons=report.horizons is not None,
        history=None if report.periods is None else words.on_history(report),
        has_groups=bool(report.groupings),
        accounts=[
            *frame.row_counts(report),
            *([compare.method(report.comparison)] if report.comparison is not None else []),
        ],
        notes=[note.message for note in report.notes],
        settings=words.settings_of(report),
        version=__version__,
        data=data.replace("<", "\\u003c"),  # so that no label can end the script
        style=source("page.css"),
        script="\n".join(source(f"script/{name}.js") for name in _SCRIPTS),
        library=bundle.result(),
    )


def _sides(report: Report) -> list[dict[str, Any]]:
    figures, near = report.models[0].overall, report.settings["near_zero"]
    kinds = {"under": "Too low", "over": "Too high", "near_zero": f"Actuals up to {near:g}"}
    return [
        {
            "kind": kind,
            "name": name,
            "shares": [
                (share or 0, spell(share, "share"))
                for share in (figures[f"{kind}_share"], figures[f"{kind}_error_share"])
            ],
        }
        for kind, name in kinds.items()
    ]


def _models(report: Report) -> list[Column]:
    rows = [model.overall for model in report.models]
    spares = dict.fromkeys(
        [report.metric.name, "rmsle", "wape", "volume_bias", "under_share", "near_zero_share", "n"],
        0,
    )
    columns = [
        Column("Model", [model.model for model in report.models], "label"),
        *columns_of(report, rows, spares),
    ]
    if report.yardstick is not None:
        columns.insert(2, _against(report, report.yardstick, "naive"))
    if report.comparison is not None:
        reference = report.comparison.settings["reference"]
        columns.insert(2, _against(report, report.comparison, words.quoted(report, reference)))
    return columns


def _against(report: Report, compared: CompareResult, reference: str) -> Column:
    versus = {model.model: model.versus for model in compared.models}
    own = [versus.get(model.model) for model in report.models]
    cells = [_brief(each) if each else "" for each in own]
    return Column(f"Against {reference}", cells, tones=list(map(compare.tone_of, own)))


def _brief(versus: Versus) -> str:
    if versus.verdict == "too close to call":
        return f"too close ({spell(versus.change, 'change')})"
    size = "" if versus.change is None else f"{spell(abs(versus.change), 'share')} "
    return size + versus.verdict.replace(" here", "?")
