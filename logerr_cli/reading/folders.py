"""Which of a folder's files are its data."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath

from logerr_cli.spec.errors import DataError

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


def is_data(path: str) -> bool:
    """Whether a file is to be read. `path` starts below the folder that the user named."""
    *folders, name = PurePath(path.lower()).parts
    if name.startswith((".", "~$")) or any(map(is_hidden_folder, folders)):
        return False
    is_other = re.search(_OTHER, name) or name.startswith(_OTHER_NAMES)
    return bool(re.search(_DATA, name)) or not is_other


def is_delta(path: str) -> bool:
    return os.path.isdir(os.path.join(path, "_delta_log"))


def matches(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """Both are split into names. Only `**` spans folders, and a folder brings its files."""
    if not path or not pattern:
        return not pattern
    if pattern[0] == "**":
        return matches(path, pattern[1:]) or matches(path[1:], pattern)
    is_alike = path[0] == pattern[0] or fnmatchcase(path[0], pattern[0])
    return is_alike and matches(path[1:], pattern[1:])


def is_hidden_folder(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def could_be_data(path: str) -> bool:
    """Whether the output should name the file, if it is passed over. `~$` is Excel's lock."""
    name = PurePath(path.lower()).name
    return bool(re.search(rf"{_DATA}|\.json$", name)) and not name.startswith(("~$", "._"))


def refuse_table_formats(argument: str, paths: Iterable[str]) -> None:
    for path in paths:
        for kind, log in _TABLE_LOGS.items():
            if re.search(log, PurePath(path).as_posix()):
                raise DataError(
                    f"{argument} is in {kind} table, whose files also hold its deleted rows.",
                    "Name a local Delta table by its own folder, or else export the current rows.",
                )
