"""What a shard keeps in its partition of the state topic.

    checkpoint   JSON: the format's version, the input topic, and the first unused offset of each partition
    entry/NAME   the miner's entries, as it gave them

All are written in one transaction, so the last committed value of every key is one consistent state.

Version 1 also stored the baskets that it had read ahead, as `pending/N`. They stay until the miner has had them all.
"""

from collections.abc import Iterable, Iterator, Mapping

import msgspec

from streammine.errors import SettingsError, StateError
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import Incoming, Outgoing, Topic
from streammine.transport.kafka.reading.shard_input import InputPosition, PendingBaskets
from streammine.transport.kafka.topics.setup import RESET

VERSION = 2
_CHECKPOINT = b"checkpoint"
_ENTRY = b"entry/"
_PENDING = b"pending/"


class _CheckpointVersion(msgspec.Struct):
    """The one field that a checkpoint of any version has."""

    version: int


class Checkpoint(_CheckpointVersion, omit_defaults=True):
    """Which input a shard's state was built from, and how far that was read."""

    input_topic: str
    input_topic_id: str
    input_partitions: int
    keyed_by_segment: bool
    offsets: dict[int, int]
    entries: int
    """The number of entries, so that a loss is noticed."""
    feed: bytes = b""
    pending_parts: int = 0
    pending_left: dict[int, int] | None = None


class StoredShard(msgspec.Struct):
    """What the last owner of a shard committed."""

    entries: dict[str, bytes]
    position: InputPosition
    pending: PendingBaskets | None


class ShardState:
    """A shard's partition of the state topic: loaded once, and then given the records that change."""

    def __init__(self, settings: KafkaSettings, shard: int) -> None:
        self._settings = settings
        self._shard = shard
        self._name = f"{settings.state_topic_name}[{shard}]"
        self._entry_names: set[str] = set()
        self._pending_parts = 0

    def load(self, records: Mapping[bytes, bytes], source: Topic) -> StoredShard | None:
        """Decode the last value of each key. Returns None if the shard has never committed."""
        if not records:
            return None
        checkpoint = self._read_checkpoint(records.get(_CHECKPOINT, b""), source)
        try:
            entries = {key.removeprefix(_ENTRY).decode(): records[key] for key in records if key.startswith(_ENTRY)}
            parts = [records.get(_pending_key(index), b"") for index in range(checkpoint.pending_parts)]
            pending = msgspec.msgpack.decode(b"".join(parts), type=PendingBaskets) if parts else None
        except ValueError as error:
            raise self._damaged(str(error)) from None
        if len(entries) != checkpoint.entries:
            raise self._damaged(f"it should hold {checkpoint.entries} entries, but holds {len(entries)}")
        self._entry_names = set(entries)
        self._pending_parts = len(parts)
        position = InputPosition(checkpoint.offsets, checkpoint.feed, checkpoint.pending_left)
        return StoredShard(entries, position, pending)

    def _read_checkpoint(self, value: bytes, source: Topic) -> Checkpoint:
        """Decode the checkpoint. Raises unless this run can carry on from it."""
        try:
            version = msgspec.json.decode(value, type=_CheckpointVersion).version
            if version > VERSION:
                raise StateError(
                    f"{self._name} was written by a newer streammine (format {version}; this one reads {VERSION}): "
                    f"run that release, or start again; {RESET}"
                )
            checkpoint = msgspec.json.decode(value, type=Checkpoint)
        except ValueError as error:
            raise self._damaged(f"it has no readable checkpoint ({error})") from None
        conflict = self._conflict(checkpoint, source)
        if conflict:
            raise SettingsError(f"the window in {self._name} was built {conflict}; use another --group, or {RESET}")
        return checkpoint

    def changes(
        self, entries: Mapping[str, bytes | None], position: InputPosition, source: Topic
    ) -> Iterator[Outgoing]:
        """Yield the records that bring the partition up to date, the checkpoint last."""
        for name, value in entries.items():
            if value is None:
                self._entry_names.discard(name)
            else:
                self._entry_names.add(name)
            yield self._record(_ENTRY + name.encode(), value)

        if not position.pending_left:
            yield from (self._record(_pending_key(index), None) for index in range(self._pending_parts))
            self._pending_parts = 0

        checkpoint = Checkpoint(
            version=VERSION,
            input_topic=source.name,
            input_topic_id=source.id,
            input_partitions=source.size,
            keyed_by_segment=self._settings.keyed_by_segment,
            offsets=position.offsets,
            entries=len(self._entry_names),
            feed=position.feed,
            pending_parts=self._pending_parts,
            pending_left=position.pending_left or None,
        )
        yield self._record(_CHECKPOINT, msgspec.json.encode(checkpoint))

    def probe(self) -> Outgoing:
        """Return a record that changes nothing, for a transaction whose only purpose is to be accepted."""
        return self._record(_CHECKPOINT + b"/probe", None)

    def _record(self, key: bytes, value: bytes | None) -> Outgoing:
        return Outgoing(self._settings.state_topic_name, value, key, partition=self._shard)

    def _conflict(self, checkpoint: Checkpoint, source: Topic) -> str | None:
        """Return how the stored window was built, if this run reads its input otherwise."""
        if checkpoint.input_topic != source.name:
            return f"from the topic {checkpoint.input_topic}, not {source.name}"
        if not source.has_id(checkpoint.input_topic_id):
            return f"from an earlier topic named {source.name}"
        if checkpoint.keyed_by_segment != self._settings.keyed_by_segment:
            return f"{'with' if checkpoint.keyed_by_segment else 'without'} --keyed-by-segment"
        if checkpoint.keyed_by_segment and checkpoint.input_partitions != source.size:
            return f"when the partition count of {source.name} was {checkpoint.input_partitions}, not {source.size}"
        return None

    def _damaged(self, why: str) -> StateError:
        return StateError(f"{self._name} is damaged, or is not streammine's state: {why}; {RESET}")


def latest_values(records: Iterable[Incoming]) -> dict[int, dict[bytes, bytes]]:
    """Return the last value of each key, by partition, as compaction would leave them."""
    tables: dict[int, dict[bytes, bytes]] = {}
    for record in records:
        table = tables.setdefault(record.partition, {})
        if record.value is None:
            table.pop(record.key or b"", None)
        else:
            table[record.key or b""] = record.value
    return tables


def _pending_key(index: int) -> bytes:
    return _PENDING + b"%d" % index


def is_state_key(key: bytes | None) -> bool:
    return key is not None and key.startswith((_CHECKPOINT, _ENTRY, _PENDING))
