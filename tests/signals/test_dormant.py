"""Stops whose items have left the window say the same as any other, and cost a tick nothing."""

import dataclasses

import msgspec
import pytest
from msgspec.structs import replace

from streammine.baskets import Baskets
from streammine.mining.vocabulary import Vocabulary
from streammine.model import Basket
from streammine.signals import evaluation
from streammine.signals.dormant import DormantStop
from streammine.signals.episode_log import EpisodeLog
from streammine.stream import Tick
from streammine.stream.detection import logs
from streammine.stream.state.journal import Journal
from streammine.stream.state.stored import FEED_KEY, Versioned
from tests.signals.shop import DAY, MONDAY, NOW, between, day_of, new_miner, outline, sales, signals_in

CHANGES = {
    "bananas": between(16, 99, 0),
    "bread": between(18, 45.5, 0),
    "milk": between(20, 99, 0, ["a"]),
    "beer": between(22, 99, 0),
}
STORES = {"segment_field": "store"}


def shop(days=82):
    """Bread comes back, a beer is returned, and one arrives late, all long after they stopped."""
    baskets = [replace(each, amounts=[120] * len(each.items)) for each in sales(days, CHANGES, stores=("a", "b"))]
    returned = Basket(["beer"], "return", MONDAY + 50.5 * DAY, "b", quantities=[-1.0], amounts=[-135])
    late = Basket(["beer"], "late", MONDAY + 68.5 * DAY, "a", amounts=[120])
    by_day = [[each for each in baskets if day_of(each) // 1 == day] for day in range(days)]
    for day, basket in (50, returned), (70, late):
        if day < days:
            by_day[day].append(basket)
    return by_day


def ticks_in(events):
    return [event for event in events if isinstance(event, Tick)]


def stored_stops(entries):
    return [key for key, value in entries.items() if value and key.startswith("stop/")]


def follow(days, restart_every, options):
    """Each day's signals and last stories, which are read only at the end, and the most stops that were dormant."""
    by_day, entries, most = [], {}, 0
    for day, baskets in enumerate(days):
        if day % restart_every == 0:
            miner = new_miner(durable=True, **options)
            miner.restore({key: value for key, value in entries.items() if value}, [])
        by_day.append(ticks_in(miner.add(baskets, NOW)))
        entries |= miner.take_entries()
        most = max(most, len(stored_stops(entries)))
    return [
        (signals_in(ticks), [set(tick.stories) for tick in ticks], set(ticks[-1].chain_stories))
        for ticks in filter(None, by_day)
    ], most


@pytest.mark.parametrize(
    "restart_every, options",
    [
        (99, {"window": "14d"}),
        (99, {"window": "14d", **STORES}),
        (9, {"window": "14d", **STORES}),
        (20, {"window": 5_000, "slide": 400}),
    ],
    ids=str,
)
def test_all_is_said_as_if_no_stop_were_dormant(monkeypatch, restart_every, options):
    told, most = follow(shop(), restart_every, options)
    monkeypatch.setattr(EpisodeLog, "idle_stops", lambda *_: [])
    assert follow(shop(), restart_every, options) == (told, 0)
    assert most >= 3


def test_stops_that_were_found_together_settle_in_the_same_order():
    baskets = sales(76, dict.fromkeys(["bananas", "bread", "milk", "beer"], between(16, 99, 0)))
    signals = signals_in(new_miner(window="14d", slide="2d").add(baskets, NOW))
    stopped, settled = ([each.items for each in signals if each.kind == kind] for kind in ("stopped", "over"))
    assert len(stopped) >= 4 and settled == stopped


def test_across_stores_with_count_windows_each_ends_in_its_own_way():
    days, most = follow(shop(), 99, {"window": 3_000, "slide": 200, **STORES})
    overs = {signal.items[0]: signal for signals, *_ in days for signal in signals if signal.was}
    assert most >= 3 and overs["beer"].amount == -1.35
    reasons = {item: overs[item].reason for item in CHANGES}
    assert reasons == {"bread": "back", "beer": "back", "bananas": "settled", "milk": "settled"}


def test_in_a_backlog_a_stop_is_dormant_before_it_is_said():
    baskets = [each for day in shop(44) for each in day]
    miner = new_miner(window="14d", durable=True)
    *_, tick = ticks_in([*miner.add(baskets, NOW, defer_ticks=True), *miner.flush(NOW)])
    (said,) = (signal for signal in tick.signals if signal.items == ("bananas",))
    (story,) = (story for story in tick.stories if story.signal.items == ("bananas",))
    assert story.signal.tick == said.tick == tick.record.tick
    assert story.signal.expected == pytest.approx(28 * 400 * 0.25, rel=0.25)
    assert len(stored_stops(miner.take_entries())) == 3


def test_a_tick_neither_visits_nor_stores_them_and_they_leave_after_eight_weeks(monkeypatch):
    baskets = sales(76, dict.fromkeys(["bananas", "tea", "beer"], between(16, 99, 0)))
    miner = new_miner(window="14d", durable=True)

    def add(first, last):
        return signals_in(miner.add([each for each in baskets if first <= day_of(each) < last], NOW))

    assert [kind for _, kind in outline(add(0, 35))] == ["stopped"] * 3
    keys = stored_stops(miner.take_entries())
    assert len(keys) == 3
    with monkeypatch.context() as patch:
        patch.delattr(DormantStop, "at")
        patch.delattr(evaluation, "ending_of")
        assert add(35, 72) == []
        assert not miner.take_entries().keys() & keys
    assert [kind for _, kind in outline(add(72, 76))] == ["settled"] * 3
    entries = miner.take_entries()
    assert [entries[key] for key in keys] == [None] * 3


def test_a_forgotten_store_takes_them_with_it():
    miner = new_miner(window="14d", forget_after="3d", durable=True, **STORES)
    baskets = sales(46, {"milk": CHANGES["milk"]}, stores=("a", "b"))
    list(miner.add([each for each in baskets if day_of(each) < 40], NOW))
    entries = miner.take_entries()
    assert len(stored_stops(entries)) == 1
    signals = signals_in(miner.add([each for each in baskets if day_of(each) >= 40 and each.segment == "b"], NOW))
    assert outline(signals) == [("milk", "withdrawn")]
    assert stored_stops(entries | miner.take_entries()) == []


def test_a_second_currency_takes_their_money_out():
    miner = new_miner(window="14d")
    baskets = [each for day in shop(40) for each in day]
    for part, currency, amount in (baskets[:-1], "EUR", 0), (baskets[-1:], "GBP", None):
        priced = dataclasses.replace(Baskets.of(part), currencies=frozenset([currency]))
        *_, tick = *miner.add(priced, NOW), *miner.flush(NOW)
        assert [story.signal.amount for story in tick.stories if story.signal.kind == "stopped"] == [amount] * 3


def test_only_the_newest_items_of_the_assortment_are_stored_again():
    miner_logs, journal, vocabulary, entries = logs.MinerLogs(), Journal(), Vocabulary(), {}
    journal.put(FEED_KEY, Versioned(3))
    for size in 50_000, 50_100:
        is_sold = vocabulary.ids_of([f"item {number}" for number in range(size)]) >= 0
        miner_logs.assortment.enter(is_sold, vocabulary)
        miner_logs.write(journal, [])
        changes = journal.take_changes()
        entries |= changes
    assert len(msgspec.msgpack.encode(changes)) < 40_000
    restored = logs.MinerLogs()
    restored.load(Journal().open(entries), ())
    assert [restored.assortment.has_sold(f"item {number}") for number in (0, 50_099, 50_100)] == [True, True, False]
