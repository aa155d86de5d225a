"""The verdicts of a gate for GitHub Actions."""

from collections.abc import Iterator

import polars as pl

from logerr_cli.rendering.markup import markdown
from logerr_cli.rendering.safety import inert, visible
from logerr_cli.rendering.views import frame, verdicts
from logerr_cli.spec.results import GateResult

SUMMARY_BYTES = 1 << 20  # GitHub drops a step's summary past this
ANNOTATIONS = 10  # and shows so many errors a step


def summary(result: GateResult, used: int) -> bytes:
    """As much as fits after the `used` bytes that the step has already written."""
    for most in (500, 50, 5, 0):
        blocks = [*verdicts.outcome(result, most), *frame.heading(result), *frame.closing(result)]
        text = ("\n" + markdown(blocks)).encode()
        if used + len(text) < SUMMARY_BYTES:
            return text
    verdict = f"\nlogerr {result.command} {'passed' if result.passed else 'FAILED'}.\n".encode()
    return verdict if used + len(verdict) < SUMMARY_BYTES else b""


def annotations(result: GateResult) -> Iterator[str]:
    failures = result.verdicts.filter(~pl.col("passed")).head(ANNOTATIONS)
    for verdict in failures.iter_rows(named=True):
        where = f"{verdict['model']}, {verdicts.group_of(verdict, result.by)}"[:500]
        # `visible` has spelled out the line breaks that would start a new command.
        message = inert(visible(f"{where}: {verdicts.failure(verdict)}")).replace("%", "%25")
        yield f"::error title=logerr {result.command}::{message}\n"
