"""Whether trade has moved on to a time that lies past the watermark.

Three things are asked, in turn. Is the time in the future? Did its baskets come *out of order*, that is, has the feed
brought more baskets from behind them than from their own time since the first of them came? Do they have a `Quorum`?

After a gap in time the feed's order decides, so many baskets must follow the gap for as long as more can be waited
for. Without a gap, disorder is common, and only raises the quorum.

>>> from streammine import Miner
>>> def watermark_after(*days):
...     miner = Miner(window="7d")
...     miner.add([{"time": f"2024-{day}T10:{minute:02}", "items": ["tea"]} for day in days for minute in range(30)])
...     miner.finish()
...     return miner.counts("tea")[-1].end
>>> watermark_after("01-01", "01-02", "03-01", "01-02", "01-03")  # March is out of order, and waits.
'2024-01-04T00:00:00Z'
>>> watermark_after("01-01", "01-02", "03-01")  # The shop was closed.
'2024-03-02T00:00:00Z'
"""

import math
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streammine.stream.calendar import Calendar
from streammine.stream.clock.quorum import FULL_SHARE, Quorum, Suspicion
from streammine.stream.clock.timeline import DAY, SIGNIFICANT, WEEK, Timeline
from streammine.stream.state.stored import SegmentState

DRIFT = 900.0
"""Clocks that are so many seconds apart still agree."""
LARGEST_OFFSET = 14 * 3600.0
"""Local times that are read in the wrong zone may be this far ahead of the machine's clock."""
RECENT = 3 * DAY
"""An export is this old at most when it is last night's."""
_CLOSURE = WEEK
"""A longer gap is a closure, or else a wrong date. That is in doubt until the trade after it has lasted as long."""
_REPLAY_AGE = 8 * WEEK
"""A feed whose latest baskets are older than this replays history."""
_LATEST_BASKETS = 200
"""So many show where the feed is now."""
_NEEDED_AFTER_A_CLOSURE = 1_000


class Deadline(Enum):
    """What, if anything, cuts short the wait for more baskets."""

    NONE = auto()
    TICK_DUE = auto()
    INPUT_ENDED = auto()


class Objection(Enum):
    """Why a time is not believed, in the words that users are told."""

    FUTURE = "they are dated after today"
    OUT_OF_ORDER = "the feed carries on at an earlier time"
    UNCONFIRMED = "too few baskets have followed them so far"
    NO_QUORUM = "they are far fewer than usual, as from a till whose clock is ahead"


class Occasion(Struct, frozen=True):
    """The circumstances of a judgement."""

    now: float
    """The machine's time."""
    deadline: Deadline = Deadline.NONE
    is_live: bool = False
    feed_end: float = -math.inf
    """The latest watermark of any store."""


class Arrivals(NamedTuple):
    """The baskets that have come since the first from some time on: those from then on, and those behind it."""

    ahead: int
    behind: int

    @property
    def is_out_of_order(self) -> bool:
        return self.behind >= self.ahead


def longest_step(calendar: Calendar) -> float:
    """The longest step that is no gap: it costs a window little, and makes no basket of the last slide late."""
    window = calendar.window.total_seconds()
    return min(window - calendar.slide_length, max(2 * calendar.slide_length, window / 20, DRIFT))


