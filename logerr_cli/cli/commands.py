"""Runs a command: options from flags and config, the API, then the output."""

import os
import sys
from typing import Any

from logerr_cli import api, results
from logerr_cli.cli import streams
from logerr_cli.cli.output import choose_format, emit, has_format, protect
from logerr_cli.cli.progress import progress_bar
from logerr_cli.errors import UsageError
from logerr_cli.reading.config import find_config, read_config
from logerr_cli.settings import (
    COMMANDS,
    CheckOutput,
    CompareSettings,
    Output,
    RollingOutput,
    RollingSettings,
)


def run(name: str, flags: dict[str, Any]) -> int:
    if name == "explain":
        output = Output(output=flags.pop("output", None), format=flags.pop("format", None))
        emit(api.explain(**flags), output.output, choose_format(output))
        return 0
    files, declared = flags.pop("files"), COMMANDS[name][1]
    if config := flags.get("config") or find_config():
        stored = read_config(config, name)
        if "output" in flags and has_format(flags["output"]):  # its extension is a flag too
            stored.pop("format", None)
        flags = stored | flags | {"config": config}
    destination = declared(**{key: flags.pop(key, None) for key in declared.declared()})
    read = [
        *files,
        *(flags[key] for key in ("truth", "lookup", "baseline", "config") if key in flags),
    ]
    protect([destination.output, getattr(destination, "junit", None)], read)
    if not isinstance(destination, Output):
        return _report(files, flags, destination.output)
    if isinstance(destination, RollingOutput) and destination.follow:
        from logerr_cli.cli.follow import follow

        follow(files, RollingSettings(**flags), destination)
        return 0
    style = choose_format(destination)
    for_ci = isinstance(destination, CheckOutput) and (destination.junit or destination.github)
    if for_ci and name == "compare" and not CompareSettings(**flags).is_gate:
        hint = "Add --fail-if-worse, --tolerance or --require."
        raise UsageError("--junit and --github report on a gate, and there is none.", hint)
    with progress_bar() as bar:
        result = getattr(api, name)(files, **flags)
        if isinstance(destination, CheckOutput):
            bar.close()
            _for_ci(result, destination, style)
        emit(result, destination.output, style, bar.close)
    return 0 if result else 1


def _report(files: list[str], options: dict[str, Any], path: str | None) -> int:
    from logerr_cli.rendering.report import require_libraries

    if path is None:
        raise UsageError("The report needs a file to go to.", "Add -o report.html.")
    require_libraries()
    with progress_bar():
        report = api.report(files, **options)
        page = report.to_html()
    with streams.writing(path) as file:
        file.write(page.encode())
    streams.tell(
        *(note.message for note in report.notes if note.code == "detected"), f"Wrote {path}."
    )
    return 0


def _for_ci(result: results.GateResult, output: CheckOutput, style: str) -> None:
    if output.junit:
        from logerr_cli.rendering.junit import to_junit

        with streams.writing(output.junit) as file:
            file.write(to_junit(result))
    if not output.github:
        return
    from logerr_cli.rendering import github

    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "ab") as summary:
            summary.write(github.summary(result, summary.tell()))
    else:
        streams.tell("GITHUB_STEP_SUMMARY is not set, so no summary was written.")
    commands = "".join(github.annotations(result))
    if style == "table" or not streams.is_standard_output(output.output):
        with streams.writing(None) as file:
            file.write(streams.encoded(commands, sys.stdout))
    else:  # the runner reads both streams
        streams.raw(commands)
