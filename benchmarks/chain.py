"""A chain of interleaved stores with time windows, beside a DuckDB and pyfim job that re-mines each store.

python -m benchmarks.chain [file | nested-file | kafka | nested-kafka | cores] [--stores 200] [--per-day 100]

From a file both sides mine every store every day. From Kafka, which needs Java and Maven, streammine starts, catches
up with its default signals and commits, and mines each store once. The peer reads the topic with librdkafka and
msgspec, and mines each store once. A nested basket has lines with quantities and names, and unread fields.
`cores` times the ticks of four large stores that are due together, on one core and on two.
"""

import argparse
import gc
import random
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks.datasets import item_lists, journey
from benchmarks.kafka_speed import PARTITIONS, load, published, start
from benchmarks.ticks import pyfim_rules
from benchmarks.workloads import MIN_CONFIDENCE, daemon, json_lines, tick_records
from streammine.baskets import Baskets
from streammine.model import Basket
from streammine.settings.stream import StreamSettings
from streammine.stream import StreamMiner, warm_up
from tests.kafka.broker import Broker
from tests.kafka.pipeline import Pipeline

DAYS, WINDOW_DAYS, MIN_COUNT = 35, 28, 20
FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)
FLAGS = [
    f"--window={WINDOW_DAYS}d",
    "--segment-field=store",
    f"--min-count={MIN_COUNT}",
    f"--min-confidence={MIN_CONFIDENCE}",
    "--keep-redundant",
]


def chain_sales(stores, first_day, days, per_day):
    """Baskets of the Complete Journey, drawn at random and dealt to the stores, in order of time."""
    draw, baskets, total = random.Random(1), item_lists(journey()), stores * days * per_day
    for number in range(total):
        sold = first_day + timedelta(days=days * number / total)
        yield {
            "id": str(number),
            "ts": sold.strftime("%FT%TZ"),
            "store": str(draw.randrange(stores)),
            "items": draw.choice(baskets),
        }


def nested(sale):
    lines = [{"sku": item, "qty": 1, "name": item.title(), "price": 1.25} for item in sale.pop("items")]
    return sale | {"payment": {"method": "card", "tip": None}, "lines": lines}


def mine_stores(stores, days):
    """Mine each store's window on each of these days, and return how many rules hold at the end."""
    held = {}
    for day in days:
        for store, its_days in stores.items():
            window = [basket for baskets in its_days[max(0, day + 1 - WINDOW_DAYS) : day + 1] for basket in baskets]
            rules = pyfim_rules("eclat", window, MIN_COUNT)
            _changed, held[store] = rules.keys() ^ held.get(store, {}).keys(), rules
    return sum(map(len, held.values()))


def no_sales():
    return defaultdict(lambda: [[] for _ in range(DAYS)])


def peer_from_file(path, is_nested):
    import duckdb

    goods = {"lines": "STRUCT(sku VARCHAR)[]"} if is_nested else {"items": "VARCHAR[]"}
    items = "[line.sku for line in lines]" if is_nested else "items"
    sales = duckdb.connect().read_json(str(path), columns={"ts": "TIMESTAMP", "store": "VARCHAR", **goods})
    by_day = sales.aggregate(f"store, ts::DATE - DATE '{FIRST_DAY:%F}' AS day, list({items})", "store, day")
    stores = no_sales()
    for store, day, baskets in by_day.fetchall():
        stores[store][day] = baskets
    return mine_stores(stores, range(DAYS))


