"""Results for programs: JSON, and one tidy table. Polars writes whatever is long."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from io import BytesIO
from itertools import groupby
from typing import Any

import polars as pl

from logerr_cli.rendering.views.frame import shown
from logerr_cli.spec import results
from logerr_cli.spec.figures import OVERALL
from logerr_cli.spec.labels import per_distinct
from logerr_cli.spec.rows import KEY, MODEL
from logerr_cli.spec.version import __version__


@dataclass(frozen=True)
class _Records:
    """A list in the JSON that stays in frames until it is written."""

    frames: Callable[[], Iterable[pl.DataFrame]]

    @staticmethod
    def of(frame: pl.DataFrame) -> "_Records":
        return _Records(lambda: [nested(frame)])


def iso_times(frame: pl.DataFrame) -> pl.DataFrame:
    def spelled(times: pl.Series) -> pl.Series:
        return times.dt.to_string("%Y-%m-%d" if times.dtype == pl.Date else "%Y-%m-%dT%H:%M:%S%.f")

    return frame.with_columns(per_distinct(c, spelled) for c in frame if c.dtype.is_temporal())


def nested(frame: pl.DataFrame) -> pl.DataFrame:
    """The keys as one object, as JSON has them."""
    keys = [name for name in frame.columns if name.startswith(KEY)]
    key = pl.lit({}, pl.Struct({}))
    if keys:
        key = pl.struct(keys).struct.rename_fields([name.removeprefix(KEY) for name in keys])
    if "is_group" in frame:
        key = pl.when("is_group").then(key)
    first = [name for name in ("rule", MODEL) if name in frame]
    return iso_times(frame).select(*first, key.alias("key"), pl.exclude(*first, *keys, "is_group"))


def _document(result: results.Result) -> dict[str, Any]:
    if isinstance(result, results.Explanation):
        return {
            k: v for k, v in asdict(result).items() if k not in ("actual", "forecast", "offset")
        }
    if isinstance(result, results.Preview):
        return {
            "inputs": [
                {"holds": role, "name": n, "read_as": how} for role, n, how in result.inputs
            ],
            "columns": [{"input": n, "name": c, "part": part} for n, c, part in result.columns],
            "rules": result.rules,
            "first_rows": _Records.of(result.first_rows),
            "notes": list(map(asdict, result.notes)),
        }
    models = list(map(_model, result.models))
    if isinstance(result, results.RollingResult | results.HistoryResult):
        # One pass over the steps serves all models, as their lists are taken in this order.
        parts = (part for table in _over_time(result) for part in table.partition_by(MODEL))
        runs = groupby(parts, lambda part: part.item(0, MODEL))

        def steps_of(model: str) -> Iterator[pl.DataFrame]:
            found, own = next(runs, (None, ()))
            assert found == model, f"the steps of {found} came in place of those of {model}"
            return (nested(part.drop(MODEL)) for part in own)

        name = "windows" if isinstance(result, results.RollingResult) else "steps"
        for entry in models:
            steps = _Records(partial(steps_of, entry["model"]))
            entry[name] = steps if entry["rows"]["scored"] else []
    document = {
        "format_version": results.FORMAT_VERSION,
        "logerr_version": __version__,
        "command": result.command,
        "settings": result.settings,
        "models": models,
    }
    if isinstance(result, results.RollingResult):
        document["worst_windows"] = _Records(lambda: [nested(result.rolled.worst())])
    if isinstance(result, results.DiagnoseResult):
        document["suitability"] = result.suitability and asdict(result.suitability)
    if isinstance(result, results.GateResult) and result.is_gate:
        document |= {"passed": result.passed, "results": _Records.of(_verdicts(result))}
    return document | {"notes": list(map(asdict, result.notes))}


def _over_time(result: results.RollingResult | results.HistoryResult) -> Iterator[pl.DataFrame]:
    return result.windows() if isinstance(result, results.RollingResult) else iter(result.steps)


def _window(window: results.Window) -> dict[str, Any]:
    edges = iso_times(pl.DataFrame([{"start": window.start, "end": window.end}]))
    return edges.row(0, named=True) | window.figures


def _verdicts(result: results.GateResult) -> pl.DataFrame:
    parts = {part: f"window_{part}" for part in ("start", "end", "n")}
    window = pl.when(pl.col("window_n").is_not_null()).then(
        pl.struct(pl.col(c).alias(part) for part, c in parts.items())
    )
    return iso_times(result.verdicts).with_columns(window=window).drop(parts.values())


def _model(model: results.ModelScore) -> dict[str, Any]:
    overall = {name: model.overall[name] for name in OVERALL}
    entry: dict[str, Any] = {"model": model.model, "rows": asdict(model.rows), "overall": overall}
    if model.groups is not None:
        entry |= {"macro": model.macro, "groups": _Records.of(model.groups)}
    else:
        entry["groups"] = []
    if change := model.change:
        entry |= {"before": _window(change.before), "after": _window(change.after)}
        entry["groups"] = [] if change.groups is None else _Records.of(change.groups)
    if versus := model.versus:
        interval = versus.interval and list(versus.interval)
        derived = {"interval": interval, "method": versus.method, "verdict": versus.verdict}
        entry["versus"] = asdict(versus) | derived
        if model.groups is None:
            del entry["versus"]["win_rate"]
    if found := model.diagnosis:
        entry |= {
            "bands": found.bands.to_dicts(),
            "offsets": [{"offset": c, "rmsle": rmsle} for c, rmsle in found.offsets.items()],
            "zero_forecast_rmsle": found.zero_forecast_rmsle,
            "bias_share": found.bias_share,
            "error_is_mostly": found.error_is_mostly,
            "concentration": found.concentration,
            "worst_rows": _Records.of(found.worst_rows),
        }
    return entry


def to_dict(result: results.Result) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, _Records):
            return [record for frame in value.frames() for record in frame.iter_rows(named=True)]
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items()}
        return list(map(plain, value)) if isinstance(value, list) else value

    document: dict[str, Any] = plain(_document(result))
    return document


def json_bytes(result: results.Result) -> Iterator[bytes]:
    """Indented, with a line for each group or window, so that a baseline diffs well."""
    token, lists = os.urandom(16).hex(), []

    def set_aside(records: _Records) -> str:
        lists.append(records)
        return token

    text = json.dumps(_document(result), indent=2, allow_nan=False, default=set_aside)
    *pieces, last = _inert(text.encode()).split(f'"{token}"'.encode())
    for piece, records in zip(pieces, lists, strict=True):
        line = piece.rpartition(b"\n")[2]
        indent, comma = b"\n" + b" " * (len(line) - len(line.lstrip())), b""
        yield piece + b"["
        for frame in (part for whole in records.frames() for part in whole.iter_slices(20_000)):
            yield comma + indent + b"  "
            yield json_lines(frame).replace(b"\n", b"," + indent + b"  ", frame.height - 1)[:-1]
            comma = b","
        yield (indent if comma else b"") + b"]"
    yield last + b"\n"


def json_lines(frame: pl.DataFrame) -> bytes:
    frame.write_ndjson(buffer := BytesIO())
    return _inert(buffer.getvalue())


def _inert(data: bytes) -> bytes:
    """The same JSON, with nothing that a CI runner or a terminal would obey."""
    if b"#" in data:
        data = re.sub(rb"(##(?:vso)?)\[", rb"\1\\u005b", data)
    if not data.isascii():
        data = re.sub(rb"\xc2([\x80-\x9f])", lambda found: rb"\u%04x" % found[1][0], data)
    return data


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Keys under their own names, unless a figure has that name."""
    taken = set(frame.columns)
    renamed: dict[str, str] = {}
    for column in (name for name in frame.columns if name.startswith(KEY)):
        name = column.removeprefix(KEY)
        while name in taken:
            name += "_key"
        taken.add(renamed.setdefault(column, name))
    return pl.DataFrame([column.alias(renamed.get(column.name, column.name)) for column in frame])


