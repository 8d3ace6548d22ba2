"""Whether trade has moved on to a time that lies past a window's end.

Take a shop whose six tills sell 400 baskets a day, and a window that ends on Tuesday night:

    Wednesday has                         verdict
    400 baskets                           believed
    20 baskets by half past eight         believed: as many as usual by that hour
    130 baskets from two tills            believed: a holiday
    67 baskets from one till              a trickle: that till's clock may be ahead
    none, and next March has 300,         the feed carries on behind them
    which came among Tuesday's
"""

import math
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Values
from streammine.stream.calendar import Calendar
from streammine.stream.log import LogSnapshot

DAY = 86_400.0
WEEK = 7 * DAY
DRIFT = 900.0
"""Clocks that are so many seconds apart still agree."""
LARGEST_OFFSET = 14 * 3600.0
"""Local times that are read in the wrong zone may be this far ahead of the machine's clock."""
RECENT = 3 * DAY
"""An export is this old at most when it is last night's."""

_FOLLOWERS, _FOLLOWERS_AFTER_A_WEEK = 200, 1_000
"""So many baskets must follow an unusual pause, while more can be waited for."""
_FOLLOWERS_AHEAD_OF_MACHINE = 20
_TELLING_COUNT = 20
"""Where fewer baskets are usual, a few more or less say nothing."""
_BUSY_WINDOW = 100
_SHORTEST_NIGHT = 4 * 3600.0
_DAYS_COMPARED = 28
_TRICKLE_SHARE, _REOPENING_SHARE, _FULL_SHARE = 1 / 4, 3 / 5, 2 / 3
"""The share of the usual trade that is needed: where tills are unknown, after a week's pause, and under suspicion."""
_LONGEST_TRICKLE = 2 * WEEK
"""Trade that has been thin for so long, with no pause, is the shop's new pace."""


class Deadline(Enum):
    """What, if anything, cuts short the wait for more baskets."""

    NONE = auto()
    TICK_DUE = auto()
    INPUT_ENDED = auto()


class Doubt(Enum):
    """Why a time is not believed, in the words that users are told."""

    FUTURE = "they are dated after today"
    BEHIND = "the feed carries on at an earlier time"
    UNFOLLOWED = "too few baskets have followed them so far"
    TRICKLE = "they are far fewer than usual, as from a till whose clock is ahead"


class Occasion(NamedTuple):
    """The circumstances of a judgement."""

    now: float
    """The machine's time."""
    deadline: Deadline = Deadline.NONE
    is_live: bool = False
    feed_end: float = -math.inf
    """The latest end of any store's window."""


class Votes(NamedTuple):
    """Of the baskets that came once some were dated ahead: how many follow those, and how many stay behind."""

    followers: int
    stayers: int

    @property
    def is_lost(self) -> bool:
        return self.stayers >= self.followers


def reach_of(calendar: Calendar) -> float:
    """The longest ordinary step: it costs a window little, and makes no basket of the last slide late."""
    window = calendar.window.total_seconds()
    return min(window - calendar.slide_length, max(2 * calendar.slide_length, window / 20, DRIFT))


