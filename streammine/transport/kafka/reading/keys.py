"""Checks that the input is keyed by segment. Two shards with one segment would each publish rules for half of it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import msgspec
import numpy as np

from streammine.baskets import Batch
from streammine.model import Rejected, tidy
from streammine.transport.kafka.reading.registry import MAGIC, SchemaRegistry

WRONG_KEY = "wrong_key"
_MOST_REMEMBERED = 100_000


class SegmentKeyCheck:
    """Finds the baskets whose key is not their segment, or whose segment is in another partition."""

    def __init__(self, registry: SchemaRegistry) -> None:
        self.partitions: dict[str | None, int] = {}
        """The partition of each segment, as far as this instance knows."""
        self.names = lru_cache(_MOST_REMEMBERED)(self._names)
        self._seen: set[tuple[str | None, int]] = set()
        self._registry = registry

    def reject_misplaced(self, partition: int, batch: Batch, keys: Mapping[int, tuple[str, ...]]) -> None:
        """Move such baskets to the batch's rejects. `keys` has the `names` of recent records' keys, by offset."""
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
            self.partitions.clear()
        is_kept = np.ones(len(batch.baskets), bool)
        for at, basket in enumerate(batch.baskets):
            only_deletes_line = basket.line_key and not basket.id
            if not only_deletes_line and (fault := self._fault(partition, basket.segment, keys.get(basket.number))):
                batch.rejected.append(Rejected(WRONG_KEY, fault, basket.source, basket.number, basket.raw))
                is_kept[at] = False
        batch.baskets = batch.baskets[is_kept]

    def _fault(self, partition: int, segment: str | None, names: tuple[str, ...] | None) -> str | None:
        if names is not None and segment not in names:
            key = f"the key {names[0][:100]!r}" if names else "no key"
            return f"it has {key} but the segment {segment!r}; mend its producer, or drop --keyed-by-segment"
        if (home := self.partitions.get(segment, partition)) != partition:
            return (
                f"the segment {segment!r} is in partitions {min(home, partition)} and {max(home, partition)}: "
                "producers disagree on the partitioner (librdkafka needs partitioner=murmur2_random to match Java), "
                "or the partition count has changed"
            )
        # It takes two baskets to place a segment, so that one stray cannot shut out all the rest.
        if (segment, partition) in self._seen:
            self.partitions[segment] = partition
        self._seen.add((segment, partition))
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
