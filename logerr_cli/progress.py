"""Lets long work say how far it is, without knowing who listens."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)


def report(task: str, share: float) -> None:
    if listen := listener.get():
        listen(task, min(share, 1.0))
