"""One segment's clock, and how it comes back after it was carried off.

A basket is *behind* if it lies in the time that a doubted leap skipped, or before the window. Each one adds to a
balance, and each basket at the clock's time takes from it. When the balance is high enough the clock goes back.
Nothing is lost if that proves wrong: the window sets aside what is now ahead of it, until the clock gets there again.
"""

from collections.abc import Iterator

from streammine.model import Basket
from streammine.stream.clock.events import Doubt, Outcome, Rewind, Strays, wrong_clock
from streammine.stream.clock.scale import BEYOND_DOUBT, DAY, SHORTEST_RUN, VOTERS, WEEK, TimeScale
from streammine.stream.state.stored import Leap, SegmentClockState

_LEAPS_IN_DOUBT = 8
_SET_ASIDE_FOR = 1_000
"""The followers of a leap that was undone are strays once so many more baskets have come."""


class SegmentClock:
    """The latest time believed of one segment, and the leaps that are still in doubt."""

    def __init__(self, state: SegmentClockState, scale: TimeScale) -> None:
        self.state = state
        self.is_settled = not (state.leaps or state.behind or state.set_aside)
        """While it is, a basket near the clock's time need only be counted and may move the time on."""
        self._scale = scale

    @property
    def doubted_seconds(self) -> float:
        """How much of the clock's time it owes to leaps that are in doubt."""
        return sum(leap.landing - leap.origin for leap in self.state.leaps)

    def take(self, basket: Basket, now: float, leaps_from: float | None) -> list[Outcome]:
        """What follows from a believed basket, in order. `leaps_from` is given if it is a leap to be doubted."""
        state, time = self.state, basket.moment
        is_near = time >= state.time - self._scale.reach
        is_late = time < state.time and time < self._scale.window_start(state.time)
        if basket.is_correction and time <= state.time:
            outcomes: list[Outcome] = [basket]
        elif (needed := self._run_needed(time, now, is_late=is_late)) is not None:
            outcomes = list(self._fall_behind(basket, needed, is_late=is_late))
        elif is_late and self._precedes_doubted_leap(time):
            outcomes = list(self._wait(basket))
        else:
            outcomes = list(self._follow(basket, leaps_from)) if is_near else [basket]
        self.is_settled = not (state.leaps or state.behind or state.set_aside)
        return outcomes

    def finish(self) -> list[Outcome]:
        """Give up whatever waits, as late or as a stray, since no more baskets will come."""
        return [*self._end_run(), *self._reject_set_aside()]

    def _run_needed(self, time: float, now: float, *, is_late: bool) -> int | None:
        """The balance at which a basket of this time takes the clock back, or None if it is not behind."""
        state, reach = self.state, self._scale.reach
        if time <= now + DAY < state.time and time < state.time - reach:
            return SHORTEST_RUN
        for at, leap in enumerate(state.leaps):
            if leap.origin <= time < leap.landing - reach:
                followers = sum(len(later.followers) for later in state.leaps[at:])
                # A short leap may be a weekend, and these a delayed upload that counts where the clock is.
                may_be_upload = not is_late and leap.landing - leap.origin <= WEEK
                return max(SHORTEST_RUN, followers + 1 if may_be_upload else followers // 10)
        agrees_with_machine = now - 2 * DAY < state.time <= now + DAY
        if is_late and not agrees_with_machine and not self._precedes_doubted_leap(time):
            return max(VOTERS, min(state.followers, BEYOND_DOUBT) + 1)
        return None

    def _precedes_doubted_leap(self, time: float) -> bool:
        """Whether it lies in the window that a doubted leap left. Such a basket says nothing against the leap."""
        leaps = self.state.leaps
        return bool(leaps) and self._scale.window_start(leaps[0].origin) <= time < leaps[-1].origin

    def _fall_behind(self, basket: Basket, needed: int, *, is_late: bool) -> Iterator[Outcome]:
        """Add a basket to the balance, and go back if that has reached what is `needed`."""
        state = self.state
        state.behind += 1
        # A file that lists its newest baskets first falls ever further behind, and its clock is right.
        carries_on = not state.turned_away or basket.moment >= state.turned_away[len(state.turned_away) // 4].moment
        goes_back = state.behind >= needed and carries_on
        if is_late and (goes_back or needed < VOTERS):
            yield from self._wait(basket)
        else:
            # A long run is not waited for. The window reports these as late, and gets them again if the run wins.
            state.turned_away += [basket] * is_late
            del state.turned_away[:-BEYOND_DOUBT]
            yield basket
        if goes_back:
            yield from self._rewind(basket.moment)

    def _wait(self, late: Basket) -> Iterator[Basket]:
        """Keep a late basket in case the clock goes back, and give up the oldest if too many wait."""
        self.state.waiting.append(late)
        if len(self.state.waiting) > BEYOND_DOUBT:
            yield self.state.waiting.pop(0)

    def _rewind(self, time: float) -> Iterator[Outcome]:
        """Go back to this time: set aside the followers of later leaps, and return the late baskets that count."""
        state, start = self.state, self._scale.window_start(time)
        while state.leaps and time < state.leaps[-1].landing - self._scale.reach:
            undone = state.leaps.pop()
            state.set_aside += undone.followers if self._scale.calendar else []
        returned = [basket for basket in state.turned_away if basket.moment >= start] + state.waiting
        state.time = max([time, *_moments(returned)])
        state.followers, state.behind, state.turned_away, state.waiting = state.behind, 0, [], []
        state.set_aside_until = state.followers + _SET_ASIDE_FOR
        yield Rewind(state.segment, time)
        yield self._doubt()
        yield from returned

    def _follow(self, basket: Basket, leaps_from: float | None) -> Iterator[Outcome]:
        """Take a basket at the clock's time, which moves the clock on and speaks for the leaps in doubt."""
        state, reach = self.state, self._scale.reach
        state.time, state.followers = max(state.time, basket.moment), state.followers + 1
        state.behind = max(0, state.behind - 1)
        if not state.behind:
            yield from self._end_run()
        if leaps_from is not None:
            state.leaps.append(Leap(leaps_from, state.time, []))
            yield self._doubt()
        if state.set_aside and state.time >= min(_moments(state.set_aside)) - reach:
            if leaps_from is not None:
                state.leaps[-1].followers += state.set_aside
            state.set_aside = []
        if state.leaps:
            state.leaps[-1].followers.append(basket)
        while state.leaps and self._first_leap_stands():
            del state.leaps[0]
            yield self._doubt()
        yield basket
        if state.followers >= state.set_aside_until:
            yield from self._reject_set_aside()

    def _first_leap_stands(self) -> bool:
        """Whether the oldest leap is beyond doubt."""
        leaps = self.state.leaps
        return (
            len(leaps) > _LEAPS_IN_DOUBT
            or sum(len(leap.followers) for leap in leaps) >= BEYOND_DOUBT
            or self.state.time - leaps[0].origin - self.doubted_seconds >= self._scale.window
        )

    def _doubt(self) -> Doubt:
        return Doubt(self.state.segment, self.state.leaps[0].origin if self.state.leaps else None)

    def _end_run(self) -> list[Basket]:
        """Clear the balance, and return the late baskets that waited, for the window to reject."""
        state, waiting = self.state, self.state.waiting
        state.behind, state.waiting, state.turned_away = 0, [], []
        return waiting

    def _reject_set_aside(self) -> Iterator[Outcome]:
        strays, self.state.set_aside = self.state.set_aside, []
        if strays:
            yield Strays(self.state.segment, min(_moments(strays)), max(_moments(strays)))
            yield from map(wrong_clock, strays)


def _moments(baskets: list[Basket]) -> list[float]:
    return [basket.moment for basket in baskets]
