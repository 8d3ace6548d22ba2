"""Finds the ids of a window's items by their names."""

from collections.abc import Iterable, Sequence

import numpy as np

from streammine.mining.arrays import Ids


class IdsByName:
    """Holds ids in order of their names' hashes. At each tick, a dictionary would take 20 times as long to make."""

    _names: Sequence[str]
    _hashes: Ids
    _items: Ids

    def __init__(self, names: Sequence[str], items: Ids, earlier: "IdsByName | None" = None) -> None:
        """`names` is by id. Only those are hashed that an `earlier` one for the same list has not hashed."""
        hashes = np.zeros(len(names), np.uint64)
        if earlier and earlier._names is names:
            hashes[earlier._items] = earlier._hashes
        unread = items[hashes[items] == 0]
        hashes[unread] = _hashes_of(map(names.__getitem__, unread.tolist()))
        keys = np.sort(hashes[items] << np.uint64(32) | items)
        self._names = names
        self._hashes = (keys >> np.uint64(32)).astype(np.uint32)
        self._items = keys.astype(np.uint32)

    def ids_of(self, names: Iterable[str]) -> Ids:
        """The ids of those of these names that it holds, each once, in order of name."""
        wanted = sorted(set(names))
        begins, ends = (np.searchsorted(self._hashes, _hashes_of(wanted), side).tolist() for side in ("left", "right"))
        found = []
        for name, begin, end in zip(wanted, begins, ends, strict=True):
            found += [item for item in self._items[begin:end].tolist() if self._names[item] == name]
        return np.array(found, np.uint32)


def _hashes_of(names: Iterable[str]) -> Ids:
    return np.fromiter(map(hash, names), np.int64).astype(np.uint32)
