"""What is said, when, and how it ends."""

import random

import numpy as np
import pytest
from msgspec.structs import replace

from streammine.model import CANCELLED
from streammine.signals.sentences import sentence
from tests.signals.shop import DAY, MONDAY, NOW, between, day_of, new_miner, outline, replay, sales, signals_in


def test_a_stock_out_is_said_once_and_closed_when_sales_resume():
    baskets = sales(50, {"bananas": between(30, 33, 0)})
    stop, over = signals = replay(baskets)
    assert outline(signals) == [("bananas", "stopped"), ("bananas", "back")]
    assert (stop.count, stop.since, stop.end, stop.tick) == (0, "2024-01-31T00:00:00Z", "2024-02-01T00:00:00Z", 31)
    assert stop.expected == pytest.approx(0.25 * sum(30 < day_of(each) < 31 for each in baskets), rel=0.25)
    assert sentence(stop) == f"bananas: none sold since 31 January, {stop.expected:.0f} expected"
    assert (over.since, over.was, day_of(over.end), over.count) == (stop.since, "stopped", 34, 0)
    first_sale = next(each for each in baskets if day_of(each) > 31 and "bananas" in each.items)
    assert day_of(over.until) == day_of(first_sale)
    assert sentence(over).startswith("bananas: selling again after the stop of 31 January: none until 08:04 on 3 Feb")


@pytest.mark.parametrize("factor, kind", [(0.3, "falling"), (3, "rising")])
def test_a_lasting_change_becomes_the_usual_level(factor, kind):
    baskets = sales(80, {"beer": between(30, 99, factor)})
    first, over = signals = replay(baskets)
    assert outline(signals) == [("beer", kind), ("beer", "settled")]
    assert day_of(first.since) == pytest.approx(30, abs=1) and day_of(first.end) <= 33
    assert day_of(over.end) == pytest.approx(51, abs=1)
    for signal in signals:
        span = day_of(signal.since), day_of(signal.end)
        assert signal.count == sum("beer" in each.items and span[0] <= day_of(each) < span[1] for each in baskets)


@pytest.mark.parametrize("window", ["28d", "7d", 5000])
def test_a_stock_out_stands_for_eight_weeks_and_its_return_is_no_rise(window):
    stop, over = replay(sales(90, {"beer": between(30, 84, 0)}), window=window)
    assert (stop.kind, over.reason, over.count) == ("stopped", "back", 0)
    assert over.expected == pytest.approx(54 * 200 * 0.15, rel=0.25)


def test_an_item_that_returns_after_its_stop_was_given_up_is_not_new():
    signals = replay(sales(130, {"beer": between(30, 125, 0), "jam": between(0, 127, 0)}))
    told = [(*each.items, each.reason or each.arrival or each.kind) for each in signals]
    assert told == [("beer", "stopped"), ("beer", "settled"), ("beer", "again"), ("jam", "new")]
    assert day_of(signals[1].until) >= 30 + 56


def test_one_sale_ends_a_stop_at_the_next_tick():
    baskets, miner = sales(33, {"milk": between(30, 99, 0)}), new_miner()
    assert outline(signals_in([*miner.add(baskets, NOW), *miner.flush(NOW)])) == [("milk", "stopped")]
    sale = replace(baskets[-1], id="last", items=["milk"], time=baskets[-1].time + 1)
    (over,) = signals_in([*miner.add([sale], NOW), *miner.flush(NOW)])
    assert (over.reason, over.count, day_of(over.until)) == ("back", 0, day_of(sale))


def test_a_launch_is_over_when_a_trickle_is_left():
    signals = replay(sales(44, {"jam": lambda day, _: np.select([day < 30, day < 33], [0, 8], 0.2)}))
    assert outline(signals)[:2] == [("jam", "rising"), ("jam", "back")]


def test_a_fall_is_not_over_at_a_fifth_of_usual():
    signals = replay(sales(46, {"milk": lambda day, _: np.select([day < 30, day < 36], [1, 0.03], 0.2)}))
    assert [each for each in signals if each.was == "falling"] == [] and signals[-1].kind == "falling"


def test_a_standing_count_follows_amendments_and_a_restart():
    baskets, miner = sales(34, {"jam": between(30, 99, 5)}), new_miner(durable=True)
    list(miner.add(baskets, NOW))
    void = next(each for each in baskets if day_of(each) > 31 and "jam" in each.items)

    def count(miner, more):
        *_, tick = *miner.add(more, NOW), *miner.flush(NOW)
        (story,) = tick.stories
        return story.signal.count, story.signal.since

    sold, since = count(miner, [])
    assert sold == sum("jam" in each.items and day_of(each) >= day_of(since) for each in baskets)
    assert count(miner, [replace(void, status=CANCELLED)]) == (sold - 1, since)
    restarted = new_miner(durable=True)
    restarted.restore({key: value for key, value in miner.take_entries().items() if value}, [])
    assert count(restarted, []) == (sold - 1, since)


