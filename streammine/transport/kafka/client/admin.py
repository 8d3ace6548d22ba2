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
_REFUSALS_OF_SETTINGS = errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError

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


class _CreationAnswer(NamedTuple):
    """What the controller said to the request for a topic."""

    error: Any
    reason: str | None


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
        for spec, answer in self._request_topics(specs, least_copies, validate_only=False):
            if _is_new(spec, answer):
                log.info("created the %s topic %s", spec.role, spec.name)
        return [_retrying(self._find_new, spec.name) for spec in specs]

    @client_errors()
    def validate(self, spec: TopicSpec) -> None:
        """Raise if the cluster would refuse to create the topic."""
        ((_, answer),) = self._request_topics([spec], 1, validate_only=True)
        _is_new(spec, answer)

    def _find_new(self, name: str) -> Topic:
        topic = self.find(name)
        if not topic:
            raise errors.LeaderNotAvailableError(name)  # Word of it has yet to reach this broker.
        return topic

    def _request_topics(
        self, specs: Sequence[TopicSpec], least_copies: int, *, validate_only: bool
    ) -> list[tuple[TopicSpec, _CreationAnswer]]:
        """Ask for all the topics at once, with as many copies as the cluster allows.

        Only the controller can tell: it counts brokers that are down, which a client is not told of.
        """
        answers: dict[str, _CreationAnswer] = {}
        wanted = specs
        while True:
            answers |= self._request_copies(wanted, is_tuned=True, validate_only=validate_only)
            untuned = [spec for spec in wanted if answers[spec.name].error in _REFUSALS_OF_SETTINGS]
            answers |= self._request_copies(untuned, is_tuned=False, validate_only=validate_only)
            wanted = [spec for spec in wanted if answers[spec.name].error is errors.InvalidReplicationFactorError]
            if not wanted or self._most_copies == 1:
                return [(spec, answers[spec.name]) for spec in specs]
            if self._most_copies <= least_copies:
                raise Unavailable(f"too few brokers are up to give {wanted[0].name} its {least_copies} replicas")
            self._most_copies -= 1

    def _request_copies(
        self, specs: Sequence[TopicSpec], *, is_tuned: bool, validate_only: bool
    ) -> dict[str, _CreationAnswer]:
        copies = self._most_copies
        in_sync = {"min.insync.replicas": "2"} if copies == _COPIES else {}
        request = {}
        for spec in specs:
            configs = {**spec.configs, **spec.tuning, **in_sync} if is_tuned else spec.configs
            request[spec.name] = {"num_partitions": spec.size, "replication_factor": copies, "configs": configs}
        if not request:
            return {}
        results = self.create_topics(request, validate_only=validate_only, raise_errors=False)["topics"]
        return {
            each["name"]: _CreationAnswer(errors.for_code(each["error_code"]), each["error_message"])
            for each in results
        }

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


def _is_new(spec: TopicSpec, answer: _CreationAnswer) -> bool:
    """Return whether the topic was created, or was there already. Raises if it is neither."""
    error, reason = answer
    if issubclass(error, errors.RetriableError):
        raise error(spec.name)
    if error not in (errors.NoError, errors.TopicAlreadyExistsError):
        options = "".join(f" --config {name}={value}" for name, value in spec.configs.items())
        raise SettingsError(
            f"cannot create the {spec.role} topic {spec.name} ({reason or error.__name__}); "
            f"create it with `kafka-topics.sh --create --topic {spec.name} --partitions {spec.size}{options}`"
        )
    return error is errors.NoError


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
