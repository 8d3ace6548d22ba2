"""Reads the input of every shard that is ours, through one consumer.

Each `ShardInput` knows its offsets, so the consumer is disposable: after any error or change, a new one starts there.

A second thread works a few *rounds* ahead of the miner. In each it fetches, decodes, and takes the baskets whose turn
has come. While there is a consumer, it and the inputs are that thread's, but for their `delivered` positions.
"""

import logging
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import NamedTuple

from streammine.baskets import Batch
from streammine.errors import SettingsError
from streammine.settings.commands import RunSettings
from streammine.transport.kafka.client import Admin, Consumer, Topic, connect
from streammine.transport.kafka.reading.keys import SegmentKeyCheck
from streammine.transport.kafka.reading.ordering import look_ahead
from streammine.transport.kafka.reading.registry import SchemaRegistry
from streammine.transport.kafka.reading.shard_input import InputPosition, ShardInput
from streammine.transport.kafka.topics.monitor import TopicMonitor
from streammine.transport.kafka.topics.setup import RESET, wait_for_topics
from streammine.transport.kafka.warmup import warm_up
from streammine.transport.outage import Outage, Unavailable
from streammine.transport.ports import Arrived, Health, Heartbeat, Source

log = logging.getLogger(__name__)

_RECORDS_PER_ROUND = 60_000
_ROUNDS_AHEAD = 3
_ROUND_SECONDS = 0.1
"""How long a round waits for records."""
_BACKLOG_ROUND_SECONDS = 0.02
"""A new consumer sits out its first poll, however much there is to read."""


class _Ready(NamedTuple):
    """What a shard is to get, and where its input then stands."""

    arrived: Arrived
    position: InputPosition


class _FetchResult(NamedTuple):
    """What came of one fetch."""

    ready: list[_Ready]
    has_read: bool
    """It got records, or found that there are none."""
    error: Unavailable | None


def open_source(settings: RunSettings, heartbeat: Heartbeat) -> Source:
    """Read the whole topic, for a run that has no output topic. It joins no group and writes nothing to Kafka."""
    reader = TopicReader(settings, heartbeat)
    reader.add(0, reader.new_input())
    return reader


