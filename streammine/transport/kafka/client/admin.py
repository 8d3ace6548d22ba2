"""Finds, creates and deletes topics."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from streammine.errors import SettingsError
from streammine.transport.kafka.client.errors import client_errors
from streammine.transport.outage import Unavailable

log = logging.getLogger(__name__)

_NO_ID = "None"
_COPIES = 3
"""Brokers default to one, which would lose committed state with a disk."""
_HANDOVER_SECONDS = 3.0

Result = TypeVar("Result")


class Topic(NamedTuple):
    """A topic as it is on the broker."""

    name: str
    id: str
    """The id tells it from an earlier topic of the same name."""
    size: int
    """The number of partitions."""
    copies: int = 1
    """The replicas of the partition that has fewest, whether or not their brokers are up."""

    @property
    def customer_key(self) -> int:
        """The key for the digests of its customers. The id is random, and all who work on the topic know it."""
        return int.from_bytes(hashlib.sha256(self.id.encode()).digest()[:8]) >> 1

    @property
    def partitions(self) -> list[TopicPartition]:
        return [TopicPartition(self.name, number) for number in range(self.size)]

    def has_id(self, known: str) -> bool:
        """Return whether this may be the topic that had that id. An upgrade can give ids to topics that had none."""
        return known == self.id or _NO_ID in (known, self.id)


class TopicSpec(NamedTuple):
    """A topic as a run would create it."""

    role: str
    name: str
    size: int
    configs: dict[str, str]
    tuning: Mapping[str, str] = {}
    """Settings that the topic does without if the cluster refuses them, as MSK Serverless does."""


class Admin(KafkaAdminClient):  # type: ignore[misc]
    """Asks the cluster about topics and groups. Any method may raise `Unavailable` or a refusal."""

    _most_copies = _COPIES
    """The most that the cluster has not refused."""

    @property
    def brokers_up(self) -> int:
        return len(self._manager.cluster.brokers())  # `describe_cluster` fails on Kafka 3.6 and older.

    def start_offsets(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST, "read_uncommitted")

    def end_offsets(self, partitions: Iterable[TopicPartition], *, committed: bool) -> dict[TopicPartition, int]:
        return self._offsets(partitions, OffsetSpec.LATEST, "read_committed" if committed else "read_uncommitted")

    @client_errors()
    def _offsets(self, partitions: Iterable[TopicPartition], which: Any, isolation: str) -> dict[TopicPartition, int]:
        found = _retrying(self.list_partition_offsets, dict.fromkeys(partitions, which), isolation)
        return {partition: result.offset for partition, result in found.items()}

    @client_errors()
    def find(self, name: str) -> Topic | None:
        (topic,) = _retrying(self.describe_topics, [name])
        error = errors.for_code(topic["error_code"])
        if error is errors.UnknownTopicOrPartitionError:
            return None
        if error is not errors.NoError:
            raise error(name)
        copies = min((len(partition["replica_nodes"]) for partition in topic["partitions"]), default=1)
        return Topic(name, str(topic.get("topic_id") or _NO_ID), len(topic["partitions"]), copies)

    @client_errors()
    def create(self, specs: Sequence[TopicSpec], *, like: Iterable[Topic] = ()) -> list[Topic]:
        """Create the topics unless they exist, and return them. `like` shows how many brokers the cluster can have."""
        least_copies = min(_COPIES, max((topic.copies for topic in like), default=1))
        for spec in specs:
            if self._request_topic(spec, least_copies, validate_only=False):
                log.info("created the %s topic %s", spec.role, spec.name)
        return [_retrying(self._find_new, spec.name) for spec in specs]

    @client_errors()
    def validate(self, spec: TopicSpec) -> None:
        """Raise if the cluster would refuse to create the topic."""
        self._request_topic(spec, 1, validate_only=True)

    def _find_new(self, name: str) -> Topic:
        topic = self.find(name)
        if not topic:
            raise errors.LeaderNotAvailableError(name)  # Word of it has yet to reach this broker.
        return topic

    def _request_topic(self, spec: TopicSpec, least_copies: int, *, validate_only: bool) -> bool:
        """Ask for as many copies as the cluster allows, and return whether the topic is new.

        Only the controller can tell: it counts brokers that are down, which a client is not told of.
        """
        error, reason = self._request_copies(spec, self._most_copies, validate_only)
        while error is errors.InvalidReplicationFactorError and self._most_copies > 1:
            if self._most_copies <= least_copies:
                raise Unavailable(f"too few brokers are up to give {spec.name} its {least_copies} replicas")
            self._most_copies -= 1
            error, reason = self._request_copies(spec, self._most_copies, validate_only)
        if issubclass(error, errors.RetriableError):
            raise error(spec.name)
        if error not in (errors.NoError, errors.TopicAlreadyExistsError):
            options = "".join(f" --config {name}={value}" for name, value in spec.configs.items())
            raise SettingsError(
                f"cannot create the {spec.role} topic {spec.name} ({reason or error.__name__}); "
                f"create it with `kafka-topics.sh --create --topic {spec.name} --partitions {spec.size}{options}`"
            )
        return error is errors.NoError

    def _request_copies(self, spec: TopicSpec, copies: int, validate_only: bool) -> tuple[Any, str | None]:
        tuning = {**spec.tuning} | ({"min.insync.replicas": "2"} if copies == _COPIES else {})
        for configs in (spec.configs | tuning, spec.configs):
            request = {spec.name: {"num_partitions": spec.size, "replication_factor": copies, "configs": configs}}
            (result,) = self.create_topics(request, validate_only=validate_only, raise_errors=False)["topics"]
            error = errors.for_code(result["error_code"])
            if error not in (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError):
                break
        return error, result["error_message"]

    @client_errors()
    def configs(self, name: str) -> dict[str, str]:
        """Return the topic's settings, or none if this user may not see them."""
        described = self.describe_configs([ConfigResource("topic", name)], config_filter="all")
        return {setting: entry["value"] for setting, entry in described["topic"][name].items()}

    @client_errors()
    def member_count(self, group: str) -> int:
        return len(_retrying(self.describe_groups, [group])[group]["members"])

    @client_errors()
    def delete(self, topic: str, group: str) -> None:
        self.delete_topics([topic])
        self.delete_groups([group])  # Only lag dashboards read its offsets, so it matters little if this is refused.


def _retrying(ask: Callable[..., Result], *arguments: Any) -> Result:
    """Ask again for a few seconds, which is enough when a broker is handing its partitions to another."""
    deadline = time.monotonic() + _HANDOVER_SECONDS
    pause = 0.01
    while time.monotonic() < deadline:
        with suppress(errors.RetriableError):
            return ask(*arguments)
        time.sleep(pause)
        pause *= 1.5
    return ask(*arguments)
