"""Which files a folder or a glob means, by their names alone: on disk and in a bucket alike."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatch
from pathlib import PurePath

from logerr_cli.spec.errors import DataError

WILDCARD = r"[*?[]"
_DATA = r"\.(csv|tsv|gz|zst|parquet|xlsx|xls|ods|jsonl|ndjson|feather|arrow)$"
# What a folder of forecasts holds beside them: documents, settings, pictures and scripts.
_OTHER = (
    r"\.(md|rst|html|pdf|docx|pptx|json|yml|yaml|toml|xml|cfg|ini|lock|log|crc|png|jpg|svg"
    r"|py|pyc|ipynb|r|rmd|qmd|rproj|jl|js|sh|bat|ps1|sql)$"
)
_OTHER_NAMES = ("_", "readme", "license", "licence", "metadata", "thumbs.db", "desktop.ini")
# Such a table keeps the files of deleted rows, and only its log says which they are.
_TABLE_LOGS = {
    "a Delta": r"(^|/)_delta_log(/|$)",
    "a Hudi": r"(^|/)\.hoodie(/|$)",
    "an Iceberg": r"(^|/)metadata/[^/]*\.metadata\.json",
}
LOG_FOLDERS = ("_delta_log", ".hoodie", "metadata")


def split_glob(argument: str, is_folder: Callable[[str], bool]) -> tuple[str, list[str]]:
    """The folder to search, and the names to match below it. One that exists is never a glob."""
    text, start = argument.replace(os.sep, "/"), 0
    if is_folder(text.rstrip("/") + "/"):
        return argument, []
    for name in re.finditer(r"[^/]*/", text):
        if re.search(WILDCARD, name[0]) and not is_folder(text[: name.end()]):
            break
        start = name.end()
    # `*/` asks for folders, which is to ask for whatever they hold.
    rest = text[start:] + "*" if text.endswith("/") else text[start:]
    return argument[:start], list(PurePath(rest).parts)


def matches(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """Both are split into names. Only `**` spans folders, and a folder brings its files."""
    if not path or not pattern:
        return not pattern
    is_hidden = path[0].startswith(".") and not pattern[0].startswith(".")
    if pattern[0] == "**":
        return matches(path, pattern[1:]) or (not is_hidden and matches(path[1:], pattern))
    return not is_hidden and fnmatch(path[0], pattern[0]) and matches(path[1:], pattern[1:])


def is_data(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a file that matches is to be read.

    `*` must not bring in the drafts in Spark's `_temporary`, but `_temp*` asks for them.
    """
    asked_for = [name for name in pattern if is_hidden_folder(name)]
    for folder in filter(is_hidden_folder, path[:-1]):
        if not any(fnmatch(folder, name) for name in asked_for):
            return False
    name = path[-1].lower()
    if name.startswith((".", "~$")):
        return False
    is_other = re.search(_OTHER, name) or name.startswith(_OTHER_NAMES)
    return bool(re.search(_DATA, name)) or not is_other


def is_delta(path: str) -> bool:
    return os.path.isdir(os.path.join(path, "_delta_log"))


def is_hidden_folder(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def could_be_data(path: str) -> bool:
    """Whether the output should name the file, if it is passed over. `~$` is Excel's lock."""
    name = PurePath(path.lower()).name
    return bool(re.search(rf"{_DATA}|\.json$", name)) and not name.startswith(("~$", "._"))


def table_of_log(url: str) -> str | None:
    """The table's folder, if this file is in a table's log."""
    found = re.search("|".join(_TABLE_LOGS.values()), url)
    return url[: found.start() + 1] if found else None


def refuse_table_formats(argument: str, paths: Iterable[str]) -> None:
    for path in paths:
        for kind, log in _TABLE_LOGS.items():
            if re.search(log, PurePath(path).as_posix()):
                raise DataError(
                    f"{argument} is in {kind} table, whose files also hold its deleted rows.",
                    "Name a local Delta table by its own folder, or else export the current rows.",
                )
