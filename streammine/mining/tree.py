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

from streammine.mining import header, nodes
from streammine.mining.arrays import Ids, resize, table_size
from streammine.mining.itemsets import Itemsets

_SPARE_NODES = 8192
_SPARE_ROWS = 1024
"""A small tree grows in larger steps, since each may copy it."""
_UNREVIEWED = 512
"""The order of the items hardly matters among a few hundred baskets."""
_UNREVIEWED_WHILE_QUICK = 2048
"""Nor among more, for as long as the tree is searched in no time."""


class FPTree:
    """A prefix tree of baskets. Adding or removing one costs its length, amortised. One thread changes it at a time."""

    def __init__(self) -> None:
        self.baskets = 0
        self.arrays = _without_paths(np.zeros(0, np.uint32), np.zeros(0, np.uint32))
        """The tree as a kernel takes it, valid until room is next made."""
        self._added_since_review = 0

    @property
    def items(self) -> Ids:
        """The item of each rank."""
        return self.arrays.header["item"][: self._ranks].copy()

    @property
    def node_count(self) -> int:
        used, dead, *_ = self.arrays.usage.item()
        return int(used - dead - 1)

    def add(self, baskets: Itemsets) -> Ids:
        """Add baskets, none of them empty, and return for each the handle by which it is removed."""
        ranks = self.ranks_of(baskets.items)
        if not self._skips_review(baskets.size, _UNREVIEWED):
            self._added_since_review = 0
            counts = self.arrays.header["count"][: self._ranks] + np.bincount(ranks, minlength=self._ranks)
            if header.has_drifted(counts):
                ranks = self.reorder(counts).take(ranks)
        self.baskets += baskets.size
        self._make_room(baskets.size, len(ranks))
        handles = np.empty(baskets.size, np.uint32)
        nodes.insert(self.arrays, baskets._replace(items=ranks), handles, False)
        return handles

    def remove(self, handles: Ids) -> None:
        nodes.remove(self.arrays, handles)
        self.baskets -= len(handles)

    def expect(self, leaving: int, entering: int, lines: int, item_ids: int) -> bool:
        """Make room for a kernel to take so many baskets out, and then put so many in, with these lines between them.

        It is for a tree whose searches are quick. Every item is below `item_ids`. False if the baskets must go through
        `remove` and `add` instead.
        """
        if not self._skips_review(entering, _UNREVIEWED_WHILE_QUICK):
            return False
        self.baskets += entering - leaving
        self._make_room(entering, lines)
        self._make_room_for_ranks(min(lines, item_ids - self._ranks))
        return True

    def ranks_of(self, items: Ids) -> Ids:
        """The rank of each item. An item not seen before is given the next."""
        ranks = np.empty_like(items)
        done = 0
        while (done := header.rank_items(self.arrays, items, ranks, done)) < len(items):
            self._make_room_for_ranks(1)
        return ranks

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
        handles = np.flatnonzero(self.arrays.leaves).astype(np.uint32)
        paths = self.paths(handles).relabelled(new_ranks)
        self.arrays = _without_paths(self.items[order], self.arrays.leaves)
        self._make_room(paths.size, len(paths.items))
        nodes.insert(self.arrays, paths, handles, True)
        return new_ranks

    @property
    def _ranks(self) -> int:
        return int(self.arrays.usage["ranks"][0])

    def _skips_review(self, entering: int, allowance: int) -> bool:
        """Count these baskets as added, unless they call for a review of the order. That sorts, so it is seldom."""
        if self._added_since_review + entering > self.baskets // 4 + allowance:
            return False
        self._added_since_review += entering
        return True

    def _make_room(self, paths: int, items: int) -> None:
        """Make room for a handle a basket, and for these new paths: a node an item, and an edge a path."""
        tree = self.arrays
        if self.baskets + self.baskets // 16 > len(tree.leaves):
            resize(tree.leaves, _with_spare(self.baskets))
        used, dead, edges, *_ = tree.usage.item()
        # When the nodes run out, the dead ones are reclaimed if they are over a sixth. Otherwise the array grows.
        swept = used + items > len(tree.nodes) and 6 * dead > used
        if swept:
            nodes.sweep(tree)
            used -= dead
        if not len(tree.nodes) / 4 <= used + items <= len(tree.nodes):
            resize(tree.nodes, used + max(used // 32, min(used, _SPARE_NODES)) + items)
        if swept or edges + paths > 0.75 * len(tree.edges):
            self.arrays = tree._replace(edges=np.zeros(table_size((edges + paths) * 3 // 4), np.uint32))
            nodes.link_edges(self.arrays)

    def _make_room_for_ranks(self, more: int) -> None:
        tree = self.arrays
        needed = self._ranks + more
        if needed > len(tree.header):
            resize(tree.header, _with_spare(needed))
            if 3 * len(tree.header) > 2 * len(tree.slots):
                self.arrays = tree._replace(slots=_slots_for(len(tree.header)))
                header.link_ranks(self.arrays)


def _without_paths(items: Ids, leaves: Ids) -> nodes.TreeArrays:
    """A tree that has only its root, and these items by rank."""
    rows = np.zeros(_with_spare(len(items)), nodes.HEADER_ROW)
    rows["item"][: len(items)] = items
    usage = np.array([(1, 0, 0, len(items), -1)], nodes.USAGE)
    tree = nodes.TreeArrays(np.zeros(1, nodes.NODE), rows, _slots_for(len(rows)), np.zeros(1, np.uint32), leaves, usage)
    header.link_ranks(tree)
    return tree


def _slots_for(ranks: int) -> Ids:
    return np.zeros(table_size(ranks * 3 // 4), np.uint32)


def _with_spare(rows: int) -> int:
    return rows + max(rows // 8, min(rows, _SPARE_ROWS), 8)
