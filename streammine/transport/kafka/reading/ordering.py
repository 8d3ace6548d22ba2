"""Interleaves the baskets of several partitions by event time.

Read one after another, a partition a month behind the rest would come too late for the window. So baskets are held
until every *lagging* partition, one that has more to read, has shown how far it has got. An idle one holds nobody up.
"""

from collections.abc import Collection
from math import inf

import numpy as np

from streammine.baskets import Baskets

_HELD_IN_ALL = 4_000
_LEAST_HELD = 100


def look_ahead(partitions: int) -> int:
    """Return how many baskets are held from each partition before any is let through."""
    return max(_LEAST_HELD, _HELD_IN_ALL // partitions)


def take_in_order(held: dict[int, Baskets], lagging: Collection[int]) -> Baskets:
    """Take from `held` the baskets whose turn has come. Each partition keeps its own order."""
    if len(held) == 1:
        lagging = ()
    if not held or any(len(held[partition]) < look_ahead(len(held)) for partition in lagging):
        return Baskets.none()
    # A partition's n-th basket takes its turn at the n-th smallest of its times, and the partition has got as far as
    # their median. That way a till with a wrong clock can neither hold its partition back nor rush it ahead.
    turns = {partition: np.sort(np.nan_to_num(baskets.moments)) for partition, baskets in held.items()}
    horizon = min((turns[partition][len(turns[partition]) // 2] for partition in lagging), default=inf)
    due = []
    due_turns = []
    for partition, baskets in held.items():
        count = turns[partition].searchsorted(horizon, "right")
        due.append(baskets[:count])
        due_turns.append(turns[partition][:count])
        held[partition] = baskets[count:] if count < len(baskets) else Baskets.none()
    return Baskets.concatenate(due)[np.argsort(np.concatenate(due_turns), kind="stable")]
