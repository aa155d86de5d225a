"""The verdicts of `check` for GitHub Actions."""

from collections.abc import Iterator

import polars as pl

from logerr_cli.rendering.markup import markdown
from logerr_cli.rendering.safety import inert, visible
from logerr_cli.rendering.views import check
from logerr_cli.results import CheckResult

SUMMARY_BYTES = 1 << 20  # GitHub drops a step's summary past this
ANNOTATIONS = 10  # and shows so many errors a step


def summary(result: CheckResult, used: int) -> bytes:
    """As much as fits after the `used` bytes that the step has already written."""
    for most in (500, 50, 5, 0):
        text = ("\n" + markdown(check.view(result, most))).encode()
        if used + len(text) < SUMMARY_BYTES:
            return text
    verdict = f"\nlogerr check {'passed' if result.passed else 'FAILED'}.\n".encode()
    return verdict if used + len(verdict) < SUMMARY_BYTES else b""


def annotations(result: CheckResult) -> Iterator[str]:
    for verdict in (
        result.verdicts.filter(~pl.col("passed")).head(ANNOTATIONS).iter_rows(named=True)
    ):
        where = f"{verdict['model']}, {check.group_of(verdict, result.by)}"[:500]
        # `visible` has spelled out the line breaks that would start a new command.
        message = inert(visible(f"{where}: {check.failure(verdict)}")).replace("%", "%25")
        yield f"::error title=logerr check::{message}\n"
