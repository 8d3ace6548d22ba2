"""The records that are written and read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from kafka.record.util import encode_varint
from msgspec import Struct
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Headers = list[tuple[str, bytes]]

PART_BYTES = 900_000
"""Longer values are cut into parts, since brokers take records of up to 1 MB."""


class Outgoing(Struct, gc=False):
    """A record to write, as the arguments of `Producer.send`. It is stamped with the wall clock."""

    topic: str
    value: bytes | None
    key: bytes | None
    headers: Headers | None = None
    partition: int | None = None


class FieldColumn(NamedTuple):
    """One field of each of some records, as stretches of one buffer. A null has the length -1.

    >>> list(FieldColumn.of([b"tea", None, b""]).items())
    [b'tea', None, b'']
    """

    data: Bytes
    """Read-only, so that a kernel is compiled for one type."""
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, fields: Sequence[bytes | None]) -> "FieldColumn":
        lengths = np.array([-1 if field is None else len(field) for field in fields], np.int64)
        sizes = np.maximum(lengths, 0)
        return cls(np.frombuffer(b"".join(filter(None, fields)), np.uint8), sizes.cumsum() - sizes, lengths)

    def take(self, rows: NDArray[np.int64]) -> "FieldColumn":
        return FieldColumn(self.data, self.starts[rows], self.lengths[rows])

    def items(self) -> Iterator[bytes | None]:
        for start, length in zip(self.starts.tolist(), self.lengths.tolist(), strict=True):
            yield None if length < 0 else self.data[start : start + length].tobytes()


class OutgoingColumns(NamedTuple):
    """Records to write to one partition, with no object for each."""

    topic: str
    partition: int
    keys: FieldColumn
    values: FieldColumn
    headers: FieldColumn
    """As `pack_headers` gives them."""

    @classmethod
    def of(cls, topic: str, partition: int, records: Sequence[Outgoing]) -> "OutgoingColumns":
        keys = FieldColumn.of([record.key for record in records])
        values = FieldColumn.of([record.value for record in records])
        headers = FieldColumn.of([pack_headers(record.headers or []) for record in records])
        return cls(topic, partition, keys, values, headers)


class Incoming(Struct, gc=False):
    """A record as it was read."""

    partition: int
    offset: int
    timestamp: int
    """In milliseconds."""
    key: bytes | None
    value: bytes | None
    packed_headers: bytes = b"\0"
    damage: str | None = None
    """Why a batch cannot be read. It then stands here as one record, with the batch's bytes as its value."""

    def header(self, name: bytes) -> bytes | None:
        count, at = read_varint(self.packed_headers, 0)
        for _ in range(count):
            found, at = _field(self.packed_headers, at)
            value, at = _field(self.packed_headers, at)
            if found == name:
                return value
        return None


def pack_headers(headers: Headers) -> bytes:
    packed = bytearray()
    encode_varint(len(headers), packed.append)
    for name, value in headers:
        for field in name.encode(), value:
            encode_varint(len(field), packed.append)
            packed += field
    return bytes(packed)


def _field(data: bytes, at: int) -> tuple[bytes | None, int]:
    length, at = read_varint(data, at)
    return (None, at) if length < 0 else (data[at : at + length], at + length)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Return a zigzag varint and the position after it.

    >>> read_varint(b"\\x01", 0), read_varint(b"\\xd8\\x04", 0)
    ((-1, 1), (300, 2))
    """
    bits = 0
    shift = 0
    while data[at] > 127:
        bits |= (data[at] & 127) << shift
        shift += 7
        at += 1
    bits |= data[at] << shift
    return (bits >> 1) ^ -(bits & 1), at + 1
