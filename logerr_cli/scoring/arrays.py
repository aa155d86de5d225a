"""MSLE on arrays and on a stream of pairs. Needs NumPy only."""

import math
from collections import deque
from collections.abc import Sequence
from numbers import Real
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from logerr_cli.scoring.kernel import Floats, error_size
from logerr_cli.spec import limits
from logerr_cli.spec.errors import DataError, UsageError

Averaging = Literal["uniform_average"] | Sequence[float] | Floats  # or a weight per output
Negative = Literal["keep", "clip"]
_BLOCK = 15_000  # values; the temporaries of a block stay in the processor's cache
_UNIT = 2.0**900  # squared errors times this are whole numbers, and still fit a float


@overload
def msle(
    actual: ArrayLike,
    forecast: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Literal["raw_values"],
    offset: float = 1.0,
    negative: Negative = "keep",
) -> Floats: ...
@overload
def msle(
    actual: ArrayLike,
    forecast: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Averaging = "uniform_average",
    offset: float = 1.0,
    negative: Negative = "keep",
) -> float: ...
def msle(
    actual: ArrayLike,
    forecast: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
    offset: float = 1.0,
    negative: Negative = "keep",
) -> float | Floats:
    """Mean squared log error of 1-D or 2-D values, with scikit-learn's arguments."""
    return _average(_per_output(actual, forecast, sample_weight, offset, negative), multioutput)


@overload
def rmsle(
    actual: ArrayLike,
    forecast: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Literal["raw_values"],
    offset: float = 1.0,
    negative: Negative = "keep",
) -> Floats: ...
@overload
def rmsle(
    actual: ArrayLike,
    forecast: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Averaging = "uniform_average",
    offset: float = 1.0,
    negative: Negative = "keep",
) -> float: ...
def rmsle(
    actual: ArrayLike,
    forecast: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
    offset: float = 1.0,
    negative: Negative = "keep",
) -> float | Floats:
    """The root of `msle`. As in scikit-learn, several outputs give the mean of their roots."""
    return _average(
        np.sqrt(_per_output(actual, forecast, sample_weight, offset, negative)), multioutput
    )


def _per_output(
    actual: ArrayLike,
    forecast: ArrayLike,
    sample_weight: ArrayLike | None,
    offset: float,
    negative: Negative,
) -> Floats:
    _check_offset(offset)
    if negative not in ("keep", "clip"):
        raise UsageError(f"negative is 'keep' or 'clip', not {negative!r}.")
    a, f = _columns(actual, "actual"), _columns(forecast, "forecast")
    if a.shape != f.shape:
        raise DataError(f"actual has the shape {np.shape(actual)}, forecast {np.shape(forecast)}.")
    weights = None if sample_weight is None else _weights(sample_weight, len(a), "sample_weight")
    rows, sums = max(1, _BLOCK // a.shape[1]), []
    for start in range(0, len(a), rows):
        # A row per output, so that each is summed pairwise.
        x, y = (np.ascontiguousarray(values[start : start + rows].T) for values in (a, f))
        if negative == "clip":  # an infinity stays, to be refused
            x, y = (
                np.where((values < 0) & (values >= -limits.VALUE), 0, values) for values in (x, y)
            )
        for name, values in (("actual", x), ("forecast", y)):
            if not (values.min() > -offset and values.max() <= limits.VALUE):
                row, column = np.argwhere(~((-offset < values.T) & (values.T <= limits.VALUE)))[0]
                raise _out_of_range(f"{name}[{start + row}]", values[column, row], offset)
        squares = error_size(x, y, offset)
        squares *= squares
        if weights is not None:
            squares *= weights[start : start + rows]
        sums.append(squares.sum(axis=1))
    totals: Floats = np.array([math.fsum(column) for column in np.array(sums).T])
    if not np.isfinite(totals).all():
        raise DataError("The values span too wide a range to be scored.", "Raise the offset.")
    return totals / (len(a) if weights is None else float(weights.sum()))


def _columns(values: ArrayLike, name: str) -> Floats:
    try:
        array = (
            np.ma.filled(values.astype(float), np.nan)
            if isinstance(values, np.ma.MaskedArray)
            else np.asarray(values, float)
        )
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} is not an array of numbers: {error}") from None
    if array.ndim not in (1, 2) or not array.size:
        raise DataError(f"{name} must be a 1-D or 2-D array with values, not {array.shape}.")
    return array.reshape(len(array), -1)


def _weights(values: ArrayLike, length: int, name: str) -> Floats:
    weights = _columns(values, name).ravel()
    if len(weights) != length or not (weights.min() >= 0 and 0 < weights.max() <= limits.VALUE):
        raise DataError(f"{name} must hold {length} finite weights of 0 or more, not all 0.")
    return weights


def _average(scores: Floats, multioutput: ArrayLike) -> float | Floats:
    if not isinstance(multioutput, str):
        return float(np.average(scores, weights=_weights(multioutput, len(scores), "multioutput")))
    if multioutput not in ("raw_values", "uniform_average"):
        raise UsageError("multioutput is 'uniform_average', 'raw_values' or a weight per output.")
    return scores if multioutput == "raw_values" else float(scores.mean())


def _check_offset(offset: object) -> None:
    if not (isinstance(offset, Real) and 0 <= float(offset) <= limits.VALUE):
        raise UsageError(f"offset takes a number, 0 or more, not {offset}.")


def _out_of_range(name: str, value: object, offset: float) -> DataError:
    return DataError(f"{name} is {value}; values must be finite and above {0 - offset:g}.")


class RollingMsle:
    """MSLE over the last `window` pairs of a stream."""

    __slots__ = ("_offset", "_squares", "_total", "_window")

    def __init__(self, window: int, offset: float = 1.0) -> None:
        _check_offset(offset)
        if not isinstance(window, int | np.integer) or window < 1:
            raise UsageError(f"window takes a whole number, 1 or more, not {window!r}.")
        self._window, self._offset = int(window), float(offset)
        # Integers add and subtract exactly, so what leaves the window leaves no trace.
        self._squares: deque[int] = deque()
        self._total = 0

    def update(self, actual: float, forecast: float) -> float:
        """Add a pair, and return the window's MSLE."""
        squares, square = self._squares, self._square(actual, forecast)
        squares.append(square)
        if len(squares) > self._window:
            square -= squares.popleft()
        self._total += square
        return self._total / _UNIT / len(squares)

    def revise(self, actual: float, forecast: float) -> float:
        """Replace the newest pair, and return the window's MSLE."""
        if not self._squares:
            raise UsageError("There is no pair to revise.", "Call update first.")
        square = self._square(actual, forecast)
        self._total += square - self._squares[-1]
        self._squares[-1] = square
        return self._total / _UNIT / len(self._squares)

    @property
    def msle(self) -> float | None:
        """None before the first pair."""
        return self._total / _UNIT / len(self._squares) if self._squares else None

    @property
    def rmsle(self) -> float | None:
        return None if (mean := self.msle) is None else math.sqrt(mean)

    @property
    def complete(self) -> bool:
        return len(self._squares) == self._window

    def _square(self, actual: float, forecast: float) -> int:
        # `error_size` for one pair: NumPy takes longer to start than this takes to finish.
        try:
            a, f = float(actual), float(forecast)
            base = (a if a < f else f) + self._offset
            if base > 0:
                size = math.log1p(abs(f - a) / base)
                return int(size * size * _UNIT)
        except (ArithmeticError, TypeError, ValueError):
            pass
        raise _out_of_range("The pair", (actual, forecast), self._offset)
