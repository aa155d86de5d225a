"""Puts a result where it was asked for, in the format that was asked for."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Literal

from logerr_cli.cli import streams
from logerr_cli.commands.inputs import local_files
from logerr_cli.spec import results
from logerr_cli.spec.errors import UsageError, listed
from logerr_cli.spec.settings import Output

_EXTENSIONS = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".txt": "table",
}
_EXTENSIONS |= {".markdown": "markdown", ".pq": "parquet", ".jsonl": "json"}
_FILE_WIDTH = 120


def has_format(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in _EXTENSIONS


def choose_format(output: Output) -> str:
    path = None if output.output == "-" else output.output
    style = output.format or _EXTENSIONS.get(os.path.splitext(path or "")[1].lower())
    if style is None and (path is None or streams.open_descriptor(path) is not None):
        style = "table"
    if style is None:
        hint = f"Add --format, or use one of {listed(_EXTENSIONS)}."
        raise UsageError(f"The extension of {path} does not name a format.", hint)
    if style in ("parquet", "xlsx") and not path and is_terminal():
        raise UsageError(f"The format {style} is not for a terminal.", f"Add -o FILE.{style}.")
    return style


def protect(outputs: Iterable[str | None], inputs: Sequence[str]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    paths = [path for path in outputs if path not in (None, "-") and path is not None]
    replaced = [path for path in paths if streams.open_descriptor(path) is None]
    if len(set(map(os.path.realpath, replaced))) < len(replaced):
        raise UsageError("-o and --junit name the same file.")
    for path in paths:
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(os.path.abspath(path))):
            raise UsageError(
                f"{path} cannot be written: it must be a file in a local folder that exists."
            )
        if not os.path.isfile(path):
            continue
        target = os.stat(path)
        for name in local_files(inputs):
            if os.path.samestat(target, os.fstat(0) if name == "-" else os.stat(name)):
                raise UsageError(
                    f"{path} is an input, and will not be written over.", "Choose another name."
                )


def is_terminal() -> bool:
    return sys.stdout.isatty()


def place_of(path: str | None) -> Literal["terminal", "stream", "file"]:
    if path is None:
        return "terminal" if is_terminal() else "stream"
    return "file" if streams.open_descriptor(path) is None else "stream"


def screen() -> tuple[int, bool]:
    """The width of standard output, and whether it takes colour."""
    from rich.console import Console

    console = Console()
    width = console.width if is_terminal() or "COLUMNS" in os.environ else 80
    # An old Windows console would print the escape codes.
    has_colour = console.color_system is not None and not (
        console.no_color or console.legacy_windows
    )
    return max(width, 20), has_colour


def emit(
    result: results.Result,
    path: str | None,
    style: str,
    before_printing: Callable[[], None] = lambda: None,
) -> None:
    path = None if path == "-" else path
    drawn = _draw(result, style, to_screen=not path) if style in ("table", "markdown") else None
    if not path:
        before_printing()
    with streams.writing(path) as file:
        if drawn is None:
            _write(result, style, file, path)
        else:
            file.write(drawn)
    before_printing()
    if isinstance(result, results.ScoreResult):
        streams.tell(*_asides(result, style))


def _draw(result: results.Result, style: str, to_screen: bool) -> bytes:
    from logerr_cli.rendering import markup, terminal

    if style == "markdown":
        return markup.to_markdown(result).encode()
    if to_screen:
        return streams.encoded(terminal.to_text(result, *screen()), sys.stdout)
    return terminal.to_text(result, _FILE_WIDTH).encode()


def _write(result: results.Result, style: str, file: IO[bytes], path: str | None) -> None:
    from logerr_cli.rendering import records, tabular

    if style == "json":
        file.writelines(records.json_bytes(result))
    elif style == "metrics":
        file.write(records.metrics_bytes(result))
    elif style == "xlsx":
        from logerr_cli.rendering.workbooks import to_workbook

        file.write(to_workbook(result))
    elif style == "csv":
        for number, frame in enumerate(records.tidy(result)):
            tabular.write_csv(frame, file, number == 0, place_of(path))
    else:
        tabular.write_parquet(records.tidy(result), file)


def _asides(result: results.ScoreResult, style: str) -> list[str]:
    """What the format has no room for."""
    if style in ("csv", "parquet", "metrics", "xlsx"):
        from logerr_cli.rendering.views.frame import row_counts

        counts = row_counts(result)
        config = [f"Options came from {path}."] if (path := result.settings["config"]) else []
        whole = all(model.rows.scored == model.rows.read for model in result.models)
        asides = [*config, *([] if whole else counts), *(note.message for note in result.notes)]
    else:
        asides = [note.message for note in result.notes if note.code == "detected"]
    cuts = result.settings.get("top") or (result.command == "score" and result.settings["min_rows"])
    tidy_cut = result.command == "score" and style not in ("json", "metrics")
    if (
        cuts
        and style not in ("table", "markdown")
        and not tidy_cut
        and result.command != "diagnose"
    ):
        asides.append(f"--top and --min-rows did not apply: this {style} output is always whole.")
    return asides
