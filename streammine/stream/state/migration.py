"""Reads versions 1 and 2 of the stored entries, which kept each basket as an object, and rewrites them.

Those versions had these entries:

    baskets/N    what entered and left a window, to be applied in order
    visits/N     the net quantities of each basket of line items, from version 2 on
    clock/NAME   among other things, baskets that waited; the feed's entry held more of those

A segment's changes are replayed, each basket that is left is joined with its visit, and the result is one chunk.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct, field

from streammine.baskets import Baskets, digest_texts
from streammine.baskets.columns import receipt_of
from streammine.baskets.migration import BasketOfVersion2, LineOfVersion2, migrate_baskets
from streammine.model import ID_SEPARATOR, Operation, Quantity, flattened
from streammine.settings.stream import WindowSettings
from streammine.stream.log.codes import has_time_of_day
from streammine.stream.log.layout import HAS_COUNTED, HAS_ONLY_DATE, HAS_OWN_TIME, IS_SALE, QUANTITY, ROW
from streammine.stream.state import stored
from streammine.stream.state.chunks import LogChunk
from streammine.stream.state.stored import KeyedLine, SegmentState

OLD_KINDS = ("baskets/", "visits/", "clock/")
_Record = TypeVar("_Record")


class _Change(Struct, array_like=True):
    stamp: float
    items: list[str]
    id: str | None
    time: float | None
    till: str | None = None
    series: str | None = None
    cancelled: bool = False
    codes: list[str] | None = None
    """With --level, what `items` was made from."""
    drops_from: float | None = None
    """If set, every basket with a stamp from here to `stamp` leaves."""


class _Visit(Struct, array_like=True):
    serial: int
    series: str
    id: str
    time: float | None
    received: float | None
    quantities: dict[str, Quantity]
    keyed_lines: dict[str, LineOfVersion2]

    @property
    def first_time(self) -> float | None:
        times = [self.time, *(line.time for line in self.keyed_lines.values())]
        return min((time for time in times if time is not None), default=None)

    @property
    def basket_id(self) -> str:
        """The id under which its basket was stored."""
        return self.id if self.first_time is not None else f"{self.id}{ID_SEPARATOR}{self.serial}"

    @property
    def net(self) -> dict[str, Quantity]:
        net = dict(self.quantities)
        for line in self.keyed_lines.values():
            net[line.code] = net.get(line.code, 0) + line.quantity
        return net


class _ChunkOfVersion2(Struct, Generic[_Record]):
    segment: str | None
    records: list[_Record] = field(name="baskets")


class _ClockOfVersion2(Struct):
    segment: str | None = None
    heard_at: float | None = None
    held: list[BasketOfVersion2] = []
    waiting: list[BasketOfVersion2] = []


class _FeedOfVersion2(Struct):
    held: list[BasketOfVersion2] = []
    clock: _ClockOfVersion2 = field(default_factory=_ClockOfVersion2)


class _MigratedOrder(NamedTuple):
    """A row of today's log."""

    stamp: float
    time: float | None
    received: float | None
    receipt: str | None
    net: dict[str, Quantity]
    has_counted: bool = True

    @property
    def flags(self) -> int:
        is_sale = any(quantity > 0 for quantity in self.net.values())
        return IS_SALE * is_sale | HAS_COUNTED * self.has_counted | HAS_OWN_TIME * (self.time is not None)


class Migrated(NamedTuple):
    """What the old entries held."""

    chunks: dict[str | None, list[LogChunk]]
    waiting: Baskets
    """The baskets that had not reached a window."""
    keyed_lines: dict[str, KeyedLine]


def migrate(values: dict[str, bytes], states: dict[str | None, SegmentState], settings: WindowSettings) -> Migrated:
    """Read the old entries, and bring the segments' states up to date."""
    feed = stored.unpack(stored.FEED_KEY, values[stored.FEED_KEY], _FeedOfVersion2)
    clocks = stored.values_of("clock", values, _ClockOfVersion2)
    for clock in clocks:
        if clock.segment in states and clock.heard_at != -math.inf:
            states[clock.segment].heard_at = clock.heard_at
    for state in states.values():
        state.front = state.end
        state.may_have_gaps = True

    changes = _records("baskets", values, _Change)
    visits = {
        segment: list({visit.serial: visit for visit in versions}.values())
        for segment, versions in _records("visits", values, _Visit).items()
    }
    by_count = isinstance(settings.window, int)
    chunks = {}
    for segment in changes.keys() | (visits.keys() & states.keys()):
        state = states.get(segment) or SegmentState(segment)
        unexpired = [change for change in changes[segment] if change.stamp >= state.kept_from]
        kept = _replayed(unexpired, settings)
        orders = list(_orders(kept, visits.get(segment, []), state.seen if by_count else None))
        if by_count:
            orders += _vacancies(orders, state)
        chunks[segment] = [_chunk(segment, orders, settings, has_lines=segment in visits)] if orders else []
    keyed_lines = {
        key: KeyedLine(segment, visit.id, line.time, visit.received, [line.code], [float(line.quantity)])
        for segment, own in visits.items()
        for visit in own
        for key, line in visit.keyed_lines.items()
    }
    waiting = [*flattened(clock.waiting for clock in clocks), *feed.held, *feed.clock.held]
    return Migrated(chunks, migrate_baskets(waiting, Operation.STATE), keyed_lines)


