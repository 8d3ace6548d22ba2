"""Looks at a topic once a second, from a thread of its own.

A consumer that cannot reach its broker only seems idle, and learns nothing while the daemon is mining.
Readiness and lag come from here, so that they stay true in both cases.
"""

import logging
import time
from contextlib import closing
from typing import NamedTuple

from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import Admin, Topic, connect
from streammine.transport.outage import Outage, RetryingThread, Unavailable

log = logging.getLogger(__name__)

_STALE_SECONDS = 6.0
_PATIENCE_SECONDS = 15.0
_LONG_TRANSACTION_SECONDS = 10.0


class TopicStatus(NamedTuple):
    """What one look at the topic found."""

    topic: Topic
    ends: dict[int, int]
    """By partition, the offset after the last record that can be read."""
    written: dict[int, int]
    """The same, with the records that wait behind an open transaction."""
    time: float
    """When we asked, by the monotonic clock."""


class TopicMonitor:
    """Keeps `latest` up to date until closed. Any thread may read it."""

    def __init__(self, settings: KafkaSettings, topic: Topic) -> None:
        self.latest = TopicStatus(topic, {}, {}, time.monotonic())
        self._settings = settings
        self._outage = Outage("reach Kafka")
        self._warn_at: dict[int, float] = {}
        self._own_admin: Admin | None = None
        self._thread = RetryingThread("kafka-watch", self._watch, self._outage)
        self._thread.start()

    @property
    def reachable(self) -> bool:
        """Whether the last look worked, and is recent."""
        return not self._outage.ongoing and time.monotonic() - self.latest.time < _STALE_SECONDS

    def topic(self) -> Topic:
        """Return the topic as last seen. Raises if Kafka has refused us for good."""
        self._thread.raise_if_failed()
        return self.latest.topic

    def topic_now(self) -> Topic:
        """Return the topic as seen after this call was made. It has its own client, since a look waits for leaders."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                self._own_admin = self._own_admin or connect(Admin, self._settings)
                return self._find(self._own_admin)
            except Unavailable:
                self._close_own_admin()
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def close(self) -> None:
        self._thread.is_closed = True
        self._close_own_admin()

    def _close_own_admin(self) -> None:
        if self._own_admin:
            self._own_admin.close()
            self._own_admin = None

    def _watch(self) -> None:
        with closing(connect(Admin, self._settings)) as admin:
            while not self._thread.is_closed:
                self._look(admin)
                time.sleep(1)

    def _find(self, admin: Admin) -> Topic:
        topic = admin.find(self.latest.topic.name)
        if not topic:
            raise Unavailable(f"the topic {self.latest.topic.name} has been deleted")
        return topic

    def _look(self, admin: Admin) -> None:
        now = time.monotonic()
        topic = self._find(admin)
        written = _ends_of(topic, admin, committed=False)  # First, or records that came in between would seem to wait.
        ends = _ends_of(topic, admin, committed=True)
        self._note_open_transactions(ends, written, now)
        self.latest = TopicStatus(topic, ends, written, now)
        self._outage.end()

    def _note_open_transactions(self, ends: dict[int, int], written: dict[int, int], now: float) -> None:
        """Warn, once a minute, of a partition whose readable end stands still with records behind it."""
        for partition, end in ends.items():
            if end >= written[partition] or end != self.latest.ends.get(partition):
                self._warn_at[partition] = now + _LONG_TRANSACTION_SECONDS
            elif now >= self._warn_at[partition]:
                self._warn_at[partition] = now + 60
                message = "%s[%d]: %d records wait behind a transaction that a producer has left open at offset %d"
                log.warning(message, self.latest.topic.name, partition, written[partition] - end, end)


def _ends_of(topic: Topic, admin: Admin, *, committed: bool) -> dict[int, int]:
    ends = admin.end_offsets(topic.partitions, committed=committed)
    return {each.partition: end for each, end in ends.items()}
