"""Which sheets each command's workbook has."""

from io import BytesIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from logerr_cli.rendering.workbooks import charts, summaries, tables
from logerr_cli.rendering.workbooks.book import Book
from logerr_cli.spec import results
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.scratch import Scratch


def to_workbook(result: results.Result) -> bytes:
    if isinstance(result, results.Preview):
        raise UsageError("A dry run has no workbook.")
    buffer, scratch = BytesIO(), Scratch()
    try:
        with Workbook(buffer, {"constant_memory": True, "tmpdir": scratch.folder}) as workbook:
            if isinstance(result, results.Explanation):
                tables.add_explanation(Book(workbook), result)
            elif isinstance(result, results.Report):
                _add_report(Book(workbook, result.common_folder), result)
            else:
                _add_scores(Book(workbook), result)
    except FileCreateError as error:  # wraps the OSError, such as a full disk
        raise error.args[0] from None
    return buffer.getvalue()


def _add_report(book: Book, report: results.Report) -> None:
    summaries.add_summary(book, report)
    for grouping in report.groupings:
        groups = {
            model: grouping.keys.hstack(figures).drop_nulls("n")
            for model, figures in grouping.figures.items()
        }
        tables.add_groups(book, report, grouping.by, groups)
    if report.trend is not None:
        charts.add_trend(book, report, report.trend)
    if report.horizons is not None:
        charts.add_horizons(book, report, report.horizons)
    tables.add_models(book, report, [report.comparison, report.yardstick])


def _add_scores(book: Book, result: results.ScoreResult) -> None:
    """The command's own answer comes first."""
    match result:
        case results.RollingResult():
            tables.add_windows(book, result)
        case results.HistoryResult():
            tables.add_steps(book, result)
        case results.ChangesResult():
            tables.add_changes(book, result)
        case results.DiagnoseResult():
            tables.add_bands(book, result)
            tables.add_worst_rows(book, result)
        case results.GateResult() if result.is_gate:
            tables.add_checks(book, result)
    if groups := {m.model: m.groups for m in result.models if m.groups is not None}:
        tables.add_groups(book, result, result.by, groups)
    tables.add_models(book, result, [result if isinstance(result, results.CompareResult) else None])
    summaries.add_notes(book, result)
