"""Stores each basket log as chunks of its rows. A chunk is deleted once all that it holds or replaces has expired.

Of the versions of an order, the one in the latest chunk holds. A trickle would leave an entry for every basket, so the
newest chunks are *loose*: when they have grown many or large, their rows are written again as one, and are *sealed*.

    commit   new rows   entries after it
    1        3          log/0 (3 rows, loose)
    2        2          log/0, log/1 (2 rows, loose)
    3        400        log/2 (405 rows, sealed)
    4        1          log/2, log/3 (1 row, loose)
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from streammine.baskets.columns import in_use, spans
from streammine.baskets.packing import Columns, column_of
from streammine.mining.arrays import Rows
from streammine.stream.log import BasketLog
from streammine.stream.log.layout import NO_ROW, QUANTITY, ROW, LogArrays
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal

_KIND = "log"
_STORED_FIELDS = ("stamp", "time", "key", "serial", "duration", "till", "passed", "barred", "flags")
_CHUNK_ROWS = 5_000
_LOOSE_CHUNKS = 32
_LOOSE_ROWS = 200


class LogChunk(Struct):
    """Some rows of one segment's log. Ids are reused, so it has the names of its own codes."""

    segment: str | None
    expires: float
    """The latest stamp that it holds or replaces."""
    rows: Columns
    lines: Columns
    names: list[str]


@dataclass
class _SegmentChunks:
    """The keys of one segment's chunks."""

    sealed: dict[str, float] = field(default_factory=dict)
    """Each with the stamp after which it can go."""
    loose: list[str] = field(default_factory=list)


class StoredLogs:
    """Keeps the journal in step with the logs."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._segments: defaultdict[str | None, _SegmentChunks] = defaultdict(_SegmentChunks)
        self._chunks_made = 0

    def write(self, segment: str | None, log: BasketLog) -> None:
        """Store the log's new rows, and delete the chunks that have expired."""
        assert log.sealed is not None
        if log.is_rewritten:
            self.delete(segment)
            log.sealed = 0
            log.saved = 0
            log.is_rewritten = False
        chunks = self._segments[segment]
        if log.size > log.saved:
            if len(chunks.loose) < _LOOSE_CHUNKS and log.size - log.sealed < _LOOSE_ROWS:
                chunks.loose += self._put(segment, log, log.saved)
            else:
                self._seal(segment, log, chunks)
            log.saved = log.size
        expired = [key for key, expires in chunks.sealed.items() if expires < log.kept_from]
        for key in expired:
            del chunks.sealed[key]
            self._journal.put(key, None)

    def delete(self, segment: str | None) -> None:
        chunks = self._segments.pop(segment, _SegmentChunks())
        for key in (*chunks.sealed, *chunks.loose):
            self._journal.put(key, None)

    def read(self, values: dict[str, bytes]) -> dict[str | None, list[LogChunk]]:
        """Each segment's chunks, in the order they were written."""
        chunks = defaultdict(list)
        for key in stored.numbered_keys(_KIND, values):
            chunk = stored.unpack(key, values[key], LogChunk)
            chunks[chunk.segment].append(chunk)
            self._segments[chunk.segment].sealed[key] = chunk.expires
            self._chunks_made = int(key.removeprefix(f"{_KIND}/")) + 1
        return chunks

    def _seal(self, segment: str | None, log: BasketLog, chunks: _SegmentChunks) -> None:
        for key in chunks.loose:
            self._journal.put(key, None)
        chunks.loose = []
        chunks.sealed |= self._put(segment, log, log.sealed or 0)
        log.sealed = log.size
        log.arrays.usage["latest_replaced"] = -math.inf

    def _put(self, segment: str | None, log: BasketLog, first: int) -> dict[str, float]:
        """Store the rows from this one on that have not been replaced, and return when each chunk expires."""
        rows = first + np.flatnonzero(log.snapshot().rows["replaced_by"][first:] == NO_ROW)
        latest_replaced = float(log.arrays.usage["latest_replaced"][0])
        written = {}
        for start in range(0, len(rows), _CHUNK_ROWS):
            chunk = _chunk_of(segment, log, rows[start : start + _CHUNK_ROWS])
            chunk.expires = max(chunk.expires, latest_replaced)
            if chunk.expires >= log.kept_from:
                key = f"{_KIND}/{self._chunks_made}"
                self._chunks_made += 1
                self._journal.put(key, chunk)
                written[key] = chunk.expires
        return written


