"""The kernels of an evaluation: they index a window, and find where each item's sales most likely changed.

Items are known here by *rank*, best sellers first. The likeliest start of a rise is at a sale, and that of a fall just
after one, so one walk back through an item's sales finds it.

Here an item sells in every tenth of 200 rows, and from row 160 on in every second. Each row has three lines:

>>> rows = np.array([*range(0, 160, 10), *range(160, 200, 2)], np.uint32)
>>> found = np.zeros(3, FOUND)
>>> limits = ScanLimits(llr=5.0, first_row=100, stop_llr=5.0, first_stop_row=100, min_rise=0)
>>> size = walk(rows, np.arange(201) * 3, limits, 0, NO_RANK, found, 0)
>>> [(int(each["kind"]) == RISE, int(each["start"]), int(each["count"])) for each in found[:size]]
[(True, 160, 20)]
"""

import math
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Ids, Records, Rows, Values
from streammine.mining.itemsets import Itemsets, items_at
from streammine.mining.jit import inline, kernel, prefetch

RISE, FALL, STOP = range(3)
NO_RANK = -1
"""As an index it is the last, which `fill_rows` relies on."""
MIN_SALES = 12
"""With fewer sales in the window, an item is not scanned: it could reach no threshold."""
_MIN_RATIO = 1.5
"""A candidate's rate has changed at least so many times."""
_EVERY_SALE = 32
"""Further back than so many sales, the starts that are tried lie 3% apart."""

FOUND = np.dtype(
    [
        *((name, "f8") for name in ("llr", "exposure", "earlier_exposure")),
        *((name, "i4") for name in ("rank", "partner", "kind", "start", "stop", "count", "earlier_count")),
    ]
)
"""A change in the rows from `start` to `stop`, with their sales and exposure and those of the rows before."""


class SalesIndex(NamedTuple):
    """The rows that hold each rank, the lines of each row, and the exposure of all the rows before each."""

    rows: Itemsets
    lines: Counts
    exposure_before: Rows

    def first(self, size: int) -> "SalesIndex":
        """The index of the first so many rows. Each rank's `counts` then ends its rows, and not the next start."""
        counts = np.empty_like(self.rows.counts)
        _count_before(self.rows, size, counts)
        return SalesIndex(self.rows._replace(counts=counts), self.lines[:size], self.exposure_before[: size + 1])


class ScanLimits(NamedTuple):
    """The LLR that a candidate must pass and its earliest row, for a rise or fall and for a stop."""

    llr: float
    first_row: int
    stop_llr: float
    first_stop_row: int
    min_rise: int
    """The fewest sales of a rise."""


def scan_items(index: SalesIndex, limits: ScanLimits) -> Records:
    """The candidates among single items. Their `partner` is NO_RANK."""
    found = np.empty(3 * index.rows.size, FOUND)
    return found[: _scan_items(index, limits, found)]


@kernel
def log_likelihood_ratio(count: float, exposure: float, other_count: float, other_exposure: float) -> float:
    """The LLR that two periods differ in sales for their exposure. It is half the G of a G-test."""
    if exposure <= 0 or other_exposure <= 0:
        return 0.0
    share = (count + exposure) / (count + exposure + other_count + other_exposure)
    counts = count + other_count
    exposures = exposure + other_exposure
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
    best = -1
    best_llr = 0.0
    for at in range(len(counts)):
        if sign * (counts[at] * exposures_before[at] - counts_before[at] * exposures[at]) > 0:
            llr = log_likelihood_ratio(counts[at], exposures[at], counts_before[at], exposures_before[at])
            if llr > best_llr:
                best = at
                best_llr = llr
    return best


