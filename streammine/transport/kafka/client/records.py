"""The records that are written and read."""

from msgspec import Struct

PART_BYTES = 900_000
"""Longer values are cut into parts, since brokers take records of up to 1 MB."""


class Outgoing(Struct, gc=False):
    """A record to write, as the arguments of `Producer.send`. It is stamped with the wall clock."""

    topic: str
    value: bytes | None
    key: bytes | None
    headers: list[tuple[str, bytes]] | None = None
    partition: int | None = None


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
