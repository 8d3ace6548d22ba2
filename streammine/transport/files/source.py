"""Files and pipes as a source, one after another. A regular file is a replay, and anything else is live."""

import os
import select
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import BinaryIO

from msgspec import msgpack

from streammine.formats import LineFeed, read_file
from streammine.model import Batch
from streammine.settings.input import InputSettings
from streammine.transport.files.inputs import Input, showing_progress
from streammine.transport.files.positions import Bookmarks
from streammine.transport.files.series import InputSeries
from streammine.transport.ports import Arrived, Ended, Heartbeat, Source

_CHUNK_BYTES = 1 << 16
_PIPE_POSITION, _SERIES_POSITION = "pipe", "series"


class FileSource(Source):
    def __init__(
        self, inputs: Sequence[Input], settings: InputSettings, heartbeat: Heartbeat, *, needs_time: bool
    ) -> None:
        self._inputs = deque(inputs)
        self._settings = settings
        self._heartbeat = heartbeat
        self._needs_time = needs_time
        self._batches = self._read_all()
        self._timeout = 0.0
        self._is_one_input = len(inputs) == 1
        self._series = InputSeries()
        self._bookmarks: Bookmarks | None = None
        self._half_built: bytes | None = None
        self._moved: dict[str, bytes] = {}

    @property
    def live(self) -> bool:
        return bool(self._inputs) and not self._inputs[0].regular

    def resume(self, positions: Mapping[str, bytes]) -> None:
        """Carry on from stored positions, and keep track of new ones."""
        self._bookmarks, self._half_built = Bookmarks(positions, self._note_move), positions.get(_PIPE_POSITION)
        if _SERIES_POSITION in positions:
            self._series = msgpack.decode(positions[_SERIES_POSITION], type=InputSeries)

    def take_positions(self) -> dict[str, bytes]:
        """The positions that have moved since the last call."""
        moved, self._moved = self._moved, {}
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
        while self._inputs:
            each = self._inputs[0]
            with each.open(wait=False) as file:
                yield from self._replay(file, each.name) if each.regular else self._follow(file, each.name)
            self._inputs.popleft()

    def _replay(self, file: BinaryIO, name: str) -> Iterator[Batch]:
        batches = self._unread(file, name, self._bookmarks) if self._bookmarks else self._whole(file, name)
        while True:
            # Line items are all read and sorted before the first basket comes.
            with self._heartbeat.suspended():
                batch = next(batches, None)
            if batch is None:
                return
            yield batch

    def _whole(self, file: BinaryIO, name: str) -> Iterator[Batch]:
        series = None
        for batch in self._read_file(file, name):
            if not self._is_one_input:
                series = self._label(batch, series, lineage=str(len(self._inputs)))
            yield batch

    def _unread(self, file: BinaryIO, name: str, bookmarks: Bookmarks) -> Iterator[Batch]:
        for mark, batch in bookmarks.unread(file, name, self._read_file):
            mark.series = self._label(batch, mark.series, mark.lineage)
            bookmarks.save(mark)
            yield batch

    def _read_file(self, file: BinaryIO, name: str) -> Iterator[Batch]:
        amendable = self._bookmarks is not None or not self._is_one_input
        with showing_progress(file, name):
            yield from read_file(file, name, self._settings, needs_time=self._needs_time, amendable=amendable)

    def _label(self, batch: Batch, series: str | None, lineage: str) -> str | None:
        """Put the batch into its input's series, which its first line item settles, and return that."""
        if series is None:
            series = self._series.name_for(batch, lineage, self._settings.timezone)
        if series is not None and self._series.label(batch, series):
            self._note_move(_SERIES_POSITION, msgpack.encode(self._series))
        return series

    def _note_move(self, key: str, position: bytes) -> None:
        if self._bookmarks:
            self._moved[key] = position

    def _follow(self, file: BinaryIO, name: str) -> Iterator[Batch | None]:
        # A pipe's baskets are stored as they come, so the files before it must be committed first.
        while self._moved:
            time.sleep(self._timeout)
            yield None
        feed = LineFeed(self._settings, name, needs_time=self._needs_time)
        if self._half_built:
            feed.load(self._half_built)
        while (chunk := self._read_chunk(file)) != b"":
            batch = feed.idle(time.time()) if chunk is None else feed.feed(chunk, time.time())
            yield self._noted(batch, feed) if chunk or batch != Batch() else None
            while feed.has_more:
                yield self._noted(feed.feed(b"", time.time()), feed)
        yield self._noted(feed.finish(), feed)

    def _noted(self, batch: Batch, feed: LineFeed) -> Batch:
        self._label(batch, self._series.name, lineage="")
        if self._bookmarks:
            self._moved[_PIPE_POSITION] = self._half_built = feed.dump()
        return batch

    def _read_chunk(self, file: BinaryIO) -> bytes | None:
        """Whatever has come: None if nothing did in time, and no bytes at the end."""
        if select.select([file], [], [], self._timeout)[0]:
            with suppress(BlockingIOError):
                return os.read(file.fileno(), _CHUNK_BYTES)
        return None
