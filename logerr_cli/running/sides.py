"""Gives each side of a join one row per key: by counting repeats once, or by adding rows up."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from logerr_cli.planning.routes import APART, OTHER, VERSION, WITH_ZONE, Route
from logerr_cli.reading.batches import each_batch, without
from logerr_cli.running import partitions
from logerr_cli.running.matching import are_distinct, repeats
from logerr_cli.spec.errors import listed, quoted
from logerr_cli.spec.findings import Finding, reject
from logerr_cli.spec.query import Query
from logerr_cli.spec.rows import ACTUAL, AT, FORECAST, KEY, MODEL, SOURCE

# Kinds of findings, and the codes of their notes.
REPEATED, BLANK_LINES = "repeated_truth", "blank_truth"
ADDED_TRUTH, ADDED_FORECASTS = "summed_truth", "summed_forecasts"
REST = "rest"  # a hash of the forecasts' other columns
FIRST, LAST = "first_time", "last_time"  # of the rows behind a period's sum
_LINES = "lines"  # behind a sum of truth rows


@dataclass(frozen=True)
class Side:
    query: Query
    route: Route
    keys: Mapping[str, str]  # internal name -> the user's column

    def _differing(self, rows: pl.DataFrame) -> str | None:
        """The user's name for a column, other than a value, in which these rows differ."""
        for name, field in self.route.fields.items():
            if (
                name in rows
                and not name.startswith((ACTUAL, FORECAST))
                and rows[name].n_unique() > 1
            ):
                return field.column
        return None

    def _refuse_split_sums(
        self, sums: pl.DataFrame, identity: list[str], findings: list[Finding]
    ) -> pl.DataFrame:
        """Each part would be scored against the other side's whole."""
        if not (again := repeats(sums[identity])).any():
            return sums
        column = quoted(self._differing(_alike(sums, again, identity)))
        problem = f"is added up from rows that differ in {column}"
        hint = f"Pair on it too, with --on {column}, or leave out the option that uses it."
        return reject(sums, again, findings, problem, hint, keys=self.keys)


