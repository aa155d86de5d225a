"""Which of a folder's files are its data."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from logerr_cli.spec.errors import DataError

_DATA = (".csv", ".tsv", ".gz", ".zst", ".parquet", ".xlsx")
# What a folder of forecasts holds beside them.
_OTHER = (".md", ".json", ".yml", ".yaml", ".toml", ".html", ".xml", ".pdf", ".png", ".crc")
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
    return name.endswith(_DATA) or not (name.endswith(_OTHER) or name.startswith(_OTHER_NAMES))


def is_hidden_folder(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def could_be_data(path: str) -> bool:
    """Whether the output should name the file, if it is passed over. `~$` is Excel's lock."""
    name = PurePath(path.lower()).name
    return name.endswith((*_DATA, ".json")) and not name.startswith(("~$", "._"))


def refuse_table_formats(argument: str, paths: Iterable[str]) -> None:
    for path in paths:
        for kind, log in _TABLE_LOGS.items():
            if re.search(log, PurePath(path).as_posix()):
                raise DataError(
                    f"{argument} is in {kind} table, whose files also hold its deleted rows.",
                    "Export the table's current rows to Parquet, and score those.",
                )
