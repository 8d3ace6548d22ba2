"""Which order of the log a basket belongs to, and how its lines combine with that order's.

A basket belongs to the order that has its key and its time. A bare date is any time of that day, and line items may be
up to --basket-span off. A whole record replaces its order, and a stream's lines are added to it.

An export holds all that was sold in the time that it covers. So its lines replace the order's, unless:

| the export | its lines |
| --- | --- |
| is one of several that split each receipt, as by department | are merged with the others' |
| is older than the one that stated the order: it began no later, and ended sooner | lose |
| has only later or earlier ones, and is not known to cover the order | are added |
| may have cut the receipt, or has nothing but voids for it | are merged, as two parts that may overlap |

`screening` finds out which inputs are such exports. Here Tuesday's has taken the jam off receipt 2:

>>> from zoneinfo import ZoneInfo
>>> from streammine.baskets import Baskets
>>> from streammine.model import Basket
>>> from streammine.stream.log import BasketLog, CodeBook, JoinRules, Outcome
>>> log = BasketLog(CodeBook(ZoneInfo("UTC")), JoinRules(), by_count=False)
>>> def load(first_hour, last_hour, *receipts):
...     sales = [Basket(items, str(n), n * 3601.0, operation=Operation.STATE) for n, items in receipts]
...     export = Baskets.of(sales)
...     export.rows["covered_from"] = first_hour * 3600
...     export.rows["covered_to"] = last_hour * 3600
...     results = log.apply(log.prepare(log.codes.encode(export)))
...     return [Outcome(each).name for each in results["outcome"]]
>>> load(2, 48, (2, ["tea"]), (30, ["oil"]))
['NEW', 'NEW']
>>> load(0, 24, (1, ["bun"]), (2, ["tea", "jam"]))  # Monday's, loaded late
['NEW', 'RESENT']
>>> load(2, 72, (2, ["tea", "fig"]), (30, ["oil"]))  # Wednesday's
['AMENDED', 'RESENT']
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streammine.mining.arrays import Ids, signed
from streammine.mining.jit import inline
from streammine.model import LONGEST_TAB, Operation
from streammine.stream.log import coverage, netting
from streammine.stream.log.keys import LONGEST_WALK, first_with_key
from streammine.stream.log.layout import HAS_ONLY_DATE, HAS_OWN_TIME, IS_IN_PARTS, NO_KEY, NO_ROW, Encoded, LogArrays
from streammine.stream.log.netting import Overlap, Tallies

WHOLE = int(Operation.WHOLE)
STATE = int(Operation.STATE)
ADD = int(Operation.ADD)

# The likeness of a file's lines to the order that has their number.
UNMATCHED = 0
REPEATS = 1  # They are that order again.
EDITS = 2  # They begin at its time, and are plainly a new version of it.
CONTINUES = 3  # They may be the rest of it, or a later void.
REWRITES = 4  # They begin on its day or in its minute, with other items.
CLASHES = 5  # They were sold at another time, which the order's own file covered.
COMPLEMENTS = 6  # They are another department's part of it. Only `departments` can tell, from all of the file.
LIKENESSES = 7

CONTRAST = np.dtype([("gap", "f4"), ("sample", "u4"), ("is_short", "?"), ("shares", "?"), ("matched_size", "u1")])
"""What else tells a file's lines from the order that has their number. See `note_contrast`."""

_DAY = 86_400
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
        return nearest(log, incoming, at, terms)
    found = NO_ROW
    for key in basket.key, basket.key_on_any_till:
        if found == NO_ROW and key != NO_KEY:
            found = _at_same_time(log, incoming, at, key, terms, tallies)
    return found


@inline
def is_date(incoming: Encoded, at: int) -> bool:
    """Whether the basket has a bare date. A stream's line at midnight may well belong to a receipt from before it."""
    return bool(incoming.is_vague[at] and incoming.rows[at].operation != ADD and not math.isnan(incoming.rows[at].time))


@inline
def goes_on(log: LogArrays, number: int, basket: Any) -> bool:
    """Whether the order's lines so far came through the basket's own pipe."""
    return bool(basket.pipe and log.coverages[number] == -basket.pipe)