@kernel
def has_change_after(rows: Ids, exposure_before: Rows, start: int, sign: int, min_llr: float) -> bool:
    """Whether an item's sales from row `start` on have moved with this LLR, upwards (+1) or downwards (-1)."""
    total = 0
    while total < len(rows) and rows[len(rows) - 1 - total] >= start:
        total += 1
    end = exposure_before[len(exposure_before) - 1]
    for later in range(total):
        split = int(rows[len(rows) - 1 - later]) + (sign < 0)
        count = later + (sign > 0)
        if llr_over(min_llr, sign, count, total, end - exposure_before[split], end - exposure_before[start]):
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
    """List the rows of each rank, given the basket of each row. `cursors` comes as a copy of `rows.starts`.

    To save a branch, an item without a rank is written too: at the last cursor, which stays on a spare element.
    """
    last = len(order) - 1
    for row in range(len(order)):
        prefetch(baskets.starts, order[min(last, row + 16)])
        prefetch(baskets.items, baskets.starts[order[min(last, row + 8)]])
        for item in items_at(baskets, order[row]):
            rank = rank_of[item]
            rows.items[cursors[rank]] = row
            cursors[rank] += rank != NO_RANK


@kernel
def _count_before(rows: Itemsets, size: int, counts: Counts) -> None:
    for rank in range(len(counts)):
        low = 0
        high = int(rows.counts[rank])
        while low < high:
            middle = (low + high) // 2
            if rows.items[rows.starts[rank] + middle] < size:
                low = middle + 1
            else:
                high = middle
        counts[rank] = low


@kernel
def _scan_items(index: SalesIndex, limits: ScanLimits, found: Records) -> int:
    size = 0
    rows = index.rows
    for rank in range(len(rows.counts)):
        if rows.counts[rank] >= MIN_SALES:
            sold = rows.items[rows.starts[rank] : rows.starts[rank] + rows.counts[rank]]
            size = walk(sold, index.exposure_before, limits, rank, NO_RANK, found, size)
    return size


@kernel
def walk(
    rows: Ids, exposure_before: Rows, limits: ScanLimits, rank: int, partner: int, found: Records, size: int
) -> int:
    """Append the likeliest rise, fall and stop of the sales in these rows, where each has the LLR. Return the size."""
    total = len(rows)
    end = exposure_before[len(exposure_before) - 1]
    for kind in range(3):
        # `later` is how many sales follow the one at which, or just after which, the change is tried.
        if kind == RISE:
            sign = 1
            later = max(0, limits.min_rise - 1)
            later_stop = total
        elif kind == FALL:
            sign = -1
            later = 1
            later_stop = total
        else:
            sign = -1
            later = 0
            later_stop = 1
        best_llr = limits.stop_llr if kind == STOP else limits.llr
        first_row = limits.first_stop_row if kind == STOP else limits.first_row
        best_start = -1
        best_count = 0
        while later < later_stop:
            row = int(rows[total - 1 - later])
            if row < first_row:
                break
            start, count = (row, later + 1) if kind == RISE else (row + 1, later)
            llr = llr_over(best_llr, sign, count, total, end - exposure_before[start], end)
            if llr:
                best_llr = llr
                best_start = start
                best_count = count
            later += 1 + later // _EVERY_SALE
        if best_start >= 0:
            new = found[size]
            new.rank = rank
            new.partner = partner
            new.kind = kind
            new.llr = best_llr
            new.start = best_start
            new.count = best_count
            new.stop = len(exposure_before) - 1
            new.earlier_count = total - best_count
            new.exposure = end - exposure_before[best_start]
            new.earlier_exposure = exposure_before[best_start]
            size += 1
    return size


@inline
def llr_over(min_llr: float, sign: int, count: int, total: int, lines: int, all_lines: int) -> float:
    """The LLR that `count` of `total` sales fall in the last `lines` of `all_lines`.

    It is 0 unless it is over `min_llr`, and the change has this sign. A sign of 0 allows either.
    """
    excess = float(count * all_lines - total * lines)
    earlier_lines = all_lines - lines
    # Pearson's statistic is an upper bound, and needs no logarithm.
    is_weak = excess * excess * all_lines <= min_llr * total * (all_lines - total) * lines * earlier_lines
    if sign * excess < 0 or is_weak:
        return 0.0
    exposure = float(lines - count)
    earlier_count = float(total - count)
    earlier_exposure = earlier_lines - earlier_count
    now = count * earlier_exposure
    before = earlier_count * exposure
    if max(now, before) < _MIN_RATIO * min(now, before):
        return 0.0
    llr = log_likelihood_ratio(float(count), exposure, earlier_count, earlier_exposure)
    return llr if llr > min_llr else 0.0
