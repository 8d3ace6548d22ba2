"""One shard's input: its offsets, and its baskets on their way from records to the miner."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from streammine.baskets import Baskets, Batch
from streammine.baskets.migration import BasketOfVersion2, migrate_baskets
from streammine.baskets.packing import PackedBaskets, pack_baskets, unpack_baskets
from streammine.formats import MessageFeed, connect
from streammine.model import Rejected
from streammine.settings.commands import RunSettings
from streammine.transport.kafka.client import Incoming
from streammine.transport.kafka.reading.keys import SegmentKeyCheck
from streammine.transport.kafka.reading.ordering import look_ahead, take_in_order
from streammine.transport.kafka.reading.registry import MAGIC, SchemaRegistry, framed
from streammine.transport.kafka.reading.schemas import BadFrame

_KEYS_KEPT = 50_000


class PendingBaskets(Struct):
    """Baskets that were read but have not reached the miner. They are stored, since the offsets are past them."""

    half_built: bytes
    held: dict[int, list[BasketOfVersion2]] = {}
    """Only in version 1."""
    packed: dict[int, PackedBaskets] = {}


class ShardInput:
    """Records go in by `add_records`, and baskets come out by `take_ready` once their turn has come."""

    def __init__(self, settings: RunSettings, registry: SchemaRegistry, key_check: SegmentKeyCheck | None) -> None:
        self.offsets: dict[int, int] = {}
        """By partition, the next offset to read."""
        self._held: dict[int, Baskets] = {}
        """By partition, the baskets that wait for their turn."""
        self._topic = settings.input_topic
        self._feed = MessageFeed(settings, needs_time=settings.needs_time)
        self._registry = registry
        self._key_check = key_check
        self._keys: dict[int, tuple[str, ...]] = {}
        """By offset, the segments that the key of each recent record may name."""
        self._ready = Batch()
        """What need not wait for its turn: rejects."""
        self._offsets_moved = False

    def lag(self, ends: Mapping[int, int]) -> int:
        """Return how many records are unread or held, given where each partition ends. Any thread may ask."""
        return sum(
            max(0, ends.get(partition, 0) - offset) + len(self._held.get(partition, ()))
            for partition, offset in self.offsets.copy().items()
        )

    def own(self, partitions: set[int]) -> set[int]:
        """Return those of the partitions that this shard reads."""
        return partitions & self._held.keys()

    def pending(self) -> PendingBaskets:
        return PendingBaskets(
            self._feed.dump(), packed={n: pack_baskets(each) for n, each in self._held.items() if each}
        )

    def resume(self, offsets: dict[int, int], pending: PendingBaskets) -> None:
        self._ready = self._feed.load(pending.half_built)
        self.offsets = offsets
        self._held = {partition: migrate_baskets(old) for partition, old in pending.held.items()}
        self._held |= {partition: unpack_baskets(packed) for partition, packed in pending.packed.items()}

    def start(self, partition: int, offset: int) -> int:
        """Return where to read the partition from: `offset`, unless it has been read before."""
        self._held.setdefault(partition, Baskets.none())
        return self.offsets.setdefault(partition, offset)

    def source(self, partition: int) -> str:
        """Return the partition's name in messages and rejects."""
        return f"{self._topic}[{partition}]"

    def add_records(self, partition: int, records: Sequence[Incoming]) -> None:
        """Read records into held baskets. If the schema registry is down, raises with nothing changed."""
        if self._key_check:
            self._note_keys(self._key_check, records)
        # The fast path is for the usual record, which has no frame, no headers and no JSON key.
        plain = [
            (record.offset, value, record.timestamp / 1000)
            for record in records
            if (value := record.value)
            and value[0] > 1
            and not (record.damage or len(record.packed_headers) > 1 or (record.key or b"").startswith(b"{"))
        ]
        source = self.source(partition)
        is_plain = len(plain) == len(records)
        batch = self._feed.feed(source, plain) if is_plain else self._read_wrapped(source, records)
        self._hold(partition, batch)
        self.advance(partition, records[-1].offset + 1)

    def _read_wrapped(self, source: str, records: Sequence[Incoming]) -> Batch:
        messages, rejected, as_sent = [], [], {}
        for record in records:
            try:
                value = self._unwrap(record)
            except BadFrame as error:
                rejected.append(Rejected("bad_frame", str(error), source, record.offset, record.value or b""))
                continue
            if value:
                messages.append((record.offset, value, record.timestamp / 1000))
            if value is not record.value:
                as_sent[source, record.offset] = record.value or b""
        batch = self._feed.feed(source, messages)
        if as_sent:  # A reject holds the record as it was sent, so that it can be sent again.
            batch.baskets = Baskets.of(
                [replace(b, raw=as_sent.get((b.source, b.number), b.raw)) for b in batch.baskets]
            )
            batch.rejected = [replace(r, raw=as_sent.get((r.source, r.number), r.raw)) for r in batch.rejected]
        batch.rejected += rejected
        batch.empty += len(records) - len(messages) - len(rejected)
        return batch

    def advance(self, partition: int, offset: int) -> None:
        """Note that the partition has been read up to this offset."""
        self._offsets_moved |= offset != self.offsets[partition]
        self.offsets[partition] = offset

    def skip_expired(self, partition: int, start: int) -> Rejected:
        """Go on from `start`, the oldest record left, and leave a report of the gap among the rejects."""
        offset = self.offsets[partition]
        detail = f"offsets {offset} to {start - 1} were deleted before they were read; raise the topic's retention"
        report = Rejected("input_expired", detail, self.source(partition), offset, b"")
        self._ready.rejected.append(report)
        self.offsets[partition] = start
        return report

    def take_ready(self, lagging: Collection[int]) -> Batch | None:
        """Return what is ready for the miner, or None if there is nothing new to commit."""
        batch, self._ready = self._ready, Batch()
        batch.baskets = Baskets.concatenate([batch.baskets, take_in_order(self._held, lagging)])
        moved, self._offsets_moved = self._offsets_moved, False
        return batch if moved or not batch.is_blank else None

    def partitions_ahead(self) -> set[int]:
        """Return the partitions that hold enough baskets, and must wait."""
        return {partition for partition, baskets in self._held.items() if len(baskets) >= look_ahead(len(self._held))}

    def _hold(self, partition: int, batch: Batch) -> None:
        if self._key_check:
            self._key_check.reject_misplaced(partition, batch, self._keys)
        self._held[partition] = Baskets.concatenate([self._held[partition], batch.baskets])
        batch.baskets = Baskets.none()
        self._ready = Batch.total([self._ready, batch])

    def _note_keys(self, key_check: SegmentKeyCheck, records: Sequence[Incoming]) -> None:
        """Keep the records' keys for a while, since a basket of line items is complete only some records later."""
        if len(self._keys) > 2 * _KEYS_KEPT:
            self._keys = dict(list(self._keys.items())[-_KEYS_KEPT:])
        self._keys |= {
            record.offset: key_check.names(framed(record, record.key, b"__key_schema_id")) for record in records
        }

    def _unwrap(self, record: Incoming) -> bytes | None:
        """Return the record's value as the feed reads it: out of any frame, and with its key if that names a row."""
        if record.damage:
            raise BadFrame(record.damage)
        value = framed(record, record.value, b"__value_schema_id")
        if value and value.startswith(MAGIC):
            value = self._registry.to_json(value)
        key = framed(record, record.key, b"__key_schema_id")
        if not (key and key.startswith((b"{", *MAGIC)) and self._feed.reads_json):
            return value
        if key.startswith(MAGIC):
            if value is record.value and value:  # Beside a plain value, it is more likely a binary integer.
                return value
            with suppress(BadFrame):
                key = self._registry.to_json(key)
        return connect.with_key(key, value, from_debezium=b"__debezium." in record.packed_headers)
