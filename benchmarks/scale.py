"""Does a tick cost what the slide costs? The same slide and support over a window ten times as long."""

import time

import msgspec
import numpy as np

from streammine.baskets import Baskets
from streammine.model import Basket
from streammine.settings.stream import StreamSettings
from streammine.stream import StreamMiner, warm_up

SLIDE, TICKS, ITEMS = 1_000, 300, 5_000


def slides(seed=1):
    """Baskets that never repeat: items by Zipf's law, and in most baskets one of 300 habits."""
    draw, seen = np.random.default_rng(seed), set()
    weights = 1 / np.arange(10, ITEMS + 10)
    weights /= weights.sum()
    habits = [draw.choice(ITEMS, draw.integers(2, 5), p=weights).tolist() for _ in range(300)]
    names = [f"item {number}" for number in range(ITEMS)]
    baskets = []
    while True:
        picks = draw.choice(ITEMS, (SLIDE, 24), p=weights).tolist()
        for row, length, habit in zip(picks, draw.geometric(0.15, SLIDE), draw.geometric(0.012, SLIDE), strict=True):
            items = frozenset(row[: length + 1] + (habits[habit] if habit < len(habits) else []))
            if hash(items) not in seen:
                seen.add(hash(items))
                baskets.append(Basket([names[item] for item in items]))
        if len(baskets) >= SLIDE:
            yield Baskets.of(baskets[:SLIDE])
            baskets = baskets[SLIDE:]


def time_ticks(window):
    """From baskets in memory to encoded changes, once the window is full. Upkeep of the tree is in the mean."""
    miner, feed, seconds = StreamMiner(StreamSettings(window=window, slide=SLIDE, min_support="0.2%")), slides(), 0
    for _ in range(window // SLIDE - 1):
        list(miner.add(next(feed), 0, defer_ticks=True))
    list(miner.add(next(feed), 0))
    for _ in range(TICKS):
        baskets, started = next(feed), time.perf_counter()
        (tick,) = miner.add(baskets, 0)
        msgspec.json.Encoder().encode_lines(tick.changes)
        seconds += time.perf_counter() - started
    gauges = miner.gauges()
    print(f"window {window:9,}: {seconds / TICKS * 1e3:.1f} ms, {gauges.tree_nodes:,} nodes, {gauges.rules:,} rules")
    return seconds


if __name__ == "__main__":
    warm_up()
    small, large = time_ticks(100_000), time_ticks(1_000_000)
    print(f"ratio {large / small:.2f}")
