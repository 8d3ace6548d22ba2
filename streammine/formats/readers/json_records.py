"""JSON records: an array of items, an object that holds a basket, or an object that is one line of a basket."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streammine.formats import connect
from streammine.formats.context import InputContext
from streammine.formats.planning import names
from streammine.formats.planning.customers import with_record_customer
from streammine.formats.planning.documents import find_wrapper, inner_basket, unpaged
from streammine.formats.planning.fields import choose_record_fields, conditions_of_part, within_wrapper
from streammine.formats.planning.money import record_discounts
from streammine.formats.planning.plan import Fields, Plan
from streammine.formats.planning.vendors import VENDORS, Vendor
from streammine.formats.readers.base import Goods, Parsed, RecordReader, Values, cached_by_keys
from streammine.formats.readers.square_returns import RETURNS, SQUARE, with_returns_as_lines
from streammine.formats.records import LEAST_BY_COLUMN, BadRecord, Block, LineItem, Reading, Sale, kind_of, quoted
from streammine.formats.text.spelling import simplify
from streammine.formats.values.json import MISSING, decode, decode_again, gather, look_up, values_at
from streammine.formats.values.quantities import parse_quantity

if TYPE_CHECKING:
    from streammine.formats.readers.json_shapes import Shape

_SAMPLED_RECORDS = 500
_READ_SINGLY_AT_FIRST = 3_000
"""So a short input never waits for Arrow to load, and the checks that look at the first line items see them."""


class _RecordKind(NamedTuple):
    """What follows from the keys of a record."""

    fields: Fields
    of_line: Fields
    """The same with the money, for a record that turns out to be one line item."""
    lists_items: bool
    """The name of the item field says that it holds a list."""
    may_be_wrapper: bool
    date_or_data: str | None
    """A field called `data`, which is the date in several languages, unless it holds an object or an array."""


class JsonReader(RecordReader):
    """Plans each record by its own keys, so the result does not depend on where reading began."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        super().__init__(context, plan)
        self._kind_of_keys = cached_by_keys(self._find_kind)
        self._conditions_of_part = cached_by_keys(lambda keys, _: conditions_of_part(keys, context.settings))
        self._announced: tuple[Fields | None, Fields | None] = None, None
        self._changes = connect.ChangeReader(context.settings, self._parse_row, self._layout_of)
        self._records_read = 0

    def read(self, block: Block) -> Reading:
        self._first_records = block.records[:_SAMPLED_RECORDS]
        first = max(0, _READ_SINGLY_AT_FIRST - self._records_read)
        self._records_read += len(block.records)
        if len(block.records) - first < LEAST_BY_COLUMN or not _is_in_order(block.numbers):
            return super().read(block)
        from streammine.formats.readers.json_blocks import merged, read_by_column

        opening = super().read(block.part(slice(first)))
        block = block.part(slice(first, None))
        usual, left = read_by_column(block, self, self._shape_of, self._announce_shape)
        return merged([opening, *usual, super().read(block.take(left.tolist()))])

    def _shape_of(self, raw: bytes) -> "Shape":
        """Return the shape of a record. Raises `RareShape` unless it is a bare basket or line item."""
        from streammine.formats.readers.json_shapes import RareShape, shape_of

        record = decode(raw)
        kind = self._kind(record)
        may_be_wrapper = kind.may_be_wrapper and isinstance(record, dict)
        if connect.is_wrapped(record) or (may_be_wrapper and find_wrapper(record, self.context.settings.item_field)):
            raise RareShape
        if kind.fields.vendor == SQUARE and RETURNS in record:
            raise RareShape

        def fields_of_lines(keys: tuple[str, ...], path: str) -> Fields:
            return self._line_fields_of(keys, (path, kind.fields.vendor))

        is_line = kind.fields.item and not isinstance(look_up(record, kind.fields.item), list)
        shape = shape_of(
            record, kind.of_line if is_line else kind.fields, fields_of_lines, may_be_wrapper=may_be_wrapper
        )
        if not shape.is_basket and (kind.lists_items or kind.fields.item_separator or not kind.fields.basket):
            raise RareShape
        return shape

    def _announce_shape(self, shape: "Shape") -> None:
        self.line_fields = shape.line_fields or self.line_fields
        self._announce(shape.fields, self.line_fields if shape.is_basket else None)

    def parse(self, raw: bytes) -> Parsed:
        if not raw or raw.isspace():
            return None
        if connect.is_wrapped(record := decode_again(decode(raw))):
            return self._changes.read(record)
        if self._kind(record).may_be_wrapper and (wrapper := find_wrapper(record, self.context.settings.item_field)):
            return [found for inner in gather(record, ".".join(wrapper)) if (found := self._parse_row(inner, wrapper))]
        return self._parse_row(record)

    def _parse_row(self, record: Any, wrapper: tuple[str, ...] = ()) -> Sale | LineItem | None:
        """Return the basket or the line item in a record that is out of its envelope or wrapper."""
        record = decode_again(record)
        if record is None:
            return None
        if not isinstance(record, list | dict):
            raise BadRecord("no_items", f"expected an array of items or an object, not {kind_of(record)}")
        kind = self._kind(record, wrapper)
        if not kind.fields.item and isinstance(record, dict):
            record = inner_basket({key: decode_again(value) for key, value in record.items()}) or record
            kind = self._kind(record, wrapper)
        if kind.fields.vendor == SQUARE and RETURNS in record:
            record = with_returns_as_lines(record)
            kind = self._kind(record, wrapper)
        fields = kind.fields
        item = look_up(record, fields.item) if fields.item else MISSING
        if item is MISSING or isinstance(item, list) or kind.lists_items or fields.item_separator:
            values = _values(record, fields)
            sale = self.sale(values, fields, partial(self._goods, record, fields, values))
            if sale:
                self._announce(fields, self.line_fields)
            return sale
        fields = kind.of_line
        if fields.quantity and look_up(record, fields.quantity) is MISSING:
            raise BadRecord("bad_quantity", f"--quantity-field {quoted(fields.quantity)} is not among {_keys(record)}")
        line = self.line(_values(record, fields), fields)
        if line:
            self._announce(fields, None)
        return line

    def _goods(self, record: Any, fields: Fields, values: Values) -> Goods:
        if isinstance(record, dict) and not fields.item:
            raise BadRecord("no_items", f"no field holds the items; name one of {_keys(record)} with --item-field")
        path = fields.item or "[]"
        if "[]" in path:
            array, _, inner = path.rpartition("[]")
            return self.goods_in_array(gather(record, array, self._part_counts), inner.lstrip("."), fields.vendor)
        value = unpaged(look_up(record, path))
        if value is MISSING:
            raise BadRecord("no_items", f"--item-field {quoted(path)} is not among {_keys(record)}")
        if isinstance(value, str) and (fields.item_separator or value.startswith("[")):
            return self.goods_in_cell(value, fields.item_separator or ",")
        if not isinstance(value, list | None):
            raise BadRecord("no_items", f"{quoted(path)} must be an array, not {kind_of(value)}; see --item-separator")
        goods = self.goods_in_array(value or [], vendor=fields.vendor)
        if goods.quantities is None and isinstance(listed := values.get(fields.quantity), list):
            if len(listed) != len(goods.names):
                raise BadRecord("bad_quantity", f"there are {len(goods.names)} items but {len(listed)} quantities")
            return goods._replace(quantities=list(map(parse_quantity, listed)))
        return goods

    def _part_counts(self, part: Any) -> bool:
        """Return whether what lies between an order and its lines, such as one of a table's checks, is a sale."""
        conditions = self._conditions_of_part(tuple(part), None) if isinstance(part, dict) else ()
        reason = next(filter(None, (each.objection(part[each.field]) for each in conditions)), None)
        if reason:
            self.batch.leave_out(reason)
        return not reason

    def _kind(self, record: Any, wrapper: tuple[str, ...] = ()) -> _RecordKind:
        keys = tuple(record) if isinstance(record, dict) else ()
        wrapper = wrapper or self.plan.wrapper
        self._objects = record
        kind = self._kind_of_keys(keys, wrapper)
        if kind.date_or_data and isinstance(record[kind.date_or_data], dict | list):
            return self._kind_of_keys(tuple(key for key in keys if key != kind.date_or_data), wrapper)
        return kind

    def _find_kind(self, keys: tuple[str, ...], wrapper: tuple[str, ...]) -> _RecordKind:
        settings = within_wrapper(self.context.settings, wrapper)
        fields = choose_record_fields(keys, settings)
        for path in (each.field for each in fields.conditions if each.asked and fields.item):
            if path not in keys and not names.spelled(keys, path.split(".")[0]):
                self.context.notice(f"a record has no field {quoted(path)} for --where", logging.WARNING)
        fields = with_record_customer(fields, keys, settings) if keys else fields
        lists_items = names.is_a_list(fields.item) and not settings.basket_field
        of_line = fields
        if fields.item and not (lists_items or "[]" in fields.item):
            of_line = self._pricings.with_money(fields, keys, settings, fields.vendor, is_nested=False)
        currency = next(iter(names.present(keys, names.CURRENCY)), None)
        return _RecordKind(
            replace(
                fields, currency=currency, discounts=record_discounts(keys, VENDORS.get(fields.vendor or "", Vendor()))
            ),
            of_line,
            lists_items=lists_items,
            may_be_wrapper=not (fields.item and names.present(keys, names.BASKET)),
            date_or_data=next((key for key in fields.time if key in keys and simplify(key) in names.WRAPPER), None),
        )

    def _layout_of(self, row: dict[str, Any]) -> tuple[Fields, bool]:
        kind = self._kind(row)
        item = kind.fields.item or ""
        return kind.fields, kind.lists_items or "[]" in item or isinstance(look_up(row, item), list)

    def _announce(self, fields: Fields, of_lines: Fields | None) -> None:
        """Tell how a record was read, with the fields of its nested lines as paths."""
        if (fields, of_lines) == self._announced:
            return
        self._announced = fields, of_lines
        if of_lines and fields.item:
            array = fields.item.rpartition("[]")[0] if "[]" in fields.item else fields.item
            inner = of_lines.item, of_lines.name, of_lines.quantity
            item, name, quantity = (each and f"{array}[].{each}" for each in inner)
            nested = tuple(each._replace(field=f"{array}[].{each.field}") for each in of_lines.conditions)
            fields = replace(fields, item=item, name=name, quantity=quantity, conditions=fields.conditions + nested)
            pricing = of_lines.pricing and of_lines.pricing._replace(field=f"{array}[].{of_lines.pricing.field}")
            fields = replace(fields, pricing=pricing, why_no_money=of_lines.why_no_money)
        self.context.announce(replace(self.plan, fields=fields))


def _is_in_order(numbers: Sequence[int]) -> bool:
    """Return whether the numbers tell the records' order. They do not where records share a line."""
    return isinstance(numbers, range) or bool((np.diff(numbers) > 0).all())


def _values(record: Any, fields: Fields) -> Values:
    values = {name: look_up(record, name, None) for name in fields.names}
    return values | {name: values_at(record, name) for name in fields.all_names[len(values) :]}


def _keys(record: Any) -> str:
    return quoted(list(record) if isinstance(record, dict) else [])
