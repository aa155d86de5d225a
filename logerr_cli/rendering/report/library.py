"""Vega-Lite as one script. Making it takes longer than most reports, so a copy is kept."""

import os
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

_BUNDLE = "import sys, vl_convert as v; sys.stdout.buffer.write(v.javascript_bundle().encode())"


def chart_library() -> str:
    """A home folder that is missing or read-only costs only the time."""
    with suppress(OSError, UnicodeError, RuntimeError):
        if kept := _path_of_copy().read_bytes().decode():
            return kept
    # In another process, as vl-convert would hold Python's lock while this one should score.
    script = subprocess.check_output(
        [sys.executable, "-P", "-c", _BUNDLE], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    with suppress(OSError, RuntimeError):
        _keep(script, _path_of_copy())
    return script.decode()


def _path_of_copy() -> Path:
    """Raises RuntimeError if the user has no home folder."""
    folder = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(folder, "logerr", f"vl-convert-{version('vl-convert-python')}.js")


def _keep(script: bytes, path: Path) -> None:
    """Whole or not at all, as another run may read it at any moment."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(script)
        draft.replace(path)
