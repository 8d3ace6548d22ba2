"""The part of an input that `mine`, `explain`, `compare` and `report` look at."""

import math
import re
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PlainValidator, model_validator

from streammine.settings.values import FeedSettings

_DATE = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")


class TimeSpan(NamedTuple):
    """A year, a month or a day, or an instant if both ends are the same."""

    start: datetime
    end: datetime


def parse_time_span(value: object) -> TimeSpan:
    """Read `2024`, `2024-03`, `2024-03-31` or an ISO time. Only this order of the parts means one thing everywhere."""
    text = str(value).strip()
    try:
        date = _DATE.fullmatch(text)
        if date:
            return _span_of(*map(int, filter(None, date.groups())))
        if ":" not in text:  # `fromisoformat` would take a week, or 20240331, for an instant.
            raise ValueError
        instant = datetime.fromisoformat(text)
        return TimeSpan(instant, instant)
    except (ValueError, OverflowError):
        raise ValueError("expected a date such as 2024-03-31, a month such as 2024-03, or 2024-03-31T14:00") from None


def _span_of(year: int, month: int | None = None, day: int | None = None) -> TimeSpan:
    if month is None:
        return TimeSpan(datetime(year, 1, 1), datetime(year + 1, 1, 1))
    if day is None:
        next_month = datetime(year + 1, 1, 1) if month == 12 else datetime(year, month + 1, 1)
        return TimeSpan(datetime(year, month, 1), next_month)
    start = datetime(year, month, day)
    return TimeSpan(start, start + timedelta(days=1))


def period_between(first: TimeSpan | None, last: TimeSpan | None, zone: ZoneInfo) -> tuple[float, float]:
    """The start of one span and the end of another, in seconds since the epoch. None leaves that end open.

    >>> period_between(None, parse_time_span("1970-01"), ZoneInfo("UTC")) == (-math.inf, 31 * 86_400)
    True
    """

    def seconds(time: datetime) -> float:
        return time.replace(tzinfo=time.tzinfo or zone).timestamp()

    start = seconds(first.start) if first else -math.inf
    end = seconds(last.end) if last else math.inf
    return start, end


Date = Annotated[TimeSpan, PlainValidator(parse_time_span)]


class PeriodSettings(FeedSettings):
    """Period"""

    from_: Date | None = Field(
        default=None, title="DATE", description="Only baskets from this day, month or time on, such as 2024-03-01."
    )
    to: Date | None = Field(
        default=None, title="DATE", description="Only baskets up to the end of this day or month, or before this time."
    )

    @property
    def period(self) -> tuple[float, float] | None:
        """Its first instant and the one after its last, in seconds since the epoch. None if no period is set."""
        return period_between(self.from_, self.to, self.timezone) if self.from_ or self.to else None

    @model_validator(mode="after")
    def _period_is_not_empty(self) -> Self:
        if self.period and self.period[0] >= self.period[1]:
            raise ValueError("--to must not be before --from")
        return self
