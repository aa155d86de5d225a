"""Chooses where a list of steps runs."""

from collections.abc import Sequence
from functools import partial

from logerr_cli.running.plan import build
from logerr_cli.running.rows import Rows, sum_batches
from logerr_cli.running.steps import Step, split_off_last
from logerr_cli.spec.query import Query


def run(query: Query, steps: Sequence[Step]) -> Rows:
    if query.settings.scheduler:
        from logerr_cli.running.cluster import on_cluster

        return on_cluster(query, steps)
    earlier, last = split_off_last(steps)
    return Rows(query, partial(sum_batches, build(query, earlier), last))
