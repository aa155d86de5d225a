"""Tables that are made from each batch and then merged, on one machine or across a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from logerr_cli.scoring.groups import Groups
from logerr_cli.scoring.kernel import Floats
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.rows import KEY, MODEL, coded

Sums = dict[str, Floats]
Tables = dict[str, pl.DataFrame]

_MOST_TERMS = 250_000  # added one by one: more could drift by 1e-11
_LONG_RUN = 4096  # rows of one model that are worth summing apart


class Summary(Protocol):
    def of(self, batch: pl.DataFrame) -> pl.DataFrame: ...

    def merger(self) -> "Merger": ...


class Merger(Protocol):
    def add(self, table: pl.DataFrame) -> None: ...

    def result(self) -> pl.DataFrame: ...


@dataclass(frozen=True)
class SumsPer:
    """The sums that `terms` takes, per model and key. `prepare` may add keys to a batch."""

    keys: tuple[str, ...]
    terms: Callable[[pl.DataFrame, Groups], Sums]
    prepare: Callable[[pl.DataFrame], pl.DataFrame] | None = None

    def of(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = self.prepare(batch) if self.prepare else batch
        tables = list(map(self._sum, _pieces(batch)))
        return tables[0] if len(tables) == 1 else pl.concat(tables, how="diagonal")

    def _sum(self, batch: pl.DataFrame) -> pl.DataFrame:
        keys = [batch[name] for name in (MODEL, *self.keys)]
        keys = [key.cast(coded(key.name)) if key.dtype == pl.String else key for key in keys]
        groups = Groups.of(pl.DataFrame(keys))
        with np.errstate(all="ignore"):  # an overflow is caught in the totals
            sums = self.terms(batch, groups)
        examples = groups.examples()
        if not (present := examples >= 0).all():
            examples, sums = examples[present], {n: v[present] for n, v in sums.items()}
        rows = pl.Series(examples.astype(np.uint32))
        return pl.DataFrame([*(key[rows] for key in keys), *map(pl.Series, sums, sums.values())])

    def merger(self) -> "RunningSums":
        return RunningSums((MODEL, *self.keys))


def _pieces(batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Models that come in long runs are summed apart, which saves sorting rows into groups."""
    lengths = [batch.height]
    if (models := batch[MODEL].to_physical()).min() != models.max():
        runs = models.rle().struct.field("len")
        lengths = runs.to_list() if len(runs) * _LONG_RUN < batch.height else lengths
    start = 0
    for length in lengths:
        run, start = batch.slice(start, length), start + length
        yield from run.iter_slices(_MOST_TERMS) if length > _MOST_TERMS else [run]


