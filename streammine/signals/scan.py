"""The kernels of an evaluation: they index a window, and find where each item's sales most likely changed.

Items are known here by *rank*, best sellers first. The likeliest start of a rise is at a sale, and that of a fall just
after one, so one walk back through an item's sales finds it.

A pair is scanned as an item is, but within the baskets of its rarer item, the *partner*. There are too many pairs to
walk them all, so they are first counted back to a few *grid* rows, and only those that stand out there are walked.
The older grid rows also serve as earlier ends, for a change that has come and gone since the last scan.
"""

import math
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Flags, Ids, Records, Rows, Values
from streammine.mining.itemsets import Itemsets, items_at, starts_of
from streammine.mining.jit import inline, kernel

RISE, FALL, STOP = range(3)
NO_RANK = -1
MIN_SALES, _MIN_PAIR_SALES, _MIN_PARTNER_SALES = 12, 15, 36
"""With fewer sales in the window, an item, a pair or its rarer item is not scanned: it could reach no threshold."""
_MIN_RATIO = 1.5
"""A candidate's rate has changed at least so many times."""
_EVERY_SALE = 32
"""Further back than so many sales, the starts that are tried lie 3% apart."""
_MAX_LINES_FOR_PAIRS = 100
"""A longer basket is left out of the scan of pairs, where it would cost the square of its length."""
_GRID_AGES = np.array([0.03, 0.055, 0.1, 0.18, 0.26, 0.33, 0.4, 0.47, 0.54, 0.6, 0.66, 0.72, 0.78])
"""The grid rows, as shares of the window back from its end."""
_FIRST_END_POINT = 2
"""The grid rows before this one are too near the end to serve as another."""
_PAIR_REACH = 0.335
"""A pair's change may reach back over this share of the rows before its end."""
_PERIOD_REACH, _STOP_PERIOD_REACH = 0.55, 0.7
"""The same for an item in the screen of periods: a little further than in the scan that it stands in for."""
_MIN_PERIOD_RISE = 15
_LLR_SHARE_ON_GRID = 0.6
"""A change that starts between two grid rows shows at least this share of its LLR at one of them."""

_FOUND = np.dtype([("llr", "f8"), *((name, "i4") for name in ("rank", "partner", "kind", "start", "stop", "count"))])


class SalesIndex(NamedTuple):
    """The rows that hold each rank, the lines of each row, and the exposure of all the rows before each."""

    rows: Itemsets
    lines: Rows
    exposure_before: Rows

    def first(self, size: int) -> "SalesIndex":
        """The index of the first so many rows. Each rank's `counts` then ends its rows, and not the next start."""
        counts = np.empty_like(self.rows.counts)
        _count_before(self.rows, size, counts)
        return SalesIndex(self.rows._replace(counts=counts), self.lines[:size], self.exposure_before[: size + 1])


class PeriodLimits(NamedTuple):
    """What makes an item a suspect in counts by period."""

    llr: float
    stop_llr: float
    """Enough for a short stop."""
    stops: Rows
    """For each end, the period after its last."""
    first_short_stop: Rows
    """For each end, the first period in which a stop that begins is short."""


class ScanLimits(NamedTuple):
    """The LLR that a candidate must pass and its earliest row, for a rise or fall and for a stop."""

    llr: float
    first_row: int
    stop_llr: float
    first_stop_row: int
    min_rise: int
    """The fewest sales of a rise."""


class _PairScan(NamedTuple):
    """The arrays in which pairs are scanned, one partner at a time."""

    grid: Rows
    """The grid rows, newest first, and last row 0."""
    ends: int
    """The grid rows before this one may serve as earlier ends."""
    min_llr: float
    min_past_llr: float
    """The LLR that a candidate needs at the window's end, and at an earlier one."""
    baskets: Itemsets
    """The ranks in each row of the partners so far, with `counts` for how many they are."""
    together_since: Counts
    """For each grid row and rank: the baskets since that hold both the rank and the partner."""
    exposure_since: Rows
    """For each grid row: the exposure of the partner's baskets since."""
    places: Ids
    """For the pair that is being walked: which of the partner's baskets hold it."""
    exposure_before: Rows
    """The exposure of the partner's baskets before each of them."""


def scan_items(index: SalesIndex, limits: ScanLimits) -> Records:
    """The candidates among single items. Their `partner` is NO_RANK."""
    found = np.empty(3 * index.rows.size, _FOUND)
    return found[: _scan_items(index, limits, found)]


