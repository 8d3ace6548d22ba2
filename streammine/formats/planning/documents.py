"""Plans JSON: whether text is JSON, whether it has one record a line, and where in an object the records lie.

An object may be one basket with a list of its lines, or a *wrapper* around a list of baskets, as an API's page is.
It is a wrapper if the list's elements have lists of items of their own:

>>> find_wrapper({"data": {"orders": [{"id": 7, "items": ["tea", "jam"]}]}}, item_field=None)
('data', 'orders')
>>> find_wrapper({"id": 7, "items": [{"sku": "tea"}, {"sku": "jam"}]}, item_field=None)
()
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from streammine.formats.planning import names
from streammine.formats.planning.names import present
from streammine.formats.planning.origin import InputOrigin
from streammine.formats.planning.plan import Plan
from streammine.formats.planning.vendors import find_vendor
from streammine.formats.text.spelling import simplify

_ONE_RECORD = re.compile(r"\s*(\{.*\}|\[.*\])\s*")
_BRACKETED_NAMES = re.compile(r"\[[A-Za-z][\w ]*\][;,\t]\[")  # as SQL Server writes a header
_ENCODED_TWICE = re.compile(r'\s*"(?:[\[{]|\s|\\n)+\\"')
_WRAPPER_DEPTH = 4


def is_json(lines: list[str], origin: InputOrigin) -> bool:
    """Return whether the lines are JSON, by --input-format, else by how they open, else by the file's suffix."""
    wanted = origin.settings.input_format
    if wanted not in (None, "long"):
        return wanted == "json"
    opens = [line.lstrip().startswith(("[", "{")) or bool(_ENCODED_TWICE.match(line)) for line in lines if line.strip()]
    if opens and (opens[0] or 2 * sum(opens) > len(opens)):
        return not _BRACKETED_NAMES.match(lines[0])
    return wanted is None and origin.suffix in (".json", ".jsonl", ".ndjson")


def plan_json(sample: bytes, lines: list[str], item_field: str | None) -> Plan:
    """Return the plan. Line by line is quicker, and keeps a broken record from swallowing those after it."""
    with suppress(ValueError):
        wrapper = find_wrapper(from_json(sample, allow_partial=True), item_field)
        if wrapper:
            return Plan("JSON", json_lines=False, wrapper=wrapper)
    first, second, *_ = [line for line in lines if line.strip()] + ["", ""]
    if first.lstrip().startswith('"'):
        return Plan("JSON")
    holds_records = re.compile(rf"\s*\[\s*[{re.escape(record_openings(item_field))}]").match
    if holds_records(first):
        by_lines = bool(_ONE_RECORD.fullmatch(second)) and not (holds_records(second) or first.rstrip().endswith(","))
    else:
        by_lines = bool(_ONE_RECORD.fullmatch(first)) or not (first.strip() in ("[", "{") or second[:1].isspace())
    return Plan("JSON", json_lines=by_lines)


def record_openings(item_field: str | None) -> str:
    """Return the brackets that a record in an array can open with. With a path like `[].sku`, objects are its lines."""
    return "[" if (item_field or "").startswith("[]") else "[{"


def find_wrapper(document: Any, item_field: str | None) -> tuple[str, ...]:
    """Return the path to the array of records, as in `{"orders": [...]}`, or () if the document is one record."""
    if not isinstance(document, dict):
        return ()
    arrays = dict(_arrays(document, ()))
    has_id = bool(present(document, names.BASKET))
    own_items = [path for path in arrays if names.is_a_list(path[0]) and not _holds_baskets(arrays[path])]
    for path, array in arrays.items():
        is_usual = any(simplify(key) in names.WRAPPER for key in path)
        array_path = ".".join(path) + "[]"
        if (has_id and not is_usual) or not all(isinstance(element, list | dict) for element in array[:1]):
            continue
        if item_field and item_field.startswith(array_path) and "[]" in item_field.removeprefix(array_path):
            is_wrapper = is_usual or _holds_baskets(array)  # as for `orders[].lines[].sku`
        elif own_items and (has_id or path not in own_items):
            is_wrapper = False  # The document is a basket, and this is its lines, taxes or payments.
        else:
            ids = present(array[0], names.BASKET) if array and isinstance(array[0], dict) else []
            holds_lines = is_usual and not has_id and any(simplify(name) != "id" for name in ids)
            is_wrapper = _holds_baskets(array) or holds_lines or (is_usual and not array and not own_items)
        if is_wrapper:
            return path
    return ()


def inner_basket(record: dict[str, Any], depth: int = _WRAPPER_DEPTH) -> dict[str, Any] | None:
    """Return the basket inside an envelope such as `{"data": {"order": {…}}}`, with the fields around it."""
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            has_items = any(isinstance(unpaged(value[name]), list) for name in present(value, names.ITEM_LIST))
            inner = value if has_items else inner_basket(value, depth - 1)
            if inner:
                return {name: record[name] for name in record if name != key} | inner
    return None


def unpaged(value: Any) -> Any:
    """Return the array inside `{"data": […], "has_more": false}` or `{"edges": [{"node": …}]}`, else the value."""
    arrays = [each for each in value.values() if isinstance(each, list)] if isinstance(value, dict) else []
    if len(arrays) != 1:
        return value
    return [each.get("node", each) if isinstance(each, dict) else each for each in arrays[0]]


def _arrays(document: dict[str, Any], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Yield the path to each array that is not inside another, with the array."""
    for key, value in document.items():
        if isinstance(value, list):
            yield (*above, key), value
        elif isinstance(value, dict) and len(above) < _WRAPPER_DEPTH:
            yield from _arrays(value, (*above, key))


def _holds_baskets(array: list[Any]) -> bool:
    """Return whether the elements have lists of items of their own, and so are not the lines of one basket."""
    for element in array[:20]:
        if isinstance(element, dict) and (found := present(element, names.ITEM + names.ITEM_LIST)):
            return isinstance(unpaged(element[found[0]]), list)
        if isinstance(element, dict) and (find_vendor(list(element))[0] or inner_basket(element)):
            return True
    return bool(array) and isinstance(array[0], list)
