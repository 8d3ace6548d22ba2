"""Count windows, thresholds and the stream of changes."""

import itertools
import math
import random
import tracemalloc
from fractions import Fraction
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streammine.errors import SettingsError
from streammine.mining import closed
from streammine.mining.closed import DeltaPolicy
from streammine.model import Added, Basket, Operation, Removed, Updated
from streammine.settings.stream import StreamSettings
from streammine.stream import Tick, scheduler
from streammine.stream.context import BasketOptions
from tests import naive
from tests.stream.support import NOW, ListMiner, Reader, counts_of, mine, random_baskets, run, shop, split

ALWAYS_DELTA = DeltaPolicy(min_baskets=0, max_turnover=1000)
TEA_JAM, JAM_TEA = (("tea",), ("jam",)), (("jam",), ("tea",))


def drift(change, counts, total):
    then = naive.measures(change.count, change.antecedent_count, change.consequent_count, change.baskets)
    now = naive.measures(*counts, total)
    return max(abs(now[name] / then[name] - 1) for name in ("support", "confidence", "lift", "kulczynski"))


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 9), st.integers(1, 30), st.booleans())
def test_the_changes_always_add_up_to_the_rules_of_the_window(seed, window, slide, batch, delta):
    baskets, slide, reader = random_baskets(seed, 90), min(slide, window), Reader()
    ticks, _ = run(
        baskets, batch=batch, policy=ALWAYS_DELTA if delta else None, window=window, slide=slide, min_count=2
    )
    assert [tick.record.seen for tick in ticks] == sorted({*range(slide, 90, slide), 90})
    for tick in ticks:
        before, in_window = dict(reader), baskets[: tick.record.seen][-window:]
        expected = naive.rules(in_window, 2)
        assert reader.apply(tick).rules_of() == set(expected)
        assert counts_of(tick.rules.rules()) == expected
        for key in before.keys() & reader.keys():
            has_moved = drift(before[key], expected[key[1:]], len(in_window)) > Fraction(1, 10)
            assert has_moved == (reader[key] is not before[key])
        kinds = [type(change) for change in tick.changes]
        record = tick.record
        assert kinds == [Added] * record.added + [Updated] * record.updated + [Removed] * record.removed


def test_the_output_does_not_depend_on_how_the_input_was_cut():
    baskets = [Basket(items, segment="ab"[n % 3 == 0]) for n, items in enumerate(random_baskets(3, 400))]
    settings = {"window": 50, "slide": 10, "min_count": 3, "segment_field": "store"}
    one, other = ([(t.record, t.changes) for t in run(baskets, batch=batch, **settings)[0]] for batch in (1, 400))
    assert one == other


def test_rules_leave_with_their_baskets():
    first, second = run(shop("2x tea,jam; 2x oil,bun"), window=2, slide=2, min_count=2)[0]
    assert first.record.added == 2
    assert {(c.antecedent, c.consequent) for c in second.changes if isinstance(c, Removed)} == {TEA_JAM, JAM_TEA}


def test_memory_stays_flat_while_item_codes_are_ever_new():
    miner, used = ListMiner(StreamSettings(window=1000, slide=500, trend=True)), []
    tracemalloc.start()
    for begin in range(0, 100_000, 1000):
        list(miner.add([Basket(["tea", f"u{n}"], str(n), n) for n in range(begin, begin + 1000)], NOW))
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(used[60:]) < max(used[:40]) + 200_000


def test_a_recycled_item_id_never_renames_a_rule():
    baskets = [[f"left {n // 4}", f"right {n // 4}", *(f"once {n} {k}" for k in range(9))] for n in range(3000)]
    ticks, reader = run(baskets, batch=100, window=12, slide=12, min_count=3)[0], Reader()
    for tick in ticks:
        expected = naive.rules(baskets[: tick.record.seen][-12:], 3)
        assert reader.apply(tick).rules_of() == set(counts_of(tick.rules.rules())) == set(expected)


