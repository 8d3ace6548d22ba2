"""Many sets of items in three flat arrays, and a hash table that finds one by its contents.

Baskets, closed itemsets and rules are all held this way. The items of a set are distinct, and in no particular order.

>>> sets = Itemsets.of([[7, 2], [5], [2, 5, 9]], counts=[4, 6, 1])
>>> sets.starts.tolist(), sets.items.tolist()
([0, 2, 3, 6], [7, 2, 5, 2, 5, 9])
>>> sets.where(sets.counts >= 4).to_lists()
[[7, 2], [5]]
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np

from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Counts, Flags, Ids, Rows, packed, scramble, table_size
from streammine.mining.jit import inline, kernel, view
from streammine.mining.workspace import Workspace
from streammine.model import flattened

MISSING = -1
LONG_SET = 64
"""Limits on the number of itemsets bound the time only while they are short. See `long_set_budget`."""


class Itemsets(NamedTuple):
    """Set `row` is `items[starts[row] : starts[row + 1]]`, and is in `counts[row]` baskets."""

    starts: Rows
    items: Ids
    counts: Counts

    @classmethod
    def of(cls, sets: Sequence[Collection[int]], counts: Sequence[int] | None = None) -> Self:
        starts = starts_of(packed(list(map(len, sets))))
        items = packed(flattened(sets))
        return cls(starts, items, np.ones(len(sets), np.int32) if counts is None else np.array(counts, np.int32))

    @classmethod
    def allocate(cls, limit: int, workspace: Workspace, name: str) -> Self:
        """Space for a kernel to `append` to. Memory stays bounded even if the sets are long."""
        starts = workspace.empty(f"{name} starts", limit + 1, np.int64)
        starts[0] = 0
        items = workspace.empty(f"{name} items", 16 * max(limit, 1_000_000), np.uint32)
        return cls(starts, items, workspace.empty(f"{name} counts", limit, np.int32))

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def lengths(self) -> Rows:
        return self.starts[1:] - self.starts[:-1]

    def first(self, size: int) -> "Itemsets":
        """The first so many sets, as a view."""
        return Itemsets(self.starts[: size + 1], self.items[: self.starts[size]], self.counts[:size])

    def copy(self) -> "Itemsets":
        return Itemsets(self.starts.copy(), self.items.copy(), self.counts.copy())

    def take(self, rows: Rows) -> "Itemsets":
        """A copy of these rows."""
        starts = starts_of(self.starts[rows + 1] - self.starts[rows])
        taken = Itemsets(starts, np.empty(starts[-1], np.uint32), self.counts[rows])
        _copy_items(self, rows, taken)
        return taken

    def where(self, wanted: Flags) -> "Itemsets":
        return self.take(np.flatnonzero(wanted))

    def relabelled(self, labels: Ids) -> "Itemsets":
        """The same sets with `labels[item]` for each item."""
        return Itemsets(self.starts, labels.take(self.items), self.counts)

    def to_lists(self) -> list[list[int]]:
        items = self.items.tolist()
        starts = self.starts.tolist()
        return list(map(items.__getitem__, map(slice, starts, starts[1:])))

    def rows_of(self, wanted: "Itemsets", workspace: Workspace) -> Rows:
        """Where each wanted set stands among these, or MISSING."""
        rows = np.empty(wanted.size, np.int64)
        _find_all(self, workspace.empty("itemset slots", table_size(self.size), np.uint32), wanted, rows)
        return rows

    def hashed(self, workspace: Workspace) -> Ids:
        """The slots of a table for `find`."""
        slots = workspace.empty("itemset slots", table_size(self.size), np.uint32)
        _enter_all(self, slots)
        return slots


def long_set_budget(limit: int) -> int:
    """How many steps a search for at most `limit` patterns may spend on itemsets of more than `LONG_SET` items.

    Steps are counted from the itemsets themselves, and not from the order of the search or a clock, so the same
    baskets always pass or always fail.
    """
    return 1_000 * max(limit, 50_000)


def concatenate(parts: Sequence[Itemsets]) -> Itemsets:
    """The sets of all the parts. A single part is not copied."""
    if len(parts) < 2:
        return parts[0] if parts else Itemsets.of([])
    return Itemsets(
        starts_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.items for part in parts]),
        np.concatenate([part.counts for part in parts]),
    )


def starts_of(lengths: Rows | Ids | Counts) -> Rows:
    """Where each of some runs of these lengths starts, and where the last ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=starts[1:])
    return starts


