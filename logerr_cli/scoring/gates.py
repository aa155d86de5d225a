"""Holds a model to rules. `check` and `compare` both make their verdicts here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from logerr_cli.scoring.formulas import with_defaults
from logerr_cli.spec.errors import counted
from logerr_cli.spec.operators import OPERATORS
from logerr_cli.spec.results import NOTABLE_CHANGE, ModelScore, Note, Period
from logerr_cli.spec.rows import key
from logerr_cli.spec.rules import Gate, Rule, Tolerance

ROUNDING = 1e-10  # relative: two runs on the same rows agree to well within this
OWED = "owed"  # a group's rows that have an actual, and so should have a forecast
Outcome = pl.DataFrame | Note  # verdicts, or a remark on what they cover
_NOTABLE = Tolerance(f"{NOTABLE_CHANGE:.0%}", share=NOTABLE_CHANGE)


@dataclass(frozen=True)
class Evidence:
    """What a model's verdicts rest on: the figures of all its rows, or of one window."""

    model: ModelScore
    by: tuple[str, ...] = ()
    groups: pl.DataFrame | None = None  # the model's groups, with OWED
    window: Period | None = None

    @staticmethod
    def of(model: ModelScore, sums: pl.DataFrame, by: Sequence[str]) -> "Evidence":
        """`sums` are those per model and group that the scores were made from."""
        if model.groups is None:
            return Evidence(model)
        keys, owed = list(map(key, by)), (pl.col("n") + pl.col("uncovered")).alias(OWED)
        sizes = with_defaults(sums.filter(model=model.model)).select(*keys, owed)
        groups = model.groups.join(sizes, keys, "left", nulls_equal=True, maintain_order="left")
        return Evidence(model, tuple(by), groups)

    @property
    def keys(self) -> list[str]:
        return list(map(key, self.by))

    def groups_of_at_least(self, rows: int) -> pl.DataFrame:
        """Counts the rows that could be scored, or a group could shrink out of a rule."""
        assert self.groups is not None
        return self.groups.filter(pl.col(OWED) >= rows)

    def verdict(
        self, rule: str, figure: str, passed: bool, against: str | None = None, **facts: object
    ) -> pl.DataFrame:
        """One verdict on the whole model. `facts` are its value, limit, baseline and reason."""
        row = pl.DataFrame([{"n": self.model.overall["n"], **facts}])
        return self.verdicts(row, rule, figure, pl.lit(passed), against)

    def verdicts(
        self, rows: pl.DataFrame, rule: str, figure: str, passed: pl.Expr, against: str | None
    ) -> pl.DataFrame:
        """A verdict for each row. Rows with keys are groups."""

        def given(name: str, kind: type[pl.DataType]) -> pl.Expr:
            return (pl.col(name) if name in rows else pl.lit(None)).cast(kind).alias(name)

        window = self.window
        table = rows.with_columns(
            *(given(name, pl.String) for name in (*self.keys, "reason")),
            *(given(name, pl.Float64).fill_nan(None) for name in ("value", "limit", "baseline")),
            given("n", pl.Int64),
            rule=pl.lit(rule),
            model=pl.lit(self.model.model),
            is_group=pl.lit(any(name in rows for name in self.keys)),
            figure=pl.lit(figure),
            against=pl.lit(against, pl.String),
            window_start=pl.lit(window and window.start),
            window_end=pl.lit(window and window.end),
            window_n=pl.lit(window and window.n, pl.Int64),
        )
        return table.select(
            *("rule", "model", "is_group", *self.keys, "value", "limit", "baseline"),
            passed.fill_null(False).alias("passed"),  # a figure without a value never passes
            *("figure", "n", "against", "reason", "window_start", "window_end", "window_n"),
        )


def hold_to_rules(evidence: Evidence, gate: Gate) -> Iterator[Outcome]:
    for rule in gate.rules:
        yield hold_to_rule(evidence, rule, gate.min_rows)
    if gate.needs_groups and evidence.groups is not None:
        small = evidence.groups.height - evidence.groups_of_at_least(gate.min_rows).height
        if small:
            groups, rows = counted(small, "group"), counted(gate.min_rows, "row")
            yield Note("small_groups", f"{groups} with under {rows} went unchecked.")


def hold_to_rule(evidence: Evidence, rule: Rule, min_rows: int = 1) -> pl.DataFrame:
    overall = evidence.model.overall
    if rule.each:
        rows = evidence.groups_of_at_least(min_rows).select(*evidence.keys, "n", value=rule.figure)
    else:
        rows = pl.DataFrame({"n": [overall["n"]], "value": [overall[rule.figure]]})
    if rows.is_empty():
        reason = f"no group has {counted(min_rows, 'row')} or more, so the rule judged nothing"
        return evidence.verdict(str(rule), rule.figure, False, n=0, limit=rule.limit, reason=reason)
    passed = OPERATORS[rule.operator](pl.col("value"), pl.col("limit"))
    rows = rows.with_columns(limit=rule.limit)
    return evidence.verdicts(rows, str(rule), rule.figure, passed, None)


def hold_within(
    evidence: Evidence,
    rows: pl.DataFrame,
    tolerance: Tolerance,
    rule: str,
    against: str,
    figure: str,
) -> pl.DataFrame:
    """Holds each row's `value` of the figure to its `baseline`."""
    limit = pl.col("baseline").cast(pl.Float64) * (1 + tolerance.share) + tolerance.amount
    passed = pl.col("value") <= pl.col("limit") * (1 + ROUNDING)
    return evidence.verdicts(rows.with_columns(limit=limit), rule, figure, passed, against)


def hold_to_reference(
    evidence: Evidence, owed: int, gate: Gate, may_be_worse: bool
) -> Iterator[pl.DataFrame]:
    """The verdicts of `compare` on one model, whose figures are those of the shared rows.

    `owed` counts the rows that the reference covers.
    """
    model, versus = evidence.model, evidence.model.versus
    assert versus
    if not may_be_worse:
        tolerance = gate.tolerance or _NOTABLE
        row = {"n": model.overall["n"], "value": model.overall[gate.metric]}
        rows = pl.DataFrame([row | {"baseline": versus.reference_value}])
        rule = tolerance.rule_against("reference", gate.metric)
        yield hold_within(evidence, rows, tolerance, rule, versus.reference, gate.metric)
    if not may_be_worse and gate.tolerance is None:
        is_worse = versus.verdict == "worse"
        yield evidence.verdict(
            "not significantly worse",
            gate.metric,
            not is_worse,
            versus.reference,
            value=model.overall[gate.metric],
            baseline=versus.reference_value,
            reason=f"the difference is more than noise (p = {versus.p_value:.2g})"
            if is_worse
            else None,
        )
    coverage = model.rows.scored / owed
    covering = replace(model, overall=model.overall | {"coverage": coverage})
    for required in gate.rules:
        verdict = hold_to_rule(replace(evidence, model=covering), required)
        is_coverage = required.figure == "coverage"
        yield verdict.with_columns(against=pl.lit(versus.reference)) if is_coverage else verdict


def failures_first(verdicts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Overall failures, then groups from the widest miss, then the passes as they came."""
    miss = ((pl.col("value") - pl.col("limit")) / pl.col("limit").abs().clip(1e-9)).abs()
    failed = ~pl.col("passed")
    order = (pl.col("passed"), pl.col("is_group"), pl.when(failed).then(-miss.round_sig_figs(9)))
    return pl.concat(verdicts, how="vertical_relaxed").sort(order, maintain_order=True)
