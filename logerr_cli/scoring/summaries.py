"""Tables that are made from each batch and then merged, on one machine or across a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
import polars as pl

from logerr_cli.scoring.groups import Groups, Indices
from logerr_cli.scoring.kernel import Floats
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.rows import CODE, KEY, MODEL, coded

Sums = dict[str, Floats]
Tables = dict[str, pl.DataFrame]

_MOST_TERMS = 250_000  # added one by one: more could drift by 1e-11
_LONG_RUN = 4096  # rows of one model that are worth summing apart


class Summary(Protocol):
    def of(self, batch: pl.DataFrame) -> list["Piece"]: ...

    def merger(self) -> "Merger": ...


class Merger(Protocol):
    def add(self, piece: "Piece") -> None: ...

    def result(self) -> "Piece": ...


@dataclass(frozen=True)
class Piece:
    """Part of a summary's table. Its sums stay arrays, as a frame is slow to make."""

    labels: pl.DataFrame
    sums: Sums
    codes: Indices | None = None  # of its key, if it has one model and one coded key

    def table(self) -> pl.DataFrame:
        return self.labels.hstack(list(map(pl.Series, self.sums, self.sums.values())))


@dataclass(frozen=True)
class SumsPer:
    """The sums that `terms` takes, per model and key. `prepare` may add keys to a batch."""

    keys: tuple[str, ...]
    terms: Callable[[pl.DataFrame, Groups], Sums]
    prepare: Callable[[pl.DataFrame], pl.DataFrame] | None = None

    def of(self, batch: pl.DataFrame) -> list[Piece]:
        batch = self.prepare(batch) if self.prepare else batch
        return list(map(self._sum, _slices(batch)))

    def _sum(self, batch: pl.DataFrame) -> Piece:
        keys = [batch[name] for name in (MODEL, *self.keys)]
        keys = [key.cast(coded(key.name)) if key.dtype == pl.String else key for key in keys]
        codes = [batch.get_column(CODE + key.name, default=key) for key in keys]
        is_one_model = keys[0].n_unique() == 1
        groups = Groups.of(codes[1:] if is_one_model else codes, batch.height)
        with np.errstate(all="ignore"):  # an overflow is caught in the totals
            sums = self.terms(batch, groups)
        examples = groups.examples()
        if not (present := examples >= 0).all():
            examples, sums = examples[present], {n: v[present] for n, v in sums.items()}
        rows = pl.Series(examples.astype(np.uint32))
        labels = pl.DataFrame([key[rows] for key in keys])
        if is_one_model and len(keys) == 2 and codes[1] is not keys[1] and not keys[1].has_nulls():
            return Piece(labels, sums, codes[1][rows].to_numpy().astype(np.intp))
        return Piece(labels, sums)

    def merger(self) -> "RunningSums":
        return RunningSums()


