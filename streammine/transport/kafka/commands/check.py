"""Finds what would stop a run or make its rules wrong. Writes nothing."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import filterfalse
from typing import Literal, NamedTuple

from streammine.baskets import Batch
from streammine.batch.settling import as_whole_baskets
from streammine.errors import StreammineError
from streammine.settings.commands import RunSettings
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import Admin, Topic, connect, scan, scan_columns
from streammine.transport.kafka.reading.keys import WRONG_KEY, SegmentKeyCheck
from streammine.transport.kafka.reading.registry import SchemaRegistry
from streammine.transport.kafka.reading.shard_input import ShardInput
from streammine.transport.kafka.topics.output import RuleTopic
from streammine.transport.kafka.topics.owners import is_claim
from streammine.transport.kafka.topics.setup import inspect_topics, shard_count
from streammine.transport.kafka.topics.state import ShardState, latest_values

_SAMPLE_RECORDS = 1_000


class CheckLine(NamedTuple):
    """One line of the report of `check`."""

    level: Literal["ok", "warning", "problem"]
    text: str


def check_cluster(settings: RunSettings) -> Iterator[CheckLine]:
    """Yield a line on the connection, on each topic, and on what the topics hold."""
    with closing(connect(Admin, settings)) as admin:
        yield CheckLine("ok", f"connected to {settings.bootstrap_servers} over {settings.protocol}")
        report = inspect_topics(admin, settings)
        for role, topic in report.found.items():
            yield CheckLine("ok", f"the {role} topic {topic.name} exists, with {topic.size} partition(s)")
        for spec in report.missing:
            try:
                admin.validate(spec)
                yield CheckLine("ok", f"the {spec.role} topic {spec.name} will be created")
            except StreammineError as error:
                yield CheckLine("problem", str(error))
    yield from (CheckLine("warning", text) for text in report.warnings)
    yield from (CheckLine("problem", text) for text in report.problems)

    source = report.found.get("input")
    output = report.found.get("output")
    state = report.found.get("state")
    if source:
        yield from _until_error(_sample_input(settings, source))
    if source and state and not report.problems:
        yield from _until_error(_read_checkpoints(settings, source, state))
    if output:
        yield from _until_error(_read_output(settings, RuleTopic(output, shard_count(settings, source))))


def _until_error(lines: Iterator[CheckLine]) -> Iterator[CheckLine]:
    """Yield the lines, and any error that ends them as one more problem."""
    try:
        yield from lines
    except StreammineError as error:
        yield CheckLine("problem", str(error))


def _sample_input(settings: RunSettings, source: Topic) -> Iterator[CheckLine]:
    """Read the newest records as a run would. The key check sees every partition, as no one instance does."""
    registry = SchemaRegistry(settings)
    key_check = SegmentKeyCheck(registry) if settings.keyed_by_segment else None
    sample = defaultdict(list)
    for records in scan_columns(settings, source.partitions, last=_SAMPLE_RECORDS):
        sample[records.partition].append(records)
    baskets = 0
    rejected = []
    for partition, fetches in sorted(sample.items()):
        shard_input = ShardInput(settings, registry, key_check)
        shard_input.start(partition, 0)
        for records in fetches:
            shard_input.add(records)
        batch = shard_input.take_ready(lagging=()) or Batch()
        baskets += sum(bool(basket.items) for basket in as_whole_baskets([batch.baskets], settings))
        rejected += batch.rejected
    count = sum(len(records) for fetches in sample.values() for records in fetches)
    summary = f"the newest {count:,} records hold {baskets:,} baskets"
    if rejected:
        misplaced = [each for each in rejected if each.reason == WRONG_KEY]
        first = (misplaced or rejected)[0]
        text = f"{summary}; {len(rejected):,} would be rejected, such as {first.source} offset {first.number}"
        yield CheckLine("warning" if baskets and not misplaced else "problem", f"{text}: {first.detail}")
    else:
        yield CheckLine("ok", summary if sample else "the input topic is empty so far")
    if key_check and baskets and not rejected:
        yield CheckLine(
            "ok", f"each of their {len(key_check.partitions):,} segments is its records' key, and in one partition"
        )


def _read_checkpoints(settings: KafkaSettings, source: Topic, state: Topic) -> Iterator[CheckLine]:
    windows = filterfalse(is_claim, scan(settings, state.partitions))
    for shard, records in sorted(latest_values(windows).items()):
        stored = ShardState(settings, shard).load(records, source)
        if stored:
            yield CheckLine("ok", f"shard {shard} will carry on from its {len(stored.entries):,} stored entries")


def _read_output(settings: KafkaSettings, output: RuleTopic) -> Iterator[CheckLine]:
    held = output.read(scan(settings, output.topic.partitions))
    problem = output.orphan_problem(held)
    if problem:
        yield CheckLine("problem", problem)
    else:
        yield CheckLine("ok", f"the output topic holds {sum(map(len, held.rules.values())):,} rules")
