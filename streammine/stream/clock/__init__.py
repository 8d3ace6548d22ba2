"""When a time window moves.

The window's end is the *watermark*. A basket that is dated past it waits in the log, and counts when the window gets
there. The watermark moves on to such a time once trade has: not if that is after today, nor if the feed carries on
behind it, nor without a quorum of the usual trade. Older sales never move it, and it goes back only from the future.

| state | meaning | the baskets that wait are judged |
| --- | --- | --- |
| starting | There is no window yet. | as in the next state |
| following | The baskets of the next slide are coming in. | when a later slide opens, or many lie far ahead |
| holding | The last slide was not believed. | each time that some more have come |

They are also judged when a tick is due by the wall clock, and when the input ends.

    clock       the states, which say when to judge
    evidence    the judgement: whether a time is in the future, out of order, or without a quorum
    quorum      whether enough of the usual trade is there
    absences    when each till was silent while the others sold
    timeline    the times and tills of one log, which those three read
    outliers    the times of a whole input that lie far from the rest
    silence     the time by which --forget-after goes
"""

from streammine.stream.clock.clock import Clock
from streammine.stream.clock.evidence import Deadline, Occasion
from streammine.stream.clock.outliers import main_period
from streammine.stream.clock.silence import Silences

__all__ = ["Clock", "Deadline", "Occasion", "Silences", "main_period"]
