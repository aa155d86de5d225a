"""The cost of a single miss."""

import math

import numpy as np

from logerr_cli.scoring.kernel import error_size
from logerr_cli.spec import limits
from logerr_cli.spec.errors import DataError
from logerr_cli.spec.results import Explanation


def explain_miss(actual: float, forecast: float, offset: float) -> Explanation:
    def cost(guess: float, added: float) -> float | None:
        if min(actual, guess) + added <= 0 or guess < 0:
            return None
        with np.errstate(all="ignore"):
            square = float(error_size(np.array([actual]), np.array([guess]), added)[0]) ** 2
        return square if square < 700**2 else None

    in_range = all(0 <= value <= limits.VALUE for value in (actual, forecast))
    if not in_range or (square := cost(forecast, offset)) is None:
        raise DataError(
            f"A forecast of {forecast:g} for an actual of {actual:g} has no log error.",
            "Both must be finite and 0 or more, or above 0 if the offset is 0.",
        )
    mirror = 2 * actual - forecast
    return Explanation(
        actual=actual,
        forecast=forecast,
        offset=offset,
        squared_log_error=square,
        rmsle=math.sqrt(square),
        ratio_error=math.expm1(math.sqrt(square)),
        without_offset=cost(forecast, 0),
        mirror_forecast=mirror if mirror >= 0 else None,
        mirror_squared_log_error=cost(mirror, offset),
    )