class Evidence:
    """Judges the times that wait in a timeline."""

    def __init__(self, timeline: Timeline, state: SegmentState, occasion: Occasion) -> None:
        self._timeline = timeline
        self._state = state
        self._occasion = occasion
        self._step = longest_step(timeline.calendar)

    def latest_believed(self) -> float | Objection | None:
        """The latest time that trade has moved on to, else why the earliest that waits is not, if any waits."""
        objection = None
        for time in self._candidates():
            objection = self.objection_to(time)
            if not objection:
                return time
        return objection

    def objection_to(self, time: float) -> Objection | None:
        """Why the window must not move on to this time of a waiting basket, if there is a reason."""
        occasion = self._occasion
        if time > occasion.now + DRIFT and not self._is_whole_feed_ahead(time):
            return Objection.FUTURE
        if occasion.is_live and abs(time - occasion.now) <= DRIFT and not self._is_replay():
            return None
        gap, resumed_at = self._gaps_before(time)
        arrivals = [self._arrivals(since, time) for since in resumed_at]
        is_out_of_order = any(each.is_out_of_order for each in arrivals)
        if is_out_of_order and (gap or self._state.end is None):
            return Objection.OUT_OF_ORDER
        if gap and min(each.ahead for each in arrivals) < self._baskets_needed_after(gap):
            return Objection.UNCONFIRMED
        if not is_out_of_order and (time < occasion.feed_end or self._is_last_nights(gap)):
            return None
        suspicion = None
        if is_out_of_order or self._is_one_till_early(time):
            suspicion = Suspicion.OUT_OF_ORDER
        elif gap > max(_CLOSURE, time - min(resumed_at)) and not self._have_tills_reopened(max(resumed_at), time):
            suspicion = Suspicion.AFTER_CLOSURE
            time = float(self._timeline.waiting_until(time + DAY / 2)[-1])  # One busy hour is no reopening.
        return None if Quorum(self._timeline, self._state, time, suspicion).is_met() else Objection.NO_QUORUM

    def _baskets_needed_after(self, gap: float) -> int:
        deadline = self._occasion.deadline
        if deadline is Deadline.NONE:
            return _NEEDED_AFTER_A_CLOSURE if gap > _CLOSURE else _LATEST_BASKETS
        return 2 if deadline is Deadline.TICK_DUE else 1

    def _is_one_till_early(self, time: float) -> bool:
        """Whether this time's slide has just one till of several, whose baskets came before the others got there."""
        timeline = self._timeline
        start = timeline.slide_start(time)
        return (
            timeline.is_lone_till(timeline.tills_between(start, time)) and self._arrivals(start, time).is_out_of_order
        )

    def _have_tills_reopened(self, since: float, time: float) -> bool:
        """Whether most tills are back, or there were too few sales to call a gap a closure."""
        timeline = self._timeline
        tills = timeline.tills_between(since, time)
        return len(tills) >= max(2, FULL_SHARE * timeline.tills_in_window) or timeline.in_window < SIGNIFICANT

    def _candidates(self) -> list[float]:
        """The times worth a test, the latest first: some of the latest, some of the last to come, and the earliest."""
        timeline = self._timeline
        waiting = timeline.waiting
        if not len(waiting):
            return []
        by_arrival = timeline.arrived[timeline.arrived >= timeline.watermark]
        from_the_end = -(1 << np.arange(len(waiting).bit_length()))
        picked = {*waiting[from_the_end].tolist(), *by_arrival[from_the_end].tolist(), float(waiting[0])}
        present = self._occasion.now + DRIFT
        # Each stands for its whole slide, as far as that is not in the future.
        limits = {min(timeline.calendar.end_after(time), present if time < present else math.inf) for time in picked}
        return sorted({float(waiting[waiting.searchsorted(limit) - 1]) for limit in limits}, reverse=True)

    def _is_whole_feed_ahead(self, time: float) -> bool:
        """Whether the feed is ahead of the machine: by hours through a wrong zone, or from its very start."""
        now = self._occasion.now
        if time > now + LARGEST_OFFSET:
            return bool(self._timeline.times[0] > now + DRIFT)
        latest = self._timeline.arrived[-_LATEST_BASKETS:]
        needed = 1 if self._occasion.deadline is Deadline.INPUT_ENDED else SIGNIFICANT
        ahead = np.count_nonzero(latest > now + DRIFT)
        return bool(ahead >= needed and 2 * ahead > len(latest))

    def _is_replay(self) -> bool:
        """Whether the feed is history, in which a till that is right by the machine would be wrong."""
        return bool(np.median(self._timeline.arrived[-_LATEST_BASKETS:]) <= self._occasion.now - _REPLAY_AGE)

    def _is_last_nights(self, gap: float) -> bool:
        """Whether the feed ends in the last few days, so that the machine's clock bears it out."""
        now = self._occasion.now
        latest = self._timeline.times[-2 if gap > _CLOSURE else -1 :]
        return self._occasion.deadline is not Deadline.NONE and bool(now - RECENT <= latest[0] <= latest[-1] <= now)

    def _gaps_before(self, time: float) -> tuple[float, set[float]]:
        """The longest gap before this time, and when trade resumed after it and after the last gap.

        With no gap it is 0, and the start of the last step to this time.
        """
        timeline = self._timeline
        times = timeline.times[max(0, timeline.in_window - 1) : timeline.times.searchsorted(time, "right")]
        pauses = np.diff(times)
        gaps = np.flatnonzero(pauses > self._longest_usual_pause)
        if not len(gaps):
            step_start = min(time - self._step, timeline.slide_start(time))
            return 0.0, {max(timeline.watermark, step_start, timeline.calendar.start_at(time))}
        return float(pauses.max()), {float(times[pauses.argmax() + 1]), float(times[gaps[-1] + 1])}

    @cached_property
    def _longest_usual_pause(self) -> float:
        timeline = self._timeline
        longest = float(np.diff(timeline.times[: timeline.in_window]).max(initial=0))
        usual = max(self._step, timeline.calendar.slide_length, 1.5 * longest)
        return min(usual, timeline.calendar.window.total_seconds())

    def _arrivals(self, since: float, time: float) -> Arrivals:
        """What has come since the first basket that is dated from `since` to `time`."""
        timeline = self._timeline
        serials = timeline.serials
        is_ahead = timeline.arrived >= since
        ahead = int(np.count_nonzero(is_ahead))
        # Baskets from well inside the window are a late upload, and not the feed.
        current_from = timeline.watermark - max(self._step, timeline.calendar.slide_length)
        is_behind = ~is_ahead & (timeline.arrived >= current_from)
        if not is_behind.any():
            return Arrivals(ahead, 0)
        first_ahead = serials[is_ahead & (timeline.arrived <= time)].min()
        came_since = serials >= max(first_ahead, serials[is_behind].min())
        behind = int(np.count_nonzero(is_behind & came_since))
        # Nor are a few old baskets at the end of a first file.
        if not behind or (self._state.end is None and behind < min(ahead, SIGNIFICANT)):
            return Arrivals(ahead, behind)
        return Arrivals(int(np.count_nonzero(is_ahead & came_since)), behind)
