"""Shorthand for tests of the stream."""

import random
from datetime import datetime

from streammine.baskets import Baskets
from streammine.batch import mine_whole
from streammine.model import Basket, Rejected, Removed
from streammine.settings.batch import BatchSettings
from streammine.settings.stream import StreamSettings
from streammine.stream import StreamMiner, Tick

NOW = datetime.fromisoformat("2026-06-01T00:00Z").timestamp()
HOUR, DAY = 3600, 86400


class ListMiner(StreamMiner):
    """A miner that also takes a list of baskets."""

    def add(self, baskets, now, **options):
        return super().add(baskets if isinstance(baskets, Baskets) else Baskets.of(list(baskets)), now, **options)


def at(text):
    return datetime.fromisoformat(text).timestamp()


def shop(text):
    """`2x tea,jam; oil` is three baskets."""
    baskets = []
    for part in text.split(";"):
        times, _, items = part.strip().rpartition("x ")
        baskets += [items.split(",")] * int(times or 1)
    return baskets


def random_baskets(seed, count, items="abcdefgh", longest=5):
    draw = random.Random(seed)
    weights = [1 / (rank + 2) for rank in range(len(items))]
    return [draw.choices(items, weights, k=draw.randint(1, longest)) for _ in range(count)]


def whole(baskets, **settings):
    [mined] = mine_whole([Baskets.of([Basket(list(items)) for items in baskets])], BatchSettings(**settings), {})
    return mined


def counts_of(rules):
    return {(r.antecedent, r.consequent): (r.count, r.antecedent_count, r.consequent_count) for r in rules}


def mine(baskets, **settings):
    return counts_of(whole(baskets, **settings).found.rules())


def run(baskets, **options):
    """The ticks and the rejects of a whole input."""
    return run_to_the_end(baskets, **options)[:2]


def run_to_the_end(baskets, *, batch=7, policy=None, **settings):
    """The same, and how many baskets are left waiting."""
    miner = ListMiner(StreamSettings(**settings), **({"policy": policy} if policy else {}))
    baskets = [basket if isinstance(basket, Basket) else Basket(list(basket)) for basket in baskets]
    events = [event for begin in range(0, len(baskets), batch) for event in miner.add(baskets[begin:][:batch], NOW)]
    return *split([*events, *miner.finish(NOW)]), miner.gauges().waiting_baskets


def split(events):
    events = list(events)
    return [e for e in events if isinstance(e, Tick)], [e for e in events if isinstance(e, Rejected)]


class Reader(dict):
    """Holds what the changes say, as a consumer would."""

    def apply(self, *ticks):
        for tick in ticks:
            for change in tick.changes:
                key = change.segment, change.antecedent, change.consequent
                if isinstance(change, Removed):
                    del self[key]
                else:
                    self[key] = change
        return self

    def rules_of(self, segment=None):
        return {key[1:] for key in self if key[0] == segment}
