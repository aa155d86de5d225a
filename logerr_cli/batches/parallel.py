"""Runs a stream of tasks on threads, holding only a few batches at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from logerr_cli.batches.schema import T, Task

U = TypeVar("U")


def then(tasks: Iterable[Task[T]], step: Callable[[T], U]) -> Iterator[Task[U]]:
    """The same tasks, each followed by `step` on the thread that runs it."""

    def chained(task: Task[T]) -> U:
        return step(task())

    return (partial(chained, task) for task in tasks)


def results(tasks: Iterable[Task[T]], threads: int | None = None) -> Iterator[T]:
    """Results in the order of the tasks, so that a run always adds in the same order."""
    # More would only wait for the GIL, each holding a batch.
    threads = threads or min(pl.thread_pool_size(), 4)
    # Once glibc has freed one large block, it keeps smaller ones for reuse. Otherwise it hands
    # every temporary array back to the system, and a third of the time goes on page faults.
    np.empty(16 << 20, np.uint8)
    pending: deque[Future[T]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for task in tasks:
            pending.append(pool.submit(task))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
