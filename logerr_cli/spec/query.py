"""The query: everything that is decided before the rows are read. `--dry-run` prints it."""

import re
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
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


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
    on: tuple[tuple[str, str], ...]  # the forecasts' column and the truth's
    not_models: tuple[str, ...]  # a backtest's columns that have no part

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
    owes_every_date: bool = False  # truth rows count, also outside the dates forecast
    owed_by_each_model: bool = True  # a truth row counts against a model that alone lacks it

    # What only a look ahead can tell.
    medians: Medians | None = None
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

    def reading(self, fields: Mapping[str, Field]) -> "Query":
        return replace(self, fields={**self.fields, **fields})

    def noting(self, code: str, message: str) -> "Query":
        return replace(self, notes=(*self.notes, Note(code, message)))
