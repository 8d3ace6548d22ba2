"""Turns times as tills write them into seconds since the epoch."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache

from streammine.formats.records import BadRecord, quoted, shown
from streammine.formats.values.date_order import DateOrder, UnsettledDate
from streammine.formats.values.date_words import in_english, zone_called
from streammine.formats.values.offsets import Offsets
from streammine.settings.input import InputSettings

log = logging.getLogger(__name__)

EARLIEST, LATEST = -2_208_988_800, 221_845_392_000  # the years 1900 and 9000
LEAST_SECONDS = 10**8
"""As seconds since 1970 a smaller number would be before 1973, so it more likely counts something else."""
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE]\+?\d\d?)?", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{4}|\d{6}|\d{9})?", re.ASCII)
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)", re.ASCII)
_WHOLE_DATE = re.compile(
    r"\d{4}[/.-]\d\d?[/.-]\d|\d{8}|\d\W*(st|nd|rd|th)?\W*[a-z]{3}|[a-z]{3}\W*\d\d?\b", re.IGNORECASE
)
_CLOCK = re.compile(r"(?<=\d{4}-\d\d-\d\d[ T])(\d\d?)((?:[:.]\d\d){1,2})(?!\d)(?:\s?([AaPp])[Mm])?", re.ASCII)
_TIME_OF_DAY = re.compile(r"\d\d?[:.]\d\d(?![./]\d\d?[./ ]|\.\d{4}).*|\d{4}|\d{6}")
_DAY_AND_CLOCK = re.compile(r"(\d{1,5}) (\d.*)", re.ASCII)
_DAY_ZERO: dict[str | None, datetime] = {"spreadsheet": datetime(1899, 12, 30), "days": datetime(1970, 1, 1)}


class TimeReader:
    """Reads the times of one input. The order that its dates show holds for all of them."""

    def __init__(self, settings: InputSettings) -> None:
        self._zone = settings.timezone
        self._format = settings.time_format
        self.order = DateOrder(self._format)
        self.doubt: str | None = None
        """What to ask the user, once a time has been turned away because it can be read in two ways."""
        self.offsets = Offsets()
        self._seen_a_time = False
        self._read_text = lru_cache(maxsize=4096)(self._parse)

    def read(self, *parts: object, matters: bool = True) -> float | None:
        """Return the time in one value, or in a date and a time of day, which a zone may follow. A blank is None."""
        zone = zone_called(str(parts[2]).strip()) if len(parts) == 3 else None
        parts = parts[:2] if zone else parts
        value = parts[0] if len(parts) == 1 else _join(parts)
        if value is None:
            return None
        try:
            if type(value) is int and self._format is None and LEAST_SECONDS <= value < 10**11:
                return float(value)
            if type(value) in (str, int, Decimal) and len(text := str(value).strip()) <= 100:
                if not (self._seen_a_time or self._format):
                    self._doubt_small_number(text, matters)
                return self._read_text(text, zone or self._zone) if text else None
        except UnsettledDate as unsettled:
            self.doubt = self.doubt or unsettled.detail
            raise
        except (ValueError, ArithmeticError):
            pass
        expected = "a date or time"
        if self._format:
            expected += f" that fits --time-format {self._format!r}"
        elif self.order.day_first is not None:
            expected += f" with the {'day' if self.order.day_first else 'month'} first, as the earlier ones were"
        raise BadRecord("bad_time", f"{shown(value)} is not {expected}; see --time-format, or --time-field none")

    def settle(self, *, now: bool = False) -> bool:
        """End the doubt if the order of dates is known, and return whether it is. `now` takes what is usual."""
        if now:
            self.order.assume()
        if self.order.is_settled:
            self.doubt = None
        return self.order.is_settled

    def _doubt_small_number(self, text: str, matters: bool) -> None:
        """Raise `BadRecord` for a number too small to be seconds since 1970, or warn if the time does not matter."""
        if _NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text) and float(text.replace(",", ".")) < LEAST_SECONDS:
            doubt = (
                f"{quoted(text)} may be a date, or count days or seconds; give --time-format days, --time-format "
                "spreadsheet, --time-format epoch or a pattern such as '%d%m%Y', or else --time-field none"
            )
            if matters:
                self.doubt = doubt
                raise BadRecord("bad_time", doubt)
            self._seen_a_time = True
            log.warning("Times are read as seconds since 1970, but %s.", doubt)

    def _parse(self, text: str, zone: tzinfo) -> float:
        moment: datetime | float
        if self._format and "%" in self._format:
            moment = datetime.strptime(text, self._format)
        elif self._format in _DAY_ZERO and (day := _DAY_AND_CLOCK.fullmatch(text)):
            moment = self._from_words(f"{_DAY_ZERO[self._format] + timedelta(int(day[1])):%Y-%m-%d} {day[2]}")
        elif _NUMBER.fullmatch(text):
            moment = self._from_number(text)
        else:
            moment = self._from_any_language(text)
        if isinstance(moment, datetime):
            offset = moment.utcoffset()
            moment = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
            self.offsets.note(offset, moment)
        if not EARLIEST <= moment < LATEST:
            raise ValueError(text)
        self._seen_a_time = True
        return moment

    def _from_number(self, text: str) -> datetime | float:
        number = float(text.replace(",", "."))
        if self._format in _DAY_ZERO:
            return _DAY_ZERO[self._format] + timedelta(seconds=round(number * 86_400))
        if self._format != "epoch" and (compact := _COMPACT.fullmatch(text)):
            clock = compact[2] or "0000"
            return datetime.fromisoformat(f"{compact[1]}T{clock[:6]}.{clock[6:]}".rstrip("."))
        # Seconds reach 10^11 in the year 5138, so anything larger is in a finer unit.
        return next((number / unit for unit in (1, 1e3, 1e6) if number < 1e11 * unit), number / 1e9)

    def _from_any_language(self, text: str) -> datetime:
        try:
            return self._from_words(text)
        except UnsettledDate:
            raise
        except (ValueError, BadRecord):  # dateutil takes `MAI` for a time zone.
            return self._from_words(in_english(text))

    def _from_words(self, text: str) -> datetime:
        with suppress(ValueError):
            return datetime.fromisoformat(_iso_clock(text))
        text = _iso_clock(_DAY_AND_MONTH.sub(self.order.to_iso, text, count=1))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        from dateutil import parser

        # dateutil would make up the missing parts of a date, and reads GMT+1 as an hour behind.
        text = re.sub(r"(GMT|UTC)(?=[-+]\d)|\(.*\)$", "", text)
        moment = parser.parse(text, default=datetime.min, tzinfos=self._zone_named)
        if not _WHOLE_DATE.search(text) or moment.year == datetime.min.year:
            raise ValueError(text)
        return moment

    def _zone_named(self, name: str | None, offset: int | None) -> tzinfo | None:
        """Return the zone of a time. Abbreviations differ around the world, so only those of --timezone are known."""
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name is None:
            return None
        for month in (1, 7):
            season = datetime(2025, month, 1, tzinfo=self._zone)
            if season.tzname() == name:
                return timezone(season.utcoffset() or timedelta())
        raise BadRecord("bad_time", f"the time zone {quoted(name)} is not that of --timezone {self._zone}")


def _iso_clock(text: str) -> str:
    """Return the text with `9.30` or `9:30 AM` as ISO 8601 has it. Python would take 09.30 for 0.3 s past nine."""
    clock = _CLOCK.search(text)
    if not clock:
        return text
    hour = int(clock[1])
    half = (clock[3] or "").lower()
    hour = hour % 12 + 12 * (half == "p") if half and hour <= 12 else hour
    return f"{text[: clock.start()]}{hour:02}{clock[2].replace('.', ':')}{text[clock.end() :]}"


def _join(parts: Sequence[object]) -> str:
    texts = [text for part in parts if part is not None and (text := str(part).strip())]
    if len(texts) == 2:
        date, clock = texts
        if _TIME_OF_DAY.fullmatch(clock):
            return f"{re.sub(r'[T ]00:00(:00)?$', '', date)} {clock}"
        if len(clock) >= 10:
            return clock  # a whole timestamp, beside a date that repeats it
    return " ".join(texts)
