"""The kernels that lay records end to end, in the format that `cutting` describes, and hash their keys."""

import numpy as np
from numpy.typing import NDArray

from streammine.mining.jit import inline, kernel
from streammine.transport.kafka.client.records import Bytes, FieldColumn

_MURMUR_SEED = 0x9747B28C
_MURMUR_FACTOR = 0x5BD1E995
_LOW_32 = 0xFFFFFFFF


@inline
def _varint_size(number: int) -> int:
    size = 1
    while number >= 64:
        number >>= 7
        size += 1
    return size


@inline
def _put_varint(body: Bytes, at: int, number: int) -> int:
    bits = (number << 1) ^ (number >> 63)
    while bits > 127:
        body[at] = bits & 127 | 128
        bits >>= 7
        at += 1
    body[at] = bits
    return at + 1


@inline
def _put_field(body: Bytes, at: int, fields: FieldColumn, row: int) -> int:
    data = fields.data
    length = max(fields.lengths[row], 0)
    source = np.uint64(fields.starts[row])
    target = np.uint64(at)
    for step in range(np.uint64(length)):  # Unsigned, so the loop is vectorized.
        body[target + step] = data[source + step]
    return at + int(length)


@kernel
def lay_records(
    keys: FieldColumn, values: FieldColumn, headers: FieldColumn, first: int, room: int, body: Bytes
) -> tuple[int, int]:
    """Lay one record, from `first` on, and as many more as fit in `room`. Return how many, and their bytes.

    They have no attributes, and the batch's timestamp.
    """
    at = 0
    for row in range(first, len(keys.lengths)):
        number = row - first
        length = 2 + _varint_size(number) + headers.lengths[row]
        for field_length in (keys.lengths[row], values.lengths[row]):
            length += _varint_size(field_length) + max(field_length, 0)
        if number and at + _varint_size(length) + length > room:
            return number, at
        at = _put_varint(body, at, length)
        body[at] = 0
        body[at + 1] = 0
        at = _put_varint(body, at + 2, number)
        at = _put_field(body, _put_varint(body, at, keys.lengths[row]), keys, row)
        at = _put_field(body, _put_varint(body, at, values.lengths[row]), values, row)
        at = _put_field(body, at, headers, row)
    return len(keys.lengths) - first, at


@inline
def _little_endian(data: Bytes, at: int, size: int) -> int:
    word = 0
    for step in range(size):
        word |= int(np.int64(data[at + step])) << 8 * step
    return word


@kernel
def hash_keys(keys: FieldColumn, hashes: NDArray[np.int64]) -> None:
    """Fill in each key's MurmurHash2, without its sign, as Java's producer takes it. A null counts as empty."""
    for row in range(len(hashes)):
        length = max(keys.lengths[row], 0)
        tail = keys.starts[row] + length - length % 4
        mixed = _MURMUR_SEED ^ length
        for at in range(keys.starts[row], tail, 4):
            word = _little_endian(keys.data, at, 4) * _MURMUR_FACTOR & _LOW_32
            mixed = (mixed * _MURMUR_FACTOR ^ (word ^ word >> 24) * _MURMUR_FACTOR) & _LOW_32
        if length % 4:
            mixed = (mixed ^ _little_endian(keys.data, tail, length % 4)) * _MURMUR_FACTOR & _LOW_32
        mixed = (mixed ^ mixed >> 13) * _MURMUR_FACTOR & _LOW_32
        hashes[row] = (mixed ^ mixed >> 15) & 0x7FFFFFFF
