"""Telling a new basket from one that is sent again, amended or cancelled.

A basket's *key* is a 63-bit digest of its id, till and time. Receipt numbers repeat within a day, so where the time is
only a date the items are part of the key: such a basket can be sent again or cancelled, but never replaced.
"""

from collections.abc import Sequence
from datetime import datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from streammine.mining.arrays import Records, Values, scramble
from streammine.mining.itemsets import Itemsets, hash_of, items_at
from streammine.mining.jit import inline, kernel
from streammine.model import Basket

# What became of a basket. Their order matters: up to REPLACED it entered the window, and up to REMOVED it changed it.
NEW = 0
AMENDED = 1  # It entered in the place of the basket that the row before cancelled.
REPLACED = 2  # It entered, and the earlier basket with its key left.
REMOVED = 3  # It is a cancellation, and the basket with its key left.
RESENT = 4  # It was there already.
UNKNOWN = 5  # The basket that it amends or cancels is not there.

_ADDS, _CANCELS, _AMENDS = range(3)
_NO_KEY = 0
_QUARTER_HOUR = 900
_ENTRY = np.dtype([("key", "i8"), ("stamp", "f8"), ("contents", "u4")])
_ROW = np.dtype(
    [("key", "i8"), ("till", "i8"), ("stamp", "f8"), ("time", "f8"), ("role", "u1"), ("dated", "?"), ("outcome", "u1")],
    align=True,
)


class Identities:
    """A hash table of the keys in a window, each with its basket's stamp and a digest of its items."""

    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone
        self._table = np.zeros(0, _ENTRY)
        self._filled = 0

    def match(
        self, baskets: Sequence[Basket], sets: Itemsets, stamps: Values, kept_from: float, places: float | None = None
    ) -> Records:
        """Apply the baskets in order, and return the `outcome`, `key`, `stamp` and own `time` (or 0) of each.

        A basket that `replaces` another must directly follow that one's cancellation. With `places`, stamps are places
        in a queue of that length: `stamps[0]` is the next one, and only a new basket takes one.
        """
        rows = np.zeros(len(baskets), _ROW)
        rows["stamp"], rows["time"] = stamps, [b.time or 0.0 for b in baskets]
        corrections = [row for row, b in enumerate(baskets) if b.cancelled or b.replaces]
        # This is `Basket.has_identity`, which is too slow to call for every basket.
        keys = [
            hash((b.id, b.time)) if b.id is not None and (b.time is not None or b.series is not None) else _NO_KEY
            for b in baskets
        ]
        if not (corrections or any(keys)):
            return rows
        rows["key"] = keys
        if any(tills := [b.till for b in baskets]):
            rows["till"] = [hash(till) if till else 0 for till in tills]
        for row in corrections + (rows["time"] % _QUARTER_HOUR == 0).nonzero()[0].tolist():
            basket = baskets[row]
            rows["role"][row] = _CANCELS if basket.cancelled else _AMENDS if basket.replaces else _ADDS
            rows["dated"][row] = not has_time_of_day(basket.time, self._zone)
        if 20 * (self._filled + len(baskets)) > 17 * len(self._table):
            self._rebuild(kept_from, len(baskets))
        self._filled += _match(self._table, rows, sets, float(kept_from), places is not None, float(places or 0))
        return rows

    def drop(self, first: float, last: float) -> None:
        """Forget the baskets with stamps from `first` to `last`."""
        stamps = self._table["stamp"]
        stamps[(first <= stamps) & (stamps <= last)] = np.nan

    def _rebuild(self, kept_from: float, incoming: int) -> None:
        kept = self._table[(self._table["key"] != _NO_KEY) & (self._table["stamp"] >= kept_from)]
        self._table, self._filled = np.zeros((len(kept) + incoming) * 8 // 5 + 2, _ENTRY), len(kept)
        _enter_all(self._table, kept)


def has_time_of_day(moment: float | None, zone: ZoneInfo) -> bool:
    """False for no time, and for the midnight that a bare date is read as."""
    return moment is not None and bool(moment % _QUARTER_HOUR or not _is_midnight(moment, zone))


@lru_cache(maxsize=1024)
def _is_midnight(moment: float, zone: ZoneInfo) -> bool:
    try:
        day = datetime.fromtimestamp(moment, zone).date()
        return moment % 86_400 == 0 or datetime.combine(day, time(), zone).timestamp() == moment
    except (OverflowError, ValueError):  # a count window takes any time
        return True


@inline
def _slot_of(table: Records, key: int) -> int:
    slot = key % len(table)
    while table[slot].key and table[slot].key != key:
        slot = slot + 1 if slot + 1 < len(table) else 0
    return slot


@kernel
def _enter_all(table: Records, entries: Records) -> None:
    for at in range(len(entries)):
        table[_slot_of(table, entries[at].key)] = entries[at]


@kernel
def _match(table: Records, rows: Records, sets: Itemsets, kept_from: float, by_count: bool, places: float) -> int:
    """Fill in each row, and return how many empty slots were filled. A forgotten entry has NaN for its stamp."""
    next_place, filled = rows[0].stamp, 0
    for at in range(len(rows)):
        row = rows[at]
        has_place = row.role == _AMENDS and rows[at - 1].outcome == REMOVED
        row.outcome = UNKNOWN if row.role == _CANCELS else AMENDED if has_place else NEW
        since = max(kept_from, next_place - places if by_count else row.stamp)
        if by_count:
            row.stamp = rows[at - 1].stamp if has_place else next_place
            if row.role == _AMENDS and not has_place:
                row.outcome = UNKNOWN
                continue
        if row.key != _NO_KEY:
            contents = hash_of(items_at(sets, at))
            digest = np.uint32(contents & 0xFFFFFFFF)
            on_any_till = max(1, scramble(row.key ^ contents if row.dated else row.key))
            row.key = max(1, scramble(on_any_till ^ row.till)) if row.till else on_any_till
            slot = _slot_of(table, row.key)
            if row.till and not (table[slot].key and table[slot].stamp >= since):
                # A basket that named no till is the same one if its items are.
                other = _slot_of(table, on_any_till)
                if table[other].key and table[other].stamp >= since and table[other].contents == digest:
                    slot, row.key = other, on_any_till
            entry = table[slot]
            if entry.key and entry.stamp >= since:
                row.stamp = entry.stamp
                if row.role == _CANCELS:
                    row.outcome, entry.stamp = REMOVED, np.nan
                else:
                    row.outcome, entry.contents = RESENT if entry.contents == digest else REPLACED, digest
            elif row.role != _CANCELS:
                filled += entry.key == _NO_KEY
                entry.key, entry.stamp, entry.contents = row.key, row.stamp, digest
        next_place += row.outcome == NEW
    return filled
