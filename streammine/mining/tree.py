"""An FP-tree (Han, Pei and Yin, 2000) that baskets enter and leave. See `nodes` for how it is laid out.

A basket is a path from the root, with its commonest item first, so baskets that begin alike share nodes. Adding one
raises the counts along its path, and gives a *handle*: the way back to the path's last node, from which removing it
lowers them again. When sales have drifted far from the order of the items, the tree is built again in a new order.

>>> tea, jam, bun = range(3)
>>> tree = FPTree()
>>> handles = tree.add(Itemsets.of([[tea, jam], [tea, jam, bun], [tea, bun]]))
>>> tree.node_count  # tea, tea-jam, tea-jam-bun and tea-bun
4
>>> tree.remove(handles[2:])
>>> tree.baskets, tree.node_count
(2, 3)
"""

import numpy as np

from streammine.mining import nodes
from streammine.mining.arrays import Ids, resize, table_size
from streammine.mining.header import HeaderTable, has_drifted
from streammine.mining.itemsets import Itemsets

_SPARE_NODES = 8192
"""A small tree grows in larger steps, since each may copy it."""


class FPTree:
    """A prefix tree of baskets. Adding or removing one costs its length, amortised. One thread changes it."""

    def __init__(self) -> None:
        self.baskets = 0
        self._leaves = np.zeros(0, np.uint32)
        self._free_handles = np.zeros(0, np.uint32)
        self._added_since_review = 0
        self._clear(np.zeros(0, np.uint32))

    @property
    def arrays(self) -> nodes.TreeArrays:
        """The tree as a kernel takes it, valid until the tree next changes."""
        return nodes.TreeArrays(self._nodes, self._header.rows, self._edges, self._leaves, self._usage)

    @property
    def items(self) -> Ids:
        """The item of each rank."""
        return self._header.rows["item"].copy()

    @property
    def node_count(self) -> int:
        used, dead, _ = self._usage.item()
        return int(used - dead - 1)

    def add(self, baskets: Itemsets) -> Ids:
        """Add baskets, none of them empty, and return for each the handle by which it is removed."""
        ranks = self._header.ranks_of(baskets.items)
        self._added_since_review += baskets.size
        if 4 * self._added_since_review > self.baskets + 256:  # A review sorts the items, so it is seldom.
            self._added_since_review = 0
            counts = self._header.rows["count"] + np.bincount(ranks, minlength=len(self._header.rows))
            if has_drifted(counts):
                ranks = self.reorder(counts).take(ranks)
        handles = self._take_handles(baskets.size)
        self._insert(baskets._replace(items=ranks), handles)
        return handles

    def remove(self, handles: Ids) -> None:
        nodes.remove(self.arrays, handles)
        self.baskets -= len(handles)
        self._free_handles[self.baskets : self.baskets + len(handles)] = handles

    def ranks_of(self, items: Ids) -> Ids:
        """The rank of each item. An item not seen before is given the next."""
        return self._header.ranks_of(items)

    def paths(self, handles: Ids) -> Itemsets:
        """The baskets as sorted ranks."""
        paths = Itemsets(np.zeros(len(handles) + 1, np.int64), np.zeros(0, np.uint32), np.ones(len(handles), np.int32))
        nodes.read_paths(self.arrays, handles, paths)
        paths = paths._replace(items=np.empty(paths.starts[-1], np.uint32))
        nodes.read_paths(self.arrays, handles, paths)
        return paths

    def reorder(self, counts: np.ndarray) -> Ids:
        """Rank the items by falling count, given by present rank, and drop those with none. Costs the whole tree.

        Returns the new rank for each old one.
        """
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        new_ranks = np.zeros(len(counts), np.uint32)
        new_ranks[order] = np.arange(len(order))
        handles = np.flatnonzero(self._leaves).astype(np.uint32)
        paths = self.paths(handles).relabelled(new_ranks)
        self._clear(self.items[order])
        self._insert(paths, handles)
        return new_ranks

    def _clear(self, items: Ids) -> None:
        self._header = HeaderTable(items)
        self._nodes = np.zeros(1, nodes.NODE)
        self._edges = np.zeros(1, np.uint32)
        self._usage = np.array([(1, 0, 0)], nodes.USAGE)

    def _take_handles(self, wanted: int) -> Ids:
        """Take so many of the free handles, which stand at `_free_handles[self.baskets :]`."""
        before = len(self._leaves)
        needed = self.baskets + wanted
        if needed > before:
            resize(self._leaves, needed + needed // 8)
            resize(self._free_handles, len(self._leaves))
            self._free_handles[before:] = np.arange(before, len(self._leaves))
        self.baskets = needed
        return self._free_handles[needed - wanted : needed].copy()

    def _insert(self, paths: Itemsets, handles: Ids) -> None:
        """Make room for a node an item and an edge a path, and add the paths."""
        used, dead, edges = self._usage.item()
        new = len(paths.items)
        # When the nodes run out, the dead ones are reclaimed if they are over a sixth. Otherwise the array grows.
        swept = used + new > len(self._nodes) and 6 * dead > used
        if swept:
            nodes.sweep(self.arrays)
            used -= dead
        if not len(self._nodes) / 4 <= used + new <= len(self._nodes):
            resize(self._nodes, used + max(used // 32, min(used, _SPARE_NODES)) + new)
        if swept or edges + paths.size > 0.75 * len(self._edges):
            self._edges = np.zeros(table_size((edges + paths.size) * 3 // 4), np.uint32)
            nodes.link_edges(self.arrays)
        nodes.insert(self.arrays, paths, handles)
