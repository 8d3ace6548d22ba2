"""Counting a branch afresh from the FP-tree."""

from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Counts, Words, sort_span
from streammine.mining.branch import (
    FIRST_ROW,
    Branch,
    build_matrix,
    clear_branch,
    clear_ranks,
    count_shared,
    fingerprint_of_cover,
    intersect,
    matrix_for,
    project,
)
from streammine.mining.jit import inline, kernel
from streammine.mining.ledger import layout
from streammine.mining.nodes import TreeArrays, follow_chain
from streammine.mining.workspace import ArrayFull, check_stop


@kernel
def recount_stale(
    tree: TreeArrays, ledger: layout.LedgerArrays, used: int, min_count: int, min_tracked: int, branch: Branch
) -> None:
    """Recount each frequent item's branch that might hold a frequent itemset with no record.

    The new regions go after the first `used` words of the pool.
    """
    clear_branch(tree, branch)
    for rank in range(len(tree.header)):
        region = ledger.regions[rank]
        if tree.header[rank].count >= min_count and (not region.size or region.ceiling >= min_count):
            region.size = 0
            words = ledger.pool[used:]
            covers = matrix_for(tree.header[rank].count, branch)
            region.buckets, size, top = _count_pairs(tree, rank, min_tracked, branch, covers, words)
            while top:
                check_stop(branch.control)
                size, top = _count_extensions(min_tracked, branch, covers, words, size, top - 1)
            region.start = used
            region.size = size
            region.ceiling = min_tracked - 1
            used += size


@inline
def _count_pairs(
    tree: TreeArrays, rank: int, min_tracked: int, branch: Branch, covers: Words, words: Counts
) -> tuple[int, int, int]:
    """Fill the buckets and stack the pairs to follow. Returns the buckets, the words used and the stack's height."""
    check_stop(branch.control)
    present = branch.present[: project(tree, rank, follow_chain(tree, rank, branch.item_nodes), branch)]
    shared = 0
    for other in present:
        shared += branch.shared_counts[other]
    buckets = 1
    while buckets < min(rank, 3 * shared // min_tracked):
        buckets *= 2
    size = layout.BUCKET_WORDS * buckets
    if size > len(words):
        raise TooManyPatterns
    words[:size] = 0

    followed = 0
    for other in present:
        bucket = layout.BUCKET_WORDS * (other & (buckets - 1))
        if words[bucket + layout.SUM] + branch.shared_counts[other] < min_tracked:
            words[bucket + layout.SUM] += branch.shared_counts[other]
            branch.shared_counts[other] = 0
        else:
            present[followed] = other
            followed += 1
    sort_span(present, 0, followed)

    for top, other in enumerate(present[:followed]):
        bucket = layout.BUCKET_WORDS * (other & (buckets - 1))
        record = size
        size = _write_record(words, size, other, branch.shared_counts[other], layout.NONE, top)
        words[record + layout.NEXT] = words[bucket + layout.CHAIN]
        words[bucket + layout.CHAIN] = record
        branch.row_of[other] = FIRST_ROW + top
        pair = branch.stack[top]
        pair.record = record
        pair.row = FIRST_ROW + top
        pair.siblings = 0
        pair.free_row = FIRST_ROW + followed
    if followed:
        build_matrix(tree, rank, branch, covers, FIRST_ROW + followed)
    clear_ranks(branch, present[:followed])
    return buckets, size, followed


@inline
def _count_extensions(
    min_tracked: int, branch: Branch, covers: Words, words: Counts, size: int, place: int
) -> tuple[int, int]:
    """Fill the cells of the record on top of the stack, and put the extensions to follow in its place."""
    stack = branch.stack
    top = place
    record = stack[top].record
    row = stack[top].row
    siblings = stack[top].siblings
    free_row = stack[top].free_row
    words[record + layout.FINGERPRINT] = fingerprint_of_cover(covers, row)
    for cell, sibling in enumerate(stack[siblings:place]):
        shared = count_shared(covers, row, sibling.row)
        if shared < min_tracked:
            words[record + layout.CELLS + cell] = shared
            continue
        if top == len(stack):
            raise ArrayFull("branch stack")
        words[record + layout.CELLS + cell] = layout.LINK + size
        stack[top].record = size
        stack[top].row = free_row + top - place
        intersect(covers, row, sibling.row, stack[top].row)
        size = _write_record(words, size, words[sibling.record + layout.RANK], shared, record, top - place)
        top += 1
    for extension in stack[place:top]:
        extension.siblings = place
        extension.free_row = free_row + top - place
    return size, top


@inline
def _write_record(words: Counts, record: int, rank: int, count: int, parent: int, width: int) -> int:
    """Write the fields of a record, and return where it ends."""
    if record + layout.CELLS + width > len(words):
        raise TooManyPatterns
    words[record + layout.RANK] = rank
    words[record + layout.COUNT] = count
    words[record + layout.PARENT] = parent
    words[record + layout.WIDTH] = width
    return record + layout.CELLS + width
