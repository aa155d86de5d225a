"""`logerr.toml`, or `[tool.logerr]` in `pyproject.toml`."""

import os
import re
from collections.abc import Mapping
from typing import Any

from logerr_cli.spec import limits
from logerr_cli.spec.errors import UsageError, quoted, suggest
from logerr_cli.spec.options import Option, checked
from logerr_cli.spec.settings import COMMANDS


def find_config() -> str | None:
    """The nearest config, from the current folder up."""
    folder = os.getcwd()
    while True:
        own, shared = (os.path.join(folder, name) for name in ("logerr.toml", "pyproject.toml"))
        if os.path.isfile(own):
            return os.path.relpath(own)
        # Someone else's broken pyproject.toml is not our problem unless it mentions us.
        if os.path.isfile(shared) and b"logerr" in _read(shared) and _table(shared) is not None:
            return os.path.relpath(shared)
        if folder == (folder := os.path.dirname(folder)):
            return None


def read_config(path: str, command: str) -> dict[str, Any]:
    """The options that the file gives a command. Every key is checked, whoever it is for."""
    table = _table(path)
    if table is None:
        raise UsageError(f"{path} has no [tool.logerr] table.")
    known = {
        name: {**settings.declared(), **output.declared()}
        for name, (settings, output) in COMMANDS.items()
    }
    sections = {name: table.pop(name) for name in COMMANDS if isinstance(table.get(name), dict)}
    every = {k: v for own in reversed(known.values()) for k, v in own.items()}
    top = _options(path, table, every)
    own = {name: _options(path, section, known[name]) for name, section in sections.items()}
    shared = {name for name, option in known[command].items() if option.shared}
    return {name: value for name, value in top.items() if name in shared} | own.get(command, {})


def meant_for_check(path: str, command: str) -> list[str]:
    """The rules at the top of the file that the command has too, but does not take from there."""
    declared = COMMANDS[command][0].declared()
    return [key for key in _table(path) or () if key in declared and not declared[key].shared]


def _options(path: str, table: dict[str, Any], known: Mapping[str, Option]) -> dict[str, Any]:
    options = {}
    for key, given in table.items():
        name = key.replace("-", "_")
        if name not in known or name == "config":
            keys = [option.replace("_", "-") for option in known if option != "config"]
            raise UsageError(
                f"{path} has an unknown key {quoted(key)}.", suggest(key, keys, "keys")
            )
        if name in options:
            raise UsageError(f"{path} sets {quoted(key)} twice.")
        value = checked(f"{path}: {key}", known[name], given)
        if known[name].kind in ("path", "table", "result") and not re.match(r"-$|\w+://", value):
            value = os.path.join(os.path.dirname(path), value)
        options[name] = value
    return options


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(limits.CONFIG_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UsageError(f"The config {path} cannot be read: {error}") from None


def _table(path: str) -> dict[str, Any] | None:
    import tomllib

    if len(data := _read(path)) > limits.CONFIG_BYTES:
        raise UsageError(f"{path} is over {limits.CONFIG_BYTES // limits.MB} MB, a config's limit.")
    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    tool = document.get("tool")
    if isinstance(tool, dict) and isinstance(table := tool.get("logerr"), dict):
        if os.path.basename(path) != "pyproject.toml" and len(document) > 1:
            raise UsageError(f"{path} has keys outside its [tool.logerr] table.", "Move them in.")
        return table
    return None if os.path.basename(path) == "pyproject.toml" else document
