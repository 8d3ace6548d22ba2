"""How many different customers stand behind a set of items.

One household that buys the same things each week makes them a significant pair. So a finding needs `--min-customers`,
wherever the input says who bought.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Flags, Ids, Records, Rows
from streammine.mining.holders import holders_of
from streammine.mining.itemsets import Itemsets, items_at
from streammine.mining.jit import inline, kernel
from streammine.rules.baskets import BasketSet

_ALL = 2**31 - 1
_VISITS = np.dtype([("last_set", "u4"), ("baskets", "i4")])


class CustomerCounts(NamedTuple):
    """For each set: the customers with a basket that holds it, and the most such baskets that any one has."""

    customers: Counts
    of_keenest: Counts


class _CustomerScratch(NamedTuple):
    rarest: Rows
    commonest: Rows
    """These two are items, by set."""
    order: Rows
    """The sets by their commonest item, whose baskets are thus marked once for all of them."""
    marks: Rows
    """By basket: the last commonest item that it was found to hold."""
    visits: Records
    """By customer: the last set that they were found to buy, plus one, and in how many baskets."""


def count_customers(sets: Itemsets, baskets: BasketSet, most: int = _ALL) -> CustomerCounts | None:
    """The counts of each set, which stop at `most` customers. None if no customers are known."""
    customers = baskets.customers
    if customers is None:
        return None
    counts = CustomerCounts(np.zeros(sets.size, np.int32), np.zeros(sets.size, np.int32))
    if sets.size:
        items, inverse = np.unique(sets.items, return_inverse=True)
        holders = holders_of(baskets.in_memory(), items, baskets.totals())
        sets = sets._replace(items=inverse.astype(np.uint32))
        _count(sets, holders, customers, most, _scratch_for(sets, holders.counts, len(customers)), counts)
    return counts


def listed_customers(sets: Itemsets, baskets: BasketSet) -> Sequence[int | None]:
    """The same for records, in which an unknown number is None."""
    counts = count_customers(sets, baskets)
    return [None] * sets.size if counts is None else list(map(int, counts.customers))


def have_customers(sets: Itemsets, baskets: BasketSet, least: int) -> Flags:
    """Which sets have so many customers. All do if none are known."""
    counts = count_customers(sets, baskets, least) if least > 1 else None
    return np.ones(sets.size, np.bool_) if counts is None else counts.customers >= least


def sets_of(*columns: Ids) -> Itemsets:
    """A set for each row of these columns of items."""
    size = len(columns[0])
    items = np.stack(columns, axis=1).astype(np.uint32).ravel()
    return Itemsets(np.arange(size + 1) * len(columns), items, np.ones(size, np.int32))


def _scratch_for(sets: Itemsets, totals: Counts, baskets: int) -> _CustomerScratch:
    by_total = sets.items[np.lexsort((totals[sets.items], np.repeat(np.arange(sets.size), sets.lengths)))]
    rarest = by_total[sets.starts[:-1]].astype(np.int64)
    commonest = by_total[sets.starts[1:] - 1].astype(np.int64)
    return _CustomerScratch(rarest, commonest, np.argsort(commonest), np.full(baskets, -1), np.zeros(baskets, _VISITS))


@kernel
def _count(
    sets: Itemsets, holders: Itemsets, customers: Ids, most: int, scratch: _CustomerScratch, counts: CustomerCounts
) -> None:
    """Walk the baskets of each set's rarest item. The sets' items are rows of `holders`."""
    marked = -1
    for number in scratch.order:
        items = items_at(sets, number)
        rarest = scratch.rarest[number]
        commonest = scratch.commonest[number]
        if commonest != marked:
            marked = commonest
            for row in items_at(holders, commonest):
                scratch.marks[row] = commonest
        for row in items_at(holders, rarest):
            holds_all = scratch.marks[row] == commonest
            for item in items:
                if holds_all and item != rarest and item != commonest:
                    holds_all = _is_among(items_at(holders, item), row)
            if not holds_all:
                continue
            own = scratch.visits[customers[row]]
            if own.last_set != number + 1:
                own.last_set = number + 1
                own.baskets = 0
                counts.customers[number] += 1
            own.baskets += 1
            counts.of_keenest[number] = max(counts.of_keenest[number], own.baskets)
            if counts.customers[number] == most:
                break


@inline
def _is_among(rising: Ids, value: int) -> bool:
    low = 0
    high = len(rising)
    while low < high:
        middle = (low + high) >> 1
        if rising[middle] < value:
            low = middle + 1
        else:
            high = middle
    return bool(low < len(rising) and rising[low] == value)
