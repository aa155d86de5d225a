"""Temporary files and folders."""

import os
import weakref

_REMOVALS: list["weakref.finalize[..., Scratch]"] = []


class Scratch:
    """A folder in TMPDIR that is removed once nothing refers to it, or at exit."""

    def __init__(self) -> None:
        import shutil
        import tempfile

        self.folder = tempfile.mkdtemp(prefix="logerr-")
        _REMOVALS[:] = [removal for removal in _REMOVALS if removal.alive]
        _REMOVALS.append(weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True))

    @property
    def file(self) -> str:
        return os.path.join(self.folder, "copy")


def remove_all() -> None:
    for removal in _REMOVALS:
        removal()
