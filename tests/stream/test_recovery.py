"""A miner that is restored from its entries goes on as if it had never stopped."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streammine.errors import SettingsError, StateError
from streammine.model import Basket
from streammine.settings.stream import StreamSettings
from streammine.stream.context import BasketOptions
from streammine.stream.state import stored
from tests import naive
from tests.stream.support import HOUR, NOW, ListMiner, Reader, counts_of, random_baskets, run, split


class Service:
    """A miner with a store and a reader."""

    def __init__(self, **settings):
        self.entries, self.reader = {}, Reader()
        self.restart(**settings)

    def restart(self, shaped_by=(), **settings):
        self.miner = ListMiner(
            StreamSettings(**settings), durable=True, basket_options=BasketOptions(shaped_by=dict(shaped_by))
        )
        self.miner.restore(self.entries, list(self.reader.values()))

    def commit(self, events):
        ticks, _ = split(events)
        self.reader.apply(*ticks)
        self.entries = {key: value for key, value in (self.entries | self.miner.take_entries()).items() if value}
        return ticks

    def add(self, baskets):
        return self.commit(self.miner.add(baskets, NOW))

    def flush(self):
        return self.commit(self.miner.flush(NOW))


def timed(seed, count):
    draw = random.Random(seed)
    return [
        Basket(items, str(n), 1e9 + n * HOUR / 10 + draw.random() * HOUR, draw.choice("ab"))
        for n, items in enumerate(random_baskets(seed, count))
    ]


@given(st.integers(0, 999), st.sampled_from([40, "6h"]), st.integers(1, 120), st.booleans())
def test_restarts_leave_no_trace(seed, window, step, trend):
    settings = {"window": window, "slide": 20 if window == 40 else "2h", "min_count": 3, "trend": trend}
    settings |= {"segment_field": "store"}
    baskets, service, ticks = timed(seed, 330), Service(**settings), []
    for begin in range(0, len(baskets), step):
        ticks += service.add(baskets[max(0, begin - 1) : begin + step])  # The first of them is a resend.
        if begin % 7 == 0:
            service.restart(**settings)
    ticks += service.add(baskets[-1:])
    ticks += service.commit(service.miner.finish(NOW))
    expected = run(baskets, **settings)[0]
    for store in "ab":
        ours, theirs = ([t for t in side if t.record.segment == store] for side in (ticks, expected))
        assert [(t.record, t.changes) for t in ours[: len(theirs)]] == [(t.record, t.changes) for t in theirs]


def test_a_restart_with_other_thresholds_publishes_the_difference():
    baskets, service = random_baskets(1, 200), Service(window=100, min_count=5)
    service.add([Basket(items) for items in baskets])
    service.restart(window=100, min_count=5)
    assert [tick.changes for tick in service.flush()] == [[]]
    service.restart(window=60, slide=7, min_count=4)
    service.flush()
    assert service.reader.rules_of() == set(naive.rules(baskets[-60:], 4))


def test_trends_can_be_turned_on_and_start_from_what_was_kept():
    service = Service(window=50, min_count=5)
    service.add([Basket(items) for items in random_baskets(1, 200)])
    service.restart(window=50, min_count=5, trend=True)
    service.flush()
    assert {rule.previous_baskets for rule in service.reader.values()} == {50}


def test_rules_with_no_window_are_compared_once_baskets_come():
    service = Service(window=2, slide=2, min_count=2, segment_field="store")
    service.add([Basket(["tea", "jam"], segment=store) for store in "aabb"])
    service.entries = {}
    service.restart(window=2, slide=2, min_count=2, segment_field="store")
    assert service.flush() == []
    assert [tick.changes for tick in service.add([Basket(["tea", "jam"], segment="a")] * 2)] == [[]]
    service.flush()
    assert {key[0] for key in service.reader} == {"a"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"window": 101}, "cannot serve --window 101"),
        ({"window": "1d"}, "cannot serve --window 1d"),
        ({"segment_field": "store"}, "--segment-field"),
        ({"shaped_by": {"fold_case": "true"}}, "--fold-case"),
    ],
)
def test_a_change_that_the_window_cannot_serve_is_refused(change, message):
    service = Service(window=100, shaped_by={"fold_case": ""})
    service.add([Basket(["tea"])])
    with pytest.raises(SettingsError, match=message):
        service.restart(**{"window": 100, **change})


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("feed", stored.pack({"version": stored.FORMAT_VERSION + 1}), "newer release"),
        ("feed", None, "missing"),
        ("log/0", b"noise", "damaged"),
        ("log/0", None, "missing"),
        ("segment/null", None, "no such segment"),
    ],
)
def test_damaged_or_newer_state_is_refused(key, value, message):
    service = Service()
    service.add([Basket(["tea"])])
    service.entries = {key: value for key, value in (service.entries | {key: value}).items() if value}
    with pytest.raises(StateError, match=message):
        service.restart()


def test_the_store_follows_the_window_under_a_trickle():
    service = Service(window=200, slide=200)
    for items in random_baskets(1, 3000):
        service.add([Basket(items)])
    assert len(service.entries) < 45


def test_a_long_value_is_split_and_joined():
    draw = random.Random(0)
    names = [draw.randbytes(300).hex() for _ in range(4000)]
    service = Service(window=2, slide=2, min_count=2)
    service.add([Basket([*names, "tea", "jam"]), Basket(["tea", "jam"])])
    assert max(map(len, service.entries.values())) < 512_000
    service.restart(window=2, slide=2, min_count=2)
    assert counts_of(service.flush()[0].rules.rules()) == naive.rules([["tea", "jam"]] * 2, 2)
    service.add([Basket(["oil"])] * 4)
    assert sum(map(len, service.entries.values())) < 1000


def test_a_forgotten_segment_leaves_nothing_stored():
    service = Service(window=5, segment_field="store", forget_after="1d")
    service.add([Basket(["tea"], time=1e9 + n * HOUR, segment="open" if n else "closed") for n in range(201)])
    service.add([Basket(["tea"], time=1e9 + n * HOUR, segment="open") for n in range(201, 300)])
    assert [key for key in service.entries if key.startswith("segment/")] == ['segment/"open"']
    service.restart(window=5, segment_field="store", forget_after="1d")
    assert service.miner.gauges().window_baskets == 5
