"""Which times to believe. No basket, and no one till, moves the clock by itself.

1. A basket within *reach* of its store's clock, or of the basket before it, is believed (`scale`). One that is further
   ahead is a *leap*.
2. A leap from the present into the future is rejected. Any other waits for the baskets after it, which vote on it by
   their own times. If they stay at the old time, it is rejected as a *stray* (`vote`).
3. A leap that was believed is in doubt for a while, and the window keeps what it displaced. If the feed then carries
   on behind the clock, the clock goes back (`segment_clock`).

`feed_clock` applies these in turn, and sends the windows its `events`. `silence` serves --forget-after.
"""

from streammine.stream.clock.events import ClockEvent, Doubt, Forget, Rewind, Strays
from streammine.stream.clock.feed_clock import FeedClock
from streammine.stream.clock.scale import TimeScale
from streammine.stream.clock.vote import Deadline

__all__ = ["ClockEvent", "Deadline", "Doubt", "FeedClock", "Forget", "Rewind", "Strays", "TimeScale"]
