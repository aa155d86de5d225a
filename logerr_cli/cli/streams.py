"""Standard output, standard error and output files."""

import errno
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from logerr_cli.rendering.safety import inert, visible
from logerr_cli.spec.errors import UsageError, redact

# Our own marks, for a terminal that is not UTF-8.
_ASCII = str.maketrans("─━═┄│┃║┆–×²±…●▲▼█░▁▂▃▄▅▆▇", "-=~.||||-x2~~*^v#:_.,-~=+")
_ASCII |= dict.fromkeys(map(ord, "╭╮╰╯┏┓┗┛╔╗╚╝└┤┬▏▎▍▌▋▊▉"), ord("+"))


def encoded(text: str, stream: IO[str] | None) -> bytes:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = "\n".join(map(_in_plain_marks, text.split("\n")))
    return text.encode(encoding, "backslashreplace")


def _in_plain_marks(line: str) -> str:
    """Two of our marks become `:` and `#`, and must not spell a command for a CI runner."""
    plain = line.translate(_ASCII)
    is_our_command = line.startswith("::")  # a label that starts so has been made inert
    return "::" + inert(plain[2:]) if is_our_command else inert(plain)


def reopen_closed() -> None:
    """After `>&-`, the next file to be opened would take the place of the closed stream."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))


def is_standard_output(path: str | None) -> bool:
    return path is None or path == "-" or open_descriptor(path) == 1


def open_descriptor(path: str) -> int | None:
    """The stream that a path such as /dev/stderr stands for, or that is redirected to it."""
    numbered = re.fullmatch(r"/(?:dev|proc/[^/]+)/fd/(\d+)", os.path.abspath(path))
    for descriptor in [int(numbered[1])] if numbered else [1, 2]:
        with suppress(OSError):
            # Windows gives NUL, consoles and pipes all the number 0.
            named = os.stat(path)
            if named.st_ino and os.path.samestat(named, os.fstat(descriptor)):
                return descriptor
    return None


def is_closed_pipe(error: BaseException | None, path: str | None = None) -> bool:
    """Windows reports one as an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL
    on_windows = sys.platform == "win32" and path in (None, "-")
    return isinstance(error, BrokenPipeError) or (is_invalid and on_windows)


def tell(*lines: str) -> None:
    """Anything that is not the result."""
    raw("".join(inert(visible(line)) + "\n" for line in lines if line))


def raw(text: str) -> None:
    with suppress(OSError):  # with nowhere to say it, the exit code must still be right
        sys.stderr.buffer.write(encoded(text, sys.stderr))
        sys.stderr.flush()


def complain(problem: str, hint: str) -> None:
    tell(f"Error: {redact(problem)}", hint)


@contextmanager
def writing(path: str | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that is replaced only once it is whole."""
    try:
        with _standard_output() if path in (None, "-") else _replacing(str(path)) as file:
            yield file
    except OSError as error:
        if is_closed_pipe(error, path):
            return  # the reader has seen enough
        cause = error.strerror or str(error)
        raise UsageError(f"{path or 'Standard output'} cannot be written: {cause}.") from None


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except OSError:
        # Or Python would try the same write again on its way out, and change the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    descriptor = open_descriptor(path)  # to replace its file would lose what `>>` kept
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
            yield file
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".logerr-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if os.path.exists(target):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
