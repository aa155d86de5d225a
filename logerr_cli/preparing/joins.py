"""Pairs forecasts with a truth file by key, a bucket of keys at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from logerr_cli.batches.grouping import Indices, Mask, factorize, partners
from logerr_cli.batches.labels import describe
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import results, then
from logerr_cli.batches.schema import ACTUAL, ACTUAL_AT, AT, MODEL, NAMED, Task
from logerr_cli.batches.spill import Pieces, Spill, bucket_count, deal_by_hash
from logerr_cli.errors import DataError, counted, listed

OTHER = "other:"  # prefix of the forecast file's remaining columns, which tell its rows apart
_REST = "rest"
_MATCHED, _NO_TRUTH, _NO_FORECAST, _OUTSIDE = "matched", "no truth", "no forecast", "outside"

Tasks = Iterable[Task[pl.DataFrame]]


@dataclass
class Join:
    keys: dict[str, str]  # in the batch: for the user
    ledger: Ledger
    every_date: bool  # count truth rows outside the dates forecast
    every_model: bool  # count a truth row against each model that lacks it, not only if all do
    _ours: Spill = field(default_factory=Spill)
    _theirs: Spill = field(default_factory=Spill)

    def tasks(self, forecasts: Tasks, truth: Tasks, batches: float) -> Iterator[Task[pl.DataFrame]]:
        count = bucket_count(batches)
        extents, blank = [], pl.DataFrame()
        for pieces, extent in results(then(forecasts, partial(self._deal_forecasts, count))):
            self._ours.add(pieces)
            extents.append(extent)
        for pieces in results(then(truth, lambda f: deal_by_hash(f, list(self.keys), count))):
            self._theirs.add(pieces)
            blank = next((piece.clear() for piece in pieces.values()), blank)
        self.ledger.raise_faults()
        if not self._ours.buckets:
            return
        if not self._theirs.buckets:
            raise DataError(
                "The truth file has no rows to pair with.", "Check it, and any --where."
            )
        extent = pl.concat(extents, how="diagonal_relaxed")
        for bucket in sorted({*self._ours.buckets, *self._theirs.buckets}):
            yield partial(self._match, bucket, extent, blank)

    def _deal_forecasts(self, count: int, frame: pl.DataFrame) -> tuple[Pieces, pl.DataFrame]:
        """Also a few rows that hold every model, and the first and last of each date."""
        if others := [name for name in frame.columns if name.startswith(OTHER)]:
            frame = frame.drop(others).with_columns(frame.select(others).hash_rows().alias(_REST))
        rows = list(factorize(frame.select(MODEL))[1]) if MODEL in frame.columns else []
        for dates in (frame[key] for key in self.keys if frame[key].dtype == pl.Datetime):
            rows += [row for row in (dates.arg_min(), dates.arg_max()) if row is not None]
        return deal_by_hash(frame, list(self.keys), count), frame[np.array(rows, np.intp)]

    def _match(self, bucket: int, extent: pl.DataFrame, blank: pl.DataFrame) -> pl.DataFrame:
        keys = list(self.keys)
        ours = self._ours.take(bucket) if bucket in self._ours.buckets else extent.clear()
        theirs = self._theirs.take(bucket) if bucket in self._theirs.buckets else blank
        codes, examples = factorize(pl.concat([ours.select(keys), theirs.select(keys)]))
        our_codes, their_codes = codes[: ours.height], codes[ours.height :]
        forecasts = np.bincount(our_codes, minlength=len(examples))
        if forecasts.max() > 1:
            self._refuse_repeats(ours, our_codes)
        if theirs.height and np.bincount(their_codes).max() > 1:
            theirs, their_codes = self._settle(theirs, their_codes)
        theirs = theirs.rename({AT: ACTUAL_AT})
        rows = partners(our_codes, their_codes)
        self._tally(_NO_TRUTH, ours, rows.is_null().to_numpy())
        self.ledger.tally(_MATCHED, rows.count(), [])
        frames = [ours.hstack(theirs.drop(ours.columns, strict=False)[rows])]

        counts = np.ones(theirs.height, bool)
        for key in keys:
            if not self.every_date and extent[key].dtype == pl.Datetime and extent[key].count():
                inside = theirs[key].is_between(extent[key].min(), extent[key].max())
                counts &= inside.fill_null(True).to_numpy()
        uncovered = forecasts.take(their_codes) == 0
        self._tally(_OUTSIDE, theirs, ~counts)
        self._tally(_NO_FORECAST, theirs, counts & uncovered)
        if MODEL not in ours.columns:
            frames.append(theirs.filter(counts & uncovered))
        for model in extent[MODEL].unique().sort() if MODEL in ours.columns else ():
            if self.every_model:
                own = our_codes[ours[MODEL].eq_missing(model).to_numpy()]
                uncovered = np.bincount(own, minlength=len(examples)).take(their_codes) == 0
            lacking = theirs.filter(counts & uncovered)
            frames.append(lacking.with_columns(pl.lit(model, pl.String).alias(MODEL)))
        return pl.concat(frames, how="diagonal_relaxed").drop(_REST, strict=False)

    def _tally(self, what: str, frame: pl.DataFrame, rows: Mask) -> None:
        if len(found := np.flatnonzero(rows)):
            keys = frame.select(list(self.keys))[found[:3]]
            self.ledger.tally(what, len(found), describe(keys, self.keys.values()))

    def _refuse_repeats(self, ours: pl.DataFrame, codes: Indices) -> None:
        rest = (ours[name] for name in (MODEL, _REST) if name in ours.columns)
        identity = pl.DataFrame([pl.Series("code", codes), *rest])
        if len(factorize(identity)[1]) < ours.height:
            again = ~identity.select(pl.struct(pl.all()).is_first_distinct()).to_series()
            hint = "Remove one, or name what tells them apart: --model COL, :file or :folder."
            self._blame(ours, again, "has a second forecast, with all else the same", hint)

    def _settle(self, theirs: pl.DataFrame, codes: Indices) -> tuple[pl.DataFrame, Indices]:
        """One row per key: repeats count once, a blank yields to a value, a conflict is a fault."""
        actuals = [name for name in theirs.columns if name.startswith(ACTUAL)]
        values = [n for n in theirs.columns if n != AT and not n.startswith((NAMED, "where:"))]
        given = pl.any_horizontal(pl.col(actuals).is_not_nan().fill_null(False))
        theirs = theirs.with_columns(code=codes).filter(given | ~given.any().over("code"))
        theirs = theirs.unique(values, keep="first", maintain_order=True)
        first = theirs["code"].is_first_distinct()
        hint = "Remove one, or narrow the pairing with one more --on KEY or a --where."
        self._blame(theirs, ~first, "has a second, different actual", hint)
        theirs = theirs.filter(first)
        return theirs.drop("code"), theirs["code"].to_numpy()

    def _blame(self, frame: pl.DataFrame, rows: pl.Series, problem: str, hint: str) -> None:
        blame_keys(self.ledger, frame, rows, self.keys, problem, hint)


def blame_keys(
    ledger: Ledger,
    frame: pl.DataFrame,
    rows: pl.Series,
    keys: dict[str, str],
    problem: str,
    hint: str,
) -> None:
    """Record faults that are about a key, and show the first such key."""
    if rows.any():
        bad = frame.filter(rows).sort(AT, nulls_last=True)
        shown = describe(bad.head(1).select(list(keys)), keys.values()) or ["the series"]
        bad = bad.with_columns(shown=pl.lit(shown[0]))
        ledger.blame(bad, np.ones(bad.height, bool), problem, hint, value="shown")


def account(ledger: Ledger, data: str, truth: str) -> None:
    """Note the rows that found no partner; refuse a join that paired none."""
    tallies, examples = ledger.tallies, ledger.examples
    if tallies[_NO_TRUTH] and not tallies[_MATCHED]:
        theirs = examples.get(_NO_FORECAST) or examples[_OUTSIDE]
        raise DataError(
            f"No row of {data} has a partner in {truth}. The forecasts have keys like "
            f"{listed(examples[_NO_TRUTH])}; the truth has {listed(theirs)}.",
            "Check --on, and that both files spell their keys alike.",
        )
    for what, code, side, fate in (
        (_NO_TRUTH, "unmatched_forecasts", "forecast row", "had no truth row"),
        (_NO_FORECAST, "unmatched_truth", "truth row", "had no forecast"),
        (_OUTSIDE, "truth_outside_dates", "truth row", "lay outside the dates forecast"),
    ):
        if tallies[what]:
            like = "" if what == _OUTSIDE else f", such as {listed(examples[what])}"
            ledger.note(code, f"{counted(tallies[what], side)} {fate}{like}.")
