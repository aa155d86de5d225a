"""How an option is declared. Flags, config keys and Python keywords all derive from this."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import date
from numbers import Real
from typing import Any, Literal, Self

from logerr_cli.spec.errors import UsageError, quoted

Kind = Literal["text", "texts", "path", "table", "result", "number", "count", "flag"]


@dataclass(frozen=True)
class Option:
    kind: Kind
    metavar: str
    help: str
    short: str
    choices: tuple[str, ...]
    default: Any
    shared: bool  # a key at the top of a config reaches it


def option(
    kind: Kind,
    metavar: str,
    help: str,
    *,
    default: Any = None,
    short: str = "",
    choices: tuple[str, ...] = (),
    shared: bool = True,
) -> Any:
    default = {"texts": (), "flag": False}.get(kind, default)
    declared = Option(kind, metavar or "|".join(choices), help, short, choices, default, shared)
    return field(default=default, metadata={"option": declared})


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """Checks and normalises the fields of a subclass."""

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return {item.name: item.metadata["option"] for item in fields(cls)}

    @classmethod
    def from_mapping(cls, given: Mapping[str, Any]) -> Self:
        """Takes the keys that it declares."""
        return cls(**{name: given.get(name) for name in cls.declared()})

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            setattr(self, name, checked(flag_of(name), declared, getattr(self, name)))


def checked(label: str, declared: Option, value: Any) -> Any:
    if value is None:
        return declared.default
    if declared.kind in ("number", "count") and isinstance(value, str):
        with suppress(ValueError):
            value = int(value) if value.isdigit() else float(value)
    if _is_number(value) and hasattr(value, "item"):  # NumPy's float32 cannot hold the limits
        value = float(str(value)) if isinstance(value.item(), float) else value.item()
    wanted = "text"
    match declared.kind, value:
        case "flag", bool():
            return value
        case "flag", _:
            wanted = "true or false"
        case "number", _:
            if _is_number(value) and 0 <= value < 1e100:
                return float(value)
            wanted = "a number, 0 or more"
        case "count", _:
            if _is_number(value) and 0 <= value < 1e18 and value == math.floor(value):
                return int(value)
            wanted = "a whole number, 0 or more"
        case "path" | "table" | "result", str() | os.PathLike():
            return os.fspath(value)
        case "table", _ if hasattr(type(value), "columns"):  # a frame, from Python
            return value
        case "result", _ if hasattr(value, "models"):  # of an earlier call, from Python
            return value
        case "texts", _:
            items = value if isinstance(value, list | tuple) else [value]
            if all(isinstance(item, str) or _is_number(item) for item in items):
                return tuple(map(str, items))
        case "text", _ if isinstance(value, str | date) or _is_number(value):
            if not declared.choices:
                return str(value)
            if (choice := str(value).lower()) in declared.choices:
                return choice
            wanted = "one of " + " ".join(map(quoted, declared.choices))
    raise UsageError(f"{label} takes {wanted}, not {quoted(value)}.")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
