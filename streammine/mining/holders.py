"""The baskets that hold an item (its *holders*, or tid list), and the counts of itemsets by basket size.

These work on baskets in flat arrays, so they need no FP-tree and any thread may call them.
"""

from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Ids, Rows, Words
from streammine.mining.itemsets import Itemsets, items_at, starts_of
from streammine.mining.jit import inline, kernel, popcount
from streammine.mining.workspace import Workspace, check_stop

_UNWANTED = -1
_UNUSED_ROW, _COVER_ROW, _FIRST_ROW = range(3)


def holders_of(baskets: Itemsets, items: Ids, totals: Counts) -> Itemsets:
    """For each of these distinct items, the rows of the baskets that hold it. `totals` has every item's count."""
    starts = starts_of(totals[items])
    holders = Itemsets(starts, np.empty(starts[-1], np.uint32), totals[items])
    cursors = np.full(len(totals), _UNWANTED)
    cursors[items] = starts[:-1]
    _list_holders(baskets, cursors, holders.items)
    return holders


class _SizeScratch(NamedTuple):
    row_of: Ids
    """By item, its row of `bits`."""
    bits: Words
    ends: Rows
    """By class, the column where its baskets end."""
    control: Rows


def count_by_size(baskets: Itemsets, class_of_size: Rows, sets: Itemsets, counts: Counts, workspace: Workspace) -> None:
    """Add to `counts[set, class]` the baskets of that size class that hold the set. Classes rise with size.

    Sets are grouped by their rarest item. Its baskets, smallest first, are the columns of a bit matrix with a row for
    each other item of the group, so a set's count in a class is the bits in one run of columns of an AND of rows.
    """
    if not (sets.size and baskets.size):
        return
    baskets = baskets.take(np.argsort(baskets.lengths, kind="stable"))
    totals = np.bincount(baskets.items, minlength=sets.items.max() + 1).astype(np.int32)
    rarest = np.minimum.reduceat(totals[sets.items].astype(np.int64) << 32 | sets.items, sets.starts[:-1])
    order = np.argsort(rarest, kind="stable")
    items, firsts = np.unique(rarest[order], return_index=True)
    groups = Itemsets(np.append(firsts, sets.size), order.astype(np.uint32), np.zeros(len(items), np.int32))
    items = items.astype(np.uint32)
    # A group's other items are no rarer than its own, so its matrix has about a bit for each item sold, at most.
    words = len(baskets.items) // 64 + len(totals) + _FIRST_ROW * (baskets.size // 64 + 1)
    scratch = _SizeScratch(
        np.zeros(len(totals), np.uint32),
        np.empty(words, np.uint64),
        np.empty(counts.shape[1], np.int64),
        workspace.control,
    )
    holders = holders_of(baskets, items, totals)
    _count_groups(baskets, class_of_size[baskets.lengths], holders, items, sets, groups, counts, scratch)


@kernel
def _list_holders(baskets: Itemsets, cursors: Rows, holders: Ids) -> None:
    row = 0
    for at in range(len(baskets.items)):
        item = baskets.items[at]
        if cursors[item] != _UNWANTED:
            while baskets.starts[row + 1] <= at:
                row += 1
            holders[cursors[item]] = row
            cursors[item] += 1


@kernel
def _count_groups(
    baskets: Itemsets,
    classes: Rows,
    holders: Itemsets,
    rarest: Ids,
    sets: Itemsets,
    groups: Itemsets,
    counts: Counts,
    scratch: _SizeScratch,
) -> None:
    for group in range(len(rarest)):
        columns = items_at(holders, group)
        members = items_at(groups, group)
        rows = _FIRST_ROW
        for member in members:
            for item in items_at(sets, member):
                if item != rarest[group] and scratch.row_of[item] == _UNUSED_ROW:
                    scratch.row_of[item] = rows
                    rows += 1
        words = len(columns) // 64 + 1
        _fill_matrix(baskets, classes, columns, rows, words, scratch)
        for member in members:
            check_stop(scratch.control)
            _write_cover(items_at(sets, member), rarest[group], words, scratch)
            _count_cover(words, scratch, counts, member)
        for member in members:
            for item in items_at(sets, member):
                scratch.row_of[item] = _UNUSED_ROW


@inline
def _fill_matrix(baskets: Itemsets, classes: Rows, columns: Ids, rows: int, words: int, scratch: _SizeScratch) -> None:
    """Write the bit matrix whose columns are these baskets, and note where each size class ends."""
    row_of, bits, ends, _ = scratch
    for at in range(rows * words):
        bits[at] = 0
    for at in range(len(ends)):
        ends[at] = 0
    for column in range(len(columns)):
        ends[classes[columns[column]]] = column + 1
        if rows > _FIRST_ROW:
            for item in items_at(baskets, columns[column]):
                bits[row_of[item] * words + (column >> 6)] |= np.uint64(1) << np.uint64(column & 63)


@inline
def _write_cover(items: Ids, rarest: int, words: int, scratch: _SizeScratch) -> None:
    """Write the AND of the items' rows into the cover row. The rarest has no row, since every column holds it."""
    bits = scratch.bits
    cover = _COVER_ROW * words
    for word in range(words):
        bits[cover + word] = ~np.uint64(0)
    for item in items:
        for word in range(words if item != rarest else 0):
            bits[cover + word] &= bits[scratch.row_of[item] * words + word]


@inline
def _count_cover(words: int, scratch: _SizeScratch, counts: Counts, member: int) -> None:
    """Add to the set's counts the bits of the cover row in each size class."""
    bits = scratch.bits
    cover = _COVER_ROW * words
    word = 0
    in_whole_words = 0
    counted = 0
    for size_class, end in enumerate(scratch.ends):
        if end:
            while word < end >> 6:
                in_whole_words += popcount(bits[cover + word])
                word += 1
            below = (np.uint64(1) << np.uint64(end & 63)) - np.uint64(1)
            so_far = in_whole_words + popcount(bits[cover + word] & below)
            counts[member, size_class] += so_far - counted
            counted = so_far
