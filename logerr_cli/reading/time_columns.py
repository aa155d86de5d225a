"""Turns a time column of some files into dates, instants or step numbers."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import polars as pl

from logerr_cli.reading import times
from logerr_cli.reading.periods import as_month_numbers
from logerr_cli.reading.source import Source, are_serial_dates
from logerr_cli.reading.times import INSTANT, Clock
from logerr_cli.spec import names
from logerr_cli.spec.cells import ZONED, given
from logerr_cli.spec.errors import DataError, quoted
from logerr_cli.spec.labels import as_text, per_distinct
from logerr_cli.spec.rows import LINE_BITS
from logerr_cli.spec.spans import all_midnight
from logerr_cli.spec.tables import Field


class TimeColumn:
    def __init__(self, name: str, files: Sequence[Source], names_months: bool) -> None:
        """`files` all have the column. With `names_months`, `Jan` is the step 1."""
        self._names_months = names_months
        self._name, self._files = name, {file.number: file for file in files}
        self._first, self._settings = files[0], files[0].settings
        self._clocks: dict[int, Clock] = {}

    @cached_property
    def _sample(self) -> list[str]:
        samples = (
            given(file.sample_of(self._name), self._settings.na) for file in self._files.values()
        )
        found = next(filter(None, samples), None)
        return found or given(
            next(filter(len, self._values(self._first)), pl.Series()).head(100), self._settings.na
        )

    @cached_property
    def _counts_steps(self) -> bool:
        whole = [text for text in self._sample if re.fullmatch(r"-?\d+(\.0)?", text.strip())]
        if 2 * len(whole) <= len(self._sample) or self._are_serial or self._are_milliseconds:
            return False
        spelling, first = self._settings.time_format, whole[0].strip()
        if re.fullmatch(times.COMPACT + r"(\d{6})?", first):
            return False
        return not spelling or times.formatted(pl.Series([first]), spelling)[0] is None

    @cached_property
    def _are_serial(self) -> bool:
        return not self._settings.time_format and are_serial_dates(self._name, self._sample)

    @cached_property
    def _are_milliseconds(self) -> bool:
        """Since 1970, as pandas and most logs write times in JSON."""
        return bool(self._sample) and all(re.fullmatch(r"1\d{12}", t) for t in self._sample)

    @cached_property
    def has_zones(self) -> bool:
        samples = (file.sample_of(self._name) for file in self._files.values())
        is_epoch = self._settings.time_format == "%s" and self._settings.time_zone is not None
        return is_epoch or any(re.search(ZONED, text) for sample in samples for text in sample)

    def parse(self, texts: pl.Series, in_utc: bool) -> pl.Series:
        """Times that the user typed, in the order of day and month that the column has."""
        wall, ahead = self._clock(self._first).split(texts)
        return (wall.to_physical() - ahead).cast(INSTANT) if in_utc else wall

    def read(self, values: pl.Series, at: pl.Series, field: Field) -> pl.Series:
        """Null where a value is no time."""
        if values.dtype == pl.Date and not field.in_utc:
            return values.cast(INSTANT)
        if field.kind == "time" and self._names_months:
            return as_month_numbers(as_text(values))
        if field.kind == "time" and not values.dtype.is_temporal() and self._counts_steps:
            if values.dtype.is_integer():
                return values.cast(pl.Int64, strict=False)
            return as_text(values).str.strip_suffix(".0").cast(pl.Int64, strict=False)
        if values.dtype == pl.Datetime:
            return self._convert(self._first, field, values)
        files = (at // (1 << LINE_BITS)).rle().struct.unnest() if len(self._files) > 1 else None
        if (
            files is None
            or values.dtype != pl.String
            or not values.unique().str.contains(times.DAY_OR_MONTH_FIRST).any()
        ):
            return per_distinct(values, partial(self._convert, self._first, field))
        # Each file settles its own order of day and month.
        parts, start = [], 0
        for length, number in files.iter_rows():
            convert = partial(self._convert, self._files.get(number, self._first), field)
            parts.append(per_distinct(values.slice(start, length), convert))
            start += length
        return pl.concat(parts)

    def _convert(self, file: Source, field: Field, values: pl.Series) -> pl.Series:
        if not values.dtype.is_temporal() and self._are_milliseconds:
            values = as_text(values).cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
        wall, ahead = self._clock(file).split(values)
        if wall.null_count() > values.null_count() and self._are_serial:
            days = as_text(values).str.replace(",", ".").cast(pl.Float64, strict=False)
            wall = wall.fill_null(pl.lit(times.from_serial(days)))
        zone, is_zoned = self._settings.time_zone, ahead.is_not_null()
        if field.in_utc:
            unzoned = wall.set(is_zoned, None)
            if zone and unzoned.count():
                ahead = ahead.fill_null(pl.lit(self._offsets_in(zone, unzoned)))
            elif unzoned.count():
                raise self._mixed_zones(file)
            return (wall.to_physical() - ahead).cast(INSTANT)
        if not is_zoned.any() or all_midnight(wall.filter(is_zoned)):
            return wall
        if field.kind != "local" and not (
            zone or self._settings.time_format == "%s" or self.has_zones
        ):
            raise self._mixed_zones(file)
        if zone is None:
            return wall
        utc = (wall.to_physical() - ahead).cast(INSTANT).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(zone).dt.replace_time_zone(None).fill_null(pl.lit(wall))

    def _mixed_zones(self, file: Source) -> DataError:
        return DataError(
            f"{file.name}, column {quoted(self._name)}: some times have a zone, and others none.",
            "Name the zone of those without, such as --time-zone Europe/Berlin.",
        )

    def _offsets_in(self, zone: str, wall: pl.Series) -> pl.Series:
        placed = wall.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
        for time in wall.filter(placed.is_null()).drop_nulls():
            raise DataError(
                f"Column {quoted(self._name)} holds {time}, which the clocks of {zone} showed "
                "twice or skipped.",
                "Export the times with their offsets, or leave that hour out.",
            )
        return wall.to_physical() - placed.dt.epoch("us")

    def _clock(self, file: Source) -> Clock:
        label = f"{file.name}, column {quoted(self._name)}"
        spelling = self._settings.time_format
        clock = Clock(
            label, spelling, partial(self._values, file), names.is_about_weeks(self._name)
        )
        return self._clocks.setdefault(file.number, clock)

    def _values(self, file: Source) -> Iterator[pl.Series]:
        for values in file.values_of(self._name):
            yield as_text(values.unique(maintain_order=True)).drop_nulls()
