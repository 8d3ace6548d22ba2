"""How the ledger is laid out: a region of one pool of integers for each branch.

A region holds the conditional header tables of a search of that branch. It refers to places by offset, so it can move.

    buckets   Two words each: the baskets that the branch's item shares with all the rare items that hash here, summed,
              and a chain of the records of the other items that hash here.
    records   One for each itemset that is followed: the fields below, then one *cell* for each sibling of lower rank.
              A cell holds the count of the itemset with that sibling's item, or LINK plus the offset of its record.
"""

from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Records

SUM = 0
CHAIN = 1
BUCKET_WORDS = 2
RANK, COUNT, FINGERPRINT, PARENT, NEXT, WIDTH, CELLS = range(7)
"""WIDTH is the number of cells, and so also the record's position among its siblings."""
LINK = 1 << 30
NONE = 0
"""No record has this offset, since the buckets come first."""

REGION = np.dtype([("start", "i4"), ("size", "i4"), ("buckets", "i4"), ("ceiling", "i4")])
"""No itemset of the branch that lacks a record is in more baskets than `ceiling`. A size of zero means not counted."""


class LedgerArrays(NamedTuple):
    """A ledger as kernels see it: each rank's region, and the pool that they lie in."""

    regions: Records
    pool: Counts
