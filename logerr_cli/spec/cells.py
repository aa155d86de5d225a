"""What a cell's text looks like. These are rough tests; the parsers have the last word."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

from logerr_cli.spec import names

_CODES = "AUD|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HUF|INR|JPY|NOK|PLN|SEK|USD"
CURRENCY = rf"(?:[A-Z]{{1,2}}\$|[$¢-¥₠-₿]|{_CODES}|Fr\.|Rs\.?|kr\.?|zł|Kč)"
_DRESS = rf"[-+−–()\s]{{0,3}}{CURRENCY}?[-+−–()\s]{{0,3}}"
_NUMBER = rf"{_DRESS}(?:[.,]?\d[\d.,'’\s]{{0,40}}(?:[eE][-+]?\d+)?|(?i:inf(inity)?)){_DRESS}"
UNCALCULATED = "=(formula)"  # stands for a workbook's formula that has no result
FAILURE = r"(?i)^(?:#.*[!?]|err(?:or)?\b.*|failed|=\(formula\))$"  # in place of a number

SERIAL_DATE = r"[3-5]\d{4}"  # as a header: a spreadsheet's count of days, from 1982 to 2064
_YEAR = r"(?:19|20|21)\d\d"
NUMBERED_WEEK = rf"{_YEAR}[-/.]\d\d|\d\d?[-/.]{_YEAR}"  # in a column of weeks; else a month
_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[./]\d\d?[./]\d\d"
_PERIOD = (
    rf"{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/]{_YEAR}|(?:0[1-9]|1[0-2])\.{_YEAR}"
    rf"|{_YEAR}[- ]?(?:w\d\d?|q[1-4])|(?:q[1-4]|(?:[ck]?w|week) ?\d\d?)[- /.]?{_YEAR}"
)
ZONED = r"(?i)\d:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)"
_CLOCK = r"(?:[t, ]+\d\d?:.*)?"
_WORD = r"([^\W\d_]{3,})\.?"
_WITH_MONTH = (
    rf"(?:\d\d?[-. ]*)?{_WORD}[-.,/ ]*(?:\d\d?,? )?{_YEAR}|{_YEAR}[-/ ]{_WORD}"
    rf"|\d\d?[-. ]*{_WORD}[-. ]*\d\d|{_WORD}[-/.' ]+\d\d"
)
_DAY_OF_MONTH = r"^\d\d?[-. ]+|[-. ]+\d\d?$"  # as in `2-Feb` and `Feb 2`
_PART = r"(?:w|wk|week|cw|kw|m|month|p|period|q) ?\d{1,4}"
_FISCAL_YEAR = r"fy ?\d{1,4}"
_NUMBERED_PERIOD = (
    rf"(?:{_PART}|{_FISCAL_YEAR})(?:[-/ .]\d{{2,4}})?"
    rf"|{_PART}[-/ .]?{_FISCAL_YEAR}|{_FISCAL_YEAR}[-/ .]?{_PART}"
)
# Such as the 13th period, a week by its number, or `W05a 2026`, the part of one in January.
_OF_A_YEAR = rf"(?:[a-z]{{1,4}} ?)?0?\d\d?[a-z]?[-/. ]{_YEAR}|{_YEAR}[-/. ]?[a-z]{{0,4}}\d\d?[a-z]?"
FOOTNOTE_MARK = r"(?i)\*+$| ?\([a-z]{1,4}\)$"  # as in `Jun 2026 (A)`
_ENGLISH = "january february march april may june july august september october november december"
_LOCALES = "de de_AT fr es it pt nl pl sv da nb fi cs sk hu ro tr ru uk el"

# Generous, because such a row must also hold the sum or the mean.
_TOTALS = (
    r"(?:sub|grand|eind|hoved|del)? ?-?tota+l(?:e|es|i|s|t|summa)?|sous-total|sum(?:me?a|me|a)?"
    r"|zwischensumme|gesamt\w*|součet|végösszeg|итог|[総总總][计計]|총?합계"
    r"|insgesamt|(?:teil|gesamt)?ergebnis|results?|résultat|resultado|risultato|resultaat|razem"
    r"|ogółem|celkem|yhteensä|i alt|összesen|toplam|итого|всего|σύνολο|合[计計]|小[计計]"
)
MEANS = r"average|avg|mean|mittel(?:wert)?|durchschnitt|moyenne|promedio|media|média|gemiddelde?"
STATISTICS = "median|min|max|count"
_ALL = "alle|all|tous|todos|tutti|overall"
TOTAL_WORD = rf"(?i)\b(?:{_TOTALS})\b"
SUMMARY_WORD = rf"(?i)\b(?:{_TOTALS}|{MEANS})\b"
SUMMARY_LABEL = (
    rf"{SUMMARY_WORD}|^\(?(?:(?:{_ALL})(?:[ _]\w+)?|{STATISTICS}|ttl|tot|[yqm]td(?: ?\d+)?)[:.)]?$"
    r"|^(?:\*+|Σ|∑|<aggregated>)$|(?:^|_)total(?:_|$)|\(all\)$| (?:ttl|tot)\.?$|^[Σ∑] "
)
# From the longest period to the shortest that sums of finer ones are labelled with.
LONG_PERIODS = (
    r"(?i)^\s*(fy\s*\d+|\d{4})\s*$",
    r"(?i)(?:^|[^a-z])h[12]\b",
    r"(?i)(?:^|[^a-z])q[1-4]\b",
)


def period_length(text: str) -> int:
    """3 for a year, 2 for a half, 1 for a quarter, and 0 for anything else."""
    lengths = (len(LONG_PERIODS) - i for i, p in enumerate(LONG_PERIODS) if re.search(p, text))
    return next(lengths, 0)


def summary_kind(label: str) -> str:
    """What a total's label says: `sum`, `mean` or `other`, after a sign for where it says so.

    `=` is for a label that has only such words, `>` for one that ends in one, and `<` for the rest.
    """
    text = label.lower().strip(" :.*()")
    if not re.search(SUMMARY_LABEL, label):
        return f"<sum of {period_length(label)}"
    kind = (
        "mean"
        if re.search(rf"\b(?:{MEANS})\b", text)
        else "other"
        if re.fullmatch(STATISTICS, text)
        else "sum"
    )
    if re.fullmatch(
        rf"(?:(?:{_TOTALS}|{MEANS}|{STATISTICS}|{_ALL}|g[eé]n[eé]rale?|geral)\W*)+", text[:60]
    ):
        return f"={kind}"
    return f">{kind}" if re.search(rf"\b(?:{_TOTALS}|{MEANS})$", text) else f"<{kind}"


def looks_numeric(text: str) -> bool:
    return bool(re.fullmatch(_NUMBER, text.strip())) or text == UNCALCULATED


def looks_dated(text: str, any_language: bool = False) -> bool:
    """`Kettle 26` could be a month in some language, which is slow to find out."""
    text = re.split(r"\s[-–]\s", text.strip().lower())[0]
    if re.fullmatch(rf"(?:{_DAY}|{_PERIOD}){_CLOCK}", text):
        return True
    if not (found := re.fullmatch(rf"(?:{_WITH_MONTH}){_CLOCK}", text)):
        return False
    word = next(filter(None, found.groups()))
    return month_number(word, any_language or bool(re.search(_YEAR, text))) is not None


def looks_like_period(header: str) -> bool:
    """Whether a column's name says when, as `Nov 2026`, `March`, `W05` and `202611` do."""
    text = re.sub(FOOTNOTE_MARK, "", header.strip().lower())
    return bool(
        re.fullmatch(
            rf"{_NUMBERED_PERIOD}|{_OF_A_YEAR}|{_YEAR}(?:\.?\d\d){{0,2}}|{SERIAL_DATE}", text
        )
        or looks_dated(text, any_language=True)
        or month_number(re.sub(_DAY_OF_MONTH, "", text, count=1).removesuffix("."))
    )


