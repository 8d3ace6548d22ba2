"""Kafka in, Kafka out, exactly once.

The group gives this instance some shards. For each, it always takes three steps in this order: *take over* the shard's
transactional id, which shuts out any former owner; *restore* from the state and output topics; only then *write*.

A shard's window and its input offsets are committed together, so no basket is lost or counted twice. Rule changes are
published afterwards, so none rests on uncommitted baskets. Changes that a crash cuts off need no log: the next owner
mines the restored window, and publishes how it differs from what the output topic holds.

When a write fails we cannot know whether it was committed. So nothing is retried: memory is dropped, and restored.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from streammine.errors import SettingsError
from streammine.settings.commands import RunSettings
from streammine.transport.kafka.client import GroupMember, ShardWriter, TopicPartition, scan
from streammine.transport.kafka.reading.reader import TopicReader
from streammine.transport.kafka.reading.shard_input import ShardInput
from streammine.transport.kafka.topics.output import RuleTopic, change_groups, reject_records, signal_records
from streammine.transport.kafka.topics.owners import SegmentOwners
from streammine.transport.kafka.topics.setup import prepare_topics, shard_count
from streammine.transport.kafka.topics.state import ShardState, latest_values
from streammine.transport.outage import Outage, Unavailable
from streammine.transport.ports import Assigned, Commit, Event, Health, Heartbeat, Revoked, ShardsLost

log = logging.getLogger(__name__)

_JOINING_SECONDS = 0.01
"""How often to look whether the group has given this instance its first shards."""


@dataclass(frozen=True)
class _OwnedShard:
    """A shard that has been restored, under the group's lease of that number."""

    lease: int
    writer: ShardWriter
    state: ShardState
    input: ShardInput
    output: RuleTopic


class _Reassigned(Exception):
    """The group changed our shards during a restore."""


