"""A segment whose window is a length of time.

A batch goes into the log in pieces, which end at the clock's checkpoints. At each the clock may name a time, and the
window then moves there slide by slide. A slide's tick is made once a later slide has begun, so that it is whole:

    baskets    Mon Mon Mon | Tue Tue Tue | Wed
    clock                  believes Mon  believes Tue
    ticks                  Mon           Tue
"""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from streammine.model import SAME_VISIT
from streammine.stream.calendar import Calendar
from streammine.stream.clock import Clock, Occasion
from streammine.stream.clock.clock import ROOM
from streammine.stream.context import MinerContext
from streammine.stream.segment.base import Segment, Share, Step, TickDue, TurnedAway
from streammine.stream.state.stored import SegmentState
from streammine.stream.ticker import Extent
from streammine.stream.window import Bounds

_NO_WINDOW = Bounds(-math.inf, -math.inf, -math.inf)


class TimeSegment(Segment):
    """A basket's stamp is its time. The `Clock` says how far the window moves, and each slide on the way has a tick."""

    def __init__(self, state: SegmentState, context: MinerContext, calendar: Calendar) -> None:
        super().__init__(state, context, by_count=False)
        self._calendar = calendar
        self._clock = Clock(state, self.window, calendar)
        self.window.bounds = _NO_WINDOW

    @property
    def waiting(self) -> int:
        return self.window.waiting

    @property
    def why_waiting(self) -> str | None:
        return self._clock.objection and self._clock.objection.value

    def add(self, share: Share, occasion: Occasion) -> Iterator[Step]:
        clock = self._clock
        if clock.must_go_back(share.moments, occasion.now):
            self._start_again()
        share = replace(share, incoming=self._prepare(share.incoming))
        done = 0
        while done < len(share.rows):
            stop = clock.next_checkpoint(share.moments, done, occasion.now)
            if stop > done:
                yield from self._apply(share, done, stop, occasion.now)
            done = stop
            if stop == len(share.rows):
                break
            row = int(share.rows[stop])
            time = float(share.moments[stop])
            if self.state.until_judged > 0:
                yield from self._move_to(clock.close_slide(time, self._with_feed_end(occasion)), row)
                yield from self._tick_for_slide(row)
            else:
                yield from self._follow_clock(occasion, row)

    def catch_up(self, occasion: Occasion) -> Iterator[Step]:
        if self.why_waiting or self.waiting:
            yield from self._follow_clock(occasion, 0)
            if self.why_waiting:
                note = f"baskets that are dated past the window's end wait, since {self.why_waiting}"
                self._ticker.notes.add(note, is_warning=True)

    def fill(self) -> float:
        first = self.state.first_time
        end = self.state.end
        if first is None or end is None:
            return 0.0
        return min(1.0, max(end - first, self._calendar.slide_length) / (end - self.window.bounds.start))

    def extent(self) -> Extent:
        seen = self.state.seen - self.waiting
        if self.state.end is None:
            return Extent(full_size=0, fill=0.0, stamps=(0, 0), calendar=self._calendar, seen=seen)
        stamps = self.window.bounds.start, self.state.end
        start, end = map(self._calendar.format, stamps)
        fill = self.fill()
        return Extent(math.ceil(self.window.baskets / fill), fill, stamps, self._calendar, seen, start, end)

    def label(self, stamp: float) -> str:
        return self._calendar.format(stamp)

    def move(self) -> None:
        state = self.state
        if state.end is None:
            return
        # Around a clock change the start of a window of days could step back, to baskets that are gone.
        start = max(self._calendar.start_before(state.end), self.window.bounds.start)
        previous_start = self._calendar.start_before(start) if self._context.settings.trend else start
        # A late line must still find its order, or it would make a basket of its own.
        longest_order = min(self.log.rules.span, state.end - start + SAME_VISIT) if self.log.has_line_items else 0
        self._move(previous_start - longest_order, previous_start, start, state.end)
        self._context.feed_end = max(self._context.feed_end, state.end)

    def _apply(self, share: Share, start: int, stop: int, now: float) -> Iterator[TurnedAway]:
        incoming = share.incoming.between(start, stop)
        rows = share.rows[start:stop]
        times = share.moments[start:stop]
        has_no_room = self._clock.has_no_room_for(times, now)
        if has_no_room is not None and has_no_room.any():
            detail = f"it is dated far ahead, and {ROOM:,} such baskets wait already"
            yield TurnedAway(rows[has_no_room], "wrong_clock", detail)
            incoming = incoming.take(np.flatnonzero(~has_no_room))
            rows = rows[~has_no_room]
        late_before = self._clock.late_before
        outcomes = self.log.apply(incoming, late_before)["outcome"]
        tally = self._count(outcomes)
        if self.state.end is not None and tally.has_changes and not self.needs_tick:
            self.needs_tick = bool(tally.amended or times[times.argmin()] < self.state.end)
        if tally.has_rejects:
            start_text = self._calendar.format(late_before) if tally.late else ""
            yield from self._turned_away(outcomes, rows, f"it is before the window, which starts at {start_text}")

    def _follow_clock(self, occasion: Occasion, row: int) -> Iterator[TickDue]:
        while True:
            time = self._clock.judge(self._with_feed_end(occasion))
            if time is None:
                return
            yield from self._move_to(time, row)

    def _with_feed_end(self, occasion: Occasion) -> Occasion:
        return replace(occasion, feed_end=self._context.feed_end)

    def _move_to(self, time: float | None, row: int) -> Iterator[TickDue]:
        """Move the window through each slide that has baskets, up to the one that holds this time."""
        if time is None:
            return
        state = self.state
        while self.window.bounds.end <= time and (first := self._time_in_next_slide(time)) <= time:
            yield from self._tick_for_slide(row)
            if state.end is None:
                state.first_time = first
            state.end = self._calendar.end_after(first)
            former_start = self.window.bounds.start
            self.move()
            self._clock.note_expiry(former_start)
            self.needs_tick = True

    def _time_in_next_slide(self, sold_at: float) -> float:
        """The time of a basket in the first slide past the window that has any, given that of one which waits."""
        end = self.state.end
        if end is not None and sold_at < self._calendar.end_after(end):
            return sold_at
        return self.log.snapshot().first_sale_from(self.window.bounds.end)

    def _tick_for_slide(self, row: int) -> Iterator[TickDue]:
        """Ask for the tick that ends the window's last slide, unless that has been made."""
        state = self.state
        if state.end != state.closed_end and state.end is not None:
            state.closed_end = state.end
            yield TickDue(row)

    def _start_again(self) -> None:
        """Give up a window that is past today. Its baskets wait, as if they had just come."""
        state = self.state
        assert state.end is not None
        self._ticker.notes.add(f"the window had passed today, to {self.label(state.end)}, and has come back")
        self.log.forget_expired()
        state.end = None
        state.front = None
        state.closed_end = None
        self.log.kept_from = -math.inf
        state.kept_from = -math.inf
        self._context.feed_end = -math.inf
        self.window.bounds = _NO_WINDOW
        self.needs_tick = False
        self.has_gone_back = True
