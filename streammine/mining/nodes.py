"""The FP-tree's arrays, and the kernels that change them.

Items are known here by *rank*, their row in the header table; common items have low ranks. A basket is the path of its
ranks in rising order, so a node's ancestors all rank below it. Each header row starts a chain through its item's nodes.

A new path is written into consecutive nodes. So a parent always stands before its children, most nodes are found just
after their parent, and only the others need a place in the `edges` hash table.

A node that no basket passes any more stays where it is, with a count of zero, until a basket revives it or `sweep`
closes the gap.

Every basket draws a random 16-bit number, and a *fingerprint* is the XOR of these numbers over some baskets. Two
itemsets that differ in fingerprint cannot be in the same baskets, which spares the closed-set index most comparisons.
"""

from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Ids, Records, scramble, sort_span
from streammine.mining.itemsets import Itemsets, items_at
from streammine.mining.jit import inline, kernel, view

NODE = np.dtype([("parent", "u4"), ("rank", "u4"), ("next", "u4"), ("count", "i4"), ("fingerprint", "u2")])
HEADER_ROW = np.dtype([("item", "u4"), ("first", "u4"), ("count", "i4"), ("fingerprint", "u2")])
USAGE = np.dtype([("nodes", "i8"), ("dead", "i8"), ("edges", "i8"), ("ranks", "i8"), ("last_handle", "i8")])
ROOT = 0
"""Also ends a chain, and marks an empty slot or an unused handle."""
FINGERPRINT_BITS = 16


class TreeArrays(NamedTuple):
    """An FP-tree as kernels see it."""

    nodes: Records
    header: Records
    """Its spare rows have a count of zero."""
    slots: Ids
    """A hash table from item to rank."""
    edges: Ids
    leaves: Ids
    """For each basket's handle, the node where its path ends."""
    usage: Records


@inline
def fingerprint_of(handle: int) -> int:
    """A basket's random number."""
    return scramble(handle) & ((1 << FINGERPRINT_BITS) - 1)


@inline
def _edge_slot(tree: TreeArrays, parent: int, rank: int) -> int:
    """The slot that holds this child, or the empty one where it belongs."""
    slot = scramble(parent << 32 | rank) & (len(tree.edges) - 1)
    while tree.edges[slot]:
        child = tree.nodes[tree.edges[slot]]
        if child.parent == parent and child.rank == rank:
            break
        slot = (slot + 1) & (len(tree.edges) - 1)
    return slot


@inline
def _child(tree: TreeArrays, parent: int, rank: int) -> int:
    """The child with this rank, which is made, dead, if there is none."""
    usage = tree.usage[0]
    nodes = tree.nodes
    new: int = usage.nodes
    if parent + 1 < new:
        if nodes[parent + 1].parent == parent and nodes[parent + 1].rank == rank:
            return parent + 1
        slot = _edge_slot(tree, parent, rank)
        if tree.edges[slot]:
            return int(tree.edges[slot])
        tree.edges[slot] = new
        usage.edges += 1
    node = nodes[new]
    node.parent = parent
    node.rank = rank
    node.count = 0
    node.fingerprint = 0
    node.next = tree.header[rank].first
    tree.header[rank].first = new
    usage.nodes += 1
    usage.dead += 1
    return new


@inline
def _count(tree: TreeArrays, at: int, change: int, fingerprint: int) -> None:
    """Add `change` to a node and to its header row."""
    node = tree.nodes[at]
    tree.usage[0].dead += (node.count + change == 0) - (node.count == 0)
    node.count += change
    node.fingerprint ^= fingerprint
    tree.header[node.rank].count += change
    tree.header[node.rank].fingerprint ^= fingerprint


@inline
def free_handle(tree: TreeArrays) -> int:
    """The next handle that is not in use. Baskets mostly leave in the order that they came, so it is soon found."""
    usage = tree.usage[0]
    while True:
        usage.last_handle = usage.last_handle + 1 if usage.last_handle + 1 < len(tree.leaves) else 0
        if tree.leaves[usage.last_handle] == ROOT:
            return int(usage.last_handle)


