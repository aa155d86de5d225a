"""`check`: the outcome, then the rules."""

from collections.abc import Iterator

from logerr_cli.rendering.page import Block, Text, figure
from logerr_cli.rendering.views import score, verdicts
from logerr_cli.spec.results import CheckResult


def view(result: CheckResult, most: int = verdicts.MOST_FAILURES) -> Iterator[Block]:
    yield from verdicts.outcome(result, most)
    yield from score.heading(result)
    for model in result.models:
        names = ("rmsle", "under_error_share", "near_zero_share")
        rmsle, under, near_zero = (figure(name, model.overall[name]) for name in names)
        whose = f"{model.model}, all rows" if len(result.models) > 1 else "All rows"
        yield Text(f"{whose}: RMSLE {rmsle}; {under} of the error is under; {near_zero} near zero.")
    yield from score.closing(result)
