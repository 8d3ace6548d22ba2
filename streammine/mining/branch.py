"""One item's conditional pattern base, projected from the FP-tree into a bit matrix.

An itemset belongs to the *branch* of its highest rank. All that a search of one branch needs lies on the paths above
that item's nodes. `project` copies them and counts their items, which gives the conditional header table. Where
FP-growth would now build a conditional tree, `build_matrix` writes a row of bits for each item worth following, with a
column for each basket. A row is that item's *cover*; an itemset's cover is the AND of its items', and its count is the
number of bits set.

A small window is quicker to search as one branch, that of the empty set. `build_whole_matrix` writes its matrix in one
pass over the nodes, with no path walked.
"""

from typing import NamedTuple, Self

import numpy as np

from streammine.mining.arrays import Counts, Ids, Records, Words, scramble, signed
from streammine.mining.jit import inline, popcount, prefetch, view
from streammine.mining.nodes import FINGERPRINT_BITS, ROOT, TreeArrays
from streammine.mining.workspace import ArrayFull, Workspace, ample

# Row 0 takes the bits of the items that are not followed. The next rows hold the baskets' fingerprints, a bit each.
FIRST_ROW = 1 + FINGERPRINT_BITS

_LOOK_AHEAD = 8
_LOWEST_BITS, _GATHER = np.uint64(0x0101010101010101), np.uint64(0x0102040810204080)
"""Multiplying by the second gathers the lowest bit of each byte into the highest byte."""
_PATH = np.dtype([("end", "i8"), ("count", "i4"), ("fingerprint", "u4")])
EXTENSION = np.dtype(
    [
        ("rank", "u4"),
        ("count", "i4"),
        ("row", "u4"),  # The cover of the itemset that this item extends, with the item.
        ("free_row", "i4"),  # The first row that it and its siblings leave unused.
        ("siblings", "i4"),  # Where they begin on the stack. They end just below it.
        ("length", "i4"),  # Of the itemset that it extends.
        ("depth", "i4"),
        ("record", "i4"),  # Its place in the ledger.
    ]
)


class Branch(NamedTuple):
    """Scratch arrays for one branch at a time. Those by rank are all zeros between branches."""

    shared_counts: Counts
    row_of: Ids
    present: Ids
    item_nodes: Ids
    paths: Records
    path_ranks: Ids
    """The ranks on the paths, one path after another."""
    stack: Records
    bits: Words
    control: np.ndarray

    @classmethod
    def for_tree(cls, tree: TreeArrays, workspace: Workspace) -> Self:
        """A kernel must `clear_branch` before it uses this."""
        return workspace.bundle(cls.allocate, ample(len(tree.header)), ample(len(tree.nodes)))

    @classmethod
    def allocate(cls, ranks: int, nodes: int, workspace: Workspace) -> Self:
        return cls(
            workspace.empty("branch counts", ranks, np.int32),
            workspace.empty("branch rows", ranks, np.uint32),
            workspace.empty("branch present", ranks, np.uint32),
            workspace.empty("branch nodes", nodes, np.uint32),
            workspace.empty("branch paths", nodes, _PATH),
            workspace.growable("branch ranks", ranks + 2 * nodes, np.uint32),
            workspace.growable("branch stack", ranks + 65_536, EXTENSION),
            workspace.growable("branch bits", 1 << 22, np.uint64),
            workspace.control,
        )


@inline
def clear_branch(tree: TreeArrays, branch: Branch) -> None:
    for rank in range(len(tree.header)):
        branch.shared_counts[rank] = 0
        branch.row_of[rank] = 0


@inline
def project(tree: TreeArrays, rank: int, item_nodes: Ids, branch: Branch) -> int:
    """Copy the paths above the rank's live nodes, and count the baskets that each lower rank shares with it.

    The ranks that were counted are listed in `branch.present`. Returns how many there are.
    """
    nodes = tree.nodes
    found = 0
    end = 0
    # Listing each rank as it is met makes every step wait for the last. With many paths, a scan afterwards is quicker.
    lists_as_met = 4 * len(item_nodes) < rank
    for row, item_node in enumerate(item_nodes):
        # The nodes lie all over the tree. Later paths can be on their way from memory while this one is walked.
        later = item_nodes[min(row + _LOOK_AHEAD, len(item_nodes) - 1)]
        for before in range(0, 25, 3):  # A path's own nodes stand just before its last, three or four to a cache line.
            prefetch(nodes, later - before)
        node = nodes[item_node]
        if end + rank > len(branch.path_ranks):
            raise ArrayFull("branch ranks")
        at = node.parent
        count = node.count
        while at != ROOT:
            other = branch.path_ranks[end] = nodes[at].rank
            end += 1
            if lists_as_met:
                branch.present[found] = other
                found += branch.shared_counts[other] == 0
            branch.shared_counts[other] += count
            at = nodes[at].parent
        path = branch.paths[row]
        path.end = end
        path.count = count
        path.fingerprint = node.fingerprint
    for other in range(0 if lists_as_met else rank):
        branch.present[found] = other
        found += branch.shared_counts[other] != 0
    return found


