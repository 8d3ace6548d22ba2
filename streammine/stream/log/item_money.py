"""The money of a few items in a log, order by order."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from streammine.mining.arrays import Flags, Ids, Records, Rows
from streammine.mining.jit import kernel
from streammine.stream.log.layout import HAS_OWN_TIME, LogArrays
from streammine.stream.log.netting import is_left
from streammine.stream.log.snapshot import LogSnapshot

ORDER_AMOUNT = np.dtype([("stamp", "f8"), ("time", "f8"), ("amount", "i8")])
"""An order's stamp, its own time or NaN, and the net amount in hundredths of the items that were asked for."""
NO_ORDERS = np.zeros(0, ORDER_AMOUNT)
_LINE = np.dtype([("row", "i8"), ("amount", "i8"), ("item", "u4"), ("is_sold", "?")], align=True)


def money_of(log: LogSnapshot, subjects: Sequence[Ids], start: float, end: float) -> list[Records]:
    """For each set of items, the orders with `start <= stamp < end` that have money for it.

    One item has its returns too. Several have only the baskets that hold them all.
    """
    is_wanted = np.zeros(max(int(items.max()) for items in subjects) + 1, np.bool_)
    is_wanted[np.concatenate(subjects)] = True
    lines = np.empty(1024, _LINE)
    while (size := _list_lines(log.arrays, log.size, log.item_of, is_wanted, start, end, lines)) > len(lines):
        lines = np.empty(size, _LINE)
    lines = lines[:size]
    lines = lines.take(np.argsort(lines["item"], kind="stable"))
    present = set(lines["item"].tolist())
    return [_by_order(log, lines, items) if present.issuperset(items.tolist()) else NO_ORDERS for items in subjects]


def _by_order(log: LogSnapshot, lines: Records, items: Ids) -> Records:
    firsts = lines["item"].searchsorted(items).tolist()
    stops = lines["item"].searchsorted(items, "right").tolist()
    parts = [lines[first:stop] for first, stop in zip(firsts, stops, strict=True)]
    own = parts[0]
    if len(parts) > 1:
        together: Rows = reduce(np.intersect1d, (part["row"][part["is_sold"]] for part in parts))
        own = np.concatenate([part[np.isin(part["row"], together)] for part in parts])
        own = own.take(np.argsort(own["row"], kind="stable"))
    if not len(own):
        return NO_ORDERS
    starts = np.flatnonzero(np.diff(own["row"], prepend=-1))
    rows = log.rows.take(own["row"][starts])
    orders = np.empty(len(rows), ORDER_AMOUNT)
    orders["stamp"] = rows["stamp"]
    orders["time"] = np.where(rows["flags"] & HAS_OWN_TIME, rows["time"], np.nan)
    orders["amount"] = np.add.reduceat(own["amount"], starts)
    return orders


@kernel
def _list_lines(
    log: LogArrays, rows: int, item_of: Ids, is_wanted: Flags, start: float, end: float, found: Records
) -> int:
    """List the lines of the wanted items while there is room, and return how many there are."""
    size = 0
    for number in range(rows):
        row = log.rows[number]
        if row.replaced_by < rows or row.barred & ~row.passed or not start <= row.stamp < end:
            continue
        for line in range(row.start, log.rows[number + 1].start):
            item = item_of[log.codes[line]] if len(item_of) else log.codes[line]
            if item >= len(is_wanted) or not is_wanted[item]:
                continue
            if size < len(found):
                found[size].row = number
                found[size].amount = log.amounts[line]
                found[size].item = item
                found[size].is_sold = True
                if len(log.quantities):
                    found[size].is_sold = is_left(log.quantities[line].sold, log.quantities[line].voided)
            size += 1
    return size
