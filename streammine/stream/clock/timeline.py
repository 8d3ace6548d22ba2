"""The times and tills of a segment's baskets, as its clock reads them."""

import math
from functools import cached_property

import numpy as np

from streammine.mining.arrays import Rows, Values
from streammine.stream.calendar import Calendar
from streammine.stream.log import LogSnapshot

DAY = 86_400.0
WEEK = 7 * DAY
SIGNIFICANT = 20
"""Fewer baskets than this may come, or fail to, by chance."""


class Timeline:
    """The baskets of a window from `start` to `watermark`, and those that wait. With no window, both are -inf."""

    def __init__(self, log: LogSnapshot, calendar: Calendar, start: float, watermark: float) -> None:
        self.calendar = calendar
        self.start = start
        self.watermark = watermark
        self._log = log
        self._rows = log.sales_between(start)
        self.arrived = log.rows["stamp"][self._rows]
        """The times, in the order of the log. So are `tills` and `serials`."""
        self.times = np.sort(self.arrived)
        self.in_window = int(self.times.searchsorted(watermark))
        self.waiting = self.times[self.in_window :]

    @cached_property
    def tills(self) -> Rows:
        """A small number for each basket's till, or 0 if it names none."""
        return self._log.rows["till"][self._rows]

    @cached_property
    def serials(self) -> Rows:
        """Numbers that rise in the order in which the baskets first came."""
        return self._log.rows["serial"][self._rows]

    @cached_property
    def tills_in_window(self) -> int:
        return len(self.tills_between(self.start, math.nextafter(self.watermark, -math.inf)))

    def tills_between(self, first: float, last: float) -> Rows:
        """The tills that have sold with `first <= time <= last`."""
        is_between = (first <= self.arrived) & (self.arrived <= last)
        return np.unique(self.tills[is_between & (self.tills > 0)])

    def is_lone_till(self, tills: Rows) -> bool:
        """Whether these are just one till, though the window has several."""
        return len(tills) == 1 and self.tills_in_window > 1

    def times_in_window(self, tills: Rows) -> Values:
        """The sorted times of these tills' baskets."""
        is_wanted = np.zeros(np.iinfo(self.tills.dtype).max + 1, bool)
        is_wanted[tills] = True
        return np.sort(self.arrived[is_wanted.take(self.tills) & (self.arrived < self.watermark)])

    def count_between(self, first: float | Values, last: float | Values) -> Values:
        """The baskets with `first <= time <= last`."""
        return np.asarray(self.times.searchsorted(last, "right") - self.times.searchsorted(first))

    def waiting_until(self, time: float, length: float = math.inf) -> Values:
        """The times that wait in so many seconds up to this one."""
        first, stop = self.waiting.searchsorted([time - length, time], "right")
        return self.waiting[first:stop]

    def slide_start(self, time: float) -> float:
        """The start of the slide that holds this time, which waits."""
        start = self.calendar.end_after(time) - self.calendar.slide_length
        return max(self.watermark, min(time, start))
