"""The kernels that find where two items most likely began to meet more or less often.

A pair is scanned as an item is, but within the baskets of its rarer item, the *partner*. There are too many pairs to
walk them all, so they are first counted back to a few *grid* rows, and only those that stand out there are walked.
The older grid rows also serve as earlier ends, for a change that has come and gone since the last scan.

Here tea and jam are each in a fifth of the baskets throughout, but meet only from basket 800 on:

>>> from streammine.signals.sales import Sales
>>> from streammine.signals.source import WindowSource
>>> def basket(n):
...     return [f"cake {n % 49}", *["tea"] * (n % 5 == 0), *["jam"] * (n % 5 == (n < 800))]
>>> source = WindowSource.of([basket(n) for n in range(1_000)])
>>> sales = Sales(source, source.sample(), tracked=[])
>>> (pair,) = scan_pairs(sales.index, 14.0, 14.0, first_new_row=1_000)
>>> sorted([sales.name_of(pair["rank"]), sales.name_of(pair["partner"])]), int(pair["start"]), int(pair["count"])
(['jam', 'tea'], 805, 39)
"""

from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Flags, Ids, Records, Rows
from streammine.mining.itemsets import items_at, starts_of
from streammine.mining.jit import inline, kernel, prefetch
from streammine.signals.scan import FOUND, RISE, SalesIndex, ScanLimits, llr_over, walk

_MIN_PAIR_SALES = 15
_MIN_PARTNER_SALES = 36
"""With fewer sales in the window, a pair or its rarer item is not scanned: it could reach no threshold."""
_MAX_LINES_FOR_PAIRS = 100
"""A longer basket is left out of the scan of pairs, where it would cost the square of its length."""
_GRID_AGES = np.array([0.03, 0.055, 0.1, 0.18, 0.26, 0.33, 0.4, 0.47, 0.54, 0.6, 0.66, 0.72, 0.78])
"""The grid rows, as shares of the window back from its end."""
_FIRST_END_POINT = 2
"""The grid rows before this one are too near the end to serve as another."""
_MAX_PAIR_AGE = 0.335
"""A pair's change may go back over this share of the rows before its end."""
_LLR_SHARE_ON_GRID = 0.6
"""A change that starts between two grid rows shows at least this share of its LLR at one of them."""
_ROUNDING_MARGIN = 0.95
_SIZE, _EXPOSURE, _RANKS = range(3)
"""The fields of a row's block."""
_AHEAD = 8
"""A partner's rows lie far apart in memory, so they are asked for so many rows early."""


class _PairScan(NamedTuple):
    """The arrays in which pairs are scanned, one partner at a time."""

    grid: Rows
    """The grid rows, newest first, and last row 0."""
    ends: int
    """The grid rows before this one may serve as earlier ends."""
    min_llr: float
    min_past_llr: float
    """The LLR that a candidate needs at the window's end, and at an earlier one."""
    blocks: Ids
    """For each row: how many partners it has had so far, its exposure less one, and their ranks."""
    block_starts: Ids
    together_since: Counts
    """For each grid row and rank: the baskets since that hold both the rank and the partner."""
    exposure_since: Rows
    """For each grid row: the exposure of the partner's baskets since."""
    is_odd: Flags
    """For each rank: whether it may have changed with the partner."""
    pair_sales: Ids
    """For the pair that is being walked: which of the partner's baskets hold it."""
    exposure_before: Rows
    """The exposure of the partner's baskets before each of them."""


