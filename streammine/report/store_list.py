"""The report's Stores section: each store's baskets, and how `compare` finds it to differ from the others."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from streammine.report.axis import TimeAxis
from streammine.report.sales import ChainSales
from streammine.shoppers import Comparer, ItemDifference


class StoreSales(Struct):
    """One store."""

    name: str
    baskets: int
    items: int
    counts: list[int]
    """Its baskets in each slide."""
    differences: Sequence[ItemDifference]
    """All of them, the largest first."""


def describe_stores(sales: ChainSales, axis: TimeAxis, min_customers: int) -> tuple[list[StoreSales], str | None]:
    """The stores, the busiest first, or none if there is only one. And the note on their comparisons."""
    size = len(sales.store_names)
    lines = np.bincount(sales.stores, sales.orders.sold.lengths, size).astype(int).tolist()
    named = {store: name for store, name in enumerate(sales.store_names) if name is not None and lines[store]}
    if len(named) < 2:
        return [], None
    comparer = Comparer(sales.orders, min_customers)
    starts = sales.stores.searchsorted(np.arange(size + 1))
    counts = axis.count_each(sales.basket_times, sales.stores[sales.is_basket], size).tolist()

    described = []
    for store, name in named.items():
        found = comparer.compare(np.arange(starts[store], starts[store + 1]))
        described.append(StoreSales(name, found.focus.baskets, lines[store], counts[store], found.differences))
    return sorted(described, key=lambda store: (-store.baskets, store.name)), comparer.note
