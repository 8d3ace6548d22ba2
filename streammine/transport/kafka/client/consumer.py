"""Reads committed records: as they come with `Consumer`, or up to the present end with `scan`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import chain
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer import fetcher

from streammine.errors import StateError
from streammine.settings.kafka import ConnectionSettings
from streammine.transport.kafka.client.admin import Admin
from streammine.transport.kafka.client.connection import connect
from streammine.transport.kafka.client.errors import client_errors
from streammine.transport.kafka.client.fetched import Fetched, OpenBatch
from streammine.transport.kafka.client.records import Incoming
from streammine.transport.outage import Unavailable

_STALLED_SECONDS = 60.0


class Consumer(KafkaConsumer):  # type: ignore[misc]
    """Reads committed records as raw bytes. After an error the client spins for ever, so make a new one."""

    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        self._fetcher.__class__ = _Fetcher

    @client_errors()
    def start_at(self, offsets: Mapping[TopicPartition, int]) -> None:
        self.assign(list(offsets))
        for partition, offset in offsets.items():
            self.seek(partition, offset)

    @client_errors()
    def fetch(self, seconds: float, limit: int, *, hurry: bool) -> list[Fetched]:
        """Return about `limit` records a partition. With `hurry`, busy ones do not wait for idle ones."""
        self._fetcher.config["fetch_max_wait_ms"] = 5 if hurry else self.config["fetch_max_wait_ms"]
        return [records for (records,) in self.poll(timeout_ms=seconds * 1000, max_records=limit).values()]

    def next_offset(self, partition: TopicPartition) -> int:
        """Return what `position` would, which is slow and can block."""
        return int(self._subscription.assignment[partition].position.offset)

    def close(self) -> None:
        with suppress(Unavailable), client_errors():
            super().close(timeout_ms=1_000)


def scan(
    settings: ConnectionSettings,
    partitions: list[TopicPartition],
    on_poll: Callable[[], None] = lambda: None,
    *,
    last: int | None = None,
    first: int = 0,
) -> Iterator[Incoming]:
    """Yield every committed record from `first` on, or the `last` of each partition. `on_poll` may raise to give up."""
    return chain.from_iterable(scan_columns(settings, partitions, on_poll, last=last, first=first))


def scan_columns(
    settings: ConnectionSettings,
    partitions: list[TopicPartition],
    on_poll: Callable[[], None] = lambda: None,
    *,
    last: int | None = None,
    first: int = 0,
) -> Iterator[Fetched]:
    """Yield the same as `scan`, a fetch at a time.

    A whole scan runs to the *uncommitted* end. Another shard's open transaction hides the records that follow it,
    even committed ones, so stopping at the readable end could miss what the last owner published.
    """
    with closing(connect(Admin, settings)) as admin:
        starts = {partition: max(start, first) for partition, start in admin.start_offsets(partitions).items()}
        ends = admin.end_offsets(partitions, committed=last is not None)
    if last is not None:
        starts = {partition: max(start, ends[partition] - last) for partition, start in starts.items()}
    unread = {partition: start for partition, start in starts.items() if start < ends[partition]}
    if not unread:
        return
    with closing(connect(Consumer, settings)) as consumer:
        consumer.start_at(unread)
        moved_at = time.monotonic()
        while unread:
            on_poll()
            for records in consumer.fetch(0.05, 2_000, hurry=True):
                if last is None and records.damage:
                    damage = records.damage[min(records.damage)]
                    raise StateError(f"cannot read {partitions[0].topic}[{records.partition}]: {damage}")
                yield records
            offsets = {partition: consumer.next_offset(partition) for partition in unread}
            if offsets != unread:
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > _STALLED_SECONDS:
                raise Unavailable(f"reading {next(iter(unread)).topic} has stalled, perhaps behind an open transaction")
            unread = {partition: offset for partition, offset in offsets.items() if offset < ends[partition]}
            consumer.pause(*offsets.keys() - unread.keys())


class _Fetcher(fetcher.Fetcher):  # type: ignore[misc]
    """Turns a broker's answer into committed records."""

    def fetched_records(self, max_records: int, update_offsets: bool = True) -> tuple[dict[Any, list[Fetched]], bool]:
        """Return records of every partition that is not paused, and whether there is no need to fetch yet.

        The client takes one partition at a time, and sleeps whenever that one has been paused.
        """
        is_paused = self._subscriptions.is_paused
        opened = self._paused_partition_records
        unopened = self._paused_completed_fetches
        while self._completed_fetches:
            fetch = self._completed_fetches.popleft()
            unopened[fetch.topic_partition] = fetch
        for partition in [partition for partition in unopened if not is_paused(partition)]:
            opened[partition] = self._parse_fetched_data(unopened.pop(partition))
        records: defaultdict[Any, list[Fetched]] = defaultdict(list)
        for partition in [partition for partition in opened if not is_paused(partition)]:
            self._append(records, opened[partition], max_records, update_offsets)
            if not opened[partition]:
                del opened[partition]
        return dict(records), bool(records) and not self._fetchable_partitions()

    def _parse_fetched_data(self, fetch: Any) -> Any:
        # Records of an open transaction cannot be read yet, so they are no backlog to wait for.
        fetch.partition_data.high_watermark = fetch.partition_data.last_stable_offset
        return super()._parse_fetched_data(fetch)

    class PartitionRecords(fetcher.Fetcher.PartitionRecords):  # type: ignore[misc]
        def take(self, limit: int) -> list[Fetched]:
            """Return whole batches, until they come to the limit."""
            batches = []
            for batch in self.record_iterator:
                batches.append(batch)
                limit -= batch.records
                if limit <= 0:
                    break
            records = Fetched.of(self.topic_partition.partition, batches, self.fetch_offset)
            return [records] if records else []

        def _unpack_records(self, _: TopicPartition, batches: Any, *__: object) -> Iterator[OpenBatch]:
            while (batch := batches.next_batch()) is not None:
                if batch.magic < 2:  # As Kafka 0.10 wrote it. A topic may have kept such records through upgrades.
                    for old in batch:
                        self.next_fetch_offset = old.offset + 1
                        yield OpenBatch.of_one(old.offset, old.timestamp or -1, old.key, old.value)
                    continue
                self.leader_epoch = batch.leader_epoch
                self.next_fetch_offset = batch.next_offset
                if self._holds_committed_records(batch):
                    yield OpenBatch.of(batch, check_crc=self.check_crcs)
            self.drain()

        def _holds_committed_records(self, batch: Any) -> bool:
            self._consume_aborted_transactions_up_to(batch.last_offset)
            # Compaction leaves control batches with no record in them, on which the client raises.
            if batch.is_control_batch and any(marker.abort for marker in batch):
                self.aborted_producer_ids.discard(batch.producer_id)
            return not (batch.is_control_batch or self._is_batch_aborted(batch))
