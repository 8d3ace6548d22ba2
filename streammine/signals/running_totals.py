"""The sales and the money of a standing signal, kept up tick by tick, so that they are exact without an evaluation.

At each tick a store's orders are replaced from the earliest stamp that has changed, which takes in late, amended and
cancelled baskets alike. Those that leave the window can no longer change, and are taken out as a sum:

>>> total = RunningTotal()
>>> total.replace_from("north", 0, orders_of(np.array([1.0, 2.0, 3.0]), amounts=np.array([100, 250, 70])))
>>> total.replace_from("north", 3, orders_of(np.array([4.0]), amounts=np.array([30])))
>>> total.take_before(2), total.count, total.revenue
((1, Revenue(amount=100, largest=100)), 2, Revenue(amount=280, largest=250))
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce

import numpy as np

from streammine.mining.arrays import Records, Rows, Values
from streammine.mining.itemsets import Itemsets
from streammine.mining.vocabulary import Vocabulary
from streammine.signals.money import Revenue
from streammine.signals.source import WindowSource

_ORDER = np.dtype([("stamp", "f8"), ("position", "f8"), ("amount", "i8")])
"""An order's stamp in its store's window, and where it lies on the scale of the signal's `since`."""
_NO_ORDERS = np.zeros(0, _ORDER)


def orders_of(stamps: Values, positions: Values | None = None, amounts: Rows | int = 0) -> Records:
    """Orders for a `RunningTotal`. By default their positions are their stamps."""
    if not len(stamps):
        return _NO_ORDERS
    orders = np.empty(len(stamps), _ORDER)
    orders["stamp"] = stamps
    orders["position"] = stamps if positions is None else positions
    orders["amount"] = amounts
    return orders


class RunningTotal:
    """Some orders by store, with their number and their money. It outlasts the windows."""

    def __init__(self) -> None:
        self.count = 0
        self.revenue = Revenue()
        self.by_store: dict[Hashable, Records] = {}

    def first(self) -> float:
        """The position of the first order."""
        return float(self._all()["position"].min(initial=math.inf))

    def before(self, position: float) -> tuple[int, Revenue]:
        """The number and the money of the orders before this position."""
        if position == math.inf:
            return self.count, self.revenue
        orders = self._all()
        amounts = orders["amount"][orders["position"] < position]
        return len(amounts), Revenue.of(amounts)

    def take_before(self, position: float) -> tuple[int, Revenue]:
        """Return the same, and forget those orders."""
        count, revenue = self.before(position)
        if count:
            self.by_store = {store: orders[orders["position"] >= position] for store, orders in self.by_store.items()}
            self.count -= count
            self.revenue = Revenue.of(self._all()["amount"])
        return count, revenue

    def replace_from(self, store: Hashable, stamp: float, orders: Records) -> None:
        """Take these as the store's orders from this stamp on."""
        known = self.by_store.setdefault(store, _NO_ORDERS)
        if not (len(known) or len(orders)):
            return
        is_kept = known["stamp"] < stamp
        self.by_store[store] = np.concatenate([known.compress(is_kept), orders], dtype=_ORDER)
        self.count += len(self.by_store[store]) - len(known)
        gone = Revenue.of(known["amount"][~is_kept])
        added = Revenue.of(orders["amount"])
        if added.largest < gone.largest == self.revenue.largest:
            self.revenue = Revenue.of(self._all()["amount"])
        else:
            self.revenue += Revenue(added.amount - gone.amount, added.largest)

    def _all(self) -> Records:
        return np.concatenate([_NO_ORDERS, *self.by_store.values()], dtype=_ORDER)


class SignalTotals:
    """The running totals of an item or a pair from a position on."""

    def __init__(self, items: tuple[str, ...], since: float, *, is_pooled: bool, has_money: bool) -> None:
        """The pooled window's positions are times, even where each store has a count window."""
        self.items = items
        self.since = since
        self.is_pooled = is_pooled
        self.is_complete = False
        """For a pooled one: whether it has been through all the stores once."""
        self.baskets = RunningTotal()
        self.money = RunningTotal() if has_money else None
        """Its orders include returns, which are no baskets."""
        self.substitutes: dict[str, SignalTotals] = {}
        """For a stop, those of the items that are bought instead."""

    @property
    def has_orders(self) -> bool:
        return bool(self.baskets.count or (self.money and self.money.count))

    def with_substitutes(self) -> Iterator["SignalTotals"]:
        yield self
        yield from self.substitutes.values()

    def take_before(self, position: float) -> tuple[int, Revenue] | None:
        """Start at this later position, and return the baskets and money before it. None if there is nothing to do."""
        if self.since >= position or not self.has_orders:
            return None
        self.since = position
        count, _ = self.baskets.take_before(position)
        _, revenue = self.money.take_before(position) if self.money else (0, Revenue())
        return count, revenue

    def orders(self, stamps: Values, times: Values, amounts: Rows | int, source: WindowSource) -> Records:
        """Those of a store's orders that lie from `since` on."""
        orders = orders_of(stamps, times if self.is_pooled and not source.is_by_time else None, amounts)
        return orders.compress(orders["position"] >= self.since)


def extend(totals: Sequence[SignalTotals], store: Hashable, source: WindowSource, changed_from: float) -> None:
    """Bring the totals up to date with one store's window, which has changed from this stamp on."""
    since = changed_from
    for each in totals:
        if store not in each.baskets.by_store:
            since = min(since, -math.inf if each.is_pooled and not source.is_by_time else each.since)
    if since == math.inf:
        return
    since = max(since, source.start)
    (new,) = source.read(since)
    holders = _rows_by_name(new.baskets, {item for each in totals for item in each.items}, source.vocabulary)
    for each in totals:
        rows = reduce(np.intersect1d, (holders[item] for item in each.items))
        each.baskets.replace_from(store, since, each.orders(new.stamps[rows], new.times[rows], 0, source))
    priced = [each for each in totals if each.money]
    found = source.read_money([each.items for each in priced], since) if priced else None
    for at, each in enumerate(priced):
        if each.money and found:
            orders = each.orders(found[at]["stamp"], found[at]["time"], found[at]["amount"], source)
            each.money.replace_from(store, since, orders)
        else:
            each.money = None


def _rows_by_name(baskets: Itemsets, items: set[str], vocabulary: Vocabulary) -> dict[str, Rows]:
    """The rows of the baskets that hold each of a few items."""
    names = list(items)
    ids = vocabulary.ids_of(names)
    is_wanted = np.zeros(len(vocabulary.names), np.bool_)
    is_wanted[ids] = True
    lines = np.flatnonzero(is_wanted.take(baskets.items))
    lines = lines[np.argsort(baskets.items[lines], kind="stable")]
    rows = baskets.starts.searchsorted(lines, "right") - 1
    found = baskets.items[lines]
    bounds = zip(found.searchsorted(ids).tolist(), found.searchsorted(ids, "right").tolist(), strict=True)
    return {name: rows[first:stop] for name, (first, stop) in zip(names, bounds, strict=True)}
