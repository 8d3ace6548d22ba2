"""How soon signals come, how often they are false, and what they cost, on the Complete Journey.

python -m benchmarks.signals [delays] [false] [cost] [backlog]
"""

import json
import random
import resource
import subprocess
import sys
import time
from collections import Counter, defaultdict
from datetime import datetime
from statistics import mean, median

from msgspec.structs import replace

from benchmarks.datasets import journey
from streammine.baskets import Baskets
from streammine.model import Basket
from streammine.settings.stream import StreamSettings
from streammine.signals.sentences import sentence
from streammine.stream import StreamMiner, Tick
from streammine.stream.detection import DetectorGroup
from streammine.stream.warmup import warm_up

DAY = 86_400
DATES = ("2017-03-01", "2017-04-29", "2017-06-18", "2017-08-07", "2017-10-03")


def seconds(text):
    return datetime.fromisoformat(text if "T" in text else f"{text}T00:00Z").timestamp()


def read(level="product_type"):
    records = map(json.loads, journey(level).read_text().splitlines())
    return [Basket(each["items"], None, seconds(each["ts"]), each["store"]) for each in records]


def opened(baskets, **options):
    """The signals that open a change. No rule reaches the count that is asked for, which saves the mining."""
    settings = StreamSettings.model_validate({"window": "28d", "min_count": len(baskets), **options})
    miner, now = StreamMiner(settings, detectors=DetectorGroup()), baskets[-1].time
    events = [*miner.add(Baskets.of(baskets), now), *miner.finish(now)]
    ticks = (each for each in events if isinstance(each, Tick))
    return [signal for tick in ticks for signal in tick.signals if signal.kind != "over"]


def around(baskets, start, days):
    """Five weeks before the start and some days after it, and the sales of the four weeks before it."""
    near = [each for each in baskets if start - 35 * DAY <= each.time < start + days * DAY]
    return near, Counter(item for each in near if start - 28 * DAY <= each.time < start for item in each.items)


def thinned(baskets, items, start, kept, draw):
    """From the start on, only this share of the items' sales is left."""
    for basket in baskets:
        left = [item for item in basket.items if basket.time < start or item not in items or draw.random() < kept]
        if left:
            yield replace(basket, items=left)


def paired(baskets, one, other, start, draw):
    """From the start on, half the sales of `other` move into baskets with `one`."""
    owed = 0
    for basket in baskets:
        items = basket.items
        if basket.time >= start and other in items and one not in items and len(items) > 1 and draw.random() < 0.5:
            basket, owed = replace(basket, items=[item for item in items if item != other]), owed + 1
        elif basket.time >= start and owed and one in items and other not in items:
            basket, owed = replace(basket, items=[*items, other]), owed - 1
        yield basket


def first_days(signals, items, start):
    """The days from the start to the end of the slide in which these items were first told of, or infinity."""
    days = ((seconds(each.end) - start) / DAY for each in signals if set(each.items) == set(items))
    return min((each for each in days if each > 0), default=float("inf"))


def losses(title, baskets, least, kept=0.0, hour=0, days=21, **options):
    """Thin out ten items on each date, and print how many sales had gone missing by each signal."""
    draw, missing, in_time = random.Random(1), [], 0
    for date in DATES:
        near, sales = around(baskets, start := seconds(date) + hour * 3_600, days)
        items = draw.sample(choice := sorted(item for item in sales if sales[item] >= least), min(10, len(choice)))
        falls = [
            each
            for each in opened(list(thinned(near, set(items), start, kept, draw)), **options)
            if each.kind != "rising"
        ]
        for item in items:
            delay, lost_a_day = first_days(falls, [item], start), (1 - kept) * sales[item] / 28
            due = sum(item in each.items for each in near if start <= each.time < start + delay * DAY)
            missing.append((1 - kept) * due if delay < float("inf") else delay)
            in_time += delay <= 30 // lost_a_day + 1
    told = sum(each < float("inf") for each in missing)
    print(
        f"{title}: {told} of {len(missing)} told, after a median of {median(missing):.0f} lost sales; "
        f"{in_time} by the end of the day of the 30th",
        flush=True,
    )


