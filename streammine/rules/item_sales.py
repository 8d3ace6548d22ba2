"""What each item has sold."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Ids
from streammine.rules.baskets import BasketSet
from streammine.rules.customers import count_customers, sets_of


class ItemSales(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item, the baskets that hold it and, where the input has them, its net amount and its customers."""

    item: str
    count: int
    amount: float | None = None
    customers: int | None = None
    segment: str | None = None
    name: str | None = None


def list_item_sales(
    baskets: BasketSet, limit: int | None = None, among: Iterable[str] | None = None
) -> list[ItemSales]:
    """The largest amount first, or else the largest count. An item that was only returned has a count of 0."""
    totals = baskets.totals()
    amounts = baskets.amounts()
    sizes = totals if amounts is None else amounts
    names = baskets.item_names
    listed = np.flatnonzero((totals > 0) | (sizes != 0))
    if among is not None:
        listed = np.intersect1d(listed, baskets.ids_of(among))
    items = sorted(listed.tolist(), key=lambda item: (-sizes.item(item), -totals.item(item), names[item]))[:limit]
    customers = _known_customers(np.array(items, np.uint32), baskets)
    return [
        ItemSales(
            item=names[item],
            count=totals.item(item),
            amount=None if amounts is None else amounts.item(item) / 100,
            customers=its_customers,
            segment=baskets.segment,
            name=baskets.display_names.get(names[item]),
        )
        for item, its_customers in zip(items, customers, strict=True)
    ]


def _known_customers(items: Ids, baskets: BasketSet) -> Sequence[int | None]:
    """How many customers have bought each item, without the guests, of whom each basket would be one more."""
    counts = count_customers(sets_of(items), baskets)
    digests = baskets.receipts.customers()
    if counts is None or digests is None:
        return [None] * len(items)
    of_guests = np.bincount(baskets.in_memory().where(digests == 0).items, minlength=len(baskets.item_names))
    return list(map(int, counts.customers - of_guests[items]))
