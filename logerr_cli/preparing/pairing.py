"""Lines up the rows of several models: to compare them, or to find what one left out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from logerr_cli import names
from logerr_cli.batches import schema as s
from logerr_cli.batches.grouping import Groups, Indices, factorize, partners
from logerr_cli.batches.ledger import Ledger
from logerr_cli.batches.parallel import results, then
from logerr_cli.batches.spill import Pieces, Spill, bucket_count, deal_by_hash
from logerr_cli.batches.summary import Sums
from logerr_cli.errors import UsageError, quoted, suggest
from logerr_cli.preparing.joins import blame_keys
from logerr_cli.preparing.policies import is_scored, mark, status_of


def meet(frame: pl.DataFrame, reference: pl.Series) -> pl.DataFrame:
    """Add the reference's forecasts, null where it has none to score."""
    frame = frame.with_columns(reference.alias(s.REFERENCE))
    if not reference.has_nulls():
        return frame
    status = status_of(frame)
    mark(status, reference.is_null().to_numpy(), s.NOT_SHARED)
    return frame.with_columns(pl.Series(s.STATUS, status))


def usable_forecasts(frame: pl.DataFrame) -> pl.Series:
    forecasts = frame[s.FORECAST]
    return forecasts.set(pl.Series(~is_scored(frame)), None) if s.STATUS in frame else forecasts


def choose_reference(given: str | None, models: list[str]) -> str:
    if found := models[:1] if given is None else names.matches(given, models):
        return found[0]
    raise UsageError(f"There is no model {quoted(given)}.", suggest(str(given), models, "models"))


def is_unnamed(model: str) -> bool:
    """Rows that hold only actuals often say NA in the model column."""
    return model == s.BLANK or names.fold(model) in names.MISSING


def fingerprint(ids: list[str], frame: pl.DataFrame, groups: Groups) -> Sums:
    """Sums that are equal for models with the same rows, in whatever order."""
    hashes = frame.select(list(dict.fromkeys([*ids, s.ACTUAL]))).hash_rows().to_numpy()
    pieces = {f"hash:{bit}": ((hashes >> bit) & 0x1FFFFF).astype(float) for bit in (0, 21, 42)}
    return {"rows": groups.sum(None), **{name: groups.sum(v) for name, v in pieces.items()}}


@dataclass
class Lineup:
    """The rows of a model column, dealt out so that rows with one id are together."""

    ids: dict[str, str]  # in the batch: for the user
    ledger: Ledger
    models: list[str] = field(default_factory=list)  # in file order
    _store: Spill = field(default_factory=Spill)

    def gather(self, stream: s.Stream, batches: float) -> None:
        firsts = []
        for pieces, first in results(then(stream, partial(self._deal, bucket_count(batches)))):
            self._store.add(pieces)
            firsts.append(first)
        self.ledger.raise_faults()
        if firsts:
            seen = pl.concat(firsts).sort(s.AT, s.MODEL, nulls_last=True)
            seen = seen.unique(s.MODEL, keep="first", maintain_order=True)
            self.models = [m for m, at in seen.iter_rows() if at is not None or not is_unnamed(m)]

    def _deal(self, count: int, frames: s.Frames) -> tuple[Pieces, pl.DataFrame]:
        frame = pl.concat(frames, how="diagonal_relaxed")
        given = pl.col(s.FORECAST).is_not_nan() & pl.Series(status_of(frame) & s.NO_FORECAST == 0)
        first = frame.select(s.MODEL, pl.when(given).then(s.AT)).group_by(s.MODEL).min()
        return deal_by_hash(frame, list(self.ids), count), first

    def tasks(self, step: Callable[[pl.DataFrame, Indices], pl.DataFrame]) -> s.Stream:
        def run(bucket: int) -> s.Frames:
            frame = self._store.take(bucket)
            return [step(frame, factorize(frame.select(list(self.ids)))[0])]

        return (partial(run, bucket) for bucket in sorted(self._store.buckets))

    def pair(self, reference: str, frame: pl.DataFrame, codes: Indices) -> pl.DataFrame:
        """Give each row the reference's forecast for its id."""
        forecasts = usable_forecasts(frame)
        offered = frame.with_columns(code=codes).filter(forecasts.is_not_null())
        if len(factorize(offered.select("code", s.MODEL))[1]) < offered.height:
            again = ~offered.select(pl.struct("code", s.MODEL).is_first_distinct()).to_series()
            hint = "Name the columns that identify a row with --id COL."
            blame_keys(self.ledger, offered, again, self.ids, "appears twice for one model", hint)
        own = np.flatnonzero((frame[s.MODEL] == reference).to_numpy() & is_scored(frame))
        rows = partners(codes, codes[own], own)
        differs = (frame[s.ACTUAL].gather(rows) != frame[s.ACTUAL]) & forecasts.is_not_null()
        problem, hint = "has another actual than the reference has", "Check the --id columns."
        blame_keys(self.ledger, frame, differs.fill_null(False), self.ids, problem, hint)
        return meet(frame, forecasts.gather(rows))

    def complete(self, fills: bool, frame: pl.DataFrame, codes: Indices) -> pl.DataFrame:
        """Give each model a row without a forecast for every row that only others have.

        Rows without an actual are not owed, and do not pay a debt, unless zero `fills` them in.
        """
        usable = frame[s.ACTUAL].is_not_nan().fill_null(False).to_numpy() | fills
        size = int(codes.max()) + 1
        owned = {m: np.flatnonzero((frame[s.MODEL] == m).to_numpy() & usable) for m in self.models}
        most, example = np.zeros(size, np.intp), np.zeros(size, np.intp)
        for rows in owned.values():
            most = np.maximum(most, np.bincount(codes[rows], minlength=size))
            example[codes[rows]] = rows
        frames = [frame]
        for model, rows in owned.items():
            short = (most - np.bincount(codes[rows], minlength=size)).clip(0)
            blanks = {s.MODEL: pl.lit(model), s.FORECAST: pl.lit(None, pl.Float64)}
            frames.append(frame[np.repeat(example, short)].with_columns(**blanks))
        return pl.concat(frames)
