"""Finds files that hold other lines of the same receipts, as one for each department, category or supplier does.

A receipt *complements* its order if they were sold at about one time and its whole file never sells a sample of the
items that it lacks. A correction keeps most of its items, and another till sells the same goods:

    in the log      drinks.csv      corrections.csv      till2.csv
    1  09:00  bun   1  09:00  tea   1  09:00  bun, egg   1  09:02  egg
    2  09:30  egg   2  09:30  tea   2  09:30  bun        2  09:55  bun

A short file may lack an item by chance. How often it would is seen from how many of its own items it sells only once.
"""

from typing import NamedTuple

import numpy as np

from streammine.baskets.columns import spans
from streammine.mining.arrays import Flags, Ids, Records
from streammine.model import DEPARTMENTS_APART
from streammine.stream.log.layout import Encoded
from streammine.stream.log.matching import REPEATS, UNMATCHED

_ONE_SCAN = 60
_COINCIDENCES = 2
"""Two tills may give so many numbers within one scan of each other, as they open."""
_ENOUGH = 5
_TIMES_CHANCE = 4
_LEAST_SHARE = 0.1


class SplitSigns(NamedTuple):
    """The signs that some inputs are split by department."""

    complements: Flags
    """For each row, whether it complements its order, as most of its input's do."""
    is_beyond_chance: bool
    """Whether the inputs are long enough to show that they sell other goods."""
    is_together: bool
    """Whether the lines were sold so close to their orders' that they cannot be another till's."""


def find_split(incoming: Encoded, results: Records, is_stated: Flags) -> SplitSigns | None:
    """What a trial's results show of the stated baskets, or None if no input is a department's."""
    contrasts = results["contrast"]
    meets = is_stated & (results["likeness"] != UNMATCHED)
    is_short = meets & contrasts["is_short"] & ~(contrasts["gap"] > DEPARTMENTS_APART)
    origins = incoming.rows["origin"]
    complements = np.zeros(len(results), bool)
    evidence = []
    is_together = False
    for origin in np.unique(origins[is_short]).tolist():
        own = np.flatnonzero(origins == origin)
        short = own[is_short[own]]
        met = np.count_nonzero(meets[own])
        if len(short) < _LEAST_SHARE * met or _are_respelled(contrasts["matched_size"][short]):
            continue
        goods, recurring_share = _goods_of(incoming.rows[own], incoming.codes)
        foreign = short[~np.isin(contrasts["sample"][short], goods)]
        evidence.append(recurring_share * len(short) - _TIMES_CHANCE * (len(short) - len(foreign)))
        # Where a department's exports overlap, receipts repeat wholly or in part. A correction drops only a few codes.
        repeats = np.count_nonzero(results["likeness"][own] == REPEATS) if evidence[-1] >= _ENOUGH else 0
        if evidence[-1] < _ENOUGH or len(np.unique(contrasts["sample"][foreign])) < _ENOUGH:
            foreign = foreign[~contrasts["shares"][foreign]]
        if 2 * len(foreign) > met - repeats:
            complements[foreign] = True
            longest_gap = _ONE_SCAN if len(own) > _COINCIDENCES else 0
            is_together |= bool(2 * np.count_nonzero(contrasts["gap"][foreign] <= longest_gap) > met)
    return SplitSigns(complements, max(*evidence, sum(evidence)) >= _ENOUGH, is_together) if complements.any() else None


def _are_respelled(matched_sizes: np.ndarray) -> bool:
    """Whether receipts of several sizes each have just as many items as their orders, and so only other codes."""
    return bool(len(matched_sizes) >= _ENOUGH and matched_sizes.all() and np.ptp(matched_sizes))


def _goods_of(rows: Records, codes: Ids) -> tuple[np.ndarray, float]:
    """The codes on these receipts, and the share of their items that are on another of them too."""
    lengths = rows["stop"] - rows["start"]
    items = np.unique(np.repeat(np.arange(len(rows)) << 32, lengths) | codes.take(spans(rows["start"], lengths)))
    goods, receipts = np.unique(items & 0xFFFFFFFF, return_counts=True)
    return goods, 1 - np.count_nonzero(receipts == 1) / len(items)
