"""`rolling --follow`: a live table in a terminal, lines in a pipe."""

from collections.abc import Iterable

import polars as pl
from rich.live import Live
from rich.text import Text

from logerr_cli.cli import streams
from logerr_cli.cli.output import is_terminal, place_of, screen
from logerr_cli.commands.follow import follow
from logerr_cli.rendering import records, tabular, terminal
from logerr_cli.rendering.views.frame import SCREENFUL
from logerr_cli.rendering.views.rolling import live_table
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.figures import METRICS, Metric
from logerr_cli.spec.rows import KEY, MODEL
from logerr_cli.spec.settings import Output, RollingSettings


def print_arrivals(files: list[str], settings: RollingSettings, output: Output) -> None:
    style = output.format or ("table" if is_terminal() else "json")
    if len(files) > 1:
        raise UsageError("--follow reads one file, or standard input.")
    if output.output or style not in ("json", "csv", *["table"] * is_terminal()):
        hint = "Use --format json or csv, and redirect it with > FILE."
        raise UsageError(
            "--follow prints a table to a terminal, or lines to standard output.", hint
        )
    follower = follow(files[0], settings)
    if settings.config:
        streams.tell(f"Options came from {settings.config}.")
    try:
        if style == "table":
            _show(follower, settings.top or SCREENFUL, METRICS[settings.metric])
        else:
            _print(follower, style)
    except KeyboardInterrupt:  # the usual way to stop following a file
        streams.tell(*follower.account())
        raise
    streams.tell(*follower.account())


def _print(arrivals: Iterable[pl.DataFrame], style: str) -> None:
    with streams.writing(None) as file:
        for number, windows in enumerate(arrivals):
            if style == "json":
                file.write(records.json_lines(records.nested(windows)))
            else:
                tabular.write_csv(records.flat(windows), file, number == 0, place_of(None))
            file.flush()


def _show(arrivals: Iterable[pl.DataFrame], most: int, metric: Metric) -> None:
    """The latest windows of one series, or the latest of each."""
    shown = None
    with Live(auto_refresh=False) as live:
        for windows in arrivals:
            shown = (
                windows if shown is None else pl.concat([shown, windows], how="vertical_relaxed")
            )
            labels = [name for name in shown.columns if name == MODEL or name.startswith(KEY)]
            if shown.select(labels).n_unique() > 1:
                shown = (
                    shown.unique(labels, keep="last", maintain_order=True).tail(most).sort(labels)
                )
            else:
                shown = shown.unique(
                    shown.columns[len(labels)], keep="last", maintain_order=True
                ).tail(most)
            table = terminal.draw([live_table(shown, metric)], *screen())
            # Rich fails on a character that the terminal's encoding lacks.
            table = streams.encoded(table, live.console.file).decode(live.console.encoding)
            live.update(Text.from_ansi(table), refresh=True)
