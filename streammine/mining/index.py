"""The two-level hash index of CLOSET+, which decides whether an itemset is closed.

An itemset is not closed if a superset has the same count. The first level of the index is an item, the second a count,
and a set is entered under each of its items. So any superset or subset with a candidate's count is in a bucket that the
candidate's first item, the one of highest rank, leads to. The count alone would make long buckets, so the key also
holds the fingerprint of the matching baskets; whatever shares a key is still compared item by item.

Branches are searched one at a time, so only one item's second level is ever looked into. Each item therefore just
lists its sets, and the one hash table is filled from that list when the item's branch begins.

The full pass meets every superset before its subsets, so it needs only the subset check. The delta re-mine offers its
itemsets in no such order, and runs both checks on each.
"""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Ids, Records, Rows, scramble, table_size
from streammine.mining.itemsets import LONG_SET, Itemsets, append, is_subset, items_at, long_set_budget
from streammine.mining.jit import inline
from streammine.mining.nodes import FINGERPRINT_BITS
from streammine.mining.workspace import Workspace

_LIST = np.dtype([("last", "u4"), ("length", "u4")])
_LINK = np.dtype([("row", "u4"), ("earlier", "u4")])
"""`last` and `earlier` are places in `links`, plus one. Zero ends a list."""
_CHECKS = "subset_checks", "subsumed", "superset_checks", "absorbed"
_TOTALS = np.dtype([(name, "i8") for name in ("spent", "sets", "rank", "slots", *_CHECKS)])
"""`rank` is the item whose sets the hash table holds, and `slots` its size."""
_FEWEST_SLOTS = 16


class IndexChecks(Struct, frozen=True):
    """How often each check ran, and how often it found a set that is not closed."""

    subset_checks: int = 0
    subsumed: int = 0
    """Candidates that the subset check turned away."""
    superset_checks: int = 0
    absorbed: int = 0
    """Sets in the index that the superset check dropped."""


class ClosedIndex(NamedTuple):
    """The closed sets found so far, and the hash tables that lead to them."""

    sets: Itemsets
    """A set that was dropped has a count of zero."""
    keys: Rows
    lists: Records
    """By rank, the sets that hold it."""
    links: Records
    """One for each of `sets.items`."""
    slots: Ids
    """An open hash table of rows of `sets`, plus one."""
    totals: Records
    budget: int
    """How many steps may be spent on long sets."""

    @classmethod
    def allocate(cls, limit: int, ranks: int, workspace: Workspace) -> Self:
        """A kernel must `clear` it before use."""
        sets = Itemsets.allocate(limit, workspace, "closed")
        return cls(
            sets,
            workspace.empty("index keys", limit, np.int64),
            workspace.empty("index lists", ranks, _LIST),
            workspace.empty("index links", len(sets.items), _LINK),
            workspace.empty("index slots", 2 * table_size(limit), np.uint32),
            np.zeros(1, _TOTALS),
            long_set_budget(limit),
        )

    def result(self) -> tuple[Itemsets, IndexChecks]:
        """The closed sets and the tally of checks."""
        _, size, _, _, *numbers = self.totals.item()
        sets = self.sets.first(size)
        checks = IndexChecks(*numbers)
        return sets.take(np.flatnonzero(sets.counts)) if checks.absorbed else sets, checks


@inline
def clear(index: ClosedIndex, ranks: int) -> None:
    for its_sets in index.lists[:ranks]:
        its_sets.last = its_sets.length = 0
    totals = index.totals[0]
    totals.rank = -1
    totals.spent = totals.sets = totals.slots = 0
    totals.subset_checks = totals.subsumed = totals.superset_checks = totals.absorbed = 0


@inline
def key_of(count: int, fingerprint: int) -> int:
    """The second level's key for a set with this count and fingerprint."""
    return count << FINGERPRINT_BITS | fingerprint


@inline
def is_subsumed(index: ClosedIndex, items: Ids, key: int) -> bool:
    """The subset check: whether the index holds a superset with this count. It would be under any of the items."""
    index.totals[0].subset_checks += 1
    if index.totals[0].rank != items[0]:
        _fill_table(index, items[0])
    table = index.slots[: index.totals[0].slots]
    slot = scramble(key) & (len(table) - 1)
    while table[slot]:
        row = table[slot] - 1
        if index.keys[row] == key and is_subset(items, items_at(index.sets, row)):
            index.totals[0].subsumed += 1
            return True
        slot = (slot + 1) & (len(table) - 1)
    return False


@inline
def absorb_subsets(index: ClosedIndex, items: Ids, key: int) -> None:
    """The superset check: drop every subset with this count from the index. It follows the subset check.

    Branches are entered from the highest rank down, so a subset that is there already holds the first item too.
    """
    index.totals[0].superset_checks += 1
    table = index.slots[: index.totals[0].slots]
    slot = scramble(key) & (len(table) - 1)
    while table[slot]:
        row = table[slot] - 1
        if index.keys[row] == key and index.sets.counts[row] and is_subset(items_at(index.sets, row), items):
            index.sets.counts[row] = 0
            index.totals[0].absorbed += 1
        slot = (slot + 1) & (len(table) - 1)


@inline
def keep(index: ClosedIndex, items: Ids, count: int) -> None:
    """Add a set to the result, but not to the index."""
    if len(items) > LONG_SET:  # Finding it took a subset check of about its length for each of its items.
        index.totals[0].spent += len(items) ** 2
        if index.totals[0].spent > index.budget:
            raise TooManyPatterns
    index.totals[0].sets = append(index.sets, index.totals[0].sets, items, count)


@inline
def insert(index: ClosedIndex, items: Ids, key: int) -> None:
    """Add a set to the result, and list it under each of its items. It must just have passed the subset check."""
    totals = index.totals[0]
    row = totals.sets
    keep(index, items, key >> FINGERPRINT_BITS)
    index.keys[row] = key
    place = index.sets.starts[row]
    for rank in items:
        index.links[place].row = row
        index.links[place].earlier = index.lists[rank].last
        place += 1
        index.lists[rank].last = place
        index.lists[rank].length += 1
    if 2 * index.lists[items[0]].length > totals.slots:
        _fill_table(index, items[0])
    else:
        _enter(index.slots[: totals.slots], row, key)


@inline
def _enter(table: Ids, row: int, key: int) -> None:
    slot = scramble(key) & (len(table) - 1)
    while table[slot]:
        slot = (slot + 1) & (len(table) - 1)
    table[slot] = row + 1


@inline
def _fill_table(index: ClosedIndex, rank: int) -> None:
    """Make the hash table that of this rank, with room for as many sets again."""
    size = _FEWEST_SLOTS
    while size < 4 * index.lists[rank].length:
        size *= 2
    index.totals[0].rank = rank
    index.totals[0].slots = size
    table = index.slots[:size]
    table[:] = 0
    place = index.lists[rank].last
    while place:
        link = index.links[place - 1]
        _enter(table, link.row, index.keys[link.row])
        place = link.earlier
