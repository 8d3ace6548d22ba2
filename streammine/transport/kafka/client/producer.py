"""Writes records, in transactions that either commit whole or raise in bounded time."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.producer.producer_batch import ProducerBatch
from msgspec.structs import astuple

from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import packing
from streammine.transport.kafka.client.connection import connect
from streammine.transport.kafka.client.errors import client_errors
from streammine.transport.kafka.client.records import PART_BYTES, FieldColumn, Outgoing, OutgoingColumns
from streammine.transport.outage import Unavailable
from streammine.transport.ports import Heartbeat

RECORDS_PER_GROUP = 10_000
"""Few enough to commit well within the timeout, even under a quota."""
_OPEN_SHARE = 1 / 30
"""The share of its timeout after which a transaction takes no further group: by default a second."""
_RECORDS_AHEAD = 5_000
"""How many may be unconfirmed while more are made. So a slow broker ages a transaction before it grows large."""
_FIRST_RETRY_SECONDS = 0.001
_MOST_UNCONFIRMED = 1_000
_STALLED_SECONDS = 5.0

Wait = Callable[[float], bool]
"""Waits at most so many seconds, and says whether the work is done. Raises if it failed."""


class _SentBatch(NamedTuple):
    """A batch on its way to the broker."""

    records: int
    confirmed: Wait


class Producer(KafkaProducer):  # type: ignore[misc]
    """The client's transactional calls have no timeout. These start the same requests, and leave the waiting to us."""

    delivered = 0

    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._queued_request = self._transaction_manager.next_request_handler
        self._transaction_manager.next_request_handler = self._next_request

    def _next_request(self, has_incomplete_batches: bool) -> Any:
        """Retry soon at first, and then ever later. The client sleeps its whole backoff before each retry.

        It needs one whenever it has to find a coordinator, and whenever a transaction follows another at once.
        """
        request = self._queued_request(has_incomplete_batches)
        if request and request.is_retry:
            request._is_retry = False
            time.sleep(self._retry_seconds)
            self._retry_seconds = min(2 * self._retry_seconds, self.config["retry_backoff_ms"] / 1000)
        if request:
            self._sender.wakeup()  # If the request has to wait for another, the client would sleep before that too.
        return request

    @property
    def is_transaction_open(self) -> bool:
        return bool(self._transaction_manager._transaction_started)

    def deliver(self, records: Iterable[Outgoing]) -> None:
        """Send records outside any transaction, and count in `delivered` those that the broker has confirmed."""
        unconfirmed: deque[Any] = deque()

        def confirm(leave: int) -> None:
            while len(unconfirmed) > leave:
                with client_errors():
                    unconfirmed.popleft().get(timeout=30)
                self.delivered += 1

        for record in records:
            with client_errors():
                unconfirmed.append(self.send(*astuple(record)))
            # The client has no limit of its own on what it buffers. This one also keeps the partitions in step.
            confirm(leave=_MOST_UNCONFIRMED)
        confirm(leave=0)

    def in_columns(self, records: Iterable[Outgoing]) -> list[OutgoingColumns]:
        """Return the records of each partition."""
        by_partition = defaultdict(list)
        for record in records:
            partition = record.partition
            if partition is None:
                size = len(self.partitions_for(record.topic))
                partition = packing.partitions_of(FieldColumn.of([record.key]), size).item()
            by_partition[record.topic, partition].append(record)
        return [OutgoingColumns.of(topic, partition, own) for (topic, partition), own in by_partition.items()]

    def start_sending(self, records: OutgoingColumns) -> list[_SentBatch]:
        """Send records in the open transaction, as whole batches. `send` is slow, with its future for each record."""
        self.partitions_for(records.topic)  # This has the client find the topic's leaders.
        partition = TopicPartition(records.topic, records.partition)
        size = min(self.config["batch_size"], PART_BYTES)
        builders = packing.batches(records, size, self.config["compression_attrs"], int(time.time() * 1000))
        return [self._enqueue(ProducerBatch(partition, builder)) for builder in builders]

    def _enqueue(self, batch: Any) -> _SentBatch:
        partition = batch.topic_partition
        accumulator = self._accumulator
        self._sender._can_split = lambda *_: False  # Its halves would be sent with nobody to wait for them.
        self._transaction_manager.maybe_add_partition_to_transaction(partition)
        batch.last_attempt -= self.config["linger_ms"] / 1000  # Nothing more will be added to it.
        with accumulator._tp_lock(partition):
            accumulator._incomplete.add(batch)
            accumulator._batches[partition].append(batch)
        self._sender.wakeup()
        return _SentBatch(batch.record_count, partial(_is_confirmed, batch.produce_future))

    def start_init(self) -> Wait:
        return self._start(self._transaction_manager.initialize_transactions())

    def start_sending_offsets(self, offsets: Mapping[TopicPartition, int], group: str) -> Wait:
        positions = {partition: OffsetAndMetadata(offset) for partition, offset in offsets.items()}
        return self._start(self._transaction_manager.send_offsets_to_transaction(positions, group))

    def start_commit(self) -> Wait:
        return self._start(self._transaction_manager.begin_commit())

    def _start(self, result: Any) -> Wait:
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._sender.wakeup()
        return lambda seconds: bool(result.wait(seconds * 1000))

    def close(self, **_: Any) -> None:
        """Drop what is unsent. The client's own `close` raises in an outage, with its thread still sending."""
        if not getattr(self, "_closed", True):
            self._closed = True
            self._unregister_cleanup()
            self._sender.force_close()


