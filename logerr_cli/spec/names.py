"""Conventional column names, and how a typed name finds its column."""

import re
from collections.abc import Iterable

ACTUAL = ("actual", "actuals", "y", "y_true", "observed", "observation", "truth", "true_value")
FORECAST = ("forecast", "forecasts", "yhat", "y_hat", "y_pred", "predicted", "prediction", "pred")
# Unlike actuals and forecasts, several of these may be present: the first listed wins.
TIME = ("target_end_date", "target_date", "date", "ds", "timestamp", "datetime", "time", "period")
LOOSE_TIME = ("day", "week", "month")  # only where the values are times, and not `Monday`
CUTOFF = ("cutoff", "forecast_date", "reference_date", "origin_date")
SNAPSHOT = ("snapshot", "snapshot_date")  # a cutoff, if it holds dates
LEAD = ("lag", "horizon")  # how far ahead a row was forecast
MODEL = ("model", "model_id", "model_name", ".model")
RUN = ("fold", "split", "window", "run", "run_id", "version", "step")  # of a backtest
SAMPLE = ("sample_id", "sample_idx", "sample", "draw", ".rep")
VERSION = ("as_of", "as_of_date", "asof", "vintage")  # of an actual
# The one number column of a table whose rows or sheets say what they measure.
VALUE = ("value", "qty", "quantity", "units", "volume", "amount", "menge", "wert")
OUTPUT_TYPE = ("output_type", "type")
QUANTILE = ("quantile", "quantile_level", "output_type_id")
SERIES = "unique_id"

FILE, FOLDER, MAGNITUDE, HORIZON = ":file", ":folder", ":magnitude", ":horizon"
INDEX, SHEET = ":index", ":sheet"
PERIODS = (":weekday", ":day", ":week", ":month", ":quarter", ":year")
PERIOD_LENGTHS = dict(zip(PERIODS[1:], ("1d", "1w", "1mo", "1q", "1y"), strict=True))
PERIOD_FORMATS = dict(
    zip(PERIODS, ("%A", "%Y-%m-%d", "%G-W%V", "%Y-%m", "%Y-Q%q", "%Y"), strict=True)
)
DERIVED = (FILE, FOLDER, MAGNITUDE, HORIZON, *PERIODS)
BANDS = ("below 0", "0", *(f"up to {10**power:,}" for power in range(16)), "larger")
OUTPUT, STEP, SERIES_GROUP = "output", "step", "series"
BLANK = "(blank)"  # the model of rows that name none

# Lower case. Missing in number and time columns only: NA is also a region.
MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "#n/a", "#nv", "<na>"]
) | {"-", "--", "–", "—", "\\n"}

# Not `01`, which is a key, nor an id too long for a float to tell from its neighbour.
NUMBER = r"^[-+]?(?:(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"

_OF_A_PLAN = "((forecast|fcst|fc|plan|planning|model|sop|s op) )?"
_UNIT = "( (in )?(id|no|name|on|at|date|time|period|(day|week|month|step)s?))?"
_INCIDENTAL = re.compile(
    r".*-(lo|hi)-[\d.]+|.*_(lower|upper)|0\.\d+|\.innov"
    r"|unnamed: \d+|__index_level_\d+__|:?index|",
    re.DOTALL,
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


def is_about_dates(column: str) -> bool:
    """`time` and `period` are not, as they often count steps."""
    return bool(
        re.search(r"date|datum|^(ds|timestamp|month|week|day|cutoff|snapshot)$", slug(column))
    )


def _words(column: str) -> str:
    """`ForecastLag (months)` is `forecast lag months`."""
    return " ".join(re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column))))


def is_lead(column: str) -> bool:
    """Whether it says how far ahead a row was forecast. `sales_lag_7` is a model's feature."""
    return bool(re.fullmatch(rf"{_OF_A_PLAN}(lag|horizon|steps? ahead){_UNIT}", _words(column)))


def is_edition(column: str) -> bool:
    """Whether it tells several forecasts of one thing apart, by when or what for they were made."""
    kinds = "snapshot|as ?of|vintage|cycle|(?!con)\\w*version|scenario|revision|submission"
    kinds += "|run|fold|origin|cut ?off"
    made = "(forecast|fcst|plan) (created|creation|issued?)"
    words = _words(column)
    is_place = words == "origin"
    if column == ".id":  # of fable's folds
        return True
    return not is_place and bool(re.fullmatch(rf"({_OF_A_PLAN}({kinds})|{made}){_UNIT}", words))


