"""What a request reads: every segment as its last tick left it.

A snapshot never changes, so a request takes no lock and sees the same ticks throughout, however long it runs. What
is costly to work out, such as an index, is left to the first request that needs it.
"""

import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from streammine.model import SignalStory, TickRecord
from streammine.rules import BasketSet, Bundle, RuleTable, find_bundles
from streammine.settings.stream import StreamSettings
from streammine.stream import Tick
from streammine.web.item_index import ItemIndex
from streammine.web.rule_index import RuleIndex

SHOWN_SECONDS = 10
"""How long a snapshot is kept after a client was told of it, or last read it."""
HELD_SECONDS = 300
"""The same for a paused page, which a browser may wake only once a minute."""
MAX_PINS = 32


@dataclass(frozen=True, eq=False)
class TickRules:
    """The rules that held after one tick."""

    record: TickRecord
    table: RuleTable


@dataclass(frozen=True)
class SegmentSnapshot:
    """One segment at its last tick."""

    shard: int
    tick: Tick
    time: float
    settings: StreamSettings
    mined_baskets: BasketSet
    """The window that the rules were counted in. After a skipped tick it is older than the tick's."""
    history: tuple[TickRules, ...]
    """The rules of earlier ticks, oldest first, and then the current ones."""

    @cached_property
    def rules(self) -> RuleIndex:
        return RuleIndex(self.tick.rules.with_measures(self.mined_baskets))

    @cached_property
    def items(self) -> ItemIndex:
        return ItemIndex(self.tick.baskets)

    @cached_property
    def bundles(self) -> list[Bundle]:
        return find_bundles(self.tick.baskets, self.settings)


@dataclass(frozen=True)
class Snapshot:
    """All the segments at one instant."""

    segments: Mapping[str | None, SegmentSnapshot]
    chain_stories: Sequence[SignalStory]
    """The signals across segments."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """The name that clients give as `at`. No other run uses it."""

    def shows_same_as(self, other: "Snapshot", segment: str | None) -> bool:
        """Whether the two have the same tick of this segment, and the same signals across segments."""
        return self.segments[segment].tick is other.segments[segment].tick and self.chain_stories == other.chain_stories


class _Pin(NamedTuple):
    until: float
    snapshot: Snapshot


class PinnedSnapshots:
    """Keeps the snapshots that clients are reading, so that later requests read the same. Any thread may use it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._pins: dict[str, _Pin] = {}
        self._offered: dict[str | None, _Pin] = {}
        """The snapshot that clients of each segment are being told of."""
        self._lock = threading.Lock()

    def for_segment(self, segment: str | None, latest: Snapshot) -> Snapshot:
        """The snapshot to tell a client of this segment about.

        For a while it stays the same as only other segments tick, or on a busy chain each call would take a pin.
        """
        with self._lock:
            offered = self._offered.get(segment)
            now = self._clock()
            if not (offered and now < offered.until and offered.snapshot.shows_same_as(latest, segment)):
                offered = _Pin(now + SHOWN_SECONDS, latest)
                self._offered[segment] = offered
            return offered.snapshot

    def pin(self, snapshot: Snapshot, seconds: float = SHOWN_SECONDS) -> None:
        """Keep the snapshot for at least this long. Past `MAX_PINS`, whichever would go soonest goes now."""
        with self._lock:
            until = self._clock() + seconds
            earlier = self._pins.get(snapshot.key)
            if earlier is None or earlier.until < until:
                self._pins[snapshot.key] = _Pin(until, snapshot)
            if len(self._pins) > MAX_PINS:
                self._drop(min(self._pins, key=lambda key: self._pins[key].until))

    def get(self, key: str) -> Snapshot | None:
        pin = self._pins.get(key)
        return pin.snapshot if pin else None

    def drop_expired(self) -> None:
        with self._lock:
            for key in [key for key, pin in self._pins.items() if pin.until <= self._clock()]:
                self._drop(key)

    def _drop(self, key: str) -> None:
        del self._pins[key]
        self._offered = {name: pin for name, pin in self._offered.items() if pin.snapshot.key != key}