def scan_pairs(index: SalesIndex, min_llr: float, min_past_llr: float, first_new_row: int) -> Records:
    """The candidates among pairs, at the end and at earlier ones among the new rows.

    It costs the sum of the squares of the baskets' sizes.
    """
    size = len(index.lines)
    ranks = int(np.count_nonzero(index.rows.counts >= _MIN_PARTNER_SALES))
    shares = 1 - _GRID_AGES
    ends = int(np.count_nonzero(shares[:-2] * size > first_new_row + size * _GRID_AGES[0]))
    earliest_end = shares[ends - 1] if ends > _FIRST_END_POINT else 1
    grid = np.array([*(size * shares[shares >= earliest_end * (1 - _MAX_PAIR_AGE)]), 0], np.int64)
    starts = starts_of(index.lines + _RANKS).astype(np.uint32)
    blocks = np.zeros(starts[-1], np.uint32)
    blocks[starts[:-1] + _EXPOSURE] = (np.diff(index.exposure_before) - 1).clip(0) * (
        index.lines <= _MAX_LINES_FOR_PAIRS
    )
    scan = _PairScan(
        grid,
        ends,
        min_llr,
        min_past_llr,
        blocks,
        starts,
        together_since=np.zeros((len(grid), ranks), np.int32),
        exposure_since=np.zeros(len(grid), np.int64),
        is_odd=np.zeros(ranks, np.bool_),
        pair_sales=np.empty(size, np.uint32),
        exposure_before=np.zeros(size + 1, np.int64),
    )
    found = np.empty(16 * ranks, FOUND)
    return found[: _scan_pairs(index, scan, found)]


@kernel
def _scan_pairs(index: SalesIndex, scan: _PairScan, found: Records) -> int:
    totals = scan.together_since[len(scan.grid) - 1]
    size = 0
    for partner in range(len(totals)):
        _count_on_grid(index, scan, partner)
        scan.is_odd[:partner] = False
        _mark_odd(scan, partner, -1, scan.min_llr)
        for end in range(_FIRST_END_POINT, scan.ends):
            _mark_odd(scan, partner, end, scan.min_past_llr)
        for rank in range(partner):
            if not scan.is_odd[rank] or size + 6 > len(found):
                continue
            if _llr_on_grid(scan, rank, -1, scan.min_llr):
                size = _walk_pair(index, scan, rank, partner, len(index.lines), scan.min_llr, found, size)
            best_end = -1
            best_llr = 0.0
            for end in range(_FIRST_END_POINT, scan.ends):
                llr = _llr_on_grid(scan, rank, end, scan.min_past_llr)
                if llr > best_llr:
                    best_end = end
                    best_llr = llr
            if best_llr:
                size = _walk_pair(index, scan, rank, partner, scan.grid[best_end], scan.min_past_llr, found, size)
    return size


@inline
def _count_on_grid(index: SalesIndex, scan: _PairScan, partner: int) -> None:
    """Count the partner's baskets with each better seller, back to each grid row, and add it to their blocks."""
    blocks = scan.blocks
    rows = items_at(index.rows, partner)
    last = len(scan.grid) - 1
    totals = scan.together_since[last]
    at = len(rows) - 1
    exposure = 0
    totals[:partner] = 0
    for point in range(len(scan.grid)):
        while at >= 0 and rows[at] >= scan.grid[point]:
            prefetch(scan.block_starts, rows[max(0, at - 2 * _AHEAD)])
            prefetch(blocks, scan.block_starts[rows[max(0, at - _AHEAD)]])
            prefetch(blocks, scan.block_starts[rows[max(0, at - _AHEAD)]] + 12)
            block = np.uint64(scan.block_starts[rows[at]])
            at -= 1
            if blocks[block + np.uint64(_EXPOSURE)]:
                exposure += blocks[block + np.uint64(_EXPOSURE)]
                first = block + np.uint64(_RANKS)
                stop = first + blocks[block + np.uint64(_SIZE)]
                for slot in range(first, stop):
                    totals[blocks[slot]] += 1
                blocks[stop] = partner
                blocks[block + np.uint64(_SIZE)] += 1
        scan.exposure_since[point], together = exposure, scan.together_since[point]
        for rank in range(np.uint32(partner if point < last else 0)):
            together[rank] = totals[rank]