class RunningSums:
    """Adds up tables by key, in arrays that Polars' Categorical codes index.

    Merging with Polars' own `group_by` takes the whole job twice the time and memory on a million
    groups (5.4 s and 1.8 GB against 2.3 s and 0.8 GB, on 10 million rows).
    """

    def __init__(self, keys: tuple[str, ...]) -> None:
        self._keys = keys
        self._labels: list[pl.DataFrame] = []
        self._slots: list[np.ndarray] = []  # where the sums of each of those labels are
        self._seen = np.zeros(0, bool)
        self._sums: Sums = {}
        self._first_model: str | None = None
        self._codes = pl.Series(dtype=pl.Categorical(pl.Categories.random()))

    def add(self, table: pl.DataFrame) -> None:
        labels, slots = table[self._keys], self._slots_of(table)
        if (needed := slots.max(initial=-1) + 1) > len(self._seen):
            for array in (self._seen, *self._sums.values()):
                array.resize(needed + needed // 4, refcheck=False)
        if (new := np.flatnonzero(~self._seen[slots])).size or not self._labels:
            new = new[np.unique(slots[new], return_index=True)[1]]
            self._seen[slots[new]] = True
            self._labels.append(labels[new])
            self._slots.append(slots[new])
        for column in table.drop(self._keys):
            if column.name not in self._sums:  # earlier batches had no use for it
                self._sums[column.name] = np.zeros(len(self._seen))
            values = column.fill_null(0) if column.has_nulls() else column
            np.add.at(self._sums[column.name], slots, values.to_numpy())

    def _slots_of(self, table: pl.DataFrame) -> np.ndarray:
        """The first model's single key is coded already, and takes the even slots."""
        if table.is_empty():
            return np.zeros(0, np.intp)
        self._first_model = self._first_model or table[MODEL][0]
        slots, others = np.empty(table.height, np.intp), np.arange(table.height)
        if len(self._keys) == 2 and (key := table[self._keys[1]]).dtype == pl.Categorical:
            codes = key.to_physical()
            own = ((table[MODEL] == self._first_model) & codes.is_not_null()).to_numpy()
            slots[:] = codes.fill_null(0).to_numpy()
            slots *= 2
            others = np.flatnonzero(~own)
        if others.size:
            parts = pl.all().to_physical().cast(pl.String).fill_null("")
            text = table[self._keys][others].select(pl.concat_str(parts, separator=" ")).to_series()
            self._codes = text.cast(self._codes.dtype)  # kept, or Polars forgets its codes
            slots[others] = 2 * self._codes.to_physical().to_numpy().astype(np.intp) + 1
        return slots

    def result(self) -> pl.DataFrame:
        slots = np.concatenate(self._slots)
        sums = [pl.Series(name, values.take(slots)) for name, values in self._sums.items()]
        return pl.concat(self._labels, rechunk=True).hstack(sums)


def regroup(sums: pl.DataFrame, keys: Iterable[str]) -> pl.DataFrame:
    """Adds up the rows that have equal keys. Every other column is a sum."""
    labels = sums[list(keys)]
    groups = Groups.of(labels)
    examples = groups.examples()
    if (present := examples >= 0).sum() == sums.height:
        return sums
    pieces = [
        np.arange(i, min(i + _MOST_TERMS, sums.height)) for i in range(0, sums.height, _MOST_TERMS)
    ]
    added = {
        column.name: sum(groups.take(rows).sum(column.to_numpy().take(rows)) for rows in pieces)
        for column in sums.drop(labels.columns)
    }
    return labels[examples[present]].hstack(
        [pl.Series(n, np.compress(present, v)) for n, v in added.items()]
    )


def with_text_keys(table: pl.DataFrame, keys: Iterable[str]) -> pl.DataFrame:
    """Only now, when there are few of them, do keys become text. Some may then be equal."""
    stored = table[list(keys)]
    labels = [column for column in stored if column.name.startswith(KEY)]
    texts = list(map(as_text, labels))
    table = table.with_columns(pl.col(MODEL).cast(pl.String), *texts)
    is_same = all(
        text.equals(label.cast(pl.String)) for text, label in zip(texts, labels, strict=True)
    )
    return table if is_same else regroup(table, stored.columns)


@dataclass(frozen=True)
class TopRows:
    """Each model's rows with the highest `order`, out of those that `choose` makes of a batch."""

    choose: Callable[[pl.DataFrame], pl.DataFrame]
    order: tuple[pl.Expr, ...]
    most: int

    def of(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self.cut(self.choose(batch))

    def cut(self, rows: pl.DataFrame) -> pl.DataFrame:
        models = rows.partition_by(MODEL) or [rows]
        return pl.concat(model.top_k(self.most, by=self.order) for model in models)

    def merger(self) -> "_RunningTop":
        return _RunningTop(self, [])


@dataclass
class _RunningTop:
    summary: TopRows
    tables: list[pl.DataFrame]

    def add(self, table: pl.DataFrame) -> None:
        self.tables = [self.summary.cut(pl.concat([*self.tables, table]))]

    def result(self) -> pl.DataFrame:
        return self.tables[0].sort(self.summary.order, descending=True)
