"""A segment whose window is its newest baskets."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence

import numpy as np

from streammine.mining.arrays import Records
from streammine.model import Basket, Rejected
from streammine.stream import identities
from streammine.stream.calendar import CountCalendar
from streammine.stream.context import MinerContext
from streammine.stream.segment.base import MAX_SPARE_VISITS, Segment, TickDue, with_cancellations
from streammine.stream.state.stored import SegmentState, Visit
from streammine.stream.ticker import Extent
from streammine.stream.visits import time_of_visit

_RESERVE_PLACES = 256
"""A count window keeps so many baskets that have left it, to take the places of cancelled ones."""


class CountSegment(Segment):
    """A basket's stamp is its place in the stream. An amended basket keeps it, and a cancelled one vacates it."""

    def __init__(self, state: SegmentState, context: MinerContext, size: int, slide: int) -> None:
        super().__init__(state, context, size)
        self.size, self._slide = size, slide
        self._kept_size = 2 * size if context.settings.trend else size

    @property
    def expected_baskets(self) -> int:
        """How many baskets the window must hold, by the counters."""
        start, vacant = max(0, self.window.bounds.start), self.state.vacant or []
        return int(self.state.seen - start) - (len(vacant) - bisect_left(vacant, start))

    def add(self, baskets: Sequence[Basket], *, defer_ticks: bool) -> Iterator[TickDue | Rejected]:
        state, done = self.state, 0
        while done < len(baskets):
            piece = self._next_run(baskets[done : done + (self.size if defer_ticks else self._until_tick())])
            done, seen = done + len(piece), state.seen
            if state.vacant is None and (piece[0].cancelled or piece[0].series is not None):
                state.vacant = []
            piece = with_cancellations(piece)
            places = self.size if state.vacant is None else self._kept_size + _RESERVE_PLACES + len(state.vacant)
            rows = self._apply(piece, seen + np.arange(len(piece), dtype=float), places)
            if rows["outcome"].any():
                yield from self._note_corrections(piece, rows)
            self.move()
            if state.seen > seen and not defer_ticks and self._until_tick() == self._slide:
                yield TickDue(done - 1)

    def fill(self) -> float:
        return self.window.baskets / self.size

    def extent(self) -> Extent:
        stamps = max(0, self.window.bounds.start), self.state.seen
        return Extent(self.size, self.fill(), stamps, CountCalendar(self._slide))

    def move(self) -> None:
        vacant = self.state.vacant
        reserve = 0 if vacant is None else _RESERVE_PLACES
        sizes = self._kept_size + reserve, self._kept_size, self.size
        reserve_start, previous_start, start = map(self._place_of_newest, sizes)
        self._move(reserve_start, previous_start, start, math.inf)
        if vacant:
            del vacant[: bisect_left(vacant, self.state.kept_from)]

    def has_passed(self, visit: Visit, newest: Visit) -> bool:
        # Visits that came to nothing took no place, hence the margin.
        spare = newest.serial - visit.serial - (self._kept_size + self.size // 2 + _RESERVE_PLACES)
        is_over = abs(time_of_visit(newest) - time_of_visit(visit)) > self._context.basket_options.same_visit
        return spare > (0 if is_over else MAX_SPARE_VISITS)

    def _next_run(self, baskets: Sequence[Basket]) -> Sequence[Basket]:
        """The baskets before the next cancellation or the first line items, since the window must move before those."""
        has_reserve = self.state.vacant is not None or baskets[0].series is not None
        for at, basket in enumerate(baskets):
            if basket.cancelled or (basket.series is not None and not has_reserve):
                return baskets[: at or 1]
        return baskets

    def _note_corrections(self, baskets: Sequence[Basket], rows: Records) -> Iterator[Rejected]:
        """Mark the places of cancelled baskets as vacant, and reject the changes to baskets that are gone."""
        outcomes = [*rows["outcome"].tolist(), None]
        for at, basket in enumerate(baskets):
            if outcomes[at] == identities.REMOVED and outcomes[at + 1] != identities.AMENDED:
                self.state.vacant = self.state.vacant or []
                insort(self.state.vacant, float(rows["stamp"][at]))
            elif outcomes[at] == identities.UNKNOWN and not basket.cancelled:
                yield basket.rejected("late_line", "its basket has left the window")

    def _place_of_newest(self, baskets: int) -> float:
        """The place from which on there are so many baskets."""
        vacant, place, skipped = self.state.vacant or [], self.state.seen - baskets, 0
        while (passed := len(vacant) - bisect_left(vacant, place - skipped)) > skipped:
            skipped = passed
        return place - skipped

    def _until_tick(self) -> int:
        return self._slide - self.state.seen % self._slide
