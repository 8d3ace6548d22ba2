"""The part of an input that `mine`, `explain` and `report` look at."""

import math
import re
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple, Self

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
        if not date:
            return TimeSpan(*[datetime.fromisoformat(text if ":" in text else "")] * 2)
        year, month, day = (int(part or 1) for part in date.groups())
        start = datetime(year, month, day)
        if date[3]:
            return TimeSpan(start, start + timedelta(days=1))
        return TimeSpan(start, datetime(year, month + 1, 1) if date[2] and month < 12 else datetime(year + 1, 1, 1))
    except (ValueError, OverflowError):
        raise ValueError("expected a date such as 2024-03-31, a month such as 2024-03, or 2024-03-31T14:00") from None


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
        if not (self.from_ or self.to):
            return None
        start = self._seconds(self.from_.start) if self.from_ else -math.inf
        return start, self._seconds(self.to.end) if self.to else math.inf

    def _seconds(self, time: datetime) -> float:
        return time.replace(tzinfo=time.tzinfo or self.timezone).timestamp()

    @model_validator(mode="after")
    def _period_is_not_empty(self) -> Self:
        if self.period and self.period[0] >= self.period[1]:
            raise ValueError("--to must not be before --from")
        return self
