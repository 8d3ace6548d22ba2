"""What the clock tells the windows."""

from datetime import UTC, datetime
from typing import NamedTuple

from streammine.model import Basket, Rejected


class Doubt(NamedTuple):
    """The segment's clock may yet go back as far as `since`. None means that it is beyond doubt."""

    segment: str | None
    since: float | None


class Rewind(NamedTuple):
    """The segment's clock was wrong, and goes back to `time`."""

    segment: str | None
    time: float


class Strays(NamedTuple):
    """The baskets from `first` to `last` in time, which a rewind left ahead of the window, are rejected."""

    segment: str | None
    first: float
    last: float


class Forget(NamedTuple):
    """The segment has been silent for --forget-after."""

    segment: str | None


ClockEvent = Doubt | Rewind | Strays | Forget
Outcome = Basket | Rejected | ClockEvent


def wrong_clock(basket: Basket) -> Rejected:
    """The basket as a rejected stray."""
    stamp = datetime.fromtimestamp(basket.moment, UTC).isoformat(timespec="seconds")
    return basket.rejected("wrong_clock", f"its time, {stamp}, is far ahead of the feed")
