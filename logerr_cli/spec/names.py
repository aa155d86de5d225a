"""Conventional column names, and how a typed name finds its column."""

import re
from collections.abc import Iterable

ACTUAL = ("actual", "actuals", "y", "y_true", "observed", "observation", "truth", "true_value")
FORECAST = ("forecast", "forecasts", "yhat", "y_hat", "y_pred", "predicted", "prediction", "pred")
# Unlike actuals and forecasts, several of these may be present: the first listed wins.
TIME = ("date", "ds", "timestamp", "datetime", "time", "target_end_date", "target_date", "period")
CUTOFF = ("cutoff", "forecast_date", "reference_date", "origin_date")
QUANTILE = ("quantile", "quantile_level", "output_type_id")
SERIES = "unique_id"

FILE, FOLDER, MAGNITUDE, HORIZON = ":file", ":folder", ":magnitude", ":horizon"
PERIODS = (":weekday", ":day", ":week", ":month", ":quarter", ":year")
DERIVED = (FILE, FOLDER, MAGNITUDE, HORIZON, *PERIODS)
BANDS = ("below 0", "0", *(f"up to {10**power:,}" for power in range(16)), "larger")
OUTPUT, STEP = "output", "step"
BLANK = "(blank)"  # the model of rows that name none

# Lower case. Missing in number and time columns only: NA is also a region.
MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "#n/a", "#nv", "<na>"]
) | {"-", "--", "–", "—", "\\n"}

# Not `01`, which is a key, nor an id too long for a float to tell from its neighbour.
NUMBER = r"^[-+]?(?:(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
NUMBER_OR_FAILURE = (
    r"(?i)^(?:[-+]?[0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]+)?|#.*[!?]|err(?:or)?\b.*|failed)$"
)

_INCIDENTAL = re.compile(
    r"(.*-(lo|hi)-[\d.]+|.*_(lower|upper)|unnamed: \d+|__index_level_\d+__|index|)", re.DOTALL
)


def fold(name: str) -> str:
    return name.strip().casefold()


def matches(name: str, columns: Iterable[str]) -> list[str]:
    """The columns that a name means: exactly, else ignoring case and outer spaces."""
    loose = [column for column in columns if fold(column) == fold(name)]
    return [column for column in loose if column == name] or loose


def slug(name: str) -> str:
    """`Y True` and `y-true` are both the conventional `y_true`."""
    return fold(name).replace(" ", "_").replace("-", "_")


def conventional(known: Iterable[str], columns: Iterable[str]) -> list[str]:
    slugs = {column: slug(column) for column in columns}
    return [column for name in known for column, text in slugs.items() if text == name]


def is_unnamed(model: str) -> bool:
    """Rows that hold only actuals often say NA in the model column."""
    return model == BLANK or fold(model) in MISSING


def is_incidental(column: str) -> bool:
    """Prediction intervals and a data frame's index: neither a model nor a key."""
    return bool(_INCIDENTAL.fullmatch(fold(column)))
