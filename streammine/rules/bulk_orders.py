"""Naming the baskets behind a flood of patterns: nearly equal wholesale orders, or a test till's one basket."""

import numpy as np

from streammine.mining.arrays import Flags
from streammine.mining.itemsets import Itemsets, concatenate
from streammine.rules.baskets import BasketSet

_LARGE = 30
"""So many items that always sell together make about a thousand rules."""
_SHARED = 0.6
_SAMPLES = 16
_ITEMS_NAMED = 3


def describe_bulk_orders(baskets: BasketSet, min_count: int) -> str | None:
    """Words for the heaviest group of at least `min_count` large and similar baskets, if it stands out."""
    large = concatenate([block.where(block.lengths >= _LARGE) for block in baskets.blocks])
    if large.size < min_count:
        return None
    # Baskets are tried in proportion to the pairs of items that they hold.
    by_length = np.argsort(large.lengths, kind="stable")
    pairs = np.cumsum(large.lengths[by_length] ** 2)
    tried = by_length[np.searchsorted(pairs, pairs[-1] * (np.arange(_SAMPLES) + 0.5) / _SAMPLES)]
    groups = [alike for row in tried if np.count_nonzero(alike := _similar_to(row, large)) >= min_count]
    if not groups:
        return None
    group = large.where(max(groups, key=lambda alike: int((large.lengths[alike] ** 2).sum())))
    shortest, longest = int(group.lengths.min()), int(group.lengths.max())
    if 2 * sum(np.count_nonzero(2 * block.lengths < shortest) for block in baskets.blocks) <= baskets.size - group.size:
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


def _similar_to(row: int, sets: Itemsets) -> Flags:
    in_row = np.zeros(sets.items.max() + 1, np.int32)
    in_row[sets.items[sets.starts[row] : sets.starts[row + 1]]] = 1
    shared = np.add.reduceat(in_row[sets.items], sets.starts[:-1])
    similar: Flags = shared >= _SHARED * np.maximum(sets.lengths, sets.lengths[row])
    return similar
