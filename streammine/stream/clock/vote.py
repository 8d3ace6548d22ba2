"""Whether the feed follows a leap, as told by the baskets that come after it.

Each of those *voters* follows the leap, stays at the old time, or is a late upload from before that. A leap is believed
unless too many stay. When a tick is due or the input ends before all have come, it must have enough followers instead.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from statistics import median_low

from streammine.model import ID_SEPARATOR, Basket
from streammine.stream.clock.scale import BEYOND_DOUBT, DAY, DRIFT, SHORTEST_RUN, VOTERS, WEEK, TimeScale
from streammine.stream.clock.segment_clock import SegmentClock
from streammine.stream.state.stored import FeedClockState

_STAYERS_TO_REJECT = 3
_LONGEST_LONE_LEAP = 366 * DAY
_DISORDER = 1 / 20
"""Baskets come a little out of order, so one that lies this share of the leap before the old time still stays at it."""


class Deadline(Enum):
    """What, if anything, cuts short a leap's wait for its voters."""

    NONE = auto()
    TICK_DUE = auto()
    RUN_ENDED = auto()
    """The input has ended, but the state is kept, so the next run may bring voters."""
    INPUT_ENDED = auto()


def till_of(basket: Basket) -> tuple[str | None, str | None]:
    """The segment and the till, which for line items is the first part of the id."""
    if basket.series is None:
        return basket.segment, basket.till
    return basket.segment, (basket.id or "").rpartition(ID_SEPARATOR)[0] or None


@dataclass
class LeapVote:
    """The vote on the leap that stands first among the `held` baskets."""

    held: Sequence[Basket]
    feed: FeedClockState
    clocks: Mapping[str | None, SegmentClock]
    scale: TimeScale
    reach: float
    now: float

    def count_strays(self, deadline: Deadline) -> int | None:
        """How many baskets to reject, from the leap on. It is 0 if the leap is believed, and None if it must wait."""
        has_ended, is_complete = deadline is Deadline.INPUT_ENDED, len(self.held) > VOTERS
        if deadline is Deadline.NONE and not is_complete:
            return None
        if self._feed_stays():
            return 1
        if self._is_one_unknown_till():
            return len(self.held) if has_ended else None
        if is_complete or self._has_enough_followers(deadline):
            return 0
        return 1 if has_ended or (self._stayers and self._continues_strays) else None

    @cached_property
    def _time(self) -> float:
        return self.held[0].moment

    @cached_property
    def _length(self) -> float:
        """How far the leap would take the feed's clock."""
        return 0.0 if self.feed.time is None else self._time - self.feed.time

    @cached_property
    def _followed_from(self) -> float:
        """The earliest time that follows the leap. A wrong till gets no slack, or a weekend would let it in."""
        return self.scale.nearest_before(self._time, min(DRIFT, self.reach) if self._continues_strays else self.reach)

    @cached_property
    def _voters(self) -> list[Basket]:
        """The baskets after the leap.

        Stores upload late and in turns, so for a leap of up to a week, or a store's first, only its own count.
        """
        segment = self.held[0].segment
        later = [each for each in islice(self.held, 1, 1 + VOTERS) if not each.is_correction]
        own = [each for each in later if each.segment == segment]
        return own if self._length <= WEEK or (own and segment not in self.clocks) else later

    @cached_property
    def _stayers(self) -> list[int]:
        """The ranks of the voters that carry on from the old time: the feed's, or their store's if that is earlier."""
        behind = [(rank, each) for rank, each in enumerate(self._voters, 1) if each.moment < self._followed_from]
        if not behind:
            return []
        feed_time = median_low(self.feed.recent[-3:] or [each.moment for _, each in behind[:5]])

        def stays(voter: Basket) -> bool:
            clock = self.clocks.get(voter.segment)
            old_time = min(feed_time, clock.state.time) if clock else feed_time
            return voter.moment >= old_time - _DISORDER * (self._time - old_time)

        return [rank for rank, each in behind if stays(each)]

    @property
    def _is_present(self) -> bool:
        """Whether the leap agrees with the machine's clock."""
        return self.now - DAY < self._time <= self.now + self.reach

    @property
    def _is_expected(self) -> bool:
        """Whether the leap lands in the present, or is not much longer than this feed's pauses."""
        return self._is_present or self._length <= max(self.reach, 1.5 * max(self.feed.pauses, default=0))

    @property
    def _continues_strays(self) -> bool:
        """Whether the leap is unexpected, and lands far nearer to a basket that was just rejected than to the clock."""
        stray = self.feed.last_stray
        return (
            stray is not None
            and not self._is_expected
            and self.feed.believed - stray.after < VOTERS
            and abs(self._time - stray.time) < self._length / 2
        )

    def _feed_stays(self) -> bool:
        """Whether half the voters stay. Those after the last one that does may only have caught up with the leap."""
        return len(self._stayers) >= _STAYERS_TO_REJECT and 2 * len(self._stayers) >= self._stayers[-1]

    def _is_one_unknown_till(self) -> bool:
        """Whether several tills fall silent for over a week, and then only another sells into a window that is open.

        That is how a till with a wrong clock looks in an export that is sorted by time.
        """
        till, known = till_of(self.held[0]), set(self.feed.recent_tills)
        if self._length <= WEEK or self._is_expected or len(known) < 2 or till in known:
            return False
        return (
            self.held[0].segment in self.clocks
            and len(self.held) <= BEYOND_DOUBT
            and all(till_of(each) == till and each.moment >= self._followed_from for each in self.held)
        )

    def _has_enough_followers(self, deadline: Deadline) -> bool:
        """Whether to believe the leap though not all its voters have come."""
        if self._stayers and 2 * len(self._stayers) >= len(self._voters):
            return False
        # A voter that leaps as far again bears nothing out.
        farthest = self._time + max(self.reach, self._length / 2) if self.feed.recent else math.inf
        followers = sum(self._followed_from <= each.moment <= farthest for each in self._voters)
        return followers >= self._followers_needed(deadline)

    def _followers_needed(self, deadline: Deadline) -> int:
        """A likely leap needs no follower, most need one, and one into the future or among strays needs a run."""
        feed = self.feed
        if not feed.recent:  # This is the feed's first basket.
            if self._is_present or deadline is not Deadline.TICK_DUE:
                return 0
            return SHORTEST_RUN if self._time > self.now + DAY else 1
        # A run will do, since a whole feed may be hours ahead of the machine through a wrong time zone.
        if median_low(feed.recent) <= self.now < self._followed_from or self._continues_strays:
            return SHORTEST_RUN
        is_likely = self._is_expected or feed.believed < VOTERS
        return 0 if is_likely and self._length <= _LONGEST_LONE_LEAP else 1
