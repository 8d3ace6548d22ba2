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
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import BinaryIO

from msgspec import Struct, msgpack, structs

from streammine.baskets import Batch
from streammine.errors import StateError
from streammine.formats.text.unpacking import GZIP_ERRORS
from streammine.output.text import counted
from streammine.transport.files.appended import changes_between, with_amendable_tail

log = logging.getLogger(__name__)

VERSION = 2
_PREFIX = "file/"
_HEAD_BYTES = 4096
_LINEAGE_DIGITS = 12
_BLOCK_BYTES = 1 << 20
_BASKETS_PER_COMMIT = 2_000


class FilePosition(Struct):
    """How far one reading of the first `size` bytes of a file has got."""

    name: str
    size: int
    head: str
    """The digest of the first few of those bytes."""
    digest: str
    finished: bool = False
    version: int = 1
    counted_size: int = 0
    """So many of the bytes had been counted before, and this reading is of what the rest adds."""
    baskets_read: int = 0
    rejects_read: int = 0
    lineage: str = ""
    """A name for the file that stays the same as it grows."""


class _PositionOfVersion1(Struct):
    """The fields that version 1 had in place of the two counts: pairs of a line and the records read up to it."""

    baskets: list[tuple[int, int]]
    rejected: list[tuple[int, int]]


class Progress:
    """The positions in one file that reading has reached, which hold once their baskets have been passed on."""

    def __init__(self) -> None:
        self._ahead: deque[tuple[FilePosition, int]] = deque()
        """Each position, with how many baskets lie between it and the one before."""

    def note(self, position: FilePosition, baskets: int) -> None:
        self._ahead.append((structs.replace(position), baskets))

    def advance(self, baskets: int) -> dict[str, bytes]:
        """Take so many more baskets as passed on, and return the state file's entries for the positions that hold."""
        reached = {}
        while self._ahead and (baskets or not self._ahead[0][1]):
            position, between = self._ahead.popleft()
            left = max(0, between - baskets)
            if left:
                self._ahead.appendleft((position, left))
            baskets -= between - left
            reached[position.digest] = structs.replace(position, baskets_read=position.baskets_read - left)
        return {_PREFIX + digest: msgpack.encode(position) for digest, position in reached.items()}


DigestOf = Callable[[int], str]
"""Gives the digest of a file's first so many bytes."""


class _KnownFiles:
    """The positions in files that have been met, by what a later version of each would share with it."""

    def __init__(self) -> None:
        self.by_digest: dict[str, FilePosition] = {}
        self._by_head: defaultdict[str, set[str]] = defaultdict(set)
        self._short_by_name: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, position: FilePosition) -> None:
        self.by_digest[position.digest] = position
        if position.size < _HEAD_BYTES:
            self._short_by_name[position.name].add(position.digest)
        else:
            self._by_head[position.head].add(position.digest)

    def earlier_reading(self, this: FilePosition, digest_of: DigestOf) -> FilePosition | None:
        """Return the position in the longest file that this one begins with."""
        if this.digest in self.by_digest:
            return self.by_digest[this.digest]
        # Unrelated files may open with the same few lines, so a short one counts as grown only under its own name,
        # or with the ending that rotation adds.
        digests = set(self._by_head.get(this.head, ()))
        for length in range(1, len(this.name) + 1):
            digests.update(self._short_by_name.get(this.name[:length], ()))
        shorter = [old for old in map(self.by_digest.__getitem__, digests) if old.size < this.size]
        shorter.sort(key=lambda old: old.size, reverse=True)
        return next((old for old in shorter if digest_of(old.size) == old.digest), None)


