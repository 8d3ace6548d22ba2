"""Reads one stream of text, from its first bytes to baskets and line items. Files and pipes share it.

The first lines wait in a `Head` until they give a plan. The plan picks a framer, which cuts the text into blocks of
records, and a reader, which reads them. A slow pipe cannot wait for many lines, so its plan is looked at again: at once
if it is provisional, and after 20 lines if what was taken for a basket may have been a header.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from streammine.errors import SettingsError
from streammine.formats.context import InputContext
from streammine.formats.planning.documents import record_openings
from streammine.formats.planning.plan import Plan
from streammine.formats.planning.text import plan_text
from streammine.formats.read_ahead import read_ahead
from streammine.formats.readers.base import RecordReader
from streammine.formats.readers.checked import CheckedReader, reader_for
from streammine.formats.records import BATCH_SIZE, Block, ColumnBlock, Reading, blocks_of
from streammine.formats.text.framing import JsonFramer, LineFramer, RowFramer
from streammine.formats.text.head import Head

if TYPE_CHECKING:
    from streammine.formats.columnar.csv import CsvColumns
    from streammine.formats.columnar.lines import ColumnReader

_LINES_TO_CONFIRM = 20
_BLOCKS_AHEAD = 2
_JSON_BLOCK_RECORDS = 50_000
_JSON_BLOCK_BYTES = 6 << 20
_MAX_COLUMNS = 500
"""A wider table is read by row: the pattern of a well-formed row could not count its cells."""


class Decoder:
    """Takes UTF-8 whose lines end with LF. With `by_column`, it waits for large blocks of JSON or of line items."""

    def __init__(self, context: InputContext, *, by_column: bool = False) -> None:
        self._context = context
        self._by_column = by_column
        self._head = Head(context.name)
        self._framer: LineFramer | RowFramer | JsonFramer | CsvColumns | None = None
        self._reader = CheckedReader(reader_for(Plan("baskets"), context))
        self._is_json = False
        self._gathered: list[bytes] = []
        self._unconfirmed: list[bytes] | None = None
        """The first records, while a plan of baskets rests on too few of them."""

    @property
    def seeks_plan(self) -> bool:
        return self._framer is None

    @property
    def held_line(self) -> int | None:
        """The first whole line that `hurry` would let go."""
        if self.seeks_plan:
            return self._head.first_number if self._head.whole_lines else None
        return self._framer.held_line if isinstance(self._framer, RowFramer) else None

    def feed(self, data: bytes, received: float | None = None, *, hurry: bool = False) -> Iterator[Reading]:
        """Yield what is ready. With `hurry`, lines wait no longer for a plan, or for a quote to close."""
        if not self.seeks_plan:
            self._gathered.append(data)
            if not (self._by_column and self._is_json) or sum(map(len, self._gathered)) >= _JSON_BLOCK_BYTES:
                yield from self._read(self._take_gathered(), received, hurry=hurry)
            return
        head = self._head
        head.add(data)
        hurry = hurry or head.opens_with_json or self._context.settings.input_format == "basket"
        while self.seeks_plan and (head.is_full or (hurry and head.whole_lines)):
            yield from self._read_head(received, final=False)

    def finish(self, received: float | None = None) -> Iterator[Reading]:
        while self.seeks_plan and self._head.data:
            yield from self._read_head(received, final=True)
        yield from self._read(self._take_gathered(), received, final=True)
        self._confirm_baskets()
        yield from self._reader.finish()

    def read_all(self, chunks: Iterator[bytes]) -> Iterator[Reading]:
        """Yield all that a whole text holds. The next blocks of line items are cut while one is read."""
        for chunk in chunks:
            yield from self.feed(chunk)
            framer = self._framer
            if framer and not isinstance(framer, LineFramer | RowFramer | JsonFramer):
                for block in read_ahead(chain.from_iterable(map(framer.feed, chunks)), _BLOCKS_AHEAD):
                    yield from self._reader.read(block)
        yield from self.finish()

    def settle_dates(self) -> Iterator[Reading]:
        """Yield what waits for a date that settles day and month, since no more can be waited for."""
        return self._reader.settle_dates()

    def _take_gathered(self) -> bytes:
        data = b"".join(self._gathered)
        self._gathered.clear()
        return data

    def _read_head(self, received: float | None, *, final: bool) -> Iterator[Reading]:
        """Make a plan and read the head by it. A provisional plan reads only the lines that it was made from."""
        head = self._head
        sample = self._head.sample(final=final)
        plan = self._plan(sample)
        is_provisional = plan.provisional and sample.endswith(b"\n")
        if plan.shape == "baskets" and not (is_provisional or plan.header_text or final or head.is_full):
            self._unconfirmed = []
        if plan.shape != "JSON":  # JSON is planned record by record.
            self._context.announce(plan)
        skipped = head.take(sum(map(len, sample.splitlines(keepends=True)[: plan.skipped_lines])))
        self._follow(plan, head.first_number)
        if is_provisional:
            yield from self._read(head.take(len(sample) - len(skipped)), received)
            self._framer = None
        else:
            yield from self._read(head.take(), received)
            self._context.header = plan.header_text

    def _plan(self, sample: bytes) -> Plan:
        """Return the plan. Rows that go on from an earlier run may have no header of their own."""
        context = self._context
        if context.header:
            with suppress(SettingsError):
                own = plan_text(sample, context)
                if own.header_text or own.shape == "JSON":
                    return own
            plan = plan_text(context.header + b"\n" + sample, context)
            if plan.header_text:
                return replace(plan, skipped_lines=0)
        return plan_text(sample, context)

    def _follow(self, plan: Plan, number: int) -> None:
        """Choose the framer and the reader, for text that begins at this line."""
        context = self._context
        reader: RecordReader | ColumnReader = reader_for(plan, context)
        self._is_json = plan.shape == "JSON"
        if not plan.json_lines:
            self._framer = JsonFramer(number, record_openings(context.settings.item_field).encode(), plan.wrapper)
        elif plan.delimiter is None or plan.quoted_rows:
            self._framer = LineFramer(number)
        elif self._by_column and plan.suits_columns and plan.delimiter != " " and len(plan.header) <= _MAX_COLUMNS:
            from streammine.formats.columnar import csv, lines

            self._framer = csv.CsvColumns(context, context.as_read(plan), number)
            reader = lines.ColumnReader(context, context.as_read(plan))
        else:
            self._framer = RowFramer(number, plan.delimiter)
        self._reader = CheckedReader(reader, has_good=self._reader.has_good)

    def _read(
        self, data: bytes, received: float | None, *, hurry: bool = False, final: bool = False
    ) -> Iterator[Reading]:
        framer = self._framer
        name = self._context.name
        blocks: Iterable[Block | ColumnBlock]
        if isinstance(framer, RowFramer):
            blocks = blocks_of(name, *framer.feed(data, final=final, hurry=hurry), received)
        elif isinstance(framer, LineFramer | JsonFramer):
            size = _JSON_BLOCK_RECORDS if self._is_json else BATCH_SIZE
            blocks = blocks_of(name, *framer.feed(data, final=final), received, size)
        else:
            blocks = framer.feed(data, final=final) if framer else ()
        for block in blocks:
            if self._unconfirmed is not None and isinstance(block, Block):
                self._unconfirmed += block.records[:_LINES_TO_CONFIRM]
                if len(self._unconfirmed) >= _LINES_TO_CONFIRM:
                    self._confirm_baskets()
            yield from self._reader.read(block)

    def _confirm_baskets(self) -> None:
        """Raise `SettingsError` if a slow pipe, taken for baskets on a line or two, began with a header."""
        lines = self._unconfirmed
        self._unconfirmed = None
        if lines and plan_text(b"\n".join(lines), self._context).header_text:
            raise SettingsError(
                f"{self._context.name} turns out to be a table, whose first lines came too slowly to tell. "
                "Give --input-format long or --input-format onehot"
            )
