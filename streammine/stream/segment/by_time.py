"""A segment whose window is a length of time."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from streammine.mining.arrays import Values
from streammine.model import SAME_VISIT, Basket, Rejected
from streammine.stream.calendar import Calendar
from streammine.stream.clock import ClockEvent, Doubt, Rewind, Strays
from streammine.stream.context import MinerContext
from streammine.stream.segment.base import MAX_SPARE_VISITS, Segment, TickDue, with_cancellations
from streammine.stream.state.stored import SegmentState, StoredBasket, Visit
from streammine.stream.ticker import Extent
from streammine.stream.visits import time_of_visit


class TimeSegment(Segment):
    """A basket's stamp is its time."""

    def __init__(self, state: SegmentState, context: MinerContext, calendar: Calendar) -> None:
        super().__init__(state, context, calendar.window.total_seconds())
        self._calendar = calendar

    def add(self, baskets: Sequence[Basket], *, defer_ticks: bool) -> Iterator[TickDue | Rejected]:
        times, state, done = _times_of(baskets), self.state, 0
        latest = np.maximum.accumulate(np.where([basket.cancelled for basket in baskets], -np.inf, times))
        while done < len(baskets):
            # Move the window on to the next basket if it lies past the end, and add all up to the one after that does.
            if (time := float(latest[done])) >= self._end and time > -math.inf:
                if state.end is None:
                    state.first_time = time
                elif not defer_ticks:
                    yield TickDue(done)
                state.end = self._calendar.end_after(time)
                self.move()
            stop = max(done + 1, int(np.searchsorted(latest, self._end)))
            yield from self._add_unless_late(baskets[done:stop], times[done:stop])
            done = stop

    def fill(self) -> float:
        first, end = self.state.first_time, self.state.end
        if first is None or end is None:
            return 0.0
        return min(1.0, max(end - first, self._calendar.slide_length) / (end - self.window.bounds.start))

    def extent(self) -> Extent:
        if self.state.end is None:
            return Extent(full_size=0, fill=0.0, stamps=(0, 0), calendar=self._calendar)
        start, end = map(self._calendar.format, (self.window.bounds.start, self.state.end))
        stamps = self.window.bounds.start, self.state.end
        return Extent(math.ceil(self.window.baskets / self.fill()), self.fill(), stamps, self._calendar, start, end)

    def move(self) -> None:
        state = self.state
        if state.end is not None:
            # Around a clock change the start of a window of days could step back, to baskets that are gone.
            start = max(self._calendar.start_before(state.end), self.window.bounds.start, state.kept_from)
            reserve_start = self._first_kept(start)
            if state.doubted_since is not None:
                reserve_start = min(reserve_start, self._first_kept(self._calendar.start_at(state.doubted_since)))
            self._move(reserve_start, self._first_kept(start), start, state.end)

    def has_passed(self, visit: Visit, newest: Visit) -> bool:
        time, bounds = time_of_visit(visit), self.window.bounds
        if time >= bounds.end:  # a stray, which must not keep the visits after it for ever
            return newest.serial - visit.serial > MAX_SPARE_VISITS
        longest_visit = min(self._context.basket_options.same_visit, bounds.end - bounds.start + SAME_VISIT)
        return math.isnan(time) or time < bounds.kept_from - longest_visit

    def apply_clock_event(self, event: ClockEvent) -> None:
        match event:
            case Doubt(since=since):
                self.state.doubted_since = since
                self.move()
            case Rewind(time=time) if self.state.end is not None:
                self._rewind(self.state.end, time)
            case Strays(first=first, last=last):
                self.state.seen -= self._drop(max(first, self.window.bounds.end), last)

    @property
    def _end(self) -> float:
        return -math.inf if self.state.end is None else self.state.end

    def _add_unless_late(self, baskets: Sequence[Basket], times: Values) -> Iterator[Rejected]:
        if len(baskets := with_cancellations(baskets)) > len(times):
            times = _times_of(baskets)
        if (late := times < self.window.bounds.start).any():
            late &= [not self._corrects_kept(basket) for basket in baskets]
            yield from (self._late(basket) for basket in compress(baskets, late) if not basket.cancelled)
            baskets, times = list(compress(baskets, ~late)), times[~late]
        if baskets:
            self._apply(baskets, times)

    def _rewind(self, end: float, time: float) -> None:
        """Take the window back from this end to the slide that holds this time."""
        state, start = self.state, self._calendar.start_at(time)
        if self._first_kept(start) < state.kept_from:
            # The log may still hold some of the baskets that are gone, and they must not return with a restore.
            self._drop(-math.inf, math.nextafter(state.kept_from, -math.inf))
            state.kept_from = self._first_kept(start)
        state.end, state.first_time = self._calendar.end_after(time), min(state.first_time or time, time)
        self._move(state.kept_from, self._first_kept(start), start, state.end)
        self.needs_tick = True
        before, after = map(self._calendar.format, (end, state.end))
        self._ticker.notes.add(
            f"the feed carries on behind the clock, so the window's end goes back from {before} to {after}"
        )

    def _drop(self, first: float, last: float) -> int:
        """Take out the baskets with times from `first` to `last`, and return how many there were."""
        if journal := self._context.journal:
            journal.baskets.append(self.state.segment, [StoredBasket(last, [], None, None, drops_from=first)])
        return self.window.drop(first, last)

    def _first_kept(self, start: float) -> float:
        """The start of what a window with this start needs, which with --trend is the window before."""
        return self._calendar.start_before(start) if self._context.settings.trend else start

    def _corrects_kept(self, basket: Basket) -> bool:
        return basket.is_correction and basket.moment >= self.state.kept_from

    def _late(self, basket: Basket) -> Rejected:
        time, start = map(self._calendar.format, (basket.moment, self.window.bounds.start))
        return basket.rejected("late", f"its time, {time}, is before the window, which starts at {start}")


def _times_of(baskets: Sequence[Basket]) -> Values:
    return np.array([basket.moment for basket in baskets], float)
