"""The time zone that a report is dated in."""

from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo, available_timezones


def zone_of_export(offsets: Mapping[tuple[timedelta | None, int], float]) -> tuple[ZoneInfo, str] | None:
    """A zone that has the export's offset on each of its days, and the offsets in words. None if only UTC will do.

    An offset of None is that of a time which named none. Such a time has been read as UTC, and must stay so.
    """
    named = [(offset, time) for (offset, _), time in offsets.items() if offset is not None]
    distinct = sorted({offset for offset, _ in named})
    if len(named) < len(offsets) or not any(distinct):
        return None
    keys = [key for key in available_timezones() if "/" in key]
    fixed_first = sorted(keys, key=lambda key: ("Etc/" not in key, key))
    for zone in map(ZoneInfo, fixed_first):
        if all(datetime.fromtimestamp(time, zone).utcoffset() == offset for offset, time in named):
            return zone, " and ".join(str(timezone(offset)) for offset in distinct)
    return None
