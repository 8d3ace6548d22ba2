"""An invented shop in which nothing changes unless a test says so, and a miner that only looks for signals."""

import json
from datetime import UTC, datetime

import msgspec
import numpy as np

from streammine.model import Basket, Signal
from streammine.settings.stream import StreamSettings
from streammine.stream import Tick
from streammine.stream.detection import DetectorGroup
from tests.stream.support import ListMiner

HOUR, DAY = 3_600, 86_400
MONDAY = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
NOW = MONDAY + 1_000 * DAY
SHARES = {"milk": 0.4, "bread": 0.3, "bananas": 0.25, "beer": 0.15, "crisps": 0.12, "tea": 0.1, "jam": 0.08}
SHARES |= {f"other {number}": 0.1 for number in range(12)}


def sales(days, factors=None, *, a_day=200, stores=(None,), seed=1, shares=SHARES):
    """Baskets from 8 to 20 o'clock. `factors` maps an item to a function of the day and store that scales its share."""
    draw = np.random.default_rng(seed)
    count = int(days * a_day * len(stores))
    day = np.sort(draw.uniform(0, days, count))
    day = day // 1 + (8 + 12 * (day % 1)) / 24
    store = draw.choice(np.array(stores), count)
    chances = [share * np.ones(count) * (factors or {}).get(item, _same)(day, store) for item, share in shares.items()]
    names, bought = np.array(list(shares), object), draw.random((count, len(shares))) < np.transpose(chances)
    return [
        Basket(list(names[row]), str(number), MONDAY + round(at * DAY), where and str(where))
        for number, (row, at, where) in enumerate(zip(bought, day.tolist(), store, strict=True))
        if row.any()
    ]


def _same(day, store):
    return 1


def between(first, last, factor, stores=None):
    def factors(day, store):
        return np.where((first <= day) & (day < last) & (stores is None or np.isin(store, stores)), factor, 1)

    return factors


def day_of(moment):
    """The days from the first Monday to a basket, or to a signal's time."""
    time = moment.time if isinstance(moment, Basket) else datetime.fromisoformat(moment).timestamp()
    return (time - MONDAY) / DAY


def new_miner(*, durable=False, detectors=None, **options):
    settings = StreamSettings.model_validate({"window": "28d", "min_count": 10**6, **options})
    return ListMiner(settings, durable=durable, detectors=detectors or DetectorGroup())


def signals_in(events):
    """The signals as a reader gets them."""
    signals = [signal for event in events if isinstance(event, Tick) for signal in event.signals]
    return msgspec.json.decode(msgspec.json.encode(signals), type=list[Signal])


def replay(baskets, **options):
    miner = new_miner(**options)
    return signals_in([*miner.add(baskets, NOW), *miner.finish(NOW)])


def outline(signals):
    return [(*signal.items, signal.reason or signal.kind) for signal in signals]


def as_records(baskets):
    return [{"id": each.id, "ts": each.time, "store": each.segment, "items": each.items} for each in baskets]


def as_text(baskets):
    return "".join(json.dumps(record) + "\n" for record in as_records(baskets))
