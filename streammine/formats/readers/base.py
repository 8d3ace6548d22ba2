"""What the readers of all formats share: the meaning of a record's fields, and the fate of a bad record."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from msgspec import structs

from streammine.baskets import Baskets, Batch
from streammine.formats.context import InputContext
from streammine.formats.planning.fields import choose_line_fields, of_lines
from streammine.formats.planning.json_money import JsonPricings
from streammine.formats.planning.plan import Condition, Fields, Plan
from streammine.formats.planning.pricing import Pricing
from streammine.formats.records import (
    MAX_RECORD_BYTES,
    BadRecord,
    Block,
    LineItem,
    Reading,
    Sale,
    Status,
    kind_of,
    quoted,
)
from streammine.formats.values.customers import customer_of
from streammine.formats.values.items import receipt_id
from streammine.formats.values.json import MISSING, decode, look_up, values_at
from streammine.formats.values.lists import COUNT_AFTER, COUNT_BEFORE, split_list
from streammine.formats.values.quantities import is_negative, parse_quantity
from streammine.model import CANCELLED, ID_SEPARATOR, STRUCK, Basket, OrderStatus, Quantity, Rejected

NETTED = "with a quantity of 0 or less (netted)"
Values = Mapping[Any, Any]
"""A record's value for each field that is read."""
Parsed = Sale | LineItem | list[Sale | LineItem] | None
_Found = TypeVar("_Found")
_SHAPES_KEPT = 8
_ITEMS_KEPT = 1 << 15
"""Each block of a feed has much the same."""


class Goods(NamedTuple):
    """The names in a basket, and their quantities and amounts if it gives any."""

    names: list[str]
    quantities: list[Quantity] | None = None
    amounts: list[int] | None = None