@dataclass
class Evidence:
    """The baskets of a log, as they bear on a window from `start` to `end`. With no window yet, both are -inf."""

    log: LogSnapshot
    calendar: Calendar
    start: float
    end: float
    occasion: Occasion

    def __post_init__(self) -> None:
        self._rows = self.log.sales_between(self.start)
        self._arrived = self.log.rows["stamp"][self._rows]
        self.stamps = np.sort(self._arrived)
        self._first_waiting = int(self.stamps.searchsorted(self.end))
        self.waiting = self.stamps[self._first_waiting :]

    def latest_believed(self) -> float | Doubt | None:
        """The latest time that trade has moved on to, else why the earliest that waits is not, if any waits."""
        doubt = None
        for time in self._candidates():
            doubt = self.doubt_about(time)
            if not doubt:
                return time
        return doubt

    def doubt_about(self, time: float) -> Doubt | None:
        """Why the window must not move on to this time of a waiting basket, if there is a reason."""
        now = self.occasion.now
        if time > now + DRIFT and not self._feed_is_ahead(time):
            return Doubt.FUTURE
        if self.occasion.is_live and abs(time - now) <= DRIFT and self._is_in_present():
            return None
        pause, landings = self._unusual_pauses(time)
        votes = [self._votes(time, landing) for landing in landings]
        is_outvoted = any(each.is_lost for each in votes)
        if is_outvoted and (pause or self.end == -math.inf):
            return Doubt.BEHIND
        if pause and min(votes).followers < self._followers_needed(pause):
            return Doubt.UNFOLLOWED
        return Doubt.TRICKLE if self.is_trickle(time, pause, is_outvoted=is_outvoted) else None

    def is_trickle(self, time: float, pause: float = 0.0, *, is_outvoted: bool = False) -> bool:
        """Whether the last two days' trade up to this time is far less than those hours usually have."""
        if not self._first_waiting or self._is_vouched_for(time, pause, is_outvoted):
            return False
        opening = self._opening_before(time)
        earlier = self._slide_start(float(self.waiting[self.waiting.searchsorted(time - 2 * DAY, "right")]))
        if pause > WEEK and (self._first_waiting >= _BUSY_WINDOW or self._tills_in_window > 1):
            return not self._has_reopened(earlier, time)
        if self._is_thin(opening, time, is_outvoted, by_weekday=True):
            return True
        if earlier >= opening or not self._is_thin(earlier, time, is_outvoted):
            return False
        count, usual = self._count_and_usual(opening, time)  # Trade may be back after a quiet day.
        return usual < _TELLING_COUNT or count < _FULL_SHARE * usual

    def _is_thin(self, first: float, last: float, is_outvoted: bool, *, by_weekday: bool = False) -> bool:
        tills = self._tills_between(first, last)
        if tills > 1 and not is_outvoted:
            return False
        is_lone_till = tills == 1 and self._tills_in_window > 1
        if is_lone_till and (is_outvoted or self._votes(last, first).is_lost):
            return True
        count, usual = self._count_and_usual(first, last, by_weekday=by_weekday)
        if usual and count >= _FULL_SHARE * usual:
            return False
        return is_outvoted or (usual >= _TELLING_COUNT and (is_lone_till or count < _TRICKLE_SHARE * usual))

    def _opening_before(self, time: float) -> float:
        """The start of the slide in which the trade of this time's day began, as far as it waits."""
        day = self.waiting[self.waiting.searchsorted(time - DAY, "right") : self.waiting.searchsorted(time, "right")]
        nights = np.flatnonzero(np.diff(day) > _SHORTEST_NIGHT)
        is_daily = self.calendar.slide_length >= DAY
        return self._slide_start(time if is_daily else float(day[nights[-1] + 1 if len(nights) else 0]))

    def _has_reopened(self, first: float, last: float) -> bool:
        tills = self._tills_between(first, last)
        if self._tills_in_window > 1 and (tills == 1 or 2 * tills > self._tills_in_window):
            return tills > 1
        count, usual = self._count_and_usual(first, last, by_weekday=True)
        return count >= max(2, _REOPENING_SHARE * usual)

    @cached_property
    def _tills_in_window(self) -> int:
        return self._tills_between(self.start, math.nextafter(self.end, -math.inf))

    def _candidates(self) -> list[float]:
        """The times worth a test, the latest first: some of the latest, some of the last to come, and the earliest."""
        if not len(self.waiting):
            return []
        by_arrival = self._arrived[self._arrived >= self.end]
        from_the_end = -(1 << np.arange(len(self.waiting).bit_length()))
        picked = {*self.waiting[from_the_end].tolist(), *by_arrival[from_the_end].tolist(), float(self.waiting[0])}
        present = self.occasion.now + DRIFT
        # Each stands for its whole slide, as far as that is not in the future.
        limits = {min(self.calendar.end_after(time), present if time < present else math.inf) for time in picked}
        return sorted({float(self.waiting[self.waiting.searchsorted(limit) - 1]) for limit in limits}, reverse=True)

    def _feed_is_ahead(self, time: float) -> bool:
        """Whether the whole feed is ahead of the machine: by hours through a wrong zone, or from its very start."""
        now = self.occasion.now
        if time > now + LARGEST_OFFSET:
            return bool(self.stamps[0] > now + DRIFT)
        latest = self._arrived[-_FOLLOWERS:]
        needed = 1 if self.occasion.deadline is Deadline.INPUT_ENDED else _FOLLOWERS_AHEAD_OF_MACHINE
        ahead = np.count_nonzero(latest > now + DRIFT)
        return bool(ahead >= needed and 2 * ahead > len(latest))

    def _is_in_present(self) -> bool:
        """Whether the feed is no replay of history, in which a till that is right by the machine would be wrong."""
        return bool(np.median(self._arrived[-_FOLLOWERS:]) > self.occasion.now - 8 * WEEK)

    def _is_vouched_for(self, time: float, pause: float, is_outvoted: bool) -> bool:
        """Whether something other than the amount of trade shows that the time has come."""
        now, deadline, _, feed_end = self.occasion
        if is_outvoted:
            return False
        latest = self.stamps[-2 if pause > WEEK else -1 :]
        is_last_nights = deadline is not Deadline.NONE and now - RECENT <= latest[0] <= latest[-1] <= now
        has_lasted = pause <= WEEK and time - self.waiting[0] > _LONGEST_TRICKLE
        return bool(time < feed_end or is_last_nights or has_lasted)

    def _unusual_pauses(self, time: float) -> tuple[float, set[float]]:
        """The longest unusual pause before this time, or 0, and when it and the last such pause ended."""
        stamps = self.stamps[max(0, self._first_waiting - 1) : self.stamps.searchsorted(time, "right")]
        pauses = np.diff(stamps)
        unusual = np.flatnonzero(pauses > self._longest_usual_pause)
        if not len(unusual):
            step_start = min(time - reach_of(self.calendar), self._slide_start(time))
            return 0.0, {max(self.end, step_start, self.calendar.start_at(time))}
        return float(pauses.max()), {float(stamps[pauses.argmax() + 1]), float(stamps[unusual[-1] + 1])}

    @cached_property
    def _longest_usual_pause(self) -> float:
        longest = float(np.diff(self.stamps[: self._first_waiting]).max(initial=0))
        usual = max(reach_of(self.calendar), self.calendar.slide_length, 1.5 * longest)
        return min(usual, self.calendar.window.total_seconds())

    def _votes(self, time: float, since: float) -> Votes:
        """The votes on the baskets that are dated from `since` to `time`."""
        serials = self.log.rows["serial"][self._rows]
        follows = self._arrived >= since
        stays = ~follows & (self._arrived >= self.end - max(reach_of(self.calendar), self.calendar.slide_length))
        followers = int(np.count_nonzero(follows))
        if not stays.any():
            return Votes(followers, 0)
        first = max(serials[follows & (self._arrived <= time)].min(), serials[stays].min())
        stayers = int(np.count_nonzero(stays & (serials >= first)))
        is_stray = self.end == -math.inf and stayers < min(followers, _TELLING_COUNT)
        if not stayers or is_stray:  # A few old baskets at the end of a first file are no feed.
            return Votes(followers, stayers)
        return Votes(int(np.count_nonzero(follows & (serials >= first))), stayers)

    def _followers_needed(self, pause: float) -> int:
        if self.occasion.deadline is Deadline.NONE:
            return _FOLLOWERS_AFTER_A_WEEK if pause > WEEK else _FOLLOWERS
        return 2 if self.occasion.deadline is Deadline.TICK_DUE else 1

    def _slide_start(self, time: float) -> float:
        return max(self.end, min(time, self.calendar.end_after(time) - self.calendar.slide_length))

    def _tills_between(self, first: float, last: float) -> int:
        tills = self.log.rows["till"][self._rows[(first <= self._arrived) & (self._arrived <= last)]]
        return int(np.count_nonzero(np.bincount(tills)[1:]))

    def _count_and_usual(self, first: float, last: float, *, by_weekday: bool = False) -> tuple[int, float]:
        """The baskets between two times, and how many the same hours of the window's days have, or of last week's."""
        days_back = math.floor((last - self.end) / DAY) + 1 + np.arange(_DAYS_COMPARED)
        days_back = days_back[first - DAY * days_back >= self.start]
        counts = self._count_between(first - DAY * days_back, last - DAY * days_back)
        was_open = counts > 0
        usual = float(np.median(counts[was_open])) if was_open.any() else 0.0
        a_week_before = counts[(days_back == 7) & was_open & by_weekday]
        return int(self._count_between(first, last)), min([usual, *a_week_before.tolist()])

    def _count_between(self, first: float | Values, last: float | Values) -> Values:
        return np.asarray(self.stamps.searchsorted(last, "right") - self.stamps.searchsorted(first))
