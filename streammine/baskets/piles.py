"""The one way to bring together, or to sort, more rows than memory holds.

Rows wait in memory. Whenever it is full they are dealt into numbered *piles* on disk. The piles are then given back in
order, as many together as fit, so all the rows of one number come at once, and in the order in which they were added.

>>> with Piles(lambda rows: rows % 10, np.concatenate, np.take, room=3) as piles:
...     piles.add(np.array([12, 7, 21]), 3)
...     piles.add(np.array([32, 17, 2]), 3)
...     [pile.tolist() for pile in piles]
[[21], [12, 32, 2], [7, 17]]
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from streammine.baskets.spool import Spool, Ticket

PILES = 256
"""So a pile fits in memory until the input is this many times as large."""
Rows = TypeVar("Rows")


class Piles(ExitStack, Generic[Rows]):
    """Takes all the rows, and then gives them back once."""

    def __init__(
        self,
        pile_of: Callable[[Rows], NDArray[Any]],
        concatenate: Callable[[list[Rows]], Rows],
        take: Callable[[Rows, NDArray[np.int64]], Rows],
        room: int,
    ) -> None:
        """`pile_of` gives each row a number below `PILES`. `room` is in the unit of the sizes that `add` is told."""
        super().__init__()
        self._pile_of = pile_of
        self._concatenate = concatenate
        self._take = take
        self._room = room
        self._held: list[Rows] = []
        self._held_size = 0
        self._spool = self.enter_context(Spool[Rows]())
        self._tickets: defaultdict[int, list[Ticket]] = defaultdict(list)
        self._sizes: Counter[int] = Counter()

    def add(self, rows: Rows, size: int) -> None:
        self._held.append(rows)
        self._held_size += size
        if self._held_size > self._room:
            self._deal()

    def __iter__(self) -> Iterator[Rows]:
        if self._tickets and self._held:
            self._deal()
        for number in sorted(self._tickets):
            if self._held and self._held_size + self._sizes[number] > self._room:
                yield self._take_held()
            self._held += map(self._spool.get, self._tickets[number])
            self._held_size += self._sizes[number]
        if self._held:
            yield self._take_held()

    def _take_held(self) -> Rows:
        rows = self._concatenate(self._held)
        self._held = []
        self._held_size = 0
        return rows

    def _deal(self) -> None:
        size = self._held_size
        rows = self._take_held()
        numbers = self._pile_of(rows).astype(np.uint8)  # which sorts by radix
        counts = np.bincount(numbers)
        for number, own in enumerate(np.split(np.argsort(numbers, kind="stable"), np.cumsum(counts))):
            if len(own):
                self._tickets[number].append(self._spool.put(self._take(rows, own)))
                self._sizes[number] += size * len(own) // len(numbers)