def tidy(result: results.Result) -> Iterator[pl.DataFrame]:
    """The one table, in batches."""
    if isinstance(result, results.RollingResult | results.HistoryResult):
        return map(flat, _over_time(result))
    if isinstance(result, results.CheckResult):
        return iter([flat(result.verdicts)])
    if not isinstance(result, results.ScoreResult):
        values = _document(result)
        return iter([pl.DataFrame([values], schema=dict.fromkeys(values, pl.Float64))])
    tables = (
        _table(result, model).with_columns(model=pl.lit(model.model)) for model in result.models
    )
    return iter([flat(pl.concat(tables, how="diagonal").select(MODEL, pl.exclude(MODEL)))])


def _table(result: results.ScoreResult, model: results.ModelScore) -> pl.DataFrame:
    if model.diagnosis:
        return model.diagnosis.bands
    if model.change:
        return changes_table(model.change, result.metric.mean)
    table = model.groups
    if table is None:
        table = _row(model.overall)
        if versus := model.versus:
            low, high = versus.interval or (None, None)
            numbers = {
                n: getattr(versus, n)
                for n in ("reference_rmsle", "rmsle_change", "msle_difference")
            }
            numbers |= {"interval_low": low, "interval_high": high, "p_value": versus.p_value}
            table = table.with_columns(
                reference=pl.lit(versus.reference),
                **{name: pl.lit(value, pl.Float64) for name, value in numbers.items()},
                verdict=pl.lit(versus.verdict),
                metric=pl.lit(versus.metric),
                change=pl.lit(versus.change, pl.Float64),
            )
        return table
    return shown(result, table, None) if result.command == "score" else table


