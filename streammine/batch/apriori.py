"""Apriori (Agrawal and Srikant, 1994), with the pair buckets and the trimming of Park, Chen and Yu (1995).

Every subset of a frequent itemset is frequent. So the candidates of one length are made by *joining* the frequent sets
one shorter, and *pruned* if any other subset is missing from those. One pass over the baskets then counts them.

That prunes no pairs, which are the most numerous. So the first pass also counts each pair into a bucket by its hash: a
pair is no more frequent than its bucket.

Items are in rising order within a set, and sets in dictionary order, throughout.

Of these four pairs, {1, 2} and {1, 3} join to a candidate. {2, 3} and {2, 4} join too, but {3, 4} is missing:

>>> pairs = Itemsets.of([[1, 2], [1, 3], [2, 3], [2, 4]])
>>> join_and_prune(pairs, buckets=np.zeros(1, np.int32), min_count=1, limit=10, workspace=Workspace()).to_lists()
[[1, 2, 3]]
"""

from contextlib import ExitStack

import numpy as np

from streammine.batch.basket_file import BasketFile, written_to_disk
from streammine.batch.trie import Trie
from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Counts, Ids, Rows, scramble, table_size
from streammine.mining.itemsets import MISSING, Itemsets, append, concatenate, find, hash_of, items_at, leave_out
from streammine.mining.jit import inline, kernel
from streammine.mining.search import Goal
from streammine.mining.workspace import Workspace, check_stop

_BUCKETS_PER_BASKET = 32
_MOST_BUCKETS = 1 << 22


def apriori(file: BasketFile, goal: Goal, limit: int, workspace: Workspace) -> Itemsets:
    """All the frequent itemsets. Raises `TooManyPatterns` if those found and the next candidates pass the limit."""
    singles, buckets = count_items(file, goal.min_count)
    if singles.size > limit:
        raise TooManyPatterns
    levels = [singles]
    with ExitStack() as trimmed:
        while len(levels) < goal.max_depth:
            room = limit - sum(level.size for level in levels)
            candidates = join_and_prune(levels[-1], buckets, goal.min_count, room, workspace)
            if not candidates.size:
                break
            with trimmed.pop_all():  # The last level's file goes once it has been read.
                what_is_left = map(Trie(candidates).count_and_trim, file)
                file = trimmed.enter_context(written_to_disk(what_is_left))
            levels.append(candidates.where(candidates.counts >= goal.min_count))
    return concatenate(levels)


def count_items(file: BasketFile, min_count: int) -> tuple[Itemsets, Counts]:
    """The frequent items, and the buckets of pairs."""
    counts = np.zeros(file.item_bound, np.int32)
    buckets = np.zeros(min(table_size(_BUCKETS_PER_BASKET * file.baskets), _MOST_BUCKETS), np.int32)
    for block in file:
        _count_items_and_buckets(block, counts, buckets, min_count)
    frequent = np.flatnonzero(counts >= min_count)
    return Itemsets(np.arange(len(frequent) + 1), frequent.astype(np.uint32), counts[frequent]), buckets


def join_and_prune(level: Itemsets, buckets: Counts, min_count: int, limit: int, workspace: Workspace) -> Itemsets:
    """The candidates one longer, with counts of zero. Valid until the next call."""
    candidates = Itemsets.allocate(limit, workspace, "candidate")
    joined = np.empty(level.lengths.max(initial=0) + 1, np.uint32)
    subset = np.empty_like(joined)
    size = _join(level, level.hashed(workspace), buckets, min_count, joined, subset, candidates, workspace.control)
    return candidates.first(size)


@inline
def _bucket_of(buckets: Counts, low: int, high: int) -> int:
    return scramble(np.int64(low) << 32 | np.int64(high)) & (len(buckets) - 1)


@kernel
def _count_items_and_buckets(baskets: Itemsets, counts: Counts, buckets: Counts, min_count: int) -> None:
    for row in range(len(baskets.counts)):
        basket = items_at(baskets, row)
        for at, item in enumerate(basket):
            counts[item] += 1
            for lower in basket[:at]:
                bucket = _bucket_of(buckets, lower, item)
                buckets[bucket] += buckets[bucket] < min_count  # Stops there, so that it cannot overflow.


@kernel
def _join(
    level: Itemsets,
    slots: Ids,
    buckets: Counts,
    min_count: int,
    joined: Ids,
    subset: Ids,
    candidates: Itemsets,
    control: Rows,
) -> int:
    """Join each two sets that differ only in their last item. Returns how many candidates survive."""
    size = 0
    last = len(joined) - 2
    for row in range(len(level.counts)):
        check_stop(control)
        for at, item in enumerate(items_at(level, row)):
            joined[at] = item
        for partner in range(row + 1, len(level.counts)):
            if not _begins_with(items_at(level, partner), joined[:last]):
                break
            joined[last + 1] = items_at(level, partner)[last]
            if last == 0 and buckets[_bucket_of(buckets, joined[0], joined[1])] < min_count:
                continue
            if _has_frequent_subsets(level, slots, joined, subset):
                size = append(candidates, size, joined, 0)
    return size


@inline
def _begins_with(items: Ids, prefix: Ids) -> bool:
    at = 0
    while at < len(prefix) and items[at] == prefix[at]:
        at += 1
    return at == len(prefix)


@inline
def _has_frequent_subsets(level: Itemsets, slots: Ids, joined: Ids, subset: Ids) -> bool:
    for out in range(len(joined) - 2):  # Without either of the last two items it is one of the sets that were joined.
        leave_out(joined, out, subset)
        if find(level, slots, subset[:-1], hash_of(subset[:-1])) == MISSING:
            return False
    return True
