"""What a set of baskets has sold, in all and by category."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streammine.rules import BasketSet


class Turnover(NamedTuple):
    """What was sold, in all or of one category."""

    baskets: int = 0
    products: int = 0
    amount: float | None = None
    best_seller: int = 0
    """The baskets of the product that is in most."""


def totals_of(baskets: BasketSet, categories: Mapping[str, str]) -> dict[str | None, Turnover]:
    """The totals of each category that has sold, and under None those of all."""
    counts = baskets.totals()
    amounts = baskets.amounts()

    def turnover(holding: int, items: slice | list[int]) -> Turnover:
        amount = None if amounts is None else int(amounts[items].sum()) / 100
        return Turnover(holding, int(np.count_nonzero(counts[items])), amount, int(counts[items].max(initial=0)))

    found: dict[str | None, Turnover] = {None: turnover(baskets.size, slice(None))}
    if not categories:
        return found
    members: defaultdict[str, list[int]] = defaultdict(list)
    for item, name in enumerate(baskets.item_names[: len(counts)]):
        if name in categories:
            members[categories[name]].append(item)
    holding = _baskets_holding(list(members.values()), baskets, len(counts))
    for (category, items), count in zip(members.items(), holding, strict=True):
        found[category] = turnover(count, items)
    return found


def _baskets_holding(categories: Sequence[list[int]], baskets: BasketSet, item_ids: int) -> list[int]:
    """For each of these lists of items, how many baskets hold any."""
    category_of_item = np.full(item_ids, -1)
    for number, items in enumerate(categories):
        category_of_item[items] = number
    sold = baskets.in_memory()
    category_of_line = category_of_item[sold.items]
    basket_of_line = np.repeat(np.arange(sold.size), sold.lengths)
    pairs = (category_of_line * sold.size + basket_of_line)[category_of_line >= 0]
    distinct = np.unique_counts(pairs).values  # It sorts, where `np.unique` hashes and takes ten times as long.
    holding: list[int] = np.bincount(distinct // max(sold.size, 1), minlength=len(categories)).tolist()
    return holding
