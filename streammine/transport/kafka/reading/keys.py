"""Checks that the input is keyed by segment. Two shards with one segment would each publish rules for half of it."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from streammine.baskets import Baskets, Batch
from streammine.formats import PackedRecords
from streammine.formats.scanning.digests import digest_bytes
from streammine.model import Operation, Rejected, tidy
from streammine.transport.kafka.client import Fetched
from streammine.transport.kafka.reading.registry import MAGIC, SchemaRegistry, framed

WRONG_KEY = "wrong_key"
_MOST_REMEMBERED = 100_000


class KeyNames(NamedTuple):
    """The segments that the keys of some records may name."""

    offsets: np.ndarray
    places: np.ndarray
    """For each record, the place of its key's names."""
    names: list[tuple[str, ...]]


class SegmentKeyCheck:
    """Finds the baskets whose key is not their segment, or whose segment is in another partition."""

    def __init__(self, registry: SchemaRegistry) -> None:
        self.partitions: dict[str | None, int] = {}
        """The partition of each segment, as far as this instance knows."""
        self.names = lru_cache(_MOST_REMEMBERED)(self._names)
        self._first_receipts: dict[tuple[str | None, int], int] = {}
        self._registry = registry

    def key_names(self, records: Fetched, keys: PackedRecords, names_a_schema: np.ndarray) -> KeyNames:
        """Read each distinct key once."""
        is_null = records.rows["key_length"] < 0
        digests = np.where(is_null, 0, digest_bytes(np.frombuffer(keys.data, np.uint8), keys.bounds))
        _, firsts, places = np.unique(digests, return_index=True, return_inverse=True)
        # A key whose schema is named in a header means nothing without it.
        is_bare = np.bincount(places, ~names_a_schema) > 0
        names = [
            self.names(None if is_null[at] else keys[at]) if is_used else ()
            for at, is_used in zip(firsts.tolist(), is_bare.tolist(), strict=True)
        ]
        for at, record in zip(np.flatnonzero(names_a_schema), records[names_a_schema], strict=True):
            places[at] = len(names)
            names.append(self.names(framed(record, record.key, b"__key_schema_id")))
        return KeyNames(records.rows["offset"], places, names)

    def reject_misplaced(self, partition: int, batch: Batch, keys: KeyNames) -> None:
        """Move such baskets to the batch's rejects."""
        if len(self._first_receipts) > _MOST_REMEMBERED:
            self._first_receipts.clear()
            self.partitions.clear()
        baskets = batch.baskets
        rows = baskets.rows
        key_of_row = keys.places[np.searchsorted(keys.offsets, rows["number"])]
        pairs, pair_of_row = np.unique(key_of_row * len(baskets.segments) + rows["segment"], return_inverse=True)
        only_deletes_line = (rows["operation"] != Operation.WHOLE) & (rows["key"] == 0)
        faults = [
            self._fault(partition, baskets.segments[segment], keys.names[key])
            for key, segment in zip(*np.divmod(pairs, len(baskets.segments)), strict=True)
        ]
        is_wrong = np.array(list(map(bool, faults)), bool)[pair_of_row] & ~only_deletes_line
        for basket, pair in zip(baskets[is_wrong], pair_of_row[is_wrong], strict=True):
            batch.rejected.append(Rejected(WRONG_KEY, faults[pair] or "", basket.source, basket.number, basket.raw))
        if is_wrong.any():
            batch.baskets = baskets[~is_wrong]
        self._place_segments(partition, baskets[~is_wrong & ~only_deletes_line])

    def _place_segments(self, partition: int, baskets: Baskets) -> None:
        """It takes two receipts to place a segment, so that one stray cannot shut out all the rest."""
        for segment, rows in baskets.by_segment():
            if segment not in self.partitions:
                keys = baskets.rows["key"][rows]
                receipts = np.where(keys, keys, -1 - baskets.rows["number"][rows])
                if (receipts != self._first_receipts.setdefault((segment, partition), receipts[0])).any():
                    self.partitions.setdefault(segment, partition)  # The main thread may have just read a claim.

    def _fault(self, partition: int, segment: str | None, names: tuple[str, ...]) -> str | None:
        if segment not in names:
            key = f"the key {names[0][:100]!r}" if names else "no key"
            return f"it has {key} but the segment {segment!r}; mend its producer, or drop --keyed-by-segment"
        home = self.partitions.get(segment, partition)
        if home != partition:
            return (
                f"the segment {segment!r} is in partitions {min(home, partition)} and {max(home, partition)}: "
                "producers disagree on the partitioner (librdkafka needs partitioner=murmur2_random to match Java), "
                "or the partition count has changed"
            )
        return None

    def _names(self, key: bytes | None) -> tuple[str, ...]:
        """Return the key read as text, as a binary integer, and as JSON or Avro with one field."""
        if key is None:
            return ()
        readings: list[object] = [key.decode("utf-8-sig", "replace")]
        if len(key) in {4, 8}:
            readings.append(int.from_bytes(key, signed=True))
        with suppress(ValueError, RecursionError):
            value = msgspec.json.decode(self._registry.to_json(key) if key.startswith(MAGIC) else key)
            if isinstance(value, dict):
                value = value.get("payload", value)
            readings += value.values() if isinstance(value, dict) and len(value) == 1 else [value]
        return tuple(tidy(str(reading)) for reading in readings)
