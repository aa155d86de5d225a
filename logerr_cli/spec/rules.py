"""The rules of a gate, as the user wrote them."""

import math
from dataclasses import dataclass

from logerr_cli.spec.errors import UsageError, quoted
from logerr_cli.spec.figures import FIGURES, OF_GROUPS, figure_name
from logerr_cli.spec.operators import split_comparison
from logerr_cli.spec.settings import CheckSettings, CompareSettings


@dataclass(frozen=True)
class Rule:
    figure: str
    operator: str
    limit: float
    each: bool = False  # holds for every group

    @staticmethod
    def parse(text: str, each: bool) -> "Rule":
        parts = split_comparison(text)
        if not parts or (limit := _number(parts[2])) is None:
            raise UsageError(
                f"{quoted(text)} is not a rule.",
                "Write 'FIGURE OP VALUE' in quotes, such as 'rmsle <= 0.5' or 'wape < 30%'.",
            )
        name, operator, value = figure_name(parts[0]), parts[1], parts[2]
        if name in OF_GROUPS and not each:
            raise UsageError(f"Only groups have the figure {name}.", "Use --require-each.")
        if FIGURES[name].is_percentage and abs(limit) > 1 and not value.endswith("%"):
            raise UsageError(
                f"In {quoted(text)}, {value} would mean {limit:,.0%}.",
                f"Write '{name} {operator} {value}%', or '{name} {operator} {limit:.0%}' if you "
                "mean that.",
            )
        return Rule(name, operator, limit, each)

    def __str__(self) -> str:
        limit = str(self.limit).removesuffix(".0")
        return f"{'each ' if self.each else ''}{self.figure} {self.operator} {limit}"


FULL_COVERAGE = Rule("coverage", ">=", 1.0)


@dataclass(frozen=True)
class Tolerance:
    """How much worse a score may be: by a share of the other score, or by an amount."""

    text: str = ""
    share: float = 0.0
    amount: float = 0.0

    @staticmethod
    def parse(given: object, flag: str) -> "Tolerance":
        text = str(given).strip()
        if (value := _number(text)) is None or value < 0:
            hint = "Give a percentage, such as 2%, or an amount, such as 0.01."
            raise UsageError(f"{flag} cannot be {quoted(text)}.", hint)
        if text.endswith("%"):
            return Tolerance(text, share=value)
        if value >= 1:
            raise UsageError(
                f"{flag} {text} would allow a rise of {text}, which almost any model meets.",
                f"Write {text}% for a percentage.",
            )
        return Tolerance(text, amount=value)

    def rule_against(self, yardstick: str, figure: str) -> str:
        allowance = f" + {self.text}" if self.share or self.amount else ""
        return f"{figure} <= {yardstick}{allowance}"


def _number(text: str) -> float | None:
    try:
        # Shifted in decimal, so that 7% is the float 0.07 and not its neighbour.
        value = float(text[:-1].strip() + "e-2" if text.endswith("%") else text)
    except ValueError:
        return None
    return value if math.isfinite(value) and abs(value) < 1e200 else None


@dataclass(frozen=True)
class Gate:
    rules: tuple[Rule, ...]
    tolerance: Tolerance | None = None
    group_tolerance: Tolerance | None = None
    min_rows: int = 1  # that a group needs to be judged
    metric: str = "rmsle"  # which the tolerances are about

    @property
    def needs_groups(self) -> bool:
        return self.group_tolerance is not None or any(rule.each for rule in self.rules)


def gate_of_check(settings: CheckSettings) -> Gate:
    rules = [] if settings.max_rmsle is None else [Rule("rmsle", "<=", settings.max_rmsle)]
    rules += [Rule.parse(text, each=False) for text in settings.require]
    rules += [Rule.parse(text, each=True) for text in settings.require_each]
    tolerance = _tolerance(settings.tolerance, "--tolerance")
    group_tolerance = _tolerance(settings.group_tolerance, "--group-tolerance")
    if settings.baseline is None and (settings.new_data or tolerance or group_tolerance):
        problem = "--tolerance, --group-tolerance and --new-data need a baseline."
        raise UsageError(problem, "Name one with --baseline FILE.")
    if not (rules or settings.baseline is not None or settings.max_age):
        raise UsageError(
            "There is no rule to check.",
            "Give --max-rmsle, --require, --require-each, --max-age or --baseline.",
        )
    return Gate(
        _with_coverage(rules), tolerance, group_tolerance, settings.min_rows or 1, settings.metric
    )


def gate_of_compare(settings: CompareSettings) -> Gate:
    rules = [Rule.parse(text, each=False) for text in settings.require]
    tolerance = _tolerance(settings.tolerance, "--tolerance")
    return Gate(_with_coverage(rules), tolerance, metric=settings.metric)


def _tolerance(given: object, flag: str) -> Tolerance | None:
    return None if given is None else Tolerance.parse(given, flag)


def _with_coverage(rules: list[Rule]) -> tuple[Rule, ...]:
    """Only an overall rule replaces full coverage: one for each group passes over small groups."""
    named = any(rule.figure == "coverage" and not rule.each for rule in rules)
    return tuple(dict.fromkeys(rules if named else [*rules, FULL_COVERAGE]))