@view
def items_at(sets: Itemsets, row: int) -> Ids:
    return sets.items[sets.starts[row] : sets.starts[row + 1]]


@inline
def append(sets: Itemsets, size: int, items: Ids, count: int) -> int:
    """Write a set after the first `size`, and return the new size."""
    start = sets.starts[size]
    if size == len(sets.counts) or start + len(items) > len(sets.items):
        raise TooManyPatterns
    for at in range(len(items)):
        sets.items[start + at] = items[at]
    sets.starts[size + 1] = start + len(items)
    sets.counts[size] = count
    return size + 1


@inline
def leave_out(items: Ids, out: int, rest: Ids) -> None:
    """Copy the items, moving this one to the end."""
    for at in range(len(items) - 1):
        rest[at] = items[at + (at >= out)]
    rest[len(items) - 1] = items[out]


@inline
def hash_of(items: Ids) -> int:
    """A hash that is the same for any order of the items. XOR with `scramble(item)` takes one in or out."""
    total = 0
    for at in range(len(items)):
        total ^= scramble(items[at])
    return total


@inline
def is_subset(part: Ids, whole: Ids) -> bool:
    """Whether `whole` holds every item of `part`. Linear where the two are in the same order, as they mostly are."""
    at = 0
    for item in part:
        tried = 0
        while whole[at] != item:
            at = at + 1 if at + 1 < len(whole) else 0
            tried += 1
            if tried == len(whole):
                return False
        at = at + 1 if at + 1 < len(whole) else 0
    return True


@inline
def _holds(sets: Itemsets, row: int, items: Ids) -> bool:
    theirs = items_at(sets, row)
    return len(theirs) == len(items) and is_subset(items, theirs)


@inline
def enter(sets: Itemsets, slots: Ids, row: int) -> None:
    """Put a row into the hash table that `find` reads."""
    slot = hash_of(items_at(sets, row)) & (len(slots) - 1)
    while slots[slot]:
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot] = row + 1


@inline
def find(sets: Itemsets, slots: Ids, items: Ids, hashed: int) -> int:
    """The row that holds exactly these items, or MISSING. `hashed` is their `hash_of`."""
    slot = hashed & (len(slots) - 1)
    while slots[slot]:
        row: int = slots[slot] - 1
        if _holds(sets, row, items):
            return row
        slot = (slot + 1) & (len(slots) - 1)
    return MISSING


@inline
def enter_all(sets: Itemsets, slots: Ids) -> None:
    slots[:] = 0
    for row in range(len(sets.counts)):
        enter(sets, slots, row)


@kernel
def _enter_all(sets: Itemsets, slots: Ids) -> None:
    enter_all(sets, slots)


@kernel
def _find_all(sets: Itemsets, slots: Ids, wanted: Itemsets, rows: Rows) -> None:
    enter_all(sets, slots)
    likely = 0  # One tick lists its sets in much the same order as the tick before.
    for at in range(len(rows)):
        items = items_at(wanted, at)
        guessed = likely < len(sets.counts) and _holds(sets, likely, items)
        rows[at] = likely if guessed else find(sets, slots, items, hash_of(items))
        if rows[at] != MISSING:
            likely = rows[at] + 1


@kernel
def _copy_items(sets: Itemsets, rows: Rows, taken: Itemsets) -> None:
    for at in range(len(rows)):
        source = items_at(sets, rows[at])
        target = items_at(taken, at)
        for position in range(len(source)):
            target[position] = source[position]
