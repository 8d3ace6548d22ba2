"""Keeps a key-value store in step with a miner, writing each record about twice. See `stored` for the format."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Generic

import msgspec

from streammine.errors import StateError
from streammine.stream.state import stored
from streammine.stream.state.stored import Chunk, Stored, StoredBasket, Visit

_ENTRY_BYTES = 480_000
_CHUNK_RECORDS = 1_000
_LOOSE_CHUNKS, _LOOSE_BYTES = 32, 16_000
_CONTINUATION = re.compile(r"(.*)\+(\d+)", re.DOTALL)


class Journal:
    """The entries that have changed since they were last taken, and the two logs that write to them."""

    def __init__(self) -> None:
        self.baskets = ChunkLog(self, "baskets", StoredBasket, attrgetter("stamp"))
        self.visits = ChunkLog(self, "visits", Visit, attrgetter("serial"))
        self._changes: dict[str, bytes | None] = {}
        self._parts: dict[str, int] = {}

    def put(self, key: str, value: object) -> None:
        """Store the value under the key. None deletes the entry."""
        data = b"" if value is None else stored.pack(value)
        parts = -(-len(data) // _ENTRY_BYTES)
        for part in range(max(parts, self._parts.pop(key, 1))):
            piece = data[part * _ENTRY_BYTES : (part + 1) * _ENTRY_BYTES]
            self._changes[f"{key}+{part}" if part else key] = piece or None
        if parts > 1:
            self._parts[key] = parts

    def take_changes(self) -> dict[str, bytes | None]:
        changes, self._changes = self._changes, {}
        return changes

    def open(self, entries: Mapping[str, bytes]) -> dict[str, bytes]:
        """The stored values by key, each joined from its parts. Raises `StateError` for a format that is too new."""
        if not entries:
            return {}
        values = {key: data for key, data in entries.items() if not _CONTINUATION.fullmatch(key)}
        for key in values:
            part = 1
            while f"{key}+{part}" in entries:
                values[key] += entries[f"{key}+{part}"]
                part = self._parts[key] = part + 1
        if stored.FEED_KEY not in values:
            raise StateError(f"the stored state is damaged: its entry {stored.FEED_KEY!r} is missing")
        version = stored.unpack(stored.FEED_KEY, values[stored.FEED_KEY], stored.Versioned).version
        if version > stored.FORMAT_VERSION:
            raise StateError(
                f"the state is in format {version}, from a newer release; this one reads up to {stored.FORMAT_VERSION}"
            )
        return values


@dataclass
class _Chunks:
    """One segment's part of a log."""

    unwritten: list[Any] = field(default_factory=list)
    last_positions: dict[str, float] = field(default_factory=dict)
    loose: dict[str, list[msgspec.Raw]] = field(default_factory=dict)
    """The newest chunks while they are small. They are merged, or a trickle would leave an entry for every record."""


class ChunkLog(Generic[Stored]):
    """Each segment's records in order, in chunks. A chunk is deleted once all its records are too old."""

    def __init__(self, journal: Journal, kind: str, record: type[Stored], position: Callable[[Stored], float]) -> None:
        self._journal, self._prefix, self._position = journal, f"{kind}/", position
        self._chunk_type = Chunk[record]  # type: ignore[valid-type]
        self._segments: defaultdict[str | None, _Chunks] = defaultdict(_Chunks)
        self._chunks_made = 0

    def append(self, segment: str | None, records: Iterable[Stored]) -> None:
        self._segments[segment].unwritten += records

    def write(self, segment: str | None, kept_from: float) -> None:
        """Store what was appended, and delete the chunks whose records all stand before `kept_from`."""
        chunks = self._segments[segment]
        records, chunks.unwritten = [each for each in chunks.unwritten if self._position(each) >= kept_from], []
        for begin in range(0, len(records), _CHUNK_RECORDS):
            self._write_chunk(segment, chunks, records[begin : begin + _CHUNK_RECORDS])
        for key in [key for key, position in chunks.last_positions.items() if position < kept_from]:
            self._delete_chunk(chunks, key)

    def delete(self, segment: str | None) -> None:
        for key in self._segments.pop(segment, _Chunks()).last_positions:
            self._journal.put(key, None)

    def read(self, values: Mapping[str, bytes]) -> Iterator[Chunk[Stored]]:
        """The stored chunks in the order they were written. All must be read before anything is written."""
        for number in sorted(int(key.removeprefix(self._prefix)) for key in values if key.startswith(self._prefix)):
            key, self._chunks_made = f"{self._prefix}{number}", number + 1
            chunk = stored.unpack(key, values[key], self._chunk_type)
            self._segments[chunk.segment].last_positions[key] = max(map(self._position, chunk.records))
            yield chunk

    def _write_chunk(self, segment: str | None, chunks: _Chunks, records: list[Stored]) -> None:
        key, self._chunks_made = f"{self._prefix}{self._chunks_made}", self._chunks_made + 1
        chunks.last_positions[key] = max(map(self._position, records))
        encoded = chunks.loose[key] = [msgspec.Raw(msgspec.msgpack.encode(record)) for record in records]
        pending = [record for chunk in chunks.loose.values() for record in chunk]
        if len(chunks.loose) >= _LOOSE_CHUNKS or sum(map(len, pending)) >= _LOOSE_BYTES:
            encoded, chunks.last_positions[key] = pending, max(chunks.last_positions[loose] for loose in chunks.loose)
            del chunks.loose[key]
            for loose in list(chunks.loose):
                self._delete_chunk(chunks, loose)
        self._journal.put(key, Chunk(segment, encoded))

    def _delete_chunk(self, chunks: _Chunks, key: str) -> None:
        del chunks.last_positions[key]
        chunks.loose.pop(key, None)
        self._journal.put(key, None)
