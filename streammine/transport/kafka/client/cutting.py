"""The kernels that find the records in batches of Kafka's format 2, and copy one field of each.

A record is its length, a byte of attributes, its time and offset as steps from the batch's, a key, a value and headers.
Numbers are zigzag varints, and a key or a value is its length, which is -1 for null, and then its bytes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streammine.mining.jit import inline, kernel
from streammine.transport.kafka.client.records import Bytes

_NEWLINE = 10


@inline
def _varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """A number and the place after it, which is past `end` if the number is cut short."""
    bits = 0
    shift = 0
    while at < end and shift < 64:
        byte = np.int64(data[at])
        bits |= (byte & 127) << shift  # type: ignore[assignment]
        at += 1
        if byte < 128:
            return (bits >> 1) ^ -(bits & 1), at
        shift += 7
    return 0, end + 1


@kernel
def find_records(data: Bytes, batches: NDArray[Any], rows: NDArray[Any]) -> int:
    """Fill in a row for each record of the batches, which lie end to end. Return the first malformed one, or -1."""
    at = 0
    filled = 0
    for number in range(len(batches)):
        batch = batches[number]
        batch_end = at + batch.length
        for _ in range(batch.records):
            row = rows[filled]
            filled += 1
            length, at = _varint(data, at, batch_end)
            if not 0 < length <= batch_end - at:
                return number
            end = at + length
            time_step, at = _varint(data, at + 1, end)
            offset_step, at = _varint(data, at, end)
            row.timestamp = batch.timestamp + time_step * batch.has_own_times
            row.offset = batch.offset + offset_step
            row.key_length, at = _varint(data, at, end)
            if max(row.key_length, 0) > end - at:
                return number
            row.key_start = at
            row.value_length, at = _varint(data, at + max(row.key_length, 0), end)
            if max(row.value_length, 0) >= end - at:
                return number
            row.value_start = at
            row.headers_start = at + max(row.value_length, 0)
            row.headers_length = end - row.headers_start
            at = end
        if at != batch_end:
            return number
    return -1


@kernel
def copy_fields(data: Bytes, starts: NDArray[np.int64], bounds: NDArray[np.int64], copies: Bytes) -> None:
    """Fill the stretch between each two bounds with the bytes from a start on, and a line feed."""
    for number in range(len(starts)):
        source = np.uint64(starts[number])
        target = np.uint64(bounds[number])
        for step in range(np.uint64(bounds[number + 1] - bounds[number] - 1)):  # Unsigned, so the loop is vectorized.
            copies[target + step] = data[source + step]
        copies[bounds[number + 1] - 1] = _NEWLINE
