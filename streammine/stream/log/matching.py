"""Which order of the log a basket belongs to, and how its lines combine with that order's.

| the basket | belongs to the order with its key and | and its lines |
| --- | --- | --- |
| a whole record | the same time; if that is only a date, the same items too | replace the order's |
| lines from a stream | a time within --basket-span | are added |
| a file's lines | a time within --basket-span | replace the order's, unless the file may have cut it |

A file's lines that were all sold before or after the order's are added. If the file may begin or end inside the
receipt, or has nothing but voids for it, the two parts are merged.

Two files may also use one number for different receipts, as those of two tills or two shifts do. One receipt cannot
show that, so each match has a *likeness*, and a batch in which many are unlike counts as *renumbered*. Its receipts
then belong only to orders that they plainly repeat.
"""

import math
from typing import Any, NamedTuple

from streammine.mining.arrays import Ids, signed
from streammine.mining.jit import inline
from streammine.model import LONGEST_TAB, Operation
from streammine.stream.log import netting
from streammine.stream.log.keys import LONGEST_WALK, first_with_key
from streammine.stream.log.layout import ENDED_ITS_FILE, HAS_OWN_TIME, NO_KEY, NO_ROW, Encoded, LogArrays
from streammine.stream.log.netting import Overlap, Tallies

WHOLE = int(Operation.WHOLE)
STATE = int(Operation.STATE)
ADD = int(Operation.ADD)

# The likeness of a file's lines to the order that has their number.
UNMATCHED = 0
REPEATS = 1  # They were sold at its time, and share its items.
CONTINUES = 2  # They may be the rest of it, or a void.
REWRITES = 3  # They begin at its time, with other items.
CLASHES = 4  # They were sold at another time, which the order's own file covered.
LIKENESSES = 5

_DURATION_ROUNDING = 0.01


class Terms(NamedTuple):
    """What an operation needs to know beside the log and the baskets."""

    by_count: bool
    """Whether stamps are places, and not times."""
    kept_from: float
    """The orders with earlier stamps are gone."""
    late_before: float
    last_place: float
    """The operation stops once this place is next."""
    span: float
    max_items: int
    item_of: Ids


@inline
def moment_of(basket: Any) -> float:
    return float(basket.received if math.isnan(basket.time) else basket.time)


@inline
def last_time_of(basket: Any) -> float:
    return float(basket.time if math.isnan(basket.last_time) else basket.last_time)


@inline
def find_order(log: LogArrays, incoming: Encoded, at: int, terms: Terms, tallies: Tallies) -> int:
    """The row of the order that this basket may belong to, or NO_ROW."""
    basket = incoming.rows[at]
    if basket.key == NO_KEY:
        return NO_ROW
    if basket.operation != WHOLE:
        return _nearest(log, basket, terms)
    found = NO_ROW
    for key in basket.key, basket.key_on_any_till:
        if found == NO_ROW and key != NO_KEY:
            # A basket that named no till is the same one if its items are.
            needs_same_items = incoming.is_vague[at] or key != basket.key
            found = _at_same_time(log, incoming, basket, key, needs_same_items, terms, tallies)
    return found


@inline
def likeness_of(order: Any, basket: Any, is_vague: bool, is_newest: bool, overlap: Overlap) -> int:
    """The likeness of a file's lines to the order. `is_newest` says that no other order came after that."""
    if not overlap.sells:
        return REPEATS if _touches(order, basket) else CONTINUES
    if is_vague:
        if not (overlap.only_old or overlap.only_new):
            return REPEATS
        is_first = basket.covered_from == math.inf
        is_part = not overlap.only_new and (is_first or basket.covered_to == -math.inf)
        return CONTINUES if is_part or (is_newest and (is_first or not overlap.only_old)) else REWRITES
    if _touches(order, basket) and overlap.shared:
        return REPEATS
    may_follow = order.time <= basket.time and order.time <= basket.covered_from
    may_precede = basket.time <= order.time and basket.covered_to <= order.time
    if (may_follow or may_precede) and abs(basket.time - order.time) <= LONGEST_TAB:
        return CONTINUES
    if basket.time != order.time:
        return CLASHES
    return REWRITES if basket.time % 60 == 0 else CONTINUES  # No two tills give one number in the same second.


