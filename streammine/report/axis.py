"""The slides that a report's charts count by."""

import math
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from streammine.mining.arrays import Rows, Values
from streammine.settings.values import format_extent
from streammine.stream.calendar import Calendar
from streammine.stream.clock import main_period
from streammine.stream.log.codes import has_time_of_day
from streammine.stream.slides import slide_edges

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
WEEK = timedelta(weeks=1)
_MOST_SLIDES = 100
_YEAR = 366 * DAY.total_seconds()
_OUTLIER_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """Slide `i` runs from `edges[i]` up to `edges[i + 1]`. There are none if no basket has a time."""

    edges: Values
    calendar: Calendar

    @classmethod
    def over(cls, times: Values, zone: ZoneInfo, longest: timedelta = timedelta.max) -> "TimeAxis":
        """The axis that suits these times. Its first and last slides are cut to the days that had sales."""
        times = times[~np.isnan(times)]
        if not len(times):
            return cls(np.zeros(0), Calendar(DAY, DAY, zone))
        first, last = _charted_period(times)
        slide = min(longest, _slide_for(first, last, zone))
        calendar = Calendar(slide, slide, zone)
        unit = Calendar(min(slide, DAY), min(slide, DAY), zone)
        return cls(slide_edges(unit.start_at(first), unit.end_after(last), calendar), calendar)

    @property
    def size(self) -> int:
        return max(0, len(self.edges) - 1)

    @property
    def span(self) -> tuple[float, float]:
        """The start of the first slide and the end of the last. With none, it is all time."""
        return (float(self.edges[0]), float(self.edges[-1])) if self.size else (-math.inf, math.inf)

    @cached_property
    def labels(self) -> list[dict[str, object]]:
        """The `start` and `end` of each slide, and `partial` where the period cuts days off it."""
        shortest = (self.calendar.slide - DAY / 2).total_seconds()
        labels = []
        for start, end in pairwise(self.edges.tolist()):
            label: dict[str, object] = {"start": self.calendar.format(start), "end": self.calendar.format(end)}
            if end - start < shortest:
                label["partial"] = True
            labels.append(label)
        return labels

    @property
    def described(self) -> dict[str, object]:
        """What the page's words need to name these slides."""
        years = {self.calendar.format(start)[:4] for start in self.edges[:-1].tolist()}
        return {
            "slide": format_extent(self.calendar.slide),
            "timezone": self.calendar.zone.key,
            "years": len(years) > 1,
        }

    def slide_of(self, time: float) -> int:
        """The slide that holds this time, or the nearest."""
        return int(np.searchsorted(self.edges[1:-1], time, side="right"))

    def count(self, times: Values) -> Rows:
        """How many of these times are in each slide."""
        counts: Rows = self.count_each(times, np.zeros(len(times), np.intp), 1)[0]
        return counts

    def count_each(self, times: Values, groups: Rows, size: int) -> Rows:
        """How many times of each of `size` groups are in each slide. `groups` has the group of each time."""
        slides = np.searchsorted(self.edges, times, side="right") - 1  # NaN sorts last
        inside = (slides >= 0) & (slides < self.size)
        cells = groups[inside].astype(np.intp) * self.size + slides[inside]
        return np.bincount(cells, minlength=size * self.size).reshape(size, self.size)


def _slide_for(first: float, last: float, zone: ZoneInfo) -> timedelta:
    """An hour, a day, a week or some multiple of four weeks: the shortest that does not give too many slides."""
    shortest = timedelta(seconds=last - first) / _MOST_SLIDES
    has_hours = has_time_of_day(np.array([first, last]), zone).any()
    for slide in (HOUR, DAY, WEEK) if has_hours else (DAY, WEEK):
        if slide >= shortest:
            return slide
    return 4 * WEEK * math.ceil(shortest / WEEK / 4)


def _charted_period(times: Values) -> tuple[float, float]:
    """The first and the last time, without any that lie five years from the rest, or a few that lie one."""
    first, last = main_period(times, 5 * _YEAR)
    times = times[(first <= times) & (times <= last)]
    near_first, near_last = main_period(times, _YEAR)
    outliers = np.count_nonzero((times < near_first) | (times > near_last))
    return (near_first, near_last) if outliers <= _OUTLIER_SHARE * len(times) else (first, last)
