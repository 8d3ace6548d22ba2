"""The FP-tree's header table: which item has which rank, and when that order has gone stale.

A tree has rows only for its own items, and a hash table from item to rank. Other segments' items take no memory.
"""

import numpy as np

from streammine.mining.arrays import Ids, scramble, signed
from streammine.mining.jit import inline, kernel
from streammine.mining.nodes import TreeArrays

_DRIFT_BITS = 0.15
"""How far the mean logarithm of a rank may rise over its least before the tree is reordered."""


def has_drifted(counts: np.ndarray) -> bool:
    """Whether ranking the items anew would pay: most are gone, or common ones stand far back.

    The mean logarithm of an occurrence's rank is least in frequency order, and rises as paths share fewer nodes.
    """
    if 2 * np.count_nonzero(counts) < len(counts):
        return True
    bits = np.log2(np.arange(2, len(counts) + 2))
    return bool(((counts - np.sort(counts)[::-1]) * bits).sum() > _DRIFT_BITS * counts.sum())


@inline
def rank_of(tree: TreeArrays, item: int) -> int:
    """The item's rank. One not seen before is given the next, for which the header must have a row to spare."""
    slot = _slot_of(tree, item)
    if not tree.slots[slot]:
        usage = tree.usage[0]
        tree.header[usage.ranks].item = item
        usage.ranks += 1
        tree.slots[slot] = usage.ranks
    return signed(tree.slots[slot]) - 1


@kernel
def rank_items(tree: TreeArrays, items: Ids, ranks: Ids, done: int) -> int:
    """Rank items from `done` on, until the header is full. Returns how many are done."""
    for at in range(done, len(items)):
        if tree.usage[0].ranks == len(tree.header):
            return at
        ranks[at] = rank_of(tree, items[at])
    return len(items)


@kernel
def link_ranks(tree: TreeArrays) -> None:
    """Fill an empty `slots` table."""
    for rank in range(tree.usage[0].ranks):
        tree.slots[_slot_of(tree, tree.header[rank].item)] = rank + 1


@inline
def _slot_of(tree: TreeArrays, item: int) -> int:
    slots = tree.slots
    slot = scramble(item) & (len(slots) - 1)
    while slots[slot] and tree.header[slots[slot] - 1].item != item:
        slot = (slot + 1) & (len(slots) - 1)
    return slot
