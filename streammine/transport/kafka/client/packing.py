r"""Packs records into batches, byte for byte as the client would, but in a kernel.

The client checks and encodes every field of every record afresh, and compresses a batch only when its turn to be sent
has come, while the broker waits. Here it is left to add the batch's header and its checksum.

>>> pack_one(b"tea", None)
b'\x12\x00\x00\x00\x06tea\x01\x00'
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecordsBuilder
from numpy.typing import NDArray

from streammine.transport.kafka.client.laying import hash_keys, lay_records
from streammine.transport.kafka.client.records import FieldColumn, Outgoing, OutgoingColumns

_FORMAT_VERSION = 2
_BATCH_HEADER_BYTES = DefaultRecordBatchBuilder.header_size_in_bytes()
_MOST_FRAMING_BYTES = 22
"""What a record takes beside its fields: two bytes and four varints."""


def batches(records: OutgoingColumns, size: int, compression: int, timestamp: int) -> Iterator[Any]:
    """Yield the client's builders, filled with the records. Only a batch of one may have more than `size` bytes."""
    for count, body in _bodies(records, size - _BATCH_HEADER_BYTES):
        builder = MemoryRecordsBuilder(_FORMAT_VERSION, compression, size, offset=count)
        builder._builder = _PackedBatch(body, count, compression, timestamp)
        yield builder


def pack_one(key: bytes | None, value: bytes | None) -> bytes:
    """Return the body of a batch that has only this record."""
    _, body = next(_bodies(OutgoingColumns.of("", 0, [Outgoing("", value, key)]), room=0))
    return bytes(body)


def partitions_of(keys: FieldColumn, partitions: int) -> NDArray[np.int64]:
    """Return for each key the partition that Java's producer would choose."""
    hashes = np.empty(len(keys.lengths), np.int64)
    hash_keys(keys, hashes)
    return hashes % partitions


def _bodies(records: OutgoingColumns, room: int) -> Iterator[tuple[int, memoryview]]:
    """Yield how many records each batch has, and their bytes, which the next batch overwrites."""
    _, _, keys, values, headers = records
    sizes = np.maximum(keys.lengths, 0) + np.maximum(values.lengths, 0) + headers.lengths + _MOST_FRAMING_BYTES
    body = np.empty(min(sizes.sum(), max(room, sizes.max(initial=0))), np.uint8)
    done = 0
    while done < len(sizes):
        count, length = lay_records(keys, values, headers, done, room, body)
        done += count
        yield count, body[:length].data


class _PackedBatch(DefaultRecordBatchBuilder):  # type: ignore[misc]
    """A batch that is already compressed, and lacks only its header."""

    def __init__(self, body: memoryview, records: int, compression: int, timestamp: int) -> None:
        super().__init__(_FORMAT_VERSION, compression, False, -1, -1, -1, batch_size=0)
        self._buffer += body
        self._num_records = records
        self._last_offset = records - 1
        self._first_timestamp = timestamp
        self._max_timestamp = timestamp
        self._is_compressed = self._maybe_compress()

    def build(self) -> Any:
        self.write_header(self._is_compressed)
        return self._buffer
