"""The HTML report: one file, with nothing to fetch."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

from logerr_cli.rendering.markup import html
from logerr_cli.rendering.page import Block, Histogram, Table, Text, figure, label
from logerr_cli.rendering.safety import visible
from logerr_cli.rendering.views import compare, diagnose, rolling, score
from logerr_cli.spec.errors import missing_extra
from logerr_cli.spec.figures import FIGURES
from logerr_cli.spec.results import Report
from logerr_cli.spec.rows import key
from logerr_cli.spec.version import __version__

CHARTED = 6  # models
TABLE_BYTES = 3_500_000  # of groups, to keep the page small enough to mail
_COLUMNS = ("n", *score.GROUP, "volume_bias", "wape")


def require_libraries() -> None:
    if not all(map(find_spec, ("altair", "jinja2", "vl_convert"))):
        raise missing_extra("The report", "report")


def to_page(report: Report) -> str:
    require_libraries()
    import jinja2

    from logerr_cli.rendering import charts

    models = diagnose.diagnosed(report)
    pictures = []
    for model, found in models[:CHARTED]:
        assert found.grid is not None
        errors = Histogram(found.errors["error"].to_list(), found.errors["rows"].to_list())
        scatter = charts.forecast_against_actual(found.grid, report.settings["offset"])
        pictures.append((model.model, scatter, charts.log_errors(errors), errors.bars(30).remark))
    over_time = None
    if report.rolling:
        series = rolling.chosen_series(report.rolling)[:CHARTED]
        worst = [
            (one.model, figure("rmsle", w["rmsle"]), rolling.when(w))
            for one in series
            if (w := one.worst)
        ]
        over_time = (
            rolling.window_words(report.rolling.settings),
            charts.rolling_rmsle(rolling.lines(series)),
            worst,
        )
    title, *options = score.heading(report)
    settings = [
        [name, _setting(value)]
        for name, value in report.settings.items()
        if value not in (None, [], False)
    ]
    source = files(__package__).joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["visible"] = visible
    return environment.from_string(source).render(
        title=getattr(title, "text", ""),
        verdict=html([*options, *_verdict(report)]),
        headline=html([*score.headline(report.models), *score.asymmetry(report.models)]),
        comparison=report.comparison and html(_comparison(report)),
        pictures=pictures,
        uncharted=len(models) - len(pictures),
        over_time=over_time,
        diagnosis=html(diagnose.answers(report, with_plots=False)),
        groups=_groups(report),
        accounts=html(
            [
                *score.row_counts(report),
                *(Text(n.message, "quiet") for n in report.notes if n.code not in score.WARNINGS),
            ]
        ),
        settings=html([Table(["Setting", "Value"], settings, 2)]),
        version=__version__,
    )


def _setting(value: Any) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


def _verdict(report: Report) -> Iterator[Block]:
    if report.comparison is not None:
        yield from compare.verdicts(report.comparison)
    else:
        for model in report.models:
            rmsle, rows = (figure(name, model.overall[name]) for name in ("rmsle", "n"))
            text = f"{model.model} scores an RMSLE of {rmsle} on {rows} rows"
            if bias := model.overall["volume_bias"]:
                text += (
                    f", and its total volume is {abs(bias):.1%} too {'high' if bias > 0 else 'low'}"
                )
            yield Text(text + ".", "strong")
    yield from (Text(note.message, "warn") for note in report.notes if note.code in score.WARNINGS)


def _comparison(report: Report) -> Iterator[Block]:
    result = report.comparison
    assert result
    yield from compare.leaderboard(result)
    yield from (Text(note.message, "quiet") for note in result.notes if note not in report.notes)
    for model in result.models[:CHARTED]:
        yield from compare.movers(result, model)


def _groups(report: Report) -> dict[str, Any] | None:
    """Each model's groups as text, for as long as they fit."""
    tables = [(m.model, m.groups) for m in report.models if m.groups is not None]
    if not tables:
        return None
    several, rows = len(tables) > 1, []
    for model, groups in tables:
        room = TABLE_BYTES // len(tables)
        for row in groups.select(*map(key, report.by), *_COLUMNS).iter_rows():
            labels = [*[model] * several, *map(label, row[: len(report.by)])]
            cells = [visible(text[:200]) for text in labels]
            cells += map(figure, _COLUMNS, row[len(report.by) :])
            room -= sum(len(ascii(cell)) + 5 * sum(map(cell.count, "<>&'")) + 1 for cell in cells)
            if room < 0:
                break
            rows.append(cells)
    labels = [*["Model"] * several, *map(visible, report.by)]
    headers = [*labels, *(FIGURES[name].label for name in _COLUMNS)]
    left_out = sum(groups.height for _, groups in tables) - len(rows)
    return {"labels": len(labels), "headers": headers, "rows": rows, "left_out": left_out}
