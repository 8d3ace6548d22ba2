"""The shape of a JSON record: its keys in their order, and the kind of each value.

A record is planned by its keys, so all the records of one shape are read alike. A shape is a regular expression, made
from one record, that only valid JSON of that shape matches:

    {"id": 7, "note": "x", "items": ["tea"]}      {"id": INTEGER, "note": SCALAR, "items": [TEXT, ...]}

So Arrow is given only records that it cannot fail on, and that hide nothing from it, such as a key that is missing
rather than null. To read one more field, name it in `Fields`, and here only if it may be a fraction.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa

from streammine.formats.planning.plan import Fields

Path = tuple[str, ...]
BARE = "items"
"""Arrow reads only objects, so a bare array is put into one under this key."""

_LONGEST_PATTERN = 200_000
_GAP = r"[ \t\r\n]*"
_TAIL = r"[\x80-\xbf]"
_HEX = "[0-9a-fA-F]"
_CHARACTERS = (
    r"[ !#-\[\]-\x7f]",
    rf"[\xc2-\xdf]{_TAIL}",
    rf"(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef]{_TAIL}){_TAIL}",
    rf"(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3]{_TAIL}){_TAIL}{_TAIL}",
    r'\\["\\/bfnrt]',
    rf"\\u(?:[0-9a-cefA-CEF]{_HEX}|[dD][0-7]|[dD][89abAB]{_HEX}{_HEX}\\u[dD][c-fC-F]){_HEX}{_HEX}",
)
_TEXT = f'"(?:{"|".join(_CHARACTERS)})*"'
_INTEGER = r"0|-?[1-9]\d{0,17}"
_SCALAR = rf"{_TEXT}|-?(?:0|[1-9]\d{{0,17}})(?:\.\d+)?(?:[eE][-+]?\d\d?)?|true|false|null"


class _Kind(NamedTuple):
    """What a value may be, and Arrow's type for that."""

    pattern: str
    type: pa.DataType


_Kinds = Mapping[type, _Kind]
_LABELS: _Kinds = dict.fromkeys([str, type(None)], _Kind(f"{_TEXT}|null", pa.string()))
_CODES: _Kinds = {**_LABELS, int: _Kind(f"{_INTEGER}|null", pa.int64())}
_STATUSES: _Kinds = {**_CODES, bool: _Kind("true|false|null", pa.bool_())}
# A float forgets how it was spelled, so it is taken only where that means nothing.
_NUMBER = _Kind(r"-?(?:0|[1-9]\d{0,8})(?:\.\d{1,20})?|null", pa.float64())
_NUMBERS: _Kinds = {**_LABELS, int: _NUMBER, Decimal: _NUMBER}
_TIMES: _Kinds = {**_CODES, Decimal: _Kind(r"[1-9]\d{9}(?:\.\d{1,20})?|null", pa.float64())}


class RareShape(Exception):
    """Records like this one are left to the careful reader."""


class Shape(NamedTuple):
    """How the records that match a pattern are read."""

    pattern: str
    schema: pa.Schema
    """Only what is read."""
    fields: Fields
    paths: dict[str, Path]
    """The keys that lead to each field, but for the array."""
    array: Path | None
    """The keys that lead to the items or lines of a basket. None for a line item."""
    line_fields: Fields | None
    line_paths: dict[str, Path]


def shape_of(
    record: Any, fields: Fields, fields_of_lines: Callable[[Path, str], Fields], *, may_be_wrapper: bool
) -> Shape:
    """Return the shape of a decoded record that has these fields. Raises `RareShape`."""
    if isinstance(record, list) and not fields.names:
        array_name = ""
        inner = ""
        array: Path = ()
        elements: Any = record
    elif isinstance(record, dict) and fields.item and fields.item.count("[]") <= 1:
        array_name, _, inner = fields.item.partition("[]")
        array, elements = _find(record, array_name)
    else:
        raise RareShape
    is_basket = isinstance(elements, list)
    if not is_basket and array_name != fields.item:
        raise RareShape
    names = [name for name in fields.names if not (is_basket and name == fields.item)]
    paths, read = _fields_in(record, fields, names + _further_names(record, fields))
    line_fields = None
    line_paths: dict[str, Path] = {}
    if is_basket:
        if elements and all(isinstance(each, dict) for each in elements):
            line_fields = _fields_of_all(elements, inner.lstrip("."), fields_of_lines)
            line_paths, element = _kind_of_lines(elements, line_fields, may_be_wrapper)
        elif elements and not inner and type(elements[0]) in (str, int):
            element = _CODES[type(elements[0])]
        else:
            raise RareShape
        read[array] = _Kind(_listed(r"\[", element.pattern, r"\]"), pa.list_(element.type))
    whole = _kind_of(record, (), read, may_be_wrapper)
    schema = pa.schema(whole.type if isinstance(record, dict) else {BARE: whole.type})
    pattern = rf"\A{_GAP}(?:{_bounded(whole.pattern)}){_GAP}\z"
    return Shape(pattern, schema, fields, paths, array if is_basket else None, line_fields, line_paths)


def _find(record: Any, name: str) -> tuple[Path, Any]:
    """Return the keys of a field such as `store.id`, and its value."""
    path = (name,) if name in record else tuple(name.split("."))
    for key in path:
        if not isinstance(record, dict) or key not in record:
            raise RareShape
        record = record[key]
    return path, record


