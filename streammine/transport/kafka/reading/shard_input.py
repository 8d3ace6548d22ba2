"""One shard's input: the baskets that have been read ahead, and the first offsets that the miner has not had.

Only those offsets are stored. What was read beyond them, bad records too, is read again after a restore.
"""

from collections.abc import Collection, Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streammine.baskets import Baskets, Batch
from streammine.baskets.migration import BasketOfVersion2, migrate_baskets
from streammine.model import Rejected
from streammine.settings.commands import RunSettings
from streammine.transport.kafka.client import Fetched
from streammine.transport.kafka.reading.decoding import RecordDecoder
from streammine.transport.kafka.reading.keys import SegmentKeyCheck
from streammine.transport.kafka.reading.ordering import take_in_order
from streammine.transport.kafka.reading.registry import SchemaRegistry


class InputPosition(Struct):
    """Where the next owner of a shard carries on."""

    offsets: dict[int, int]
    feed: bytes
    """What has been learned of the input, such as the order of its dates."""
    pending_left: dict[int, int] | None
    """By partition, how many of the `PendingBaskets` still wait. None for all."""


class PendingBaskets(Struct):
    """Baskets that a checkpoint of version 1 stored, since its offsets were past them."""

    half_built: bytes
    held: dict[int, list[BasketOfVersion2]]


class ShardInput:
    """Records go in by `add`, and baskets come out by `take_ready` once their turn has come."""

    def __init__(self, settings: RunSettings, registry: SchemaRegistry, key_check: SegmentKeyCheck | None) -> None:
        self.decoder = RecordDecoder(settings, registry, key_check)
        self.unread: dict[int, int] = {}
        """By partition, the next offset to read."""
        self._held: dict[int, Baskets] = {}
        """By partition, the baskets that wait for their turn."""
        self._held_rejects: dict[int, list[Rejected]] = {}
        self._pending_left: dict[int, int] = {}
        """By partition, how many of the first held baskets are `PendingBaskets`."""
        self._learned = Batch()
        """What need not wait for its turn: names and counts."""
        self._unused: dict[int, int] = {}
        """By partition, the first offset that has not been taken. It is replaced, never changed."""
        self.delivered = self.position()
        """The position after the last batch that reached the miner, which is the one to commit."""

    def lag(self, ends: Mapping[int, int]) -> int:
        """Return how many records the miner has not had, given where each partition ends. Any thread may ask."""
        position = self.delivered
        unused = sum(max(0, ends.get(partition, 0) - offset) for partition, offset in position.offsets.items())
        return unused + sum((position.pending_left or {}).values())

    def own(self, partitions: set[int]) -> set[int]:
        """Return those of the partitions that this shard reads."""
        return partitions & self._held.keys()

    def position(self) -> InputPosition:
        left = {partition: count for partition, count in self._pending_left.items() if count}
        return InputPosition(self._unused, self.decoder.feed.dump(), left)

    def resume(self, position: InputPosition, pending: PendingBaskets | None) -> None:
        self._unused = position.offsets
        self.unread = position.offsets.copy()
        if position.feed:
            self.decoder.feed.load(position.feed)
        for partition, baskets in self._by_partition(pending).items() if pending else ():
            left = len(baskets) if position.pending_left is None else position.pending_left.get(partition, 0)
            self._held[partition] = baskets[len(baskets) - left :]
            self._pending_left[partition] = left
        self.delivered = self.position()

    def _by_partition(self, pending: PendingBaskets) -> dict[int, Baskets]:
        found = {partition: migrate_baskets(old) for partition, old in pending.held.items()}
        lines = self.decoder.feed.load(pending.half_built).baskets
        for number, origin in enumerate(lines.origins if lines else ()):
            partition = int(origin.name.rpartition("[")[2].removesuffix("]"))
            its_lines = lines[lines.rows["origin"] == number]
            found[partition] = Baskets.concatenate([found.get(partition, Baskets.none()), its_lines])
        return found

    def start(self, partition: int, offset: int) -> int:
        """Return where to read the partition from: `offset`, unless it has been read before."""
        self._held.setdefault(partition, Baskets.none())
        self._unused = {partition: offset} | self._unused
        self.delivered = replace(self.delivered, offsets={partition: offset} | self.delivered.offsets)
        return self.unread.setdefault(partition, offset)

    def add(self, records: Fetched) -> None:
        """Read records into held baskets. If the schema registry is down, raises with nothing changed."""
        partition = records.partition
        batch = self.decoder.decode(records)
        self.unread[partition] = int(records.rows["offset"][-1]) + 1
        self._held[partition] = Baskets.concatenate([self._held[partition], batch.baskets])
        self._held_rejects.setdefault(partition, []).extend(batch.rejected)
        batch.baskets = Baskets.none()
        batch.rejected = []
        self._learned = Batch.total([self._learned, batch])

    def skip_expired(self, partition: int, start: int) -> Rejected:
        """Go on from `start`, the oldest record left, and leave a report of the gap among the rejects."""
        offset = self.unread[partition]
        detail = f"offsets {offset} to {start - 1} were deleted before they were read; raise the topic's retention"
        report = Rejected("input_expired", detail, self.decoder.source(partition), offset, b"")
        self._held_rejects.setdefault(partition, []).append(report)
        self.unread[partition] = start
        return report

    def take_ready(self, lagging: Collection[int]) -> Batch | None:
        """Return what is ready for the miner, or None if there is nothing new to commit."""
        batch = self._learned
        self._learned = Batch()
        before = {partition: len(baskets) for partition, baskets in self._held.items()}
        batch.baskets = take_in_order(self._held, lagging)
        for partition, left in self._pending_left.items():
            self._pending_left[partition] = max(0, left - (before[partition] - len(self._held[partition])))
        unused = {partition: self._first_unused(partition) for partition in self.unread}
        for partition, rejects in self._held_rejects.items():
            batch.rejected += [each for each in rejects if each.number < unused[partition]]
            rejects[:] = [each for each in rejects if each.number >= unused[partition]]
        has_moved = unused != self._unused
        self._unused = unused
        return batch if has_moved or not batch.is_blank else None

    def partitions_holding(self, baskets: int) -> set[int]:
        """Return the partitions that hold at least so many baskets."""
        return {partition for partition, held in self._held.items() if len(held) >= baskets}

    def _first_unused(self, partition: int) -> int:
        offsets: np.ndarray = self._held.get(partition, Baskets.none()).rows["number"]
        pending = self._pending_left.get(partition, 0)
        return int(offsets[pending]) if len(offsets) > pending else self.unread[partition]
