"""Signals by store, and across stores."""

import numpy as np
import pytest
from msgspec.structs import astuple

from streammine.stream.detection import DetectorGroup
from tests.signals.shop import NOW, SHARES, between, day_of, new_miner, replay, sales, signals_in

STORES = tuple("abcde")


def places(signals):
    return [(signal.segment, *signal.items, signal.reason or signal.kind) for signal in signals]


@pytest.mark.parametrize("options", [{}, {"window": 2500}], ids=str)
@pytest.mark.parametrize("factor, kind", [(0, "stopped"), (3, "rising")])
def test_what_hits_every_store_is_said_once(factor, kind, options):
    baskets = sales(28, {"bananas": between(20, 24, factor)}, stores=STORES, a_day=120)
    signals = replay(baskets, segment_field="store", **options)
    assert places(signals) == [(None, "bananas", kind), (None, "bananas", "back")]
    assert signals[0].segments == 5


def test_stores_too_small_to_tell_by_themselves_tell_together():
    baskets = sales(22, {"bananas": between(20, 99, 0)}, stores=tuple(map(str, range(40))), a_day=5)
    (stop,) = replay(baskets, segment_field="store")
    assert (stop.segment, stop.kind, day_of(stop.since), day_of(stop.end)) == (None, "stopped", 20, 21)


@pytest.mark.parametrize("hit, factor, kind", [("b", 0, "stopped"), ("abc", 0, "stopped"), ("ab", 7, "rising")])
def test_what_hits_some_stores_is_said_of_each(hit, factor, kind):
    baskets = sales(24, {"crisps": between(20, 99, factor, list(hit))}, stores=STORES)
    assert sorted(places(replay(baskets, segment_field="store"))) == [(store, "crisps", kind) for store in hit]


def test_a_store_that_is_still_out_when_the_others_are_back():
    def stocked(day, store):
        return (day < 20) | ((day >= 22) & (store != "c"))

    signals = replay(sales(26, {"bananas": stocked}, stores=STORES), segment_field="store")
    assert places(signals) == [(None, "bananas", "stopped"), (None, "bananas", "back"), ("c", "bananas", "stopped")]


def test_missing_uploads_take_no_item_away():
    local = {"fish": lambda _, store: np.isin(store, ["a", "b"])}
    baskets = sales(24, local, stores=STORES, shares=SHARES | {"fish": 0.5})
    sent = [each for each in baskets if day_of(each) < 20 or each.segment > "b"]
    assert replay(sent, segment_field="store") == []


def test_stores_that_upload_in_turns():
    baskets = sales(24, {"bananas": between(20, 99, 0)}, stores=STORES)
    in_turns = sorted(baskets, key=lambda each: (day_of(each) // 1, each.segment))
    assert places(replay(in_turns, segment_field="store")) == [(None, "bananas", "stopped")]


@pytest.mark.parametrize("backlog", [False, True])
def test_the_shards_of_one_instance_say_it_once_between_them(backlog):
    baskets, group = sales(26, {"bananas": between(20, 23, 0)}, stores=STORES), DetectorGroup()
    miners = {stores: new_miner(segment_field="store", detectors=group) for stores in ("ab", "c", "de")}
    signals = []
    for at in range(0, len(baskets), 250):
        for stores, miner in miners.items():
            own = [each for each in baskets[at : at + 250] if each.segment in stores]
            signals += signals_in(miner.add(own, NOW, defer_ticks=backlog))
    signals += signals_in(event for miner in miners.values() for event in miner.flush(NOW))
    assert places(signals) == [(None, "bananas", "stopped"), (None, "bananas", "back")]


def test_a_shard_that_moves_to_another_instance_does_not_say_it_again():
    baskets, group = sales(26, {"bananas": between(20, 99, 0)}, stores=STORES), DetectorGroup()
    miners = {stores: new_miner(segment_field="store", detectors=group, durable=True) for stores in ("ab", "cde")}
    signals, entries = [], {"ab": {}, "cde": {}}
    for day in range(26):
        for stores in miners:
            if day == 23:
                miners[stores] = new_miner(segment_field="store", durable=True)
                miners[stores].restore({key: value for key, value in entries[stores].items() if value}, [])
            own = [each for each in baskets if each.segment in stores and day_of(each) // 1 == day]
            signals += signals_in(miners[stores].add(own, NOW))
            entries[stores] |= miners[stores].take_entries()
    assert places(signals) == [(None, "bananas", "stopped")]


def test_a_forgotten_store_takes_its_signals_with_it():
    baskets = sales(30, {"bananas": between(20, 99, 0, ["a"])}, stores=("a", "b"))
    open_ones = [each for each in baskets if each.segment == "b" or day_of(each) < 23]
    signals = replay(open_ones, segment_field="store", forget_after="3d")
    assert places(signals) == [("a", "bananas", "stopped"), ("a", "bananas", "withdrawn")]


@pytest.mark.parametrize("options", [{}, {"segment_field": "store"}, {"window": "7d"}], ids=str)
def test_restarts_lose_and_repeat_nothing(options):
    changes = {
        "bananas": between(15, 18, 0),
        "jam": between(17, 21, 6, ["a"]),
        "beer": lambda day, _: 4 * (day % 7 > 5),
    }
    baskets, entries, signals = sales(24, changes, stores=("a", "b")), {}, []
    for at in range(0, len(baskets), 700):
        miner = new_miner(durable=True, **options)
        miner.restore(entries, [])
        signals += signals_in(miner.add(baskets[at : at + 700], NOW))
        entries = {key: value for key, value in (entries | miner.take_entries()).items() if value}
    assert len(signals) == 4
    assert list(map(astuple, signals)) == list(map(astuple, replay(baskets, **options)))
