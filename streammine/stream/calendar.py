"""Where the slides of a window end, and where a time window starts."""

import math
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from msgspec import Struct

_FIRST_MONDAY = datetime(1970, 1, 5)
_DAY = timedelta(days=1)
_HOUR = timedelta(hours=1)
_REMEMBERED = 256
"""Every store asks about the same few bounds."""


class Calendar(Struct, frozen=True):
    """The slides of a time window.

    Days follow the wall clock, so one may last 23 or 25 hours. An hour or less is always just that long.
    """

    window: timedelta
    slide: timedelta
    zone: ZoneInfo

    @property
    def slide_length(self) -> float:
        """The usual length of a slide, in seconds."""
        return self.slide.total_seconds()

    def end_after(self, time: float) -> float:
        """The end of the slide that holds this time."""
        second = math.floor(time)
        end = self._end_after(second - second % 3600)  # The hour's start is mostly in the same slide, and remembered.
        return end if end > second else self._end_after(second)

    @lru_cache(_REMEMBERED)  # noqa: B019
    def _end_after(self, second: int) -> float:
        into_slide = (self._wall(second) - _FIRST_MONDAY) % self.slide
        if self.slide <= _HOUR:
            return second + (self.slide - into_slide).total_seconds()
        wall = self._wall(second) - into_slide + self.slide
        while self._instant(wall) <= second:  # An hour that comes twice ends a slide the first time only.
            wall += self.slide
        return self._instant(wall)

    @lru_cache(_REMEMBERED)  # noqa: B019
    def start_before(self, end: float) -> float:
        """The start of the window that ends then."""
        if self.window % _DAY:
            return end - self.window.total_seconds()
        # Where midnight was skipped, the day began at one o'clock. A window that ends then still starts at midnight.
        wall = self._wall(end - 1) + timedelta(seconds=1) if self.slide > _HOUR else self._wall(end)
        if self._instant(wall) != end:
            wall = self._wall(end)
        return self._instant(wall - self.window)

    def start_at(self, time: float) -> float:
        """The start of the window whose last slide holds this time."""
        return self.start_before(self.end_after(time))

    @lru_cache(_REMEMBERED)  # noqa: B019
    def format(self, time: float) -> str:
        """The time as records give it: in the zone, and to the second."""
        return datetime.fromtimestamp(math.floor(time), self.zone).isoformat().replace("+00:00", "Z")

    def _wall(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, self.zone).replace(tzinfo=None, fold=0)

    def _instant(self, wall: datetime) -> float:
        return wall.replace(tzinfo=self.zone).timestamp()


class CountCalendar(Struct, frozen=True):
    """The slides of a count window, where a basket's place in the stream stands for its time."""

    slide_length: int

    def end_after(self, place: float) -> float:
        """The end of the slide that holds this place."""
        return (place // self.slide_length + 1) * self.slide_length

    def format(self, place: float) -> int:
        """The place as records give it."""
        return int(place)


AnyCalendar = Calendar | CountCalendar
