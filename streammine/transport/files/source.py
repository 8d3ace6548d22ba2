"""Files and pipes as a source. Regular files are a replay, and anything else is live."""

import fcntl
import os
import select
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import BinaryIO

import numpy as np

from streammine.baskets import Batch
from streammine.formats import LineFeed, read_file
from streammine.formats.layout import Layouts
from streammine.formats.read_ahead import read_ahead
from streammine.formats.small_files import read_together
from streammine.settings.commands import RunSettings
from streammine.transport.files.gathering import gathered
from streammine.transport.files.inputs import Input, showing_progress
from streammine.transport.files.merging import in_order_of_sales
from streammine.transport.files.positions import FilePositions, Progress
from streammine.transport.ports import Arrived, Ended, Heartbeat, Source

_CHUNK_BYTES = 1 << 20
_BATCHES_AHEAD = 4
_PIPE_KEY = "pipe"
_LAYOUTS_KEY = "layouts"


class FileSource(Source):
    """Reads the inputs in order, and files that are given together as one.

    After `resume` it also keeps track of its position in them, for the state file.
    """

    def __init__(self, inputs: Sequence[Input], settings: RunSettings, heartbeat: Heartbeat) -> None:
        self._inputs = deque(inputs)
        self._settings = settings
        self._heartbeat = heartbeat
        self._batches = self._read_all()
        self._timeout = 0.0
        """That of the poll under way."""
        self._layouts = Layouts(settings)
        self._file_positions: FilePositions | None = None
        """None in a run without a state file."""
        self._pipe_position: bytes | None = None
        """A pipe has no offset, so its position is what its feed has learned, such as its header."""
        self._moved: dict[str, bytes] = {}
        self.before_pipes: dict[str, bytes | None] = {}
        """The positions that a pipe moves, as this run found them."""

    @property
    def live(self) -> bool:
        return bool(self._inputs) and not self._inputs[0].regular

    def resume(self, positions: Mapping[str, bytes]) -> None:
        """Carry on from stored positions, and keep track of new ones."""
        self._file_positions = FilePositions(positions, self._read_file)
        self._pipe_position = positions.get(_PIPE_KEY)
        self.before_pipes = {key: positions.get(key) for key in (_PIPE_KEY, _LAYOUTS_KEY)}
        if positions:
            self._layouts.load(positions.get(_LAYOUTS_KEY))

    def take_positions(self) -> dict[str, bytes]:
        """Return the positions that have moved since the last call."""
        moved = self._moved
        self._moved = {}
        if moved:
            moved[_LAYOUTS_KEY] = self._layouts.dump()
        return moved

    def poll(self, timeout: float) -> Sequence[Arrived | Ended]:
        self._timeout = timeout
        try:
            batch = next(self._batches)
        except StopIteration:
            return [Ended()]
        return [] if batch is None else [Arrived(0, batch)]

    def close(self) -> None:
        self._batches.close()

    def _read_all(self) -> Generator[Batch | None, None, None]:
        """Yield the batches of every input, and None whenever a poll's time has passed without one."""
        while self._inputs:
            files = list(takewhile(lambda each: each.regular, self._inputs))
            if files:
                yield from self._without_watchdog(self._replay(files))
            else:
                with self._inputs[0].open(wait=False) as pipe:
                    yield from self._follow_pipe(pipe, self._inputs[0].name)
            for _ in range(len(files) or 1):
                self._inputs.popleft()

    def _without_watchdog(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        while True:
            # Line items are all read and sorted before the first basket comes.
            with self._heartbeat.suspended():
                batch = next(batches, None)
            if batch is None:
                return
            yield batch

    def _replay(self, files: list[Input]) -> Iterator[Batch]:
        progress = [Progress() for _ in files]

        def read_one(number: int) -> Iterator[Batch]:
            return self._unread(files[number], progress[number])

        def read_many(texts: dict[str, bytes], first: int) -> list[Batch]:
            return self._read_together(texts, progress[first : first + len(texts)])

        if len(files) == 1:
            for batch in read_one(0):
                self._moved |= progress[0].advance(len(batch.baskets))
                yield batch
        else:
            for batch, counts in in_order_of_sales(gathered(files, read_one, read_many)):
                for number in counts.nonzero()[0].tolist():
                    self._moved |= progress[number].advance(int(counts[number]))
                yield batch
        for each in progress:
            self._moved |= each.advance(0)
        yield Batch()

    def _unread(self, each: Input, progress: Progress) -> Iterator[Batch]:
        with each.open(wait=False) as file:
            if self._file_positions is None:
                yield from self._read_file(file, each.name)
                return
            for position, batch in self._file_positions.unread(file, each.name):
                progress.note(position, len(batch.baskets))
                yield batch

    def _read_together(self, texts: dict[str, bytes], progress: list[Progress]) -> list[Batch]:
        """Return no batches if the files must be read one by one, as they must where the state holds a part of one."""
        read = partial(read_together, texts, self._settings, self._layouts, needs_time=self._settings.needs_time)
        positions = self._file_positions
        if positions is None:
            return read()
        starts = positions.starts_of_new(texts)
        batches = read() if starts else []
        if batches:
            origins = np.concatenate([batch.baskets.rows["origin"] for batch in batches])
            counts = np.bincount(origins, minlength=len(starts)).tolist()
            for start, baskets, own in zip(starts, counts, progress, strict=True):
                positions.note_read(start, baskets, own)
        return batches

    def _read_file(self, file: BinaryIO, name: str) -> Iterator[Batch]:
        with showing_progress(file, name):
            batches = read_file(file, name, self._settings, self._layouts, needs_time=self._settings.needs_time)
            yield from read_ahead(batches, _BATCHES_AHEAD)

    def _follow_pipe(self, file: BinaryIO, name: str) -> Iterator[Batch | None]:
        # A pipe's baskets are stored as they come, so the files before it must be committed first.
        while self._moved:
            time.sleep(self._timeout)
            yield None
        feed = LineFeed(self._settings, name, self._layouts, needs_time=self._settings.needs_time)
        for batch in self._read_pipe(file, feed):
            if batch is not None and self._file_positions:
                self._moved[_PIPE_KEY] = self._pipe_position = feed.dump()
            yield batch

    def _read_pipe(self, file: BinaryIO, feed: LineFeed) -> Iterator[Batch | None]:
        if self._pipe_position and not (half_built := feed.load(self._pipe_position)).is_blank:
            yield half_built
        with suppress(OSError, AttributeError):  # Only Linux lets a pipe hold a block that is worth reading by column.
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, _CHUNK_BYTES)
        while (chunk := self._read_chunk(file)) != b"":
            if chunk is None:
                due = feed.idle(time.time())
                yield None if due.is_blank else due
            else:
                yield feed.feed(chunk, time.time())
            while feed.has_more:
                yield feed.feed(b"", time.time())
        yield feed.finish()

    def _read_chunk(self, file: BinaryIO) -> bytes | None:
        """Return whatever has come: None if nothing did in time, and no bytes at the end."""
        if select.select([file], [], [], self._timeout)[0]:
            with suppress(BlockingIOError):
                return os.read(file.fileno(), _CHUNK_BYTES)
        return None