@inline
def likeness_of(log: LogArrays, number: int, incoming: Encoded, at: int, overlap: Overlap) -> int:
    """The likeness of an export's lines to the order."""
    order = log.rows[number]
    basket = incoming.rows[at]
    touches = _touches(order, basket, incoming.is_vague[at])
    is_barred = bool((basket.failed | basket.needed) & ~basket.passed)
    if touches and overlap.is_same and is_barred == bool(order.barred & ~order.passed):
        return REPEATS
    if not overlap.sells:
        return EDITS if touches else CONTINUES
    if incoming.is_vague[at]:
        if not (overlap.only_old or overlap.only_new):
            return EDITS
        is_first = basket.covered_from == math.inf
        is_newest = order.serial + 1 == log.usage[0].next_serial
        is_part = not overlap.only_new and (is_first or basket.covered_to == -math.inf)
        return CONTINUES if is_part or (is_newest and (is_first or not overlap.only_old)) else REWRITES
    if touches and overlap.shared and (basket.time <= order.time or order.flags & HAS_ONLY_DATE):
        return EDITS
    if basket.time == order.time and basket.time % 60 and not order.flags & IS_IN_PARTS:
        return EDITS  # No two tills give one number in the same second.
    may_follow = order.time <= basket.time and order.time <= basket.covered_from
    may_precede = basket.time <= order.time and basket.covered_to <= order.time
    # The first of a file's receipts may go on from any other, unless that one's file went on without it.
    is_passed_over = coverage.after(log.coverages[number]) > coverage.steps_in(basket.time - order.time) > 0
    if is_passed_over and basket.covered_from == math.inf and basket.covered_to > -math.inf and not overlap.shared:
        may_follow = False
    if (may_follow or may_precede) and abs(basket.time - order.time) <= LONGEST_TAB:
        return CONTINUES
    return REWRITES if basket.time == order.time else CLASHES


@inline
def note_contrast(order: Any, incoming: Encoded, at: int, overlap: Overlap, tallies: Tallies, contrast: Any) -> None:
    """Note the seconds between the two, a code that only the order has, and the size of both if they share no code."""
    basket = incoming.rows[at]
    if incoming.is_vague[at] or order.flags & HAS_ONLY_DATE or not order.flags & HAS_OWN_TIME:
        contrast.gap = math.nan
    elif _touches(order, basket, False):
        contrast.gap = 0
    else:
        contrast.gap = max(basket.time - order.time - order.duration, order.time - last_time_of(basket))
    contrast.is_short = overlap.only_old > 0 and overlap.sells
    contrast.shares = overlap.shared > 0
    is_matched = overlap.only_old == overlap.only_new and not overlap.shared
    contrast.matched_size = min(overlap.only_old, 255) if is_matched else 0
    for place in range(overlap.shared + overlap.only_old):
        if not tallies.by_code[tallies.met[place]].is_new:
            contrast.sample = tallies.met[place]


@inline
def is_outdated(log: LogArrays, number: int, incoming: Encoded, at: int) -> bool:
    """Whether the basket's export began no later than the one that stated the order, and ended sooner."""
    basket = incoming.rows[at]
    if basket.operation != STATE or basket.covered_to == math.inf:
        return False
    # A file's first and last receipts do not say what it covers, and may be all that a correction has.
    if (basket.covered_from == math.inf or basket.covered_to == -math.inf) and not incoming.overlaps[at]:
        return False
    stated = log.coverages[number]
    own = coverage_around(log.rows[number].time, incoming, at)
    began_no_later = basket.covered_from == math.inf or coverage.before(own) >= coverage.before(stated)
    return bool(began_no_later and coverage.after(own) < coverage.after(stated))


@inline
def coverage_around(time: float, incoming: Encoded, at: int) -> int:
    """The coverage of the basket's export, for an order at this time."""
    basket = incoming.rows[at]
    end = basket.covered_to + (_DAY if incoming.is_vague[at] else 0)
    return coverage.coverage_of(coverage.steps_in(time - basket.covered_from), coverage.steps_in(end - time))


@inline
def way_to_combine(log: LogArrays, number: int, incoming: Encoded, at: int, overlap: Overlap, tallies: Tallies) -> int:
    """How the basket's lines, which have been tallied, combine with those of its order."""
    order = log.rows[number]
    basket = incoming.rows[at]
    if basket.operation == WHOLE:
        return netting.REPLACE
    if basket.operation == ADD or goes_on(log, number, basket):
        return netting.ADD
    if incoming.is_split and overlap.only_old and basket.covered_from != -math.inf:
        return netting.MERGE if overlap.shared else netting.ADD
    touches = _touches(order, basket, incoming.is_vague[at])
    if is_outdated(log, number, incoming, at):
        began_in_time = coverage.before(log.coverages[number]) >= coverage.steps_in(max(order.time - basket.time, 0.0))
        if began_in_time or not (overlap.shared or overlap.only_old):  # The newer one has it whole, or struck it out.
            return netting.KEEP
        return netting.MERGE if touches else netting.ADD
    is_covered = incoming.overlaps[at] and basket.covered_from < order.time < basket.covered_to
    if not (touches or (is_covered and overlap.sells)):
        return netting.ADD
    if overlap.only_takes_out or _may_be_cut(log, number, incoming, at, overlap, tallies):
        return netting.MERGE
    return netting.REPLACE


