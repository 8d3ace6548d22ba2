"""The kernel that applies baskets to a log, one after another.

1. `matching` finds the order that a basket may belong to, and `netting` tallies the lines of both, item by item.
2. `matching` says whether it is that order, and whether its lines replace the order's, add to them, or lose.
3. The order's new version is *drafted* in the first free row. The draft is kept only if it says anything new, and then
   the former row is marked as replaced. Otherwise the next basket writes over it.

    basket               order in the log    draft       outcome
    r-1  tea, jam                            tea, jam    new
    r-1  tea, jam        tea, jam            tea, jam    resent: the draft is dropped
    r-1  add -1 jam      tea, jam            tea         amended

A kernel cannot allocate, so it stops before a basket that does not fit. The log makes room and calls it again.
"""

import math
from typing import Any

import numpy as np

from streammine.mining.arrays import Rows
from streammine.mining.jit import inline, kernel, prefetch
from streammine.model import CANCELLED
from streammine.stream.log import coverage, matching, netting
from streammine.stream.log.keys import home_of, link, unlink
from streammine.stream.log.layout import (
    HAS_COUNTED,
    HAS_ONLY_DATE,
    HAS_OWN_TIME,
    IS_IN_PARTS,
    IS_SALE,
    NO_KEY,
    NO_ROW,
    Encoded,
    LogArrays,
    Outcome,
)
from streammine.stream.log.matching import CONTRAST, Terms
from streammine.stream.log.netting import Tallies

_NEW, _AMENDED, _RESENT, _NO_SALE, _LATE, _TOO_MANY_ITEMS = map(int, Outcome)
_LOOK_AHEAD = 3
_CANCELLED = CANCELLED.failed

RESULT = np.dtype([("serial", "u4"), ("outcome", "u1"), ("likeness", "u1"), ("contrast", CONTRAST)])
"""For each basket: the serial of its order, what became of it, and how it compares with the order with its number."""


@kernel
def apply_baskets(
    log: LogArrays, incoming: Encoded, done: int, terms: Terms, tallies: Tallies, results: np.ndarray
) -> tuple[int, int]:
    """Apply the baskets from `done` on. Returns how many are done, and the lines that the next needs room for."""
    for at in range(done, len(incoming.rows)):
        if log.usage[0].next_place >= terms.last_place:
            return at, 0
        basket = incoming.rows[at]
        later = incoming.rows[min(at + _LOOK_AHEAD, len(incoming.rows) - 1)]
        prefetch(incoming.codes, later.start)  # One store's baskets lie far apart in a chain's batch.
        prefetch(log.slots, home_of(log, later.key))
        former = matching.find_order(log, incoming, at, terms, tallies)
        met = 0 if former == NO_ROW else netting.tally_old(log, former, tallies)
        met = netting.tally_new(incoming, basket, tallies, met)
        size = log.usage[0].rows
        if size + 2 > len(log.rows) or log.rows[size].start + met > len(log.codes):
            netting.clear(tallies, met)
            return at, met
        way = netting.REPLACE
        results[at].likeness = matching.UNMATCHED
        if former != NO_ROW:
            overlap = netting.overlap_of(tallies, met)
            if _is_same_order(log, former, incoming, at, overlap, tallies, results[at]):
                way = matching.way_to_combine(log, former, incoming, at, overlap, tallies)
                netting.combine(tallies, met, way, overlap.only_takes_out)
            else:
                former = NO_ROW
                netting.clear(tallies, met)
                met = netting.tally_new(incoming, basket, tallies, 0)
        results[at].outcome = _append(log, former, incoming, at, way, terms, tallies, met)
        results[at].serial = log.rows[size].serial
        netting.clear(tallies, met)
    return len(incoming.rows), 0


