"""Which segments have been silent for --forget-after. Only time that is beyond doubt counts against one."""

import math

from streammine.stream.clock.segment_clock import SegmentClock
from streammine.stream.state.stored import FeedClockState


class Silences:
    """Keeps each segment's `heard_at`, and the feed's `trusted_time`."""

    def __init__(self, limit: float, clocks: dict[str | None, SegmentClock], unsaved: set[str | None]) -> None:
        """`clocks` and `unsaved` are the feed clock's own. Segments changed here are added to the latter."""
        self._limit, self._clocks, self._unsaved = limit, clocks, unsaved
        self._next_check = -math.inf

    def hear(self, heard: SegmentClock, feed: FeedClockState) -> list[str | None]:
        """Note a basket of this segment, and return the segments that are now to be forgotten."""
        own = heard.state
        assert feed.time is not None
        if own.time <= own.heard_at + self._limit < feed.time:
            # The feed's clock has leapt without this store, so the leap says nothing of those not heard since.
            self._postpone(feed.time - self._limit, feed.time - max(own.time, own.heard_at))
        own.heard_at = feed.time
        feed.trusted_time = max(feed.trusted_time, own.time - (0 if heard.is_settled else heard.doubted_seconds))
        if feed.trusted_time <= self._next_check:
            return []
        heard_at = {name: clock.state.heard_at for name, clock in self._clocks.items()}
        silent = [name for name, time in heard_at.items() if time < feed.trusted_time - self._limit]
        self._next_check = min(heard_at[name] for name in heard_at.keys() - silent) + self._limit
        return sorted(silent, key=lambda name: name or "")

    def rewind(self, feed: FeedClockState) -> None:
        """Take back what lies ahead of the feed's clock, which has just gone back."""
        assert feed.time is not None
        feed.trusted_time, self._next_check = min(feed.trusted_time, feed.time), -math.inf
        for name, clock in self._clocks.items():
            if clock.state.heard_at > feed.time:
                clock.state.heard_at = feed.time
                self._unsaved.add(name)

    def _postpone(self, heard_before: float, seconds: float) -> None:
        for name, clock in self._clocks.items():
            if clock.state.heard_at < heard_before:
                clock.state.heard_at += seconds
                self._unsaved.add(name)
