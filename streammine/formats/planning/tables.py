"""Makes the plan for a table, given the row that may be its header.

It tries these shapes in turn: a list of items in one cell, a line item, items in numbered columns, and a one-hot table.
Customers and money are chosen once the shape is known.

>>> def shape_of(header, *rows):
...     return plan_table(header, list(rows), InputSettings(), stands_out=True).shape
>>> shape_of(["Order", "Items"], ["7", "tea, jam"], ["8", "jam, bun"])
'lists of items'
>>> shape_of(["Order", "Item"], ["7", "tea"], ["7", "jam"])
'line items'
>>> shape_of(["Order", "Item 1", "Item 2"], ["7", "tea", "jam"], ["8", "bun", ""])
'one item a cell'
>>> shape_of(["Order", "tea", "jam"], ["7", "1", "1"], ["8", "0", "1"])
'one-hot table'
"""

import re
import shlex
from collections import Counter, defaultdict
from dataclasses import replace

from streammine.errors import SettingsError
from streammine.formats.planning import names
from streammine.formats.planning.customers import with_customer
from streammine.formats.planning.fields import choose_fields, order_columns, with_order_conditions
from streammine.formats.planning.money import with_money
from streammine.formats.planning.plan import Fields, Plan, Shape
from streammine.formats.planning.sample import DIGIT, ENOUGH_ROWS, Cells, Row, Sample
from streammine.formats.planning.shapes import BITS, NUMBER, holds_flags, is_flag
from streammine.formats.planning.unread import unread_columns
from streammine.formats.planning.vendors import VENDORS, Vendor
from streammine.formats.records import quoted
from streammine.formats.text.cells import TOTALS, choose_delimiter
from streammine.formats.text.spelling import simplify
from streammine.formats.values.lists import BRACKETED, COUNT_AFTER, COUNT_BEFORE, ListNotes, split_bare_list
from streammine.settings.input import NONE, InputSettings

_NUMBERED_ITEM = re.compile(r"(item|product|sku)\d+")
_ROW_NUMBERS = ("", "unnamed0", "index")


def plan_table(header: Cells, body: list[Row], settings: InputSettings, *, stands_out: bool) -> Plan | None:
    """Return the plan if this row is a header. Usual names show that or, if it `stands_out`, the cells below it."""
    plan = _plan_baskets(header, body, settings, stands_out=stands_out)
    if not (plan and plan.header):
        return plan
    sample = Sample(header, body)
    vendor = VENDORS.get(plan.fields.vendor or "", Vendor())
    fields = with_customer(plan.fields, sample, settings, vendor)
    if not settings.customer_field and any(header[at] in fields.customer for at in plan.item_columns):
        fields = plan.fields
    unread = plan.unread
    if plan.shape == "line items":
        fields = with_money(fields, sample, settings, vendor)
        unread = unread if fields.quantity == plan.fields.quantity else unread._replace(numbers=())
    elif {settings.amount_field, settings.price_field} - {None, NONE}:
        fields = replace(fields, why_no_money="no money is read, since a row is a whole basket and not a line item")
    for role, (name, *_) in fields.all_roles().items():
        if name not in header:
            raise SettingsError(f"--{role}-field {quoted(name)} is not among the columns {quoted(list(header))}")
    item_columns = tuple(at for at in plan.item_columns if header[at] not in fields.customer)
    return replace(plan, fields=fields, unread=unread, item_columns=item_columns)


def _plan_baskets(header: Cells, body: list[Row], settings: InputSettings, *, stands_out: bool) -> Plan | None:
    if settings.input_format == "onehot":
        return _as_one_hot(header, body, settings) if stands_out else None
    sample = Sample(header, [row for row in body if len(row) > 1 or len(header) == 1])
    fields = choose_fields(sample, settings, names.ITEM + names.ITEM_LIST)
    if not set(fields.names) <= set(header):
        return None
    if fields.item and fields.basket and _runs_on(header, body):
        return Plan("baskets", Fields(basket=("1",)))
    may_list = fields.item and (stands_out or fields.basket) and settings.item_separator != NONE
    if may_list and (listed := _as_lists(fields, sample)):
        return replace(listed, unread=unread_columns(sample, fields, settings, of_lines=False))
    if fields.item and fields.basket:
        return _as_line_items(fields, sample, settings)
    if settings.input_format == "long" or settings.item_field or not stands_out:
        return None
    return _as_numbered_items(header, body, fields) or _as_one_hot(header, body, settings)


def _as_line_items(fields: Fields, sample: Sample, settings: InputSettings) -> Plan:
    _refuse_numbers_of_lines(fields, sample, settings)
    fields = with_order_conditions(fields, sample)
    places = Counter(cell for name in (*fields.till, fields.segment) for cell in sample[name])
    return Plan(
        "line items",
        fields,
        header=tuple(sample.header),
        order_columns=order_columns(fields, sample),
        places=tuple(place for place, _ in places.most_common()),
        unread=unread_columns(sample, fields, settings, of_lines=True),
    )


