"""Windows of event time, segments, and clocks that are wrong."""

import random
import tracemalloc
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streammine.model import Basket
from streammine.settings.stream import StreamSettings
from streammine.stream.calendar import Calendar
from streammine.stream.clock import clock
from tests import naive
from tests.stream.support import (
    DAY,
    HOUR,
    NOW,
    ListMiner,
    Reader,
    at,
    counts_of,
    random_baskets,
    run,
    run_to_the_end,
    split,
)

START = at("2017-03-01T00:00Z")


def sales(count, start=START, gap=600, segment=None):
    return [Basket(["tea", "jam"], time=start + n * gap, segment=segment) for n in range(count)]


def reasons(rejected):
    return [(reject.reason, reject.number) for reject in rejected]


def stamped(time, segment=None):
    return Basket(["oil"], time=time, segment=segment, number=7)


@given(st.integers(0, 999), st.sampled_from([(6, 1), (5, 2), (24, 24), (48, 24)]), st.integers(1, 60))
def test_each_store_holds_the_baskets_of_its_own_window(seed, hours, batch):
    (window, slide), draw = hours, random.Random(seed)
    baskets = [
        Basket(items, time=START + (n + draw.random() * (window - slide)) * HOUR, segment=draw.choice("ab"))
        for n, items in enumerate(random_baskets(seed, 120))
    ]
    settings = {"window": f"{window}h", "slide": f"{slide}h", "min_count": 2, "segment_field": "store", "trend": True}
    (ticks, rejected), reader = run(baskets, batch=batch, **settings), Reader()
    assert not rejected
    for tick in ticks:
        record, start, end = tick.record, at(tick.record.start), at(tick.record.end)
        seen = [basket for basket in baskets if basket.segment == record.segment and basket.time < end]
        seen = seen[: record.seen]
        assert end - start == window * HOUR
        assert end - slide * HOUR <= max(basket.time for basket in seen)
        expected = naive.rules([basket.items for basket in seen if basket.time >= start], 2)
        assert counts_of(tick.rules.rules()) == expected
        assert reader.apply(tick).rules_of(record.segment) == set(expected)
        assert tick.rules.previous_baskets == sum(2 * start - end <= basket.time < start for basket in seen)


def test_an_old_basket_counts_inside_the_window_and_is_late_outside_it():
    baskets = [*sales(10, gap=DAY), stamped(START + 3 * DAY), stamped(START + 3 * DAY - 1)]
    ticks, rejected = run(baskets, window="7d")
    assert ticks[-1].record.baskets == 8
    assert reasons(rejected) == [("late", 7)]
    assert "2017-03-04T00:00:00Z" in rejected[0].detail


def test_an_old_basket_at_the_end_of_a_single_day_does_not_take_the_window():
    ticks, _ = run([*sales(300, gap=1), stamped(START - 900 * DAY)], window="7d")
    assert ticks[-1].record.baskets == 300


def test_a_long_gap_brings_one_tick():
    ticks, rejected = run(sales(3, gap=0) + sales(3, START + 3000 * DAY, gap=0), window="1m", slide="1s")
    assert ([tick.record.baskets for tick in ticks], rejected) == ([3, 3], [])


def test_a_filling_window_is_projected_from_the_rate_so_far():
    ticks, _ = run(sales(300, gap=DAY / 100), window="10d", min_support="5%")
    assert [tick.record.min_count for tick in ticks] == [50, 50, 15]


@pytest.mark.parametrize(
    ("zone", "time", "start", "end"),
    [
        ("Europe/Berlin", "2024-03-31T12:00Z", "2024-03-25T00:00:00+01:00", "2024-04-01T00:00:00+02:00"),
        ("Europe/Berlin", "2024-10-27T22:30Z", "2024-10-21T00:00:00+02:00", "2024-10-28T00:00:00+01:00"),
        ("America/Santiago", "2024-09-07T18:00Z", "2024-09-01T00:00:00-04:00", "2024-09-08T01:00:00-03:00"),
        ("Asia/Kathmandu", "2024-01-01T18:15Z", "2023-12-27T00:00:00+05:45", "2024-01-03T00:00:00+05:45"),
    ],
)
def test_days_follow_the_zone(zone, time, start, end):
    (tick,), _ = run([stamped(at(time))], window="7d", timezone=zone)
    assert (tick.record.start, tick.record.end) == (start, end)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Havana", "Australia/Lord_Howe"])
