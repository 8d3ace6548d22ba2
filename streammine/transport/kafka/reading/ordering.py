"""Interleaves the baskets of several partitions by event time.

Read one after another, a partition a month behind the rest would come too late for the window. So baskets are held
until every *lagging* partition, one that has more to read, has shown how far it has got. An idle one holds nobody up.

A partition's n-th basket takes its *turn* at the n-th smallest of its times, and the partition has got as far as the
median of its last baskets. So a till with a wrong clock can neither hold its partition back nor rush it ahead.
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
    """Take from `held` the baskets whose turn has come. Each partition keeps its own order, and no record is cut."""
    if len(held) == 1:
        lagging = ()
    if not held:
        return Baskets.none()
    depth = look_ahead(len(held))
    if any(len(held[partition]) < depth for partition in lagging):
        return Baskets.none()
    turns = {partition: _turns(baskets, depth) for partition, baskets in held.items() if baskets}
    horizon = min((turns[partition][-depth // 2] for partition in lagging), default=inf)
    due = []
    due_turns = []
    for partition, its_turns in turns.items():
        baskets = held[partition]
        count = _to_end_of_record(baskets.rows["number"], int(its_turns.searchsorted(horizon, "right")))
        if count:
            due.append(baskets[:count])
            due_turns.append(its_turns[:count])
            held[partition] = baskets[count:] if count < len(baskets) else Baskets.none()
    if len(due) < 2:
        return Baskets.concatenate(due)
    return Baskets.concatenate(due)[np.argsort(np.concatenate(due_turns), kind="stable")]


def _turns(baskets: Baskets, depth: int) -> np.ndarray:
    """Return the sorted times, each first kept within the medians around it, so that a wrong one shifts few turns."""
    times = np.nan_to_num(baskets.moments)
    stretches = len(times) // depth
    if stretches > 1:
        whole = times[: stretches * depth].reshape(stretches, depth)
        medians = np.median(whole, axis=1)
        before = np.append(-inf, medians[:-1])
        after = np.append(medians[1:], inf)
        around = np.array([before, medians, after])
        whole.clip(around.min(axis=0)[:, None], around.max(axis=0)[:, None], out=whole)
        times[whole.size :] = times[whole.size :].clip(medians[-1])
    return np.sort(times)


def _to_end_of_record(offsets: np.ndarray, count: int) -> int:
    """Return the count, with any further baskets of the last record, since an offset cannot stand within one."""
    while 0 < count < len(offsets) and offsets[count] == offsets[count - 1]:
        count += 1
    return count
