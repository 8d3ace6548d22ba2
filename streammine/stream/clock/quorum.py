"""Whether enough of a shop's trade has reached a time for its window to move there.

The baskets that wait are compared with those that the same hours have on the window's days. Three fifths of the usual
baskets are always a quorum. Less will do unless there is a reason for suspicion: the baskets came
out of order, or after a closure, or their tills have skipped as many sales before (see `absences`).

Take a shop whose six tills sell 400 baskets a day, and a window that ends on Tuesday night:

    Wednesday has                                        quorum
    20 baskets by half past eight                        yes: as many as usual by that hour
    130 baskets from two tills                           yes: a holiday
    130 baskets from two tills that skipped Monday       no: their clocks are a day ahead
    67 baskets from one till that skipped nothing        yes: as many as it usually sells
    67 baskets from a new till, or from unnamed ones     no: under a quarter, and no second till agrees
"""

import math
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Records, Rows
from streammine.mining.jit import kernel
from streammine.stream.clock.absences import skipped_sales
from streammine.stream.clock.timeline import DAY, SIGNIFICANT, WEEK, Timeline
from streammine.stream.log.layout import IS_SALE, NO_ROW
from streammine.stream.state.stored import SegmentState

FULL_SHARE = 3 / 5
_LEAST_SHARE = 1 / 4
_NEW_PACE_AFTER = 2 * WEEK
"""Trade that has been under the least share for so long is the shop's new pace."""
_SHORTEST_NIGHT = 4 * 3600.0
_DAYS_COMPARED = 28


class Suspicion(Enum):
    """Why nothing less than the full share will do."""

    OUT_OF_ORDER = auto()
    AFTER_CLOSURE = auto()


class Turnout(NamedTuple):
    """The trade of some hours that wait, and the baskets of those hours on the window's open days."""

    baskets: int
    tills: Rows
    usual: float
    """The median of those days."""
    busiest: int
    last_week: float
    """Infinite if the window has no such day."""


class Quorum:
    """Answers for the baskets of a timeline that wait up to one `time`."""

    def __init__(self, timeline: Timeline, state: SegmentState, time: float, suspicion: Suspicion | None) -> None:
        self._timeline = timeline
        self._state = state
        self._time = time
        self._suspicion = suspicion

    def is_met(self) -> bool:
        """Whether the last day has a quorum, and the day before does not belie it."""
        timeline = self._timeline
        if not timeline.in_window:
            return True
        opening = self._opening()
        today = self._turnout_since(opening)
        if not self._is_enough(today._replace(usual=min(today.usual, today.last_week))):
            return False
        # A day's first few baskets look usual from any till.
        day_before = timeline.slide_start(float(timeline.waiting_until(self._time, 2 * DAY)[0]))
        is_telling = today.usual >= SIGNIFICANT and today.baskets >= FULL_SHARE * today.usual
        return is_telling or day_before >= opening or self._is_enough(self._turnout_since(day_before))

    def _is_enough(self, turnout: Turnout) -> bool:
        if self._is_displaced(turnout):
            return False
        if self._suspicion is Suspicion.OUT_OF_ORDER and not turnout.usual:
            return False
        if self._suspicion:
            is_lone_till = self._timeline.is_lone_till(turnout.tills)
            return not is_lone_till and turnout.baskets >= max(2, FULL_SHARE * turnout.usual)
        has_lasted = self._time - self._timeline.waiting[0] > _NEW_PACE_AFTER
        is_thin = turnout.usual >= SIGNIFICANT and turnout.baskets < _LEAST_SHARE * turnout.usual
        return bool(not is_thin or len(turnout.tills) > 1 or has_lasted or self._is_last_till_open(turnout))

    def _is_last_till_open(self, turnout: Turnout) -> bool:
        """Whether one of the window's tills sells at its own usual pace, and has not skipped those sales before."""
        timeline = self._timeline
        own_share = len(timeline.times_in_window(turnout.tills)) / timeline.in_window
        if not 0 < FULL_SHARE * own_share * turnout.usual <= turnout.baskets:
            return False
        skipped = skipped_sales(turnout.tills, self._state, timeline) or 0
        return skipped < len(timeline.waiting_until(self._time)) / 2

    def _is_displaced(self, turnout: Turnout) -> bool:
        """Whether a minority sells alone, and has skipped enough sales before to account for most of those."""
        timeline = self._timeline
        if turnout.baskets >= FULL_SHARE * turnout.busiest:
            return False
        if not 0 < len(turnout.tills) < FULL_SHARE * timeline.tills_in_window:
            return False
        waiting = len(timeline.waiting_until(self._time))
        skipped = skipped_sales(turnout.tills, self._state, timeline)
        return (waiting if skipped is None else skipped) >= max(SIGNIFICANT, waiting / 2)

    def _opening(self) -> float:
        """The start of the slide in which the last day's trade began, as far as that waits."""
        timeline = self._timeline
        if timeline.calendar.slide_length >= DAY:
            return timeline.slide_start(self._time)
        day = timeline.waiting_until(self._time, DAY)
        mornings = day[np.diff(day, prepend=-math.inf) > _SHORTEST_NIGHT]
        return timeline.slide_start(float(mornings[-1]))

    def _turnout_since(self, first: float) -> Turnout:
        timeline = self._timeline
        last = self._time
        days_back = math.floor((last - timeline.watermark) / DAY) + 1 + np.arange(_DAYS_COMPARED)
        days_back = days_back[first - DAY * days_back >= timeline.start]
        counts = timeline.count_between(first - DAY * days_back, last - DAY * days_back)
        was_open = counts > 0
        return Turnout(
            baskets=int(timeline.count_between(first, last)),
            tills=timeline.tills_between(first, last),
            usual=median(counts[was_open].tolist() or [0]),
            busiest=int(counts.max(initial=0)),
            last_week=min(counts[was_open & (days_back == 7)].tolist(), default=math.inf),
        )


@kernel
def measure_slide(rows: Records, start: float, watermark: float, end: float, slide: float) -> tuple[float, bool]:
    """The last time from `watermark` to `end`, or -inf, and whether those baskets are plainly a quorum.

    This is the short cut for the usual case: they came in order, and hold up against the busiest of the days compared.
    """
    period = max(slide, DAY)
    last = -math.inf
    baskets = 0
    behind = 0
    names_tills = False
    busiest = 0
    on_this_day = 0  # Late baskets count for the day on which they came, which errs on the safe side.
    day_end = start
    for row in rows:
        if row.replaced_by != NO_ROW or not row.flags & IS_SALE or not start <= row.stamp < end:
            continue
        if row.stamp >= watermark:
            baskets += 1
            last = max(last, row.stamp)
            names_tills |= row.till > 0
            continue
        behind += baskets > 0
        if row.stamp >= day_end:
            day_end = end - (math.ceil((end - row.stamp) / period) - 1) * period
            on_this_day = 0
        on_this_day += day_end - slide <= row.stamp
        busiest = max(busiest, on_this_day)
    share = FULL_SHARE if names_tills else _LEAST_SHARE
    return last, behind < baskets and baskets >= share * busiest
