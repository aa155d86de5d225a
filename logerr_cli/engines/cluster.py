"""Spreads a pass over Dask workers. Each reads its own part and returns sums."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from typing import Any

from logerr_cli import __version__, progress
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import then
from logerr_cli.batches.schema import Part
from logerr_cli.batches.summary import Summary, Tables, fold, summarise
from logerr_cli.errors import UsageError, missing_extra
from logerr_cli.preparing.plan import Plan
from logerr_cli.preparing.rows import Rows
from logerr_cli.reading.stack import Stack

CONNECT_SECONDS, WORKER_SECONDS = 3, 10
_LARGEST_TASK = 64  # batches


def require_spreadable(plan: Plan, data: Stack) -> None:
    local = (source.copy or getattr(source, "in_memory", False) for source in data.sources)
    for refused, reason in (
        (plan.inputs.truth, "--truth pairs rows across files"),
        (plan.needs.series, "--naive pairs rows across time"),
        (
            plan.lines_up and plan.needs.models == "paired",
            "--model pairs rows across files",
        ),
        (
            plan.lines_up,
            "the models have different rows",
        ),
        (any(local), "workers cannot reach a pipe, workbook, remote CSV or frame"),
    ):
        if refused:
            raise UsageError(
                f"This cannot run on a cluster: {reason}.",
                "Leave out --scheduler, or use Parquet with the actuals and a column per model.",
            )


def spread(
    rows: Rows, summaries: Mapping[str, Summary], data: Stack, address: str
) -> Iterator[Tables]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its tracebacks say what we say
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        hint = "Start one with `dask scheduler`, and check the address."
        raise UsageError(f"No Dask scheduler answers at {address}: {error}", hint) from None
    with client:
        try:
            yield from _submit(client, rows, summaries, data)
        except (KilledWorker, OSError, TimeoutError, CancelledError) as error:
            hint = "Check that workers are up, have enough memory, and can read the same paths."
            raise UsageError(f"The cluster at {address} did not finish: {error}", hint) from None


def _submit(
    client: Any, rows: Rows, summaries: Mapping[str, Summary], data: Stack
) -> Iterator[Tables]:
    client.wait_for_workers(1, timeout=WORKER_SECONDS)
    _require_same_version(client)
    threads = sum(client.nthreads().values())
    parts = data.parts(min(max(data.batches / threads / 4, 1), _LARGEST_TASK))
    # A task, not scattered data, so that the scheduler can make it again if a worker dies.
    shared = client.submit(tuple, [rows, dict(summaries)], pure=False)
    futures: deque[Any] = deque()
    for done in range(len(parts)):
        # Taken in order, so that sums repeat; a few ahead, so that results do not pile up.
        for part in parts[done + len(futures) : done + 4 * threads]:
            futures.append(client.submit(partial(_work, part=part), shared, pure=False))
        tables, ledger = futures.popleft().result()
        rows.ledger.absorb(ledger)
        progress.report("Scoring on the cluster", (done + 1) / len(parts))
        yield tables


def _require_same_version(client: Any) -> None:
    def version() -> str | None:
        try:
            return str(__import__("logerr_cli").__version__)
        except ImportError:
            return None

    if set(client.run(version).values()) != {__version__}:
        raise UsageError(f"Every worker needs logerr-cli {__version__} installed.")


def _work(shared: tuple[Rows, dict[str, Summary]], part: Part) -> tuple[Tables, Ledger]:
    rows, summaries = replace(shared[0], ledger=Ledger([])), shared[1]
    tasks = then(rows.stream(part), partial(summarise, summaries))
    return fold(summaries, (task() for task in tasks)), rows.ledger
