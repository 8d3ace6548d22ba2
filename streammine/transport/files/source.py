"""Files and pipes as a source, one after another. A regular file is a replay, and anything else is live."""

import os
import select
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import BinaryIO

from msgspec import msgpack

from streammine.formats import LineFeed, Use, read_file
from streammine.model import Batch
from streammine.settings.commands import RunSettings
from streammine.transport.files.inputs import Input, showing_progress
from streammine.transport.files.positions import FilePositions
from streammine.transport.files.series import InputSeries
from streammine.transport.ports import Arrived, Ended, Heartbeat, Source

_CHUNK_BYTES = 1 << 16
_PIPE_KEY, _SERIES_KEY = "pipe", "series"


class FileSource(Source):
    """Reads the inputs in order. After `resume` it also keeps track of its position in them, for the state file."""

    def __init__(self, inputs: Sequence[Input], settings: RunSettings, heartbeat: Heartbeat) -> None:
        self._inputs = deque(inputs)
        self._has_several_inputs = len(inputs) > 1
        self._settings = settings
        self._heartbeat = heartbeat
        self._batches = self._read_all()
        self._timeout = 0.0
        """That of the poll under way."""
        self._series = InputSeries()
        self._file_positions: FilePositions | None = None
        """None in a run without a state file."""
        self._pipe_position: bytes | None = None
        """A pipe has no offset, so its position is its header and its half-built baskets."""
        self._moved: dict[str, bytes] = {}

    @property
    def live(self) -> bool:
        return bool(self._inputs) and not self._inputs[0].regular

    def resume(self, positions: Mapping[str, bytes]) -> None:
        """Carry on from stored positions, and keep track of new ones."""
        self._file_positions = FilePositions(positions, self._read_file)
        self._pipe_position = positions.get(_PIPE_KEY)
        if _SERIES_KEY in positions:
            self._series = msgpack.decode(positions[_SERIES_KEY], type=InputSeries)

    def take_positions(self) -> dict[str, bytes]:
        """Return the positions that have moved since the last call."""
        moved, self._moved = self._moved, {}
        if moved:
            moved[_SERIES_KEY] = msgpack.encode(self._series)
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
            each = self._inputs[0]
            with each.open(wait=False) as file:
                yield from self._replay_file(file, each.name) if each.regular else self._follow_pipe(file, each.name)
            self._inputs.popleft()

    def _replay_file(self, file: BinaryIO, name: str) -> Iterator[Batch]:
        positions = self._file_positions
        batches = self._unread_batches(file, name, positions) if positions else self._all_batches(file, name)
        while True:
            # Line items are all read and sorted before the first basket comes.
            with self._heartbeat.suspended():
                batch = next(batches, None)
            if batch is None:
                return
            yield batch

    def _all_batches(self, file: BinaryIO, name: str) -> Iterator[Batch]:
        series, lineage = None, str(len(self._inputs))
        for batch in self._read_file(file, name):
            if self._has_several_inputs:
                series = self._series.label_from_file(batch, series, lineage, self._settings.timezone)
            yield batch

    def _unread_batches(self, file: BinaryIO, name: str, positions: FilePositions) -> Iterator[Batch]:
        zone = self._settings.timezone
        for position, batch in positions.unread(file, name):
            position.series = self._series.label_from_file(batch, position.series, position.lineage, zone)
            self._moved |= positions.save(position)
            yield batch

    def _read_file(self, file: BinaryIO, name: str) -> Iterator[Batch]:
        use: Use = "amendable" if self._file_positions is not None or self._has_several_inputs else "in order"
        with showing_progress(file, name):
            yield from read_file(file, name, self._settings, needs_time=self._settings.needs_time, use=use)

    def _follow_pipe(self, file: BinaryIO, name: str) -> Iterator[Batch | None]:
        # A pipe's baskets are stored as they come, so the files before it must be committed first.
        while self._moved:
            time.sleep(self._timeout)
            yield None
        feed = LineFeed(self._settings, name, needs_time=self._settings.needs_time)
        if self._pipe_position:
            feed.load(self._pipe_position)
        for batch in self._read_pipe(file, feed):
            if batch is not None:
                self._series.label(batch, self._series.name)
                if self._file_positions:
                    self._moved[_PIPE_KEY] = self._pipe_position = feed.dump()
            yield batch

    def _read_pipe(self, file: BinaryIO, feed: LineFeed) -> Iterator[Batch | None]:
        while (chunk := self._read_chunk(file)) != b"":
            if chunk is None:
                due = feed.idle(time.time())
                yield None if due == Batch() else due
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
