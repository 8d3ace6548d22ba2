"""A window: a range of stamps in a basket log, and the FP-tree that is an index on it.

Each basket has a *stamp*: its time or, in a count window, its place in the stream.

    kept_from   previous_start    start      end
        | reserve |   previous     | current | waiting

`current` is the window, and `previous` is the one before it, for --trend. Baskets in `reserve` can still be amended,
and return if others are cancelled. Those past the `end` wait for the clock.

Baskets change only the log, and moving the window changes only its bounds. The tree is brought up to date, in place,
when it is about to be mined. So a basket that comes and goes between two ticks never enters it.
"""

import math
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Ids, Records, Rows, Values
from streammine.mining.closed import ClosedMiner
from streammine.mining.counting import count_in_tree
from streammine.mining.itemsets import Itemsets
from streammine.mining.jit import kernel
from streammine.mining.ruleset import Rules
from streammine.mining.tree import FPTree
from streammine.mining.workspace import Workspace
from streammine.rules.trend import Trends, compare_windows
from streammine.shoppers import Purchases
from streammine.stream.log import BasketLog, Contents, LogSnapshot
from streammine.stream.log.layout import IS_SALE, NO_ROW
from streammine.stream.purchases import read_purchases

_CURRENT, _PREVIOUS = 1, 2
"""The numbers of the trees in the log's rows."""
_COPIES_KEPT = 2
_copying = threading.Lock()


class Bounds(NamedTuple):
    """Where the previous window starts, and where this one starts and ends."""

    previous_start: float = -math.inf
    start: float = -math.inf
    end: float = math.inf


class WindowSnapshot:
    """A window as it stood at one tick. It costs nothing until read. Iterating gives its baskets as one block."""

    def __init__(self, log: LogSnapshot, bounds: Bounds, copied: list["weakref.ref[WindowSnapshot]"]) -> None:
        """`copied` lists the snapshots of this window that hold a copy of their baskets. Only the last few do."""
        self.log = log
        self._bounds = bounds
        self._copied = copied
        self._copy: Itemsets | None = None

    def rows(self) -> Rows:
        """The row in the log of each basket."""
        return self.log.sales_between(self._bounds.start, self._bounds.end)

    def stamps(self) -> Values:
        return self.log.rows["stamp"][self.rows()]

    def customers(self) -> Rows | None:
        return self.log.customers(self.rows()) if len(self.log.arrays.customers) else None

    def takings(self) -> tuple[Ids, Rows] | None:
        takings = self.log.takings_between(self._bounds.start, self._bounds.end)
        return takings and (takings.items, takings.amounts)

    def baskets(self) -> Itemsets:
        copy = self._copy
        if copy:
            return copy
        copy = self.log.baskets(self.rows())
        self._copy = copy
        with _copying:
            self._copied.append(weakref.ref(self))
            if len(self._copied) > _COPIES_KEPT and (oldest := self._copied.pop(0)()):
                oldest._copy = None
        return copy

    def purchases(self, item_names: Sequence[str], display_names: Mapping[str, str]) -> Purchases:
        return read_purchases(self.log, item_names, display_names, self._bounds.start, self._bounds.end)

    def __iter__(self) -> Iterator[Itemsets]:
        yield self.baskets()