@inline
def _mark_odd(scan: _PairScan, partner: int, end: int, min_llr: float) -> None:
    """Mark the ranks that `_llr_on_grid` may pass, by Pearson's statistic. With no branch, it takes many at once."""
    last = len(scan.grid) - 1
    later_exposure = scan.exposure_since[end] if end >= 0 else 0
    all_exposure = max(1, scan.exposure_since[last] - later_exposure)
    is_earlier_end = np.int32(end >= 0)
    later = scan.together_since[max(0, end)]
    totals = scan.together_since[last]
    is_odd = scan.is_odd
    for point in range(end + 1, last):
        if scan.grid[point] < _first_row(scan, end):
            break
        counts = scan.together_since[point]
        share = (scan.exposure_since[point] - later_exposure) / all_exposure
        part = np.float32(share)
        bound = np.float32(_ROUNDING_MARGIN * _LLR_SHARE_ON_GRID * min_llr * share * (1 - share) / all_exposure)
        for rank in range(np.uint32(partner)):
            total = np.float32(np.int32(totals[rank] - later[rank] * is_earlier_end))
            excess = np.float32(np.int32(counts[rank] - later[rank] * is_earlier_end)) - total * part
            stands_out = excess * excess > bound * total * (np.float32(all_exposure) - total)
            is_odd[rank] |= stands_out & (total >= np.float32(_MIN_PAIR_SALES))


@inline
def _first_row(scan: _PairScan, end: int) -> float:
    """The earliest start of a change that lasts up to a grid row, or for -1 up to the end."""
    return float((scan.grid[end] if end >= 0 else len(scan.pair_sales)) * (1 - _MAX_PAIR_AGE) - 1)


@inline
def _llr_on_grid(scan: _PairScan, rank: int, end: int, min_llr: float) -> float:
    """The greatest LLR of a change up to a grid row, or for -1 up to the end. It is 0 unless worth a walk."""
    last = len(scan.grid) - 1
    later_count = scan.together_since[end, rank] if end >= 0 else 0
    later_exposure = scan.exposure_since[end] if end >= 0 else 0
    first_row = _first_row(scan, end)
    total = scan.together_since[last, rank] - later_count
    all_exposure = scan.exposure_since[last] - later_exposure
    best = 0.0
    for point in range(end + 1, last if total >= _MIN_PAIR_SALES else 0):
        if scan.grid[point] < first_row:
            break
        count = scan.together_since[point, rank] - later_count
        exposure = scan.exposure_since[point] - later_exposure
        best = max(best, llr_over(min_llr * _LLR_SHARE_ON_GRID, 0, count, total, exposure, all_exposure))
    return best


@kernel
def _walk_pair(
    index: SalesIndex, scan: _PairScan, rank: int, partner: int, stop: int, min_llr: float, found: Records, size: int
) -> int:
    """Walk a pair's sales before row `stop` as an item's, with the partner's baskets for rows."""
    rows = items_at(index.rows, partner)
    sold = 0
    first_basket = 0
    baskets = len(rows)
    while rows[baskets - 1] >= stop:
        baskets -= 1
    for basket in range(baskets):
        row = rows[basket]
        block = int(scan.block_starts[row])
        scan.exposure_before[basket + 1] = scan.exposure_before[basket] + scan.blocks[block + _EXPOSURE]
        first_basket += row < stop * (1 - _MAX_PAIR_AGE)
        scan.pair_sales[sold] = basket
        for at in range(block + _RANKS, block + _RANKS + scan.blocks[block + _SIZE]):
            sold += scan.blocks[at] == rank
    limits = ScanLimits(min_llr, first_basket, min_llr, first_basket, 0)
    new_size = walk(scan.pair_sales[:sold], scan.exposure_before[: baskets + 1], limits, rank, partner, found, size)
    for new in found[size:new_size]:
        new.start = rows[new.start] if new.kind == RISE else rows[new.start - 1] + 1
        new.stop = stop
    return new_size
