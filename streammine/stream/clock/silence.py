"""Which segments have been silent for --forget-after.

The feed's time is the median time of each few baskets, so no one till moves it. Its last long jump does not count as
silence, since all stores may have been closed, or some wrong dates may have come in a row.

>>> silences = Silences(limit=100)
>>> _ = silences.hear(np.arange(0.0, 64.0), now=1e9)
>>> _ = silences.hear(np.arange(5000.0, 5032.0), now=1e9)
>>> silences.is_silent(heard_at=10)
False
>>> _ = silences.hear(np.arange(5032.0, 5096.0), now=1e9)
>>> silences.is_silent(heard_at=10)
True
"""

import numpy as np

from streammine.mining.arrays import Values
from streammine.stream.state.stored import SilenceState

BLOCK = 16
"""The feed's time is taken from so many baskets at a time."""


class Silences:
    """Keeps the feed's time, and when each segment was last heard by it."""

    def __init__(self, limit: float) -> None:
        self.state = SilenceState()
        self._limit = limit
        self._longest_step = limit / 4

    def hear(self, times: Values, now: float) -> list[float]:
        """Take the times of some baskets, and return the feed's time as each came, or what it later went back to."""
        state = self.state
        pending = np.minimum(np.concatenate([state.block, times]), now)
        whole = len(pending) // BLOCK * BLOCK
        after_blocks = [state.time]
        for median in np.median(pending[:whole].reshape(-1, BLOCK), axis=1).tolist():
            self._move_to(median)
            after_blocks.append(state.time)
        blocks = np.minimum(np.arange(len(state.block), len(pending)) // BLOCK + 1, len(after_blocks) - 1)
        state.block = pending[whole:].tolist()
        heard: list[float] = np.minimum.accumulate(after_blocks[::-1])[::-1].take(blocks).tolist()
        return heard

    def is_silent(self, heard_at: float) -> bool:
        """Whether the feed has gone on for the limit since this time."""
        state = self.state
        jumped = state.jump_to - state.jump_from if heard_at <= state.jump_from else 0.0
        return state.time - heard_at - jumped > self._limit

    def _move_to(self, median: float) -> None:
        state = self.state
        if median > state.time + self._longest_step:
            state.jump_from = median if state.time == -np.inf else state.time
            state.jump_to = median
        elif state.jump_from - self._longest_step <= median < state.jump_to - self._longest_step:
            # The feed carries on from before the jump.
            state.time = state.jump_from
            state.jump_to = state.jump_from
        state.time = max(state.time, median)