def peer_from_kafka(pipeline, records, is_nested):
    line = msgspec.defstruct("Line", [("sku", str)], gc=False)
    goods = ("lines", list[line]) if is_nested else ("items", list[str])
    decode = msgspec.json.Decoder(msgspec.defstruct("Sale", [("ts", datetime), ("store", str), goods], gc=False)).decode
    config = {"group.id": "peer", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    stores = no_sales()
    first_day = FIRST_DAY.toordinal()
    with closing(Consumer(pipeline.client | config)) as consumer:
        consumer.assign([TopicPartition(pipeline.input, number, OFFSET_BEGINNING) for number in range(PARTITIONS)])
        while records:
            messages = consumer.consume(min(records, 10_000), 1)
            records -= len(messages)
            for message in messages:
                sale = decode(message.value())
                items = [each.sku for each in sale.lines] if is_nested else sale.items
                stores[sale.store][sale.ts.toordinal() - first_day].append(items)
    return mine_stores(stores, [DAYS - 1])


def timed(job, *arguments):
    started = time.perf_counter()
    rules = job(*arguments)
    return time.perf_counter() - started, rules


def show(name, size, ours, theirs):
    """Each side is its seconds and its rules."""
    speed = size.stores * DAYS * size.per_day / ours[0]
    print(f"{name:13}{ours[0]:5.1f} s, {speed:7,.0f} baskets a second; peer {theirs[0]:4.1f} s;", end=" ")
    print(f"ratio {theirs[0] / ours[0]:.1f}; {ours[1]:,} rules, and the peer has {theirs[1]:,}")


def sales_of(size, is_nested):
    sales = chain_sales(size.stores, FIRST_DAY, DAYS, size.per_day)
    return map(nested, sales) if is_nested else sales


def ours_from_file(path):
    with daemon(path, *FLAGS) as process:
        return sum({record["segment"]: record["rules"] for record in tick_records(process)}.values())


def from_file(name, size, is_nested=False):
    with json_lines(sales_of(size, is_nested)) as path:
        show(name, size, timed(ours_from_file, path), timed(peer_from_file, path, is_nested))


def from_kafka(name, size, is_nested=False):
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(folder) as broker,
        Pipeline(broker.address, Path(folder), **{"compression.type": "lz4"}) as pipeline,
    ):
        records = load(pipeline, sales_of(size, is_nested))
        theirs = timed(peer_from_kafka, pipeline, records, is_nested)
        started = time.time()
        instance = start(pipeline, "chain", *FLAGS)
        pipeline.until(instance.is_ready)
        ended, _ = published(instance, lambda metrics: metrics["baskets_total"] == records)
        instance.stop()
        show(name, size, (ended - started, len(pipeline.table(f"{pipeline.output}-chain"))), theirs)


def on_cores(_name, _size):
    baskets, window, slide = item_lists(journey()), 100_000, 5_000
    settings = StreamSettings(window=window, segment_field="store", min_count=50)
    miners = {threads: StreamMiner(settings, timer=time.perf_counter, threads=threads) for threads in (1, 2)}
    seconds = dict.fromkeys(miners, 0)
    for begin, end in pairwise([0, *range(window, window + 8 * slide, slide)]):
        for threads, miner in miners.items():
            sales = [Basket(items, segment=store) for items in baskets[begin:end] for store in "abcd"]
            list(miner.add(Baskets.of(sales), 0, defer_ticks=True))
            started = time.perf_counter()
            list(miner.flush(0))
            seconds[threads] += (time.perf_counter() - started) * bool(begin)
    one, two = seconds.values()
    print(f"ticks of four large stores: {one:.1f} s on one core, {two:.1f} s on two; ratio {one / two:.2f}")


def main():
    parts = {
        "file": from_file,
        "nested-file": partial(from_file, is_nested=True),
        "kafka": from_kafka,
        "nested-kafka": partial(from_kafka, is_nested=True),
        "cores": on_cores,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--stores", type=int, default=200)
    parser.add_argument("--per-day", type=int, default=100, help="baskets of each store")
    options = parser.parse_args()
    warm_up()
    gc.freeze()
    print(f"{options.stores} stores, {DAYS} days, {options.per_day} baskets a store a day")
    for name in options.parts:
        parts[name](name, options)


if __name__ == "__main__":
    main()
