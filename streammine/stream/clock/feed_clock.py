"""The feed's clock, which every basket passes on its way to a window."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

from streammine.model import Basket, Rejected
from streammine.stream.clock.events import ClockEvent, Forget, Outcome, Rewind, wrong_clock
from streammine.stream.clock.scale import DAY, DRIFT, RECENT_BASKETS, WEEK, TimeScale
from streammine.stream.clock.segment_clock import SegmentClock
from streammine.stream.clock.silence import Silences
from streammine.stream.clock.vote import Deadline, LeapVote, till_of
from streammine.stream.state.stored import FeedClockState, SegmentClockState, Stray

_EARLIEST, _LATEST = datetime(1800, 1, 1, tzinfo=UTC).timestamp(), datetime(9000, 1, 1, tzinfo=UTC).timestamp()
_PAUSES_REMEMBERED = 8

Screened = list[Basket] | Rejected | ClockEvent


class FeedClock:
    """Passes on the baskets whose times it believes, and holds a leap back until it has been voted on."""

    def __init__(self, scale: TimeScale, forget_after: timedelta | None) -> None:
        self.state = FeedClockState()
        self._scale = scale
        self._clocks: dict[str | None, SegmentClock] = {}
        self._unsaved: set[str | None] = set()
        self._silences = Silences(forget_after.total_seconds(), self._clocks, self._unsaved) if forget_after else None
        self._screened: list[Screened] = []

    @property
    def baskets_in_doubt(self) -> int:
        """How many baskets are neither in a window nor rejected yet."""
        states = [clock.state for clock in self._clocks.values()]
        return len(self.state.held) + sum(len(state.waiting) + len(state.set_aside) for state in states)

    def restore(self, state: FeedClockState, segments: Iterable[SegmentClockState]) -> None:
        self.state = state
        self._clocks |= {segment.segment: SegmentClock(segment, self._scale) for segment in segments}
        self._unsaved.update(self._clocks)

    def screen(self, baskets: Sequence[Basket], now: float, deadline: Deadline) -> list[Screened]:
        """The baskets that can be believed by now, in runs and in their order, with the rejects and events between."""
        state, queue = self.state, deque(self.state.held)
        for basket in baskets:
            if _EARLIEST < basket.moment < _LATEST:
                queue.append(basket)
            else:
                self._pass_on([basket.rejected("no_time", "it has no usable time, which these settings need")])
        while self._believe_near(queue, now) and self._settle_leap(queue, now, deadline):
            pass
        state.held = list(queue)
        self._trim_recent()
        if deadline is Deadline.INPUT_ENDED:
            self._pass_on(outcome for clock in self._clocks.values() for outcome in clock.finish())
        screened, self._screened = self._screened, []
        return screened

    def drop(self, segment: str | None) -> None:
        if self._clocks.pop(segment, None):
            self._unsaved.add(segment)

    def take_changed(self) -> dict[str | None, SegmentClockState | None]:
        """The segments' clocks that have changed since the last call. None stands for one that was dropped."""
        changed = {name: clock.state if (clock := self._clocks.get(name)) else None for name in self._unsaved}
        self._unsaved.clear()
        return changed

    def _believe_near(self, queue: deque[Basket], now: float) -> bool:
        """Take baskets for as long as they are within reach, and return whether one is left that is not."""
        recent, scale = self.state.recent, self._scale
        while queue and recent:
            basket = queue[0]
            if (time := basket.moment) > recent[-1] and time > (origin := self._origin(basket)):
                is_far = time > origin + scale.safe_lateness and origin < scale.nearest_before(time, scale.reach)
                if is_far or _enters_future(basket, origin, now):
                    break
            self._believe(queue.popleft(), time, now)
        return bool(queue)

    def _origin(self, basket: Basket) -> float:
        """Where a step to this basket starts: at its store's clock or at the basket before, whichever is later."""
        clock = self._clocks.get(basket.segment)
        return max(self.state.recent[-1], clock.state.time) if clock else self.state.recent[-1]

    def _settle_leap(self, queue: deque[Basket], now: float, deadline: Deadline) -> bool:
        """Believe or reject the first basket, and return False if it is too soon for either."""
        state, basket, time = self.state, queue[0], queue[0].moment
        self._trim_recent()
        reach = self._scale.usual_reach(state.recent, (each.moment for each in islice(queue, 1, None)))
        origin = self._origin(basket) if state.recent else -math.inf
        step, is_live = time - origin, basket.received is not None
        is_future = step < math.inf and _enters_future(basket, origin, now)
        nearest = self._scale.nearest_before(time, reach)
        is_on_time = is_live and step <= WEEK and abs(time - now) <= DRIFT and now >= nearest
        # A file may have been made to run on past today, but no live till sells tomorrow's goods.
        if is_future and (is_live or step > reach):
            strays: int | None = 1
        elif not is_future and (origin >= nearest or is_on_time):
            self._believe(queue.popleft(), time, now)
            return True
        else:
            strays = LeapVote(queue, state, self._clocks, self._scale, reach, now).count_strays(deadline)
        if strays:
            state.last_stray = Stray(time, state.believed)
            self._pass_on(wrong_clock(queue.popleft()) for _ in range(strays))
        elif strays == 0:
            if state.time is not None and time > state.time + reach:
                state.pauses = [*state.pauses, time - state.time][-_PAUSES_REMEMBERED:]
            self._believe(queue.popleft(), time, now, leaps_from=origin if reach < step < math.inf else None)
        return strays is not None

    def _believe(self, basket: Basket, time: float, now: float, *, leaps_from: float | None = None) -> None:
        """Give a basket to its segment's clock. `leaps_from` is set for a leap that stays in doubt."""
        state = self.state
        clock = self._clocks.get(basket.segment) or self._open_clock(basket.segment)
        own = clock.state
        self._unsaved.add(basket.segment)
        state.believed += 1
        state.recent.append(time)
        state.recent_tills.append(till_of(basket))
        if state.time is None or time > state.time:
            state.time = time
        # Nearly every basket takes the first branch, which does all that `take` would do with it.
        if clock.is_settled and leaps_from is None and time >= own.time - self._scale.safe_lateness:
            own.followers += 1
            own.time = max(own.time, time)
            self._pass_on((basket,))
        else:
            if leaps_from is not None and own.time > -math.inf:
                leaps_from = own.time
            outcomes = clock.take(basket, now, leaps_from)
            self._pass_on(outcomes)
            if any(type(outcome) is Rewind for outcome in outcomes):
                self._follow_rewind()
        for name in self._silences.hear(clock, state) if self._silences else ():
            self._pass_on([*self._clocks[name].finish(), Forget(name)])
            self.drop(name)

    def _trim_recent(self) -> None:
        del self.state.recent[:-RECENT_BASKETS], self.state.recent_tills[:-RECENT_BASKETS]

    def _open_clock(self, segment: str | None) -> SegmentClock:
        clock = self._clocks[segment] = SegmentClock(SegmentClockState(segment), self._scale)
        return clock

    def _follow_rewind(self) -> None:
        self.state.time, self.state.pauses = max(clock.state.time for clock in self._clocks.values()), []
        if self._silences:
            self._silences.rewind(self.state)

    def _pass_on(self, outcomes: Iterable[Outcome]) -> None:
        """Add the outcomes to what `screen` will return, where neighbouring baskets make one run."""
        screened = self._screened
        for outcome in outcomes:
            if not isinstance(outcome, Basket):
                screened.append(outcome)
            elif screened and isinstance(run := screened[-1], list):
                run.append(outcome)
            else:
                screened.append([outcome])


def _enters_future(basket: Basket, origin: float, now: float) -> bool:
    """Whether the step ends over a day past the machine's clock, or past the basket's own Kafka timestamp."""
    time, arrival = basket.moment, basket.received
    return origin <= now + DAY < time or (arrival is not None and origin <= arrival + DAY < time)
