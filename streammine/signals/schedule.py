"""When a window is evaluated. That costs the whole window, so it waits for a share of the window to be new."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Trigger(NamedTuple):
    """An occasion to evaluate, with the share of the window and the number of baskets that must be new for it."""

    min_share: float
    min_baskets: int
    pair_scan_share: float
    """The share that must be new since the last scan of pairs, for another."""


MID_SLIDE = Trigger(1 / 1024, 5, pair_scan_share=1 / 64)
"""A tick of a live feed. In a window of 28 days, the shares are 40 minutes and half a day."""
END_OF_SLIDE = Trigger(1 / 1024, 20, pair_scan_share=1 / 10)
BACKLOG = Trigger(1 / 48, 40, pair_scan_share=1 / 10)
STORE_SIGNAL = Trigger(1 / 4096, 5, pair_scan_share=1 / 10)
"""For the pooled window, when a store is about to report what may be true of all."""


@dataclass
class Schedule:
    """How many baskets had been seen at a window's last evaluation, and at its last scan of pairs."""

    evaluated_at: float = -math.inf
    pairs_scanned_at: float = -math.inf

    def is_due(self, seen: int, baskets: float, trigger: Trigger) -> bool:
        """Whether enough is new in a window of so many baskets."""
        return abs(seen - self.evaluated_at) >= max(trigger.min_baskets, baskets * trigger.min_share)

    def begin(self, seen: int, baskets: int, trigger: Trigger) -> bool:
        """Record that an evaluation begins, and return whether it should scan pairs."""
        self.evaluated_at = seen
        if scan_pairs := abs(seen - self.pairs_scanned_at) >= baskets * trigger.pair_scan_share:
            self.pairs_scanned_at = seen
        return scan_pairs
