"""The lengths of time, and the numbers of baskets, by which a basket's time is judged."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Self

from streammine.settings.stream import WindowSettings
from streammine.stream.calendar import Calendar

DAY = 86_400.0
WEEK = 7 * DAY
DRIFT = 900.0
"""Clocks that are this many seconds apart still agree."""
RECENT_BASKETS = 32
"""So many baskets show the feed's usual gaps, and which tills are selling."""
VOTERS = 200
"""A leap waits for at most so many baskets."""
SHORTEST_RUN = 20
"""So many baskets can take a clock back, or bear out a leap that looks wrong."""
BEYOND_DOUBT = 10_000
"""A leap that so many baskets have followed is no longer in doubt."""


@dataclass
class TimeScale:
    """The lengths, in seconds, that say whether a time is near the clock."""

    window: float
    slide: float
    calendar: Calendar | None = None
    """None for a count window, whose clock serves only --forget-after."""
    _last_slide: tuple[float, float, float] = field(default=(0, 0, 0), init=False)
    """A time, the end of its slide and the start of its window, since the calendar is slow to ask for each basket."""

    @classmethod
    def of(cls, settings: WindowSettings) -> Self | None:
        """The scale of these settings, or None if they have no use for time."""
        window, slide = settings.window, settings.step
        if isinstance(window, timedelta) and isinstance(slide, timedelta):
            return cls(window.total_seconds(), slide.total_seconds(), Calendar(window, slide, settings.timezone))
        limit = settings.forget_after and settings.forget_after.total_seconds()
        return cls(limit, min(DAY, limit / 4)) if limit else None

    @cached_property
    def reach(self) -> float:
        """The longest step that needs no vote. A wrong one of this size costs a window little."""
        return min(self.window, max(2 * self.slide, self.window / 20, DRIFT))

    @cached_property
    def safe_lateness(self) -> float:
        """A basket that is no further than this behind the clock is both near it and inside the window."""
        return min(self.reach, self.window - self.slide)

    def usual_reach(self, believed: Sequence[float], coming: Iterable[float]) -> float:
        """The reach for a feed with these times: wider if they lie far apart, or come in no order."""
        # A till with a wrong clock makes two long gaps with each basket, so only the short ones count until believed.
        short_gap = _quartile_of_gaps(islice(chain(believed, coming), RECENT_BASKETS), 1)
        return min(self.window, max(self.reach, 8 * short_gap, 3 * _quartile_of_gaps(believed, 3)))

    def nearest_before(self, time: float, reach: float) -> float:
        """The earliest time from which a step to this one needs no vote: within reach, and not made late by it."""
        return max(time - reach, self.window_start(time))

    def window_start(self, clock: float) -> float:
        """The earliest time that is not late while the clock stands here."""
        if self.calendar is None or clock == -math.inf:
            return -math.inf
        since, end, start = self._last_slide
        if not since <= clock < end:
            start = self.calendar.start_before(end := self.calendar.end_after(clock))
            self._last_slide = clock, end, start
        return start


def _quartile_of_gaps(times: Iterable[float], quartile: int) -> float:
    gaps = sorted(abs(later - earlier) for earlier, later in pairwise(times))
    return gaps[(len(gaps) - 1) * quartile // 4] if len(gaps) >= 4 else 0
