"""A report's orders: the `Purchases` of all stores, and which store each is from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streammine.baskets import Baskets, copy_rows, new_rows
from streammine.mining.arrays import Flags, Rows, Values
from streammine.mining.holders import holders_of
from streammine.mining.itemsets import Itemsets, starts_of
from streammine.model import ID_SEPARATOR
from streammine.rules import BasketSet
from streammine.rules.baskets import KnownReceipts
from streammine.shoppers import Purchases


@dataclass(frozen=True, eq=False)
class ChainSales:
    """Order `row` is from `store_names[stores[row]]`. The orders of a store stand together."""

    orders: Purchases
    stores: Rows
    store_names: Sequence[str | None]

    @classmethod
    def of(cls, by_store: Mapping[str | None, Purchases]) -> "ChainSales":
        parts = list(by_store.values())
        stores = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return cls(Purchases.pooled(parts), stores, list(by_store))

    @cached_property
    def is_basket(self) -> Flags:
        """Whether each order sells something. A return does not."""
        return self.orders.sold.lengths > 0

    @cached_property
    def basket_times(self) -> Values:
        return self.orders.times[self.is_basket]

    def between(self, start: float, end: float) -> "ChainSales":
        is_within = self.orders.between(start, end)
        return ChainSales(self.orders.where(is_within), self.stores[is_within], self.store_names)

    def times_holding(self, itemsets: Iterable[Sequence[str]], store: str | None = None) -> Values:
        """The times of the baskets that hold all the items of any of these sets, in one store or in any."""
        rows = np.unique(np.concatenate(list(map(self._holding, itemsets))))
        if store is not None:
            rows = rows[self.stores[rows] == self.store_names.index(store)]
        return self.orders.times.take(rows)

    def basket_set(self, display_names: Mapping[str, str]) -> BasketSet:
        """The baskets, with the money of all orders, to find bundles and companions in."""
        orders = self.orders
        baskets = _itemsets(orders.sold.lengths[self.is_basket], orders)
        takings = (orders.money.items, orders.money.values) if orders.has_money else None
        receipts = KnownReceipts(orders.customers[self.is_basket], takings)
        return BasketSet([baskets], baskets.size, orders.item_names, None, display_names, receipts)

    def as_baskets(self) -> Baskets:
        """The orders as a miner takes them: the lines that sell items, then lines of no quantity that hold money."""
        orders = self.orders
        sold = orders.sold
        money = orders.money
        rows = new_rows(sold.lengths + money.lengths)
        rows["time"] = orders.times
        rows["segment"] = self.stores
        rows["customer"] = orders.customers
        if not orders.has_money:
            return Baskets(rows, sold.items, orders.item_names, segments=self.store_names)
        lines = np.argsort(np.append(sold.orders, money.orders), kind="stable")
        items = np.append(sold.items, money.items)[lines]
        quantities = (lines < len(sold.items)).astype(float)
        amounts = np.append(np.zeros_like(sold.values), money.values)[lines]
        return Baskets(rows, items, orders.item_names, quantities, amounts, segments=self.store_names)

    def _holding(self, items: Sequence[str]) -> Rows:
        lists = self._holders.take(np.array([self._ids[item] for item in items]))
        rows, times_listed = np.unique(lists.items, return_counts=True)
        return rows.compress(times_listed == lists.size)

    @cached_property
    def _holders(self) -> Itemsets:
        """The rows that hold each item."""
        sold = self.orders.sold
        totals = np.bincount(sold.items, minlength=len(self.orders.item_names)).astype(np.int32)
        return holders_of(_itemsets(sold.lengths, self.orders), np.arange(len(totals), dtype=np.uint32), totals)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self.orders.item_names)}


def _itemsets(lengths: Rows, orders: Purchases) -> Itemsets:
    """The items sold, cut into sets of these lengths."""
    return Itemsets(starts_of(lengths), orders.sold.items, np.ones(len(lengths), np.int32))


def by_store(baskets: Baskets) -> Baskets:
    """The baskets with their stores for segments, where a till's first part names its store."""
    _, firsts, till_of_basket = np.unique(baskets.rows["till"], return_index=True, return_inverse=True)
    stores = [(basket.till or "").partition(ID_SEPARATOR)[0] or None for basket in baskets[firsts]]
    numbers = {store: number for number, store in enumerate(dict.fromkeys(stores))}
    rows = copy_rows(baskets.rows)
    rows["segment"] = np.take([numbers[store] for store in stores], till_of_basket)
    return replace(baskets, rows=rows, segments=list(numbers))
