"""A till that keeps a wrong clock, in a shop that closes at night and on Sundays."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from streammine.model import Basket, Operation
from streammine.settings.stream import StreamSettings
from tests.stream.support import DAY, HOUR, NOW, ListMiner, at, run, run_to_the_end, split

START = at("2019-09-02T00:00Z")
YEAR = 365 * DAY


def trade(days, per_day, stores=(None,), start=START):
    draw = random.Random(days * per_day)
    open_days = [start + day * DAY + 8 * HOUR for day in range(days) if day % 7 != 6]
    times = sorted(opening + draw.randrange(10 * HOUR) for opening in open_days for _ in range(per_day))
    return [Basket(["tea"], str(n), time, draw.choice(stores), till=draw.choice("123")) for n, time in enumerate(times)]


def with_wrong_till(baskets, ahead, till="9", first=0):
    """The feed with a wrong basket after every fourth and three at its end, and how many those are."""
    feed = []
    for n, basket in enumerate(baskets, 1):
        count = 3 if n == len(baskets) else int(n >= first and n % 4 == 0)
        feed += [basket, *(replace(basket, id=f"x{n}.{k}", time=basket.time + ahead, till=till) for k in range(count))]
    return feed, len(feed) - len(baskets)


def outcome(baskets, **settings):
    """The records of the ticks, and how many baskets did not count, by what became of them."""
    ticks, rejected, waiting = run_to_the_end(baskets, batch=97, **settings)
    return [tick.record for tick in ticks], Counter(record.reason for record in rejected) + Counter(waiting=waiting)


@pytest.mark.parametrize("window", [{"window": "28d"}, {"window": "1d", "slide": "1h"}])
@pytest.mark.parametrize("ahead", [20 * DAY, YEAR])
@pytest.mark.parametrize("per_day", [8, 60])
def test_it_changes_no_tick_though_it_is_first_in_the_morning_or_last_in_the_feed(window, ahead, per_day):
    clean = [replace(basket, till=None) for basket in trade(9, per_day)]
    feed, wrong_baskets = with_wrong_till(clean, ahead, till=None)
    assert outcome(feed, **window) == (outcome(clean, **window)[0], {"waiting": wrong_baskets})


@pytest.mark.parametrize("per_day", [8, 60])
def test_a_weekend_does_not_let_in_a_till_that_is_three_days_ahead(per_day):
    clean = trade(12, per_day)
    feed, _ = with_wrong_till(clean, 3 * DAY, first=20)
    records, others = outcome(feed, window="28d")
    ahead = sum(basket.time >= START + 12 * DAY for basket in feed)
    assert (at(records[-1].end), records[-1].baskets, others) == (
        START + 12 * DAY,
        len(feed) - ahead,
        {"waiting": ahead},
    )


@pytest.mark.parametrize("seed", range(12))
def test_it_waits_among_busy_tills_whose_clocks_are_minutes_apart(seed):
    draw = random.Random(seed)
    feed = [Basket(["tea"], time=START + HOUR + n / 50 - draw.random() * 600) for n in range(600)]
    feed.insert(300, Basket(["tea"], time=START + 20 * DAY))
    records, rejected = outcome(feed, window="28d")
    assert ([record.baskets for record in records], rejected) == ([600], {"waiting": 1})


def test_tills_that_upload_their_weeks_in_turn_lose_nothing():
    clean = sorted(trade(42, 15), key=lambda basket: ((basket.time - START) // (7 * DAY), basket.till))
    records, rejected = outcome(clean, window="8d", slide="1h")
    assert (records[-1].seen, rejected) == (len(clean), {})


def test_a_store_with_one_till_may_open_long_after_the_others_have_closed():
    opened = [replace(basket, till="1") for basket in trade(5, 20, ["new"], start=START + 60 * DAY)]
    records, rejected = outcome(trade(6, 50, ["east", "west"]) + opened, window="7d", segment_field="store")
    assert ((records[-1].segment, records[-1].baskets), rejected) == (("new", 100), {})


@pytest.mark.parametrize("per_day", [8, 200])
@pytest.mark.parametrize("shape", ["baskets", "line items"])
def test_its_baskets_wait_at_the_end_of_an_export_that_is_sorted_by_time(per_day, shape):
    clean = trade(10, per_day)
    feed, wrong_baskets = with_wrong_till(clean, YEAR)
    if shape == "line items":
        feed = [replace(basket, operation=Operation.STATE) for basket in feed]
    feed.sort(key=lambda basket: basket.time)
    assert outcome(feed, window="7d") == (outcome(clean, window="7d")[0], {"waiting": wrong_baskets})


@pytest.mark.parametrize("tills", ["12", "89"])
def test_a_shop_may_reopen_with_most_of_its_tills_or_with_new_ones(tills):
    reopened = [replace(b, till=tills[n % len(tills)]) for n, b in enumerate(trade(2, 20, start=START + 60 * DAY))]
    records, rejected = outcome(trade(6, 50) + reopened, window="7d")
    assert (records[-1].baskets, rejected) == (40, {})


@pytest.mark.parametrize("till", ["1", None])
def test_a_shop_may_reopen_at_a_lower_pace(till):
    before = [replace(basket, till=till and basket.till) for basket in trade(20, 100)]
    after = [replace(basket, till=till) for basket in trade(20, 45, start=START + 35 * DAY)]
    records, others = outcome(before + after, window="28d")
    assert (at(records[-1].end), records[-1].baskets, others) == (START + 55 * DAY, len(after), {})


def test_a_store_that_comes_later_in_the_file_is_guarded_like_the_first():
    first, second = trade(40, 10, ["east"]), trade(40, 11, ["west"])
    wrong = replace(second[50], id="x", time=second[50].time + 20 * DAY)
    settings = {"window": "7d", "segment_field": "store"}
    records, rejected = outcome([*first, *second[:50], wrong, *second[50:]], **settings)
    clean = outcome(first + second, **settings)[0]
    assert ([record.end for record in records], rejected) == ([record.end for record in clean], {})
    assert records[-1].baskets == clean[-1].baskets


@pytest.mark.parametrize("is_live", [False, True])
def test_it_does_not_close_a_window_that_is_one_slide_long(is_live):
    clean = trade(1, 300, start=NOW)
    miner, events = ListMiner(StreamSettings(window="1d", slide="1d")), []
    for n, basket in enumerate(clean):
        now = basket.time if is_live else NOW + YEAR
        wrong = [replace(basket, id=f"x{n}", time=basket.time + 13 * HOUR)] * (n % 10 == 0)
        events += miner.add([replace(each, received=now if is_live else None) for each in (basket, *wrong)], now)
        events += miner.flush(now) if is_live else []
    ticks, rejected = split([*events, *miner.finish(now)])
    assert {tick.record.end for tick in ticks} == {"2026-06-02T00:00:00Z"}
    assert (rejected, ticks[-1].record.baskets) == ([], 330 - miner.gauges().waiting_baskets)


def test_a_live_feed_may_begin_with_it():
    miner, events = ListMiner(StreamSettings(window="1d")), []
    for n, ahead in enumerate([YEAR] * 4 + [0] * 10):
        events += miner.add([Basket(["tea"], time=NOW + n + ahead, received=NOW + n)], NOW + n)
        events += miner.flush(NOW + n)
    ticks, rejected = split(events)
    assert (ticks[-1].record.baskets, rejected, miner.gauges().waiting_baskets) == (10, [], 4)


@pytest.mark.parametrize("per_day", [8, 60])
def test_a_file_with_its_newest_baskets_first_ends_with_the_newest_window(per_day):
    clean = trade(90, per_day)
    expected, (records, rejected) = outcome(clean, window="7d")[0][-1], outcome(clean[::-1], window="7d")
    assert (records[-1].end, records[-1].baskets) == (expected.end, expected.baskets)
    assert rejected == {"late": len(clean) - expected.baskets}


def test_it_keeps_no_sale_waiting_for_the_next_run():
    clean = trade(1, 101)
    feed, wrong_baskets = with_wrong_till(clean, YEAR)
    miner = ListMiner(StreamSettings(window="7d"), durable=True)
    ticks, _ = split([*miner.add(feed[:-3], NOW), *miner.finish(NOW)])
    assert (ticks[-1].record.baskets, miner.gauges().waiting_baskets) == (101, wrong_baskets - 3)


@pytest.mark.parametrize(("days", "forgotten"), [(6, []), (13, ["kiosk"])])
def test_a_store_that_keeps_a_wrong_clock_has_no_other_forgotten_early(days, forgotten):
    feed = trade(1, 10, ["kiosk"]) + trade(days, 80, ["east", "west"], start=START + DAY)
    wrong = [replace(b, segment="new", time=b.time + YEAR) if n > 50 and n % 3 == 0 else b for n, b in enumerate(feed)]
    ticks, _ = run(wrong, window="1d", segment_field="store", forget_after="10d")
    assert [tick.record.segment for tick in ticks if tick.forgotten] == forgotten


@pytest.mark.parametrize("names_tills", [True, False])
@pytest.mark.parametrize("lead", [2, 3, 13, 365])
@pytest.mark.parametrize("since", [0, 9])
@pytest.mark.parametrize("settings", [{"window": "7d"}, {"window": "28d"}, {"window": "7d", "slide": "1h"}])
def test_a_sorted_export_ends_where_the_other_tills_do(names_tills, lead, since, settings):
    draw = random.Random(lead)
    feed = []
    for basket in trade(12, 600):
        till = draw.choice("12345678")
        is_wrong = till == "8" and basket.time >= START + since * DAY
        feed.append(replace(basket, time=basket.time + is_wrong * lead * DAY, till=till if names_tills else None))
    feed.sort(key=lambda basket: basket.time)
    records, others = outcome(feed, **settings)
    ahead = sum(basket.time >= START + 12 * DAY for basket in feed)
    assert (START + 11 * DAY < at(records[-1].end) <= START + 12 * DAY, others) == (True, {"waiting": ahead})


def chain(days, tills, per_day=240):
    """Tills that take turns, every day from eight o'clock."""
    return [
        Basket(["tea"], f"{day}.{n}", START + day * DAY + 8 * HOUR + n * 40_000 // per_day, till=str(n % tills))
        for day in range(days)
        for n in range(per_day)
    ]


WINDOWS = [{"window": "7d"}, {"window": "28d"}, {"window": "7d", "slide": "1h"}]


@pytest.mark.parametrize(("tills", "left"), [(2, 1), (3, 1), (6, 1), (12, 2)])
@pytest.mark.parametrize("days", [1, 9])
@pytest.mark.parametrize("settings", WINDOWS)
def test_the_window_follows_the_tills_that_stay_open(tills, left, days, settings):
    feed = [each for each in chain(9 + days, tills) if each.time < START + 9 * DAY or int(each.till) < left]
    records, others = outcome(feed, **settings)
    assert (records[-1].seen, others) == (len(feed), {})


@pytest.mark.parametrize(("tills", "wrong"), [(2, 1), (12, 2), (12, 4)])
@pytest.mark.parametrize(("days", "since", "lead"), [(12, 8, 3), (12, 0, 3), (12, 10, 1), (40, 2, 20)])
@pytest.mark.parametrize("settings", WINDOWS)
def test_tills_that_are_ahead_together_wait(tills, wrong, days, since, lead, settings):
    def dated(basket):
        is_wrong = int(basket.till) < wrong and basket.time >= START + since * DAY
        return replace(basket, time=basket.time + is_wrong * lead * DAY)

    feed = sorted(map(dated, chain(days, tills)), key=lambda basket: basket.time)
    ahead = sum(basket.time >= START + days * DAY for basket in feed)
    records, others = outcome(feed, **settings)
    assert (records[-1].seen, others) == (len(feed) - ahead, {"waiting": ahead})


def test_a_restart_remembers_which_till_skipped_days():
    feed = [replace(each, time=each.time + 3 * DAY * (each.till == "0")) for each in chain(20, tills=2)]
    feed.sort(key=lambda basket: basket.time)
    before = ListMiner(StreamSettings(window="7d"), durable=True)
    list(before.add(feed[:4000], NOW, defer_ticks=True))
    after = ListMiner(StreamSettings(window="7d"), durable=True)
    after.restore(before.take_entries(), [])
    ticks, _ = split([*after.add(feed[4000:], NOW), *after.finish(NOW)])
    assert (at(ticks[-1].record.end), after.gauges().waiting_baskets) == (START + 20 * DAY, 360)


@pytest.mark.parametrize("wrong", [1, 2])
def test_tills_that_are_a_year_ahead_wait_in_a_small_shops_first_days(wrong):
    def dated(basket):
        return replace(basket, time=basket.time + YEAR * (int(basket.till) < wrong and basket.time >= START + 4 * DAY))

    feed = sorted(map(dated, chain(6, tills=6, per_day=60)), key=lambda basket: basket.time)
    records, others = outcome(feed, window="7d", slide="1h")
    assert (records[-1].seen, others) == (360 - 20 * wrong, {"waiting": 20 * wrong})
