"""Finds the view of a result."""

from logerr_cli.rendering.page import Block
from logerr_cli.rendering.views import (
    changes,
    check,
    compare,
    diagnose,
    explain,
    history,
    preview,
    rolling,
    score,
)
from logerr_cli.spec import results


def page(result: results.Result) -> list[Block]:
    match result:
        case results.Explanation():
            return list(explain.view(result))
        case results.Preview():
            return list(preview.view(result))
        case results.RollingResult():
            return list(rolling.view(result))
        case results.ChangesResult():
            return list(changes.view(result))
        case results.HistoryResult():
            return list(history.view(result))
        case results.CompareResult():
            return list(compare.view(result))
        case results.CheckResult():
            return list(check.view(result))
        case results.DiagnoseResult():
            return list(diagnose.view(result))
    return list(score.view(result))
