"""Stops, kills and freezes the brokers of a cluster while two instances mine, then checks the topics.

`python -m tests.kafka.faults [FAULTS]` makes 100 faults on a cluster of its own, in about half an hour.
"""

import itertools
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

from confluent_kafka import Producer

from tests.kafka import shop
from tests.kafka.cluster import Cluster
from tests.kafka.pipeline import Pipeline, repeating

STORES = 6
KEYED = ["--segment-field", "store", "--keyed-by-segment"]
FLAGS = [*KEYED, "--interval", "1s", "--kafka-option", "session_timeout_ms=10000"]
LONGEST_WAIT = 20
"""Seconds from a sale to the rules that count it."""
LONGEST_WAIT_WHILE_READY = 10
"""Seconds that an instance may say it is ready while sales wait and it publishes nothing."""
# So that the tills leave a frozen broker no later than streammine does.
QUICK_TILLS = {"socket.timeout.ms": 2_000, "request.timeout.ms": 2_000, "topic.metadata.refresh.interval.ms": 1_000}


class Chain:
    """Six stores that never stop selling, and the two instances that mine them. It times how long each sale waits."""

    def __init__(self, cluster, pipeline):
        self.cluster, self.pipeline = cluster, pipeline
        self.instances = []
        self._tills = Producer(pipeline.client | QUICK_TILLS | {"enable.idempotence": True})
        self._baskets = shop.baskets(stores=STORES)
        self._sold_at, self._delivered_at = defaultdict(list), defaultdict(list)
        self._mined = defaultdict(int)
        self._owners = {}
        self._truthful_at = defaultdict(float)
        """When each instance last published a tick, or said that it was not ready."""
        self._longest_wait = 0
        pipeline.create(pipeline.input, STORES, copies=3)

    @contextmanager
    def selling(self):
        with repeating(self._sell, 0.25):
            yield
        assert self._tills.flush(60) == 0

    def _sell(self):
        for basket in itertools.islice(self._baskets, 10):
            store = basket["store"]
            self.pipeline.sold.append(basket)
            self._sold_at[store].append(time.monotonic())
            self._tills.produce(
                self.pipeline.input, json.dumps(basket), store, int(store[-1]), on_delivery=self._delivered
            )
        if len(self.pipeline.sold) % 100 == 0:
            self.pipeline.bad.append(b"{bad %d" % len(self.pipeline.bad))
            self._tills.produce(self.pipeline.input, self.pipeline.bad[-1], "store-0", 0)
        self._tills.poll(0)

    def _delivered(self, error, record):
        if not error:
            self._delivered_at[record.key().decode()].append(time.monotonic())

    def start_mining(self):
        self.instances = [self.pipeline.start(*FLAGS) for _ in range(2)]
        self.pipeline.until(lambda: all(each.metric("owned_shards") == 3 for each in self.instances))
        self.pipeline.until(self._find_owners)
        self._follow(self._caught_up_to(time.monotonic()))

    def _find_owners(self):
        for instance in self.instances:
            self._owners |= dict.fromkeys(json.loads(instance.get("/api/segments")[1])["segments"], instance)
        return len(self._owners) == STORES

    def suffer(self, fault, *brokers):
        """Make the fault, and mend it. Returns the longest that a sale waited meanwhile, in seconds."""
        self._longest_wait = 0
        restores = self._restores()
        failures = []

        def look():
            try:
                self._look()
            except AssertionError as error:
                failures.append(error)

        with repeating(look, 0.4):
            for broker in brokers:
                with fault(broker):
                    if len(brokers) == 1:  # A rolling restart waits for the brokers alone.
                        self.pipeline.until(self._caught_up_to(time.monotonic() + 1))
                self.cluster.wait_until_whole()
            self.pipeline.until(self._caught_up_to(time.monotonic()))
            self.pipeline.until(lambda: all(each.is_ready() for each in self.instances))
        assert not failures, f"{failures[0]}\n{self.pipeline.logs()}"
        assert self._restores() == restores, f"a shard was restored\n{self.pipeline.logs()}"
        return self._longest_wait

    def _restores(self):
        return [each.log.count("serving shard") for each in self.instances]

    def _follow(self, condition):
        self.pipeline.until(lambda: self._note_mined() or condition())

    def _caught_up_to(self, moment):
        return lambda: all(self._next_to_mine(self._sold_at, store) > moment for store in self._owners)

    def _next_to_mine(self, times, store):
        """When the first basket that no published tick has counted was sold or delivered, or now if there is none."""
        waiting = times[store][self._mined[store] : self._mined[store] + 1]
        return waiting[0] if waiting else time.monotonic()

    def _note_mined(self):
        for store, instance in self._owners.items():
            if tick := json.loads(instance.get(f"/api/status?segment={store}")[1] or "{}").get("tick"):
                if tick["baskets"] > self._mined[store]:
                    self._truthful_at[instance] = time.monotonic()
                self._mined[store] = tick["baskets"]

    def _look(self):
        now = time.monotonic()
        self._note_mined()
        for instance in self.instances:
            if not instance.is_ready():
                self._truthful_at[instance] = time.monotonic()
        for store, instance in self._owners.items():
            self._longest_wait = max(self._longest_wait, now - self._next_to_mine(self._sold_at, store))
            since = max(self._next_to_mine(self._delivered_at, store), self._truthful_at[instance])
            assert now - since < LONGEST_WAIT_WHILE_READY, f"/readyz said 200 while {store} was not mined"

    def check_topics(self):
        # A till that times out may write a batch again under a new epoch, so the input topic says what must count.
        written = [record.value() for record in self.pipeline.read(self.pipeline.input)]
        bad = set(self.pipeline.bad)
        assert set(written) == bad | {json.dumps(basket).encode() for basket in self.pipeline.sold}
        self.pipeline.sold = [json.loads(value) for value in written if value not in bad]
        self.pipeline.bad = [value for value in written if value in bad]
        self.pipeline.expect(by_store=True)
        self.pipeline.expect_each_bad_record_once()


@contextmanager
def stop(broker):
    broker.stop()
    yield
    broker.start()


@contextmanager
def kill(broker):
    broker.kill()
    yield
    broker.start()


def freeze(broker):
    return broker.frozen()


def in_turn(brokers):
    """Yield each fault of each broker and then a rolling restart, without end."""
    while True:
        for fault, broker in itertools.product((stop, kill, freeze), brokers):
            yield fault.__name__, fault, [broker]
        yield "rolling restart", stop, brokers


def main(faults=100):
    waits = defaultdict(list)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        cluster = Cluster(folder)
        for broker in cluster.brokers:
            broker.keeps_classes = True
        stack.enter_context(cluster)
        chain = Chain(cluster, stack.enter_context(Pipeline(cluster.address, Path(folder))))
        with chain.selling():
            chain.start_mining()
            for number, (name, fault, brokers) in enumerate(itertools.islice(in_turn(cluster.brokers), int(faults)), 1):
                waits[name].append(chain.suffer(fault, *brokers))
                print(f"{number}. {name}: a sale waited {waits[name][-1]:.1f} s at most", flush=True)
        chain.check_topics()
    print(f"{faults} faults: {len(chain.pipeline.sold):,} baskets counted once each, and no shard was restored.")
    for name, seconds in waits.items():
        print(
            f"{name}: {statistics.median(seconds):.1f} s in the median of {len(seconds)}, {max(seconds):.1f} s at most"
        )
    if (longest := max(map(max, waits.values()))) >= LONGEST_WAIT:
        sys.exit(f"A sale waited {longest:.1f} s, and none may wait {LONGEST_WAIT}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