@inline
def clear_ranks(branch: Branch, ranks: Ids) -> None:
    """Zero what `project` and its caller have noted for these ranks."""
    for rank in ranks:
        branch.shared_counts[rank] = 0
        branch.row_of[rank] = 0


@view
def matrix_for(baskets: int, branch: Branch) -> Words:
    """`branch.bits` as a matrix with a column for each of so many baskets."""
    words = (baskets + 63) // 64
    rows = len(branch.bits) // words
    return branch.bits[: rows * words].reshape(rows, words)


@inline
def build_matrix(tree: TreeArrays, rank: int, branch: Branch, covers: Words, rows: int) -> None:
    """After `project`: write the cover of each rank into the row that `branch.row_of` names, all below `rows`."""
    if rows > len(covers):
        raise ArrayFull("branch bits")
    branch.bits[: rows * covers.shape[1]] = 0
    column = 0
    begin = 0
    low = high = np.uint64(0)
    for path in branch.paths:
        if column == tree.header[rank].count:
            break
        # A path's baskets are in or out of a cover together, so the first of them can carry the whole fingerprint.
        first = column
        shift = np.uint64(8 * (column & 7))
        low |= np.uint64(path.fingerprint & 255) << shift
        high |= np.uint64(path.fingerprint >> 8) << shift
        last = column + path.count
        while column < last:
            word, mask, column = _take_word(column, last)
            for other in branch.path_ranks[begin : path.end]:
                covers[branch.row_of[other], word] |= mask
        begin = path.end
        if column >> 3 != first >> 3 or column == tree.header[rank].count:
            _write_fingerprints(covers, first, low, high)
            low = high = np.uint64(0)


@inline
def build_whole_matrix(tree: TreeArrays, branch: Branch, covers: Words, rows: int) -> None:
    """Like `build_matrix`, for all the baskets. A node has a run of columns, and deals them out to its children."""
    if rows > len(covers):
        raise ArrayFull("branch bits")
    words = covers.shape[1]
    branch.bits[: rows * words] = 0
    for at in range(words, FIRST_ROW * words):
        branch.bits[at] = scramble(at)
    next_column = branch.item_nodes
    next_column[ROOT] = 0
    for at in range(1, tree.usage[0].nodes):
        node = tree.nodes[at]
        column = signed(next_column[node.parent])
        last = column + node.count
        next_column[at] = column
        next_column[node.parent] = last
        while column < last:
            word, mask, column = _take_word(column, last)
            covers[branch.row_of[node.rank], word] |= mask


@inline
def _take_word(column: int, last: int) -> tuple[np.uint64, np.uint64, int]:
    """The first word of the columns up to `last`, their bits in it, and the column that follows those."""
    run = min(last - column, 64 - (column & 63))
    mask = ~np.uint64(0) >> np.uint64(64 - run) << np.uint64(column & 63)
    return np.uint64(column >> 6), mask, column + run


@inline
def _write_fingerprints(covers: Words, column: int, low: np.uint64, high: np.uint64) -> None:
    """Write those of the eight columns around this one, which are given as a low byte and a high byte for each."""
    word = column >> 6
    shift = np.uint64(column & 56)
    for bit in range(FINGERPRINT_BITS):
        spread = (low if bit < 8 else high) >> np.uint64(bit & 7) & _LOWEST_BITS
        covers[1 + bit, word] |= spread * _GATHER >> np.uint64(56) << shift


@inline
def count_shared(covers: Words, one: int, other: int) -> int:
    """How many baskets are in the covers of both rows."""
    count = 0
    for word in range(covers.shape[1]):
        count += popcount(covers[one, word] & covers[other, word])
    return count


@inline
def intersect(covers: Words, one: int, other: int, target: int) -> None:
    """Write the AND of two rows into the target row."""
    if target >= len(covers):
        raise ArrayFull("branch bits")
    for word in range(covers.shape[1]):
        covers[target, word] = covers[one, word] & covers[other, word]


@inline
def fingerprint_of_cover(covers: Words, row: int) -> int:
    """The fingerprint of the baskets in a row's cover. See `nodes`."""
    fingerprint = 0
    for bit in range(FINGERPRINT_BITS):
        folded = np.uint64(0)
        for word in range(covers.shape[1]):
            folded ^= covers[row, word] & covers[1 + bit, word]
        fingerprint |= (popcount(folded) & 1) << bit
    return fingerprint
