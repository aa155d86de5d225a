"""Spreads the steps over Dask workers. Each reads its own part of the files and returns sums."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import polars as pl

from logerr_cli.reading.batches import from_frames
from logerr_cli.running.plan import build
from logerr_cli.running.rows import Rows, Summaries, SummedBatch, add_up, sum_batches
from logerr_cli.running.steps import Gathering, Step, apply, split_off_last
from logerr_cli.spec.errors import UsageError, missing_extra
from logerr_cli.spec.query import Query
from logerr_cli.spec.tables import Part
from logerr_cli.spec.version import __version__

T = TypeVar("T")
CONNECT_SECONDS, WORKER_SECONDS = 3, 10
_TASK_ROWS = (500_000, 32_000_000)  # least and most
_HINT = "Check that workers are up, have enough memory, and can read the same paths."


def on_cluster(query: Query, steps: Sequence[Step]) -> Rows:
    refusals = [step.refusal for step in steps if isinstance(step, Gathering) and step.refusal]
    if not all(file.is_shared for file in query.inputs.data.table.files):
        refusals.append("workers cannot reach a pipe, workbook, download or frame")
    if refusals:
        raise UsageError(
            f"This cannot run on a cluster: {refusals[0]}.",
            "Leave out --scheduler, or use Parquet with the actuals and a column per model.",
        )
    gathering = next((i for i, step in enumerate(steps) if isinstance(step, Gathering)), None)
    if gathering is None:
        return Rows(query, lambda summaries: _spread(query, partial(_sum, query, steps, summaries)))
    # The workers take the steps before it, which leave few rows, and the client the rest.
    before = steps[:gathering]
    schema = build(query, before, [(0, None)]).collect_schema()
    rows = from_frames(lambda: _spread(query, partial(_collect, query, before)), schema)
    return Rows(query, partial(sum_batches, apply(steps[gathering:], rows), []))


def _sum(query: Query, steps: Sequence[Step], summaries: Summaries, part: Part) -> SummedBatch:
    earlier, last = split_off_last(steps)
    return add_up(summaries, sum_batches(build(query, earlier, part), last, summaries))


def _collect(query: Query, steps: Sequence[Step], part: Part) -> pl.DataFrame:
    return build(query, steps, part).collect()


def _spread(query: Query, work: Callable[[Part], T]) -> Iterator[T]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    address = query.settings.scheduler
    for name in ("distributed", "tornado", "asyncio"):  # their tracebacks say what we say
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        hint = "Start one with `dask scheduler`, and check the address."
        raise UsageError(f"No Dask scheduler answers at {address}: {error}", hint) from None
    try:
        yield from _submit(client, query, work)
    except (KilledWorker, OSError, CancelledError) as error:
        raise UsageError(f"The cluster at {address} did not finish: {error}", _HINT) from None
    finally:
        with suppress(OSError):
            client.close()


def _submit(client: Any, query: Query, work: Callable[[Part], T]) -> Iterator[T]:
    client.wait_for_workers(1, timeout=WORKER_SECONDS)
    _require_same_versions(client)
    threads, table = sum(client.nthreads().values()), query.inputs.data.table
    parts = table.parts(min(max(table.rows // threads // 4, _TASK_ROWS[0]), _TASK_ROWS[1]))
    # A task, not scattered data, so that the scheduler can make it again if a worker dies.
    shared = client.submit(tuple, [work], pure=False)
    futures: deque[Any] = deque()
    for done in range(len(parts)):
        # Taken in order, so that sums repeat; a few ahead, so that results do not pile up.
        for part in parts[done + len(futures) : done + 4 * threads]:
            futures.append(client.submit(partial(_work, part=part), shared, pure=False))
        yield _result(client, futures.popleft())


def _work(shared: tuple[Callable[[Part], T]], part: Part) -> T:
    return shared[0](part)


def _result(client: Any, future: Any) -> Any:
    """Dask itself would wait for ever for a new worker."""
    while True:
        with suppress(TimeoutError):
            return future.result(timeout=2)
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise OSError(f"it has had no worker for {WORKER_SECONDS} seconds") from None


def _require_same_versions(client: Any) -> None:
    def versions() -> tuple[str, ...]:
        from importlib.metadata import PackageNotFoundError, version

        try:
            return version("logerr-cli"), version("polars")
        except PackageNotFoundError:
            return ()

    if set(map(tuple, client.run(versions).values())) != {(__version__, pl.__version__)}:
        raise UsageError(
            f"Every worker needs logerr-cli {__version__} and Polars {pl.__version__}, as here."
        )
