"""The two-level hash index of CLOSET+, which decides whether an itemset is closed.

An itemset is not closed if a superset has the same count. The first level of the index is an item, the second a count,
and a set is entered under each of its items. So any superset or subset with a candidate's count is in a bucket that the
candidate's first item, the one of highest rank, leads to. The count alone would make long buckets, so the key also
holds the fingerprint of the matching baskets; whatever shares a key is still compared item by item.

The full pass meets every superset before its subsets, so it needs only the subset check. The delta re-mine offers its
itemsets in no such order, and runs both checks on each.
"""

from typing import NamedTuple, Self

import numpy as np

from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Ids, Records, Rows, scramble
from streammine.mining.itemsets import LONG_SET, Itemsets, append, is_subset, items_at, long_set_budget
from streammine.mining.jit import inline, view
from streammine.mining.nodes import FINGERPRINT_BITS
from streammine.mining.workspace import ArrayFull, Workspace

_TABLE = np.dtype([("start", "u4"), ("size", "u4"), ("entries", "u4")])
_TOTALS = np.dtype(
    [(name, "i8") for name in ("spent", "sets", "slots", "subset_checks", "subsumed", "superset_checks", "absorbed")]
)


class IndexChecks(NamedTuple):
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
    tables: Records
    """For each rank, its part of `slots`: an open hash table of rows of `sets`, plus one."""
    slots: Ids
    totals: Records
    budget: int
    """How many steps may be spent on long sets."""

    @classmethod
    def allocate(cls, limit: int, ranks: int, workspace: Workspace) -> Self:
        """A kernel must `clear` it before use."""
        return cls(
            Itemsets.allocate(limit, workspace, "closed"),
            workspace.empty("index keys", limit, np.int64),
            workspace.empty("index tables", ranks, _TABLE),
            workspace.growable("index slots", 1 << 25, np.uint32),
            np.zeros(1, _TOTALS),
            long_set_budget(limit),
        )

    def result(self) -> tuple[Itemsets, IndexChecks]:
        """The closed sets and the tally of checks."""
        _, size, _, *numbers = self.totals.item()
        sets = self.sets.first(size)
        checks = IndexChecks(*numbers)
        return sets.take(np.flatnonzero(sets.counts)) if checks.absorbed else sets, checks


@inline
def clear(index: ClosedIndex, ranks: int) -> None:
    for table in index.tables[:ranks]:
        table.start = table.size = table.entries = 0
    totals = index.totals[0]
    totals.spent = totals.sets = totals.slots = 0
    totals.subset_checks = totals.subsumed = totals.superset_checks = totals.absorbed = 0


@inline
def key_of(count: int, fingerprint: int) -> int:
    """The second level's key for a set with this count and fingerprint."""
    return count << FINGERPRINT_BITS | fingerprint


@view
def _table_of(index: ClosedIndex, rank: int) -> Ids:
    start = index.tables[rank].start
    return index.slots[start : start + index.tables[rank].size]


@inline
def is_subsumed(index: ClosedIndex, items: Ids, key: int) -> bool:
    """The subset check: whether the index holds a superset with this count. It would be under any of the items."""
    index.totals[0].subset_checks += 1
    table = _table_of(index, items[0])
    slot = scramble(key) & (len(table) - 1)
    while len(table) and table[slot]:
        row = table[slot] - 1
        if index.keys[row] == key and is_subset(items, items_at(index.sets, row)):
            index.totals[0].subsumed += 1
            return True
        slot = (slot + 1) & (len(table) - 1)
    return False


@inline
def absorb_subsets(index: ClosedIndex, items: Ids, key: int) -> None:
    """The superset check: drop every subset with this count from the index.

    Branches are entered from the highest rank down, so a subset that is there already holds the first item too.
    """
    index.totals[0].superset_checks += 1
    table = _table_of(index, items[0])
    slot = scramble(key) & (len(table) - 1)
    while len(table) and table[slot]:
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
    """Add a set to the result, and enter it under each of its items."""
    row = index.totals[0].sets
    keep(index, items, key >> FINGERPRINT_BITS)
    index.keys[row] = key
    for rank in items:
        index.tables[rank].entries += 1
        if 2 * index.tables[rank].entries > index.tables[rank].size:
            _grow(index, rank)
        _enter(_table_of(index, rank), row, key)


@inline
def _enter(table: Ids, row: int, key: int) -> None:
    slot = scramble(key) & (len(table) - 1)
    while table[slot]:
        slot = (slot + 1) & (len(table) - 1)
    table[slot] = row + 1


@inline
def _grow(index: ClosedIndex, rank: int) -> None:
    """Move a rank's hash table to a larger part of `slots`."""
    old = _table_of(index, rank)
    start = index.totals[0].slots
    size = max(8, (4 if len(old) < 65_536 else 2) * len(old))
    if start + size > len(index.slots):
        raise ArrayFull("index slots")
    index.totals[0].slots += size
    index.tables[rank].start = start
    index.tables[rank].size = size
    table = _table_of(index, rank)
    table[:] = 0
    for entry in old:
        if entry:
            _enter(table, entry - 1, index.keys[entry - 1])