class RecordReader(ABC):
    """Reads blocks of records in one format."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        self.context = context
        self.plan = plan
        self.row_above: Values = {}
        """In a table of line items, the last row with a usual id. Blanks in the next may be filled from it."""
        self.batch = Batch()
        """What the block that is being read has given so far."""
        self.line_fields: Fields | None = None
        """The fields of the last nested lines that were read."""
        self._last_written: list[Any] = []
        """What the last line item said of its basket. `_last_basket` is what that was read as."""
        self._line_fields_of = cached_by_keys(self._find_line_fields)
        self.item_reader = lru_cache(_SHAPES_KEPT)(self._new_item_reader)
        self._objects: Any = None
        """The JSON that is being read just now."""
        self._first_records: Sequence[bytes] = ()
        self._pricings = JsonPricings(self._sampled_json)

    @abstractmethod
    def parse(self, raw: bytes) -> Parsed:
        """Return what a record holds, or None if that is no sale. Raises `BadRecord`."""

    def read(self, block: Block) -> Reading:
        self.batch = Batch()
        source = block.source
        baskets = []
        lines = []
        for number, raw, received in zip(block.numbers, block.records, block.received, strict=True):
            self.context.amounts.record = source, number
            try:
                if len(raw) > MAX_RECORD_BYTES:
                    raise BadRecord("too_large", f"the record is larger than {MAX_RECORD_BYTES >> 20} MiB")
                parsed = self.parse(raw)
                for each in parsed if isinstance(parsed, list) else (parsed,):
                    if isinstance(each, LineItem):
                        each.received = received
                        each.source = source
                        each.number = number
                        each.raw = raw
                        lines.append(each)
                    elif each is not None and (basket := self._basket(each, received, source, number, raw)):
                        baskets.append(basket)
            except BadRecord as bad:
                self.batch.rejected.append(Rejected(bad.reason, bad.detail, source, number, raw))
        self.batch.baskets = Baskets.of(baskets)
        return Reading(self.batch, lines)

    def _find_line_fields(self, keys: tuple[str, ...], place: tuple[str, str | None]) -> Fields:
        """Return the fields of nested lines, given the path to their item and their record's vendor."""
        path, vendor = place
        fields = choose_line_fields(keys, path, self.context.settings)
        return self._pricings.with_money(fields, keys, of_lines(self.context.settings), vendor, is_nested=True)

    def _sampled_json(self) -> Iterator[Any]:
        """Yield the block's first records, and then what is being read, in case they have nothing like it."""
        for raw in self._first_records:
            with suppress(BadRecord):
                yield decode(raw[: MAX_RECORD_BYTES + 1])
        yield self._objects

    def line(self, values: Values, fields: Fields) -> LineItem | None:
        """Return the line item with these values, or None if it is no sale."""
        if fields.conditions and (failed := self._failed_condition(values, fields, is_line=True)):
            if fields.pricing and failed.marks_return(values[failed.field]):
                return self._returned_line(values, fields, fields.pricing) or self.bare_status(values, fields)
            return self._struck_line(values, fields) if failed.strikes_line else self.bare_status(values, fields)
        written = [fields, *map(values.get, fields.shared_by_lines)]
        if written != self._last_written:  # The lines of a basket mostly come together.
            self._last_basket = self._basket_of_line(values, fields)
            self._last_written = written
        key, till, time, segment = self._last_basket
        code, quantity = self._goods_of_line(values, fields)
        status = _status(values, fields) if fields.order_conditions else ()
        line = LineItem(code, quantity, key, time, segment, till=till, status=status)
        if fields.pricing:
            line.amount = self.context.amounts.of_line(values, fields.pricing, float(quantity))
            if fields.pricing.order_sum:
                line.order_sum = self.context.amounts.of_order(values.get(fields.pricing.order_sum), fields.pricing)
        if fields.customer:
            line.customer = _customer(values, fields)
        return line

    def bare_status(self, values: Values, fields: Fields) -> LineItem | None:
        """Return a left-out row's status as a line with no item, if it decides whether the order counts."""
        if any(each.overrules_blank(values[each.field]) for each in fields.order_conditions):
            with suppress(BadRecord):
                key, till, time, segment = self._basket_of_line(values, fields)
                return LineItem("", 0, key, time, segment, till=till, status=_status(values, fields))
        return None

    def _returned_line(self, values: Values, fields: Fields, pricing: Pricing) -> LineItem | None:
        """Return a row that is called a return, as a line that sells nothing and pays its amount back."""
        if any(each.asked and each.objection(values[each.field]) for each in fields.conditions):
            return None
        with suppress(BadRecord):
            key, till, time, segment = self._basket_of_line(values, fields)
            quantity = parse_quantity(values.get(fields.quantity), self.plan.has_decimal_comma)
            amount = -abs(self.context.amounts.of_line(values, pricing, float(quantity)))
            code = self.code_of_line(values, fields)[0]
            return LineItem(code, 0, key, time, segment, till=till, status=_status(values, fields), amount=amount)
        return None

    def _struck_line(self, values: Values, fields: Fields) -> LineItem | None:
        """Return a row that its own status leaves out, as a line that sells nothing."""
        with suppress(BadRecord):
            key, till, time, segment = self._basket_of_line(values, fields)
            status = _status(values, fields)
            return LineItem(self.code_of_line(values, fields)[0], STRUCK, key, time, segment, till=till, status=status)
        return None

    def sale(self, values: Values, fields: Fields, goods: Callable[[], Goods]) -> Sale | None:
        """Return the whole basket with these values. One that is no sale is None, or cancels its earlier version."""
        failed = self._failed_condition(values, fields, is_line=False)
        if failed and not failed.cancels:
            return None
        try:
            sale = Sale(
                *goods(),
                key_of(map(values.get, fields.basket), all),
                self.context.time(map(values.get, fields.time), of_line=False),
                self.context.segment(values[fields.segment]) if fields.segment else None,
                key_of(map(values.get, fields.till), any),
                cancelled=bool(failed),
                customer=_customer(values, fields) if fields.customer else None,
            )
        except BadRecord:
            if failed:
                return None
            raise
        if sale.amounts and self.line_fields and self.line_fields.pricing and not failed:
            sale.amounts = self.context.amounts.of_record(sale.amounts, values, fields, self.line_fields.pricing)
        return sale

    def goods_in_cell(self, cell: str, separator: str) -> Goods:
        """Return the goods in `tea, 2 x jam`, in a printed list, or in JSON."""
        if cell.lstrip().startswith("[{"):
            return self.goods_in_array(decode(cell.encode()))
        counted = COUNT_AFTER if self.plan.counts_follow else COUNT_BEFORE
        listed = split_list(cell, separator)
        listed = self.plan.notes.strip(listed) if self.plan.notes else listed
        parts = [counted.fullmatch(part) or {"name": part, "count": "1"} for part in listed]
        return Goods([part["name"] for part in parts], [parse_quantity(part["count"]) for part in parts])

    def goods_in_array(self, elements: list[Any], path: str = "", vendor: str | None = None) -> Goods:
        """Return the goods in an array of names, or of lines. `path` leads to the item in a line, if it is given."""
        kinds = set(map(type, elements)) - {type(None)}
        if not (kinds and (path or dict in kinds)):
            return Goods([element if type(element) is str else _item_name(element) for element in elements])
        if kinds != {dict}:
            raise BadRecord("bad_item", "expected every line of the basket to be an object")
        lines = [line for line in elements if line is not None]
        keys = tuple(dict.fromkeys(chain.from_iterable(lines)))
        self._objects = lines
        fields = self._line_fields_of(keys, (path, vendor))

        def lacking(name: str) -> bool:
            return name not in keys and all(look_up(line, name) is MISSING for line in lines)

        if not fields.item or lacking(fields.item):
            raise BadRecord("no_items", _advice_on_lines(keys, "--item-field"))
        if fields.quantity and lacking(fields.quantity):
            raise BadRecord("bad_quantity", _advice_on_lines(keys, "--quantity-field"))
        self.line_fields = fields
        codes = []
        quantities = []
        amounts = []
        read = set(fields.all_names)
        for line in lines:
            values = line if line.keys() >= read else {name: values_at(line, name) for name in read}
            if not (fields.conditions and self._failed_condition(values, fields, is_line=True)):
                code, quantity = self._goods_of_line(values, fields)
                codes.append(code)
                quantities.append(quantity)
                if fields.pricing:
                    amounts.append(self.context.amounts.of_line(values, fields.pricing, float(quantity)))
        return Goods(codes, quantities, amounts if fields.pricing else None)

    def _failed_condition(self, values: Values, fields: Fields, *, is_line: bool) -> Condition | None:
        """Return the first condition that the record fails, and account for it. A void must still be netted."""
        for condition in fields.conditions:
            reason = condition.objection(values[condition.field])
            if reason and (condition.asked or not (is_line and is_negative(values.get(fields.quantity)))):
                self.batch.leave_out(reason)
                return condition
        return None

    def _basket_of_line(self, values: Values, fields: Fields) -> tuple[str, str | None, float | None, str | None]:
        """Return the id, the till, the time and the segment of a line item."""
        key = key_of(map(values.get, fields.basket), all)
        if key is None:
            advice = "--basket-field names the field that joins lines into baskets"
            under = " or ".join(map(quoted, fields.basket)) or "any usual name for one"
            raise BadRecord("no_basket_id", f"the line item has no basket id under {under}; {advice}")
        key = ID_SEPARATOR.join(map(receipt_id, key.split(ID_SEPARATOR)))
        till = key_of(map(values.get, fields.till), bool)
        till = till and self.context.till(till)
        time = self.context.time(map(values.get, fields.time), of_line=True)
        segment = self.context.segment(values[fields.segment]) if fields.segment else None
        return key if till is None else till + ID_SEPARATOR + key, till, time, segment

    def _goods_of_line(self, values: Values, fields: Fields) -> tuple[str, Quantity]:
        """Return the code and the quantity of a line, and note its description or why it sells nothing."""
        quantity = parse_quantity(values.get(fields.quantity), self.plan.has_decimal_comma)
        code, reason, name = self.code_of_line(values, fields)
        if reason or quantity <= 0:
            self.batch.leave_out(reason or NETTED)
        elif name or fields.category:
            self.context.descriptions.add(code, name, _label(values.get(fields.category)))
        return code, quantity

    def code_of_line(self, values: Values, fields: Fields) -> tuple[str, str | None, str]:
        """Return the code of a line, why it is left out if it is, and its display name."""
        item = values[fields.item]
        name = _label(values[fields.name]) if fields.name else ""
        written = item if type(item) is str else _item_name(item)
        return *self.context.items.identify(fields.code_in(written), name), name

    def _new_item_reader(self, fields: Fields) -> Callable[..., tuple[str, str | None, str, str]]:
        """Return a function from a line's `item_fields` to its `code_of_line` and its category."""

        @lru_cache(_ITEMS_KEPT)
        def read(*cells: str) -> tuple[str, str | None, str, str]:
            values = dict(zip(fields.item_fields, cells, strict=True))
            return *self.code_of_line(values, fields), values.get(fields.category or "", "")

        return read

    def _basket(self, sale: Sale, received: float | None, source: str, number: int, raw: bytes) -> Basket | None:
        """Return a whole record's basket. One that is no sale is None, unless it can cancel an earlier version."""
        codes = self.context.items.basket(sale.items, sale.quantities)
        self.batch.empty += not (codes or sale.cancelled)
        is_sale = bool(codes) and not sale.cancelled
        if sale.amounts and not sale.cancelled and (is_sale or any(sale.amounts)):
            head = Basket([], sale.id, sale.time, sale.segment, received, source, number, raw, sale.till)
            return self._with_lines(head, sale, sale.amounts)
        if not is_sale and (sale.id is None or sale.time is None):
            return None
        status = OrderStatus() if is_sale else CANCELLED
        return Basket(
            codes,
            sale.id,
            sale.time,
            sale.segment,
            received,
            source,
            number,
            raw,
            sale.till,
            status,
            customer=sale.customer,
        )

    def _with_lines(self, head: Basket, sale: Sale, amounts: list[int]) -> Basket:
        """Return the basket with all its lines for the log to net, since a return has money too."""
        codes = self.context.items.of_codes(sale.items)
        kept = [at for at, code in enumerate(codes) if code]
        quantities = None
        if sale.quantities and min(sale.quantities) <= 0:
            quantities = [float(sale.quantities[at]) for at in kept]
        items = [codes[at] for at in kept]
        amounts = [amounts[at] for at in kept]
        return structs.replace(head, items=items, quantities=quantities, amounts=amounts, customer=sale.customer)