class Forecasts(Side):
    def one_per_key(self, rows: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        """And per model, cutoff and whatever else tells two forecasts apart."""
        identity = [*self.keys, *(name for name in (MODEL, REST, FIRST, WITH_ZONE) if name in rows)]
        problem = "has a second forecast, with all else the same"
        hint = "Remove one, or name what tells them apart: --model COL, :file or :folder."
        pairing = self.query.columns.pairing
        if pairing.were_found and (unpaired := _unpaired(self.query)):
            problem, hint = "has a second forecast for one actual", f"{unpaired} Otherwise: {hint}"
        rows = reject(rows, repeats(rows[identity]), findings, problem, hint, keys=self.keys)
        if pairing.period and pairing.were_found and REST in rows:
            rows = self._refuse_simultaneous(rows, findings)
        rows = without(rows, [name for name in (REST, WITH_ZONE) if name in rows])
        return self._add_up(rows.drop(FIRST), findings) if pairing.period else rows

    def _refuse_simultaneous(self, rows: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        """Forecasts for one key and time may be parts of a whole, rivals, or for other items."""
        apart = [
            name
            for name in rows.columns
            if name.startswith((APART, KEY)) or name in (MODEL, WITH_ZONE)
        ]
        if not (again := repeats(rows[[*self.keys, FIRST, *apart]])).any():
            return rows
        fields, columns = self.route.fields, self.query.columns
        others = [field.column for name, field in fields.items() if name.startswith(OTHER)]
        others = [column for column in others if column not in columns.apart] or others
        keys = " ".join(
            f"--on {quoted(f'{a}={b}' if a != b else a)}" for a, b in columns.pairing.keys
        )
        problem = f"has several forecasts for one time, which differ in one of: {listed(others)}"
        hint = (
            "If the truth has that column by another name, name all keys with --on KEY=TRUTH_KEY. "
            "If it tells rival forecasts apart, give it as --model. To add them up, give "
            f"{keys} --on {columns.pairing.period}."
        )
        return reject(rows, again, findings, problem, hint, keys=self.keys)

    def _add_up(self, rows: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        """A sum that lacks one of its forecasts is missing, and not merely lower."""
        apart = [name for name in rows.columns if name.startswith(APART)]
        identity = [*self.keys, *apart, *([MODEL] if MODEL in rows else [])]
        if are_distinct(rows[identity]):
            return rows.drop(apart)
        values = pl.col(f"^{FORECAST}:.*$").fill_nan(None)
        is_whole = values.null_count() == 0
        if self.query.settings.missing == "zero":
            is_whole = values.count() > 0
        findings.append(Finding(ADDED_FORECASTS, rows.height))
        added = _summed(rows.lazy(), FORECAST, [pl.when(is_whole).then(values.sum())])
        sums = added.select(rows.columns).sort(AT, *self.keys).collect(engine="in-memory")
        return self._refuse_split_sums(sums, identity, findings).drop(apart)


class Truth(Side):
    def one_per_key(self, rows: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        if not self.query.sums_truth:
            return self._count_once(rows, findings).drop(VERSION, strict=False)
        if VERSION in rows:
            rows = self._refuse_versions(rows, findings).drop(VERSION)
        sums = rows
        if _LINES not in rows:
            added = _add_up_truth(self._without_blanks(rows, findings).lazy())
            sums = added.sort(AT, *self.keys).collect(engine="in-memory")
        findings.append(Finding(ADDED_TRUTH, int(sums[_LINES].sum())))
        sums = sums.drop(_LINES, FIRST, LAST, strict=False)
        return self._refuse_split_sums(sums, list(self.keys), findings)

    def added_up(self, rows: pl.LazyFrame) -> pl.DataFrame:
        """The sums of all rows. One group_by would hold memory for each row of a shuffled file."""
        checked = each_batch(rows, self._without_blanks)
        sums = [_add_up_truth(checked.clear()).collect()]
        for batch in checked.collect_batches(chunk_size=2 * partitions.ROWS):
            sums.append(_add_up_truth(batch.lazy()).collect())
            if sum(map(len, sums[1:])) > len(sums[0]) + 2 * partitions.ROWS:
                sums = [_add_up_truth(pl.concat(sums).lazy()).collect()]
        return _add_up_truth(pl.concat(sums).lazy()).sort(AT, *self.keys).collect()

    def _without_blanks(self, rows: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        """Counts the rows that add nothing, and keeps them out of the times that sums cover."""
        actuals = [name for name in rows.columns if name.startswith(f"{ACTUAL}:")]
        if not any(np.isnan(rows[name].to_numpy()).any() for name in actuals):
            return rows
        rows = rows.with_columns(pl.col(actuals).fill_nan(None))
        is_blank = pl.any_horizontal(pl.col(actuals).is_null())
        blanks = rows.filter(is_blank)
        findings.append(Finding(BLANK_LINES, blanks.height, at=blanks[AT][0]))
        if self.query.settings.missing == "error":
            hint = "Fill it in, or choose --missing skip or --missing zero."
            rows = reject(rows, is_blank, findings, "the actual is missing", hint)
        return rows.with_columns(pl.when(~is_blank).then(FIRST)) if FIRST in rows else rows

    def _refuse_versions(self, rows: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        moment = [*self.keys, *([FIRST] if FIRST in rows else [])]
        is_other = pl.col(VERSION).ne_missing(pl.col(VERSION).first().over(moment))
        problem = "has actuals of several versions, which must not be added up"
        return reject(rows, is_other, findings, problem, self._choose_version(), keys=self.keys)

    def _choose_version(self) -> str:
        column = self.route.fields[VERSION].column
        return f"{quoted(column)} tells them apart: choose one with --where '{column} = VALUE'."

    def _count_once(self, rows: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        """Repeats count once, a blank yields to a value, and a conflict is a fault."""
        keys, read = list(self.keys), rows.height
        if are_distinct(rows[keys]):
            return rows
        actuals = [name for name in rows.columns if name.startswith(ACTUAL)]
        values = [n for n in rows.columns if n not in (AT, VERSION) and not n.startswith(SOURCE)]
        given = pl.any_horizontal(pl.col(actuals).is_not_nan().fill_null(False))
        rows = rows.filter(given | ~given.any().over(keys))
        rows = rows.unique(values, keep="first", maintain_order=True)
        findings += [Finding(REPEATED, read - rows.height)] if rows.height < read else []
        if not (again := repeats(rows[keys])).any():
            return rows
        hint = self._explain_conflict(_alike(rows, again, keys).head(2), actuals)
        return reject(rows, again, findings, "has a second, different actual", hint, keys=self.keys)

    def _explain_conflict(self, both: pl.DataFrame, actuals: list[str]) -> str:
        shown = []
        for at, *values in both[[AT, *actuals]].iter_rows():
            file, line = self.query.inputs.locate(at)
            spelled = ", ".join(str(value).removesuffix(".0") for value in values)
            shown.append(f"{file.name}, {file.unit} {line} has {spelled}")
        if VERSION in both and both[VERSION].n_unique() > 1:
            return f"{' and '.join(shown)}. {self._choose_version()}"
        column = self._differing(both)
        differ = f" They differ in {quoted(column)}." if column else ""
        remedy = "Add them up with --sum-truth, or narrow the pairing with --on KEY or --where."
        return f"{' and '.join(shown)}.{differ} {remedy} {_unpaired(self.query)}".strip()


def _alike(rows: pl.DataFrame, again: pl.Series, keys: list[str]) -> pl.DataFrame:
    """The rows with the keys of the first that comes `again`, in the order of the file."""
    first = rows.filter(again).sort(AT).head(1)
    return rows.join(first[keys], keys, "semi", nulls_equal=True).sort(AT)


def _add_up_truth(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Adds up rows, or sums that it made before."""
    values, columns = pl.col(f"^{ACTUAL}:.*$"), rows.collect_schema()
    lines = pl.sum(_LINES) if _LINES in columns else pl.len().cast(pl.Int64).alias(_LINES)
    merges = [pl.when(values.count() > 0).then(values.sum()), lines]
    if FIRST in columns:
        merges += [pl.min(FIRST), pl.max(LAST if LAST in columns else FIRST).alias(LAST)]
    return _summed(rows, ACTUAL, merges)


def _summed(rows: pl.LazyFrame, role: str, merges: list[pl.Expr]) -> pl.LazyFrame:
    """Rows stay apart by every column that is neither a value nor says where it came from."""
    columns = rows.collect_schema().names()
    sources = [name for name in columns if name.startswith(SOURCE)]
    merged = (AT, FIRST, LAST, _LINES, *sources)
    apart = [name for name in columns if not (name in merged or name.startswith(f"{role}:"))]
    return rows.group_by(apart).agg(*merges, pl.min(AT), *map(pl.first, sources))


def _unpaired(query: Query) -> str:
    """Advice on the columns that could have paired the files, and did not."""
    pairing, advice = query.columns.pairing, []
    if pairing.times and not pairing.dated_key:
        keys = " ".join(
            f"--on {quoted(key)}" for key in (*pairing.spelled, "=".join(pairing.times))
        )
        advice.append(f"To pair the times too, give {keys}, or a period such as --on :month.")
    if pairing.were_found and pairing.unused:
        advice.append(f"If {quoted(pairing.unused[0])} is a key too, name all keys with --on.")
    advice += [note.message for note in query.notes if note.code == "blank_labels"]
    return " ".join(advice)