def screen_items(counts: Counts, exposures: Rows, limits: PeriodLimits) -> Flags:
    """For each end and item, whether the item stands out in the periods before it. `counts` is by period and item."""
    is_suspect = np.zeros((len(limits.stops), counts.shape[1]), np.bool_)
    _screen_items(counts, starts_of(exposures), limits, np.zeros(len(exposures) + 1, np.int64), is_suspect)
    return is_suspect


def scan_pairs(index: SalesIndex, min_llr: float, min_past_llr: float, first_new_row: int) -> Records:
    """The candidates among pairs, at the end and at earlier ones among the new rows.

    It costs the sum of the squares of the baskets' sizes.
    """
    size, ranks = len(index.lines), int(np.count_nonzero(index.rows.counts >= _MIN_PARTNER_SALES))
    shares = 1 - _GRID_AGES
    ends = int(np.count_nonzero(shares[:-2] * size > first_new_row + size * _GRID_AGES[0]))
    earliest_end = shares[ends - 1] if ends > _FIRST_END_POINT else 1
    grid = np.array([*(size * shares[shares >= earliest_end * (1 - _PAIR_REACH)]), 0], np.int64)
    starts = starts_of(index.lines)
    scan = _PairScan(
        grid,
        ends,
        min_llr,
        min_past_llr,
        baskets=Itemsets(starts, np.empty(starts[-1], np.uint32), np.zeros(size, np.int32)),
        together_since=np.zeros((len(grid), ranks), np.int32),
        exposure_since=np.zeros(len(grid), np.int64),
        places=np.empty(size, np.uint32),
        exposure_before=np.zeros(size + 1, np.int64),
    )
    found = np.empty(16 * ranks, _FOUND)
    return found[: _scan_pairs(index, scan, found)]


@kernel
def log_likelihood_ratio(count: float, exposure: float, other_count: float, other_exposure: float) -> float:
    """The LLR that two periods differ in sales for their exposure. It is half the G of a G-test."""
    if exposure <= 0 or other_exposure <= 0:
        return 0.0
    share = (count + exposure) / (count + exposure + other_count + other_exposure)
    counts, exposures = count + other_count, exposure + other_exposure
    first = _term(count, counts * share) + _term(exposure, exposures * share)
    return first + _term(other_count, counts * (1 - share)) + _term(other_exposure, exposures * (1 - share))


@inline
def _term(observed: float, expected: float) -> float:
    return observed * math.log(observed / expected) if observed > 0 else 0.0


@kernel
def strongest_split(
    counts: Values, exposures: Values, counts_before: Values, exposures_before: Values, sign: int
) -> int:
    """Which of these periods differs most from the one before it, upwards (+1) or downwards (-1). -1 if none does."""
    best, best_llr = -1, 0.0
    for at in range(len(counts)):
        if sign * (counts[at] * exposures_before[at] - counts_before[at] * exposures[at]) > 0:
            llr = log_likelihood_ratio(counts[at], exposures[at], counts_before[at], exposures_before[at])
            if llr > best_llr:
                best, best_llr = at, llr
    return best


@kernel
def has_change_after(rows: Ids, exposure_before: Rows, start: int, sign: int, min_llr: float) -> bool:
    """Whether an item's sales from row `start` on have moved with this LLR, upwards (+1) or downwards (-1)."""
    total = 0
    while total < len(rows) and rows[len(rows) - 1 - total] >= start:
        total += 1
    end = exposure_before[len(exposure_before) - 1]
    for later in range(total):
        split, count = int(rows[len(rows) - 1 - later]) + (sign < 0), later + (sign > 0)
        if _llr_over(min_llr, sign, count, total, end - exposure_before[split], end - exposure_before[start]):
            return True
    return False


@kernel
def count_items(baskets: Itemsets, left_out: Rows, counts: Rows) -> None:
    """Add up how many baskets hold each item, but for the few that are left out."""
    for item in baskets.items:
        counts[item] += 1
    for at in range(len(left_out)):
        for item in items_at(baskets, left_out[at]):
            counts[item] -= 1


@kernel
def fill_rows(baskets: Itemsets, order: Rows, rank_of: Counts, rows: Itemsets, cursors: Rows) -> None:
    """List the rows of each rank, given the basket of each row. `cursors` comes as a copy of `rows.starts`."""
    for row in range(len(order)):
        for item in items_at(baskets, order[row]):
            rank = rank_of[item]
            if rank != NO_RANK:
                rows.items[cursors[rank]] = row
                cursors[rank] += 1