class KafkaTransport:
    """The transport of a run from topic to topic. It is a `GroupTransport` too."""

    live = True
    durable = True

    def __init__(self, settings: RunSettings, heartbeat: Heartbeat) -> None:
        self._settings = settings
        self._heartbeat = heartbeat
        self._reader = TopicReader(settings, heartbeat)
        self._group = GroupMember(settings)
        self._shards: dict[int, _OwnedShard] = {}
        self._owners = SegmentOwners(settings, self._reader.homes, heartbeat.beat) if self.shards > 1 else None
        self._outage = Outage("restore")
        self._standing_by = False

    @property
    def group(self) -> str:
        return self._settings.group_id

    @property
    def shards(self) -> int:
        return shard_count(self._settings, self._reader.topic)

    def poll(self, timeout: float) -> Sequence[Event]:
        self._group.join_now()
        leases = self._group.leases
        revoked = [number for number, shard in self._shards.items() if leases.get(number) != shard.lease]
        if revoked:
            log.info("the group has taken back shard %s", _listed(revoked))
            self._drop(revoked)
            return [Revoked(number) for number in revoked]
        wanted = {number: lease for number, lease in sorted(leases.items()) if number not in self._shards}
        if wanted and self._reader.reachable and self._outage.may_retry:
            try:
                return self._restore(wanted)
            except _Reassigned:
                return []
            except Unavailable as error:
                self._outage.note(error)
        standing_by = self._group.joined and not self._group.leases
        if standing_by and not self._standing_by:
            log.info("standing by: the group %s has given this instance no shard", self._settings.group_id)
        self._standing_by = standing_by
        return self._reader.poll(timeout if self._group.joined or self._shards else min(timeout, _JOINING_SECONDS))

    def commit(self, commit: Commit) -> None:
        owned = self._shards[commit.shard]
        reader = self._reader
        writer = owned.writer
        position = owned.input.delivered
        with self._dropping_all_on_failure():
            # 1. Added partitions send a segment's baskets to the wrong shard. Stop before any is stored.
            reader.check_partitions_now()

            # 2. Nor may a segment that another shard has be stored or published here.
            claims = []
            ticks = commit.ticks
            if self._owners:
                claims = self._owners.settle(commit, writer, alone=len(self._shards) == self.shards)
                ticks = self._owners.own_ticks(commit)

            # 3. Store the window's changes, and the offsets of the first records that it has not had.
            writer.begin()
            writer.send([*claims, *owned.state.changes(commit.entries, position, reader.topic)])

            # 4. Store the records that were turned away, and the signals, which the state now counts as published.
            writer.send(reject_records(self._settings.rejects_topic_name, commit.rejected))
            topic = self._settings.signals_topic
            if topic:
                writer.send(signal_records(topic, (signal for tick in ticks for signal in tick.signals)))

            # 5. Copy the offsets to the group, for lag dashboards. They are never read back.
            offsets = {TopicPartition(reader.topic.name, number): at for number, at in position.offsets.items()}
            writer.send_offsets(offsets)

            # 6. Commit. From here on, these baskets are counted.
            writer.commit()
            if self._owners:
                self._owners.note(claims)

            # 7. Publish. One transaction for a huge tick could time out, and again after every restore.
            groups = change_groups(ticks)
            while groups:
                written = writer.write_some(owned.output.records(commit.shard, group) for group in groups)
                del groups[:written]

    def confirm_owner(self, shard: int) -> None:
        """Commit a transaction that changes nothing, which Kafka refuses if another instance has the shard."""
        owned = self._shards[shard]
        with self._dropping_all_on_failure():
            owned.writer.write([owned.state.probe()])

    @contextmanager
    def _dropping_all_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            log.warning("a commit failed, so the window will be restored: %s", error)
            self._drop(list(self._shards))
            # If we have been replaced, this gives the group time to say so before we take the shard back.
            self._outage.delay_retry()
            raise ShardsLost(str(error)) from error

    def health(self) -> Health:
        reading = self._reader.health()
        restored = self._group.leases == self._leases_held()
        writing = not any(shard.writer.is_stalled for shard in self._shards.copy().values())
        ready = reading.ready and self._group.joined and restored and writing
        return Health(ready, reading.lag if restored else None, len(self._shards), self.shards)

    def close(self) -> None:
        self._drop(list(self._shards))
        self._reader.close()
        self._group.close()

    def _drop(self, numbers: list[int]) -> None:
        for number in numbers:
            self._shards.pop(number).writer.close()
            self._reader.remove(number)

    def _restore(self, leases: dict[int, int]) -> list[Assigned]:
        """Take over shards, and read back where their last owner left off."""
        settings = self._settings
        reader = self._reader
        wanted = self._leases_held() | leases
        owners = self._owners

        def check_still_ours() -> None:
            self._heartbeat.beat_or_stop()
            if not reader.reachable:
                raise Unavailable("Kafka does not answer")
            if self._group.leases != wanted:
                raise _Reassigned

        topics = prepare_topics(settings).found
        reader.update_partitions(topics["input"])
        output = RuleTopic(topics["output"], shard_count(settings, reader.topic))

        with ExitStack() as on_failure:
            # 1. Take over every shard before reading any: an open transaction of one blocks the output topic for all.
            shards = {}
            for number, lease in leases.items():
                check_still_ours()
                writer = on_failure.enter_context(closing(ShardWriter(settings, number, self._heartbeat)))
                writer.start_taking_over()
                shards[number] = _OwnedShard(lease, writer, ShardState(settings, number), reader.new_input(), output)
            for shard in shards.values():
                check_still_ours()
                shard.writer.take_over()

            # 2. Read the windows and the offsets.
            entries = {}
            partitions = [topics["state"].partitions[number] for number in shards]
            state = scan(settings, partitions, check_still_ours)
            if owners:
                state = owners.without_claims(state)
            for number, records in latest_values(state).items():
                stored = shards[number].state.load(records, reader.topic)
                if stored:
                    shards[number].input.resume(stored.position, stored.pending)
                    entries[number] = stored.entries
            if owners and 0 not in shards:  # The claims are in that shard's partition.
                owners.catch_up(check_still_ours)

            # 3. Read the rules that consumers hold, and remove those that no shard can keep.
            held = output.read(scan(settings, output.topic.partitions, check_still_ours))
            problem = output.orphan_problem(held)
            if problem:
                raise SettingsError(problem)
            shards[min(shards)].writer.write(held.orphans)
            on_failure.pop_all()

        published = owners.restore(shards, held.rules) if owners else held.rules
        for number, shard in shards.items():
            self._shards[number] = shard
            reader.add(number, shard.input)
        self._outage.end()
        log.info("serving shard %s of the group %s", _listed(leases), settings.group_id)
        customer_key = reader.topic.customer_key
        return [Assigned(number, entries.get(number, {}), published[number], customer_key) for number in shards]

    def _leases_held(self) -> dict[int, int]:
        return {number: shard.lease for number, shard in self._shards.copy().items()}


def _listed(shards: Iterable[int]) -> str:
    return ", ".join(map(str, shards))
