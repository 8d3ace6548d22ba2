"""Reads committed records: as they come with `Consumer`, or up to the present end with `scan`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer import fetcher

from streammine.errors import StateError
from streammine.settings.kafka import ConnectionSettings
from streammine.transport.kafka.client.admin import Admin
from streammine.transport.kafka.client.connection import connect
from streammine.transport.kafka.client.errors import client_errors
from streammine.transport.kafka.client.records import Incoming, unpack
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
    def fetch(self, seconds: float, limit: int, *, hurry: bool) -> Mapping[TopicPartition, list[Incoming]]:
        """Return up to `limit` records a partition. With `hurry`, busy ones do not wait for idle ones."""
        self._fetcher.config["fetch_max_wait_ms"] = 5 if hurry else self.config["fetch_max_wait_ms"]
        return dict(self.poll(timeout_ms=seconds * 1000, max_records=limit))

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
    """Yield every committed record from `first` on, or the `last` of each partition. `on_poll` may raise to give up.

    A whole scan runs to the *uncommitted* end. Another shard's open transaction hides the records that follow it,
    even committed ones, so stopping at the readable end could miss what the last owner published.
    """
    with closing(connect(Admin, settings)) as admin:
        starts = {partition: max(start, first) for partition, start in admin.start_offsets(partitions).items()}
        ends = admin.end_offsets(partitions, committed=last is not None)
    if last is not None:
        starts = {partition: max(start, ends[partition] - last) for partition, start in starts.items()}
    if not (unread := {partition: start for partition, start in starts.items() if start < ends[partition]}):
        return
    with closing(connect(Consumer, settings)) as consumer:
        consumer.start_at(unread)
        moved_at = time.monotonic()
        while unread:
            on_poll()
            for records in consumer.fetch(0.05, 2_000, hurry=True).values():
                if last is None and (damaged := next((record for record in records if record.damage), None)):
                    raise StateError(f"cannot read {partitions[0].topic}[{damaged.partition}]: {damaged.damage}")
                yield from records
            offsets = {partition: consumer.next_offset(partition) for partition in unread}
            if offsets != unread:
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > _STALLED_SECONDS:
                raise Unavailable(f"reading {next(iter(unread)).topic} has stalled, perhaps behind an open transaction")
            unread = {partition: offset for partition, offset in offsets.items() if offset < ends[partition]}
            consumer.pause(*offsets.keys() - unread.keys())


class _Fetcher(fetcher.Fetcher):  # type: ignore[misc]
    """Turns a broker's answer into committed records."""

    def fetched_records(self, max_records: int, update_offsets: bool = True) -> tuple[dict[Any, list[Incoming]], bool]:
        """Return records of every partition that is not paused, and whether there is no need to fetch yet.

        The client takes one partition at a time, and sleeps whenever that one has been paused.
        """
        is_paused = self._subscriptions.is_paused
        opened, unopened = self._paused_partition_records, self._paused_completed_fetches
        while self._completed_fetches:
            fetch = self._completed_fetches.popleft()
            unopened[fetch.topic_partition] = fetch
        for partition in [partition for partition in unopened if not is_paused(partition)]:
            opened[partition] = self._parse_fetched_data(unopened.pop(partition))
        records: defaultdict[Any, list[Incoming]] = defaultdict(list)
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
        def _unpack_records(self, partition: TopicPartition, batches: Any, *_: object) -> Iterator[Incoming]:
            while (batch := batches.next_batch()) is not None:
                if batch.magic < 2:  # As Kafka 0.10 wrote it. A topic may have kept such records through upgrades.
                    for old in batch:
                        self.next_fetch_offset = old.offset + 1
                        yield Incoming(partition.partition, old.offset, old.timestamp or -1, old.key, old.value)
                    continue
                self.leader_epoch = batch.leader_epoch
                if self._holds_committed_records(batch):
                    for record in _records_of(batch, partition.partition, self.check_crcs):
                        self.next_fetch_offset = record.offset + 1
                        yield record
                self.next_fetch_offset = batch.next_offset
            self.drain()

        def _holds_committed_records(self, batch: Any) -> bool:
            self._consume_aborted_transactions_up_to(batch.last_offset)
            # Compaction leaves control batches with no record in them, on which the client raises.
            if batch.is_control_batch and any(marker.abort for marker in batch):
                self.aborted_producer_ids.discard(batch.producer_id)
            return not (batch.is_control_batch or self._is_batch_aborted(batch))


def _records_of(batch: Any, partition: int, check_crc: bool = True) -> list[Incoming]:
    """Return a batch's records. One that cannot be read would be the same if fetched again, so it is marked."""
    append_time = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else None
    try:
        if check_crc and not batch.validate_crc():
            raise ValueError("its checksum is wrong")
        batch._maybe_uncompress()
        data = bytes(batch._buffer[batch._pos :])
        return list(unpack(data, partition, batch.base_offset, batch.first_timestamp, append_time))
    except MemoryError:
        raise
    except Exception as error:  # Each codec has errors of its own.
        damage = f"the batch of offsets {batch.base_offset} to {batch.last_offset} is damaged: {error}"
        return [Incoming(partition, batch.last_offset, -1, None, bytes(batch._buffer), damage=damage)]