def test_a_filling_window_is_held_to_the_threshold_of_a_full_one_until_the_input_ends():
    ticks, _ = run(shop("200x tea,jam"), window=1000, slide=100, min_support="15%")
    assert [(t.record.seen, t.record.min_count, t.record.rules) for t in ticks] == [
        (100, 150, 0),
        (200, 150, 2),
        (200, 30, 2),
    ]
    assert "while the window fills" in ticks[0].notes[0]


def test_support_alone_never_means_under_three_baskets():
    ticks, _ = run(shop("20x tea,jam"), window=10, slide=5, min_support="1%")
    assert {tick.record.min_count for tick in ticks} == {3}
    assert sum("under 3 baskets" in note for tick in ticks for note in tick.notes) == 1
    assert run(shop("20x tea,jam"), window=10, min_support="1%", min_count=1)[0][-1].record.min_count == 1


@pytest.mark.parametrize(("baskets", "min_count"), [(5, 2), (41, 5), (100, 10), (2001, 11)])
def test_the_automatic_threshold_of_an_input_that_ends(baskets, min_count):
    assert run(shop(f"{baskets}x tea,jam"), batch=1000)[0][-1].record.min_count == min_count


def test_the_automatic_threshold_moves_up_and_comes_down_again():
    dense = random_baskets(1, 1000, [f"item {number}" for number in range(25)], longest=30)
    up, down = run(dense + random_baskets(2, 1000), batch=1000, window=1000, slide=1000)[0]
    assert up.record.min_count > 10
    assert 4000 < up.record.rules < 6000
    assert set(counts_of(up.rules.rules())) == set(naive.rules(dense, up.record.min_count))
    assert down.record.min_count == 10
    assert all("automatic threshold moves" in tick.notes[0] for tick in (up, down))


def test_the_automatic_threshold_steps_over_a_huge_bundle():
    baskets = [[f"part {number}" for number in range(150)]] * 20 + shop("80x tea,jam")
    for tick in run(baskets * 2, window=100, slide=100)[0]:
        assert (tick.record.skipped, tick.record.rules) == (None, 2)


def test_a_skipped_tick_leaves_the_rules_as_they_were():
    baskets = shop("4x tea,jam; 4x a,b,c,d,e; 4x oil,bun")
    first, skipped, last = run(baskets, window=4, slide=4, min_count=2, max_patterns=10)[0]
    assert "--min-count 5 would fit" in skipped.record.skipped
    assert (skipped.changes, skipped.record.rules) == ([], 2)
    assert Reader().apply(first, skipped, last).rules_of() == {(("oil",), ("bun",)), (("bun",), ("oil",))}


@given(st.integers(0, 999), st.sampled_from(["1/5", "1/2"]))
def test_hysteresis_keeps_published_rules_and_admits_no_others(seed, hysteresis):
    baskets, reader, kept = random_baskets(seed, 120), Reader(), 1 - Fraction(hysteresis)
    for tick in run(baskets, window=30, slide=5, min_count=5, min_confidence=0.5, hysteresis=hysteresis)[0]:
        in_window = baskets[: tick.record.seen][-30:]
        strong = set(naive.rules(in_window, 5, "1/2"))
        lingering = reader.rules_of() & set(naive.rules(in_window, math.ceil(5 * kept), kept / 2))
        assert reader.apply(tick).rules_of() == strong | lingering
        assert {key[1:] for key, rule in reader.items() if rule.strong} == strong


def test_ticks_are_merged_until_a_flush():
    baskets, miner = random_baskets(4, 100), ListMiner(StreamSettings(window=30, slide=5, min_count=3))
    assert not list(miner.add([Basket(items) for items in baskets], NOW, defer_ticks=True))
    assert miner.needs_tick
    (tick,), _ = split(miner.flush(NOW))
    assert counts_of(tick.changes) == naive.rules(baskets[-30:], 3)
    assert not miner.needs_tick
    assert not list(miner.finish(NOW))


