import json
import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from logerr_cli.cli.main import run

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
COMMAND = [sys.executable, "-m", "logerr_cli"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def model(self):
        return self.json["models"][0]

    @property
    def notes(self):
        return {note["code"]: note["message"] for note in self.json["notes"]}

    def fails(self, code, *words):
        assert self.code == code, self.err + self.out
        assert self.out == ""
        for word in words:
            assert word in self.err


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    """Every test starts in an empty folder, with no colour or width from outside."""
    monkeypatch.chdir(tmp_path)
    for name in ("COLUMNS", "FORCE_COLOR", "NO_COLOR", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LOGERR_DEBUG", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    os.symlink(SAMPLES / "demand.csv", "demand.csv")
    return tmp_path


@pytest.fixture
def logerr(capsysbinary):
    """Runs the command line in this process. Keywords are files to write first."""

    def call(arguments, **files):
        for name, content in files.items():
            Path(f"{name}.csv").write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        code = run(shlex.split(arguments))
        out, err = capsysbinary.readouterr()
        return Outcome(code, out.decode(errors="replace"), err.decode())

    return call


@pytest.fixture
def small_batches(monkeypatch):
    """So that a few hundred rows cross many blocks and partitions."""
    from logerr_cli.reading import text
    from logerr_cli.running import partitions

    monkeypatch.setattr(text, "BLOCK", 1500)
    monkeypatch.setattr(partitions, "ROWS", 25)
    monkeypatch.setattr(partitions, "MOST", 5)
