"""When a time window moves.

A basket that is dated past the window's end waits in the log. The window moves on to it once trade has moved there:
not if it is dated after today, nor if the feed carries on behind it, nor if it is part of a mere trickle. What waits
counts when the window gets there. Older sales never move the window, which goes back only if it is past today.

| state | meaning | the baskets that wait are judged |
| --- | --- | --- |
| starting | There is no window yet. | as in the next state |
| following | The baskets of the next slide are coming in. | when a later slide opens, or many lie far ahead |
| holding | The last slide was not believed. | each time that some more have come |

They are also judged when a tick is due by the wall clock, and when the input ends.

    evidence   the three tests, on the baskets of one log
    clock      the states, which say when to apply them
    silence    the time by which --forget-after goes
"""

from streammine.stream.clock.clock import Clock
from streammine.stream.clock.evidence import Deadline, Occasion
from streammine.stream.clock.silence import Silences

__all__ = ["Clock", "Deadline", "Occasion", "Silences"]
