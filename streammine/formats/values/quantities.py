"""Quantities and flags, as tills and spreadsheets write them."""

import re
from decimal import Decimal
from functools import lru_cache
from unicodedata import normalize

from streammine.formats.records import BadRecord, shown
from streammine.model import Quantity

YES = frozenset(("true", "yes", "t", "y", "x"))
NO = frozenset(("false", "no", "f", "n", "?", "-", "", "nan", "na"))
_AMOUNT = re.compile(
    r"(\()?([-+\u2212\u25b2\u25b3])?\s*"  # Japanese accounts write a triangle for the minus.
    r"([\d.,]*\d[\d.,'\u2019\s]*+)(e[-+]?\d{1,2})?(-)?\s*(?:[^\W\d_]{1,8}\.?)?(?(1)\))"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


def parse_quantity(value: object, decimal_comma: bool = False) -> Quantity:
    """Return the amount in `2`, `-0,5`, `1.234,5`, `(1)`, `1-` or `2 kg`. A blank is 1.

    `1,234` is a thousand and more unless `decimal_comma`.
    """
    if type(value) is int and abs(value) < 10**17:
        return value
    if value is None or not (text := str(value).strip()):
        return 1
    if len(text) > 40 or (quantity := _parse_amount(text, decimal_comma)) is None:
        raise BadRecord("bad_quantity", f"{shown(value)} is not a quantity")
    return quantity


def writes_decimal_comma(language: str) -> bool:
    """Return what CLDR says of a language, such as `de`."""
    if language == "en":  # Most inputs can do without the import.
        return False
    from babel.numbers import get_decimal_symbol

    return get_decimal_symbol(language) == ","


def is_quantity(text: str) -> bool:
    return len(text) <= 40 and _parse_amount(text, False) is not None


def is_negative(value: object) -> bool:
    text = str(value)
    return not text.isdigit() and len(text) <= 40 and (_parse_amount(text.strip(), False) or 0) < 0


@lru_cache(maxsize=1024)
def is_present(cell: str) -> bool:
    """Return what a cell of a one-hot table says."""
    word = cell.strip().lower()
    return word in YES or (word not in NO and parse_quantity(cell) > 0)


@lru_cache(maxsize=4096)
def _parse_amount(text: str, decimal_comma: bool) -> Quantity | None:
    if text.isascii() and text.isdigit() and len(text) < 18:
        return int(text)
    match = _AMOUNT.fullmatch(normalize("NFKC", text).lower())
    if not match:
        return None
    bracket, sign, digits, exponent, trailing_minus = match.groups("")
    digits = re.sub(r"[\s'\u2019]", "", digits)
    grouped = _GROUPED.fullmatch(digits)
    if grouped and (grouped[2] or (grouped[1] == "," and not decimal_comma)):
        digits = digits.replace(grouped[1], "")
    elif digits.rfind(",") > digits.rfind("."):
        digits = digits.replace(".", "").replace(",", ".")
    else:
        digits = digits.replace(",", "")
    if digits.count(".") > 1:
        return None
    amount = int(digits) if digits.isdecimal() and len(digits) < 18 and not exponent else Decimal(digits + exponent)
    return -amount if bracket or trailing_minus or sign not in ("", "+") else amount