class TopicReader(Source):
    """The input topic as a source, of the shards that have been added to it."""

    def __init__(self, settings: RunSettings, heartbeat: Heartbeat) -> None:
        self._thread = ThreadPoolExecutor(1, "kafka-read")
        self._thread.submit(warm_up)
        topic = wait_for_topics(settings, heartbeat)["input"]
        self.topic = topic
        self._settings = settings
        self._registry = SchemaRegistry(settings)
        self._is_sharded = settings.keyed_by_segment and settings.kafka_to_kafka
        """Each partition is a shard. Otherwise all belong to shard 0."""
        self._key_check = SegmentKeyCheck(self._registry) if self._is_sharded else None
        self._monitor = TopicMonitor(settings, topic)
        self._inputs: dict[int, ShardInput] = {}
        """By shard. It is replaced, never changed, since `health` reads it on other threads."""
        self._lagging: set[int] = set()
        """The partitions that have more to read, or may have."""
        self._backlogs: dict[int, bool] = {}
        """What the daemon was last told of each shard."""
        self._consumer: Consumer | None = None
        self._outage = Outage(f"read {topic.name}")
        self._rounds: deque[Future[_FetchResult]] = deque()
        self._has_failed = False
        """A round has failed, so the consumer must not be used by those that follow."""
        self._undelivered: list[_Ready] = []

    @property
    def reachable(self) -> bool:
        return self._monitor.reachable

    def new_input(self) -> ShardInput:
        """Return an input that starts from the oldest records, unless it is resumed before it is added."""
        return ShardInput(self._settings, self._registry, self._key_check)

    def add(self, shard: int, shard_input: ShardInput) -> None:
        self._disconnect()
        self._inputs = self._inputs | {shard: shard_input}

    def remove(self, shard: int) -> None:
        self._disconnect()
        self._inputs = {number: shard_input for number, shard_input in self._inputs.items() if number != shard}
        self._backlogs.pop(shard, None)
        self._undelivered = [each for each in self._undelivered if each.arrived.shard != shard]

    @property
    def homes(self) -> dict[str | None, int]:
        """The partition of each segment, outside which its baskets are rejected. Others may add to it."""
        return self._key_check.partitions if self._key_check else {}

    def poll(self, timeout: float) -> list[Arrived]:
        """Fetch records, and return the baskets that are ready for each shard."""
        self.update_partitions(self._monitor.topic())
        may_connect = self.reachable and self._outage.may_retry
        if not self._inputs or not (self._consumer or may_connect):
            time.sleep(timeout)
            return []
        self._start_rounds()
        if self._rounds and wait([self._rounds[0]], timeout).done:
            self._finish_round()
        delivered = self._undelivered
        self._undelivered = []
        for arrived, position in delivered:
            self._inputs[arrived.shard].delivered = position
        return [each.arrived for each in delivered]

    def check_partitions_now(self) -> None:
        """Ask Kafka afresh, and raise if a sharded topic has gained partitions."""
        if self._is_sharded:
            self.update_partitions(self._monitor.topic_now())

    def update_partitions(self, topic: Topic) -> None:
        """Take up partitions that were added, unless that would make wrong rules."""
        if not topic.has_id(self.topic.id):
            raise SettingsError(f"the input topic {topic.name} was deleted and made again; {RESET}")
        if topic.size <= self.topic.size:
            self.topic = self.topic._replace(id=topic.id)
            return
        if self._is_sharded:
            raise SettingsError(
                f"the partition count of {topic.name} went from {self.topic.size} to {topic.size}, which moves "
                "segments away from their windows; run `streammine reset`, and drop --keyed-by-segment until the "
                "records from before the change have expired"
            )
        self.topic = topic
        self._disconnect()

    def health(self) -> Health:
        if not self.reachable:
            return Health(ready=False)
        ends = self._monitor.latest.written
        return Health(ready=not self._outage.ongoing, lag=sum(each.lag(ends) for each in self._inputs.values()))

    def close(self) -> None:
        self._monitor.close()
        self._thread.shutdown(cancel_futures=True)
        self._rounds.clear()
        self._disconnect()

    def _connect(self) -> Consumer:
        partitions = [each for each in self.topic.partitions if not self._is_sharded or each.partition in self._inputs]
        with closing(connect(Admin, self._settings)) as admin:
            starts = admin.start_offsets(partitions)
            ends = admin.end_offsets(partitions, committed=False)
        offsets = {each: self._resume_offset(each.partition, starts[each], ends[each]) for each in partitions}
        consumer = connect(Consumer, self._settings)
        consumer.start_at(offsets)
        return consumer

    def _resume_offset(self, partition: int, start: int, end: int) -> int:
        """Return where to read a partition from, given the offsets that it now starts and ends at."""
        shard_input = self._input_of(partition)
        offset = shard_input.start(partition, start)
        if offset > end:
            raise SettingsError(
                f"{shard_input.decoder.source(partition)} ends at offset {end}, but was read up to {offset}: "
                f"it has lost records, or is not the same topic; {RESET}"
            )
        if offset < start:
            log.error(
                "%s: %s", shard_input.decoder.source(partition), shard_input.skip_expired(partition, start).detail
            )
        return shard_input.unread[partition]

    def _disconnect(self) -> None:
        """Keep what has been read, and take the inputs back from the second thread."""
        rounds = [each for each in reversed(self._rounds) if not each.cancel()]
        self._rounds.clear()
        wait(rounds)
        self._undelivered += [ready for each in reversed(rounds) for ready in each.result().ready]
        self._has_failed = False
        if self._consumer:
            self._consumer.close()
            self._consumer = None
        self._lagging = set(range(self.topic.size))

    def _input_of(self, partition: int) -> ShardInput:
        return self._inputs[partition if self._is_sharded else 0]

    def _start_rounds(self) -> None:
        try:
            consumer = self._consumer or self._connect()
            self._consumer = consumer
        except Unavailable as error:
            self._outage.note(error)
            return
        while len(self._rounds) < _ROUNDS_AHEAD:
            self._rounds.append(self._thread.submit(self._run_round, consumer))

    def _finish_round(self) -> None:
        ready, has_read, error = self._rounds.popleft().result()
        self._undelivered += ready
        if error:
            self._disconnect()
            self._outage.note(error)
            return
        if has_read:
            self._outage.end()
        self._start_rounds()

    # On the second thread

    def _run_round(self, consumer: Consumer) -> _FetchResult:
        if self._has_failed:
            return _FetchResult([], False, None)
        was_lagging = self._lagging
        self._has_failed = True  # until it has not, whatever is raised
        try:
            has_read = self._fetch(consumer)
        except Unavailable as error:
            return _FetchResult([], False, error)
        self._has_failed = False
        return _FetchResult(
            [ready for shard in self._inputs if (ready := self._take(shard, was_lagging))], has_read, None
        )

    def _fetch(self, consumer: Consumer) -> bool:
        """Give new records to their shards, and find out which partitions still lag."""
        partitions = consumer.assignment()
        limit = max(look_ahead(len(partitions)), _RECORDS_PER_ROUND // len(partitions))
        ahead = set().union(*(each.partitions_holding(limit) for each in self._inputs.values()))
        for partition in partitions:
            (consumer.pause if partition.partition in ahead else consumer.resume)(partition)
        hurry = bool(self._lagging)
        fetched = consumer.fetch(_BACKLOG_ROUND_SECONDS if hurry else _ROUND_SECONDS, limit, hurry=hurry)
        for records in fetched:
            self._input_of(records.partition).add(records)
        seen_ends = self._monitor.latest.ends
        self._lagging = set()
        for partition in partitions:
            number = partition.partition
            offset = consumer.next_offset(partition)
            self._input_of(number).unread[number] = offset
            end = consumer.highwater(partition)
            if end is None or offset < max(end, seen_ends.get(number, 0)):
                self._lagging.add(number)
        return bool(fetched) or not self._lagging

    def _take(self, shard: int, was_lagging: set[int]) -> _Ready | None:
        shard_input = self._inputs[shard]
        lagging = shard_input.own(self._lagging)
        batch = shard_input.take_ready(lagging)
        # The last baskets of a backlog belong to it. The next batch, even if empty, says that it is over.
        backlog = bool(lagging or shard_input.own(was_lagging))
        if batch is None and backlog == self._backlogs.get(shard):
            return None
        self._backlogs[shard] = backlog
        return _Ready(Arrived(shard, batch or Batch(), backlog), shard_input.position())
