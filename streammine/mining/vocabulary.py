"""Item names to small integers and back."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from streammine.mining.arrays import Ids, Rows, packed, resize
from streammine.mining.itemsets import Itemsets, starts_of
from streammine.mining.jit import kernel
from streammine.mining.numbering import Numbering
from streammine.model import flattened

_BASKETS_AT_ONCE = 400
"""Few enough that their names stay in the processor's cache."""


class Vocabulary:
    """The id of each item name. Ids are reused, so ever-new codes take no more memory."""

    def __init__(self) -> None:
        self.names: list[str] = []
        """By id. An id in use keeps its name in this list object for good, so a snapshot may hold on to it."""
        self._numbering = Numbering()
        self._id_by_number = array("I")
        self._free: list[int] = []
        self._last_seen_in = np.zeros(0, np.int64)
        self._encoded = 0

    def __len__(self) -> int:
        return self._numbering.size

    def ids_of(self, names: list[str]) -> Ids:
        """The id of each name. A name that has none is given one."""
        numbers, new = self._numbering.numbers_of(names)
        reused = min(len(new), len(self._free))
        for name in new[:reused]:
            self._id_by_number.append(item := self._free.pop())
            self.names[item] = name
        self._id_by_number.extend(range(len(self.names), len(self.names) + len(new) - reused))
        self.names += new[reused:]
        return np.frombuffer(self._id_by_number, np.uint32).take(numbers)

    def encode(self, baskets: Sequence[Sequence[str]]) -> Itemsets:
        """The baskets as sets of ids: a repeated name counts once."""
        lengths: list[int] = []
        runs = [np.zeros(0, np.uint32)]
        for row in range(0, len(baskets), _BASKETS_AT_ONCE):
            run = baskets[row : row + _BASKETS_AT_ONCE]
            runs.append(self.ids_of(flattened(run)))
            lengths += map(len, run)
        starts = starts_of(packed(lengths))
        items = np.concatenate(runs)
        if len(self._last_seen_in) < len(self.names):
            resize(self._last_seen_in, 2 * len(self.names))
        _drop_repeats(starts, items, self._last_seen_in, self._encoded)
        self._encoded += len(baskets)
        return Itemsets(starts, items[: starts[-1]], np.ones(len(baskets), np.int32))

    def keep_only(self, in_use: Iterable[Ids]) -> None:
        """Free every id that is in none of these arrays."""
        used = np.zeros(len(self.names), np.bool_)
        for items in in_use:
            used[items] = True
        self.names = self.names.copy()
        self._free = np.flatnonzero(~used)[::-1].tolist()
        self._numbering = Numbering()
        self._id_by_number = array("I", np.flatnonzero(used).tolist())
        self._numbering.numbers_of([self.names[item] for item in self._id_by_number])


@kernel
def _drop_repeats(starts: Rows, items: Ids, last_seen_in: Rows, baskets_before: int) -> None:
    kept = 0
    begin = 0
    for row in range(1, len(starts)):
        for item in items[begin : starts[row]]:
            items[kept] = item
            kept += last_seen_in[item] != baskets_before + row
            last_seen_in[item] = baskets_before + row
        begin = starts[row]
        starts[row] = kept
