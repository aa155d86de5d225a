"""Spreads the steps over Dask workers. Each reads its own part of the files and returns sums."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from threading import Thread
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
CONNECT_SECONDS, WORKER_SECONDS, SILENT_SECONDS = 3, 10, 60
_CHECK_SECONDS = 1  # between looks at the cluster, while a task runs
_TASK_ROWS = (500_000, 32_000_000)  # least and most
_HINT = "Check that workers are up, have enough memory, and can read the same paths."
# Dask gives each its own level.
_LOGGERS = ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio")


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
    with _quietly():
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            hint = "Start one with `dask scheduler`, and check the address."
            raise UsageError(f"No Dask scheduler answers at {address}: {error}", hint) from None
        try:
            yield from _submit(client, query, work)
        except Exception as error:
            # Once the connection is gone, each call fails in a way of its own.
            if client.status != "running":
                problem = f"The connection to the Dask scheduler at {address} was lost."
                raise UsageError(problem, "Check that it is up, and run again.") from None
            if isinstance(error, KilledWorker | OSError | CancelledError):
                problem = f"The cluster at {address} did not finish: {error}"
                raise UsageError(problem, _HINT) from None
            raise
        finally:
            with suppress(OSError):
                client.close(timeout=CONNECT_SECONDS)


@contextmanager
def _quietly() -> Iterator[None]:
    """Dask logs a traceback for what our errors say in a line."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _submit(client: Any, query: Query, work: Callable[[Part], T]) -> Iterator[T]:
    _require_a_worker(client)
    ours = _versions()
    for theirs in _versions_on_workers(client):
        _require_same_versions(ours, theirs)
    threads, table = max(1, sum(client.nthreads().values())), query.inputs.data.table
    parts = table.parts(min(max(table.rows // threads // 4, _TASK_ROWS[0]), _TASK_ROWS[1]))
    # A task, not scattered data, so that the scheduler can make it again if a worker dies.
    shared = client.submit(tuple, [work], pure=False)
    futures: deque[Any] = deque()
    for done in range(len(parts)):
        # Taken in order, so that sums repeat; a few ahead, so that results do not pile up.
        for part in parts[done + len(futures) : done + 4 * threads]:
            task = partial(_work, part=part, client_versions=ours)
            futures.append(client.submit(task, shared, pure=False))
        yield _result(client, futures.popleft())


def _work(shared: tuple[Callable[[Part], T]], part: Part, client_versions: str) -> T:
    _require_same_versions(client_versions, _versions())  # this worker may have joined later
    return shared[0](part)


def _result(client: Any, future: Any) -> Any:
    """Dask itself would wait for ever for a new worker."""
    fetched = _in_background(future.result)
    while not wait([fetched], _CHECK_SECONDS).done:
        _require_a_worker(client)
    return fetched.result()


def _require_a_worker(client: Any) -> None:
    asked = _in_background(partial(client.wait_for_workers, 1, timeout=WORKER_SECONDS))
    if not wait([asked], SILENT_SECONDS).done:
        raise OSError(f"its scheduler has not answered for {SILENT_SECONDS} seconds.")
    try:
        asked.result()
    except TimeoutError:
        raise OSError(f"it has had no worker for {WORKER_SECONDS} seconds.") from None


def _in_background(call: Callable[[], T]) -> Future[T]:
    """Dask's own time limits cancel a transfer that is merely slow, or miss a silent scheduler."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:  # a panic in Polars is not an Exception
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return outcome


def _versions() -> str:
    return f"logerr-cli {__version__} and Polars {pl.__version__}"


def _versions_on_workers(client: Any) -> list[str]:
    # Dask sends an inner function whole, so it also runs where logerr is not installed.
    def versions() -> str:
        try:
            import polars

            import logerr_cli.spec.version as ours
        except ImportError:
            return "no logerr-cli"
        # Of the code that runs: an editable install's metadata may be older.
        return f"logerr-cli {ours.__version__} and Polars {polars.__version__}"

    return list(client.run(versions).values())


def _require_same_versions(client: str, worker: str) -> None:
    if worker != client:
        raise UsageError(f"A worker has {worker}.", f"Every worker needs {client}, as here.")