def pairings(baskets):
    draw, delays = random.Random(1), []
    for date in DATES:
        near, sales = around(baskets, start := seconds(date), 14)
        items = sorted(draw.sample(sorted(item for item in sales if sales[item] >= 350), 16), key=sales.get)
        pairs = list(zip(items[8:], items[:8], strict=True))
        for pair in pairs:
            near = list(paired(near, *pair, start, draw))
        signals = opened(near)
        delays += [first_days(signals, pair, start) for pair in pairs]
    within = sum(each <= 7 for each in delays)
    print(f"new pairings: {within} of {len(delays)} within a week, median {median(delays):.0f} days", flush=True)


def delays():
    types = read()
    losses("stock-outs, daily", types, 60)
    losses("stock-outs at 14:00, hourly", types, 600, hour=14, days=3, slide="1h")
    losses("stock-outs in all stores, by store", types, 200, days=7, segment_field="store")
    losses("stock-outs of single products, daily", read("product_id"), 60)
    losses("halvings, daily", types, 600, kept=0.5)
    pairings(types)


def shuffled(baskets, seed):
    """Each store's baskets dealt out again over its times, so that nothing changes."""
    by_store = defaultdict(list)
    for basket in baskets:
        by_store[basket.segment].append(basket.items)
    for own in by_store.values():
        random.Random(seed).shuffle(own)
    return [replace(basket, items=by_store[basket.segment].pop()) for basket in baskets]


def false():
    types = read()
    print(f"signals in the real year: {len(opened(types))}")
    for title, baskets, years, options in [
        ("daily", types, 10, {}),
        ("hourly", types, 2, {"slide": "1h"}),
        ("by store", types, 2, {"segment_field": "store"}),
        ("10,000 baskets", types, 3, {"window": 10_000}),
        ("single products", read("product_id"), 3, {}),
    ]:
        found = [signal for seed in range(years) for signal in opened(shuffled(baskets, seed), **options)]
        print(f"{title}: {len(found)} false in {years} years", *map(sentence, found), sep="\n  ", flush=True)


def cost():
    def cpu_seconds(*flags):
        command = [sys.executable, "-m", "streammine", "run", journey(), "--window", "28d", "--listen", "off", *flags]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    cpu_seconds("--signals")  # compiles
    for title, flags, runs in ("daily", [], 10), ("by store", ["--segment-field", "store"], 1):
        times = [(cpu_seconds(*flags), cpu_seconds(*flags, "--signals")) for _ in range(runs)]
        plain, watched = map(mean, zip(*times, strict=True))
        print(f"{title}: {plain:.1f} s, and {watched:.1f} s with signals: {watched / plain - 1:.0%} more", flush=True)


def backlog(stores=200, a_day=100, days=35):
    """Catch up on a chain that sells the year's baskets at random, with and without signals."""
    draw, total, start = random.Random(1), stores * a_day * days, seconds("2024-01-01")
    baskets = [
        Basket(basket.items, None, start + at * days * DAY // total, str(draw.randrange(stores)))
        for at, basket in enumerate(draw.choices(read(), k=total))
    ]
    settings = StreamSettings.model_validate({"window": "28d", "min_count": total, "segment_field": "store"})

    batches = [Baskets.of(baskets[at : at + 20_000]) for at in range(0, total, 20_000)]

    def cpu_seconds(detectors):
        miner, before = StreamMiner(settings, detectors=detectors), time.process_time()
        for batch in batches:
            list(miner.add(batch, baskets[-1].time, defer_ticks=True))
        list(miner.flush(baskets[-1].time))
        return time.process_time() - before

    warm_up()
    print(f"backlog: {cpu_seconds(None):.1f} s, and {cpu_seconds(DetectorGroup()):.1f} s with signals", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["delays", "false", "cost", "backlog"]:
        {"delays": delays, "false": false, "cost": cost, "backlog": backlog}[part]()