@kernel
def list_namesakes(log: LogArrays, incoming: Encoded, terms: Terms, found: Rows) -> int:
    """List the rows of the orders that an export's lines may restate. Returns how many."""
    size = 0
    for at, basket in enumerate(incoming.rows):
        if basket.operation == matching.STATE and basket.key != NO_KEY:
            number = matching.nearest(log, incoming, at, terms)
            if number != NO_ROW and not matching.goes_on(log, number, basket):
                found[size] = number
                size += 1
    return size


@inline
def _is_same_order(
    log: LogArrays, former: int, incoming: Encoded, at: int, overlap: netting.Overlap, tallies: Tallies, result: Any
) -> bool:
    """Note the likeness of a file's lines, and return whether they belong to the order that was found."""
    basket = incoming.rows[at]
    if basket.operation != matching.STATE or matching.goes_on(log, former, basket):
        return True
    result.likeness = matching.likeness_of(log, former, incoming, at, overlap)
    matching.note_contrast(log.rows[former], incoming, at, overlap, tallies, result.contrast)
    is_alike = result.likeness == matching.REPEATS or (result.likeness == matching.EDITS and overlap.shared > 0)
    is_alike |= incoming.is_split and result.contrast.gap == 0
    return not incoming.is_renumbered or (is_alike and not incoming.is_vague[at])


@inline
def _append(
    log: LogArrays, former: int, incoming: Encoded, at: int, way: int, terms: Terms, tallies: Tallies, met: int
) -> int:
    """Draft the order's new version in the first free row, keep it if it says anything new, and return the outcome."""
    number = log.usage[0].rows
    row = log.rows[number]
    basket = incoming.rows[at]
    _draft(log, row, incoming, at)
    if former != NO_ROW:
        _carry_over(log, row, former, incoming, at, way)
    if len(log.coverages):
        log.coverages[number] = _coverage(log, row, former, incoming, at, way)
    items = netting.count_items(tallies, met, terms.item_of)
    is_too_long = items > terms.max_items and not row.barred & ~row.passed
    if is_too_long:
        row.barred |= _CANCELLED
    is_sale = items > 0 and not row.barred & ~row.passed
    is_first_sale = is_sale and not row.flags & HAS_COUNTED
    row.flags |= (IS_SALE | HAS_COUNTED) if is_sale else 0
    if not terms.by_count:
        row.stamp = row.time
    elif former == NO_ROW or is_first_sale:
        row.stamp = log.usage[0].next_place

    if former == NO_ROW:
        if row.time < terms.late_before:
            return _LATE if is_sale else _NO_SALE
        if not (is_sale or row.key != NO_KEY or len(log.amounts)):
            return _TOO_MANY_ITEMS if is_too_long else _NO_SALE
    elif _is_unchanged(log, former, row, basket) and not netting.has_changed(log, tallies, met):
        if len(log.coverages) and log.coverages[number] != log.coverages[former]:
            # A long overlap is not stored again for this alone, but what is no sale must stay so after a restart.
            log.coverages[former] = log.coverages[number]
            if not is_sale:
                log.rows[number + 1].start = netting.write_lines(log, tallies, met, row.start)
                _keep(log, number, former, basket)
        return _RESENT if is_sale else _NO_SALE

    log.rows[number + 1].start = netting.write_lines(log, tallies, 0 if is_too_long else met, row.start)
    _keep(log, number, former, basket)
    log.usage[0].next_place += is_first_sale
    if is_too_long:
        return _TOO_MANY_ITEMS
    if is_first_sale:
        return _NEW
    return _AMENDED if is_sale or (former != NO_ROW and log.rows[former].flags & IS_SALE) else _NO_SALE


@inline
def _draft(log: LogArrays, row: Any, incoming: Encoded, at: int) -> None:
    """Fill in the row's identity, times and status, as those of a new order."""
    basket = incoming.rows[at]
    has_own_time = not math.isnan(basket.time)
    row.key = basket.key
    row.serial = log.usage[0].next_serial & NO_ROW
    row.till = 1 + basket.till % 0xFFFF if basket.till else 0
    row.time = matching.moment_of(basket)
    row.duration = matching.last_time_of(basket) - basket.time if has_own_time else 0
    row.passed = basket.passed
    row.barred = basket.failed | basket.needed
    row.flags = (HAS_OWN_TIME | HAS_ONLY_DATE * incoming.is_vague[at]) if has_own_time else 0
    row.flags |= IS_IN_PARTS if basket.covered_to == -math.inf else 0
    row.replaced_by = NO_ROW
    row.tree = 0


