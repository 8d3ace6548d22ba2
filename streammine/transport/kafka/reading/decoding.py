"""Turns fetched records into baskets."""

from contextlib import suppress

import numpy as np

from streammine.baskets import Batch
from streammine.formats import Block, MessageFeed, PackedRecords, connect
from streammine.model import Rejected
from streammine.settings.commands import RunSettings
from streammine.transport.kafka.client import Fetched, Incoming
from streammine.transport.kafka.reading.keys import SegmentKeyCheck
from streammine.transport.kafka.reading.registry import MAGIC, SchemaRegistry, framed
from streammine.transport.kafka.reading.schemas import BadFrame

_FRAME_OPENINGS = [magic[0] for magic in MAGIC]


class RecordDecoder:
    """Decodes the records of one shard."""

    def __init__(self, settings: RunSettings, registry: SchemaRegistry, key_check: SegmentKeyCheck | None) -> None:
        self.feed = MessageFeed(settings, needs_time=settings.needs_time)
        self._topic = settings.input_topic
        self._registry = registry
        self._key_check = key_check

    def source(self, partition: int) -> str:
        """Return the partition's name in messages and rejects."""
        return f"{self._topic}[{partition}]"

    def decode(self, records: Fetched) -> Batch:
        """Return baskets in the order of their offsets. If the schema registry is down, raises with nothing changed."""
        values = records.column("value")
        keys = records.column("key")
        names_a_schema = records.column("headers").holding(b"_schema_id")
        key_names = self._key_check.key_names(records, keys, names_a_schema) if self._key_check else None

        # The usual record has a value, no frame and no JSON key.
        is_wrapped = names_a_schema | (values.lengths == 0) | np.isin(values.first_bytes, _FRAME_OPENINGS)
        is_wrapped |= (keys.first_bytes == ord("{")) | np.isin(records.rows["offset"], list(records.damage))
        if is_wrapped.any():
            batch = self._read_wrapped(records, values, is_wrapped)
        else:
            batch = self.feed.feed(self._block(records, values))
        if self._key_check and key_names:
            self._key_check.reject_misplaced(records.partition, batch, key_names)
        return batch

    def _block(self, records: Fetched, values: PackedRecords) -> Block:
        # A memoryview is a column to the quick reader, and a sequence of Python's numbers to the careful one.
        offsets = records.rows["offset"].copy().data
        timestamps = (records.rows["timestamp"] / 1000).data
        return Block(self.source(records.partition), offsets, values, timestamps)

    def _read_wrapped(self, records: Fetched, as_sent: PackedRecords, is_wrapped: np.ndarray) -> Batch:
        values = list(as_sent)
        rejected = []
        for at, record in zip(np.flatnonzero(is_wrapped).tolist(), records[is_wrapped], strict=True):
            try:
                values[at] = self._unwrap(record) or b""
            except BadFrame as error:
                source = self.source(records.partition)
                rejected.append(Rejected("bad_frame", str(error), source, record.offset, values[at]))
                values[at] = b""
        messages = PackedRecords.of(list(filter(None, values)))
        kept = records[np.fromiter(map(bool, values), bool)]
        batch = self.feed.feed(self._block(kept, messages), kept.column("value"))
        batch.rejected += rejected
        batch.empty += len(records) - len(messages) - len(rejected)
        return batch

    def _unwrap(self, record: Incoming) -> bytes | None:
        """Return the record's value as the feed reads it: out of any frame, and with its key if that names a row."""
        if record.damage:
            raise BadFrame(record.damage)
        value = framed(record, record.value, b"__value_schema_id")
        if value and value.startswith(MAGIC):
            value = self._registry.to_json(value)
        key = framed(record, record.key, b"__key_schema_id")
        if not (key and key.startswith((b"{", *MAGIC)) and self.feed.reads_json):
            return value
        if key.startswith(MAGIC):
            if value is record.value and value:  # Beside a plain value, it is more likely a binary integer.
                return value
            with suppress(BadFrame):
                key = self._registry.to_json(key)
        return connect.with_key(key, value, from_debezium=b"__debezium." in record.packed_headers)
