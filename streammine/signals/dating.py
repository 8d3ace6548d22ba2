"""The dates that a signal states: as round as the sales allow, and exact for the figures that go with them."""

import math
from datetime import datetime, timedelta

from streammine.model import SignalKind
from streammine.signals.sales import DAY, HOUR, Sales
from streammine.signals.series import Level, Series, one_sided_llr, sign_of

_ROUND_START_LLR = 2.5
"""A round time is about as likely a start as the likeliest if its LLR is at most so much lower."""
_MINUTE = 60
_MIN_ABSENCE = 12 * DAY
"""An item that sells after a shorter time without a sale may just be a slow seller."""


def start_stamp(series: Series, kind: SignalKind, start: int, baseline: Level) -> float:
    """The stamp at which the change began: a midnight or else a minute, if that is about as likely as the likeliest."""
    sales = series.sales
    since = float(sales.stamps[start])
    if not sales.is_by_time:
        return since
    earliest_row = max((stop for _, stop in series.excluded), default=0)

    def llr_from(stamp: float) -> float:
        row = sales.row_at(stamp)
        if row < earliest_row or (kind == "stopped" and sales.count(series.items, stamp, sales.end)):
            return 0.0
        return one_sided_llr(series.level(row, sales.size), baseline, sign_of(kind))

    for around in _midnights_around(since, sales), _multiples_around(since, _MINUTE):
        best = max(around, key=llr_from)
        if llr_from(best) >= llr_from(since) - _ROUND_START_LLR:
            return best
    return max(_multiples_around(since, 1), key=llr_from)


def arrival_stamp(items: tuple[str, ...], since: float, sales: Sales) -> float | None:
    """When an item that has risen from this stamp on began to sell, if it had not in the older half of the window."""
    sold_at = sales.sold_at(items)
    if len(items) > 1 or sold_at[0] < sales.middle:
        return None
    absence = math.inf if sales.times is None else sales.times[sales.row_at(sold_at[0]) - 1] - sales.times[0]
    if absence < min(_MIN_ABSENCE, sales.seconds_when_full / 3):
        return None
    if sold_at[0] >= since:
        return since
    return _multiples_around(sold_at[0], _unit(sales))[0] if sales.is_by_time else float(sold_at[0])


def end_stamp(items: tuple[str, ...], until: float, sales: Sales) -> float:
    """The stamp at which a change ended: a midnight, if no sale lies between, or else a minute."""
    if not sales.is_by_time:
        return until
    for midnight in sorted(_midnights_around(until, sales), key=lambda midnight: abs(midnight - until)):
        if midnight <= sales.end and not sales.count(items, min(midnight, until), max(midnight, until)):
            return midnight
    before, after = _multiples_around(until, _unit(sales))
    return after if after <= sales.end and sales.count(items, before, until) else before


def next_round_stamp(stamp: float, sales: Sales) -> float:
    """The first stamp from this one on that a sentence can state."""
    return _multiples_around(stamp, _unit(sales) if sales.is_by_time else 1)[1]


def _unit(sales: Sales) -> int:
    return _MINUTE if sales.lookback >= HOUR else 1


def _midnights_around(time: float, sales: Sales) -> tuple[float, float]:
    day = datetime.fromtimestamp(time, sales.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    return day.timestamp(), (day + timedelta(days=1)).timestamp()


def _multiples_around(time: float, unit: int) -> tuple[float, float]:
    return float(math.floor(time / unit) * unit), float(math.ceil(time / unit) * unit)
