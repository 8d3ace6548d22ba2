"""A segment whose window is its newest baskets.

Those are the last to come. But where a file goes back over the times of an earlier input, as the next store's export
does, the baskets change places so as to be in the order of their times, as if the two had been given together:

    first run    A1 A3 A5 A7        a window of four holds A1 A3 A5 A7
    second run   B2 B4 B6 B8        and now A5 B6 A7 B8
"""

import math
from collections.abc import Iterator

import numpy as np

from streammine.stream.calendar import CountCalendar
from streammine.stream.clock import Deadline, Occasion, main_period
from streammine.stream.clock.evidence import LARGEST_OFFSET
from streammine.stream.context import MinerContext
from streammine.stream.log import Outcome
from streammine.stream.log.layout import HAS_COUNTED, NO_ROW
from streammine.stream.segment.base import Segment, Share, Step, TickDue
from streammine.stream.state.stored import SegmentState
from streammine.stream.ticker import Extent

_LEAST_RESERVE = 256
_RESERVE_SHARE = 8
"""So many baskets that have left a window are kept, or one in so many of its size, to replace cancelled ones."""
_MOST_OPEN_ORDERS = 100_000
"""Orders of line items are also kept for as long as more lines may come, up to this number."""
_END_SAMPLE = 9
"""One till's clock may be years out, so the first and last times of a log are each the median of so many."""
_LONGEST_GAP = 28 * 86_400.0
"""Times that lie further beyond the rest are taken to be wrong, and give their baskets no right to a later place."""
_LATE = "it is older than the baskets that had left the window before this input"


class CountSegment(Segment):
    """A basket's stamp is its place in the stream. An amended basket keeps it, and a cancelled one vacates it."""

    def __init__(self, state: SegmentState, context: MinerContext, size: int, slide: int) -> None:
        super().__init__(state, context, by_count=True)
        self.size = size
        self._slide = slide
        self._sizes_kept = 2 if context.settings.trend else 1

    def add(self, share: Share, occasion: Occasion) -> Iterator[Step]:
        state = self.state
        incoming = self._prepare(share.incoming)
        late_before = -math.inf if occasion.is_live else state.history_before
        done = 0
        while done < len(share.rows):
            slide_end = (state.seen // self._slide + 1) * self._slide
            outcomes = self.log.apply(incoming.between(done, len(share.rows)), late_before, slide_end)["outcome"]
            rows = share.rows[done : done + len(outcomes)]
            new_times = share.moments[done : done + len(outcomes)][outcomes == Outcome.NEW]
            if not occasion.is_live and (new_times < state.read_until).any():
                self._sort_by_time()
            done += len(outcomes)
            tally = self._count(outcomes)
            self.needs_tick |= tally.has_changes
            state.may_have_gaps |= bool(tally.amended or tally.too_many_items)
            if tally.has_rejects:
                yield from self._turned_away(outcomes, rows, _LATE)
            self.move(forgets=state.seen == slide_end)
            if state.seen == slide_end:
                yield TickDue(int(rows[-1]))

    def fill(self) -> float:
        return self.window.baskets / self.size

    def extent(self) -> Extent:
        stamps = max(0, self.window.bounds.start), self.state.seen
        return Extent(self.size, self.fill(), stamps, CountCalendar(self._slide), self.state.seen)

    def move(self, *, forgets: bool = False) -> None:
        """With `forgets` the reserve moves too. That is at the end of a slide, so that no cut of a batch matters."""
        start = self._place_of_newest(self.size)
        previous_start = self._place_of_newest(2 * self.size) if self._sizes_kept > 1 else start
        self._move(self._reserve_start(previous_start) if forgets else -math.inf, previous_start, start, math.inf)

    def catch_up(self, occasion: Occasion) -> Iterator[Step]:
        if occasion.deadline is Deadline.INPUT_ENDED:
            self._note_times_held(occasion.now)
        return iter(())

    def _note_times_held(self, now: float) -> None:
        """Note between which times the log holds every sale, so that the next export may overlap this one."""
        log = self.log.snapshot()
        rows = log.rows.take(log.sales_between(self.state.kept_from))
        times = rows["time"][np.argsort(rows["stamp"])]
        past = times[times <= now + LARGEST_OFFSET]
        if len(past):
            _, self.state.read_until = main_period(past, _LONGEST_GAP)
        if self.window.baskets < self.size or len(times) < _END_SAMPLE or np.isnan(times).any():
            return
        first = float(np.median(times[:_END_SAMPLE]))
        if first < np.median(times[-_END_SAMPLE:]):
            self.state.history_before = math.nextafter(first, math.inf)

    def _sort_by_time(self) -> None:
        """Put the orders up to `read_until` in the order of their times. Any other stays behind those before it."""
        rows = self.log.rows
        held = np.flatnonzero((rows["replaced_by"] == NO_ROW) & (rows["stamp"] >= self.state.kept_from))
        held = held[np.argsort(rows["stamp"][held], kind="stable")]
        times = rows["time"][held]
        is_sorted_in = times <= self.state.read_until
        latest_so_far = np.maximum.accumulate(np.where(is_sorted_in, times, -math.inf))
        held = held[np.argsort(np.where(is_sorted_in, times, latest_so_far), kind="stable")]
        has_place = (rows["flags"][held] & HAS_COUNTED) > 0
        self.log.restamp(held, self.log.next_place - np.cumsum(has_place[::-1])[::-1])

    def _reserve_start(self, first_needed: float) -> float:
        start = first_needed - max(min(self.size, _LEAST_RESERVE), self.size // _RESERVE_SHARE)
        if not self.log.has_line_items or start <= 0:
            return start
        rows = self.log.rows
        newest = np.median(rows["time"][-_END_SAMPLE:])
        is_over = np.abs(rows["time"] - newest) > self.log.rules.span
        first_open = rows["stamp"][~is_over].min(initial=start)
        return max(start - _MOST_OPEN_ORDERS, float(first_open))

    def _place_of_newest(self, baskets: int) -> float:
        """The place from which on there are so many baskets."""
        place = self.state.seen - baskets
        while self.state.may_have_gaps and place > max(0, self.state.kept_from):
            missing = baskets - self.window.count_between(place, math.inf)
            if not missing:
                break
            place -= missing
        return place
