"""Finds the rows that hold totals: by their labels first, and then by their sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

import numpy as np
import polars as pl

from logerr_cli.reading.batches import detach
from logerr_cli.running.outlines import refuse_unmarked_subtotals
from logerr_cli.scoring.kernel import Floats
from logerr_cli.scoring.subtotals import Candidates, Grouping, amounts_of, find_totals
from logerr_cli.spec import limits, names
from logerr_cli.spec.cells import (
    LONG_PERIODS,
    SUMMARY_LABEL,
    SUMMARY_WORD,
    TOTAL_WORD,
    given,
    looks_dated,
    looks_numeric,
    month_number,
    period_length,
    summary_kind,
)
from logerr_cli.spec.errors import counted
from logerr_cli.spec.labels import as_text, per_distinct
from logerr_cli.spec.query import Query
from logerr_cli.spec.rows import AT, LINE_BITS
from logerr_cli.spec.tables import NUMERIC, Field, Table, View

_MOST_LABELS, _MOST_VALUES, _MOST_GROUPINGS = 20, 12, 20
PATTERN, LABEL = "pattern", "label"
IS_TOTAL = "is_total"
IS_LONE = "is_lone"  # its label may be an item's name, and only one number speaks for a total
IS_NAMED = "is_named"  # so plainly as a total that a reader should hear if it is none
VERDICTS = pl.Schema(
    {AT: pl.Int64, LABEL: pl.String} | dict.fromkeys((IS_TOTAL, IS_LONE, IS_NAMED), pl.Boolean)
)


@dataclass(frozen=True)
class Search:
    """The columns of a view that tell a total."""

    view: View
    labels: dict[str, Field]
    words: list[str]  # the labels that are surely no amounts
    filled: list[str]  # those that most rows have, so that a blank means something
    values: dict[str, Field]
    sum_labels: dict[str, str]  # of each label, the pattern of what a total may be called
    fills_down: bool = False

    @staticmethod
    def of(query: Query, view: View) -> "Search | None":
        """None where no row can be a total. The top of a hierarchy is a series like any other."""
        table, columns = view.table, query.columns
        if query.settings.keep_totals or names.conventional([names.SERIES], table.columns):
            return None
        named = [
            *(columns.forecasts if view is query.inputs.data else ()),
            *(columns.actuals if view is (query.inputs.truth or query.inputs.data) else ()),
        ]
        values = view.melt.sources if view.melt else named
        amounts = {*values, columns.weight}
        others = [column for column in table.columns if column and column not in amounts]
        labels = {
            f"label:{number}": Field(column, "label", optional=True)
            for number, column in enumerate(others[:_MOST_LABELS])
            if _could_be_label(table, column) or _is_numbered_key(table, column, values)
        }
        words = [
            n
            for n, f in labels.items()
            if table.kind(f.column) in ("text", "date") or f.column == table.columns[0]
        ]
        samples = {name: table.sample(labels[name].column) for name in words}
        keys = {
            name: table.sample(field.column)
            for name, field in labels.items()
            if name in words or _is_numbered_key(table, field.column, values)
        }
        # To the right of the values stand remarks, which any row may lack.
        on_left = set(takewhile(lambda column: column not in amounts, table.columns))
        keys = {
            name: cells for name, cells in keys.items() if labels[name].column in on_left
        } or keys
        filled = [name for name, cells in keys.items() if 2 * cells.count("") <= len(cells)]
        some = values[:: -(-len(values) // _MOST_VALUES)]
        fields = {
            f"value:{i}": Field(column, "number", optional=True) for i, column in enumerate(some)
        }
        sum_labels = dict.fromkeys(labels, SUMMARY_LABEL)
        sum_labels |= {name: _sum_labels(cells) for name, cells in samples.items()}
        # There, `mean` is a kind of forecast, or an ensemble.
        of_forecasts = names.conventional(
            (*names.MODEL, *names.OUTPUT_TYPE, *names.QUANTILE), others
        )
        for name, field in labels.items():
            if field.column in (columns.model, *of_forecasts):
                sum_labels[name] = TOTAL_WORD
        return Search(view, labels, words, filled, fields, sum_labels) if labels else None

    def batches(self, with_values: bool = True) -> Iterator[pl.DataFrame]:
        rows = self.view.table.scan(
            self.labels | (self.values if with_values else {}), fill=self.fills_down
        )
        return (detach(batch)[0] for batch in rows.collect_batches())

    def is_marked(self, batch: pl.DataFrame) -> bool:
        """A quick test of whether `marks` could find anything."""
        for name in self.labels:
            column = batch[name]
            if column.has_nulls() and name in (*self.words, *self.filled):
                return True
            if (
                column.dtype == pl.String
                and column.unique()
                .str.strip_chars()
                .str.contains(f"{self.sum_labels[name]}|^$")
                .any()
            ):
                return True
        return False

    def marks(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The rows that are labelled like a total, with the PATTERN of their labels.

        It has a part for each label: `-` if blank, nothing if plain, or else its `summary_kind`.
        """
        measure = self.view.measure.column if self.view.measure else None
        texts = batch.select(as_text(batch[name]) for name in self.labels)
        is_unlabelled = (
            pl.all_horizontal(pl.col(self.words).is_null()) if self.words else pl.lit(False)
        )
        parts, telling = [], []
        for name, field in self.labels.items():
            kind = (
                pl.lit(per_distinct(texts[name], partial(_summary_kinds, self.sum_labels[name])))
                if field.column != measure
                else pl.lit("")
            )
            parts.append(pl.when(pl.col(name).is_null()).then(pl.lit("-")).otherwise(kind))
            telling.append(pl.when(kind != "").then(name))
        marks = texts.select(
            pl.concat_str(parts, separator="|").alias(PATTERN),
            pl.concat_str(telling, separator=" ", ignore_nulls=True).alias(LABEL),
            is_unlabelled.alias("is_unlabelled"),
            has_blank=pl.any_horizontal(pl.col(self.filled).is_null()) if self.filled else False,
        )
        rows = batch.with_columns(texts).hstack(marks)
        return rows.filter((pl.col(LABEL) != "") | pl.col("is_unlabelled") | pl.col("has_blank"))

    def amounts(self, rows: pl.DataFrame) -> Floats:
        return amounts_of(rows.select(list(self.values)).to_numpy())