class Window:
    """The baskets of a log that lie within `bounds`."""

    def __init__(self, log: BasketLog, miner: ClosedMiner) -> None:
        self.log = log
        self.bounds = Bounds()
        self._miner = miner
        self._previous: FPTree | None = None
        self._copied: list[weakref.ref[WindowSnapshot]] = []
        self._end_when_asked = -math.inf
        self._counted_at: tuple[int, Bounds] | None = None
        self._counts = 0, 0
        self._indexed_at: tuple[int, Bounds] | None = None

    @property
    def baskets(self) -> int:
        return self._count()[0]

    @property
    def waiting(self) -> int:
        """How many baskets lie past the end."""
        return self._count()[1]

    @property
    def tree_nodes(self) -> int:
        return self._miner.node_count

    def count_between(self, start: float, end: float) -> int:
        return len(self.log.snapshot().sales_between(start, end))

    def snapshot(self) -> WindowSnapshot:
        return WindowSnapshot(self.log.snapshot(), self.bounds, self._copied)

    def contents(self, since: float = -math.inf) -> Contents:
        """A copy of the window's baskets from this stamp on."""
        log = self.log.snapshot()
        return log.contents(log.sales_between(max(since, self.bounds.start), self.bounds.end))

    def take_earliest_change(self) -> float:
        """The earliest stamp at which a basket has entered or changed since the last call, or infinity."""
        entered_from = (
            min(self._end_when_asked, self.bounds.end) if self._end_when_asked != self.bounds.end else math.inf
        )
        self._end_when_asked = self.bounds.end
        earliest = self.log.take_earliest_change()
        return min(entered_from, earliest if earliest < self.bounds.end else math.inf)

    def updated_tree(self) -> ClosedMiner:
        """The FP-tree, once it holds just the window's baskets."""
        if self._indexed_at == self._version:
            return self._miner
        if self.bounds.previous_start < self.bounds.start:
            self._previous = self._previous or FPTree()
        trees: list[tuple[int, FPTree, float, float]] = [(_CURRENT, self._miner, self.bounds.start, self.bounds.end)]
        if self._previous:
            trees.append((_PREVIOUS, self._previous, self.bounds.previous_start, self.bounds.start))
        log = self.log.snapshot()
        handles = np.empty(log.size, np.uint32)
        for number, tree, start, end in trees:
            leaving = _take_leaving(log.rows, number, float(start), float(end), handles)
            if leaving:
                tree.remove(handles[:leaving])
        found = np.empty(log.size, np.int64)
        for number, tree, start, end in trees:
            entering = found[: _take_entering(log.rows, number, float(start), float(end), found)]
            if len(entering):
                log.rows["handle"][entering] = tree.add(log.baskets(entering))
        self._indexed_at = self._version
        return self._miner

    @property
    def _version(self) -> tuple[int, Bounds]:
        """Differs whenever the window's baskets may."""
        return self.log.version, self.bounds

    def _count(self) -> tuple[int, int]:
        version = self._version
        if self._counted_at != version:
            self._counted_at = version
            self._counts = _count_sales(self.log.snapshot().rows, float(self.bounds.start), float(self.bounds.end))
        return self._counts

    def trends_of(self, rules: Rules, workspace: Workspace) -> Trends:
        """How the rules have changed since the previous window. The trees must be up to date."""
        tree = self._previous or FPTree()
        previous_counts = count_in_tree(tree, rules.itemsets, workspace)
        return compare_windows(rules.sides.counts, self.baskets, previous_counts, tree.baskets)


@kernel
def _count_sales(rows: Records, start: float, end: float) -> tuple[int, int]:
    """How many baskets lie between these stamps, and how many after them."""
    within = 0
    after = 0
    for row in rows:
        is_sale = (row.replaced_by == NO_ROW) & (row.flags & IS_SALE)
        within += is_sale & (start <= row.stamp) & (row.stamp < end)
        after += is_sale & (row.stamp >= end)
    return within, after


@kernel
def _take_leaving(rows: Records, tree: int, start: float, end: float, handles: Ids) -> int:
    """List the handles of the rows that no longer belong in this tree, mark them as out, and return how many."""
    size = 0
    for row in rows:
        if row.tree == tree and not (row.replaced_by == NO_ROW and start <= row.stamp < end):
            row.tree = 0
            handles[size] = row.handle
            size += 1
    return size


@kernel
def _take_entering(rows: Records, tree: int, start: float, end: float, found: Rows) -> int:
    """List the rows that belong in this tree and are in none, mark them as in, and return how many."""
    size = 0
    for number, row in enumerate(rows):
        if not row.tree and row.replaced_by == NO_ROW and row.flags & IS_SALE and start <= row.stamp < end:
            row.tree = tree
            found[size] = number
            size += 1
    return size
