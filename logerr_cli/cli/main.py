"""The entry point, and the exit codes."""

import gc
import os
import signal
import sys
from typing import NoReturn

import typer

from logerr_cli.cli import streams
from logerr_cli.cli.app import dispatch
from logerr_cli.errors import LogerrError


def run(arguments: list[str] | None = None) -> int:
    """Typer would exit 1 on a crash, and 1 is kept for a failed check."""
    try:
        return dispatch(sys.argv[1:] if arguments is None else arguments)
    except typer.TyperException as error:
        streams.complain(error.format_message(), "See logerr --help, or logerr COMMAND --help.")
        return 2
    except LogerrError as error:
        streams.complain(error.problem, error.hint)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        streams.complain("There is not enough memory.", "Use fewer groups, or a larger machine.")
        return 3
    except OSError as error:
        streams.complain(str(error), "Check permissions and free space, in TMPDIR too.")
        return 2
    except SystemExit as stop:  # Typer, after shell completion or help into a closed pipe
        return 0 if not stop.code or isinstance(stop.__context__, BrokenPipeError) else 2
    except BaseException as error:  # a panic in Polars is not an Exception
        if os.environ.get("LOGERR_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        hint = "Please report it, with the output of the same command under LOGERR_DEBUG=1."
        streams.complain(f"This is a bug in logerr: {type(error).__name__}: {error}", hint)
        return 4


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # never used, and slow to start
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files go
    # The modules' objects live for good; looking for garbage among them only slows start and exit.
    gc.set_threshold(200_000)
    code = run()
    gc.freeze()
    sys.exit(code)
