"""The full pass: CLOSET+ over the FP-tree (Wang, Han and Pei, 2003).

Branches are searched from the rarest item up, each depth first. An itemset is extended only by items that come after it
in this order, so a closed set is always met before any of its subsets with the same count. Three rules cut the search:

- *Item merging.* An item that is in every basket of the itemset joins it at once, and is not branched on.
- *Sub-itemset pruning.* If a set already found holds the itemset and has its count, nothing below can be closed.
- *Item skipping.* If an item keeps its whole count one level down, every closed set with it is found down there, and
  it is struck from the level above.

The stack holds the extensions still to try, rarest on top, so those that may follow one lie right beneath it.

Jam is never sold without tea here, so it is frequent but not closed:

>>> tea, jam, bun = range(3)
>>> tree = FPTree()
>>> handles = tree.add(Itemsets.of([[tea, jam], [tea, jam, bun], [tea]]))
>>> found, checks = search(tree, Goal.closed(min_count=2), limit=100, workspace=Workspace())
>>> sorted(zip(map(sorted, found.to_lists()), found.counts.tolist()))
[([0], 3), ([0, 1], 2)]
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from streammine.mining import index as closed_index
from streammine.mining.arrays import Flags, Ids, Records, Rows, Words, copied
from streammine.mining.branch import (
    FIRST_ROW,
    Branch,
    build_matrix,
    build_whole_matrix,
    clear_branch,
    clear_ranks,
    count_shared,
    fingerprint_of_cover,
    intersect,
    matrix_for,
    project,
)
from streammine.mining.index import ClosedIndex, IndexChecks
from streammine.mining.itemsets import Itemsets, append, items_at
from streammine.mining.jit import inline, kernel, read_row
from streammine.mining.nodes import TreeArrays, list_by_rank
from streammine.mining.parcels import pack
from streammine.mining.tree import FPTree
from streammine.mining.workspace import ArrayFull, Workspace, ample, check_stop

Found = tuple[Itemsets, IndexChecks]
TREES_AT_ONCE = 64
UNBOUNDED = 2**31 - 1
_SMALL_WINDOW = 6_000
"""In a larger one, a matrix of all the baskets makes each itemset too slow to count."""
_WORDS_PER_SALE = 400
"""Walking the path above one sale of an item takes about as long as counting so many words of covers."""
_BASKETS_PER_VECTOR = 512
_SETS_OF_ALL_TREES = 1_000_000
_JOB = np.dtype([("baskets", "i8"), ("min_count", "i8"), ("max_depth", "i8"), ("merge", "?"), ("prune", "?")])
_DONE = np.dtype([("sets", "i8"), ("items", "i8"), ("subset_checks", "i8"), ("subsumed", "i8")])
"""`sets` and `items` say where a tree's result ends among those of all the trees. Each has its own `starts`."""


class Goal(NamedTuple):
    """Which itemsets a search is to find: `merge` turns on item merging, and `prune` the other two rules."""

    min_count: int
    max_depth: int
    merge: bool
    prune: bool

    @classmethod
    def closed(cls, min_count: int) -> "Goal":
        return cls(min_count, UNBOUNDED, merge=True, prune=True)

    @classmethod
    def frequent(cls, min_count: int, max_length: int | None = None) -> "Goal":
        return cls(min_count, max_length or UNBOUNDED, merge=False, prune=False)

    @classmethod
    def covering(cls, min_count: int, max_length: int) -> "Goal":
        """Sets that between them hold each frequent itemset up to this length, with its count.

        Closed sets cut off at a length would not do: two baskets of tea, jam and bun have no closed pair.
        """
        return cls(min_count, max_length, merge=True, prune=False)

    @classmethod
    def for_rules(cls, min_count: int, max_length: int | None) -> "Goal":
        """The sets from which every rule up to this length can be drawn."""
        return cls.covering(min_count, max_length) if max_length else cls.closed(min_count)


class _SearchScratch(NamedTuple):
    branch: Branch
    found: ClosedIndex
    itemset: Ids
    skipped: Flags
    """By rank: whether item skipping has struck it from the top level."""
    node_starts: Ids
    """Where each rank's nodes begin in `branch.item_nodes`."""
    of_all_trees: Itemsets

    @classmethod
    def allocate(cls, limit: int, ranks: int, nodes: int, workspace: Workspace) -> Self:
        return cls(
            Branch.allocate(ranks, nodes, workspace),
            ClosedIndex.allocate(limit, ranks, workspace),
            workspace.empty("itemset", ranks, np.uint32),
            workspace.empty("skipped", ranks, np.bool_),
            workspace.empty("node starts", ranks, np.uint32),
            Itemsets.allocate(max(limit, _SETS_OF_ALL_TREES) + TREES_AT_ONCE, workspace, "searched"),
        )


