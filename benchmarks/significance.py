"""How often `compare` calls a difference, on synthetic errors. Usage: significance.py"""

import numpy as np

from logerr_cli.scoring.significance import LEAST_UNITS, over_time
from logerr_cli.spec.results import verdict_on

SERIES = 50
# The shock that a model's errors share at one step: its size, and how much of it lasts.
SHOCKS = {"independent": (0.0, 0.0), "shared shocks": (0.15, 0.0), "AR(0.7) shocks": (0.15, 0.7)}


def log_errors(random, steps, size, memory):
    shock = random.normal(0, size, steps)
    for step in range(1, steps):
        shock[step] = memory * shock[step - 1] + np.sqrt(1 - memory**2) * shock[step]
    return shock[:, None] + random.normal(0, 0.3, (steps, SERIES))


def comparisons(steps, shock, worse_by, runs):
    """Each run's verdict on a model whose RMSLE is truly `worse_by` above the reference's."""
    random = np.random.default_rng(steps)
    for _ in range(runs):
        reference, model = (log_errors(random, steps, *SHOCKS[shock]) for _ in range(2))
        ours, theirs = ((1 + worse_by) * model) ** 2, reference**2
        gaps = (ours - theirs).sum(axis=1)
        difference, p_value = gaps.mean() / SERIES, None
        if steps >= LEAST_UNITS:
            p_value = over_time(gaps, np.full(steps, float(SERIES))).p_value(difference)
        change = np.sqrt(ours.mean() / theirs.mean()) - 1
        yield verdict_on(difference, change, p_value)


def rejection_rate(steps, shock, worse_by, runs):
    """How often the difference is significant. Between equal models, that is a false alarm."""
    return np.mean([v in ("better", "worse") for v in comparisons(steps, shock, worse_by, runs)])


def failure_rate(steps, shock, worse_by, runs):
    """How often `--fail-if-worse` fails."""
    return np.mean([v.startswith("worse") for v in comparisons(steps, shock, worse_by, runs)])


def print_table(rate, first_column, lengths):
    print(f"| Errors | Steps | {first_column} | 5% worse | 10% worse | 25% worse |")
    print("| --- | --: | --: | --: | --: | --: |")
    for shock in SHOCKS:
        for steps in lengths:
            rates = (rate(steps, shock, gap, 5000) for gap in (0, 0.05, 0.1, 0.25))
            print(f"| {shock} | {steps} |", " | ".join(f"{rate:.1%}" for rate in rates), "|")


if __name__ == "__main__":
    print("How often the difference is significant:\n")
    print_table(rejection_rate, "False alarms", (28, 100))
    print("\nHow often --fail-if-worse fails:\n")
    print_table(failure_rate, "Equal models", (7, 28, 100))
