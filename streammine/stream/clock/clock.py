"""The states of one segment's clock, which say when the baskets that wait are judged.

Judging costs the whole window, so it is done at a few *checkpoints* in the stream. Which those are does not depend on
how the stream is cut into batches.
"""

import math

import numpy as np

from streammine.mining.arrays import Flags, Values
from streammine.mining.jit import kernel
from streammine.stream.calendar import Calendar
from streammine.stream.clock.evidence import DRIFT, LARGEST_OFFSET, RECENT, Doubt, Evidence, Occasion, reach_of
from streammine.stream.state.stored import SegmentState
from streammine.stream.window import Window

ROOM = 100_000
"""Once so many baskets wait that were not believed, those that are dated furthest ahead are turned away."""
_LEAST_BETWEEN_JUDGEMENTS = 20


class Clock:
    """Says how far a time window may move. The caller moves it, by setting the state's `end`.

    The state's `front` is the end of the slide whose baskets are coming in. It is None while the clock is holding.
    """

    def __init__(self, state: SegmentState, window: Window, calendar: Calendar) -> None:
        self.doubt: Doubt | None = None
        """Why baskets were left waiting when all were last judged."""
        self._state = state
        self._window = window
        self._calendar = calendar
        self._reach = reach_of(calendar)
        self._no_room_from = math.inf

    @property
    def late_before(self) -> float:
        """The start of the window that the slide at the front will have."""
        state = self._state
        if state.end is None:
            return -math.inf
        return max(self._window.bounds.start, self._calendar.start_before(state.front or state.end))

    def next_checkpoint(self, times: Values, done: int, now: float) -> int:
        """The row from `done` on before which the clock must judge, or else the number of rows."""
        state = self._state
        if state.front is None and state.end is None and not state.seen:
            state.front = self._calendar.end_after(times[done])
        settled = self._end if state.front is None or state.end is None else state.front
        front = math.inf if state.front is None else state.front
        near = min(front + self._reach, now + DRIFT)
        row, state.until_judged = _find_checkpoint(times, done, settled, front, near, state.until_judged)
        return row

    def close_slide(self, time: float, occasion: Occasion) -> float | None:
        """Judge the slide at the front, which a basket of this time follows. Returns the time to move on to."""
        state = self._state
        evidence = self._evidence(occasion)
        assert state.front is not None
        in_slide = evidence.waiting[: evidence.waiting.searchsorted(state.front)]
        state.front = self._calendar.end_after(time)
        if not len(in_slide):
            return None
        last = float(in_slide[-1])
        if evidence.doubt_about(last) if state.end is None else evidence.is_trickle(last):
            state.front = None
            return None
        return last

    def judge(self, occasion: Occasion) -> float | None:
        """Judge all that waits, and return the time to move on to, if there is one."""
        state = self._state
        evidence = self._evidence(occasion)
        waiting = evidence.waiting
        state.until_judged = max(_LEAST_BETWEEN_JUDGEMENTS, len(waiting) // 8)
        verdict = evidence.latest_believed()
        if isinstance(verdict, float):
            state.front = self._calendar.end_after(verdict)
            return verdict
        self.doubt = verdict
        self._no_room_from = float(waiting[ROOM // 2]) if len(waiting) >= ROOM else math.inf
        return None

    def has_no_room_for(self, times: Values, now: float) -> Flags | None:
        """Which baskets of these times cannot wait, if the room is full. One of the last days always can."""
        if self._no_room_from == math.inf:
            return None
        is_recent = (now - RECENT <= times) & (times <= now + DRIFT)
        return np.asarray((times >= self._no_room_from) & ~is_recent)

    def must_go_back(self, times: Values, now: float) -> bool:
        """Whether the window is past today, and most of these baskets are not."""
        if self._end - self._calendar.slide_length <= now + LARGEST_OFFSET:
            return False
        return bool(2 * np.count_nonzero(times <= now + DRIFT) > len(times))

    @property
    def _end(self) -> float:
        return -math.inf if self._state.end is None else self._state.end

    def _evidence(self, occasion: Occasion) -> Evidence:
        start = -math.inf if self._state.end is None else self._window.bounds.start
        return Evidence(self._window.log.snapshot(), self._calendar, start, self._end, occasion)


@kernel
def _find_checkpoint(
    times: Values, done: int, settled: float, front: float, near: float, until_judged: int
) -> tuple[int, int]:
    """Find the first basket that opens a slide near the front, or that follows enough which are far past `settled`."""
    for row in range(done, len(times)):
        if until_judged <= 0 or front <= times[row] < near:
            return row, until_judged
        until_judged -= times[row] >= settled
    return len(times), until_judged
