"""The delta re-mine: itemset counts that are carried from tick to tick.

Only the subsets of arriving and expiring baskets change their counts. So the ledger keeps a *record* of every itemset
that is frequent or nearly so, down to `min_tracked` baskets, and a plain counter for each itemset on the *border* just
beyond those. An itemset with no record holds a border set, so it cannot be frequent while every border counter is
under the threshold. When one gets there, that one branch is counted again from the FP-tree.

For example, at a threshold of 10, itemsets in 7 baskets or more are tracked. Tea sells less than jam and bun, so
these three lie in its branch:

    {tea, jam}        12   a record, and frequent
    {tea, bun}         8   a record
    {tea, jam, bun}    6   a border counter

A basket of all three adds 1 to each. The second such basket makes {tea, bun} frequent, with no look at the tree. The
fourth brings the border counter to 10, and the branch of tea is counted again.

Updating the counts costs what the slide's baskets touch. But every tick then passes all the frequent itemsets through
the closed-set index, so its cost still follows the size of the result. What it saves is projecting the whole tree.
"""

import numpy as np

from streammine.mining.arrays import Flags, Ids, resize
from streammine.mining.branch import Branch
from streammine.mining.index import ClosedIndex, IndexChecks
from streammine.mining.itemsets import Itemsets
from streammine.mining.ledger.layout import CELLS, REGION, LedgerArrays
from streammine.mining.ledger.recount import recount_stale
from streammine.mining.ledger.updating import apply_baskets, index_frequent
from streammine.mining.tree import FPTree
from streammine.mining.workspace import Workspace, ample


class Ledger:
    """The carried counts of one tree, valid until that is reordered. Whoever changes the tree calls `record`."""

    def __init__(self, max_words: int) -> None:
        self._arrays = LedgerArrays(np.zeros(0, REGION), np.empty(max_words, np.int32))
        self._pending: list[tuple[Itemsets, Ids, int]] = []

    def record(self, paths: Itemsets, handles: Ids, change: int) -> None:
        """Queue the paths of baskets that have just arrived in the tree (+1), or are about to leave it (-1)."""
        self._pending.append((paths, handles, change))

    def closed(self, tree: FPTree, min_count: int, limit: int, workspace: Workspace) -> tuple[Itemsets, IndexChecks]:
        """The closed itemsets, as `search` would give them.

        Raises `TooManyPatterns` past the limit, or if the records do not fit, as on dense data.
        """
        arrays = tree.arrays
        ranks = len(arrays.header)
        min_tracked = _min_tracked(min_count)

        def recount() -> None:
            branch = Branch.for_tree(arrays, workspace)
            recount_stale(arrays, self._arrays, self._end(), min_count, min_tracked, branch)

        def read_closed() -> tuple[Itemsets, IndexChecks]:
            index = workspace.bundle(ClosedIndex.allocate, limit, ample(ranks))
            itemset = workspace.empty("itemset", ranks, np.uint32)
            index_frequent(arrays.header, self._arrays, min_count, index, itemset, workspace.control)
            return index.result()

        resize(self._arrays.regions, ranks)
        self._apply_pending(workspace)
        self._compact(unwanted=arrays.header["count"] < min_tracked)
        workspace.run(recount)
        sets, checks = workspace.run(read_closed)
        return sets.relabelled(tree.items), checks

    def _apply_pending(self, workspace: Workspace) -> None:
        queue = workspace.empty("ledger queue", 2 * (len(self._arrays.pool) // CELLS + 1), np.int32)
        # Expiries first, so that no counter passes the threshold on its way to a count below it.
        for paths, handles, change in sorted(self._pending, key=lambda entry: entry[2]):
            apply_baskets(self._arrays, paths, handles, change, queue, workspace.control)
        self._pending.clear()

    def _end(self) -> int:
        """Where the used part of the pool ends."""
        regions = self._arrays.regions
        return int((regions["start"] + regions["size"])[regions["size"] > 0].max(initial=0))

    def _compact(self, unwanted: Flags) -> None:
        """Close the gaps that recounted branches have left, once they make up a third of the pool in use.

        The regions of the `unwanted` ranks go with them.
        """
        regions, pool = self._arrays
        sizes = regions["size"]
        starts = regions["start"]
        if 2 * self._end() <= 3 * sizes.sum():
            return
        sizes[unwanted] = 0
        ranks = np.flatnonzero(sizes)
        ranks = ranks[np.argsort(starts[ranks])]
        end = 0
        for rank, start, size in zip(ranks.tolist(), starts[ranks].tolist(), sizes[ranks].tolist(), strict=True):
            pool[end : end + size] = pool[start : start + size]
            starts[rank] = end
            end += size


def _min_tracked(min_count: int) -> int:
    """The least count that gets a record. A count wanders by about its root, so the margin grows a little faster."""
    return min_count - round(min(0.3 * min_count, min_count**0.65))
