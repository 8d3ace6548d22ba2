"""The report's Stores section: each store's baskets, and how `compare` finds it to differ from the others."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from streammine.mining.itemsets import starts_of
from streammine.report.axis import TimeAxis
from streammine.shoppers import Comparer, ItemDifference, Purchases


class StoreSales(Struct):
    """One store."""

    name: str
    baskets: int
    items: int
    counts: list[int]
    """Its baskets in each slide."""
    differences: Sequence[ItemDifference]
    """All of them, the largest first."""


def describe_stores(
    stores: Mapping[str | None, Purchases], axis: TimeAxis, min_customers: int
) -> tuple[list[StoreSales], str | None]:
    """The stores, the busiest first, or none if there is only one. And the note on their comparisons."""
    stores = {name: orders for name, orders in stores.items() if len(orders.sold.items)}
    if len(stores.keys() - {None}) < 2:
        return [], None
    comparer = Comparer(Purchases.pooled(list(stores.values())), min_customers)
    starts = starts_of(np.array([len(orders) for orders in stores.values()]))

    described = []
    for number, (name, orders) in enumerate(stores.items()):
        if name is not None:
            comparison = comparer.compare(np.arange(starts[number], starts[number + 1]))
            counts = axis.count(orders.times[orders.sold.lengths > 0]).tolist()
            baskets = comparison.focus.baskets
            described.append(StoreSales(name, baskets, len(orders.sold.items), counts, comparison.differences))
    return sorted(described, key=lambda store: (-store.baskets, store.name)), comparer.note
