"""The items that a feed has ever sold, which tell a new product from one that has come back."""

import zlib

import numpy as np

from streammine.mining.arrays import Flags, Values
from streammine.mining.itemsets import Itemsets, items_at
from streammine.mining.jit import kernel
from streammine.mining.vocabulary import Vocabulary
from streammine.signals.source import WindowCopy

_MAX_ITEMS = 500_000
"""A feed of ever new codes is remembered up to here. After that, no item is called new."""
_CHECKSUM = np.dtype("<u4")


class Assortment:
    """A checksum of each item's name. An item is entered once it has sold in the older half of a window."""

    def __init__(self, stored: bytes = b"") -> None:
        self._in_order = bytearray(stored)
        self._checksums = np.sort(np.frombuffer(stored, _CHECKSUM))
        self._names: list[str] = []
        self._is_entered: Flags = np.zeros(0, np.bool_)
        """By the ids of `_names`, which saves working out most checksums again."""

    def __len__(self) -> int:
        return len(self._checksums)

    def stored(self, first: int, stop: int) -> bytes:
        """The checksums between these places in the order of entry, which never changes."""
        return bytes(self._in_order[first * _CHECKSUM.itemsize : stop * _CHECKSUM.itemsize])

    def has_sold(self, item: str) -> bool | None:
        """Whether the item has sold long ago, or None if that is not known."""
        if _checksum(item) in self._checksums:
            return True
        return False if len(self) < _MAX_ITEMS else None

    def enter(self, has_sold: Flags, vocabulary: Vocabulary) -> None:
        """Enter the items whose ids are marked."""
        if len(self) >= _MAX_ITEMS:
            return
        is_entered = np.zeros(len(has_sold), np.bool_)
        if self._names is vocabulary.names:
            is_entered[: len(self._is_entered)] = self._is_entered[: len(has_sold)]
        self._names = vocabulary.names
        self._is_entered = is_entered | has_sold
        unknown = {_checksum(self._names[item]) for item in np.flatnonzero(has_sold & ~is_entered).tolist()}
        if unknown:
            new = np.array(sorted(unknown), _CHECKSUM)
            new = new[self._checksums.searchsorted(new) == self._checksums.searchsorted(new, "right")]
            self._checksums = np.insert(self._checksums, self._checksums.searchsorted(new), new)
            self._in_order += new.tobytes()


def sold_before(copied: WindowCopy, stamp: float, vocabulary: Vocabulary) -> Flags:
    """By id, whether an item is in a basket before this stamp."""
    has_sold = np.zeros(len(vocabulary.names), np.bool_)
    _mark_items(copied.baskets, copied.stamps, stamp, has_sold)
    return has_sold


def _checksum(item: str) -> int:
    return zlib.crc32(item.encode(errors="replace"))


@kernel
def _mark_items(baskets: Itemsets, stamps: Values, before: float, is_marked: Flags) -> None:
    for row in range(len(stamps)):
        if stamps[row] < before:
            for item in items_at(baskets, row):
                is_marked[item] = True