def _could_be_label(table: Table, column: str) -> bool:
    """A column of numbered items counts as one of numbers, though it holds the word Total."""
    kind = table.kind(column)
    if kind == "number":
        return column == table.columns[0] or not all(
            map(looks_numeric, given(table.sample(column)))
        )
    return kind == "integer" or (kind not in ("float", "nested") and bool(table.sample(column)))


def _is_numbered_key(table: Table, column: str, values: Sequence[str]) -> bool:
    """Whole numbers to the left of the values. pandas stores them as floats if one is blank."""
    before = takewhile(lambda name: name not in values, table.columns)
    if column not in before or table.kind(column) not in NUMERIC:
        return False
    return all(cell.isdigit() for cell in given(table.sample(column)))


def _sum_labels(sample: list[str]) -> str:
    """Among months, a quarter or a year may be their total."""
    periods = [
        cell for cell in set(sample) if looks_dated(cell) or month_number(cell.lower(), False)
    ]
    shortest = min(map(period_length, periods), default=len(LONG_PERIODS))
    return "|".join([SUMMARY_LABEL, *LONG_PERIODS[: len(LONG_PERIODS) - shortest]])


def _summary_kinds(pattern: str, labels: pl.Series) -> pl.Series:
    found = labels.filter(labels.str.contains(pattern))
    kinds = {label: summary_kind(label) for label in found}
    return labels.replace_strict(kinds, default="", return_dtype=pl.String)


def without_totals(query: Query) -> Query:
    """A large file is searched only if its first or last rows suggest totals."""
    found: dict[Table, pl.DataFrame] = {}
    for view in query.inputs.views[: 2 if query.inputs.truth else 1]:
        if view.table in found or (search := Search.of(query, view)) is None:
            continue
        if view.table.rows > limits.ROWS_READ_AHEAD and not view.table.may_hold_totals():
            view.table.watch_for_totals(True)
            continue
        refuse_unmarked_subtotals(view, {n: search.labels[n] for n in search.words}, search.values)
        rows = _search(search)
        if query.settings.fill_down:  # a block of totals has its label in its first row only
            more = _search(replace(search, fills_down=True)).filter(IS_TOTAL)
            rows = pl.concat([more, rows]).unique(AT, keep="first").sort(AT)
        found[view.table] = rows
    # One number may add up by chance, so there the other file has the last word on a label.
    items = [label for rows in found.values() for label in rows.filter(~pl.col(IS_TOTAL))[LABEL]]
    is_total = pl.col(IS_TOTAL) & ~(pl.col(IS_LONE) & pl.col(LABEL).is_in(items))
    places = {}
    for table, rows in found.items():
        places[table] = rows.filter(is_total)[AT].to_list()
        query = _noting(query, places[table], rows.filter(~is_total, IS_NAMED)[AT].to_list())
    data, truth = query.inputs.data, query.inputs.truth
    data = replace(data, totals=places.get(data.table) or None)
    truth = truth and replace(truth, totals=places.get(truth.table) or None)
    return replace(query, inputs=replace(query.inputs, data=data, truth=truth))


