"""The records of a fetch, as columns that point into the bytes of their batches.

The client's own decoder makes an object of each record, which is slow enough to be the largest cost of catching up. It
also raises on a header whose name is not UTF-8, and then nothing behind that record can be read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streammine.formats import PackedRecords
from streammine.transport.kafka.client.cutting import copy_fields, find_records
from streammine.transport.kafka.client.packing import pack_one
from streammine.transport.kafka.client.records import Incoming

_FIELDS = ("key_start", "key_length", "value_start", "value_length", "headers_start", "headers_length")
_ROW = np.dtype([(name, np.int64) for name in ("offset", "timestamp", *_FIELDS)])
_BATCH = np.dtype([(name, np.int64) for name in ("length", "records", "offset", "timestamp", "has_own_times")])
_LEAST_RECORD_BYTES = 7


class OpenBatch(NamedTuple):
    """A batch whose checksum is right, and whose records are no longer compressed."""

    body: bytes | memoryview
    records: int
    base_offset: int
    offset: int
    """Its last."""
    timestamp: int
    has_own_times: bool = False
    """False if the broker stamped the batch."""
    damage: str | None = None

    @classmethod
    def of(cls, batch: Any, *, check_crc: bool = True) -> "OpenBatch":
        """Open one of the client's batches. One that cannot be read would be the same if fetched again."""
        has_own_times = batch.timestamp_type != batch.LOG_APPEND_TIME
        timestamp = batch.first_timestamp if has_own_times else batch.max_timestamp
        opened = cls(b"", batch.records_count, batch.base_offset, batch.last_offset, timestamp, has_own_times)
        try:
            if check_crc and not batch.validate_crc():
                raise ValueError("its checksum is wrong")
            batch._maybe_uncompress()
            body = memoryview(batch._buffer)[batch._pos :]
            if not 0 <= opened.records <= len(body) // _LEAST_RECORD_BYTES:
                raise ValueError("it is too short for its records")
            return opened._replace(body=body)
        except MemoryError:
            raise
        except Exception as error:  # Each codec has errors of its own.
            return opened._replace(body=bytes(batch._buffer)).damaged(str(error))

    @classmethod
    def of_one(cls, offset: int, timestamp: int, key: bytes | None, value: bytes | None) -> "OpenBatch":
        return cls(pack_one(key, value), 1, offset, offset, timestamp)

    def damaged(self, why: str) -> "OpenBatch":
        """Return a batch of one record, which stands for this batch and has its bytes as its value."""
        damage = f"the batch of offsets {self.base_offset} to {self.offset} is damaged: {why}"
        return self.of_one(self.offset, -1, None, bytes(self.body))._replace(damage=damage)


@dataclass(frozen=True)
class Fetched:
    """Some records of one partition, in the order of their offsets."""

    partition: int
    data: bytes
    rows: NDArray[Any]
    damage: dict[int, str]
    """By offset."""

    @classmethod
    def of(cls, partition: int, batches: Sequence[OpenBatch], first_offset: int = 0) -> "Fetched":
        batches = list(batches)
        while True:
            data = b"".join(batch.body for batch in batches)
            heads = [(len(b.body), b.records, b.base_offset, b.timestamp, b.has_own_times) for b in batches]
            rows = np.empty(sum(batch.records for batch in batches), _ROW)
            malformed = find_records(np.frombuffer(data, np.uint8), np.array(heads, _BATCH), rows)
            if malformed < 0:
                damage = {batch.offset: batch.damage for batch in batches if batch.damage}
                return cls(partition, data, rows.compress(rows["offset"] >= first_offset), damage)
            batches[malformed] = batches[malformed].damaged("its records are malformed")

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Fetched":
        return Fetched(self.partition, self.data, self.rows.compress(chosen), self.damage)

    def __iter__(self) -> Iterator[Incoming]:
        data = self.data
        for offset, timestamp, key, key_length, value, value_length, headers, headers_length in self.rows.tolist():
            yield Incoming(
                self.partition,
                offset,
                timestamp,
                None if key_length < 0 else data[key : key + key_length],
                None if value_length < 0 else data[value : value + value_length],
                data[headers : headers + headers_length],
                self.damage.get(offset),
            )

    def column(self, field: Literal["key", "value", "headers"]) -> PackedRecords:
        """Return one field of every record. A null is empty."""
        bounds = np.append(0, np.cumsum(self.rows[f"{field}_length"].clip(0) + 1))
        copies = np.empty(bounds[-1], np.uint8)
        copy_fields(np.frombuffer(self.data, np.uint8), self.rows[f"{field}_start"].copy(), bounds, copies)
        return PackedRecords(copies.tobytes(), bounds)
