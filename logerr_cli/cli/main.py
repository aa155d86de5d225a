"""The entry point, and the exit codes. It imports little, so that Ctrl-C is handled early."""

import gc
import os
import signal
import sys
from typing import NoReturn

from logerr_cli.spec.errors import LogerrError

INTERRUPTED = 130


def main() -> NoReturn:
    interruptions = _note_interruptions()
    try:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # never used, and slow to start
        # Modules' objects live for good, and looking for garbage among them slows the start.
        gc.set_threshold(200_000)
        code = run(interruptions=interruptions)
    except KeyboardInterrupt:
        code = INTERRUPTED
    _exit(code)


def _exit(code: int) -> NoReturn:
    """Without Python's own shutdown, which Polars' threads may still be calling into."""
    try:
        from logerr_cli.spec.scratch import remove_all

        remove_all()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
    finally:
        os._exit(code)


def _note_interruptions() -> list[int]:
    """Turns the signals that ask us to stop into Ctrl-C, so that temporary files are removed.

    The list records them, because a library that is being imported may swallow the exception or
    turn it into another.
    """
    interruptions: list[int] = []

    def interrupt(number: int, _: object) -> None:
        interruptions.append(number)
        raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)
    return interruptions


def run(arguments: list[str] | None = None, interruptions: list[int] | None = None) -> int:
    """Typer would exit 1 on a crash, and 1 is kept for a failed gate."""
    try:
        from logerr_cli.cli import streams
        from logerr_cli.cli.app import dispatch

        streams.reopen_closed()
        code = dispatch(sys.argv[1:] if arguments is None else arguments)
    except BaseException as error:  # a panic in Polars is not an Exception
        stopped = interruptions or isinstance(error, KeyboardInterrupt)
        return INTERRUPTED if stopped else _report(error)
    return INTERRUPTED if interruptions else code


def _report(error: BaseException) -> int:
    from logerr_cli.cli.streams import complain, is_closed_pipe

    match error:
        case LogerrError():
            complain(error.problem, error.hint)
            return error.exit_code
        case MemoryError():
            complain("There is not enough memory.", "Use fewer groups, or a larger machine.")
            return 3
        case OSError():
            complain(str(error), "Check permissions and free space, in TMPDIR too.")
            return 2
        case SystemExit():  # Typer, after shell completion or help into a closed pipe
            return 0 if not error.code or is_closed_pipe(error.__context__) else 2
    if os.environ.get("LOGERR_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    hint = "Please report it, with the output of the same command under LOGERR_DEBUG=1."
    complain(f"This is a bug in logerr: {type(error).__name__}: {error}", hint)
    return 4
