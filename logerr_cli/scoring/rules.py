"""The rules of `check`, as the user wrote them."""

import math
from dataclasses import dataclass

from logerr_cli.errors import UsageError, quoted
from logerr_cli.figures import figure_name
from logerr_cli.operators import split_comparison
from logerr_cli.settings import CheckSettings


@dataclass(frozen=True)
class Rule:
    figure: str
    operator: str
    limit: float
    each: bool = False

    @staticmethod
    def parse(text: str, each: bool) -> "Rule":
        parts = split_comparison(text)
        if not parts or (limit := _number(parts[2])) is None:
            raise UsageError(
                f"{quoted(text)} is not a rule.",
                "Write 'FIGURE OP VALUE' in quotes, such as 'rmsle <= 0.5' or 'wape < 30%'.",
            )
        rule = Rule(figure_name(parts[0]), parts[1], limit, each)
        if rule.figure == "error_share" and not each:
            raise UsageError("Only groups have an error_share.", "Use --require-each.")
        return rule

    def __str__(self) -> str:
        return f"{self.figure} {self.operator} {str(self.limit).removesuffix('.0')}"


@dataclass(frozen=True)
class Tolerance:
    text: str
    share: float
    amount: float

    @staticmethod
    def parse(given: object, flag: str) -> "Tolerance":
        text = str(given).strip()
        if (value := _number(text)) is None or value < 0:
            hint = "Give a percentage, such as 2%, or an amount of RMSLE, such as 0.01."
            raise UsageError(f"{flag} cannot be {quoted(text)}.", hint)
        return Tolerance(text, *((value, 0) if text.endswith("%") else (0, value)))

    def __str__(self) -> str:
        return "rmsle <= baseline" + (f" + {self.text}" if self.share or self.amount else "")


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
    tolerance: Tolerance
    group_tolerance: Tolerance | None

    @staticmethod
    def of(settings: CheckSettings) -> "Gate":
        rules = [] if settings.max_rmsle is None else [Rule("rmsle", "<=", settings.max_rmsle)]
        rules += [Rule.parse(text, each=False) for text in settings.require]
        rules += [Rule.parse(text, each=True) for text in settings.require_each]
        tolerances = (settings.tolerance, settings.group_tolerance)
        if not settings.baseline and (settings.new_data or tolerances != (None, None)):
            problem = "--tolerance, --group-tolerance and --new-data need a baseline."
            raise UsageError(problem, "Name one with --baseline FILE.")
        if not rules and not settings.baseline:
            raise UsageError(
                "There is no rule to check.",
                "Give --max-rmsle, --require, --require-each or --baseline.",
            )
        if all(rule.figure != "coverage" for rule in rules):
            rules.append(Rule("coverage", ">=", 1.0))
        per_group = settings.group_tolerance
        return Gate(
            tuple(dict.fromkeys(rules)),
            Tolerance.parse(settings.tolerance or 0, "--tolerance"),
            None if per_group is None else Tolerance.parse(per_group, "--group-tolerance"),
        )

    @property
    def needs_groups(self) -> bool:
        return self.group_tolerance is not None or any(rule.each for rule in self.rules)
