"""The FP-tree's header table: which item has which rank, and when that order has gone stale."""

import numpy as np

from streammine.mining.arrays import Ids, Records, resize, scramble, table_size
from streammine.mining.jit import inline, kernel
from streammine.mining.nodes import HEADER_ROW

_DRIFT_BITS = 0.15
"""How far the mean logarithm of a rank may rise over its least before the tree is reordered."""


class HeaderTable:
    """A row for each item of one tree, and a hash table from item to rank. Other segments' items take no memory."""

    def __init__(self, items: Ids) -> None:
        self._rows = np.zeros(len(items), HEADER_ROW)
        self._rows["item"] = items
        self._size = len(items)
        self._make_room()

    @property
    def rows(self) -> Records:
        return self._rows[: self._size]

    def ranks_of(self, items: Ids) -> Ids:
        """The rank of each item. An item not seen before is given the next."""
        ranks = np.empty_like(items)
        done = 0
        while True:
            done, self._size = _rank_items(self._rows, self._size, self._slots, items, ranks, done)
            if done == len(items):
                return ranks
            self._make_room()

    def _make_room(self) -> None:
        resize(self._rows, self._size + self._size // 2 + 8)
        self._slots = np.zeros(table_size(len(self._rows) * 3 // 4), np.uint32)
        _enter_rows(self.rows, self._slots)


def has_drifted(counts: np.ndarray) -> bool:
    """Whether ranking the items anew would pay: most are gone, or common ones stand far back.

    The mean logarithm of an occurrence's rank is least in frequency order, and rises as paths share fewer nodes.
    """
    if 2 * np.count_nonzero(counts) < len(counts):
        return True
    bits = np.log2(np.arange(2, len(counts) + 2))
    return bool(((counts - np.sort(counts)[::-1]) * bits).sum() > _DRIFT_BITS * counts.sum())


@inline
def _slot_of(rows: Records, slots: Ids, item: int) -> int:
    slot = scramble(item) & (len(slots) - 1)
    while slots[slot] and rows[slots[slot] - 1].item != item:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _enter_rows(rows: Records, slots: Ids) -> None:
    for rank in range(len(rows)):
        slots[_slot_of(rows, slots, rows[rank].item)] = rank + 1


@kernel
def _rank_items(rows: Records, size: int, slots: Ids, items: Ids, ranks: Ids, done: int) -> tuple[int, int]:
    """Rank items from `done` on, until the rows are full. Returns how many items are done, and the rows in use."""
    for at in range(done, len(items)):
        slot = _slot_of(rows, slots, items[at])
        if not slots[slot]:
            if size == len(rows):
                return at, size
            rows[size].item = items[at]
            size += 1
            slots[slot] = size
        ranks[at] = slots[slot] - 1
    return len(items), size
