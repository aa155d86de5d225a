"""How often `compare` calls a difference, on synthetic errors. Usage: significance.py"""

import numpy as np

from logerr_cli.scoring.significance import LEVEL, over_time

SERIES = 50
# The shock that a model's errors share at one step: its size, and how much of it lasts.
SHOCKS = {"independent": (0.0, 0.0), "shared shocks": (0.15, 0.0), "AR(0.7) shocks": (0.15, 0.7)}


def log_errors(random, steps, size, memory):
    shock = random.normal(0, size, steps)
    for step in range(1, steps):
        shock[step] = memory * shock[step - 1] + np.sqrt(1 - memory**2) * shock[step]
    return shock[:, None] + random.normal(0, 0.3, (steps, SERIES))


def rejection_rate(steps, shock, worse_by, runs):
    """One model's RMSLE is `worse_by` above the other's; at 0, every call is a false alarm."""
    random, calls = np.random.default_rng(steps), 0
    for _ in range(runs):
        reference, model = (log_errors(random, steps, *SHOCKS[shock]) for _ in range(2))
        gaps = (((1 + worse_by) * model) ** 2 - reference**2).sum(axis=1)
        noise = over_time(gaps, np.full(steps, float(SERIES)))
        calls += noise.p_value(gaps.mean() / SERIES) < LEVEL
    return calls / runs


if __name__ == "__main__":
    print("| Errors | Steps | False alarms | Finds 5% worse | 10% worse | 25% worse |")
    print("| --- | --: | --: | --: | --: | --: |")
    for shock in SHOCKS:
        for steps in (28, 100):
            rates = (rejection_rate(steps, shock, gap, 5000) for gap in (0, 0.05, 0.1, 0.25))
            print(f"| {shock} | {steps} |", " | ".join(f"{rate:.1%}" for rate in rates), "|")