def _refuse_numbers_of_lines(fields: Fields, sample: Sample, settings: InputSettings) -> None:
    """Raise `SettingsError` if what has the name of the item or of the receipt only numbers the lines."""
    others = [name for name in sample.header if name not in fields.names]
    if fields.vendor or not (others and fields.item):
        return
    if not (settings.item_field or fields.name) and sample.numbers_the_lines(fields.item, fields.basket):
        raise SettingsError(
            f"{quoted(fields.item)} counts 1, 2, 3, so it may number the lines. "
            f"Name the column of items with --item-field; there are {quoted(list(sample.header))}"
        )
    if settings.basket_field or len(set(sample.keys(fields.till + fields.basket))) < len(sample.rows):
        return
    # A customer may well come back for a second receipt.
    customer = with_customer(fields, sample, settings, Vendor()).customer
    receipts = [name for name in others if name not in customer and sample.comes_in_runs(name, fields.time)]
    is_any_id = names.meaning(fields.basket[0]) == "id" and len(sample.rows) >= ENOUGH_ROWS
    if receipts or is_any_id:
        raise SettingsError(
            f"no two lines share their {quoted(fields.basket[0])}, so it may number the lines. Name the receipt's "
            f"column among {quoted(list(sample.header))}, as in --basket-field {shlex.quote((receipts + others)[0])}"
        )


def _of_whole_baskets(shape: Shape, fields: Fields, header: Cells, positions: list[int]) -> Plan:
    fields = replace(fields, name=None, category=None, quantity=None)
    return Plan(shape, fields, header=tuple(header), item_columns=tuple(positions))


def _runs_on(header: Cells, body: list[Row]) -> bool:
    """Return whether the header is like `TID,Items`, above rows that hold an id and then any number of items."""
    is_list = len(header) == 2 and names.is_a_list(header[1])
    return is_list and len({row[0] for row in body}) == len(body) and any(any(row[2:]) for row in body)


def _as_lists(fields: Fields, sample: Sample) -> Plan | None:
    """Return the plan if each row is a basket, with all its items in one cell."""
    if not fields.item_separator and fields.basket and sample.keys_recur(fields.till + fields.basket + fields.time):
        return None
    cells = list(filter(None, sample[fields.item]))
    others = [mark for mark in ("\n", " + ") if any(mark in cell for cell in cells)]
    others += [","] if any(map(BRACKETED.fullmatch, cells)) else []
    separator = fields.item_separator or choose_delimiter(cells) or next(iter(others), None)
    if not separator:
        return None
    lists = [split_bare_list(cell, separator) for cell in cells]
    printed = 2 * sum(cell.startswith(("['", '["', "[{")) for cell in cells) > len(cells)
    called_a_list = not fields.quantity and names.is_a_list(fields.item)
    if not (fields.item_separator or printed or called_a_list or (fields.basket and _parts_move(lists))):
        return None
    plan = _of_whole_baskets("lists of items", replace(fields, item_separator=separator), sample.header, [])
    vendor = VENDORS.get(fields.vendor or "")
    notes = ListNotes.learn(lists, vendor.note_mark, vendor.not_items) if vendor and vendor.note_mark else None
    counts_follow = all(COUNT_AFTER.fullmatch(part) for parts in lists for part in parts)
    return replace(plan, counts_follow=counts_follow, notes=notes)


def _parts_move(lists: list[list[str]]) -> bool:
    """Return whether the parts are counted, or change places. In names such as `tea, green`, each keeps its place."""
    places = defaultdict(set)
    for parts in lists:
        if len(parts) > 1 and all(COUNT_BEFORE.match(part) or COUNT_AFTER.fullmatch(part) for part in parts):
            return True
        for at, part in enumerate(parts):
            places[part].add(at > 0)
    moved = sum(len(each) > 1 for each in places.values())
    return 10 * moved > sum(True in each for each in places.values()) > 0


def _as_numbered_items(header: Cells, body: list[Row], fields: Fields) -> Plan | None:
    """Return the plan for `id,item 1,item 2`. If such names turn up below as well, they are items."""
    positions = [at for at, name in enumerate(header) if _NUMBERED_ITEM.fullmatch(simplify(name))]
    if len(positions) < 2 or not body or any(len(row) > len(header) for row in body):
        return None
    if any(_NUMBERED_ITEM.fullmatch(simplify(cell)) for row in body for cell in row):
        return None
    return _of_whole_baskets("one item a cell", replace(fields, item=None), header, positions)


def _as_one_hot(header: Cells, body: list[Row], settings: InputSettings) -> Plan | None:
    """Return the plan if each column, but for an id, a time and the like, holds the flags of one item."""
    told = settings.input_format == "onehot"
    if any(len(row) > len(header) and any(row[len(header) :]) for row in body[:1]):
        return None
    cells = [[row[at].lower() if at < len(row) else "" for row in body] for at in range(len(header))]
    # A column of flags is an item even if it is called "date".
    labels = [name for name, column in zip(header, cells, strict=True) if not BITS.issuperset(column)]
    fields = replace(choose_fields(Sample(labels if body else header), settings, items=()), quantity=None)
    if not fields.basket and header[0] in labels and header[0] not in fields.names and _is_an_id(cells[0]):
        fields = replace(fields, basket=(header[0],))
    if not set(fields.names) <= set(header):
        return None
    taken = {*fields.names, *(name for name in header[-1:] if name.lower() in TOTALS)}  # as a pivot table ends
    positions = [at for at, name in enumerate(header) if name not in taken and simplify(name) not in _ROW_NUMBERS]
    if told and body:  # a column of remarks is no item
        positions = [at for at in positions if any(is_flag(cell) for cell in cells[at] if cell)] or positions
    items = [header[at] for at in positions]
    if len(items) < 2 or not (told or holds_flags(items, [cells[at] for at in positions])):
        return None
    return _of_whole_baskets("one-hot table", fields, header, positions)


def _is_an_id(column: list[str]) -> bool:
    """Return whether the cells all differ and have digits. A few small numbers could be quantities."""
    if len(set(column)) < len(column) or not all(map(DIGIT.search, column)):
        return False
    return len(column) >= 5 or not all(NUMBER.fullmatch(cell) and len(cell) < 3 for cell in column)
