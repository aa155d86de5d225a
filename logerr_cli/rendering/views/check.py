"""`check`: the outcome, then the rules."""

from collections.abc import Iterator

from logerr_cli.rendering.page import Block
from logerr_cli.rendering.views import frame, verdicts
from logerr_cli.rendering.views.columns import overview
from logerr_cli.spec.results import CheckResult


def view(result: CheckResult) -> Iterator[Block]:
    yield from verdicts.outcome(result)
    yield from frame.heading(result)
    yield overview(result)
    yield from frame.closing(result)