def _slices(batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Models that come in long runs are summed apart, which saves sorting rows into groups."""
    models, starts = batch[MODEL], [0]
    if models.n_unique() > 1:
        changes = np.flatnonzero((models[1:] != models[:-1]).to_numpy()) + 1
        starts += changes.tolist() if len(changes) * _LONG_RUN < batch.height else []
    for start, end in pairwise([*starts, batch.height]):
        edges = np.linspace(start, end, (end - start) // _MOST_TERMS + 2, dtype=int).tolist()
        yield from (batch.slice(first, last - first) for first, last in pairwise(edges))


class RunningSums:
    """Adds up pieces by their labels, in arrays that Polars' Categorical codes index.

    Merging with Polars' own `group_by` takes the whole job twice the time and memory on a million
    groups (5.4 s and 1.8 GB against 2.3 s and 0.8 GB, on 10 million rows).
    """

    def __init__(self) -> None:
        self._coded: dict[str, _Bins] = {}  # by model
        self._others = _Bins()
        self._waiting: list[Piece] = []
        self._waiting_rows = 0
        self._codes = pl.Series(dtype=pl.Categorical(pl.Categories.random()))

    def add(self, piece: Piece) -> None:
        if piece.codes is not None:
            self._coded.setdefault(piece.labels[MODEL][0], _Bins()).add(piece, piece.codes)
            return
        # Small pieces wait for each other, as coding their labels has a fixed cost.
        self._waiting.append(piece)
        self._waiting_rows += piece.labels.height + 500
        if self._waiting_rows > 100_000:
            self._add_waiting()

    def _add_waiting(self) -> None:
        parts = pl.all().to_physical().cast(pl.String).fill_null("")
        labels = pl.concat(piece.labels for piece in self._waiting)
        text = labels.select(pl.concat_str(parts, separator=" ")).to_series()
        self._codes = text.cast(self._codes.dtype)  # kept, or Polars forgets its codes
        codes = self._codes.to_physical().to_numpy().astype(np.intp)
        for piece in self._waiting:
            own, codes = np.split(codes, [piece.labels.height])
            self._others.add(piece, own)
        self._waiting, self._waiting_rows = [], 0

    def result(self) -> Piece:
        if self._waiting:
            self._add_waiting()
        pieces = [bins.result() for bins in (*self._coded.values(), self._others) if bins.labels]
        if len(pieces) == 1:
            return pieces[0]
        keys = pieces[0].labels.columns
        table = pl.concat((piece.table() for piece in pieces), how="diagonal", rechunk=True)
        table = table.with_columns(pl.exclude(keys).fill_null(0))
        table = regroup(table, keys) if self._others.labels else table
        return Piece(table[keys], {column.name: column.to_numpy() for column in table.drop(keys)})


class _Bins:
    """Sums and labels by code. No two rows of a piece have one code."""

    def __init__(self) -> None:
        self.labels: list[pl.DataFrame] = []
        self._codes: list[Indices] = []  # of those labels
        self._seen = np.zeros(0, bool)
        self._sums: Sums = {}

    def add(self, piece: Piece, codes: Indices) -> None:
        if (needed := codes.max(initial=-1) + 1) > len(self._seen):
            for array in (self._seen, *self._sums.values()):
                array.resize(needed + needed // 8, refcheck=False)
        if (new := np.flatnonzero(~self._seen[codes])).size or not self.labels:
            self._seen[codes] = True
            self.labels.append(piece.labels if len(new) == len(codes) else piece.labels[new])
            self._codes.append(codes[new])
        are_in_a_row = len(codes) > 1 and bool((np.diff(codes) == 1).all())
        for name, values in piece.sums.items():
            if name not in self._sums:  # earlier batches had no use for it
                self._sums[name] = np.zeros(len(self._seen))
            if are_in_a_row:
                self._sums[name][codes[0] : codes[-1] + 1] += values
            else:
                np.add.at(self._sums[name], codes, values)

    def result(self) -> Piece:
        codes = np.concatenate(self._codes)
        sums = {name: self._sums.pop(name).take(codes) for name in list(self._sums)}
        return Piece(pl.concat(self.labels, rechunk=True), sums)


def regroup(sums: pl.DataFrame, keys: Iterable[str]) -> pl.DataFrame:
    """Adds up the rows that have equal keys. Every other column is a sum."""
    labels = sums[list(keys)]
    groups = Groups.of(labels, labels.height)
    examples = groups.examples()
    if (present := examples >= 0).sum() == sums.height:
        return sums
    added = (
        groups.sum_in_pieces(column.to_numpy(), _MOST_TERMS) for column in sums.drop(labels.columns)
    )
    names = sums.drop(labels.columns).columns
    return labels[examples[present]].hstack(
        [pl.Series(n, v[present]) for n, v in zip(names, added, strict=True)]
    )


def with_text_keys(piece: Piece) -> pl.DataFrame:
    """Only now, when there are few of them, do keys become text. Some may then be equal."""
    stored = [column for column in piece.labels if column.name.startswith(KEY)]
    texts = list(map(as_text, stored))
    table = piece.table().with_columns(pl.col(f"^{MODEL}$").cast(pl.String), *texts)
    pairs = zip(texts, stored, strict=True)
    if not piece.sums or all(text.equals(label.cast(pl.String)) for text, label in pairs):
        return table
    return regroup(table, piece.labels.columns)


@dataclass(frozen=True)
class TopRows:
    """Each model's rows with the highest `order`, out of those that `choose` makes of a batch."""

    choose: Callable[[pl.DataFrame], pl.DataFrame]
    order: tuple[pl.Expr, ...]
    most: int

    def of(self, batch: pl.DataFrame) -> list[Piece]:
        return [Piece(self.cut(self.choose(batch)), {})]

    def cut(self, rows: pl.DataFrame) -> pl.DataFrame:
        models = rows.partition_by(MODEL) or [rows]
        return pl.concat(model.top_k(self.most, by=self.order) for model in models)

    def merger(self) -> "_RunningTop":
        return _RunningTop(self, [])


@dataclass
class _RunningTop:
    summary: TopRows
    tables: list[pl.DataFrame]

    def add(self, piece: Piece) -> None:
        self.tables = [self.summary.cut(pl.concat([*self.tables, piece.labels]))]

    def result(self) -> Piece:
        return Piece(self.tables[0].sort(self.summary.order, descending=True), {})