def _further_names(record: Any, fields: Fields) -> list[str]:
    """Return the fields of the money, and those of the customer that the record has."""
    further = fields.all_names[len(fields.names) :]
    if any("[]" in name for name in further) or (
        fields.pricing and (fields.pricing.rare_names or fields.pricing.order_sum)
    ):
        raise RareShape

    def is_read(name: str) -> bool:
        if name not in fields.customer:
            return True
        if "." in name:
            return isinstance(record.get(name.partition(".")[0], {}), dict)
        return not (isinstance(record.get(name), dict) and f"{name}.id" in fields.customer)

    return list(filter(is_read, further))


def _fields_in(record: Any, fields: Fields, names: Iterable[str]) -> tuple[dict[str, Path], dict[Path, _Kind]]:
    """Return the path of each of these fields, and the kind of value at each path."""
    statuses = [each.field for each in fields.conditions]
    kinds = dict.fromkeys(fields.all_names, _NUMBERS) | dict.fromkeys(fields.customer, _CODES)
    kinds |= dict.fromkeys(statuses, _STATUSES) | dict.fromkeys(fields.time, _TIMES)
    kinds |= dict.fromkeys(filter(None, [fields.quantity]), _STATUSES if fields.quantity in statuses else _NUMBERS)
    kinds |= dict.fromkeys(filter(None, [*fields.basket, *fields.till, fields.segment, fields.item]), _CODES)
    kinds |= dict.fromkeys(filter(None, [fields.name, fields.category]), _LABELS)
    paths = {}
    read = {}
    for name in names:
        paths[name], value = _find(record, name)
        if type(value) not in kinds[name]:
            raise RareShape
        read[paths[name]] = kinds[name][type(value)]
    return paths, read


def _fields_of_all(lines: list[Any], item_path: str, fields_of_lines: Callable[[Path, str], Fields]) -> Fields:
    """Return the fields of the lines, which must be the same whichever of them a basket has."""
    together = fields_of_lines(tuple({key: None for line in lines for key in line}), item_path)
    if not together.item or any(fields_of_lines(keys, item_path) != together for keys in set(map(tuple, lines))):
        raise RareShape
    return together


def _kind_of_lines(lines: list[Any], fields: Fields, may_be_wrapper: bool) -> tuple[dict[str, Path], _Kind]:
    """Return the paths within a line, and a kind that takes any line like one of these."""
    names = fields.names + _further_names(lines[0], fields)
    paths, read = _fields_in(lines[0], fields, names)
    alike = (line for line in lines if _fields_in(line, fields, names)[0] == paths)
    kinds = [_kind_of(line, (), read, may_be_wrapper) for line in (lines[:1] if may_be_wrapper else alike)]
    return paths, _Kind(_either(kind.pattern for kind in kinds), kinds[0].type)


def _kind_of(value: Any, path: Path, read: Mapping[Path, _Kind], may_be_wrapper: bool) -> _Kind:
    """Return the kind of a value that is read, or of an object on the way to one."""
    if path in read:
        return read[path]
    members = []
    types = {}
    for key, member in value.items():
        inner = (*path, key)
        if any(each[: len(inner)] == inner for each in read):
            pattern, types[key] = _kind_of(member, inner, read, may_be_wrapper)
        else:
            pattern = _unread(member, may_be_wrapper)
        members.append(f"{_GAP}(?:{_key(key)}){_GAP}:{_GAP}(?:{pattern}){_GAP}")
    return _Kind(_bounded(rf"\{{{','.join(members)}\}}"), pa.struct(types))


def _unread(value: Any, may_be_wrapper: bool) -> str:
    """Return the pattern of a value that is not read. Its keys do not matter, but it must be valid and no deeper."""
    if not isinstance(value, dict | list):
        return _SCALAR
    if isinstance(value, list) and may_be_wrapper:  # What it holds would decide that.
        raise RareShape
    members = value.values() if isinstance(value, dict) else value
    member = _either([_SCALAR, *(_unread(each, may_be_wrapper) for each in members)])
    if isinstance(value, list):
        return rf"\[{_GAP}\]|" + _listed(r"\[", member, r"\]")
    return rf"\{{{_GAP}\}}|" + _listed(r"\{", f"{_TEXT}{_GAP}:{_GAP}(?:{member})", r"\}")


def _key(key: str) -> str:
    """Return the pattern of a key, whether or not its letters are escaped."""
    spellings = (json.dumps(key, ensure_ascii=is_escaped).encode() for is_escaped in (False, True))
    return _either(re.sub(rb"\W", lambda byte: rb"\x%02x" % byte[0][0], each).decode() for each in spellings)


def _listed(opening: str, member: str, closing: str) -> str:
    spaced = f"{_GAP}(?:{member}){_GAP}"
    return _bounded(f"{opening}{spaced}(?:,{spaced})*{closing}")


def _either(patterns: Iterable[str]) -> str:
    return _bounded("|".join(dict.fromkeys(patterns)))


def _bounded(pattern: str) -> str:
    if len(pattern) > _LONGEST_PATTERN:
        raise RareShape
    return pattern
