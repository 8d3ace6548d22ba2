"""Applying a slide's baskets to the ledger, and reading the closed itemsets out of it."""

from streammine.mining import index as closed_index
from streammine.mining.arrays import Counts, Ids, Records, Rows
from streammine.mining.index import ClosedIndex
from streammine.mining.itemsets import Itemsets, items_at
from streammine.mining.jit import inline, kernel
from streammine.mining.ledger import layout
from streammine.mining.nodes import fingerprint_of
from streammine.mining.workspace import check_stop


@kernel
def apply_baskets(
    ledger: layout.LedgerArrays, paths: Itemsets, handles: Ids, change: int, queue: Counts, control: Rows
) -> None:
    """Add `change` to every counter whose itemset lies in one of the baskets."""
    for row, handle in enumerate(handles):
        check_stop(control)
        path = items_at(paths, row)
        fingerprint = fingerprint_of(handle)
        for position in range(1, len(path)):
            region = ledger.regions[path[position]]
            if region.size:
                words = ledger.pool[region.start : region.start + region.size]
                highest = _apply_in_branch(words, region.buckets, path[:position], change, fingerprint, queue)
                if change > 0:
                    region.ceiling = max(region.ceiling, highest)


@inline
def _apply_in_branch(words: Counts, buckets: int, ranks: Ids, change: int, fingerprint: int, queue: Counts) -> int:
    """Apply one basket to one branch, and return the highest count, of those touched, that has no record.

    The queue lists the records that lie in the basket, siblings together, each followed by where its siblings begin.
    """
    highest = 0
    end = 0
    for rank in ranks:
        bucket = layout.BUCKET_WORDS * (rank & (buckets - 1))
        record = words[bucket + layout.CHAIN]
        while record != layout.NONE and words[record + layout.RANK] != rank:
            record = words[record + layout.NEXT]
        if record == layout.NONE:
            words[bucket + layout.SUM] += change
            highest = max(highest, words[bucket + layout.SUM])
        else:
            queue[end] = record
            queue[end + 1] = 0
            end += 2

    place = 0
    while place < end:
        record = queue[place]
        children = end
        words[record + layout.COUNT] += change
        words[record + layout.FINGERPRINT] ^= fingerprint
        for sibling in range(queue[place + 1], place, 2):
            cell = record + layout.CELLS + words[queue[sibling] + layout.WIDTH]
            if words[cell] >= layout.LINK:
                queue[end] = words[cell] - layout.LINK
                queue[end + 1] = children
                end += 2
            else:
                words[cell] += change
                highest = max(highest, words[cell])
        place += 2
    return highest


@kernel
def index_frequent(
    header: Records, ledger: layout.LedgerArrays, min_count: int, index: ClosedIndex, itemset: Ids, control: Rows
) -> None:
    """Pass every frequent itemset through the index, which is left holding the closed ones."""
    closed_index.clear(index, len(header))
    for rank in range(len(header) - 1, -1, -1):
        if header[rank].count < min_count:
            continue
        check_stop(control)
        itemset[0] = rank
        _insert_if_closed(index, itemset[:1], header[rank].count, header[rank].fingerprint)
        region = ledger.regions[rank]
        words = ledger.pool[region.start : region.start + region.size]
        record = layout.BUCKET_WORDS * region.buckets
        while record < len(words):
            if words[record + layout.COUNT] >= min_count:
                length = 1
                step = record
                while step != layout.NONE:
                    itemset[length] = words[step + layout.RANK]
                    length += 1
                    step = words[step + layout.PARENT]
                count = words[record + layout.COUNT]
                fingerprint = words[record + layout.FINGERPRINT]
                _insert_if_closed(index, itemset[:length], count, fingerprint)
            record += layout.CELLS + words[record + layout.WIDTH]


@inline
def _insert_if_closed(index: ClosedIndex, items: Ids, count: int, fingerprint: int) -> None:
    """Run the subset and the superset check, since the sets come in no helpful order, and insert what passes."""
    key = closed_index.key_of(count, fingerprint)
    if not closed_index.is_subsumed(index, items, key):
        closed_index.absorb_subsets(index, items, key)
        closed_index.insert(index, items, key)
