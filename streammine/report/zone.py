"""The time zone that a report is dated in."""

from collections.abc import Set
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo, available_timezones

_MONTH = 30 * 86_400


def zone_of_export(offsets: Set[tuple[int | None, float]]) -> tuple[ZoneInfo, str] | None:
    """A zone that has each of these offsets at its time, and the offsets in words. None if there is none but UTC.

    An offset of None is that of a time which named none. Such a time has been read as UTC, and must stay so.
    """
    known = sorted((offset, time) for offset, time in offsets if offset is not None)
    distinct = sorted({offset for offset, _ in known})
    if len(known) < len(offsets) or not any(distinct):
        return None
    if len(distinct) == 1:  # Only some times were noted, so the zone must not change its clocks around them.
        known = [(distinct[0], known[0][1] + month * _MONTH) for month in range(-12, 13)]
    keys = sorted((key for key in available_timezones() if "/" in key), key=lambda key: ("Etc/" not in key, key))
    for zone in map(ZoneInfo, keys):
        if all(datetime.fromtimestamp(time, zone).utcoffset() == timedelta(seconds=offset) for offset, time in known):
            return zone, " and ".join(str(timezone(timedelta(seconds=offset))) for offset in distinct)
    return None
