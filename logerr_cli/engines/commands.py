"""Each command as one or two passes over the rows."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.spans import Span
from logerr_cli.batches.summary import Summary, Tables, Totals, fold
from logerr_cli.engines.inputs import Opened, open_inputs
from logerr_cli.engines.rolling import Windows
from logerr_cli.engines.run import Run
from logerr_cli.errors import DataError, UsageError
from logerr_cli.preparing.columns import resolve
from logerr_cli.preparing.pairing import choose_reference, fingerprint, is_unnamed
from logerr_cli.preparing.plan import Needs
from logerr_cli.reading.baseline import read_baseline
from logerr_cli.results import (
    CheckResult,
    CompareResult,
    DiagnoseResult,
    ModelScore,
    Note,
    Report,
    RollingResult,
    ScoreResult,
)
from logerr_cli.scoring import checks, comparison, diagnosis, notes, totals
from logerr_cli.scoring.rules import Gate
from logerr_cli.scoring.windows import Latest, Leads, Steps, leads
from logerr_cli.settings import (
    CheckSettings,
    CompareSettings,
    DiagnoseSettings,
    ReportSettings,
    RollingSettings,
    ScoreSettings,
    Settings,
)

WORST_ROWS, MOST_WORST_ROWS = 10, 10_000


def _basics(
    run: Run, given: Settings, models: list[ModelScore], tables: Tables, more: Any = ()
) -> tuple[dict[str, Any], list[ModelScore], list[Note], str]:
    return run.describe(given), models, run.notes(models, tables, more), run.plan.inputs.data.name


def score(data: Any, settings: ScoreSettings) -> ScoreResult:
    totals.sort_order(settings.sort)  # a typo should not wait for the file
    if settings.wide and not (settings.by or settings.sum_by):
        settings = replace(settings, by=[names.STEP])
    run = Run(open_inputs(data, settings), Needs())
    if not run.plan.keys and (settings.min_rows or settings.top or settings.sort != "error_share"):
        run.ledger.note(
            "unused_option", "--sort, --top and --min-rows arrange groups; add --by COL."
        )
    tables = run.tables({})
    return ScoreResult(*_basics(run, settings, run.models(tables, settings.sort), tables))


def window_of(settings: RollingSettings | CheckSettings | ReportSettings) -> Span:
    if settings.window is None:
        raise UsageError(
            "--window is missing.", "Try --window 28 for steps, or --window 28d for days."
        )
    return Span.parse(settings.window, "--window")


def _require_time(run: Run, span: Span) -> None:
    if span.unit != "steps" and not run.plan.time:
        raise UsageError(
            "A window that is a span of time needs a time column.",
            "Name it with --time COL, or count rows, as in --window 28.",
        )


def rolling(data: Any, settings: RollingSettings) -> RollingResult:
    span = window_of(settings)
    run = Run(open_inputs(data, settings), Needs(time="steps", cutoff=True))
    _require_time(run, span)
    plan = run.plan
    windows = Windows(span, plan.keys, bool(plan.time))
    summaries = run.with_totals(
        {"steps": Steps(plan.keys, replace(run.measure, brief=True)), **_leads(run)}
    )
    parts = run.parts(summaries)
    # Pooled steps are few, so merging them as they come saves keeping each batch's.
    tables = fold(summaries, windows.divert(parts) if plan.keys or not plan.time else parts)
    models = run.models(tables)
    if "steps" in tables:
        windows.add(tables["steps"])
    windows.arrange(tables["totals"], [model.model for model in models])
    mix = notes.on_horizons(tables["leads"]) if "leads" in tables else ()
    return RollingResult(*_basics(run, settings, models, tables, mix), windows)


def _leads(run: Run) -> dict[str, Summary]:
    columns = run.plan.columns
    held = any(names.fold(name).lstrip(":") == "horizon" for name in columns.by)
    return (
        {"leads": Leads((s.TIME,), leads)} if run.plan.time and columns.cutoff and not held else {}
    )


def compare(data: Any, settings: CompareSettings) -> CompareResult:
    opened = open_inputs(data, settings)
    columns = resolve(opened.inputs, opened.settings)
    if (
        opened.is_many_files
        and not (columns.model or settings.naive)
        and (columns.has_outputs or len(columns.forecasts) == 1)
    ):
        opened = replace(opened, settings=replace(opened.settings, model=names.FILE))
    return _compare(opened, settings)


def _compare(opened: Opened, settings: CompareSettings | ReportSettings) -> CompareResult:
    if settings.naive is not None and settings.reference is not None:
        raise UsageError("--naive and --reference both name the reference.", "Keep one.")
    naive = settings.naive is not None
    run = Run(
        opened, Needs("steps", True, series=True) if naive else Needs("usable", models="paired")
    )
    plan, differences = run.plan, comparison.Differences(settings.offset)
    if not (naive or plan.columns.model):
        _require_rivals(plan.models)
        plan.reference = choose_reference(settings.reference, plan.models)
        if settings.id:
            run.ledger.note(
                "unused_option", "Models in columns share their rows, so --id did not apply."
            )
    summaries: dict[str, Summary] = {"by time": Totals((s.TIME,), differences)} if plan.time else {}
    if plan.keys or not plan.time:
        summaries["by key"] = Totals(plan.keys, differences)
    tables = run.tables(summaries)
    models = run.models(tables)
    reference = run.naive.name if run.naive else plan.reference or ""
    if naive and not any(model.rows.scored for model in models if model.model == reference):
        raise DataError(
            f"No row has an actual {settings.naive} earlier.", "Try a shorter --naive lag."
        )
    _require_rivals([model.model for model in models])
    choose_reference(reference, [model.model for model in models])
    steps = tables.get("by time")
    groups = tables["by key"] if "by key" in tables else tables["by time"].drop(s.TIME)
    models = comparison.compare_models(models, reference, groups, steps, plan.keys)
    described, *rest = _basics(
        run, settings, models, tables, comparison.on_comparison(models, reference)
    )
    return CompareResult(described | {"reference": reference}, *rest)  # type: ignore[arg-type]


def _require_rivals(models: list[str]) -> None:
    if len(models) < 2:
        raise UsageError(
            "There is only one model, and nothing to compare it with.",
            "Repeat -f, name a column with --model, give a file per model, or add --naive 7d.",
        )


def check(data: Any, settings: CheckSettings) -> CheckResult:
    gate = Gate.of(settings)
    span = None if settings.window is None else window_of(settings)
    baseline = read_baseline(os.fspath(settings.baseline)) if settings.baseline else None
    opened = open_inputs(data, settings)
    needs = Needs("steps" if span else "no", models="counted", every_date=True)
    run = Run(opened, needs)
    plan, keys = run.plan, run.plan.keys
    if gate.needs_groups and not keys:
        raise UsageError("A rule for each group needs groups.", "Add --by COL.")
    if baseline:
        checks.require_alike(baseline, run.describe(settings), gate.group_tolerance is not None)
    latest = {}
    if span:
        _require_time(run, span)
        latest = {by: Latest(by, run.measure, span) for by in {(), keys}}
    summaries: dict[str, Summary] = {f"latest {len(by)}": summary for by, summary in latest.items()}
    if plan.ids and not plan.sum_by:
        # Most often all models have the same rows, which a sum of hashes shows without sorting.
        tables = run.tables({**summaries, "ids": Totals((), partial(fingerprint, list(plan.ids)))})
        prints = tables.get("ids", pl.DataFrame({s.MODEL: []}))
        equal = len({row[1:] for row in prints.iter_rows() if not is_unnamed(row[0])}) == 1
        equal = equal and not set(
            prints[s.MODEL].filter(prints[s.MODEL].map_elements(is_unnamed))
        ) - set(totals.without_forecasts(totals.pooled(tables["totals"], keys)))
    else:
        tables, equal = ({}, False) if plan.ids else (run.tables(summaries), True)
    if not equal:
        run = Run(opened, replace(needs, models="completed"))
        tables = run.tables(summaries)
    models = judged = run.models(tables, keep_empty=True)
    if latest:
        judged = [_latest(model, latest, tables, keys) for model in models]
    judge = checks.Judge(gate, plan.columns.by, settings.min_rows or 1, tables["totals"])
    verdicts = [v for pair in zip(models, judged, strict=True) for v in judge.rules(*pair)]
    verdicts += judge.against(baseline, models, settings.new_data) if baseline else []
    judge.note_small_groups(models)
    return CheckResult(
        *_basics(run, settings, models, tables, judge.notes), checks.failures_first(verdicts)
    )


def _latest(
    model: ModelScore, latest: dict[tuple[str, ...], Latest], tables: Tables, keys: tuple[str, ...]
) -> ModelScore:
    """The figures of the pooled latest window, and of each group's own."""
    if not model.rows.scored:
        return model
    overall, groups = (
        totals.score_models(latest[by].sums(tables[f"latest {len(by)}"]), by, [model.model], {})[0]
        for by in ((), keys)
    )
    return replace(overall, groups=groups.groups)


