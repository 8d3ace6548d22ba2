"""The figures that a signal states. Unlike its test, they leave no basket out."""

from msgspec import Struct

from streammine.signals.episodes import Episode, Estimate, Items, Odometer
from streammine.signals.history import History
from streammine.signals.money import Revenue, revenue_between
from streammine.signals.sales import Sales
from streammine.signals.series import Series

_MIN_BASELINE_SHARE = 1 / 3
"""Once less of the window than this lies before a change, its baseline is no longer estimated afresh."""


class Figures(Struct):
    """What was sold in a change, and what would have been without it."""

    count: int
    expected: float


def figures_until(episode: Episode, until: float, history: History) -> Figures:
    """The figures of an episode from its start up to this stamp."""
    sales = history.sales
    count = episode.expired_count + sales.count(episode.items, episode.counted_from, until)
    series = history.series(episode.items)
    stop = sales.row_at(until)
    start = sales.row_at(episode.since)
    if episode.estimate is None or start >= _MIN_BASELINE_SHARE * sales.size:
        expected = history.expected_sales(episode, stop, series.level(start, stop))
        return Figures(count, expected * wholesale_factor(series, episode.since))
    known = sales.row_at(episode.estimate.until)
    exposure = series.level(known, max(known, stop)).exposure - series.level(min(known, stop), known).exposure
    return Figures(count, max(0, episode.estimate.expected + episode.estimate.rate * exposure))


def opening_money(items: Items, since: float, sales: Sales) -> tuple[Revenue | None, float | None]:
    """What the items have taken since this stamp, and what they took for each basket before it, if there is money."""
    orders = sales.money(items, sales.start)
    if orders is None or not orders["amount"].any():
        return None, None
    revenue = revenue_between(orders, since, sales.end)
    earlier = revenue_between(orders, sales.start, since)
    if earlier.largest and (count := sales.count(items, sales.start, since)):
        return revenue, max(0, earlier.amount / count)
    return revenue, max(0, revenue.amount / max(1, sales.count(items, since, sales.end)))


def money_until(episode: Episode, until: float, sales: Sales) -> Revenue | None:
    """What an episode's items took from its start up to this stamp."""
    orders = None if episode.basket_amount is None else sales.money(episode.items, episode.counted_from)
    return None if orders is None else episode.expired_money + revenue_between(orders, episode.counted_from, until)


def wholesale_factor(series: Series, since: float) -> float:
    """How many baskets held the items before this stamp, for each one that is no wholesale order."""
    sales = series.sales
    ordinary = int(series.rows.searchsorted(sales.row_at(since)))
    return sales.count(series.items, sales.start, since) / ordinary if ordinary else 1.0


def advanced(odometer: Odometer, history: History) -> Odometer:
    """The odometer's reading at the newest basket."""
    sales = history.sales
    exposure = odometer.exposure + history.exposure_from(sales.row_at(odometer.until))
    return Odometer(exposure, sales.newest, history.exposure_from(0) / sales.size)


def renew_estimate(episode: Episode, history: History, expected: float | None = None) -> None:
    """Bring a standing episode's expected sales up to the newest basket, unless they are given."""
    sales = history.sales
    earlier = episode.estimate
    start = sales.row_at(episode.since)
    if episode.found_at > sales.end or start >= sales.size:
        return
    if expected is None:
        expected = figures_until(episode, sales.end, history).expected
    exposure = history.series(episode.items).level(start, sales.size).exposure
    rate = earlier.rate if earlier and episode.since < sales.start else expected / max(1, exposure)
    episode.estimate = Estimate(expected, sales.newest, rate, rate * exposure / (sales.size - start))
