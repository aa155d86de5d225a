"""The log error. Everything that scores a row calls this."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def log_ratio(gap: Floats, base: Floats) -> Floats:
    """ln((base + gap) / base) for gap >= 0, good to the last digit or two.

    A difference of two logs would lose the digits of close values.
    """
    ratio = gap / base
    np.log1p(ratio, out=ratio)
    return ratio


def error_size(actual: Floats, forecast: Floats, offset: float) -> Floats:
    """The log error without its sign."""
    gap, base = forecast - actual, np.minimum(actual, forecast)
    base += offset
    return log_ratio(np.abs(gap, out=gap), base)
