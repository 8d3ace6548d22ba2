"""The quick way through JSON: a block of records that are all alike is read column by column, in loops that run in C.

Anything unusual sends the whole block to the careful reader, which alone decides what is a bad record.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec

from streammine.baskets import Baskets, Batch
from streammine.formats import connect
from streammine.formats.context import InputContext
from streammine.formats.planning.plan import Fields
from streammine.formats.readers.base import key_of
from streammine.formats.records import MAX_RECORD_BYTES, BadRecord, Block
from streammine.model import CANCELLED, Basket

_MAX_FIELDS = 50
_Scalar = str | int | float | bool | None
_Items = list[str | int]
_decode_array = msgspec.json.Decoder(_Items).decode
_NONES: Iterable[Any] = repeat(None)


def read_uniform(
    block: Block, context: InputContext, fields_of: Callable[[Any], Fields]
) -> tuple[Fields, Batch] | None:
    """Return the fields and the baskets, or None unless every record is a sale with the same flat keys as the first."""
    if not block.records or max(map(len, block.records)) > MAX_RECORD_BYTES:
        return None
    batch = None
    with suppress(msgspec.DecodeError, ValueError, RecursionError, TypeError, BadRecord):
        fields = fields_of(first := msgspec.json.decode(block.records[0]))
        if isinstance(first, dict) and len(first) <= _MAX_FIELDS and not connect.is_wrapped(first):
            batch = _read_objects(block, context, tuple(first), fields)
        elif isinstance(first, list) and not (context.needs_own_time or fields.names):
            batch = _batch(block, context, list(map(_decode_array, block.records)))
    return None if batch is None else (fields, batch)


def _read_objects(block: Block, context: InputContext, keys: tuple[str, ...], fields: Fields) -> Batch | None:
    if not fields.item or not set(fields.names) <= set(keys) or len(fields.basket) > 1 or len(fields.time) > 1:
        return None
    rows = list(map(_decoder(keys, fields.item, (*fields.basket, *fields.time, fields.segment)), block.records))

    def column(key: str) -> list[Any]:
        return list(map(attrgetter(f"field{keys.index(key)}"), rows))

    def each_distinct(read: Callable[[Any], Any], values: list[Any]) -> Iterable[Any]:
        return map({value: read(value) for value in set(values)}.__getitem__, values)

    if any(each.objection(value) for each in fields.conditions for value in set(column(each.field))):
        return None
    ids = list(map(str.strip, map(str, column(fields.basket[0])))) if fields.basket else []
    times = context.times.read_all(column(fields.time[0]), matters=context.time_matters) if fields.time else []
    if not all(ids) or (context.needs_own_time and (not times or None in times)):
        return None
    segments = each_distinct(context.segment, column(fields.segment)) if fields.segment else _NONES
    places = list(zip(*map(column, fields.till), strict=True))
    tills = each_distinct(lambda place: key_of(place, any), places) if places else _NONES
    return _batch(block, context, column(fields.item), ids or _NONES, times or _NONES, segments, tills)


@lru_cache(maxsize=16)
def _decoder(keys: tuple[str, ...], items: str, labels: tuple[str | None, ...]) -> Callable[[bytes], Any]:
    """Return what decodes an object with just these keys, as a struct whose fields are `field0`, `field1` and so on."""
    key_of_field = {f"field{at}": key for at, key in enumerate(keys)}
    types = dict.fromkeys(labels, str | int) | {items: _Items}
    fields = [(field, types.get(key, _Scalar)) for field, key in key_of_field.items()]
    row = msgspec.defstruct("Row", fields, rename=key_of_field, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(row).decode


def _batch(
    block: Block,
    context: InputContext,
    items: list[list[Any]],
    ids: Iterable[str | None] = _NONES,
    times: Iterable[float | None] = _NONES,
    segments: Iterable[str | None] = _NONES,
    tills: Iterable[str | None] = _NONES,
) -> Batch | None:
    if max(map(len, items)) > context.settings.max_basket_items:
        return None
    items, places = context.items.clean_all(items), (block.received, repeat(block.source), block.numbers, block.records)
    baskets = list(map(Basket, items, ids, times, segments, *places, tills))
    if all(items):
        return Batch(Baskets.of(baskets))
    baskets = [each for each in baskets if each.items or (each.id is not None and each.time is not None)]
    baskets = [each if each.items else msgspec.structs.replace(each, status=CANCELLED) for each in baskets]
    return Batch(Baskets.of(baskets), empty=items.count([]))
