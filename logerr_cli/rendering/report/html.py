"""The report as one HTML file, with nothing to fetch."""

import json
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from subprocess import DEVNULL
from typing import Any

from logerr_cli.rendering.page import Column, figure, spell
from logerr_cli.rendering.report import words
from logerr_cli.rendering.report.data import page_data
from logerr_cli.rendering.safety import visible
from logerr_cli.rendering.views import compare, frame
from logerr_cli.rendering.views.columns import columns_of, header_of
from logerr_cli.spec.errors import missing_extra
from logerr_cli.spec.results import Report, Versus
from logerr_cli.spec.version import __version__

_BUNDLE = "import sys, vl_convert as v; sys.stdout.buffer.write(v.javascript_bundle().encode())"


@cache
def start_bundling() -> Future[bytes]:
    """Putting the chart library into one script takes over a second, and holds Python's lock.

    So another process does it, while this one scores.
    """
    if not all(map(find_spec, ("jinja2", "vl_convert"))):
        raise missing_extra("The report", "report")
    return ThreadPoolExecutor(1).submit(_bundle)


def _bundle() -> bytes:
    return subprocess.check_output(
        [sys.executable, "-P", "-c", _BUNDLE], stdin=DEVNULL, stderr=DEVNULL
    )


def to_page(report: Report) -> str:
    bundle = start_bundling()
    import jinja2

    def source(name: str) -> str:
        return files(__package__).joinpath(name).read_text("utf-8")

    def plain(text: str) -> str:
        return visible(words.plain(report, text))

    best, metric, (lead, backing) = report.models[0], report.metric, words.verdict(report)
    tiles = dict.fromkeys([metric.name, "rmsle", "msle", "wape", "volume_bias"])
    data = json.dumps(page_data(report), separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["plain"] = plain
    environment.filters["named"] = lambda text: visible(words.named(report, text))
    return environment.from_string(source("page.html")).render(
        subject=words.subject(report),
        lead=lead,
        backing=backing,
        cautions=words.cautions(report),
        tiles=[(header_of(n), figure(n, best.overall[n]), words.GLOSSARY[n]) for n in tiles],
        sides=_sides(report),
        models=_models(report) if len(report.models) > 1 else None,
        meanings={header_of(name): text for name, text in words.GLOSSARY.items()},
        metric=metric.label,
        trend=report.trend and words.on_trend(report.trend, metric.label),
        has_horizons=report.horizons is not None,
        has_history=report.periods is not None,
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
        script=source("page.js"),
        library=bundle.result().decode(),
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
    for place, compared in enumerate((report.yardstick, report.comparison)):
        if compared is not None:
            versus = {model.model: model.versus for model in compared.models}
            own = [versus.get(model.model) for model in report.models]
            cells = [_brief(v) if v else "" for v in own]
            name = compared.settings["reference"] if place else "naive"
            columns.insert(2, Column(f"Against {name}", cells, tones=[*map(compare.tone_of, own)]))
    return columns


def _brief(versus: Versus) -> str:
    verdict = versus.verdict.replace(" here", "?").removesuffix(" to call")
    return f"{spell(versus.change, 'change')} {verdict}"
