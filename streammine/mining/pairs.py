"""The items that share baskets with an item, counted when they are asked for.

A large shop's window holds millions of different pairs, so none is stored. An item's *partners* are found by one walk
over the baskets that hold it, and only its best are passed on.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Ids, Records, Rows, Values
from streammine.mining.holders import holders_of
from streammine.mining.itemsets import Itemsets, items_at
from streammine.mining.jit import inline, kernel
from streammine.mining.workspace import Workspace, check_stop

PAIR = np.dtype([("row", "u4"), ("partner", "u4"), ("count", "i4"), ("score", "f8")], align=True)
"""`row` is the place of the pair's first item among those asked for."""
_TALLY = np.dtype([("count", "i8"), ("weight", "i8")])
_PAIRS_AT_ONCE = 100_000


class PairScore(NamedTuple):
    """A pair's score is the weight of its baskets, less a discount, times its partner's factor."""

    weight_by_size: Rows
    """Whole numbers, so that the order of the baskets makes no difference to their sum."""
    discount: float
    """A share of the weight that the pair would have if the rest of the item's baskets were filled at random."""
    least_kept: float
    """The share of the weight that no discount takes."""
    factors: Values
    """By item. One whose factor is zero is no partner."""
    min_count: int


class _PairScratch(NamedTuple):
    tallies: Records
    """By item. Zeros between walks."""
    met: Ids
    scores: Values
    best: Values
    """The best scores so far, as a heap with the lowest on top."""
    control: Rows


def best_pairs(
    baskets: Itemsets, totals: Counts, items: Ids, score: PairScore, keep: int | None, workspace: Workspace
) -> Iterator[Records]:
    """Each item's best `keep` partners and any that tie with the last, or all. An item's pairs come together."""
    holders = holders_of(baskets, items, totals)
    best = np.empty(0 if keep is None else min(max(keep, 1), len(totals)))
    met = np.empty(len(totals) + 1, np.uint32)
    scratch = _PairScratch(np.zeros(len(totals), _TALLY), met, np.empty(len(totals)), best, workspace.control)
    done = 0
    while done < len(items):
        pairs = np.empty(_PAIRS_AT_ONCE + len(totals), PAIR)
        done, size = _walk(baskets, totals, holders, items, score, scratch, done, pairs)
        yield pairs[:size]


def add_up(runs: Iterable[Records], divisors: Counts, items: int) -> tuple[Values, Records]:
    """By partner: the sum of its scores, each over its row's divisor, and where that is not zero its best pair."""
    sums = np.zeros(items)
    best = np.empty(items, PAIR)
    for pairs in runs:
        _add_up(pairs, divisors, sums, best)
    return sums, best


@kernel
def _add_up(pairs: Records, divisors: Counts, sums: Values, best: Records) -> None:
    for pair in pairs:
        pair.score /= divisors[pair.row]
        if not sums[pair.partner] or pair.score > best[pair.partner].score:
            best[pair.partner] = pair
        sums[pair.partner] += pair.score


@kernel
def _walk(
    baskets: Itemsets,
    totals: Counts,
    holders: Itemsets,
    items: Ids,
    score: PairScore,
    scratch: _PairScratch,
    row: int,
    pairs: Records,
) -> tuple[int, int]:
    """Write the pairs of the items from `row` on, while there is room. Returns the next row and the pairs written."""
    tallies, met, scores, best, control = scratch
    size = 0
    while row < len(items) and size + len(tallies) <= len(pairs):
        check_stop(control)
        partners, other_lines = _tally(baskets, items_at(holders, row), score.weight_by_size, scratch)
        tallies[items[row]].count = 0  # An item is not its own partner.

        # Score the partners, and find the lowest score that is kept.
        discount_per_sale = score.discount * other_lines / len(baskets.items)
        is_cut = 0 < len(best) < partners
        for at in range(len(best) if is_cut else 0):
            best[at] = 0
        for at in range(partners):
            item = met[at]
            kept = max(tallies[item].weight - discount_per_sale * totals[item], score.least_kept * tallies[item].weight)
            scores[at] = kept * score.factors[item] if tallies[item].count >= score.min_count else 0.0
            if is_cut:
                _offer(best, scores[at])

        # Write those that reach it, and clear the tallies.
        for at in range(partners):
            item = met[at]
            if scores[at] > 0 and (not is_cut or scores[at] >= best[0]):
                pair = pairs[size]
                pair.row = row
                pair.partner = item
                pair.count = tallies[item].count
                pair.score = scores[at]
                size += 1
            tallies[item].count = 0
            tallies[item].weight = 0
        row += 1
    return row, size


@inline
def _tally(baskets: Itemsets, rows: Ids, weight_by_size: Rows, scratch: _PairScratch) -> tuple[int, int]:
    """Tally the items of these baskets. Returns how many were `met`, and the weight of all lines but one a basket."""
    tallies = scratch.tallies
    met = 0
    other_lines = 0
    for row in rows:
        basket = items_at(baskets, row)
        weight = weight_by_size[len(basket)]
        other_lines += weight * (len(basket) - 1)
        for item in basket:
            scratch.met[met] = item
            met += tallies[item].count == 0
            tallies[item].count += 1
            tallies[item].weight += weight
    return met, other_lines


@inline
def _offer(heap: Values, value: float) -> None:
    """Put the value in place of the lowest, if it is higher."""
    at = 0
    while heap[at] < value:
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if child >= len(heap) or heap[child] >= value:
            heap[at] = value
            return
        heap[at] = heap[child]
        at = child
