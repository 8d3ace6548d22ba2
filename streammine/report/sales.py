"""The baskets of an input in arrays, each with its time and its store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streammine.baskets import Baskets, new_rows
from streammine.batch.in_memory import WholeInput
from streammine.mining.arrays import Flags, Rows, Values
from streammine.mining.holders import holders_of
from streammine.mining.itemsets import Itemsets, concatenate
from streammine.model import ID_SEPARATOR


@dataclass(frozen=True, eq=False)
class DatedSales:
    """Basket `row` was sold at `times[row]`, which may be NaN, in `store_names[stores[row]]`."""

    baskets: Itemsets
    times: Values
    stores: Rows
    customers: Rows
    item_names: Sequence[str]
    store_names: Sequence[str | None]

    @classmethod
    def of(cls, whole: WholeInput) -> "DatedSales":
        """The baskets of an input whose segments are its stores."""
        snapshots = [log.snapshot() for log in whole.logs.values()]
        parts = [snapshot.contents(snapshot.sales_between()) for snapshot in snapshots]
        customers = [each.customers[each.sold.lengths > 0] for each in whole.purchases().values()]
        return cls(
            concatenate([part.baskets for part in parts]),
            np.concatenate([np.zeros(0), *(part.times for part in parts)]),
            np.repeat(np.arange(len(parts)), [part.baskets.size for part in parts]),
            np.concatenate([np.zeros(0, np.int64), *customers]),
            whole.codes.vocabulary.names,
            list(whole.logs),
        )

    def as_baskets(self) -> Baskets:
        """The same sales as a miner takes them."""
        rows = new_rows(self.baskets.lengths)
        rows["time"] = self.times
        rows["segment"] = self.stores
        rows["customer"] = self.customers
        return Baskets(rows, self.baskets.items, self.item_names, segments=self.store_names)

    def where(self, wanted: Flags) -> "DatedSales":
        columns = {name: getattr(self, name)[wanted] for name in ("times", "stores", "customers")}
        return replace(self, baskets=self.baskets.where(wanted), **columns)

    def holding(self, items: Iterable[str], store: str | None = None) -> Rows:
        """The rows of the baskets that hold all of these items, in one store or in any."""
        lists = self._holders.take(np.array([self._ids[item] for item in items]))
        rows, times_listed = np.unique(lists.items, return_counts=True)
        is_wanted = times_listed == lists.size
        if store is not None:
            is_wanted &= self.stores[rows] == self.store_names.index(store)
        return rows.compress(is_wanted)

    @cached_property
    def row_of_entry(self) -> Rows:
        """The basket of each of `baskets.items`."""
        return np.repeat(np.arange(self.baskets.size), self.baskets.lengths)

    @cached_property
    def _holders(self) -> Itemsets:
        """The rows that hold each item."""
        totals = np.bincount(self.baskets.items, minlength=len(self.item_names)).astype(np.int32)
        return holders_of(self.baskets, np.arange(len(totals), dtype=np.uint32), totals)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self.item_names)}


def is_within(times: Values, start: float, end: float) -> Flags:
    """Which times are not outside the period. An input may lack times only if it is taken whole."""
    return ~((times < start) | (times >= end))


def by_store(baskets: Baskets) -> Baskets:
    """The baskets with their stores for segments, where a till's first part names its store."""
    _, firsts, till_of_basket = np.unique(baskets.rows["till"], return_index=True, return_inverse=True)
    stores = [(basket.till or "").partition(ID_SEPARATOR)[0] or None for basket in baskets[firsts]]
    numbers = {store: number for number, store in enumerate(dict.fromkeys(stores))}
    rows = baskets.rows.copy()
    rows["segment"] = np.take([numbers[store] for store in stores], till_of_basket)
    return replace(baskets, rows=rows, segments=list(numbers))
