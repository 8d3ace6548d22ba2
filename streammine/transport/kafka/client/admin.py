"""Finds, creates and deletes topics."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from streammine.errors import SettingsError
from streammine.transport.kafka.client.errors import client_errors

log = logging.getLogger(__name__)

_NO_ID = "None"


class Topic(NamedTuple):
    """A topic as it is on the broker."""

    name: str
    id: str
    """The id tells it from an earlier topic of the same name."""
    size: int
    """The number of partitions."""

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

    def start_offsets(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST, "read_uncommitted")

    def end_offsets(self, partitions: Iterable[TopicPartition], *, committed: bool) -> dict[TopicPartition, int]:
        return self._offsets(partitions, OffsetSpec.LATEST, "read_committed" if committed else "read_uncommitted")

    @client_errors()
    def _offsets(self, partitions: Iterable[TopicPartition], which: Any, isolation: str) -> dict[TopicPartition, int]:
        found = self.list_partition_offsets(dict.fromkeys(partitions, which), isolation)
        return {partition: result.offset for partition, result in found.items()}

    @client_errors()
    def find(self, name: str) -> Topic | None:
        (topic,) = self.describe_topics([name])
        error = errors.for_code(topic["error_code"])
        if error is errors.UnknownTopicOrPartitionError:
            return None
        if error is not errors.NoError:
            raise error(name)
        return Topic(name, str(topic.get("topic_id") or _NO_ID), len(topic["partitions"]))

    @client_errors()
    def create(self, spec: TopicSpec, *, validate_only: bool = False) -> Topic:
        """Create the topic unless it exists, and return it."""
        # Brokers default to one copy, which would lose committed state with a disk.
        copies = min(3, len(self._manager.cluster.brokers()))  # `describe_cluster` fails on Kafka 3.6 and older.
        tuning = {**spec.tuning} | ({"min.insync.replicas": "2"} if copies == 3 else {})
        for configs in (spec.configs | tuning, spec.configs):
            request = {spec.name: {"num_partitions": spec.size, "replication_factor": copies, "configs": configs}}
            (result,) = self.create_topics(request, validate_only=validate_only, raise_errors=False)["topics"]
            error = errors.for_code(result["error_code"])
            if error not in (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError):
                break
        if issubclass(error, errors.RetriableError):
            raise error(spec.name)
        if error not in (errors.NoError, errors.TopicAlreadyExistsError):
            options = "".join(f" --config {name}={value}" for name, value in spec.configs.items())
            raise SettingsError(
                f"cannot create the {spec.role} topic {spec.name} ({result['error_message'] or error.__name__}); "
                f"create it with `kafka-topics.sh --create --topic {spec.name} --partitions {spec.size}{options}`"
            )
        if validate_only:
            return Topic(spec.name, "", spec.size)
        self.wait_for_topics([spec.name])
        if not (topic := self.find(spec.name)):
            raise errors.UnknownTopicOrPartitionError(spec.name)
        if error is errors.NoError:
            log.info("created the %s topic %s", spec.role, spec.name)
        return topic

    @client_errors()
    def configs(self, name: str) -> dict[str, str]:
        """Return the topic's settings, or none if this user may not see them."""
        described = self.describe_configs([ConfigResource("topic", name)], config_filter="all")
        return {setting: entry["value"] for setting, entry in described["topic"][name].items()}

    @client_errors()
    def member_count(self, group: str) -> int:
        return len(self.describe_groups([group])[group]["members"])

    @client_errors()
    def delete(self, topic: str, group: str) -> None:
        self.delete_topics([topic])
        self.delete_groups([group])  # Only lag dashboards read its offsets, so it matters little if this is refused.
