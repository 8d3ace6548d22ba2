"""The sales of a standing signal's items, kept up tick by tick, so that its count is exact without an evaluation."""

import math
from collections.abc import Hashable, Sequence
from functools import reduce

import numpy as np

from streammine.mining.arrays import Records, Rows
from streammine.mining.itemsets import Itemsets
from streammine.mining.vocabulary import Vocabulary
from streammine.signals.money import MoneyTrail
from streammine.signals.source import WindowSource

_SALE = np.dtype([("stamp", "f8"), ("position", "f8")])
"""A basket's stamp in its store's window, and where it lies on the scale of the signal's `since`."""
_NO_SALES = np.zeros(0, _SALE)


class Trail:
    """Each basket that holds some items, from a position on, by store. It outlasts the windows."""

    def __init__(self, items: tuple[str, ...], since: float, *, is_pooled: bool, has_money: bool) -> None:
        """The pooled window's positions are times, even where each store has a count window."""
        self.items = items
        self.since = since
        self.is_pooled = is_pooled
        self.is_complete = False
        """For a pooled one: whether it has been through all the stores once."""
        self.count = 0
        self.by_store: dict[Hashable, Records] = {}
        self.money = MoneyTrail() if has_money else None

    def first(self) -> float:
        """The position of the first sale."""
        return min(float(sales["position"].min(initial=math.inf)) for sales in self.by_store.values())

    def count_before(self, position: float) -> int:
        return sum(int(np.count_nonzero(sales["position"] < position)) for sales in self.by_store.values())

    def take_before(self, position: float) -> int:
        """Start at this later position, and return how many sales came before it."""
        earlier_count = self.count
        self.since = position
        if self.count:
            self.by_store = {store: sales[sales["position"] >= position] for store, sales in self.by_store.items()}
            self.count = sum(map(len, self.by_store.values()))
        return earlier_count - self.count

    def replace_from(self, store: Hashable, stamp: float, sales: Records) -> None:
        """Take these as the store's sales from this stamp on."""
        known = self.by_store.setdefault(store, _NO_SALES)
        if len(known) or len(sales):
            kept = known[known["stamp"] < stamp]
            self.by_store[store] = np.concatenate([kept, sales[sales["position"] >= self.since]], dtype=_SALE)
            self.count += len(self.by_store[store]) - len(known)


def extend(trails: Sequence[Trail], store: Hashable, source: WindowSource, changed_from: float) -> None:
    """Bring the trails up to date with one store's window, which has changed from this stamp on."""
    since = changed_from
    for trail in trails:
        if store not in trail.by_store:
            since = min(since, -math.inf if trail.is_pooled and not source.is_by_time else trail.since)
    if since == math.inf:
        return
    since = max(since, source.start)
    (part,) = source.read(since)
    holders = rows_by_name(part.baskets, {item for trail in trails for item in trail.items}, source.vocabulary)
    for trail in trails:
        rows = reduce(np.intersect1d, (holders[item] for item in trail.items))
        sales = np.empty(len(rows), _SALE)
        sales["stamp"] = part.stamps[rows]
        sales["position"] = (part.times if trail.is_pooled and not source.is_by_time else part.stamps)[rows]
        trail.replace_from(store, since, sales)
    priced = [trail for trail in trails if trail.money]
    if priced:
        found = source.read_money([trail.items for trail in priced], since)
        for at, trail in enumerate(priced):
            position = "time" if trail.is_pooled and not source.is_by_time else "stamp"
            if trail.money and found:
                trail.money.replace_from(store, since, found[at], position, trail.since)
            else:
                trail.money = None


def rows_by_name(baskets: Itemsets, items: set[str], vocabulary: Vocabulary) -> dict[str, Rows]:
    """The rows of the baskets that hold each of a few items."""
    names = list(items)
    ids = vocabulary.ids_of(names)
    is_wanted = np.zeros(len(vocabulary.names), np.bool_)
    is_wanted[ids] = True
    places = np.flatnonzero(is_wanted[baskets.items])
    places = places[np.argsort(baskets.items[places], kind="stable")]
    rows = baskets.starts.searchsorted(places, "right") - 1
    found = baskets.items[places]
    bounds = zip(found.searchsorted(ids).tolist(), found.searchsorted(ids, "right").tolist(), strict=True)
    return {name: rows[first:stop] for name, (first, stop) in zip(names, bounds, strict=True)}
