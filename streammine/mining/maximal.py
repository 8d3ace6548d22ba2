"""Thinning a family of frequent itemsets down to the closed ones, or the maximal ones."""

import numpy as np

from streammine.mining.arrays import Flags, Ids, Rows, scramble
from streammine.mining.itemsets import MISSING, Itemsets, find, hash_of, is_subset, items_at, leave_out, starts_of
from streammine.mining.jit import kernel
from streammine.mining.workspace import Workspace, check_stop


def closed_among(frequent: Itemsets, workspace: Workspace) -> Itemsets:
    """The closed itemsets, given all the frequent ones."""
    closed = np.ones(frequent.size, np.bool_)
    subset = np.empty(frequent.lengths.max(initial=0), np.uint32)
    _strike_subsets(frequent, frequent.hashed(workspace), closed, subset, workspace.control)
    return frequent.where(closed)


def maximal_among(closed: Itemsets, workspace: Workspace) -> Itemsets:
    """The maximal itemsets, given the closed ones."""
    starts = starts_of(np.bincount(closed.items))
    maximal = np.zeros(closed.size, np.bool_)
    longest_first = np.argsort(-closed.lengths, kind="stable")
    holders = np.empty(starts[-1], np.int64)
    _mark_maximal(closed, longest_first, starts, starts.copy(), holders, maximal, workspace.control)
    return closed.where(maximal)


@kernel
def _strike_subsets(frequent: Itemsets, slots: Ids, closed: Flags, subset: Ids, control: Rows) -> None:
    """Clear the flag of each set that has the count of a superset one item longer."""
    for row in range(len(closed)):
        check_stop(control)
        items = items_at(frequent, row)
        for out in range(len(items)):
            leave_out(items, out, subset)
            shorter = find(frequent, slots, subset[: len(items) - 1], hash_of(items) ^ scramble(items[out]))
            if shorter != MISSING and frequent.counts[shorter] == frequent.counts[row]:
                closed[shorter] = False


@kernel
def _mark_maximal(
    closed: Itemsets, order: Rows, starts: Rows, ends: Rows, holders: Rows, maximal: Flags, control: Rows
) -> None:
    """Flag the sets that lie in no longer one. `holders[starts[item] : ends[item]]` are those so far with the item."""
    for row in order:
        check_stop(control)
        items = items_at(closed, row)
        rarest = items[0]
        for item in items:
            if ends[item] - starts[item] < ends[rarest] - starts[rarest]:
                rarest = item
        for holder in holders[starts[rarest] : ends[rarest]]:
            if is_subset(items, items_at(closed, holder)):
                break
        else:
            maximal[row] = True
            for item in items:
                holders[ends[item]] = row
                ends[item] += 1