class FilePositions:
    """The position in every file that has been read. `read_file` makes batches of a file, given it and its name."""

    def __init__(self, stored: Mapping[str, bytes], read_file: Callable[[BinaryIO, str], Iterator[Batch]]) -> None:
        self._known = _KnownFiles()
        for key, value in stored.items():
            if key.startswith(_PREFIX):
                self._known.add(_decode(value))
        self._read_file = read_file

    def unread(self, file: BinaryIO, name: str) -> Iterator[tuple[FilePosition, Batch]]:
        """Yield what earlier runs have not counted, in small batches, each with the position after it."""
        whole = _start_of(file, name)
        same = self._known.by_digest.get(whole.digest)
        if same and same.finished:
            log.info("The state already holds all of %s.", name)
            return
        with ExitStack() as copies:
            # 1. Take a copy, so that a file that grows meanwhile is read just as far as its position says.
            text = copies.enter_context(_copy(file, whole.size))
            position = whole

            # 2. Find an earlier reading of its first bytes, as they are or else unpacked.
            earlier = self._known.earlier_reading(position, partial(_digest, text))
            if not earlier and (unpacked := _gunzipped(text, copies)):
                text = unpacked
                name = name.removesuffix(".gz")
                position = _start_of(text, name)
                earlier = self._known.earlier_reading(position, partial(_digest, text))

            # 3. Finish that reading, if it was cut short.
            if earlier:
                if not earlier.finished and (earlier.baskets_read or earlier.rejects_read):
                    log.info("Resuming %s after %s.", whole.name, counted(earlier.baskets_read, "basket"))
                    yield from self._read_from(earlier, text, name)
                position.lineage = earlier.lineage
                position.counted_size = earlier.size if earlier.finished else earlier.counted_size

            # 4. Read what the file has beyond it.
            if position.counted_size < position.size:
                yield from self._read_from(position, text, name)
        whole.finished = True
        whole.lineage = position.lineage
        self._known.add(whole)
        yield whole, Batch()

    def starts_of_new(self, files: Mapping[str, bytes]) -> list[FilePosition]:
        """Return the start of each file, or nothing if any has been met before, even in part, or ends in mid-line."""
        among_them = _KnownFiles()
        for name, data in files.items():
            digest_of = partial(_digest_of_bytes, data)
            start = _start(name, len(data), digest_of)
            has_been_met = any(known.earlier_reading(start, digest_of) for known in (self._known, among_them))
            if has_been_met or not data.endswith(b"\n"):
                return []
            among_them.add(start)
        return list(among_them.by_digest.values())

    def note_read(self, position: FilePosition, baskets: int, progress: Progress) -> None:
        """Note that one of those has been read from its start to its end, and had so many baskets."""
        position.baskets_read = baskets
        progress.note(position, baskets)
        position.finished = True
        progress.note(position, 0)
        self._known.add(position)

    def _read_from(self, position: FilePosition, file: BinaryIO, name: str) -> Iterator[tuple[FilePosition, Batch]]:
        """Yield the batches that follow the position, and move it past each."""
        sizes = [size for size in (position.counted_size, position.size) if size]
        unended_lines = {line for size in sizes if (line := _unended_line(file, size))}

        def read_first(size: int) -> Iterator[Batch]:
            with _copy(file, size) as part:
                yield from with_amendable_tail(self._read_file(part, name), unended_lines, position.lineage)

        batches = read_first(position.size)
        if position.counted_size:
            batches = changes_between(read_first(position.counted_size), batches)
        baskets_to_skip = position.baskets_read
        rejects_to_skip = position.rejects_read
        for batch in batches:
            if baskets_to_skip:
                batch.empty = 0
            skipped = len(batch.baskets), len(batch.rejected)
            batch.baskets = batch.baskets[baskets_to_skip:]
            batch.rejected = batch.rejected[rejects_to_skip:]
            baskets_to_skip = max(0, baskets_to_skip - skipped[0])
            rejects_to_skip = max(0, rejects_to_skip - skipped[1])
            for piece in _pieces(batch):
                position.baskets_read += len(piece.baskets)
                position.rejects_read += len(piece.rejected)
                yield position, piece
        position.finished = True
        yield position, Batch()


def _pieces(batch: Batch) -> Iterator[Batch]:
    """Cut a batch into small ones, since a commit covers whole batches and ticks wait for their commit."""
    baskets = batch.baskets
    batch.baskets = batch.baskets[:_BASKETS_PER_COMMIT]
    yield batch
    for start in range(_BASKETS_PER_COMMIT, len(baskets), _BASKETS_PER_COMMIT):
        yield Batch(baskets[start : start + _BASKETS_PER_COMMIT])


def _decode(value: bytes) -> FilePosition:
    position = msgpack.decode(value, type=FilePosition)
    if position.version > VERSION:
        raise StateError("the stored file positions come from a newer release of streammine")
    if position.version == 1:
        old = msgpack.decode(value, type=_PositionOfVersion1)
        position.baskets_read = max((count for _, count in old.baskets), default=0)
        position.rejects_read = max((count for _, count in old.rejected), default=0)
        position.lineage = position.digest[:_LINEAGE_DIGITS]
        position.version = VERSION
    return position


def _start_of(file: BinaryIO, name: str) -> FilePosition:
    """Return the position before the first basket of the file as it is now."""
    return _start(name, os.fstat(file.fileno()).st_size, partial(_digest, file))


def _start(name: str, size: int, digest_of: DigestOf) -> FilePosition:
    head = digest_of(min(size, _HEAD_BYTES))
    digest = digest_of(size)
    return FilePosition(name, size, head, digest, version=VERSION, lineage=digest[:_LINEAGE_DIGITS])


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Yield the first `size` bytes, with no seek in the file."""
    for start in range(0, size, _BLOCK_BYTES):
        yield os.pread(file.fileno(), min(_BLOCK_BYTES, size - start), start)


def _digest(file: BinaryIO, size: int) -> str:
    digest = hashlib.sha256()
    for block in _blocks(file, size):
        digest.update(block)
    return digest.hexdigest()


def _digest_of_bytes(data: bytes, size: int) -> str:
    return hashlib.sha256(data[:size]).hexdigest()


def _unended_line(file: BinaryIO, size: int) -> int | None:
    """Return the number of the last line in the first `size` bytes, if it has no line end."""
    if os.pread(file.fileno(), 1, size - 1) in b"\r\n":
        return None
    return 1 + sum(block.count(b"\n") for block in _blocks(file, size))


@contextmanager
def _copy(file: BinaryIO, size: int) -> Iterator[BinaryIO]:
    """Give a temporary file with the first `size` bytes."""
    with tempfile.TemporaryFile() as copy:
        copy.writelines(_blocks(file, size))
        copy.seek(0)
        yield copy


def _gunzipped(file: BinaryIO, copies: ExitStack) -> BinaryIO | None:
    """Return a temporary file with what it unpacks to, or None unless it is sound gzip. The reader names any damage."""
    with suppress(*GZIP_ERRORS):
        plain = copies.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(gzip.GzipFile(fileobj=file, mode="rb"), plain)
        plain.seek(0)
        return plain
    return None
