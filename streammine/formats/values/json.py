"""JSON values: decoded within limits, looked into by path, and made from Python's own."""

import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from itertools import accumulate
from typing import Any

import msgspec

from streammine.formats.records import MAX_DEPTH, BadRecord, decode_text, quoted
from streammine.formats.text.cells import cell_text
from streammine.formats.text.spelling import simplify

MISSING: Any = object()

# As a Decimal, the item 1.50 keeps its zero and quantities cancel exactly.
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_HOLDS_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{"])')
_ALL_BUT_BRACKETS = re.compile(rb'(?:"(?:[^"\\]|\\.)*+"?|[^"\[\]{}])++', re.DOTALL)


def decode(raw: bytes) -> Any:
    if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH:
        depths = accumulate(1 if bracket in b"[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub(b"", raw))
        if any(depth > MAX_DEPTH for depth in depths):
            raise BadRecord("too_deep", f"the record is nested more than {MAX_DEPTH} deep")
    try:
        return _decode(raw)
    except (msgspec.DecodeError, ValueError, ArithmeticError) as error:
        decode_text(raw)  # Bytes that are not text have a reason of their own.
        cause = str(error).removeprefix("JSON is malformed: ")
        raise BadRecord("bad_json", f"not valid JSON: {cause}") from None


def decode_again(value: Any) -> Any:
    """Return the object or array in a string that holds JSON, or else the value."""
    is_json = isinstance(value, str) and _HOLDS_JSON.match(value)
    return decode(value.encode(errors="replace")) if is_json else value


def look_up(value: Any, path: str, default: Any = MISSING) -> Any:
    """Return the value at a path such as `store.id`, or `default`. Keys match as column names do."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in filter(None, path.split(".")):
        keys = value if isinstance(value, dict) else ()
        key = step if step in keys else next((key for key in keys if simplify(key) == simplify(step)), None)
        if key is None:
            return default
        value = value[key]
    return value


def values_at(record: Any, path: str) -> Any:
    """Return the value at a path or None, or a list of all those at one such as `taxes[].amount`."""
    array, leads_on, rest = path.partition("[].")
    if not leads_on:
        return look_up(record, path, None)
    elements = look_up(record, array, None)
    found = (values_at(each, rest) for each in elements) if isinstance(elements, list) else ()
    return [value for each in found for value in (each if isinstance(each, list) else [each])]


def gather(record: Any, path: str, counts: Callable[[Any], bool] = lambda _: True) -> list[Any]:
    """Return the elements of the arrays that `lines` or `bags[].lines` leads to. A bag is entered if it `counts`."""
    values = [record]
    for depth, step in enumerate(path.split("[]")):
        values = list(filter(counts, values)) if depth else values
        arrays = [look_up(value, step) for value in values]
        if not all(array is None or isinstance(array, list) for array in arrays):
            raise BadRecord("no_items", f"there is no array at {quoted(path)}; see --item-field")
        values = [element for array in arrays for element in array or ()]
    return values


def encode(value: object) -> bytes:
    """Return a Python value as a JSON record."""
    return msgspec.json.encode(plain(value))


def is_nested(cell: object) -> bool:
    return not isinstance(cell, str | int | float | bytes) and isinstance(cell, Iterable)


def plain(value: Any) -> object:
    """Return a Python value as one that JSON has, with text for all but whole numbers and truth values."""
    if type(value) in (str, int):  # Most values are, and the tests below are slow.
        return None if value == "" else value
    if isinstance(value, Mapping):
        return {cell_text(key): plain(field) for key, field in value.items()}
    if is_nested(value):
        return [plain(element) for element in value]
    return value if isinstance(value, int) else cell_text(value) or None
