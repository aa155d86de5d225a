"""Finds the view of a result."""

from logerr_cli import results
from logerr_cli.rendering.page import Block
from logerr_cli.rendering.views import check, compare, diagnose, explain, rolling, score


def page(result: results.Displayable) -> list[Block]:
    match result:
        case results.Explanation():
            return list(explain.view(result))
        case results.RollingResult():
            return list(rolling.view(result))
        case results.CompareResult():
            return list(compare.view(result))
        case results.CheckResult():
            return list(check.view(result))
        case results.DiagnoseResult():
            return list(diagnose.view(result))
    assert isinstance(result, results.ScoreResult)
    return list(score.view(result))