def search(tree: FPTree, goal: Goal, limit: int, workspace: Workspace) -> Found:
    """The itemsets of the goal, valid until the workspace is used again. Raises `TooManyPatterns` past the limit."""
    return search_each([tree], [goal], limit, workspace)[0]


def search_each(
    trees: Sequence[FPTree], goals: Sequence[Goal], limit: int, workspace: Workspace, *, copy: bool = False
) -> list[Found]:
    """Search up to `TREES_AT_ONCE` in one kernel, which leaves the GIL to other threads for all that time.

    A `copy` outlives the workspace. It also raises `TooManyPatterns` if the trees have very many sets between them.
    """
    arrays = [tree.arrays for tree in trees]
    ranks = ample(max(len(each.header) for each in arrays))
    nodes = ample(max(len(each.nodes) for each in arrays))
    jobs = np.array([(tree.baskets, *goal) for tree, goal in zip(trees, goals, strict=True)], _JOB)
    done = np.empty(len(trees) + 1, _DONE)
    done[0] = 0
    table = pack(arrays)

    def attempt() -> Itemsets:
        scratch = workspace.bundle(_SearchScratch.allocate, limit, ranks, nodes)
        _search_trees(table, arrays[0], jobs, _SMALL_WINDOW, scratch, done)
        return scratch.of_all_trees

    starts, items, counts = workspace.run(attempt)
    ends = done.tolist()
    if copy:
        all_sets, all_items, *_ = ends[-1]
        starts = copied(starts[: all_sets + len(trees)])
        items = copied(items[:all_items])
        counts = copied(counts[:all_sets])
    found = []
    for number, ((first_set, first_item, *_), (end_set, end_item, *checks)) in enumerate(pairwise(ends)):
        own_starts = starts[first_set + number : end_set + number + 1]
        sets = Itemsets(own_starts, items[first_item:end_item], counts[first_set:end_set])
        found.append((sets, IndexChecks(*checks)))
    return found


@kernel
def _search_trees(
    trees: Rows, like: TreeArrays, jobs: Records, small_window: int, scratch: _SearchScratch, done: Records
) -> None:
    totals = scratch.found.totals[0]
    starts, items, counts = scratch.of_all_trees
    for number, job in enumerate(jobs):
        tree = read_row(trees, number, like)
        _search_tree(tree, job.baskets, small_window, Goal(job.min_count, job.max_depth, job.merge, job.prune), scratch)
        before = done[number]
        result = Itemsets(starts[before.sets + number :], items[before.items :], counts[before.sets : -TREES_AT_ONCE])
        result.starts[0] = 0
        for row in range(totals.sets):
            ranks = items_at(scratch.found.sets, row)
            for at, rank in enumerate(ranks):
                scratch.itemset[at] = tree.header[rank].item
            append(result, row, scratch.itemset[: len(ranks)], scratch.found.sets.counts[row])
        after = done[number + 1]
        after.sets = before.sets + totals.sets
        after.items = before.items + result.starts[totals.sets]
        after.subset_checks = totals.subset_checks
        after.subsumed = totals.subsumed


@inline
def _search_tree(tree: TreeArrays, baskets: int, small_window: int, goal: Goal, scratch: _SearchScratch) -> None:
    ranks = len(tree.header)
    clear_branch(tree, scratch.branch)
    closed_index.clear(scratch.found, ranks)
    if 0 < baskets <= small_window and _has_few_items(tree, baskets, goal.min_count):
        covers = matrix_for(baskets + -baskets % _BASKETS_PER_VECTOR, scratch.branch)
        _empty_stack(goal, scratch, covers, _open_whole_tree(tree, goal, scratch, covers))
        return
    scratch.skipped[:ranks] = False
    scratch.node_starts[: ranks + 1] = 0
    list_by_rank(tree, goal.min_count, scratch.node_starts, scratch.branch.item_nodes)
    for rank in range(ranks - 1, -1, -1):
        if tree.header[rank].count >= goal.min_count and not scratch.skipped[rank]:
            covers = matrix_for(tree.header[rank].count, scratch.branch)
            _empty_stack(goal, scratch, covers, _open_branch(tree, rank, goal, scratch, covers))


@inline
def _has_few_items(tree: TreeArrays, baskets: int, min_count: int) -> bool:
    """Whether counting every pair of frequent items in one matrix is quicker than projecting each branch."""
    items = 0
    sales = 0
    for row in tree.header:
        items += row.count >= min_count
        sales += row.count * (row.count >= min_count)
    pairs = items * items // 2
    return pairs * baskets // 64 <= _WORDS_PER_SALE * sales


@inline
def _empty_stack(goal: Goal, scratch: _SearchScratch, covers: Words, top: int) -> None:
    while top:
        check_stop(scratch.branch.control)
        top = _extend(goal, scratch, covers, top - 1)


