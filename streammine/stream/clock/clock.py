"""The states of one segment's clock, which say when the baskets that wait are judged.

Judging costs the whole window, so it is done at a few *checkpoints* in the stream. Which those are does not depend on
how the stream is cut into batches.
"""

import math
from enum import Enum, auto

import numpy as np

from streammine.mining.arrays import Flags, Values
from streammine.mining.jit import kernel
from streammine.stream.calendar import Calendar
from streammine.stream.clock.absences import note_expired
from streammine.stream.clock.evidence import DRIFT, LARGEST_OFFSET, RECENT, Evidence, Objection, Occasion, longest_step
from streammine.stream.clock.quorum import measure_slide
from streammine.stream.clock.timeline import SIGNIFICANT, Timeline
from streammine.stream.state.stored import SegmentState
from streammine.stream.window import Window

ROOM = 100_000
"""Once so many baskets wait that were not believed, those that are dated furthest ahead are turned away."""


class Phase(Enum):
    """The states in this package's table."""

    STARTING = auto()
    FOLLOWING = auto()
    HOLDING = auto()


class Clock:
    """Says how far a time window may move. The caller moves it, by setting the state's `end`, which is the watermark.

    The state's `front` is the end of the slide whose baskets are coming in. It is None while the clock is holding.
    """

    def __init__(self, state: SegmentState, window: Window, calendar: Calendar) -> None:
        self.objection: Objection | None = None
        """Why baskets were left waiting when all were last judged."""
        self._state = state
        self._window = window
        self._calendar = calendar
        self._longest_step = longest_step(calendar)
        self._no_room_from = math.inf

    @property
    def phase(self) -> Phase:
        if self._state.end is None:
            return Phase.STARTING
        return Phase.HOLDING if self._state.front is None else Phase.FOLLOWING

    @property
    def late_before(self) -> float:
        """The start of the window that the slide at the front will have."""
        if self.phase is Phase.STARTING:
            return -math.inf
        return max(self._window.bounds.start, self._calendar.start_before(self._state.front or self._watermark))

    def next_checkpoint(self, times: Values, done: int, now: float) -> int:
        """The row from `done` on before which the clock must judge, or else the number of rows."""
        state = self._state
        phase = self.phase
        if phase is Phase.STARTING and state.front is None and not state.seen:
            state.front = self._calendar.end_after(times[done])
        front = math.inf if state.front is None else state.front
        expected_before = front if phase is Phase.FOLLOWING else self._watermark
        near = min(front + self._longest_step, now + DRIFT)
        row, state.until_judged = _find_checkpoint(times, done, expected_before, front, near, state.until_judged)
        return row

    def close_slide(self, time: float, occasion: Occasion) -> float | None:
        """Judge the slide at the front, which a basket of this time follows. Returns the time to move on to."""
        state = self._state
        assert state.front is not None
        rows = self._window.log.rows
        slide = self._calendar.slide_length
        last, is_ordinary = measure_slide(rows, self._start, self._watermark, float(state.front), slide)
        state.front = self._calendar.end_after(time)
        if last == -math.inf:
            return None
        is_plain = self.phase is Phase.FOLLOWING and (is_ordinary or last < occasion.feed_end)
        if not is_plain and Evidence(self._timeline(), state, occasion).objection_to(last):
            state.front = None
            return None
        return last

    def judge(self, occasion: Occasion) -> float | None:
        """Judge all that waits, and return the time to move on to, if there is one."""
        state = self._state
        timeline = self._timeline()
        waiting = timeline.waiting
        state.until_judged = max(SIGNIFICANT, len(waiting) // 8)
        verdict = Evidence(timeline, state, occasion).latest_believed()
        if isinstance(verdict, float):
            state.front = self._calendar.end_after(verdict)
            return verdict
        self.objection = verdict
        self._no_room_from = float(waiting[ROOM // 2]) if len(waiting) >= ROOM else math.inf
        return None

    def note_expiry(self, former_start: float) -> None:
        """Remember the tills of the baskets that have just left the window, which had this start."""
        note_expired(self._state, self._window.log.snapshot().tills_between(former_start, self._start))

    def has_no_room_for(self, times: Values, now: float) -> Flags | None:
        """Which baskets of these times cannot wait, if the room is full. One of the last days always can."""
        if self._no_room_from == math.inf:
            return None
        is_recent = (now - RECENT <= times) & (times <= now + DRIFT)
        return np.asarray((times >= self._no_room_from) & ~is_recent)

    def must_go_back(self, times: Values, now: float) -> bool:
        """Whether the window is past today, and most of these baskets are not."""
        if self._watermark - self._calendar.slide_length <= now + LARGEST_OFFSET:
            return False
        return bool(2 * np.count_nonzero(times <= now + DRIFT) > len(times))

    @property
    def _start(self) -> float:
        return float(self._window.bounds.start)

    @property
    def _watermark(self) -> float:
        return -math.inf if self._state.end is None else float(self._state.end)

    def _timeline(self) -> Timeline:
        return Timeline(self._window.log.snapshot(), self._calendar, self._start, self._watermark)


@kernel
def _find_checkpoint(
    times: Values, done: int, expected_before: float, front: float, near: float, until_judged: int
) -> tuple[int, int]:
    """Find the first basket that opens a slide near the front, or that follows enough which are later than expected."""
    for row in range(done, len(times)):
        if until_judged <= 0 or front <= times[row] < near:
            return row, until_judged
        until_judged -= times[row] >= expected_before
    return len(times), until_judged
