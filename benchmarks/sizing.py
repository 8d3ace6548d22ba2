"""What a large chain needs: 28 days of 1,000 stores through Kafka, with two instances, one of which is killed.

Starts a broker of its own, so it needs Java and Maven. Every setting but the window and the stores is the default.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from benchmarks.chain import chain_sales
from benchmarks.kafka_speed import load
from benchmarks.workloads import memory_of
from streammine.stream import warm_up
from tests.kafka.broker import Broker
from tests.kafka.pipeline import Instance, Pipeline, eventually, repeating

STORES, DAYS, PROBES = 1_000, 28, 7
PATIENCE = 3600


def start(pipeline):
    flags = [*pipeline.flags, f"--window={DAYS}d", "--segment-field=store", "--keyed-by-segment"]
    log = pipeline.folder / f"{len(pipeline.instances)}.log"
    pipeline.instances.append(Instance(flags, log, stdin=subprocess.DEVNULL))
    return pipeline.instances[-1]


def timed(pipeline, condition):
    started = time.monotonic()
    eventually(lambda: time.sleep(0.5) or condition(), pipeline.logs, PATIENCE)
    return time.monotonic() - started


def is_up_to_date(instances):
    """Whether these instances have read the whole topic, and mined and committed every store."""
    metrics = [
        {name.removeprefix("streammine_"): value for name, value in each.metrics().items()} for each in instances
    ]
    return sum(each.get("segments", 0) for each in metrics) == STORES and all(
        each.get("ready")
        and each["lag_records"] == 0
        and each["rules"]
        and each["last_basket_timestamp_seconds"]
        <= each["last_success_timestamp_seconds"]
        <= each["last_commit_timestamp_seconds"]
        for each in metrics
    )


def show_memory(instances):
    for each in instances:
        now, peak = (memory_of(each.process.pid, kind) / 1e6 for kind in ("VmRSS", "VmHWM"))
        sizes = ", ".join(f"{each.metric(name):,.0f} {name}" for name in ("segments", "window_baskets", "rules"))
        print(f"  {sizes}: {now:,.0f} MB, at most {peak:,.0f}", flush=True)


def sell_now(pipeline, basket):
    pipeline.send(json.dumps(basket | {"ts": datetime.now(UTC).isoformat()}), basket["store"])


def trading(pipeline, per_day):
    """A context in which the chain sells a day's baskets in twelve hours."""
    sales = chain_sales(STORES, datetime.now(UTC), 1, per_day)
    return repeating(lambda: sell_now(pipeline, next(sales)), 12 * 3600 / (STORES * per_day))


def delay_to_rule(pipeline, store, baskets):
    """The seconds from a burst of sales of a new pair until a committed record holds its rule."""
    name = f"new in {store}"
    with closing(Consumer(pipeline.client | {"group.id": "probe", "fetch.wait.max.ms": 50})) as consumer:
        partitions = range(pipeline.topics()[pipeline.output])
        consumer.assign([TopicPartition(pipeline.output, number, OFFSET_END) for number in partitions])
        consumer.poll(1 + store % 7)
        for _ in range(baskets):
            sell_now(pipeline, {"store": str(store), "items": [name, "companion"]})
        pipeline.flush()
        started = time.monotonic()
        while name.encode() not in consumer.poll(PATIENCE).key():
            pass
        return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-day", type=int, default=300, help="baskets a store a day, 300 by default")
    per_day = parser.parse_args().per_day
    warm_up()
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(folder) as broker,
        Pipeline(broker.address, Path(folder)) as pipeline,
    ):
        baskets = load(pipeline, chain_sales(STORES, datetime.now(UTC) - timedelta(days=DAYS), DAYS, per_day))
        both = start(pipeline), start(pipeline)
        print(f"{baskets:,} baskets: caught up in {timed(pipeline, lambda: is_up_to_date(both)):.0f} s")
        show_memory(both)
        with trading(pipeline, per_day):
            delays = [delay_to_rule(pipeline, store, max(50, per_day // 4)) for store in range(PROBES)]
        print(f"from sale to rule: median {statistics.median(delays):.1f} s, at most {max(delays):.1f} s")
        timed(pipeline, lambda: is_up_to_date(both))
        both[0].kill()
        print(f"after a kill, the other serves all stores in {timed(pipeline, lambda: is_up_to_date(both[1:])):.0f} s")
        show_memory(both[1:])
        stored = sum(file.stat().st_size for file in Path(folder).rglob(f"{pipeline.state}-*/*.log"))
        print(f"the state topic takes {stored / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
