"""JSON lines: an object on each line."""

import io
import json
import math
import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from logerr_cli.reading.lines import Block, LineFile
from logerr_cli.reading.source import Wanted, has_summary_label
from logerr_cli.spec.errors import DataError, TotalsSuspected
from logerr_cli.spec.findings import FAULT, Finding
from logerr_cli.spec.rows import AT

_PROBED_LINES = 1000  # whose keys are the columns


def is_json(head: bytes) -> bool:
    """Also in UTF-16, which Windows PowerShell's `>` writes."""
    narrow = head[:4096].lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")
    return bool(re.match(rb'\s*(\{\s*"|\[\s*\{)', narrow))


@dataclass(eq=False, kw_only=True)
class JsonLines(LineFile):
    format: str = "JSON lines"
    mark: str | None = "."

    def __post_init__(self) -> None:
        lines = filter(bytes.strip, io.BytesIO(self.read_head()))
        self._objects = list(map(_object, islice(lines, _PROBED_LINES)))
        if not self._objects or self._objects[0] is None:
            raise DataError(
                f"{self.name} is JSON, but not with one whole object on each line.",
                "Write it as JSON lines, such as with: jq -c '.[]' FILE | logerr score -",
            )
        self._keys = list(dict.fromkeys(key for found in self._objects for key in found or ()))
        self.set_columns(self._keys)

    def has_first_row(self, head: bytes) -> bool:
        return bool(head.strip())

    def sample(self, position: int) -> list[str]:
        return [
            _spell(found.get(self._keys[position])) or "" for found in self._objects[:100] if found
        ]

    def kinship(self, wanted: Wanted) -> Hashable:
        return type(self), *self._keys

    def last_block(self, data: bytes, at: int) -> Block:
        last = _object(data.rstrip().rpartition(b"\n")[2]) or {}
        if self.watches_for_totals and has_summary_label([_spell(v) or "" for v in last.values()]):
            raise TotalsSuspected
        return super().last_block(data, at)

    def parse(self, block: Block, wanted: Wanted, findings: list[Finding]) -> pl.DataFrame:
        keys = {name: self._keys[position] for name, position in wanted.positions.items()}
        texts = {keys[name] for name in keys.keys() - wanted.numbers}
        schema = {key: pl.String if key in texts else pl.Float64 for key in keys.values()}
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_ndjson(block.data, schema=schema or {self._keys[0]: pl.String})
            if frame.height == block.lines:
                at = pl.Series(AT, np.arange(block.at, block.at + block.lines))
                return pl.DataFrame(
                    [at, *(frame[key].rechunk().alias(name) for name, key in keys.items())]
                )
        # Empty lines, numbers in quotes, Python's NaN or a fault.
        lines = {
            at: line for at, line in enumerate(block.data.split(b"\n"), block.at) if line.strip()
        }
        objects = {at: found for at, line in lines.items() if (found := _object(line)) is not None}
        if bad := sorted(lines.keys() - objects.keys()):
            shown, hint = (
                lines[bad[0]].decode(errors="replace").strip(),
                "Correct it, or remove it.",
            )
            findings.append(
                Finding(FAULT, len(bad), "is not a JSON object", "", bad[0], (shown,), hint)
            )
        columns = (
            pl.Series(name, [_spell(found.get(key)) for found in objects.values()], pl.String)
            for name, key in keys.items()
        )
        return pl.DataFrame([pl.Series(AT, list(objects), pl.Int64), *columns])


def _object(line: bytes) -> dict[str, Any] | None:
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _spell(value: Any) -> str | None:
    """As Polars does, where it reads a value as text."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, float) and math.isfinite(value):
        return format(Decimal(repr(value)), "f").removesuffix(".0")  # never with an exponent
    return None if value is None else json.dumps(value)
