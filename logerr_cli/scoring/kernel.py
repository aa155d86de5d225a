"""The log error. Everything that scores a row calls this."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def log_ratio(gap: Floats, base: Floats) -> Floats:
    """ln((base + gap) / base) for gap >= 0, good to the last digit or two.

    A difference of two logs would lose the digits of close values. This is log1p(gap / base),
    but through `log` and its rounding error, which takes half the time without AVX-512.
    """
    ratio = gap / base
    rounded = ratio + 1
    ratio -= rounded - 1
    ratio /= rounded
    ratio += np.log(rounded, out=rounded)
    return ratio


def error_size(actual: Floats, forecast: Floats, offset: float) -> Floats:
    """The log error without its sign."""
    gap, base = forecast - actual, np.minimum(actual, forecast)
    base += offset
    return log_ratio(np.abs(gap, out=gap), base)