def diagnose(data: Any, settings: DiagnoseSettings) -> DiagnoseResult:
    run = Run(open_inputs(data, settings), Needs(details=True))
    worst = (
        WORST_ROWS
        if settings.top is None
        else min(settings.top or MOST_WORST_ROWS, MOST_WORST_ROWS)
    )
    models, tables = _diagnosed(run, worst, {})
    return DiagnoseResult(*_basics(run, settings, models, tables, diagnosis.on_offsets(models)))


def _diagnosed(
    run: Run, worst: int, more: dict[str, Summary], grid: bool = False
) -> tuple[list[ModelScore], Tables]:
    labels = [name for name in run.plan.details if name != names.MAGNITUDE]
    summaries = diagnosis.summaries(run.measure, labels, worst, grid) | more
    if run.series_key != run.plan.keys:
        summaries["spread"] = Totals(run.series_key, replace(run.measure, brief=True))
    tables = run.tables(summaries)
    models = run.models(tables)
    tables.setdefault("spread", tables["totals"])
    return diagnosis.diagnose_models(models, tables, run.series_key, run.ledger), tables


def report(data: Any, settings: ReportSettings) -> Report:
    span = None if settings.window is None else window_of(settings)
    opened = open_inputs(data, settings)
    run = Run(opened, Needs("steps" if span else "usable", cutoff=True, details=True))
    more = {}
    if span or run.plan.time:
        _require_time(run, span or Span(1, "steps"))
        more = {"steps": Steps((), replace(run.measure, brief=True)), **_leads(run)}
    models, tables = _diagnosed(run, WORST_ROWS, more, grid=True)
    found = list(diagnosis.on_offsets(models))
    found += notes.on_horizons(tables["leads"]) if "leads" in tables else ()
    compared = None
    if settings.naive is not None or settings.reference is not None:
        compared = _compare(opened, settings)
    elif len(models) > 1:
        try:
            compared = _compare(opened, settings)
        except DataError as error:  # the rest of the report stands without it
            found.append(
                Note(
                    "not_compared",
                    f"The models could not be compared: {error.problem} {error.hint}",
                )
            )
    described, _, found, source = _basics(run, settings, models, tables, found)
    rolled = None
    if more:
        steps = tables["steps"][s.TIME].n_unique()
        span = span or Span(1 if steps < 21 else max(7, steps // 50), "steps")
        windows = Windows(span, (), bool(run.plan.time))
        windows.add(tables["steps"])
        windows.arrange(totals.pooled(tables["totals"], run.plan.keys), [m.model for m in models])
        pooled: dict[str, Any] = described | {"by": [], "window": settings.window or str(span.size)}
        rolled = RollingResult(pooled, models, [], source, windows)
    return Report(described, models, found, source, rolled, compared)
