"""Everything that can befall a feed, in seeded mixes, against a model that keeps each basket in a dictionary."""

import random
from collections import Counter, defaultdict

import pytest
from msgspec.structs import replace

from streammine.model import Basket, Operation
from streammine.settings.stream import StreamSettings
from tests import naive
from tests.stream.support import DAY, HOUR, NOW, ListMiner, Reader, counts_of, split

ITEMS = ["bun", "egg", "ham", "jam", "oil", "tea"]
STORES = ["east", "west", "kiosk"]
COUNT, HOURS, SILENT_HOURS = 60, 6, 12


class Shop:
    """Makes a feed, and knows what each store has really sold."""

    def __init__(self, seed, start):
        self.draw, self.time, self.serial = random.Random(seed), start, 0
        self.open = list(STORES)
        self.sold = defaultdict(dict)
        """For each store and receipt, in order of arrival, the time and the net quantities."""
        self.latest, self.strays, self.recent = {}, 0, []

    def trade(self, events):
        kinds = self.draw.choices([self.sell, self.open_tab, self.amend], [5, 2, 3], k=events)
        return [basket for kind in kinds for basket in kind()]

    def sell(self, operation=Operation.WHOLE):
        self.time += self.draw.randrange(2, 120, 2)  # always odd, so never a bare date
        self.serial += 1
        store, items = self.draw.choice(self.open), self._items()
        basket = Basket(items, str(self.serial), self.time, store, operation=operation)
        self.sold[store][basket.id], self.latest[store] = (self.time, Counter(items)), self.time
        self.recent = [*self.recent[-25:], basket]
        return [basket]

    def open_tab(self):
        return self.sell(Operation.ADD)

    def amend(self):
        if not self.recent:
            return []
        first = self.draw.choice(self.recent)
        receipts = self.sold[first.segment]
        time, net = receipts[first.id]
        if first.operation is Operation.WHOLE:
            items = self.draw.choice([first.items, self._items(), []])
            net, change = Counter(items), replace(first, items=items)
        else:
            lines = self.draw.choice([dict.fromkeys(self._items(), 1), {self.draw.choice(sorted(net)): -1}])
            net.update(lines)
            change = replace(first, items=list(lines), time=self.time, quantities=list(lines.values()))
        receipts[first.id] = time, net
        if not +net:
            del receipts[first.id]
            self.recent.remove(first)
        return [change]

    def wrong_till(self):
        """A run of baskets from a till whose clock is far ahead."""
        count, ahead = self.draw.choice([1, 2, 30, 260]), self.draw.choice([27, 365]) * DAY
        self.strays += count
        store = self.draw.choice(self.open)
        return [Basket(["stray"], f"x{self.strays}.{n}", self.time + ahead + 2 * n, store) for n in range(count)]

    def close_kiosk(self):
        self.open, self.recent = STORES[:2], []
        self.sold.pop("kiosk", None)

    def window(self, store, by_time):
        sales = [(time, list(+net)) for time, net in self.sold[store].values()]
        if not by_time:
            return [items for _, items in sales[-COUNT:]]
        start = (self.latest.get(store, 0) // HOUR + 1 - HOURS) * HOUR
        return [items for time, items in sales if time >= start]

    def _items(self):
        return self.draw.sample(ITEMS, self.draw.randint(1, 4))


class Daemon:
    """A miner with its stored state and its reader. It cuts its input into batches of any size."""

    def __init__(self, seed, restarts, **options):
        self.draw, self.restarts, self.options = random.Random(seed), restarts, options
        self.miner = ListMiner(StreamSettings(**options), durable=True)
        self.entries, self.reader, self.records, self.rejected = {}, Reader(), [], Counter()

    def feed(self, baskets):
        while baskets:
            size = self.draw.choice([1, 3, 20, 150, 1000])
            self._commit(self.miner.add(baskets[:size], NOW))
            baskets = baskets[size:]
            if self.draw.random() < self.restarts:
                self.miner = ListMiner(StreamSettings(**self.options), durable=True)
                self.miner.restore({key: value for key, value in self.entries.items() if value}, self.reader.values())

    def reload(self, **options):
        self.options |= options
        self.miner.reconfigure(StreamSettings(**self.options))
        self._commit(self.miner.flush(NOW))

    def _commit(self, events):
        ticks, rejected = split(events)
        self.reader.apply(*ticks)
        self.records += [tick.record for tick in ticks]
        self.rejected.update(record.reason for record in rejected)
        self.entries |= self.miner.take_entries()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by_time", [True, False])
def test_a_messy_feed_ends_with_the_rules_of_what_was_sold(seed, by_time):
    shop = Shop(seed, start=NOW - (10 if seed % 2 else 900) * DAY + 1)
    options = {"window": f"{HOURS}h", "slide": "1h"} if by_time else {"window": COUNT, "slide": 20}
    options |= {"segment_field": "store", "forget_after": f"{SILENT_HOURS}h", "trend": seed % 3 == 0}
    options |= {"min_count": 3, "tolerance": 0}
    steady, recut, restarted = (Daemon(n, restarts, **options) for n, restarts in enumerate([0, 0, 0.15]))
    closing = shop.draw.randrange(4)
    for phase in range(3):
        feed = shop.trade(400) + shop.wrong_till()
        if phase == closing:
            shop.close_kiosk()
        feed += shop.trade(3200 if shop.strays > 100 else 1400)
        min_count, max_length = shop.draw.randint(2, 6), shop.draw.choice([None, 2, 3])
        for daemon in steady, recut, restarted:
            daemon.feed(feed)
            daemon.reload(min_count=min_count, max_length=max_length)
            for store in STORES:
                held = counts_of(rule for rule in daemon.reader.values() if rule.segment == store)
                assert held == naive.rules(shop.window(store, by_time), min_count, max_length=max_length)
            assert not daemon.rejected
