"""From what the user named (files, folders, globs and URLs) to the paths of the files to read."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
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
    if remote.is_url(argument):
        start = len(re.split(r"/[^/]*[*?[]", argument)[0].rstrip("/"))
        below = {path: path[start:] for path in remote.list_files(argument)}
        if list(below) == [argument]:
            return [argument]
    else:
        below = {}
        for match in [argument] if os.path.isdir(argument) else _glob(argument):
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


def _glob(pattern: str) -> list[str]:
    """Python's own `**` would follow a loop of links, so our walk stands in for it."""
    before, is_recursive, after = pattern.partition("**")
    matched = glob.glob(before or os.curdir) if is_recursive else glob.glob(pattern)
    if is_recursive:
        parts = ["**", *PurePath(after.lstrip("/\\") or "*").parts]
        if after[:1] not in "/\\" or (
            before and before[-1] not in "/\\"
        ):  # within a name, it is `*`
            return _glob(f"{before}*{after}")
        matched = [
            os.path.normpath(path)
            for folder in matched
            for path in _walk(folder)
            if folders.matches(PurePath(os.path.relpath(path, folder)).parts, parts)
            and not any(
                part.startswith(".") for part in PurePath(os.path.relpath(path, folder)).parts
            )
        ]
    if not matched:
        raise UsageError(f"There is no file {pattern}.", "Check the path.")
    return matched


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
