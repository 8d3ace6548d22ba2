"""Chooses the reader for a plan, and checks what it gives."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Protocol

from streammine.errors import InputError, SettingsError
from streammine.formats.audit import Audit
from streammine.formats.context import InputContext
from streammine.formats.planning.plan import Plan, Shape
from streammine.formats.readers.base import RecordReader
from streammine.formats.readers.json_records import JsonReader
from streammine.formats.readers.rows import NO_DATA, BasketReader, FimiReader, LineItemReader, TableReader
from streammine.formats.records import BATCH_SIZE, Block, ColumnBlock, Reading
from streammine.model import Rejected

_BAD_RECORDS_TO_GIVE_UP = 100
_MAX_UNDATED_RECORDS = 1_000_000
_MAX_UNDATED_BYTES = 64 << 20
_READERS: dict[Shape, type[RecordReader]] = {
    "JSON": JsonReader,
    "FIMI": FimiReader,
    "baskets": BasketReader,
    "line items": LineItemReader,
}


class BlockReader(Protocol):
    """A reader of records, or of columns."""

    context: InputContext
    plan: Plan
    row_above: Any

    def read(self, block: Any) -> Reading: ...


def reader_for(plan: Plan, context: InputContext) -> RecordReader:
    return _READERS.get(plan.shape, TableReader)(context, plan)


def read_records(records: Iterator[bytes], plan: Plan, context: InputContext, number: int = 1) -> Iterator[Reading]:
    """Yield what the records hold, for an input that is not text. `number` is that of the first."""
    reader = CheckedReader(reader_for(plan, context))
    while part := list(islice(records, BATCH_SIZE)):
        yield from reader.read(Block(context.name, range(number, number + len(part)), part, [None] * len(part)))
        number += len(part)
    yield from reader.finish()


class CheckedReader:
    """Holds blocks back while dates are in doubt, and ends an input that is misread or cannot be read at all."""

    def __init__(self, reader: BlockReader, *, has_good: bool = False, audit: Audit | None = None) -> None:
        self._reader = reader
        self._context = reader.context
        self._audit = audit or Audit(reader.context)
        self._undated: list[Block | ColumnBlock] = []
        self._undated_share = 0.0
        """How much of what may be held is held."""
        self._row_above_undated = reader.row_above
        self.has_good = has_good
        """Whether any record could be read."""
        self._bad: list[Rejected] = []

    def read(self, block: Block | ColumnBlock) -> Iterator[Reading]:
        if not self._undated:
            self._row_above_undated = self._reader.row_above
        reading = self._reader.read(block)
        if not self._context.times.doubt:
            yield self._checked(block, reading)
            return
        self._undated.append(block)
        size = sum(map(len, block.records)) if isinstance(block, Block) else block.table.nbytes
        self._undated_share += max(size / _MAX_UNDATED_BYTES, len(block.numbers) / _MAX_UNDATED_RECORDS)
        if self._context.times.order.is_settled or self._undated_share > 1:
            yield from self.settle_dates()

    def settle_dates(self) -> Iterator[Reading]:
        """Read again what was held back. Raises `SettingsError` if it can still be read in two ways."""
        if not self._undated:
            return
        blocks = self._undated
        self._undated = []
        times = self._context.times
        self._reader.row_above = self._row_above_undated
        times.settle(now=True)
        for block in blocks:
            reading = self._reader.read(block)
            if times.doubt:
                raise SettingsError(f"{self._context.name}: {times.doubt}")
            yield self._checked(block, reading)

    def finish(self) -> Iterator[Reading]:
        yield from self.settle_dates()
        self._audit.finish()
        if self._bad and not self.has_good:
            self._give_up()

    def _checked(self, block: Block | ColumnBlock, reading: Reading) -> Reading:
        self._audit.see(block, reading)
        batch = self._context.annotate(reading.batch)
        if self.has_good:
            return reading
        # A record that is rejected for these reasons was understood, and so was a row that is left out as no sale.
        bad = [each for each in batch.rejected if each.reason not in ("too_many_items", "bad_change")]
        understood = len(bad) < len(batch.rejected) or any(reason != NO_DATA for reason in batch.left_out)
        self.has_good = understood or any((batch.baskets, batch.empty, reading.lines, reading.columns))
        self._bad += bad
        # The end of a JSON document that is past a limit can be found only by scanning all of it.
        is_endless = not self._reader.plan.json_lines and any(each.reason in ("too_large", "too_deep") for each in bad)
        if not self.has_good and (len(self._bad) >= _BAD_RECORDS_TO_GIVE_UP or is_endless):
            self._give_up()
        return reading

    def _give_up(self) -> None:
        first = self._bad[0]
        raise InputError(f"{first.source}: no record could be read. Line {first.number}: {first.detail}")
