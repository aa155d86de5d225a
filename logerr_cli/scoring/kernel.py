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


def miss_and_size(actual: Floats, forecast: Floats, offset: float) -> tuple[Floats, Floats]:
    """The miss in units, and the log error, both without their sign."""
    miss, base = forecast - actual, np.minimum(actual, forecast)
    base += offset
    np.abs(miss, out=miss)
    return miss, log_ratio(miss, base)


def error_size(actual: Floats, forecast: Floats, offset: float) -> Floats:
    """The log error without its sign."""
    return miss_and_size(actual, forecast, offset)[1]
