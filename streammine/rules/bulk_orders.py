"""Finds the large, nearly equal baskets behind too many patterns: wholesale orders, or a test till's one basket."""

import numpy as np

from streammine.mining.arrays import Flags
from streammine.mining.itemsets import Itemsets, concatenate
from streammine.rules.baskets import BasketSet

_LARGE = 30
"""So many items that always sell together make about a thousand rules."""
_SHARED = 0.6
"""Two baskets are alike if each has this share of its items in the other."""
_BASKETS_TRIED = 16
_ITEMS_NAMED = 3


def describe_bulk_orders(baskets: BasketSet, min_count: int) -> str | None:
    """A warning about at least `min_count` large baskets that are alike, or None if none stand out."""
    large = concatenate([block.where(block.lengths >= _LARGE) for block in baskets.blocks])
    group = _group_with_most_pairs(large, min_count)
    if group is None:
        return None
    shortest = int(group.lengths.min())
    longest = int(group.lengths.max())
    far_smaller = sum(np.count_nonzero(block.lengths < shortest / 2) for block in baskets.blocks)
    if far_smaller <= (baskets.size - group.size) / 2:
        return None  # Most other baskets are large too, as in dense data.

    counts = np.bincount(group.items)
    common = baskets.names_of(np.flatnonzero(counts == counts.max()).tolist())[:_ITEMS_NAMED]
    examples = ", ".join(map(repr, baskets.display(common) or common))
    if shortest == longest == np.count_nonzero(counts):
        what = f"{group.size:,} baskets hold the same {longest:,} items"
    else:
        what = f"{group.size:,} baskets of {shortest:,} to {longest:,} items are nearly alike"
    return (
        f"{what}, among them {examples}. Their patterns crowd out the other rules. "
        f"If they are no ordinary sales, --max-basket-items {shortest - 1} keeps such baskets out"
    )


def _group_with_most_pairs(large: Itemsets, min_count: int) -> Itemsets | None:
    """Try a few baskets, drawn in proportion to the pairs of items that they hold, each with those that are like it."""
    if large.size < min_count:
        return None
    by_length = np.argsort(large.lengths, kind="stable")
    pairs = np.cumsum(large.lengths[by_length] ** 2)
    tried = by_length[np.searchsorted(pairs, pairs[-1] * (np.arange(_BASKETS_TRIED) + 0.5) / _BASKETS_TRIED)]
    groups = (large.where(_similar_to(row, large)) for row in tried)
    frequent = (group for group in groups if group.size >= min_count)
    return max(frequent, key=lambda group: int((group.lengths**2).sum()), default=None)


def _similar_to(row: int, sets: Itemsets) -> Flags:
    in_row = np.zeros(sets.items.max() + 1, np.int32)
    in_row[sets.items[sets.starts[row] : sets.starts[row + 1]]] = 1
    shared = np.add.reduceat(in_row[sets.items], sets.starts[:-1])
    similar: Flags = shared >= _SHARED * np.maximum(sets.lengths, sets.lengths[row])
    return similar
