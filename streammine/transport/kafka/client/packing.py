"""Packs records into batches, byte for byte as the client would and in a quarter of the time.

The client checks and encodes every field of every record afresh, which is the largest cost of publishing many rules.
Only the records are packed here. The client still adds the batch's header, its compression and its checksum.

>>> pack(1, b"tea", None, NO_HEADERS)
b'\\x12\\x00\\x00\\x02\\x06tea\\x01\\x00'
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecordsBuilder
from kafka.record.util import encode_varint

from streammine.transport.kafka.client.records import Outgoing

NO_HEADERS = b"\0"
_FORMAT_VERSION = 2
_BATCH_HEADER_BYTES = DefaultRecordBatchBuilder.header_size_in_bytes()


def batches(records: Iterable[Outgoing], size: int, compression: int, timestamp: int) -> Iterator[Any]:
    """Yield the client's builders, filled with the records. Only a batch of one may have more than `size` bytes."""
    packed: list[bytes] = []
    used = _BATCH_HEADER_BYTES
    headers = None
    packed_headers = NO_HEADERS
    for record in records:
        if record.headers is not headers:  # Rules share theirs.
            headers = record.headers
            packed_headers = _pack_headers(headers or [])
        own = pack(len(packed), record.key, record.value, packed_headers)
        if packed and used + len(own) > size:
            yield _builder_of(packed, size, compression, timestamp)
            packed = []
            used = _BATCH_HEADER_BYTES
            own = pack(0, record.key, record.value, packed_headers)
        packed.append(own)
        used += len(own)
    if packed:
        yield _builder_of(packed, size, compression, timestamp)


def pack(number: int, key: bytes | None, value: bytes | None, packed_headers: bytes) -> bytes:
    """Return the record with this number in its batch. It has no attributes, and the batch's timestamp."""
    body = b"".join((b"\0\0", _varint(number), _with_length(key), _with_length(value), packed_headers))
    return _varint(len(body)) + body


def _builder_of(packed: list[bytes], size: int, compression: int, timestamp: int) -> Any:
    builder = MemoryRecordsBuilder(_FORMAT_VERSION, compression, size, offset=len(packed))
    batch = builder._builder
    batch._buffer += b"".join(packed)
    batch._num_records = len(packed)
    batch._last_offset = len(packed) - 1
    batch._first_timestamp = timestamp
    batch._max_timestamp = timestamp
    return builder


def _pack_headers(headers: list[tuple[str, bytes]]) -> bytes:
    fields = (_with_length(name.encode()) + _with_length(value) for name, value in headers)
    return _varint(len(headers)) + b"".join(fields)


def _with_length(field: bytes | None) -> bytes:
    return _varint(-1) if field is None else _varint(len(field)) + field


@lru_cache(maxsize=1 << 14)
def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)
