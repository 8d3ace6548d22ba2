"""Adds up the lines of an order: those that the log holds, which are *old*, and those that have come, which are *new*.

Each code has a tally of both. The order's lines are then made of them in one of three ways:

    old             new           ADD                 MERGE               REPLACE
    tea 1, jam 1    jam 1, bun 1  tea 1, jam 2, bun 1 tea 1, jam 1, bun 1 jam 1, bun 1

MERGE is for two parts of a receipt that may overlap. A fourth way, KEEP, leaves the old lines as they are. An item is
in the basket if more of it is sold than voided.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streammine.mining.arrays import Ids, Records, signed
from streammine.mining.jit import inline
from streammine.stream.log.layout import Encoded, LogArrays

ADD, MERGE, REPLACE, KEEP = range(4)
_ROUNDING = 1e-6
"""What is left of a quantity counts if it is over this share of it: 0.1 + 0.2 - 0.3 is nothing."""
_TALLY = np.dtype(
    [
        ("sold", "f8"),
        ("voided", "f8"),
        ("amount", "i8"),
        ("old_sold", "f4"),
        ("old_voided", "f4"),
        ("old_amount", "i8"),
        ("is_old", "?"),
        ("is_new", "?"),
        ("is_struck", "?"),
        ("is_counted", "?"),
    ],
    align=True,
)


class Tallies(NamedTuple):
    """Memory for netting one order at a time."""

    by_code: Records
    """All zeros between orders."""
    met: Ids
    """The codes of the order, in the order in which they first came."""

    @classmethod
    def of_size(cls, codes: int) -> "Tallies":
        return cls(np.zeros(codes, _TALLY), np.empty(codes, np.uint32))


class Overlap(NamedTuple):
    """How the new lines compare with the old."""

    shared: int
    only_old: int
    only_new: int
    sells_more: bool
    """Whether the new lines sell or void more of some code."""
    is_same: bool
    """Whether they sell and void just as much of each."""
    sells: bool
    """Whether any new line sells anything."""
    only_takes_out: bool
    """Whether there are new lines that are voids or struck, and none that sell."""


@inline
def is_left(sold: float, voided: float) -> bool:
    return sold - voided > _ROUNDING * sold


@inline
def tally_old(log: LogArrays, number: int, tallies: Tallies) -> int:
    """Tally the lines of a row, and return how many codes have been met."""
    first = log.rows[number].start
    for line in range(first, log.rows[number + 1].start):
        tally = tallies.by_code[log.codes[line]]
        tallies.met[line - first] = log.codes[line]
        tally.is_old = True
        tally.old_sold = log.quantities[line].sold if len(log.quantities) else 1
        tally.old_voided = log.quantities[line].voided if len(log.quantities) else 0
        tally.old_amount = log.amounts[line] if len(log.amounts) else 0
    return signed(log.rows[number + 1].start) - int(first)


@inline
def tally_new(incoming: Encoded, basket: Any, tallies: Tallies, met: int) -> int:
    """Tally the lines that have come too, and return how many codes have been met in all."""
    for line in range(basket.start, basket.stop):
        tally = tallies.by_code[incoming.codes[line]]
        if not (tally.is_old or tally.is_new):
            tallies.met[met] = incoming.codes[line]
            met += 1
        tally.is_new = True
        quantity = incoming.quantities[line] if len(incoming.quantities) else 1.0
        if math.isnan(quantity):
            tally.is_struck = True
            continue
        tally.sold += max(quantity, 0.0)
        tally.voided += max(-quantity, 0.0)
        if len(incoming.amounts):
            tally.amount += incoming.amounts[line]
    return met


@inline
def overlap_of(tallies: Tallies, met: int) -> Overlap:
    shared = 0
    only_old = 0
    sells_more = False
    sells_less = False
    sells = False
    takes_out = False
    for at in range(met):
        tally = tallies.by_code[tallies.met[at]]
        shared += tally.is_old and tally.is_new
        only_old += not tally.is_new
        sells_more |= not _is_within_old(tally)
        sells_less |= _falls_short_of_old(tally)
        sells |= tally.sold > 0
        takes_out |= tally.voided > 0 or tally.is_struck
    is_same = not (sells_more or sells_less)
    return Overlap(shared, only_old, met - shared - only_old, sells_more, is_same, sells, takes_out and not sells)


@inline
def combine(tallies: Tallies, met: int, way: int, strikes: bool) -> None:
    """Leave the order's lines in the new part of the tallies. With `strikes`, a struck line takes its code out."""
    for at in range(met if way != REPLACE else 0):
        tally = tallies.by_code[tallies.met[at]]
        if way == KEEP:
            tally.sold = 0
            tally.voided = 0
        elif strikes and tally.is_struck and not tally.sold:
            continue
        tally.is_new = True
        if way == ADD:
            tally.sold += tally.old_sold
            tally.voided += tally.old_voided
            tally.amount += tally.old_amount
            continue
        if _is_within_old(tally):
            tally.amount = tally.old_amount
        elif _falls_short_of_old(tally):
            tally.amount += tally.old_amount  # One part has the sale, and the other its void.
        tally.sold = max(tally.sold, tally.old_sold)
        tally.voided = max(tally.voided, tally.old_voided)


@inline
def has_changed(log: LogArrays, tallies: Tallies, met: int) -> bool:
    """Whether the combined lines differ from the old in anything that the log keeps."""
    for at in range(met):
        tally = tallies.by_code[tallies.met[at]]
        if tally.amount != tally.old_amount:
            return True
        if not len(log.quantities):
            if tally.is_old != is_left(tally.sold, tally.voided):
                return True
        elif np.float32(tally.sold) != tally.old_sold or np.float32(tally.voided) != tally.old_voided:
            return True
    return False


@inline
def count_items(tallies: Tallies, met: int, item_of: Ids) -> int:
    """How many distinct items the combined lines sell."""
    items = 0
    for at in range(met):
        code = tallies.met[at]
        if is_left(tallies.by_code[code].sold, tallies.by_code[code].voided):
            item = tallies.by_code[item_of[code] if len(item_of) else code]
            items += not item.is_counted
            item.is_counted = True
    for at in range(met):
        code = tallies.met[at]
        tallies.by_code[item_of[code] if len(item_of) else code].is_counted = False
    return items


@inline
def write_lines(log: LogArrays, tallies: Tallies, met: int, line: int) -> int:
    """Write the combined lines from this one on, and return where they end."""
    for at in range(met):
        tally = tallies.by_code[tallies.met[at]]
        if not (tally.sold or tally.voided or tally.amount):
            continue
        log.codes[line] = tallies.met[at]
        if len(log.quantities):
            log.quantities[line].sold = tally.sold
            log.quantities[line].voided = tally.voided
        if len(log.amounts):
            log.amounts[line] = tally.amount
        line += 1
    return line


@inline
def clear(tallies: Tallies, met: int) -> None:
    for at in range(met):
        tally = tallies.by_code[tallies.met[at]]
        tally.sold = 0
        tally.voided = 0
        tally.old_sold = 0
        tally.old_voided = 0
        tally.amount = 0
        tally.old_amount = 0
        tally.is_old = False
        tally.is_new = False
        tally.is_struck = False


@inline
def _falls_short_of_old(tally: Any) -> bool:
    return bool(np.float32(tally.sold) < tally.old_sold or np.float32(tally.voided) < tally.old_voided)


@inline
def _is_within_old(tally: Any) -> bool:
    return bool(np.float32(tally.sold) <= tally.old_sold and np.float32(tally.voided) <= tally.old_voided)