@inline
def nearest(log: LogArrays, incoming: Encoded, at: int, terms: Terms) -> int:
    """The order with the key of these lines that is nearest in time, or NO_ROW."""
    basket = incoming.rows[at]
    best = NO_ROW
    best_distance = math.inf
    number = first_with_key(log, basket.key)
    for _ in range(LONGEST_WALK):
        if number == NO_ROW:
            break
        order = log.rows[number]
        distance = _distance(order, basket, is_date(incoming, at))
        if distance <= terms.span and distance < best_distance and order.stamp >= terms.kept_from:
            best = number
            best_distance = distance
        if best_distance == 0 or (order.time < moment_of(basket) and distance > terms.span):
            break
        number = signed(order.earlier)
    return best


@inline
def _may_be_cut(log: LogArrays, number: int, incoming: Encoded, at: int, overlap: Overlap, tallies: Tallies) -> bool:
    """Whether the export may begin or end inside the receipt, and its lines look like only a part of it."""
    order = log.rows[number]
    basket = incoming.rows[at]
    begins_inside = basket.covered_from >= order.time
    if begins_inside and (basket.time > order.time or order.flags & IS_IN_PARTS or not overlap.shared):
        return True
    is_first = basket.covered_from == math.inf
    if is_first and not overlap.only_new and not _opens_alike(incoming, basket, overlap, tallies):
        return True
    end = order.time + order.duration + _DURATION_ROUNDING
    ends_inside = basket.covered_to == -math.inf or (basket.covered_to <= end and not incoming.is_vague[at])
    may_lack_start = basket.covered_to == -math.inf and not coverage.before(log.coverages[number])
    return bool(may_lack_start or (ends_inside and (basket.time < order.time or not overlap.sells_more)))


@inline
def _distance(order: Any, basket: Any, has_only_date: bool) -> float:
    """How far apart the two began. Lines with no time are near any."""
    lead = moment_of(basket) - order.time
    if math.isnan(lead) or math.isnan(basket.time) == bool(order.flags & HAS_OWN_TIME):
        return 0.0
    if has_only_date == bool(order.flags & HAS_ONLY_DATE):
        return float(abs(lead))
    since_midnight = -lead if has_only_date else lead
    return 0.0 if 0 <= since_midnight < _DAY else float(_DAY + abs(lead))


@inline
def _touches(order: Any, basket: Any, is_vague: bool) -> bool:
    """Whether the lines of the two were sold over times that overlap, as far as is known."""
    if math.isnan(basket.time) or not order.flags & HAS_OWN_TIME:
        return True
    order_end = _latest_meant_by(order.time + order.duration, bool(order.flags & HAS_ONLY_DATE))
    return bool(basket.time <= order_end and order.time <= _latest_meant_by(last_time_of(basket), is_vague))


@inline
def _latest_meant_by(time: float, is_vague: bool) -> float:
    """A date stands for all of its day, and a whole minute for all of that, since a spreadsheet drops the seconds."""
    if is_vague:
        return time + _DAY - _DURATION_ROUNDING
    return time + (60 - _DURATION_ROUNDING if time % 60 == 0 else _DURATION_ROUNDING)


@inline
def _opens_alike(incoming: Encoded, basket: Any, overlap: Overlap, tallies: Tallies) -> bool:
    """Whether the new lines begin as the order does, and so were not cut at their start."""
    if basket.start == basket.stop or not overlap.shared or incoming.codes[basket.start] != tallies.met[0]:
        return False
    first = tallies.by_code[tallies.met[0]]
    return bool(not netting.is_left(first.old_sold, first.sold))


@inline
def _at_same_time(log: LogArrays, incoming: Encoded, at: int, key: int, terms: Terms, tallies: Tallies) -> int:
    """The order that a whole record repeats. Without its till or its time of day, the items must be the same too."""
    basket = incoming.rows[at]
    number = first_with_key(log, key)
    for _ in range(LONGEST_WALK):
        if number == NO_ROW:
            break
        order = log.rows[number]
        if _latest_meant_by(order.time, bool(order.flags & HAS_ONLY_DATE)) < basket.time:
            break
        is_known = order.flags & HAS_OWN_TIME and order.stamp >= terms.kept_from
        if is_known and _distance(order, basket, is_date(incoming, at)) == 0:
            if key == basket.key and not (incoming.is_vague[at] or order.flags & HAS_ONLY_DATE):
                return number
            met = netting.tally_new(incoming, basket, tallies, netting.tally_old(log, number, tallies))
            overlap = netting.overlap_of(tallies, met)
            netting.clear(tallies, met)
            if not (overlap.only_old or overlap.only_new):
                return number
        number = signed(order.earlier)
    return NO_ROW
