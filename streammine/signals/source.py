"""Where a look gets its baskets: from one store's window, or from those of all stores, one at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from streammine.mining.arrays import Counts, Flags, Ids, Records, Rows, Values
from streammine.mining.itemsets import Itemsets, concatenate
from streammine.mining.jit import kernel
from streammine.mining.vocabulary import Vocabulary

_MAX_HELD_BASKETS = 1_000_000
"""No more baskets than this are copied at once with all their items."""


class StoreBaskets(NamedTuple):
    """Some baskets of one store in any order, with the stamp of each and its own time or NaN."""

    baskets: Itemsets
    stamps: Values
    times: Values


class WindowCopy(NamedTuple):
    """Baskets of a window in any order, which may hold only some of their items."""

    baskets: Itemsets
    lines: Counts
    """How many items each basket really has."""
    stamps: Values
    times: Values | None
    """In a count window, the time of each basket or NaN. None where the stamps are times."""
    stores: Counts | None
    """In the pooled window, the number of each basket's store."""


ReadMoney = Callable[[Sequence[tuple[str, ...]], float], Sequence[Records] | None]
"""Returns for each item or pair the `stamp`, `time` and `amount` of its orders from a stamp on. None if they cannot be
added up."""


def _no_money(subjects: Sequence[tuple[str, ...]], since: float) -> None:
    return None


@dataclass(frozen=True)
class WindowSource:
    """A window for as long as it does not change."""

    read: Callable[[float], Iterable[StoreBaskets]]
    """Returns a part for each store, with its baskets from this stamp on. Some may lie outside the window."""
    size: int
    vocabulary: Vocabulary
    start: float
    end: float
    """The window holds the stamps from `start` up to this one."""
    span: float
    """From the start to the end of a full window."""
    zone: ZoneInfo
    is_by_time: bool
    slide_end: Callable[[float], float] = float
    """Returns the end of the slide that holds a stamp."""
    read_money: ReadMoney = _no_money

    @classmethod
    def of(cls, baskets: Sequence[Sequence[str]]) -> "WindowSource":
        """A count window that these baskets fill. They have no times."""
        vocabulary = Vocabulary()
        size = len(baskets)
        whole = StoreBaskets(vocabulary.encode(baskets), np.arange(float(size)), np.full(size, np.nan))
        return cls(
            lambda _: [whole], size, vocabulary, 0.0, float(size), float(size), ZoneInfo("UTC"), is_by_time=False
        )

    @property
    def is_sampled(self) -> bool:
        """Whether `sample` leaves baskets out."""
        return self.size > _MAX_HELD_BASKETS

    def parts(self, since: float) -> Iterable[StoreBaskets]:
        """The baskets from this stamp on."""
        return self.read(max(since, self.start)) if since > self.start or self.is_sampled else self._whole

    def sample(self) -> WindowCopy:
        """The baskets with all their items, or an even sample of them if they are very many."""
        step = -(-self.size // _MAX_HELD_BASKETS)
        parts = self.parts(self.start)
        return self._copy((part, part.baskets) for part in (_every(step, parts) if self.is_sampled else parts))

    def with_only(self, items: Ids) -> WindowCopy:
        """All the baskets, without any items but these."""
        is_wanted = np.zeros(len(self.vocabulary.names), np.bool_)
        is_wanted[items] = True
        return self._copy((part, _with_only(part.baskets, is_wanted)) for part in self.parts(self.start))

    @cached_property
    def _whole(self) -> list[StoreBaskets]:
        return list(self.read(self.start))

    def _copy(self, parts: Iterable[tuple[StoreBaskets, Itemsets]]) -> WindowCopy:
        baskets = []
        lines = []
        stamps = []
        times = []
        for part, kept in parts:
            baskets.append(kept)
            lines.append(part.baskets.lengths.astype(np.int32))
            stamps.append(part.stamps)
            if not self.is_by_time:
                times.append(part.times)
        stores = np.arange(len(lines), dtype=np.int32)
        return WindowCopy(
            concatenate(baskets),
            np.concatenate(lines),
            np.concatenate(stamps),
            None if self.is_by_time else np.concatenate(times),
            stores.repeat(list(map(len, lines))) if len(stores) > 1 else None,
        )


def _every(step: int, parts: Iterable[StoreBaskets]) -> Iterator[StoreBaskets]:
    for baskets, stamps, times in parts:
        rows = np.arange(0, baskets.size, step)
        yield StoreBaskets(baskets.take(rows), stamps[rows], times[rows])


def _with_only(baskets: Itemsets, is_wanted: Flags) -> Itemsets:
    starts = np.zeros(baskets.size + 1, np.int64)
    items = np.empty(len(baskets.items) + 1, np.uint32)
    _copy_wanted(baskets, is_wanted, starts, items)
    return Itemsets(starts, items[: starts[-1]].copy(), baskets.counts)


@kernel
def _copy_wanted(baskets: Itemsets, is_wanted: Flags, starts: Rows, items: Ids) -> None:
    size = np.uint64(0)
    for row in range(len(baskets.counts)):
        for at in range(np.uint64(baskets.starts[row]), np.uint64(baskets.starts[row + 1])):
            items[size] = baskets.items[at]
            size += np.uint64(is_wanted[baskets.items[at]])
        starts[row + 1] = size