@pytest.mark.parametrize("slide", [timedelta(minutes=20), timedelta(hours=1), timedelta(hours=2), timedelta(days=1)])
def test_every_moment_of_a_year_lies_in_its_window(zone, slide):
    calendar, end = Calendar(timedelta(days=1), slide, ZoneInfo(zone)), 0
    for time in range(int(at("2024-03-01T00:00Z")), int(at("2024-11-10T00:00Z")), 1500):
        end = end if time < end else calendar.end_after(time)
        assert calendar.start_before(end) <= time < end


def test_weeks_begin_on_monday():
    (tick,), _ = run([stamped(at("2024-05-15T12:00Z"))], window="4w", slide="1w")
    assert tick.record.end == "2024-05-20T00:00:00Z"


@pytest.mark.parametrize("wrong_time", [at("2099-01-01T00:00Z"), at("2021-01-01T00:00Z"), NOW])
@pytest.mark.parametrize("place", [0, 1, 250, 499, 500])
@pytest.mark.parametrize("batch", [1, 1000])
def test_one_wrong_clock_changes_nothing(wrong_time, place, batch):
    baskets = sales(500)
    feed = [*baskets[:place], stamped(wrong_time), *baskets[place:]]
    ticks, rejected, waiting = run_to_the_end(feed, batch=batch, window="2d")
    assert (rejected, waiting) == ([], 1)
    assert [tick.record for tick in ticks] == [tick.record for tick in run(baskets, window="2d")[0]]


@pytest.mark.parametrize("ahead", [12 * HOUR, 40 * DAY, 900 * DAY])
def test_a_till_that_keeps_a_wrong_clock_waits_throughout(ahead):
    baskets = [stamped(b.time + ahead) if n % 4 == 1 else b for n, b in enumerate(sales(1000, gap=10))]
    ticks, rejected, waiting = run_to_the_end(baskets + sales(20, START + 10_000, gap=1), window="3h")
    assert (rejected, waiting, ticks[-1].record.baskets) == ([], 250, 770)


@pytest.mark.parametrize("after", [2, 300])
def test_a_shop_that_reopens_carries_on(after):
    ticks, rejected = run(sales(300) + sales(after, START + 35 * DAY, gap=60), window="7d")
    assert (ticks[-1].record.baskets, rejected) == (after, [])


def test_one_last_basket_does_not_empty_the_window():
    ticks, rejected, waiting = run_to_the_end([*sales(300), stamped(START + 35 * DAY)], window="7d")
    assert (ticks[-1].record.baskets, rejected, waiting) == (300, [], 1)


def test_a_store_that_seldom_sells_keeps_pace_with_the_others():
    busy = sales(2000, gap=HOUR, segment="busy")
    seldom = [*sales(150, gap=1, segment="seldom"), stamped(START + 80 * DAY, "seldom")]
    ticks, rejected = run(sorted(busy + seldom, key=lambda basket: basket.time), window="7d", segment_field="store")
    assert ({tick.record.segment: tick.record.seen for tick in ticks}, rejected) == ({"busy": 2000, "seldom": 151}, [])


@pytest.mark.parametrize("delay", [DAY / 2, 3 * DAY, 40 * DAY])
@pytest.mark.parametrize("first", [0, 1])
def test_a_delayed_upload_loses_nothing(delay, first):
    stores = [sales(300, START + delay, segment="live"), sales(300, segment="delayed")]
    baskets = [basket for pair in zip(stores[first], stores[1 - first], strict=True) for basket in pair]
    ticks, rejected = run(baskets, window="1h", slide="1h", segment_field="store")
    assert ({tick.record.segment: tick.record.seen for tick in ticks}, rejected) == ({"live": 300, "delayed": 300}, [])