@inline
def _carry_over(log: LogArrays, row: Any, former: int, incoming: Encoded, at: int, way: int) -> None:
    """Make the draft a version of the order. Of two times the more exact holds."""
    basket = incoming.rows[at]
    order = log.rows[former]
    row.key = order.key
    row.serial = order.serial
    row.stamp = order.stamp
    if way == netting.KEEP:
        row.passed = order.passed
        row.barred = order.barred
    elif matching.is_outdated(log, former, incoming, at):
        row.passed = order.passed | basket.passed & (~order.barred | basket.needed)
        row.barred = order.barred
    elif way != netting.REPLACE:
        row.passed |= order.passed & ~basket.failed
        row.barred |= order.barred
    gain = _exactness(row) - _exactness(order)
    if gain < 0 or not row.flags & HAS_OWN_TIME or (gain == 0 and way == netting.KEEP):
        row.time = order.time
        row.duration = order.duration
        row.flags = order.flags
    elif gain == 0 and way != netting.REPLACE:
        row.time = min(basket.time, order.time)
        row.duration = max(matching.last_time_of(basket), order.time + order.duration) - row.time
    row.flags = row.flags & (HAS_OWN_TIME | HAS_ONLY_DATE) | order.flags & (HAS_COUNTED | IS_IN_PARTS)
    is_other_input = basket.operation != matching.WHOLE and not matching.goes_on(log, former, basket)
    if is_other_input and not coverage.before(log.coverages[former]):
        row.flags |= IS_IN_PARTS


@inline
def _exactness(row: Any) -> int:
    """0 for no time, 1 for a date, and 2 for a time of day."""
    return (1 if row.flags & HAS_ONLY_DATE else 2) if row.flags & HAS_OWN_TIME else 0


@inline
def _coverage(log: LogArrays, row: Any, former: int, incoming: Encoded, at: int, way: int) -> int:
    """What to keep of the input that gave the drafted row its lines."""
    basket = incoming.rows[at]
    if basket.pipe and way != netting.MERGE:
        return int(-basket.pipe)
    own = matching.coverage_around(row.time, incoming, at)
    if former == NO_ROW:
        return own
    reach_to_beat = 0 if way == netting.REPLACE else coverage.after(log.coverages[former])
    return own if coverage.after(own) > reach_to_beat else int(log.coverages[former])


@inline
def _is_unchanged(log: LogArrays, former: int, row: Any, basket: Any) -> bool:
    """Whether the draft is the former version again, lines aside."""
    order = log.rows[former]
    if basket.customer and basket.customer != log.customers[former]:
        return False
    is_same_status = row.passed == order.passed and row.barred == order.barred
    has_same_flags = not (row.flags ^ order.flags) & ~IS_IN_PARTS
    return bool(is_same_status and row.stamp == order.stamp and has_same_flags and not row.time < order.time)


@inline
def _keep(log: LogArrays, number: int, former: int, basket: Any) -> None:
    """Make the drafted row part of the log, in place of its former version."""
    usage = log.usage[0]
    row = log.rows[number]
    usage.rows += 1
    if len(log.customers):
        log.customers[number] = basket.customer if basket.customer or former == NO_ROW else log.customers[former]
    if row.key != NO_KEY:
        link(log, number)
    usage.earliest_change = min(usage.earliest_change, row.stamp)
    if former == NO_ROW:
        usage.next_serial += 1
    else:
        unlink(log, former)
        log.rows[former].replaced_by = number
        usage.earliest_change = min(usage.earliest_change, log.rows[former].stamp)
        usage.latest_replaced = max(usage.latest_replaced, log.rows[former].stamp)
