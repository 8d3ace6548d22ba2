"""The counts of given itemsets, frequent or not."""

import numpy as np

from streammine.mining.arrays import Counts, Ids, Rows
from streammine.mining.branch import (
    FIRST_ROW,
    Branch,
    build_matrix,
    clear_branch,
    clear_ranks,
    count_shared,
    intersect,
    matrix_for,
    project,
)
from streammine.mining.itemsets import MISSING, Itemsets, is_subset, items_at, starts_of
from streammine.mining.jit import kernel
from streammine.mining.nodes import TreeArrays, follow_chain
from streammine.mining.tree import FPTree
from streammine.mining.workspace import Workspace, check_stop


def count_in_tree(tree: FPTree, sets: Itemsets, workspace: Workspace) -> Counts:
    """The count of each set in the tree. Costs one projection for each branch that any of the sets lies in."""
    counts = np.zeros(sets.size, np.int32)
    if sets.size:
        ranked = sets._replace(items=tree.ranks_of(sets.items), counts=counts)
        branches = np.maximum.reduceat(ranked.items, ranked.starts[:-1])
        order = np.argsort(branches, kind="stable")
        workspace.run(
            lambda: _count_by_branch(tree.arrays, ranked, branches, order, Branch.for_tree(tree.arrays, workspace))
        )
    return counts


def count_in_family(family: Itemsets, sets: Itemsets, workspace: Workspace) -> Counts:
    """The count of each frequent set: the highest among the sets of the family that hold it. See `rules`."""
    rows = family.rows_of(sets, workspace)
    counts = np.where(rows == MISSING, 0, family.counts[rows]).astype(np.int32)
    if not counts.all():
        owners = np.repeat(np.arange(family.size), family.lengths)
        holders = owners[np.lexsort((-family.counts[owners], family.items))]
        starts = starts_of(np.bincount(family.items))
        _count_by_holder(family, starts, holders, sets._replace(counts=counts), workspace.control)
    return counts


@kernel
def _count_by_branch(tree: TreeArrays, sets: Itemsets, branches: Ids, order: Rows, branch: Branch) -> None:
    """Write each set's count. `order` brings the sets of one branch together, so that they share a bit matrix."""
    clear_branch(tree, branch)
    begin = 0
    while begin < len(order):
        check_stop(branch.control)
        rank = branches[order[begin]]
        end = begin
        followed = 0
        clear_ranks(branch, branch.present[: project(tree, rank, follow_chain(tree, rank, branch.item_nodes), branch)])
        while end < len(order) and branches[order[end]] == rank:
            for other in items_at(sets, order[end]):
                if other != rank and not branch.row_of[other]:
                    branch.row_of[other] = FIRST_ROW + followed
                    branch.present[followed] = other
                    followed += 1
            end += 1
        if tree.header[rank].count:
            covers = matrix_for(tree.header[rank].count, branch)
            spare = FIRST_ROW + followed
            build_matrix(tree, rank, branch, covers, spare + 1)
            for row in order[begin:end]:
                cover = 0
                for other in items_at(sets, row):
                    if other != rank:
                        intersect(covers, branch.row_of[other], cover if cover else branch.row_of[other], spare)
                        cover = spare
                sets.counts[row] = count_shared(covers, cover, cover) if cover else tree.header[rank].count
        clear_ranks(branch, branch.present[:followed])
        begin = end


@kernel
def _count_by_holder(family: Itemsets, starts: Rows, holders: Rows, sets: Itemsets, control: Rows) -> None:
    """Fill in the counts that are zero. `holders` lists for each item the sets that hold it, highest count first."""
    for row in range(len(sets.counts)):
        check_stop(control)
        items = items_at(sets, row)
        rarest = items[0]
        for item in items:
            if starts[item + 1] - starts[item] < starts[rarest + 1] - starts[rarest]:
                rarest = item
        for holder in holders[starts[rarest] : starts[rarest + 1]]:
            if sets.counts[row]:
                break
            if is_subset(items, items_at(family, holder)):
                sets.counts[row] = family.counts[holder]
