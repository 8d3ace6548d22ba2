r"""Finds the cells of well-formed rows of delimited text.

A well-formed row has as many cells as the header, or is an empty line. A cell is in quotes from its first byte to its
last, with any inside doubled, or else it is bare. A bare cell may have a lone quote, as in `7" pizza`.

>>> from streammine.formats.scanning.text import padded
>>> rows = CellFinder(",", 3, [2, 0]).find(padded([b'1,x,tea\n2,y,"a ""b""\nc"\n3,short\n']), 50, 999)
>>> [column.to_pylist() for column in rows.columns], rows.starts.tolist(), rows.lines.tolist()
([['tea', 'a "b"\nc'], ['1', '2']], [0, 8, 24], [0, 1, 3])
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.formats.scanning.dictionary import encoded, holds, with_values
from streammine.formats.scanning.text import LINE_FEED, PADDING, QUOTE, Places, Text, count_bytes
from streammine.mining.jit import BYTES_AT_ONCE, bytes_between, inline, kernel, trailing_zeros

_SPACE = ord(" ")
_MALFORMED = -1
_PADDING = len(PADDING)
_Cursor = tuple[int, int]
"""A place in the text, and a bit for each mark among the bytes from there on that is yet to be given."""


class FoundRows(NamedTuple):
    """The well-formed rows with which a text begins."""

    columns: list[pa.Array]
    starts: Places
    """Where each begins, and then where the last ends."""
    lines: Places
    """How many lines come before each of those places."""


class CellFinder:
    """Reads some columns of a table, a text at a time."""

    def __init__(self, delimiter: str, width: int, wanted: Sequence[int]) -> None:
        """`wanted` are the positions of the columns to read."""
        self._delimiter = ord(delimiter)
        self._column_of = np.full(width, -1, np.int32)
        self._column_of[list(wanted)] = np.arange(len(wanted))
        self._spans = np.empty((2, len(wanted), 0), np.int32)
        """Where each cell starts, and where it stops. It is used again, since fresh memory is slow to get."""

    def find(self, text: Text, most_lines: int, most_bytes: int) -> FoundRows:
        """A row that is longer than either limit is not well formed."""
        most_rows = count_bytes(text, LINE_FEED)
        if most_rows > self._spans.shape[2]:
            self._spans = np.empty((*self._spans.shape[:2], most_rows + most_rows // 4), np.int32)
        starts, stops = self._spans
        row_starts = np.zeros(most_rows, np.int32)
        lines = np.zeros(most_rows, np.int32)
        limits = most_lines, most_bytes
        count = _find_cells(text, self._delimiter, self._column_of, limits, starts, stops, row_starts, lines)
        columns = [encoded(text, start[:count], stop[:count]) for start, stop in zip(starts, stops, strict=True)]
        return FoundRows(list(map(_with_single_quotes, columns)), row_starts[: count + 1], lines[: count + 1])


def _with_single_quotes(column: pa.DictionaryArray) -> pa.DictionaryArray:
    if not holds(column, b'"'):
        return column
    return with_values(column, pc.replace_substring(column.dictionary, '""', '"'))


@inline
def _next_mark(text: Text, cursor: _Cursor, delimiter: int) -> tuple[int, _Cursor]:
    """The place of the next delimiter, quote or line feed, and the cursor past it."""
    base, marks = cursor
    while not marks:
        base += BYTES_AT_ONCE
        marks = bytes_between(text, base, delimiter, delimiter) | bytes_between(text, base, QUOTE, QUOTE)
        marks |= bytes_between(text, base, LINE_FEED, LINE_FEED)
    return base + trailing_zeros(marks), (base, marks & (marks - 1))


@inline
def _cell_with_quotes(text: Text, start: int, quote: int, cursor: _Cursor, delimiter: int) -> tuple[int, int, _Cursor]:
    """The place of the mark after a cell whose first is a quote, how many line feeds it holds, and the cursor."""
    at = quote
    breaks = 0
    if quote > start:
        while text[at] == QUOTE:
            if text[start] == _SPACE or text[at + 1] == QUOTE:  # It may open the cell, or be taken for a doubled one.
                return _MALFORMED, 0, cursor
            at, cursor = _next_mark(text, cursor, delimiter)
        return at, 0, cursor
    while at < len(text) - _PADDING:
        at, cursor = _next_mark(text, cursor, delimiter)
        breaks += text[at] == LINE_FEED
        if text[at] == QUOTE:
            after, cursor = _next_mark(text, cursor, delimiter)
            if after > at + 1:
                break
            if text[after] != QUOTE:
                return after, breaks, cursor
    return _MALFORMED, 0, cursor


@kernel
def _find_cells(
    text: Text,
    delimiter: int,
    column_of: Places,
    limits: tuple[int, int],
    starts: Places,
    stops: Places,
    row_starts: Places,
    lines: Places,
) -> int:
    """Fill in the rows up to the first that is not well formed, and return how many that are."""
    most_lines, most_bytes = limits
    size = len(text) - _PADDING
    last = len(column_of) - 1
    cursor = -BYTES_AT_ONCE, 0
    row = 0
    end = -1
    while end + 1 < size:
        row_lines = 1
        is_empty = text[end + 1] == LINE_FEED
        for position in range(last + 1):
            start = end + 1
            stop = start
            if position == last or not is_empty:
                end, cursor = _next_mark(text, cursor, delimiter)
                stop = end
                if text[np.uint64(end)] == QUOTE:
                    end, breaks, cursor = _cell_with_quotes(text, start, end, cursor, delimiter)
                    row_lines += breaks
                    is_in_quotes = text[start] == QUOTE
                    start += is_in_quotes
                    stop = end - is_in_quotes
                if end == _MALFORMED or (text[np.uint64(end)] == LINE_FEED) != (position == last):
                    return row
            if column_of[position] >= 0:
                column = np.uint64(column_of[position])
                starts[column, row] = start
                stops[column, row] = stop
        if end >= size or row_lines > most_lines or end - row_starts[row] > most_bytes:
            return row
        row += 1
        row_starts[row] = end + 1
        lines[row] = lines[row - 1] + row_lines
    return row