@inline
def way_to_combine(order: Any, incoming: Encoded, at: int, overlap: Overlap, tallies: Tallies) -> int:
    """How the basket's lines, which have been tallied, combine with those of its order."""
    basket = incoming.rows[at]
    if basket.operation != STATE:
        return netting.REPLACE if basket.operation == WHOLE else netting.ADD
    if not _touches(order, basket):
        return netting.ADD
    if overlap.only_takes_out:
        return netting.MERGE
    begins_inside = basket.covered_from == math.inf or basket.covered_from >= order.time
    if begins_inside and (basket.time > order.time or order.flags & ENDED_ITS_FILE or not overlap.shared):
        return netting.MERGE
    is_first = basket.covered_from == math.inf
    if is_first and not overlap.only_new and not _opens_alike(incoming, basket, overlap, tallies):
        return netting.MERGE
    end = order.time + order.duration + _DURATION_ROUNDING
    ends_inside = basket.covered_to == -math.inf or (basket.covered_to <= end and not incoming.is_vague[at])
    if ends_inside and (basket.time < order.time or not overlap.sells_more):
        return netting.MERGE
    return netting.REPLACE


@inline
def _touches(order: Any, basket: Any) -> bool:
    """Whether the lines of the two were sold over times that overlap, as far as is known."""
    if math.isnan(basket.time) or not order.flags & HAS_OWN_TIME:
        return True
    order_end = _latest_meant_by(order.time + order.duration)
    return bool(basket.time <= order_end and order.time <= _latest_meant_by(last_time_of(basket)))


@inline
def _latest_meant_by(time: float) -> float:
    """A spreadsheet drops the seconds, so a whole minute stands for all of that minute."""
    return time + (60 - _DURATION_ROUNDING if time % 60 == 0 else _DURATION_ROUNDING)


@inline
def _opens_alike(incoming: Encoded, basket: Any, overlap: Overlap, tallies: Tallies) -> bool:
    """Whether the new lines begin as the order does, and so were not cut at their start."""
    if basket.start == basket.stop or not overlap.shared or incoming.codes[basket.start] != tallies.met[0]:
        return False
    first = tallies.by_code[tallies.met[0]]
    return bool(not netting.is_left(first.old_sold, first.sold))


@inline
def _nearest(log: LogArrays, basket: Any, terms: Terms) -> int:
    """The order with the basket's key that is nearest in time. Lines with no time are near any."""
    time = moment_of(basket)
    best = NO_ROW
    best_distance = math.inf
    number = first_with_key(log, basket.key)
    for _ in range(LONGEST_WALK):
        if number == NO_ROW:
            break
        order = log.rows[number]
        distance = abs(time - order.time)
        if math.isnan(distance) or math.isnan(basket.time) == bool(order.flags & HAS_OWN_TIME):
            distance = 0.0
        if distance <= terms.span and distance < best_distance and order.stamp >= terms.kept_from:
            best = number
            best_distance = distance
        if best_distance == 0 or (order.time < time and distance > terms.span):
            break
        number = signed(order.earlier)
    return best


@inline
def _at_same_time(
    log: LogArrays, incoming: Encoded, basket: Any, key: int, needs_same_items: bool, terms: Terms, tallies: Tallies
) -> int:
    number = first_with_key(log, key)
    for _ in range(LONGEST_WALK):
        if number == NO_ROW or log.rows[number].time < basket.time:
            break
        if log.rows[number].time == basket.time and log.rows[number].stamp >= terms.kept_from:
            if not needs_same_items:
                return number
            met = netting.tally_new(incoming, basket, tallies, netting.tally_old(log, number, tallies))
            overlap = netting.overlap_of(tallies, met)
            netting.clear(tallies, met)
            if not (overlap.only_old or overlap.only_new):
                return number
        number = signed(log.rows[number].earlier)
    return NO_ROW
