"""Large feeds, whose backlog is looked at rarely, and whose counts by period are kept from look to look."""

import random
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from msgspec.structs import replace

from streammine.baskets import Baskets
from streammine.mining.itemsets import Itemsets
from streammine.mining.vocabulary import Vocabulary
from streammine.signals import screening, source
from streammine.signals.sales import Scale
from streammine.stream.detection import BacklogDetector
from streammine.stream.replay import replay_signals
from tests.signals.shop import DAY, NOW, between, day_of, new_miner, outline, replay, sales, signals_in
from tests.signals.test_changes import paired

STORES = tuple("abcdef")


def caught_up(baskets, **options):
    miner = new_miner(**options)
    return signals_in([*miner.add(baskets, NOW, defer_ticks=True), *miner.flush(NOW)])


def dated(signals):
    return sorted((each.segment or "", each.items, each.reason or each.kind, each.since, each.end) for each in signals)


def test_brief_changes_are_said_as_they_would_have_been_day_by_day():
    changes = {"bananas": between(16, 17, 0), "milk": between(31, 32, 0, ["b"]), "jam": between(36, 38, 4)}
    baskets = sales(45, changes, stores=STORES, a_day=150)
    signals = caught_up(baskets, segment_field="store")
    assert len(signals) == 6
    assert dated(signals) == dated(replay(baskets, segment_field="store"))


@pytest.mark.parametrize("start", [15, 31, 35])
def test_a_brief_pairing_is_found(start):
    baskets = sales(45, a_day=800)
    moved = paired([each for each in baskets if day_of(each) < start + 2], "crisps", "tea", start, together=True)
    signals = caught_up(moved + baskets[len(moved) :])
    assert outline(signals) == [("crisps", "tea", "rising"), ("crisps", "tea", "back")]
    assert day_of(signals[0].end) == start + 1


@pytest.mark.parametrize("window", ["90d", 30_000])
def test_other_windows(window):
    signals = caught_up(sales(70, {"bananas": between(33, 34, 0)}, a_day=800), window=window)
    assert outline(signals) == [("bananas", "stopped"), ("bananas", "back")]


def test_a_window_too_large_to_copy_whole(monkeypatch):
    monkeypatch.setattr(source, "_MAX_HELD_BASKETS", 8_000)
    baskets = paired(sales(33, {"jam": between(31, 99, 0)}, stores=STORES), "crisps", "tea", 30, together=True)
    signals = caught_up(baskets, segment_field="store")
    assert outline(signals) == [("crisps", "tea", "rising"), ("jam", "stopped")]


def test_more_stores_do_not_cut_a_backlog_into_more_pieces(monkeypatch):
    def pieces(stores):
        after_piece = Mock(wraps=BacklogDetector.after_piece)
        with monkeypatch.context() as patch:
            patch.setattr(BacklogDetector, "after_piece", lambda detector: after_piece(detector))
            caught_up(sales(2, stores=tuple(map(str, range(stores))), a_day=10), segment_field="store")
        return after_piece.call_count

    assert 0 < pieces(stores=500) <= 2 * pieces(stores=50)


def test_a_kept_screen_has_the_counts_of_its_window():
    draw, vocabulary, kept = random.Random(1), Vocabulary(), screening.Screen()
    vocabulary.ids_of(list("abcdef"))
    baskets, read_from = {}, []

    def read(since):
        read_from.append(since)
        stamps = np.array([stamp for stamp in baskets if stamp >= since], float)
        return [source.StoreBaskets(Itemsets.of([baskets[stamp] for stamp in stamps]), stamps, stamps)]

    for now in range(100, 9_000, 100):
        changed = [*range(now - 100, now), draw.randrange(now) if now % 700 == 0 else now - 1]
        baskets |= {stamp: draw.sample(range(6), draw.randint(1, 3)) for stamp in changed}
        kept.changed_from = min(changed)
        window = source.WindowSource(read, 10**5, vocabulary, max(0, now - 4_000), now, 4_000, ZoneInfo("UTC"), True)
        kept.suspects(window, [now], Scale(50, 50, 4_000), 15)
        edges = [*kept._edges, now]
        for period in range(1, len(kept._edges)):
            sold = [item for stamp in range(int(edges[period]), int(edges[period + 1])) for item in baskets[stamp]]
            assert kept._counts[period, :6].tolist() == np.bincount(sold, minlength=6).tolist()
        assert now % 700 == 0 or read_from[-1] >= now - 110


@pytest.mark.parametrize("head", [5, 300])
def test_a_feed_is_new_again_after_a_gap(head):
    weekly = {"beer": lambda day, _: np.where(day % 7 >= 4, 5, 0.5), "bananas": between(30, 99, 0)}
    baskets = sales(32, weekly, a_day=400)
    reset = [replace(each, id=f"old {each.id}", time=each.time - 8_766 * DAY) for each in baskets[:head]]
    stories = replay_signals(Baskets.of(reset + baskets), ZoneInfo("UTC"))
    assert outline(story.signal for story in stories) == [("bananas", "stopped")]
