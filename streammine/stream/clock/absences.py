"""When each till was silent while the others sold.

A clock that is set ahead makes no sales, it only moves them. So a till that sells on alone at the end of an export
has a wrong clock if as many of its sales are missing earlier, and otherwise the others have closed:

    day      1 2 3 4 5 6 7             1 2 3 4 5 6 7
    till A   x x x x x                 x x x x x
    till B   x x     x x x             x x x x x x x
             B is two days ahead       A has closed

That gap may have left the window long ago, so each till's longest is remembered. It is measured in the baskets that
the others sold meanwhile, which leaves out nights and holidays:

>>> state = SegmentState(None)
>>> for tills in [1, 2], [1, 1], [1, 1, 1], [1, 2]:
...     note_expired(state, tills)
>>> state.attendance[2]
Attendance(baskets=2, last_seen=9, absent_from=2, absent_to=7)
"""

from collections import Counter

import numpy as np

from streammine.mining.arrays import Rows
from streammine.stream.clock.timeline import Timeline
from streammine.stream.state.stored import Attendance, SegmentState


def note_expired(state: SegmentState, tills: list[int]) -> None:
    """Take the till of each basket that leaves the window in one step."""
    before = state.expired
    state.expired += len(tills)
    if not any(tills):
        return
    for till, baskets in Counter(filter(None, tills)).items():
        record = state.attendance.setdefault(till, Attendance())
        record.baskets += baskets
        if before - record.last_seen > record.absent_to - record.absent_from:
            record.absent_from = record.last_seen
            record.absent_to = before
        record.last_seen = state.expired


def skipped_sales(tills: Rows, state: SegmentState, timeline: Timeline) -> float | None:
    """The baskets that these tills would have sold in their longest joint absence. None if they never sold."""
    records = [state.attendance.get(till, Attendance()) for till in tills.tolist()]
    own_times = timeline.times_in_window(tills)
    own = len(own_times) + sum(each.baskets for each in records)
    if not own:
        return None
    last_seen = max(each.last_seen for each in records) - state.expired
    silent_from = np.append(last_seen, timeline.times.searchsorted(own_times, "right"))
    silent_to = np.append(timeline.times.searchsorted(own_times), timeline.in_window)
    remembered = min(each.absent_to for each in records) - max(each.absent_from for each in records)
    absence = max(remembered, int((silent_to - silent_from).max()))
    others_beside_them = state.expired + timeline.in_window - own - absence
    return absence * own / max(1, others_beside_them)
