"""Which ticks are remembered, and that it is bounded."""

import time

import msgspec
import pytest

from streammine.model import Basket
from streammine.web import latest_ticks as limits
from streammine.web.latest_ticks import LatestTicks
from tests.web.shop import Shop


@pytest.fixture
def latest(autumn):
    return LatestTicks(autumn.latest.settings)


@pytest.fixture
def tick(autumn):
    def make(number, segment=None, skipped=None, per_slide=1, **fields):
        seen = number * autumn.latest.settings.step // per_slide
        record = msgspec.structs.replace(
            autumn.ticks[-1].record, tick=number, seen=seen, segment=segment, skipped=skipped
        )
        return msgspec.structs.replace(autumn.ticks[-1], record=record, **fields)

    return make


def remembered(latest, segment=None):
    return [each.record.tick for each in latest.snapshot().segments[segment].history]


def test_a_segment_keeps_its_latest_ticks(latest, tick):
    for number in range(100):
        latest.record(0, tick(number), 0)
    assert remembered(latest) == list(range(99 - limits.PAST_TICKS, 100))


def test_of_live_ticks_the_first_is_kept_and_then_the_last_of_each_slide(latest, tick):
    for number in range(1, 35):
        latest.record(0, tick(number, per_slide=10), 0)
    assert remembered(latest) == [1, 10, 20, 30, 34]


def test_live_ticks_of_a_time_window_leave_one_a_day():
    shop = Shop(window="7d", slide="1d")
    for hour in range(4 * 24):
        shop.sell([Basket(["tea", "jam"], time=1_700_006_400 + 3600 * hour)])
        for tick in shop.miner.flush(time.time()):
            shop.latest.record(0, tick, 0)
    assert [each.record.seen for each in shop.latest.snapshot().segments[None].history[1:]] == [24, 48, 72, 96]


def test_many_segments_share_one_allowance_and_each_keeps_its_last_tick(latest, tick):
    for number in range(12):
        for segment in range(3000):
            latest.record(0, tick(number, str(segment)), 0)
    histories = [segment.history for segment in latest.snapshot().segments.values()]
    past = sum(len(each.table) for history in histories for each in history[:-1])
    assert limits.PAST_RULES / 4 < past <= limits.PAST_RULES
    assert [history[-1].record.tick for history in histories] == [11] * 3000


def test_a_skipped_tick_is_reported_and_leaves_the_rules(latest, tick):
    latest.record(0, tick(1), 0)
    latest.record(0, tick(2, skipped="too many"), 0)
    assert (remembered(latest), latest.snapshot().segments[None].tick.record.skipped) == ([1], "too many")


def test_forgotten_and_revoked_segments_go_and_give_back_their_allowance(latest, tick, monkeypatch):
    monkeypatch.setattr(limits, "PAST_RULES", 10 * len(tick(0).rules))
    for number in range(20):
        for shard, segment in [(0, "closed"), (1, "moved"), (0, "open")]:
            latest.record(shard, tick(number, segment), 0)
    shared = len(remembered(latest, "open"))
    latest.record(0, tick(20, "closed", forgotten=True), 0)
    latest.drop(1)
    for number in range(20, 40):
        latest.record(0, tick(number, "open"), 0)
    assert list(latest.snapshot().segments) == ["open"]
    assert len(remembered(latest, "open")) > shared + 2
