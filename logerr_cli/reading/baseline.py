"""A baseline: the JSON that `score` wrote."""

import json
import os
from functools import partial
from typing import Any

import polars as pl

from logerr_cli.spec import limits
from logerr_cli.spec.errors import UsageError, quoted
from logerr_cli.spec.results import FORMAT_VERSION, Baseline, BaselineModel
from logerr_cli.spec.rows import key

_HINT = "Make one with: logerr score FILE -o baseline.json"
_LARGEST = 1e300
# No data gives a figure outside its range, and a huge one would let every model pass. Two floats
# that we accept are at most 975 apart in their logs.
_RANGES = {
    "n": (0, 2**63 - 1),
    "actual_total": (-_LARGEST, _LARGEST),
    "rmsle": (0, 1000),
    "mae": (0, 2 * limits.VALUE),
    "wape": (0, _LARGEST),
}


class _ImpossibleFigure(Exception):
    """Its arguments are the figure's name and its value."""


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
    except _ImpossibleFigure as error:
        name, value = error.args
        problem = f"The baseline {path} has {name} = {quoted(value)}, which no data can give."
        raise UsageError(problem, _HINT) from None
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
    columns.append(pl.Series("baseline", [_figure(g, metric) for g in groups], pl.Float64))
    n, total = _figure(overall, "n"), _figure(overall, "actual_total")
    if n is None or not n.is_integer():
        raise _ImpossibleFigure("n", n)
    return BaselineModel(int(n), total or 0.0, _figure(overall, metric), pl.DataFrame(columns))


def _figure(figures: dict[str, Any], name: str) -> float | None:
    value, (least, most) = figures[name], _RANGES[name]
    if value is None:
        return None
    if type(value) not in (int, float) or not least <= value <= most:
        raise _ImpossibleFigure(name, value)
    return float(value)
