"""Cuts text whose lines end with LF into numbered records, in the same way wherever its chunks happen to end."""

import re
from collections.abc import Sequence

from streammine.formats.packed import PackedRecords
from streammine.formats.records import MAX_DEPTH, MAX_RECORD_BYTES
from streammine.formats.text.cells import quoting

Framed = tuple[Sequence[int], Sequence[bytes]]
"""The line on which each record begins, and the records."""

MAX_LINES_IN_ROW = 50
_KEPT = MAX_RECORD_BYTES + 1  # of a record that is too large: enough for the reader to see that it is


class LineFramer:
    """Gives one record a line. One that is too large is given at once, cut short."""

    def __init__(self, first_number: int) -> None:
        self.number = first_number
        self.partial = bytearray()
        """The line that has not ended yet. At `_KEPT` bytes it has been given, and its rest is dropped."""

    def feed(self, data: bytes, *, final: bool = False) -> tuple[range, PackedRecords]:
        end = data.rfind(b"\n") + 1
        pieces: list[bytes | bytearray | memoryview] = [memoryview(data)[:end]]
        if end and self.partial:
            first_end = data.find(b"\n")
            first = b"" if len(self.partial) == _KEPT else (self.partial + data[:first_end])[:_KEPT] + b"\n"
            pieces = [first, memoryview(data)[first_end + 1 : end]]
            self.partial.clear()
        if len(self.partial) < _KEPT:
            self.partial += data[end : end + _KEPT - len(self.partial)]
            if len(self.partial) == _KEPT or (final and self.partial):
                pieces += [self.partial, b"\n"]
        lines = PackedRecords.of_lines(b"".join(pieces))
        self.number += len(lines)
        return range(self.number - len(lines), self.number), lines


class RowFramer:
    """Gives lines, joined where a quoted cell holds a line break. A stray quote spoils only its own line."""

    def __init__(self, first_number: int, delimiter: str) -> None:
        self._lines = LineFramer(first_number)
        self._closed = quoting(delimiter).fullmatch
        self._well_formed = quoting(delimiter, strict=True).fullmatch
        self._waiting: list[bytes] = []

    def feed(self, data: bytes, *, final: bool = False, hurry: bool = False) -> Framed:
        """Return the rows that are whole. With `hurry`, none waits any longer for its quote to close."""
        numbers, new_lines = self._lines.feed(data, final=final)
        if not new_lines and not (final or hurry):
            return numbers, new_lines
        first = numbers.start - len(self._waiting)
        lines = [*self._waiting, *new_lines]
        starts = []
        rows = []
        at = 0
        while at < len(lines):
            length: int | None = 1
            if b'"' in lines[at] and not self._closed(lines[at].decode("latin-1")):
                length = self._length_of_row(lines[at : at + MAX_LINES_IN_ROW], final or hurry)
            if length is None:
                break
            starts.append(first + at)
            rows.append(lines[at] if length == 1 else b"\n".join(lines[at : at + length]))
            at += length
        self._waiting = lines[at:]
        return starts, rows

    @property
    def held_line(self) -> int | None:
        """The line whose open quote is keeping rows back."""
        return self._lines.number - len(self._waiting) if self._waiting else None

    @property
    def is_between_rows(self) -> bool:
        return not (self._lines.partial or self._waiting)

    def pass_over(self, lines: int) -> int:
        """Count so many lines, which were read in another way, and return the number of the first."""
        self._lines.number += lines
        return self._lines.number - lines

    def _length_of_row(self, lines: list[bytes], final: bool) -> int | None:
        """Return how many lines a row takes whose first line leaves a quote open, or None if it is too soon to say."""
        size = len(lines[0])
        for length, line in enumerate(lines[1:], 2):
            size += len(line)
            if size > MAX_RECORD_BYTES:
                return 1
            if b'"' in line and self._closed('"' + line.decode("latin-1")):
                return length if self._well_formed(b"\n".join(lines[:length]).decode("latin-1")) else 1
        return 1 if final or len(lines) == MAX_LINES_IN_ROW else None


