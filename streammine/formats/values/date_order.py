"""Settles whether the numbers of an input's dates begin with the day, the month or the year.

`13/02/2024` shows that the day comes first. `24-01-15` may have its year at either end, until `24-01-16` shows which
end moves. A date that cannot be told yet is turned away, and `doubt` says what to ask the user if no later one tells.

>>> import re
>>> written = re.compile(r"([0-9]+)(/)([0-9]+)/([0-9]+)").match
>>> order = DateOrder(time_format=None)
>>> order.to_iso(written("03/02/2024"))
Traceback (most recent call last):
streammine.formats.values.date_order.UnsettledDate: ...
>>> order.to_iso(written("13/02/2024"))
'2024-02-13'
>>> order.to_iso(written("03/02/2024"))
'2024-02-03'
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, timedelta
from re import Match

from streammine.formats.records import BadRecord, quoted

_DAY_FIRST: dict[str | None, bool] = {"day-first": True, "month-first": False}
_EPOCH = date(1970, 1, 1).toordinal()
_MOST_DOUBTFUL = 1_000
_RECENT = timedelta(days=2)
_FAR_AHEAD = timedelta(days=366)


class UnsettledDate(BadRecord):
    """A date can be read in two ways."""


class DateOrder:
    """What the setting, the vendor and the dates so far say of one input."""

    def __init__(self, time_format: str | None) -> None:
        self.day_first = _DAY_FIRST.get(time_format)
        self._year_first = True if time_format == "year-first" else None
        self._as_told = self.day_first, self._year_first
        self.usual: str | None = None
        """The vendor's `day-first` or `month-first`, which holds if no date says otherwise."""
        self._first_readings: tuple[date, date] | None = None
        """The first date that may have its year at either end: with the year first, and with it last."""
        self.doubtful: dict[str, Mapping[str, date | None]] = {}
        """Some of the dates that were turned away, with what each would be in each order."""
        self._is_dotted = False
        self._lacks_day_order = False

    @property
    def is_settled(self) -> bool:
        """Whether the dates that were turned away could be read now."""
        if self._year_first or self.day_first is not None:
            return True
        return self._year_first is False and not self._lacks_day_order

    @property
    def has_learned(self) -> bool:
        """Whether it knows more than the setting said."""
        return (self.day_first, self._year_first) != self._as_told

    def assume(self) -> None:
        """Take what is usual, since no more dates can be waited for. Dotted dates mostly end with the year."""
        if self.day_first is None:
            self.day_first = _DAY_FIRST.get(self.usual)
        if self._year_first is None and self._is_dotted:
            self._year_first = False

    def settle_by_arrivals(self, arrivals: Iterable[float]) -> None:
        """Take the order in which the doubtful dates are the days when their records came. Old sales settle nothing."""
        if self.is_settled:
            return
        days = {int(arrival // 86_400) + _EPOCH + step for arrival in arrivals for step in (-1, 0, 1)}
        fits = Counter(
            order
            for readings in self.doubtful.values()
            for order, reading in readings.items()
            if reading and reading.toordinal() in days
        )
        (best, most), (_, fewer), *_ = [*fits.most_common(), ("", 0), ("", 0)]
        if most > fewer and 2 * most >= len(self.doubtful):
            self.day_first = _DAY_FIRST.get(best)
            self._year_first = best == "year-first"

    def to_iso(self, written: Match[str]) -> str:
        """Return the date of a match of a number, a separator and two more numbers."""
        first, second, last = map(int, written.group(1, 3, 4))
        if len(written[4]) == 2 and self._opens_with_year(written):
            return date(_year(first), second, last).isoformat()
        year = _year(last) if len(written[4]) == 2 else last
        if self.day_first is None and first != second:
            date(year, min(first, second), max(first, second))  # An impossible date settles nothing.
            if max(first, second) <= 12:
                self._lacks_day_order = True
                readings = {"day-first": date(year, second, first), "month-first": date(year, first, second)}
                raise self._unsettled(written[0], readings)
            self.day_first = first > 12
        day, month = (first, second) if self.day_first else (second, first)
        return f"{year:04}-{month:02}-{day:02}"

    def _opens_with_year(self, written: Match[str]) -> bool:
        if self._year_first is not None or self.day_first is not None or self.usual:
            return bool(self._year_first)
        first, second, last = map(int, written.group(1, 3, 4))
        # Who puts the year first writes two digits throughout.
        leading = _possible(first, second, last) if len(written[1] + written[3]) == 4 else None
        trailing = _possible(last, second, first) or _possible(last, first, second)
        if leading == trailing:  # Either reading will do, or neither.
            return bool(leading)
        if leading and trailing:
            self._year_first = self._choose(leading, trailing, written)
        else:
            self._year_first = bool(leading)
        return self._year_first

    def _choose(self, leading: date, trailing: date, written: Match[str]) -> bool:
        """Return whether the year comes first: sales are not far ahead, may be today's, and lie close together."""
        today = date.today()
        if (leading > today + _FAR_AHEAD) != (trailing > today + _FAR_AHEAD):
            return leading < trailing
        if (abs(leading - today) <= _RECENT) != (abs(trailing - today) <= _RECENT):
            return abs(leading - today) <= _RECENT
        self._first_readings = self._first_readings or (leading, trailing)
        if_leading = abs(leading - self._first_readings[0])
        if_trailing = abs(trailing - self._first_readings[1])
        if min(if_leading, if_trailing) * 2 < max(if_leading, if_trailing):
            return if_leading < if_trailing
        self._is_dotted = written[2] == "."
        first, second, last = map(int, written.group(1, 3, 4))
        readings = {"day-first": _possible(last, second, first), "month-first": _possible(last, first, second)}
        raise self._unsettled(written[0], readings | {"year-first": leading})

    def _unsettled(self, text: str, readings: Mapping[str, date | None]) -> UnsettledDate:
        if len(self.doubtful) < _MOST_DOUBTFUL:
            self.doubtful[text] = readings
        which = " or ".join(f"the {order.removesuffix('-first')}" for order in readings)
        flags = " or ".join(f"--time-format {order}" for order in readings)
        return UnsettledDate("bad_time", f"nothing says whether {quoted(text)} has {which} first; give {flags}")


def _year(two_digits: int) -> int:
    return two_digits + (2000 if two_digits < 70 else 1900)


def _possible(year: int, month: int, day: int) -> date | None:
    with suppress(ValueError):
        return date(_year(year), month, day)
    return None