def key_of(parts: Iterable[object], is_enough: Callable[[list[str]], bool]) -> str | None:
    """Return the parts of an id as one text, or None unless enough of them, such as `all` or `any`, are filled."""
    texts = ["" if part is None else str(part).strip() for part in parts]
    return ID_SEPARATOR.join(texts) if texts and is_enough(texts) else None


def cached_by_keys(find: Callable[[tuple[str, ...], Any], _Found]) -> Callable[[tuple[str, ...], Any], _Found]:
    """Return a function of an object's keys and one more value, cached unless the keys would take much memory."""
    cached = lru_cache(maxsize=256)(find)
    return lambda keys, other: (cached if len("".join(keys)) < 10_000 else find)(keys, other)


def _customer(values: Values, fields: Fields) -> str | None:
    return next(filter(None, (customer_of(values.get(name)) for name in fields.customer)), None)


def _status(values: Values, fields: Fields) -> Status:
    return tuple(each.verdict(values[each.field]) for each in fields.order_conditions)


def _advice_on_lines(keys: Sequence[str], flag: str) -> str:
    return f"the lines have the fields {quoted(list(keys))}; see {flag} 'lines[].FIELD'"


def _label(value: object) -> str:
    return value if isinstance(value, str) else ""


def _item_name(value: object) -> str:
    if value is not None and type(value) not in (str, int, Decimal):
        raise BadRecord("bad_item", f"an item must be text or a number, not {kind_of(value)}")
    return "" if value is None else str(value)