class JsonFramer:
    """Gives arrays and objects that may span lines. One that is past a limit is given at once, cut short.

    It parses nothing, but goes from bracket to bracket outside strings and counts the depth. A record ends when the
    depth is back at `_base`. That is 0 unless the records lie in an array: a bare one whose first element opens
    with a bracket in `openings`, or the one at the path `wrapper`.
    """

    _UP_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\\n]++|\\.)*+["\n])*+', re.DOTALL)
    _REST_OF_STRING = re.compile(rb'(?:[^"\\\n]++|\\.)*+', re.DOTALL)
    _OPENED = re.compile(rb"\[\s*+")
    _BETWEEN = b", \t\r\n"

    def __init__(self, first_number: int, openings: bytes = b"[{", wrapper: Sequence[str] = ()) -> None:
        self._number = first_number
        self._piece_number = first_number
        self._openings = openings
        self._wrapper_depth = len(wrapper)
        self._wrapper_key = re.compile(rb'"%s"\s*:\s*\Z' % re.escape("".join(wrapper[-1:]).encode()))
        self._depth = 0
        self._base = 0
        self._in_string = False
        self._backslash = b""
        """A backslash that ended the last chunk, and escapes the first byte of the next."""
        self._piece = bytearray()
        """The record so far, or something stray between two records."""
        self._skipping = False
        """Whether the bytes are the rest of a wrapper, or of a record that is past a limit."""
        self._framed: tuple[list[int], list[bytes]] = ([], [])

    def feed(self, data: bytes, *, final: bool = False) -> Framed:
        data = self._backslash + data
        self._backslash = b""
        start = 0
        at = 0
        while (at := self._next_bracket(data, at)) < len(data):
            if self._depth <= max(1, self._base, self._wrapper_depth):
                self._keep(data[start:at])
                start = at
                self._look_for_array(data[at])
            if self._depth == self._base:
                self._cut()
            opens = data[at] in b"[{"
            self._depth = max(0, self._depth + (1 if opens else -1))
            at += 1
            if self._depth < self._base:  # The array of records has ended.
                self._base = 0
                self._skipping = self._depth > 0
                start = at
            elif self._depth == self._base and opens:  # It has begun.
                start = at
            elif self._depth == self._base or (self._depth > self._base + MAX_DEPTH and not self._skipping):
                self._keep(data[start:at])
                self._cut()
                self._skipping = self._depth > self._base
                start = at
        self._keep(data[start : len(data) - len(self._backslash)])
        if final:
            if self._base and not self._piece:
                self._keep(b"[")  # never closed, so the input was cut short
            self._cut()
        framed = self._framed
        self._framed = ([], [])
        return framed

    def _look_for_array(self, bracket: int) -> None:
        """Note whether this bracket opens the wrapper's array, or the first record in a bare one."""
        if self._base or not self._depth:
            return
        may_be_wrapper = self._depth == self._wrapper_depth and bracket == ord("[")
        if self._depth == 1 and bracket in self._openings and self._OPENED.fullmatch(self._piece):
            self._base = 1
        elif may_be_wrapper and self._wrapper_key.search(self._piece[-999:]):
            self._base = self._depth + 1
        if self._base:
            self._piece.clear()

    def _next_bracket(self, data: bytes, at: int) -> int:
        """Return the place of the next bracket that is outside a string, or else the end of the data."""
        while at < len(data):
            skipped = (self._REST_OF_STRING if self._in_string else self._UP_TO_BRACKET).match(data, at)
            if not skipped or (at := skipped.end()) == len(data):
                break
            if not self._in_string and data[at] in b"[]{}":
                return at
            if data[at] == ord("\\"):
                self._backslash = b"\\"
            else:
                self._in_string = not self._in_string
            at += 1
        return len(data)

    def _keep(self, data: bytes) -> None:
        """Add the bytes to the piece."""
        self._number += data.count(b"\n")
        if self._skipping:
            return
        if not self._piece:
            data = data.lstrip(self._BETWEEN)
            self._piece_number = self._number - data.count(b"\n")
        self._piece += data[: _KEPT - len(self._piece)]
        if len(self._piece) == _KEPT:
            self._cut()
            self._skipping = True

    def _cut(self) -> None:
        """Give the piece as a record."""
        self._skipping = False
        piece = self._piece
        if piece:
            numbers, records = self._framed
            numbers.append(self._piece_number)
            records.append(bytes(piece if len(piece) == _KEPT else piece.rstrip(self._BETWEEN)))
            piece.clear()
