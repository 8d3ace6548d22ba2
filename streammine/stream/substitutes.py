"""The substitutes of an item that has just stopped selling, and their sales since."""

from collections.abc import Sequence

import numpy as np

from streammine.errors import InputError
from streammine.model import SubstituteSales
from streammine.shoppers import Purchases, find_substitutes
from streammine.stream.pooling import Store
from streammine.stream.purchases import read_purchases

_MOST = 3


def substitute_sales(
    stores: Sequence[Store], item: str, since: float, end: float, *, by_time: bool = False
) -> tuple[SubstituteSales, ...]:
    """They are found in the sales before the stop. `by_time` says that its bounds are times, and not stamps."""
    categories = next((each.categories.known for _, each in stores if item in each.categories.known), None)
    if not categories or not any(len(segment.log.arrays.customers) for segment, _ in stores):
        return ()
    before = Purchases.pooled([_between(store, -np.inf, since, by_time) for store in stores])
    try:
        found = find_substitutes(before, categories, items=[item]).items
    except InputError:  # The customers or the categories came only later.
        return ()
    if not found:
        return ()
    after = Purchases.pooled([_between(store, since, end, by_time) for store in stores])
    earlier = before.baskets_by_name()
    later = after.baskets_by_name()
    scale = len(after.sold.items) / len(before.sold.items)
    on_sale = [each for each in found[0].substitutes if each.item in later or not each.replacement]
    return tuple(
        SubstituteSales(each.item, later.get(each.item, 0), round(earlier[each.item] * scale, 1), each.name)
        for each in on_sale[:_MOST]
    )


def _between(store: Store, start: float, end: float, by_time: bool) -> Purchases:
    segment, context = store
    bounds = segment.window.bounds
    stamps = (bounds.start, bounds.end) if by_time else (max(start, bounds.start), min(end, bounds.end))
    purchases = read_purchases(segment.log.snapshot(), context.vocabulary.names, context.display_names, *stamps)
    return purchases.where(purchases.between(start, end)) if by_time else purchases
