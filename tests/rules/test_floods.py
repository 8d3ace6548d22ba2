"""Baskets that would make patterns without end: they cost little, and are named."""

import random
import tracemalloc

import numpy as np
import pytest

from streammine.errors import TooManyPatterns
from streammine.mining.closed import DeltaPolicy
from streammine.model import Basket
from streammine.settings.stream import StreamSettings
from tests import naive
from tests.stream.support import NOW, ListMiner, counts_of, random_baskets, run, shop, split, whole

SHOP = random_baskets(1, 500)


def orders(count, items, share):
    draw = random.Random(1)
    return [[f"w{item}" for item in range(items) if draw.random() < share] for _ in range(count)]


@pytest.mark.parametrize("settings", [{}, {"max_length": 3}, {"min_confidence": 1}, {"max_consequent": 2}])
def test_nearly_equal_orders_take_few_steps_and_leave_the_rules_above_them(settings):
    miner = ListMiner(StreamSettings(**settings))
    (tick,), _ = split(
        [*miner.add(list(map(Basket, SHOP + orders(25, 2000, 0.95))), NOW, defer_ticks=True), *miner.finish(NOW)]
    )
    assert miner.progress < 500_000
    assert tick.record.min_count == 26
    assert counts_of(tick.rules.rules()) == naive.rules(SHOP, 26, **settings)
    assert tick.is_warning
    assert "25 baskets of 1,8" in tick.notes[1] and "nearly alike, among them 'w" in tick.notes[1]


def test_the_outcome_does_not_depend_on_the_order_of_the_baskets():
    baskets = SHOP + orders(14, 300, 0.97)
    counts = {whole(random.Random(seed).sample(baskets, len(baskets))).min_count for seed in range(5)}
    assert len(counts) == 1


def test_a_threshold_that_the_user_set_names_the_orders_and_a_count_that_fits():
    baskets = SHOP + orders(25, 2000, 0.95)
    with pytest.raises(TooManyPatterns, match=r"--min-count 2\d would fit. 25 baskets of"):
        whole(baskets, min_count=10, max_patterns=100_000)
    (tick,), _ = run(baskets, batch=1000, slide=1000, min_count=10, max_patterns=100_000)
    assert tick.record.skipped and "25 baskets of" in tick.notes[1]


def test_a_test_till_is_named_with_the_way_out():
    mined = whole(SHOP + [[f"test {number:03}" for number in range(120)]] * 100)
    assert mined.is_warning
    assert "100 baskets hold the same 120 items, among them 'test 000'" in mined.notes[-1]
    assert "--max-basket-items 119" in mined.notes[-1]


def test_dense_data_is_not_blamed_on_some_of_its_rows():
    mined = whole(orders(300, 40, 0.9))
    assert mined.min_count > 10
    assert not mined.is_warning


@pytest.mark.parametrize(("durable", "min_count"), [(False, 2), (True, 10)])
def test_a_few_baskets_are_no_whole_input_while_their_state_is_kept(durable, min_count):
    miner = ListMiner(StreamSettings(), durable=durable)
    ticks, _ = split([*miner.add(list(map(Basket, shop("4x tea,jam"))), NOW), *miner.finish(NOW)])
    assert ticks[-1].record.min_count == min_count


def test_memory_stays_flat_after_a_reload_that_sets_max_length():
    settings, used = {"window": 2000, "slide": 100, "min_count": 20}, []
    miner = ListMiner(StreamSettings(**settings), policy=DeltaPolicy(min_baskets=0))
    baskets = list(map(Basket, random_baskets(1, 2000)))
    ticks, _ = split(miner.add(baskets * 2, NOW))
    assert ticks[-1].cost.superset_checks
    miner.reconfigure(StreamSettings(**settings, max_length=3))
    tracemalloc.start()
    for _ in range(6):
        list(miner.add(baskets, NOW))
        arrays = tracemalloc.take_snapshot().filter_traces([tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)])
        used.append(sum(trace.size for trace in arrays.traces))
    tracemalloc.stop()
    assert used[-1] < used[2] + 100_000