@kernel
def _count_before(rows: Itemsets, size: int, counts: Counts) -> None:
    for rank in range(len(counts)):
        low, high = 0, int(rows.counts[rank])
        while low < high:
            middle = (low + high) // 2
            if rows.items[rows.starts[rank] + middle] < size:
                low = middle + 1
            else:
                high = middle
        counts[rank] = low


@kernel
def _screen_items(counts: Counts, lines_before: Rows, limits: PeriodLimits, before: Rows, is_suspect: Flags) -> None:
    for item in range(counts.shape[1]):
        for period in range(len(counts)):
            before[period + 1] = before[period] + counts[period, item]
        for end in range(len(limits.stops)):
            stop = limits.stops[end]
            total, all_lines = before[stop], lines_before[stop]
            for start in range(stop - 1 if total >= MIN_SALES else 0, 0, -1):
                count, lines = total - before[start], all_lines - lines_before[start]
                if lines > all_lines * (_PERIOD_REACH if count else _STOP_PERIOD_REACH):
                    break
                is_short_stop = count == 0 and start >= limits.first_short_stop[end]
                sign = 0 if count >= _MIN_PERIOD_RISE else -1
                if _llr_over(limits.stop_llr if is_short_stop else limits.llr, sign, count, total, lines, all_lines):
                    is_suspect[end, item] = True
                    break


@kernel
def _scan_items(index: SalesIndex, limits: ScanLimits, found: Records) -> int:
    size, rows = 0, index.rows
    for rank in range(len(rows.counts)):
        if rows.counts[rank] >= MIN_SALES:
            sold = rows.items[rows.starts[rank] : rows.starts[rank] + rows.counts[rank]]
            size = _walk(sold, index.exposure_before, limits, rank, NO_RANK, found, size)
    return size


@kernel
def _scan_pairs(index: SalesIndex, scan: _PairScan, found: Records) -> int:
    totals, size = scan.together_since[len(scan.grid) - 1], 0
    for partner in range(len(totals)):
        _count_on_grid(index, scan, partner)
        for rank in range(partner):
            if totals[rank] < _MIN_PAIR_SALES or size + 6 > len(found):
                continue
            if _llr_on_grid(scan, rank, -1, scan.min_llr):
                size = _walk_pair(index, scan, rank, partner, len(index.lines), scan.min_llr, found, size)
            best_end, best_llr = -1, 0.0
            for end in range(_FIRST_END_POINT, scan.ends):
                llr = _llr_on_grid(scan, rank, end, scan.min_past_llr)
                if llr > best_llr:
                    best_end, best_llr = end, llr
            if best_llr:
                size = _walk_pair(index, scan, rank, partner, scan.grid[best_end], scan.min_past_llr, found, size)
    return size


@inline
def _count_on_grid(index: SalesIndex, scan: _PairScan, partner: int) -> None:
    """Count the partner's baskets with each better seller, back to each grid row, and add it to `scan.baskets`."""
    baskets, rows, last = scan.baskets, items_at(index.rows, partner), len(scan.grid) - 1
    totals, at, exposure = scan.together_since[last], len(rows) - 1, 0
    totals[:partner] = 0
    for point in range(len(scan.grid)):
        while at >= 0 and rows[at] >= scan.grid[point]:
            row = rows[at]
            at -= 1
            if index.lines[row] <= _MAX_LINES_FOR_PAIRS:
                exposure += index.exposure_before[row + 1] - index.exposure_before[row] - 1
                first, stop = np.uint64(baskets.starts[row]), np.uint64(baskets.starts[row] + baskets.counts[row])
                for place in range(first, stop):
                    totals[baskets.items[place]] += 1
                baskets.items[stop] = partner
                baskets.counts[row] += 1
        scan.exposure_since[point], together = exposure, scan.together_since[point]
        for rank in range(np.uint32(partner if point < last else 0)):
            together[rank] = totals[rank]


