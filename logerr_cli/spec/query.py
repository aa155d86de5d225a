"""The query: everything that is decided before the rows are read. `--dry-run` prints it."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from logerr_cli.spec import names
from logerr_cli.spec.errors import UsageError, quoted
from logerr_cli.spec.operators import split_comparison
from logerr_cli.spec.results import Note
from logerr_cli.spec.rows import key
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.spans import Span
from logerr_cli.spec.tables import Field, Fields, Inputs


@dataclass(frozen=True)
class Condition:
    """One `--where`."""

    column: str
    operator: str
    values: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Condition":
        if parts := split_comparison(text):
            return Condition(parts[0], parts[1], (_unquote(parts[2]),))
        found = re.split(r"\sin\s", text, maxsplit=1, flags=re.IGNORECASE)
        if len(found) < 2 or not all(map(str.strip, found)):
            raise UsageError(
                f"--where cannot be {quoted(text)}.",
                "Write 'COL OP VALUE' in quotes, with = != < <= > >=, or 'COL in A,B'.",
            )
        return Condition(found[0].strip(), "=", tuple(map(_unquote, found[1].split(","))))

    @property
    def orders(self) -> bool:
        return self.operator not in ("=", "!=")

    @property
    def numbers(self) -> list[float | None]:
        """The values as numbers. `01` is one only in an ordering, and otherwise a key."""
        texts = (re.sub(r"^0+(?=\d)", "", text) if self.orders else text for text in self.values)
        return [float(t.replace(",", ".")) if re.match(names.NUMBER, t) else None for t in texts]


def _unquote(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip()  # as labels are
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


@dataclass(frozen=True)
class Pairing:
    """How the forecasts find their actuals. Each pair is the forecasts' column and the truth's."""

    keys: tuple[tuple[str, str], ...] = ()
    times: tuple[str, str] | None = None  # where both files have dates, whether keys or not
    period: str | None = None  # such as :month, by which those dates match
    were_found: bool = False  # no option named the keys
    unused: tuple[str, ...] = ()  # columns that both files have, and that are no keys

    @property
    def dated_key(self) -> tuple[str, ...]:
        """`times`, if they are a key."""
        return self.times if self.times in self.keys and self.times else ()

    @property
    def spelled(self) -> list[str]:
        """The keys as --on would name them."""
        keys = (pair for pair in self.keys if not (self.period and pair == self.times))
        named = [ours if ours == theirs else f"{ours}={theirs}" for ours, theirs in keys]
        return [*named, *filter(None, [self.period])]


@dataclass(frozen=True)
class Columns:
    """Each column's part, by the names in the files."""

    actuals: tuple[str, ...]
    forecasts: tuple[str, ...]
    model: str | None
    by: tuple[str, ...]
    sum_by: tuple[str, ...]
    time: str | None
    cutoff: str | None
    weight: str | None
    pairing: Pairing
    apart: tuple[str, ...]  # tell two forecasts of one thing apart, so no sum goes across them
    not_models: tuple[str, ...]  # a backtest's columns that have no part
    of_editions: tuple[str, ...] = ()  # such as a job's id: they label no series

    @property
    def has_outputs(self) -> bool:
        """Whether the forecast columns are one model's outputs, each with an actual of its own."""
        return len(self.actuals) > 1

    @property
    def models(self) -> list[str]:
        """Their names, unless a column holds them."""
        return ["forecast"] if self.has_outputs else list(self.forecasts)


@dataclass(frozen=True)
class Medians:
    """Which rows of a quantile file are scored."""

    fields: Fields  # those that tell what kind a row is
    chosen: Mapping[str, str]  # model -> a level, or a type such as `point`
    gaps: str  # a sentence, if some forecasts have no such row

    @property
    def has_samples(self) -> bool:
        return "sample" in self.chosen.values()


@dataclass(frozen=True)
class Query:
    settings: Settings
    inputs: Inputs
    columns: Columns
    conditions: tuple[Condition, ...]
    fields: Fields  # what each row carries beside its actuals and forecasts
    notes: tuple[Note, ...] = ()
    time: str | None = None  # the column that orders the rows, where a command asks for one
    # Both map internal names to the user's columns.
    row_ids: Mapping[str, str] = field(default_factory=dict)  # tell a row across models
    series: Mapping[str, str] = field(default_factory=dict)  # tell a series, for --naive
    unique_ids: Fields = field(default_factory=dict)  # what no two rows of a model may share
    owes_every_date: bool = False  # truth rows count, also outside the dates forecast
    owes_later_dates: bool = False  # those after the last date forecast do
    owed_by_each_model: bool = True  # a truth row counts against a model that alone lacks it

    # What only a look ahead can tell.
    medians: Medians | None = None
    utc_keys: frozenset[str] = frozenset()  # the forecasts' key columns that pair as instants
    utc_times: frozenset[str] = frozenset()  # time columns that are read in UTC, not as written
    horizon_step: Span | None = None
    last_actual: datetime | int | None = None  # --missing zero invents no actual after it

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(map(key, self.columns.by))

    @property
    def rows(self) -> int:
        """About how many rows the models have together."""
        truth = self.inputs.truth.rows if self.inputs.truth else 0
        return max(self.inputs.data.rows, truth) * len(self.columns.forecasts)

    @property
    def sums_truth(self) -> bool:
        return self.settings.sum_truth or self.columns.pairing.period is not None

    def reading(self, fields: Mapping[str, Field]) -> "Query":
        return replace(self, fields={**self.fields, **fields})

    def noting(self, code: str, message: str) -> "Query":
        return replace(self, notes=(*self.notes, Note(code, message)))
