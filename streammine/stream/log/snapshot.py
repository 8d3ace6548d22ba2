"""Reads a log as it stood at one moment. Any thread may do so, however the log changes meanwhile."""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streammine.baskets.columns import spans
from streammine.mining.arrays import Ids, Records, Rows, Values, signed
from streammine.mining.itemsets import Itemsets
from streammine.mining.jit import inline, kernel
from streammine.stream.log.layout import HAS_OWN_TIME, IS_SALE, LogArrays
from streammine.stream.log.netting import is_left


class Contents(NamedTuple):
    """Some baskets as item ids, with the stamp of each and its own time or NaN."""

    baskets: Itemsets
    stamps: Values
    times: Values


class Takings(NamedTuple):
    """The lines that have money, each with its row in the log, its item, and its net amount in hundredths."""

    rows: Rows
    items: Ids
    amounts: Rows


class LogSnapshot(Struct, frozen=True):
    """The first `size` rows of a log."""

    arrays: LogArrays
    size: int
    item_of: Ids
    has_one_currency: bool = True

    @property
    def has_money(self) -> bool:
        """Whether some basket has had amounts, and they can be added up."""
        return self.has_one_currency and len(self.arrays.amounts) > 0

    @property
    def rows(self) -> Records:
        return self.arrays.rows[: self.size]

    def sales_between(self, start: float = -math.inf, end: float = math.inf) -> Rows:
        """The rows of the baskets that count, with `start <= stamp < end`."""
        found = np.empty(self.size, np.int64)
        return found[: _list_sales(self.rows, float(start), float(end), found)]

    def first_sale_from(self, start: float) -> float:
        """The earliest stamp from this one on of a basket that counts, or infinity."""
        return _first_sale(self.rows, float(start))

    def tills_between(self, start: float, end: float) -> list[int]:
        """The till of each basket of `sales_between`, or 0 if it names none."""
        tills = np.empty(self.size, np.uint16)
        found: list[int] = tills[: _list_tills(self.rows, float(start), float(end), tills)].tolist()
        return found

    def baskets(self, rows: Rows) -> Itemsets:
        """The items that these rows sell."""
        room = _count_lines(self.arrays.rows, rows)
        sets = Itemsets(np.zeros(len(rows) + 1, np.int64), np.empty(room, np.uint32), np.ones(len(rows), np.int32))
        if len(self.item_of) or len(self.arrays.quantities):
            _read_items(self.arrays, rows, self.item_of, np.zeros(len(self.item_of), np.int64), sets)
        else:
            _copy_codes(self.arrays, rows, sets)
        return sets.first(len(rows))

    def contents(self, rows: Rows) -> Contents:
        contents = Contents(self.baskets(rows), np.empty(len(rows)), np.empty(len(rows)))
        _read_times(self.arrays.rows, rows, contents.stamps, contents.times)
        return contents

    def customers(self, rows: Rows) -> Rows | None:
        """The keyed digest of each row's customer, or 0 for a guest. None if no basket has named one."""
        return self.arrays.customers.take(rows) if len(self.arrays.customers) else None

    def takings_between(self, start: float = -math.inf, end: float = math.inf) -> Takings | None:
        """The money of the orders with `start <= stamp < end`, returns included. None unless it `has_money`."""
        if not self.has_money:
            return None
        rows = self.rows
        holds = (rows["replaced_by"] >= self.size) & ((rows["barred"] & ~rows["passed"]) == 0)
        chosen = np.flatnonzero(holds & (start <= rows["stamp"]) & (rows["stamp"] < end))
        starts = rows["start"][chosen].astype(np.int64)
        lengths = self.arrays.rows["start"][chosen + 1] - starts
        lines = spans(starts, lengths)
        codes = self.arrays.codes.take(lines)
        items = self.item_of.take(codes) if len(self.item_of) else codes
        return Takings(np.repeat(chosen, lengths), items, self.arrays.amounts.take(lines))


@inline
def is_sale_between(row: Any, size: int, start: float, end: float) -> int:
    """1 if the row counts as a basket in a log of this size, with `start <= stamp < end`, and else 0."""
    return int((row.replaced_by >= size) & (row.flags & IS_SALE) & (start <= row.stamp) & (row.stamp < end))


@inline
def is_sold(quantities: Records, line: int) -> bool:
    """Whether any of a line's item is left after voids."""
    return not len(quantities) or is_left(quantities[line].sold, quantities[line].voided)


@kernel
def _list_sales(rows: Records, start: float, end: float, found: Rows) -> int:
    size = 0
    for number in range(len(rows)):
        found[size] = number
        size += is_sale_between(rows[number], len(rows), start, end)
    return size


@kernel
def _list_tills(rows: Records, start: float, end: float, tills: np.ndarray) -> int:
    size = 0
    for row in rows:
        tills[size] = row.till
        size += is_sale_between(row, len(rows), start, end)
    return size


@kernel
def _first_sale(rows: Records, start: float) -> float:
    first = math.inf
    for row in rows:
        if is_sale_between(row, len(rows), start, first):
            first = row.stamp
    return first


@kernel
def _count_lines(rows: Records, chosen: Rows) -> int:
    lines = 0
    for number in chosen:
        lines += signed(rows[number + 1].start) - signed(rows[number].start)
    return lines


@kernel
def _read_times(rows: Records, chosen: Rows, stamps: Values, times: Values) -> None:
    for at, number in enumerate(chosen):
        row = rows[number]
        stamps[at] = row.stamp
        times[at] = row.time if row.flags & HAS_OWN_TIME else np.nan


@kernel
def _copy_codes(log: LogArrays, rows: Rows, sets: Itemsets) -> None:
    """Where every line is an item, the lines of neighbouring rows are copied at once."""
    first = 0
    for at, number in enumerate(rows):
        start = signed(log.rows[rows[first]].start)
        codes = log.codes[start : signed(log.rows[number + 1].start)]
        sets.starts[at + 1] = sets.starts[first] + len(codes)
        if at + 1 == len(rows) or rows[at + 1] != number + 1:
            items = sets.items[sets.starts[first] :]
            for line in range(len(codes)):
                items[line] = codes[line]
            first = at + 1


@kernel
def _read_items(log: LogArrays, rows: Rows, item_of: Ids, last_seen_in: Rows, sets: Itemsets) -> None:
    size = np.uint64(0)  # An unsigned index is not checked for wrapping round.
    for at in range(1, len(rows) + 1):
        for line in range(np.uint64(log.rows[rows[at - 1]].start), np.uint64(log.rows[rows[at - 1] + 1].start)):
            if not is_sold(log.quantities, line):
                continue
            item = log.codes[line]
            if len(item_of):
                item = item_of[item]
                if last_seen_in[item] == at:
                    continue
                last_seen_in[item] = at
            sets.items[size] = item
            size += np.uint64(1)
        sets.starts[at] = size
