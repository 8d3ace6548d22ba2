"""How far each file has been read.

A file is known by its bytes, not by its name: an export that is overwritten each day is new, and one that has been
renamed, gzipped or appended to is not. Baskets do not always come in the order of their lines, since line items are
sorted by time, so a file is resumed by reading it again and passing over what was counted.
"""

import gzip
import hashlib
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import BinaryIO

from msgspec import Struct, msgpack

from streammine.errors import StateError
from streammine.model import Batch, Item
from streammine.output.text import counted
from streammine.transport.files.appended import changes_between, with_amendable_tail

log = logging.getLogger(__name__)

VERSION = 2
_PREFIX = "file/"
_HEAD_BYTES = 4096
_BLOCK_BYTES = 1 << 20
_BASKETS_PER_COMMIT = 500

Read = Callable[[BinaryIO, str], Iterator[Batch]]
"""Given a file and its name, its baskets."""


class Bookmark(Struct):
    """One reading of the first `size` bytes of a file."""

    name: str
    size: int
    head: str
    digest: str
    finished: bool = False
    version: int = 1
    counted_size: int = 0
    """So many of the bytes had been counted before, and this reading is of what the rest adds."""
    baskets_read: int = 0
    rejects_read: int = 0
    lineage: str = ""
    """Stays the same as the file grows."""
    series: str | None = None
    """That of its line items, once the first has come."""


class _MarksOfVersion1(Struct):
    """Each mark is a line and a count of records."""

    baskets: list[tuple[int, int]]
    rejected: list[tuple[int, int]]


class Bookmarks:
    def __init__(self, positions: Mapping[str, bytes], on_move: Callable[[str, bytes], None]) -> None:
        self._marks = {mark.digest: mark for key, value in positions.items() if (mark := _decode(key, value))}
        self._on_move = on_move

    def unread(self, file: BinaryIO, name: str, read: Read) -> Iterator[tuple[Bookmark, Batch]]:
        """What earlier runs have not counted, in small batches. Call `save` with the bookmark of each."""
        whole = _bookmark_of(file, name)
        if whole.digest in self._marks and self._marks[whole.digest].finished:
            log.info("The state already holds all of %s.", name)
            return
        with ExitStack() as copies:
            # A copy, so that a file that grows meanwhile is read just as far as its bookmark says.
            text, mark = copies.enter_context(_copy(file, whole.size)), whole
            if not (earlier := self._recognise(text, mark)) and (plain := _gunzipped(text, copies)):
                text, name = plain, name.removesuffix(".gz")
                earlier = self._recognise(text, mark := _bookmark_of(text, name))
            if earlier and not earlier.finished and (earlier.baskets_read or earlier.rejects_read):
                log.info("Resuming %s after %s.", whole.name, counted(earlier.baskets_read, "basket"))
                yield from self._read(text, earlier, partial(_read_as, read, name))
            if earlier:
                mark.lineage, mark.series = earlier.lineage, earlier.series
                mark.counted_size = earlier.size if earlier.finished else earlier.counted_size
            if mark.counted_size < mark.size:
                yield from self._read(text, mark, partial(_read_as, read, name))
        whole.finished, whole.lineage, whole.series = True, mark.lineage, mark.series
        yield whole, Batch()

    def save(self, mark: Bookmark) -> None:
        self._marks[mark.digest] = mark
        self._on_move(_PREFIX + mark.digest, msgpack.encode(mark))

    def _recognise(self, file: BinaryIO, this: Bookmark) -> Bookmark | None:
        """The bookmark of the longest file that this one begins with."""
        if this.digest in self._marks:
            return self._marks[this.digest]
        # Unrelated files may open with the same few lines, so a short one counts as grown only under its own name,
        # or with the ending that rotation adds.
        shorter = [
            old
            for old in self._marks.values()
            if old.size < this.size
            and (this.name.startswith(old.name) if old.size < _HEAD_BYTES else old.head == this.head)
        ]
        shorter.sort(key=lambda old: old.size, reverse=True)
        return next((old for old in shorter if _digest(file, old.size) == old.digest), None)

    def _read(
        self, file: BinaryIO, mark: Bookmark, read: Callable[[BinaryIO], Iterator[Batch]]
    ) -> Iterator[tuple[Bookmark, Batch]]:
        sizes = [size for size in (mark.counted_size, mark.size) if size]
        tails = {line for size in sizes if (line := _unended_line(file, size))}

        def read_first(size: int) -> Iterator[Batch]:
            with _copy(file, size) as part:
                yield from with_amendable_tail(read(part), tails, mark.lineage)

        batches = read_first(mark.size)
        if mark.counted_size:
            batches = changes_between(read_first(mark.counted_size), batches)
        baskets_to_skip, rejects_to_skip = mark.baskets_read, mark.rejects_read
        for batch in batches:
            batch.empty *= not baskets_to_skip
            batch.baskets, baskets_to_skip = _skip(batch.baskets, baskets_to_skip)
            batch.rejected, rejects_to_skip = _skip(batch.rejected, rejects_to_skip)
            for piece in _pieces(batch):
                mark.baskets_read += len(piece.baskets)
                mark.rejects_read += len(piece.rejected)
                yield mark, piece
        mark.finished = True
        yield mark, Batch()


