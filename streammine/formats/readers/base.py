"""What the readers of all formats share: the meaning of a record's fields, and the fate of a bad record."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from typing import Any

from streammine.formats.context import InputContext
from streammine.formats.planning import names
from streammine.formats.planning.fields import choose_fields, within
from streammine.formats.planning.plan import Condition, Fields, Plan
from streammine.formats.planning.sample import Sample
from streammine.formats.records import MAX_RECORD_BYTES, BadRecord, Block, LineItem, Reading, Sale, quoted
from streammine.formats.values.items import refuse_if_rounded
from streammine.formats.values.json import MISSING, decode, look_up
from streammine.formats.values.lists import COUNT_AFTER, COUNT_BEFORE, split_list
from streammine.formats.values.quantities import is_negative, parse_quantity
from streammine.model import Basket, Batch, Quantity, Rejected

NETTED = "with a quantity of 0 or less (netted)"
Values = Mapping[Any, Any]
"""A record's value for each field that is read."""
Goods = tuple[list[str], list[Quantity] | None]
"""The names in a basket, and their quantities if it gives any."""
Parsed = Sale | LineItem | list[Sale | LineItem] | None


class RecordReader(ABC):
    """Reads blocks of records in one format."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        self.context, self.plan = context, plan
        self.row_above: Values = {}
        """In a table of line items, the last row with a usual id. Blanks in the next may be filled from it."""
        self._batch = Batch()
        self._line_fields = lru_cache(maxsize=256)(self._choose_line_fields)
        self.fields_of_lines: Fields | None = None
        """Those of the last nested lines that were read."""

    @abstractmethod
    def parse(self, raw: bytes) -> Parsed:
        """Return what a record holds, or None if that is no sale. Raises `BadRecord`."""

    def read(self, block: Block) -> Reading:
        batch, lines, source = Batch(), [], block.source
        self._batch = batch
        for number, raw, received in zip(block.numbers, block.records, block.received, strict=True):
            try:
                if len(raw) > MAX_RECORD_BYTES:
                    raise BadRecord("too_large", f"the record is larger than {MAX_RECORD_BYTES >> 20} MiB")
                parsed = self.parse(raw)
                for each in parsed if isinstance(parsed, list) else (parsed,):
                    if isinstance(each, LineItem):
                        each.received, each.source, each.number, each.raw = received, source, number, raw
                        lines.append(each)
                    elif each is not None:
                        self._add_basket(each, received, source, number, raw)
            except BadRecord as bad:
                batch.rejected.append(Rejected(bad.reason, bad.detail, source, number, raw))
        return Reading(batch, lines)

    def leave_out(self, reason: str) -> None:
        self._batch.leave_out(reason)

    def line(self, values: Values, fields: Fields) -> LineItem | None:
        """Return the line item with these values, or None if it is no sale."""
        if self._failed_condition(values, fields, is_line=True):
            return None
        if (key := key_of(map(values.get, fields.basket), all)) is None:
            advice = "--basket-field names the field that joins lines into baskets"
            under = " or ".join(map(quoted, fields.basket)) or "any usual name for one"
            raise BadRecord("no_basket_id", f"the line item has no basket id under {under}; {advice}")
        for part in key.split("\x1f") if "E+" in key else ():
            refuse_if_rounded(part, "no_basket_id")
        till = key_of(map(values.get, fields.till), bool) if fields.till else None
        time = self.context.time(map(values.get, fields.time), of_line=True)
        segment = self.context.segment(values[fields.segment]) if fields.segment else None
        key = key if till is None else f"{till}\x1f{key}"
        return LineItem(*self._goods_of_line(values, fields), key, time, segment, till=till)

    def sale(self, values: Values, fields: Fields, goods: Callable[[], Goods]) -> Sale | None:
        """Return the whole basket with these values. One that is no sale is None, or cancels its earlier version."""

        def whole(cancelled: bool) -> Sale:
            return Sale(
                *goods(),
                key_of(map(values.get, fields.basket), all),
                self.context.time(map(values.get, fields.time), of_line=False),
                self.context.segment(values[fields.segment]) if fields.segment else None,
                key_of(map(values.get, fields.till), any),
                cancelled,
            )

        if not (failed := self._failed_condition(values, fields, is_line=False)):
            return whole(cancelled=False)
        with suppress(BadRecord):
            return whole(cancelled=True) if failed.cancels else None
        return None

    def goods_in_cell(self, cell: str, separator: str) -> Goods:
        """Return the goods in `tea, 2 x jam`, in a printed list, or in JSON."""
        if cell.lstrip().startswith("[{"):
            return self.goods_in_array(decode(cell.encode()), "")
        parts, counted = split_list(cell, separator), COUNT_AFTER if self.plan.counts_follow else COUNT_BEFORE
        found = [counted.fullmatch(part) or {"name": part, "count": 1} for part in parts]
        return [str(each["name"]) for each in found], [parse_quantity(each["count"]) for each in found]

    def goods_in_array(self, elements: list[Any], path: str) -> Goods:
        """Return the goods in an array of names, or of lines. `path` leads to the item in a line, if it is given."""
        if not (path or any(isinstance(element, dict) for element in elements)):
            return [element if type(element) is str else _item_name(element) for element in elements], None
        if not (lines := [line for line in elements if line is not None]):
            return [], None
        if not all(isinstance(line, dict) for line in lines):
            raise BadRecord("bad_item", "expected every line of the basket to be an object")
        keys = tuple(dict.fromkeys(chain.from_iterable(lines)))
        fields, read = (self._line_fields if is_small(keys) else self._choose_line_fields)(keys, path)
        for flag, name in ("--item-field", fields.item or "?"), ("--quantity-field", fields.quantity):
            if name and all(look_up(line, name) is MISSING for line in lines):
                reason = "no_items" if flag == "--item-field" else "bad_quantity"
                raise BadRecord(reason, f"the lines have the fields {quoted(list(keys))}; see {flag} 'lines[].FIELD'")
        self.fields_of_lines = fields
        rows = [line if line.keys() >= read else {name: look_up(line, name, None) for name in read} for line in lines]
        kept = [
            self._goods_of_line(row, fields) for row in rows if not self._failed_condition(row, fields, is_line=True)
        ]
        return [code for code, _ in kept], [quantity for _, quantity in kept]

    def _choose_line_fields(self, keys: tuple[str, ...], path: str) -> tuple[Fields, set[str]]:
        settings = within(self.context.settings, None).model_copy(update={"item_field": path or None})
        labels = [*names.NAME, *names.OWN_NAME]
        fields = choose_fields(Sample(keys, []), settings, [*names.ITEM, *names.OWN_NAME, "code", "id"], labels)
        fields = replace(fields, basket=(), till=(), time=(), segment=None, vendor=None)
        return fields, set(fields.names())

    def _failed_condition(self, values: Values, fields: Fields, *, is_line: bool) -> Condition | None:
        """Return the first condition that the record fails, and account for it. A void must still be netted."""
        for condition in fields.conditions:
            reason = condition.objection(values[condition.field])
            if reason and (condition.asked or not (is_line and is_negative(values.get(fields.quantity)))):
                self.leave_out(reason)
                return condition
        return None

    def _goods_of_line(self, values: Values, fields: Fields) -> tuple[str, Quantity]:
        quantity = parse_quantity(values.get(fields.quantity), self.plan.delimiter == ";")
        name = _label(values.get(fields.name))
        code, reason = self.context.items.identify(_item_name(values[fields.item]), name)
        if reason or quantity <= 0:
            self.leave_out(reason or NETTED)
        elif name or fields.category:
            self.context.descriptions.add(code, name, _label(values.get(fields.category)))
        return code, quantity

    def _add_basket(self, sale: Sale, received: float | None, source: str, number: int, raw: bytes) -> None:
        names = self.context.items
        items = names.basket(sale.items, sale.quantities)
        codes = names.net(sale.items, sale.quantities) if self.context.settings.level else None
        place, cancelled = (received, source, number, raw), sale.cancelled or not items
        basket = Basket(items, sale.id, sale.time, sale.segment, *place, sale.till, cancelled, codes)
        self._batch.empty += not (items or sale.cancelled)
        if not cancelled or basket.has_identity:
            self._batch.baskets.append(basket)


def key_of(parts: Iterable[object], is_enough: Callable[[list[str]], bool]) -> str | None:
    """Return the parts of an id as one text, or None unless enough of them, such as `all` or `any`, are filled."""
    texts = ["" if part is None else str(part).strip() for part in parts]
    return "\x1f".join(texts) if texts and is_enough(texts) else None


def is_small(keys: Sequence[str]) -> bool:
    """Return whether the keys of an object are few and short enough to be kept in a cache."""
    return sum(map(len, keys)) < 10_000


def _label(value: object) -> str:
    return value if isinstance(value, str) else ""


def _item_name(value: object) -> str:
    if value is not None and type(value) not in (str, int, Decimal):
        raise BadRecord("bad_item", f"an item must be text or a number, not {quoted(value)}")
    return "" if value is None else str(value)
