"""Counts Apriori's candidates in a prefix tree, so that a basket meets only those that it begins to match.

Of three candidate pairs, {1, 2} and {1, 3} share the node of item 1. Only the first basket could hold a frequent
triple, so it alone is kept for the next pass:

>>> candidates = Itemsets.of([[1, 2], [1, 3], [2, 3]], counts=[0, 0, 0])
>>> Trie(candidates).count_and_trim(Itemsets.of([[1, 2, 3, 4], [1, 2], [3, 4]])).to_lists()
[[1, 2, 3]]
>>> candidates.counts.tolist()
[2, 1, 1]
"""

from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Ids, Records, Rows
from streammine.mining.itemsets import Itemsets, append, items_at, starts_of
from streammine.mining.jit import inline, kernel

_STEP = np.dtype([("node", "i8"), ("end", "i8"), ("at", "i8")])
"""At one depth: the node to try next, where its siblings end, and the place in the basket."""


class _TrieNodes(NamedTuple):
    """The nodes depth by depth, from the root at 0. The leaves come last, one for each candidate."""

    items: Ids
    children: Rows
    """Those of a node are `children[node]` up to `children[node + 1]`, by rising item."""
    counts: Counts


class Trie:
    """A prefix tree of candidates that are of one length and in dictionary order. It adds to their counts in place."""

    def __init__(self, candidates: Itemsets) -> None:
        matrix = candidates.items.reshape(candidates.size, -1)
        is_first = np.arange(candidates.size) == 0  # Whether a candidate is the first to have its prefix.
        items = [np.zeros(1, np.uint32)]
        families = []
        for column in matrix.T:
            parents = np.flatnonzero(is_first)
            is_first[1:] |= column[1:] != column[:-1]
            families.append(np.add.reduceat(is_first, parents, dtype=np.int64))
            items.append(column[is_first])
        self._nodes = _TrieNodes(np.concatenate(items), starts_of(np.concatenate(families)) + 1, candidates.counts)
        self._path = np.zeros(matrix.shape[1], _STEP)

    def count_and_trim(self, baskets: Itemsets) -> Itemsets:
        """Count these baskets in, and return what is left of them for the next level.

        An item of a frequent set of k + 1 is in k of its subsets, all of them candidates. So an item that is in fewer
        than k of the candidates that a basket holds is of no more use there, nor is a basket left with only k items.
        """
        trimmed = baskets.copy()
        hits = np.zeros(baskets.lengths.max(initial=0), np.int32)
        kept = np.empty(len(hits), np.uint32)
        return trimmed.first(_count_and_trim(self._nodes, self._path, baskets, hits, kept, trimmed))


@kernel
def _count_and_trim(
    nodes: _TrieNodes, path: Records, baskets: Itemsets, hits: Counts, kept: Ids, trimmed: Itemsets
) -> int:
    size = 0
    for row in range(len(baskets.counts)):
        basket = items_at(baskets, row)
        length = 0
        _count_basket(nodes, path, basket, hits)
        for at, item in enumerate(basket):
            kept[length] = item
            length += hits[at] >= len(path)
            hits[at] = 0
        if length > len(path):
            size = append(trimmed, size, kept[:length], 1)
    return size


@inline
def _count_basket(nodes: _TrieNodes, path: Records, basket: Ids, hits: Counts) -> None:
    """Count the candidates that the basket holds, and in `hits` how many of them each of its items is in.

    At each depth, a node's children and the rest of the basket are walked side by side.
    """
    depth = 0
    first_leaf = len(nodes.items) - len(nodes.counts)
    node = nodes.children[0]
    end = nodes.children[1]
    at = 0
    while True:
        if node == end or len(basket) - at < len(path) - depth:  # Nothing more can match at this depth.
            if not depth:
                return
            depth -= 1
            node = path[depth].node
            end = path[depth].end
            at = path[depth].at + 1
        elif nodes.items[node] < basket[at]:
            node = _first_not_below(nodes.items, node + 1, end, basket[at])
        elif nodes.items[node] > basket[at]:
            at += 1
        elif node < first_leaf:
            path[depth].node = node + 1
            path[depth].end = end
            path[depth].at = at
            end = nodes.children[node + 1]
            node = nodes.children[node]
            at += 1
            depth += 1
        else:
            nodes.counts[node - first_leaf] += 1
            hits[at] += 1
            for step in path[:depth]:
                hits[step.at] += 1
            node += 1
            at += 1


@inline
def _first_not_below(items: Ids, low: int, high: int, wanted: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if items[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low
