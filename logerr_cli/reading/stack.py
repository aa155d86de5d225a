"""Files stacked by column name, scanned as typed rows."""

from collections.abc import Hashable, Sequence

import polars as pl

from logerr_cli.reading import numbers
from logerr_cli.reading.batches import detach, each_batch
from logerr_cli.reading.periods import NumberedPeriods
from logerr_cli.reading.source import Source, Wanted, unparsed, with_unreadable
from logerr_cli.reading.time_columns import TimeColumn
from logerr_cli.reading.times import Clock, formatted
from logerr_cli.spec import names
from logerr_cli.spec.cells import given
from logerr_cli.spec.errors import DataError, UsageError, quoted, suggest
from logerr_cli.spec.labels import as_key, as_text
from logerr_cli.spec.rows import AT, LINE_BITS
from logerr_cli.spec.tables import ColumnKind, Field, Fields, Part, RowRange

_TIMES = ("time", "date", "local")
_LOOK_AHEAD_ROWS = 2_000_000
_TELLING_ROWS, _TELLING_VALUES = 20, 3  # which two exports do not share by chance


class Stack:
    def __init__(self, files: list[Source]) -> None:
        self.files = files
        self.name = files[0].name + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
        self.rows = sum(file.rows for file in files)
        self.columns: list[str] = []
        self._settings = files[0].settings
        self._time_columns: dict[str, TimeColumn] = {}
        self._kinds: dict[str, ColumnKind] = {}
        self._periods = NumberedPeriods(self, self._settings)
        self._was_suspected = False
        seen: set[str] = set()
        for file in files:
            own = dict.fromkeys([*file.columns, *file.constants])
            new = [c for c in own if names.fold(c) not in seen and c not in names.DERIVED]
            self.columns += [self._spell(file, column) for column in new]
            seen.update(map(names.fold, new))
        # Layouts expect the labels on the left, where pandas shows them.
        index = set(map(names.fold, files[0].index_columns()))
        self.columns.sort(key=lambda column: names.fold(column) not in index)

    def _spell(self, file: Source, column: str) -> str:
        """Keys and models get the same name in the output, however an export cased the header."""
        if len(file.positions.get(names.fold(column), ())) > 1:
            return column
        typed = (*self._settings.by, *(self._settings.forecast or names.FORECAST))
        return names.fold(column) if names.fold(column) in typed else column.strip()

    def _holder(self, column: str) -> Source:
        """The first file that has the column, if possible with rows."""
        holders = (file for file in self.files if file.has(column))
        first = next(holders, self.files[0])
        if len(self.files) == 1 or first.sample_of(column):
            return first
        return next((file for file in holders if not file.is_empty), first)

    def kind(self, column: str) -> ColumnKind:
        """By the first file that has the column; an integer only if every file stores one."""
        if column not in self._kinds:
            kinds = (file.kind_of(column) for file in self.files if file.has(column))
            first: ColumnKind = next(kinds, "text")
            is_mixed = first == "integer" and any(kind != first for kind in kinds)
            self._kinds[column] = "digits" if is_mixed else first
            if first in ("text", "number") and self._follows_time_format(column):
                self._kinds[column] = "date"
        return self._kinds[column]

    def _follows_time_format(self, column: str) -> bool:
        """Spellings such as `10/26` and `010.2026` are dates only by --time-format."""
        settings = self._settings
        is_named = names.matches(column, filter(None, [settings.time, settings.cutoff]))
        if not settings.time_format or not (
            is_named or names.is_about_dates(column) or names.is_part_of_year(column)
        ):
            return False
        sample = pl.Series(given(self.sample(column), settings.na), dtype=pl.String)
        return 2 * formatted(sample.str.strip_chars(), settings.time_format).count() > len(sample)

    def sample(self, column: str) -> list[str]:
        return self._holder(column).sample_of(column)

    def labels(self, column: str, most: int) -> list[str] | None:
        found: dict[str, None] = {}
        for file in self.files:
            for values in file.values_of(column):
                found |= dict.fromkeys(as_text(values.unique(maintain_order=True)).drop_nulls())
                if len(found) > most:
                    return None
        return list(found)

    def first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        fields = {f"column {n}": Field(c, "label", optional=True) for n, c in enumerate(columns)}
        return detach(self.scan(fields).head(_LOOK_AHEAD_ROWS).collect())[0].select(list(fields))

    def twins(self, value: str) -> tuple[Source, Source] | None:
        columns, alike = [value, *self.columns[:20]], dict[Hashable, list[Source]]()
        for file in self.files:
            alike.setdefault(tuple(tuple(file.sample_of(c)[:1]) for c in columns), []).append(file)
        seen: dict[Hashable, Source] = {}
        for file in (file for files in alike.values() if len(files) > 1 for file in files):
            heads = (next(file.values_of(c), pl.Series()).head(_TELLING_ROWS) for c in columns)
            start = tuple(tuple(as_text(head)) for head in heads)
            if len(set(start[0])) >= _TELLING_VALUES and seen.setdefault(start, file) is not file:
                return seen[start], file
        return None

    def lacking(self, column: str) -> list[int]:
        return [file.number for file in self.files if not file.has(column)]

    def has_zones(self, column: str) -> bool:
        return self._times(column).has_zones

    def parse_times(
        self, texts: Sequence[str], like: str | None = None, in_utc: bool = False
    ) -> pl.Series:
        values = pl.Series(texts, dtype=pl.String)
        if like and self.kind(like) != "nested":
            return self._times(like).parse(values, in_utc)
        return Clock(self.name, self._settings.time_format, lambda: iter([values])).split(values)[0]

    def parse_numbers(self, texts: Sequence[str], like: str) -> pl.Series:
        return self._holder(like).parse_numbers(pl.Series(texts, dtype=pl.String), like)

    def decimal_mark(self, column: str) -> str:
        return self._holder(column).decimal_mark(column)

    def may_hold_totals(self) -> bool:
        """Of many files, the first and last few speak for all."""
        ends = dict.fromkeys([*self.files[:5], *self.files[-5:]])
        return self._was_suspected or any(file.may_hold_totals() for file in ends)

    def watch_for_totals(self, is_on: bool) -> None:
        self._was_suspected = not is_on
        for file in self.files:
            file.watches_for_totals = is_on

    def parts(self, rows: int) -> list[Part]:
        parts: list[list[tuple[int, RowRange | None]]] = []
        size = rows
        for index, file in enumerate(self.files):
            # A label is filled down from any row above, so such a file stays whole.
            for piece in [None] if self._settings.fill_down else file.ranges(rows):
                if size >= rows:
                    parts.append([])
                    size = 0
                parts[-1].append((index, piece))
                size += piece[1] if piece else file.rows
        return list(parts)

    def scan(self, fields: Fields, part: Part | None = None, fill: bool = True) -> pl.LazyFrame:
        rows = self._scan({**fields, **self._periods.larger_units(fields)}, part, fill)
        return self._periods.counted_on(rows, fields)

    def _scan(self, fields: Fields, part: Part | None, fill: bool) -> pl.LazyFrame:
        families: dict[Hashable, tuple[list[Source], Wanted, RowRange | None]] = {}
        for index, rows in part or [(index, None) for index in range(len(self.files))]:
            file = self.files[index]
            wanted = _wanted(file, fields)
            kinship = (file, rows) if rows else file.kinship(wanted)
            families.setdefault(kinship, ([], wanted, rows))[0].append(file)
        scans = []
        for kin, wanted, rows in families.values():
            stored = kin[0].scan(kin, wanted, rows)
            absent = {name: field for name, field in fields.items() if name not in wanted.positions}
            stored = stored.with_columns(_from_paths(kin, *item) for item in absent.items())
            scans.append(self._fill_down(stored, fields) if fill else stored)
        # Labels stay as they are stored, unless files store them in different types.
        schemas = [scan.collect_schema() for scan in scans]
        must_be_text = bool(part) or self._settings.ignore_case
        texts = [
            name
            for name, field in fields.items()
            if field.kind in ("text", "key")
            or (field.kind == "label" and (must_be_text or len({s[name] for s in schemas}) > 1))
        ]
        return pl.concat((self._convert(scan, fields, texts) for scan in scans), how="diagonal")

    def _fill_down(self, rows: pl.LazyFrame, fields: Fields) -> pl.LazyFrame:
        """Blank labels take the one above them, within their file."""
        filled = set(map(names.fold, self._settings.fill_down))
        file, schema = pl.col(AT) // (1 << LINE_BITS), rows.collect_schema()
        for name in (name for name, field in fields.items() if names.fold(field.column) in filled):
            label = pl.col(name)
            if schema[name] == pl.String:
                label = pl.when(label.str.strip_chars() != "").then(label)
            its_file = pl.when(label.is_not_null()).then(file).forward_fill()
            rows = rows.with_columns(pl.when(its_file == file).then(label.forward_fill()))
        return rows

    def _convert(self, rows: pl.LazyFrame, fields: Fields, texts: list[str]) -> pl.LazyFrame:
        sentinels, stored_types = numbers.missing_numbers(self._settings.na), rows.collect_schema()
        times = {name: field for name, field in fields.items() if field.kind in _TIMES}
        rows = rows.cast(
            {name: pl.Int64 for name, field in fields.items() if field.kind == "integer"}
        )
        if sentinels:
            values = (name for name, field in fields.items() if field.kind == "number")
            rows = rows.with_columns(pl.when(~pl.col(n).is_in(sentinels)).then(n) for n in values)
        if not (texts or times):
            return rows
        may_be_unreadable = any(stored_types[name] not in (pl.Date, pl.Datetime) for name in times)

        def convert(batch: pl.DataFrame, _: object) -> pl.DataFrame:
            changed, odd = [self._text(batch[name], fields[name]) for name in texts], []
            for name, field in times.items():
                stored = batch[name]
                changed.append(self._times(field.column).read(stored, batch[AT], field).alias(name))
                if changed[-1].null_count() > stored.null_count():
                    odd.append(unparsed(as_text(stored), changed[-1], self._settings.na))
            for column in changed:
                batch.replace_column(batch.get_column_index(column.name), column)
            return with_unreadable(batch, odd) if may_be_unreadable else batch

        return each_batch(rows, convert)

    def _text(self, stored: pl.Series, field: Field) -> pl.Series:
        text = as_key(stored) if field.kind == "key" else as_text(stored)
        return text.str.to_lowercase() if self._settings.ignore_case else text

    def _times(self, column: str) -> TimeColumn:
        if column not in self._time_columns:
            holders = [file for file in self.files if file.has(column)]
            self._time_columns[column] = TimeColumn(
                column, holders or self.files, self._periods.are_month_names(column)
            )
        return self._time_columns[column]


def _wanted(file: Source, fields: Fields) -> Wanted:
    positions = {}
    for name, field in fields.items():
        found = file.find(field.column)
        if len(found) > 1 and not field.optional:
            raise DataError(
                f"{file.name} has {len(found)} columns named {quoted(field.column)}.",
                "Rename or remove all but one.",
            )
        if found:
            positions[name] = found[0]
        elif not (field.optional or file.has(field.column)):
            raise UsageError(
                f"{file.name} has no column {quoted(field.column)}.",
                suggest(field.column, file.columns, "columns"),
            )
    return Wanted(positions, [name for name in positions if fields[name].kind == "number"])


def _from_paths(kin: Sequence[Source], name: str, field: Field) -> pl.Expr:
    """A column that each file's path holds, or else null."""
    values = {file.number: file.constant(field.column) for file in kin}
    column = pl.lit(values[kin[0].number], pl.String)
    if len(set(values.values())) > 1:
        number = pl.col(AT) // (1 << LINE_BITS)
        column = number.replace_strict(values, default=None, return_dtype=pl.String)
    return column.cast(pl.Float64 if field.kind == "number" else pl.String, strict=False).alias(
        name
    )