def _read_as(read: Read, name: str, file: BinaryIO) -> Iterator[Batch]:
    return read(file, name)


def _skip(records: list[Item], count: int) -> tuple[list[Item], int]:
    """The records after the first `count`, and how many are still to be skipped."""
    return records[count:], max(0, count - len(records))


def _pieces(batch: Batch) -> Iterator[Batch]:
    """A commit covers whole batches, and ticks wait for their commit. Small batches keep both prompt."""
    baskets, batch.baskets = batch.baskets, batch.baskets[:_BASKETS_PER_COMMIT]
    yield batch
    for start in range(_BASKETS_PER_COMMIT, len(baskets), _BASKETS_PER_COMMIT):
        yield Batch(baskets[start : start + _BASKETS_PER_COMMIT])


def _decode(key: str, value: bytes) -> Bookmark | None:
    if not key.startswith(_PREFIX):
        return None
    mark = msgpack.decode(value, type=Bookmark)
    if mark.version > VERSION:
        raise StateError("the stored file positions come from a newer release of streammine")
    if mark.version == 1:
        marks = msgpack.decode(value, type=_MarksOfVersion1)
        mark.baskets_read = max((count for _, count in marks.baskets), default=0)
        mark.rejects_read = max((count for _, count in marks.rejected), default=0)
        mark.version, mark.lineage, mark.series = VERSION, mark.digest[:12], mark.digest[:12]
    return mark


def _bookmark_of(file: BinaryIO, name: str) -> Bookmark:
    size = os.fstat(file.fileno()).st_size
    digest = _digest(file, size)
    return Bookmark(name, size, _digest(file, min(size, _HEAD_BYTES)), digest, version=VERSION, lineage=digest[:12])


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The first `size` bytes. Leaves the file's position alone."""
    for start in range(0, size, _BLOCK_BYTES):
        yield os.pread(file.fileno(), min(_BLOCK_BYTES, size - start), start)


def _digest(file: BinaryIO, size: int) -> str:
    digest = hashlib.sha256()
    for block in _blocks(file, size):
        digest.update(block)
    return digest.hexdigest()


def _unended_line(file: BinaryIO, size: int) -> int | None:
    """The number of the last line in the first `size` bytes, if it has no line end."""
    if os.pread(file.fileno(), 1, size - 1) in b"\r\n":
        return None
    return 1 + sum(block.count(b"\n") for block in _blocks(file, size))


@contextmanager
def _copy(file: BinaryIO, size: int) -> Iterator[BinaryIO]:
    """A temporary file with the first `size` bytes."""
    with tempfile.TemporaryFile() as copy:
        copy.writelines(_blocks(file, size))
        copy.seek(0)
        yield copy


def _gunzipped(file: BinaryIO, copies: ExitStack) -> BinaryIO | None:
    """A temporary file with what it unpacks to. None unless it is sound gzip; the reader names the damage."""
    with suppress(gzip.BadGzipFile, EOFError, zlib.error):
        plain = copies.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(gzip.GzipFile(fileobj=file, mode="rb"), plain)
        plain.seek(0)
        return plain
    return None
