"""From what the user named (files, folders, globs, URLs, frames) to open sources."""

import glob
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import polars as pl

from logerr_cli.reading import folders, remote
from logerr_cli.reading.columnar import Columnar, scan_parquet
from logerr_cli.reading.delimited import Delimited
from logerr_cli.reading.source import Source
from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError, redact
from logerr_cli.spec.scratch import Scratch
from logerr_cli.spec.settings import Settings

STDIN = "standard input"


def expand(argument: str, passed_over: list[str] | None = None) -> list[str]:
    """The files that one argument means. Those that look like data and are not read are listed."""
    if argument == "-" or (os.path.exists(argument) and not os.path.isdir(argument)):
        return [argument]
    if remote.is_url(argument):
        start = len(re.split(r"/[^/]*\*", argument)[0].rstrip("/"))
        below = {path: path[start:] for path in remote.list_files(argument)}
        if list(below) == [argument]:
            return [argument]
    else:
        matched = [argument] if os.path.isdir(argument) else glob.glob(argument, recursive=True)
        if not matched:
            raise UsageError(f"There is no file {argument}.", "Check the path.")
        below = {}
        for match in matched:
            if os.path.isdir(match):
                below |= {path: os.path.relpath(path, match) for path in _walk(match)}
            else:
                below[match] = os.path.basename(match)
    folders.refuse_table_formats(argument, below)
    found = sorted(path for path, own in below.items() if folders.is_data(own))
    if passed_over is not None:
        passed_over += sorted(filter(folders.could_be_data, below.keys() - found))
    if not found:
        raise DataError(f"{argument} holds no data files.")
    return found


def _walk(folder: str) -> list[str]:
    def refuse(error: OSError) -> None:
        if not folders.is_hidden_folder(os.path.basename(error.filename)):
            raise UsageError(f"{error.filename} cannot be read: {error.strerror}.")

    found = []
    for parent, children, files in os.walk(folder, onerror=refuse, followlinks=True):
        children[:] = [name for name in children if name not in (".git", ".venv")]
        found += [os.path.join(parent, name) for name in files]
    return found


def _refuse_parts_of_tables(paths: Iterable[str]) -> None:
    """A glob or a partition may name a table's files without its log."""
    parents = {PurePath(os.path.abspath(path)).parent for path in paths}
    for folder in {above for parent in parents for above in (parent, *parent.parents)}:
        logs = [str(folder / name) for name in ("_delta_log", ".hoodie")]
        logs += glob.glob(os.path.join(glob.escape(str(folder)), "metadata", "*.metadata.json"))
        folders.refuse_table_formats(str(folder), filter(os.path.exists, logs))


def named_paths(data: Any) -> list[str]:
    arguments = data if isinstance(data, list | tuple) else [data]
    return [os.fspath(given) for given in arguments if isinstance(given, str | os.PathLike)]


def paths_of(data: Any, without: Iterable[str], passed_over: list[str]) -> list[str]:
    """Each file once; none for a frame. `without` keeps a truth file out of its own folder."""
    named = named_paths(data)
    if len(named) < (len(data) if isinstance(data, list | tuple) else 1):
        return []
    others = set(map(os.path.realpath, without))
    unique: dict[str, str] = {}
    for path in (path for argument in named for path in expand(argument, passed_over)):
        if (real := os.path.realpath(path)) not in others or path in named:
            unique.setdefault(real, path)
    if not unique:
        raise UsageError("There is no file to read.")
    if len(unique) > 1 or named != list(unique.values()):
        _refuse_parts_of_tables(path for path in unique if path.endswith(".parquet"))
    return list(unique.values())


def label_paths(sources: Sequence[Source]) -> None:
    """Give each source the columns that its path holds."""
    short = Counter(PurePath(source.name).name for source in sources)
    for source in sources:
        path = PurePath(source.name)
        for part in path.parent.parts:
            column, is_partition, value = map(unquote, part.partition("="))
            if is_partition and column and not names.matches(column, source.columns):
                source.constants[column] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
        source.constants[names.FILE] = path.name if short[path.name] == 1 else source.name
        source.constants[names.FOLDER] = PurePath(os.path.abspath(path)).parent.name


def open_file(
    settings: Settings, words: frozenset[str], path: str, previous: Source | None
) -> Source:
    """The content decides the format. `words` are those that a header may hold."""
    name, copy = STDIN if path == "-" else redact(path), None
    if remote.is_url(path):
        if not remote.is_web(path) and path.endswith((".parquet", ".pq")):
            return Columnar(name=name, settings=settings, path=path, open=remote.scan_parquet)
        copy = remote.download(path)
    try:
        if copy is None and (path == "-" or not os.path.isfile(path)):
            copy = _copy_of_pipe(path)
        path = copy.file if copy else os.path.abspath(path)
        with open(path, "rb") as start:
            magic = start.read(4)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    if magic == b"PAR1":
        return Columnar(
            name=name,
            settings=settings,
            path=path,
            open=scan_parquet,
            copy=copy,
            size=os.path.getsize(path),
        )
    if magic == b"PK\3\4":
        from logerr_cli.reading.workbook import open_workbook

        return open_workbook(path, name, settings, words)
    neighbour = previous.dialect if isinstance(previous, Delimited) else None
    return Delimited(
        name=name, settings=settings, path=path, copy=copy, header_words=words, neighbour=neighbour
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


def open_frame(data: Any, settings: Settings) -> Source:
    """A Polars, pandas or Arrow frame."""
    try:
        if type(data).__module__.startswith("pandas"):
            data = pl.from_pandas(data, include_index=any(data.index.names))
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
        name="the frame", format="A frame", settings=settings, path=None, open=lambda _: frame
    )
