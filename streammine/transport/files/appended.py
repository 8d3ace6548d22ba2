"""What a file that has grown adds to the baskets that were counted from it.

Appended bytes may finish a line or add lines to a receipt, so the old part and the whole are both read, and compared.
Each basket has a *name*, which is a digest of its line and key, and a *fingerprint* of its contents. One whose name is
new or whose fingerprint has changed is passed on, and one whose name is gone is taken out again.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from streammine.baskets import Baskets, Batch, digest_texts
from streammine.baskets.digests import Digests, combined
from streammine.baskets.spool import Spool
from streammine.model import CANCELLED, Operation


def with_amendable_tail(batches: Iterable[Batch], lines: Collection[int], lineage: str) -> Iterator[Batch]:
    """Give a key to a basket on one of these lines, which had no line end and may have been cut in mid-word."""
    unseen = set(lines)
    for batch in batches:
        rows = batch.baskets.rows
        for line in list(unseen):
            found = np.flatnonzero((rows["number"] == line) & (rows["key"] == 0))
            if len(found):
                unseen.remove(line)
                rows["key"][found[0]] = digest_texts([f"{lineage}:{line}"])[0]
                rows["operation"][found[0]] = Operation.ADD
        yield batch


def changes_between(counted: Iterable[Batch], grown: Iterable[Batch]) -> Iterator[Batch]:
    """Yield the batches of `grown` with only what is new or changed, and then the retraction of what it lacks."""
    with Spool[Baskets]() as spool:
        tickets = []
        names = [np.zeros(0, np.int64)]
        versions = [np.zeros(0, np.int64)]
        rejects: Counter[int] = Counter()
        namer = _Namer()
        for batch in counted:
            rejects.update(reject.number for reject in batch.rejected)
            tickets.append(spool.put(batch.baskets.compact()))
            own_names, own_versions = namer.name(batch.baskets)
            names.append(own_names)
            versions.append(own_versions)
        known = np.sort(np.concatenate(versions))

        still_there = [np.zeros(0, np.int64)]
        namer = _Namer()
        for batch in grown:
            own_names, own_versions = namer.name(batch.baskets)
            still_there.append(own_names)
            batch.baskets = batch.baskets[~_are_among(own_versions, known)]
            rejected = batch.rejected
            batch.rejected = []
            for reject in rejected:
                rejects[reject.number] -= 1
                batch.rejected += [reject] * (rejects[reject.number] < 0)
            # These counts are of the whole file, and not of what it adds.
            batch.empty = 0
            batch.left_out.clear()
            yield batch

        present = np.sort(np.concatenate(still_there))
        for ticket, own_names in zip(tickets, names[1:], strict=True):
            is_gone = ~_are_among(own_names, present)
            if is_gone.any():
                yield Batch(_retractions(spool.get(ticket)[is_gone]))


class _Namer:
    """Names the baskets of one reading of a file."""

    def __init__(self) -> None:
        self._unkeyed = 0

    def name(self, baskets: Baskets) -> tuple[Digests, Digests]:
        """The name of each basket, and that with its fingerprint. One with no key stays as it was counted."""
        baskets = baskets.compact()
        rows = baskets.rows
        is_keyed = rows["key"] > 0
        ordinals = self._unkeyed + np.cumsum(~is_keyed)
        self._unkeyed += int(np.count_nonzero(~is_keyed))
        fingerprints = _fingerprints(baskets) * is_keyed
        whole_times = np.where(is_keyed & (rows["operation"] == Operation.WHOLE), rows["time"], 0)
        names = combined(rows["number"], np.where(is_keyed, rows["key"], ordinals), whole_times)
        versions = combined(names, fingerprints)
        # Added lines cannot be restated, so each version of them has a name of its own.
        return np.where(rows["operation"] == Operation.ADD, versions, names), versions


def _fingerprints(baskets: Baskets) -> Digests:
    rows = baskets.rows
    optional = [column for column in (baskets.quantities, baskets.amounts) if column is not None]
    lines = combined(digest_texts(baskets.names).take(baskets.codes), *optional)
    running = np.append(0, np.cumsum(lines))
    return combined(running[rows["stop"]] - running[rows["start"]], rows["time"], rows["passed"], rows["failed"])


def _are_among(digests: Digests, in_order: Digests) -> np.ndarray:
    return np.asarray(in_order.searchsorted(digests, "right") > in_order.searchsorted(digests))


def _retractions(counted: Baskets) -> Baskets:
    """What takes these baskets out of the window again, as far as anything can."""
    baskets = counted[counted.rows["key"] > 0].compact()
    rows = baskets.rows
    is_added = rows["operation"] == Operation.ADD
    is_stated = rows["operation"] == Operation.STATE
    rows["failed"][~is_added & ~is_stated] = CANCELLED.failed
    signs = np.repeat(np.where(is_added, -1, 1), baskets.lengths)
    rows["stop"][is_stated] = rows["start"][is_stated]
    rows["covered_from"] = -np.inf
    rows["covered_to"] = np.inf
    if not is_added.any():
        return baskets
    quantities = signs * (1.0 if baskets.quantities is None else baskets.quantities)
    return replace(baskets, quantities=quantities, amounts=None if baskets.amounts is None else signs * baskets.amounts)
