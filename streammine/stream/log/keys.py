"""Finds the rows of a log that have a key.

Receipt numbers repeat, so a key may have several orders. Their newest versions form a list, the latest time first,
which starts in the hash table and goes on through `earlier`.
"""

import math

from streammine.mining.arrays import signed
from streammine.mining.jit import inline, kernel
from streammine.stream.log.layout import NO_KEY, NO_ROW, LogArrays

LONGEST_WALK = 2_000
"""No list is followed further: a number that starts anew each day repeats so often only in five years."""


@inline
def first_with_key(log: LogArrays, key: int) -> int:
    """The first row of the key's list, or NO_ROW."""
    return signed(log.slots[_slot_of(log, key)])


@inline
def link(log: LogArrays, number: int) -> None:
    """Put a row into its key's list, before those that are no later."""
    row = log.rows[number]
    slot = _slot_of(log, row.key)
    before = NO_ROW
    after = signed(log.slots[slot])
    for _ in range(LONGEST_WALK):
        if after == NO_ROW or not _is_later(log.rows[after].time, row.time):
            break
        before = after
        after = signed(log.rows[after].earlier)
    row.earlier = after
    if before == NO_ROW:
        log.slots[slot] = number
    else:
        log.rows[before].earlier = number


@inline
def unlink(log: LogArrays, number: int) -> None:
    """Take a row out of a list that has another, so that the key keeps its slot."""
    slot = _slot_of(log, log.rows[number].key)
    before = signed(log.slots[slot])
    if before == number:
        log.slots[slot] = log.rows[number].earlier
        return
    while log.rows[before].earlier != number:
        before = signed(log.rows[before].earlier)
    log.rows[before].earlier = log.rows[number].earlier


@kernel
def link_all(log: LogArrays) -> None:
    """Fill an empty hash table."""
    for number in range(log.usage[0].rows):
        if log.rows[number].key != NO_KEY and log.rows[number].replaced_by == NO_ROW:
            link(log, number)


@inline
def home_of(log: LogArrays, key: int) -> int:
    """The slot where the search for a key begins."""
    return (key & 0xFFFFFFFF) * len(log.slots) >> 32


@inline
def _slot_of(log: LogArrays, key: int) -> int:
    slot = home_of(log, key)
    while log.slots[slot] != NO_ROW and log.rows[log.slots[slot]].key != key:
        slot = slot + 1 if slot + 1 < len(log.slots) else 0
    return slot


@inline
def _is_later(time: float, other: float) -> bool:
    """A row with no time is later than any that has one."""
    return time > other or (math.isnan(time) and not math.isnan(other))
