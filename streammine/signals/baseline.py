"""What a series would have sold without a change, and how much it varies, going by the same hours in the past."""

from enum import Enum, auto
from statistics import median

import numpy as np

from streammine.mining.arrays import Flags, Values
from streammine.model import SignalKind
from streammine.signals.sales import DAY, HOUR, WEEK, Sales
from streammine.signals.series import Level, Periods, Series, sign_of

_MAX_WEEKS_BACK = 8
_MAX_DAYS_BACK = 28
_MIN_BLOCKS = 12
_MAX_BLOCKS = 48
"""Where there are too few days to show how sales vary, the rows are cut into so many blocks."""
_VARIANCE_BY_CHANCE = 1.3
"""A few Poisson counts often show this much of their true variance, so only what is over it is overdispersion."""


class Basis(Enum):
    """Where a baseline comes from: the same hours of earlier weeks, those of earlier days, or all the rows before."""

    WEEKS = auto()
    DAYS = auto()
    WINDOW = auto()


def baseline_for(series: Series, first: int, stop: int, level: Level, before: Level) -> tuple[Level, Basis]:
    """The baseline of these rows, which have this `level`. `before` is the level of all the rows before the change.

    It comes from the most alike periods that have had over half as much exposure.
    """
    sales = series.sales
    extra_days = _extra_days(sales, first, stop)
    if extra_days:
        # Nine days may hold two weekends, so the earlier weeks' days are mixed in the same way.
        extra_stop, share = extra_days
        extra = series.total(_earlier_weeks(sales, first, extra_stop))
        rest = Level(before.sold - extra.sold, before.exposure - extra.exposure)
        if extra.exposure > 0 and rest.exposure > 0:
            rate = share * extra.rate + (1 - share) * rest.rate
            return Level(rate * before.exposure, before.exposure), Basis.WEEKS
        return before, Basis.WINDOW
    for earlier, basis in (_earlier_weeks, Basis.WEEKS), (earlier_days, Basis.DAYS):
        baseline = series.total(earlier(sales, first, stop))
        if baseline.exposure > level.exposure / 2:
            return baseline, basis
    return before, Basis.WINDOW


def overdispersion(series: Series, start: int, kind: SignalKind) -> float:
    """How many times the Poisson variance the rows before `start` show, on the side of this kind of change.

    The sides are kept apart, since offers only push sales up.
    """
    deviations: list[float] = []
    for periods in _samples_before(series.sales, start):
        counts, exposures = series.by_period(periods)
        counts = counts[exposures > 0]
        exposures = exposures[exposures > 0]
        if len(counts) > 1:
            # Anscombe's square root gives a Poisson count a variance of one.
            expected = exposures * counts.sum() / exposures.sum()
            residuals = sorted((2 * sign_of(kind) * (np.sqrt(counts + 0.375) - np.sqrt(expected + 0.375))).tolist())
            middle = median(residuals)
            deviations += (residual - middle for residual in residuals[(len(residuals) + 1) // 2 :])
    if len(deviations) < 2:
        return 1.0
    variance = sum(deviation**2 for deviation in deviations) / len(deviations)
    # A few samples give only a rough idea of the ups and downs. But these scale sales, and hardly ever end them.
    caution = 1 if kind == "stopped" else 1.5 + 10 / len(deviations)
    return 1 + caution * max(0, variance - _VARIANCE_BY_CHANCE)


def earlier_days(sales: Sales, first: int, stop: int, *, alike: bool = True) -> Periods:
    """The same hours on earlier days: weekdays for a weekday and weekends for a weekend, or else the others."""
    return _shifted(sales, first, stop, DAY, _MAX_DAYS_BACK, alike=alike)


def is_over_a_week(sales: Sales, first: int, stop: int) -> bool:
    """Whether these rows cover more than a week."""
    return sales.seconds > WEEK and first < stop and sales.local_times[stop - 1] - sales.local_times[first] > WEEK


def is_whole_weeks_before(sales: Sales, row: int, later: int) -> bool:
    """Whether one row lies a whole number of weeks before another, give or take six hours."""
    if sales.times is None or not row < later < sales.size:
        return False
    weeks, rest = divmod(sales.local_times[later] - sales.local_times[row] + DAY / 4, WEEK)
    return bool(weeks and rest < DAY / 2)


def _earlier_weeks(sales: Sales, first: int, stop: int) -> Periods:
    return _shifted(sales, first, stop, WEEK, _MAX_WEEKS_BACK)


def _extra_days(sales: Sales, first: int, stop: int) -> tuple[int, float] | None:
    """For rows of over a week: where the days end that they hold once more than the others, and those days' share."""
    if not is_over_a_week(sales, first, stop):
        return None
    times = sales.local_times
    seconds = float(times[stop - 1] - times[first])
    weeks, extra = divmod(seconds, WEEK)
    return int(times.searchsorted(times[first] + extra, side="right")), (weeks + 1) * extra / seconds


def _samples_before(sales: Sales, start: int) -> list[Periods]:
    """Groups of alike periods before this row, each as long as the rows from it on, but no longer than a day."""
    if sales.seconds >= 3 * DAY:
        last_day = max(start, int(sales.local_times.searchsorted(sales.local_times[-1] - DAY, side="right")))
        groups = (earlier_days(sales, last_day, sales.size, alike=alike) for alike in (True, False))
        return [(firsts[stops <= start], stops[stops <= start]) for firsts, stops in groups]
    length = max(1, min(sales.size - start, start // _MIN_BLOCKS))
    stops = np.arange(start, length - 1, -length)[:_MAX_BLOCKS]
    return [(stops - length, stops)]


def _shifted(sales: Sales, first: int, stop: int, step: int, max_steps: int, *, alike: bool = True) -> Periods:
    """The periods that lie whole steps of time before these rows, within the window and clear of the rows."""
    if sales.seconds < step / 2 or first >= stop:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    times = sales.local_times
    begin = float(times[first])
    end = float(times[stop - 1])
    slack = min(HOUR, (end - begin) / 4)  # A shop's first basket comes a little later on one day than on another.
    max_steps = min(max_steps, int((begin - times[0] + slack) // step))
    lags = step * np.arange((end - begin) // step + 1, max_steps + 1)
    if step == DAY:
        is_alike = _is_weekend(end - lags) == _is_weekend(end)
        if end - begin > DAY:
            is_alike &= _is_weekend(begin - lags) == _is_weekend(begin)
        lags = lags[is_alike == alike]
    return times.searchsorted(begin - lags), times.searchsorted(end - lags, side="right")


def _is_weekend(local_time: Values | float) -> Flags:
    return np.asarray((local_time // DAY + 3) % 7 >= 5)  # Day 0 was a Thursday.
