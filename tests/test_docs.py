"""The docs' examples, run in page order. LOGERR_UPDATE_DOCS=1 rewrites what they print."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
from conftest import ROOT, SAMPLES

from logerr_cli.spec import names
from logerr_cli.spec.figures import FIGURES
from logerr_cli.spec.options import flag_of
from logerr_cli.spec.settings import COMMANDS, Settings
from sample_data import generate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def assert_current(path, text):
    if os.environ.get("LOGERR_UPDATE_DOCS"):
        path.write_text(text, "utf-8")
    assert path.read_text("utf-8") == text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(logerr, page):
    shutil.copytree(SAMPLES, "sample_data")

    def replay(block):
        language, name, body = block.groups()
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(body, "utf-8")
        elif language == "python":
            exec(body, {})
        elif language == "console":
            session = ""
            for command, shown, code in re.findall(
                r"\$ logerr (.*)\n([^$]*)(\$ echo \$\?\n\d+\n)?", body
            ):
                outcome = logerr(command)
                assert outcome.code == int(code.split()[-1] if code else 0), outcome.err
                session += f"$ logerr {command}\n{outcome.out if shown else ''}{code}"
            return f"```console\n{session}```"
        return block[0]

    assert_current(page, FENCE.sub(replay, page.read_text("utf-8")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}" in linked.read_text(
            "utf-8"
        ).lower().replace("-", " ")


def test_the_command_line_page():
    def table(options):
        rows = ["| Option | Meaning |", "| --- | --- |"]
        for name, option in options.items():
            flags = ", ".join(filter(None, (option.short, flag_of(name))))
            usage = f"{flags} {option.metavar}".strip().replace("|", "\\|")
            default = f" Default: `{option.default}`." if option.default else ""
            rows.append(f"| `{usage}` | {option.help}{default} |")
        return "\n".join(rows)

    common = Settings.declared()
    parts = [
        "# Command line",
        "Generated from the options' declarations. `logerr COMMAND --help` adds examples.",
    ]
    for name, (settings, output) in COMMANDS.items():
        own = {key: value for key, value in settings.declared().items() if key not in common}
        parts += [f"## `logerr {name} FILE...`", table(own | output.declared())]
    parts += ["## `logerr explain ACTUAL FORECAST`", "Takes `--offset`, `--format` and `-o`."]
    parts += ["## Every command that reads files", table(common)]
    assert_current(ROOT / "docs/cli.md", "\n\n".join(parts) + "\n")


def test_every_figure_and_usual_name_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    known = (*FIGURES, *names.ACTUAL, *names.FORECAST, *names.TIME, *names.CUTOFF, *names.DERIVED)
    assert [name for name in known if f"`{name}`" not in text] == []


@pytest.mark.skipif(
    not shutil.which("actionlint") and not os.environ.get("CI"), reason="no actionlint on PATH"
)
def test_the_workflow_example():
    blocks = FENCE.findall((ROOT / "docs/ci.md").read_text("utf-8"))
    (workflow,) = (body for _, _, body in blocks if "runs-on" in body)
    assert subprocess.run(["actionlint", "-"], input=workflow.encode()).returncode == 0


def test_the_samples_are_what_their_script_makes(folder):
    (folder / "made").mkdir()
    generate.write(folder / "made")
    for made in (folder / "made").iterdir():
        read = pl.read_csv if made.suffix == ".csv" else pl.read_parquet
        assert read(made).equals(read(SAMPLES / made.name))
