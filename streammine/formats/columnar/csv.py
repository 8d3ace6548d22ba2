"""Cuts delimited text into blocks of columns.

The kernel and the row reader agree on well-formed rows, so the kernel gets a block of them whole. In any other block
the row reader first rewrites the rest, or blanks them so that they come back to it as odd.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.formats.arrays import flags
from streammine.formats.context import InputContext
from streammine.formats.planning.plan import Plan
from streammine.formats.readers.rows import LineItemReader
from streammine.formats.records import MAX_RECORD_BYTES, BadRecord, ColumnBlock
from streammine.formats.scanning.cells import CellFinder, FoundRows
from streammine.formats.scanning.text import PADDING, Places, Text, is_utf8, padded
from streammine.formats.text.framing import MAX_LINES_IN_ROW, RowFramer

BLOCK_BYTES = 6 << 20


class CsvColumns:
    """Takes the text of a table of line items, and gives the columns that the plan reads."""

    def __init__(self, context: InputContext, plan: Plan, first_number: int) -> None:
        self._plan = plan
        self._delimiter = plan.delimiter or ","
        self._row_reader = LineItemReader(context, plan)
        self._framer = RowFramer(first_number, self._delimiter)
        self._finder = CellFinder(self._delimiter, len(plan.header), list(map(plan.header.index, plan.columns)))
        self._chunks: list[bytes] = []
        self._size = 0
        mark = f"\\x{ord(self._delimiter):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"\n{mark}]*)'
        self._full_row_pattern = rf"\A{cell}(?:{mark}{cell}){{{len(plan.header) - 1}}}\z"

    def feed(self, data: bytes, *, final: bool = False) -> Iterator[ColumnBlock]:
        """Yield a block once enough text has come."""
        self._chunks.append(data)
        self._size += len(data)
        if self._size < BLOCK_BYTES and not final:
            return
        end = len(data) if final or b"\n" not in data else data.rindex(b"\n") + 1
        text = padded([*self._chunks[:-1], memoryview(data)[:end]])
        self._chunks = [data[end:]]
        self._size = 0
        read = 0
        if self._framer.is_between_rows and is_utf8(text):
            found = self._finder.find(text, MAX_LINES_IN_ROW, MAX_RECORD_BYTES)
            read = int(found.starts[-1])
            if read:
                numbers = self._framer.pass_over(int(found.lines[-1])) + found.lines[:-1].astype(np.int64)
                yield ColumnBlock(numbers, self._table(found), partial(_rows_at, text, found.starts))
        rest = text[read : -len(PADDING)].tobytes()
        if read and not final and rest.count(b"\n") < MAX_LINES_IN_ROW:  # It may be a row that the block has cut.
            self._chunks.insert(0, rest)
            return
        row_numbers, rows = self._framer.feed(rest, final=final)
        if rows:
            yield ColumnBlock(row_numbers, self._parse_rows(list(rows)), lambda wanted: [rows[at] for at in wanted])

    def _parse_rows(self, rows: list[bytes]) -> pa.Table:
        """Return the table of any rows. Those that are not well formed are rewritten first, or blanked."""
        column = pa.array(rows, pa.large_binary())
        is_plain = flags(pc.match_substring_regex(column, self._full_row_pattern))
        is_plain &= np.asarray(pc.binary_length(column)) <= MAX_RECORD_BYTES
        is_plain &= [row.isascii() or is_utf8(row) for row in rows]
        rows = rows.copy()
        for at in np.flatnonzero(~is_plain).tolist():
            cells = None
            with suppress(BadRecord):
                cells = self._row_reader.full_row(rows[at]) if len(rows[at]) <= MAX_RECORD_BYTES else None
            in_quotes = ('"{}"'.format(cell.replace('"', '""')) for cell in cells or [""] * len(self._plan.header))
            rows[at] = self._delimiter.join(in_quotes).encode()
        text = padded([b"\n".join(rows), b"\n"])
        return self._table(self._finder.find(text, len(text), len(text)))

    def _table(self, rows: FoundRows) -> pa.Table:
        return pa.table(rows.columns, self._plan.columns)


def _rows_at(text: Text, starts: Places, wanted: Sequence[int]) -> list[bytes]:
    return [text[starts[at] : starts[at + 1] - 1].tobytes() for at in wanted]
