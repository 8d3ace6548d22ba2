"""Live input: a pipe or a topic. Each call returns what is ready, and nothing waits for a buffer to fill."""

import codecs
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from streammine.baskets import Baskets, Batch, Labels, copy_rows
from streammine.errors import SettingsError, StateError
from streammine.formats.context import InputContext
from streammine.formats.decoder import Decoder
from streammine.formats.joining.live import LiveLines
from streammine.formats.joining.migration import HalfBuiltBasket
from streammine.formats.joining.pipe import PipedExports
from streammine.formats.layout import Layouts
from streammine.formats.packed import PackedRecords
from streammine.formats.planning.plan import Plan
from streammine.formats.readers.checked import reader_for
from streammine.formats.records import Block, Reading
from streammine.formats.text.unpacking import KEEP_BAD_BYTES, PipeUnpacker, to_utf8
from streammine.settings.input import InputSettings

_VERSION = 3
# How many seconds a pipe's lines may wait for a header, for a date that settles the others, and for a closing quote.
_HEADER_PATIENCE = 0.5
_DATE_PATIENCE = 2.0
_QUOTE_PATIENCE = 5.0


class _StoredFeed(msgspec.Struct, omit_defaults=True):
    """What a feed has learned of its input."""

    day_first: bool | None
    header: bytes
    baskets: list[HalfBuiltBasket] = []
    """Only in versions 1 and 2."""


class _LiveFeed:
    """What a pipe and a topic share: passing on line items, and storing what has been learned."""

    def __init__(self, settings: InputSettings, name: str, needs_time: bool) -> None:
        self._context = InputContext(settings, name, needs_time=needs_time, live=True)
        self._lines = LiveLines(self._context)

    def _batch(self, readings: Iterable[Reading]) -> Batch:
        return Batch.total(map(self._with_lines, readings))

    def _with_lines(self, reading: Reading) -> Batch:
        """Return the reading's batch, with the line items that were read one by one in their places."""
        if not reading.lines:
            return reading.batch
        baskets = Baskets.concatenate([reading.batch.baskets, self._lines.baskets(reading.lines)])
        reading.batch.baskets = baskets[np.argsort(baskets.rows["number"], kind="stable")]
        return reading.batch

    def dump(self) -> bytes:
        """Return a version byte, then compressed MessagePack."""
        stored = _StoredFeed(self._context.times.order.day_first, self._context.header)
        return bytes([_VERSION]) + zlib.compress(msgspec.msgpack.encode(stored), 1)

    def load(self, data: bytes) -> Batch:
        """Carry on from what `dump` returned. The batch has the line items that an earlier version held back."""
        if data[:1] > bytes([_VERSION]):
            raise StateError("the stored state of the feed comes from a newer release of streammine")
        try:
            stored = msgspec.msgpack.decode(zlib.decompress(data[1:]), type=_StoredFeed)
        except (zlib.error, msgspec.DecodeError) as error:
            raise StateError(f"the stored state of the feed is damaged: {error}") from None
        if self._context.times.order.day_first is None:
            self._context.times.order.day_first = stored.day_first
        self._context.header = stored.header
        return Batch(self._lines.baskets([line for basket in stored.baskets for line in basket.line_items()]))


class LineFeed(_LiveFeed):
    """Reads a pipe. Raises InputError or SettingsError if what comes cannot be baskets at all."""

    def __init__(
        self, settings: InputSettings, name: str, layouts: Layouts | None = None, *, needs_time: bool = False
    ) -> None:
        """`layouts` are those of the inputs before it."""
        super().__init__(settings, name, needs_time)
        self._layouts = layouts or Layouts(settings)
        self._context.earlier_items = self._layouts.items
        self._decoder = Decoder(self._context)
        self._unpacker = PipeUnpacker(name, settings.encoding)
        self._exports = PipedExports()
        self._last_fed = 0.0
        self._held_line: int | None = None
        self._held_since = 0.0

    @property
    def has_more(self) -> bool:
        """Whether the last chunk, being gzip, holds more than one batch. Then feed it no bytes until this is False."""
        return self._unpacker.has_more

    def feed(self, chunk: bytes, now: float) -> Batch:
        """Return what is ready after this chunk, which came at `now`."""
        self._last_fed = now
        text = self._unpacker.read(chunk)
        return self._batch([*self._decoder.feed(text, now), *self._release_held(now)])

    def idle(self, now: float) -> Batch:
        """Return what is due. Call this whenever there is nothing to read."""
        readings = self._release_held(now)
        if now - self._last_fed >= _DATE_PATIENCE:
            readings += self._decoder.settle_dates()
        return self._batch(readings)

    def finish(self) -> Batch:
        now = self._last_fed
        readings = [*self._decoder.feed(self._unpacker.finish(), now), *self._decoder.finish(now)]
        batch = self._batch(readings)
        self._lines.finish()
        return batch

    def _batch(self, readings: Iterable[Reading]) -> Batch:
        batch = super()._batch(readings)
        self._exports.begin_at(sorted(self._context.repeated_headers))
        self._context.repeated_headers.clear()
        self._exports.note(batch.baskets)
        return self._layouts.checked(batch)

    def _release_held(self, now: float) -> list[Reading]:
        """Return what the lines hold that have waited long enough for a plan, or for a quote to close."""
        decoder = self._decoder
        if decoder.held_line != self._held_line:
            self._held_line = decoder.held_line
            self._held_since = now
        patience = _HEADER_PATIENCE if decoder.seeks_plan else _QUOTE_PATIENCE
        if self._held_line is None or now - self._held_since < patience:
            return []
        return list(decoder.feed(b"", self._last_fed, hurry=True))


