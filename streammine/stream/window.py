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

from msgspec import Struct

from streammine.mining.arrays import Ids, Rows, Values
from streammine.mining.closed import ClosedMiner
from streammine.mining.counting import count_in_tree
from streammine.mining.itemsets import Itemsets
from streammine.mining.ruleset import Rules
from streammine.mining.tree import FPTree
from streammine.mining.workspace import Workspace
from streammine.rules.trend import Trends, compare_windows
from streammine.shoppers import Purchases
from streammine.stream.indexing import Census, Span, TreeUpdate, catch_up
from streammine.stream.log import BasketLog, Contents, LogSnapshot
from streammine.stream.purchases import read_purchases

_CURRENT, _PREVIOUS = 1, 2
"""The numbers of the trees in the log's rows."""
_COPIES_KEPT = 2
_copying = threading.Lock()


class Bounds(Struct, frozen=True):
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
        self._census = Census(0, 0, 0, 0)
        self._indexed_at: tuple[int, Bounds] | None = None

    @property
    def baskets(self) -> int:
        return self._count().baskets

    @property
    def waiting(self) -> int:
        """How many baskets lie past the end."""
        return self._count().waiting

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
        version = self._version
        if self._indexed_at != version:
            previous_start = self.bounds.previous_start
            start = self.bounds.start
            trees: list[tuple[FPTree, Span]] = [(self._miner, self._span)]
            if self._previous or previous_start < start:
                self._previous = self._previous or FPTree()
                trees.append((self._previous, Span(_PREVIOUS, float(previous_start), float(start))))
            catch_up(self.log.snapshot(), trees)
            self._indexed_at = version
        return self._miner

    def take_update(self) -> TreeUpdate | None:
        """What `updated_tree` would do, if `catch_up_together` can do it. That must come before the tree is read."""
        version = self._version
        if self._indexed_at == version or self._previous or self.bounds.previous_start < self.bounds.start:
            return None
        item_ids = len(self.log.codes.vocabulary.names)
        update = TreeUpdate.prepare(self.log.snapshot(), self._miner, self._span, self._count(), item_ids)
        if update:
            self._indexed_at = version
        return update

    @property
    def _span(self) -> Span:
        return Span(_CURRENT, float(self.bounds.start), float(self.bounds.end))

    @property
    def _version(self) -> tuple[int, Bounds]:
        """Differs whenever the window's baskets may."""
        return self.log.version, self.bounds

    def _count(self) -> Census:
        version = self._version
        if self._counted_at != version:
            self._counted_at = version
            self._census = Census.of(self.log.snapshot(), self._span)
        return self._census

    def trends_of(self, rules: Rules, workspace: Workspace) -> Trends:
        """How the rules have changed since the previous window. The trees must be up to date."""
        tree = self._previous or FPTree()
        previous_counts = count_in_tree(tree, rules.itemsets, workspace)
        return compare_windows(rules.sides.counts, self.baskets, previous_counts, tree.baskets)
