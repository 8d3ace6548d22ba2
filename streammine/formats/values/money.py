"""Sums of money, as tills and spreadsheets write them."""

import math
import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import category, normalize

from streammine.formats.records import SQL_NULLS

_PLAIN = re.compile(r"-?\d{1,12}(\.\d\d?|\.\d{4,20}|(\.\d+)?[eE][-+]?\d\d?)?", re.ASCII)
_MINUS = r"[-\u2212\u25b2\u25b3]"  # Japanese accounts write a triangle.
_MARK = r"[^\d()+.,\-\u2212\u25b2\u25b3][^\d()+,\-\u2212\u25b2\u25b3]{0,5}"
_WRITTEN = re.compile(
    rf"(?P<open>\()?(?:(?P<minus>{_MINUS})|\+)? *(?P<before>{_MARK})?(?P<inner>{_MINUS}|\()? *"
    rf"(?P<digits>[.,]?\d[\d.,'\u2019 ]*?)(?:[.,][-\u2013]+)? *(?P<after>{_MARK})?(?P<close>{_MINUS}|\))?"
)
_NUMBERS = {
    point: re.compile(rf"(\d*|\d{{1,3}}(?:\{comma}\d{{2,3}})*\{comma}\d{{3}})(?:\{point}(\d+))?")
    for point, comma in (".,", ",.")
}
_SAME_CURRENCY = {"€": "EUR", "£": "GBP", "USD": "$", "US$": "$", "¥": "JPY", "円": "JPY", "ZŁ": "PLN", "R$": "BRL"}
_USUAL_MARKS = frozenset(
    ("", "%", "EUR", "GBP", "RP", "RS", "RM", "R", "KR", "FR", "TL", "FT", "LEI", "S/", "KSH", "RMB")
)
_NOTHING = frozenset(("", "-", "\u2013", "\u2014", *SQL_NULLS))
_LONGEST = 40
_LARGEST = 1e13


class Sum(NamedTuple):
    """A number, with the currency or the `%` that stood beside it."""

    number: float
    mark: str = ""


UNREADABLE = Sum(math.nan)


def parse_sum(value: object, decimal_mark: str = ".") -> Sum:
    """Return the sum in a cell. A blank is 0, and what is no sum is `UNREADABLE`.

    The decimal mark decides only where both readings are possible, as in `1.190`.

    >>> parse_sum("-$4,996.00"), parse_sum("0,35 €"), parse_sum("1.190", ",")
    (Sum(number=-4996.0, mark='$'), Sum(number=0.35, mark='EUR'), Sum(number=1190.0, mark=''))
    """
    text = "" if value is None else str(value).strip()
    if len(text) > _LONGEST:
        return UNREADABLE
    found = Sum(float(text)) if _PLAIN.fullmatch(text) else _parse_written(text, decimal_mark)
    return found if abs(found.number) < _LARGEST else UNREADABLE


def currency_of(value: object) -> str:
    """Return one spelling of a currency's code or sign."""
    text = "" if value is None or value in SQL_NULLS else str(value)[:_LONGEST]
    text = text.upper().replace(" ", "").rstrip(".")
    return _SAME_CURRENCY.get(text, text)


@lru_cache(maxsize=256)
def hundredths_in_minor_unit(currency: str) -> float:
    """Return 1 for a currency with cents, and 100 for one like the yen."""
    if currency in ("", "$", "EUR", "GBP"):  # Most inputs can do without the import.
        return 1
    from babel.numbers import get_currency_precision

    return float(10 ** (2 - get_currency_precision(currency)))


def _is_a_mark(mark: str) -> bool:
    """Return whether it may be a currency. Latin letters must be known as one, or any code would be a sum."""
    if mark in _USUAL_MARKS:
        return True
    if mark.isascii() and mark.isalpha():
        from babel.numbers import is_currency

        return is_currency(mark)
    return all(each.isalpha() or category(each) == "Sc" for each in mark)


@lru_cache(maxsize=16_384)
def _parse_written(text: str, decimal_mark: str) -> Sum:
    if text in _NOTHING:
        return Sum(0)
    match = _WRITTEN.fullmatch(normalize("NFKC", text))
    if not match:
        return UNREADABLE
    mark = currency_of(match["before"] or match["after"])
    if (match["before"] and match["after"]) or not _is_a_mark(mark):
        return UNREADABLE
    digits = re.sub(r"[ '\u2019]", "", match["digits"])
    other_mark = "," if decimal_mark == "." else "."
    marks = (decimal_mark, other_mark) if not digits.startswith("0" + other_mark) else (other_mark,)
    for point in marks:
        parts = _NUMBERS[point].fullmatch(digits)
        if parts:
            number = float(re.sub(r"\D", "", parts[1]) + "." + (parts[2] or "0"))
            is_negative = any(match.group("open", "minus", "inner", "close"))
            return Sum(-number if is_negative else number, mark)
    return UNREADABLE
