"""The arrays of a basket log, and of the baskets that come to it, as kernels see them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Flags, Ids, Records, Rows, Values

NO_ROW = 0xFFFFFFFF
NO_KEY = 0

ROW = np.dtype(
    [
        ("stamp", "f8"),  # what it expires by: its time or, in a count window, its place
        ("time", "f8"),  # of its first line, else of its arrival, else NaN
        ("key", "i8"),
        ("serial", "u4"),  # the same in every version of an order, and rising in the order in which they first came
        ("start", "u4"),  # its first line; the next row's is its end
        ("replaced_by", "u4"),
        ("earlier", "u4"),  # the next row in the list of those with its key
        ("duration", "f4"),  # from its first line to its last
        ("handle", "u4"),  # in the FP-tree that holds it
        ("till", "u2"),  # enough of a digest to tell a chain's tills apart
        ("passed", "u1"),  # the conditions that its status has passed, and those that bar it unless it has
        ("barred", "u1"),
        ("flags", "u1"),
        ("tree", "u1"),  # which FP-tree holds it, or 0
    ]
)
IS_SALE = 1
"""The flag of a row whose status makes it a sale, and that has an item left."""
HAS_COUNTED = 2
"""The flag of an order that was a sale in this version or an earlier one."""
IS_IN_PARTS = 8
"""The flag of an order that a file's end may have cut, or whose start may have come after the rest."""
HAS_OWN_TIME = 4
HAS_ONLY_DATE = 16

QUANTITY = np.dtype([("sold", "f4"), ("voided", "f4")])
"""The two are kept apart, so that lines which two files both hold can be told from further ones."""

USAGE = np.dtype(
    [
        ("rows", "i8"),
        ("next_serial", "i8"),
        ("next_place", "f8"),
        ("earliest_change", "f8"),  # the earliest stamp that has changed since it was last asked for
        ("latest_replaced", "f8"),  # the latest stamp that rows which are not yet stored for good have replaced
    ]
)


class Outcome(IntEnum):
    """What became of a basket."""

    NEW = 0
    AMENDED = 1
    RESENT = 2
    NO_SALE = 3
    """No basket counts for it, before or after."""
    LATE = 4
    TOO_MANY_ITEMS = 5


class Tally(Struct, frozen=True):
    """How many baskets had each `Outcome`."""

    new: int
    amended: int
    resent: int
    no_sale: int
    late: int
    too_many_items: int

    @classmethod
    def of(cls, outcomes: np.ndarray) -> "Tally":
        return cls(*map(outcomes.tobytes().count, _OUTCOMES))

    @property
    def has_changes(self) -> bool:
        """Whether any changes what counts."""
        return bool(self.new or self.amended or self.too_many_items)

    @property
    def has_rejects(self) -> bool:
        return bool(self.late or self.too_many_items)


_OUTCOMES = range(len(Outcome))


class LogArrays(NamedTuple):
    """A log. An optional column has no elements until a basket needs it."""

    rows: Records
    """With room for one more, whose `start` is the number of lines."""
    codes: Ids
    quantities: Records
    amounts: Rows
    customers: Rows
    """By row."""
    coverages: Records
    """By row, where there are quantities. See `coverage`."""
    slots: Ids
    """An open hash table, with the first row of each key's list."""
    usage: Records


class Encoded(NamedTuple):
    """The arrays of `Baskets`, with a miner's ids for codes. A column that is missing has no elements."""

    rows: Records
    is_vague: Flags
    """For each row, whether it has no time or only a date."""
    overlaps: Flags
    """For each row, whether its input repeats what the log holds. See `screening`."""
    codes: Ids
    quantities: Values
    amounts: Rows
    is_renumbered: bool = False
    """Whether their receipt numbers are those of other receipts in the log."""
    is_split: bool = False
    """Whether their files each hold only some of a receipt's lines, as one for each department does."""

    def take(self, rows: Rows) -> "Encoded":
        return Encoded(self.rows.take(rows), self.is_vague.take(rows), self.overlaps.take(rows), *self[3:])

    def between(self, start: int, stop: int) -> "Encoded":
        part = slice(start, stop)
        return Encoded(self.rows[part], self.is_vague[part], self.overlaps[part], *self[3:])
