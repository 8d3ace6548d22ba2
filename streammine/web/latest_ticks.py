"""Where the loop hands its committed ticks to the web server.

The loop only stores references here, so its cost does not depend on the number of rules. The one exception is a
segment for which offers are being asked: see `expect_offers`.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from msgspec import structs

from streammine.model import SignalStory, TickRecord
from streammine.settings.commands import DaemonSettings
from streammine.stream import Tick
from streammine.web.snapshot import PinnedSnapshots, SegmentSnapshot, Snapshot, TickRules

PAST_TICKS = 60
"""The most earlier ticks kept for one segment."""
PAST_RULES = 1_000_000
"""The most rules kept in earlier ticks, over all segments."""
_TICK_OVERHEAD = 50
"""What a tick costs apart from its rules, counted in rules."""
_OFFERS_EXPECTED_SECONDS = 60


class LatestTicks:
    """Each segment's last tick, and the rules of some earlier ones. The loop writes, and any thread may read."""

    def __init__(self, settings: DaemonSettings) -> None:
        self.settings = settings
        self._is_served = settings.serves_page
        self.pinned = PinnedSnapshots()
        self._segments: dict[str | None, SegmentSnapshot] = {}
        self._chain_stories: dict[int, Iterable[SignalStory]] = {}  # by shard
        self._snapshot: Snapshot | None = None  # of the two above, until they change
        self._past: OrderedDict[TickRules, int] = OrderedDict()  # the cost of each, oldest first
        self._past_cost = 0
        self._offers_asked: dict[str | None, float] = {}
        self._lock = threading.Lock()

    def snapshot(self) -> Snapshot:
        """All the segments as they are now. It is the same object until the next tick."""
        with self._lock:
            if self._snapshot is None:
                self._snapshot = Snapshot(self._segments.copy(), list(chain(*self._chain_stories.values())))
            return self._snapshot

    def expect_offers(self, segment: str | None, now: float) -> None:
        """For a while, make this segment's ticks ready for offers before they are shown, so that no till waits."""
        self._offers_asked[segment] = now

    def record(self, shard: int, tick: Tick, now: float) -> None:
        """Show this tick from now on. Nothing is kept where nobody can ask."""
        if not self._is_served:
            return
        self.pinned.drop_expired()
        segment = tick.record.segment
        earlier = self._segments.get(segment)
        if earlier and now < self._offers_asked.get(segment, 0) + _OFFERS_EXPECTED_SECONDS:
            tick.baskets.prepare_after(earlier.tick.baskets)
        with self._lock:
            self._snapshot = None
            self._chain_stories[shard] = tick.chain_stories
            if tick.forgotten:
                self._forget(segment)
            else:
                self._segments[segment] = self._after(earlier, shard, tick, now)
                self._trim_history(segment)
        if earlier:
            earlier.tick.baskets.forget_totals()  # A page may pin it, and seldom asks for them again.

    def drop(self, shard: int) -> None:
        """Stop showing the segments of a shard that another instance has taken over."""
        with self._lock:
            self._snapshot = None
            self._chain_stories.pop(shard, None)
            for segment in [name for name, each in self._segments.items() if each.shard == shard]:
                self._forget(segment)

    def _after(self, earlier: SegmentSnapshot | None, shard: int, tick: Tick, now: float) -> SegmentSnapshot:
        """The segment after one more tick. A skipped tick leaves its rules as they were."""
        tick = structs.replace(tick, changes=[])  # They can be many, and no request reads them.
        if earlier and tick.record.skipped:
            return SegmentSnapshot(shard, tick, now, self.settings, earlier.mined_baskets, earlier.history)
        history = earlier.history if earlier else ()
        if len(history) > 1 and self._slide_of(history[-1].record) == self._slide_of(tick.record):
            history = history[:-1]  # A live feed ticks every few seconds, and only a slide's last tick is kept.
        elif history:
            cost = len(history[-1].table) + _TICK_OVERHEAD
            self._past[history[-1]] = cost
            self._past_cost += cost
        history += (TickRules(tick.record, tick.rules),)
        return SegmentSnapshot(shard, tick, now, self.settings, tick.baskets, history)

    def _slide_of(self, record: TickRecord) -> int | str | None:
        if record.end is not None:
            return record.end
        step = self.settings.step
        return (record.seen - 1) // step if isinstance(step, int) else None

    def _trim_history(self, segment: str | None) -> None:
        """Hold this segment to `PAST_TICKS`, and all of them to `PAST_RULES`."""
        if len(self._segments[segment].history) > PAST_TICKS + 1:
            self._drop_oldest(segment)
        while self._past_cost > PAST_RULES:
            self._drop_oldest(next(iter(self._past)).record.segment)

    def _drop_oldest(self, segment: str | None) -> None:
        shown = self._segments[segment]
        self._past_cost -= self._past.pop(shown.history[0])
        self._segments[segment] = replace(shown, history=shown.history[1:])

    def _forget(self, segment: str | None) -> None:
        self._offers_asked.pop(segment, None)
        if shown := self._segments.pop(segment, None):
            self._past_cost -= sum(map(self._past.pop, shown.history[:-1]))
