"""The shape of a JSON record: its keys in their order, and the kind of each value.

A record is planned by its keys, so all the records of one shape are read alike. A shape has a template, made from one
record, that only valid JSON of that shape matches:

    {"id": 7, "note": "x", "items": ["tea"]}      {"id": INTEGER, "note": SCALAR, "items": [TEXT, ...]}

So a match hides nothing, such as a key that is missing rather than null. To read one more field, name it in `Fields`,
and here only if it may be a fraction.
"""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from streammine.formats.planning.plan import Fields
from streammine.formats.scanning.json_syntax import INTEGER, NULL, PLAIN, SCALAR, SECONDS, TEXT, TRUTH
from streammine.formats.scanning.json_values import AnyNested, ArrayOf, ObjectOf, Scalar, Template

Path = tuple[str, ...]
ELEMENT = "[]"
"""The column of the elements in an array of items."""
_MOST_CHOICES = 16

_Kinds = Mapping[type, int]
"""For each type that a value may have, the kinds that the same field may have in other records of the shape."""
_LABELS: _Kinds = dict.fromkeys([str, type(None)], TEXT | NULL)
_CODES: _Kinds = {**_LABELS, int: INTEGER | NULL}
_STATUSES: _Kinds = {**_CODES, bool: TRUTH | NULL}
_NUMBERS: _Kinds = {**_LABELS, int: PLAIN | NULL, Decimal: PLAIN | NULL}
_TIMES: _Kinds = {**_CODES, Decimal: SECONDS | NULL}


class RareShape(Exception):
    """Records like this one are left to the careful reader."""


class Shape(NamedTuple):
    """How the records that match a pattern are read."""

    template: Template
    """It has a column for each field that is read."""
    fields: Fields
    is_basket: bool
    """False for a line item."""
    line_fields: Fields | None
    has_numeric_time: bool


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
    read = _fields_in(record, fields, names + _further_names(record, fields))
    line_fields = None
    if is_basket:
        if elements and all(isinstance(each, dict) for each in elements):
            line_fields = _fields_of_all(elements, inner.lstrip("."), fields_of_lines)
            read[array] = _template_of_lines(elements, line_fields, may_be_wrapper)
        elif elements and not inner and type(elements[0]) in (str, int):
            read[array] = ArrayOf((Scalar(_CODES[type(elements[0])], ELEMENT),))
        else:
            raise RareShape
    has_numeric_time = any(isinstance(_find(record, name)[1], int | Decimal) for name in fields.time)
    return Shape(_template_of(record, (), read, may_be_wrapper), fields, is_basket, line_fields, has_numeric_time)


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


def _fields_in(record: Any, fields: Fields, names: Iterable[str]) -> dict[Path, Template]:
    """Return what may stand at the path of each of these fields."""
    statuses = [each.field for each in fields.conditions]
    kinds = dict.fromkeys(fields.all_names, _NUMBERS) | dict.fromkeys(fields.customer, _CODES)
    kinds |= dict.fromkeys(statuses, _STATUSES) | dict.fromkeys(fields.time, _TIMES)
    kinds |= dict.fromkeys(filter(None, [fields.quantity]), _STATUSES if fields.quantity in statuses else _NUMBERS)
    kinds |= dict.fromkeys(filter(None, [*fields.basket, *fields.till, fields.segment, fields.item]), _CODES)
    kinds |= dict.fromkeys(filter(None, [fields.name, fields.category]), _LABELS)
    read: dict[Path, Template] = {}
    for name in dict.fromkeys(names):
        path, value = _find(record, name)
        if type(value) not in kinds[name] or path in read:
            raise RareShape
        read[path] = Scalar(kinds[name][type(value)], name)
    return read


def _fields_of_all(lines: list[Any], item_path: str, fields_of_lines: Callable[[Path, str], Fields]) -> Fields:
    """Return the fields of the lines, which must be the same whichever of them a basket has."""
    together = fields_of_lines(tuple({key: None for line in lines for key in line}), item_path)
    if not together.item or any(fields_of_lines(keys, item_path) != together for keys in set(map(tuple, lines))):
        raise RareShape
    return together


def _template_of_lines(lines: list[Any], fields: Fields, may_be_wrapper: bool) -> ArrayOf:
    """Return a template that takes any line like one of these."""
    names = fields.names + _further_names(lines[0], fields)
    read = _fields_in(lines[0], fields, names)
    alike = (line for line in lines if _fields_in(line, fields, names).keys() == read.keys())
    choices = (_template_of(line, (), read, may_be_wrapper) for line in (lines[:1] if may_be_wrapper else alike))
    return ArrayOf(tuple(dict.fromkeys(choices))[:_MOST_CHOICES])


def _template_of(value: Any, path: Path, read: Mapping[Path, Template], may_be_wrapper: bool) -> Template:
    if path in read:
        return read[path]
    if any(each[: len(path)] == path for each in read):
        return ObjectOf(tuple((key, _template_of(value[key], (*path, key), read, may_be_wrapper)) for key in value))
    if not isinstance(value, dict | list):
        return Scalar(SCALAR)
    # What an array holds would decide whether the record is a wrapper.
    return AnyNested(isinstance(value, list), may_hold_arrays=not may_be_wrapper)
