"""Runs a command: its options from the flags and the config, then its result, then the output."""

import os
import sys
from collections.abc import Callable
from typing import Any

from logerr_cli.cli import streams
from logerr_cli.cli.output import choose_format, emit, has_format, protect
from logerr_cli.cli.progress import progress_bar
from logerr_cli.commands.dispatch import dry_run, execute
from logerr_cli.spec import results
from logerr_cli.spec import settings as declared
from logerr_cli.spec.config import find_config, meant_for_check, read_config
from logerr_cli.spec.errors import UsageError, listed


def run(name: str, flags: dict[str, Any]) -> int:
    if name == "explain":
        return _explain(flags)
    files, (settings, destination) = flags["files"], _options(name, flags)
    others = (getattr(settings, key, None) for key in ("truth", "lookup", "baseline", "config"))
    protect(
        [destination.output, getattr(destination, "junit", None)], [*files, *filter(None, others)]
    )
    junit = str(getattr(destination, "junit", ""))
    if os.path.isfile(junit) and has_format(junit):  # as after `--junit *.csv`
        raise UsageError(f"{junit} holds data, and will not be written over.", "Name an .xml file.")
    if destination.dry_run:
        return _dry_run(files, settings, destination)
    if isinstance(destination, declared.ReportOutput):
        return _report(files, settings, destination)
    assert isinstance(destination, declared.Output)
    if isinstance(settings, declared.RollingSettings) and getattr(destination, "follow", False):
        from logerr_cli.cli.follow import print_arrivals

        print_arrivals(files, settings, destination)
        return 0
    style = choose_format(destination)
    if not settings.is_gate and (
        getattr(destination, "junit", None) or getattr(destination, "github", False)
    ):
        hint = "Add --fail-if-worse, --tolerance or --require."
        raise UsageError("--junit and --github report on a gate, and there is none.", hint)
    with progress_bar() as bar:
        result = execute(files, settings)
        if isinstance(result, results.GateResult) and isinstance(destination, declared.CheckOutput):
            bar.close()
            _for_ci(result, destination, style)
        emit(result, destination.output, style, bar.close)
    return 0 if result else 1


def _options(name: str, flags: dict[str, Any]) -> tuple[declared.Settings, declared.Destination]:
    if config := flags.get("config") or find_config():
        stored = read_config(config, name)
        if "output" in flags and has_format(flags["output"]):  # its extension is a flag too
            stored.pop("format", None)
        if withheld := set(meant_for_check(config, name)) - stored.keys() - flags.keys():
            keys = listed(sorted(withheld))
            streams.tell(f"{config}: {keys} went unused. `{name}` takes those from [{name}] only.")
        flags = stored | flags | {"config": config}
    settings, destination = declared.COMMANDS[name]
    return settings.from_mapping(flags), destination.from_mapping(flags)


def _explain(flags: dict[str, Any]) -> int:
    from logerr_cli.commands.explain import explain_miss

    output, offset = (
        declared.Output.from_mapping(flags),
        declared.Settings.from_mapping({"offset": flags.get("offset")}).offset,
    )
    emit(
        explain_miss(flags["actual"], flags["forecast"], offset),
        output.output,
        choose_format(output),
    )
    return 0


def _dry_run(
    files: list[str], settings: declared.Settings, destination: declared.Destination
) -> int:
    """Always prints, so that it cannot replace the output of a real run."""
    if settings.is_gate:
        hint = "Run `logerr score --dry-run` with the same input options."
        raise UsageError("A gate does not take --dry-run, which would exit 0 on any data.", hint)
    if getattr(destination, "follow", False):
        raise UsageError("--dry-run cannot follow a stream.", "Leave out --follow.")
    asked = getattr(destination, "format", None)
    emit(dry_run(files, settings), None, asked if asked in ("json", "markdown") else "table")
    return 0


def _report(files: list[str], settings: declared.Settings, output: declared.ReportOutput) -> int:
    if (path := output.output) is None:
        raise UsageError(
            "The report needs a file to go to.", "Add -o report.html or -o review.xlsx."
        )
    is_workbook = output.format == "xlsx" or (not output.format and path.lower().endswith(".xlsx"))
    render = _renderer(is_workbook)
    with progress_bar():
        report = execute(files, settings)
        assert isinstance(report, results.Report)
        content = render(report)
    with streams.writing(path) as file:
        file.write(content)
    streams.tell(*(note.message for note in report.notes), f"Wrote {path}.")
    return 0


def _renderer(is_workbook: bool) -> Callable[[results.Report], bytes]:
    if is_workbook:
        from logerr_cli.rendering.workbooks import to_workbook

        return to_workbook
    from logerr_cli.rendering.report.html import start_bundling, to_page

    start_bundling()
    return lambda report: to_page(report).encode()


def _for_ci(result: results.GateResult, output: declared.CheckOutput, style: str) -> None:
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