@inline
def _open_whole_tree(tree: TreeArrays, goal: Goal, scratch: _SearchScratch, covers: Words) -> int:
    """Stack the frequent items, as extensions of the empty set. Returns the height of the stack."""
    branch = scratch.branch
    top = 0
    for rank, row in enumerate(tree.header):
        if row.count >= goal.min_count:
            branch.row_of[rank] = FIRST_ROW + top
            top = _push(branch.stack, 0, top, rank, row.count, FIRST_ROW + top)
    build_whole_matrix(tree, branch, covers, FIRST_ROW + top)
    _label(branch.stack, 0, top, 0, 1, FIRST_ROW + top)
    return top


@inline
def _open_branch(tree: TreeArrays, rank: int, goal: Goal, scratch: _SearchScratch, covers: Words) -> int:
    """Take the item alone, and stack its extensions. Returns the height of the stack."""
    branch = scratch.branch
    itemset = scratch.itemset
    check_stop(branch.control)
    count = tree.header[rank].count
    key = closed_index.key_of(tree.header[rank].count, tree.header[rank].fingerprint)
    itemset[0] = rank
    length = 1
    top = 0
    if goal.prune and closed_index.is_subsumed(scratch.found, itemset[:1], key):
        return 0
    item_nodes = branch.item_nodes[scratch.node_starts[rank] : scratch.node_starts[rank + 1]]
    present = branch.present[: project(tree, rank, item_nodes, branch)]
    for other in present:
        shared = branch.shared_counts[other]
        if shared < goal.min_count or scratch.skipped[other]:
            continue
        if goal.prune and shared == tree.header[other].count:
            scratch.skipped[other] = True
        if goal.merge and shared == count:
            itemset[length] = other
            length += 1
        elif goal.max_depth > 1:
            branch.row_of[other] = FIRST_ROW + top
            top = _push(branch.stack, 0, top, other, shared, FIRST_ROW + top)
    if top and (goal.prune or goal.max_depth > 2):
        build_matrix(tree, rank, branch, covers, FIRST_ROW + top)
    clear_ranks(branch, present)
    _accept(goal, scratch, length, count, key)
    _label(branch.stack, 0, top, length, 2, FIRST_ROW + top)
    return top


@inline
def _extend(goal: Goal, scratch: _SearchScratch, covers: Words, at: int) -> int:
    """Take the extension on top of the stack, and put its own in its place. Returns the new height."""
    stack = scratch.branch.stack
    itemset = scratch.itemset
    count = stack[at].count
    row = stack[at].row
    free_row = stack[at].free_row
    depth = stack[at].depth
    if not count:  # It was skipped.
        return at
    itemset[stack[at].length] = stack[at].rank
    length = stack[at].length + 1
    top = at
    key = closed_index.key_of(count, fingerprint_of_cover(covers, row)) if goal.prune else 0
    if goal.prune and closed_index.is_subsumed(scratch.found, itemset[:length], key):
        return at
    for sibling in stack[stack[at].siblings if depth < goal.max_depth else at : at]:
        shared = count_shared(covers, row, sibling.row) if sibling.count else 0
        if shared < goal.min_count:
            continue
        if goal.prune and shared == sibling.count:
            sibling.count = 0  # Skipped from now on.
        if goal.merge and shared == count:
            itemset[length] = sibling.rank
            length += 1
        else:
            intersect(covers, row, sibling.row, free_row + top - at)
            top = _push(stack, at, top, sibling.rank, shared, free_row + top - at)
    _accept(goal, scratch, length, count, key)
    _label(stack, at, top, length, depth + 1, free_row + top - at)
    return top


@inline
def _accept(goal: Goal, scratch: _SearchScratch, length: int, count: int, key: int) -> None:
    """Add the first `length` items of the itemset to the result."""
    if goal.prune:
        closed_index.insert(scratch.found, scratch.itemset[:length], key)
    else:
        closed_index.keep(scratch.found, scratch.itemset[:length], count)


@inline
def _push(stack: Records, bottom: int, top: int, rank: int, count: int, row: int) -> int:
    """Insert among the siblings from `bottom` up, keeping the rarest on top."""
    if top == len(stack):
        raise ArrayFull("branch stack")
    at = top
    while at > bottom and stack[at - 1].count < count:
        stack[at] = stack[at - 1]
        at -= 1
    stack[at].rank = rank
    stack[at].count = count
    stack[at].row = row
    return top + 1


@inline
def _label(stack: Records, bottom: int, top: int, length: int, depth: int, free_row: int) -> None:
    """Tell the extensions from `bottom` to `top` what they extend, and where their siblings begin."""
    for extension in stack[bottom:top]:
        extension.siblings = bottom
        extension.length = length
        extension.depth = depth
        extension.free_row = free_row
