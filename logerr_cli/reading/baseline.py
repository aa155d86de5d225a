"""A baseline: the JSON that `score` wrote."""

import json
import os
from functools import partial
from typing import Any

import polars as pl

from logerr_cli.spec import limits
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.results import FORMAT_VERSION, Baseline, BaselineModel
from logerr_cli.spec.rows import key

_HINT = "Make one with: logerr score FILE -o baseline.json"


def read_baseline(path: str, metric: str) -> Baseline:
    try:
        if os.path.getsize(path) > limits.BASELINE_BYTES:
            most = limits.BASELINE_BYTES // limits.MB
            raise UsageError(f"{path} is over {most:,} MB, a baseline's limit.")
        with open(path, "rb") as file:
            content = file.read(limits.BASELINE_BYTES)
    except OSError as error:
        raise UsageError(f"The baseline {path} cannot be read: {error.strerror}.", _HINT) from None
    try:
        document = json.loads(content, object_hook=partial(_slim, metric))
        version = document["format_version"]
        if version == FORMAT_VERSION and document["command"] == "score":
            by = tuple(map(str.__str__, document["settings"]["by"]))
            models = {str.__str__(m["model"]): _model(m, by, metric) for m in document["models"]}
            if models:
                return Baseline(path, dict(document["settings"]), by, models)
    except (
        ArithmeticError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
        pl.exceptions.PolarsError,
    ):
        version = None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(
            f"{path} has format version {version}; this logerr reads up to {FORMAT_VERSION}.",
            "Upgrade logerr, or make the baseline again with this version.",
        )
    raise UsageError(f"{path} is not the JSON that `logerr score` writes.", _HINT)


def _slim(metric: str, item: dict[str, Any]) -> dict[str, Any]:
    """A million groups need not keep all their figures in memory."""
    is_group = isinstance(item.get("key"), dict) and metric in item
    return {"key": item["key"], metric: item[metric]} if is_group else item


def _model(model: dict[str, Any], by: tuple[str, ...], metric: str) -> BaselineModel:
    overall, groups = model["overall"], model["groups"] if by else []
    columns = [
        pl.Series(key(name), [g["key"][name] for g in groups], pl.String).str.normalize("NFKC")
        for name in by
    ]
    columns.append(pl.Series("baseline", [_finite(g[metric]) for g in groups], pl.Float64))
    total = _finite(overall["actual_total"]) or 0.0
    if not 0 <= overall["n"] < 2**63:
        raise ValueError(overall["n"])
    return BaselineModel(int(overall["n"]), total, _finite(overall[metric]), pl.DataFrame(columns))


def _finite(value: Any) -> float | None:
    if value is not None and not abs(value) < 1e300:
        raise ValueError(value)
    return None if value is None else float(value)