class ShardWriter:
    """The one producer that may write for a shard. After any error, close it."""

    def __init__(self, settings: KafkaSettings, shard: int, heartbeat: Heartbeat) -> None:
        self._group = settings.group_id
        self._heartbeat = heartbeat
        self._producer = connect(Producer, settings, transactional_id=f"{settings.group_id}-{shard}")
        self.timeout: float = self._producer.config["transaction_timeout_ms"] / 1000
        """After this many seconds the broker aborts a transaction, so there is no use in waiting longer."""
        self._begun_at = 0.0
        """When we began the transaction."""
        self._opened_at = 0.0
        """When the broker opened it, as far as is known."""
        self._waiting_since = math.inf
        self._taken_over: Wait | None = None
        self._unconfirmed: deque[_SentBatch] = deque()

    @property
    def is_stalled(self) -> bool:
        """Whether Kafka has kept it waiting for some seconds. Any thread may ask."""
        return time.monotonic() - self._waiting_since > _STALLED_SECONDS

    @client_errors()
    def start_taking_over(self) -> Wait:
        """Send the request of `take_over`, so that several writers can wait at once."""
        self._taken_over = self._taken_over or self._producer.start_init()
        return self._taken_over

    @client_errors()
    def take_over(self) -> None:
        """Shut out every earlier writer of the shard, and settle the transaction that it may have left open."""
        self._start_the_clock()
        self._await(self.start_taking_over())

    @client_errors()
    def begin(self) -> None:
        self._start_the_clock()
        self._producer.begin_transaction()

    @client_errors()
    def send(self, records: Iterable[Outgoing]) -> None:
        """Return once the broker has them all."""
        for columns in self._producer.in_columns(records):
            self._unconfirmed += self._producer.start_sending(columns)
        self.confirm()

    @client_errors()
    def confirm(self) -> None:
        """Wait until the broker has all that was sent, since the client would commit a transaction that lost some."""
        self._confirm_all_but(0)

    @client_errors()
    def send_offsets(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._await(self._producer.start_sending_offsets(offsets, self._group))

    @client_errors()
    def commit(self) -> None:
        self._await(self._producer.start_commit())

    def write(self, records: Iterable[Outgoing]) -> None:
        """Commit the records, in one transaction unless they are too many."""
        rest = iter(records)
        while group := list(islice(rest, RECORDS_PER_GROUP)):
            self.begin()
            self.send(group)
            self.commit()

    @client_errors()
    def write_some(self, groups: Iterable[Iterable[OutgoingColumns]]) -> int:
        """Commit the first group, and those that follow it while the transaction is young. Return how many.

        The next records are made and packed while the broker takes the last.
        """
        self.begin()
        written = 0
        for group in groups:
            for columns in group:
                self._unconfirmed += self._producer.start_sending(columns)
                self._confirm_all_but(_RECORDS_AHEAD)
            written += 1
            if time.monotonic() - self._begun_at > _OPEN_SHARE * self.timeout:
                break
        self.confirm()
        self.commit()
        return written

    def close(self) -> None:
        self._producer.close()

    def _confirm_all_but(self, records: int) -> None:
        excess = sum(batch.records for batch in self._unconfirmed) - records
        while excess > 0:
            batch = self._unconfirmed.popleft()
            self._await(batch.confirmed)
            excess -= batch.records

    def _start_the_clock(self) -> None:
        self._begun_at = time.monotonic()
        self._opened_at = self._begun_at

    def _await(self, wait: Wait) -> None:
        # A request to stop is not heeded here: the last commit comes after it, and the daemon bounds its own exit.
        self._waiting_since = time.monotonic()
        while not wait(0.5):
            self._heartbeat.beat()
            # The broker's clock starts when it opens the transaction. It cannot until it has closed the last one,
            # which takes it 30 s if it was telling a broker that froze.
            if not self._producer.is_transaction_open:
                self._opened_at = min(time.monotonic(), self._begun_at + self.timeout)
            if time.monotonic() > self._opened_at + self.timeout:
                raise Unavailable(f"Kafka did not complete a transaction within {self.timeout:g} s")
        self._waiting_since = math.inf
        self._heartbeat.beat()


def _is_confirmed(result: Any, seconds: float) -> bool:
    if not result.wait(seconds):
        return False
    _offset, _timestamp, error_of_record = result.value
    if error_of_record:
        raise error_of_record(0)
    return True