def test_a_live_feed_follows_the_machines_clock_and_never_passes_it():
    miner = ListMiner(StreamSettings(window="1h"))

    def feed(*times, now):
        baskets = [Basket(["tea"], time=time, received=now) for time in times]
        ticks, rejected = split([*miner.add(baskets, now), *miner.flush(now)])
        return ticks[-1].record.seen if ticks else None, rejected, miner.gauges().waiting_baskets

    morning = NOW + 14 * HOUR
    assert feed(None, now=NOW) == (1, [], 0)
    assert feed(morning, now=morning) == (2, [], 0)
    assert feed(at("2099-01-01T00:00Z"), morning + 12 * HOUR, now=morning) == (None, [], 2)
    assert feed(morning + 1, morning + 2, now=morning) == (4, [], 2)
    assert feed(morning + 12 * HOUR + 5, now=morning + 12 * HOUR) == (6, [], 1)


def test_the_room_for_baskets_that_wait_is_bounded(monkeypatch):
    monkeypatch.setattr(clock, "ROOM", 100)
    feed = [each for basket in sales(1000, gap=60) for each in (basket, stamped(basket.time + 4000 * DAY))]
    ticks, rejected, waiting = run_to_the_end(feed, window="7d")
    assert (ticks[-1].record.baskets, {each.reason for each in rejected}) == (1000, {"wrong_clock"})
    assert 1000 - len(rejected) == waiting < 150


def test_older_history_does_not_move_the_window():
    newer, older = sales(1000, START + 20 * DAY), sales(2800)
    ticks, rejected = run(newer + older, window="7d")
    assert [tick.record for tick in ticks] == [tick.record for tick in run(newer, window="7d")[0]]
    assert len(rejected) == len(older)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", [{"window": "7d"}, {"window": "2d", "slide": "1h"}])
def test_baskets_in_any_order_end_with_the_same_window(seed, settings):
    baskets = sales(1500)
    expected = run(baskets, **settings)[0][-1].record
    last = run(random.Random(seed).sample(baskets, len(baskets)), **settings)[0][-1].record
    assert (last.end, last.baskets) == (expected.end, expected.baskets)


def test_a_basket_with_no_time_is_rejected():
    assert reasons(run([Basket(["tea"], number=3)], window="1d")[1]) == [("no_time", 3)]


def test_a_silent_store_keeps_its_rules_until_it_is_forgotten():
    baskets = sales(5, segment="closed") + sales(240, gap=HOUR, segment="open")
    settings = {"window": 5, "slide": 5, "min_count": 2, "segment_field": "store"}
    assert Reader().apply(*run(baskets, **settings)[0]).rules_of("closed")
    ticks, _ = run(baskets, forget_after="7d", **settings)
    assert not Reader().apply(*ticks).rules_of("closed")
    assert [tick.record.segment for tick in ticks if tick.forgotten] == ["closed"]


def test_a_store_that_last_sold_on_day_zero_is_forgotten():
    baskets = sales(32, start=0, gap=0, segment="closed") + sales(480, start=HOUR, gap=HOUR, segment="open")
    ticks, _ = run(baskets, window=5, segment_field="store", forget_after="7d")
    assert [tick.record.segment for tick in ticks if tick.forgotten] == ["closed"]


def test_segments_are_limited_in_number():
    ticks, rejected = run([stamped(0, name) for name in "abca"], segment_field="store", max_segments=2)
    assert reasons(rejected) == [("too_many_segments", 7)]
    assert {tick.record.segment: tick.record.seen for tick in ticks} == {"a": 2, "b": 1}


def test_an_idle_segment_costs_kilobytes():
    miner = ListMiner(StreamSettings(window="28d", segment_field="store", min_count=2))
    list(miner.add(sales(300, gap=1, segment="first"), NOW))
    list(miner.flush(NOW))
    tracemalloc.start()
    list(miner.add([basket for store in range(300) for basket in sales(3, segment=str(store))], NOW))
    list(miner.flush(NOW))
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert miner.gauges().segments == 301
    assert used / 300 < 12_000
