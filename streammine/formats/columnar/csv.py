"""Cuts delimited text into blocks of columns.

Arrow and the row reader agree on well-formed rows, so Arrow gets a block of them whole. In any other block the row
reader first rewrites the rest, or blanks them so that they come back to it as odd.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from streammine.formats.arrays import flags
from streammine.formats.context import InputContext
from streammine.formats.planning.plan import Plan
from streammine.formats.readers.rows import LineItemReader
from streammine.formats.records import MAX_RECORD_BYTES, BadRecord, ColumnBlock
from streammine.formats.text.framing import MAX_LINES_IN_ROW, RowFramer

BLOCK_BYTES = 24 << 20
_PARSED_AT_ONCE = MAX_RECORD_BYTES // 2
"""Arrow refuses a row that is twice as long, which leaves one that is too large to the row reader."""


class CsvColumns:
    """Takes the text of a table of line items, and gives the columns that the plan reads."""

    def __init__(self, context: InputContext, plan: Plan, first_number: int) -> None:
        self._plan = plan
        self._delimiter = plan.delimiter or ","
        self._row_reader = LineItemReader(context, plan)
        self._framer = RowFramer(first_number, self._delimiter)
        self._chunks: list[bytes] = []
        self._size = 0
        mark = f"\\x{ord(self._delimiter):02x}"
        bare_cell = rf'[^"\n{mark}]*'
        cell = rf'(?:"(?:[^"]|"")*"|{bare_cell})'
        one_line_cell = rf'(?:"(?:[^"\n]|"")*"|{bare_cell})'
        self._lines_pattern = rf"\A(?:{one_line_cell}[\n{mark}])*\z"
        self._rows_pattern = rf"\A(?:{cell}[\n{mark}])*\z"
        self._full_row_pattern = rf"\A{cell}(?:{mark}{cell}){{{len(plan.header) - 1}}}\z"

    def feed(self, data: bytes, *, final: bool = False) -> Iterator[ColumnBlock]:
        """Yield a block once enough text has come."""
        self._chunks.append(data)
        self._size += len(data)
        if self._size < BLOCK_BYTES and not final:
            return
        end = len(data) if final or b"\n" not in data else data.rindex(b"\n") + 1
        text = b"".join([*self._chunks[:-1], data[:end]])
        self._chunks = [data[end:]]
        self._size = 0
        if self._framer.is_between_rows and text.endswith(b"\n") and _is_utf8(text):
            block = None
            with suppress(pa.ArrowInvalid):  # A row is too short or too long.
                is_by_line = b'"' not in text or _matches(text, self._lines_pattern)
                block = self._read_lines(text) if is_by_line else self._read_rows(text, final)
            if block:
                yield block
                return
        numbers, rows = self._framer.feed(text, final=final)
        if rows:
            yield ColumnBlock(numbers, self._parse_rows(list(rows)), lambda wanted: [rows[at] for at in wanted])

    def _read_lines(self, text: bytes) -> ColumnBlock:
        """Return the block of a text in which each line is a row."""
        table = self._parse(text, _PARSED_AT_ONCE)
        numbers = self._framer.pass_over(len(table)) + np.arange(len(table))
        return ColumnBlock(numbers, table, partial(_lines_at, text))

    def _read_rows(self, text: bytes, final: bool) -> ColumnBlock | None:
        """Return the block if its rows are well formed. Such a row ends at a line end after an even count of quotes."""
        characters = np.frombuffer(text, np.uint8)
        line_ends = np.flatnonzero(characters == ord("\n"))
        quotes = np.flatnonzero(characters == ord('"'))
        lines = np.append(0, np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0) + 1)  # before each row
        starts = np.append(0, line_ends + 1)[lines]
        if len(lines) < 2 or np.diff(lines, append=len(line_ends) + 1).max() > MAX_LINES_IN_ROW:
            return None
        text, unfinished = text[: starts[-1]], text[starts[-1] :]
        if (final and unfinished) or not _matches(text, self._rows_pattern):
            return None
        table = self._parse(text, _PARSED_AT_ONCE, multiline=len(lines) <= lines[-1])
        self._chunks.insert(0, unfinished)
        numbers = self._framer.pass_over(int(lines[-1])) + lines[:-1]
        return ColumnBlock(numbers, table, lambda wanted: [text[starts[at] : starts[at + 1] - 1] for at in wanted])

    def _parse_rows(self, rows: list[bytes]) -> pa.Table:
        """Return the table of any rows. Those that are not well formed are rewritten first, or blanked."""
        column = pa.array(rows, pa.large_binary())
        is_plain = flags(pc.match_substring_regex(column, self._full_row_pattern))
        is_plain &= np.asarray(pc.binary_length(column)) <= MAX_RECORD_BYTES
        is_plain &= [row.isascii() or _is_utf8(row) for row in rows]
        rows = rows.copy()
        for at in np.flatnonzero(~is_plain).tolist():
            cells = None
            with suppress(BadRecord):
                cells = self._row_reader.full_row(rows[at]) if len(rows[at]) <= MAX_RECORD_BYTES else None
            in_quotes = ('"{}"'.format(cell.replace('"', '""')) for cell in cells or [""] * len(self._plan.header))
            rows[at] = self._delimiter.join(in_quotes).encode()
        text = b"\n".join([*rows, b""])
        return self._parse(text, len(text) + 1, multiline=True)

    def _parse(self, text: bytes, block_size: int, *, multiline: bool = False) -> pa.Table:
        names = self._plan.columns
        header = self._plan.header
        read = [str(header.index(name)) for name in names]
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=list(map(str, range(len(header)))), block_size=block_size),
            csv.ParseOptions(delimiter=self._delimiter, ignore_empty_lines=False, newlines_in_values=multiline),
            csv.ConvertOptions(include_columns=read, column_types=dict.fromkeys(read, pa.string()), check_utf8=False),
        ).rename_columns(names)


def _lines_at(text: bytes, wanted: Sequence[int]) -> list[bytes]:
    starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
    return [text[starts[at] : starts[at + 1] - 1] for at in wanted]


def _matches(text: bytes, pattern: str) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(text), pattern).as_py())


def _is_utf8(text: bytes) -> bool:
    return text.isascii() or text.decode(errors="ignore").encode() == text