def _search(search: Search) -> pl.DataFrame:
    """The rows that are labelled like a total, with the columns of VERDICTS."""
    if not any(map(search.is_marked, search.batches(with_values=False))):
        return pl.DataFrame(schema=VERDICTS)
    found = [search.marks(batch) for batch in search.batches() if search.is_marked(batch)]
    if not (rows := pl.concat(found).sort(AT)).height:
        return pl.DataFrame(schema=VERDICTS)
    places = rows[AT].to_numpy()
    starts = [file.number << LINE_BITS for file in search.view.table.files]
    edges = np.sort(np.concatenate([places, starts, [max(starts) + (1 << LINE_BITS)]]))
    between = np.zeros((len(edges), search.amounts(rows).shape[1]))
    # `North Total` belongs with the rows of North, wherever it stands.
    unmarked = rows.with_columns(
        pl.when(pl.col(name).str.contains(SUMMARY_WORD))
        .then(pl.col(name).str.replace(SUMMARY_WORD, "").str.strip_chars(" :-"))
        .otherwise(name)
        for name in search.labels
    )
    groupings = {
        columns: Grouping.of(_hashes(unmarked, columns), patterns, between.shape[1])
        for columns, patterns in _shared_labels(search, rows).items()
    }
    for batch in search.batches():
        plain = batch.filter(pl.Series(~np.isin(batch[AT].to_numpy(), places)))
        plain = plain.with_columns(as_text(plain[name]) for name in search.labels)
        amounts = search.amounts(plain)
        np.add.at(between, np.searchsorted(edges, plain[AT].to_numpy()), amounts)
        for columns, grouping in groupings.items():
            grouping.add(_hashes(plain, columns), amounts)
    candidates = Candidates(
        rows[PATTERN].to_numpy(),
        rows[LABEL].to_numpy(),
        rows["is_unlabelled"].to_numpy(),
        search.amounts(rows),
        np.searchsorted(edges, places),
        between,
        list(groupings.values()),
    )
    pattern, is_total = pl.col(PATTERN), pl.col(IS_TOTAL)
    numbers = pl.sum_horizontal(pl.col(list(search.values)).is_not_nan()) * is_total
    is_lone = ~pattern.str.contains("[-=]") & (numbers.sum().over(PATTERN) == 1)
    is_named = pattern.str.contains("=") | (pl.col(LABEL).is_unique() & pattern.str.contains(">"))
    rows = rows.with_columns(pl.Series(IS_TOTAL, find_totals(candidates)))
    rows = rows.with_columns(is_lone.alias(IS_LONE), is_named.alias(IS_NAMED))
    if len(search.values) > 1:  # a total would have the other numbers too
        rows = rows.with_columns(is_total & ~pl.col(IS_LONE))
    return rows.select(list(VERDICTS))


def _shared_labels(search: Search, rows: pl.DataFrame) -> dict[tuple[str, ...], set[str]]:
    """The columns in which a total may agree with its rows, and the patterns that have them."""
    found: dict[tuple[str, ...], set[str]] = {}
    for pattern in rows[PATTERN].unique(maintain_order=True).head(_MOST_GROUPINGS):
        parts = dict(zip(search.labels, pattern.split("|"), strict=True))
        plain = [name for name, part in parts.items() if not part]
        named = [name for name, part in parts.items() if part[:1] in ("", "<", ">")]
        for columns in (plain, [name for name in plain if name in search.words], named):
            if columns:
                found.setdefault(tuple(columns), set()).add(pattern)
    return found


def _hashes(rows: pl.DataFrame, columns: tuple[str, ...]) -> pl.Series:
    return rows.select(pl.col(AT) // (1 << LINE_BITS), *columns).hash_rows()


def _noting(query: Query, totals: list[int], doubtful: list[int]) -> Query:
    if totals:
        message = (
            f"Left out {counted(len(totals), 'row')} of totals: {query.inputs.lines_at(totals)}."
        )
        query = query.noting("total_row", f"{message} --keep-totals scores them.")
    if doubtful:
        message = "Scored like any other row, as the label says total but the sums do not"
        query = query.noting("not_a_total", f"{message}: {query.inputs.lines_at(doubtful)}.")
    return query
