"""A progress bar on standard error, for work that takes over a second."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from logerr_cli.rendering.safety import visible
from logerr_cli.spec import progress

_PATIENCE = 1.0  # seconds


class Bar:
    def __init__(self) -> None:
        self._state: tuple[str, float | None] = ("Working", None)
        self._done = Event()
        self._thread = Thread(target=self._show, daemon=True)
        if sys.stderr and sys.stderr.isatty():
            self._thread.start()

    def update(self, task: str, share: float) -> None:
        self._state = (visible(task)[:48], share)

    def close(self) -> None:
        self._done.set()
        if self._thread.is_alive():
            self._thread.join()

    def _show(self) -> None:
        if self._done.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
        )
        console = Console(stderr=True)
        with Progress(
            *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
        ) as bar:
            task = bar.add_task("", total=None)
            while True:
                text, share = self._state
                bar.update(
                    task, description=text, completed=share, total=None if share is None else 1
                )
                if self._done.wait(0.1):
                    return


@contextmanager
def progress_bar() -> Iterator[Bar]:
    bar = Bar()
    progress.listeners.append(bar.update)
    try:
        yield bar
    finally:
        progress.listeners.remove(bar.update)
        bar.close()