def _chunk_of(segment: str | None, log: BasketLog, numbers: Rows) -> LogChunk:
    arrays = log.arrays
    chosen = arrays.rows.take(numbers)
    lengths = arrays.rows["start"][numbers + 1].astype(np.int64) - chosen["start"]
    line_numbers = spans(chosen["start"], lengths)
    names, codes = in_use(log.codes.vocabulary.names, arrays.codes.take(line_numbers))
    rows = {name: chosen[name].tobytes() for name in _STORED_FIELDS}
    rows["lengths"] = lengths.astype(np.uint32).tobytes()
    lines = {"codes": codes.tobytes()}
    if len(arrays.customers):
        rows["customers"] = arrays.customers.take(numbers).tobytes()
    if len(arrays.quantities):
        rows["coverages"] = arrays.coverages.take(numbers).tobytes()
        lines["quantities"] = arrays.quantities.take(line_numbers).tobytes()
    if len(arrays.amounts):
        lines["amounts"] = arrays.amounts.take(line_numbers).tobytes()
    return LogChunk(segment, float(chosen["stamp"].max()), rows, lines, names)


def load_log(log: BasketLog, chunks: Sequence[LogChunk], seen: int) -> None:
    """Fill an empty log from its chunks."""
    lengths = [np.frombuffer(chunk.rows["lengths"], np.uint32) for chunk in chunks]
    row_counts = list(map(len, lengths))
    line_counts = [int(each.sum()) for each in lengths]
    rows = np.zeros(sum(row_counts) + 1, ROW)
    if chunks:
        for name in _STORED_FIELDS:
            rows[name][:-1] = np.frombuffer(b"".join(chunk.rows[name] for chunk in chunks), ROW[name])
        rows["start"][1:] = np.cumsum(np.concatenate(lengths))
    codes = [log.codes.ids_of(chunk.names).take(np.frombuffer(chunk.lines["codes"], np.uint32)) for chunk in chunks]
    of_rows = [chunk.rows for chunk in chunks]
    of_lines = [chunk.lines for chunk in chunks]
    quantities = _joined(of_lines, line_counts, "quantities", np.array([(1, 0)], QUANTITY))
    coverages = _joined(of_rows, row_counts, "coverages", np.zeros(1, np.int32))
    if len(quantities) and not len(coverages):  # A migrated chunk has none.
        coverages = np.zeros(len(rows), np.int32)
    arrays = LogArrays(
        rows=rows,
        codes=np.concatenate([*codes, np.zeros(1, np.uint32)]),
        quantities=quantities,
        amounts=_joined(of_lines, line_counts, "amounts", np.zeros(1, np.int64)),
        customers=_joined(of_rows, row_counts, "customers", np.zeros(1, np.int64)),
        coverages=coverages,
        slots=log.arrays.slots,
        usage=log.arrays.usage,
    )
    log.adopt(arrays, seen)


def _joined(chunks: list[Columns], sizes: list[int], name: str, default: np.ndarray) -> np.ndarray:
    """An optional column of all the chunks, with the default where one lacks it. It is empty if all do."""
    if not any(name in chunk for chunk in chunks):
        return default[:0]
    parts = [column_of(chunk, name, default.dtype) for chunk in chunks]
    filled = [np.repeat(default, size) if part is None else part for part, size in zip(parts, sizes, strict=True)]
    return np.concatenate([*filled, default])
