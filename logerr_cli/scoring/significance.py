"""Whether a difference in MSLE is more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logerr_cli.scoring.kernel import Floats

LEAST_UNITS = 8
LEVEL = 0.05


@dataclass(frozen=True)
class Noise:
    standard_error: float
    freedom: int

    def interval(self, difference: float) -> tuple[float, float]:
        from scipy.special import stdtrit

        margin = float(stdtrit(self.freedom, 1 - LEVEL / 2)) * self.standard_error
        return difference - margin, difference + margin

    def p_value(self, difference: float) -> float:
        from scipy.special import stdtr

        if not self.standard_error:
            return float(difference == 0)
        return 2 * float(stdtr(self.freedom, -abs(difference) / self.standard_error))


def _residuals(differences: Floats, weights: Floats) -> Floats:
    """Each unit's pull on the pooled mean. Units may hold unequal numbers of rows."""
    total = float(weights.sum())
    return (differences - float(differences.sum()) / total * weights) / total


def over_time(differences: Floats, weights: Floats) -> Noise:
    """Diebold-Mariano with the equal-weighted cosine variance, which allows for autocorrelation."""
    from scipy.fft import dct

    steps = len(differences)
    terms = max(1, math.floor(0.4 * steps ** (2 / 3) + 1e-9))
    slow = dct(_residuals(differences, weights), norm="ortho")[1 : terms + 1]
    return Noise(math.sqrt(steps * float(np.mean(slow**2))), terms)


def over_units(differences: Floats, weights: Floats) -> Noise:
    return independent(float((_residuals(differences, weights) ** 2).sum()), len(differences))


def independent(squared_residuals: float, units: int) -> Noise:
    return Noise(math.sqrt(max(squared_residuals, 0) * units / (units - 1)), units - 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm stays at the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return [float(p) for p in adjusted]
