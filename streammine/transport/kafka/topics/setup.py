"""The topics that a run needs: what they should be like, and making the missing ones."""

import logging
from contextlib import closing
from dataclasses import dataclass, field

from streammine.errors import SettingsError
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import Admin, Topic, TopicSpec, connect
from streammine.transport.outage import Outage
from streammine.transport.ports import Heartbeat

log = logging.getLogger(__name__)

RESET = "`streammine reset` deletes the stored window, so that the next run reads the input again"

_LEAST_MESSAGE_BYTES = 1_000_000
_LEAST_TOMBSTONE_MS = 600_000
_SIZE = {"max.message.bytes": "1048588"}
_COMPACTED = _SIZE | {"cleanup.policy": "compact"}
# The open segment is never compacted, and a restore reads it all.
_SHORT_SEGMENTS = {"segment.ms": "14400000", "segment.bytes": "67108864"}
_KEPT_A_MONTH = _SIZE | {"cleanup.policy": "delete", "retention.ms": "2592000000"}


@dataclass
class TopicReport:
    """What was found of the topics that a run needs."""

    found: dict[str, Topic] = field(default_factory=dict)
    """By role: input, output, state, rejects or signals."""
    missing: list[TopicSpec] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def wait_for_topics(settings: KafkaSettings, heartbeat: Heartbeat) -> dict[str, Topic]:
    """Prepare the topics, however long Kafka takes to appear, and return them by role."""
    report = Outage("reach Kafka").retry(lambda: prepare_topics(settings), heartbeat)
    for warning in report.warnings:
        log.warning("%s", warning)
    return report.found


def prepare_topics(settings: KafkaSettings) -> TopicReport:
    """Refuse harmful topics, then create the missing ones."""
    with closing(connect(Admin, settings)) as admin:
        report = inspect_topics(admin, settings)
        if report.problems:
            raise SettingsError("; ".join(report.problems))
        created = admin.create(report.missing, like=report.found.values())
        report.found |= {spec.role: topic for spec, topic in zip(report.missing, created, strict=True)}
    return report


def shard_count(settings: KafkaSettings, source: Topic | None) -> int:
    """Return how many shards a run on this input topic has."""
    return source.size if source and settings.keyed_by_segment else 1


def inspect_topics(admin: Admin, settings: KafkaSettings) -> TopicReport:
    """Look at every topic, and change nothing."""
    report = TopicReport()
    source = _inspect_input(admin, settings, settings.input_topic, report) if settings.input_topic else None
    wanted = []
    if settings.output_topic:
        wanted.append(TopicSpec("output", settings.output_topic, 1, _COMPACTED, _SHORT_SEGMENTS))
        wanted.append(TopicSpec("rejects", settings.rejects_topic_name, 1, _KEPT_A_MONTH))
    if settings.signals_topic:
        wanted.append(TopicSpec("signals", settings.signals_topic, 1, _KEPT_A_MONTH))
    if settings.output_topic and source:
        wanted.append(
            TopicSpec("state", settings.state_topic_name, shard_count(settings, source), _COMPACTED, _SHORT_SEGMENTS)
        )
    for spec in wanted:
        topic = admin.find(spec.name)
        if topic:
            report.found[spec.role] = topic
            configs = admin.configs(spec.name)
            _inspect_settings(spec, topic, configs, report)
            _inspect_copies(spec.role, topic, configs, admin.brokers_up, report)
        else:
            report.missing.append(spec)
    return report


def _fix(topic: str, config: str) -> str:
    return f"fix it with `kafka-configs.sh --alter --topic {topic} --add-config {config}`"


def _inspect_input(admin: Admin, settings: KafkaSettings, name: str, report: TopicReport) -> Topic | None:
    topic = admin.find(name)
    if not topic:
        report.problems.append(
            f"the input topic {name} does not exist: check the name, or create it with `streammine feed` "
            f"or `kafka-topics.sh --create --topic {name}`"
        )
        return None
    report.found["input"] = topic
    configs = admin.configs(name)
    _inspect_copies("input", topic, configs, admin.brokers_up, report)
    if "compact" in configs.get("cleanup.policy", ""):
        findings = report.problems if settings.keyed_by_segment else report.warnings
        findings.append(
            f"the input topic {name} is compacted, so Kafka deletes all but the last record of each key; "
            + _fix(name, "cleanup.policy=delete")
        )
    return topic


def _inspect_copies(role: str, topic: Topic, configs: dict[str, str], brokers_up: int, report: TopicReport) -> None:
    """Warn of a topic that the loss of one broker would stop, unless one is all that there is."""
    in_sync = int(configs.get("min.insync.replicas", 1))
    if topic.copies <= in_sync and max(brokers_up, topic.copies) > 1:
        if topic.copies >= 3:
            advice = _fix(topic.name, "min.insync.replicas=2")
        else:
            advice = "give it 3 with `kafka-reassign-partitions.sh`"
        report.warnings.append(
            f"the {role} topic {topic.name} cannot survive the loss of a broker: it has {topic.copies} replica(s) and "
            f"needs {in_sync} in sync; {advice}"
        )


def _inspect_settings(spec: TopicSpec, topic: Topic, configs: dict[str, str], report: TopicReport) -> None:
    subject = f"the {spec.role} topic {spec.name}"
    if spec.role == "state" and topic.size != spec.size:
        report.problems.append(
            f"{subject} has {topic.size} partitions but this run needs {spec.size}, one for each shard: "
            f"the input's partition count or --keyed-by-segment has changed; {RESET}"
        )
    if not configs:
        report.warnings.append(f"cannot check the settings of {subject}: this user lacks DescribeConfigs")
        return
    if int(configs.get("max.message.bytes", _LEAST_MESSAGE_BYTES)) < _LEAST_MESSAGE_BYTES:
        report.problems.append(f"{subject} refuses records of 1 MB; {_fix(spec.name, 'max.message.bytes=1048588')}")
    if spec.role in {"rejects", "signals"}:
        return
    policy = configs.get("cleanup.policy", "")
    expires = "delete" in policy and (configs.get("retention.ms"), configs.get("retention.bytes")) != ("-1", "-1")
    if expires or "compact" not in policy:
        harm = "would delete records that are still current" if expires else "would grow for ever"
        report.problems.append(
            f"{subject} has cleanup.policy={policy}, so it {harm}; {_fix(spec.name, 'cleanup.policy=compact')}"
        )
    if int(configs.get("delete.retention.ms", _LEAST_TOMBSTONE_MS)) < _LEAST_TOMBSTONE_MS:
        report.warnings.append(
            f"{subject} keeps tombstones so briefly that a slow reader could miss a removal; "
            + _fix(spec.name, "delete.retention.ms=86400000")
        )
    if configs.get("unclean.leader.election.enable") == "true":
        report.warnings.append(
            f"{subject} can lose committed records when a broker fails; "
            + _fix(spec.name, "unclean.leader.election.enable=false")
        )