@inline
def insert_path(tree: TreeArrays, ranks: Ids, handle: int) -> None:
    """Sort a basket's ranks in place, and add each once. The caller has made room for a node a rank, and an edge."""
    sort_span(ranks, 0, len(ranks))
    at = ROOT
    fingerprint = fingerprint_of(handle)
    for place, rank in enumerate(ranks):
        if place == 0 or rank != ranks[place - 1]:
            at = _child(tree, at, rank)
            _count(tree, at, 1, fingerprint)
    tree.leaves[handle] = at


@inline
def remove_path(tree: TreeArrays, handle: int) -> None:
    """Count down the path of a basket."""
    at = tree.leaves[handle]
    fingerprint = fingerprint_of(handle)
    while at != ROOT:
        _count(tree, at, -1, fingerprint)
        at = tree.nodes[at].parent
    tree.leaves[handle] = ROOT


@kernel
def insert(tree: TreeArrays, paths: Itemsets, handles: Ids, has_handles: bool) -> None:
    """Add the paths under these handles. Unless it `has_handles`, free ones are written there."""
    for row in range(len(handles)):
        if not has_handles:
            handles[row] = free_handle(tree)
        insert_path(tree, items_at(paths, row), handles[row])


@kernel
def remove(tree: TreeArrays, handles: Ids) -> None:
    for handle in handles:
        remove_path(tree, handle)


@kernel
def read_paths(tree: TreeArrays, handles: Ids, paths: Itemsets) -> None:
    """Write the baskets' paths, each sorted. With no room for items, only work out `paths.starts`."""
    for row, handle in enumerate(handles):
        at = tree.leaves[handle]
        length = 0
        while at != ROOT:
            length += 1
            if len(paths.items):
                paths.items[paths.starts[row + 1] - length] = tree.nodes[at].rank
            at = tree.nodes[at].parent
        paths.starts[row + 1] = paths.starts[row] + length


@view
def follow_chain(tree: TreeArrays, rank: int, found: Ids) -> Ids:
    """The rank's live nodes, as the first part of `found`."""
    at = tree.header[rank].first
    size = 0
    while at != ROOT:
        if tree.nodes[at].count:
            found[size] = at
            size += 1
        at = tree.nodes[at].next
    return found[:size]


@inline
def list_by_rank(tree: TreeArrays, min_count: int, starts: Ids, found: Ids) -> None:
    """List the live nodes of all frequent items by a counting sort, which is quicker than following every chain.

    `starts` comes as zeros. Afterwards a rank's nodes are `found[starts[rank] : starts[rank + 1]]`.
    """
    nodes = tree.nodes[: tree.usage[0].nodes]
    size = 0
    for node in nodes[1:]:
        starts[node.rank] += node.count > 0
    for rank, row in enumerate(tree.header):
        size += starts[rank] if row.count >= min_count else 0
        starts[rank] = size
    starts[len(tree.header)] = size
    for at in range(1, len(nodes)):
        if nodes[at].count and tree.header[nodes[at].rank].count >= min_count:
            starts[nodes[at].rank] -= 1
            found[starts[nodes[at].rank]] = at


@kernel
def sweep(tree: TreeArrays) -> None:
    """Close up the dead nodes, keeping the order of the rest. `link_edges` must follow."""
    nodes = tree.nodes
    usage = tree.usage[0]
    size = 1
    for at in range(1, usage.nodes):  # Until the move, `next` says where a node is going.
        nodes[at].next = size
        nodes[at].parent = nodes[nodes[at].parent].next
        size += nodes[at].count > 0
    for handle in range(len(tree.leaves)):
        tree.leaves[handle] = nodes[tree.leaves[handle]].next
    for row in tree.header:
        row.first = ROOT
    for at in range(1, usage.nodes):
        if nodes[at].count:
            place = nodes[at].next
            row = tree.header[nodes[at].rank]
            nodes[at].next = row.first
            row.first = place
            nodes[place] = nodes[at]
    usage.nodes = size
    usage.dead = 0


@kernel
def link_edges(tree: TreeArrays) -> None:
    """Fill an empty `edges` table."""
    usage = tree.usage[0]
    mask = len(tree.edges) - 1
    usage.edges = 0
    for at in range(1, usage.nodes):
        node = tree.nodes[at]
        if node.parent != at - 1:
            slot = scramble(np.int64(node.parent) << 32 | node.rank) & mask
            while tree.edges[slot]:
                slot = (slot + 1) & mask
            tree.edges[slot] = at
            usage.edges += 1
