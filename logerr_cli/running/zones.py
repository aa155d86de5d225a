"""Decides whether times with a zone are instants, or days that happen to carry one."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from logerr_cli.planning.pairing import shared
from logerr_cli.planning.routes import FORECAST_TIME, Routes
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.query import Query
from logerr_cli.spec.spans import DAY, all_midnight
from logerr_cli.spec.tables import Field, View

Column = tuple[View, str]


def with_zones(query: Query, is_stream: bool = False) -> Query:
    """Only a file with zones in its first rows, all at midnight, is read further."""
    inputs, columns, pairing = query.inputs, query.columns, query.columns.pairing
    keys: dict[str, list[Column]] = {}
    for ours, theirs in pairing.keys if inputs.truth else ():
        if (
            inputs.truth
            and inputs.data.spelling(ours)
            and not (pairing.period and (ours, theirs) == pairing.times)
        ):
            keys[ours] = [(inputs.data, ours), (inputs.truth, theirs)]
    for ours, theirs in shared(inputs.data.columns, inputs.lookup, set()) if inputs.lookup else ():
        keys.setdefault(ours, [(inputs.data, ours)]).append((inputs.lookup or inputs.data, theirs))
    utc_keys = {name for name, both in keys.items() if _has_zones(both) and _has_clock_times(both)}
    for name in utc_keys:
        _require_zones(query, keys[name])

    if inputs.truth and pairing.period and pairing.times and not query.settings.time_zone:
        _require_one_zone([(inputs.data, pairing.times[0]), (inputs.truth, pairing.times[1])])

    routes = Routes(query)
    asked = {field.column for field in query.fields.values() if field.kind == "time"}
    is_horizon = FORECAST_TIME in routes.kinds
    times = {
        name: keys.get(name) or [(holder, name)]
        for name in filter(None, (columns.time, columns.cutoff))
        if (name in asked or is_horizon)
        and (holder := inputs.holder(name))
        and not (pairing.period and name in pairing.dated_key)
    }
    zoned = [name for name, own in times.items() if _has_zones(own)]
    # A stream cannot show that all of its times will be midnights.
    are_days = not (zoned and is_stream) and not any(
        _has_clock_times(times[name]) for name in zoned
    )
    if not are_days and (
        is_horizon or query.settings.time_zone or getattr(query.settings, "naive", None)
    ):
        _require_zones(query, [column for own in times.values() for column in own])
        zoned = list(times)
    return replace(
        query, utc_keys=frozenset(utc_keys), utc_times=frozenset(() if are_days else zoned)
    )


def _has_zones(columns: Sequence[Column]) -> bool:
    return any(
        view.kind(column) in ("date", "digits", "integer") and view.has_zones(column)
        for view, column in columns
    )


def _has_clock_times(columns: Sequence[Column]) -> bool:
    """Whether any time, as it is written, is not a midnight."""
    stored = [(view.table, column) for view, column in columns if not view.is_made(column)]
    if not all(all_midnight(table.parse_times(table.sample(c), c)) for table, c in stored):
        return True
    is_clock_time = (pl.col("time").to_physical() % DAY != 0).any()
    scans = (table.scan({"time": Field(column, "local")}) for table, column in stored)
    return any(rows.select(is_clock_time).collect().item() for rows in scans)


def _require_one_zone(columns: Sequence[Column]) -> None:
    """Days are cut as the times are written, which must be alike on both sides."""
    if not all(_has_zones([column]) and _has_clock_times([column]) for column in columns):
        return
    ours, theirs = (
        view.table.scan({"wall": Field(c, "local"), "utc": Field(c, "date", in_utc=True)})
        .select((pl.col("wall") - pl.col("utc")).unique().drop_nulls())
        .collect()
        .to_series()
        for view, c in columns
    )
    if set(ours).isdisjoint(theirs):
        raise DataError(
            f"{columns[0][0].name} and {columns[1][0].name} write their times in different zones, "
            "so their days begin at different moments.",
            "Name the zone whose days count, such as --time-zone Europe/Berlin.",
        )


def _require_zones(query: Query, columns: Sequence[Column]) -> None:
    if query.settings.time_zone or query.settings.time_format == "%s":
        return
    zoned = next(pair for pair in columns if _has_zones([pair]))
    for view, column in columns:
        if not _has_zones([(view, column)]):
            raise DataError(
                f"{zoned[0].name}, column {quoted(zoned[1])} has clock times with a zone, but "
                f"{view.name}, column {quoted(column)} has times without one.",
                "Name their zone, such as --time-zone Europe/Berlin or --time-zone UTC.",
            )