def test_a_settled_rise_is_still_expected_to_sell_when_its_baseline_has_left_the_window():
    rise, over = replay(sales(60, {"jam": lambda day, _: np.select([day < 23, day < 30], [0.1, 0], 3)}, seed=3))
    assert (over.reason, over.expected > rise.expected > 0) == ("settled", True)


def test_the_stop_of_a_new_item_closes_with_the_sales_that_were_lost():
    signals = replay(sales(52, {"jam": lambda day, _: 2 * (((day >= 30) & (day < 42)) | (day >= 48))}))
    stop, over = (each for each in signals if "stopped" in (each.kind, each.was))
    assert over.expected == pytest.approx(6 * 200 * 0.16, rel=0.3) and over.expected > stop.expected


def test_a_second_stock_out_is_a_second_signal():
    signals = replay(sales(45, {"bananas": lambda day, _: ~np.isin(day // 1, [30, 31, 37])}))
    assert [kind for _, kind in outline(signals)] == ["stopped", "back", "stopped", "back"]


def test_a_fall_that_becomes_a_stop_gives_way_to_it():
    signals = replay(sales(42, {"milk": lambda day, _: np.select([day < 30, day < 36], [1, 0.35], 0)}))
    assert [kind for _, kind in outline(signals)] == ["falling", "replaced", "stopped"]


@pytest.mark.parametrize("seed", range(4))
def test_a_stock_out_after_a_trickle_ends_as_a_stop(seed):
    signals = replay(sales(50, {"milk": lambda day, _: np.select([day < 30, day < 32], [1, 0.05], 0)}, seed=seed))
    assert signals[-1].kind == "stopped"


def test_an_item_that_runs_out_during_its_offer_has_stopped():
    signals = replay(sales(35, {"jam": lambda day, _: np.select([day < 30, day < 34], [1, 5], 0)}))
    assert [kind for _, kind in outline(signals)] == ["rising", "back", "stopped"]


def test_the_end_of_a_new_items_short_run_is_no_stop():
    signals = replay(sales(45, {"jam": lambda day, _: 3 * (day // 1 == 30)}))
    assert outline(signals) == [("jam", "rising"), ("jam", "back")]


def test_a_best_seller_that_runs_out_at_ten_is_known_by_noon():
    baskets, miner = sales(31, {"milk": between(30 + 10 / 24, 99, 0)}, a_day=400), new_miner()
    assert not signals_in(miner.add([each for each in baskets if day_of(each) < 30 + 10 / 24], NOW))
    morning = [each for each in baskets if 10 <= (day_of(each) - 30) * 24 < 12]
    (stop,) = signals_in(event for each in morning for event in (*miner.add([each], NOW), *miner.flush(NOW)))
    assert (day_of(stop.since) - 30) * 24 == pytest.approx(10, abs=0.4)
    assert (stop.kind, day_of(stop.end)) == ("stopped", 31)


@pytest.mark.parametrize("timed", [True, False])
def test_a_count_window_gives_values_of_seen(timed):
    baskets = sales(36, {"bananas": between(30, 33, 0)})
    first_without = max(at for at, each in enumerate(baskets) if "bananas" in each.items and day_of(each) < 30) + 1
    stop, over = replay(baskets if timed else [replace(each, time=None) for each in baskets], window=5000, slide=100)
    assert (stop.kind, stop.since, over.reason) == ("stopped", first_without, "back")
    assert stop.end == stop.tick * 100 <= first_without + 200


def test_a_count_window_is_not_misled_by_a_till_with_a_wrong_clock():
    baskets = sales(32, {"bananas": between(30, 99, 0), "beer": lambda day, _: 1 + 3 * (day % 7 >= 5)})
    wrong = [replace(each, time=each.time + 3650 * DAY) if at % 50 == 49 else each for at, each in enumerate(baskets)]
    assert outline(replay(wrong, window=5000)) == [("bananas", "stopped")]


def test_dates_without_times_will_do():
    baskets = sales(34, {"bananas": between(30, 99, 0)})
    # Exports like these are often sorted by something else within a day.
    dated = [replace(each, time=each.time // DAY * DAY) for each in baskets]
    (stop,) = replay(sorted(dated, key=lambda each: (each.time, "milk" in each.items)))
    assert (stop.items, day_of(stop.since), day_of(stop.end)) == (("bananas",), 30, 31)


def test_with_dates_alone_a_rise_ends_with_a_day():
    dated = [replace(each, time=each.time // DAY * DAY) for each in sales(45, {"jam": between(30, 32.8, 6)})]
    rise, over = replay(dated)
    assert (rise.kind, over.reason) == ("rising", "back")
    assert over.count == sum("jam" in each.items for each in dated if 30 <= day_of(each) < 33)


def test_days_begin_at_the_shops_midnight():
    (stop,) = replay(sales(32, {"bananas": between(30, 99, 0)}), timezone="Europe/Berlin")
    assert (stop.since, stop.end) == ("2024-01-31T00:00:00+01:00", "2024-02-01T00:00:00+01:00")


def paired(baskets, one, other, start, *, together):
    """From `start` on, `other` moves into or out of the baskets with `one`. Neither sells more or less."""
    draw, owed, moved = random.Random(1), 0, []
    for basket in baskets:
        items = set(basket.items)
        if day_of(basket) >= start:
            if other in items and (one in items) != together and len(items) > 1 and draw.random() < 0.8:
                items, owed = items - {other}, owed + 1
            elif owed and other not in items and (one in items) == together:
                items, owed = items | {other}, owed - 1
        moved.append(replace(basket, items=sorted(items)))
    return moved


@pytest.mark.parametrize(
    "one, other, together, kind", [("crisps", "tea", True, "rising"), ("milk", "bread", False, "falling")]
)
def test_a_pair_changes_while_its_items_do_not(one, other, together, kind):
    (signal,) = replay(paired(sales(40), one, other, 30, together=together))
    assert (set(signal.items), signal.kind) == ({one, other}, kind)
    assert day_of(signal.since) == pytest.approx(30, abs=1) and day_of(signal.end) <= 35


@pytest.mark.parametrize("factor, kind", [(0, "stopped"), (3, "rising")])
def test_items_that_go_together_make_no_signal_as_a_pair(factor, kind):
    baskets = sales(36, {"tea": between(30, 99, factor)})
    signals = replay([replace(each, items=each.items + ["cups"] * ("tea" in each.items)) for each in baskets])
    assert sorted(outline(signals)) == [("cups", kind), ("tea", kind)]


def test_the_loss_of_the_main_item_raises_no_other():
    shares = {"coffee": 0.95, "cake": 0.2, "tea": 0.2, "soup": 0.1}
    signals = replay(sales(50, {"coffee": between(30, 34, 0)}, shares=shares, a_day=500))
    assert outline(signals) == [("coffee", "stopped"), ("coffee", "back")]


def test_a_change_that_comes_and_goes_within_a_backlog_is_said():
    miner = new_miner()
    assert not list(miner.add(sales(60, {"bananas": between(30, 33, 0)}), NOW, defer_ticks=True))
    stop, over = signals_in(miner.flush(NOW))
    assert (stop.kind, over.reason, stop.tick) == ("stopped", "back", 1)
    assert day_of(stop.end) <= 32


def test_cancelled_sales_withdraw_their_signal():
    baskets, miner = sales(31, {"jam": between(30, 99, 6)}), new_miner()
    assert outline(signals_in([*miner.add(baskets, NOW), *miner.flush(NOW)])) == [("jam", "rising")]
    voids = [replace(each, status=CANCELLED) for each in baskets if day_of(each) > 30 and "jam" in each.items]
    later = [replace(each, id=f"later {each.id}") for each in sales(32)[-190:]]
    assert outline(signals_in([*miner.add(voids[15:] + later, NOW), *miner.flush(NOW)])) == [("jam", "withdrawn")]


def test_a_late_upload_withdraws_the_stop_that_its_absence_caused():
    baskets, miner = sales(32), new_miner()
    late = [each for each in baskets if day_of(each) > 30 and "bananas" in each.items]
    prompt = [each for each in baskets if each not in late]
    assert outline(signals_in([*miner.add(prompt, NOW), *miner.flush(NOW)])) == [("bananas", "stopped")]
    assert outline(signals_in([*miner.add(late, NOW), *miner.flush(NOW)])) == [("bananas", "withdrawn")]


def test_a_window_that_comes_back_from_past_today_withdraws_its_signals():
    ahead = [replace(each, time=each.time + 364 * DAY) for each in sales(40, {"jam": between(30, 99, 4)})]
    today = MONDAY + 40 * DAY
    miner = new_miner()
    before = signals_in([*miner.add(ahead, today), *miner.flush(today)])
    after = signals_in([*miner.add(sales(40, {"bananas": between(35, 99, 0)}), today), *miner.finish(today)])
    assert outline(before) == [("jam", "rising")]
    assert outline(after) == [("jam", "withdrawn"), ("bananas", "stopped")]
