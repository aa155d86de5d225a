"""Opens a file, a stream or a frame. The content decides the format."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from logerr_cli.reading import live, remote, text
from logerr_cli.reading.columnar import Columnar, scan_parquet
from logerr_cli.reading.delimited import Delimited
from logerr_cli.reading.folders import is_delta
from logerr_cli.reading.jsonlines import JsonLines, is_json
from logerr_cli.reading.lines import LineFile
from logerr_cli.reading.source import Source
from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError, missing_extra, redact
from logerr_cli.spec.scratch import Scratch
from logerr_cli.spec.settings import Settings

STDIN = "standard input"
_PARQUET, _ARROW, _ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls
_QUERY = "'SELECT * FROM forecasts' | logerr score -"


def open_file(
    settings: Settings,
    words: frozenset[str],
    measures: Iterable[str],
    path: str,
    previous: Source | None,
) -> Source:
    """`words` are those that a header may hold, and `measures` those that may name its sheet."""
    name, copy, given = STDIN if path == "-" else redact(path), None, path
    if is_delta(path):
        return _open_delta(settings, name, path)
    if remote.is_url(path):
        if not remote.is_web(path) and path.endswith((".parquet", ".pq")):
            return Columnar(
                name=name, settings=settings, path=path, open=remote.scan_parquet, identity=path
            )
        copy = remote.download(path)
    try:
        if copy is None and (path == "-" or not os.path.isfile(path)):
            copy = _copy_of_pipe(path)
        path = copy.file if copy else os.path.abspath(path)
        with open(path, "rb") as file:
            start, status = file.read(4096), os.fstat(file.fileno())
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    _refuse_databases(name, start)
    common: dict[str, Any] = {"name": name, "settings": settings, "path": path, "copy": copy}
    source: Source
    if start.startswith(_PARQUET):
        source = Columnar(**common, open=scan_parquet, size=status.st_size)
    elif start.startswith((_ARROW, _ARROW_STREAM)):
        scan = partial(pl.scan_ipc, glob=False, hive_partitioning=False)
        source = Columnar(
            **common, format="Arrow", open=scan if start.startswith(_ARROW) else _read_stream
        )
    elif start.startswith(_WORKBOOKS):
        from logerr_cli.reading.workbook import open_workbook

        source = open_workbook(path, name, settings, words, measures)
    elif is_json(next(text.read(path, name))[0] if text.is_packed(start) else start):
        source = JsonLines(**common)
    else:
        neighbour = previous.dialect if isinstance(previous, Delimited) else None
        source = Delimited(**common, header_words=words, neighbour=neighbour)
    source.identity = given if copy else f"{status.st_dev} {status.st_ino or path}"
    return source


def _read_stream(path: str) -> pl.LazyFrame:
    return pl.read_ipc_stream(path).lazy()


def _refuse_databases(name: str, start: bytes) -> None:
    for kind, is_one, command in (
        ("an SQLite", start.startswith(b"SQLite format 3\0"), "sqlite3 -csv -header"),
        ("a DuckDB", start[8:12] == b"DUCK", "duckdb -readonly -csv"),
    ):
        if is_one:
            raise DataError(
                f"{name} is {kind} database.", f"Pipe a query in: {command} {name} {_QUERY}"
            )


def _open_delta(settings: Settings, name: str, path: str) -> Source:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise missing_extra(f"{name} is a Delta table, which", "delta") from None
    path = path if remote.is_url(path) else os.path.abspath(path)
    try:
        version = DeltaTable(path).version()  # every pass must see the same rows
    except (DeltaError, OSError) as error:
        cause = str(error).split("\n")[0]
        raise DataError(f"{name} cannot be read as a Delta table: {cause}") from None
    scan = partial(pl.scan_delta, version=version)
    described = f"A Delta table at version {version}"
    return Columnar(
        name=name, settings=settings, path=path, open=scan, format=described, identity=path
    )


def _copy_of_pipe(path: str) -> Scratch:
    """A pipe cannot be read twice."""
    if path == "-" and sys.stdin.isatty():
        raise UsageError("Nothing is piped to standard input.", "Pipe a file, or name one.")
    copy = Scratch()
    with (
        open(copy.file, "wb") as file,
        nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as pipe,
    ):
        shutil.copyfileobj(pipe, file, 1 << 20)
    return copy


def open_stream(settings: Settings, words: frozenset[str], path: str) -> LineFile:
    """For --follow. Waits until a first row has arrived."""
    name, start = STDIN if path == "-" else path, b""
    arrivals = live.arrivals(path, name)
    while (
        len(start.strip()) < 8 and b"\n" not in start.strip(b" ") and (piece := next(arrivals, b""))
    ):
        start += piece
    if start.startswith((_PARQUET, _ARROW, _ARROW_STREAM, *_WORKBOOKS)) or text.is_packed(start):
        raise UsageError("--follow reads plain CSV or JSON lines only.")
    common: dict[str, Any] = {"name": name, "settings": settings, "path": path}
    common["arrivals"] = chain([start], arrivals)
    return JsonLines(**common) if is_json(start) else Delimited(**common, header_words=words)


def open_frame(data: Any, settings: Settings) -> Source:
    """A Polars, pandas or Arrow frame."""
    identity = f"frame {id(data)}"
    try:
        if type(data).__module__.startswith("pandas"):
            data = _from_pandas(data)
        elif not isinstance(data, pl.DataFrame | pl.LazyFrame):
            if not (isinstance(data, dict) or hasattr(data, "__arrow_c_stream__")):
                raise UsageError(f"Expected a path or a data frame, not {type(data).__name__}.")
            data = pl.DataFrame(data)
    except UsageError:
        raise
    except (pl.exceptions.PolarsError, TypeError, ValueError, ImportError) as error:
        raise DataError(f"The frame cannot be read: {error}") from None
    frame = data.lazy()
    return Columnar(
        name="the frame",
        format="A frame",
        settings=settings,
        path=None,
        open=lambda _: frame,
        identity=identity,
    )


def _from_pandas(data: Any) -> pl.DataFrame:
    """The index becomes columns. A Series has no others, and Periods become their starts."""
    frame = data if hasattr(data, "columns") else data.to_frame(data.name or "value")
    index = [
        name or (f"level_{i}" if i else names.INDEX) for i, name in enumerate(frame.index.names)
    ]
    only_counts = type(frame.index).__name__ == "RangeIndex" and frame.index.name is None
    frame = (
        frame.reset_index(drop=True)
        if only_counts or set(index) & set(frame.columns)
        else frame.rename_axis(index).reset_index()
    )
    for name in (name for name, kind in frame.dtypes.items() if str(kind).startswith("period")):
        frame[name] = frame[name].dt.start_time
    return pl.from_pandas(frame)
