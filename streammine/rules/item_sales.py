"""What each item has sold."""

import numpy as np
from msgspec import Struct

from streammine.rules.baskets import BasketSet
from streammine.rules.customers import listed_customers, sets_of


class ItemSales(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item, the baskets that hold it and, where the input has them, its net amount and its customers."""

    item: str
    count: int
    amount: float | None = None
    customers: int | None = None
    segment: str | None = None
    name: str | None = None


def list_item_sales(baskets: BasketSet, limit: int | None = None) -> list[ItemSales]:
    """The largest amount first, or else the largest count. An item that was only returned has a count of 0."""
    totals = baskets.totals()
    amounts = baskets.amounts()
    sizes = totals if amounts is None else amounts
    names = baskets.item_names
    listed = np.flatnonzero((totals > 0) | (sizes != 0)).tolist()
    items = sorted(listed, key=lambda item: (-sizes.item(item), -totals.item(item), names[item]))[:limit]
    return [
        ItemSales(
            item=names[item],
            count=totals.item(item),
            amount=None if amounts is None else amounts.item(item) / 100,
            customers=customers,
            segment=baskets.segment,
            name=baskets.display_names.get(names[item]),
        )
        for item, customers in zip(items, listed_customers(sets_of(np.array(items, np.uint32)), baskets), strict=True)
    ]
