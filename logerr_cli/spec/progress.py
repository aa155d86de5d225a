"""Lets long work say how far it is, from any thread, without knowing who listens."""

from collections.abc import Callable

listeners: list[Callable[[str, float], None]] = []


def report(task: str, share: float) -> None:
    for listen in listeners:
        listen(task, min(share, 1.0))