def test_new_thresholds_publish_only_the_difference():
    miner = ListMiner(StreamSettings(window=6, slide=6, min_count=2))
    list(miner.add([Basket(items) for items in shop("4x tea,jam; 2x oil,bun")], NOW))
    miner.reconfigure(StreamSettings(window=6, slide=6, min_count=3))
    (tick,), _ = split(miner.flush(NOW))
    assert (tick.record.added, tick.record.updated, tick.record.removed) == (0, 0, 2)

    with pytest.raises(SettingsError, match="--window"):
        miner.reconfigure(StreamSettings(window=7, slide=6))


@given(
    st.lists(st.tuples(st.sampled_from([None, "1", "2"]), st.sampled_from([None, 1.0, 2.0]), st.booleans())), st.data()
)
def test_a_resend_counts_once_while_its_original_is_in_the_window_or_its_reserve(sales, data):
    places, resends, baskets = [], 0, []
    for receipt, time, with_jam in sales:
        baskets.append(Basket(data.draw(st.permutations(["tea", "jam" if with_jam else "tea", "bun"])), receipt, time))
        earlier = next(
            (place for place in places[max(0, len(places) // 3 * 3 - 8) :] if place[:2] == [receipt, time]), None
        )
        if None in (receipt, time) or not earlier:
            places.append([receipt, time, with_jam])
        else:
            resends += earlier[2] == with_jam
            earlier[2] = with_jam
    miner = ListMiner(StreamSettings(window=4, slide=3))
    list(miner.add(baskets, NOW, defer_ticks=data.draw(st.booleans())))
    assert (miner.counts.accepted, miner.counts.resends) == (len(places), resends)
    assert miner.counts.amendments == len(sales) - len(places) - resends


@given(st.integers(0, 999))
def test_previous_counts_equal_a_direct_count(seed):
    baskets = random_baskets(seed, 100)
    for tick in run(baskets, window=25, slide=10, min_count=3, trend=True)[0]:
        previous = baskets[: max(0, tick.record.seen - 25)][-25:]
        for rule in tick.rules.rules():
            assert rule.previous_count == naive.count(previous, rule.antecedent + rule.consequent)
            assert rule.previous_baskets == len(previous)
            assert 0 < rule.growth < math.inf


def test_a_trend_needs_more_than_chance_and_its_change_is_an_update():
    before = shop("2x tea,jam; 300x egg,ham; 698x oil")
    after = shop("68x tea,jam; 3x bun,fig; 100x egg,ham; 829x oil")
    first, second, third = run(before + after + after, batch=500, window=1000, slide=1000, min_count=2, trend=True)[0]
    assert {(rule.growth, rule.trend) for rule in first.changes} == {(1, "steady")}
    trends = {rule.antecedent[0]: (rule.trend, rule.growth) for rule in second.rules.rules()}
    assert trends["tea"] == ("rising", pytest.approx(73 / 7))
    assert trends["bun"] == ("steady", pytest.approx(8 / 5))
    assert trends["egg"] == ("fading", pytest.approx(105 / 305))
    assert {(c.antecedent[0], c.trend) for c in third.changes} == {(i, "steady") for i in ("tea", "jam", "egg", "ham")}


@pytest.mark.parametrize("window", [{"window": 30, "slide": 10}, {"window": "3h", "slide": "1h"}])
@pytest.mark.parametrize("batch", [1, 50, 1000])
def test_threads_and_batches_change_no_tick_and_not_their_order(window, batch):
    draw = random.Random(0)
    baskets = [
        Basket(items, time=NOW - 100_000 + 61 * number, segment=draw.choice("abcd"))
        for number, items in enumerate(random_baskets(0, 600))
    ]
    settings = StreamSettings(**window, segment_field="store", min_count=3, trend=True)

    def ticks(miner, size):
        events = [event for at in range(0, len(baskets), size) for event in miner.add(baskets[at : at + size], NOW)]
        return [(tick.record, tick.changes) for tick in [*events, *miner.finish(NOW)]]

    every_tick_is_slow = itertools.count().__next__
    assert ticks(ListMiner(settings, timer=every_tick_is_slow, threads=3), batch) == ticks(ListMiner(settings), 1)


@pytest.mark.parametrize(
    "flags",
    [
        {"min_count": 3},
        {"min_support": 0.1, "hysteresis": 0.2},
        {"min_count": 3, "max_length": 2},
        {},
        {"min_count": 2, "max_patterns": 25},
    ],
)
def test_searching_ahead_changes_no_tick_and_spares_most_searches(flags, monkeypatch):
    draw = random.Random(0)
    baskets = [
        Basket(items, time=NOW - 100_000 + 7 * number, segment=str(draw.randrange(40)))
        for number, items in enumerate(random_baskets(0, 4_000))
    ]
    settings = StreamSettings(window="3h", slide="1h", segment_field="store", **flags)
    search = Mock(wraps=closed.search)
    monkeypatch.setattr(closed, "search", search)

    def ticks(threads):
        miner = ListMiner(settings, threads=threads)
        return [(tick.record, tick.changes) for tick in [*miner.add(baskets, NOW), *miner.finish(NOW)]]

    one_by_one = ticks(threads=1)
    searches = search.call_count
    search.reset_mock()
    assert ticks(threads=2) == one_by_one
    has_skips = any(record.skipped for record, _ in one_by_one)
    assert has_skips == ("max_patterns" in flags)
    assert has_skips or search.call_count < searches / 2


@pytest.mark.parametrize("levels", [{}, dict(zip("abcdefgh", "wwxxyyzz", strict=True))])
@pytest.mark.parametrize("window", [{"window": 40, "slide": 10}, {"window": "3h", "slide": "1h"}])
def test_trees_that_another_thread_updates_follow_added_lines_and_returns(levels, window, monkeypatch):
    draw = random.Random(1)
    lines = []
    for number, items in enumerate(random_baskets(1, 3_000)):
        order = max(0, number - draw.choice([0, 0, 50, 400]))
        quantities = [draw.choice([1, 1, 2, -1]) for _ in items]
        time = NOW - 100_000 + 7 * order
        lines.append(Basket(items, str(order), time, str(order % 20), operation=Operation.ADD, quantities=quantities))
    settings = StreamSettings(**window, segment_field="store", min_count=2)
    together = Mock(wraps=scheduler.catch_up_together)
    monkeypatch.setattr(scheduler, "catch_up_together", together)

    def ticks(threads):
        miner = ListMiner(settings, basket_options=BasketOptions(levels=levels), threads=threads)
        events = [*miner.add(lines, NOW), *miner.finish(NOW)]
        return [(event.record, event.changes) for event in events if isinstance(event, Tick)]

    threaded = ticks(threads=2)
    assert sum(len(call.args[0]) for call in together.call_args_list) > len(threaded) / 2
    assert threaded == ticks(threads=1)


@pytest.mark.parametrize("items", [30, 3_000])
def test_another_thread_builds_the_trees_of_small_stores_after_a_backlog(items, monkeypatch):
    names = list(map(str, range(items)))
    baskets = [Basket(each, segment=str(at % 4)) for at, each in enumerate(random_baskets(2, 3_600, names))]
    settings = StreamSettings(window=1_000, slide=1_000, segment_field="store", min_count=3)
    together = Mock(wraps=scheduler.catch_up_together)
    monkeypatch.setattr(scheduler, "catch_up_together", together)

    miner = ListMiner(settings, threads=2)
    ticks = [*miner.add(baskets, NOW, defer_ticks=True), *miner.flush(NOW)]
    assert [len(call.args[0]) for call in together.call_args_list] == [4]
    for store, tick in enumerate(ticks):
        assert counts_of(tick.changes) == mine([each.items for each in baskets[store::4]], min_count=3) != {}


def test_quick_stores_can_tick_before_a_slow_one():
    miner = ListMiner(StreamSettings(segment_field="store", window=10_000, slide=10_000, min_count=9))
    wide = [Basket([f"{number}.{at}" for at in range(60)], segment="slow") for number in range(2000)]
    list(miner.add([*wide, Basket(["tea"], segment="quick")], NOW))
    assert [tick.record.segment for tick in miner.flush(NOW, quick_only=True)] == ["quick"]
    assert [tick.record.segment for tick in miner.flush(NOW)] == ["slow"]