@inline
def _llr_on_grid(scan: _PairScan, rank: int, end: int, min_llr: float) -> float:
    """The greatest LLR of a change up to a grid row, or for -1 up to the end. It is 0 unless worth a walk."""
    last = len(scan.grid) - 1
    later_count = scan.together_since[end, rank] if end >= 0 else 0
    later_exposure = scan.exposure_since[end] if end >= 0 else 0
    first_row = (scan.grid[end] if end >= 0 else len(scan.places)) * (1 - _PAIR_REACH) - 1
    total = scan.together_since[last, rank] - later_count
    all_exposure = scan.exposure_since[last] - later_exposure
    best = 0.0
    for point in range(end + 1, last if total >= _MIN_PAIR_SALES else 0):
        if scan.grid[point] < first_row:
            break
        count, exposure = scan.together_since[point, rank] - later_count, scan.exposure_since[point] - later_exposure
        best = max(best, _llr_over(min_llr * _LLR_SHARE_ON_GRID, 0, count, total, exposure, all_exposure))
    return best


@kernel
def _walk_pair(
    index: SalesIndex, scan: _PairScan, rank: int, partner: int, stop: int, min_llr: float, found: Records, size: int
) -> int:
    """Walk a pair's sales before row `stop` as an item's, with the partner's baskets for rows."""
    rows, sold, first_place = items_at(index.rows, partner), 0, 0
    places = len(rows)
    while rows[places - 1] >= stop:
        places -= 1
    for place in range(places):
        row = rows[place]
        is_counted = index.lines[row] <= _MAX_LINES_FOR_PAIRS
        exposure = is_counted * (index.exposure_before[row + 1] - index.exposure_before[row] - 1)
        scan.exposure_before[place + 1] = scan.exposure_before[place] + exposure
        first_place += row < stop * (1 - _PAIR_REACH)
        scan.places[sold] = place
        for at in range(scan.baskets.starts[row], scan.baskets.starts[row] + scan.baskets.counts[row]):
            sold += scan.baskets.items[at] == rank
    limits = ScanLimits(min_llr, first_place, min_llr, first_place, 0)
    new_size = _walk(scan.places[:sold], scan.exposure_before[: places + 1], limits, rank, partner, found, size)
    for new in found[size:new_size]:
        new.start = rows[new.start] if new.kind == RISE else rows[new.start - 1] + 1
        new.stop = stop
    return new_size


@kernel
def _walk(
    rows: Ids, exposure_before: Rows, limits: ScanLimits, rank: int, partner: int, found: Records, size: int
) -> int:
    """Append the likeliest rise, fall and stop of the sales in these rows, where each has the LLR. Return the size."""
    total, end = len(rows), exposure_before[len(exposure_before) - 1]
    for kind in range(3):
        # `later` is how many sales follow the one at which, or just after which, the change is tried.
        if kind == RISE:
            sign, later, later_stop = 1, max(0, limits.min_rise - 1), total
        elif kind == FALL:
            sign, later, later_stop = -1, 1, total
        else:
            sign, later, later_stop = -1, 0, 1
        best_llr = limits.stop_llr if kind == STOP else limits.llr
        first_row = limits.first_stop_row if kind == STOP else limits.first_row
        best_start, best_count = -1, 0
        while later < later_stop:
            row = int(rows[total - 1 - later])
            if row < first_row:
                break
            start, count = (row, later + 1) if kind == RISE else (row + 1, later)
            llr = _llr_over(best_llr, sign, count, total, end - exposure_before[start], end)
            if llr:
                best_llr, best_start, best_count = llr, start, count
            later += 1 + later // _EVERY_SALE
        if best_start >= 0:
            new = found[size]
            new.rank, new.partner, new.kind = rank, partner, kind
            new.llr, new.start, new.count = best_llr, best_start, best_count
            new.stop = len(exposure_before) - 1
            size += 1
    return size


@inline
def _llr_over(min_llr: float, sign: int, count: int, total: int, lines: int, all_lines: int) -> float:
    """The LLR that `count` of `total` sales fall in the last `lines` of `all_lines`.

    It is 0 unless it is over `min_llr`, and the change has this sign. A sign of 0 allows either.
    """
    excess, earlier_lines = float(count * all_lines - total * lines), all_lines - lines
    # Pearson's statistic is an upper bound, and needs no logarithm.
    is_weak = excess * excess * all_lines <= min_llr * total * (all_lines - total) * lines * earlier_lines
    if sign * excess < 0 or is_weak:
        return 0.0
    exposure, earlier_count = float(lines - count), float(total - count)
    earlier_exposure = earlier_lines - earlier_count
    now, before = count * earlier_exposure, earlier_count * exposure
    if max(now, before) < _MIN_RATIO * min(now, before):
        return 0.0
    llr = log_likelihood_ratio(float(count), exposure, earlier_count, earlier_exposure)
    return llr if llr > min_llr else 0.0
