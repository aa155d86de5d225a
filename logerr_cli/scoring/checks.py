"""Holds scores to rules and to a baseline."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from logerr_cli import names
from logerr_cli.batches.labels import describe
from logerr_cli.batches.schema import MODEL, key
from logerr_cli.errors import UsageError, counted, listed
from logerr_cli.operators import OPERATORS
from logerr_cli.options import flag_of
from logerr_cli.results import Baseline, BaselineModel, ModelScore, Note
from logerr_cli.scoring.formulas import with_defaults
from logerr_cli.scoring.rules import Gate, Tolerance

ROUNDING = 1e-11  # relative: two runs on the same rows agree to this
SCORING = ("offset", "near_zero", "negative", "negative_actual", "missing", "weight", "sum_by")
_NUMBERS = dict.fromkeys(("value", "limit", "baseline"), pl.Float64)


def require_alike(baseline: Baseline, settings: Mapping[str, Any], per_group: bool) -> None:
    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return sorted(str(plain(item)) for item in value)
        return names.fold(value) if isinstance(value, str) else value

    for name in (*SCORING, *(["by"] if per_group else [])):
        theirs, ours = baseline.settings.get(name), settings[name]
        if plain(theirs) != plain(ours):
            raise UsageError(
                f"{baseline.path} was made with {name} = {theirs}, and this run has {ours}.",
                f"Use the same {flag_of(name)}, or make a new baseline.",
            )


@dataclass
class Judge:
    gate: Gate
    by: tuple[str, ...]
    least_rows: int
    sums: pl.DataFrame  # per model and group
    notes: list[Note] = field(default_factory=list)

    def rules(self, model: ModelScore, window: ModelScore) -> Iterator[pl.DataFrame]:
        """Coverage is always that of all rows: a model must not choose its own latest window."""
        for rule in self.gate.rules:
            judged = model if rule.figure == "coverage" else window
            rows = pl.DataFrame({"value": [judged.overall.get(rule.figure)]})
            if rule.each:
                rows = self._large(model).select(self._keys)
                assert judged.groups is not None
                values = judged.groups.select(*self._keys, value=rule.figure)
                rows = rows.join(
                    values, self._keys, "left", nulls_equal=True, maintain_order="left"
                )
            rows = rows.cast({"value": pl.Float64}).with_columns(limit=rule.limit)
            passed = OPERATORS[rule.operator](pl.col("value"), pl.col("limit"))
            yield self._verdicts(rows, f"{'each ' * rule.each}{rule}", model.model, passed)

    def against(
        self, baseline: Baseline, models: Sequence[ModelScore], new_data: bool
    ) -> Iterator[pl.DataFrame]:
        current = {model.model: model for model in models}
        for name, old in baseline.models.items():
            name = next(iter(names.matches(name, current)), name)
            if name not in current:
                rows = pl.DataFrame({"baseline": [old.rmsle]})
                yield self._verdicts(rows, "model is present", name, pl.lit(False))
                continue
            overall = current[name].overall
            for figure, was in (
                {} if new_data else {"n": old.n, "actual_total": old.actual_total}.items()
            ):
                same = math.isclose(overall[figure], was, rel_tol=ROUNDING * (figure != "n"))
                rows = pl.DataFrame({"value": [overall[figure]], "limit": [was], "baseline": [was]})
                yield self._verdicts(rows, f"{figure} = baseline", name, pl.lit(same))
                if not same:
                    message = (
                        "The baseline was made on other actuals. If that is meant, pass --new-data."
                    )
                    self.notes.append(Note("other_data", message))
            rows = pl.DataFrame({"value": [overall["rmsle"]], "baseline": [old.rmsle]})
            yield self._within(rows, self.gate.tolerance, name)
            if self.by and sorted(map(names.fold, baseline.by)) == sorted(map(names.fold, self.by)):
                yield from self._groups(current[name], old, baseline.by)
        if new := [name for name in current if not names.matches(name, baseline.models)]:
            self.notes.append(Note("new_models", f"Not in the baseline: {listed(new)}."))

    def note_small_groups(self, models: Sequence[ModelScore]) -> None:
        if not self.gate.needs_groups:
            return
        if small := sum(
            len(m.groups) - len(self._large(m)) for m in models if m.groups is not None
        ):
            groups, rows = counted(small, "group"), counted(self.least_rows, "row")
            self.notes.append(Note("small_groups", f"{groups} with under {rows} went unchecked."))

    @property
    def _keys(self) -> list[str]:
        return list(map(key, self.by))

    def _large(self, model: ModelScore) -> pl.DataFrame:
        """By the rows that could have been scored, or a group could shrink out of the rule."""
        assert model.groups is not None
        own, usable = pl.col(MODEL) == model.model, pl.col("n") + pl.col("uncovered")
        small = with_defaults(self.sums).filter(own, usable < self.least_rows).select(self._keys)
        return model.groups.join(small, self._keys, "anti", nulls_equal=True, maintain_order="left")

    def _groups(
        self, model: ModelScore, old: BaselineModel, by: Sequence[str]
    ) -> Iterator[pl.DataFrame]:
        assert model.groups is not None
        keys = self._keys
        was = old.groups.rename({key(n): key(names.matches(n, self.by)[0]) for n in by})
        now = model.groups.select(keys)
        for code, verb, ours, theirs in (
            ("new_groups", "appeared", now, was),
            ("vanished_groups", "vanished", was, now),
        ):
            only = ours.join(theirs, keys, "anti", nulls_equal=True).select(keys).sort(keys)
            if only.height:
                some = listed(describe(only.head(10), self.by)) + ", ..." * (only.height > 10)
                groups = counted(only.height, "group")
                self.notes.append(Note(code, f"{groups} {verb} since the baseline: {some}."))
        if self.gate.group_tolerance:
            rows = self._large(model).select(*keys, value="rmsle")
            rows = rows.join(
                was.drop_nulls("baseline"), keys, nulls_equal=True, maintain_order="left"
            )
            yield self._within(rows, self.gate.group_tolerance, model.model, "each ")

    def _within(
        self, rows: pl.DataFrame, tolerance: Tolerance, model: str, each: str = ""
    ) -> pl.DataFrame:
        limit = pl.col("baseline").cast(pl.Float64) * (1 + tolerance.share) + tolerance.amount
        passed = pl.col("value").cast(pl.Float64) <= pl.col("limit") * (1 + ROUNDING)
        return self._verdicts(rows.with_columns(limit=limit), f"{each}{tolerance}", model, passed)

    def _verdicts(self, rows: pl.DataFrame, rule: str, model: str, passed: pl.Expr) -> pl.DataFrame:
        types = {**dict.fromkeys(self._keys, pl.String), **_NUMBERS}
        columns = {n: (pl.col(n) if n in rows else pl.lit(None)).cast(t) for n, t in types.items()}
        return rows.with_columns(
            rule=pl.lit(rule),
            model=pl.lit(model),
            is_group=pl.lit(any(name in rows for name in self._keys)),
            passed=passed.fill_null(False),  # a null figure never passes
            **columns,
        ).select("rule", "model", "is_group", *types, "passed")


def failures_first(verdicts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Overall failures, then groups from the widest miss, then the passes as they came."""
    miss = ((pl.col("value") - pl.col("limit")) / pl.col("limit").abs().clip(1e-9)).abs()
    failed = ~pl.col("passed")
    order = (pl.col("passed"), pl.col("is_group"), pl.when(failed).then(-miss))
    return pl.concat(verdicts).sort(order, maintain_order=True)