class MessageFeed(_LiveFeed):
    """Reads a topic, with one record a message. No record makes it raise."""

    def __init__(self, settings: InputSettings, *, needs_time: bool = False) -> None:
        super().__init__(settings, "the input topic", needs_time)
        self._reader = reader_for(_message_plan(settings), self._context)

    @property
    def reads_json(self) -> bool:
        return self._reader.plan.shape == "JSON"

    def feed(self, messages: Block, as_sent: Sequence[bytes] | None = None) -> Batch:
        """Read messages, whose offsets rise. A reject holds its message as it was sent, to be sent again."""
        block = messages._replace(records=self._as_utf8(messages.records))
        reading = self._read(block)
        batch = self._context.annotate(self._batch([reading]))
        if as_sent is not None or block.records is not messages.records:
            _restore_records(batch, messages.numbers, as_sent or messages.records)
        return batch

    def _as_utf8(self, values: Sequence[bytes]) -> Sequence[bytes]:
        encoding = codecs.lookup(self._context.settings.encoding or "utf-8").name
        if encoding == "utf-8" and not PackedRecords.of(values).holding(codecs.BOM_UTF8).any():
            return values
        return [to_utf8(value.decode(encoding, KEEP_BAD_BYTES)) for value in values]

    def _read(self, block: Block) -> Reading:
        """Read the block, and again if a later date in it, or else its timestamps, settled what was in doubt."""
        times = self._context.times
        times.order.doubtful.clear()
        reading = self._reader.read(block)
        if times.doubt:
            times.order.settle_by_arrivals(filter(None, block.received))
            if times.settle():
                return self._reader.read(block)
        return reading


def _restore_records(batch: Batch, offsets: Sequence[int], records: Sequence[bytes]) -> None:
    """Give the baskets and the rejects these records in place of those that they were read from."""
    places = np.searchsorted(offsets, [each.number for each in batch.rejected]).tolist()
    batch.rejected = [
        msgspec.structs.replace(each, raw=records[at]) for each, at in zip(batch.rejected, places, strict=True)
    ]
    read = batch.baskets
    labels_at = partial(_labels_at, read, records, np.searchsorted(offsets, read.rows["number"]))
    rows = copy_rows(read.rows)
    rows["place"] = np.arange(len(rows))
    origins = [origin._replace(labels_at=labels_at) for origin in read.origins]
    batch.baskets = replace(read, rows=rows, origins=origins)


def _labels_at(read: Baskets, records: Sequence[bytes], places: np.ndarray, at: int) -> Labels:
    return read.labels_at(at)._replace(raw=records[places[at]])


def _message_plan(settings: InputSettings) -> Plan:
    if settings.input_format in (None, "json", "long"):
        return Plan("JSON")
    if settings.input_format == "onehot":
        raise SettingsError("--input-format onehot needs a header, which a topic does not have; send JSON")
    if settings.segment_field or settings.where:
        wanted = "--segment-field" if settings.segment_field else "--where"
        raise SettingsError(f"--input-format {settings.input_format} has no fields, so {wanted} needs JSON")
    if settings.input_format == "fimi":
        return Plan("FIMI", only_numbers=True)
    return Plan("baskets", delimiter=settings.delimiter or ",")