def _row(figures: dict[str, Any]) -> pl.DataFrame:
    types = dict.fromkeys(OVERALL, pl.Float64) | {"n": pl.Int64}
    return pl.DataFrame([{name: figures[name] for name in types}], schema=types)


def changes_table(change: results.Change, mean: str, of_groups: bool = True) -> pl.DataFrame:
    """A row for each group, or else one for the model."""
    windows, table = {"before": change.before, "after": change.after}, change.groups
    if table is None or not of_groups:
        table = pl.DataFrame([_row(w.figures).to_struct(side) for side, w in windows.items()])
        before, after = (pl.col(side).struct.field(mean) for side in windows)
        table = table.with_columns(contribution=after - before)
    columns = [pl.col(f"^{KEY}.*$"), pl.col("contribution")]
    for side, window in windows.items():
        columns += [
            pl.lit(window.start).alias(f"{side}_start"),
            pl.lit(window.end).alias(f"{side}_end"),
        ]
        columns += [pl.col(side).struct.field(name).alias(f"{side}_{name}") for name in OVERALL]
    return table.select(columns)


def to_metrics(result: results.Result) -> dict[str, float]:
    """Flat numbers for a tracker. A figure that has no value is left out."""
    if not isinstance(result, results.ScoreResult):
        return {name: value for name, value in _document(result).items() if value is not None}
    found: dict[str, float | None] = {}
    tracked_as = _names_for_trackers([model.model for model in result.models])
    for model in result.models:
        own = {name: model.overall[name] for name in OVERALL}
        own |= {f"macro_{name}": value for name, value in (model.macro or {}).items()}
        if model.versus:
            own |= {"change": model.versus.change, "p_value": model.versus.p_value}
        for side in ("before", "after") if model.change else ():
            own |= {f"{side}_{n}": v for n, v in getattr(model.change, side).figures.items()}
        prefix = f"{tracked_as[model.model]}." if len(result.models) > 1 else ""
        found |= {prefix + name: value for name, value in own.items()}
    if isinstance(result, results.GateResult) and result.is_gate:
        found["passed"] = int(result.passed)
    return {name: value for name, value in found.items() if value is not None}


def _names_for_trackers(models: list[str]) -> dict[str, str]:
    """MLflow refuses most punctuation, a name like `../a`, and one of over 250 characters."""

    def accepted(model: str) -> str:
        return re.sub(r"[^\w. -]|^\.", "_", model)[:200]

    names: dict[str, str] = {}
    taken: set[str] = set()
    # Not in the order of their scores, or two models could swap names between runs.
    for model in sorted(models, key=lambda model: (accepted(model) != model, model)):
        name, number = accepted(model), 1
        while name in taken:
            number += 1
            name = f"{accepted(model)}_{number}"
        names[model] = name
        taken.add(name)
    return names


def metrics_bytes(result: results.Result) -> bytes:
    return json.dumps(to_metrics(result), indent=2, allow_nan=False).encode() + b"\n"


def to_polars(result: results.Result) -> pl.DataFrame:
    return pl.concat(tidy(result))
