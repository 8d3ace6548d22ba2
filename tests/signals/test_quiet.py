"""What is no signal. In each shop a stock-out is still found, so silence is not just blindness."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from msgspec.structs import replace

from streammine.model import Basket
from tests.signals.shop import DAY, MONDAY, SHARES, between, day_of, outline, replay, sales

STOCK_OUT = {"bananas": between(44, 99, 0)}
ONLY_THAT = [("bananas", "stopped")]
ROUTINES = {
    "beer": lambda day, _: np.where(day % 7 >= 4, 4, 0.5),
    "tea": lambda day, _: 2 * (day % 7 < 5),
    "jam": lambda day, _: 5 * (day % 7 // 1 == 1),
    "bread": lambda day, _: 3 * (day % 1 < 10.5 / 24),
}


@pytest.mark.parametrize(
    "options",
    [{}, {"window": 9000}, *({"window": days, "slide": "4h"} for days in ("28d", "12d", "7d", "3d"))],
    ids=str,
)
def test_what_happens_every_day_or_week(options):
    assert outline(replay(sales(46, ROUTINES | STOCK_OUT, a_day=400), **options)) == ONLY_THAT


def test_a_new_weekly_routine_is_news_only_at_first():
    signals = replay(sales(85, {"jam": lambda day, _: np.where((day > 28) & (day % 7 // 1 == 2), 5, 1)}))
    assert signals and all(day_of(signal.since) < 45 for signal in signals)


def test_a_window_of_hours_learns_the_day_after_seeing_it_once():
    signals = replay(sales(9, {"bread": ROUTINES["bread"]}, a_day=1500), window="8h", slide="15m")
    assert signals and all(day_of(signal.since) < 1 for signal in signals)


def test_mornings_stay_mornings_across_a_clock_change():
    zone, baskets = ZoneInfo("America/New_York"), sales(35, {"bread": ROUTINES["bread"]}, a_day=1000)

    def local(time):  # The clocks went forward on 10 March.
        return datetime.fromtimestamp(time + 42 * DAY, ZoneInfo("UTC")).replace(tzinfo=zone).timestamp()

    moved = [replace(each, time=local(each.time)) for each in baskets]
    assert replay(moved, slide="1h", timezone=zone.key) == []


def test_a_weekend_item_that_runs_out_at_a_weekend():
    signals = replay(sales(50, {"beer": lambda day, _: 4 * (day % 7 >= 5) * (day < 38)}))
    assert outline(signals) == [("beer", "stopped")]
    assert day_of(signals[0].end) == 41


def test_a_weekend_items_rise_is_not_over_on_monday():
    signals = replay(sales(49, {"jam": lambda day, _: (day % 7 >= 5) * np.where(day < 32, 2, 8)}))
    assert outline(signals) == [("jam", "rising")]


@pytest.mark.parametrize(
    "is_kept",
    [
        pytest.param(lambda at, day: day % 7 < 6 or at % 10 == 0, id="quiet Sundays"),
        pytest.param(lambda at, day: day // 1 != 33 or at % 20 == 0, id="one quiet day"),
        pytest.param(lambda at, day: not 30 <= day < 35, id="a closed shop"),
        pytest.param(lambda at, day: not 30.5 <= day < 31.6, id="a missing upload"),
    ],
)
def test_less_trade(is_kept):
    baskets = [each for at, each in enumerate(sales(46, STOCK_OUT)) if is_kept(at, day_of(each))]
    assert outline(replay(baskets, slide="6h")) == ONLY_THAT


@pytest.mark.parametrize("receipts, lines", [(1, 5000), (30, 300)])
def test_a_wholesale_order(receipts, lines):
    order = ["tea", *(f"trade pack {number}" for number in range(lines))]
    orders = [Basket(order, f"order {at}", MONDAY + 30.5 * DAY + at) for at in range(receipts)]
    assert outline(replay(sorted(sales(46, STOCK_OUT) + orders, key=day_of))) == ONLY_THAT


def test_sales_that_vary_from_day_to_day_more_than_by_chance():
    draw = np.random.default_rng(1)
    levels = {item: draw.gamma(11, 1 / 11, 46) for item in SHARES}
    factors = {item: lambda day, _, level=level: level[day.astype(int)] for item, level in levels.items()}
    *others, last = (each for each in replay(sales(46, factors | STOCK_OUT, a_day=1500)) if each.kind != "over")
    halved_or_doubled = sum(np.count_nonzero((level < 0.5) | (level > 2)) for level in levels.values())
    assert outline([last]) == ONLY_THAT and len(others) <= 2 < 20 < halved_or_doubled
