"""From what the user named (files, folders, globs and URLs) to the paths of the files to read."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from logerr_cli.reading import folders, remote
from logerr_cli.reading.source import Source
from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError, UsageError


def expand(argument: str, passed_over: list[str] | None = None) -> list[str]:
    """The files that one argument means. Those that look like data and are not read are listed."""
    if (
        argument == "-"
        or folders.is_delta(argument)
        or (os.path.exists(argument) and not os.path.isdir(argument))
    ):
        return [argument]
    if not argument:  # such as an unset variable, which must not mean the current folder
        raise UsageError("A file's name is empty.", "Check the path.")
    if not remote.is_url(argument):
        start, pattern = folders.split_glob(argument, os.path.isdir)
        listing = _local_listing(start, pattern)
    elif remote.is_file(argument):
        return [argument]
    else:
        urls = remote.list_files(argument)
        start, pattern = folders.split_glob(
            argument, lambda folder: any(url.startswith(folder) for url in urls)
        )
        listing = {
            url: url[len(start) :].lstrip("/").split("/") for url in urls if url.startswith(start)
        }
    matched = {path: below for path, below in listing.items() if folders.matches(below, pattern)}
    if pattern and not matched:
        raise UsageError(f"There is no file {argument}.", "Check the path.")
    folders.refuse_table_formats(argument, matched)
    found = sorted(path for path, below in matched.items() if folders.is_data(below, pattern))
    if remote.is_url(argument):
        _refuse_parts_of_remote_tables(argument, found, listing)
    if passed_over is not None:
        passed_over += sorted(filter(folders.could_be_data, matched.keys() - found))
    if not found:
        raise DataError(f"{argument} holds no data files.")
    return found


def _local_listing(start: str, pattern: Sequence[str]) -> dict[str, Sequence[str]]:
    """The files that may match, each with its names below `start`.

    Python's own `**` would follow a loop of links, so our walk takes over there.
    """
    shallow = "/".join(takewhile(lambda name: name != "**", pattern))
    listing: dict[str, Sequence[str]] = {}
    for match in glob.glob(shallow, root_dir=start or None) if shallow else [""]:
        path = os.path.join(start, match)
        if os.path.isdir(folder := path or os.curdir):
            for file in _walk(folder):
                below = os.path.relpath(file, folder)
                listing[os.path.join(path, below)] = PurePath(match, below).parts
        elif match:
            listing[path] = PurePath(match).parts
    return listing


def _walk(folder: str) -> list[str]:
    """Links are followed, but no folder is entered twice."""

    def refuse(error: OSError) -> None:
        if not folders.is_hidden_folder(os.path.basename(error.filename)):
            raise UsageError(f"{error.filename} cannot be read: {error.strerror}.")

    found, entered = [], set()
    for parent, children, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in entered:
            children.clear()
            continue
        entered.add(real)
        # A hidden folder comes last, in case a link gives it a second name that is not hidden.
        children[:] = sorted(
            set(children) - {".git", ".venv"}, key=lambda c: (folders.is_hidden_folder(c), c)
        )
        found += [os.path.join(parent, name) for name in files]
    return found


def _refuse_parts_of_tables(paths: Iterable[str]) -> None:
    """A glob or a partition may name a table's files without its log."""
    parents = {PurePath(os.path.dirname(path)) for path in paths}
    for folder in {above for parent in parents for above in (parent, *parent.parents)}:
        logs = [str(folder / name) for name in ("_delta_log", ".hoodie")]
        logs += glob.glob(os.path.join(glob.escape(str(folder)), "metadata", "*.metadata.json"))
        folders.refuse_table_formats(str(folder), filter(os.path.exists, logs))


def _refuse_parts_of_remote_tables(url: str, found: Sequence[str], listing: Iterable[str]) -> None:
    parquet = [path for path in found if path.endswith(".parquet")]
    nearby = [*listing, *remote.logs_above(url)] if parquet else []
    for table, log in {folders.table_of_log(path): path for path in nearby}.items():
        if table and any(path.startswith(table) for path in parquet):
            folders.refuse_table_formats(url, [log])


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
    """Gives each source the columns that its path holds."""
    short = Counter(PurePath(source.name).name for source in sources)
    for source in sources:
        path = PurePath(source.name)
        for part in path.parent.parts:
            column, is_partition, value = map(unquote, part.partition("="))
            if is_partition and column and not names.matches(column, source.columns):
                source.constants[column] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
        source.constants[names.FILE] = path.name if short[path.name] == 1 else source.name
        source.constants[names.FOLDER] = PurePath(os.path.abspath(path)).parent.name