def _records(kind: str, values: dict[str, bytes], record: type[_Record]) -> defaultdict[str | None, list[_Record]]:
    records: defaultdict[str | None, list[_Record]] = defaultdict(list)
    for key in stored.numbered_keys(kind, values):
        chunk = stored.unpack(key, values[key], _ChunkOfVersion2[record])  # type: ignore[valid-type]
        records[chunk.segment] += chunk.records
    return records


def _replayed(changes: list[_Change], settings: WindowSettings) -> list[_Change]:
    """The baskets that are left when the changes have been applied."""
    times = np.array([change.time for change in changes], float)
    are_timed = has_time_of_day(times, settings.timezone).tolist()
    kept: dict[object, _Change] = {}
    for number, (change, is_timed) in enumerate(zip(changes, are_timed, strict=True)):
        identity: object = number
        if change.id is not None and (change.time is not None or change.series is not None):
            identity = change.id, change.time, change.till, None if is_timed else frozenset(change.items)
        if change.drops_from is not None:
            kept = {key: each for key, each in kept.items() if not change.drops_from <= each.stamp <= change.stamp}
        elif change.cancelled:
            kept.pop(identity, None)
        else:
            kept[identity] = change
    return list(kept.values())


def _orders(baskets: list[_Change], visits: list[_Visit], next_stamp: int | None) -> Iterator[_MigratedOrder]:
    """Each basket, with its visit's quantities if it has one, and then the visits that came to nothing.

    Those get `next_stamp` in a count window, and else their own times.
    """
    unused: dict[tuple[str | None, float | None], _Visit]
    unused = {(visit.basket_id, visit.first_time): visit for visit in visits}
    for basket in baskets:
        visit = unused.pop((basket.id, basket.time), None)
        if visit:
            yield _MigratedOrder(basket.stamp, basket.time, visit.received, visit.id, visit.net)
        else:
            receipt = None if basket.time is None else receipt_of(basket.till, basket.id)
            yield _MigratedOrder(
                basket.stamp, basket.time, None, receipt, dict.fromkeys(basket.codes or basket.items, 1)
            )
    for visit in unused.values():
        stamp = (visit.first_time or visit.received) if next_stamp is None else next_stamp
        if stamp is not None and not any(quantity > 0 for quantity in visit.net.values()):
            yield _MigratedOrder(stamp, visit.first_time, visit.received, visit.id, visit.net, has_counted=False)


def _vacancies(orders: list[_MigratedOrder], state: SegmentState) -> list[_MigratedOrder]:
    """An empty order for each stamp of a count window whose basket was cancelled."""
    taken = {order.stamp for order in orders}
    stamps = range(int(max(0, state.kept_from)), state.seen)
    return [_MigratedOrder(stamp, None, None, None, {}) for stamp in stamps if stamp not in taken]


def _chunk(segment: str | None, orders: list[_MigratedOrder], settings: WindowSettings, *, has_lines: bool) -> LogChunk:
    rows = np.zeros(len(orders), ROW)
    rows["stamp"] = [order.stamp for order in orders]
    rows["time"] = [order.received if order.time is None else order.time for order in orders]
    rows["key"] = digest_texts([order.receipt for order in orders])
    rows["serial"] = np.arange(len(orders))
    rows["flags"] = [order.flags for order in orders]
    is_dated = rows["flags"] & HAS_OWN_TIME > 0
    rows["flags"][is_dated & ~has_time_of_day(rows["time"], settings.timezone)] |= HAS_ONLY_DATE
    columns = {name: rows[name].tobytes() for name in ROW.names or ()}
    columns["lengths"] = np.array([len(order.net) for order in orders], np.uint32).tobytes()
    names = flattened(order.net for order in orders)
    lines = {"codes": np.arange(len(names), dtype=np.uint32).tobytes()}
    if has_lines:
        net = flattened(map(float, order.net.values()) for order in orders)
        lines["quantities"] = np.array([(max(each, 0), max(-each, 0)) for each in net], QUANTITY).tobytes()
    return LogChunk(segment, float(rows["stamp"].max()), columns, lines, names)
