"""The output topic as a sink, for baskets that come from a file or a pipe."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from streammine.errors import StreammineError
from streammine.model import Change, Rejected, Rule, Signal
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import Fenced, Incoming, Outgoing, ShardWriter, Topic, scan
from streammine.transport.kafka.topics.monitor import TopicMonitor
from streammine.transport.kafka.topics.output import (
    RuleTopic,
    change_groups,
    reject_records,
    signal_records,
    signals_in,
)
from streammine.transport.kafka.topics.setup import wait_for_topics
from streammine.transport.outage import Outage, Unavailable
from streammine.transport.ports import Health, Heartbeat, Publication, Sink

Result = TypeVar("Result")


class KafkaSink(Sink):
    """Keeps the rules in a topic. A write that may have failed is made again, since it replaces what it repeats."""

    def __init__(self, settings: KafkaSettings, heartbeat: Heartbeat) -> None:
        topics = wait_for_topics(settings, heartbeat)
        self._settings = settings
        self._heartbeat = heartbeat
        self._output = RuleTopic(topics["output"], shards=1)
        self._monitor = TopicMonitor(settings, topics["output"])
        self._signals_topic = topics.get("signals")
        self._signals_written: set[object] = set()
        """The signals that their topic held when this writer took over. They are not written again."""
        self._writer: ShardWriter | None = None
        self._outage = Outage(f"write to {settings.output_topic}")

    def published(self) -> Iterable[Rule]:
        return self._with_writer(self._read_back)

    def publish(self, rejected: Sequence[Rejected], ticks: Sequence[Publication]) -> None:
        rejects = list(reject_records(self._settings.rejects_topic_name, rejected))
        if rejects:
            self._with_writer(partial(self._write_rejects, rejects))
        groups = change_groups(ticks)
        while groups:
            written = self._with_writer(partial(self._write_changes, groups))
            del groups[:written]
        signals = [signal for tick in ticks for signal in tick.signals]
        if self._signals_topic and signals:
            self._with_writer(partial(self._write_signals, self._signals_topic, signals))

    def health(self) -> Health:
        writer = self._writer
        is_stalled = self._outage.ongoing or (writer is not None and writer.is_stalled)
        return Health(ready=self._monitor.reachable and not is_stalled)

    def close(self) -> None:
        self._monitor.close()
        self._drop_writer()

    def _read_back(self, writer: ShardWriter) -> list[Rule]:
        held = self._output.read(self._scan(self._output.topic))
        writer.write(held.orphans)
        return held.rules[0]

    def _write_rejects(self, rejects: list[Outgoing], writer: ShardWriter) -> None:
        with self._as_only_writer(writer):
            writer.write(rejects)

    def _write_changes(self, groups: list[list[Change]], writer: ShardWriter) -> int:
        with self._as_only_writer(writer):
            return writer.write_some(self._output.records(0, group) for group in groups)

    def _write_signals(self, topic: Topic, signals: list[Signal], writer: ShardWriter) -> None:
        new = (signal for signal in signals if signal.identity not in self._signals_written)
        with self._as_only_writer(writer):
            writer.write(signal_records(topic.name, new))

    @contextmanager
    def _as_only_writer(self, writer: ShardWriter) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except Fenced:  # The broker also fences a writer whose transaction has timed out, and that is only an outage.
            if time.monotonic() - started >= writer.timeout:
                raise
            raise StreammineError(f"another run has started writing to {self._output.topic.name}") from None

    def _with_writer(self, work: Callable[[ShardWriter], Result]) -> Result:
        """Do the work until it succeeds, with a new writer after each failure."""

        def attempt() -> Result:
            if not self._monitor.topic().has_id(self._output.topic.id):
                raise StreammineError(f"the output topic {self._output.topic.name} was deleted, and its rules with it")
            try:
                return work(self._writer or self._take_over())
            except Unavailable:
                self._drop_writer()
                raise

        return self._outage.retry(attempt, self._heartbeat)

    def _take_over(self) -> ShardWriter:
        self._writer = ShardWriter(self._settings, 0, self._heartbeat)
        self._writer.take_over()
        if self._signals_topic:
            self._signals_written = {signal.identity for signal in signals_in(self._scan(self._signals_topic))}
        return self._writer

    def _scan(self, topic: Topic) -> Iterator[Incoming]:
        return scan(self._settings, topic.partitions, self._heartbeat.beat_or_stop)

    def _drop_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None
