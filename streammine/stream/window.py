"""The baskets of one window, and those just outside it that may still be needed.

Each basket has a *stamp*: its time or, in a count window, its place in the stream. The stamps are cut into four
*ranges*, and the baskets of each live only in its FP-tree:

    kept_from   previous_start    start      end
        | reserve |   previous     | current | ahead

`current` is the window, and `previous` is the one before it, for --trend. `reserve` holds what would return if the
window stepped back, and `ahead` what it then left. Most windows have nothing but `current`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from streammine.mining.arrays import Ids, Records, Values
from streammine.mining.closed import ClosedMiner
from streammine.mining.counting import count_in_tree
from streammine.mining.itemsets import Itemsets
from streammine.mining.ruleset import Rules
from streammine.mining.tree import FPTree, TreeSnapshot
from streammine.mining.vocabulary import Vocabulary
from streammine.mining.workspace import Workspace
from streammine.model import Basket
from streammine.rules.trend import Trends, compare_windows
from streammine.stream.expiry import ENTRY, ExpiryQueue, QueueSnapshot
from streammine.stream.identities import REMOVED, REPLACED, Identities

_RESERVE, _PREVIOUS, _CURRENT, _AHEAD = range(4)
_LAST_SECOND = np.iinfo(np.uint32).max


class Bounds(NamedTuple):
    """The first stamp of each range."""

    kept_from: float = -math.inf
    previous_start: float = -math.inf
    start: float = -math.inf
    end: float = math.inf


class Contents(NamedTuple):
    """The baskets of a window as vocabulary ids, with the stamp of each and its own time or NaN."""

    baskets: Itemsets
    stamps: Values
    times: Values


class _Range(NamedTuple):
    """The baskets of one range, and the order in which they leave it."""

    tree: FPTree
    queue: ExpiryQueue

    def baskets_of(self, entries: Records) -> Itemsets:
        return self.tree.read(entries["handle"].copy())

    def add(self, entries: Records, baskets: Itemsets) -> None:
        entries["handle"] = self.tree.add(baskets)
        self.queue.put(entries)

    def remove(self, entries: Records) -> None:
        if len(entries):
            self.tree.remove(entries["handle"].copy())


class Window:
    """Baskets in FP-trees, where each can be replaced or cancelled until it expires. `span` is the window's length."""

    def __init__(self, miner: ClosedMiner, vocabulary: Vocabulary, span: float, zone: ZoneInfo) -> None:
        self.miner = miner
        self.bounds = Bounds()
        self._span, self._vocabulary = span, vocabulary
        self._ranges = {_CURRENT: _Range(miner, ExpiryQueue(span))}
        self._identities = Identities(zone)
        self._earliest_change = math.inf

    @property
    def baskets(self) -> int:
        return self.miner.baskets

    @property
    def tree_nodes(self) -> int:
        return self.miner.node_count

    @property
    def items_in_use(self) -> list[Ids]:
        return [each.tree.items_in_use for each in self._ranges.values()]

    def contents(self, since: float = -math.inf) -> Contents:
        """A copy of the window's baskets from this stamp on, in any order."""
        entries = self._ranges[_CURRENT].queue.entries()
        is_whole = since <= self.bounds.start
        entries = entries if is_whole else entries[entries["stamp"] >= since]
        baskets = (self.miner.read_all if is_whole else self.miner.read)(entries["handle"].copy())
        return Contents(baskets, entries["stamp"].copy(), np.where(entries["time"] == 0, np.nan, entries["time"]))

    def take_earliest_change(self) -> float:
        """The earliest stamp of a basket that has been added, amended or cancelled since the last call, or infinity."""
        earliest = self._earliest_change
        self._earliest_change = math.inf
        return earliest

    def snapshot(self) -> TreeSnapshot:
        """The baskets of the window, at no cost until they are read."""
        return self.miner.snapshot()

    def entries(self) -> QueueSnapshot:
        """The stamp and handle of each basket of the window, at no cost until they are read."""
        return self._ranges[_CURRENT].queue.snapshot()

    def apply(self, baskets: Sequence[Basket], stamps: Values, places: float | None = None) -> Records:
        """Add, replace and cancel baskets, and return what became of each. See `Identities.match`."""
        sets = self._vocabulary.encode([basket.items for basket in baskets])
        rows = self._identities.match(baskets, sets, stamps, self.bounds.kept_from, places)
        entries = np.empty(len(rows), ENTRY)
        entries["stamp"], entries["key"] = rows["stamp"], rows["key"]
        entries["time"] = np.minimum(np.maximum(rows["time"], 0), _LAST_SECOND)
        changed = rows["stamp"][rows["outcome"] <= REMOVED]
        self._earliest_change = float(changed.min(initial=self._earliest_change))
        if not (outcomes := rows["outcome"]).any():
            self._put(entries, sets)
            return rows
        # All enter before any leaves, since a basket may be replaced in the very call that adds it.
        entering = np.flatnonzero(outcomes <= REPLACED)
        self._put(entries[entering], sets.take(entering))
        if len(leaving := entries[(outcomes == REPLACED) | (outcomes == REMOVED)]):
            for each in self._ranges.values():
                each.remove(each.queue.take_oldest(leaving))
        return rows

    def move(self, bounds: Bounds) -> None:
        """Take each basket to the range that its stamp now lies in. Those before `kept_from` are gone."""
        before, self.bounds = self.bounds, bounds
        for number, each in list(self._ranges.items()):
            if bounds[number] > before[number]:
                self._move_out(each, each.queue.take_between(-math.inf, bounds[number]))
            if number != _AHEAD and bounds[number + 1] < before[number + 1]:
                self._move_out(each, each.queue.take_between(bounds[number + 1], math.inf))
        self._ranges = {
            number: each for number, each in self._ranges.items() if number == _CURRENT or each.tree.baskets
        }

    def drop(self, first: float, last: float) -> int:
        """Take out the baskets with stamps from `first` to `last`, and return how many there were."""
        self._identities.drop(first, last)
        self._earliest_change = min(self._earliest_change, first)
        dropped = 0
        for each in self._ranges.values():
            each.remove(leaving := each.queue.take_between(first, math.nextafter(last, math.inf)))
            dropped += len(leaving)
        return dropped

    def trends_of(self, rules: Rules, workspace: Workspace) -> Trends:
        """How the rules have changed since the previous window."""
        tree = self._range(_PREVIOUS).tree
        previous_counts = count_in_tree(tree, rules.itemsets, workspace)
        return compare_windows(rules.sides.counts, self.baskets, previous_counts, tree.baskets)

    def _move_out(self, source: _Range, leaving: Records) -> None:
        """Take these entries out of a range, and put those that are kept where they now belong."""
        if len(kept := leaving[leaving["stamp"] >= self.bounds.kept_from]):
            self._put(kept, source.baskets_of(kept))
        source.remove(leaving)

    def _put(self, entries: Records, baskets: Itemsets) -> None:
        """Add each basket to the range of its stamp."""
        numbers = np.array(self.bounds).searchsorted(entries["stamp"], side="right") - 1
        for number in set(numbers.tolist()):
            rows = np.flatnonzero(numbers == number)
            self._range(number).add(entries[rows], baskets if len(rows) == baskets.size else baskets.take(rows))

    def _range(self, number: int) -> _Range:
        if number not in self._ranges:
            self._ranges[number] = _Range(FPTree(), ExpiryQueue(self._span))
        return self._ranges[number]
