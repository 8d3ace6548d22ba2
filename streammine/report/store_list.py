"""The report's Stores section: each store's baskets, and how `compare` finds it to differ from the others."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from streammine.mining.itemsets import starts_of
from streammine.report.axis import TimeAxis
from streammine.shoppers import Comparer, ItemDifference, Purchases

_EACH_WAY = 20


class StoreSales(Struct):
    """One store."""

    name: str
    baskets: int
    items: int
    counts: list[int]
    """Its baskets in each slide."""
    more: list[tuple[int, float | None]]
    """A product's row, and its sales over those expected, or None if it sells only here. Largest first."""
    less: list[tuple[int, float | None]]


def describe_stores(
    stores: Mapping[str | None, Purchases], axis: TimeAxis, product_rows: Mapping[str, int], min_customers: int
) -> tuple[list[StoreSales], str | None]:
    """The stores, the busiest first, or none if there is only one. And the note on their comparisons."""
    stores = {name: orders for name, orders in stores.items() if len(orders.sold.items)}
    if len(stores.keys() - {None}) < 2:
        return [], None
    comparer = Comparer(Purchases.pooled(list(stores.values())), min_customers)
    starts = starts_of(np.array([len(orders) for orders in stores.values()]))

    def shown(differences: Sequence[ItemDifference]) -> list[tuple[int, float | None]]:
        return [(product_rows[each.item], each.ratio and round(each.ratio, 2)) for each in differences[:_EACH_WAY]]

    described = []
    for number, (name, orders) in enumerate(stores.items()):
        if name is not None:
            comparison = comparer.compare(np.arange(starts[number], starts[number + 1]))
            more = shown([each for each in comparison.differences if each.excess > 0])
            less = shown([each for each in comparison.differences if each.excess < 0])
            counts = axis.count(orders.times[orders.sold.lengths > 0]).tolist()
            described.append(StoreSales(name, comparison.focus.baskets, len(orders.sold.items), counts, more, less))
    return sorted(described, key=lambda store: (-store.baskets, store.name)), comparer.note
