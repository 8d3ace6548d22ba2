"""When a window is looked at, and how closely. Each step waits for some share of the window to be new."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Trigger(NamedTuple):
    """An occasion to look, with the share of the window and the number of baskets that must be new for it."""

    min_share: float
    min_baskets: int
    pair_scan_share: float
    """The share that must be new since the last scan of pairs, for another."""


MID_SLIDE = Trigger(1 / 1024, 5, pair_scan_share=1 / 32)
"""A tick of a live feed. In a window of 28 days, the shares are 40 minutes and nearly a day."""
END_OF_SLIDE = Trigger(1 / 1024, 20, pair_scan_share=1 / 10)
BACKLOG = Trigger(1 / 48, 40, pair_scan_share=1 / 10)
LARGE_BACKLOG = Trigger(1 / 4, 40, pair_scan_share=1 / 10)
"""Each look makes up for the slides since the last, at which the window was up to a quarter longer."""
STORE_SIGNAL = Trigger(1 / 4096, 5, pair_scan_share=1 / 10)
"""For the pooled window, when a store is about to report what may be true of all."""

_REVIEW_SHARE = 1 / 128
"""Standing episodes and likely pairs are tested again when this share is new."""


class Steps(NamedTuple):
    """What a look does beyond screening the items."""

    scans_pairs: bool
    reviews: bool


@dataclass
class Schedule:
    """How many baskets had been seen when each step was last taken."""

    looked_at: float = -math.inf
    reviewed_at: float = -math.inf
    pairs_scanned_at: float = -math.inf

    def is_due(self, seen: int, baskets: float, trigger: Trigger) -> bool:
        """Whether enough is new in a window of so many baskets."""
        return abs(seen - self.looked_at) >= max(trigger.min_baskets, baskets * trigger.min_share)

    def begin(self, seen: int, baskets: float, trigger: Trigger) -> Steps:
        """Record that a look begins, and return what it should do."""
        scans_pairs = abs(seen - self.pairs_scanned_at) >= baskets * trigger.pair_scan_share
        reviews = scans_pairs or abs(seen - self.reviewed_at) >= baskets * _REVIEW_SHARE
        self.looked_at = seen
        if scans_pairs:
            self.pairs_scanned_at = seen
        if reviews:
            self.reviewed_at = seen
        return Steps(scans_pairs, reviews)