def counts_steps_ahead(column: str) -> bool:
    """Of an edition: whether its smallest number is the latest forecast."""
    kinds = "lead|step|f?h|offset|ahead|(day|week|month|period)s? out|(forecast|fcst|plan) age"
    return is_lead(column) or bool(re.search(rf"\b({kinds})\b", _words(column)))


def may_be_edition(column: str) -> bool:
    kinds = r"window|split|fold|backtest|cv|run|issue|created|release|stand|(fcst|forecast) type"
    return counts_steps_ahead(column) or bool(re.search(rf"\b({kinds})\b", _words(column)))


def may_be_model(column: str) -> bool:
    return bool(re.search(r"\b(model|method|algorithm|estimator|seed)\b", _words(column)))


def may_name_rivals(column: str) -> bool:
    """Whether its labels are more likely rival forecasts than the parts of one."""
    kinds = "method|algorithm|stage|key figure|job|trial|iteration"
    return bool(re.fullmatch(rf"{_OF_A_PLAN}({kinds})( id)?", _words(column)))


def may_be_forecast(column: str) -> bool:
    return bool(re.search(r"pred|forecast|fcst|hat\b|\bplan\b", _words(column)))


def is_residual(column: str) -> bool:
    """Made from the forecast, so it does not identify a row."""
    return bool(re.search(r"\b(resid(uals?)?|err(or)?|ape|loss|std)\b", _words(column)))


def is_code(column: str) -> bool:
    """Its `4711.01` is no number."""
    kinds = "id|code|nr|no|number|pos|position|material|item|sku|artikel|version"
    return is_part_of_year(column) or bool(re.search(rf"\b({kinds})$", _words(column)))


def may_be_origin(column: str) -> bool:
    """Whether a second column of dates is likely to say when a row was forecast."""
    return bool(re.search(r"forecast|fcst|train|origin|submi", _words(column)))


def is_about_models(column: str) -> bool:
    """Such as `best_model`, which may change from one cutoff to the next."""
    return "model" in _words(column).split() and slug(column) not in MODEL


def is_about_weeks(column: str) -> bool:
    return bool(re.search(r"week|woche|semaine|semana|settimana|\b(wk|[ck]w)\b", _words(column)))


def is_year(column: str) -> bool:
    years = "year|yr|fy|g?jahr|(boek)?jaar|année|año|ann?o|år|rok|ejercicio|exercice|esercizio"
    kind = "(fiscal|fisc|calendar|cal|geschäfts|kalender|iso)"
    return bool(re.fullmatch(rf"({kind} ?)?({years})", _words(column)))


def is_part_of_year(column: str) -> bool:
    parts = r"p[eé]riod|poper|okres|month|monat|maand|mois|\bmese?\b|quarter|quartal"
    return is_about_weeks(column) or bool(re.search(parts, _words(column)))


def is_calendar(column: str) -> bool:
    """Whether it is a date or a period, and not something about one, as `week_avg` is."""
    units = "date|datum|day|week|woche|wk|[ck]w|month|monat|mois|mese?|p[eé]riode?|poper|quarter"
    return is_year(column) or bool(
        re.fullmatch(rf"(\w+ )?({units})( no| nr| name)?", _words(column))
    )


def is_amount(column: str) -> bool:
    """Money or a quantity: never a key, even where it is a whole number."""
    return bool(re.search(r"\b(price|preis|cost|revenue|margin|amount|qty)$", _words(column)))


def is_unnamed(model: str) -> bool:
    """Rows that hold only actuals often say NA in the model column."""
    return model == BLANK or fold(model) in MISSING


def is_incidental(column: str) -> bool:
    """Prediction intervals, quantiles and a data frame's index: neither a model nor a key."""
    return bool(_INCIDENTAL.fullmatch(fold(column)))


def is_series(column: str) -> bool:
    """Whether it names what is forecast, or where: never an edition, whatever the actuals show."""
    kinds = "id|key|series|unique|item|sku|product|material|article|artikel|category|store|shop"
    kinds += "|location|site|plant|warehouse|region|state|country|market|customer|channel|group"
    return bool(re.fullmatch(rf"({kinds})( (id|code|name|no|nr|nbr|number))?", _words(column)))
