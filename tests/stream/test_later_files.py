"""A count window that is given one export in each run."""

import random

import pytest
from msgspec.structs import replace

from streammine.model import Basket
from streammine.settings.stream import StreamSettings
from tests import naive
from tests.stream.support import DAY, NOW, ListMiner, Reader, counts_of, random_baskets, split

START = NOW - 900 * DAY + 1


def sales(count, start=START):
    return [Basket(items, str(n), start + 600 * n) for n, items in enumerate(random_baskets(count, count))]


def rules_after(exports, window, batch=50):
    """What a reader holds once each export has had a run of its own on one state."""
    settings = StreamSettings(window=window, min_count=2, tolerance=0)
    entries = {}
    reader = Reader()
    for export in exports:
        miner = ListMiner(settings, durable=True)
        miner.restore({key: value for key, value in entries.items() if value}, reader.values())
        for first in range(0, len(export), batch):
            reader.apply(*split(miner.add(export[first : first + batch], NOW))[0])
            entries |= miner.take_entries()
        reader.apply(*split(miner.finish(NOW))[0])
        entries |= miner.take_entries()
    return counts_of(reader.values())


def rules_of(baskets):
    return naive.rules([basket.items for basket in baskets], 2)


@pytest.mark.parametrize("window", [40, 400, 2000])
@pytest.mark.parametrize("days_an_export", [1, 9])
def test_each_stores_exports_end_with_the_newest_baskets_of_all(window, days_an_export):
    draw = random.Random(window)
    baskets = sales(1200)
    exports = {}
    for basket in baskets:
        night = (basket.time - START) // (days_an_export * DAY)
        exports.setdefault((night, draw.choice("aabc")), []).append(basket)
    assert rules_after(exports.values(), window) == rules_of(baskets[-window:])


def test_older_history_goes_before_the_baskets_of_a_window_that_is_not_full():
    older = sales(300)
    newer = [replace(basket, id=f"n{basket.id}") for basket in sales(150, START + 90 * DAY)]
    assert rules_after([newer, older], window=200) == rules_of((older + newer)[-200:])


@pytest.mark.parametrize(("start", "lead"), [(START, 365 * DAY), (NOW - 5 * DAY + 1, 6 * DAY)])
def test_a_till_that_is_ahead_leaves_the_window_in_its_turn(start, lead):
    baskets = [replace(each, time=each.time + lead * (n % 5 == 0)) for n, each in enumerate(sales(600, start))]
    nights = [baskets[first : first + 100] for first in range(0, 600, 100)]
    assert rules_after(nights, window=150) == rules_of(baskets[-150:])
