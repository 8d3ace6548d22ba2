"""Membership of the consumer group, which decides who owns each shard.

The group subscribes to the state topic, which has one partition for each shard, and never fetches from it. So Kafka
deals out shards, and a member left without one stands by. The assignment may be out of date:
it is the shard's transactional id that keeps a former owner from writing.
"""

import itertools
import logging
import threading
from collections.abc import Iterable
from contextlib import closing, suppress

from kafka import ConsumerRebalanceListener, TopicPartition
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.structs import MemberState

from streammine.errors import StreammineError
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client.admin import Admin
from streammine.transport.kafka.client.connection import connect
from streammine.transport.kafka.client.consumer import Consumer
from streammine.transport.kafka.client.errors import client_errors
from streammine.transport.outage import Outage, RetryingThread

log = logging.getLogger(__name__)


class GroupMember(ConsumerRebalanceListener):  # type: ignore[misc]
    """Our membership. It polls on a thread of its own, since the client drops a join that ends between two polls."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.joined = False
        self.leases: dict[int, int] = {}
        """For each shard that is ours, a number that is new each time we get it. Replaced, never changed."""
        self._settings = settings
        self._lease_numbers = itertools.count()
        self._outage = Outage(f"join the group {settings.group_id}")
        self._may_join = threading.Event()
        self._thread = RetryingThread("kafka-group", self._take_part, self._outage)
        log.info("joining the group %s", settings.group_id)
        self._thread.start()

    def join_now(self) -> None:
        """Say that we can mine. Raises if the group has refused us for good."""
        self._thread.raise_if_failed()
        self._may_join.set()

    def close(self) -> None:
        """Leave, so that another member need not wait for our session to time out."""
        self._thread.is_closed = True
        self._may_join.set()
        self._thread.join(timeout=2)

    def _wait_to_join(self) -> None:
        """Take no shard from a working instance while the miner still loads. An empty group can be joined at once."""
        if not self._may_join.is_set():
            with suppress(StreammineError), closing(connect(Admin, self._settings)) as admin:
                if not admin.member_count(self._settings.group_id):
                    return
        self._may_join.wait()

    def _take_part(self) -> None:
        """Stay in the group, with one consumer, until closed or until that fails."""
        self._wait_to_join()
        if self._thread.is_closed:
            return
        self._assignor = CooperativeStickyAssignor()
        config = {
            "group_id": self._settings.group_id,
            "partition_assignment_strategy": [self._assignor],
            "retry_backoff_ms": 100,  # How long an idle poll sleeps.
        }
        try:
            with closing(connect(Consumer, self._settings, **config)) as self._consumer:
                self._poll()
        finally:
            self.joined = False
            self.leases = {}

    @client_errors()
    def _poll(self) -> None:
        self._consumer.subscribe([self._settings.state_topic_name], listener=self)
        while not self._thread.is_closed:
            self._consumer.poll(timeout_ms=500)
            if self._consumer.group_metadata().state == MemberState.STABLE:
                self.joined = True
                self._outage.end()

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        for partition in assigned:
            self._consumer.pause(partition)
            self._consumer.seek(partition, 0)
        self.leases = self.leases | {partition.partition: next(self._lease_numbers) for partition in assigned}

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        shards = {partition.partition for partition in revoked}
        self.leases = {shard: lease for shard, lease in self.leases.items() if shard not in shards}

    def on_partitions_lost(self, lost: Iterable[TopicPartition]) -> None:
        self._assignor.member_assignment = None  # Or it would claim them from their new owners.
        self.joined = False
        self.leases = {}
