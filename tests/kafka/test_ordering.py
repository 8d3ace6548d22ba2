import random

import pytest

from streammine.baskets import Baskets
from streammine.model import Basket
from streammine.transport.kafka.reading.ordering import look_ahead, take_in_order


def catch_up(partitions, seed, fetch=1):
    """Read at random from whichever partitions are not paused, as a consumer does."""
    rng, depth = random.Random(seed), fetch * look_ahead(len(partitions))
    unread = {
        number: Baskets.of([Basket(["tea"], time=time, source=str(number), number=at) for at, time in enumerate(times)])
        for number, times in enumerate(partitions)
    }
    held, released = dict.fromkeys(unread, Baskets.none()), []
    while lagging := [number for number in unread if unread[number]]:
        number, count = rng.choice([each for each in lagging if len(held[each]) < depth]), rng.randint(1, depth)
        held[number] = Baskets.concatenate([held[number], unread[number][:count]])
        unread[number] = unread[number][count:]
        assert len(held[number]) < 2 * depth
        released += take_in_order(held, [each for each in unread if unread[each]])
    assert not any(held.values())
    for number, times in enumerate(partitions):
        assert [basket.number for basket in released if basket.source == str(number)] == list(range(len(times)))
    return [basket.time for basket in released]


def partitions_of(rng, sizes):
    return [sorted(rng.randint(1_000, 100_000) for _ in range(size)) for size in sizes]


@pytest.mark.parametrize("seed", range(5))
def test_partitions_in_order_merge_as_a_sort_would(seed):
    partitions = partitions_of(random.Random(seed), [9_000, 3_000, 40, 0, 5_000])
    assert catch_up(partitions, seed, fetch=1 + seed) == sorted(time for times in partitions for time in times)


@pytest.mark.parametrize("fetch", [1, 10])
@pytest.mark.parametrize("wrong_time", [1, 10**10])
def test_a_wrong_clock_makes_no_other_basket_late(wrong_time, fetch):
    partitions = partitions_of(random.Random(0), [9_000, 9_000, 9_000])
    partitions[0][::50] = [wrong_time] * len(partitions[0][::50])
    newest, worst = 0, 0
    for time in catch_up(partitions, seed=0, fetch=fetch):
        if time != wrong_time:
            newest = max(newest, time)
            worst = max(worst, newest - time)
    assert worst < 1_000
