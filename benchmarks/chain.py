"""A chain of interleaved stores with time windows, beside a DuckDB and pyfim job that re-mines each store.

python -m benchmarks.chain [file | kafka | cores]

From a file both sides mine every store every day. From Kafka, which needs Java and Maven, streammine catches up and
mines each store once, and so does the peer, which is spared the broker and reads the file. `cores` times the
ticks of four large stores that are due together, on one core and on two.
"""

import gc
import json
import random
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from benchmarks.datasets import item_lists, journey
from benchmarks.kafka_speed import load, timed_catch_up
from benchmarks.ticks import pyfim_rules
from benchmarks.workloads import MIN_CONFIDENCE, daemon, json_lines, tick_records
from streammine.model import Basket
from streammine.settings.stream import StreamSettings
from streammine.stream import StreamMiner, warm_up
from tests.kafka.broker import Broker
from tests.kafka.pipeline import Pipeline

STORES, DAYS, PER_DAY, WINDOW_DAYS, MIN_COUNT = 200, 35, 100, 28, 20
FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)
FLAGS = [
    f"--window={WINDOW_DAYS}d",
    "--segment-field=store",
    f"--min-count={MIN_COUNT}",
    f"--min-confidence={MIN_CONFIDENCE}",
    "--keep-redundant",
]


def chain_sales(stores, start, days, per_day):
    """Baskets of the Complete Journey, drawn at random and dealt to the stores, in order of time."""
    draw, baskets, total = random.Random(1), item_lists(journey()), stores * days * per_day
    for number in range(total):
        sold = start + timedelta(days=days * number / total)
        yield {
            "id": str(number),
            "ts": sold.strftime("%FT%TZ"),
            "store": str(draw.randrange(stores)),
            "items": draw.choice(baskets),
        }


def peer(path, days):
    """The seconds taken to mine each store's window on each of these days, and how many rules hold at the end."""
    import duckdb

    started, held = time.perf_counter(), {}
    database = duckdb.connect()
    columns = {"ts": "TIMESTAMP", "store": "VARCHAR", "items": "VARCHAR[]"}
    sales = database.read_json(str(path), columns=columns)
    by_day = sales.aggregate(f"store, ts::DATE - DATE '{FIRST_DAY:%F}' AS day, list(items)", "store, day")
    stores = {}
    for store, day, baskets in by_day.fetchall():
        stores.setdefault(store, [[] for _ in range(DAYS)])[day] = baskets
    for day in days:
        for store, its_days in stores.items():
            window = [basket for baskets in its_days[max(0, day + 1 - WINDOW_DAYS) : day + 1] for basket in baskets]
            rules = pyfim_rules("eclat", window, MIN_COUNT)
            _changed, held[store] = rules.keys() ^ held.get(store, {}).keys(), rules
    return time.perf_counter() - started, sum(map(len, held.values()))


def show(name, ours, theirs):
    speed = STORES * DAYS * PER_DAY / ours
    print(f"{name:6}{ours:6.1f} s, {speed:7,.0f} baskets a second; peer {theirs:5.1f} s; ratio {theirs / ours:.1f}")


def from_file(path):
    started = time.perf_counter()
    with daemon(path, *FLAGS) as process:
        held = {record["segment"]: record["rules"] for record in tick_records(process)}
    ours = time.perf_counter() - started
    theirs, rules = peer(path, range(DAYS))
    print(f"{sum(held.values()):,} rules at the end, and the peer has {rules:,}")
    show("file", ours, theirs)


def from_kafka(path):
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(folder) as broker,
        Pipeline(broker.address, Path(folder)) as pipeline,
        path.open() as file,
    ):
        ours, _ = timed_catch_up(pipeline, load(pipeline, map(json.loads, file)), "chain", *FLAGS)
    show("kafka", ours, peer(path, [DAYS - 1])[0])


def on_cores(_path):
    baskets, window, slide = item_lists(journey()), 100_000, 5_000
    settings = StreamSettings(window=window, segment_field="store", min_count=50)
    miners = {threads: StreamMiner(settings, timer=time.perf_counter, threads=threads) for threads in (1, 2)}
    seconds = dict.fromkeys(miners, 0)
    for begin, end in pairwise([0, *range(window, window + 8 * slide, slide)]):
        for threads, miner in miners.items():
            sales = [Basket(items, segment=store) for items in baskets[begin:end] for store in "abcd"]
            list(miner.add(sales, 0, defer_ticks=True))
            started = time.perf_counter()
            list(miner.flush(0))
            seconds[threads] += (time.perf_counter() - started) * bool(begin)
    one, two = seconds.values()
    print(f"ticks of four large stores: {one:.1f} s on one core, {two:.1f} s on two; ratio {one / two:.2f}")


def main():
    parts = {"file": from_file, "kafka": from_kafka, "cores": on_cores}
    warm_up()
    gc.freeze()
    print(f"{STORES} stores, {DAYS} days, {PER_DAY} baskets a store a day")
    with json_lines(chain_sales(STORES, FIRST_DAY, DAYS, PER_DAY)) as path:
        for name in sys.argv[1:] or parts:
            parts[name](path)


if __name__ == "__main__":
    main()