def month_number(word: str, any_language: bool = True) -> int | None:
    """`word` is in lower case."""
    for number, name in enumerate(_ENGLISH.split(), 1):
        if word in (name, name[:3], name[:4]):
            return number
    return _month_names().get(word) if any_language and word.isalpha() else None


@cache
def _month_names() -> dict[str, int]:
    """A word that means different months in different languages is left out."""
    from babel.dates import get_month_names

    meanings: dict[str, set[int]] = {}
    for locale in _LOCALES.split():
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, locale).items():
                    word = name.lower().removesuffix(".")
                    # Spreadsheets also cut a name to its first three letters, or its consonants.
                    for spelling in (word, word[:3], re.sub("[aeiouä]", "", word)[:3]):
                        meanings.setdefault(spelling, set()).add(number)
    known = {word: numbers.pop() for word, numbers in meanings.items() if len(numbers) == 1}
    return {word: number for word, number in known.items() if len(word) > 2}


def are_month_names(texts: Sequence[str]) -> bool:
    words = {text.strip().lower().removesuffix(".") for text in texts}
    words = {word for word in words if not re.search(SUMMARY_LABEL, word)}
    return bool(words) and all(map(month_number, words))


def starts_again(numbers: Sequence[int]) -> bool:
    """Whether they rise but for one fall to below the first, as 51, 52, 1, 2 do."""
    falls = sum(later < earlier for earlier, later in pairwise(numbers))
    return falls == 1 and numbers[-1] < numbers[0]


def given(texts: Iterable[str], na: Iterable[str] = ()) -> list[str]:
    """The texts that do not stand for a missing value."""
    missing = names.MISSING.union(map(names.fold, na))
    return [text for text in texts if names.fold(text) not in missing]
